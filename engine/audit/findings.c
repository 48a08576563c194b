#include "engine/audit/findings.h"

#include <stdlib.h>

static int compare_order(const report_object *left, const report_object *right)
{
    return (left->order > right->order) - (left->order < right->order);
}

static int compare_objects(const void *left, const void *right)
{
    return compare_order(*(const report_object *const *)left, *(const report_object *const *)right);
}

static int compare_as_gator(const void *left_item, const void *right_item)
{
    const review_finding *left = left_item;
    const review_finding *right = right_item;
    int order = action_compare(left->stated_action, right->stated_action);
    if (!order)
        order = text_compare(left->message, right->message);
    if (!order)
        order = compare_order(left->object, right->object);
    if (!order)
        order = rule_compare(left->rule, right->rule);
    return order ? order : value_compare(left->details, right->details);
}

static int compare_by_object(const void *left_item, const void *right_item)
{
    const review_finding *left = left_item;
    const review_finding *right = right_item;
    int order = compare_order(left->object, right->object);
    if (!order)
        order = action_compare(left->stated_action, right->stated_action);
    if (!order)
        order = rule_compare(left->rule, right->rule);
    return order ? order : compare_as_gator(left, right);
}

static int compare_by_rule(const void *left_item, const void *right_item)
{
    const review_finding *left = left_item;
    const review_finding *right = right_item;
    return left->rule == right->rule ? compare_by_object(left, right) : rule_compare(left->rule, right->rule);
}

static void sort_findings(finding_vector *findings, int (*compare)(const void *left, const void *right))
{
    if (findings->count)
        qsort(findings->items, findings->count, sizeof *findings->items, compare);
}

static int compare_lapses(const void *left_item, const void *right_item)
{
    const report_lapse *left = left_item, *right = right_item;
    int order = rule_compare(left->rule, right->rule);
    return order ? order : compare_order(left->object, right->object);
}

void report_sort(review_report *report)
{
    if (report->lapses.count)
        qsort(report->lapses.items, report->lapses.count, sizeof *report->lapses.items, compare_lapses);
    if (report->objects.count)
        qsort((void *)report->objects.items, report->objects.count, sizeof(const report_object *),
              compare_objects);
    sort_findings(&report->violations, compare_as_gator);
    sort_findings(&report->exempt, compare_as_gator);
    sort_findings(&report->errors, compare_by_object);
}

finding_vector report_by_object(rego_arena *arena, const finding_vector *findings)
{
    finding_vector copy = {0};
    VECTOR_RESERVE(arena, &copy, findings->count);
    VECTOR_EACH(finding, findings)
        VECTOR_PUSH(arena, &copy, *finding);
    sort_findings(&copy, compare_by_object);
    return copy;
}

finding_vector report_with_exempt(rego_arena *arena, const review_report *report)
{
    finding_vector all = {0};
    VECTOR_RESERVE(arena, &all, report->violations.count + report->exempt.count);
    VECTOR_EACH(violation, &report->violations)
        VECTOR_PUSH(arena, &all, *violation);
    VECTOR_EACH(exempt, &report->exempt)
        VECTOR_PUSH(arena, &all, *exempt);
    return all;
}

finding_vector report_without_known(rego_arena *arena, const finding_vector *findings)
{
    finding_vector fresh = {0};
    VECTOR_EACH(finding, findings)
        if (!evidence_of(finding).is_known)
            VECTOR_PUSH(arena, &fresh, *finding);
    return fresh;
}

report_object report_workload(const report_object *object)
{
    bool is_owned = object->top_kind.length;
    return (report_object){.kind = is_owned ? object->top_kind : object->kind,
                           .namespace_name = object->namespace_name,
                           .name = is_owned              ? object->top_name
                                   : object->name.length ? object->name
                                                         : object->generate_name};
}

void report_write_name(rego_buffer *out, const report_object *object)
{
    buffer_append_printable(out, object->namespace_name);
    if (object->namespace_name.length)
        buffer_append_byte(out, '/');
    buffer_append_printable(out, object->name);
}

finding_vector *report_by_rule(rego_arena *arena, const policy_set *set, const finding_vector *findings)
{
    finding_vector *groups = ARENA_ZEROED(arena, finding_vector, set->parts.rules.count);
    finding_vector sorted = {.items =
                                 arena_copy(arena, findings->items, findings->count, sizeof *findings->items),
                             .count = findings->count};
    sort_findings(&sorted, compare_by_rule);
    size_t index = 0;
    VECTOR_EACH(finding, &sorted) {
        while (set->parts.rules.items[index] != finding->rule)
            index++;
        if (!groups[index].count++)
            groups[index].items = finding;
    }
    return groups;
}

int report_compare_objects(const report_object *left, const report_object *right)
{
    int order = text_compare(left->namespace_name, right->namespace_name);
    if (!order)
        order = text_compare(left->kind, right->kind);
    if (!order)
        order = text_compare(left->api_version, right->api_version);
    return order ? order : text_compare(left->name, right->name);
}

text_ink report_action_ink(unsigned action)
{
    static const text_ink inks[] = {
        [ACTION_DENY] = INK_RED, [ACTION_WARN] = INK_YELLOW, [ACTION_DRYRUN] = INK_DIM};
    return inks[action];
}

text_vector report_request_fields(rego_arena *arena, const policy_rule *rule)
{
    static const char *const names[] = {"userInfo", "oldObject", "operation"};
    text_vector read = {0};
    bool is_kyvernos = rule->owner->kind->is_kyvernos; /* Kyverno defines a scan as a CREATE. */
    for (size_t i = 0; rule->reads.request && i < COUNT_OF(names); i++)
        VECTOR_EACH(field, &rule->reads.request->fields)
            if (text_is(field->name, names[i]) && !(is_kyvernos && text_is(field->name, "operation")))
                VECTOR_PUSH(arena, &read, field->name);
    return read;
}

const char *report_caveat(rego_arena *arena, const review_report *report, size_t rule_index)
{
    const policy_rule *rule = report->set->parts.rules.items[rule_index];
    const report_tally *tally = &report->tallies[rule_index];
    if (!tally->matched)
        return rule->actions[report->point]
                   ? "matched nothing"
                   : arena_format(arena, "not evaluated at %s", enforcement_point_names[report->point]);
    text_vector fields = report_request_fields(arena, rule);
    unsigned operations = rule->scope.operations;
    if (tally->skipped && operations && !(operations & OPERATION_CREATE))
        return "skipped objects, being only for other operations";
    if (report->point != POINT_AUDIT)
        return tally->skipped ? "could not tell without a user (give --as)" : NULL;
    if (!fields.count)
        return NULL;
    rego_buffer caveat = {.arena = arena};
    VECTOR_EACH(field, &fields)
        buffer_format(&caveat, "%s%.*s", caveat.length ? ", " : "cannot be audited faithfully (reads ",
                      TEXT_ARGUMENTS(*field));
    buffer_append_byte(&caveat, ')');
    return buffer_string(&caveat);
}

const char *report_limits(rego_arena *arena, const review_report *report)
{
    rego_buffer limits = {.arena = arena};
    VECTOR_EACH(name, &report->namespaces) {
        buffer_append_string(&limits, limits.length                  ? ", "
                                      : report->namespaces.count > 1 ? " only the namespaces "
                                                                     : " only the namespace ");
        buffer_append_printable(&limits, *name);
    }
    if (report->selector) {
        buffer_append_string(&limits,
                             limits.length ? ", and there only what matches " : " only what matches ");
        buffer_append_printable(&limits, text_of(report->selector));
    }
    return buffer_string(&limits);
}

const char *report_rule_noun(const policy_set *set)
{
    VECTOR_EACH(resource, &set->resources) {
        const resource_kind *kind = (*resource)->kind;
        if (kind->gives_verdicts && (kind->is_native || kind->is_kyvernos))
            return "rule";
    }
    return "constraint";
}

const char *report_rule_title(rego_arena *arena, const policy_rule *rule)
{
    return arena_format(arena, "%s/%s", rule->kind, rule->name);
}

const char *report_object_title(rego_arena *arena, const report_object *object)
{
    rego_buffer title = {.arena = arena};
    buffer_append_printable(&title, object->kind);
    buffer_append_byte(&title, ' ');
    report_write_name(&title, object);
    if (!object->name.length)
        buffer_append_string(&title, "(no name)");
    return buffer_string(&title);
}
