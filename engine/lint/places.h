/* engine/lint/places.h: the parts of `input` and of the inventory that one template reads, as a tree
 * that grows as its Rego is followed. Each place knows what shapes its value may have. Private to lint. */
#ifndef ENGINE_LINT_PLACES_H
#define ENGINE_LINT_PLACES_H
#include "engine/lint/linter.h"
#include "engine/object/server_fields.h"

typedef enum { REALM_INPUT, REALM_PARAMETERS, REALM_OBJECT, REALM_INVENTORY } place_realm;

/* What one constraint gives for a parameter. */
typedef VECTOR(const document_node *) given_vector;

typedef struct input_place {
    struct input_place *parent;
    rego_text name; /* Or "_", if it stands for any item or member. */
    bool is_each;
    place_realm realm;
    bool is_resource; /* A whole Kubernetes object. */
    shape_vector shapes;
    given_vector given;

    bool is_missing;         /* Its parent cannot have it. */
    const known_kind *owner; /* If only unmatched kinds have this path, one of those kinds; otherwise NULL. */
    bool knows_elsewhere;
    shape_vector elsewhere; /* Its shapes in all known kinds, once they have been needed. */
    bool is_absent_in_audit;

    VECTOR(struct input_place *) members;
    rego_table by_name; /* The members again, once there are many. */
    struct input_place *each;

    /* What the Rego does with it. */
    rego_span first_read;
    rego_span first_ordering; /* By <, >= and the like. */
    value_vector compared;    /* With these constants. */
    unsigned compared_kinds;  /* Of those, as T_ bits. */
    bool is_compared_freely;  /* With anything else. */
    bool is_type_tested;
    bool is_absence_handled; /* Something tests that it is missing, or gives it a default. */

    /* Working state of flow_reads.c. */
    size_t guarded_in, listed_in, kept_in;
    unsigned kept_roles;

    /* What places_values.c has found out. */
    bool knows_presence, is_optional, knows_values;
    value_vector values;
} input_place;

typedef struct {
    policy_linter *linter;
    const linted_template *linted;
    input_place *input;
    input_place *inventory;

    VECTOR(const known_kind *) matched;
    bool matches_unknown; /* A kind is named whose fields are not known. */
    bool matches_any;     /* The kinds are left open, and `matched` holds all that are known. */
    bool matches_retired;
} place_tree;

place_tree places_start(policy_linter *linter, const linted_template *linted);

/* Both return the same place each time. */
input_place *place_member(place_tree *tree, input_place *parent, rego_text name);
input_place *place_each(place_tree *tree, input_place *parent);

/* The place at a dotted path, if the Rego has read it. Accepts NULL. */
input_place *place_find(input_place *place, const char *dotted_path);

/* The nearest name among the place's fields; empty if none is near. */
rego_text place_suggest(const input_place *place, rego_text name);

bool place_has_form(const input_place *place, shape_form form);

/* As the Rego would write it in full. */
const char *place_path(rego_arena *arena, const input_place *place);

/* places_values.c: what a place may hold. */

/* As a set of the T_ bits of builtin.h. */
unsigned shape_kinds(value_shape shape);
unsigned place_kinds(const input_place *place);

/* Its enum. Empty if it has none. */
value_vector place_values(const place_tree *tree, input_place *place);

/* What an API server fills in. NULL if that is not known. */
const server_record *kind_server_record(rego_arena *arena, const known_kind *kind);

/* Validation demands a PodTemplate's `template`, though its schema does not. */
bool is_pod_of_template(value_shape holder, rego_text name);

/* True only if it is known that a valid parent may lack it. */
bool place_is_optional(const place_tree *tree, input_place *place);

/* Whether its shapes hold for everything that the template will meet, and not just for the known kinds. */
bool place_is_certain(const place_tree *tree, const input_place *place);
#endif
