#include "webhook/controller/audit/reports.h"

#include "engine/report/policy_report.h"

enum { REPORTS_PER_PAGE = 20 };

/* At cluster scope, then in a namespace. */
static const kube_resource resources[] = {
    {.group = POLICY_REPORT_GROUP, .version = POLICY_REPORT_VERSION, .name = "clusterpolicyreports"},
    {.group = POLICY_REPORT_GROUP, .version = POLICY_REPORT_VERSION, .name = "policyreports"},
};

const char *audit_report_path(rego_arena *arena, rego_text namespace, rego_text name)
{
    return kube_path(arena, &resources[namespace.length > 0], namespace, name);
}

static uint64_t content_of(rego_arena *arena, rego_value report)
{
    return text_hash(json_encode(arena, value_field(report, "results"))) ^
           text_hash(json_encode(arena, value_field(report, "summary")));
}

static bool survey_resource(audit_outbox *outbox, const kube_resource *resource, const report_survey *survey)
{
    kube_list list = {.client = outbox->client, .selection = survey->selection};
    list.selection.resource = *resource;
    rego_arena page = {0};
    for (rego_value items; kube_list_next(&list, &page, &items); arena_reset(&page))
        for (size_t i = 0; i < items.length; i++) {
            rego_value report = items.items[i];
            outbox_note(outbox,
                        audit_report_path(&page, object_metadata(report, "namespace"),
                                          object_metadata(report, "name")),
                        survey->content_of(&page, report), 0);
        }
    bool listed = !list.error;
    if (!listed)
        outbox_fail(outbox, list.status == KUBE_NOT_FOUND ? "their CRDs are not installed" : list.error);
    arena_free(&page);
    kube_list_free(&list);
    return listed;
}

bool audit_reports_survey_by(audit_outbox *outbox, const report_survey *survey)
{
    outbox_forget(outbox);
    return survey_resource(outbox, &resources[0], survey) && survey_resource(outbox, &resources[1], survey);
}

bool audit_reports_survey(audit_outbox *outbox)
{
    kube_selection ours = {.label_selector = POLICY_REPORT_LABEL "=" POLICY_REPORT_MANAGER,
                           .page_size = REPORTS_PER_PAGE};
    return audit_reports_survey_by(outbox, &(report_survey){ours, content_of});
}

static void add_item(void *context, const policy_report *part)
{
    audit_outbox *outbox = context;
    rego_arena scratch = {0};
    rego_value report;
    if (!json_decode(&scratch, part->json, &report, NULL))
        budget_fail(BUDGET_DEPTH); /* It is our own JSON. */
    VECTOR_PUSH(&outbox->arena, &outbox->items,
                {.path = audit_report_path(&outbox->arena, part->namespace_name, text_of(part->name)),
                 .body = text_copy(&outbox->arena, part->json),
                 .content = content_of(&scratch, report)});
    arena_free(&scratch);
}

void audit_reports_compose(audit_outbox *outbox, const review_report *report)
{
    outbox_clear(outbox);
    policy_reports_visit(report, add_item, outbox);
}
