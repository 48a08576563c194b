/* engine/lint/flow.h: where each value in a template's Rego may have come from. Private to lint.
 *
 * It follows `violation` as an evaluator would, into each rule, and into each function with the arguments of
 * each call, but a value is the list of its possible origins and every branch is taken. What it cannot follow
 * is ORIGIN_UNKNOWN, which has every field, so doubt hides a finding and never makes one. */
#ifndef ENGINE_LINT_FLOW_H
#define ENGINE_LINT_FLOW_H
#include "engine/lint/places.h"

typedef struct value_origin value_origin;
typedef VECTOR(const value_origin *) origin_list;

typedef struct {
    origin_list key; /* Of a set, the member again. */
    origin_list value;
} origin_entry;

typedef enum {
    ORIGIN_UNKNOWN,
    ORIGIN_CONSTANT,   /* `value` */
    ORIGIN_PLACE,      /* `place` */
    ORIGIN_COLLECTION, /* `entries` */
    ORIGIN_TEXT,       /* A string that was made: if `inner` is not empty, one of those between two texts. */
} origin_kind;

struct value_origin {
    origin_kind kind;
    const ast_term *term; /* Where a constant or a collection was written. */
    rego_value value;     /* Of a collection or a text, only its kind counts. */
    input_place *place;
    VECTOR(origin_entry) entries;
    bool is_literal;    /* It has just these entries, once each. */
    rego_span obstacle; /* If it has a source, the collection is empty because of this. */
    rego_text before;
    origin_list inner;
    rego_text after;
};

/* A key in the Rego, and what became of the lookups with it. */
typedef struct {
    const ast_term *term;
    bool is_found;            /* In something that it was tried on. */
    const input_place *place; /* The first that was missing. */
    const ast_term *literal;  /* Where the missing name is spelt. */
    bool is_indirect;         /* The term is a constant that reached the lookup through a variable. */
    bool is_optional;         /* It has a default, or its rule has other definitions. */
    bool is_in_library;
} key_use;

/* A call of a builtin that has a check, with the origins of its operands. */
typedef struct {
    const ast_term *term;
    origin_list first;  /* A pattern or a format. */
    origin_list second; /* A format's arguments. */
} builtin_use;

typedef struct {
    const ast_rule *rule;
    origin_list results;
    rego_span obstacle; /* If it has a source, an expression that never holds: see flow_follow(). */
} violation_use;

typedef struct {
    const ast_term *term;
    rego_text nearest;
} stray_reference;

typedef struct {
    place_tree places;
    bool is_partial; /* Some of the Rego could not be followed, so more may be read and found than is seen. */
    VECTOR(key_use *) keys;
    VECTOR(builtin_use) patterns;
    VECTOR(builtin_use) formats;
    VECTOR(builtin_use) conversions; /* From text to a number, where no other definition may do it instead. */
    VECTOR(violation_use) violations;
    VECTOR(stray_reference) strays; /* To rules of libs. */
} template_flow;

/* A key for tables: the bytes of the pointer. */
static inline rego_text term_key(const ast_term *const *term)
{
    return (rego_text){(const char *)term, sizeof(const ast_term *)};
}

/* Obstacles are those of a request for one of the `operations`, or with 0, of an audit. Fails the budget if
 * the Rego is too large to follow. */
template_flow flow_follow(policy_linter *linter, const linted_template *linted, unsigned operations);

/* The checks that use it. */
void lint_paths(const template_flow *flow);
void lint_strings(const template_flow *flow);
#endif
