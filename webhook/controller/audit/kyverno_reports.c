#include "webhook/controller/audit/kyverno_reports.h"

#include "engine/dialects/kyverno/kyverno.h"
#include "engine/report/policy_report.h"
#include "webhook/controller/audit/reports.h"

#include <inttypes.h>
#include <stdlib.h>

/* A report must fit in etcd. Its summary still counts the results that do not. */
enum { RESULTS_BYTES = 1 << 20, MESSAGE_BYTES = 4096, REPORTS_PER_PAGE = 250 };

#define MANAGER "kyverno"

/* Results carry the time of their writing, so it is this that says whether a stored report is current. */
#define DIGEST_ANNOTATION "portcullis/results-digest"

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
static rego_value properties_of(rego_arena *arena, rego_value remark)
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
                      VALUE_TEXT("background scan"));
}

static rego_text compose_result(rego_arena *arena, const policy_resource *policy, rego_value remark)
{
    cJSON *result = compose_document(arena);
    compose_string(result, "source",
                   kind_is_validating_policy(policy->kind) ? "KyvernoValidatingPolicy" : MANAGER);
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
    compose_value(result, "properties", properties_of(arena, remark));
    cJSON *timestamp = compose_object(result, "timestamp");
    compose_integer(timestamp, "seconds", calendar_now().seconds);
    compose_integer(timestamp, "nanos", 0);
    return compose_to_text(arena, result);
}

static void add_results(rego_arena *arena, cJSON *report, const object_remarks *remarks)
{
    size_t counts[COUNT_OF(result_names)] = {0};
    rego_buffer results = {.arena = arena};
    VECTOR_EACH(each, remarks)
        for (size_t i = 0; i < value_count(each->list); i++) {
            rego_value remark = value_item_at(each->list, i);
            for (size_t kind = 0; kind < COUNT_OF(counts); kind++)
                counts[kind] += text_is(value_text_at(remark, REMARK_RESULT), result_names[kind]);
            if (results.length > RESULTS_BYTES)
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

static rego_text compose_report(rego_arena *arena, const void *source)
{
    const object_remarks *remarks = source;
    const kube_object *object = remarks->object;
    cJSON *report = compose_manifest(arena, POLICY_REPORT_GROUP "/" POLICY_REPORT_VERSION,
                                     object->namespace.length ? "PolicyReport" : "ClusterPolicyReport");
    cJSON *metadata = compose_object(report, "metadata");
    compose_text(metadata, "name", object->uid);
    compose_string(compose_object(metadata, "labels"), POLICY_REPORT_LABEL, MANAGER);
    compose_string(compose_object(metadata, "annotations"), DIGEST_ANNOTATION,
                   arena_format(arena, "%016" PRIx64, remarks->digest));
    refer_to(compose_object(compose_array(metadata, "ownerReferences"), NULL), object);
    cJSON *scope = refer_to(compose_object(report, "scope"), object);
    if (object->namespace.length) {
        compose_text(metadata, "namespace", object->namespace);
        compose_text(scope, "namespace", object->namespace);
    }
    add_results(arena, report, remarks);
    return compose_to_text(arena, report);
}

audit_outbox kyverno_reports_outbox(kube_client *client)
{
    return (audit_outbox){.client = client,
                          .noun = "the reports of Kyverno's policies",
                          .owns_objects = true,
                          .compose = compose_report};
}

static uint64_t stored_digest(rego_arena *arena, rego_value report)
{
    rego_value digest = value_field(value_at(report, "metadata.annotations"), DIGEST_ANNOTATION);
    return strtoull(text_to_string(arena, value_text(digest)), NULL, 16);
}

bool kyverno_reports_survey(audit_outbox *outbox)
{
    SCRATCH_ARENA(scratch);
    kube_selection selection = {.label_selector = POLICY_REPORT_LABEL "=" MANAGER,
                                .keep = paths_add(scratch, NULL, "metadata"),
                                .page_size = REPORTS_PER_PAGE};
    return audit_reports_survey_by(outbox, &(report_survey){selection, stored_digest});
}

/* Under a policy on every kind, reports on reports would have no end. Kyverno leaves out Events too. */
static bool gets_report(const kube_object *object)
{
    group_version_kind type = object_type(object->value);
    bool is_event = text_is(type.kind, "Event") && words_include(WORDS("", "events.k8s.io"), type.group);
    return object->uid.length && !is_event && !text_is(type.group, POLICY_REPORT_GROUP);
}

static void add_item(void *context, const object_remarks *remarks)
{
    audit_outbox *outbox = context;
    const kube_object *object = remarks->object;
    if (gets_report(object))
        VECTOR_PUSH(&outbox->arena, &outbox->items,
                    {.path = audit_report_path(&outbox->arena, object->namespace, object->uid),
                     .content = remarks->digest,
                     .source = remarks});
}

void kyverno_reports_compose(audit_outbox *outbox, const audit_ledger *ledger)
{
    outbox_clear(outbox);
    ledger_visit_remarks(ledger, add_item, outbox);
}
