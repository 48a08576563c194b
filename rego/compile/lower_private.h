/* rego/compile/lower_private.h: shared by the files that turn ordered core into bytecode.
 *
 * Binding a variable costs nothing: it just names the register that already holds the value. Jumps name
 * labels until lower_program() ends. */
#ifndef REGO_COMPILE_LOWER_PRIVATE_H
#define REGO_COMPILE_LOWER_PRIVATE_H
#include "rego/compile/core.h"

typedef uint32_t label;
typedef VECTOR(register_id) register_list;

/* What to lower for a function, besides the rules of its node. */
typedef struct {
    core_definition *definition; /* Of an entry. */
    const node_rule *rules;      /* Of a function that serves a join. */
    size_t rule_count;
    rego_value known; /* Of a set's member or an object's keys: see lower_patterns.c. */
} function_plan;

typedef struct {
    compiler *c;
    rego_program *draft;
    VECTOR(uint32_t) labels;     /* The instruction at each. */
    label fail;                  /* Where to look for another solution. */
    rego_span span;              /* Of what is being lowered. */
    unsigned nesting;            /* Of bodies. */
    VECTOR(function_plan) plans; /* By function. */
    rego_value known;            /* From the plan of the one being lowered. */
    bool traces;
    bool plans_joins;
    core_definition *const *entries;
    struct program_outline *outline; /* Made for the first scan. */
    const core_term *narrowed_scan;  /* A reference that is to start from `narrowed_base`. */
    register_id narrowed_base;
} lowerer;

/* lower.c */

label new_label(lowerer *l);
void place_label(lowerer *l, label place);
register_id new_register(lowerer *l);
register_id constant_register(lowerer *l, rego_value value);

/* Adds the instruction, which goes to `fail` if it fails. Returns its new result register, if it has one. */
register_id emit(lowerer *l, instruction added);
register_id emit_with_list(lowerer *l, instruction added, const register_id *operands, size_t count);
void emit_jump(lowerer *l, label target);

/* Emits nothing unless the program is traced. */
void emit_trace(lowerer *l, trace_site site, rego_span span, const register_id *operands, size_t count);

/* The index of the node's function, which will be lowered in its turn. */
uint32_t require_function(lowerer *l, const rule_node *node);
void require_root(const rule_node *node, void *context);

/* Adds a function, which will be lowered in its turn, and returns its index. */
uint32_t add_function(lowerer *l, program_function function, function_plan plan);

/* lower_patterns.c */

/* The members of a NODE_SET: all of those that could match `pattern`, and perhaps others. */
register_id lower_set_for_pattern(lowerer *l, const rule_node *node, const core_term *pattern);

/* One value of a NODE_OBJECT. Returns how many of the keys lead to it, or 0 if it takes a cursor instead. */
size_t lower_object_for_keys(lowerer *l, const rule_node *node, core_term *const *keys, size_t count,
                             register_id *value);

/* Starts a definition in a function that one of those two has added. */
void lower_known_head(lowerer *l, const rule_node *node, const core_definition *definition, rego_value known);

/* lower_joins.c */

/* If the step starts a join, emits what narrows its scan. */
void lower_join(lowerer *l, const core_step *step);

/* lower_terms.c */

register_id lower_term(lowerer *l, core_term *term);
register_list lower_terms(lowerer *l, const core_terms *terms);
register_id lower_rule_value(lowerer *l, const rule_node *node);
void lower_match(lowerer *l, core_term *pattern, register_id value);

/* Starts a loop over a collection; from here on, failing takes its next turn. Returns the item. */
register_id lower_loop(lowerer *l, register_id collection, register_id *key);

/* lower_steps.c */

void lower_body(lowerer *l, const core_body *body);
#endif
