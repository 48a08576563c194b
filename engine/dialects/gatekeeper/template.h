/* engine/dialects/gatekeeper/template.h: a ConstraintTemplate, compiled. See resource.h for ownership. */
#ifndef ENGINE_DIALECTS_GATEKEEPER_TEMPLATE_H
#define ENGINE_DIALECTS_GATEKEEPER_TEMPLATE_H
#include "engine/policy/resource.h"
#include "rego/rego.h"

typedef enum {
    OPERATION_CREATE = 1,
    OPERATION_UPDATE = 2,
    OPERATION_DELETE = 4,
    OPERATION_CONNECT = 8,
} review_operation;

/* One of the above for "CREATE" and so on, or else 0. */
unsigned operation_parse(rego_text name);

/* Zeroed, it compiles for speed. See rego_compile_options. */
typedef struct {
    bool keep_print;
    bool trace;
    bool unoptimised; /* Also leaves constraints unspecialised. */
} policy_compile_options;

typedef struct {
    policy_resource resource;
    const char *kind;       /* Of its constraints. */
    rego_value short_names; /* An array of strings, or undefined. */
    unsigned operations;    /* Those that it lists by name; "*" lists none. See constraint.h. */

    rego_value parameters_schema; /* Completed to be structural; undefined if it takes no parameters. */
    rego_value crd_schema;        /* The whole openAPIV3Schema of its constraints' CRD. */

    /* The module that defines `violation`, then the libs. Each has its `source`, placed in the YAML file. */
    VECTOR(const ast_module *) modules;
    const rego_program *program; /* Entry 0 is `violation`. */
    policy_compile_options options;

    rego_paths *branch_paths; /* Objects of data.inventory whose mere presence can matter, or NULL. */
    bool names_namespace;     /* "namespaceObject" is somewhere in its Rego. */
} policy_template;

/* `options` may be NULL. This is also the whole check of a template that is being applied. */
const policy_template *template_load(const rego_document *document, const policy_compile_options *options,
                                     rego_diagnostics *diagnostics);

/* As template_load(), but only parses the Rego and leaves `program` NULL: for tools that compile the modules
 * with others. It cannot have constraints. */
const policy_template *template_parse(const rego_document *document, rego_diagnostics *diagnostics);

/* spec.crd.spec.names.kind of a template that may not load; empty if there is none. */
rego_text template_declared_kind(rego_value object);

/* The `crd_schema` for a template that does not load, which keeps any parameters. */
rego_value template_fallback_schema(rego_arena *arena);
#endif
