/* engine/dialects/gatekeeper/gatekeeper.h: Gatekeeper's resources. A constraint gives one rule, whose code is
 * its template's Rego or CEL. See engine/policy/resource.h for ownership. */
#ifndef ENGINE_DIALECTS_GATEKEEPER_GATEKEEPER_H
#define ENGINE_DIALECTS_GATEKEEPER_GATEKEEPER_H
#include "engine/dialects/validations/validations.h"
#include "engine/policy/set.h"
#include "rego/rego.h"

#define CONSTRAINT_GROUP "constraints.gatekeeper.sh"

#define MUTATOR_GROUP "mutations.gatekeeper.sh"

#define ALLOW_EXISTING_ANNOTATION "portcullis/allow-existing-violations"

/* Scripts and dashboards look for this name in denials, so that of each webhook we register ends in it. */
#define WEBHOOK_NAME "validation.gatekeeper.sh"
#define MUTATING_WEBHOOK_NAME "mutation.gatekeeper.sh"

/* How the name of each of its API groups ends. */
#define GATEKEEPER_GROUPS ".gatekeeper.sh"

static inline bool group_is_gatekeepers(rego_text group)
{
    return text_ends_with(group, TEXT(GATEKEEPER_GROUPS));
}

extern const resource_kind template_kind, constraint_kind, expansion_kind, config_kind, sync_set_kind;
extern const resource_kind assign_kind, assign_image_kind, assign_metadata_kind, modify_set_kind,
    provider_kind;

/* How the names of generated ValidatingAdmissionPolicies and bindings start, and those that they keep for
 * their own parts. */
#define GENERATED_NAME_PREFIX "gatekeeper-"
#define INTERNAL_NAME_PREFIX "gatekeeper_internal_"

/* Templates. One has either Rego or `cel`, whichever runs. An outline has any Rego's modules, and no
 * program. */

typedef struct {
    policy_resource resource;
    const char *kind;       /* Of its constraints. */
    rego_value short_names; /* An array of strings, or undefined. */
    unsigned operations;    /* Those that it lists by name; "*" lists none. */

    rego_value parameters_schema; /* Completed to be structural; undefined if it takes no parameters. */
    rego_value crd_schema;        /* The whole openAPIV3Schema of its constraints' CRD. */

    /* The module that defines `violation`, then the libs. Each has its `source`, placed in the YAML file. */
    VECTOR(const ast_module *) modules;
    const rego_program *program; /* Entry 0 is `violation`. */

    rego_paths *branch_paths; /* Objects of data.inventory whose mere presence can matter, or NULL. */
    bool names_namespace;     /* "namespaceObject" is somewhere in its Rego. */
    bool names_outage;        /* And so is "system_error" or "status_code". */

    const cel_policy *cel;
    /* Of its K8sNativeValidation, whether or not that runs; undefined if it has none. */
    rego_value cel_source;
    bool is_pinned_to_rego;
} policy_template;

/* spec.crd.spec.names.kind of a template that may not load; empty if there is none. */
rego_text template_declared_kind(rego_value object);

/* NULL, or why no ValidatingAdmissionPolicy can be generated from it, whoever asks. Accepts NULL. */
const char *template_generation_obstacle(const policy_template *template);

/* The `crd_schema` for a template that does not load, which keeps any parameters. */
rego_value template_fallback_schema(rego_arena *arena);

/* Constraints. An outline of one has its rule's scope, actions and annotations, and no code. */

/* The `code` of a rule in LANGUAGE_REGO. */
typedef struct {
    const policy_template *template;
    const rego_program *program; /* The template's, specialised if that is worth it. */
    rego_value parameters;
    rego_value input; /* With null for the review. */
} rego_code;

/* And of one in LANGUAGE_CEL. */
typedef struct {
    cel_code cel;
    rego_value constraint; /* Its `params`. */
} constraint_cel;

typedef struct {
    policy_resource resource;
    policy_rule rule;
    rego_code code; /* Its template and parameters are set for either language. */
    constraint_cel cel;
    bool names_vap; /* Its scoped actions name vap.k8s.io itself, and not just "*". */
} policy_constraint;

/* resource_load() for tools that want just these two kinds. A NULL `template` gives the error for a missing
 * one. */
const policy_template *template_load(const rego_document *document, policy_compile_options compile,
                                     rego_diagnostics *diagnostics);
const policy_constraint *constraint_load(const rego_document *document, const policy_template *template,
                                         rego_diagnostics *diagnostics);
const policy_constraint *constraint_stand_in(const rego_document *document, const policy_template *template,
                                             const char *cause);

/* Configs. */

/* Only the Config in the engine's own namespace counts. Outside a cluster, this says how likely a namespace
 * is to be that one: 0 for not at all, and more for Portcullis's than for Gatekeeper's. */
int config_rank_namespace(rego_text name);
#endif
