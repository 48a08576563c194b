/* engine/lint/typing_private.h: the state of lint_typing(), shared by its files.
 *
 * Gatekeeper's compiler knows nothing of `input`, but follows literals and builtins' results through
 * variables, rules and functions, and a variable keeps the type of its first use. Portcullis runs what that
 * refuses, so lint infers the same types. tests/fuzz/differential/refusals.py compares them with opa's. */
#ifndef ENGINE_LINT_TYPING_PRIVATE_H
#define ENGINE_LINT_TYPING_PRIVATE_H
#include "engine/lint/facts.h"
#include "engine/lint/static_types.h"

/* A package, a rule, or a name on the way to one. */
typedef struct rule_node rule_node;

typedef struct {
    const ast_module *module;
    rule_node *package;
    const ast_rule *branch;
    size_t named_count; /* How many parts of its head lead to its node. */
} typed_definition;

struct rule_node {
    rego_table children;
    VECTOR(typed_definition) definitions;
    bool is_visited;
    const static_type *type; /* Of a function, its result's. NULL until it is known. */
    VECTOR(const static_type *) parameters;
};

typedef struct {
    policy_linter *linter;
    type_algebra algebra;
    rule_node data;
    rule_node unknown; /* What an import of something else names. */
    size_t depth;
} template_typing;

typedef struct {
    bool is_bound;
    const static_type *type; /* NULL until a use gives it one, though an argument is bound from the start. */
} variable_state;

typedef struct {
    rego_text name;
    const struct body_scope *scope;
    size_t declared_at;       /* The position of the expression that declares it, or 0. */
    const ast_term *promised; /* Its `some` or `every`, until it is used. */
    variable_state state;
} typed_variable;

typedef struct body_scope {
    size_t position; /* Of the expression under way, counted from 1. */
    bool is_lax;     /* In the body of an `every`, only references are checked. */
} body_scope;

typedef struct {
    typed_variable *variable;
    variable_state before;
} variable_change;

typedef struct {
    lint_remark remark;
    const char *message;
} pending_refusal;

/* One definition that is being checked. */
typedef struct {
    template_typing *typing;
    type_algebra *algebra;
    const typed_definition *definition;
    body_scope *scope;
    VECTOR(typed_variable *) variables; /* Those in scope, innermost last. */
    VECTOR(variable_change) trail;      /* For undoing an expression or a closure. */
    VECTOR(pending_refusal) refusals;
    bool is_stalled; /* The expression needs a variable that a later one binds. */
} definition_check;

/* A term, down to its variables. What is computed has a type and no items. */
typedef struct typed_term {
    const ast_term *term;
    typed_variable *variable;
    const static_type *type;
    struct typed_term *items; /* Of a literal. */
} typed_term;

/* typing.c: rules. */

/* The node that the term's name and its first `used` keys lead to; NULL if the name is no rule's. */
rule_node *typing_find_rule(const definition_check *check, const ast_term *term, size_t *used);

/* Checks the node's definitions, the first time. */
const static_type *typing_of_rule(template_typing *typing, rule_node *node);

void typing_refuse(definition_check *check, rego_span span, const char *fix, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* typing_bodies.c: variables and expressions. */

/* NULL if the name is no variable's. */
typed_variable *typing_find_variable(definition_check *check, rego_text name);
void typing_change(definition_check *check, typed_variable *variable, variable_state state);

/* Checks a body, and gives in `types` those of the `inputs`, which it binds first, and then of the `outputs`.
 * An output has none if it is an outer argument that nothing has used yet. */
void typing_check_closure(definition_check *check, const ast_body *body, ast_terms inputs, ast_terms outputs,
                          const static_type **types);

/* typing_terms.c: terms and unification. */

typed_term typing_infer(definition_check *check, const ast_term *term);

/* NULL while one of its variables has none. */
const static_type *typing_type_of(definition_check *check, const typed_term *typed);

bool typing_is_bound(const typed_term *typed);
void typing_bind(definition_check *check, const typed_term *typed);

/* Whether the term can be of the type. Its variables that have no type get one. */
bool typing_fit(definition_check *check, const typed_term *typed, const static_type *type);
void typing_unify(definition_check *check, const typed_term *left, const typed_term *right);

/* The type of `holder[key]`, where the key may be NULL for any. `whole` is the text to blame. */
const static_type *typing_look_up(definition_check *check, const static_type *holder, const ast_term *key,
                                  const ast_term *whole);
#endif
