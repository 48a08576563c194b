#include "engine/report/policy_report.h"

#include "engine/object/compose.h"
#include "engine/report/notes.h"

#include <stdlib.h>

/* etcd takes 1.5 MiB, but a plain `kubectl apply` copies the object into an annotation of at most 256 KiB. */
enum { REPORT_BYTES = 192 * 1024, MESSAGE_BYTES = 4096 };

typedef enum { RESULT_FAIL, RESULT_WARN, RESULT_ERROR, RESULT_SKIP, RESULT_COUNT } result_kind;

static const char *const result_names[] = {"fail", "warn", "error", "skip"};

typedef struct {
    void (*visit)(void *context, const policy_report *part);
    void *context;
    rego_text namespace_name;
    size_t number;       /* Of those that this namespace has had. */
    rego_buffer results; /* JSON, with commas between. */
    size_t counts[RESULT_COUNT];
    rego_arena scratch;
} report_splitter;

static void finish_part(report_splitter *splitter)
{
    if (!splitter->results.length)
        return;
    rego_arena *arena = &splitter->scratch;
    policy_report part = {splitter->namespace_name,
                          .name = splitter->number++ ? arena_format(arena, "portcullis-%zu", splitter->number)
                                                     : "portcullis"};
    cJSON *document = compose_manifest(arena, POLICY_REPORT_GROUP "/" POLICY_REPORT_VERSION,
                                       part.namespace_name.length ? "PolicyReport" : "ClusterPolicyReport");
    cJSON *metadata = compose_object(document, "metadata");
    compose_string(metadata, "name", part.name);
    if (part.namespace_name.length)
        compose_text(metadata, "namespace", part.namespace_name);
    compose_string(compose_object(metadata, "labels"), POLICY_REPORT_LABEL, POLICY_REPORT_MANAGER);
    cJSON *summary = compose_object(document, "summary");
    compose_integer(summary, "pass", 0);
    for (size_t kind = 0; kind < RESULT_COUNT; kind++) {
        compose_count(summary, result_names[kind], splitter->counts[kind]);
        splitter->counts[kind] = 0;
    }
    compose_encoded(document, "results", arena_format(arena, "[%s]", buffer_string(&splitter->results)));
    splitter->results.length = 0;
    part.json = compose_to_text(arena, document);
    splitter->visit(splitter->context, &part);
}

static cJSON *start_result(rego_arena *arena, result_kind kind, const char *policy, rego_text message)
{
    cJSON *result = compose_document(arena);
    compose_string(result, "source", POLICY_REPORT_MANAGER);
    compose_string(result, "policy", policy);
    compose_string(result, "result", result_names[kind]);
    compose_text(result, "message", utf8_truncate(message, MESSAGE_BYTES));
    compose_boolean(result, "scored", true);
    return result;
}

static void add_result(report_splitter *splitter, result_kind kind, const cJSON *result)
{
    rego_text json = compose_to_text(&splitter->scratch, result);
    if (splitter->results.length + json.length > REPORT_BYTES)
        finish_part(splitter);
    if (splitter->results.length)
        buffer_append_byte(&splitter->results, ',');
    buffer_append(&splitter->results, json);
    splitter->counts[kind]++;
    arena_reset(&splitter->scratch);
}

/* The schema allows only strings here. */
static void add_properties(cJSON *properties, const review_report *report, const review_finding *finding)
{
    compose_string(properties, "enforcementAction", report_action_of(finding));
    if (notes_novelty(report, finding))
        compose_string(properties, "baseline", notes_novelty(report, finding));
    if (report->group_label)
        compose_text(properties, "group", finding->object->group);
    if (finding->exemption) {
        compose_string(properties, "exemption", finding->exemption->resource.name);
        compose_string(properties, "exemptionOwner", finding->exemption->owner);
        compose_string(properties, "exemptionExpires", finding->exemption->expires);
    }
    if (finding->rule->help.length)
        compose_text(properties, "help", finding->rule->help);
}

static void add_finding(report_splitter *splitter, const review_report *report, const review_finding *finding)
{
    const report_object *object = finding->object;
    if (!text_equal(object->namespace_name, splitter->namespace_name)) {
        finish_part(splitter);
        splitter->namespace_name = object->namespace_name;
        splitter->number = 0;
    }
    unsigned action = action_gravest(finding->actions);
    result_kind kind = action == ACTION_WARN ? RESULT_WARN : RESULT_FAIL;
    if (finding->is_error || finding->exemption)
        kind = finding->is_error ? RESULT_ERROR : RESULT_SKIP;
    cJSON *result = start_result(&splitter->scratch, kind, finding->rule->name, finding->message);
    compose_string(result, "category", finding->rule->kind);
    cJSON *resource = compose_object(compose_array(result, "resources"), NULL);
    compose_text(resource, "apiVersion", object->api_version);
    compose_text(resource, "kind", object->kind);
    if (object->namespace_name.length)
        compose_text(resource, "namespace", object->namespace_name);
    compose_text(resource, "name", object->name);
    if (object->uid.length)
        compose_text(resource, "uid", object->uid);
    add_properties(compose_object(result, "properties"), report, finding);
    add_result(splitter, kind, result);
}

static int compare_findings(const void *left_item, const void *right_item)
{
    const review_finding *left = left_item;
    const review_finding *right = right_item;
    int order = report_compare_objects(left->object, right->object);
    if (!order)
        order = rule_compare(left->rule, right->rule);
    if (!order)
        order = text_compare(left->message, right->message);
    return order ? order : (int)left->actions - (int)right->actions;
}

void policy_reports_visit(const review_report *report,
                          void (*visit)(void *context, const policy_report *part), void *context)
{
    rego_arena arena = {0};
    report_splitter splitter = {.visit = visit, .context = context, .results.arena = &arena};
    VECTOR_EACH(gap, &report->gaps) {
        const char *message = arena_format(&splitter.scratch, "%s: %s", gap->subject, gap->cause);
        add_result(&splitter, RESULT_ERROR,
                   start_result(&splitter.scratch, RESULT_ERROR, "incomplete-audit", text_of(message)));
    }
    finding_vector findings = report_with_exempt(&arena, report);
    VECTOR_EACH(error, &report->errors)
        VECTOR_PUSH(&arena, &findings, *error);
    if (findings.count)
        qsort(findings.items, findings.count, sizeof *findings.items, compare_findings);
    VECTOR_EACH(finding, &findings)
        add_finding(&splitter, report, finding);
    finish_part(&splitter);
    arena_free(&splitter.scratch);
    arena_free(&arena);
}

static void write_part(void *context, const policy_report *part)
{
    report_output *out = context;
    buffer_append_string(&out->buffer, "---\n");
    if (!yaml_write_json(&out->buffer, part->json, SIZE_MAX, YAML_AS_KUBECTL))
        budget_fail(BUDGET_DEPTH);
    out->drain(&out->buffer);
}

void report_write_policy_reports(report_output *out, const review_report *report)
{
    policy_reports_visit(report, write_part, out);
}
