#include "engine/cel/compile_private.h"
#include "engine/cel/evaluate_private.h"

/* Types can double in size with each call, so a short text could keep the checker busy for ever. */
#define COMPILE_DURATION_NS (5 * NANOSECONDS_PER_SECOND)

void compile_fail(cel_compiler *compiler, uint32_t offset, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compiler->problem.message = arena_format_list(compiler->arena, format, arguments);
    compiler->problem.offset = offset;
    va_end(arguments);
    budget_leave();
}

static void check_result(cel_compiler *compiler, const cel_type *type)
{
    static const char *const wanted_names[] = {[CEL_WANT_BOOL] = "bool",
                                               [CEL_WANT_STRING] = "string",
                                               [CEL_WANT_STRING_OR_NULL] = "one of [string null_type]"};
    cel_wanted wanted = compiler->source.wanted;
    if (wanted == CEL_WANT_ANY || type->kind == (wanted == CEL_WANT_BOOL ? CEL_BOOL : CEL_STRING) ||
        (wanted == CEL_WANT_STRING_OR_NULL && type->kind == CEL_NULL))
        return;
    compile_fail(compiler, 0, "must evaluate to %s but got %s", wanted_names[wanted],
                 cel_type_describe(compiler->scratch, type));
}

typedef struct {
    cel_compiler compiler;
    const cel_node *tree;
} compilation;

static void run_passes(void *context)
{
    compilation *job = context;
    cel_compiler *compiler = &job->compiler;
    cel_node *tree = compile_parse(compiler);
    compile_check(compiler, tree);
    compile_validate(compiler, tree);
    check_result(compiler, tree->type);
    compile_prepare(compiler, tree);
    job->tree = tree;
}

cel_problem cel_compile(cel_program *program, cel_source source)
{
    SCRATCH_ARENA(scratch);
    compilation job = {.compiler = {program, program->arena, scratch, source}};
    budget_status status = budget_run((budget_limits){.duration_ns = COMPILE_DURATION_NS}, run_passes, &job);
    if (status == BUDGET_MEMORY)
        budget_fail(status);
    if (status != BUDGET_OK)
        job.compiler.problem.message = "the expression is too complex to compile";
    cel_expression expression = {source.name, source.text, job.tree,
                                 .operations = job.tree ? cel_lower(program->arena, job.tree) : NULL};
    if (source.name.length) {
        VECTOR_PUSH(program->arena, &program->variables, expression);
        VECTOR_PUSH(program->arena, &program->variable_code, {.operations = expression.operations});
    } else {
        VECTOR_PUSH(program->arena, &program->expressions, expression);
    }
    return job.compiler.problem;
}
