/* The comparison operators, and `in`. */
#include "rego/builtins/builtin.h"

#define DEFINE_COMPARISON(name, test)                                                \
    static rego_value builtin_##name(builtin_call *call, const rego_value *operands) \
    {                                                                                \
        (void)call;                                                                  \
        return value_boolean(test);                                                  \
    }

DEFINE_COMPARISON(equal, value_equal(operands[0], operands[1]))
DEFINE_COMPARISON(neq, !value_equal(operands[0], operands[1]))
DEFINE_COMPARISON(lt, value_compare(operands[0], operands[1]) < 0)
DEFINE_COMPARISON(lte, value_compare(operands[0], operands[1]) <= 0)
DEFINE_COMPARISON(gt, value_compare(operands[0], operands[1]) > 0)
DEFINE_COMPARISON(gte, value_compare(operands[0], operands[1]) >= 0)
DEFINE_COMPARISON(member_with_key, value_equal(value_get(operands[2], operands[0]), operands[1]) &&
                                       operands[2].kind != VALUE_SET)

static rego_value builtin_member(builtin_call *call, const rego_value *operands)
{
    (void)call;
    rego_value collection = operands[1];
    if (collection.kind == VALUE_SET)
        return value_boolean(value_is_defined(value_get(collection, operands[0])));
    size_t count = value_count(collection);
    budget_tick(count);
    for (size_t i = 0; i < count; i++)
        if (value_equal(value_item_at(collection, i), operands[0]))
            return value_boolean(true);
    return value_boolean(false);
}

static const rego_builtin rows[] = {
    {"equal", 2, {T_ANY, T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_equal, NULL},
    {"neq", 2, {T_ANY, T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_neq, NULL},
    {"lt", 2, {T_ANY, T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_lt, NULL},
    {"lte", 2, {T_ANY, T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_lte, NULL},
    {"gt", 2, {T_ANY, T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_gt, NULL},
    {"gte", 2, {T_ANY, T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_gte, NULL},
    {"internal.member_2", 2, {T_ANY, T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_member, NULL},
    {"internal.member_3", 3, {T_ANY, T_ANY, T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_member_with_key, NULL},
};

const builtin_family comparison_builtins = BUILTIN_FAMILY("Comparison", rows);
