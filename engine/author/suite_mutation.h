/* engine/author/suite_mutation.h: a Suite's assertions about the mutated object. */
#ifndef ENGINE_AUTHOR_SUITE_MUTATION_H
#define ENGINE_AUTHOR_SUITE_MUTATION_H
#include "engine/author/suite.h"
#include "engine/review/mutation.h"

/* Writes why the assertion does not hold, or nothing. `expected` is the whole object, or the value at the
 * location. `problem` must live in an arena. */
void suite_judge_mutation(rego_buffer *problem, const suite_assertion *assertion, rego_value expected,
                          const mutation_result *result, bool show_secrets);
#endif
