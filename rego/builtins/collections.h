/* rego/builtins/collections.h: what several families do with collections. */
#ifndef REGO_BUILTINS_COLLECTIONS_H
#define REGO_BUILTINS_COLLECTIONS_H
#include "rego/builtins/builtin.h"

/* Checks that each item of operand `index`, an array or a set, is of `kind`, or records a type error. */
MUST_USE bool builtin_items_are(builtin_call *call, const rego_value *operands, size_t index,
                                value_kind kind);

rego_value set_of_items(rego_arena *arena, rego_value array);

/* For two sets. */
builtin_function builtin_set_difference;
#endif
