#include "rego/value/sharing.h"

#include "rego/base/intern.h"

enum { SHORTEST_SHARED_LIST = 64 };

static intern_pool lists = INTERN_POOL(0);

void strings_write_key(rego_buffer *key, const rego_value *strings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_append(key, (rego_text){(const char *)&strings[i].length, sizeof strings[i].length});
        buffer_append(key, value_text(strings[i]));
    }
}

static bool is_worth_sharing(rego_value value)
{
    bool is_list = value.kind == VALUE_ARRAY && value.length >= SHORTEST_SHARED_LIST;
    for (size_t i = 0; is_list && i < value.length; i++)
        is_list = value.items[i].kind == VALUE_STRING && !value.items[i].is_secret;
    return is_list;
}

static const void *copy_list(intern_making *making)
{
    return value_copy(making->arena, *(const rego_value *)making->context).items;
}

static rego_value share_list(rego_arena *arena, rego_value list)
{
    SCRATCH_ARENA(scratch);
    rego_buffer key = {.arena = scratch};
    strings_write_key(&key, list.items, list.length);
    list.items = intern(&lists, arena, buffer_text(&key), copy_list, &list);
    return list;
}

rego_value value_copy_sharing(rego_arena *arena, rego_value value)
{
    if (is_worth_sharing(value))
        return share_list(arena, value);
    if (value.depth < 2)
        return value_copy(arena, value);
    if (value.kind == VALUE_OBJECT) {
        rego_member *members = ARENA_ARRAY(arena, rego_member, value.length);
        for (size_t i = 0; i < value.length; i++) {
            members[i].key = value_copy(arena, value.members[i].key);
            members[i].value = value_copy_sharing(arena, value.members[i].value);
        }
        return value_with_members(value, members);
    }
    rego_value *items = ARENA_ARRAY(arena, rego_value, value.length);
    for (size_t i = 0; i < value.length; i++)
        items[i] = value_copy_sharing(arena, value.items[i]);
    value.items = items;
    return value;
}
