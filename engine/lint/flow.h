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
    unsigned kinds;             /* Of an unknown value, the T_ bits of builtin.h. 0 admits any. */
    const char *letter_case;    /* Of an unknown string: "lower" or "upper", if that builtin made it. */
    const input_place *trimmed; /* Of an unknown string: the place that it is, less a suffix. */
    VECTOR(origin_entry) entries;
    bool is_literal;                 /* It has just these entries, once each. */
    rego_span obstacle;              /* If it has a source, the collection is empty because of this. */
    const struct value_read *filler; /* Without this parameter the collection is empty, or the count is 0. */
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
    bool is_bare;       /* A conversion that no test of the type elsewhere can have guarded. */
} builtin_use;

typedef enum {
    TYPED_EQUALITY,   /* `left` and `right` are tested for it. */
    TYPED_INEQUALITY, /* Likewise. */
    TYPED_ORDERING,   /* Likewise. */
    TYPED_MEMBER,     /* `left` is sought among `right`, a collection's members. */
    TYPED_KEY,        /* `left` is sought among `right`, a collection's keys. */
    TYPED_OVERLAP,    /* `left` and `right` are the members of two sets that are intersected or subtracted. */
    TYPED_OPERAND,    /* `left` is given to `builtin`, which wants one of the `kinds`. */
    TYPED_ITEMS,      /* Likewise for `left`, the items of an operand. */
    TYPED_COLLECTION, /* `left` is iterated over or looked into. */
} typed_use_kind;

/* One time that an operation was followed which works only for certain types. */
typedef struct {
    typed_use_kind kind;
    const ast_term *term; /* Where to report. It and `kind` identify the operation. */
    rego_span left_span, right_span;
    origin_list left, right;
    const char *builtin;
    unsigned kinds;
    bool is_essential; /* A violation rule cannot hold unless it succeeds. */
} typed_use;

/* What a reference is for, which decides what happens when its value is missing. */
typedef enum {
    ROLE_TEST,      /* It stands alone, or is compared with a constant: failing is the point. */
    ROLE_ITERATION, /* There is nothing to check. */
    ROLE_OPERAND,   /* Of any other condition. */
    ROLE_OUTPUT,    /* It only goes into the rule's head, such as a message. */
    ROLE_NEGATED,   /* The `not` around it holds. */
    ROLE_HOISTED,   /* It is inside a `not` but is evaluated before it, so the `not` fails. */
} read_role;

typedef struct value_read {
    const ast_term *term;
    input_place *place;
    input_place *weak_step; /* Of an output or a hoisted read: its outermost step that may be missing. */
    size_t depth;           /* How many of the place's last steps the term itself takes. */
    read_role role;
    bool is_partial;     /* The rule may hold without it. */
    bool is_conditional; /* It may be meant for only some constraints. */
    bool is_message;     /* An output that is known to be part of a violation. */
    bool is_assigned;    /* It is a variable's whole value. Such an output may be meant as a test. */
    bool is_operand;     /* Its role would be ROLE_OPERAND if it did not iterate. */
    bool is_defaulted;   /* By object.get or the like, which may be how the Rego asks whether it is there. */
    bool guards_all;     /* It stands for more conditions than are kept. */
    const ast_term *filler_of; /* The comprehension that is empty without it, or NULL. */
    struct value_read *previous;
} value_read;

typedef struct {
    const ast_rule *rule;
    origin_list results;
    const value_read *reads; /* The last, or NULL. Outputs and hoisted reads that are guarded are left out. */
    rego_span obstacle;      /* If it has a source, an expression that never holds: see flow_follow(). */
} violation_use;

typedef struct {
    const ast_term *term;
    rego_text nearest;
} stray_reference;

typedef struct {
    place_tree places;
    bool is_partial; /* Some of the Rego could not be followed, so more may be read and found than is seen. */
    VECTOR(key_use *) keys; /* None, unless one was missing. */
    VECTOR(builtin_use) patterns;
    VECTOR(builtin_use) formats;
    VECTOR(builtin_use) conversions; /* From text to a number, where no other definition may do it instead. */
    VECTOR(typed_use) typed;
    rego_table type_tested; /* The identities of the origins whose type the Rego asks for. */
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

/* The T_ bits of builtin.h. */
unsigned origin_kinds(const value_origin *origin);
unsigned origins_kinds(origin_list origins);

bool origin_is_type_tested(const template_flow *flow, const value_origin *origin);

/* The part of a reference that comes before one of its keys. */
rego_span span_before_key(const ast_term *term, size_t index);

/* Whether the head is an object with the key `msg`. */
bool rule_has_message(const ast_rule *rule);

/* The checks that use it. */
void lint_types(const template_flow *flow);
void lint_missing(const template_flow *flow);
void lint_paths(const template_flow *flow);
void lint_strings(const template_flow *flow);

/* It needs no flow. */
void lint_reach(policy_linter *linter, const ast_module *module);
#endif
