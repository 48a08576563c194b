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

/* `absent_field` if there is none. */
INLINED const rego_value *scan_for_field(const rego_value *map, const char *name, uint32_t length)
{
    const rego_member *member = map->members;
    for (size_t left = map->length; left; left--, member++)
        if (UNLIKELY(member->key.length == length) && member->key.kind == CEL_STRING &&
            is_same_name(member->key.bytes, name, length))
            return &member->value;
    return &absent_field;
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
