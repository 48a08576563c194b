/* The pipeline from syntax trees to a program, and from a program to a specialised one. */
#include "rego/compile/core.h"
#include "rego/optimise/draft.h"
#include "rego/vm/operation.h"

#include <stdlib.h>

enum { MOST_ERRORS = 20 };

/* Far beyond any real policy: they are here so that a hostile one ends in an error. */
static const budget_limits compile_limits = {.duration_ns = 10000000000, .memory_bytes = (size_t)512 << 20};

typedef struct {
    compiler compiler;
    rego_arena scratch;
    rego_program *program;
    const rego_program *general; /* What is being specialised. */
    rego_value known_input;
    bool finished;
} compilation;

void compiler_error(compiler *c, const char *code, rego_span span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_format_list(c->arena, format, arguments);
    va_end(arguments);
    rego_location location = span_location(span);

    /* Chained bodies and `else` branches share a head, and so would repeat its mistakes. */
    const rego_diagnostics *diagnostics = c->diagnostics;
    for (size_t i = diagnostics->list.count - c->error_count; i < diagnostics->list.count; i++) {
        const rego_diagnostic *earlier = &diagnostics->list.items[i];
        if (earlier->location.line == location.line && earlier->location.column == location.column &&
            strcmp(earlier->message, message) == 0 && text_equal(earlier->location.excerpt, location.excerpt))
            return;
    }
    diagnostics_add(c->diagnostics, SEVERITY_ERROR, code, location, "%s", message);
    if (++c->error_count == MOST_ERRORS) {
        diagnostics_add(c->diagnostics, SEVERITY_NOTE, NULL, (rego_location){0}, "stopped after %d errors",
                        MOST_ERRORS);
        budget_leave();
    }
}

static void finish(compilation *job, rego_program *draft)
{
    VERIFY_AFTER("lowering", draft);
    if (draft->optimised) {
        folder f = folder_start(draft, &job->scratch);
        optimise_draft(&f, job->known_input, job->general != NULL);
        prepare_builtins(&f, &job->program->arena);
        VERIFY_AFTER("preparing", draft);
    }
    find_reads(draft, &job->scratch, job->program);
    if (draft->optimised && job->general) {
        fingerprint_functions(draft, &job->scratch);
        name_input_paths(draft, &job->scratch, &job->program->arena);
        VERIFY_AFTER("naming paths", draft);
        if (draft_may_share_work(draft))
            recall_repeats(draft, &job->scratch);
        VERIFY_AFTER("recalling repeats", draft);
    }
    emit_program(draft, &job->scratch, job->program);
    VERIFY_AFTER("emitting", job->program);
    list_joins(job->program, &job->scratch);
    program_link(job->program, &job->scratch);
    job->program->general = job->general;
    job->finished = true;
}

static core_definition *check_definition(compiler *c, core_definition *definition, size_t errors_before)
{
    /* After a mistake in a definition, the later passes would mostly report its consequences. */
    if (c->error_count == errors_before)
        order_definition(c, definition);
    if (c->error_count == errors_before)
        check_types(c, definition);
    for (core_definition *branch = definition; branch && !c->error_count; branch = branch->otherwise)
        add_guards(c, branch);
    return definition;
}

static void compile(void *context)
{
    compilation *job = context;
    compiler *c = &job->compiler;
    tree_build(c);
    VECTOR_EACH(facts, &c->nodes) {
        VECTOR_EACH(rule, &(*facts)->rules) {
            size_t errors_before = c->error_count;
            rule->definition =
                check_definition(c, resolve_rule(c, rule->module, rule->rule, (*facts)->node), errors_before);
        }
    }
    core_definition **entries = ARENA_ARRAY(c->arena, core_definition *, c->options->entry_count);
    for (size_t i = 0; i < c->options->entry_count; i++) {
        size_t errors_before = c->error_count;
        entries[i] = check_definition(c, resolve_entry(c, &c->options->entries[i]), errors_before);
    }
    check_recursion(c);
    if (c->error_count)
        return;

    rego_program draft = {.optimised = !c->options->unoptimised && !c->options->trace};
    lower_program(c, entries, &draft);
    if (!c->error_count)
        finish(job, &draft);
}

static void specialise(void *context)
{
    compilation *job = context;
    rego_program draft = draft_of(job->general, &job->scratch);
    finish(job, &draft);
}

static budget_status run_compilation(compilation *job, void (*work)(void *context))
{
    job->program = calloc(1, sizeof *job->program);
    if (!job->program)
        return BUDGET_MEMORY;
    job->compiler.arena = &job->scratch;
    job->compiler.lasting = &job->program->arena;
    budget_status status = budget_run(compile_limits, work, job);
    arena_free(&job->scratch);
    if (!job->finished) {
        rego_program_free(job->program);
        job->program = NULL;
    }
    return status;
}

rego_program *rego_compile(const rego_compile_options *options, rego_diagnostics *diagnostics)
{
    compilation job = {.compiler = {.options = options, .diagnostics = diagnostics}};
    budget_status status = run_compilation(&job, compile);
    if (status != BUDGET_OK)
        diagnostics_error_at(diagnostics, REGO_COMPILE_ERROR,
                             options->module_count ? options->modules[0]->package_span : (rego_span){0},
                             "too large to compile: %s", budget_describe(status));
    return job.program;
}

rego_program *rego_specialise(const rego_program *program, rego_value known_input)
{
    compilation job = {.general = program->general ? program->general : program};
    if (known_input.kind == VALUE_OBJECT)
        job.known_input = known_input;
    (void)run_compilation(&job, specialise);
    return job.program;
}
