#include "engine/lint/places.h"

#include <ctype.h>

enum { MANY_MEMBERS = 32 };

static void note_matched(place_tree *tree, const rule_scope *match)
{
    tree->matches_any |= !match->kinds.count;
    VECTOR_EACH(entry, &match->kinds) {
        tree->matches_any |= !entry->kinds.count && !entry->groups.count;
        tree->matches_unknown |= match_names_unknown_kind(tree->linter, entry);
    }
}

static bool is_matched(const linted_template *linted, const known_kind *kind)
{
    VECTOR_EACH(each, &linted->constraints)
        if (scope_has_kind(&each->constraint->rule.scope, kind->group, kind->name))
            return true;
    return !linted->constraints.count;
}

static input_place *new_root(rego_arena *arena, rego_text name, place_realm realm, value_shape shape)
{
    input_place *root = ARENA_NEW(arena, input_place);
    *root = (input_place){.name = name, .realm = realm};
    shapes_add(arena, &root->shapes, shape);
    return root;
}

place_tree places_start(policy_linter *linter, const linted_template *linted)
{
    rego_arena *arena = linter->scratch;
    place_tree tree = {
        .linter = linter,
        .linted = linted,
        .input = new_root(arena, TEXT("input"), REALM_INPUT, SHAPE("policy.Input")),
        .inventory = new_root(arena, TEXT("data.inventory"), REALM_INVENTORY, SHAPE("policy.Inventory")),
        .matches_any = !linted->constraints.count,
    };
    VECTOR_EACH(each, &linted->constraints)
        note_matched(&tree, &each->constraint->rule.scope);
    VECTOR_EACH(kind, &linter->kinds) {
        /* What is left open is checked against the kinds whose fields are known. */
        if (!is_matched(linted, kind) || (tree.matches_any && shape_form_of(kind->shape) == FORM_ANY))
            continue;
        VECTOR_PUSH(arena, &tree.matched, kind);
        tree.matches_retired |= (kind->traits & KIND_RETIRED) != 0;
    }
    tree.matches_unknown |= !tree.matched.count;
    return tree;
}

/* Every resource has these, whatever its schema says. */
static bool standard_member(rego_text name, value_shape *shape)
{
    *shape = text_is(name, "metadata") ? SHAPE("ObjectMeta") : SHAPE("string");
    return text_is(name, "metadata") || text_is(name, "kind") || text_is(name, "apiVersion");
}

static void add_member_shapes(rego_arena *arena, shape_vector *into, const shape_vector *from, rego_text name)
{
    value_shape inner;
    VECTOR_EACH(shape, from)
        if (shape_member(*shape, name, &inner))
            shapes_add(arena, into, inner);
}

static void add_inner_shapes(rego_arena *arena, shape_vector *into, const shape_vector *from)
{
    VECTOR_EACH(shape, from) {
        shape_form form = shape_form_of(*shape);
        if (form != FORM_SCALAR && (form != FORM_RECORD || shape_is_open(*shape)))
            shapes_add(arena, into, shape_item(*shape));
        shape_field field;
        for (size_t cursor = 0; shape_next_field(*shape, &cursor, &field);)
            shapes_add(arena, into, field.shape);
    }
}

/* What the place would be in other resources. What could hold anything shows nothing, and is left out. */
static shape_vector shapes_elsewhere(rego_arena *arena, const input_place *place, shape_vector outer)
{
    shape_vector shapes = {0};
    if (place->is_each) {
        add_inner_shapes(arena, &shapes, &outer);
        return shapes;
    }
    value_shape inner;
    VECTOR_EACH(shape, &outer)
        if (shape_member(*shape, place->name, &inner) && shape_form_of(*shape) == FORM_RECORD &&
            !shape_is_open(*shape))
            shapes_add(arena, &shapes, inner);
    return shapes;
}

static shape_vector shapes_in_kind(rego_arena *arena, const input_place *place, known_kind *kind)
{
    if (place->is_resource)
        return (shape_vector){&kind->shape, 1, 1};
    return shapes_elsewhere(arena, place, shapes_in_kind(arena, place->parent, kind));
}

static shape_vector shapes_in_any_kind(place_tree *tree, input_place *place)
{
    rego_arena *arena = tree->linter->scratch;
    if (place->knows_elsewhere)
        return place->elsewhere;
    place->knows_elsewhere = true;
    if (!place->is_resource)
        return place->elsewhere = shapes_elsewhere(arena, place, shapes_in_any_kind(tree, place->parent));
    VECTOR_EACH(kind, &tree->linter->kinds)
        if (shape_form_of(kind->shape) == FORM_RECORD)
            VECTOR_PUSH(arena, &place->elsewhere, kind->shape);
    return place->elsewhere;
}

/* A template may serve more kinds than its constraints match, and is followed into those too. */
static void borrow_from_other_kinds(place_tree *tree, input_place *place)
{
    if (place->is_each || !place_has_form(place->parent, FORM_RECORD))
        return;
    place->shapes = shapes_in_any_kind(tree, place);
    VECTOR_EACH(kind, &tree->linter->kinds)
        if (place->shapes.count && (!place->owner || text_is(kind->name, "Deployment")) &&
            shapes_in_kind(tree->linter->scratch, place, kind).count)
            place->owner = kind;
}

static void start_parameters(place_tree *tree, input_place *place)
{
    rego_arena *arena = tree->linter->scratch;
    rego_value schema = tree->linted->template->parameters_schema;
    if (!value_is_defined(schema))
        schema = value_with(arena, schema, VALUE_TEXT("type"), VALUE_TEXT("object"));
    place->realm = REALM_PARAMETERS;
    shapes_add(arena, &place->shapes, (value_shape){.schema = schema});
    VECTOR_EACH(each, &tree->linted->constraints) {
        const document_node *given = node_field(node_field(each->node, "spec"), "parameters");
        if (given)
            VECTOR_PUSH(arena, &place->given, given);
    }
}

static void start_object(place_tree *tree, input_place *place)
{
    place->realm = REALM_OBJECT;
    place->is_resource = true;
    VECTOR_EACH(kind, &tree->matched)
        shapes_add(tree->linter->scratch, &place->shapes, (*kind)->shape);
    if (tree->matches_unknown)
        shapes_add(tree->linter->scratch, &place->shapes, SHAPE("any"));
}

/* `place` is an object of the inventory, below its apiVersion and its kind. */
static void start_stored_object(place_tree *tree, input_place *place)
{
    rego_arena *arena = tree->linter->scratch;
    rego_text api_version = place->parent->parent->name;
    place->is_resource = true;
    place->shapes.count = 0;
    VECTOR_EACH(kind, &tree->linter->kinds)
        if (text_equal(kind->name, place->parent->name) && !(kind->traits & KIND_RETIRED) &&
            text_is(api_version, arena_format(arena, "%.*s%s%.*s", TEXT_ARGUMENTS(kind->group),
                                              kind->group.length ? "/" : "", TEXT_ARGUMENTS(kind->version))))
            shapes_add(arena, &place->shapes, kind->shape);
    if (!place->shapes.count)
        shapes_add(arena, &place->shapes, SHAPE("any"));
}

static bool is_review(const input_place *place)
{
    return place->parent && !place->parent->parent && place->realm == REALM_INPUT;
}

static bool is_absent_in_audit(const input_place *parent, rego_text name)
{
    static const char *const absent[] = {"dryRun", "requestKind", "requestResource", "requestSubResource",
                                         "subResource"};
    static const char *const empty[] = {"oldObject", "options", "userInfo"};
    for (size_t i = 0; is_review(parent) && i < COUNT_OF(absent); i++)
        if (text_is(name, absent[i]))
            return true;
    for (size_t i = 0; parent->parent && is_review(parent->parent) && i < COUNT_OF(empty); i++)
        if (text_is(parent->name, empty[i]))
            return true;
    return parent->is_absent_in_audit;
}

static input_place *new_place(place_tree *tree, input_place *parent, rego_text name)
{
    input_place *place = ARENA_NEW(tree->linter->scratch, input_place);
    *place = (input_place){.parent = parent,
                           .name = name,
                           .realm = parent->realm,
                           .owner = parent->owner,
                           .is_absent_in_audit = is_absent_in_audit(parent, name)};
    return place;
}

static input_place *settle(place_tree *tree, input_place *place)
{
    place->is_missing = !place->shapes.count;
    if (place->is_missing) {
        place->owner = NULL;
        if (place->realm == REALM_OBJECT)
            borrow_from_other_kinds(tree, place);
    } else if (text_is(place->shapes.items[0].type, "policy.Object")) {
        start_stored_object(tree, place);
    }
    return place;
}

static input_place *find_member(const input_place *parent, rego_text name)
{
    if (parent->by_name.count)
        return table_get(&parent->by_name, name);
    VECTOR_EACH(member, &parent->members)
        if (text_equal((*member)->name, name))
            return *member;
    return NULL;
}

static void add_member(rego_arena *arena, input_place *parent, input_place *member)
{
    VECTOR_PUSH(arena, &parent->members, member);
    parent->by_name.arena = arena;
    for (size_t i = parent->by_name.count; parent->members.count > MANY_MEMBERS && i < parent->members.count;
         i++)
        *table_slot(&parent->by_name, parent->members.items[i]->name) = parent->members.items[i];
}

static bool is_resource_list(const input_place *place)
{
    return place->shapes.count == 1 && text_is(place->shapes.items[0].type, "{}scalar");
}

/* A legacy schema admits any parameter, and `limits` any name, but a near miss of a known one is a slip. */
static bool is_slip(const input_place *place)
{
    if (place->realm == REALM_PARAMETERS ? place->given.count > 0 : !is_resource_list(place->parent))
        return false;
    rego_text near = place_suggest(place->parent, place->name);
    return near.length && !text_equal(near, place->name);
}

input_place *place_member(place_tree *tree, input_place *parent, rego_text name)
{
    rego_arena *arena = tree->linter->scratch;
    input_place *place = find_member(parent, name);
    if (place)
        return place;
    place = new_place(tree, parent, name);
    add_member(arena, parent, place);
    VECTOR_EACH(given, &parent->given)
        if (node_member(*given, name))
            VECTOR_PUSH(arena, &place->given, node_member(*given, name));
    value_shape standard;
    if (parent == tree->input && text_is(name, "parameters"))
        start_parameters(tree, place);
    else if (is_review(parent) && (text_is(name, "object") || text_is(name, "oldObject")))
        start_object(tree, place);
    else if (parent->is_resource && standard_member(name, &standard))
        shapes_add(arena, &place->shapes, standard);
    else if (!is_slip(place))
        add_member_shapes(arena, &place->shapes, &parent->shapes, name);
    return settle(tree, place);
}

input_place *place_each(place_tree *tree, input_place *parent)
{
    rego_arena *arena = tree->linter->scratch;
    if (parent->each)
        return parent->each;
    input_place *place = parent->each = new_place(tree, parent, TEXT("_"));
    place->is_each = true;
    if (parent->is_resource || parent == tree->input || parent == tree->inventory || is_review(parent))
        shapes_add(arena, &place->shapes, SHAPE("any"));
    else
        add_inner_shapes(arena, &place->shapes, &parent->shapes);

    /* Which field of a record a variable picks is not known, so its values are not either. */
    VECTOR_EACH(given, &parent->given)
        for (size_t i = 0; !place_has_form(parent, FORM_RECORD) && i < value_count((*given)->value); i++)
            VECTOR_PUSH(arena, &place->given, node_at(*given, i));
    return settle(tree, place);
}

input_place *place_find(input_place *place, const char *dotted_path)
{
    while (place && *dotted_path) {
        size_t length = strcspn(dotted_path, ".");
        place = find_member(place, (rego_text){dotted_path, length});
        dotted_path += length + (dotted_path[length] == '.');
    }
    return place;
}

rego_text place_suggest(const input_place *place, rego_text name)
{
    static const char *const resources[] = {"cpu", "memory", "storage", "ephemeral-storage"};
    text_suggestion near = {.wanted = name};
    for (size_t i = 0; is_resource_list(place) && i < COUNT_OF(resources); i++)
        text_suggest(&near, text_of(resources[i]));
    shape_field field;
    VECTOR_EACH(shape, &place->shapes) {
        for (size_t cursor = 0; shape_next_field(*shape, &cursor, &field);) {
            if (text_equal(field.name, name))
                return name;
            text_suggest(&near, field.name);
        }
    }
    return near.best;
}

bool place_has_form(const input_place *place, shape_form form)
{
    VECTOR_EACH(shape, &place->shapes)
        if (shape_form_of(*shape) == form)
            return true;
    return false;
}

static void write_path(rego_buffer *out, const input_place *place)
{
    if (!place->parent) {
        buffer_append(out, place->name);
        return;
    }
    write_path(out, place->parent);
    bool is_word = place->name.length > 0;
    for (size_t i = 0; i < place->name.length; i++)
        is_word &= isalnum((unsigned char)place->name.bytes[i]) || place->name.bytes[i] == '_';
    buffer_format(out,
                  place->is_each ? "[%.*s]"
                  : is_word      ? ".%.*s"
                                 : "[\"%.*s\"]",
                  TEXT_ARGUMENTS(place->name));
}

const char *place_path(rego_arena *arena, const input_place *place)
{
    rego_buffer path = {.arena = arena};
    write_path(&path, place);
    return buffer_string(&path);
}
