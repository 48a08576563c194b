#include "engine/author/kyverno_world.h"

#include "engine/dialects/kinds.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/dialects/load.h"
#include "engine/object/known_kinds.h"

typedef struct {
    rego_arena *arena;
    rego_diagnostics *diagnostics;
    kind_vector kinds;
    rego_table seen; /* Objects, by their type, namespace and name. */
    document_vector stored;
} world_builder;

/* A path may be a folder's. */
static document_vector read_all(const world_builder *builder, const suite_files *files, bool positions)
{
    document_list list = {.arena = builder->arena};
    VECTOR_EACH(file, files) {
        path_vector found = {0};
        rego_diagnostics missing = {0};
        if (!files_find(builder->arena, file->path, (files_search){.any_named_file = true}, &found, &missing))
            VECTOR_PUSH(builder->arena, &found, file->path);
        diagnostics_free(&missing);
        VECTOR_EACH(path, &found)
            if (!suite_read_objects((suite_file){*path, file->location}, positions, &list,
                                    builder->diagnostics))
                break;
    }
    return list.documents;
}

static rego_value read_one(const world_builder *builder, suite_file file, const char *kind,
                           const char *const *fields)
{
    document_list list = {.arena = builder->arena};
    if (!file.path || !suite_read_objects(file, true, &list, builder->diagnostics))
        return value_undefined();
    const rego_document *document = list.documents.items;
    if (!text_equal_ignoring_case(object_type(document->value).kind, text_of(kind)) &&
        !text_is(object_type(document->value).kind, "Value"))
        diagnostics_add(builder->diagnostics, SEVERITY_ERROR, NULL, file.location, "%s holds no %s",
                        file.path, kind);
    suite_reader reader = {.arena = builder->arena, .warnings = builder->diagnostics};
    suite_check_fields(&reader, document->node, kind, fields);
    diagnostics_append(builder->diagnostics, &reader.diagnostics);
    diagnostics_free(&reader.diagnostics);
    return document->value;
}

static bool is_first(world_builder *builder, rego_value object)
{
    rego_value identity[] = {
        value_string(value_text_at(object, "apiVersion")), value_string(object_type(object).kind),
        value_string(object_metadata(object, "namespace")), value_string(object_metadata(object, "name"))};
    void **slot =
        table_slot(&builder->seen, json_encode(builder->arena, value_array(identity, COUNT_OF(identity))));
    bool is_new = !*slot;
    *slot = builder;
    return is_new;
}

/* Policies. */

static bool is_left_to_run_time(const rego_diagnostics *diagnostics)
{
    VECTOR_EACH(each, &diagnostics->list)
        if (each->severity == SEVERITY_ERROR &&
            !(each->code &&
              words_include(WORDS(POLICY_INVALID_CEL, POLICY_UNKNOWN_VARIABLE), text_of(each->code))))
            return false;
    return true;
}

/* Kyverno meets some mistakes only when a rule runs, and a test may expect what comes of that. */
static const policy_resource *load_policy(const world_builder *builder, load_order order)
{
    rego_diagnostics strict = {0};
    const policy_resource *resource = resource_load(&order, &strict);
    order.is_stored = !resource && is_left_to_run_time(&strict);
    if (!order.is_stored)
        diagnostics_append(builder->diagnostics, &strict);
    diagnostics_free(&strict);
    return order.is_stored ? resource_load(&order, builder->diagnostics) : resource;
}

static const policy_set *load_policies(world_builder *builder, const kyverno_test *test,
                                       policy_compile_options compile)
{
    document_vector documents = read_all(builder, &test->policies, true);
    resource_vector resources = {0};
    VECTOR_EACH(document, &documents) {
        const resource_kind *kind = kinds_find(document->value);
        void **slot = policy_slot(builder->arena);
        if (kind && kind->standing != STANDING_LOADED)
            kinds_report_no_effect(document, builder->diagnostics);
        else if (kind && !kind->is_kyvernos)
            diagnostics_add(builder->diagnostics, SEVERITY_ERROR, POLICY_UNSUPPORTED,
                            document_location(document),
                            "a Test runs only Kyverno's policies: test a %.*s with a Suite",
                            TEXT_ARGUMENTS(object_type(document->value).kind));
        else if (kind && is_first(builder, document->value))
            *slot = (void *)load_policy(
                builder, (load_order){.kind = kind, .document = *document, .compile = compile});
        if (*slot)
            VECTOR_PUSH(builder->arena, &resources, *slot);
    }
    void **slot = policy_set_slot(builder->arena);
    return *slot = (void *)policy_set_new(resources, false, builder->diagnostics);
}

/* Objects. */

static rego_value with_empty_maps(rego_arena *arena, rego_value value)
{
    size_t count = value_count(value);
    rego_value *items = ARENA_ARRAY(arena, rego_value, value.kind == VALUE_ARRAY ? count : 0);
    rego_member *members = ARENA_ARRAY(arena, rego_member, value.kind == VALUE_OBJECT ? count : 0);
    for (size_t i = 0; i < count; i++) {
        rego_value key = value_key_at(value, i), item = with_empty_maps(arena, value_item_at(value, i));
        if (item.kind == VALUE_NULL &&
            words_include(WORDS("labels", "annotations", "matchLabels", "nodeSelector", "data", "stringData"),
                          value_text(key)))
            item = value_empty(VALUE_OBJECT);
        if (value.kind == VALUE_ARRAY)
            items[i] = item;
        else
            members[i] = (rego_member){key, item};
    }
    return value.kind == VALUE_ARRAY    ? value_array(items, count)
           : value.kind == VALUE_OBJECT ? value_sorted_object(members, count)
                                        : value;
}

/* `traits` are those that a custom kind is taken to have. */
static rego_value placed(const world_builder *builder, rego_value object, unsigned traits)
{
    group_version_kind type = object_type(object);
    const known_kind *kind =
        known_kinds_find(&builder->kinds, (group_version_kind){type.group, .kind = type.kind});
    object = with_empty_maps(builder->arena, object);
    if (object_metadata(object, "namespace").length || ((kind ? kind->traits : traits) & KIND_CLUSTER))
        return object;
    return object_with(builder->arena, object, "metadata.namespace", VALUE_TEXT("default"));
}

static void store(world_builder *builder, rego_value object)
{
    if (is_first(builder, object))
        VECTOR_PUSH(builder->arena, &builder->stored, {.value = object});
}

static void store_namespace(world_builder *builder, rego_value object)
{
    object = object_with(builder->arena, object, "apiVersion", VALUE_TEXT("v1"));
    store(builder, object_with(builder->arena, object, "kind", VALUE_TEXT("Namespace")));
}

static void store_namespaces_of(world_builder *builder, rego_value values)
{
    rego_value whole = value_field(values, "namespaces"), labelled = value_field(values, "namespaceSelector");
    for (size_t i = 0; i < value_count(whole); i++)
        store_namespace(builder, value_item_at(whole, i));
    for (size_t i = 0; i < value_count(labelled); i++)
        store_namespace(
            builder, object_with(builder->arena, value_undefined(), "metadata", value_item_at(labelled, i)));
}

static void store_cluster(world_builder *builder, const document_vector *documents)
{
    VECTOR_EACH(document, documents) {
        rego_value objects = value_at(document->value, "spec.resources");
        if (!text_is(object_type(document->value).kind, "ClusterResource"))
            store(builder, placed(builder, document->value, KIND_CLUSTER));
        for (size_t i = 0; i < value_count(objects); i++)
            store(builder, placed(builder, value_item_at(objects, i), KIND_CLUSTER));
    }
}

static void release_inventory(void *inventory)
{
    inventory_release(inventory);
}

bool kyverno_world_load(rego_arena *arena, const kyverno_test *test, policy_compile_options compile,
                        kyverno_world *world, rego_diagnostics *diagnostics)
{
    world_builder builder = {arena, diagnostics, known_kinds_built_in(arena), .seen.arena = arena};
    *world = (kyverno_world){.set = load_policies(&builder, test, compile),
                             .has_objects = test->cluster_resources.count > 0};
    world->values = read_one(&builder, test->values_file, "Values",
                             WORDS("apiVersion", "kind", "metadata", "globalValues", "policies",
                                   "namespaceSelector", "namespaces", "subresources"));
    world->values = test->values.kind > VALUE_NULL ? test->values : world->values;
    world->user = read_one(&builder, test->user_file, "UserInfo",
                           WORDS("apiVersion", "kind", "metadata", "userInfo", "roles", "clusterRoles"));
    builder.seen = (rego_table){.arena = arena};
    document_vector resources = read_all(&builder, &test->resources, false),
                    cluster = read_all(&builder, &test->cluster_resources, false);
    VECTOR_EACH(document, &resources) {
        rego_value object = placed(&builder, document->value, KIND_NAMESPACED);
        if (is_first(&builder, object))
            VECTOR_PUSH(arena, &world->resources, object);
    }

    builder.seen = (rego_table){.arena = arena};
    store_namespaces_of(&builder, world->values);
    store_cluster(&builder, &cluster);
    for (size_t i = 0; world->has_objects && i < world->resources.count; i++)
        store(&builder, world->resources.items[i]);
    VECTOR_EACH(object, &world->resources)
        if (object_metadata(*object, "namespace").length)
            store_namespace(&builder, object_with(arena, value_undefined(), "metadata.name",
                                                  value_at(*object, "metadata.namespace")));
    void **slot = arena_defer(arena, release_inventory);
    world->inventory = *slot =
        (void *)policy_load_inventory(world->set, builder.stored.items, builder.stored.count);
    return !diagnostics->error_count;
}
