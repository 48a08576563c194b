/* rego/vm/bytecode.h: what the compiler makes and the evaluator runs.
 *
 * Once a body is ordered it is nested loops. An instruction that can fail names the place to go when it
 * does: the innermost loop's NEXT, or the next definition. So there is no trail and no choice point.
 *
 * Rego has no recursion, so there are no frames either. Every function has registers of its own in one
 * file for the whole program, which starts with the constants. But for parameters, loop counters and the
 * targets of MOVE, each register is written by one instruction, which runs before any that reads it. */
#ifndef REGO_VM_BYTECODE_H
#define REGO_VM_BYTECODE_H
#include "rego/base/table.h"
#include "rego/builtins/builtin.h"
#include "rego/value/fields.h"
#include "rego/vm/program.h"

typedef uint32_t register_id;

/* What an instruction does with its fields. */
enum {
    OP_WRITES = 1 << 0,    /* `result` is written. */
    OP_LEFT = 1 << 1,      /* `left` is read. */
    OP_RIGHT = 1 << 2,     /* `right` is read. */
    OP_LIST = 1 << 3,      /* It reads `right` registers, listed in the program's operands from `left`. */
    OP_FAILS = 1 << 4,     /* It may go to `otherwise`. */
    OP_ENDS = 1 << 5,      /* It never goes on to the next instruction. */
    OP_FOLDS = 1 << 6,     /* Its operands alone decide what it does. */
    OP_REMOVABLE = 1 << 7, /* If its result is not used, it has no effect. */
    OP_OUTSIDE = 1 << 8,   /* It depends on, or shows in, something beyond the registers. */
    OP_SITE = 1 << 9,      /* It stands for the builtin at `site`. */
};

/* clang-format off */
#define OPCODES(X) \
    X(NOTHING,      0)                                                    /* removed by the optimiser */ \
    X(JUMP,         OP_FAILS | OP_ENDS) \
    X(MOVE,         OP_WRITES | OP_LEFT) \
    X(INPUT,        OP_WRITES | OP_FAILS | OP_OUTSIDE) \
    X(BASE,         OP_WRITES | OP_REMOVABLE | OP_OUTSIDE)                /* the base document */ \
    X(NARROW,       OP_WRITES | OP_LIST | OP_OUTSIDE)                     /* BASE, less what a join cannot match */ \
    X(GET,          OP_WRITES | OP_LEFT | OP_RIGHT | OP_FAILS | OP_FOLDS) /* left[right] */ \
    X(FIELD,        OP_WRITES | OP_LEFT | OP_RIGHT | OP_FAILS | OP_FOLDS) /* GET, by a constant string */ \
    X(STORED,       OP_WRITES | OP_LEFT | OP_RIGHT | OP_FAILS)            /* GET, in the base document */ \
    X(PATH,         OP_WRITES | OP_FAILS | OP_OUTSIDE)                    /* what is at `path` */ \
    X(DEFINED,      OP_LEFT | OP_FAILS)                                   /* with MODE_TEST, and not false */ \
    X(LOOP,         OP_WRITES | OP_REMOVABLE)                             /* a counter at zero */ \
    X(NEXT,         OP_WRITES | OP_LEFT | OP_RIGHT | OP_FAILS)            /* left's next item; its key to `index` */ \
    X(TRUTHY,       OP_LEFT | OP_FAILS | OP_FOLDS)                        /* left is not false */ \
    X(EQUAL,        OP_LEFT | OP_RIGHT | OP_FAILS | OP_FOLDS) \
    X(SHAPE,        OP_LEFT | OP_FAILS | OP_FOLDS)                        /* left is a `mode` of `index` items */ \
    X(ITERABLE,     OP_LEFT | OP_FAILS | OP_FOLDS) \
    X(MAKE,         OP_WRITES | OP_LIST | OP_FOLDS | OP_REMOVABLE)        /* a collection of kind `mode` */ \
    X(OPEN,         OP_WRITES)                                            /* an empty collector */ \
    X(COLLECT,      OP_LEFT | OP_RIGHT)                                   /* adds right to the collector left */ \
    X(CLOSE,        OP_WRITES | OP_LEFT)                                  /* what was collected, by `mode` */ \
    X(BUILTIN,      OP_WRITES | OP_LIST | OP_FAILS | OP_SITE | OP_FOLDS) \
    X(FIELD_OR,     OP_WRITES | OP_LIST | OP_FAILS | OP_SITE | OP_FOLDS)  /* object.get, by a constant string */ \
    X(CALL,         OP_WRITES | OP_LIST | OP_FAILS | OP_FOLDS)            /* function `index` */ \
    X(RULE,         OP_WRITES | OP_FAILS | OP_FOLDS)                      /* function `index`, at most once */ \
    X(REPLACEABLE,  OP_WRITES | OP_LIST | OP_FAILS | OP_OUTSIDE)          /* a call that `with` may redirect */ \
    X(YIELD,        OP_LEFT)                                              /* a value of a node of kind `mode`, or a conflict */ \
    X(RETURN_HELD,  0)                                                    /* returns if there was a YIELD */ \
    X(RETURN,       OP_ENDS)                                              /* what was yielded, or undefined */ \
    X(RETURN_VALUE, OP_LEFT | OP_ENDS) \
    X(CURSOR,       OP_WRITES | OP_REMOVABLE | OP_OUTSIDE)                /* stands for a node's document */ \
    X(STEP,         OP_WRITES | OP_LEFT | OP_RIGHT | OP_FAILS | OP_OUTSIDE) /* GET, on a cursor or a value */ \
    X(STEPS,        OP_WRITES | OP_LEFT | OP_RIGHT | OP_FAILS | OP_OUTSIDE) /* by an array of keys, into a NODE_OBJECT */ \
    X(KEYS,         OP_WRITES | OP_LEFT | OP_OUTSIDE)                     /* an array of what STEP may take */ \
    X(DOCUMENT,     OP_WRITES | OP_LEFT | OP_FAILS | OP_OUTSIDE)          /* the value that left stands for */ \
    X(WITH,         OP_WRITES | OP_LIST | OP_OUTSIDE)                     /* an environment within this one */ \
    X(ENTER,        OP_LEFT | OP_OUTSIDE)                                 /* switches to the environment left */ \
    X(LEAVE,        OP_LEFT | OP_OUTSIDE)                                 /* and to the one around it */ \
    X(PRINT,        OP_LIST | OP_OUTSIDE)                                 /* a set of values for each operand */ \
    X(TRACE,        OP_LIST | OP_OUTSIDE)
/* clang-format on */

#define DECLARE_OPCODE(name, traits) OP_##name,
typedef enum { OPCODES(DECLARE_OPCODE) OPCODE_COUNT } opcode;
#undef DECLARE_OPCODE

extern const uint16_t opcode_traits[OPCODE_COUNT];

/* The `mode` of a call that stands alone as an expression, and so fails on false too. */
enum { MODE_TEST = 1 };

/* The `mode` of COLLECT and CLOSE. An object is collected as key, value, key, value. */
typedef enum { COLLECT_ARRAY, COLLECT_SET, COLLECT_OBJECT, COLLECT_TEMPLATE_PART } collect_mode;

typedef enum {
    NODE_PACKAGE,  /* No rules of its own. */
    NODE_VALUE,    /* A complete rule. */
    NODE_SET,      /* `contains` rules whose heads end here. */
    NODE_OBJECT,   /* Rules whose heads go on with a variable: they give rows of keys, then a value. */
    NODE_FUNCTION, /* Has no document. */
} node_kind;

#define NO_FUNCTION UINT32_MAX

/* A place under `data` that packages or the constant part of rule heads name. */
typedef struct rule_node {
    rego_value key;
    struct rule_node *parent;
    VECTOR(struct rule_node *) children; /* Sorted by key. */
    const struct rule_node *object;      /* The outermost NODE_OBJECT at or above this one, if any. */
    node_kind kind;
    bool holds_members; /* Its rules are `contains` rules. */
    uint32_t arity;
    uint32_t depth;
    uint32_t id;
    uint32_t function;
} rule_node;

/* The child with that key, or NULL. `position` (which may be NULL) gets the index where it is or would be. */
rule_node *node_child(const rule_node *node, rego_value key, size_t *position);

/* The keys from `data` down to the node: `depth` of them. */
rego_value *node_path(rego_arena *arena, const rule_node *node);

/* "data.a.b", for messages. */
const char *node_name(rego_arena *arena, const rule_node *node);

/* One or the other, or neither. */
typedef struct {
    const rego_builtin *builtin;
    const rule_node *function;
} callee;

typedef struct {
    const rego_builtin *builtin;
    const void *prepared;       /* If the operand to prepare is a constant. */
    const rego_table *foreseen; /* Otherwise, prepared for each string that the compiler saw it could be. */
} builtin_site;

typedef enum { WITH_INPUT, WITH_DATA, WITH_FUNCTION } with_kind;

typedef struct {
    with_kind kind;
    rego_value path;        /* An array of the keys below `input` or `data`. */
    const rule_node *hides; /* The rules that WITH_DATA takes the place of, if any. */
    callee target;
    callee replacement; /* If neither, the target gives the operand. */
} with_site;

typedef struct {
    rego_event_kind kind;
    unsigned nesting;
    unsigned position;
    const rego_text *names; /* Of the operands, for an expression. */
} trace_site;

typedef struct {
    uint32_t keys; /* Functions that give sets: see rego/compile/join_private.h. */
    uint32_t probe;
    bool has_claims;
} join_functions;

typedef struct {
    rego_value path;
    VECTOR(join_functions) joins;
} join_site;

enum { INPUT_PATH_SLOTS = 64 };

/* A way into `input` by constant fields. Programs that have the same one mostly have it at one address. */
typedef struct input_path {
    const struct input_path *parent; /* NULL for a member of `input`. */
    field_name name;
    uint8_t depth;
    uint8_t slot; /* Where its value is remembered. */
} input_path;

typedef struct {
    uint8_t op;
    uint8_t mode;
    bool is_recalled; /* Its result is read even after it has failed, which leaves that undefined or false. */
    register_id result;
    register_id left;
    register_id right;
    uint32_t otherwise;
    uint32_t index;
    union {
        const builtin_site *site; /* See OP_SITE. */
        const input_path *path;   /* PATH */
        const callee *callee;     /* REPLACEABLE */
        const rule_node *node;    /* CURSOR */
        const with_site *withs;   /* WITH: one for each operand */
        const join_site *joins;   /* NARROW: its operands are the probes' arguments */
        const trace_site *trace;  /* TRACE */
    };
} instruction;

/* Functions whose fingerprints are equal give equal results, whichever programs they are in. */
typedef struct {
    uint64_t first, second;
} function_fingerprint;

typedef struct {
    const rule_node *node; /* NULL for an entry, or for part of a join. */
    uint32_t start;        /* Its instructions, which are none if nothing calls it any more. */
    uint32_t end;
    uint32_t quick_start;   /* Where an evaluation of it may start, if nobody counts the calls. */
    register_id parameters; /* The first of `arity` in a row. */
    uint32_t arity;
    bool is_root;  /* An entry, or reached by a cursor or by `with`: not every call of it can be seen. */
    bool remember; /* Worth looking for among recent calls before running it. */
    bool closed;   /* Its arguments alone decide what it does. */
    bool serves_join;
    bool indexable;   /* Of a join's `keys`: the object alone decides them. */
    uint64_t join_id; /* Of those, if so. */
    bool is_shared;   /* Its results are worth sharing between programs, so it has a fingerprint. */
    function_fingerprint fingerprint;
    field_name input_key; /* Of a rule that is shared: the one member of `input` that it reads. */
} program_function;

typedef struct vm_operation vm_operation;

struct rego_program {
    rego_arena arena;
    const rule_node *root;
    VECTOR(instruction) code;
    VECTOR(rego_span) spans;  /* One for each instruction. */
    vm_operation *operations; /* Likewise: see operation.h. */
    VECTOR(register_id) operands;
    VECTOR(program_function) functions; /* The entries come first. */
    size_t entry_count;
    field_name path_root; /* The member of `input` that every PATH is in. Without any, it has no bytes. */
    const rego_program *general; /* What it was specialised from, if anything. */
    value_vector constants; /* The first registers. In a draft there is one for each, mostly undefined. */
    size_t register_count;
    VECTOR(rego_join) joins;
    bool replaces_input;
    bool optimised;
    bool asks_outside;
    bool varies;
    const rego_paths *input_paths;
    const rego_paths *data_paths;
};

static inline bool instruction_is(const instruction *at, unsigned traits)
{
    return (opcode_traits[at->op] & traits) != 0;
}

static inline size_t instruction_read_count(const instruction *at)
{
    return instruction_is(at, OP_LIST) ? at->right
                                       : (size_t)instruction_is(at, OP_LEFT) + instruction_is(at, OP_RIGHT);
}

/* The index-th register that it reads. */
static inline register_id instruction_read(const rego_program *program, const instruction *at, size_t index)
{
    if (instruction_is(at, OP_LIST))
        return program->operands.items[at->left + index];
    return index ? at->right : at->left;
}
#endif
