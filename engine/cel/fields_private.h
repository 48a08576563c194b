/* engine/cel/fields_private.h: the usual path, which only selects fields of maps that are there. It is for
 * the evaluator's handlers, which leave whatever else they meet to evaluate_path(). */
#ifndef ENGINE_CEL_FIELDS_PRIVATE_H
#define ENGINE_CEL_FIELDS_PRIVATE_H
#include "engine/cel/evaluate_private.h"

/* Stands for a last field that is missing. */
extern const rego_value absent_field;

/* The last of the packed fields' values, `absent_field`, or else NULL. */
INLINED const rego_value *follow_fields(const rego_value *value, const char *field, size_t count)
{
    for (; count; count--) {
        if (UNLIKELY(!fields_are_few(value)))
            return NULL;
        field_name name = {field + PACKED_FIELD_OVERHEAD, (uint8_t)field[0],
                           field_spread_tag((uint8_t)field[1])};
        if (!(value = field_find(value, name)))
            return count == 1 ? &absent_field : NULL;
        field = name.bytes + name.length;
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
