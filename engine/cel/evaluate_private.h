/* engine/cel/evaluate_private.h: the evaluator's parts.
 *
 * A tree is too bulky to walk quickly, so lower.c packs it into operations, each followed by its operands. An
 * operation has the handler that suits it, and what that usually needs. For anything rare, the handler goes
 * back to the node. */
#ifndef ENGINE_CEL_EVALUATE_PRIVATE_H
#define ENGINE_CEL_EVALUATE_PRIVATE_H
#include "engine/cel/cel.h"

/* Adds to the run's cost. Once that is past the limit, loops end early and the result is void. A handler
 * saves registers for its most demanding path, so what is rare is KEPT_APART from it. */
typedef rego_value cel_handler(cel_run *run, const cel_operation *operation);

struct cel_operation {
    cel_handler *handler; /* NULL for a value. */
    int32_t cost;
    uint32_t size; /* With its operands. */
    union {
        rego_value value;
        struct {
            union {
                const cel_overload *overload; /* Of a call: the one that its operands are likely to take. */
                uint64_t root_uses; /* Of a variable, or a path from one: that variable, as a bit. */
            };
            uint32_t slot; /* Of a path that only selects fields, its root's. */
            uint8_t root;  /* Of such a path: which of the run's `roots` that is in. */
            uint8_t kind;
            uint8_t count; /* Of a call's or a macro's operands, or a path's packed fields. */
            bool has_two_variables : 1, is_free : 1, is_priced : 1;
        };
    };
    union {
        const cel_node *node;
        uint64_t variables_used; /* Of a folded value. */
        size_t position;         /* Of a record's key: its member's, once they are sorted. */
    };
};

/* A path that only selects fields has them straight after it, each as a byte for its length, its tag and
 * then its name. Its root is last. */
enum { LONGEST_PACKED_FIELD = UINT8_MAX, PACKED_FIELD_OVERHEAD = 2 };

/* The tests that a branch can make by itself, each of a path that only selects fields. */
typedef enum {
    TEST_OTHER,
    TEST_HAS,   /* has(a.b) */
    TEST_FIELD, /* a.b */
    TEST_EQUAL, /* a.b == constant, or != */
    TEST_IN,    /* a.b in variables.c */
} cel_test_kind;

/* A tree of &&, || and ! comes after an operation that has one of these for each of its tests, which are its
 * leaves. The `slot` of that operation says where the tree starts. */
typedef struct {
    uint32_t offset;  /* Of the test, from that operation. */
    uint16_t next[2]; /* The branches to take, by the test's result. */
    uint16_t cost;    /* Of the operators that start with it. */
    uint8_t kind;

    /* The rest are for a test that it can make by itself. They repeat what its path has, so that a whole tree
     * is a few lines of the cache. */
    bool goes_on; /* It can only follow a has() of the start of its path, and so starts at what that found. */
    uint16_t whole_cost; /* With the test's. */
    uint8_t field_count; /* That are left. */
    uint8_t root;
    uint32_t slot;
    uint32_t fields_offset; /* In bytes, from the first branch. They are packed after the last. */
    uint64_t root_uses;
} cel_branch;

enum { BRANCH_TO_FALSE = UINT16_MAX - 1, BRANCH_TO_TRUE };

/* In the arena. It borrows from the tree. */
const cel_operation *cel_lower(rego_arena *arena, const cel_node *tree);

/* Puts all of the program's operations side by side, for the processor's caches. */
void cel_lower_together(cel_program *program);

static inline const cel_operation *operation_after(const cel_operation *operation)
{
    return operation + operation->size;
}

INLINED rego_value evaluate(cel_run *run, const cel_operation *operation)
{
    run->cost += (uint64_t)(int64_t)operation->cost;
    if (operation->handler)
        return operation->handler(run, operation);
    run->variables_used |= operation->variables_used;
    return operation->value;
}

/* evaluate.c */
cel_handler evaluate_input, evaluate_local, evaluate_unwrapped, evaluate_variable, evaluate_literal,
    evaluate_record, evaluate_choice, evaluate_equality, evaluate_fallback;

/* logic.c */
cel_handler evaluate_and_or, evaluate_not, evaluate_branches;

/* paths.c */
cel_handler evaluate_path, select_fields, test_fields, select_fields_or_default, compare_field;

/* calls.c */
cel_handler evaluate_call, evaluate_unary_call, evaluate_binary_call, evaluate_in, evaluate_sum,
    evaluate_size, evaluate_emptiness;

/* macros.c */
cel_handler evaluate_all, evaluate_exists, evaluate_filter_or_map, evaluate_macro, evaluate_bind,
    evaluate_bound;

/* == or !=, with its cost. */
rego_value evaluate_compare(cel_run *run, rego_value left, rego_value right, bool wants_equal);

static inline bool is_empty_list(rego_value value)
{
    return value.kind == CEL_LIST && !value.length;
}

/* Reading up to so many characters costs 1. */
enum { SHORT_STRING_LENGTH = 10 };

INLINED bool are_quick_to_compare(rego_value left, rego_value right)
{
    return left.kind == right.kind &&
           (left.kind == CEL_STRING ? size_min(left.length, right.length) <= SHORT_STRING_LENGTH
                                    : (left.kind == CEL_INT && !left.is_literal) || left.kind == CEL_BOOL);
}

/* Whether two such values are equal, with the cost. */
INLINED bool compare_quickly(cel_run *run, rego_value left, rego_value right)
{
    bool are_strings = left.kind == CEL_STRING;
    run->cost += !are_strings || (left.length && right.length);
    return are_strings ? left.length == right.length &&
                             bytes_equal(left.bytes, right.bytes, size_min(left.length, SHORT_STRING_LENGTH))
                       : left.integer == right.integer;
}

/* A variable's first use, which may find it shared; and its evaluation, if not. */
rego_value compute_variable(cel_run *run, size_t index);
rego_value run_variable(cel_run *run, size_t index);

static inline uint64_t variable_bit(size_t index)
{
    return (uint64_t)(index < CEL_TRACKED_VARIABLES) << (index % CEL_TRACKED_VARIABLES);
}

INLINED rego_value read_variable(cel_run *run, size_t index, uint64_t bit)
{
    run->variables_used |= bit;
    return value_is_defined(run->variables[index]) ? run->variables[index] : compute_variable(run, index);
}

/* For where an operand is often a variable, which is then not worth a call. */
INLINED rego_value evaluate_operand(cel_run *run, const cel_operation *operation)
{
    if (operation->handler != evaluate_variable)
        return evaluate(run, operation);
    run->cost += (uint64_t)(int64_t)operation->cost;
    return read_variable(run, operation->slot, operation->root_uses);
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
