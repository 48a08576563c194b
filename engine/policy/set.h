/* engine/policy/set.h: the policies in force, indexed by kind and then by scope.
 *
 * A set never changes and counts its references. To change policy, build a new one from the same resources
 * but for those that changed, and swap a pointer: a review sees one set from start to end. */
#ifndef ENGINE_POLICY_SET_H
#define ENGINE_POLICY_SET_H
#include "engine/policy/config.h"
#include "engine/policy/exemption.h"
#include "engine/policy/expansion.h"
#include "engine/policy/mutator.h"
#include "engine/policy/provider.h"
#include "engine/policy/rule.h"
#include "engine/policy/scope_index.h"

/* What resources contribute to a set. */
struct policy_parts {
    rule_vector rules;
    VECTOR(const policy_expansion *) expansions;
    mutator_vector mutators;
    exemption_vector exemptions; /* Expired ones too. */
    VECTOR(const policy_provider *) providers;
    const policy_config *config; /* May be NULL. */
    type_vector synced;          /* Kinds to keep in the inventory, besides the Config's. */
};

typedef struct {
    bool covers_usual_group; /* The rule's `kinds` has the kind in that group. */
    uint32_t first_alike;    /* Of the rules in a row that scope_test_beyond_kind() cannot tell apart. */
} match_shortcut;

/* What a set holds for objects of one kind, whatever their group. */
typedef struct {
    position_vector rules;            /* Indexes of those that name the kind or match every kind, rising. */
    const scope_index *rule_scopes;   /* Gives positions in `rules`. May be NULL. */
    bool selects_labels;              /* Some rule has a labelSelector. */
    bool tests_namespace_labels;      /* Some rule is indexed by its `tested_namespace_labels`. */
    bool expands;                     /* Some expansion applies to it. */
    const policy_expansion *workload; /* See policy_set_workload(). */

    /* For matching. Nearly every kind is in one group: the first that a rule names for it. */
    rego_text usual_group;
    const match_shortcut *shortcuts; /* For each of `rules`. */

    /* All that reviewing such an object can read: of the object, and of a whole AdmissionReview. They include
     * its apiVersion, kind, name, generateName, namespace, labels and uid. Only the second has what
     * `workload` reads. */
    const rego_paths *object_paths;
    const rego_paths *admission_paths;

    /* Those that may apply to it, in order; and all that they read of an AdmissionReview. `object_paths` has
     * what they read of the object. */
    mutator_vector mutators;
    const rego_paths *mutation_paths;

    /* Gives positions in `mutators`, whatever labels those add to the object on the way. May be NULL. */
    const scope_index *mutator_scopes;
} policy_kind;

/* A resource that loads, and cannot be in force beside the set's others. */
typedef struct {
    const policy_resource *resource;
    const char *cause;
} left_out_resource;

typedef struct {
    resource_vector resources; /* Sorted by group, kind and key. */

    /* All but the Providers are sorted by kind and name. The expansions include the built-in ones. */
    policy_parts parts;
    VECTOR(left_out_resource) left_out; /* Expansions in a cycle, and mutators that conflict. */

    /* The Pods of the built-in workloads that no expansion applies to, if some rule is about Pods. A cluster
     * will be asked for those Pods, so a manifest is reviewed with them, and the webhook warns of them. */
    VECTOR(const policy_expansion *) workloads;
    bool has_native_rules;
    bool mutates_by_namespace;         /* What the mutators do can depend on it. */
    bool asks_api_paths;               /* Some rule may. */
    bool asks_providers;               /* Some rule or mutator may. */
    const rego_paths *inventory_paths; /* What any rule can read of data.inventory, or NULL. */

    const exemption_index **exempted; /* See policy_set_exemptions(). NULL if there are no exemptions. */
    rego_table kinds;
    policy_kind other_kinds;
    const rego_paths *admission_paths; /* For a request of any kind. */
    rego_arena arena;
    reference_count references;
} policy_set;

/* Takes references of its own to the resources. `expand_workloads` adds expansions to Pods for the built-in
 * workloads that no other expansion applies to. It always succeeds, with an error for each resource that is
 * `left_out`. */
const policy_set *policy_set_new(resource_vector resources, bool expand_workloads,
                                 rego_diagnostics *diagnostics);
void policy_set_retain(const policy_set *set);  /* Accepts NULL. */
void policy_set_release(const policy_set *set); /* Accepts NULL. */

/* As policy_hold() and policy_slot(), for a set. */
const policy_set *policy_set_hold(rego_arena *arena, const policy_set *set);
void **policy_set_slot(rego_arena *arena);

/* Never NULL. */
const policy_kind *policy_set_kind(const policy_set *set, rego_text kind);

/* NULL if there is none. */
const policy_rule *policy_set_rule(const policy_set *set, const char *kind, const char *name);
const policy_provider *policy_set_provider(const policy_set *set, rego_text name);
const policy_resource *policy_set_resource(const policy_set *set, const resource_kind *kind,
                                           rego_text kind_name, rego_text key);

/* The exemptions that name the rule with this index in `parts.rules`; NULL if none does. */
static inline const exemption_index *policy_set_exemptions(const policy_set *set, size_t rule_index)
{
    return set->exempted ? set->exempted[rule_index] : NULL;
}

/* Of one that is among the set's `parts.rules`. */
size_t policy_set_rule_index(const policy_set *set, const policy_rule *rule);

/* The first end of an exemption that is after `now`; INT64_MAX if there is none. */
int64_t policy_set_next_expiry(const policy_set *set, int64_t now);

/* A part of the set's `resources`. */
resource_vector policy_set_resources_of(const policy_set *set, const resource_kind *kind);

/* Of one that is among the set's `parts.mutators`. */
size_t policy_set_mutator_index(const policy_set *set, const policy_mutator *mutator);

/* NULL, or the error that the mutator would have if it joined the set, in place of any of its name. */
const char *policy_set_find_conflict(const policy_set *set, rego_arena *arena, const policy_mutator *mutator);

/* All the kinds that the set asks to have in the inventory. */
type_vector policy_set_synced(const policy_set *set, rego_arena *arena);

/* Whether the rule can match objects of this type, or something that they expand to. An empty version
 * stands for any. */
bool policy_set_reaches(const policy_set *set, const policy_rule *rule, group_version_kind type);

/* Whether the rule can match the Pods that a controller creates. */
bool rule_is_about_pods(const policy_rule *rule);

/* The one of the set's `workloads` that applies to this type, or NULL. */
const policy_expansion *policy_set_workload(const policy_set *set, group_version_kind type);
#endif
