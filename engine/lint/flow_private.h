/* engine/lint/flow_private.h: the state of flow_follow(), shared by its files. */
#ifndef ENGINE_LINT_FLOW_PRIVATE_H
#define ENGINE_LINT_FLOW_PRIVATE_H
#include "engine/lint/flow.h"

typedef struct local_variable {
    rego_text name;
    bool is_bound;
    origin_list origins;
    struct local_variable *previous;
} local_variable;

/* What is true of the definition being followed. */
typedef struct {
    const ast_module *module;
    rego_text package; /* As a key of `rules`. */
    local_variable *locals;
    bool has_alternatives;
    bool is_in_body;
    bool is_stalled;  /* The expression used a variable that a later one binds. */
    bool is_guessing; /* No order binds it, so it is unknown. */
    rego_span obstacle;

    value_read *reads;  /* The last so far. */
    read_role role;     /* Of the term being followed. */
    bool is_set_rule;   /* Its alternatives add members, and are no fallbacks. */
    bool inspects_text; /* It has asked for a type or a suffix, and so may take a quantity apart itself. */
    bool is_essential;  /* A violation rule cannot hold unless this definition does. */
    bool is_enclosed;   /* In a comprehension or the like, whose failure is not the rule's. */
    bool is_inside_not; /* The `not` of future.keywords.not, out of which nothing is hoisted. */
    const ast_term *comprehension; /* The innermost, unless something else inside it encloses the term. */
    const ast_term *assigned;      /* The right side of the assignment being followed. */
} rule_frame;

typedef struct {
    rego_arena *arena;
    unsigned operations; /* See flow_follow(). */
    template_flow flow;
    rego_table rules;           /* By their paths below `data`. */
    rego_table keys;            /* Each key_use, by the address of its term. */
    rego_table calls;           /* What each rule or function gave, by its arguments. */
    rego_table outputs;         /* The rules that reads_start() has seen, and the variables that it found. */
    rego_table negated_holders; /* The `x.y` of `v := x.y; not v.z`, by the address of its term. */
    VECTOR(const ast_term *) found_keys;
    size_t settled_count;
    rule_frame frame;
    size_t steps;
    size_t depth;
} rego_follower;

/* origins.c: values. */

/* Counts work, and fails the budget after too much. It never reads the clock, so findings do not vary. */
void follower_spend(rego_follower *follower, size_t steps);

origin_list origins_unknown(void);
origin_list origins_typed(rego_follower *follower, unsigned kinds);
origin_list origins_of(rego_follower *follower, value_origin origin);

/* Zeroed, it is empty. */
typedef struct {
    origin_list list;
    rego_table identities; /* Only once the list is long. */
} origin_set;

void origins_merge(rego_follower *follower, origin_set *into, origin_list more);

/* The same for origins that cannot be told apart. */
const void *origin_identity(const value_origin *origin);

/* `collection[key]`. `site` is the key as written, or NULL for an iteration that has none. */
origin_list origins_look_up(rego_follower *follower, origin_list collection, origin_list key,
                            const ast_term *site);

/* At the end: marks the keys that were found. That matters only if some were missing. */
void origins_settle_keys(rego_follower *follower);

/* What iterating over the collection binds its key to. */
origin_list origins_keys(rego_follower *follower, origin_list collection);

/* Notes a test of equality. */
void origins_compare(rego_follower *follower, origin_list left, origin_list right);

/* An expression at `span` needs the values to be equal, the value to exist, or the collection not to be
 * empty. */
void origins_need_equal(rego_follower *follower, origin_list left, origin_list right, rego_span span);
void origins_need_defined(rego_follower *follower, origin_list value, rego_span span);
void origins_need_members(rego_follower *follower, origin_list collection);

void origins_note_type_test(rego_follower *follower, origin_list tested);

/* Records the use. `is_required` says that the expression fails if the operation does. */
void origins_use(rego_follower *follower, typed_use use, bool is_required);

/* flow_reads.c: which values a rule needs, and which it has made sure of. */

/* Finds the assignments of a branch that only feed its head. */
void reads_start(rego_follower *follower, const ast_rule *rule);
bool reads_is_output(const rego_follower *follower, const ast_term *variable);

/* The role of the terms inside one that has this role. */
read_role role_within(read_role role);

/* Whether a violation rule cannot hold unless the term being followed is defined. */
bool reads_are_essential(const rego_follower *follower);

void reads_note(rego_follower *follower, const ast_term *term, origin_list value, size_t depth,
                read_role role);

/* For a lookup that has a default. */
void reads_note_defaulted(rego_follower *follower, const ast_term *term, origin_list value, size_t depth);

/* The parameter, read since `start`, without which the comprehension is empty. NULL if there is none. */
const value_read *reads_find_filler(const rego_follower *follower, const ast_term *comprehension,
                                    const value_read *start);

/* The expression needs the collection not to be empty, or the count not to be 0. */
void reads_need_filled(rego_follower *follower, origin_list value);

/* Ends a branch, and adds to `reads` those of its own that matter to a caller. */
void reads_settle(rego_follower *follower, const ast_rule *rule, bool is_root, bool is_alone,
                  value_read **reads);

/* Takes on the reads of a rule that is used. */
void reads_inherit(rego_follower *follower, const value_read *reads);

/* flow_builtins.c. `is_asserted` says that the call is a whole expression. */
origin_list follow_builtin(rego_follower *follower, const ast_term *term, rego_text name,
                           const origin_list *operands, bool is_asserted);

/* flow_terms.c: expressions. */

origin_list follow_term(rego_follower *follower, const ast_term *term);
void follow_body(rego_follower *follower, const ast_body *body);

/* Binds the pattern's variables, which with `declares` are all new. */
void follow_pattern(rego_follower *follower, const ast_term *pattern, origin_list value, bool declares);

/* flow.c: rules. */

typedef struct rule_group rule_group;

typedef struct {
    bool is_global; /* Otherwise the name is a variable or a builtin. */
    rule_group *rules;
    origin_list value; /* If there are no `rules`. */
    size_t used;       /* How many of the reference's keys were part of the name. */
} resolved_name;

/* `term` is a name or a reference that starts with one, and that name is no local variable. */
resolved_name follow_name(rego_follower *follower, const ast_term *term);

/* `count` is 0 for a rule that is no function. */
origin_list follow_rules(rego_follower *follower, rule_group *group, const origin_list *arguments,
                         size_t count);
size_t rule_group_arity(const rule_group *group);

/* A rule that is no function, for a reference whose next key is `key`, which may be NULL. */
origin_list follow_document(rego_follower *follower, rule_group *group, const ast_term *key);
#endif
