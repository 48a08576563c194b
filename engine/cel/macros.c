/* The macros, run as loops. Kubernetes expands each into a fold over an accumulator, and charges for that
 * expansion: the constants below are what its own reads, tests and appends come to. */
#include "engine/cel/evaluate_private.h"
#include "engine/cel/library.h"

enum {
    PRICE_ALL_TEST = 2, /* Before each item, and so once more if the loop ends early. */
    PRICE_EXISTS_TEST = 3,
    PRICE_READ = 1, /* Of the accumulator, in a step or as the result. */
    PRICE_UPDATE = 2,
};

/* Its operands are the range, then any filter, then the body. */
static inline const cel_operation *second_operand(const cel_operation *macro)
{
    return operation_after(macro + 1);
}

INLINED void bind(cel_run *run, const cel_operation *macro, rego_value range, size_t index)
{
    budget_tick(16);
    rego_value *locals = &run->locals[macro->slot];
    if (LIKELY(!macro->has_two_variables)) {
        locals[0] = range.kind == CEL_LIST ? evaluate_as_reference(run, cel_item(range, index))
                                           : range.members[index].key;
    } else {
        locals[0] = value_key_at(range, index);
        locals[1] = evaluate_as_reference(run, cel_read(value_item_at(range, index)));
    }
}

void cel_bind(cel_run *run, const cel_node *macro, rego_value range, size_t index)
{
    if (macro->kind == NODE_BIND)
        run->locals[macro->slot] = evaluate_as_reference(run, range);
    else
        bind(run, &(cel_operation){.slot = macro->slot, .has_two_variables = macro->bound[1].length > 0},
             range, index);
}

/* An item that settles the result does so whatever errors the others have. */
INLINED rego_value quantify(cel_run *run, const cel_operation *macro, rego_value range, bool settling)
{
    uint64_t test_price = settling ? PRICE_EXISTS_TEST : PRICE_ALL_TEST;
    rego_value result = value_boolean(!settling);
    for (size_t i = 0; i < range.length && !run_is_cancelled(run); i++) {
        bind(run, macro, range, i);
        run->cost += test_price + PRICE_READ;
        rego_value value = evaluate(run, second_operand(macro));
        if (UNLIKELY(value.kind != CEL_BOOL)) {
            result = cel_is_error(result) ? result : evaluate_not_bool(value);
        } else if (value.integer == settling) {
            run->cost += i + 1 < range.length ? test_price : 0;
            return value;
        }
    }
    return result;
}

/* The last error of a filter stands, over any other. */
static inline bool passes(cel_run *run, const cel_operation *filter, rego_value *error)
{
    rego_value value = evaluate(run, filter);
    if (UNLIKELY(value.kind != CEL_BOOL))
        *error = evaluate_not_bool(value);
    return value_is_true(value);
}

static rego_value count_one(cel_run *run, const cel_operation *macro, rego_value range)
{
    rego_value error = value_undefined();
    size_t count = 0;
    for (size_t i = 0; i < range.length && !run_is_cancelled(run); i++) {
        bind(run, macro, range, i);
        if (passes(run, second_operand(macro), &error)) {
            run->cost += PRICE_UPDATE;
            count++;
        }
    }
    run->cost++;
    return cel_is_error(error) ? error : value_boolean(count == 1);
}

/* A list of what the body gives for each item that passes. For a map's values, each follows its key. */
INLINED rego_value collect(cel_run *run, const cel_operation *macro, rego_value range, bool only_filters)
{
    bool keeps_keys = !only_filters && macro->kind == NODE_MAP_VALUES;
    const cel_operation *test = only_filters || macro->count > 2 ? second_operand(macro) : NULL;
    const cel_operation *body =
        macro->count > 2 ? operation_after(second_operand(macro)) : second_operand(macro);
    bool makes_list = !keeps_keys && macro->kind != NODE_MAP_ENTRIES && !macro->is_free;
    uint64_t price = PRICE_UPDATE + (makes_list ? PRICE_NEW_LIST : 0U) + (only_filters || keeps_keys);
    rego_value *items = NULL, error = value_undefined();
    size_t count = 0;
    for (size_t i = 0; i < range.length && !run_is_cancelled(run); i++) {
        bind(run, macro, range, i);
        if (test && !passes(run, test, &error))
            continue;
        run->cost += price;
        rego_value first = run->locals[macro->slot];
        rego_value item = only_filters ? first : evaluate(run, body);
        if (UNLIKELY(cel_is_error(item)) && !cel_is_error(error))
            error = item;
        if (!items)
            items = ARENA_ARRAY(run->arena, rego_value, (range.length - i) * (1 + keeps_keys));
        if (keeps_keys)
            items[count++] = first;
        items[count++] = item;
    }
    return cel_is_error(error) ? error : count ? value_array(items, count) : value_empty(VALUE_ARRAY);
}

static rego_value merge_entries(const cel_run *run, rego_value maps)
{
    member_vector members = {0};
    for (size_t i = 0; i < maps.length; i++) {
        if (maps.items[i].kind != CEL_MAP)
            return cel_error(run->arena, "no such overload: cel.@mapInsert(map, %s)",
                             cel_kind_name(maps.items[i].kind));
        for (size_t j = 0; j < maps.items[i].length; j++)
            VECTOR_PUSH(run->arena, &members, maps.items[i].members[j]);
    }
    rego_value merged =
        cel_map(run->arena, arena_copy(run->arena, members.items, members.count, sizeof *members.items),
                members.count);
    if (merged.length == members.count)
        return merged;
    bool *seen = ARENA_ZEROED(run->arena, bool, merged.length);
    rego_member *positions = arena_copy(run->arena, merged.members, merged.length, sizeof *positions);
    for (size_t i = 0; i < merged.length; i++)
        positions[i].value = value_integer((int64_t)i);
    merged = value_with_members(merged, positions);
    VECTOR_EACH(member, &members) {
        bool *was_seen = &seen[cel_find(merged, member->key).integer];
        if (*was_seen)
            return cel_error(run->arena, "insert failed: key %s already exists",
                             evaluate_show(run, member->key));
        *was_seen = true;
    }
    return CEL_NO_OVERLOAD; /* Not reached: some key is there twice. */
}

KEPT_APART rego_value transform(cel_run *run, const cel_operation *macro, rego_value range)
{
    rego_value items = collect(run, macro, range, false);
    if (macro->kind == NODE_SORT_BY)
        run->cost += PRICE_UPDATE + (macro->node->is_resolved ? price_of_sorting(items) : 1);
    if (cel_is_error(items))
        return items;
    switch (macro->kind) {
    case NODE_MAP_VALUES:
        return cel_map(run->arena, (rego_member *)items.items, items.length / 2);
    case NODE_MAP_ENTRIES:
        return merge_entries(run, items);
    case NODE_SORT_BY:
        return run_is_cancelled(run) ? items : list_sort_by(run->arena, range, items);
    default:
        return items;
    }
}

/* Kubernetes evaluates the optional once to test it, and again when the body first needs its value. */
static rego_value map_optional(cel_run *run, const cel_operation *macro, rego_value optional,
                               uint64_t its_cost)
{
    run->cost++;
    run->avoids_branches = true; /* Starting one again would lose that charge. */
    if (optional.kind != CEL_OPTIONAL)
        return cel_is_error(optional)
                   ? optional
                   : cel_error(run->arena, "no such overload: hasValue(%s)", cel_kind_name(optional.kind));
    run->cost += !optional.length || macro->kind == NODE_MAP_OPTIONAL;
    if (!optional.length)
        return optional;
    run->locals[macro->slot] = evaluate_as_reference(run, optional.items[0]);
    run->locals[macro->slot + 1] = value_integer((int64_t)its_cost + 1);
    rego_value value = evaluate(run, second_operand(macro));
    return evaluate_as_reference(
        run, macro->kind == NODE_MAP_OPTIONAL && !cel_is_error(value) ? cel_some(run->arena, value) : value);
}

/* Until its first use the local is undefined, and points at the operation that gives its value. */
rego_value evaluate_bind(cel_run *run, const cel_operation *operation)
{
    run->avoids_branches = true; /* Starting one again would lose the charge for that use. */
    run->locals[operation->slot] =
        (rego_value){.kind = VALUE_UNDEFINED, .bytes = (const char *)(operation + 1)};
    return evaluate(run, second_operand(operation));
}

rego_value evaluate_bound(cel_run *run, const cel_operation *operation)
{
    rego_value *local = &run->locals[operation->slot];
    if (!value_is_defined(*local))
        *local = evaluate_as_reference(run, evaluate(run, (const void *)local->bytes));
    return *local;
}

static inline bool is_iterable(rego_value range)
{
    return LIKELY(range.kind == CEL_LIST || range.kind == CEL_MAP);
}

KEPT_APART rego_value refuse_range(cel_run *run, const cel_operation *macro, rego_value range)
{
    run->cost += macro->kind == NODE_SORT_BY ? PRICE_UPDATE + 1 : 0;
    if (cel_is_error(range))
        return range;
    if (macro->has_two_variables)
        return cel_error(run->arena, "unsupported comprehension range type: %s", evaluate_go_type(range));
    return cel_error(run->arena, "got '%s', expected iterable type", evaluate_go_type(range));
}

INLINED rego_value evaluate_range(cel_run *run, const cel_operation *macro)
{
    rego_value range = evaluate_operand(run, macro + 1);
    run->cost += is_iterable(range) ? PRICE_READ : 0;
    return is_iterable(range) ? range : refuse_range(run, macro, range);
}

rego_value evaluate_all(cel_run *run, const cel_operation *operation)
{
    rego_value range = evaluate_range(run, operation);
    return cel_is_error(range) ? range : quantify(run, operation, range, false);
}

rego_value evaluate_exists(cel_run *run, const cel_operation *operation)
{
    rego_value range = evaluate_range(run, operation);
    return cel_is_error(range) ? range : quantify(run, operation, range, true);
}

KEPT_APART rego_value filter(cel_run *run, const cel_operation *macro, rego_value range)
{
    return collect(run, macro, range, true);
}

/* Most lists that a policy filters or maps are empty. */
rego_value evaluate_filter_or_map(cel_run *run, const cel_operation *operation)
{
    rego_value range = evaluate_range(run, operation);
    if (cel_is_error(range) || (range.kind == CEL_LIST && !range.length))
        return range;
    return operation->kind == NODE_FILTER ? filter(run, operation, range) : transform(run, operation, range);
}

rego_value evaluate_macro(cel_run *run, const cel_operation *operation)
{
    if (operation->kind >= NODE_MAP_OPTIONAL) {
        uint64_t cost_before = run->cost;
        rego_value optional = evaluate(run, operation + 1);
        return map_optional(run, operation, optional, run->cost - cost_before);
    }
    rego_value range = evaluate_range(run, operation);
    if (cel_is_error(range))
        return range;
    return operation->kind == NODE_EXISTS_ONE ? count_one(run, operation, range)
                                              : transform(run, operation, range);
}
