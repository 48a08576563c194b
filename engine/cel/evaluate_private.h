/* engine/cel/evaluate_private.h: the evaluator's parts: evaluate.c walks the tree, and macros.c runs loops. */
#ifndef ENGINE_CEL_EVALUATE_PRIVATE_H
#define ENGINE_CEL_EVALUATE_PRIVATE_H
#include "engine/cel/cel.h"

/* Adds to the run's cost. Once that is past the limit, loops end early and the result is void. */
rego_value evaluate_node(cel_run *run, const cel_node *node);
rego_value evaluate_macro(cel_run *run, const cel_node *macro);

static inline bool run_is_cancelled(const cel_run *run)
{
    return run->cost > CEL_COST_LIMIT;
}

/* The value itself if it is an error, and otherwise the error for an operand that should be a bool. */
static inline rego_value evaluate_not_bool(rego_value value)
{
    return cel_is_error(value) ? value : CEL_NO_OVERLOAD;
}

/* Kubernetes takes an optional apart, and makes it again, whenever it comes out of a local or a choice. Only plain
 * data survives that: one optional inside another is flattened, and a library's value becomes an error. */
rego_value evaluate_reread(const cel_run *run, rego_value optional);

static inline rego_value evaluate_as_reference(const cel_run *run, rego_value value)
{
    return UNLIKELY(value.kind == CEL_OPTIONAL) ? evaluate_reread(run, value) : value;
}

/* The value as it stands in an error's message. */
const char *evaluate_show(const cel_run *run, rego_value value);

/* How Kubernetes' errors name the value's type, which is as Go does. */
const char *evaluate_go_type(rego_value value);

/* The index itself, or an error if nothing can be looked up by one of its kind. */
rego_value evaluate_check_index(rego_arena *arena, rego_value index);
#endif
