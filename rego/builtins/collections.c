#include "rego/builtins/collections.h"

bool builtin_items_are(builtin_call *call, const rego_value *operands, size_t index, value_kind kind)
{
    rego_value collection = operands[index];
    budget_tick(collection.length);
    for (size_t i = 0; i < collection.length; i++) {
        if (collection.items[i].kind != kind) {
            const char *name = value_kind_name(collection.kind);
            (void)builtin_type_error(call, "operand %zu must be %s of %ss but got %s containing %s",
                                     index + 1, name, value_kind_name(kind), name,
                                     value_kind_name(collection.items[i].kind));
            return false;
        }
    }
    return true;
}

rego_value set_of_items(rego_arena *arena, rego_value array)
{
    return value_set(arena, arena_copy(arena, array.items, array.length, sizeof(rego_value)), array.length);
}
