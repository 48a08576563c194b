/* engine/policy/template_rego.h: a template's Rego, and Gatekeeper's rules for it. Private to engine/policy.
 */
#ifndef ENGINE_POLICY_TEMPLATE_REGO_H
#define ENGINE_POLICY_TEMPLATE_REGO_H
#include "engine/policy/loader.h"
#include "engine/policy/template.h"

/* Finds the Rego in an item of spec.targets, and parses it into the template's `modules`. */
void template_read_rego(policy_loader *loader, policy_template *template, const policy_field *target);

/* Sets the template's `program`. */
void template_compile(policy_loader *loader, policy_template *template);

/* A slot for a program that is to be freed with the resource: see arena_defer(). */
void **loader_program_slot(policy_loader *loader);
#endif
