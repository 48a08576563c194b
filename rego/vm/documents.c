/* Documents under `data` that take more than one rule to make: packages, and objects built by rule heads.
 *
 * A reference that the compiler cannot follow to a single rule moves a cursor down the tree of rules, and
 * so evaluates only the rules that it ends at. */
#include "rego/value/number.h"
#include "rego/value/render.h"
#include "rego/vm/machine.h"

/* One solution's contribution to an object: a value, or a set's member, at a path of keys. */
typedef struct {
    rego_value path; /* An array, from the outermost NODE_OBJECT down. */
    rego_value value;
    const rule_node *node;
} object_row;

typedef struct {
    machine *vm;
    rego_value wanted; /* Only rows on or below this path count, so a conflict elsewhere is no error. */
    VECTOR(object_row) rows;
    const rule_node *conflict;
} object_assembly;

static rego_value walk_path(rego_value value, const rego_value *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        value = value_get(value, keys[i]);
    return value;
}

/* OPA keeps the base document under paths of strings, so there 1 and "1" are the same key. */
rego_value machine_stored(machine *vm, rego_value collection, rego_value key)
{
    rego_value found = value_get(collection, key);
    if (value_is_defined(found))
        return found;
    if (collection.kind == VALUE_OBJECT && key.kind == VALUE_NUMBER)
        return value_get(collection, value_string(render_to_text(vm->arena, key)));
    if (collection.kind == VALUE_ARRAY && key.kind == VALUE_STRING)
        return value_get(collection, number_parse(value_text(key)));
    return found;
}

static rego_value base_at(machine *vm, const rule_node *node)
{
    vm->result.read_data = true;
    return node->parent ? value_get(base_at(vm, node->parent), node->key) : vm->environment->data;
}

static bool is_hidden(const machine *vm, const rule_node *node)
{
    for (const replacement *each = vm->environment->hidden_rules; each; each = each->previous)
        for (const rule_node *above = node; above; above = above->parent)
            if (each->site->hides == above)
                return true;
    return false;
}

/* The path from the node's outermost object down to it, and then `extra`. */
static rego_value path_within_object(rego_arena *arena, const rule_node *node, const rego_value *extra,
                                     size_t extra_count)
{
    size_t count = node->depth - node->object->depth;
    if (!count)
        return value_array(extra, extra_count);
    rego_value *keys = ARENA_ARRAY(arena, rego_value, count + extra_count);
    memcpy(keys, node_path(arena, node) + node->object->depth, count * sizeof *keys);
    for (size_t i = 0; i < extra_count; i++)
        keys[count + i] = extra[i];
    return value_array(keys, count + extra_count);
}

static void add_row(object_assembly *assembly, const rule_node *node, const rego_value *keys,
                    size_t key_count, rego_value value)
{
    rego_arena *arena = assembly->vm->arena;
    rego_value path = path_within_object(arena, node, keys, key_count);
    budget_tick(1);
    for (size_t i = 0; i < size_min(path.length, assembly->wanted.length); i++)
        if (!value_equal(path.items[i], assembly->wanted.items[i]))
            return;
    VECTOR_PUSH(arena, &assembly->rows, {path, value, node});
}

static void add_own_rows(object_assembly *assembly, const rule_node *node)
{
    if (node->kind == NODE_PACKAGE || node->kind == NODE_FUNCTION)
        return;
    rego_value value = machine_rule(assembly->vm, node->function)->value;
    if (node->kind == NODE_VALUE) {
        if (value_is_defined(value))
            add_row(assembly, node, NULL, 0, value);
        return;
    }
    for (size_t i = 0; i < value.length; i++) {
        rego_value item = value.items[i];
        if (node->kind == NODE_SET)
            add_row(assembly, node, NULL, 0, item);
        else
            add_row(assembly, node, item.items, item.length - 1, item.items[item.length - 1]);
    }
}

static void add_rows_below(object_assembly *assembly, const rule_node *node)
{
    VECTOR_EACH(child, &node->children) {
        add_own_rows(assembly, *child);
        add_rows_below(assembly, *child);
    }
}

/* `order` pairs each row's path with its index, sorted; all of these rows agree on `depth` keys. */
static rego_value assemble_leaf(object_assembly *assembly, const rego_member *order, size_t count,
                                size_t depth)
{
    const object_row *first = &assembly->rows.items[order[0].value.integer];
    bool is_set = first->node->holds_members;
    rego_value *members = ARENA_ARRAY(assembly->vm->arena, rego_value, is_set ? count : 0);
    for (size_t i = 0; i < count; i++) {
        const object_row *row = &assembly->rows.items[order[i].value.integer];
        if (row->path.length != depth || row->node->holds_members != is_set ||
            (!is_set && !value_equal(row->value, first->value)))
            assembly->conflict = row->node;
        if (is_set)
            members[i] = row->value;
    }
    return is_set ? value_set(assembly->vm->arena, members, count) : first->value;
}

static rego_value assemble(object_assembly *assembly, const rego_member *order, size_t count, size_t depth)
{
    if (count && order[0].key.length == depth)
        return assemble_leaf(assembly, order, count, depth);
    member_vector members = {0};
    for (size_t start = 0, end = 0; start < count; start = end) {
        rego_value key = order[start].key.items[depth];
        while (end < count && value_equal(order[end].key.items[depth], key))
            end++;
        VECTOR_PUSH(assembly->vm->arena, &members,
                    {key, assemble(assembly, order + start, end - start, depth + 1)});
    }
    return value_sorted_object(members.items, members.count);
}

/* The document at `node`, or at some keys below it, of which the first must not name a child. */
static rego_value assemble_object(object_assembly *assembly, const rule_node *node, const rego_value *keys,
                                  size_t key_count)
{
    rego_arena *arena = assembly->vm->arena;
    assembly->wanted = path_within_object(arena, node, keys, key_count);
    for (const rule_node *above = node; above->object; above = above->parent)
        add_own_rows(assembly, above);
    if (!key_count)
        add_rows_below(assembly, node);

    size_t count = assembly->rows.count;
    rego_member *order = ARENA_ARRAY(arena, rego_member, count);
    for (size_t i = 0; i < count; i++)
        order[i] = (rego_member){assembly->rows.items[i].path, value_integer((int64_t)i)};
    value_sort_members(arena, order, count);
    rego_value value =
        walk_path(assemble(assembly, order, count, 0), assembly->wanted.items, assembly->wanted.length);
    if (key_count || value_is_defined(value) || node->kind == NODE_VALUE || node->kind == NODE_FUNCTION)
        return value;
    return value_empty(node->kind == NODE_SET ? VALUE_SET : VALUE_OBJECT);
}

/* The usual rows have one key each, and no two the same. Undefined for any others. */
static rego_value assemble_flat(rego_arena *arena, rego_value rows)
{
    rego_member *members = ARENA_ARRAY(arena, rego_member, rows.length);
    budget_tick(rows.length);
    for (size_t i = 0; i < rows.length; i++) {
        if (rows.items[i].length != 2)
            return value_undefined();
        members[i] = (rego_member){rows.items[i].items[0], rows.items[i].items[1]};
    }
    rego_value object = value_object(arena, members, rows.length);
    return object.length == rows.length ? object : value_undefined();
}

static rego_value object_at(machine *vm, const rule_node *node, const rego_value *keys, size_t key_count)
{
    /* The usual object has one head, so it is assembled once and then looked into. */
    if (node->object == node && !node->children.count) {
        rule_memory *memory = machine_rule(vm, node->function);
        if (!value_is_defined(memory->object) && !node->holds_members)
            memory->object = assemble_flat(vm->arena, memory->value);
        if (!value_is_defined(memory->object)) {
            object_assembly whole = {.vm = vm};
            rego_value object = assemble_object(&whole, node, NULL, 0);
            memory->object = whole.conflict ? value_null() : object;
        }
        if (memory->object.kind == VALUE_OBJECT)
            return walk_path(memory->object, keys, key_count);
    }
    object_assembly assembly = {.vm = vm};
    rego_value value = assemble_object(&assembly, node, keys, key_count);
    if (assembly.conflict) {
        const program_function *culprit = &vm->program->functions.items[assembly.conflict->function];
        machine_fail(vm, &vm->program->code.items[culprit->start], EVAL_CONFLICT_ERROR,
                     "object keys must be unique");
    }
    return value;
}

static rego_value document_at(machine *vm, const rule_node *node);

static rego_value package_at(machine *vm, const rule_node *node)
{
    rego_value base = base_at(vm, node);
    if (value_is_defined(base) && base.kind != VALUE_OBJECT)
        return base;
    rego_member *members = ARENA_ARRAY(vm->arena, rego_member, base.length + node->children.count);
    size_t count = 0;
    for (; count < base.length; count++)
        members[count] = base.members[count];
    VECTOR_EACH(child, &node->children) {
        rego_value value = document_at(vm, *child);
        if (value_is_defined(value))
            members[count++] = (rego_member){(*child)->key, value};
    }
    return value_object(vm->arena, members, count);
}

static rego_value document_at(machine *vm, const rule_node *node)
{
    if (is_hidden(vm, node))
        return base_at(vm, node);
    if (node->kind == NODE_FUNCTION)
        return value_undefined();
    if (node->object)
        return object_at(vm, node, NULL, 0);
    return node->kind == NODE_PACKAGE ? package_at(vm, node) : machine_rule(vm, node->function)->value;
}

rego_value machine_document(machine *vm, rego_value of)
{
    return of.kind == VALUE_HANDLE ? document_at(vm, handle_pointer(of)) : of;
}

rego_value machine_step(machine *vm, rego_value from, rego_value key)
{
    if (from.kind != VALUE_HANDLE)
        return value_get(from, key);
    const rule_node *node = handle_pointer(from);
    if (is_hidden(vm, node))
        return value_get(base_at(vm, node), key);
    const rule_node *child = node_child(node, key, NULL);
    if (child)
        return handle_of(child);
    if (node->object)
        return object_at(vm, node, &key, 1);
    if (node->kind == NODE_PACKAGE)
        return machine_stored(vm, base_at(vm, node), key);
    return value_get(document_at(vm, node), key);
}

rego_value machine_steps(machine *vm, const rule_node *node, rego_value keys)
{
    return is_hidden(vm, node) ? walk_path(base_at(vm, node), keys.items, keys.length)
                               : object_at(vm, node, keys.items, keys.length);
}

rego_value machine_keys(machine *vm, rego_value of)
{
    const rule_node *node = of.kind == VALUE_HANDLE ? handle_pointer(of) : NULL;
    bool is_package = node && node->kind == NODE_PACKAGE && !node->object && !is_hidden(vm, node);
    rego_value known = is_package ? base_at(vm, node) : machine_document(vm, of);
    value_vector keys = {0};
    VECTOR_RESERVE(vm->arena, &keys, value_count(known));
    for (size_t i = 0; i < value_count(known); i++)
        VECTOR_PUSH(vm->arena, &keys, value_key_at(known, i));
    /* As in OPA, a package's base keys come before those of its rules. */
    for (size_t i = 0; is_package && i < node->children.count; i++)
        if (!value_is_defined(value_get(known, node->children.items[i]->key)))
            VECTOR_PUSH(vm->arena, &keys, node->children.items[i]->key);
    return value_array(keys.items, keys.count);
}
