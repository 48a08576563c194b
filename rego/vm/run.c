/* The evaluator's loop, and calls. What is rare or long is in the files beside this one. */
#include "rego/value/number.h"
#include "rego/vm/machine.h"

enum { CALL_DEPTH_LIMIT = 10000, STACK_REGISTERS = 512, FIELD_SCAN_LIMIT = 24 };

_Noreturn void machine_fail(machine *vm, const instruction *at, const char *code, const char *message)
{
    vm->at = at;
    vm->result.error_code = code;
    vm->result.error_message = message;
    budget_leave();
}

#define INLINED __attribute__((always_inline)) static inline
#define KEPT_APART __attribute__((noinline)) static

/* Calls. */

KEPT_APART void add_frames(machine *vm)
{
    if (vm->frame_count > CALL_DEPTH_LIMIT)
        budget_fail(BUDGET_DEPTH);
    size_t count = size_min(2 * (size_t)vm->frame_count, CALL_DEPTH_LIMIT + 1);
    vm->frames =
        memcpy(ARENA_ARRAY(vm->arena, call_frame, count), vm->frames, vm->frame_count * sizeof *vm->frames);
    vm->frame_count = (unsigned)count;
}

/* That of the next function to be called. */
INLINED call_frame *next_frame(machine *vm)
{
    if (UNLIKELY(vm->call_depth + 1 == vm->frame_count))
        add_frames(vm);
    return &vm->frames[vm->call_depth + 1];
}

/* After next_frame(). */
INLINED void enter(machine *vm, const program_function *function)
{
    vm->call_depth++;
    budget_tick(1 + (function->end - function->start) / 16);
}

static rego_value run_function(machine *vm, const program_function *function)
{
    (void)next_frame(vm);
    enter(vm, function);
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

rule_memory *machine_rule(machine *vm, uint32_t function)
{
    rule_memory *memory = machine_rule_memory(vm, function);
    if (!memory->known) {
        memory->value = run_function(vm, &vm->program->functions.items[function]);
        memory->known = true;
    }
    return memory;
}

/* Ends the function that is running, which an instruction called. Returns that instruction. */
INLINED const instruction *leave(machine *vm, rego_value result)
{
    const call_frame *frame = &vm->frames[vm->call_depth--];
    const instruction *call = frame->call;
    const program_function *function = &vm->program->functions.items[call->index];
    if (call->op == OP_RULE)
        machine_keep_rule(vm, call->index, &frame->memo, result);
    else if (function->remember)
        machine_keep_call(vm, function, &frame->memo, result);
    return call;
}

/* Registers. */

/* Writes a register with one store. A processor stalls on reading in one piece what it wrote in several. */
INLINED void put(rego_value *target, rego_value value)
{
    typedef uint64_t both_words __attribute__((vector_size(sizeof(rego_value))));
    both_words words = {bytes_load((const char *)&value, sizeof(uint64_t)), (uint64_t)value.integer};
    memcpy(target, &words, sizeof words);
}

/* Constants are copied, since a compiler would build them field by field. */
static const rego_value undefined = {.kind = VALUE_UNDEFINED}, zero = {.kind = VALUE_NUMBER},
                        booleans[] = {{.kind = VALUE_BOOLEAN}, {.kind = VALUE_BOOLEAN, .integer = true}},
                        empty_collector = {.kind = VALUE_HANDLE}, empty_set = {.kind = VALUE_SET, .depth = 1};

INLINED void put_integer(rego_value *target, int64_t integer)
{
    rego_value number = zero;
    number.integer = integer;
    put(target, number);
}

/* value_equal(), with scalars in line. */
INLINED bool are_equal(const rego_value *left, const rego_value *right)
{
    if (left->kind != right->kind)
        return false;
    if (left->kind == VALUE_STRING) {
        if (left->length != right->length)
            return false;
        if (LIKELY(left->length <= VALUE_SHORT_STRING))
            return bytes_equal(left->bytes, right->bytes, left->length);
    } else if (left->kind == VALUE_NULL) {
        return true;
    } else if (left->kind < VALUE_STRING && !left->is_literal && !right->is_literal) {
        return left->integer == right->integer;
    }
    return value_equal(*left, *right);
}

/* Collections. */

INLINED bool has_name(const rego_member *member, const instruction *at, uint32_t length)
{
    return UNLIKELY(member->key.length == length) && member->key.kind == VALUE_STRING &&
           bytes_equal(member->key.bytes, at->name, length);
}

INLINED const rego_member *scan_for_field(const rego_value *object, const instruction *at)
{
    const rego_member *first = object->members, *last = first + object->length - 1;
    uint32_t length = at->index;
    if (at->searches_back) {
        for (; !has_name(last, at, length); last--)
            if (last == first)
                return NULL;
        return last;
    }
    for (; !has_name(first, at, length); first++)
        if (first == last)
            return NULL;
    return first;
}

/* value_get() for FIELD and PEEK, with the usual case in line. Returns whether there is a result. */
INLINED bool get_field(const instruction *at, rego_value *registers)
{
    const rego_value *object = &registers[at->left];
    if (UNLIKELY(object->kind != VALUE_OBJECT || object->length - 1 >= FIELD_SCAN_LIMIT)) {
        put(&registers[at->result],
            value_count(*object) ? value_get(*object, registers[at->right]) : undefined);
        return value_is_defined(registers[at->result]);
    }
    const rego_member *member = scan_for_field(object, at);
    if (member)
        registers[at->result] = member->value;
    return member;
}

INLINED bool take_turn(machine *vm, const instruction *at, rego_value *registers)
{
    const rego_value *collection = &registers[at->left];
    rego_value *counter = &registers[at->right];
    size_t turn = (size_t)counter->integer;
    if (turn >= collection->length || !value_is_collection(*collection))
        return false;
    counter->integer++;
    if (collection->kind == VALUE_ARRAY) {
        registers[at->result] = collection->items[turn];
        put_integer(&registers[at->index], (int64_t)turn);
    } else if (collection->kind == VALUE_SET) {
        registers[at->result] = registers[at->index] = collection->items[turn];
    } else {
        registers[at->result] = collection->members[turn].value;
        registers[at->index] = collection->members[turn].key;
    }
    vm->at = at;
    budget_tick(2);
    return true;
}

INLINED void collect(machine *vm, const instruction *at, rego_value *registers)
{
    rego_value *collector = &registers[at->left];
    if (!collector->depth || collector->length >> collector->depth)
        machine_make_room(vm, at);
    rego_value *items = handle_pointer(*collector);
    items[collector->length++] = registers[at->right];
}

/* Builtins. */

/* The quick way through machine_builtin(), for a builtin that neither varies nor has anything left to
 * prepare. */
INLINED rego_value call_ready_builtin(machine *vm, const instruction *at, const rego_value *operands,
                                      size_t arity)
{
    const rego_builtin *builtin = at->site->builtin;
    size_t size = 0;
#pragma GCC unroll BUILTIN_ARITY_LIMIT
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

INLINED rego_value call_builtin(machine *vm, const instruction *at)
{
    rego_value operands[BUILTIN_ARITY_LIMIT];
    machine_gather(vm, at, operands);
    const rego_builtin *builtin = at->site->builtin;
    return at->right == 3 && !builtin->preparer && !(builtin->flags & BUILTIN_VARIES)
               ? call_ready_builtin(vm, at, operands, 3)
               : machine_builtin(vm, at, at->site, operands);
}

/* The part is short enough to compare without counting it against the budget. */
INLINED bool are_text_and_part(const rego_value *whole, const rego_value *part)
{
    return whole->kind == VALUE_STRING && part->kind == VALUE_STRING && part->length <= VALUE_SHORT_STRING;
}

INLINED bool has_affix(const rego_value *whole, const rego_value *part, bool at_end)
{
    if (part->length > whole->length)
        return false;
    const char *start = at_end ? whole->bytes + (whole->length - part->length) : whole->bytes;
    /* Images and paths mostly start alike, so the last byte is the likeliest to differ. */
    return !part->length || (start[part->length - 1] == part->bytes[part->length - 1] &&
                             bytes_equal(start, part->bytes, part->length));
}

INLINED bool are_small_numbers(const rego_value *left, const rego_value *right)
{
    return number_is_small(*left) && number_is_small(*right);
}

INLINED bool is_in_order(int64_t left, int64_t right, uint32_t orders)
{
    return orders & (left < right ? ORDER_BELOW : left > right ? ORDER_ABOVE : ORDER_EQUAL);
}

/* The loop. */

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
 * switch. The empty statements all differ, so the compiler cannot merge the jumps again. */
#define DISPATCH()                                               \
    do {                                                         \
        const void *handler = handlers[at->op];                  \
        __asm__ volatile("" : "+r"(handler) : "i"(__COUNTER__)); \
        goto *handler;                                           \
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
#define IS_ENOUGH(value) (value_is_defined(value) && !(at->mode == MODE_TEST && value_is_false(value)))
#define PRODUCE(expression)               \
    do {                                  \
        rego_value produced = expression; \
        put(&RESULT, produced);           \
        REQUIRE(IS_ENOUGH(produced));     \
    } while (0)
#define DECIDE(condition)                        \
    do {                                         \
        bool holds = condition;                  \
        RESULT = booleans[holds];                \
        REQUIRE(holds || at->mode != MODE_TEST); \
    } while (0)
#define RESULT (registers[at->result])
#define LEFT (registers[at->left])
#define RIGHT (registers[at->right])
#define YIELDED (vm->frames[vm->call_depth].yielded)
#define HANDLER_OF(name, traits) &&run_##name,

/* NOLINTNEXTLINE(readability-function-size): one loop, on purpose. */
rego_value machine_run(machine *vm, const instruction *start)
{
    static const void *const handlers[OPCODE_COUNT] = {OPCODES(HANDLER_OF)};
    const instruction *code = vm->program->code.items;
    rego_value *registers = vm->registers;
    const instruction *at = start;
    const program_function *function;
    call_frame *frame = &vm->frames[vm->call_depth];
    const rego_value *given; /* By a function, or by a memo in its place. */
    frame->call = NULL;
    frame->yielded = undefined;
    DISPATCH();

run_NOTHING:
    CONTINUE();
run_JUMP:
    FAIL();
run_MOVE:
    RESULT = LEFT;
    CONTINUE();
run_INPUT:
    RESULT = vm->environment->input;
    REQUIRE(IS_ENOUGH(RESULT));
run_BASE:
    vm->result.read_data = true;
    RESULT = vm->environment->data;
    CONTINUE();
run_NARROW:
    PRODUCE(machine_narrow(vm, at));

run_FIELD:
    REQUIRE(get_field(at, registers));
run_PEEK:
    if (!get_field(at, registers))
        RESULT = undefined;
    CONTINUE();
run_GET:
    PRODUCE(value_get(LEFT, RIGHT));
run_DEFINED:
    REQUIRE(value_is_defined(LEFT));
run_STORED:
    PRODUCE(machine_stored(vm, LEFT, RIGHT));

run_LOOP:
    RESULT = zero;
    CONTINUE();
run_NEXT:
    REQUIRE(take_turn(vm, at, registers));

run_TRUTHY:
    REQUIRE(!value_is_false(LEFT));
run_EQUAL:
    REQUIRE(are_equal(&LEFT, &RIGHT));
run_UNEQUAL:
    REQUIRE(!are_equal(&LEFT, &RIGHT));
run_KIND:
    REQUIRE(LEFT.kind == at->mode);
run_SHAPE:
    REQUIRE(LEFT.kind == at->mode && LEFT.length == at->index);
run_ITERABLE:
    REQUIRE(value_is_collection(LEFT));

run_MAKE:
    put(&RESULT, machine_make(vm, at));
    CONTINUE();
run_OPEN:
    RESULT = empty_collector;
    CONTINUE();
run_COLLECT:
    collect(vm, at, registers);
    CONTINUE();
run_CLOSE:
    if (!LEFT.length && at->mode == COLLECT_SET)
        RESULT = empty_set;
    else
        put(&RESULT, machine_close(vm, at));
    CONTINUE();

run_FIELD_OR : {
    const register_id *operands = &vm->program->operands.items[at->left];
    if (UNLIKELY(registers[operands[0]].kind != VALUE_OBJECT))
        goto run_BUILTIN;
    rego_value found = value_get(registers[operands[0]], registers[operands[1]]);
    PRODUCE(value_is_defined(found) ? found : registers[operands[2]]);
}
run_BUILTIN:
    PRODUCE(call_builtin(vm, at));
run_COUNT:
    if (value_is_collection(LEFT)) {
        put_integer(&RESULT, LEFT.length);
        CONTINUE();
    }
run_UNARY:
    PRODUCE(call_ready_builtin(vm, at, &LEFT, 1));
run_PREFIX:
    if (are_text_and_part(&LEFT, &RIGHT))
        DECIDE(has_affix(&LEFT, &RIGHT, false));
    goto run_BINARY;
run_SUFFIX:
    if (are_text_and_part(&LEFT, &RIGHT))
        DECIDE(has_affix(&LEFT, &RIGHT, true));
    goto run_BINARY;
run_ORDER:
    if (are_small_numbers(&LEFT, &RIGHT))
        DECIDE(is_in_order(LEFT.integer, RIGHT.integer, at->index));
run_BINARY:
    PRODUCE(call_ready_builtin(vm, at, (rego_value[]){LEFT, RIGHT}, 2));
run_REPLACEABLE:
    PRODUCE(machine_replaceable(vm, at));

run_RULE:
    function = &vm->program->functions.items[at->index];
    frame = next_frame(vm);
    if ((given = machine_recall_rule(vm, at->index, &frame->memo)))
        goto give;
    goto call;
run_CALL:
    function = &vm->program->functions.items[at->index];
    machine_gather(vm, at, &registers[function->parameters]);
    vm->at = at;
    frame = next_frame(vm);
    if (function->remember && (given = machine_recall_call(vm, function, &frame->memo)))
        goto give;
call:
    frame->call = at;
    frame->yielded = undefined;
    enter(vm, function);
    at = code + function->start;
    DISPATCH();

run_YIELD:
    if (!value_is_defined(YIELDED))
        YIELDED = LEFT;
    else if (!are_equal(&YIELDED, &LEFT))
        fail_with_conflict(vm, at);
    CONTINUE();
run_RETURN_HELD:
    if (!value_is_defined(YIELDED))
        CONTINUE();
run_RETURN:
    given = &YIELDED;
    goto finish;
run_RETURN_VALUE:
    given = &LEFT;
finish:
    if (!vm->frames[vm->call_depth].call)
        return *given;
    at = leave(vm, *given);
give:
    RESULT = *given;
    REQUIRE(IS_ENOUGH(*given));

run_CURSOR:
    RESULT = handle_of(at->node);
    CONTINUE();
run_STEP:
    PRODUCE(machine_step(vm, LEFT, RIGHT));
run_STEPS:
    PRODUCE(machine_steps(vm, handle_pointer(LEFT), RIGHT));
run_KEYS:
    PRODUCE(machine_keys(vm, LEFT));
run_DOCUMENT:
    PRODUCE(machine_document(vm, LEFT));

run_WITH:
    RESULT = handle_of(machine_with(vm, at));
    CONTINUE();
run_ENTER:
    vm->environment = handle_pointer(LEFT);
    CONTINUE();
run_LEAVE:
    vm->environment = ((environment *)handle_pointer(LEFT))->outer;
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
    vm->frames = vm->first_frames;
    vm->frame_count = FIRST_FRAME_COUNT;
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

/* An entry mostly just returns a rule's value, and then need not call the rule. An observer counts calls. */
static const instruction *first_instruction(const machine *vm, size_t function)
{
    const rego_program *program = vm->program;
    const instruction *code = program->code.items, *at = &code[program->functions.items[function].start];
    bool only_returns = at->op == OP_RULE && at->mode != MODE_TEST && at[1].op == OP_RETURN_VALUE &&
                        at[1].left == at->result && code[at->otherwise].op == OP_RETURN;
    return only_returns && !vm->request->observer ? &code[program->functions.items[at->index].start] : at;
}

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
    rego_value value = machine_run(vm, first_instruction(vm, job->function));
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
