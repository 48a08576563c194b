#include "engine/audit/twins.h"

rego_text twins_other_version(group_version_kind type)
{
    if (!text_is(type.kind, "Event"))
        return TEXT("");
    if (text_is(type.group, "events.k8s.io"))
        return TEXT("v1");
    return type.group.length ? TEXT("") : TEXT("events.k8s.io/v1");
}

static bool is_event_of(const report_object *object, const char *api_version_start)
{
    return object->uid.length && text_is(object->kind, "Event") &&
           text_starts_with(object->api_version, text_of(api_version_start));
}

static rego_text key_of(rego_arena *arena, const review_finding *finding, rego_text message)
{
    return text_of(arena_format(arena, "%s/%s %.*s %.*s", finding->rule->kind, finding->rule->name,
                                TEXT_ARGUMENTS(finding->object->uid), TEXT_ARGUMENTS(message)));
}

static void count_once(review_report *report, const policy_rule *rule, bool is_error)
{
    if (!report->tallies)
        return;
    report_tally *tally = &report->tallies[policy_set_rule_index(report->set, rule)];
    tally->matched--;
    *(is_error ? &tally->undecided : &tally->violating) -= 1;
}

static void merge_findings(rego_arena *arena, review_report *report, finding_vector *findings)
{
    rego_table in_core = {.arena = arena}, uncounted = {.arena = arena};
    VECTOR_EACH(finding, findings) {
        if (!is_event_of(finding->object, "v1"))
            continue;
        *table_slot(&in_core, key_of(arena, finding, finding->message)) = report;
        *table_slot(&uncounted, key_of(arena, finding, TEXT(""))) = report;
    }
    size_t count = 0;
    VECTOR_EACH(finding, findings) {
        bool is_twin = is_event_of(finding->object, "events.k8s.io/");
        if (is_twin && table_remove(&uncounted, key_of(arena, finding, TEXT(""))))
            count_once(report, finding->rule, findings == &report->errors);
        if (!is_twin || !table_get(&in_core, key_of(arena, finding, finding->message)))
            findings->items[count++] = *finding;
    }
    findings->count = count;
}

void twins_merge(rego_arena *arena, review_report *report)
{
    merge_findings(arena, report, &report->violations);
    merge_findings(arena, report, &report->exempt);
    merge_findings(arena, report, &report->errors);
}
