/* The schema of a constraint's CRD, around that of its parameters. */
#include "engine/dialects/gatekeeper/gatekeeper_private.h"
#include "engine/policy/schema.h"

/* JSON, with single quotes standing for double ones. */
#define STRING "{'type':'string'}"
#define LIST_OF(items) "{'type':'array','items':" items "}"
#define OBJECT_OF(properties) "{'type':'object','properties':{" properties "}}"
#define GLOB(characters) "{'type':'string','pattern':'^\\\\*?[" characters "]*\\\\*?$'}"

// clang-format off
#define SELECTOR                                                                                  \
    "{'type':'object','x-kubernetes-map-type':'atomic','properties':{"                            \
        "'matchLabels':{'type':'object','additionalProperties':" STRING "},"                      \
        "'matchExpressions':" LIST_OF("{'type':'object','required':['key','operator'],"           \
            "'properties':{'key':" STRING ",'operator':" STRING ",'values':" LIST_OF(STRING) "}}") \
    "}}"

static const char constraint_schema[] = OBJECT_OF(
    "'apiVersion':" STRING ","
    "'kind':" STRING ","
    "'metadata':" OBJECT_OF("'name':{'type':'string','maxLength':63}") ","
    "'status':{'" PRESERVE_UNKNOWN "':true},"
    "'spec':" OBJECT_OF(
        "'enforcementAction':{'type':'string','default':'deny'},"
        "'scopedEnforcementActions':" LIST_OF(OBJECT_OF(
            "'action':" STRING ","
            "'enforcementPoints':" LIST_OF(OBJECT_OF("'name':" STRING)))) ","
        "'match':" OBJECT_OF(
            "'kinds':" LIST_OF(OBJECT_OF("'apiGroups':" LIST_OF(STRING) ",'kinds':" LIST_OF(STRING))) ","
            "'scope':" STRING ","
            "'namespaces':" LIST_OF(GLOB("-:a-z0-9")) ","
            "'excludedNamespaces':" LIST_OF(GLOB("-:a-z0-9")) ","
            "'labelSelector':" SELECTOR ","
            "'namespaceSelector':" SELECTOR ","
            "'name':" GLOB("-:a-z0-9.") ","
            "'source':{'type':'string','enum':['All','Generated','Original']}")));
// clang-format on

static rego_value with_path(rego_arena *arena, rego_value object, const char *const *path, rego_value value)
{
    if (!*path)
        return value;
    return value_with(arena, object, value_string(text_of(*path)),
                      with_path(arena, value_field(object, *path), path + 1, value));
}

rego_value schema_of_constraint(rego_arena *arena, rego_value parameters)
{
    char *json = text_to_string(arena, text_of(constraint_schema));
    for (char *quote = json; (quote = strchr(quote, '\'')) != NULL;)
        *quote = '"';
    rego_value schema;
    if (!json_decode(arena, text_of(json), &schema, NULL))
        __builtin_trap();
    static const char *const path[] = {"properties", "spec", "properties", "parameters", NULL};
    return with_path(arena, schema, path, parameters);
}
