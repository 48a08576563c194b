/* engine/policy/set.h: the policies in force, indexed by kind.
 *
 * A set never changes and counts its references. To change policy, build a new one from the same parts but
 * for those that changed, and swap a pointer: a review sees one set from start to end. */
#ifndef ENGINE_POLICY_SET_H
#define ENGINE_POLICY_SET_H
#include "engine/dialects/gatekeeper/constraint.h"
#include "engine/policy/config.h"
#include "engine/policy/expansion.h"
#include "rego/runtime.h"

typedef struct {
    VECTOR(const policy_template *) templates;
    VECTOR(const policy_constraint *) constraints;
    VECTOR(const policy_expansion *) expansions;
    const policy_config *config; /* May be NULL. */

    /* Adds expansions to Pods for the built-in workloads that no other expansion applies to. */
    bool expand_workloads;
} policy_parts;

/* Releases each part, and leaves the lists to their owner. */
void policy_parts_release(const policy_parts *parts);

/* What a set holds for objects of one kind, whatever their group. */
typedef struct {
    VECTOR(uint32_t) constraints; /* Indexes of those that name the kind or match every kind, rising. */
    bool expands;                 /* Some expansion applies to it. */

    /* A shortcut for matching, since nearly every kind is in one group: the first that a constraint names for
     * it, and for each of `constraints`, whether its `kinds` covers the kind in that group. */
    rego_text usual_group;
    const bool *covers_usual_group;

    /* All that reviewing such an object can read: of the object, and of a whole AdmissionReview. They include
     * its apiVersion, kind, name, generateName, namespace and labels. */
    const rego_paths *object_paths;
    const rego_paths *admission_paths;
} policy_kind;

typedef struct {
    /* Each sorted by kind and name. The expansions include the built-in ones, and none that forms a cycle. */
    policy_parts parts;
    const rego_paths *inventory_paths; /* What any constraint can read of data.inventory, or NULL. */

    rego_table kinds;
    policy_kind other_kinds;
    const rego_paths *admission_paths; /* For a request of any kind. */
    rego_arena arena;
    atomic_size_t references;
} policy_set;

/* Takes references of its own to the parts, and copies the lists. It always succeeds, but leaves out
 * expansions that form a cycle, with an error for each. */
const policy_set *policy_set_new(const policy_parts *parts, rego_diagnostics *diagnostics);
void policy_set_retain(const policy_set *set);  /* Accepts NULL. */
void policy_set_release(const policy_set *set); /* Accepts NULL. */

/* As policy_slot(), for a set. */
void **policy_set_slot(rego_arena *arena);

/* Never NULL. */
const policy_kind *policy_set_kind(const policy_set *set, rego_text kind);

/* NULL if there is none. */
const policy_template *policy_set_template(const policy_set *set, rego_text kind);
const policy_constraint *policy_set_constraint(const policy_set *set, rego_text kind, rego_text name);

/* Whether the constraint can match objects of this type, or something that they expand to. An empty version
 * stands for any. */
bool policy_set_reaches(const policy_set *set, const policy_constraint *constraint, group_version_kind type);

/* Whether the constraint is about Pods, and misses those of this workload because nothing expands it. */
bool policy_set_skips_workload(const policy_set *set, const policy_constraint *constraint,
                               group_version_kind type);

/* Checks one of Gatekeeper's resources that is being applied, a constraint against the set's templates.
 * Anything else passes. */
MUST_USE bool policy_set_validate(const policy_set *set, rego_value object, rego_diagnostics *diagnostics);
#endif
