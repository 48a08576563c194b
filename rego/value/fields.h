/* rego/value/fields.h: finding an object's member by its name, which is most of what policies do.
 *
 * A small object with only strings for keys may be *tagged*: just before its members it has a byte for each,
 * which is a hash of the key. One vector comparison then finds the member to try, or shows that there is
 * none. Tags only save time: an object without them gives the same answers. */
#ifndef REGO_VALUE_FIELDS_H
#define REGO_VALUE_FIELDS_H
#include "rego/value/value.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { FIELD_TAG_COUNT = 16 };

typedef struct {
    const char *bytes;
    uint32_t length;
    uint32_t tag; /* In each of its bytes. */
} field_name;

/* Never 0, which is the tag of no member. Keys that collide cost a scan of FIELD_TAG_COUNT at most. */
INLINED uint8_t field_tag(const char *bytes, size_t length)
{
    uint8_t hash = length ? (uint8_t)(bytes[0] + 9 * bytes[length - 1] + 37 * (int)(uint8_t)length) : 0;
    return hash ? hash : 1;
}

INLINED uint32_t field_spread_tag(uint8_t tag)
{
    return tag * 0x01010101U;
}

/* The value is a string, which this borrows. */
INLINED field_name field_named(rego_value string)
{
    return (field_name){string.bytes, string.length,
                        field_spread_tag(field_tag(string.bytes, string.length))};
}

INLINED rego_value field_key(field_name name)
{
    return (rego_value){.kind = VALUE_STRING, .length = name.length, .bytes = name.bytes};
}

INLINED uint8_t *field_tags(const rego_member *members)
{
    return (uint8_t *)members - FIELD_TAG_COUNT;
}

/* Room for members, after tags that are all 0. */
INLINED rego_member *fields_allocate(rego_arena *arena, size_t count)
{
    char *tags = arena_allocate(arena, FIELD_TAG_COUNT + size_min(count, UINT32_MAX) * sizeof(rego_member));
    return (rego_member *)((char *)memset(tags, 0, FIELD_TAG_COUNT) + FIELD_TAG_COUNT);
}

/* For members in such room whose tags are written. `deepest` is the depth of the deepest of their values. */
INLINED rego_value fields_tagged(const rego_member *members, size_t count, unsigned deepest)
{
    /* Sums, since a compiler makes far more of setting a bit-field. */
    static const rego_value empty = {.kind = VALUE_OBJECT, .is_tagged = true, .depth = 1},
                            one_deeper = {.depth = 1}, one_longer = {.length = 1};
    uint64_t head = bytes_load((const char *)&empty, sizeof head) +
                    deepest * bytes_load((const char *)&one_deeper, sizeof head) +
                    count * bytes_load((const char *)&one_longer, sizeof head);
    rego_value object = {.members = members};
    memcpy(&object, &head, sizeof head);
    return object;
}

/* value_sorted_object() for members in such room. It tags the object if it can. */
rego_value fields_object(const rego_member *members, size_t count);

/* A copy of a tagged object, in which the member at `index`, which must be a scalar, has another value. */
INLINED rego_value fields_replace(rego_arena *arena, const rego_value *object, size_t count, size_t index,
                                  const rego_value *value)
{
    assert(object->is_tagged && object->length == count && !object->members[index].value.depth);
    unsigned deepest = value->depth >= object->depth ? value->depth : object->depth - 1U;
    if (UNLIKELY(deepest >= VALUE_DEPTH_LIMIT))
        budget_fail(BUDGET_DEPTH);
    rego_member *members = fields_allocate(arena, count);
    memcpy(field_tags(members), field_tags(object->members), FIELD_TAG_COUNT + count * sizeof *members);
    members[index].value = *value;
    return fields_tagged(members, count, deepest);
}

/* Finding. */

/* Up to this many members, a scan that compares lengths first beats a binary search. */
enum { FIELD_SCAN_LIMIT = 24 };

/* Whether it is an object that field_find() takes. */
INLINED bool fields_are_few(const rego_value *value)
{
    return LIKELY(value->is_tagged) || (value->kind == VALUE_OBJECT && value->length <= FIELD_SCAN_LIMIT);
}

INLINED bool field_has_name(const rego_member *member, field_name name)
{
    return member->key.length == name.length &&
           bytes_equal_in_line(member->key.bytes, name.bytes, name.length);
}

INLINED const rego_value *field_scan(const rego_value *object, field_name name)
{
    const rego_member *member = object->members;
    for (size_t left = object->length; left; left--, member++)
        if (UNLIKELY(member->key.length == name.length) && member->key.kind == VALUE_STRING &&
            field_has_name(member, name))
            return &member->value;
    return NULL;
}

/* The member for the lowest of the bits, of which there must be one. It branches, since a processor then
 * guesses the member and goes on, where it would have to wait for a count of zeros. */
INLINED const rego_member *field_at_lowest(const rego_member *member, unsigned bits)
{
    for (; !(bits & 0xF); bits >>= 4, member += 4)
        KEEP_BRANCH();
    if (!(bits & 3)) {
        bits >>= 2, member += 2;
        KEEP_BRANCH();
    }
    if (!(bits & 1)) {
        member++;
        KEEP_BRANCH();
    }
    return member;
}

/* Finds the first member of a tagged object that has the name's tag. */
INLINED bool field_with_tag(const rego_value *object, field_name name, const rego_member **member)
{
    assert(object->kind == VALUE_OBJECT && object->is_tagged);
    const uint8_t *tags = field_tags(object->members);
#ifdef __SSE2__
    __m128i alike = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)tags), _mm_set1_epi32((int)name.tag));
    unsigned found = (unsigned)_mm_movemask_epi8(alike);
    if (found)
        *member = field_at_lowest(object->members, found);
#else
    const uint8_t *found = memchr(tags, (uint8_t)name.tag, FIELD_TAG_COUNT);
    if (found)
        *member = object->members + (found - tags);
#endif
    assert(found || !field_scan(object, name));
    return found;
}

/* The member's value, or NULL. */
INLINED const rego_value *field_find(const rego_value *object, field_name name)
{
    if (LIKELY(object->is_tagged)) {
        const rego_member *member;
        if (!field_with_tag(object, name, &member))
            return NULL;
        if (LIKELY(field_has_name(member, name)))
            return &member->value;
    }
    return field_scan(object, name);
}

/* value_get(), for a name whose tag is known. It writes the result in one piece. */
INLINED void field_get(const rego_value *holder, field_name name, rego_value *result)
{
    const rego_value *found = NULL;
    if (!fields_are_few(holder) && value_count(*holder))
        value_store(result, value_get(*holder, field_key(name)));
    else if (fields_are_few(holder) && (found = field_find(holder, name)))
        *result = *found;
    else
        value_store(result, value_undefined());
}
#endif
