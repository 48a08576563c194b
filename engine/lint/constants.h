/* engine/lint/constants.h: a constant of CEL or of a pattern, against the field that it is compared with.
 * Private to lint. Results live in the linter's arena. */
#ifndef ENGINE_LINT_CONSTANTS_H
#define ENGINE_LINT_CONSTANTS_H
#include "engine/lint/linter.h"

/* What a field may hold, in all the kinds that have it. Zeroed, it holds nothing. */
typedef struct {
    unsigned kinds; /* A bit for each value_kind. */
    value_vector values;
    bool is_free; /* It has no enum, and `values` does not count. */
    bool is_not_quantity;
} field_domain;

/* Adds the member `name` of the holder, or one of that member's items. `shape` is what is added. */
void domain_add(rego_arena *arena, field_domain *domain, value_shape holder, rego_text name,
                value_shape shape);

/* Such as "a string or a number". */
const char *domain_describe(rego_arena *arena, unsigned kinds);

/* Reports, at the remark's place, a constant that the field never equals. `subject` is how it is written. */
void lint_constant(policy_linter *linter, lint_remark place, rego_text subject, const field_domain *domain,
                   rego_value constant);
#endif
