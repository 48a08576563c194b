#include "engine/review/manifest.h"

#include "engine/object/as_sent.h"
#include "engine/policy/schema.h"

static rego_text key_of(rego_arena *arena, rego_text group, rego_text version, rego_text kind)
{
    return text_of(arena_format(arena, "%.*s/%.*s/%.*s", TEXT_ARGUMENTS(group), TEXT_ARGUMENTS(version),
                                TEXT_ARGUMENTS(kind)));
}

/* Each is also entered with no version, since scope and plural hold for versions that are not known. */
static void add_kinds(manifest_destination *destination, kind_vector kinds)
{
    VECTOR_EACH(kind, &kinds) {
        *table_slot(&destination->kinds, key_of(destination->arena, kind->group, kind->version, kind->name)) =
            kind;
        *table_slot(&destination->kinds, key_of(destination->arena, kind->group, TEXT(""), kind->name)) =
            kind;
    }
}

manifest_destination *destination_new(rego_arena *arena, rego_text namespace_name, rego_value user)
{
    manifest_destination *destination = ARENA_NEW(arena, manifest_destination);
    *destination = (manifest_destination){arena, {.arena = arena}, namespace_name, user};
    add_kinds(destination, known_kinds_built_in(arena));
    return destination;
}

void destination_add_definition(manifest_destination *destination, rego_value definition)
{
    kind_vector kinds = {0};
    known_kinds_add_definition(destination->arena, &kinds, value_copy(destination->arena, definition));
    add_kinds(destination, kinds);
}

/* NULL if it is not known in any version. */
static const known_kind *find_kind(rego_arena *arena, const manifest_destination *destination,
                                   group_version_kind type)
{
    const known_kind *kind =
        table_get(&destination->kinds, key_of(arena, type.group, type.version, type.kind));
    return kind ? kind : table_get(&destination->kinds, key_of(arena, type.group, TEXT(""), type.kind));
}

rego_text destination_plural(rego_arena *arena, const manifest_destination *destination,
                             group_version_kind type)
{
    const known_kind *kind = find_kind(arena, destination, type);
    return kind ? kind->plural : TEXT("");
}

bool object_is_manifest(rego_value object)
{
    return !object_metadata(object, "uid").length && !object_is_admission_review(object);
}

static rego_value as_custom_resource(rego_arena *arena, const known_kind *kind, rego_value object)
{
    rego_value schema = kind->shape.schema;
    if (schema.kind == VALUE_OBJECT)
        object = schema_apply_defaults(arena, schema, schema_prune(arena, schema, object));
    if (kind->traits & KIND_OWNS_STATUS)
        object = object_with(arena, object, "status", value_undefined());
    return object_with(arena, object, "metadata.generation", value_integer(1));
}

/* Of a kind whose CRD is not given, only the name can tell. */
static bool is_namespaced(const known_kind *kind, rego_value manifest)
{
    if (kind)
        return kind->traits & KIND_NAMESPACED;
    return object_metadata(manifest, "namespace").length ||
           !text_starts_with(object_type(manifest).kind, TEXT("Cluster"));
}

/* In its namespace, and as a CRD would have it. */
static rego_value as_placed(rego_arena *arena, const manifest_destination *destination,
                            const known_kind *kind, rego_value object)
{
    rego_text fallback = destination->namespace_name.length ? destination->namespace_name : TEXT("default");
    if (!is_namespaced(kind, object))
        object = object_with(arena, object, "metadata.namespace", value_undefined());
    else if (object_field_is_empty(value_at(object, "metadata.namespace")))
        object = object_with(arena, object, "metadata.namespace", value_string(fallback));
    if (kind && (kind->traits & KIND_CUSTOM) && text_equal(kind->version, object_type(object).version))
        object = as_custom_resource(arena, kind, object);
    return object;
}

rego_value manifest_as_decoded(rego_arena *arena, const review_subject *subject)
{
    const known_kind *kind = find_kind(arena, subject->destination, subject->type);
    rego_value placed = as_placed(arena, subject->destination, kind, subject->manifest);
    return object_as_decoded(arena, object_with(arena, placed, "metadata.namespace",
                                                value_at(subject->object, "metadata.namespace")));
}

/* An API server decodes a patched object afresh, so that no two of its parts share anything. */
rego_value manifest_after_mutation(rego_arena *arena, const review_subject *subject, rego_value mutated)
{
    const known_kind *kind = find_kind(arena, subject->destination, subject->type);
    return object_as_sent(arena, as_placed(arena, subject->destination, kind, value_copy(arena, mutated)));
}

review_subject subject_of_manifest(rego_arena *arena, const manifest_destination *destination,
                                   rego_value manifest)
{
    const known_kind *kind = find_kind(arena, destination, object_type(manifest));
    review_subject subject =
        subject_of_creation(arena, object_as_sent(arena, as_placed(arena, destination, kind, manifest)),
                            destination->user, kind ? kind->plural : TEXT(""));
    subject.manifest = manifest;
    subject.destination = destination;
    subject.is_unplaced = subject.namespace_name.length && !destination->namespace_name.length &&
                          !object_metadata(manifest, "namespace").length;
    return subject;
}
