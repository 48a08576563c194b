/* `with`: other input, other data, and other functions. */
#include "rego/vm/machine.h"

static rego_value replace_at(rego_arena *arena, rego_value document, const rego_value *keys, size_t count,
                             rego_value value)
{
    if (!count)
        return value;
    rego_value existing = value_get(document, keys[0]);
    rego_value inner = replace_at(arena, existing, keys + 1, count - 1, value);
    if (document.kind != VALUE_ARRAY || !value_is_defined(existing))
        return value_with(arena, document, keys[0], inner);
    rego_value *items = arena_copy(arena, document.items, document.length, sizeof *items);
    items[keys[0].integer] = inner;
    return value_array(items, document.length);
}

static void push_replacement(rego_arena *arena, const replacement **list, const with_site *site,
                             rego_value value)
{
    replacement *added = ARENA_NEW(arena, replacement);
    *added = (replacement){*list, site, value};
    *list = added;
}

static environment *inner_environment(machine *vm)
{
    environment *inner = arena_copy(vm->arena, vm->environment, 1, sizeof *inner);
    inner->outer = vm->environment;
    inner->rules = NULL;
    return inner;
}

environment *machine_with(machine *vm, const instruction *at)
{
    environment *inner = inner_environment(vm);
    for (size_t i = 0; i < at->right; i++) {
        const with_site *site = &at->withs[i];
        rego_value value = vm->registers[instruction_read(vm->program, at, i)];
        if (site->kind == WITH_FUNCTION) {
            push_replacement(vm->arena, &inner->replaced_functions, site, value);
            continue;
        }
        rego_value *document = site->kind == WITH_INPUT ? &inner->input : &inner->data;
        *document = replace_at(vm->arena, *document, site->path.items, site->path.length, value);
        if (site->hides)
            push_replacement(vm->arena, &inner->hidden_rules, site, value);
    }
    return inner;
}

static rego_value call_directly(machine *vm, const instruction *at, const callee *target,
                                const rego_value *operands)
{
    if (target->builtin)
        return machine_builtin(vm, at, &(builtin_site){.builtin = target->builtin}, operands);
    return machine_call(vm, &vm->program->functions.items[target->function->function], operands);
}

/* A replacement runs with no replacements in force, so that it can call what it replaces. That is the one
 * way for a function to start while it is already running, so the registers are put back afterwards. */
static rego_value call_replacement(machine *vm, const instruction *at, const callee *target,
                                   const rego_value *operands)
{
    size_t count = vm->program->register_count;
    const rego_value *saved = arena_copy(vm->arena, vm->registers, count, sizeof *saved);
    vm->environment = inner_environment(vm);
    vm->environment->replaced_functions = NULL;
    rego_value result = call_directly(vm, at, target, operands);
    vm->environment = vm->environment->outer;
    memcpy(vm->registers, saved, count * sizeof *saved);
    return result;
}

rego_value machine_replaceable(machine *vm, const instruction *at)
{
    rego_value *operands = ARENA_ARRAY(vm->arena, rego_value, at->right);
    machine_gather(vm, at, operands);
    for (const replacement *each = vm->environment->replaced_functions; each; each = each->previous) {
        const with_site *site = each->site;
        if (site->target.builtin != at->callee->builtin || site->target.function != at->callee->function)
            continue;
        if (!site->replacement.builtin && !site->replacement.function)
            return each->value;
        return call_replacement(vm, at, &site->replacement, operands);
    }
    return call_directly(vm, at, at->callee, operands);
}
