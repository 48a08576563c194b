/* Building arrays, sets and objects: from literals, and from the solutions of a body. */
#include "rego/vm/machine.h"

enum { SMALLEST_COMPACTION = 64 };

static rego_member *pair_up(rego_arena *arena, const rego_value *items, size_t pair_count)
{
    rego_member *members = ARENA_ARRAY(arena, rego_member, pair_count);
    for (size_t i = 0; i < pair_count; i++)
        members[i] = (rego_member){items[2 * i], items[2 * i + 1]};
    return members;
}

rego_value machine_make(machine *vm, const instruction *at)
{
    size_t count = at->right;
    rego_value *items = ARENA_ARRAY(vm->arena, rego_value, count);
    vm->at = at;
    machine_gather(vm, at, items);
    if (at->mode == VALUE_ARRAY)
        return value_array(items, count);
    if (at->mode == VALUE_SET)
        return value_set(vm->arena, items, count);
    return value_object(vm->arena, pair_up(vm->arena, items, count / 2), count / 2);
}

void machine_collect(machine *vm, const instruction *at)
{
    /* Most collectors stay empty, so the vector is made by the first item. */
    value_vector *items = handle_pointer(vm->registers[at->left]);
    if (!items) {
        items = ARENA_NEW(vm->arena, value_vector);
        vm->registers[at->left] = handle_of(items);
    }
    /* A set's memory should follow its distinct items, however often each is found. */
    if (at->mode == COLLECT_SET && items->count == items->capacity && items->count >= SMALLEST_COMPACTION) {
        items->count = value_set(vm->arena, items->items, items->count).length;
        VECTOR_RESERVE(vm->arena, items, items->count * 2);
    }
    VECTOR_PUSH(vm->arena, items, vm->registers[at->right]);
}

static rego_value close_object(machine *vm, const instruction *at, const value_vector *items)
{
    size_t count = items->count / 2;
    rego_member *members = pair_up(vm->arena, items->items, count);
    value_sort_members(vm->arena, members, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!kept || !value_equal(members[kept - 1].key, members[i].key))
            members[kept++] = members[i];
        else if (!value_equal(members[kept - 1].value, members[i].value))
            machine_fail(vm, at, EVAL_CONFLICT_ERROR, "object keys must be unique");
    }
    return value_sorted_object(members, kept);
}

rego_value machine_close(machine *vm, const instruction *at)
{
    static const value_vector nothing = {0};
    const value_vector *items = handle_pointer(vm->registers[at->left]);
    if (!items)
        items = &nothing;
    if (at->mode == COLLECT_ARRAY)
        return value_array(items->items, items->count);
    if (at->mode == COLLECT_OBJECT)
        return close_object(vm, at, items);
    rego_value set = items->count ? value_set(vm->arena, items->items, items->count) : value_empty(VALUE_SET);
    if (at->mode == COLLECT_SET)
        return set;
    if (set.length > 1)
        machine_fail(vm, at, EVAL_CONFLICT_ERROR, "template-strings must not produce multiple outputs");
    return set.length ? set.items[0] : VALUE_TEXT("<undefined>");
}
