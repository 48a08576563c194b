/* engine/author/mutated.h: for `mutate --diff` and `explain`: which mutator changed what. */
#ifndef ENGINE_AUTHOR_MUTATED_H
#define ENGINE_AUTHOR_MUTATED_H
#include "engine/review/mutation.h"

/* A heading for each step, and under it a line for each field. `out` must live in an arena. */
void mutated_write(rego_buffer *out, const mutation_result *result, bool show_secrets);

/* Such as `spec.containers[0].image: "a" -> "b"`: a line for each field in which two objects differ. */
void mutated_write_fields(rego_buffer *out, rego_value before, rego_value after, bool show_secrets);

/* As those lines show a value: masked where it is marked as secret, and "(absent)" if it is undefined. */
void mutated_write_value(rego_buffer *out, rego_value value);
#endif
