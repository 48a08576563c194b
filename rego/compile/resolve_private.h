/* rego/compile/resolve_private.h: shared by the files that turn syntax into core. One resolver serves one
 * definition.
 *
 * A variable that is declared (by `:=`, `some`, `every` or as an argument) belongs to its body. Any other is
 * one variable throughout the definition, which a nested body binds for itself only if nothing outside
 * does. */
#ifndef REGO_COMPILE_RESOLVE_PRIVATE_H
#define REGO_COMPILE_RESOLVE_PRIVATE_H
#include "rego/compile/core.h"

typedef struct name_scope {
    struct name_scope *outer;
    rego_table names;
    core_terms declared; /* By `some`, which is an error if nothing then uses them. */

    /* What the enclosing expression was doing, to go back to. */
    core_body *outer_body;
    const core_withs *outer_withs;
} name_scope;

typedef struct {
    compiler *c;
    const ast_module *module; /* NULL in a query. */
    const rule_node *package;
    name_scope *scope;
    rego_table undeclared;
    core_body *body;         /* Where steps go. */
    const core_withs *withs; /* And what they are given. */
    core_origin *origin;
    const ast_term *collection; /* Of the `some ... in` whose patterns are being declared, or NULL. */
    bool discarding;            /* Inside a print() that is dropped, where mistakes do not count. */
} resolver;

typedef enum { DECLARED_BY_SOME, DECLARED_BY_ASSIGNMENT, DECLARED_AS_ARGUMENT } declaration_kind;

void resolver_error(resolver *r, const char *code, rego_span span, const char *format, ...) PRINTF_LIKE(4, 5);

/* resolve_names.c */

/* Starts a scope whose steps go to `body`. It is told its `expressions` (or NULL) ahead of time, because a
 * declaration hides a rule of the same name even from the lines above it. */
void scope_open(resolver *r, name_scope *scope, core_body *body, const ast_body *expressions);
void scope_close(resolver *r);

/* Declares the names in a pattern, and resolves the rest of it. */
core_term *declare_pattern(resolver *r, const ast_term *pattern, declaration_kind kind);

/* A variable, or a reference to `input` or `data`. */
core_term *resolve_name(resolver *r, rego_text name, rego_span span);

/* What a name, or a reference of constants, stands for if it is not a variable. */
typedef struct {
    term_kind root; /* TERM_INPUT, TERM_DATA, or TERM_CONSTANT for a name that may be a builtin's. */
    value_vector keys;
    rego_text written; /* With dots between its parts. */
    bool is_local;
} static_path;

bool resolve_static_path(resolver *r, const ast_term *term, static_path *path);

/* The function or builtin there, if any. A complete rule counts as a function of no arguments. */
callee path_callee(const resolver *r, const static_path *path);

/* resolve_terms.c */

core_term *resolve_term(resolver *r, const ast_term *term);
core_term *make_collection(resolver *r, value_kind kind, core_terms items, rego_span span);
core_step *add_step(resolver *r, step_kind kind, rego_span span);
core_step *add_unify(resolver *r, core_term *left, core_term *right);

/* The term if it is a variable or a constant, or else a variable that a new step binds to it. */
core_term *lift_term(resolver *r, core_term *term);

/* `collection[key]` */
core_term *extend_reference(resolver *r, core_term *collection, core_term *key);

/* A call or an operator as a step, which is left to test its result unless it names an output. NULL if it
 * is in error. */
core_step *resolve_call(resolver *r, const ast_term *call, bool may_name_output);

size_t callee_arity(callee target);
void report_unknown_function(resolver *r, const static_path *path, rego_span span);

/* resolve_bodies.c */

void resolve_body(resolver *r, const ast_body *expressions);

/* Resolves an expression. With `value`, a bare term is not tested: `*value` is set to a variable that holds
 * it. */
void resolve_expression(resolver *r, const ast_expression *expression, core_term **value);

/* A comprehension over the values of one expression, which may have none. */
core_term *resolve_values_of(resolver *r, const ast_expression *expression, collect_mode mode);

/* resolve_with.c. Steps that compute the modifiers' values are added first. */
const core_withs *resolve_withs(resolver *r, const ast_expression *expression);
#endif
