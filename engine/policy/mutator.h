/* engine/policy/mutator.h: one write to the objects in a scope. See engine/review/mutation.h for how it is
 * made.
 *
 * A mutator is not a rule, and errs the other way: it matches exactly, on the new object alone, and one that
 * is broken or cannot be decided does nothing. */
#ifndef ENGINE_POLICY_MUTATOR_H
#define ENGINE_POLICY_MUTATOR_H
#include "engine/object/image.h"
#include "engine/policy/expansion.h"
#include "engine/policy/location.h"
#include "engine/policy/rule.h"

/* How a set's error about a mutator starts, in Gatekeeper's words. */
#define MUTATOR_CONFLICT "the following mutators have conflicting schemas"

typedef enum { WRITE_VALUE, WRITE_IMAGE, WRITE_MERGE, WRITE_PRUNE } mutator_write;
typedef enum { FROM_CONSTANT, FROM_NAME, FROM_NAMESPACE, FROM_PROVIDER } value_source;
typedef enum { TEST_NONE, TEST_MUST_EXIST, TEST_MUST_NOT_EXIST } path_test;
typedef enum { UNANSWERED_FAILS, UNANSWERED_KEEPS_KEY, UNANSWERED_USES_DEFAULT } unanswered_policy;

typedef struct {
    rego_text provider;
    bool asks_for_user; /* Its key is the user's name, and otherwise the string at the location. */
    unanswered_policy unanswered;
    rego_value fallback;
} external_source;

typedef struct {
    expansion_target types;
    unsigned operations;
} mutator_target;

typedef struct {
    policy_resource resource;
    VECTOR(mutator_target) apply_to; /* With none, it applies to every type in its scope. */
    rule_scope scope;
    failure_policy on_failure; /* Only FAILURE_POLICY_FAIL fails closed. */

    object_location location;
    path_test *tests; /* One for each step. */

    mutator_write write;
    value_source source; /* Of WRITE_VALUE. */
    rego_value value;    /* The constant, or the list to merge or prune. */
    rego_value as_set;   /* Of that list. */
    image_parts image;   /* An empty part stays as it is. */
    external_source external;

    rego_value definition; /* Its spec, with the defaults that a cluster would give it. */
} policy_mutator;

typedef VECTOR(const policy_mutator *) mutator_vector;

/* The operations for which it applies to that type, leaving its scope aside. An empty version is any. */
unsigned mutator_operations(const policy_mutator *mutator, group_version_kind type);

/* By kind, then name: the order in which they run. */
int mutator_compare(const policy_mutator *left, const policy_mutator *right);

static inline bool mutator_acts_like(const policy_mutator *left, const policy_mutator *right)
{
    return left->on_failure == right->on_failure && value_equal(left->definition, right->definition);
}

/* The key of the label that it adds; empty if it adds none. */
rego_text mutator_added_label(const policy_mutator *mutator);

/* Whether what it does can depend on which namespace the object is in. */
bool mutator_tells_namespaces_apart(const policy_mutator *mutator);

/* For each of the mutators, NULL or an error that names those which it conflicts with. Two conflict if they
 * apply to one type, and their locations take one field for different shapes. */
const char **mutators_find_conflicts(rego_arena *arena, const mutator_vector *mutators);
#endif
