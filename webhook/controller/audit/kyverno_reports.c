#include "webhook/controller/audit/kyverno_reports.h"

#include "engine/dialects/kyverno/kyverno.h"
#include "engine/report/policy_report.h"
#include "webhook/controller/audit/reports.h"

#include <inttypes.h>
#include <stdlib.h>

/* A report must fit in etcd. Its summary still counts the results that do not. */
enum { SCANNED_BYTES = 1 << 20, ADMITTED_BYTES = 256 << 10, MESSAGE_BYTES = 4096, REPORTS_PER_PAGE = 250 };

#define MANAGER "kyverno"

static const char *const result_names[] = {"pass", "fail", "warn", "error", "skip"};

static rego_text message_of(rego_arena *arena, rego_value remark)
{
    rego_value properties = value_field(remark, "properties");
    const char *specific =
        arena_format(arena, "%.*sMessage", TEXT_ARGUMENTS(value_text_at(remark, REMARK_RESULT)));
    for (const char *const *name = WORDS("message", specific); *name; name++)
        if (value_text(value_field(properties, *name)).length)
            return value_text(value_field(properties, *name));
    return value_text_at(remark, REMARK_MESSAGE);
}

/* A report's schema has only strings there. */
static rego_value properties_of(rego_arena *arena, const policy_resource *policy, rego_value remark)
{
    rego_value given = value_field(remark, "properties");
    member_vector members = {0};
    for (size_t i = 0; i < value_count(given); i++) {
        rego_value value = value_item_at(given, i);
        VECTOR_PUSH(arena, &members,
                    {value_key_at(given, i),
                     value.kind == VALUE_STRING ? value : value_string(json_encode(arena, value))});
    }
    return value_with(arena, value_object(arena, members.items, members.count), VALUE_TEXT("process"),
                      kyverno_policy_of(policy)->is_scanned ? VALUE_TEXT(PROCESS_OF_SCAN)
                                                            : VALUE_TEXT(PROCESS_OF_ADMISSION));
}

static rego_text compose_result(rego_arena *arena, const policy_resource *policy, rego_value remark)
{
    cJSON *result = compose_document(arena);
    compose_string(result, "source", kyverno_result_source(policy));
    compose_text(result, "policy", policy->key);
    if (value_text_at(remark, REMARK_RULE).length)
        compose_value(result, "rule", value_field(remark, REMARK_RULE));
    compose_value(result, "result", value_field(remark, REMARK_RESULT));
    compose_text(result, "message", utf8_truncate(message_of(arena, remark), MESSAGE_BYTES));
    compose_boolean(result, "scored", kyverno_policy_of(policy)->is_scored);
    rego_value annotations = value_at(policy->object, "metadata.annotations");
    compose_value(result, "category", value_field(annotations, CATEGORY_ANNOTATION));
    rego_text severity = value_text(value_field(annotations, SEVERITY_ANNOTATION));
    if (words_include(WORDS("critical", "high", "medium", "low", "info"), severity))
        compose_text(result, "severity", severity);
    rego_value properties = properties_of(arena, policy, remark);
    if (policy->help.length)
        properties = object_with(arena, properties, "help", value_string(policy->help));
    compose_value(result, "properties", properties);
    cJSON *timestamp = compose_object(result, "timestamp");
    calendar_instant now = calendar_now();
    compose_integer(timestamp, "seconds", now.seconds);
    compose_integer(timestamp, "nanos", now.nanoseconds);
    return compose_to_text(arena, result);
}

static void add_results(rego_arena *arena, cJSON *report, const object_remarks *remarks, size_t most_bytes)
{
    size_t counts[COUNT_OF(result_names)] = {0};
    rego_buffer results = {.arena = arena};
    VECTOR_EACH(each, remarks)
        for (size_t i = 0; i < value_count(each->list); i++) {
            rego_value remark = value_item_at(each->list, i);
            for (size_t kind = 0; kind < COUNT_OF(counts); kind++)
                counts[kind] += text_is(value_text_at(remark, REMARK_RESULT), result_names[kind]);
            if (results.length > most_bytes)
                continue;
            rego_text result = compose_result(arena, each->rule->owner, remark);
            buffer_append_string(&results, results.length ? "," : "");
            buffer_append(&results, result);
        }
    compose_encoded(report, "results", arena_format(arena, "[%s]", buffer_string(&results)));
    cJSON *summary = compose_object(report, "summary");
    for (size_t kind = 0; kind < COUNT_OF(counts); kind++)
        compose_count(summary, result_names[kind], counts[kind]);
}

static cJSON *refer_to(cJSON *reference, const kube_object *object)
{
    compose_value(reference, "apiVersion", value_field(object->value, "apiVersion"));
    compose_value(reference, "kind", value_field(object->value, "kind"));
    compose_text(reference, "name", object->name);
    compose_text(reference, "uid", object->uid);
    return reference;
}

static rego_text compose_report(rego_arena *arena, const report_api *api, const object_remarks *remarks,
                                bool is_scan)
{
    const kube_object *object = remarks->object;
    cJSON *report = policy_report_start(arena, api, object->namespace);
    cJSON *metadata = compose_object(report, "metadata");
    compose_text(metadata, "name", object->uid);
    compose_string(compose_object(metadata, "labels"), POLICY_REPORT_LABEL, MANAGER);
    if (is_scan) {
        cJSON *annotations = compose_object(metadata, "annotations");
        compose_string(annotations, DIGEST_ANNOTATION, arena_format(arena, "%016" PRIx64, remarks->digest));
        /* An apply would leave another writer's in place, if it did not name it. */
        compose_string(annotations, ADMISSION_RULES_ANNOTATION, "");
    }
    refer_to(compose_object(compose_array(metadata, "ownerReferences"), NULL), object);
    cJSON *scope = refer_to(compose_object(report, "scope"), object);
    if (object->namespace.length) {
        compose_text(metadata, "namespace", object->namespace);
        compose_text(scope, "namespace", object->namespace);
    }
    add_results(arena, report, remarks, is_scan ? SCANNED_BYTES : ADMITTED_BYTES);
    return compose_to_text(arena, report);
}

rego_text kyverno_report_of_admission(rego_arena *arena, const report_api *api, const object_remarks *remarks)
{
    return compose_report(arena, api, remarks, false);
}

static rego_text compose_scan(rego_arena *arena, const void *api, const void *source)
{
    return compose_report(arena, api, source, true);
}

/* Those that are left under the other API are to be deleted whole. */
static bool is_under_chosen_api(const audit_outbox *outbox, const char *path)
{
    rego_text rest = text_of(path);
    return text_take_prefix(&rest, TEXT("/apis/")) &&
           text_starts_with(rest, text_of(((const report_api *)outbox->context)->group));
}

/* With no rule that is reported at admission, there is nothing to keep, and so no need to read first. */
static bool merge_scan(const audit_outbox *outbox, rego_arena *arena, const char *path,
                       const outbox_item *item, kube_response *response)
{
    const admission_rules *rules = outbox->merge_context;
    if (!rules->keys.count || !is_under_chosen_api(outbox, path))
        return false;
    rego_text report = item ? compose_scan(arena, outbox->context, item->source) : TEXT("");
    *response = kyverno_merge(arena, &(report_part){outbox->client, rules, path, report, false});
    return true;
}

audit_outbox kyverno_reports_outbox(kube_client *client, const admission_rules *rules)
{
    return (audit_outbox){.client = client,
                          .noun = "the reports of Kyverno's policies",
                          .owns_objects = true,
                          .compose = compose_scan,
                          .merge = merge_scan,
                          .merge_context = rules};
}

static uint64_t stored_digest(rego_arena *arena, rego_value report)
{
    rego_value digest = value_field(value_at(report, "metadata.annotations"), DIGEST_ANNOTATION);
    return strtoull(text_to_string(arena, value_text(digest)), NULL, 16);
}

/* A report with a result of a rule that has gone is out of date. One that only admission has written is
 * otherwise none of the audit's business. */
static bool revise_stored(const audit_outbox *outbox, const char *path, rego_value report, uint64_t *content)
{
    rego_text keys =
        value_text(value_field(value_at(report, "metadata.annotations"), ADMISSION_RULES_ANNOTATION));
    if (is_under_chosen_api(outbox, path) && admission_rules_cover(outbox->merge_context, keys))
        return *content || !keys.length;
    *content = 0;
    return true;
}

bool kyverno_reports_survey(audit_outbox *outbox, report_destination destination)
{
    SCRATCH_ARENA(scratch);
    kube_selection selection = {.label_selector = POLICY_REPORT_LABEL "=" MANAGER,
                                .keep = paths_add(scratch, NULL, "metadata"),
                                .page_size = REPORTS_PER_PAGE};
    return audit_reports_survey_by(outbox, destination,
                                   &(report_survey){selection, stored_digest, revise_stored});
}

/* Under a policy on every kind, reports on reports would have no end. Kyverno leaves out Events too. */
bool kyverno_reports_cover(const kube_object *object)
{
    group_version_kind type = object_type(object->value);
    bool is_event = text_is(type.kind, "Event") && words_include(WORDS("", "events.k8s.io"), type.group);
    for (size_t i = 0; i < REPORT_API_COUNT; i++)
        if (text_is(type.group, report_apis[i].group))
            return false;
    return object->uid.length && !is_event;
}

static void add_item(void *context, const object_remarks *remarks)
{
    audit_outbox *outbox = context;
    const kube_object *object = remarks->object;
    if (kyverno_reports_cover(object))
        VECTOR_PUSH(
            &outbox->arena, &outbox->items,
            {.path = audit_report_path(&outbox->arena, outbox->context, object->namespace, object->uid),
             .content = remarks->digest,
             .source = remarks});
}

void kyverno_reports_compose(audit_outbox *outbox, const report_api *api, const audit_ledger *ledger)
{
    outbox_clear(outbox);
    outbox->context = api;
    ledger_visit_remarks(ledger, add_item, outbox);
}
