#include "rego/value/patch.h"

#include "rego/base/buffer.h"
#include "rego/value/number.h"

const char *const patch_operation_names[] = {"add", "replace", "test", "move", "copy", "remove", NULL};

patch_operation patch_operation_named(rego_text name)
{
    int index = words_find(patch_operation_names, name);
    return index < 0 ? PATCH_UNKNOWN : (patch_operation)index;
}

static rego_value unescape_key(rego_arena *arena, rego_text key)
{
    if (!memchr(key.bytes, '~', key.length))
        return value_string(key);
    rego_buffer out = {.arena = arena};
    for (size_t i = 0; i < key.length; i++) {
        char byte = key.bytes[i];
        if (byte == '~' && i + 1 < key.length && (key.bytes[i + 1] == '0' || key.bytes[i + 1] == '1'))
            byte = key.bytes[++i] == '0' ? '~' : '/';
        buffer_append_byte(&out, byte);
    }
    return value_string(buffer_text(&out));
}

rego_value patch_read_pointer(rego_arena *arena, rego_text text)
{
    budget_tick(text.length);
    size_t start = 0;
    while (start < text.length && text.bytes[start] == '/')
        start++;
    value_vector keys = {0};
    while (text.length && start <= text.length) {
        size_t end = size_min(text_find(text, TEXT("/"), start), text.length);
        VECTOR_PUSH(arena, &keys, unescape_key(arena, text_slice(text, start, end)));
        start = end + 1;
    }
    return value_array(keys.items, keys.count);
}

/* Below, undefined stands for a path that leads nowhere, and spreads to the result. */

/* What `key` names in `collection`: for an array, an index, where "-" is the place after the last item. */
static rego_value resolve_key(rego_value collection, rego_value key)
{
    if (collection.kind != VALUE_ARRAY)
        return key;
    if (value_is_text(key, "-"))
        return value_integer(collection.length);
    return key.kind == VALUE_STRING ? number_parse(value_text(key)) : key;
}

static rego_value look_up(rego_value document, rego_value path)
{
    budget_tick(path.length);
    for (size_t i = 0; i < path.length; i++)
        document = value_get(document, resolve_key(document, path.items[i]));
    return document;
}

/* A copy of an array or a set with `removed` items at `index` dropped, and any `added` put there. */
static rego_value splice(rego_arena *arena, rego_value list, size_t index, size_t removed, rego_value added)
{
    rego_value *items = ARENA_ARRAY(arena, rego_value, (size_t)list.length + 1);
    size_t count = 0;
    for (size_t i = 0; i <= list.length; i++) {
        if (i == index && value_is_defined(added))
            items[count++] = added;
        if (i < list.length && (i < index || i >= index + removed))
            items[count++] = list.items[i];
    }
    return list.kind == VALUE_SET ? value_set(arena, items, count) : value_array(items, count);
}

/* Sets the item at `key`, or with undefined removes it. To `insert` is to need no item there. */
static rego_value change(rego_arena *arena, rego_value collection, rego_value key, rego_value item,
                         bool insert)
{
    budget_tick(value_count(collection));
    if (!insert && !value_is_defined(value_get(collection, key)))
        return value_undefined();
    if (collection.kind == VALUE_OBJECT)
        return value_with(arena, collection, key, item);
    if (collection.kind == VALUE_ARRAY && number_is_small(key) && key.integer >= 0 &&
        key.integer <= collection.length)
        return splice(arena, collection, (size_t)key.integer, !insert, item);
    if (collection.kind != VALUE_SET || (insert && !value_equal(key, item)))
        return value_undefined();
    size_t index = 0;
    while (index < collection.length && !value_equal(collection.items[index], key))
        index++;
    return splice(arena, collection, index, 1, item);
}

/* Adds `item` at the path, or with undefined removes what is there. The path has a key at `depth`. */
static rego_value edit(rego_arena *arena, rego_value document, rego_value path, size_t depth, rego_value item)
{
    rego_value key = resolve_key(document, path.items[depth]);
    if (depth + 1 == path.length)
        return change(arena, document, key, item, value_is_defined(item));
    rego_value inner = value_get(document, key);
    if (value_is_defined(inner))
        inner = edit(arena, inner, path, depth + 1, item);
    return value_is_defined(inner) ? change(arena, document, key, inner, false) : inner;
}

static rego_value add_at(rego_arena *arena, rego_value document, rego_value path, rego_value item)
{
    return path.length && value_is_defined(item) ? edit(arena, document, path, 0, item) : item;
}

static rego_value remove_at(rego_arena *arena, rego_value document, rego_value path)
{
    return path.length ? edit(arena, document, path, 0, value_undefined()) : value_undefined();
}

rego_value patch_apply(rego_arena *arena, rego_value document, patch_step step)
{
    rego_value item = patch_takes_source(step.operation) ? look_up(document, step.value) : step.value;
    switch (step.operation) {
    case PATCH_ADD:
    case PATCH_COPY:
        return add_at(arena, document, step.path, item);
    case PATCH_REPLACE:
        return add_at(arena, remove_at(arena, document, step.path), step.path, item);
    case PATCH_MOVE:
        return add_at(arena, remove_at(arena, document, step.value), step.path, item);
    case PATCH_REMOVE:
        return remove_at(arena, document, step.path);
    case PATCH_TEST:
        return value_equal(look_up(document, step.path), item) ? document : value_undefined();
    default:
        return value_undefined();
    }
}

rego_value patch_merge(rego_arena *arena, rego_value target, rego_value patch)
{
    if (patch.kind != VALUE_OBJECT)
        return patch.kind == VALUE_NULL ? value_undefined() : patch;
    if (target.kind != VALUE_OBJECT)
        target = value_empty(VALUE_OBJECT);
    for (size_t i = 0; i < patch.length; i++) {
        rego_value key = patch.members[i].key;
        target = value_with(arena, target, key,
                            patch_merge(arena, value_get(target, key), patch.members[i].value));
    }
    return target;
}
