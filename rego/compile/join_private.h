/* rego/compile/join_private.h: planning joins.
 *
 *     other := data.inventory.namespace[_][_].Ingress[_]
 *     other.spec.rules[_].host == host
 *
 * A join is a scan of the base document whose objects matter only if something of each equals something else.
 * The program is lowered as it stands, but the scan ranges over just the objects that could pass that test.
 * Two more functions find those: `keys`, which an index runs on each object, and `probe`, which gives the
 * other side's values before the scan starts. Both are program slices that leave out filters, so they can
 * only find too much.
 *
 *   join_outline.c  where each step of the program stands, and what evaluating it may do
 *   join_trail.c    copies of the steps that an object passes through, and the slices cut from those
 *   join_search.c   follows an object from its scan to the tests, through functions and collections
 *   lower_joins.c   recognises scans, and emits what narrows them
 *
 * All of it lives in the compiler's scratch arena. */
#ifndef REGO_COMPILE_JOIN_PRIVATE_H
#define REGO_COMPILE_JOIN_PRIVATE_H
#include "rego/compile/core.h"

/* join_outline.c */

typedef struct step_place {
    const rule_node *node; /* NULL in an entry. */
    const core_definition *definition;
    const struct step_place *outer; /* The step that the body is nested in, or NULL. */
    const core_term *comprehension; /* Whose body it is, or NULL. */
    const core_body *body;
    size_t index;
} step_place;

typedef VECTOR(const step_place *) step_places;

typedef struct program_outline {
    compiler *c;
    step_places places; /* Of every step. */
    uint8_t *effects;   /* By node. */
    size_t copies_left; /* Of the steps that all of the program's searches may copy. */
} program_outline;

program_outline *outline_new(compiler *c, core_definition *const *entries);

static inline core_step *place_step(const step_place *place)
{
    return place->body->items[place->index];
}

/* A step has a body of its own, or a comprehension on either side. */
enum { NESTED_BODIES = 3 };

/* The start of one of those, whose `body` is NULL if the step does not have it. */
step_place place_within(const step_place *outer, size_t which);

/* The steps that call the node or refer to it, but not the steps that those are nested in. */
step_places outline_users(const program_outline *outline, const rule_node *node);

/* What evaluating something may do, in the rules that it reaches too. */
enum { MAY_CONFLICT = 1 << 0, READS_BASE = 1 << 1, SCANS_BASE = 1 << 2, ASKS_OUTSIDE = 1 << 3 };

unsigned step_effects(const program_outline *outline, core_step *step);

/* Whether the node's own solutions may disagree, whatever the rules that it uses do. */
bool node_may_conflict(const compiler *c, const rule_node *node);

bool step_binds(const core_step *step, const core_variable *variable);
bool body_loops(const core_body *body);
bool term_reaches(const compiler *c, const core_term *term, const rule_node *node);
bool term_reads_base(const compiler *c, const core_term *term);

/* Whether the step that has the reference loops over this key of it. */
bool key_loops(const core_step *step, const core_term *key);

/* Whether a reference into the base document loops, or is a constant path that a later step may loop over. */
bool may_start_scan(const core_step *step, const core_term *reference);

size_t step_mentions(core_step *step, const core_variable *variable); /* In nested bodies too. */
size_t definition_mentions(const core_definition *definition, const core_variable *variable);

/* join_trail.c */

typedef VECTOR(core_definition *) join_definitions;

/* One index and its probe. Each is the union of several definitions where an object can matter in several
 * ways. */
typedef struct {
    join_definitions keys;
    join_definitions probes;
    bool has_test;
    bool has_claims;
} join_plan;

/* What the trails of one scan have in common. */
typedef struct {
    program_outline *outline;
    compiler *c;
    size_t copies_left;
    core_terms fixed_keys; /* The copies of the scan's keys that are known before it starts. */
    bool fixes_keys_once;  /* No loop of the scan's own body changes those. */
    core_terms parameters; /* Of the probes: copies of the `arguments`. */
    core_terms arguments;  /* Variables that are bound at the scan. */
} join_search;

/* One way that control can take from the start of a definition, through the scan and beyond, as one flat body
 * of copied steps. A copy of the struct is a fork: neither changes the other. */
typedef struct {
    join_search *search;
    const struct trail_step *last;
    const struct renaming *names;
    const core_body *scope;           /* The body that is being copied. */
    const struct sentinel *sentinels; /* See trail_watch(). */
    bool is_inlined;                  /* It came into this definition by a call that it has copied. */
    bool has_ascended;                /* It has left the body of the scan for the one around that. */
    bool is_far;                      /* It has gone on from the scan's definition to those that use that. */
    bool is_lost;                     /* No plan may be made from it. */
} trail;

core_term *trail_copy_term(trail *t, const core_term *term);
core_step *trail_copy_step(trail *t, const core_step *step);

/* A new variable. No slice can use an unknown one. */
core_term *trail_variable(const trail *t);
core_term *trail_unknown(const trail *t);

/* From now on, copies have the variable of `copy` in place of `original`. */
void trail_rename(trail *t, const core_variable *original, const core_term *copy);

/* Starts the body of a definition. `arguments` are copies, or NULL if they are unknown. */
void trail_enter(trail *t, const core_definition *definition, const core_terms *arguments);

/* Starts the body at `inner`, which is nested in the step that comes next; or forgets that body's names. */
void trail_descend(trail *t, const step_place *inner);
void trail_ascend(trail *t, const step_place *inner);

/* Copies and adds all that comes before the step in its definition, which has been entered. */
void trail_reach(trail *t, const step_place *place);

/* Makes the variables that lowering has bound so far available to probes. */
void trail_take_bound_variables(const trail *t);

/* These take copies. */
void trail_add(trail *t, core_step *step);
core_step *trail_add_equation(trail *t, core_term *left, core_term *right);
core_term *trail_add_lookup(trail *t, const core_term *collection, core_term *key); /* Returns the item. */

/* Copies and adds a reference of the scan, and returns the variable that gets its values. In `keys` it loops
 * even over the keys that the step knows beforehand, which `known` gets. */
core_term *trail_add_scan(trail *t, const core_step *step, const core_term *reference, core_terms *known);

const core_step *trail_binder(const core_term *term); /* NULL unless it is a variable that has one. */
bool trail_follows_scan(core_term *term);             /* Whether its value depends on the object. */

/* A step that is spared for some objects must not hide a conflict. So a copy of the last step runs as a
 * sentinel: in `probe`, whose error brings back the whole scan, or else in `keys`, whose error has every
 * search find the object. */
void trail_watch(trail *t);

/* Likewise for the object that the current body builds with this key and value. `keys` gives those as a
 * claim, and two claims of different values for one key bring back the whole scan. */
void trail_watch_claim(trail *t, core_term *key, core_term *value);

/* Every object matters if the terms are equal. */
void trail_watch_case(trail *t, core_term *left, core_term *right);

/* A plan with no test, which has only the trail's sentinels. */
join_plan trail_plan(const trail *t);

/* Plans for a test that the terms are equal, unless `own` is not of the object alone, or `other` depends on
 * the object. `test` is the last step if they are its sides, or else NULL. */
MUST_USE bool trail_plan_test(const trail *t, const core_step *test, core_term *own, core_term *other,
                              join_plan *plan);

/* join_search.c */

enum { MOST_JOINS = 4 };

/* Each plan alone finds every object that matters. */
typedef struct {
    join_plan items[MOST_JOINS];
    size_t count;
} join_plans;

/* A scan may take several steps, each of which goes on from the variable that the last one bound. */
typedef struct {
    size_t index; /* In the body. */
    const core_term *reference;
} scan_stage;

typedef VECTOR(scan_stage) scan_stages;

/* `place` is that of the first stage. */
join_plans search_joins(join_search *search, const step_place *place, const scan_stages *stages);
#endif
