/* Choosing each instruction's handler. */
#include "rego/vm/operation.h"

typedef struct {
    const rego_program *program;
    size_t index;
    const instruction *at;
    const bool *is_read; /* By register. NULL for a draft, of which only this instruction may be relied on. */
    vm_operation linked;
} linker;

static uint32_t offset_of(register_id id)
{
    return id * (uint32_t)sizeof(rego_value);
}

static int32_t distance_to(const linker *l, size_t index)
{
    return (int32_t)(((ptrdiff_t)index - (ptrdiff_t)l->index) * (ptrdiff_t)sizeof(vm_operation));
}

static register_id operand(const linker *l, size_t position)
{
    return instruction_read(l->program, l->at, position);
}

static rego_value constant_operand(const linker *l, size_t position)
{
    register_id id = operand(l, position);
    return id < l->program->constants.count ? l->program->constants.items[id] : value_undefined();
}

/* Takes the operand for the operation's `text`, if it is a constant that is short enough to compare without
 * counting it against the budget. */
static bool take_text(linker *l, size_t position)
{
    rego_value text = constant_operand(l, position);
    if (text.kind != VALUE_STRING || text.length > VALUE_SHORT_STRING)
        return false;
    l->linked.text = text.bytes;
    l->linked.length = text.length;
    return true;
}

static operation_handler link_field(linker *l)
{
    field_name name = field_named(constant_operand(l, 1));
    l->linked.text = name.bytes;
    l->linked.length = name.length;
    l->linked.tag = name.tag;
    if (name.length < 4 || name.length > FEW_BYTES)
        return RUN_FIELD;
    return name.length < 8 ? RUN_SHORT_FIELD : RUN_MEDIUM_FIELD;
}

/* Whether it is the loop of {key | collection[key]}, with the CLOSE after it. */
static bool only_gathers_keys(const linker *l)
{
    const instruction *next = l->at;
    return next->otherwise == l->index + 4 && next[1].op == OP_TRUTHY && next[1].left == next->result &&
           next[1].otherwise == l->index && next[2].op == OP_COLLECT && next[2].right == next->index &&
           next[3].op == OP_JUMP && next[3].otherwise == l->index && next[4].op == OP_CLOSE &&
           next[4].mode == COLLECT_SET && next[4].left == next[2].left;
}

static operation_handler link_next(linker *l)
{
    l->linked.third = offset_of(l->at->index);
    if (!l->is_read)
        return RUN_NEXT;
    if (only_gathers_keys(l))
        return RUN_GATHER_KEYS;
    return l->is_read[l->at->index] ? RUN_NEXT : RUN_NEXT_ITEM;
}

static operation_handler link_equal(linker *l)
{
    if (take_text(l, 0))
        l->linked.left = l->linked.right;
    else if (!take_text(l, 1))
        return RUN_EQUAL;
    return RUN_EQUAL_TEXT;
}

static operation_handler link_call(linker *l)
{
    const program_function *function = &l->program->functions.items[l->at->index];
    l->linked.function = function;
    l->linked.start = distance_to(l, function->start);
    l->linked.third = offset_of(function->parameters);
    if (l->at->op == OP_RULE)
        return RUN_RULE;
    if (function->arity != 1)
        return RUN_CALL;
    return !function->remember ? RUN_UNARY_CALL : function->is_shared ? RUN_SHARED_CALL : RUN_CALL;
}

typedef struct {
    const char *name;
    operation_handler handler;
    value_kind kind;
    bool swaps_operands;
} builtin_shortcut;

static const builtin_shortcut *find_shortcut(const rego_builtin *builtin)
{
    static const builtin_shortcut shortcuts[] = {
        {"count", .handler = RUN_COUNT},
        {"minus", .handler = RUN_MINUS},
        {"neq", .handler = RUN_UNEQUAL},
        {"startswith", .handler = RUN_PREFIX},
        {"endswith", .handler = RUN_SUFFIX},
        {"lt", .handler = RUN_BELOW},
        {"lte", .handler = RUN_AT_MOST},
        {"gt", RUN_BELOW, .swaps_operands = true},
        {"gte", RUN_AT_MOST, .swaps_operands = true},
        {"is_null", RUN_IS_KIND, .kind = VALUE_NULL},
        {"is_boolean", RUN_IS_KIND, .kind = VALUE_BOOLEAN},
        {"is_number", RUN_IS_KIND, .kind = VALUE_NUMBER},
        {"is_string", RUN_IS_KIND, .kind = VALUE_STRING},
        {"is_array", RUN_IS_KIND, .kind = VALUE_ARRAY},
        {"is_object", RUN_IS_KIND, .kind = VALUE_OBJECT},
        {"is_set", RUN_IS_KIND, .kind = VALUE_SET},
    };
    for (const builtin_shortcut *each = shortcuts; each != shortcuts + COUNT_OF(shortcuts); each++)
        if (each->name[0] == builtin->name[0] && strcmp(each->name, builtin->name) == 0)
            return each;
    return NULL;
}

static operation_handler link_builtin(linker *l)
{
    static const operation_handler by_arity[BUILTIN_ARITY_LIMIT + 1] = {RUN_BUILTIN, RUN_UNARY, RUN_BINARY,
                                                                        RUN_TERNARY, RUN_BUILTIN};
    const rego_builtin *builtin = l->at->site->builtin;
    if (builtin->flags & BUILTIN_VARIES || (builtin->preparer && !l->at->site->prepared))
        return RUN_BUILTIN;
    const builtin_shortcut *shortcut = find_shortcut(builtin);
    if (!shortcut)
        return by_arity[builtin->arity];
    l->linked.kind = (uint8_t)shortcut->kind;
    if (shortcut->swaps_operands) {
        l->linked.left = offset_of(operand(l, 1));
        l->linked.right = offset_of(operand(l, 0));
    }
    if (shortcut->handler >= RUN_IS_KIND && l->at->mode != MODE_TEST)
        l->linked.otherwise = distance_to(l, l->index + 1);
    return shortcut->handler;
}

static operation_handler choose_handler(linker *l)
{
    const instruction *at = l->at;
    switch (at->op) {
    case OP_FIELD:
        return link_field(l);
    case OP_PATH:
        l->linked.path = at->path;
        l->linked.slot = at->path->slot;
        return RUN_PATH;
    case OP_DEFINED:
        return at->mode == MODE_TEST ? RUN_HELD : RUN_DEFINED;
    case OP_NEXT:
        return link_next(l);
    case OP_EQUAL:
        return link_equal(l);
    case OP_CLOSE:
        return at->mode == COLLECT_SET ? RUN_CLOSE_SET : RUN_CLOSE;
    case OP_CALL:
    case OP_RULE:
        return link_call(l);
    case OP_BUILTIN:
        return link_builtin(l);
    default:
        return RUN_NOTHING + at->op;
    }
}

static vm_operation link_instruction(const rego_program *program, size_t index, const bool *is_read)
{
    const instruction *at = &program->code.items[index];
    linker l = {program, index, at, is_read, {.result = offset_of(at->result)}};
    size_t count = instruction_read_count(at);
    l.linked.left = count > 0 ? offset_of(operand(&l, 0)) : 0;
    l.linked.right = count > 1 ? offset_of(operand(&l, 1)) : 0;
    l.linked.third = count > 2 ? offset_of(operand(&l, 2)) : 0;
    l.linked.otherwise = distance_to(&l, instruction_is(at, OP_FAILS) ? at->otherwise : index + 1);
    l.linked.site = instruction_is(at, OP_SITE) ? at->site : NULL;
    l.linked.handler = (uint8_t)choose_handler(&l);
    return l.linked;
}

vm_operation operation_link(const rego_program *program, size_t index)
{
    return link_instruction(program, index, NULL);
}

vm_operation *operations_allocate(const rego_program *program, rego_arena *arena, size_t count)
{
    if (count > INT32_MAX / sizeof(vm_operation) || program->register_count > UINT32_MAX / sizeof(rego_value))
        budget_fail(BUDGET_MEMORY);
    return ARENA_ZEROED(arena, vm_operation, count);
}

/* An entry mostly just returns a rule's value, and then need not call the rule. */
static uint32_t find_quick_start(const rego_program *program, const program_function *function)
{
    if (function->start == function->end)
        return function->start;
    const instruction *code = program->code.items, *at = &code[function->start];
    bool only_returns = at->op == OP_RULE && at->mode != MODE_TEST && at[1].op == OP_RETURN_VALUE &&
                        at[1].left == at->result && code[at->otherwise].op == OP_RETURN;
    return only_returns ? program->functions.items[at->index].start : function->start;
}

void program_link(rego_program *program, rego_arena *scratch)
{
    bool *is_read = ARENA_ZEROED(scratch, bool, program->register_count);
    VECTOR_EACH(at, &program->code)
        for (size_t i = 0; i < instruction_read_count(at); i++)
            is_read[instruction_read(program, at, i)] = true;
    program->operations = operations_allocate(program, &program->arena, program->code.count);
    for (size_t i = 0; i < program->code.count; i++)
        program->operations[i] = link_instruction(program, i, is_read);
    VECTOR_EACH(function, &program->functions)
        function->quick_start = find_quick_start(program, function);
}
