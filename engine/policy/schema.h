/* engine/policy/schema.h: the OpenAPI schemas of custom resources, as an API server treats them.
 * Results live in the loader's arena. */
#ifndef ENGINE_POLICY_SCHEMA_H
#define ENGINE_POLICY_SCHEMA_H
#include "engine/policy/fields.h"
#include "rego/runtime.h"

#define PRESERVE_UNKNOWN "x-kubernetes-preserve-unknown-fields"
#define INT_OR_STRING "x-kubernetes-int-or-string"

/* Checks a schema of parameters, which may be absent, and returns it made structural.
 * A legacy schema comes to keep whatever it does not declare. */
rego_value schema_complete(policy_loader *loader, const policy_field *schema, bool is_legacy);

/* The rest take a schema that has been checked, which bounds their recursion. */

/* Records an error with the code POLICY_SCHEMA_ERROR for each rule that the field breaks. */
void schema_validate(policy_loader *loader, rego_value schema, const policy_field *field);

/* Records an error for each member that an API server would prune. */
void schema_refuse_unknown(policy_loader *loader, rego_value schema, const policy_field *field);

rego_value schema_apply_defaults(rego_arena *arena, rego_value schema, rego_value value);

/* Without the members that the schema does not declare, and the nulls that it does not allow. */
rego_value schema_prune(rego_arena *arena, rego_value schema, rego_value resource);

/* Compiles each pattern once for each load. */
const rego_pattern *schema_pattern(policy_loader *loader, rego_text source);
#endif
