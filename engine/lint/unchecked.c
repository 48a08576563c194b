#include "engine/lint/lint.h"

enum { NAMES_SHOWN = 3 };

typedef struct {
    rego_buffer names;
    size_t count;
} name_list;

static void add_name(name_list *list, const char *name)
{
    if (++list->count <= NAMES_SHOWN)
        buffer_format(&list->names, "%s%s", list->count > 1 ? ", " : "", name);
}

static void write_list(rego_buffer *out, name_list *list, const char *noun)
{
    style_append_count(out, list->count, noun);
    buffer_format(out, " (%s%s)", buffer_string(&list->names), list->count > NAMES_SHOWN ? ", ..." : "");
}

/* The rules about Pods that do not reach one type of workload. */
typedef struct {
    bool has_general;         /* Some name no namespace, and so skip the Pods of each such workload. */
    position_vector others;   /* In the set. */
    const scope_index *index; /* Of the others, by the namespaces that they name. */
} pod_rules;

/* Marks the general ones. */
static pod_rules *find_pod_rules(rego_arena *arena, const review_report *report, group_version_kind type,
                                 bool *skipping)
{
    pod_rules *found = ARENA_NEW(arena, pod_rules);
    VECTOR(rule_scope) scopes = {0};
    for (uint32_t i = 0; i < report->set->parts.rules.count; i++) {
        const policy_rule *rule = report->set->parts.rules.items[i];
        if (!rule->actions[report->point] || !rule_is_about_pods(rule) ||
            policy_set_reaches(report->set, rule, type))
            continue;
        if (!rule->scope.namespaces.count && !rule->scope.excluded_namespaces.count) {
            found->has_general = skipping[i] = true;
            continue;
        }
        VECTOR_PUSH(arena, &found->others, i);
        VECTOR_PUSH(arena, &scopes, {.namespaces = rule->scope.namespaces});
    }
    found->index = scope_index_new(arena, scopes.items, scopes.count);
    return found;
}

/* Marks the rules that could have matched the object's Pods, of which only the namespace is known, and
 * returns whether there are any. `by_type` has the pod_rules of each type so far. */
static bool mark_skipping(const review_report *report, const report_object *object, bool is_custom,
                          rego_table *by_type, bool *skipping)
{
    rego_member fields[] = {{VALUE_TEXT("apiVersion"), value_string(object->api_version)},
                            {VALUE_TEXT("kind"), value_string(object->kind)}};
    group_version_kind type = object_type(value_sorted_object(fields, COUNT_OF(fields)));
    if (is_custom ? !object->hides_pods : object->is_manifest || !policy_set_workload(report->set, type))
        return false;
    SCRATCH_ARENA(scratch);
    void **slot = table_slot(by_type, json_encode(scratch, value_sorted_object(fields, COUNT_OF(fields))));
    const pod_rules *rules = *slot = *slot ? *slot : find_pod_rules(by_type->arena, report, type, skipping);
    match_facts facts = {.in_namespace = object->namespace_name.length,
                         .namespace_name = object->namespace_name};
    scope_offer offer = scope_index_offer(rules->index, rules->others.count, scratch, &facts, 1);
    bool is_skipped = rules->has_general;
    for (size_t i = 0; i < offer.count; i++) {
        size_t index = rules->others.items[offer_at(offer, i)];
        const rule_scope *scope = &report->set->parts.rules.items[index]->scope;
        if (!facts.in_namespace || scope_test_namespace(scope, facts.namespace_name) == MATCH_HIT)
            is_skipped = skipping[index] = true;
    }
    return is_skipped;
}

static void find_skipped_workloads(rego_arena *arena, const review_report *report, bool are_custom,
                                   rego_diagnostics *diagnostics)
{
    const policy_parts *parts = &report->set->parts;
    bool *skipping = ARENA_ZEROED(arena, bool, parts->rules.count);
    rego_table by_type = {.arena = arena};
    name_list workloads = {.names.arena = arena};
    VECTOR_EACH(object, &report->objects)
        if (mark_skipping(report, *object, are_custom, &by_type, skipping))
            add_name(&workloads, workloads.count < NAMES_SHOWN ? report_object_title(arena, *object) : "");
    if (!workloads.count)
        return;
    name_list rules = {.names.arena = arena};
    for (size_t i = 0; i < parts->rules.count; i++)
        if (skipping[i])
            add_name(&rules, parts->rules.items[i]->name);
    rego_buffer message = {.arena = arena};
    write_list(&message, &rules, "Pod constraint");
    buffer_append_string(&message, " skipped ");
    write_list(&message, &workloads, "workload");
    diagnostics_add(diagnostics, SEVERITY_WARNING, NULL, (rego_location){0}, "%s: add %s",
                    buffer_string(&message),
                    are_custom ? "an ExpansionTemplate to review the Pods that a custom kind makes"
                               : "--expand-workloads to review the Pods that workloads make");
}

void lint_unchecked(rego_arena *arena, const review_report *report, rego_diagnostics *diagnostics)
{
    find_skipped_workloads(arena, report, false, diagnostics);
    find_skipped_workloads(arena, report, true, diagnostics);
}

bool lint_has_idle_rule(const review_report *report)
{
    for (size_t i = 0; i < report->set->parts.rules.count; i++) {
        const policy_rule *rule = report->set->parts.rules.items[i];
        const report_tally *tally = &report->tallies[i];
        if (tally->matched ? tally->skipped && scope_has_operation(&rule->scope, OPERATION_CREATE, 0)
                           : rule->actions[report->point])
            return true;
    }
    return report->lapses.count > 0;
}
