/* engine/dialects/gatekeeper/template_private.h: a template's Rego, and Gatekeeper's rules for it. Private to
 * engine/policy. */
#ifndef ENGINE_DIALECTS_GATEKEEPER_TEMPLATE_PRIVATE_H
#define ENGINE_DIALECTS_GATEKEEPER_TEMPLATE_PRIVATE_H
#include "engine/dialects/gatekeeper/template.h"
#include "engine/policy/fields.h"

/* Finds the Rego in an item of spec.targets, and parses it into the template's `modules`. */
void template_read_rego(policy_loader *loader, policy_template *template, const policy_field *target);

/* Sets the template's `program`. */
void template_compile(policy_loader *loader, policy_template *template);

/* A slot for a program that is to be freed with the resource: see arena_defer(). */
void **loader_program_slot(policy_loader *loader);

/* What a template's text says about its reads, where the compiler's paths
 * cannot. Private to the loading of templates. */

/* Sets `branch_paths` and `names_namespace` from the template's modules. */
void template_find_reads(policy_template *template);

/* The schema of a whole constraint. `parameters` may be undefined. */
rego_value schema_of_constraint(rego_arena *arena, rego_value parameters);
#endif
