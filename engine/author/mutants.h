/* engine/author/mutants.h: small changes to a template's code, for finding tests that cannot fail. A mutant
 * borrows from its template and the arena. */
#ifndef ENGINE_AUTHOR_MUTANTS_H
#define ENGINE_AUTHOR_MUTANTS_H
#include "engine/author/suite.h"
#include "engine/policy/resource.h"

/* On a line of code, it says that what survives there means the same as the original. */
#define MUTANT_WAIVER "portcullis:equivalent"

typedef enum { MUTANT_INVALID, MUTANT_NOTICED, MUTANT_SURVIVED } mutant_fate;

typedef struct {
    rego_span span; /* What is replaced. */
    const char *replacement;
    const char *change; /* Such as "drop", to go before the text of `subject`. */
    rego_span subject;
    mutant_fate fate;
} code_mutant;

typedef VECTOR(code_mutant) mutant_vector;

/* mutants_find.c. `template` is a ConstraintTemplate or a ValidatingAdmissionPolicy. They come in the order
 * of its text. */
mutant_vector mutants_find(rego_arena *arena, const policy_resource *template);

/* The caller releases it. NULL if it does not compile, as when a dropped line bound a variable. */
const policy_resource *mutant_load(const policy_resource *template, const code_mutant *mutant);

/* mutants_run.c */

typedef struct {
    size_t template_count;
    size_t noticed_count;
    size_t waived_count;
    mutant_vector survivors;
} mutant_report;

/* Tries each mutant on the tests of its template, on all cores. The suites have been run, and passed. */
mutant_report mutants_run(rego_arena *arena, const suite_vector *suites, const suite_options *options);
#endif
