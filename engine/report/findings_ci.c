/* A report in the two formats that CI pipelines show: SARIF and JUnit. */
#include "engine/report/junit.h"
#include "engine/report/report.h"
#include "engine/report/sarif.h"

static rego_severity level_of(unsigned actions)
{
    static const rego_severity levels[] = {
        [ACTION_DENY] = SEVERITY_ERROR, [ACTION_WARN] = SEVERITY_WARNING, [ACTION_DRYRUN] = SEVERITY_NOTE};
    return levels[action_gravest(actions)];
}

static sarif_rule rule_of(rego_arena *arena, const policy_rule *rule, enforcement_point point)
{
    return (sarif_rule){report_rule_title(arena, rule), rule->description, level_of(rule->actions[point])};
}

static void add_result(sarif_log *log, rego_arena *arena, const review_finding *violation)
{
    const report_object *object = violation->object;
    rego_member properties[] = {
        {VALUE_TEXT("details"), violation->details},
        {VALUE_TEXT("enforcementAction"), value_string(text_of(action_name(violation->stated_action)))}};
    sarif_add(log, &(sarif_result){.rule_id = report_rule_title(arena, violation->rule),
                                   .level = level_of(violation->actions),
                                   .message = violation->message,
                                   .location = {.file = object->file, .line = object->line},
                                   .resource = report_object_title(arena, object),
                                   .properties = value_sorted_object(properties, COUNT_OF(properties))});
}

void report_write_sarif(report_output *out, const review_report *report)
{
    rego_arena arena = {0};
    VECTOR(sarif_rule) rules = {0};
    VECTOR_EACH(rule, &report->set->parts.rules)
        VECTOR_PUSH(&arena, &rules, rule_of(&arena, *rule, report->point));
    sarif_log log = sarif_begin(&out->buffer, rules.items, rules.count);
    finding_vector violations = report_by_object(&arena, &report->violations);
    VECTOR_EACH(violation, &violations) {
        arena_mark mark = arena_save(&arena);
        add_result(&log, &arena, violation);
        arena_rewind(&arena, mark);
        out->drain(&out->buffer);
    }

    /* An error is no result, but a failure of the run. */
    gap_vector failures = {0};
    VECTOR_EACH(gap, &report->gaps)
        VECTOR_PUSH(&arena, &failures, *gap);
    VECTOR_EACH(error, &report->errors)
        VECTOR_PUSH(&arena, &failures,
                    {report_object_title(&arena, error->object),
                     arena_format(&arena, "%s could not be decided: %.*s",
                                  report_rule_title(&arena, error->rule), TEXT_ARGUMENTS(error->message))});
    sarif_end(&log, &failures);
    out->drain(&out->buffer);
    arena_free(&arena);
}

/* One case for each object, since CI servers tell cases apart by name. */
static void add_cases(rego_arena *arena, junit_suite *suite, const finding_vector *findings, unsigned failing,
                      bool are_errors)
{
    for (size_t next = 0; next < findings->count;) {
        const report_object *object = findings->items[next].object;
        junit_case test = {
            .name = report_object_title(arena, object), .file = object->file, .line = object->line};
        rego_buffer body = {.arena = arena};
        for (; next < findings->count && findings->items[next].object == object; next++) {
            const review_finding *finding = &findings->items[next];
            if (test.status == JUNIT_PASSED && (are_errors || (finding->actions & failing))) {
                test.status = are_errors ? JUNIT_ERROR : JUNIT_FAILED;
                test.message = finding->message;
            }
            if (object->file)
                buffer_format(&body, "%s:%u: ", object->file, object->line);
            buffer_format(&body,
                          "%s: ", are_errors ? "error" : action_name(action_gravest(finding->actions)));
            buffer_append(&body, finding->message);
            buffer_append_byte(&body, '\n');
        }
        test.body = buffer_text(&body);
        VECTOR_PUSH(arena, &suite->cases, test);
    }
}

static void add_the_rest(rego_arena *arena, junit_suite *suite, const review_report *report, size_t index)
{
    const report_tally *tally = &report->tallies[index];
    if (!tally->matched)
        VECTOR_PUSH(arena, &suite->cases,
                    {.name = "objects that pass",
                     .status = JUNIT_SKIPPED,
                     .message = text_of(report_caveat(arena, report, index))});
    else if (tally_passed(tally))
        VECTOR_PUSH(
            arena, &suite->cases,
            {.name = "objects that pass",
             .body = text_of(arena_format(arena, "%zu of %zu", tally_passed(tally), tally->matched))});
    if (tally->skipped)
        VECTOR_PUSH(arena, &suite->cases,
                    {.name = "objects that only a request could decide",
                     .status = JUNIT_SKIPPED,
                     .message = text_of(arena_format(arena, "%zu of %zu", tally->skipped, tally->matched))});
}

void report_write_junit(report_output *out, const review_report *report)
{
    rego_arena arena = {0};
    const finding_vector *violations = report_by_rule(&arena, report->set, &report->violations);
    const finding_vector *errors = report_by_rule(&arena, report->set, &report->errors);
    size_t count = report->set->parts.rules.count;
    junit_suite *suites = ARENA_ZEROED(&arena, junit_suite, count + 1);
    for (size_t i = 0; i < count; i++) {
        suites[i].name = report_rule_title(&arena, report->set->parts.rules.items[i]);
        add_cases(&arena, &suites[i], &violations[i], out->failing, false);
        add_cases(&arena, &suites[i], &errors[i], out->failing, true);
        add_the_rest(&arena, &suites[i], report, i);
    }
    suites[count].name = "gaps";
    VECTOR_EACH(gap, &report->gaps)
        VECTOR_PUSH(&arena, &suites[count].cases,
                    {.name = gap->subject, .status = JUNIT_ERROR, .message = text_of(gap->cause)});
    junit_write(&out->buffer, "portcullis", suites, count + (report->gaps.count > 0));
    out->drain(&out->buffer);
    arena_free(&arena);
}
