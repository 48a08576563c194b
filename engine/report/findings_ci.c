/* A report in the two formats that CI pipelines show: SARIF and JUnit. */
#include "engine/audit/fingerprint.h"
#include "engine/files/files.h"
#include "engine/report/junit.h"
#include "engine/report/notes.h"
#include "engine/report/sarif.h"

static rego_severity level_of(unsigned actions)
{
    static const rego_severity levels[] = {
        [ACTION_DENY] = SEVERITY_ERROR, [ACTION_WARN] = SEVERITY_WARNING, [ACTION_DRYRUN] = SEVERITY_NOTE};
    return levels[action_gravest(actions)];
}

static sarif_rule rule_of(rego_arena *arena, const policy_rule *rule, enforcement_point point)
{
    return (sarif_rule){report_rule_title(arena, rule), rule->description, level_of(rule->actions[point]), rule->help};
}

/* GitHub refuses a log in which any result has no file, though the file need not exist. */
static rego_location place_of(rego_arena *arena, const report_object *object, const char *chart)
{
    const char *template = object->rendered_from;
    if (template && chart) { /* Helm starts the path with the chart's name, which its folder may not have. */
        size_t length = strlen(chart);
        while (length && chart[length - 1] == '/')
            length--;
        template = arena_format(arena, "%.*s%s", (int)length, chart, strchr(template, '/'));
    }
    if (template)
        return (rego_location){.file = template, .line = 1};
    if (object->file)
        return (rego_location){.file = object->file, .line = object->line};
    report_object workload = report_workload(object);
    return (rego_location){.file = arena_format(arena, "cluster/%.*s%s%.*s/%.*s", TEXT_ARGUMENTS(workload.namespace_name),
                                                workload.namespace_name.length ? "/" : "",
                                                TEXT_ARGUMENTS(workload.kind), TEXT_ARGUMENTS(workload.name)),
                           .line = 1};
}

static void add_result(sarif_log *log, rego_arena *arena, const report_output *out, const review_report *report,
                       const review_finding *violation)
{
    const report_object *object = violation->object;
    cJSON *notes = compose_document(arena);
    compose_string(notes, "enforcementAction", action_name(violation->stated_action));
    notes_compose(notes, report, violation);
    rego_value properties = compose_to_value(arena, notes);
    if (value_is_defined(violation->details))
        properties = value_with(arena, properties, VALUE_TEXT("details"), violation->details);

    /* GitHub shows neither a logical location nor a suppression. */
    const char *title = report_object_title(arena, object), *exemption = notes_exemption(arena, violation);
    rego_buffer message = {.arena = arena};
    buffer_format(&message, "%s: ", title);
    buffer_append(&message, violation->message.length ? violation->message : TEXT("(no message)"));
    if (exemption)
        buffer_format(&message, " (%s)", exemption);

    finding_fingerprint fingerprint = fingerprint_of(violation);
    const char *state = evidence_of(violation).is_known ? "unchanged" : "new";
    sarif_add(log, &(sarif_result){.rule_id = report_rule_title(arena, violation->rule),
                                   .level = violation->exemption ? SEVERITY_NOTE : level_of(violation->actions),
                                   .message = buffer_text(&message),
                                   .location = place_of(arena, object, out->chart),
                                   .resource = title,
                                   .properties = properties,
                                   .fingerprint = fingerprint.digits,
                                   .baseline_state = notes_novelty(report, violation) ? state : NULL,
                                   .suppression = violation->exemption ? violation->exemption->reason : NULL,
                                   .is_placed_roughly = !object->file || object->rendered_from ||
                                                        !strcmp(object->file, FILES_STDIN_NAME)});
}

/* What is new comes first, by level; then what is known; and last what is exempt. */
enum { LEVEL_COUNT = SEVERITY_NOTE + 1, URGENCY_OF_EXEMPT = 2 * LEVEL_COUNT };

static size_t urgency_of(const review_finding *finding)
{
    if (finding->exemption)
        return URGENCY_OF_EXEMPT;
    return (size_t)level_of(finding->actions) + (evidence_of(finding).is_known ? LEVEL_COUNT : 0);
}

/* Cuts the findings down to those that a log has room for. Returns NULL, or what it left out. */
static const char *keep_most_urgent(rego_arena *arena, finding_vector *findings)
{
    if (findings->count <= SARIF_MOST_RESULTS)
        return NULL;
    size_t room[URGENCY_OF_EXEMPT + 1] = {0}, left_out[LEVEL_COUNT + 1] = {0};
    VECTOR_EACH(finding, findings)
        room[urgency_of(finding)]++;
    for (size_t i = 0, remaining = SARIF_MOST_RESULTS; i < COUNT_OF(room); remaining -= room[i++])
        room[i] = size_min(room[i], remaining);
    size_t total = findings->count, kept = 0;
    VECTOR_EACH(finding, findings) {
        if (room[urgency_of(finding)]) {
            room[urgency_of(finding)]--;
            findings->items[kept++] = *finding;
        } else {
            left_out[finding->exemption ? LEVEL_COUNT : level_of(finding->actions)]++;
        }
    }
    findings->count = kept;
    return arena_format(arena,
                        "%zu of %zu results are left out (%zu deny, %zu warn, %zu dryrun, %zu exempt), since code "
                        "scanning takes no more than %d",
                        total - kept, total, left_out[SEVERITY_ERROR], left_out[SEVERITY_WARNING],
                        left_out[SEVERITY_NOTE], left_out[LEVEL_COUNT], SARIF_MOST_RESULTS);
}

void report_write_sarif(report_output *out, const review_report *report)
{
    rego_arena arena = {0};
    VECTOR(sarif_rule) rules = {0};
    VECTOR_EACH(rule, &report->set->parts.rules)
        VECTOR_PUSH(&arena, &rules, rule_of(&arena, *rule, report->point));
    sarif_log log = sarif_begin(&out->buffer, rules.items, rules.count);
    finding_vector violations = report_with_exempt(&arena, report);
    violations = report_by_object(&arena, &violations);
    log.warning = keep_most_urgent(&arena, &violations);
    log.start = &report->time;
    VECTOR_EACH(violation, &violations) {
        arena_mark mark = arena_save(&arena);
        add_result(&log, &arena, out, report, violation);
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

static junit_status status_of(const review_finding *finding, unsigned failing)
{
    if (finding->is_error || finding->exemption)
        return finding->is_error ? JUNIT_ERROR : JUNIT_SKIPPED;
    return (finding->actions & failing) && !evidence_of(finding).is_known ? JUNIT_FAILED : JUNIT_PASSED;
}

/* One case for each object, since CI servers tell cases apart by name. */
static void add_cases(rego_arena *arena, junit_suite *suite, const review_report *report,
                      const finding_vector *findings, unsigned failing)
{
    for (size_t next = 0; next < findings->count;) {
        const report_object *object = findings->items[next].object;
        junit_case test = {
            .name = report_object_title(arena, object), .file = object->file, .line = object->line};
        if (report->group_label)
            test.package = notes_group(arena, report, object->group);
        rego_buffer body = {.arena = arena};
        for (; next < findings->count && findings->items[next].object == object; next++) {
            const review_finding *finding = &findings->items[next];
            junit_status status = status_of(finding, failing);
            if (status != JUNIT_PASSED &&
                (test.status == JUNIT_PASSED || (test.status == JUNIT_SKIPPED && status != JUNIT_SKIPPED))) {
                test.status = status;
                test.message = finding->exemption ? text_of(notes_exemption(arena, finding)) : finding->message;
            }
            if (object->file)
                buffer_format(&body, "%s:%u: ", object->file, object->line);
            buffer_format(&body, "%s: ", finding->is_error ? "error" : report_action_of(finding));
            buffer_append(&body, finding->message);
            const char *notes = notes_line(arena, report, finding);
            if (*notes)
                buffer_format(&body, " (%s)", notes);
            buffer_append_byte(&body, '\n');
        }
        test.body = buffer_text(&body);
        VECTOR_PUSH(arena, &suite->cases, test);
    }
}

static void add_fixed(rego_arena *arena, junit_suite *suite, const report_changes *changes)
{
    suite->name = "fixed";
    VECTOR_EACH(former, &changes->fixed) {
        report_object workload = report_workload(&(*former)->object);
        VECTOR_PUSH(arena, &suite->cases,
                    {.name = arena_format(arena, "%s: %s", notes_former_rule(arena, *former),
                                          report_object_title(arena, &workload)),
                     .body = (*former)->message});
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
    finding_vector all = report_with_exempt(&arena, report);
    const finding_vector *violations = report_by_rule(&arena, report->set, &all);
    const finding_vector *errors = report_by_rule(&arena, report->set, &report->errors);
    size_t count = report->set->parts.rules.count;
    junit_suite *suites = ARENA_ZEROED(&arena, junit_suite, count + 2);
    for (size_t i = 0; i < count; i++) {
        suites[i].name = report_rule_title(&arena, report->set->parts.rules.items[i]);
        add_cases(&arena, &suites[i], report, &violations[i], out->failing);
        add_cases(&arena, &suites[i], report, &errors[i], out->failing);
        add_the_rest(&arena, &suites[i], report, i);
    }
    if (report->changes && report->changes->fixed.count)
        add_fixed(&arena, &suites[count++], report->changes);
    suites[count].name = "gaps";
    VECTOR_EACH(gap, &report->gaps)
        VECTOR_PUSH(&arena, &suites[count].cases,
                    {.name = gap->subject, .status = JUNIT_ERROR, .message = text_of(gap->cause)});
    junit_write(&out->buffer, "portcullis", suites, count + (report->gaps.count > 0));
    out->drain(&out->buffer);
    arena_free(&arena);
}
