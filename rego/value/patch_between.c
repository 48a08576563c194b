/* Finding and writing the JSON Patch between two values. */
#include "rego/base/buffer.h"
#include "rego/value/patch.h"

typedef struct {
    rego_arena *arena;
    value_vector path;
    patch_steps steps;
} patch_search;

static void compare(patch_search *search, rego_value before, rego_value after);

static void compare_at(patch_search *search, rego_value key, rego_value before, rego_value after)
{
    budget_tick(1);
    if (value_identical(before, after))
        return;
    VECTOR_PUSH(search->arena, &search->path, key);
    compare(search, before, after);
    search->path.count--;
}

static void compare_objects(patch_search *search, rego_value before, rego_value after)
{
    for (size_t left = 0, right = 0; left < before.length || right < after.length;) {
        int order = left == before.length ? 1 : -1;
        if (left < before.length && right < after.length)
            order = value_compare(before.members[left].key, after.members[right].key);
        rego_member old = order <= 0 ? before.members[left++] : (rego_member){0};
        rego_member new = order >= 0 ? after.members[right++] : (rego_member){0};
        compare_at(search, order <= 0 ? old.key : new.key, old.value, new.value);
    }
}

static bool is_subsequence(rego_value part, rego_value whole)
{
    size_t found = 0;
    for (size_t i = 0; i < whole.length && found < part.length; i++)
        found += value_equal(whole.items[i], part.items[found]);
    return found == part.length;
}

static void compare_arrays(patch_search *search, rego_value before, rego_value after)
{
    bool only_loses = after.length < before.length && is_subsequence(after, before);
    size_t index = 0;
    for (size_t i = 0; i < before.length; i++) {
        bool stays =
            index < after.length && (!only_loses || value_equal(before.items[i], after.items[index]));
        compare_at(search, value_integer((int64_t)index), before.items[i],
                   stays ? after.items[index] : value_undefined());
        index += stays;
    }
    for (; index < after.length; index++)
        compare_at(search, value_integer((int64_t)index), value_undefined(), after.items[index]);
}

static void compare(patch_search *search, rego_value before, rego_value after)
{
    if (before.kind == VALUE_OBJECT && after.kind == VALUE_OBJECT) {
        compare_objects(search, before, after);
    } else if (before.kind == VALUE_ARRAY && after.kind == VALUE_ARRAY) {
        compare_arrays(search, before, after);
    } else if (!value_equal(before, after)) {
        patch_operation operation = !value_is_defined(before) ? PATCH_ADD
                                    : value_is_defined(after) ? PATCH_REPLACE
                                                              : PATCH_REMOVE;
        rego_value *keys = arena_copy(search->arena, search->path.items, search->path.count, sizeof *keys);
        VECTOR_PUSH(search->arena, &search->steps,
                    {operation, value_array(keys, search->path.count), after, .replaced = before});
    }
}

patch_steps patch_between(rego_arena *arena, rego_value before, rego_value after)
{
    patch_search search = {.arena = arena};
    compare(&search, before, after);
    return search.steps;
}

rego_text patch_write_pointer(rego_arena *arena, rego_value path)
{
    rego_buffer pointer = {.arena = arena};
    for (size_t i = 0; i < path.length; i++) {
        buffer_append_byte(&pointer, '/');
        if (path.items[i].kind == VALUE_NUMBER)
            buffer_append_integer(&pointer, path.items[i].integer);
        rego_text key = value_text(path.items[i]);
        for (size_t at = 0; at < key.length; at++) {
            if (key.bytes[at] == '~' || key.bytes[at] == '/')
                buffer_append(&pointer, key.bytes[at] == '~' ? TEXT("~0") : TEXT("~1"));
            else
                buffer_append_byte(&pointer, key.bytes[at]);
        }
    }
    return buffer_text(&pointer);
}

rego_value patch_document(rego_arena *arena, const patch_steps *steps)
{
    rego_value *items = ARENA_ARRAY(arena, rego_value, steps->count);
    for (size_t i = 0; i < steps->count; i++) {
        const patch_step *step = &steps->items[i];
        rego_member members[] = {
            {VALUE_TEXT("op"), value_string(text_of(patch_operation_names[step->operation]))},
            {VALUE_TEXT("path"), value_string(patch_write_pointer(arena, step->path))},
            {VALUE_TEXT("value"), step->value}};
        size_t count = COUNT_OF(members) - !value_is_defined(step->value);
        items[i] = value_sorted_object(arena_copy(arena, members, count, sizeof *members), count);
    }
    return value_array(items, steps->count);
}
