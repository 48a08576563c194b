/* What a place may hold: its types, its enum, and whether it may be missing. */
#include "engine/lint/places.h"
#include "engine/object/known_fields.h"
#include "rego/builtins/builtin.h"

unsigned shape_kinds(value_shape shape)
{
    switch (shape_form_of(shape)) {
    case FORM_SCALAR:
        return shape_scalar_kind(shape) ? 1U << shape_scalar_kind(shape) : T_STRING | T_NUMBER;
    case FORM_LIST:
        return T_ARRAY;
    case FORM_MAP:
    case FORM_RECORD:
        return T_OBJECT;
    case FORM_ANY:
        break;
    }
    return value_is_text(value_field(shape.schema, "type"), "object") ? T_OBJECT : T_ANY;
}

unsigned place_kinds(const input_place *place)
{
    if (place->is_resource)
        return T_OBJECT;
    unsigned kinds = 0;
    VECTOR_EACH(shape, &place->shapes)
        kinds |= shape_kinds(*shape);
    return kinds;
}

static bool add_schema_values(rego_arena *arena, const input_place *place, value_vector *values)
{
    VECTOR_EACH(shape, &place->shapes) {
        rego_value listed = value_field(shape->schema, "enum");
        if (listed.kind != VALUE_ARRAY)
            return false;
        for (size_t i = 0; i < listed.length; i++)
            VECTOR_PUSH(arena, values, listed.items[i]);
    }
    return true;
}

static bool add_built_in_values(rego_arena *arena, const input_place *place, value_vector *values)
{
    const input_place *field = place->is_each ? place->parent : place;
    if (!field->parent || place_kinds(place) != T_STRING || (place->is_each && place_kinds(field) != T_ARRAY))
        return false;
    value_shape inner;
    VECTOR_EACH(holder, &field->parent->shapes)
        if (shape_member(*holder, field->name, &inner) &&
            !known_field_values(arena, *holder, field->name, values))
            return false;
    return true;
}

value_vector place_values(const place_tree *tree, input_place *place)
{
    if (place->knows_values)
        return place->values;
    place->knows_values = true;
    rego_arena *arena = tree->linter->scratch;
    value_vector declared = {0}, built_in = {0};
    if (place == place_find(tree->input, "review.operation")) {
        for (const char *const *name = WORDS("CREATE", "UPDATE", "DELETE", "CONNECT"); *name; name++)
            VECTOR_PUSH(arena, &place->values, value_string(text_of(*name)));
    } else if (add_schema_values(arena, place, &declared)) {
        place->values = declared;
    } else if (add_built_in_values(arena, place, &built_in)) {
        place->values = built_in;
    }
    return place->values;
}

/* Whether an API server fills the place in. `record` goes in as the resource's, and comes out as its own. */
static bool is_filled_in(const input_place *place, const server_record **record)
{
    if (place->is_resource)
        return true;
    (void)is_filled_in(place->parent, record);
    return !place->is_each && server_field_is_certain(*record, place->name, record);
}

/* A PodTemplate has its `template` where a ReplicationController's spec has, and with the same defaults. */
const server_record *kind_server_record(rego_arena *arena, const known_kind *kind)
{
    bool is_template = !kind->group.length && text_is(kind->name, "PodTemplate");
    const char *api_version = arena_format(arena, "%.*s%s%.*s", TEXT_ARGUMENTS(kind->group),
                                           kind->group.length ? "/" : "", TEXT_ARGUMENTS(kind->version));
    rego_member type[] = {
        {VALUE_TEXT("apiVersion"), value_string(text_of(api_version))},
        {VALUE_TEXT("kind"), value_string(is_template ? TEXT("ReplicationController") : kind->name)}};
    const server_record *record = server_record_of(value_sorted_object(type, COUNT_OF(type)));
    if (is_template)
        (void)server_field_is_certain(record, TEXT("spec"), &record);
    return record;
}

bool is_pod_of_template(value_shape holder, rego_text name)
{
    return text_is(holder.type, "PodTemplate") && text_is(name, "template");
}

/* The defaults are known for only some of the built-in kinds. */
static bool has_no_default(const place_tree *tree, const input_place *place, const input_place *resource)
{
    bool is_known = false;
    VECTOR_EACH(kind, &tree->linter->kinds) {
        bool is_possible = kind == place->owner;
        VECTOR_EACH(shape, &resource->shapes)
            is_possible |= shape->type.length && text_equal(shape->type, kind->shape.type);
        const server_record *record = is_possible ? kind_server_record(tree->linter->scratch, kind) : NULL;
        is_known |= record != NULL;
        if (record && is_filled_in(place, &record))
            return false;
    }
    return is_known;
}

static bool is_optional(const place_tree *tree, const input_place *place)
{
    const input_place *holder = place->parent;
    const input_place *resource = holder;
    while (resource && !resource->is_resource)
        resource = resource->parent;
    if (!resource || place_has_form(holder, FORM_LIST) || place_has_form(holder, FORM_ANY))
        return false;
    if (holder == resource)
        return !words_include(WORDS("apiVersion", "kind", "metadata", "spec", "status", "_"), place->name) &&
               !shape_requires(holder->shapes.items[0], place->name) &&
               !is_pod_of_template(holder->shapes.items[0], place->name);
    if (holder->parent == resource && text_is(holder->name, "metadata"))
        return !words_include(WORDS("name", "namespace", "uid", "creationTimestamp"), place->name);
    bool is_built_in = false;
    VECTOR_EACH(shape, &holder->shapes) {
        if (shape_requires(*shape, place->name))
            return false;
        is_built_in |= shape->type.length && shape_form_of(*shape) == FORM_RECORD;
    }
    return !is_built_in || has_no_default(tree, place, resource);
}

bool place_is_optional(const place_tree *tree, input_place *place)
{
    if (!place->knows_presence)
        place->is_optional = is_optional(tree, place);
    place->knows_presence = true;
    return place->is_optional;
}

static bool tests_unmatched_kind(const place_tree *tree, const char *path)
{
    const input_place *place = place_find(tree->input, path);
    for (size_t i = 0; place && i < place->compared.count; i++) {
        bool is_matched = false;
        VECTOR_EACH(kind, &tree->matched)
            is_matched |= text_equal((*kind)->name, value_text(place->compared.items[i]));
        if (!is_matched)
            return true;
    }
    return false;
}

bool place_is_certain(const place_tree *tree, const input_place *place)
{
    if (place->realm != REALM_OBJECT || place->is_resource)
        return true;
    const input_place *field = place;
    while (!field->parent->is_resource)
        field = field->parent;
    if (words_include(WORDS("apiVersion", "kind", "metadata"), field->name))
        return true;
    return !tree->matches_any && !tree->matches_retired && !place->owner &&
           !tests_unmatched_kind(tree, "review.kind.kind") &&
           !tests_unmatched_kind(tree, "review.object.kind");
}
