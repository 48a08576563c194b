/* engine/trace/rego_operands.h: the values that an expression read, found again from its text and its
 * variables.
 *
 * It only follows references, and calls nothing: what it cannot know for certain, it leaves out. All that it
 * gives lives in the arena, and borrows from the syntax tree and from the evaluation. */
#ifndef ENGINE_TRACE_REGO_OPERANDS_H
#define ENGINE_TRACE_REGO_OPERANDS_H
#include "engine/trace/recorder.h"

typedef struct {
    rego_arena *arena;
    const binding_vector *variables;

    /* The value of a name that is no variable, such as `input` or a rule; undefined if it is not known. Sets
     * `is_variable` if the name can only be a variable that is not yet bound. */
    rego_value (*look_up)(const void *context, rego_text name, bool *is_variable);
    const void *context;
} operand_scope;

/* A name or a reference. */
typedef struct {
    const ast_term *term;
    bool in_closure; /* Then the expression can hold even if this has no value. */
    bool iterates;
    value_vector values;

    /* If there are no values: the first collection that lacked a key, or had no items. */
    size_t keys_followed; /* Before that collection. */
    rego_value dead_end;
    rego_value missing_key; /* Undefined if any would have done. */
} operand;

typedef VECTOR(operand) operand_vector;

/* In the order in which they are written, each once. */
operand_vector operands_of(const operand_scope *scope, const ast_expression *expression);

/* `a.b = 1`, `a[_].b = 1 or 2`, or `a has no "b", only "c"`. */
void operand_write(rego_buffer *out, const operand *item);

/* Undefined if there is no such variable. */
rego_value bindings_get(const binding_vector *variables, rego_text name);
#endif
