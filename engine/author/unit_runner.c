#include "engine/author/unit_runner.h"

#include "engine/trace/recorder.h"

enum { EXPLANATION_INDENTATION = 2 };

/* Test N has the entries 2N for its document, and 2N + 1 for its cases. */
static rego_entry *make_entries(const unit_runner *runner, bool with_cases)
{
    rego_entry *entries = ARENA_ZEROED(runner->arena, rego_entry, 2 * runner->plan->tests.count);
    rego_value *nowhere = ARENA_NEW(runner->arena, rego_value);
    *nowhere = VALUE_TEXT("#");
    for (size_t i = 0; i < runner->plan->tests.count; i++) {
        const unit_test *test = &runner->plan->tests.items[i];
        bool runs = !test->skipped && !test->takes_arguments;
        bool has_cases = runs && with_cases && value_is_defined(test->cases_document);
        entries[2 * i].document = runs ? test->document : value_array(nowhere, 1);
        entries[2 * i + 1].document = has_cases ? test->cases_document : value_array(nowhere, 1);
    }
    return entries;
}

static rego_program *compile(unit_runner *runner, bool with_cases, rego_diagnostics *diagnostics)
{
    module_vector modules = {0};
    VECTOR_EACH(module, &runner->plan->modules)
        VECTOR_PUSH(runner->arena, &modules, *module);
    for (size_t i = 0; with_cases && i < runner->plan->case_modules.count; i++)
        VECTOR_PUSH(runner->arena, &modules, runner->plan->case_modules.items[i]);
    runner->options = (rego_compile_options){
        .modules = modules.items,
        .module_count = modules.count,
        .entries = make_entries(runner, with_cases),
        .entry_count = 2 * runner->plan->tests.count,
        .data = runner->data,
        .keep_print = true,
        .trace = runner->coverage != NULL,
    };
    return rego_compile(&runner->options, diagnostics);
}

bool unit_runner_start(unit_runner *runner, rego_diagnostics *diagnostics)
{
    /* First without the rules that we added, which would repeat each error. */
    runner->program = compile(runner, false, diagnostics);
    if (runner->program && runner->plan->case_modules.count) {
        rego_program_free(runner->program);
        runner->program = compile(runner, true, diagnostics);
        if (!runner->program)
            diagnostics_add(diagnostics, SEVERITY_NOTE, NULL, (rego_location){0},
                            "a test with cases must work out the name of each case first in its body");
    }
    for (size_t i = 0; runner->coverage && i < runner->plan->modules.count; i++)
        coverage_add_module(runner->coverage, runner->plan->modules.items[i]);
    return runner->program != NULL;
}

void unit_runner_free(unit_runner *runner)
{
    rego_program_free(runner->program);
    rego_program_free(runner->traced);
    arena_free(&runner->scratch);
    arena_free(&runner->notes);
}

typedef struct {
    rego_buffer output;
    rego_coverage *coverage;
} test_observer;

static void observe_test(const rego_event *event, void *context)
{
    test_observer *observer = context;
    if (event->kind == REGO_EVENT_PRINT) {
        buffer_append(&observer->output, event->text);
        buffer_append_byte(&observer->output, '\n');
    } else if (observer->coverage) {
        coverage_observe(event, observer->coverage);
    }
}

static rego_result evaluate(unit_runner *runner, const rego_program *program, size_t entry,
                            rego_observer *observer, void *context)
{
    rego_request request = {
        .entry = entry,
        .data = runner->data,
        .limits = runner->limits,
        .secrets = runner->secrets,
        .observer = observer,
        .observer_context = context,
    };
    return rego_evaluate(program, &runner->scratch, &request);
}

/* Describes a test's result. That handles the test's values, so it runs under the test's limits. */
typedef struct {
    unit_runner *runner;
    unit_result *result;
    size_t entry;
    rego_value value;
    rego_value tried_cases;
} judgement;

static rego_value with_failed_case(rego_arena *arena, rego_value cases, const rego_value *keys, size_t count)
{
    if (!count)
        return value_is_defined(cases) ? cases : value_boolean(false);
    rego_value before = value_get(cases, keys[0]);
    if (count == 1 && value_is_defined(before))
        return cases;
    return value_with(arena, cases, keys[0], with_failed_case(arena, before, keys + 1, count - 1));
}

static void count_cases(rego_value cases, size_t *counts)
{
    budget_tick(1);
    if (cases.kind != VALUE_OBJECT)
        counts[value_is_true(cases) ? UNIT_PASS : UNIT_FAIL]++;
    for (size_t i = 0; cases.kind == VALUE_OBJECT && i < cases.length; i++)
        count_cases(cases.members[i].value, counts);
}

bool unit_cases_passed(rego_value cases)
{
    size_t counts[UNIT_VERDICT_COUNT] = {0};
    count_cases(cases, counts);
    return !counts[UNIT_FAIL];
}

void unit_count(const unit_result *result, size_t *counts)
{
    if (value_count(result->cases) && result->verdict != UNIT_ERROR)
        count_cases(result->cases, counts);
    else
        counts[result->verdict]++;
}

/* Numbering the masked names keeps the cases apart. */
static rego_value mask_cases(unit_runner *runner, rego_value cases)
{
    if (!runner->secrets || cases.kind != VALUE_OBJECT)
        return value_is_true(cases) ? value_boolean(true) : secrets_mask(runner->secrets, cases);
    rego_member *members = ARENA_ARRAY(&runner->scratch, rego_member, cases.length);
    for (size_t i = 0; i < cases.length; i++) {
        rego_value name = cases.members[i].key;
        if (secrets_are_in(runner->secrets, name))
            name = value_string(text_of(arena_format(&runner->scratch, SECRET_MASK " %zu", i + 1)));
        members[i] = (rego_member){name, mask_cases(runner, cases.members[i].value)};
    }
    return value_object(&runner->scratch, members, cases.length);
}

static void judge(void *context)
{
    judgement *work = context;
    rego_value value = work->value;
    for (size_t i = 0; i < value_count(work->tried_cases); i++) {
        rego_value keys = work->tried_cases.items[i];
        value = with_failed_case(&work->runner->scratch, value, keys.items, keys.length);
    }
    if (value.kind == VALUE_OBJECT)
        work->result->cases = value_copy(work->runner->arena, mask_cases(work->runner, value));
    work->result->verdict = unit_cases_passed(value) ? UNIT_PASS : UNIT_FAIL;
}

static const rego_program *traced_program(unit_runner *runner)
{
    if (runner->options.trace)
        return runner->program;
    if (!runner->traced) {
        rego_compile_options options = runner->options;
        options.trace = true;
        rego_diagnostics repeated = {0};
        runner->traced = rego_compile(&options, &repeated);
        diagnostics_free(&repeated);
    }
    return runner->traced;
}

static void explain(void *context)
{
    judgement *work = context;
    unit_runner *runner = work->runner;
    rego_buffer out = {.arena = &runner->scratch};
    if (value_is_defined(work->value) && work->value.kind != VALUE_OBJECT) {
        buffer_append_string(&out, "  its value is ");
        render_value(&out, secrets_mask(runner->secrets, work->value));
        buffer_append_string(&out, ", not true\n");
    } else {
        stop_recorder stops = {.arena = &runner->notes, .first_failure = work->value.kind == VALUE_OBJECT};
        if (evaluate(runner, traced_program(runner), work->entry, recorder_observe, &stops).error_code)
            return;
        for (size_t i = 0; stops.first_failure && i < stops.roots.count; i++) {
            rule_attempt *attempt = stops.roots.items[i];
            attempt->held &= attempt->furthest.held || !attempt->furthest.span.source;
        }
        recorder_write(&out, &stops.roots, EXPLANATION_INDENTATION);
    }
    work->result->explanation = text_copy(runner->arena, buffer_text(&out));
}

static void set_error(unit_runner *runner, unit_result *result, const char *code, rego_span span,
                      const char *message)
{
    result->verdict = UNIT_ERROR;
    result->error = (rego_diagnostic){
        .code = code,
        .location = span_location(span.source ? span : result->test->span),
        .message = text_to_string(runner->arena, text_of(message)),
    };
}

static void run_test(unit_runner *runner, unit_result *result, size_t entry)
{
    test_observer observer = {.output = {.arena = &runner->notes}, .coverage = runner->coverage};
    int64_t start = budget_now();
    rego_result outcome = evaluate(runner, runner->program, entry, observe_test, &observer);
    result->duration_ns = budget_now() - start;
    result->output = text_copy(runner->arena, buffer_text(&observer.output));
    judgement work = {.runner = runner, .result = result, .entry = entry, .value = outcome.value};
    if (!outcome.error_code && value_is_defined(result->test->cases_document)) {
        outcome = evaluate(runner, runner->program, entry + 1, NULL, NULL);
        work.tried_cases = outcome.value;
    }
    if (outcome.error_code) {
        set_error(runner, result, outcome.error_code, outcome.error_span, outcome.error_message);
        return;
    }
    budget_status status = budget_run(runner->limits, judge, &work);
    if (status != BUDGET_OK)
        set_error(runner, result, EVAL_CANCEL_ERROR, result->test->span, budget_describe(status));
    if (result->verdict != UNIT_FAIL || !traced_program(runner))
        return;
    if (budget_run(runner->limits, explain, &work) != BUDGET_OK)
        result->explanation = TEXT("  finding where it stopped takes more than the time or memory allowed\n");
}

unit_result unit_runner_run(unit_runner *runner, size_t test_index)
{
    const unit_test *test = &runner->plan->tests.items[test_index];
    unit_result result = {.test = test, .verdict = UNIT_SKIPPED};
    if (test->skipped)
        return result;
    rego_secrets secrets = {.arena = &runner->scratch, .watched = runner->watched};
    runner->secrets =
        value_is_defined(runner->watched) ? arena_copy(&runner->scratch, &secrets, 1, sizeof secrets) : NULL;
    if (test->takes_arguments)
        set_error(runner, &result, REGO_TYPE_ERROR, test->span,
                  "a function cannot be a test: give it a name that does not start with test_");
    else
        run_test(runner, &result, 2 * test_index);
    arena_reset(&runner->scratch);
    arena_reset(&runner->notes);
    return result;
}
