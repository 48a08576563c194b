/* engine/dialects/gatekeeper/gatekeeper_private.h: what the readers of templates and constraints share. */
#ifndef ENGINE_DIALECTS_GATEKEEPER_GATEKEEPER_PRIVATE_H
#define ENGINE_DIALECTS_GATEKEEPER_GATEKEEPER_PRIVATE_H
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/policy/fields.h"

/* template_rego.c */

/* Parses the Rego of an item of spec.targets into the template's `modules`. `entry` is its item of `code`, or
 * NULL if the target itself has it. */
void template_read_rego(policy_loader *loader, policy_template *template, const policy_field *target,
                        const policy_field *entry);

/* Sets the template's `program`, and what its text says about its reads. */
void template_compile(policy_loader *loader, policy_template *template);

/* template_cel.c */

/* Sets the template's `cel`. */
void template_compile_cel(policy_loader *loader, policy_template *template, const policy_field *source);

/* Gives the constraint's rule its language, its reads and its code. */
void cel_code_attach(policy_loader *loader, policy_constraint *constraint);

/* What an error in a template's Rego goes on to say, if the template has CEL too. */
#define CEL_IS_THERE                                                                                    \
    "the template also has CEL, which Gatekeeper runs: so does --enable-k8s-native-validation, or the " \
    "annotation portcullis/engine: CEL"

/* constraint_schema.c: the schema of a whole constraint. `parameters` may be undefined. */
rego_value schema_of_constraint(rego_arena *arena, rego_value parameters);

/* annotations.c: reads ours, and refuses any other that was meant to be. With NULL for `existing`, that one
 * is unknown too. */
void annotations_read(policy_loader *loader, failure_policy *on_failure, existing_violations *existing);

/* mutator_parameters.c: each reads spec.parameters, of a mutator whose location has been read. */
void mutator_read_assign(policy_loader *loader, policy_mutator *mutator, const policy_field *parameters);
void mutator_read_metadata(policy_loader *loader, policy_mutator *mutator, const policy_field *parameters);
void mutator_read_set(policy_loader *loader, policy_mutator *mutator, const policy_field *parameters);
void mutator_read_image(policy_loader *loader, policy_mutator *mutator, const policy_field *parameters);

#define PROVIDERS_ARE_OFF "external data is turned off by --enable-external-data=false"

/* rego_language.c */

/* Gives the rule its language, its reads and `code`, whose template and parameters are set. */
void rego_code_attach(policy_loader *loader, rego_code *code, policy_rule *rule);

/* A slot for a program that is to be freed with the resource: see arena_defer(). */
void **loader_program_slot(policy_loader *loader);
#endif
