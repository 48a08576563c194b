/* engine/policy/resource.h: what is stored: the kinds of policy resource, and what all loaded ones have in
 * common.
 *
 * A resource is loaded from a document, of which it keeps its own copy. What is loaded never changes and
 * counts its references, so threads and successive policy sets share it. */
#ifndef ENGINE_POLICY_RESOURCE_H
#define ENGINE_POLICY_RESOURCE_H
#include "engine/object/object.h"

typedef struct resource_kind resource_kind;
typedef struct policy_resource policy_resource;
typedef struct policy_loader policy_loader;
typedef struct policy_parts policy_parts;
typedef VECTOR(const policy_resource *) resource_vector;
typedef VECTOR(const struct policy_rule *) rule_vector;

/* What becomes of a resource that is found among the policies. */
typedef enum {
    STANDING_LOADED,
    STANDING_PASSIVE,  /* It is no policy, though it lives among them: a Suite, a status. */
    STANDING_INERT,    /* It gives no verdicts and is not implemented, so it gets a warning. */
    STANDING_REFUSED,  /* It gives verdicts and is not implemented, so it is an error. */
    STANDING_MISSPELT, /* It looks like a loaded kind, but no cluster would serve its apiVersion. */
} kind_standing;

/* A row of the one table of kinds: see engine/dialects/kinds.h. */
struct resource_kind {
    const char *group;
    const char *name; /* NULL for any in the group. */
    kind_standing standing;
    const char *noun; /* For messages: "template", "constraint". */

    /* The rest is for those that are loaded. */
    const char *versions[4]; /* The usual one first. */
    const char *plural;      /* NULL if each parent defines a resource of its own. */
    const char *watched_version;
    const char *status_uid_field; /* In its entries of status.byPod; NULL if it gets none. */

    /* The kind that holds its code; what a parent is known by, if not by its name; and what its children ask
     * for. Each may be NULL. */
    const resource_kind *parent;
    rego_text (*key)(rego_value object);
    rego_text (*parent_key)(rego_value object);

    size_t size; /* Of its struct, which starts with a policy_resource. */
    void (*read)(policy_loader *loader);

    /* Adds to a set's parts, whose lists live in the arena. May be NULL. */
    void (*contribute)(const policy_resource *resource, rego_arena *arena, policy_parts *parts);

    /* Given all of a set's resources of this kind, replaces the rules that they change. May be NULL. */
    void (*amend)(resource_vector resources, rego_arena *arena, rule_vector *rules);

    bool is_namespaced; /* Two in different namespaces may have one name. */
    bool is_kyvernos;   /* In a cluster it counts only when that is asked for. */

    bool gives_verdicts; /* It contributes rules, or holds their code. */

    bool is_mutator; /* Its struct is a policy_mutator. */

    /* Its struct is a policy_exemption. No last good version outlives one that does not load. */
    bool is_exemption;

    bool is_native; /* It is Kubernetes' own: the API server checks it, and enforces it. */

    /* One that a cluster stores and that does not load must not pass for absent: see load_order. */
    bool has_stand_in;
};

/* On a policy or its parent: where those whom it denies can read more. */
#define HELP_ANNOTATION "portcullis/help"

/* The key that tells this resource from others of its kind. */
rego_text resource_key(rego_arena *arena, const resource_kind *kind, rego_value object);

/* Zeroed, it compiles for speed. */
typedef struct {
    bool keep_print;
    bool trace;       /* Reports each step to the review's observer. */
    bool unoptimised; /* For checking the optimiser. */

    /* The set will review a few objects, none of them a Secret or a request, and no more. So loading leaves
     * out what only makes later reviews fast. */
    bool for_few_objects;

    bool prefers_cel;        /* Of a template that has both, unless it says which. */
    bool cel_ignores_errors; /* For a template's CEL that has no failurePolicy. */

    bool without_providers;               /* External data is turned off. */
    const char *const *disabled_builtins; /* NULL, or names that end in NULL. They outlive every resource. */
} policy_compile_options;

static inline bool compile_options_equal(policy_compile_options left, policy_compile_options right)
{
    return left.keep_print == right.keep_print && left.trace == right.trace &&
           left.unoptimised == right.unoptimised && left.for_few_objects == right.for_few_objects &&
           left.prefers_cel == right.prefers_cel && left.cel_ignores_errors == right.cel_ignores_errors &&
           left.without_providers == right.without_providers &&
           left.disabled_builtins == right.disabled_builtins;
}

struct policy_resource {
    const resource_kind *kind;
    const char *kind_name; /* The object's `kind`. */
    const char *name;
    rego_text key;
    rego_value object;      /* With its defaults. */
    rego_value written;     /* Without them. */
    rego_location location; /* Where its document starts; the file may be NULL. */

    const policy_resource *parent; /* Held by the resource. May be NULL in an outline. */
    const char *broken;            /* Of a stand-in: why the resource does not load. */
    const char *flaw; /* Of one that a cluster stores: why it would be refused now. May be NULL. */
    rego_text help;   /* See policy_rule. */
    policy_compile_options compile;

    rego_arena arena;
    reference_count references;
};

/* All of it is borrowed for the load. */
typedef struct {
    const resource_kind *kind;
    rego_document document; /* It needs only its value. With a file and positions, errors name the line. */
    const policy_resource *parent;
    policy_compile_options compile;

    /* Reads only what needs neither the parent nor a compiler. An outline is for tools, not for a set. */
    bool is_outline;

    bool is_stored; /* A cluster has accepted it, so it goes on loading: see loader_check_for_flaws(). */

    /* If not NULL, gives a stand-in, whose rules are in error with this cause wherever they match. What
     * cannot be read of a scope matches everything, and an action that cannot be read is `deny`. */
    const char *broken;
} load_order;

/* The caller owns one reference. On failure it returns NULL, with the reasons in the diagnostics, which may
 * also get warnings and notes. A stand-in never fails, and takes NULL for them. */
const policy_resource *resource_load(const load_order *order, rego_diagnostics *diagnostics);

/* Its `description` annotation, or else its parent's. May be empty. */
rego_text resource_description(const policy_resource *resource);

/* These accept NULL, and a pointer to any struct that starts with a policy_resource. */
void policy_retain(const void *resource);
void policy_release(const void *resource);
const void *policy_hold(rego_arena *arena, const void *resource); /* Retains it until the arena ends. */

/* A slot for a reference that is to be released with the arena: see arena_defer(). */
void **policy_slot(rego_arena *arena);

/* The codes of diagnostics, by which lint knows them. */
#define POLICY_GATEKEEPER_REFUSES "gatekeeper-refuses"
#define POLICY_UNIMPLEMENTED "unimplemented-resource"
#define POLICY_UNSUPPORTED "unsupported-policy"
#define POLICY_NEAR_MISS "near-miss-api-version"
#define POLICY_DUPLICATE "duplicate-resource"
#define POLICY_DUPLICATE_KEY "duplicate-key"
#define POLICY_INVALID_CEL "invalid-cel"
#define POLICY_INVALID_JMESPATH "invalid-jmespath"
#define POLICY_UNKNOWN_VARIABLE "unknown-variable"
#define POLICY_KYVERNO_REFUSES "kyverno-refuses"
#define POLICY_MISSING_POLICY "missing-policy"
#define POLICY_NOT_ENFORCED "not-enforced"
#define POLICY_UNKNOWN_FIELD "unknown-field"

/* The code of a resource's errors against its schema, unknown fields aside: a Suite's `invalid: true`. */
#define POLICY_SCHEMA_ERROR "schema validation failed"
#endif
