/* The evaluator's loop, and calls. What is rare or long is in the files beside this one. */
#include "rego/value/number.h"
#include "rego/vm/machine.h"

enum { CALL_DEPTH_LIMIT = 10000, STACK_REGISTERS = 1024, FIELD_SCAN_LIMIT = 24 };

_Noreturn void machine_fail(machine *vm, const instruction *at, const char *code, const char *message)
{
    vm->at = at;
    vm->result.error_code = code;
    vm->result.error_message = message;
    budget_leave();
}

static rego_value run_function(machine *vm, const program_function *function)
{
    if (UNLIKELY(++vm->call_depth > CALL_DEPTH_LIMIT))
        budget_fail(BUDGET_DEPTH);
    budget_tick(1 + (function->end - function->start) / 16);
    rego_value result = machine_run(vm, &vm->program->code.items[function->start]);
    vm->call_depth--;
    return result;
}

rego_value machine_call(machine *vm, const program_function *function, const rego_value *arguments)
{
    for (uint32_t i = 0; i < function->arity; i++)
        vm->registers[function->parameters + i] = arguments[i];
    return run_function(vm, function);
}

/* Policies ask the same thing of the same container in rule after rule. Arguments are compared by identity,
 * which costs next to nothing, and is sound because nothing is freed during an evaluation. */
rego_value machine_run_or_recall(machine *vm, const program_function *function)
{
    const rego_value *arguments = &vm->registers[function->parameters];
    uint64_t hash = function->start;
    for (uint32_t i = 0; i < function->arity; i++)
        hash = (hash ^ (uint64_t)arguments[i].integer) * HASH_MULTIPLIER;
    size_t slot = (hash >> 40) % RECENT_CALL_COUNT;
    recent_call *recent = &vm->recent_calls[slot];

    bool same = (vm->recent_calls_used >> slot & 1) && recent->function == function &&
                recent->environment == vm->environment;
    for (uint32_t i = 0; same && i < function->arity; i++)
        same = value_identical(recent->arguments[i], arguments[i]);
    if (same)
        return recent->result;

    rego_value result = run_function(vm, function);
    vm->recent_calls_used |= (uint64_t)1 << slot;
    recent->function = function;
    recent->environment = vm->environment;
    recent->result = result;
    for (uint32_t i = 0; i < function->arity; i++)
        recent->arguments[i] = arguments[i];
    return result;
}

rule_memory *machine_rule(machine *vm, uint32_t function)
{
    environment *current = vm->environment;
    if (!current->rules)
        current->rules = ARENA_ZEROED(vm->arena, rule_memory, vm->program->functions.count);
    rule_memory *memory = &current->rules[function];
    if (!memory->known) {
        memory->value = run_function(vm, &vm->program->functions.items[function]);
        memory->known = true;
    }
    return memory;
}

#define INLINED __attribute__((always_inline)) static inline

/* value_get() by a string, with the usual case in line. */
INLINED rego_value get_field(const rego_value *object, const rego_value *name)
{
    if (UNLIKELY(object->kind != VALUE_OBJECT || object->length - 1 >= FIELD_SCAN_LIMIT))
        return value_count(*object) ? value_get(*object, *name) : value_undefined();
    const rego_member *end = object->members + object->length;
    for (const rego_member *member = object->members; member != end; member++)
        if (member->key.length == name->length && member->key.kind == VALUE_STRING &&
            bytes_equal(member->key.bytes, name->bytes, name->length))
            return member->value;
    return value_undefined();
}

INLINED bool take_turn(machine *vm, const instruction *at, rego_value *registers)
{
    rego_value collection = registers[at->left];
    size_t turn = (size_t)registers[at->right].integer++;
    if (turn >= value_count(collection))
        return false;
    vm->at = at;
    budget_tick(2);
    registers[at->index] = value_key_at(collection, turn);
    registers[at->result] = value_item_at(collection, turn);
    return true;
}

INLINED rego_value call_function(machine *vm, const instruction *at)
{
    const program_function *function = &vm->program->functions.items[at->index];
    rego_value *arguments = &vm->registers[function->parameters];
    machine_gather(vm, at, arguments);
    vm->at = at;
    if (function->fingerprint && arguments->kind == VALUE_STRING &&
        arguments->length <= SHARED_ARGUMENT_BYTES && vm->request->shared)
        return machine_share_call(vm, function);
    return function->remember ? machine_run_or_recall(vm, function) : run_function(vm, function);
}

static rego_value call_builtin(machine *vm, const instruction *at)
{
    rego_value operands[BUILTIN_ARITY_LIMIT];
    machine_gather(vm, at, operands);
    return machine_builtin(vm, at, at->site, operands);
}

INLINED rego_value get_field_or(machine *vm, const instruction *at, const rego_value *registers)
{
    const register_id *operands = &vm->program->operands.items[at->left];
    if (UNLIKELY(registers[operands[0]].kind != VALUE_OBJECT))
        return call_builtin(vm, at);
    rego_value found = get_field(&registers[operands[0]], &registers[operands[1]]);
    return value_is_defined(found) ? found : registers[operands[2]];
}

/* The quick way through machine_builtin(), for a builtin that neither varies nor has anything left to
 * prepare. */
INLINED rego_value call_ready_builtin(machine *vm, const instruction *at, const rego_value *operands,
                                      size_t arity)
{
    const rego_builtin *builtin = at->site->builtin;
    size_t size = 0;
    for (size_t i = 0; i < arity; i++) {
        if (UNLIKELY(!(builtin->operands[i] >> operands[i].kind & 1)))
            return machine_builtin(vm, at, at->site, operands);
        size += operands[i].length;
    }
    vm->at = at;
    budget_tick(1 + size / BUILTIN_BYTES_PER_STEP);
    builtin_call call = {.arena = vm->arena, .prepared = at->site->prepared};
    rego_value result = builtin->function(&call, operands);
    if (UNLIKELY(vm->request->secrets))
        result = machine_carry_secrets(vm, builtin, operands, &call, result);
    return UNLIKELY(call.error_code) ? machine_builtin_error(vm, at, builtin, &call) : result;
}

/* The part is short enough to compare without counting it against the budget. */
INLINED bool are_text_and_part(const rego_value *whole, const rego_value *part)
{
    return whole->kind == VALUE_STRING && part->kind == VALUE_STRING && part->length <= VALUE_SHORT_STRING;
}

INLINED bool is_in_order(int64_t left, int64_t right, uint32_t orders)
{
    return orders & (left < right ? ORDER_BELOW : left > right ? ORDER_ABOVE : ORDER_EQUAL);
}

static _Noreturn void fail_with_conflict(machine *vm, const instruction *at)
{
    static const char *const complaints[] = {
        [NODE_VALUE] = "complete rules must not produce multiple outputs",
        [NODE_OBJECT] = "object keys must be unique",
        [NODE_FUNCTION] = "functions must not produce multiple outputs for same inputs",
    };
    machine_fail(vm, at, EVAL_CONFLICT_ERROR, complaints[at->mode]);
}

/* Each instruction ends in a jump of its own to the next, which predicts far better than one shared
 * switch. */
#define DISPATCH()              \
    do {                        \
        goto *handlers[at->op]; \
    } while (0)
#define CONTINUE()  \
    do {            \
        at++;       \
        DISPATCH(); \
    } while (0)
#define FAIL()                     \
    do {                           \
        at = code + at->otherwise; \
        DISPATCH();                \
    } while (0)
#define REQUIRE(condition) \
    do {                   \
        if (!(condition))  \
            FAIL();        \
        CONTINUE();        \
    } while (0)
#define PRODUCE(expression)                                                                          \
    do {                                                                                             \
        rego_value produced = expression;                                                            \
        registers[at->result] = produced;                                                            \
        REQUIRE(value_is_defined(produced) && !(at->mode == MODE_TEST && value_is_false(produced))); \
    } while (0)
#define HANDLER_OF(name, traits) &&run_##name,

/* NOLINTNEXTLINE(readability-function-size): one loop, on purpose. */
rego_value machine_run(machine *vm, const instruction *start)
{
    static const void *const handlers[OPCODE_COUNT] = {OPCODES(HANDLER_OF)};
    const instruction *code = vm->program->code.items;

    rego_value *registers = vm->registers;
    const instruction *at = start;
    rego_value yielded = value_undefined();
    DISPATCH();

run_NOTHING:
    CONTINUE();
run_JUMP:
    FAIL();
run_MOVE:
    registers[at->result] = registers[at->left];
    CONTINUE();
run_INPUT:
    PRODUCE(vm->environment->input);
run_BASE:
    vm->result.read_data = true;
    registers[at->result] = vm->environment->data;
    CONTINUE();

run_NARROW:
    PRODUCE(machine_narrow(vm, at));

run_FIELD:
    REQUIRE(value_is_defined(registers[at->result] = get_field(&registers[at->left], &registers[at->right])));
run_GET:
    PRODUCE(value_get(registers[at->left], registers[at->right]));

run_PEEK:
    registers[at->result] = get_field(&registers[at->left], &registers[at->right]);
    CONTINUE();
run_DEFINED:
    REQUIRE(value_is_defined(registers[at->left]));
run_STORED:
    PRODUCE(machine_stored(vm, registers[at->left], registers[at->right]));

run_LOOP:
    registers[at->result] = value_integer(0);
    CONTINUE();
run_NEXT:
    REQUIRE(take_turn(vm, at, registers));

run_TRUTHY:
    REQUIRE(!value_is_false(registers[at->left]));
run_EQUAL:
    REQUIRE(value_equal(registers[at->left], registers[at->right]));
run_UNEQUAL:
    REQUIRE(!value_equal(registers[at->left], registers[at->right]));
run_KIND:
    REQUIRE(registers[at->left].kind == at->mode);
run_SHAPE:
    REQUIRE(registers[at->left].kind == at->mode && registers[at->left].length == at->index);
run_ITERABLE:
    REQUIRE(value_is_collection(registers[at->left]));

run_MAKE:
    registers[at->result] = machine_make(vm, at);
    CONTINUE();
run_OPEN:
    registers[at->result] = handle_of(NULL);
    CONTINUE();
run_COLLECT:
    machine_collect(vm, at);
    CONTINUE();
run_CLOSE:
    registers[at->result] = machine_close(vm, at);
    CONTINUE();

run_BUILTIN:
    PRODUCE(call_builtin(vm, at));
run_COUNT:
    if (value_is_collection(registers[at->left]))
        PRODUCE(value_integer(registers[at->left].length));
run_UNARY:
    PRODUCE(call_ready_builtin(vm, at, &registers[at->left], 1));
run_PREFIX:
    if (are_text_and_part(&registers[at->left], &registers[at->right]))
        PRODUCE(value_boolean(
            text_starts_with(value_text(registers[at->left]), value_text(registers[at->right]))));
    goto run_BINARY;
run_SUFFIX:
    if (are_text_and_part(&registers[at->left], &registers[at->right]))
        PRODUCE(
            value_boolean(text_ends_with(value_text(registers[at->left]), value_text(registers[at->right]))));
    goto run_BINARY;
run_ORDER:
    if (number_is_small(registers[at->left]) && number_is_small(registers[at->right]))
        PRODUCE(
            value_boolean(is_in_order(registers[at->left].integer, registers[at->right].integer, at->index)));
run_BINARY:
    PRODUCE(call_ready_builtin(vm, at, (rego_value[]){registers[at->left], registers[at->right]}, 2));
run_FIELD_OR:
    PRODUCE(get_field_or(vm, at, registers));
run_CALL:
    PRODUCE(call_function(vm, at));
run_RULE:
    PRODUCE(machine_rule(vm, at->index)->value);
run_REPLACEABLE:
    PRODUCE(machine_replaceable(vm, at));

run_YIELD:
    if (!value_is_defined(yielded))
        yielded = registers[at->left];
    else if (!value_equal(yielded, registers[at->left]))
        fail_with_conflict(vm, at);
    CONTINUE();
run_RETURN_HELD:
    if (!value_is_defined(yielded))
        CONTINUE();
run_RETURN:
    return yielded;
run_RETURN_VALUE:
    return registers[at->left];

run_CURSOR:
    registers[at->result] = handle_of(at->node);
    CONTINUE();
run_STEP:
    PRODUCE(machine_step(vm, registers[at->left], registers[at->right]));
run_STEPS:
    PRODUCE(machine_steps(vm, handle_pointer(registers[at->left]), registers[at->right]));
run_KEYS:
    PRODUCE(machine_keys(vm, registers[at->left]));
run_DOCUMENT:
    PRODUCE(machine_document(vm, registers[at->left]));

run_WITH:
    registers[at->result] = handle_of(machine_with(vm, at));
    CONTINUE();
run_ENTER:
    vm->environment = handle_pointer(registers[at->left]);
    CONTINUE();
run_LEAVE:
    vm->environment = ((environment *)handle_pointer(registers[at->left]))->outer;
    CONTINUE();

run_PRINT:
    machine_print(vm, at);
    CONTINUE();
run_TRACE:
    machine_trace(vm, at);
    CONTINUE();
}

void machine_start(machine *vm, const rego_program *program, rego_arena *arena, const rego_request *request,
                   rego_value *registers, environment *outermost)
{
    *outermost = (environment){
        .input = request->input,
        .data = value_is_defined(request->data) ? request->data : value_empty(VALUE_OBJECT),
    };
    /* Field by field, since clearing `recent_calls` would cost more than many evaluations do. */
    vm->program = program;
    vm->request = request;
    vm->arena = arena;
    vm->registers = registers;
    vm->environment = outermost;
    vm->call_depth = 0;
    vm->at = NULL;
    vm->result = (rego_result){0};
    vm->builtin_memory = (rego_table){.arena = arena};
    vm->recent_calls_used = 0;
}

typedef struct {
    machine vm;
    size_t function;
    rego_value (*finish)(rego_arena *arena, rego_value value);
} evaluation;

static void run_evaluation(void *context)
{
    evaluation *job = context;
    machine *vm = &job->vm;
    const rego_program *program = vm->program;
    if (program->register_count > STACK_REGISTERS)
        vm->registers = ARENA_ARRAY(vm->arena, rego_value, program->register_count);
    if (program->constants.count)
        memcpy(vm->registers, program->constants.items, program->constants.count * sizeof(rego_value));
    if (program->prologue)
        (void)machine_run(vm, &program->code.items[program->functions.items[program->prologue].start]);
    rego_value value = machine_run(vm, &program->code.items[program->functions.items[job->function].start]);
    vm->result.value = job->finish ? job->finish(vm->arena, value) : value;
}

rego_result machine_evaluate(const rego_program *program, size_t function, rego_arena *arena,
                             const rego_request *request,
                             rego_value (*finish)(rego_arena *arena, rego_value value))
{
    rego_value registers[STACK_REGISTERS];
    environment outermost;
    evaluation job;
    machine *vm = &job.vm;
    job.function = function;
    job.finish = finish;
    machine_start(vm, program, arena, request, registers, &outermost);
    budget_status status = budget_run(request->limits, run_evaluation, &job);
    if (status != BUDGET_OK) {
        vm->result.error_code = EVAL_CANCEL_ERROR;
        vm->result.overspent = status;
        vm->result.error_message = budget_describe(status);
    }
    if (vm->result.error_code && vm->at)
        vm->result.error_span = program->spans.items[vm->at - program->code.items];
    return vm->result;
}

rego_result rego_evaluate(const rego_program *program, rego_arena *arena, const rego_request *request)
{
    if (request->entry >= program->entry_count)
        return (rego_result){.error_code = EVAL_CANCEL_ERROR,
                             .error_message = "the program has no such entry"};
    return machine_evaluate(program, request->entry, arena, request, NULL);
}
