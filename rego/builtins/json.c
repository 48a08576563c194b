/* Editing documents by path: json.filter, json.remove and json.patch. A path is an array of keys, or a
 * JSON pointer such as "a/0/b~1c". */
#include "rego/builtins/builtin.h"
#include "rego/value/number.h"
#include "rego/value/render.h"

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

/* An array of keys; or undefined, after recording the error. */
static rego_value read_path(builtin_call *call, rego_value path)
{
    if (path.kind == VALUE_ARRAY)
        return path;
    if (path.kind != VALUE_STRING)
        return builtin_type_error(call, "operand 2 must have paths that are strings or arrays but got %s",
                                  value_kind_name(path.kind));
    rego_text text = value_text(path);
    budget_tick(text.length);
    size_t start = 0;
    while (start < text.length && text.bytes[start] == '/')
        start++;
    value_vector keys = {0};
    while (text.length && start <= text.length) {
        size_t end = size_min(text_find(text, TEXT("/"), start), text.length);
        VECTOR_PUSH(call->arena, &keys, unescape_key(call->arena, text_slice(text, start, end)));
        start = end + 1;
    }
    return value_array(keys.items, keys.count);
}

/* Filtering and removing. */

/* Sorted paths that agree on their first `depth` keys, and all go on from there. */
typedef struct {
    const rego_value *paths;
    size_t count;
    size_t depth;
} path_group;

/* How many of the group's paths go on with a key below `key`, or with `inclusive`, not above it. */
static size_t count_before(path_group group, rego_value key, bool inclusive)
{
    size_t low = 0;
    for (size_t high = group.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (value_compare(group.paths[middle].items[group.depth], key) < inclusive)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* What is left of `value` if the paths say what to `keep`, or else what to remove. */
static rego_value prune(rego_arena *arena, rego_value value, path_group group, bool keep)
{
    if (!value_is_collection(value))
        return value;
    budget_tick(value.length);
    member_vector members = {0};
    value_vector items = {0};
    for (size_t i = 0; i < value.length; i++) {
        rego_value key = value_key_at(value, i);
        if (value.kind == VALUE_ARRAY)
            key = value_string(render_to_text(arena, key));
        size_t first = count_before(group, key, false);
        path_group inner = {group.paths + first, count_before(group, key, true) - first, group.depth + 1};
        rego_value item = value_item_at(value, i);
        if (inner.count && inner.paths[0].length > inner.depth)
            item = prune(arena, item, inner, keep);
        else if ((inner.count > 0) != keep)
            continue;
        if (value.kind == VALUE_OBJECT)
            VECTOR_PUSH(arena, &members, (rego_member){key, item});
        else
            VECTOR_PUSH(arena, &items, item);
    }
    if (value.kind == VALUE_OBJECT)
        return value_sorted_object(members.items, members.count);
    return value.kind == VALUE_SET ? value_set(arena, items.items, items.count)
                                   : value_array(items.items, items.count);
}

static rego_value prune_operand(builtin_call *call, const rego_value *operands, bool keep)
{
    rego_value *paths = ARENA_ARRAY(call->arena, rego_value, (size_t)operands[1].length + 1);
    size_t count = 0;
    for (size_t i = 0; i < operands[1].length; i++) {
        paths[count] = read_path(call, operands[1].items[i]);
        if (!value_is_defined(paths[count]))
            return value_undefined();
        count += paths[count].length > 0;
    }
    value_sort(call->arena, paths, count);
    return prune(call->arena, operands[0], (path_group){paths, count, 0}, keep);
}

static rego_value builtin_filter(builtin_call *call, const rego_value *operands)
{
    return prune_operand(call, operands, true);
}

static rego_value builtin_remove(builtin_call *call, const rego_value *operands)
{
    return prune_operand(call, operands, false);
}

/* Patching. Undefined stands for a path that leads nowhere, and spreads to the result. */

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

static rego_value require_field(builtin_call *call, rego_value operation, const char *name)
{
    rego_value field = value_field(operation, name);
    return value_is_defined(field) ? field : builtin_error(call, "missing '%s' attribute", name);
}

static rego_value require_path(builtin_call *call, rego_value operation, const char *name)
{
    rego_value path = require_field(call, operation, name);
    return value_is_defined(path) ? read_path(call, path) : path;
}

static rego_value apply(builtin_call *call, rego_value document, rego_value operation)
{
    rego_arena *arena = call->arena;
    rego_value path = require_path(call, operation, "path");
    if (!value_is_defined(path))
        return path;
    rego_value name = value_field(operation, "op");
    if (value_is_text(name, "add"))
        return add_at(arena, document, path, require_field(call, operation, "value"));
    if (value_is_text(name, "remove"))
        return remove_at(arena, document, path);
    if (value_is_text(name, "replace"))
        return add_at(arena, remove_at(arena, document, path), path, require_field(call, operation, "value"));
    if (value_is_text(name, "test")) {
        rego_value wanted = require_field(call, operation, "value");
        return value_is_defined(wanted) && value_equal(look_up(document, path), wanted) ? document
                                                                                        : value_undefined();
    }
    if (!value_is_text(name, "move") && !value_is_text(name, "copy"))
        return builtin_error(call, "unrecognized op: %s", render_to_text(arena, name).bytes);
    rego_value from = require_path(call, operation, "from");
    if (!value_is_defined(from))
        return from;
    rego_value item = look_up(document, from);
    return add_at(arena, value_is_text(name, "move") ? remove_at(arena, document, from) : document, path,
                  item);
}

static rego_value builtin_patch(builtin_call *call, const rego_value *operands)
{
    rego_value document = operands[0];
    call->error_code = NULL;
    for (size_t i = 0; i < operands[1].length && value_is_defined(document); i++) {
        document = apply(call, document, operands[1].items[i]);
        if (!value_is_defined(document) && !call->error_code)
            return builtin_error(call, "operation %zu does not apply to the document", i + 1);
    }
    return document;
}

enum { T_PATHS = T_ARRAY | T_SET | T_OF(T_STRING | T_ARRAY) };

static const rego_builtin rows[] = {
    {"json.filter", 2, {T_OBJECT, T_PATHS}, T_ANY, BUILTIN_STRUCTURAL, builtin_filter, NULL},
    {"json.remove", 2, {T_OBJECT, T_PATHS}, T_ANY, BUILTIN_STRUCTURAL, builtin_remove, NULL},
    {"json.patch", 2, {T_ANY, T_ARRAY | T_OF(T_OBJECT)}, T_ANY, BUILTIN_PURE, builtin_patch, NULL},
};

const builtin_family json_builtins = BUILTIN_FAMILY("JSON paths", rows);
