/* rego/compile/core.h: Rego with its names resolved and its sugar gone, and the passes over it.
 *
 *   tree.c      where each rule lives under `data`, and which rules collide
 *   resolve*.c  syntax to core: names become variables, references or callees, and calls become steps
 *   order.c     each body into an order that binds every variable before its use
 *   types.c     operands that cannot be of the right type
 *   guards.c    simple tests of the input, copied to the start of their definition
 *   recursion.c rules that depend on themselves
 *   lower*.c    core to a draft of the bytecode
 *   join*.c     scans of the base document that an index can serve
 *
 * Core lives in the compiler's scratch arena. Which parts of an expression are lifted out into steps of their
 * own is not free to choose: `not f(input.missing)` is undefined in OPA because the operand is lifted out of
 * the negation, while `not input.missing == 1` holds because it is not. */
#ifndef REGO_COMPILE_CORE_H
#define REGO_COMPILE_CORE_H
#include "rego/base/table.h"
#include "rego/compile/compile.h"
#include "rego/vm/bytecode.h"

typedef struct {
    rego_text name; /* Empty if the compiler made it up. */
    bool used;      /* Mentioned somewhere besides its declaration. */
    bool assigned;  /* Declared by `:=`, so what it is assigned decides its type. */
    uint8_t kinds;  /* What it can be, as T_ bits, where that is known. */
    bool bound;     /* At the point that the current pass has reached. */
    const void *mark;
    register_id home; /* While it is bound, in lowering. */
} core_variable;

typedef struct core_term core_term;
typedef struct core_step core_step;
typedef VECTOR(core_variable *) core_variables;
typedef VECTOR(core_term *) core_terms;
typedef VECTOR(core_step *) core_body;

typedef enum {
    TERM_CONSTANT,      /* `value` */
    TERM_VARIABLE,      /* `variable` */
    TERM_REFERENCE,     /* `variable`, followed by `items` */
    TERM_INPUT,         /* `input`, followed by any `items` */
    TERM_DATA,          /* `data`, followed by any `items` */
    TERM_COLLECTION,    /* of `items`, of the kind that `value` has; an object's are key, value, key, value */
    TERM_COMPREHENSION, /* `items`, which are variables or constants, for each way through `body` */
} term_kind;

struct core_term {
    term_kind kind;
    rego_span span;
    rego_value value;
    core_variable *variable;
    core_terms items;
    core_body body;
    collect_mode mode;
};

typedef enum {
    STEP_TEST,  /* `left` is defined and not false */
    STEP_UNIFY, /* `left` = `right` */
    STEP_CALL,  /* `left` = `callee`(`operands`); with no `left`, the result is not false */
    STEP_EVERY, /* `body` holds with the two `operands` bound to each key and item of `left` */
    STEP_NOT,   /* `body` does not hold */
    STEP_PRINT, /* `operands`, each a set */
} step_kind;

/* The `with` modifiers of an expression, which all of its steps share. */
typedef struct {
    with_site *sites;  /* In the program's arena. */
    core_terms values; /* Variables or constants, one for each site. */
} core_withs;

/* The expression that steps came from, for tracing. */
typedef struct {
    rego_span span;
    core_variables variables;
    const core_step *last;
} core_origin;

struct core_step {
    step_kind kind;
    rego_span span;
    bool negated;
    bool searches; /* It is negated, and yet its references may loop: see order.c. */
    bool is_guard; /* A copy of a later step: see guards.c. */
    core_term *left;
    core_term *right;
    callee callee;
    core_terms operands;
    core_body body;
    const core_withs *withs; /* May be NULL. */
    core_origin *origin;     /* May be NULL. */
    core_variables outputs;  /* Once it is ordered: the variables that it binds. */
};

typedef struct core_definition {
    rego_span span;
    core_terms parameters; /* Variables. Patterns have become the body's first steps. */
    core_body body;
    core_terms head; /* Variables or constants: any keys that the tree does not hold, then the value. */
    /* The last of `head`, before it was lifted. NULL if it looks anything up: OPA then runs the body first,
     * whatever the rule is asked for. */
    core_term *pattern;
    struct core_definition *otherwise;
} core_definition;

typedef struct {
    const ast_module *module;
    const ast_rule *rule;
    core_definition *definition;
} node_rule;

/* What only the compiler needs to know about a rule_node. */
typedef struct {
    rule_node *node;
    VECTOR(node_rule) rules;
    VECTOR(uint32_t) patterns; /* Functions that make only part of its document. */
    /* A rule of the package above starts with this key, so the bare name refers to it. */
    bool named_in_package;
    enum { NODE_UNVISITED, NODE_VISITING, NODE_VISITED } search;
} node_facts;

typedef struct {
    const rego_compile_options *options;
    rego_diagnostics *diagnostics;
    rego_arena *arena;   /* Scratch. */
    rego_arena *lasting; /* The program's. */
    size_t error_count;
    rule_node *root;
    VECTOR(node_facts *) nodes; /* By id. */
    VECTOR(callee) replaced;    /* The targets of `with`. */
    bool replaces_input;
    bool replaces_data;
    core_variables bound; /* In the order that they were bound, so that a pass can take them back. */
} compiler;

/* Records an error. After too many it leaves the budget_run() that compiling happens in. */
void compiler_error(compiler *c, const char *code, rego_span span, const char *format, ...) PRINTF_LIKE(4, 5);

/* terms.c */

core_term *term_new(compiler *c, term_kind kind, rego_span span);
core_term *term_constant(compiler *c, rego_value value, rego_span span);
core_term *term_variable(compiler *c, core_variable *variable, rego_span span);
core_term *term_temporary(compiler *c, rego_span span);

static inline bool term_is_reference(const core_term *term)
{
    return term->kind == TERM_REFERENCE || term->kind == TERM_INPUT || term->kind == TERM_DATA;
}

/* Whether unifying can bind the index-th item: an array's, or an object's value, but never a key or a
 * set's. */
static inline bool term_item_is_pattern(const core_term *term, size_t index)
{
    return term->kind == TERM_COLLECTION &&
           (term->value.kind == VALUE_ARRAY || (term->value.kind == VALUE_OBJECT && index % 2));
}

/* Either may be NULL. Each is called before what is inside; `term` returns false to skip that. */
typedef struct {
    bool (*term)(core_term *term, void *context);
    void (*step)(core_step *step, void *context);
    bool into_bodies;
    void *context;
} core_visitor;

void walk_term(core_term *term, const core_visitor *visitor); /* Accepts NULL. */
void walk_step(core_step *step, const core_visitor *visitor);
void walk_body(const core_body *body, const core_visitor *visitor);

void bind_variable(compiler *c, core_variable *variable);
void unbind_since(compiler *c, size_t bound_count);

/* True if all of its variables, but for those inside comprehensions, are bound. */
bool term_is_ground(const core_term *term);

/* Splits `left = right` into matches of a pattern against a ground term, in an order that works.
 * Returns false if it is left with parts that have unbound variables on both sides. */
typedef void term_matcher(core_term *pattern, core_term *ground, void *context);
bool term_unify(compiler *c, core_term *left, core_term *right, term_matcher *match, void *context);

/* tree.c */

void tree_build(compiler *c);
rule_node *tree_find(const compiler *c, const rego_value *keys, size_t count); /* NULL if there is none. */

static inline node_facts *tree_facts(const compiler *c, const rule_node *node)
{
    return c->nodes.items[node->id];
}

/* Calls `visit` for each node whose rules the TERM_DATA reference could evaluate. */
void tree_each_reached(const compiler *c, const core_term *reference,
                       void (*visit)(const rule_node *node, void *context), void *context);

/* The passes. Each reports its errors, and carries on to find more. */

core_definition *resolve_rule(compiler *c, const ast_module *module, const ast_rule *rule,
                              const rule_node *node);
core_definition *resolve_entry(compiler *c, const rego_entry *entry);
void order_definition(compiler *c, core_definition *definition);
void check_types(compiler *c, const core_definition *definition);
void add_guards(compiler *c, core_definition *definition); /* To one branch. */
void check_recursion(compiler *c);

/* Fills in `draft`, from the compiler's scratch arena. */
void lower_program(compiler *c, core_definition *const *entries, rego_program *draft);
#endif
