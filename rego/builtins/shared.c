#include "rego/builtins/shared.h"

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

static void refuse_fraction(builtin_call *call, size_t index)
{
    (void)builtin_type_error(call, "operand %zu must be integer number but got floating-point number",
                             index + 1);
}

mpz_ptr big_integer_operand(builtin_call *call, const rego_value *operands, size_t index)
{
    big_float number = big_float_of(call->arena, operands[index]);
    if (big_float_is_integer(number))
        return big_float_truncate(call->arena, number);
    refuse_fraction(call, index);
    return NULL;
}

bool plain_integer_operand(builtin_call *call, const rego_value *operands, size_t index, int64_t *integer)
{
    if (number_to_plain_integer(operands[index], integer))
        return true;
    refuse_fraction(call, index);
    return false;
}
