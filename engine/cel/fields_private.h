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

/* NULL if there is none. The map is not empty. */
INLINED const rego_value *scan_for_field(const rego_value *map, const char *name, uint32_t length)
{
    const rego_member *member = map->members, *end = member + map->length;
    do {
        if (UNLIKELY(member->key.length == length) && member->key.kind == CEL_STRING &&
            is_same_name(member->key.bytes, name, length))
            return &member->value;
    } while (++member < end);
    return NULL;
}

/* A variable that has yet to be computed is undefined, and so no map. */
INLINED const rego_value *root_of(cel_run *run, const cel_operation *path)
{
    run->variables_used |= path->root_uses;
    return &(path->kind == NODE_LOCAL   ? run->locals
             : path->kind == NODE_INPUT ? run->inputs
                                        : run->variables)[path->slot];
}

/* The last of the packed fields' values, `absent_field`, or else NULL. */
INLINED const rego_value *follow_fields(const rego_value *value, const char *field, size_t count)
{
    while (LIKELY(value->kind == CEL_MAP && value->length <= LINEAR_LOOKUP_LIMIT)) {
        uint8_t length = (uint8_t)*field++;
        value = value->length ? scan_for_field(value, field, length) : NULL;
        if (!--count)
            return value ? value : &absent_field;
        if (!value)
            break;
        field += length;
    }
    return NULL;
}

INLINED const rego_value *follow_path(cel_run *run, const cel_operation *path)
{
    return follow_fields(root_of(run, path), (const char *)(path + 1), path->count);
}
#endif
