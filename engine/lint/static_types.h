/* engine/lint/static_types.h: types as Gatekeeper's compiler sees them. Private to lint.
 *
 * A type is immutable, shares its parts with others, and lives in the algebra's arena. */
#ifndef ENGINE_LINT_STATIC_TYPES_H
#define ENGINE_LINT_STATIC_TYPES_H
#include "rego/builtins/builtin.h"

typedef struct static_type static_type;

typedef struct {
    rego_value key; /* A scalar; in an array, the index. Undefined for a union's choice. */
    const static_type *type;
} type_part;

typedef VECTOR(type_part) part_vector;

struct static_type {
    value_kind kind;   /* VALUE_UNDEFINED for a union, which with no parts admits anything. */
    part_vector parts; /* A union's choices, or the items that a literal spells out, in order of key. */
    const static_type *other_keys, *other_values; /* Of the rest of its items. NULL if it has no others. */
    const static_type *keys, *values;             /* Of all its items. NULL if it can have none. */
};

typedef struct {
    rego_arena *arena;
    size_t steps;
} type_algebra;

/* Counts work, and fails the budget after too much. */
void algebra_spend(type_algebra *algebra, size_t steps);

extern const static_type any_type;

static inline const static_type *type_or_any(const static_type *type)
{
    return type ? type : &any_type;
}

const static_type *type_of_scalar(value_kind kind);

/* Takes over `parts`. `other_keys` is for an object alone. A set with no `other_values` is one whose members
 * could not be typed, and the compiler takes it for no other set. */
const static_type *type_of_collection(type_algebra *algebra, value_kind kind, part_vector parts,
                                      const static_type *other_keys, const static_type *other_values);

/* From T_ bits, with or without T_OF(). */
const static_type *type_of_kinds(type_algebra *algebra, unsigned kinds);
const static_type *type_of_result(type_algebra *algebra, const rego_builtin *builtin);

/* Either may be NULL. */
const static_type *type_union(type_algebra *algebra, const static_type *left, const static_type *right);

/* The union of two definitions of a rule, where sets and open objects pool their items. */
const static_type *type_merge(type_algebra *algebra, const static_type *left, const static_type *right);

/* Of the item at a scalar key. NULL if there can be none. */
const static_type *type_select(type_algebra *algebra, const static_type *type, rego_value key);

/* Whether one value might have both. */
bool types_overlap(type_algebra *algebra, const static_type *left, const static_type *right);

/* Such as `string or set of number`. */
const char *type_describe(rego_arena *arena, const static_type *type);
#endif
