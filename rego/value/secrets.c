#include "rego/value/secrets.h"

#include "rego/base/buffer.h"

/* Anything shorter turns up in ordinary words by chance. */
enum { SHORTEST_WATCHED = 6 };

/* A collection of the same kind from new items, or for an object from new members. */
static rego_value rebuild(rego_arena *arena, rego_value like, rego_member *members, rego_value *items)
{
    if (like.kind == VALUE_OBJECT)
        return value_object(arena, members, like.length);
    return like.kind == VALUE_SET ? value_set(arena, items, like.length) : value_array(items, like.length);
}

rego_value secrets_mark(rego_arena *arena, rego_value value, bool keys_too)
{
    budget_tick(1);
    value.is_secret = value_is_defined(value) && !value_is_collection(value);
    if (value.kind == VALUE_OBJECT) {
        rego_member *members = ARENA_ARRAY(arena, rego_member, value.length);
        for (size_t i = 0; i < value.length; i++) {
            rego_value key = value.members[i].key;
            members[i] = (rego_member){keys_too ? secrets_mark(arena, key, true) : key,
                                       secrets_mark(arena, value.members[i].value, keys_too)};
        }
        value = value_with_members(value, members);
    } else if (value_is_collection(value)) {
        rego_value *items = ARENA_ARRAY(arena, rego_value, value.length);
        for (size_t i = 0; i < value.length; i++)
            items[i] = secrets_mark(arena, value.items[i], keys_too);
        value.items = items;
    }
    return value;
}

/* No string in the list starts with another, so a binary search finds the one that a text starts with. */
rego_value secrets_watch_list(rego_arena *arena, rego_value *strings, size_t count)
{
    value_sort(arena, strings, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (value_text(strings[i]).length >= SHORTEST_WATCHED &&
            !(kept && text_starts_with(value_text(strings[i]), value_text(strings[kept - 1]))))
            strings[kept++] = strings[i];
    return value_sorted_set(strings, kept);
}

/* The length of the watched string that `text` starts with, or 0. */
static size_t watched_length(rego_value watched, rego_text text)
{
    budget_tick(2);
    size_t low = 0;
    for (size_t high = watched.length; low < high;) {
        size_t middle = low + (high - low) / 2;
        rego_text candidate = value_text(watched.items[middle]);
        int order = text_compare(candidate, text_slice(text, 0, size_min(text.length, candidate.length)));
        if (!order)
            return candidate.length;
        budget_tick(candidate.bytes[0] == text.bytes[0] ? candidate.length / VALUE_SHORT_STRING : 0);
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

/* The offset of the first watched string at or after `from`, or TEXT_NOT_FOUND. */
static size_t find_watched(rego_value watched, rego_text text, size_t from, size_t *length)
{
    for (; value_count(watched) && from + SHORTEST_WATCHED <= text.length; from++)
        if ((*length = watched_length(watched, text_slice(text, from, text.length))))
            return from;
    return TEXT_NOT_FOUND;
}

bool secrets_are_in(const rego_secrets *secrets, rego_value value)
{
    budget_tick(1);
    if (value.is_secret ||
        find_watched(secrets->watched, value_text(value), 0, &(size_t){0}) != TEXT_NOT_FOUND)
        return true;
    for (size_t i = 0; i < value_count(value); i++)
        if (secrets_are_in(secrets, value_item_at(value, i)) ||
            (value.kind == VALUE_OBJECT && secrets_are_in(secrets, value.members[i].key)))
            return true;
    return false;
}

rego_value secrets_mark_partly(rego_secrets *secrets, rego_value string, rego_text shown)
{
    secrets->shown_as.arena = secrets->arena;
    rego_text *kept = arena_copy(secrets->arena, &shown, 1, sizeof shown);
    *table_slot(&secrets->shown_as, value_text(string)) = kept;
    string.is_secret = true;
    return string;
}

static rego_value mask_scalar(const rego_secrets *secrets, rego_value scalar)
{
    if (scalar.is_secret) {
        budget_tick(scalar.length / VALUE_SHORT_STRING);
        const rego_text *shown =
            scalar.kind == VALUE_STRING ? table_get(&secrets->shown_as, value_text(scalar)) : NULL;
        return shown ? value_string(*shown) : VALUE_TEXT(SECRET_MASK);
    }
    rego_text text = value_text(scalar);
    rego_buffer out = {.arena = secrets->arena};
    size_t copied = 0;
    for (size_t at, length; (at = find_watched(secrets->watched, text, copied, &length)) != TEXT_NOT_FOUND;) {
        buffer_append(&out, text_slice(text, copied, at));
        buffer_append_string(&out, SECRET_MASK);
        copied = at + length;
    }
    if (!copied)
        return scalar;
    buffer_append(&out, text_slice(text, copied, text.length));
    return value_string(buffer_text(&out));
}

static rego_value mask_collection(rego_secrets *secrets, rego_value collection)
{
    bool is_object = collection.kind == VALUE_OBJECT;
    rego_member *members = is_object ? ARENA_ARRAY(secrets->arena, rego_member, collection.length) : NULL;
    rego_value *items = is_object ? NULL : ARENA_ARRAY(secrets->arena, rego_value, collection.length);
    bool differs = false;
    for (size_t i = 0; i < collection.length; i++) {
        rego_value item = secrets_mask(secrets, value_item_at(collection, i));
        differs |= !value_identical(item, value_item_at(collection, i));
        if (is_object) {
            members[i] = (rego_member){secrets_mask(secrets, collection.members[i].key), item};
            differs |= !value_identical(members[i].key, collection.members[i].key);
        } else {
            items[i] = item;
        }
    }
    return differs ? rebuild(secrets->arena, collection, members, items) : collection;
}

rego_value secrets_mask(rego_secrets *secrets, rego_value value)
{
    if (!secrets)
        return value;
    budget_tick(1);
    if (!value_count(value))
        return mask_scalar(secrets, value);
    /* A trace shows the same large values again and again, and shared parts stay shared this way. */
    const uint64_t identity[] = {(uintptr_t)value.items, value.length, value.kind};
    rego_text key = {(const char *)identity, sizeof identity};
    const rego_value *known = table_get(&secrets->masked, key);
    if (known)
        return *known;
    rego_value masked = mask_collection(secrets, value);
    rego_value *kept = arena_copy(secrets->arena, &masked, 1, sizeof masked);
    secrets->masked.arena = secrets->arena;
    *table_slot(&secrets->masked, key) = kept;
    return masked;
}
