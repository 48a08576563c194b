/* Values are immutable, so a walk rebuilds just the collections above what it changes. */
#include "engine/review/mutation_private.h"

typedef struct {
    mutation_state *state;
    rego_arena *arena;
    const policy_mutator *mutator;
    size_t index;
    const char *error;
} mutator_walk;

static const char *shape_name(value_kind kind)
{
    static const char *const names[] = {
        [VALUE_BOOLEAN] = "a boolean", [VALUE_NUMBER] = "a number", [VALUE_STRING] = "a string",
        [VALUE_ARRAY] = "a list",      [VALUE_OBJECT] = "a map",    [VALUE_SET] = "a string"};
    return names[kind];
}

/* False, after an error, unless what the first `depth` steps lead to is absent or of that kind. */
static bool expect(mutator_walk *walk, size_t depth, rego_value found, value_kind kind)
{
    if (found.kind <= VALUE_NULL || found.kind == kind || (kind == VALUE_STRING && is_placeholder(found)))
        return true;
    rego_buffer path = {.arena = walk->arena};
    location_write(&path, &walk->mutator->location, depth);
    if (!walk->error)
        walk->error = arena_format(walk->arena, "it needs %s at %s, and the object has %s there",
                                   shape_name(kind), buffer_string(&path), shape_name(found.kind));
    return false;
}

/* The end of the location. Each of these gives `current` if there is nothing to write. */

static rego_value make_placeholder(rego_arena *arena, rego_value index, rego_value key)
{
    rego_value items[] = {index, key};
    return value_sorted_set(arena_copy(arena, items, COUNT_OF(items), sizeof *items), COUNT_OF(items));
}

static rego_text text_or_key(rego_value current)
{
    return value_text(is_placeholder(current) ? placeholder_key(current) : current);
}

static rego_value ask_later(mutator_walk *walk, rego_value current)
{
    rego_text user = walk->state->input->user;
    bool asks_for_user = walk->mutator->external.asks_for_user;
    if (asks_for_user && !user.length)
        walk->error = "it asks about the user, and none is given (--as)";
    if (!asks_for_user && !expect(walk, walk->mutator->location.count, current, VALUE_STRING))
        return current;
    walk->state->has_placeholders = true;
    return make_placeholder(walk->arena, value_integer((int64_t)walk->index),
                            value_string(asks_for_user ? user : text_or_key(current)));
}

static rego_value assigned_value(mutator_walk *walk, rego_value current)
{
    switch (walk->mutator->source) {
    case FROM_NAME:
        return value_string(walk->state->facts.name);
    case FROM_NAMESPACE:
        return value_string(walk->state->input->namespace_name);
    case FROM_PROVIDER:
        return ask_later(walk, current);
    default:
        return walk->mutator->value;
    }
}

/* If a Provider is yet to be asked about the image, it is asked about the new one. */
static rego_value assigned_image(mutator_walk *walk, rego_value current)
{
    if (!expect(walk, walk->mutator->location.count, current, VALUE_STRING))
        return current;
    image_parts parts = image_split(text_or_key(current)), given = walk->mutator->image;
    parts.domain = given.domain.length ? given.domain : parts.domain;
    parts.path = given.path.length ? given.path : parts.path;
    parts.tag = given.tag.length ? given.tag : parts.tag;
    if (!parts.path.length)
        return current;
    rego_value image = value_string(image_join(walk->arena, parts));
    return is_placeholder(current) ? make_placeholder(walk->arena, current.items[0], image) : image;
}

static rego_value merged_list(mutator_walk *walk, rego_value current)
{
    rego_value wanted = walk->mutator->value, as_set = walk->mutator->as_set;
    if (current.kind != VALUE_ARRAY)
        return wanted;
    bool *is_there = ARENA_ZEROED(walk->arena, bool, as_set.length);
    value_vector items = {0};
    VECTOR_RESERVE(walk->arena, &items, (size_t)current.length + wanted.length);
    for (size_t i = 0; i < (size_t)current.length + wanted.length; i++) {
        rego_value item = i < current.length ? current.items[i] : wanted.items[i - current.length];
        size_t position = value_position(as_set, item);
        bool is_wanted = position < as_set.length && value_equal(as_set.items[position], item);
        if (i < current.length || !is_there[position])
            VECTOR_PUSH(walk->arena, &items, item);
        if (is_wanted)
            is_there[position] = true;
    }
    return items.count == current.length ? current : value_array(items.items, items.count);
}

static rego_value pruned_list(mutator_walk *walk, rego_value current)
{
    value_vector items = {0};
    for (size_t i = 0; i < value_count(current); i++)
        if (!value_is_defined(value_get(walk->mutator->as_set, current.items[i])))
            VECTOR_PUSH(walk->arena, &items, current.items[i]);
    return items.count == value_count(current) ? current : value_array(items.items, items.count);
}

static rego_value write_at_end(mutator_walk *walk, rego_value current)
{
    const policy_mutator *mutator = walk->mutator;
    if (mutator->write == WRITE_VALUE || mutator->write == WRITE_IMAGE) {
        rego_value written = (mutator->write == WRITE_VALUE ? assigned_value : assigned_image)(walk, current);
        return value_equal(written, current) ? current : written;
    }
    if (!expect(walk, mutator->location.count, current, VALUE_ARRAY))
        return current;
    budget_tick(value_count(current) + mutator->value.length);
    return (mutator->write == WRITE_MERGE ? merged_list : pruned_list)(walk, current);
}

/* The way there. */

static rego_value write_from(mutator_walk *walk, size_t depth, rego_value current);

static bool passes_test(const mutator_walk *walk, size_t depth, bool exists)
{
    return walk->mutator->tests[depth] != (exists ? TEST_MUST_NOT_EXIST : TEST_MUST_EXIST);
}

static rego_value write_in_field(mutator_walk *walk, size_t depth, rego_value object)
{
    rego_value name = walk->mutator->location.items[depth].name;
    rego_value before = object.kind == VALUE_OBJECT ? value_get(object, name) : value_undefined();
    if (!passes_test(walk, depth, before.kind > VALUE_NULL))
        return object;
    rego_value after = write_from(walk, depth + 1, before);
    return value_identical(after, before) ? object : value_with(walk->arena, object, name, after);
}

static rego_value append_item(mutator_walk *walk, size_t depth, rego_value list)
{
    const location_step *step = &walk->mutator->location.items[depth];
    rego_value bare = value_with(walk->arena, value_undefined(), step->name, step->key);
    bool is_last = depth + 1 == walk->mutator->location.count;
    rego_value item = is_last ? walk->mutator->value : write_from(walk, depth + 1, bare);
    if (value_identical(item, bare))
        return list;
    size_t count = value_count(list);
    rego_value *items = ARENA_ARRAY(walk->arena, rego_value, count + 1);
    for (size_t i = 0; i < count; i++)
        items[i] = list.items[i];
    items[count] = item;
    return value_array(items, count + 1);
}

static rego_value write_in_items(mutator_walk *walk, size_t depth, rego_value list)
{
    const location_step *step = &walk->mutator->location.items[depth];
    bool is_last = depth + 1 == walk->mutator->location.count, found = false;
    rego_value *changed = NULL;
    for (size_t i = 0; i < value_count(list) && !(found && is_last); i++) {
        if (!step_selects(step, list.items[i]))
            continue;
        found = true;
        rego_value after =
            passes_test(walk, depth, true) ? write_from(walk, depth + 1, list.items[i]) : list.items[i];
        if (value_identical(after, list.items[i]))
            continue;
        changed = changed ? changed : arena_copy(walk->arena, list.items, list.length, sizeof *changed);
        changed[i] = after;
    }
    budget_tick(value_count(list));
    if (changed)
        return value_array(changed, list.length);
    return found || step->kind == STEP_EVERY_ITEM || !passes_test(walk, depth, false)
               ? list
               : append_item(walk, depth, list);
}

/* `current` is what the steps before `depth` lead to. A null is as absent as undefined is. */
static rego_value write_from(mutator_walk *walk, size_t depth, rego_value current)
{
    budget_tick(4);
    if (depth == walk->mutator->location.count)
        return write_at_end(walk, current);
    if (walk->mutator->location.items[depth].kind == STEP_FIELD)
        return expect(walk, depth, current, VALUE_OBJECT) ? write_in_field(walk, depth, current) : current;
    return expect(walk, depth, current, VALUE_ARRAY) ? write_in_items(walk, depth, current) : current;
}

rego_value mutation_write(mutation_state *state, size_t index, rego_value object)
{
    mutator_walk walk = {state, state->arena, state->mutators.items[index], index, NULL};
    rego_value written = write_from(&walk, 0, object);
    if (!walk.error)
        return written;
    mutation_fail(state, walk.mutator, false, walk.error);
    return object;
}
