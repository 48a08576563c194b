/* Assign, AssignImage, AssignMetadata and ModifySet: all but what each of them writes. */
#include "engine/dialects/gatekeeper/gatekeeper_private.h"
#include "engine/policy/schema.h"

/* Finding conflicts takes time for each combination of a group, a version and a kind. */
enum { TYPE_LIMIT = 10000, NAME_LIMIT = 63 };

/* Which objects. */

static text_vector read_exact_list(policy_loader *loader, const policy_field *entry, const char *name)
{
    const policy_field *field = field_required(loader, entry, name, VALUE_ARRAY);
    text_vector texts = value_count(field->value) ? field_texts(loader, entry, name) : (text_vector){0};
    if (texts_include(&texts, TEXT("*")))
        field_report(loader, field,
                     texts.count == 1 && !loader->is_stored ? SEVERITY_ERROR : SEVERITY_WARNING,
                     POLICY_NOT_ENFORCED, "\"*\" is no wildcard here, and matches nothing: list each value");
    return texts;
}

static unsigned read_operations(policy_loader *loader, const policy_field *entry)
{
    const unsigned both = OPERATION_CREATE | OPERATION_UPDATE;
    const policy_field *list = field_typed(loader, entry, "operations", VALUE_ARRAY);
    unsigned operations = value_count(list->value) ? 0 : both;
    for (size_t i = 0; i < value_count(list->value); i++) {
        const policy_field *item = field_at(loader, list, i);
        if (field_choose(loader, item, WORDS("CREATE", "UPDATE", "*")) >= 0)
            operations |= value_is_text(item->value, "*") ? both : operation_parse(value_text(item->value));
    }
    return operations;
}

static void read_apply_to(policy_loader *loader, policy_mutator *mutator, const policy_field *entries)
{
    double type_count = 0;
    for (size_t i = 0; i < value_count(entries->value); i++) {
        const policy_field *entry = field_at(loader, entries, i);
        if (!field_expect(loader, entry, VALUE_OBJECT))
            continue;
        field_refuse_unknown(loader, entry, WORDS("groups", "versions", "kinds", "operations"));
        expansion_target types;
        types.groups = read_exact_list(loader, entry, "groups");
        types.versions = read_exact_list(loader, entry, "versions");
        types.kinds = read_exact_list(loader, entry, "kinds");
        type_count += (double)types.groups.count * (double)types.versions.count * (double)types.kinds.count;
        VECTOR_PUSH(loader->arena, &mutator->apply_to, {types, read_operations(loader, entry)});
    }
    if (type_count > TYPE_LIMIT)
        field_error(loader, entries, "has more than %d combinations of a group, a version and a kind",
                    TYPE_LIMIT);
}

static void read_match(policy_loader *loader, policy_mutator *mutator, const policy_field *spec)
{
    const policy_field *match = field_typed(loader, spec, "match", VALUE_OBJECT);
    if (!field_is_set(match))
        return;
    rego_value schema = value_at(schema_of_constraint(&loader->scratch, value_undefined()),
                                 "properties.spec.properties.match");
    size_t errors_before = loader->error_count;
    schema_validate(loader, schema, match);
    schema_refuse_unknown(loader, schema, match);
    if (loader->error_count != errors_before)
        return;
    const policy_field *level = field_member(loader, match, "scope");
    if (value_text(level->value).length)
        (void)field_choose(loader, level, WORDS("*", "Cluster", "Namespaced"));
    mutator->scope = scope_read(loader, match);
}

/* Where. */

static bool read_location(policy_loader *loader, const policy_field *field, object_location *location)
{
    if (!value_text(field->value).length)
        return false;
    const char *problem = location_parse(loader->arena, value_text(field->value), location);
    if (problem)
        field_error(loader, field, "invalid location format %s: %s", loader_show(loader, field->value),
                    problem);
    return !problem;
}

/* Returns how many steps it tests, or 0 after an error. */
static size_t read_path_test(policy_loader *loader, policy_mutator *mutator, const policy_field *entry)
{
    if (!field_expect(loader, entry, VALUE_OBJECT))
        return 0;
    field_refuse_unknown(loader, entry, WORDS("subPath", "condition"));
    int condition =
        field_choose(loader, field_member(loader, entry, "condition"), WORDS("MustExist", "MustNotExist"));
    const policy_field *path = field_required(loader, entry, "subPath", VALUE_STRING);
    object_location tested;
    if (!read_location(loader, path, &tested) || condition < 0)
        return 0;
    if (!location_starts_with(&mutator->location, &tested)) {
        field_error(loader, path, "%s is not a prefix of the location, with the same selectors",
                    loader_show(loader, path->value));
        return 0;
    }
    path_test test = condition ? TEST_MUST_NOT_EXIST : TEST_MUST_EXIST,
              *slot = &mutator->tests[tested.count - 1];
    if (*slot && *slot != test)
        field_error(loader, entry,
                    "conflicting path test conditions: this path has MustExist and MustNotExist");
    *slot = test;
    return tested.count;
}

/* Below what must not exist, nothing can, and `*` has no items to select. */
static void check_tests_can_hold(policy_loader *loader, const policy_mutator *mutator,
                                 const policy_field *tests)
{
    bool is_absent = false;
    for (size_t depth = 0; depth < mutator->location.count; depth++) {
        is_absent |= mutator->tests[depth] == TEST_MUST_NOT_EXIST;
        bool selects_all = mutator->location.items[depth].kind == STEP_EVERY_ITEM;
        if (!is_absent || (!selects_all && mutator->tests[depth] != TEST_MUST_EXIST))
            continue;
        field_error(loader, tests, "conflicting path test conditions: %s, so the mutator would never write",
                    selects_all ? "a * at or below a MustNotExist selects nothing"
                                : "a MustExist is below a MustNotExist");
        return;
    }
}

static void read_path_tests(policy_loader *loader, policy_mutator *mutator, const policy_field *tests)
{
    bool has_absent = false;
    for (size_t i = 0; i < value_count(tests->value); i++) {
        const policy_field *entry = field_at(loader, tests, i);
        size_t count = read_path_test(loader, mutator, entry);
        if (count && has_absent && mutator->tests[count - 1] == TEST_MUST_EXIST)
            field_report(loader, entry, SEVERITY_NOTE, POLICY_GATEKEEPER_REFUSES,
                         "Gatekeeper would refuse a MustExist that is listed after a MustNotExist");
        has_absent |= count && mutator->tests[count - 1] == TEST_MUST_NOT_EXIST;
    }
    check_tests_can_hold(loader, mutator, tests);
}

static void check_is_writable(policy_loader *loader, const policy_mutator *mutator, const policy_field *field)
{
    rego_value first = mutator->location.items[0].name;
    const location_step *last = &mutator->location.items[mutator->location.count - 1];
    if (value_is_text(first, "metadata"))
        field_error(loader, field, "can't change metadata: AssignMetadata adds labels and annotations");
    else if (value_is_text(first, "kind") || value_is_text(first, "apiVersion"))
        field_error(loader, field, "can't change what an object is");
    else if (mutator->location.count > 1 && last->kind == STEP_FIELD && last[-1].kind != STEP_FIELD &&
             value_equal(last->name, last[-1].name))
        field_error(loader, field, "changing the item key is not allowed");
}

/* The whole. */

/* One of gatekeeper-library's has a capital in its name, which gator takes. */
static void check_name(policy_loader *loader)
{
    rego_text name = text_of(loader->resource->name);
    if (name.length > NAME_LIMIT || is_dns_subdomain(name) ||
        !is_dns_subdomain(text_lower(&loader->scratch, name)))
        loader_check_name(loader);
    else
        field_report(loader, field_member(loader, field_member(loader, loader->root, "metadata"), "name"),
                     SEVERITY_NOTE, POLICY_GATEKEEPER_REFUSES,
                     "a cluster would refuse a name with a capital in it");
}

static rego_value with_default(rego_arena *arena, rego_value spec, const char *path, const char *text)
{
    return value_text_at(spec, path).length ? spec
                                            : object_with(arena, spec, path, value_string(text_of(text)));
}

static rego_value with_defaults(rego_arena *arena, const resource_kind *kind, rego_value spec)
{
    if (kind == &modify_set_kind)
        return with_default(arena, spec, "parameters.operation", "merge");
    if (value_at(spec, "parameters.assign.externalData").kind != VALUE_OBJECT)
        return spec;
    spec = with_default(arena, spec, "parameters.assign.externalData.dataSource", "ValueAtLocation");
    return with_default(arena, spec, "parameters.assign.externalData.failurePolicy", "Fail");
}

static void read_mutator(policy_loader *loader)
{
    policy_mutator *mutator = (policy_mutator *)loader->resource;
    const resource_kind *kind = mutator->resource.kind;
    bool is_for_metadata = kind == &assign_metadata_kind;
    check_name(loader);
    annotations_read(loader, &mutator->on_failure, NULL);
    const policy_field *spec = field_required(loader, loader->root, "spec", VALUE_OBJECT);
    if (!field_is_set(spec))
        return;
    field_refuse_unknown(loader, spec,
                         WORDS("match", "location", "parameters", is_for_metadata ? NULL : "applyTo"));
    if (!is_for_metadata)
        read_apply_to(loader, mutator, field_required(loader, spec, "applyTo", VALUE_ARRAY));
    read_match(loader, mutator, spec);
    const policy_field *location = field_required(loader, spec, "location", VALUE_STRING);
    const policy_field *parameters = field_required(loader, spec, "parameters", VALUE_OBJECT);
    if (!read_location(loader, location, &mutator->location) || !field_is_set(parameters))
        return;
    mutator->definition = with_defaults(loader->arena, kind, spec->value);
    mutator->tests = ARENA_ZEROED(loader->arena, path_test, mutator->location.count);
    if (is_for_metadata) {
        mutator_read_metadata(loader, mutator, parameters);
        return;
    }
    check_is_writable(loader, mutator, location);
    read_path_tests(loader, mutator, field_typed(loader, parameters, "pathTests", VALUE_ARRAY));
    if (kind == &assign_kind)
        mutator_read_assign(loader, mutator, parameters);
    else if (kind == &modify_set_kind)
        mutator_read_set(loader, mutator, parameters);
    else
        mutator_read_image(loader, mutator, parameters);
}

static void contribute_mutator(const policy_resource *resource, rego_arena *arena, policy_parts *parts)
{
    VECTOR_PUSH(arena, &parts->mutators, (const policy_mutator *)resource);
}

/* The first of the versions is the one that Gatekeeper's CRD stores. */
#define MUTATOR_KIND(kind_name, resource_name, first, ...)                                                \
    {                                                                                                     \
        .group = MUTATOR_GROUP, .name = (kind_name), .noun = "mutator", .versions = {first, __VA_ARGS__}, \
        .plural = (resource_name), .watched_version = (first), .status_uid_field = "mutatorUID",          \
        .size = sizeof(policy_mutator), .read = read_mutator, .contribute = contribute_mutator,           \
        .is_mutator = true                                                                                \
    }

const resource_kind assign_kind = MUTATOR_KIND("Assign", "assign", "v1", "v1beta1", "v1alpha1");
const resource_kind assign_image_kind = MUTATOR_KIND("AssignImage", "assignimage", "v1alpha1", NULL);
const resource_kind assign_metadata_kind =
    MUTATOR_KIND("AssignMetadata", "assignmetadata", "v1", "v1beta1", "v1alpha1");
const resource_kind modify_set_kind = MUTATOR_KIND("ModifySet", "modifyset", "v1", "v1beta1", "v1alpha1");
