/* engine/author/suite.h: gator's Suites and Kyverno's Tests, and what came of running them.
 *
 * A suite is a tree of tests and cases, all in one arena. Reading makes the tree, and running fills in each
 * part's `outcome`. Different threads may read and run different suites. */
#ifndef ENGINE_AUTHOR_SUITE_H
#define ENGINE_AUTHOR_SUITE_H
#include "engine/author/suite_coverage.h"
#include "engine/files/files.h"
#include "engine/inventory/questions.h"
#include "engine/policy/location.h"
#include "engine/policy/resource.h"
#include "rego/runtime.h"

/* In order of gravity. A broken part could not be run or decided, which is neither a pass nor a failure. */
typedef enum { SUITE_SKIPPED, SUITE_PASSED, SUITE_FAILED, SUITE_BROKEN } suite_status;

typedef struct {
    suite_status status; /* The gravest among the part itself and its own parts. */
    rego_text problem;   /* The part's own, as printable lines; or empty. */
    int64_t duration_ns;
} suite_outcome;

/* A path that a Suite names, and where it does. The path is NULL if there is none. */
typedef struct {
    const char *path;
    rego_location location;
} suite_file;

typedef enum { EXPECT_SOME, EXPECT_NONE, EXPECT_EXACTLY } suite_expectation;

/* What an assertion is about: `violations`, `mutated`, `mutatedTo` or `at`. */
typedef enum { ASSERT_VIOLATIONS, ASSERT_MUTATED, ASSERT_OBJECT, ASSERT_LOCATION } assertion_subject;

typedef struct {
    assertion_subject subject;
    suite_expectation expectation;
    size_t count;
    rego_text message;
    const rego_pattern *pattern; /* NULL without a message. */
    suite_file expected_file;
    object_location location;
    rego_value expected; /* At the location; undefined for nothing. */
} suite_assertion;

typedef struct {
    rego_text name;
    rego_location location;
    bool skip;
    suite_file object;
    VECTOR(suite_file) inventory;
    suite_file answers; /* Of Providers. They come before the test's. */
    VECTOR(suite_assertion) assertions;

    suite_outcome outcome;
    rego_text printed;
    rego_text trace;
} suite_case;

typedef struct {
    rego_text name;
    bool skip;
    bool invalid;        /* It passes if the constraint does not fit its template's schema. */
    suite_file template; /* A test that has mutators may have neither this nor the next. */
    suite_file constraint;
    suite_file expansion;
    suite_file mutators;
    suite_file answers;
    VECTOR(suite_case) cases;

    suite_outcome outcome;
} suite_test;

typedef struct {
    const char *path;
    bool skip;
    VECTOR(suite_test) tests;
    /* NULL for a Suite. Otherwise its tests get their cases when it runs. */
    const struct kyverno_test *kyverno;
    VECTOR(suite_file) files; /* Those that it names outside its tests. */

    suite_outcome outcome;
} test_suite;

typedef VECTOR(test_suite) suite_vector;

/* Appends the file's Suites, unless its first document is something else. A Suite with a mistake in it, or a
 * file that cannot be read, is appended as a suite that is already broken. The diagnostics get only
 * warnings. */
void suites_read(rego_arena *arena, const char *path, suite_vector *suites, rego_diagnostics *warnings);

/* Which cases to run. Zeroed, it takes them all. */
typedef struct {
    const rego_pattern *test;
    const rego_pattern *each_case; /* If NULL, `test` may match the name of either. */
} suite_filter;

/* From `PATTERN` or `TEST//CASE`. Returns NULL, or what is wrong with it. */
MUST_USE const char *suite_filter_parse(rego_arena *arena, const char *text, suite_filter *filter);

bool suite_filter_takes(rego_arena *arena, const suite_filter *filter, rego_text test_name,
                        rego_text case_name);

static inline void suite_raise_status(suite_outcome *outcome, suite_status status)
{
    if (status > outcome->status)
        outcome->status = status;
}

/* Appends the file's objects to the list, which has its arena. False, after an error, if there are none. */
MUST_USE bool suite_read_objects(suite_file file, bool positions, document_list *list,
                                 rego_diagnostics *diagnostics);

typedef struct {
    suite_filter filter;
    policy_compile_options compile;
    bool explain;            /* Fills each case's `trace`. Needs compile.trace. */
    answer_source providers; /* For what a Suite's own files do not answer. */
    bool expand_workloads;
    bool show_secrets;
    suite_coverage *coverage; /* May be NULL. Needs compile.trace. */
} suite_options;

/* `arena` is the suite's. The diagnostics get only warnings and notes. */
void suite_run(rego_arena *arena, test_suite *suite, const suite_options *options,
               rego_diagnostics *warnings);

/* The template of a test that has one, held by the arena; or NULL if it does not load. */
const policy_resource *suite_test_template(rego_arena *arena, const suite_test *test,
                                           const suite_options *options);

/* Runs a test again as far as its first failure, with another template in the place of its own. */
bool suite_test_passes_with(const suite_test *test, const policy_resource *template,
                            const suite_options *options);

/* If the diagnostics hold errors, makes those the outcome's problem and returns false. Either way the others
 * move to `warnings`, and the diagnostics are left empty. */
bool suite_outcome_take(suite_outcome *outcome, rego_arena *arena, rego_diagnostics *diagnostics,
                        rego_diagnostics *warnings);
#endif
