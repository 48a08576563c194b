/* Editing documents by path: json.filter, json.remove and json.patch. A path is an array of keys, or a
 * JSON pointer such as "a/0/b~1c". */
#include "rego/builtins/builtin.h"
#include "rego/value/patch.h"
#include "rego/value/render.h"

/* An array of keys; or undefined, after recording the error. */
static rego_value read_path(builtin_call *call, rego_value path)
{
    if (path.kind == VALUE_ARRAY)
        return path;
    if (path.kind != VALUE_STRING)
        return builtin_type_error(call, "operand 2 must have paths that are strings or arrays but got %s",
                                  value_kind_name(path.kind));
    return patch_read_pointer(call->arena, value_text(path));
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

/* Patching. */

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

/* OPA takes a path as an array of keys too, and has an error of its own for each missing attribute. */
static rego_value apply(builtin_call *call, rego_value document, rego_value operation)
{
    rego_value name = value_field(operation, "op");
    patch_step step = {patch_operation_named(value_text(name)), require_path(call, operation, "path"),
                       .value = value_undefined()};
    if (!value_is_defined(step.path))
        return step.path;
    if (step.operation == PATCH_UNKNOWN)
        return builtin_error(call, "unrecognized op: %s", render_to_text(call->arena, name).bytes);
    if (step.operation == PATCH_REMOVE)
        return patch_apply(call->arena, document, step);
    step.value = patch_takes_source(step.operation) ? require_path(call, operation, "from")
                                                    : require_field(call, operation, "value");
    return value_is_defined(step.value) ? patch_apply(call->arena, document, step) : step.value;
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
