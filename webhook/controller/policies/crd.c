#include "webhook/controller/policies/crd.h"

rego_text crd_name(rego_arena *arena, rego_text template_name)
{
    return text_of(arena_format(arena, "%.*s." CONSTRAINT_GROUP, TEXT_ARGUMENTS(template_name)));
}

static void add_column(cJSON *columns, const char *name, const char *type, const char *path)
{
    cJSON *column = compose_object(columns, NULL);
    compose_string(column, "name", name);
    compose_string(column, "type", type);
    compose_string(column, "jsonPath", path);
}

static void add_version(cJSON *versions, const char *name, bool stored, rego_value schema)
{
    cJSON *version = compose_object(versions, NULL);
    compose_string(version, "name", name);
    compose_boolean(version, "served", true);
    compose_boolean(version, "storage", stored);
    compose_value(compose_object(version, "schema"), "openAPIV3Schema", schema);
    compose_object(compose_object(version, "subresources"), "status");
    cJSON *columns = compose_array(version, "additionalPrinterColumns");
    add_column(columns, "enforcement-action", "string", ".spec.enforcementAction");
    add_column(columns, "total-violations", "integer", ".status.totalViolations");
}

static cJSON *add_spec(rego_arena *arena, cJSON *crd, const policy_record *record)
{
    const policy_template *template = (const policy_template *)record->loaded;
    rego_text kind = template ? text_of(template->kind) : template_declared_kind(record->object->value);
    cJSON *spec = compose_object(crd, "spec");
    compose_string(spec, "group", CONSTRAINT_GROUP);
    compose_string(spec, "scope", "Cluster");
    cJSON *names = compose_object(spec, "names");
    compose_text(names, "kind", kind);
    compose_string(names, "listKind", arena_format(arena, "%.*sList", TEXT_ARGUMENTS(kind)));
    compose_text(names, "plural", record->object->name);
    compose_text(names, "singular", record->object->name);
    COMPOSE_STRINGS(names, "categories", "constraint", "constraints");
    if (template && value_count(template->short_names))
        compose_value(names, "shortNames", template->short_names);

    rego_value schema = template ? template->crd_schema : template_fallback_schema(arena);
    cJSON *versions = compose_array(spec, "versions");
    add_version(versions, "v1beta1", true, schema);
    add_version(versions, "v1alpha1", false, schema);
    return spec;
}

static bool is_owned_by(rego_value crd, const kube_object *template)
{
    rego_value owners = value_at(crd, "metadata.ownerReferences");
    for (size_t i = 0; i < value_count(owners); i++)
        if (text_equal(value_text_at(value_item_at(owners, i), "uid"), template->uid))
            return true;
    return false;
}

static kube_response create(kube_client *client, rego_arena *arena, const policy_record *template)
{
    cJSON *crd = compose_manifest(arena, "apiextensions.k8s.io/v1", kube_definitions.kind);
    cJSON *metadata = compose_object(crd, "metadata");
    compose_text(metadata, "name", crd_name(arena, template->object->name));
    compose_value(metadata, "labels",
                  value_with(arena, value_at(template->object->value, "metadata.labels"),
                             VALUE_TEXT("gatekeeper.sh/constraint"), VALUE_TEXT("yes")));
    record_add_as_owner(metadata, template);
    add_spec(arena, crd, template);
    kube_request request = {.method = "POST",
                            .path = kube_path(arena, &kube_definitions, TEXT(""), TEXT("")),
                            .body = compose_to_text(arena, crd)};
    return kube_call(client, arena, &request);
}

static bool declares_its_name(const kube_object *template)
{
    return text_equal_ignoring_case(template_declared_kind(template->value), template->name);
}

/* An API server stores a CRD whose names are taken, and says so only afterwards, in its status. */
static kube_response check_names(rego_arena *arena, kube_response stored)
{
    rego_value conditions = value_at(stored.body, "status.conditions");
    for (size_t i = 0; i < value_count(conditions); i++) {
        rego_value condition = value_item_at(conditions, i);
        if (!text_is(value_text_at(condition, "type"), "NamesAccepted"))
            continue;
        if (text_is(value_text_at(condition, "status"), "True"))
            return stored;
        return (kube_response){.status = KUBE_INVALID,
                               .error =
                                   arena_format(arena, "its CRD's names conflict with another's: %.*s: %.*s",
                                                TEXT_ARGUMENTS(value_text_at(condition, "reason")),
                                                TEXT_ARGUMENTS(value_text_at(condition, "message")))};
    }
    return (kube_response){.status = KUBE_CONFLICT, .error = "its names have not been checked yet"};
}

kube_response crd_write(kube_client *client, rego_arena *arena, const policy_record *template,
                        bool may_change)
{
    may_change = may_change && template->loaded;
    if (template->crd ? !may_change : !template->loaded && !declares_its_name(template->object))
        return (kube_response){0};
    const char *path = kube_path(arena, &kube_definitions, TEXT(""), crd_name(arena, template->object->name));
    kube_response stored = kube_get(client, arena, path);
    if (stored.status == KUBE_NOT_FOUND)
        return create(client, arena, template);
    if (stored.error || !may_change || value_text_at(stored.body, "metadata.deletionTimestamp").length)
        return stored;

    cJSON *metadata;
    cJSON *patch = compose_patch(arena, value_text_at(stored.body, "metadata.resourceVersion"), &metadata);
    cJSON *spec = add_spec(arena, patch, template);
    rego_value wanted = compose_to_value(arena, spec);
    if (!is_owned_by(stored.body, template->object))
        record_add_as_owner(metadata, template);
    else if (value_equal(value_field(wanted, "names"), value_at(stored.body, "spec.names")) &&
             value_equal(value_field(wanted, "versions"), value_at(stored.body, "spec.versions")))
        return check_names(arena, stored);
    if (!value_is_defined(value_at(wanted, "names.shortNames")))
        compose_value(cJSON_GetObjectItemCaseSensitive(spec, "names"), "shortNames", value_null());
    return kube_patch(client, arena, path, compose_to_text(arena, patch));
}
