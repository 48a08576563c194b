#include "webhook/controller/audit/reports.h"

enum { REPORTS_PER_PAGE = 20 };

bool report_api_is_served(const report_api *api, const kube_discovery *discovery)
{
    return kube_find_kind(discovery, text_of(api->group), text_of(api->version), text_of(api->kinds[0])) &&
           kube_find_kind(discovery, text_of(api->group), text_of(api->version), text_of(api->kinds[1]));
}

report_destination audit_reports_aim(const kube_discovery *discovery, const report_api *chosen)
{
    const report_api *older = &report_apis[REPORT_API_WORKING_GROUP],
                     *newer = &report_apis[REPORT_API_OPEN_REPORTS];
    if (!chosen)
        chosen = report_api_is_served(newer, discovery) ? newer : older;
    const report_api *other = chosen == newer ? older : newer;
    return (report_destination){chosen, report_api_is_served(other, discovery) ? other : NULL};
}

static kube_resource resource_of(const report_api *api, bool in_namespace)
{
    return (kube_resource){.group = api->group, .version = api->version, .name = api->plurals[in_namespace]};
}

const char *audit_report_path(rego_arena *arena, const report_api *api, rego_text namespace, rego_text name)
{
    kube_resource resource = resource_of(api, namespace.length > 0);
    return kube_path(arena, &resource, namespace, name);
}

static uint64_t content_of(rego_arena *arena, rego_value report)
{
    return text_hash(json_encode(arena, value_field(report, "results"))) ^
           text_hash(json_encode(arena, value_field(report, "summary")));
}

static bool survey_resource(audit_outbox *outbox, const report_api *api, bool in_namespace,
                            const report_survey *survey, bool is_needed)
{
    kube_list list = {.client = outbox->client, .selection = survey->selection};
    list.selection.resource = resource_of(api, in_namespace);
    rego_arena page = {0};
    for (rego_value items; kube_list_next(&list, &page, &items); arena_reset(&page))
        for (size_t i = 0; i < items.length; i++) {
            rego_value report = items.items[i];
            const char *path = audit_report_path(&page, api, object_metadata(report, "namespace"),
                                                 object_metadata(report, "name"));
            uint64_t content = survey->content_of(&page, report);
            if (!survey->revise || survey->revise(outbox, path, report, &content))
                outbox_note(outbox, path, content, 0);
        }
    bool listed = !list.error;
    if (!listed && is_needed)
        outbox_fail(outbox, list.status == KUBE_NOT_FOUND ? "their CRDs are not installed" : list.error);
    arena_free(&page);
    kube_list_free(&list);
    return listed;
}

bool audit_reports_survey_by(audit_outbox *outbox, report_destination destination,
                             const report_survey *survey)
{
    outbox_forget(outbox);
    if (destination.other && survey_resource(outbox, destination.other, false, survey, false))
        (void)survey_resource(outbox, destination.other, true, survey, false);
    return survey_resource(outbox, destination.api, false, survey, true) &&
           survey_resource(outbox, destination.api, true, survey, true);
}

bool audit_reports_survey(audit_outbox *outbox, report_destination destination)
{
    kube_selection ours = {.label_selector = POLICY_REPORT_LABEL "=" POLICY_REPORT_MANAGER,
                           .page_size = REPORTS_PER_PAGE};
    return audit_reports_survey_by(outbox, destination, &(report_survey){ours, .content_of = content_of});
}

static void add_item(void *context, const policy_report *part)
{
    audit_outbox *outbox = context;
    rego_arena scratch = {0};
    rego_value report;
    if (!json_decode(&scratch, part->json, &report, NULL))
        budget_fail(BUDGET_DEPTH); /* It is our own JSON. */
    VECTOR_PUSH(&outbox->arena, &outbox->items,
                {.path = audit_report_path(&outbox->arena, outbox->context, part->namespace_name,
                                           text_of(part->name)),
                 .body = text_copy(&outbox->arena, part->json),
                 .content = content_of(&scratch, report)});
    arena_free(&scratch);
}

void audit_reports_compose(audit_outbox *outbox, const report_api *api, const review_report *report)
{
    outbox_clear(outbox);
    outbox->context = api;
    policy_reports_visit(report, api, add_item, outbox);
}
