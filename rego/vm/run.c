/* The evaluator's loop, and calls. What is rare or long is in the files beside this one. */
#include "rego/value/number.h"
#include "rego/vm/machine.h"

enum { CALL_DEPTH_LIMIT = 10000 };

INLINED const instruction *source_of(const machine *vm, const vm_operation *at)
{
    return &vm->program->code.items[at - vm->program->operations];
}

INLINED const vm_operation *operation_at(const vm_operation *from, ptrdiff_t distance)
{
    return (const vm_operation *)((const char *)from + distance);
}

INLINED rego_value *register_at(rego_value *registers, uint32_t offset)
{
    return (rego_value *)((char *)registers + offset);
}

#define RESULT (*register_at(registers, at->result))
#define LEFT (*register_at(registers, at->left))
#define RIGHT (*register_at(registers, at->right))
#define THIRD (*register_at(registers, at->third))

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
    rego_value result = machine_run(vm, function->start);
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

/* Values. */

static const rego_value zero = {.kind = VALUE_NUMBER}, empty_collector = {.kind = VALUE_HANDLE};

/* A small number that is not secret, by its kind and its flags at once. */
INLINED bool is_integer(const rego_value *value)
{
    return bytes_load((const char *)value, offsetof(rego_value, depth)) ==
           bytes_load((const char *)&zero, offsetof(rego_value, depth));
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
            return bytes_equal_in_line(left->bytes, right->bytes, left->length);
    } else if (left->kind == VALUE_NULL) {
        return true;
    } else if (left->kind < VALUE_STRING && !left->is_literal && !right->is_literal) {
        return left->integer == right->integer;
    }
    return value_equal(*left, *right);
}

/* Images and paths mostly start alike, so the last byte is the likeliest to differ. */
INLINED bool is_at(const char *bytes, const char *part, size_t length)
{
    return !length || (bytes[length - 1] == part[length - 1] && bytes_equal_in_line(bytes, part, length));
}

/* The part is short enough to compare without counting it against the budget. */
INLINED bool are_text_and_part(const rego_value *whole, const rego_value *part)
{
    return whole->kind == VALUE_STRING && part->kind == VALUE_STRING && part->length <= VALUE_SHORT_STRING;
}

/* Collections. */

/* For an object that has no tags, or whose tag led to another key. */
KEPT_APART bool search_for_field(const vm_operation *at, rego_value *registers)
{
    field_get(&LEFT, (field_name){at->text, at->length, at->tag}, &RESULT);
    return value_is_defined(RESULT);
}

/* Puts the collection's next item in RESULT, and with `wants_key` its key in THIRD. */
INLINED bool take_turn(machine *vm, const vm_operation *at, rego_value *registers, bool wants_key)
{
    const rego_value *collection = &LEFT;
    rego_value *counter = &RIGHT;
    size_t turn = (size_t)counter->integer;
    if (turn >= collection->length)
        return false;
    if (collection->kind == VALUE_ARRAY || collection->kind == VALUE_SET) {
        if (wants_key && collection->kind == VALUE_ARRAY)
            value_store(&THIRD, value_integer((int64_t)turn));
        else if (wants_key)
            THIRD = collection->items[turn];
        RESULT = collection->items[turn];
    } else if (collection->kind == VALUE_OBJECT) {
        const rego_member *member = &collection->members[turn];
        if (wants_key)
            THIRD = member->key;
        RESULT = member->value;
    } else {
        return false;
    }
    counter->integer = (int64_t)turn + 1;
    vm->at = at;
    budget_tick(2);
    return true;
}

INLINED void collect(machine *vm, const vm_operation *at, rego_value *registers)
{
    rego_value *collector = &LEFT;
    if (!collector->depth || collector->length >> collector->depth)
        machine_make_room(vm, source_of(vm, at));
    rego_value *items = handle_pointer(*collector);
    items[collector->length++] = RIGHT;
}

/* Builtins. */

KEPT_APART void call_any_builtin(machine *vm, const vm_operation *at)
{
    const instruction *source = source_of(vm, at);
    rego_value operands[BUILTIN_ARITY_LIMIT];
    machine_gather(vm, source, operands);
    value_store(&vm->registers[source->result], machine_builtin(vm, source, source->site, operands));
}

KEPT_APART void conclude_builtin(machine *vm, const vm_operation *at, const rego_value *operands,
                                 builtin_call *call)
{
    const instruction *source = source_of(vm, at);
    rego_value *result = &vm->registers[source->result];
    if (vm->request->secrets)
        *result = machine_carry_secrets(vm, at->site->builtin, operands, call, *result);
    if (call->error_code)
        *result = machine_builtin_error(vm, source, at->site->builtin, call);
}

/* The quick way through machine_builtin(), for a builtin that neither varies nor has anything left to
 * prepare. */
INLINED void call_ready_builtin(machine *vm, const vm_operation *at, rego_value *registers,
                                const rego_value *operands, size_t arity)
{
    const rego_builtin *builtin = at->site->builtin;
    size_t size = 0;
#pragma GCC unroll BUILTIN_ARITY_LIMIT
    for (size_t i = 0; i < arity; i++) {
        if (UNLIKELY(!(builtin->operands[i] >> operands[i].kind & 1))) {
            call_any_builtin(vm, at);
            return;
        }
        size += operands[i].length;
    }
    vm->at = at;
    budget_tick(1 + size / BUILTIN_BYTES_PER_STEP);
    builtin_call call = {.arena = vm->arena, .prepared = at->site->prepared};
    rego_value result = builtin->function(&call, operands);
    value_store(&RESULT, result);
    if (UNLIKELY(call.error_code || vm->request->secrets))
        conclude_builtin(vm, at, operands, &call);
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

KEPT_APART void link_reached(machine *vm, const vm_operation *at)
{
    vm_operation *unlinked = &vm->program->operations[at - vm->program->operations];
    VECTOR_PUSH(vm->arena, &vm->linked, unlinked);
    *unlinked = operation_link(vm->program, (size_t)(at - vm->program->operations));
}

/* Each operation ends in a jump of its own to the next, which predicts far better than one shared switch. The
 * empty statements all differ, so the compiler cannot merge the jumps again. A review makes more such jumps
 * than a processor can remember, but it has room for plain branches. So a handler may name the two that
 * mostly follow it. */
#define GO_TO_LIKELY(next, first, second)                                    \
    do {                                                                     \
        at = next;                                                           \
        __asm__ volatile("" : "+r"(at), "+r"(registers) : "i"(__COUNTER__)); \
        if (at->handler == RUN_##first)                                      \
            goto run_##first;                                                \
        if (at->handler == RUN_##second)                                     \
            goto run_##second;                                               \
        const void *handler = handlers[at->handler];                         \
        __asm__ volatile("" : "+r"(handler) : "i"(__COUNTER__));             \
        goto *handler;                                                       \
    } while (0)
#define FOLLOWING (at + 1)
#define OTHERWISE operation_at(at, at->otherwise)
#define GO_TO(next) GO_TO_LIKELY(next, JUMP, MEDIUM_FIELD)
#define CONTINUE() GO_TO(FOLLOWING)
#define FAIL() GO_TO_LIKELY(OTHERWISE, NEXT_ITEM, MEDIUM_FIELD)
#define REQUIRE(condition) \
    do {                   \
        if (!(condition))  \
            FAIL();        \
        CONTINUE();        \
    } while (0)

/* Once RESULT is written: it must be defined, and in a test not false. */
#define REQUIRE_RESULT()                         \
    do {                                         \
        if (LIKELY(RESULT.kind > VALUE_BOOLEAN)) \
            CONTINUE();                          \
        goto judge_result;                       \
    } while (0)
#define PRODUCE(expression)               \
    do {                                  \
        rego_value produced = expression; \
        value_store(&RESULT, produced);   \
        REQUIRE_RESULT();                 \
    } while (0)
#define DECIDE(condition)                              \
    do {                                               \
        if (condition) {                               \
            value_store(&RESULT, value_boolean(true)); \
            CONTINUE();                                \
        }                                              \
        value_store(&RESULT, value_boolean(false));    \
        FAIL();                                        \
    } while (0)

/* `is_name` tells whether the bytes at `key`, of the right length, are the name. */
#define GET_FIELD(is_name)                                                                  \
    do {                                                                                    \
        if (UNLIKELY(!LEFT.is_tagged))                                                      \
            goto field_without_tags;                                                        \
        const rego_member *member;                                                          \
        if (!field_with_tag(&LEFT, (field_name){at->text, at->length, at->tag}, &member)) { \
            value_store(&RESULT, value_undefined());                                        \
            FAIL();                                                                         \
        }                                                                                   \
        const char *key = member->key.bytes;                                                \
        if (UNLIKELY(member->key.length != at->length || !(is_name)))                       \
            goto field_without_tags;                                                        \
        RESULT = member->value;                                                             \
        CONTINUE();                                                                         \
    } while (0)

#define SOURCE source_of(vm, at)
#define YIELDED (vm->frames[vm->call_depth].yielded)
#define HANDLER_OF(name, unused) &&run_##name,

/* NOLINTNEXTLINE(readability-function-size): one loop, on purpose. */
rego_value machine_run(machine *vm, uint32_t start)
{
    static const void *const handlers[HANDLER_COUNT] = {&&run_UNLINKED,
                                                        OPCODES(HANDLER_OF) SHORTCUTS(HANDLER_OF)};
    rego_value *registers = vm->registers;
    const vm_operation *at;
    call_frame *frame = &vm->frames[vm->call_depth];
    const rego_value *given; /* By a function, or by a memo in its place. */
    frame->call = NULL;
    value_store(&frame->yielded, value_undefined());
    GO_TO(&vm->program->operations[start]);

run_UNLINKED:
    link_reached(vm, at);
    GO_TO(at);
run_NOTHING:
    CONTINUE();
run_JUMP:
    GO_TO_LIKELY(OTHERWISE, NEXT_ITEM, DEFINED);
run_MOVE:
    RESULT = LEFT;
    CONTINUE();
run_INPUT:
    RESULT = vm->environment->input;
    REQUIRE_RESULT();
run_BASE:
    vm->result.read_data = true;
    RESULT = vm->environment->data;
    CONTINUE();
run_NARROW:
    value_store(&RESULT, machine_narrow(vm, SOURCE));
    CONTINUE();

run_SHORT_FIELD:
    GET_FIELD(ends_equal(key, at->text, at->length, 4));
run_MEDIUM_FIELD:
    GET_FIELD(ends_equal(key, at->text, at->length, 8));
run_FIELD:
    GET_FIELD(bytes_equal_in_line(key, at->text, at->length));
field_without_tags:
    if (value_count(LEFT))
        REQUIRE(search_for_field(at, registers));
    value_store(&RESULT, value_undefined());
    FAIL();
run_PATH:
    given = LIKELY(vm->paths->paths[at->slot] == at->path) ? &vm->paths->values[at->slot]
                                                           : machine_follow_path(vm, at->path);
    RESULT = *given;
    if (value_is_defined(*given))
        GO_TO_LIKELY(FOLLOWING, EQUAL_TEXT, PATH);
    GO_TO_LIKELY(OTHERWISE, CLOSE_SET, PATH);
run_GET:
    PRODUCE(value_get(LEFT, RIGHT));
run_DEFINED:
    if (value_is_defined(LEFT))
        GO_TO_LIKELY(FOLLOWING, DEFINED, HELD);
    FAIL();
run_HELD:
    REQUIRE(value_is_defined(LEFT) && !value_is_false(LEFT));
run_STORED:
    PRODUCE(machine_stored(vm, LEFT, RIGHT));

run_LOOP:
    value_store(&RESULT, zero);
    GO_TO_LIKELY(FOLLOWING, NEXT_ITEM, NEXT);
run_GATHER_KEYS : {
    const vm_operation *close = operation_at(at, at->otherwise);
    if (LEFT.kind != VALUE_OBJECT || register_at(registers, close->left)->length)
        goto run_NEXT;
    vm->at = at;
    value_store(register_at(registers, close->result), machine_true_keys(vm, &LEFT));
    GO_TO(close + 1);
}
run_NEXT:
    REQUIRE(take_turn(vm, at, registers, true));
run_NEXT_ITEM:
    if (take_turn(vm, at, registers, false))
        GO_TO_LIKELY(FOLLOWING, SHORT_FIELD, MEDIUM_FIELD);
    GO_TO_LIKELY(OTHERWISE, CLOSE_SET, PATH);

run_TRUTHY:
    REQUIRE(LIKELY(LEFT.kind != VALUE_BOOLEAN) || LEFT.integer);
run_EQUAL:
    REQUIRE(are_equal(&LEFT, &RIGHT));
run_EQUAL_TEXT:
    if (LEFT.length == at->length && LEFT.kind == VALUE_STRING && is_at(LEFT.bytes, at->text, at->length))
        CONTINUE();
    GO_TO_LIKELY(OTHERWISE, EQUAL_TEXT, MEDIUM_FIELD);
run_SHAPE:
    REQUIRE(LEFT.kind == SOURCE->mode && LEFT.length == SOURCE->index);
run_ITERABLE:
    REQUIRE(value_is_collection(LEFT));

run_MAKE:
    value_store(&RESULT, machine_make(vm, SOURCE));
    CONTINUE();
run_OPEN:
    value_store(&RESULT, empty_collector);
    GO_TO_LIKELY(FOLLOWING, PATH, RULE);
run_COLLECT:
    collect(vm, at, registers);
    CONTINUE();
run_CLOSE_SET:
    if (LEFT.length)
        goto run_CLOSE;
    value_store(&RESULT, value_empty(VALUE_SET));
    GO_TO_LIKELY(FOLLOWING, RETURN_VALUE, LOOP);
run_CLOSE:
    value_store(&RESULT, machine_close(vm, SOURCE));
    CONTINUE();

run_FIELD_OR:
    if (UNLIKELY(LEFT.kind != VALUE_OBJECT))
        goto run_BUILTIN;
    value_store(&RESULT, value_get(LEFT, RIGHT));
    if (!value_is_defined(RESULT))
        RESULT = THIRD;
    REQUIRE_RESULT();
run_COUNT:
    if (!value_is_collection(LEFT))
        goto run_UNARY;
    value_store(&RESULT, value_integer(LEFT.length));
    CONTINUE();
run_MINUS : {
    int64_t difference;
    if (!is_integer(&LEFT) || !is_integer(&RIGHT) ||
        __builtin_sub_overflow(LEFT.integer, RIGHT.integer, &difference))
        goto run_BINARY;
    value_store(&RESULT, value_integer(difference));
    CONTINUE();
}
run_IS_KIND:
    DECIDE(LEFT.kind == at->kind);
run_UNEQUAL:
    DECIDE(!are_equal(&LEFT, &RIGHT));
run_PREFIX:
    if (UNLIKELY(!are_text_and_part(&LEFT, &RIGHT)))
        goto run_BUILTIN;
    DECIDE(LEFT.length >= RIGHT.length && is_at(LEFT.bytes, RIGHT.bytes, RIGHT.length));
run_SUFFIX:
    if (UNLIKELY(!are_text_and_part(&LEFT, &RIGHT)))
        goto run_BUILTIN;
    DECIDE(LEFT.length >= RIGHT.length &&
           is_at(LEFT.bytes + (LEFT.length - RIGHT.length), RIGHT.bytes, RIGHT.length));
run_BELOW:
    if (UNLIKELY(!is_integer(&LEFT) || !is_integer(&RIGHT)))
        goto run_BUILTIN;
    DECIDE(LEFT.integer < RIGHT.integer);
run_AT_MOST:
    if (UNLIKELY(!is_integer(&LEFT) || !is_integer(&RIGHT)))
        goto run_BUILTIN;
    DECIDE(LEFT.integer <= RIGHT.integer);

run_UNARY:
    call_ready_builtin(vm, at, registers, &LEFT, 1);
    REQUIRE_RESULT();
run_BINARY:
    call_ready_builtin(vm, at, registers, (rego_value[]){LEFT, RIGHT}, 2);
    REQUIRE_RESULT();
run_TERNARY:
    call_ready_builtin(vm, at, registers, (rego_value[]){LEFT, RIGHT, THIRD}, 3);
    REQUIRE_RESULT();
run_BUILTIN:
    call_any_builtin(vm, at);
    /* A shortcut comes here with an `otherwise` that is only for false. */
    if (!value_is_defined(RESULT))
        GO_TO(&vm->program->operations[SOURCE->otherwise]);
    REQUIRE_RESULT();
run_REPLACEABLE:
    PRODUCE(machine_replaceable(vm, SOURCE));
judge_result:
    REQUIRE(value_is_defined(RESULT) && !(value_is_false(RESULT) && SOURCE->mode == MODE_TEST));

run_RULE:
    frame = next_frame(vm);
    if ((given = machine_recall_rule(vm, at->function, &frame->memo)))
        goto give;
    frame->memo.keeper = KEEP_AS_RULE;
    goto call;
run_SHARED_CALL:
    vm->at = at;
    frame = next_frame(vm);
    if ((given = machine_recall_shared_call(vm, at->function, &LEFT, &frame->memo)))
        goto give;
    THIRD = LEFT;
    goto recall_recent;
run_CALL:
    machine_gather(vm, SOURCE, &THIRD);
    vm->at = at;
    frame = next_frame(vm);
    frame->memo.keeper = KEEP_NOWHERE;
    if (!at->function->remember)
        goto call;
    frame->memo.is_shared = false;
recall_recent:
    if ((given = machine_recall_call(vm, at->function)))
        goto give;
    frame->memo.keeper = KEEP_AS_CALL;
    goto call;
run_UNARY_CALL:
    THIRD = LEFT;
    vm->at = at;
    frame = next_frame(vm);
    frame->memo.keeper = KEEP_NOWHERE;
call:
    frame->call = at;
    value_store(&frame->yielded, value_undefined());
    enter(vm, at->function);
    GO_TO(operation_at(at, at->start));

run_YIELD:
    if (!value_is_defined(YIELDED))
        YIELDED = LEFT;
    else if (!are_equal(&YIELDED, &LEFT))
        fail_with_conflict(vm, SOURCE);
    CONTINUE();
run_RETURN_HELD:
    if (!value_is_defined(YIELDED))
        CONTINUE();
run_RETURN:
    frame = &vm->frames[vm->call_depth];
    given = &frame->yielded;
    goto finish;
run_RETURN_VALUE:
    frame = &vm->frames[vm->call_depth];
    given = &LEFT;
finish:
    if (!(at = frame->call))
        return *given;
    vm->call_depth--;
    if (frame->memo.keeper == KEEP_AS_CALL)
        machine_keep_call(vm, at->function, &frame->memo, given);
    else if (frame->memo.keeper == KEEP_AS_RULE)
        machine_keep_rule(vm, at->function, &frame->memo, given);
give:
    RESULT = *given;
    if (!value_is_defined(*given))
        FAIL();
    REQUIRE_RESULT();

run_CURSOR:
    RESULT = handle_of(SOURCE->node);
    CONTINUE();
run_STEP:
    PRODUCE(machine_step(vm, LEFT, RIGHT));
run_STEPS:
    PRODUCE(machine_steps(vm, handle_pointer(LEFT), RIGHT));
run_KEYS:
    value_store(&RESULT, machine_keys(vm, LEFT));
    CONTINUE();
run_DOCUMENT:
    PRODUCE(machine_document(vm, LEFT));

run_WITH:
    RESULT = handle_of(machine_with(vm, SOURCE));
    CONTINUE();
run_ENTER:
    vm->environment = handle_pointer(LEFT);
    CONTINUE();
run_LEAVE:
    vm->environment = ((environment *)handle_pointer(LEFT))->outer;
    CONTINUE();

run_PRINT:
    machine_print(vm, SOURCE);
    CONTINUE();
run_TRACE:
    machine_trace(vm, SOURCE);
    CONTINUE();
}
