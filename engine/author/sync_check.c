#include "engine/author/sync_check.h"

#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kinds.h"
#include "engine/dialects/load.h"
#include "engine/inventory/needs.h"
#include "engine/policy/fields.h"
#include "rego/library/ascii.h"

enum { ALTERNATIVE_LIMIT = 100000 }; /* For one template. */

#define MANIFEST_GROUP "gvkmanifest.gatekeeper.sh"
#define ANNOTATION_WRAPPING "\"\n "

static rego_text type_name(rego_arena *arena, group_version_kind type)
{
    return text_of(arena_format(arena, "%.*s/%.*s:%.*s", TEXT_ARGUMENTS(type.group),
                                TEXT_ARGUMENTS(type.version), TEXT_ARGUMENTS(type.kind)));
}

/* Templates. The annotation is a list of requirements, each a list of products of groups, versions and
 * kinds. */

typedef struct {
    policy_resource resource;
    VECTOR(text_vector) requirements;
    size_t alternative_count;
} stated_needs;

static text_vector read_factor(policy_loader *loader, const policy_field *product, const char *name)
{
    return field_is_set(field_required(loader, product, name, VALUE_ARRAY))
               ? field_texts(loader, product, name)
               : (text_vector){0};
}

static void read_product(policy_loader *loader, const policy_field *product, text_vector *alternatives)
{
    if (!field_expect(loader, product, VALUE_OBJECT))
        return;
    field_refuse_unknown(loader, product, WORDS("groups", "versions", "kinds"));
    text_vector groups = read_factor(loader, product, "groups");
    text_vector versions = read_factor(loader, product, "versions");
    text_vector kinds = read_factor(loader, product, "kinds");
    size_t *total = &((stated_needs *)loader->resource)->alternative_count;
    if ((double)groups.count * (double)versions.count * (double)kinds.count >
        (double)(ALTERNATIVE_LIMIT - *total)) {
        field_error(loader, product, "the annotation names more than 100,000 kinds");
        return;
    }
    *total += groups.count * versions.count * kinds.count;
    for (size_t i = 0; i < groups.count * versions.count * kinds.count; i++) {
        group_version_kind type = {groups.items[i / kinds.count / versions.count],
                                   versions.items[i / kinds.count % versions.count],
                                   kinds.items[i % kinds.count]};
        VECTOR_PUSH(loader->arena, alternatives, type_name(loader->arena, type));
    }
}

static void read_requirement(policy_loader *loader, const policy_field *products)
{
    if (!field_expect(loader, products, VALUE_ARRAY))
        return;
    if (!value_count(products->value))
        field_error(loader, products, "is empty, so nothing could meet it");
    text_vector alternatives = {0};
    for (size_t i = 0; i < value_count(products->value); i++)
        read_product(loader, field_at(loader, products, i), &alternatives);
    VECTOR_PUSH(loader->arena, &((stated_needs *)loader->resource)->requirements,
                texts_sorted(loader->arena, &alternatives));
}

static void read_stated_needs(policy_loader *loader)
{
    const policy_field *metadata = field_member(loader, loader->root, "metadata");
    field_required(loader, metadata, "name", VALUE_STRING);
    const policy_field *annotation = field_typed(
        loader, field_typed(loader, metadata, "annotations", VALUE_OBJECT), NEEDS_ANNOTATION, VALUE_STRING);
    if (!field_is_set(annotation))
        return;
    rego_text text = value_text(annotation->value);
    ascii_take(&text, text_span(text, 0, ANNOTATION_WRAPPING));
    while (text.length && text_span(text, text.length - 1, ANNOTATION_WRAPPING))
        text.length--;
    policy_field decoded = *annotation;
    json_error error;
    if (!json_decode(loader->arena, text, &decoded.value, &error)) {
        field_error(loader, annotation, "is not JSON, at its line %u, column %u: %s", error.line,
                    error.column, error.message);
        return;
    }
    decoded.node = NULL; /* What is inside the string has no positions of its own. */
    if (field_expect(loader, &decoded, VALUE_ARRAY))
        for (size_t i = 0; i < value_count(decoded.value); i++)
            read_requirement(loader, field_at(loader, &decoded, i));
}

static const resource_kind stated_needs_kind = {.size = sizeof(stated_needs), .read = read_stated_needs};

/* SyncSets and the GVKManifest. Each is read as a list of kinds. */

typedef struct {
    policy_resource resource;
    text_vector names;
} type_list;

static void list_type(policy_loader *loader, group_version_kind type)
{
    VECTOR_PUSH(loader->arena, &((type_list *)loader->resource)->names, type_name(loader->arena, type));
}

static const policy_field *read_spec(policy_loader *loader, const char *name, value_kind kind)
{
    const policy_field *spec = field_typed(loader, loader->root, "spec", VALUE_OBJECT);
    field_warn_of_unknown(loader, spec, WORDS(name));
    return field_typed(loader, spec, name, kind);
}

static void read_sync_set(policy_loader *loader)
{
    const policy_field *listed = read_spec(loader, "gvks", VALUE_ARRAY);
    for (size_t i = 0; i < value_count(listed->value); i++)
        if (field_expect(loader, field_at(loader, listed, i), VALUE_OBJECT))
            list_type(loader, field_type(loader, field_at(loader, listed, i)));
}

static void read_manifest(policy_loader *loader)
{
    const policy_field *groups = read_spec(loader, "groups", VALUE_OBJECT);
    for (size_t i = 0; i < value_count(groups->value); i++) {
        const policy_field *group = field_at(loader, groups, i);
        if (!field_is_set(group) || !field_expect(loader, group, VALUE_OBJECT))
            continue;
        for (size_t j = 0; j < value_count(group->value); j++) {
            rego_text version = value_text(value_key_at(group->value, j));
            text_vector kinds = field_texts(loader, group, text_to_string(loader->arena, version));
            VECTOR_EACH(kind, &kinds)
                list_type(loader, (group_version_kind){value_text(group->key), version, *kind});
        }
    }
}

static const resource_kind synced_list_kind = {.size = sizeof(type_list), .read = read_sync_set};
static const resource_kind served_list_kind = {.size = sizeof(type_list), .read = read_manifest};

/* The check. */

typedef struct {
    rego_arena *arena;
    sync_report *report;
    rego_diagnostics *diagnostics;
    resource_vector templates; /* Each is a stated_needs. */
    document_vector syncing;   /* The Configs, the SyncSets, and what is misspelt. */
    const type_list *manifest;
    text_vector synced; /* Both are sorted. */
    text_vector served;
} sync_checker;

static const void *load_as(sync_checker *checker, const resource_kind *kind, const rego_document *document)
{
    void **slot = policy_slot(checker->arena);
    return *slot = (void *)resource_load(&(load_order){.kind = kind, .document = *document},
                                         checker->diagnostics);
}

static void take_manifest(sync_checker *checker, const rego_document *document)
{
    const type_list *earlier = checker->manifest, *manifest = load_as(checker, &served_list_kind, document);
    if (manifest && earlier && !value_equal(earlier->resource.written, document->value))
        diagnostics_add(
            checker->diagnostics, SEVERITY_ERROR, NULL, document_location(document),
            "there is another GVKManifest, at %s:%u: give one that lists all that the cluster serves",
            earlier->resource.location.file, earlier->resource.location.line);
    checker->manifest = earlier ? earlier : manifest;
}

static void take_document(sync_checker *checker, const rego_document *document)
{
    const resource_kind *kind = kinds_find(document->value);
    group_version_kind type = object_type(document->value);
    if (kind == &template_kind) {
        const policy_resource *template = load_as(checker, &stated_needs_kind, document);
        if (template)
            VECTOR_PUSH(checker->arena, &checker->templates, template);
    } else if (text_is(type.group, MANIFEST_GROUP) && text_is(type.kind, "GVKManifest")) {
        take_manifest(checker, document);
    } else if (kind == &sync_set_kind) {
        if (load_as(checker, &synced_list_kind, document))
            VECTOR_PUSH(checker->arena, &checker->syncing, *document);
    } else if (kind == &config_kind || (kind && kind->standing == STANDING_MISSPELT)) {
        VECTOR_PUSH(checker->arena, &checker->syncing, *document);
    } else {
        checker->report->other_count++;
    }
}

/* The one loader decides which Config counts, and what two resources of one name mean. */
static void find_synced(sync_checker *checker)
{
    void **slot = policy_set_slot(checker->arena);
    const policy_set *set =
        policy_load(checker->syncing.items, checker->syncing.count, NULL, checker->diagnostics);
    *slot = (void *)set;
    type_vector types = set ? policy_set_synced(set, checker->arena) : (type_vector){0};
    text_vector names = {0};
    VECTOR_EACH(type, &types)
        VECTOR_PUSH(checker->arena, &names, type_name(checker->arena, *type));
    checker->synced = texts_sorted(checker->arena, &names);
}

static void check_requirement(sync_checker *checker, const policy_resource *template,
                              const text_vector *alternatives)
{
    checker->report->requirement_count++;
    VECTOR_EACH(name, alternatives)
        if (texts_sorted_include(&checker->synced, *name) &&
            (!checker->manifest || texts_sorted_include(&checker->served, *name)))
            return;
    VECTOR_PUSH(checker->arena, &checker->report->unmet, {text_of(template->name), *alternatives});
    VECTOR_EACH(name, alternatives)
        if (texts_sorted_include(&checker->synced, *name))
            diagnostics_add(checker->diagnostics, SEVERITY_NOTE, NULL, template->location,
                            "%.*s is synced, but the GVKManifest does not list it", TEXT_ARGUMENTS(*name));
}

static int compare_templates(const policy_resource *const *left, const policy_resource *const *right)
{
    int order = strcmp((*left)->name, (*right)->name);
    return order ? order : value_compare((*left)->written, (*right)->written);
}

static void sort_templates(rego_arena *arena, const policy_resource *records[], size_t count);
DEFINE_SORT(sort_templates, const policy_resource *, compare_templates)

bool sync_check(rego_arena *arena, const document_vector *documents, sync_report *report,
                rego_diagnostics *diagnostics)
{
    *report = (sync_report){0};
    size_t errors_before = diagnostics->error_count;
    sync_checker checker = {.arena = arena, .report = report, .diagnostics = diagnostics};
    VECTOR_EACH(document, documents)
        take_document(&checker, document);
    find_synced(&checker);
    if (diagnostics->error_count > errors_before)
        return false;
    report->has_manifest = checker.manifest != NULL;
    if (checker.manifest)
        checker.served = texts_sorted(arena, &checker.manifest->names);
    sort_templates(arena, checker.templates.items, checker.templates.count);
    VECTOR_EACH(template, &checker.templates) {
        if (template != checker.templates.items && !compare_templates(template - 1, template))
            continue;
        report->template_count++;
        VECTOR_EACH(alternatives, &((const stated_needs *)*template)->requirements)
            check_requirement(&checker, *template, alternatives);
    }
    return true;
}
