/* Telling an observer what is printed, and in a traced program what happens. */
#include "rego/value/render.h"
#include "rego/vm/machine.h"

void machine_report(machine *vm, const instruction *at, rego_event event)
{
    if (!vm->request->observer)
        return;
    event.span = vm->program->spans.items[at - vm->program->code.items];
    event.call_depth = vm->call_depth;
    vm->request->observer(&event, vm->request->observer_context);
}

/* A line for every way to choose one value from each operand. */
void machine_print(machine *vm, const instruction *at)
{
    if (!vm->request->observer)
        return;
    size_t count = at->right;
    rego_value *sets = ARENA_ARRAY(vm->arena, rego_value, count);
    size_t *chosen = ARENA_ZEROED(vm->arena, size_t, count);
    machine_gather(vm, at, sets);
    for (;;) {
        rego_buffer line = {.arena = vm->arena};
        for (size_t i = 0; i < count; i++) {
            rego_value value = sets[i].length ? sets[i].items[chosen[i]] : VALUE_TEXT("<undefined>");
            value = secrets_mask(vm->request->secrets, value);
            buffer_append_string(&line, i ? " " : "");
            if (value.kind == VALUE_STRING)
                buffer_append(&line, value_text(value));
            else
                render_value(&line, value);
        }
        machine_report(vm, at, (rego_event){.kind = REGO_EVENT_PRINT, .text = buffer_text(&line)});
        budget_tick(1 + count);

        size_t turning = count;
        for (; turning && ++chosen[turning - 1] >= sets[turning - 1].length; turning--)
            chosen[turning - 1] = 0;
        if (!turning)
            return;
    }
}

static rego_value operand_at(const machine *vm, const instruction *at, size_t index)
{
    return vm->registers[instruction_read(vm->program, at, index)];
}

static rego_value shown_operand(const machine *vm, const instruction *at, size_t index)
{
    return secrets_mask(vm->request->secrets, operand_at(vm, at, index));
}

void machine_trace(machine *vm, const instruction *at)
{
    enum { MOST_VARIABLES = 64 };
    const trace_site *site = at->trace;
    rego_event event = {.kind = site->kind, .nesting = site->nesting, .position = site->position};
    rego_binding variables[MOST_VARIABLES];
    if (site->kind == REGO_EVENT_NOTE) {
        event.text = value_text(shown_operand(vm, at, 0));
    } else if (site->kind == REGO_EVENT_RULE_HELD) {
        event.value = shown_operand(vm, at, 0);
    } else if (site->kind == REGO_EVENT_MISSING_KEY) {
        rego_value collection = operand_at(vm, at, 0);
        if (collection.kind == VALUE_HANDLE || value_is_defined(value_get(collection, operand_at(vm, at, 1))))
            return;
        event.value = shown_operand(vm, at, 0);
        event.key = shown_operand(vm, at, 1);
    } else {
        event.variables = variables;
        event.variable_count = size_min(at->right, MOST_VARIABLES);
        for (size_t i = 0; i < event.variable_count; i++)
            variables[i] = (rego_binding){site->names[i], shown_operand(vm, at, i)};
    }
    machine_report(vm, at, event);
}
