/* engine/author/unit_runner.h: runs Rego's unit tests, on one thread.
 *
 * A test runs on the same optimised code that reviews use. Only for coverage, and to explain a failure, is
 * the program compiled again with trace points. */
#ifndef ENGINE_AUTHOR_UNIT_RUNNER_H
#define ENGINE_AUTHOR_UNIT_RUNNER_H
#include "engine/author/unit_tests.h"
#include "engine/trace/coverage.h"

typedef enum { UNIT_PASS, UNIT_FAIL, UNIT_SKIPPED, UNIT_ERROR, UNIT_VERDICT_COUNT } unit_verdict;

typedef struct {
    const unit_test *test;
    unit_verdict verdict;
    int64_t duration_ns;
    rego_text output;      /* Of print(). */
    rego_text explanation; /* Of a failure: lines that say where it stopped. */
    rego_diagnostic error; /* If that is the verdict. */
    rego_value cases; /* Undefined, or objects in objects whose leaves are true for each case that passed. */
} unit_result;

/* Set the first six members, and call unit_runner_start(). */
typedef struct {
    rego_arena *arena; /* Gets the results, which also borrow from the runner. */
    const unit_plan *plan;
    rego_value data;
    rego_value watched;      /* See rego_secrets. Undefined unless `data` has secrets to hide. */
    budget_limits limits;    /* For each test. */
    rego_coverage *coverage; /* May be NULL. */

    rego_compile_options options;
    rego_program *program;
    rego_program *traced;
    rego_secrets *secrets; /* Of one test. */
    rego_arena scratch;    /* One test's evaluations. */
    rego_arena notes;      /* What their observers record. */
} unit_runner;

MUST_USE bool unit_runner_start(unit_runner *runner, rego_diagnostics *diagnostics);
unit_result unit_runner_run(unit_runner *runner, size_t test_index);
void unit_runner_free(unit_runner *runner);

/* Adds the result to `counts`, which is indexed by verdict. Each case counts as a test. */
void unit_count(const unit_result *result, size_t *counts);

/* True if no leaf of these cases is other than true. */
bool unit_cases_passed(rego_value cases);
#endif
