/* engine/jmespath/tree_private.h: a compiled expression. All of it lives in one arena. */
#ifndef ENGINE_JMESPATH_TREE_PRIVATE_H
#define ENGINE_JMESPATH_TREE_PRIVATE_H
#include "engine/jmespath/jmespath.h"

/* Each node is applied to a current value. The comments give the operands. */
typedef enum {
    JMESPATH_CURRENT,
    JMESPATH_LITERAL,
    JMESPATH_FIELD,
    JMESPATH_INDEX,
    JMESPATH_SLICE,
    JMESPATH_CHAIN,   /* a.b[0]: steps, each applied to the result of the last. */
    JMESPATH_PIPE,    /* The same, but an unknown key gives null. */
    JMESPATH_FLATTEN, /* The array. */

    /* Projections: the collection, a filter's condition, and last what is applied to each item. */
    JMESPATH_EACH_ITEM,
    JMESPATH_EACH_VALUE,
    JMESPATH_FILTER,

    JMESPATH_OR,  /* Two or more. */
    JMESPATH_AND, /* Two or more. */
    JMESPATH_NOT,
    JMESPATH_EQUAL,
    JMESPATH_NOT_EQUAL,
    JMESPATH_LESS,
    JMESPATH_LESS_OR_EQUAL,
    JMESPATH_GREATER,
    JMESPATH_GREATER_OR_EQUAL,
    JMESPATH_LIST,      /* The items. */
    JMESPATH_HASH,      /* Literal keys and their values, in turn. */
    JMESPATH_CALL,      /* The arguments. */
    JMESPATH_REFERENCE, /* &a, which is only ever an argument: what the function is to apply. */
} jmespath_kind;

typedef struct {
    int64_t start;
    int64_t stop;
    int64_t step;
} jmespath_slice;

typedef struct jmespath_function jmespath_function;
typedef struct jmespath_node jmespath_node;

struct jmespath_node {
    jmespath_kind kind;
    uint32_t depth; /* Operands that are applied one after another add up, as nested ones do. */
    VECTOR(const jmespath_node *) operands;
    union {
        rego_value value; /* A literal, a field's name or an index. */
        const jmespath_slice *slice;
        struct {
            const jmespath_function *function;
            const rego_pattern *pattern; /* NULL unless the function takes one, and it is a literal. */
        };
    };
};

struct jmespath {
    const jmespath_node *tree;
    VECTOR(rego_text) root_names;
    bool varies;
};

static inline const jmespath_node *jmespath_operand(const jmespath_node *node, size_t index)
{
    return node->operands.items[index];
}

static inline const jmespath_node *jmespath_last_operand(const jmespath_node *node)
{
    return node->operands.items[node->operands.count - 1];
}

typedef struct {
    const jmespath_node *tree; /* It borrows the text. */
    bool varies;

    const char *error; /* If not NULL, the tree is of no use. */
    size_t error_offset;
    bool is_unsupported;
} jmespath_parsed;

jmespath_parsed jmespath_parse(rego_arena *arena, rego_text text);
#endif
