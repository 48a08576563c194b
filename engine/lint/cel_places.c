/* The places that CEL reads, the facts that tests establish about them, and the values that hold them. */
#include "engine/lint/cel_private.h"
#include "engine/object/known_fields.h"

/* Facts. */

bool facts_include(const presence_fact *known, const cel_place *wanted)
{
    for (; known; known = known->next)
        if (known->present == wanted)
            return true;
    return false;
}

const presence_fact *facts_with(cel_follower *state, const presence_fact *known, const cel_place *present)
{
    state->steps++;
    return facts_include(known, present)
               ? known
               : arena_copy(state->arena, &(presence_fact){present, known}, 1, sizeof(presence_fact));
}

const presence_fact *facts_join(cel_follower *state, const presence_fact *known, const presence_fact *more)
{
    for (; more; more = more->next)
        known = facts_with(state, known, more->present);
    return known;
}

const presence_fact *facts_in_common(cel_follower *state, const presence_fact *left,
                                     const presence_fact *right)
{
    const presence_fact *common = NULL;
    for (; left; left = left->next)
        common = facts_include(right, left->present) ? facts_with(state, common, left->present) : common;
    return common;
}

/* Places. */

/* Validation demands these, or a default that depends on other fields supplies them. */
static bool is_always_given(const cel_place *holder, value_shape shape, rego_text name)
{
    if (holder->is_resource)
        return words_include(WORDS("apiVersion", "kind", "metadata", "spec"), name) ||
               is_pod_of_template(shape, name);
    if (holder->parent && holder->parent->is_resource && text_is(holder->name, "metadata"))
        return words_include(WORDS("name", "namespace", "uid", "creationTimestamp"), name);
    return shape_requires(shape, name);
}

static void add_member_shape(const cel_follower *state, cel_place *member, known_shape outer)
{
    const cel_place *holder = member->parent;
    known_shape inner = {.record = outer.record};
    bool is_certain = true;
    if (!member->name.bytes) {
        inner.shape = shape_item(outer.shape);
    } else if (holder->is_resource && words_include(WORDS("apiVersion", "kind", "metadata"), member->name)) {
        inner =
            (known_shape){text_is(member->name, "metadata") ? SHAPE("ObjectMeta") : SHAPE("string"), NULL};
    } else if (!shape_member(outer.shape, member->name, &inner.shape)) {
        member->lacking_type = outer.shape.type;
        return;
    } else if (shape_form_of(outer.shape) == FORM_RECORD) {
        is_certain = server_field_is_certain(outer.record, member->name, &inner.record) ||
                     is_always_given(holder, outer.shape, member->name);
    } else {
        is_certain = shape_form_of(outer.shape) == FORM_ANY; /* Nothing is known, so nothing is said. */
    }
    member->is_certain |= is_certain;
    VECTOR_EACH(each, &member->shapes)
        if (each->record == inner.record && text_equal(each->shape.type, inner.shape.type) &&
            value_identical(each->shape.schema, inner.shape.schema))
            return;
    VECTOR_PUSH(state->arena, &member->shapes, inner);
}

/* It returns the same place each time. */
static cel_place *cel_member_place(cel_follower *state, cel_place *holder, rego_text name)
{
    state->steps += holder->members.count / 8;
    VECTOR_EACH(known, &holder->members)
        if (!(*known)->name.bytes == !name.bytes && text_equal((*known)->name, name))
            return *known;
    cel_place *member = ARENA_NEW(state->arena, cel_place);
    *member = (cel_place){holder, name, .is_parameter = holder->is_parameter,
                          .is_open = holder->is_open && !(holder->is_resource && text_is(name, "metadata"))};
    VECTOR_EACH(outer, &holder->shapes)
        add_member_shape(state, member, *outer);
    VECTOR_PUSH(state->arena, &holder->members, member);
    return member;
}

cel_place *cel_resource_place(const cel_follower *state, const cel_subject *subject)
{
    cel_place *root = ARENA_NEW(state->arena, cel_place);
    *root = (cel_place){.is_resource = true, .is_open = subject->is_open || !subject->kinds.count};
    VECTOR_EACH(kind, &subject->kinds) {
        VECTOR_PUSH(state->arena, &root->shapes, {(*kind)->shape, kind_server_record(state->arena, *kind)});
        VECTOR_EACH(other, &subject->kinds)
            root->has_versions |= *other != *kind && text_equal((*other)->name, (*kind)->name);
    }
    if (root->is_open)
        VECTOR_PUSH(state->arena, &root->shapes, {SHAPE("any"), NULL});
    return root;
}

abstract_value abstract_at(const cel_follower *state, cel_place *where)
{
    abstract_value value = {.is_exact = where != NULL};
    if (where)
        VECTOR_PUSH(state->arena, &value.places, where);
    return value;
}

abstract_value abstract_either(cel_follower *state, abstract_value left, abstract_value right)
{
    abstract_value joined = {.of_items = facts_join(state, left.of_items, right.of_items),
                             .is_optional = left.is_optional || right.is_optional,
                             .is_exact = left.is_exact && right.is_exact};
    for (const abstract_value *side = &left; side; side = side == &left ? &right : NULL) {
        state->steps += side->places.count + side->items.count + side->defaults.count;
        VECTOR_EACH(each, &side->defaults)
            VECTOR_PUSH(state->arena, &joined.defaults, *each);
        VECTOR_EACH(each, &side->places)
            VECTOR_PUSH(state->arena, &joined.places, *each);
        VECTOR_EACH(each, &side->items)
            VECTOR_PUSH(state->arena, &joined.items, *each);
    }
    return joined;
}

abstract_value abstract_step(cel_follower *state, abstract_value holder, rego_text name)
{
    abstract_value found = {.is_optional = holder.is_optional, .is_exact = holder.is_exact};
    VECTOR_EACH(each, &holder.places)
        VECTOR_PUSH(state->arena, &found.places, cel_member_place(state, *each, name));
    for (size_t i = 0; !name.bytes && i < holder.items.count; i++)
        VECTOR_PUSH(state->arena, &found.places, holder.items.items[i]);
    return found;
}

bool cel_is_objects_field(const cel_follower *state, const cel_place *own, const char *name)
{
    return own->parent == state->inputs[CEL_OBJECT] && text_is(own->name, name);
}
