/* engine/lint/cel_private.h: the state of lint_cel(), shared by its files.
 *
 * Each value that comes from an input is a place, which knows its possible shapes. A test such as has() makes
 * facts: the places that are there whenever it is true, and those whenever it is false. && and || pass their
 * operands' facts to each other in both directions, since either operand can absorb the other's error. */
#ifndef ENGINE_LINT_CEL_PRIVATE_H
#define ENGINE_LINT_CEL_PRIVATE_H
#include "engine/lint/cel.h"
#include "engine/lint/facts.h"
#include "engine/object/server_fields.h"

/* Variables are followed at each use, which a hostile policy can make exponential. */
enum { MOST_STEPS = 200000 };

typedef struct {
    value_shape shape;
    const server_record *record; /* May be NULL. */
} known_shape;

typedef struct cel_place {
    const struct cel_place *parent;
    rego_text name; /* Its bytes are NULL if it stands for any item. */
    VECTOR(known_shape) shapes;
    bool is_resource;
    bool is_parameter;
    bool is_open;    /* It may have a shape that is not among those. */
    bool is_certain; /* It is there whenever its parent is. */
    VECTOR(struct cel_place *) members;
    rego_span first_read;
    bool is_ordered;
    bool has_versions;      /* Of a resource: one of its kinds comes in several. */
    rego_text lacking_type; /* A type of its parent's that has no such member, beside one that has. */
} cel_place;

/* The places that are known to be there. */
typedef struct presence_fact {
    const cel_place *present;
    const struct presence_fact *next;
} presence_fact;

/* What is known of a value. */
typedef struct {
    VECTOR(cel_place *) places;
    VECTOR(cel_place *) items;     /* Of a list that the expression made. */
    const presence_fact *of_items; /* What its filter saw to. */
    const presence_fact *if_true;
    const presence_fact *if_false;
    bool is_optional; /* It has had a "?" step, so the steps after it cannot fail either. */
    bool is_exact;    /* It is one of `places`, a list of `items`, or one of `defaults`. */
    value_vector defaults;
    const cel_node *fallback;        /* Of `x.?y.orValue(fallback)`, if that is a constant or is empty. */
    const presence_fact *if_differs; /* From the fallback. Of its size(), from 0. */
} abstract_value;

typedef struct {
    policy_linter *linter;
    const linted_cel *linted;
    rego_arena *arena;
    cel_place *inputs[CEL_INPUT_COUNT];
    cel_place *parameters;
    abstract_value *locals;
    const rego_source *source; /* Of the expression under way. NULL in a dialect's own. */
    bool is_quiet;             /* Only its facts are wanted. */
    size_t steps;
    template_reads reads;
    VECTOR(const cel_place *) partial_reads; /* Of places that have a `lacking_type`, with no test. */
} cel_follower;

/* cel_places.c: facts, places and values. */

bool facts_include(const presence_fact *known, const cel_place *wanted);
const presence_fact *facts_with(cel_follower *state, const presence_fact *known, const cel_place *present);
const presence_fact *facts_join(cel_follower *state, const presence_fact *known, const presence_fact *more);
const presence_fact *facts_in_common(cel_follower *state, const presence_fact *left,
                                     const presence_fact *right);
cel_place *cel_resource_place(const cel_follower *state, const cel_subject *subject);
bool cel_is_objects_field(const cel_follower *state, const cel_place *own, const char *name);
abstract_value abstract_at(const cel_follower *state, cel_place *where);
abstract_value abstract_either(cel_follower *state, abstract_value left, abstract_value right);
abstract_value abstract_step(cel_follower *state, abstract_value holder, rego_text name);

/* cel_checks.c: the findings about one step of a path, and one call. */

/* As the value that an object would hold; undefined for any other node. */
rego_value cel_constant_of(const cel_node *node);

void cel_check_step(cel_follower *state, const abstract_value *holders, const abstract_value *found,
                    rego_span span, rego_text name, const presence_fact *known);
void cel_check_call(cel_follower *state, const cel_node *call, const abstract_value *operands);

/* Once all is followed: the fields that only some of the kinds have, where nothing asks for the kind. */
void cel_check_partial_reads(const cel_follower *state);

/* cel_parameters.c. `needs` has, for each validation, the places that are there whenever it is violated. */
void cel_check_parameters(const cel_follower *state, const presence_fact *const *needs, size_t count);
#endif
