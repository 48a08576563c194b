/* engine/cel/tree.h: an expression's tree.
 *
 * Each pass of the compiler adds to the nodes: parse, check, validate, prepare. After that a tree never
 * changes, and folding makes a copy. It lives in its program's arena. */
#ifndef ENGINE_CEL_TREE_H
#define ENGINE_CEL_TREE_H
#include "engine/cel/type.h"

/* Whose CEL a program is written in. Each has the functions of those before it. */
typedef enum {
    CEL_OF_KUBERNETES,
    CEL_OF_KYVERNO_RULE,   /* A ClusterPolicy's `validate.cel`. */
    CEL_OF_KYVERNO_POLICY, /* A ValidatingPolicy, and its PolicyExceptions. */
} cel_environment;

/* What a policy's expressions may name. */
typedef enum {
    CEL_OBJECT,
    CEL_OLD_OBJECT,
    CEL_REQUEST,
    CEL_NAMESPACE_OBJECT,
    CEL_PARAMS,
    CEL_ANY_OBJECT, /* The object, or on DELETE the old one. Only a dialect's own expressions name it. */
    CEL_EXCEPTIONS, /* Kyverno's: an object with the lists `allowedImages` and `allowedValues`. */
    CEL_AUTHORIZER,
    CEL_VARIABLES,
    CEL_INPUT_COUNT,
} cel_input;

#define CEL_INPUT_BIT(input) (1U << (input))

typedef enum {
    NODE_CONSTANT,
    NODE_NAME,      /* Only until it is checked. */
    NODE_INPUT,     /* Its `slot` is a cel_input, and its `value` how many variables are defined before it. */
    NODE_LOCAL,     /* A macro's variable. */
    NODE_UNWRAPPED, /* That of .optMap(). The next slot has what its first use costs. */
    NODE_BOUND,     /* That of cel.bind(), which is evaluated at its first use. */
    NODE_VARIABLE,  /* variables.NAME; its `slot` is the variable's index. */
    NODE_PATH,      /* An operand, then `steps`. With `is_test`, it is inside has(). */
    NODE_LIST,
    NODE_MAP, /* Keys and values in turn. */
    NODE_CALL,

    /* Calls that do not evaluate all their operands, or that are too common for the table of functions. */
    NODE_AND,
    NODE_OR,
    NODE_CHOICE,
    NODE_NOT,
    NODE_EQUAL,
    NODE_NOT_EQUAL,
    NODE_FALLBACK,         /* .or() */
    NODE_CHECKED_FALLBACK, /* Kyverno's .or(), which takes only an optional. */
    NODE_FALLBACK_VALUE,   /* Kubernetes' .orValue() */

    /* Macros. Their operands are the range, then any filter, then the body. */
    NODE_ALL,
    NODE_EXISTS,
    NODE_EXISTS_ONE,
    NODE_FILTER,
    NODE_MAP_TO_LIST,
    NODE_MAP_VALUES,
    NODE_MAP_ENTRIES,
    NODE_SORT_BY,
    NODE_MAP_OPTIONAL, /* From here on they do not loop: their range is one value. */
    NODE_FLAT_MAP_OPTIONAL,
    NODE_BIND,

    NODE_FOLDED, /* A constant that stands for some work: see fold.c. */
} node_kind;

typedef struct cel_node cel_node;
typedef struct cel_overload cel_overload;
typedef struct cel_patterns cel_patterns;

typedef struct {
    const cel_overload *const *items;
    size_t count;
} cel_overloads;

/* Byte offsets in the expression. */
typedef struct {
    uint32_t start;
    uint32_t end;
} cel_span;

/* .name, .?name, [index] or [?index]. */
typedef struct {
    rego_text name;  /* Of a field, or of an index that is a constant string; otherwise its bytes are NULL. */
    cel_node *index; /* NULL for a field. */
    bool is_optional;
    cel_span span;
} cel_step;

struct cel_node {
    node_kind kind;
    int32_t cost; /* What Kubernetes charges for it whatever its operands' values. */
    VECTOR(cel_node *) operands;
    rego_value value; /* Of a constant. */
    VECTOR(cel_step) steps;
    uint32_t slot; /* Of a macro, that of its first variable. Each of a program's locals has its own. */

    bool is_test;
    bool starts_at_variable; /* Of a path. Kubernetes then does not look into an optional. */
    bool starts_optional;    /* Of a path: variables.?NAME. */
    bool is_method;          /* Its first operand was written before the dot. */
    bool is_optional;        /* It has a "?" before it, in a list or a map. */
    bool is_resolved;        /* Only one overload suited its operands' types. */
    bool is_free;            /* Kubernetes charges nothing for the call. */

    rego_text name;               /* Of a name or a function. An operator's is such as "_+_". */
    rego_text bound[2];           /* A macro's variables. The second may be empty. */
    const cel_overload *overload; /* The first that suits its operands' types. */
    cel_overloads overloads;      /* All that its function has. */
    cel_patterns *patterns;       /* For a function of a regular expression. May be NULL. */
    uint64_t variables_used;      /* By the work that was folded away, as bits. */

    const cel_type *type;
    cel_span span;
    uint32_t place; /* Where an error points: at an operator, or a call's bracket. */
    uint32_t depth; /* Of operators, selections and methods. */
};

static inline bool node_is_macro(const cel_node *node)
{
    return node->kind >= NODE_ALL && node->kind <= NODE_BIND;
}

static inline cel_node *node_operand(const cel_node *node, size_t index)
{
    return node->operands.items[index];
}

static inline cel_node *node_last_operand(const cel_node *node)
{
    return node->operands.items[node->operands.count - 1];
}

/* Its operands, then its steps' indexes, some of which are NULL. */
static inline size_t node_child_count(const cel_node *node)
{
    return node->operands.count + node->steps.count;
}

static inline cel_node **node_child(const cel_node *node, size_t index)
{
    return index < node->operands.count ? &node->operands.items[index]
                                        : &node->steps.items[index - node->operands.count].index;
}
#endif
