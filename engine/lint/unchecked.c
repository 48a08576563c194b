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

/* Whether the rule could have matched the Pods of the object, of which only the namespace is known. */
static bool misses_pods_of(const review_report *report, const policy_rule *rule, const report_object *object,
                           group_version_kind type)
{
    return rule->actions[report->point] && rule_is_about_pods(rule) &&
           !policy_set_reaches(report->set, rule, type) &&
           (!object->namespace_name.length ||
            scope_test_namespace(&rule->scope, object->namespace_name) == MATCH_HIT);
}

/* Marks the rules that skip the object's Pods, and returns whether there are any. */
static bool mark_skipping(const review_report *report, const report_object *object, bool is_custom,
                          bool *skipping)
{
    rego_member fields[] = {{VALUE_TEXT("apiVersion"), value_string(object->api_version)},
                            {VALUE_TEXT("kind"), value_string(object->kind)}};
    group_version_kind type = object_type(value_sorted_object(fields, COUNT_OF(fields)));
    if (is_custom ? !object->hides_pods : object->is_manifest || !policy_set_workload(report->set, type))
        return false;
    bool is_skipped = false;
    for (size_t i = 0; i < report->set->parts.rules.count; i++)
        if (misses_pods_of(report, report->set->parts.rules.items[i], object, type))
            is_skipped = skipping[i] = true;
    return is_skipped;
}

static void find_skipped_workloads(rego_arena *arena, const review_report *report, bool are_custom,
                                   rego_diagnostics *diagnostics)
{
    const policy_parts *parts = &report->set->parts;
    bool *skipping = ARENA_ZEROED(arena, bool, parts->rules.count);
    name_list workloads = {.names.arena = arena};
    VECTOR_EACH(object, &report->objects)
        if (mark_skipping(report, *object, are_custom, skipping))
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
