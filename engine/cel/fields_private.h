/* engine/cel/fields_private.h: the usual path, which only selects fields of maps that are there. It is for
 * the evaluator's handlers, which leave whatever else they meet to evaluate_path(). */
#ifndef ENGINE_CEL_FIELDS_PRIVATE_H
#define ENGINE_CEL_FIELDS_PRIVATE_H
#include "engine/cel/evaluate_private.h"

/* Up to this many members, a scan that compares lengths first beats a binary search. */
enum { LINEAR_LOOKUP_LIMIT = 24 };

/* Stands for a last field that is missing. */
extern const rego_value absent_field;

/* bytes_equal(), without its call for long ones, which would make each handler save its registers. */
INLINED bool is_same_name(const char *left, const char *right, size_t length)
{
    for (; length > 16; length -= 8, left += 8, right += 8)
        if (bytes_load(left, 8) != bytes_load(right, 8))
            return false;
    return bytes_equal(left, right, length);
}

INLINED bool has_name(const rego_member *member, const char *name, uint32_t length)
{
    return UNLIKELY(member->key.length == length) && member->key.kind == CEL_STRING &&
           is_same_name(member->key.bytes, name, length);
}

/* `absent_field` if there is none. */
INLINED const rego_value *scan_for_field(const rego_value *map, const char *name, uint32_t length)
{
    if (UNLIKELY(!map->length))
        return &absent_field;
    /* Members are sorted, so the search starts from the end that the name is likely to be nearer. */
    const rego_member *first = map->members, *last = first + map->length - 1;
    if (length && *name > 'o') {
        for (; !has_name(last, name, length); last--)
            if (last == first)
                return &absent_field;
        return &last->value;
    }
    for (; !has_name(first, name, length); first++)
        if (first == last)
            return &absent_field;
    return &first->value;
}

/* The last of the packed fields' values, `absent_field`, or else NULL. */
INLINED const rego_value *follow_fields(const rego_value *value, const char *field, size_t count)
{
    for (; count; count--) {
        if (UNLIKELY(value->kind != CEL_MAP || value->length > LINEAR_LOOKUP_LIMIT))
            return NULL;
        uint8_t length = (uint8_t)*field++;
        value = scan_for_field(value, field, length);
        field += length;
    }
    return value;
}

/* A variable that has yet to be computed is undefined, and so no map. */
INLINED const rego_value *follow_path(cel_run *run, const cel_operation *path)
{
    run->variables_used |= path->root_uses;
    return follow_fields(&run->roots[path->root][path->slot], (const char *)(path + 1), path->count);
}
#endif
