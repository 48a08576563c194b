/* engine/cel/evaluate_private.h: the evaluator's parts.
 *
 * A tree is too bulky to walk quickly, so lower.c packs it into operations, each followed by its operands. An
 * operation has the handler that suits it, and what that usually needs. For anything rare, the handler goes
 * back to the node. */
#ifndef ENGINE_CEL_EVALUATE_PRIVATE_H
#define ENGINE_CEL_EVALUATE_PRIVATE_H
#include "engine/cel/cel.h"

/* Adds to the run's cost. Once that is past the limit, loops end early and the result is void. */
typedef rego_value cel_handler(cel_run *run, const cel_operation *operation);

struct cel_operation {
    cel_handler *handler; /* NULL for a value. */
    int32_t cost;
    uint32_t size; /* With its operands. */
    union {
        rego_value value;
        struct {
            const cel_overload *overload; /* The one that the operands are likely to take. */
            uint32_t slot; /* Of a path that only selects fields, its root's, whose kind it has too. */
            uint8_t kind;
            uint8_t count; /* Of a call's or a macro's operands, or a path's steps. */
            bool has_two_variables : 1, is_free : 1, is_priced : 1;
        };
    };
    union {
        const cel_node *node;
        uint64_t variables_used; /* Of a folded value. */
    };
};

/* A path that only selects fields is followed by its root, and then by one of these for each. */
typedef struct {
    uint32_t length;
    char bytes[sizeof(cel_operation) - sizeof(uint32_t)];
} packed_field;

/* In the arena. It borrows from the tree. */
const cel_operation *cel_lower(rego_arena *arena, const cel_node *tree);

/* Puts all of the program's operations side by side, for the processor's caches. */
void cel_lower_together(cel_program *program);

static inline const cel_operation *operation_after(const cel_operation *operation)
{
    return operation + operation->size;
}

static inline rego_value evaluate(cel_run *run, const cel_operation *operation)
{
    run->cost += (uint64_t)(int64_t)operation->cost;
    if (operation->handler)
        return operation->handler(run, operation);
    run->variables_folded |= operation->variables_used;
    return operation->value;
}

/* evaluate.c */
cel_handler evaluate_input, evaluate_local, evaluate_unwrapped, evaluate_variable, evaluate_literal,
    evaluate_and, evaluate_or, evaluate_choice, evaluate_not, evaluate_equality, evaluate_fallback;

/* paths.c */
cel_handler evaluate_path, select_fields, test_fields, select_fields_or_default;

/* calls.c */
cel_handler evaluate_call, evaluate_unary_call, evaluate_binary_call, evaluate_in, evaluate_sum,
    evaluate_size;

/* macros.c */
cel_handler evaluate_all, evaluate_exists, evaluate_filter, evaluate_macro;

rego_value compute_variable(cel_run *run, size_t index);

static inline rego_value read_variable(cel_run *run, size_t index)
{
    return value_is_defined(run->variables[index]) ? run->variables[index] : compute_variable(run, index);
}

/* For where an operand is often a variable, which is then not worth a call. */
static inline rego_value evaluate_operand(cel_run *run, const cel_operation *operation)
{
    if (operation->handler != evaluate_variable)
        return evaluate(run, operation);
    run->cost += (uint64_t)(int64_t)operation->cost;
    return read_variable(run, operation->slot);
}

#define COST_LIMIT_ERROR CEL_FAULT("operation cancelled: actual cost limit exceeded")

static inline bool run_is_cancelled(const cel_run *run)
{
    return run->cost > CEL_COST_LIMIT;
}

/* The value itself if it is an error, and otherwise the error for an operand that should be a bool. */
static inline rego_value evaluate_not_bool(rego_value value)
{
    return cel_is_error(value) ? value : CEL_NO_OVERLOAD;
}

/* Kubernetes takes an optional apart, and makes it again, whenever it comes out of a local or a choice. Only
 * plain data survives that: one optional inside another is flattened, and a library's value becomes an
 * error. */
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
