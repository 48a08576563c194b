#include "rego/value/paths.h"

const rego_paths paths_everything = {.whole = true};

/* The paths under `each` are copied into every field beside it, at every level, so a merge can grow
 * exponentially. Past this much work, whatever is left to merge is kept whole instead. */
enum { MERGE_STEP_LIMIT = 100000 };

typedef struct {
    rego_arena *arena;
    size_t steps;
} merger;

static rego_paths *merge(merger *m, rego_paths *into, const rego_paths *from);

static rego_paths *ensure_field(merger *m, rego_paths *paths, rego_text name)
{
    m->steps += paths->fields.count / 8;
    VECTOR_EACH(field, &paths->fields)
        if (text_equal(field->name, name))
            return field->paths;
    rego_paths *added = merge(m, ARENA_NEW(m->arena, rego_paths), paths->each);
    VECTOR_PUSH(m->arena, &paths->fields, {text_copy(m->arena, name), added});
    return added;
}

static rego_paths *merge(merger *m, rego_paths *into, const rego_paths *from)
{
    if (!from)
        return into;
    if (!into)
        into = ARENA_NEW(m->arena, rego_paths);
    into->whole |= from->whole;
    if (++m->steps > MERGE_STEP_LIMIT) {
        into->whole = true;
        return into;
    }
    VECTOR_EACH(field, &from->fields)
        (void)merge(m, ensure_field(m, into, field->name), field->paths);
    if (from->each) {
        VECTOR_EACH(field, &into->fields)
            (void)merge(m, field->paths, from->each);
        into->each = merge(m, into->each, from->each);
    }
    return into;
}

rego_paths *paths_merge(rego_arena *arena, rego_paths *into, const rego_paths *from)
{
    return merge(&(merger){.arena = arena}, into, from);
}

rego_paths *paths_add(rego_arena *arena, rego_paths *into, const char *dotted_path)
{
    rego_paths added = {0};
    rego_paths *node = &added;
    while (*dotted_path) {
        rego_text name = {dotted_path, strcspn(dotted_path, ".")};
        if (text_is(name, "*"))
            node = node->each = ARENA_NEW(arena, rego_paths);
        else
            node = ensure_field(&(merger){.arena = arena}, node, name);
        dotted_path += name.length + (dotted_path[name.length] == '.');
    }
    node->whole = true;
    return paths_merge(arena, into, &added);
}

static const rego_paths *paths_of_key(const rego_paths *paths, rego_value key)
{
    return key.kind == VALUE_STRING ? paths_member(paths, value_text(key)) : paths->each;
}

static rego_value project_object(rego_arena *arena, const rego_paths *paths, rego_value object)
{
    size_t capacity = paths->each ? object.length : size_min(object.length, paths->fields.count);
    rego_member *members = ARENA_ARRAY(arena, rego_member, capacity);
    size_t count = 0;
    for (size_t i = 0; i < object.length; i++) {
        const rego_member *member = &object.members[i];
        const rego_paths *kept = paths_of_key(paths, member->key);
        if (kept)
            members[count++] =
                (rego_member){value_copy(arena, member->key), paths_project(arena, kept, member->value)};
    }
    return value_sorted_object(members, count);
}

rego_value paths_project(rego_arena *arena, const rego_paths *paths, rego_value value)
{
    if (!paths)
        return value_undefined();
    if (paths->whole || (value.kind != VALUE_OBJECT && value.kind != VALUE_ARRAY))
        return value_copy(arena, value);
    if (value.kind == VALUE_OBJECT)
        return project_object(arena, paths, value);
    size_t count = paths->each ? value.length : 0;
    rego_value *items = ARENA_ARRAY(arena, rego_value, count);
    for (size_t i = 0; i < count; i++)
        items[i] = paths_project(arena, paths->each, value.items[i]);
    return value_array(items, count);
}
