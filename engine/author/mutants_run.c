#include "engine/author/mutants.h"

#include <limits.h>
#include <stdlib.h>

/* A template, and all the tests that name its file. */
typedef struct {
    const policy_resource *template;
    VECTOR(const suite_test *) tests;
} tested_template;

typedef struct {
    const tested_template *target;
    code_mutant mutant;
} mutant_job;

typedef struct {
    suite_options options;
    VECTOR(mutant_job) jobs;
} mutant_run;

static void run_job(void *context, size_t worker, size_t index)
{
    (void)worker;
    const mutant_run *run = context;
    mutant_job *job = &run->jobs.items[index];
    SCRATCH_ARENA(scratch);
    void **slot = policy_slot(scratch);
    if (!(*slot = (void *)mutant_load(job->target->template, &job->mutant)))
        return;
    job->mutant.fate = MUTANT_SURVIVED;
    for (size_t i = 0; i < job->target->tests.count && job->mutant.fate == MUTANT_SURVIVED; i++)
        if (!suite_test_passes_with(job->target->tests.items[i], *slot, &run->options))
            job->mutant.fate = MUTANT_NOTICED;
}

/* One name for a file, however a Suite spells it: from the working folder, if it is below that. */
static const char *name_plainly(rego_arena *arena, const char *path)
{
    char resolved[PATH_MAX], here[PATH_MAX];
    if (!realpath(path, resolved) || !realpath(".", here))
        return path;
    rego_text name = text_of(resolved);
    (void)text_take_prefix(&name, text_of(arena_format(arena, "%s/", here)));
    return text_to_string(arena, name);
}

/* Returns whether its template is new. */
static bool add_test(rego_arena *arena, rego_table *templates, const suite_test *test, mutant_run *run)
{
    suite_test renamed = *test;
    renamed.template.path = name_plainly(arena, test->template.path);
    void **slot = table_slot(templates, text_of(renamed.template.path));
    bool is_new = !*slot;
    tested_template *target = *slot = is_new ? ARENA_NEW(arena, tested_template) : *slot;
    VECTOR_PUSH(arena, &target->tests, test);
    if (!is_new || !(target->template = suite_test_template(arena, &renamed, &run->options)))
        return false;
    mutant_vector mutants = mutants_find(arena, target->template);
    VECTOR_EACH(mutant, &mutants)
        VECTOR_PUSH(arena, &run->jobs, {target, *mutant});
    return true;
}

static bool is_waived(const code_mutant *mutant)
{
    rego_text text = mutant->span.source->text;
    size_t end = size_min(text_find(text, TEXT("\n"), mutant->span.start), text.length);
    return text_contains(text_slice(text, mutant->span.start, end), MUTANT_WAIVER);
}

mutant_report mutants_run(rego_arena *arena, const suite_vector *suites, const suite_options *options)
{
    mutant_run run = {.options = *options};
    run.options.compile.trace = run.options.compile.keep_print = run.options.explain = false;
    run.options.compile.unoptimised = true; /* A mutant runs too few times to repay the optimiser. */
    mutant_report report = {0};
    rego_table templates = {.arena = arena};
    VECTOR_EACH(suite, suites)
        VECTOR_EACH(test, &suite->tests)
            if (test->template.path && !test->invalid && test->outcome.status == SUITE_PASSED)
                report.template_count += add_test(arena, &templates, test, &run);
    budget_status status = parallel_for(thread_core_count(), run.jobs.count, run_job, &run);
    if (status != BUDGET_OK)
        budget_fail(status);
    VECTOR_EACH(job, &run.jobs) {
        report.noticed_count += job->mutant.fate == MUTANT_NOTICED;
        if (job->mutant.fate == MUTANT_SURVIVED && is_waived(&job->mutant))
            report.waived_count++;
        else if (job->mutant.fate == MUTANT_SURVIVED)
            VECTOR_PUSH(arena, &report.survivors, job->mutant);
    }
    return report;
}
