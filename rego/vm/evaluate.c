/* One evaluation: setting up the machine, and running it under its budget. */
#include "rego/vm/machine.h"

enum { STACK_REGISTERS = 512 };

_Noreturn void machine_fail(machine *vm, const instruction *at, const char *code, const char *message)
{
    machine_blame(vm, at);
    vm->result.error_code = code;
    vm->result.error_message = message;
    budget_leave();
}

void machine_start(machine *vm, const rego_program *program, rego_arena *arena, const rego_request *request,
                   rego_value *registers, environment *outermost)
{
    *outermost = (environment){.input = request->input, .data = request->data};
    if (!value_is_defined(request->data))
        outermost->data = value_empty(VALUE_OBJECT);
    /* Field by field, since clearing `recent_calls` would cost more than many evaluations do. */
    vm->program = program;
    vm->request = request;
    vm->arena = arena;
    vm->registers = registers;
    vm->environment = outermost;
    vm->shared = request->secrets ? NULL : request->shared;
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

static void run_evaluation(void *context)
{
    evaluation *job = context;
    machine *vm = &job->vm;
    const rego_program *program = vm->program;
    const program_function *entry = &program->functions.items[job->function];
    if (UNLIKELY(program->register_count > STACK_REGISTERS))
        vm->registers = ARENA_ARRAY(vm->arena, rego_value, program->register_count);
    if (program->constants.count)
        memcpy(vm->registers, program->constants.items, program->constants.count * sizeof(rego_value));
    if (program->path_root.bytes)
        machine_start_paths(vm);
    /* An observer counts calls. */
    rego_value value = machine_run(vm, vm->request->observer ? entry->start : entry->quick_start);
    value_store(&vm->result.value, job->finish ? job->finish(vm->arena, value) : value);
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
        vm->result.error_span = program->spans.items[vm->at - program->operations];
    return vm->result;
}

rego_result rego_evaluate(const rego_program *program, rego_arena *arena, const rego_request *request)
{
    if (request->entry >= program->entry_count)
        return (rego_result){.error_code = EVAL_CANCEL_ERROR,
                             .error_message = "the program has no such entry"};
    return machine_evaluate(program, request->entry, arena, request, NULL);
}
