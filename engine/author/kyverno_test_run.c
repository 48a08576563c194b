/* Running a Test. As in Kyverno, an expectation holds where its rule gives no result; but that is named. */
#include "engine/author/explain.h"
#include "engine/author/kyverno_world.h"
#include "engine/dialects/kyverno/kyverno.h"

typedef VECTOR(size_t) index_vector;

typedef struct {
    rego_arena *arena;  /* The suite's. */
    rego_arena files;   /* The world's. */
    rego_arena scratch; /* These two end with each case. */
    rego_arena remarks;
    const suite_options *options;
    rego_diagnostics diagnostics;
    rego_diagnostics *warnings;
    review_transcript transcript;
    kyverno_world world;
    rego_table by_name; /* Of resources: an index_vector for `name`, and one for `namespace/name`. */
} test_runner;

/* One expectation on one resource. */
typedef struct {
    const kyverno_expectation *expected;
    rego_value resource;
    size_t result_count;
    bool has_rule;
    rego_buffer problem, trace;
    rego_buffer silence; /* Why there is no result. */
} trial;

static bool is_about(rego_arena *arena, const kyverno_expectation *expected, rego_text name)
{
    return !expected->rule.length || !name.length || text_equal(name, expected->rule) ||
           text_equal(name, autogen_name(arena, expected->rule, false)) ||
           text_equal(name, autogen_name(arena, expected->rule, true));
}

static bool may_be_about(rego_arena *arena, const kyverno_expectation *expected, rego_text written)
{
    return is_about(arena, expected, written) ||
           text_equal(expected->rule, autogen_name(arena, written, false)) ||
           text_equal(expected->rule, autogen_name(arena, written, true));
}

static void compare(trial *state, rego_text rule_name, rego_text result, rego_text message)
{
    state->result_count++;
    if (text_equal(result, state->expected->result))
        return;
    buffer_format(&state->problem, "want %.*s, got %.*s%s", TEXT_ARGUMENTS(state->expected->result),
                  TEXT_ARGUMENTS(result), rule_name.length ? " from " : "");
    buffer_append_printable(&state->problem, rule_name);
    buffer_append_string(&state->problem, ": ");
    buffer_append_printable(&state->problem, message);
    buffer_append_byte(&state->problem, '\n');
}

static void take_results(test_runner *runner, trial *state, const finished_review *review)
{
    const review_verdict *verdict = review->verdict;
    const review_outcome *outcome = verdict->outcomes.items;
    VECTOR_EACH(finding, &verdict->findings)
        if (finding->is_error && !value_count(outcome->remarks))
            compare(state, TEXT(""), TEXT("error"), finding->message);
    for (size_t i = 0; i < value_count(outcome->remarks); i++) {
        rego_value remark = outcome->remarks.items[i];
        rego_text name = value_text_at(remark, REMARK_RULE);
        if (is_about(&runner->scratch, state->expected, name))
            compare(state, name, value_text_at(remark, REMARK_RESULT), value_text_at(remark, REMARK_MESSAGE));
    }
    if (outcome->kind == OUTCOME_NOT_MATCHED && !state->silence.length)
        explain_miss(&state->silence, review, outcome);
}

static void try_rule(test_runner *runner, trial *state, const policy_rule *rule)
{
    const kyverno_world *world = &runner->world;
    kyverno_request request;
    const char *problem = kyverno_request_make(&runner->scratch, world, rule, state->resource,
                                               state->expected->operation, &request);
    if (problem) {
        diagnostics_add(&runner->diagnostics, SEVERITY_ERROR, NULL, state->expected->location, "%s", problem);
        return;
    }
    review_options options = {.point = POINT_GATOR,
                              .only = rule,
                              .every_rule = true,
                              .as_written = true,
                              .unexpanded = true,
                              .given = &request.given,
                              .remarks = &runner->remarks,
                              .show_secrets = runner->options->show_secrets};
    if (runner->options->explain)
        transcript_start(&runner->transcript, &options);
    review_verdict verdict =
        engine_review(world->set, world->inventory, &runner->scratch, &request.subject, &options);
    finished_review review = {world->set, world->inventory, &request.subject, &verdict, &runner->transcript};
    if (runner->options->explain)
        explain_review(&state->trace, &review, &(explain_options){0});
    take_results(runner, state, &review);
}

/* Kyverno does not even try such a policy on other kinds, and so finds no result for it. */
static bool must_match(const policy_resource *policy)
{
    rego_value match = value_at(policy->object, "spec.matchConstraints"),
               rules = value_field(match, "resourceRules");
    return value_count(rules) == 1 && !value_count(value_field(rules.items[0], "resourceNames")) &&
           !value_count(value_field(match, "excludeResourceRules")) &&
           !value_count(value_field(match, "objectSelector")) &&
           !value_count(value_field(match, "namespaceSelector"));
}

static void judge_silence(test_runner *runner, trial *state, const policy_resource *policy,
                          const suite_case *item)
{
    const char *why = !state->has_rule        ? "the policy has no such rule"
                      : state->silence.length ? buffer_string(&state->silence)
                                              : "only its other forms apply";
    if (!policy)
        buffer_append_string(&state->problem, "not found: the Test's `policies` have none of this name\n");
    else if (must_match(policy))
        buffer_format(&state->problem, "not found: the policy does not match this resource: %s\n", why);
    else
        diagnostics_add(runner->warnings, SEVERITY_WARNING, NULL, item->location,
                        "`%.*s` holds for %.*s only because there is no result: %s",
                        TEXT_ARGUMENTS(state->expected->result), TEXT_ARGUMENTS(item->name), why);
}

static void run_case(test_runner *runner, const kyverno_expectation *expected, rego_value resource,
                     suite_case *item)
{
    int64_t start_ns = budget_now();
    trial state = {expected, resource, .problem.arena = runner->arena, .trace.arena = runner->arena,
                   .silence.arena = runner->arena};
    const policy_resource *policy = NULL;
    VECTOR_EACH(rule, &runner->world.set->parts.rules) {
        if (!text_is(expected->policy, (*rule)->owner->name))
            continue;
        policy = (*rule)->owner;
        if (!may_be_about(&runner->scratch, expected, kyverno_rule_name(*rule)))
            continue;
        state.has_rule = true;
        try_rule(runner, &state, *rule);
    }
    if (!state.result_count && !runner->diagnostics.error_count)
        judge_silence(runner, &state, policy, item);
    item->trace = buffer_text(&state.trace);
    item->outcome = (suite_outcome){state.problem.length ? SUITE_FAILED : SUITE_PASSED,
                                    buffer_text(&state.problem), budget_now() - start_ns};
    suite_outcome_take(&item->outcome, runner->arena, &runner->diagnostics, runner->warnings);
    arena_free(&runner->scratch);
    arena_free(&runner->remarks);
}

static void index_resources(test_runner *runner)
{
    runner->by_name.arena = &runner->files;
    for (size_t i = 0; i < runner->world.resources.count; i++) {
        rego_value resource = runner->world.resources.items[i];
        rego_text name = object_metadata(resource, "name");
        const rego_text keys[] = {name,
                                  text_of(arena_format(&runner->files, "%.*s/%.*s",
                                                       TEXT_ARGUMENTS(object_metadata(resource, "namespace")),
                                                       TEXT_ARGUMENTS(name)))};
        for (size_t j = 0; j < COUNT_OF(keys); j++) {
            void **slot = table_slot(&runner->by_name, keys[j]);
            index_vector *indexes = *slot = *slot ? *slot : ARENA_NEW(&runner->files, index_vector);
            VECTOR_PUSH(&runner->files, indexes, i);
        }
    }
}

static value_vector choose_resources(test_runner *runner, const kyverno_expectation *expected)
{
    value_vector chosen = {0};
    VECTOR_EACH(name, &expected->resources) {
        const index_vector *indexes = table_get(&runner->by_name, *name);
        for (size_t i = 0; indexes && i < indexes->count; i++)
            VECTOR_PUSH(&runner->files, &chosen, runner->world.resources.items[indexes->items[i]]);
        if (!indexes)
            diagnostics_add(runner->warnings, SEVERITY_WARNING, NULL, expected->location,
                            "there is no resource \"%.*s\", so nothing is expected of it",
                            TEXT_ARGUMENTS(*name));
    }
    return chosen.count ? chosen : runner->world.resources;
}

static void run_test(test_runner *runner, const kyverno_expectation *expected, suite_test *test)
{
    value_vector resources = choose_resources(runner, expected);
    VECTOR_EACH(resource, &resources) {
        rego_text home = object_metadata(*resource, "namespace");
        suite_case item = {.name = text_of(arena_format(runner->arena, "%.*s %.*s%s%.*s",
                                                        TEXT_ARGUMENTS(object_type(*resource).kind),
                                                        TEXT_ARGUMENTS(home), home.length ? "/" : "",
                                                        TEXT_ARGUMENTS(object_metadata(*resource, "name")))),
                           .location = expected->location};
        if (suite_filter_takes(&runner->scratch, &runner->options->filter, test->name, item.name))
            run_case(runner, expected, *resource, &item);
        suite_raise_status(&test->outcome, item.outcome.status);
        test->outcome.duration_ns += item.outcome.duration_ns;
        VECTOR_PUSH(runner->arena, &test->cases, item);
    }
}

static void add_loading_test(test_runner *runner, test_suite *suite)
{
    diagnostics_add(runner->warnings, SEVERITY_WARNING, NULL, suite->kyverno->location,
                    "this Test has no `results`, so it shows only that its files load");
    suite_test test = {.name = TEXT("files"), .outcome.status = SUITE_PASSED};
    VECTOR_PUSH(runner->arena, &test.cases, {.name = TEXT("load"), .outcome.status = SUITE_PASSED});
    VECTOR_PUSH(runner->arena, &suite->tests, test);
    suite->outcome.status = SUITE_PASSED;
}

void kyverno_test_run(rego_arena *arena, test_suite *suite, const suite_options *options,
                      rego_diagnostics *warnings)
{
    if (suite->outcome.status == SUITE_BROKEN)
        return;
    const kyverno_test *test = suite->kyverno;
    test_runner runner = {.arena = arena, .options = options, .warnings = warnings};
    if (kyverno_world_load(&runner.files, test, options->compile, &runner.world, &runner.diagnostics) &&
        test->expectations.count && !runner.world.resources.count)
        diagnostics_add(&runner.diagnostics, SEVERITY_ERROR, NULL, test->location,
                        "a Test needs `resources`");
    if (!suite_outcome_take(&suite->outcome, arena, &runner.diagnostics, warnings))
        suite->tests.count = 0;
    else if (!suite->tests.count)
        add_loading_test(&runner, suite);
    index_resources(&runner);
    for (size_t i = 0; i < size_min(suite->tests.count, test->expectations.count); i++) {
        run_test(&runner, &test->expectations.items[i], &suite->tests.items[i]);
        suite_raise_status(&suite->outcome, suite->tests.items[i].outcome.status);
        suite->outcome.duration_ns += suite->tests.items[i].outcome.duration_ns;
    }
    transcript_free(&runner.transcript);
    arena_free(&runner.scratch);
    arena_free(&runner.files);
}
