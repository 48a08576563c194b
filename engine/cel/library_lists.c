/* Lists, and lists as sets. */
#include "engine/cel/cel.h"
#include "engine/cel/library.h"

bool list_contains(rego_value list, rego_value item)
{
    budget_tick(list.length);
    for (size_t i = 0; i < list.length; i++)
        if (cel_equal(item, cel_item(list, i)))
            return true;
    return false;
}

static rego_value index_of(const cel_call *call, const rego_value *operands)
{
    (void)call;
    for (size_t i = 0; i < operands[0].length; i++)
        if (cel_equal(cel_item(operands[0], i), operands[1]))
            return value_integer((int64_t)i);
    return value_integer(-1);
}

static rego_value last_index_of(const cel_call *call, const rego_value *operands)
{
    (void)call;
    size_t end = operands[0].length;
    while (end && !cel_equal(cel_item(operands[0], end - 1), operands[1]))
        end--;
    return value_integer((int64_t)end - 1);
}

/* Order. Two items that cannot be compared count as being in order. */

static bool has_order(rego_value left, rego_value right, int64_t wanted)
{
    rego_value order = cel_compare(left, right);
    return !cel_is_error(order) && order.integer == wanted;
}

static rego_value is_sorted(const cel_call *call, const rego_value *operands)
{
    (void)call;
    for (size_t i = 1; i < operands[0].length; i++) {
        if (!cel_is_ordered(cel_item(operands[0], i)))
            return CEL_NO_OVERLOAD;
        if (has_order(cel_item(operands[0], i - 1), cel_item(operands[0], i), 1))
            return value_boolean(false);
    }
    return value_boolean(true);
}

static rego_value find_extreme(const cel_call *call, rego_value list, int64_t beaten)
{
    if (!list.length)
        return cel_error(call->arena, "%s called on empty list", call->node->overload->name);
    rego_value best = cel_item(list, 0);
    for (size_t i = 1; i < list.length; i++) {
        if (!cel_is_ordered(cel_item(list, i)))
            return CEL_NO_OVERLOAD;
        if (has_order(best, cel_item(list, i), beaten))
            best = cel_item(list, i);
    }
    return best;
}

static rego_value least(const cel_call *call, const rego_value *operands)
{
    return find_extreme(call, operands[0], 1);
}

static rego_value greatest(const cel_call *call, const rego_value *operands)
{
    return find_extreme(call, operands[0], -1);
}

static int compare_keys(const rego_member *left, const rego_member *right)
{
    return has_order(left->key, right->key, 1);
}

static void sort_by_key(rego_arena *arena, rego_member records[], size_t count);
DEFINE_SORT(sort_by_key, rego_member, compare_keys)

rego_value list_sort_by(rego_arena *arena, rego_value items, rego_value keys)
{
    if (items.kind != CEL_LIST)
        return CEL_FAULT("no such overload: @sortByAssociatedKeys");
    if (keys.length && !cel_is_ordered(cel_item(keys, 0)))
        return CEL_FAULT("list elements must be comparable");
    rego_member *pairs = ARENA_ARRAY(arena, rego_member, items.length);
    for (size_t i = 0; i < items.length; i++) {
        pairs[i] = (rego_member){cel_item(keys, i), items.items[i]};
        if (pairs[i].key.kind != pairs[0].key.kind)
            return CEL_FAULT("list elements must have the same type");
    }
    sort_by_key(arena, pairs, items.length);
    rego_value *sorted = ARENA_ARRAY(arena, rego_value, items.length);
    for (size_t i = 0; i < items.length; i++)
        sorted[i] = pairs[i].value;
    return value_array(sorted, items.length);
}

static rego_value sort(const cel_call *call, const rego_value *operands)
{
    return operands[0].kind == CEL_LIST ? list_sort_by(call->arena, operands[0], operands[0])
                                        : library_refuse(call, operands);
}

/* An empty list's sum is the zero of the first type that it could have. */
static rego_value sum(const cel_call *call, const rego_value *operands)
{
    rego_value list = operands[0];
    rego_value total =
        cel_scalar(list.length ? cel_item(list, 0).kind : call->node->overload->result->kind, 0);
    for (size_t i = 0; i < list.length && !cel_is_error(total); i++) {
        total = operator_add(call->arena, total, cel_item(list, i));
        if (!value_is_defined(total))
            return CEL_NO_OVERLOAD;
    }
    return total;
}

/* New lists. */

static rego_value slice(const cel_call *call, const rego_value *operands)
{
    long long start = operands[1].integer, end = operands[2].integer;
    if (start >= 0 && start <= end && end <= operands[0].length)
        return start == end ? value_empty(VALUE_ARRAY)
                            : value_array(operands[0].items + start, (size_t)(end - start));
    const char *cause = start < 0 || end < 0 ? "negative indexes not supported"
                        : start > end        ? "start index must be less than or equal to end index"
                                      : arena_format(call->arena, "list is length %u", operands[0].length);
    return cel_error(call->arena, "cannot slice(%lld, %lld), %s", start, end, cause);
}

static void add_flattened(rego_arena *arena, value_vector *items, rego_value list, int64_t depth)
{
    budget_tick(1 + list.length);
    for (size_t i = 0; i < list.length; i++) {
        if (depth && list.items[i].kind == CEL_LIST)
            add_flattened(arena, items, list.items[i], depth - 1);
        else
            VECTOR_PUSH(arena, items, list.items[i]);
    }
}

static rego_value flatten(const cel_call *call, const rego_value *operands)
{
    rego_value depth = call->node->operands.count > 1 ? operands[1] : value_integer(1);
    if (operands[0].kind != CEL_LIST || depth.kind != CEL_INT)
        return cel_error(call->arena, "no such overload: %s.flatten()", cel_kind_name(operands[0].kind));
    if (depth.integer < 0)
        return CEL_FAULT("level must be non-negative");
    value_vector items = {0};
    add_flattened(call->arena, &items, operands[0], depth.integer);
    return value_array(items.items, items.count);
}

/* A list too long to be paid for is not made. */
static rego_value range(const cel_call *call, const rego_value *operands)
{
    size_t count = (size_t)later(0, sooner(operands[0].integer, CEL_COST_LIMIT));
    budget_tick(count);
    rego_value *items = ARENA_ARRAY(call->arena, rego_value, count);
    for (size_t i = 0; i < count; i++)
        items[i] = value_integer((int64_t)i);
    return value_array(items, count);
}

static rego_value reverse(const cel_call *call, const rego_value *operands)
{
    size_t count = operands[0].length;
    rego_value *items = ARENA_ARRAY(call->arena, rego_value, count);
    for (size_t i = 0; i < count; i++)
        items[i] = operands[0].items[count - 1 - i];
    return value_array(items, count);
}

static rego_value distinct(const cel_call *call, const rego_value *operands)
{
    rego_value *items = ARENA_ARRAY(call->arena, rego_value, operands[0].length);
    rego_value kept = {.kind = CEL_LIST, .items = items};
    for (size_t i = 0; i < operands[0].length; i++)
        if (!list_contains(kept, cel_item(operands[0], i)))
            items[kept.length++] = operands[0].items[i];
    return value_array(items, kept.length);
}

/* Sets. */

/* Whether some item of `sought` is in the list, or with `is_present` false, is not. */
static bool has_item_that(rego_value list, rego_value sought, bool is_present)
{
    for (size_t i = 0; i < sought.length; i++)
        if (list_contains(list, cel_item(sought, i)) == is_present)
            return true;
    return false;
}

static rego_value contains_all(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return value_boolean(!has_item_that(operands[0], operands[1], false));
}

static rego_value are_equivalent(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return value_boolean(!has_item_that(operands[0], operands[1], false) &&
                         !has_item_that(operands[1], operands[0], false));
}

static rego_value intersect(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return value_boolean(has_item_that(operands[1], operands[0], true));
}

/* Prices. */

/* A negative depth, which is an error, makes `work` negative. Past 64 bits, Kubernetes finds that dear. */
static uint64_t price_of_new_list(double work)
{
    work = work <= (double)INT64_MIN ? -work : work + 1 + PRICE_NEW_LIST;
    return (uint64_t)(work < 0 ? 0 : work > CEL_COST_LIMIT ? CEL_COST_LIMIT + 1 : work);
}

uint64_t price_of_sorting(rego_value keys)
{
    double count = (double)cel_size(keys);
    bool has_texts = keys.kind == CEL_LIST && keys.length &&
                     (keys.items[0].kind == CEL_STRING || keys.items[0].kind == CEL_BYTES);
    return price_of_new_list(count * count * (has_texts ? 2.1 : 2));
}

static uint64_t price_all_pairs(const rego_value *operands, rego_value result)
{
    (void)result;
    return price_of_sorting(operands[0]);
}

static uint64_t price_result(const rego_value *operands, rego_value result)
{
    (void)operands;
    return price_of_new_list((double)cel_size(result));
}

static uint64_t price_flatten(const rego_value *operands, rego_value result)
{
    (void)result;
    return price_of_new_list((double)cel_size(operands[0]));
}

static uint64_t price_flatten_to_depth(const rego_value *operands, rego_value result)
{
    (void)result;
    return price_of_new_list((double)cel_size(operands[0]) *
                             (operands[1].kind == CEL_INT ? (double)operands[1].integer : 1));
}

static uint64_t price_compare_sets(const rego_value *operands, rego_value result)
{
    (void)result;
    return 1 + cel_size(operands[0]) * cel_size(operands[1]);
}

static uint64_t price_compare_sets_twice(const rego_value *operands, rego_value result)
{
    return 2 * price_compare_sets(operands, result) - 1;
}

#define LIST_A TYPE_OF(LIST, TYPE_A)
#define LIST_OF(kind) TYPE_OF(LIST, TYPE(kind))
#define SCAN(name, function, ...) \
    METHOD(name, function, price_traverse_first, CALL_ALWAYS_PRICED, __VA_ARGS__)
#define NEWEST(name, function, price, ...) \
    METHOD(name, function, price, CALL_NEWEST | CALL_STRUCTURAL, __VA_ARGS__)
#define SETS(name, function, price) \
    OVERLOAD(name, function, price, CALL_PRICED_FIRST, TYPE(BOOL), LIST_A, LIST_A)

#define SUMMABLE(kind) SCAN("sum", sum, TYPE(kind), LIST_OF(kind))
#define ORDERED(kind)                                                                                        \
    SCAN("isSorted", is_sorted, TYPE(BOOL), LIST_OF(kind)), SCAN("min", least, TYPE(kind), LIST_OF(kind)),   \
        SCAN("max", greatest, TYPE(kind), LIST_OF(kind)),                                                    \
        METHOD("sort", sort, price_all_pairs, CALL_NEWEST | CALL_STRUCTURAL | CALL_UNGUARDED, LIST_OF(kind), \
               LIST_OF(kind)),                                                                               \
        NEWEST("@sortByAssociatedKeys", NULL, NULL, LIST_A, LIST_A, LIST_OF(kind))

const cel_overload library_lists[] = {
    SUMMABLE(INT),
    SUMMABLE(UINT),
    SUMMABLE(DOUBLE),
    SUMMABLE(DURATION),
    ORDERED(INT),
    ORDERED(UINT),
    ORDERED(DOUBLE),
    ORDERED(BOOL),
    ORDERED(DURATION),
    ORDERED(TIMESTAMP),
    ORDERED(STRING),
    ORDERED(BYTES),
    SCAN("indexOf", index_of, TYPE(INT), LIST_A, TYPE_A),
    SCAN("lastIndexOf", last_index_of, TYPE(INT), LIST_A, TYPE_A),
    NEWEST("slice", slice, price_result, LIST_A, LIST_A, TYPE(INT), TYPE(INT)),
    METHOD("flatten", flatten, price_flatten, CALL_NEWEST | CALL_STRUCTURAL | CALL_UNGUARDED, LIST_A,
           TYPE_OF(LIST, LIST_A)),
    METHOD("flatten", flatten, price_flatten_to_depth, CALL_NEWEST | CALL_STRUCTURAL | CALL_UNGUARDED,
           LIST_OF(DYN), LIST_OF(DYN), TYPE(INT)),
    NEWEST("reverse", reverse, price_result, LIST_A, LIST_A),
    METHOD("distinct", distinct, price_all_pairs, CALL_NEWEST | CALL_STRUCTURAL | CALL_PRICED_FIRST, LIST_A,
           LIST_A),
    OVERLOAD("lists.range", range, price_result, CALL_NEWEST, LIST_OF(INT), TYPE(INT)),
    SETS("sets.contains", contains_all, price_compare_sets),
    SETS("sets.intersects", intersect, price_compare_sets),
    SETS("sets.equivalent", are_equivalent, price_compare_sets_twice),
    {0},
};
