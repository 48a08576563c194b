/* Building arrays, sets and objects: from literals, and from the solutions of a body. */
#include "rego/vm/machine.h"

enum { FIRST_CAPACITY_POWER = 2, LAST_CAPACITY_POWER = 31, SMALLEST_COMPACTION = 64 };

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
    machine_blame(vm, at);
    machine_gather(vm, at, items);
    if (at->mode == VALUE_ARRAY)
        return value_array(items, count);
    if (at->mode == VALUE_SET)
        return value_set(vm->arena, items, count);
    return value_object(vm->arena, pair_up(vm->arena, items, count / 2), count / 2);
}

void machine_make_room(machine *vm, const instruction *at)
{
    rego_value *collector = &vm->registers[at->left];
    size_t capacity = collector->length;
    /* A set's memory should follow its distinct items, however often each is found. */
    if (at->mode == COLLECT_SET && capacity >= SMALLEST_COMPACTION) {
        collector->length = value_set(vm->arena, handle_pointer(*collector), capacity).length;
        if (collector->length <= capacity / 2)
            return;
    }
    if (collector->depth == LAST_CAPACITY_POWER)
        budget_fail(BUDGET_MEMORY);
    collector->depth = collector->depth ? collector->depth + 1 : FIRST_CAPACITY_POWER;
    rego_value *items = ARENA_ARRAY(vm->arena, rego_value, (size_t)1 << collector->depth);
    if (collector->length)
        memcpy(items, collector->items, collector->length * sizeof *items);
    collector->items = items;
}

rego_value machine_true_keys(machine *vm, const rego_value *object)
{
    rego_value *keys = ARENA_ARRAY(vm->arena, rego_value, object->length);
    size_t count = 0;
    budget_tick(2 * (size_t)object->length);
    for (size_t i = 0; i < object->length; i++)
        if (!value_is_false(object->members[i].value))
            keys[count++] = object->members[i].key;
    return value_sorted_set(keys, count);
}

static rego_value close_object(machine *vm, const instruction *at, rego_value collector)
{
    size_t count = collector.length / 2;
    rego_member *members = pair_up(vm->arena, collector.items, count);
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
    rego_value collector = vm->registers[at->left];
    if (at->mode == COLLECT_ARRAY)
        return value_array(collector.items, collector.length);
    if (at->mode == COLLECT_OBJECT)
        return close_object(vm, at, collector);
    rego_value set = value_set(vm->arena, handle_pointer(collector), collector.length);
    if (at->mode == COLLECT_SET)
        return set;
    if (set.length > 1)
        machine_fail(vm, at, EVAL_CONFLICT_ERROR, "template-strings must not produce multiple outputs");
    return set.length ? set.items[0] : VALUE_TEXT("<undefined>");
}
