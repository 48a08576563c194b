#include "engine/author/cel_trial.h"

#include "engine/cel/cel.h"
#include "engine/cel/secrets.h"
#include "engine/cel/write.h"
#include "engine/object/object.h"
#include "engine/object/secret.h"
#include "engine/review/subject.h"

typedef struct {
    rego_arena *arena;
    cel_trial *trial;
    rego_diagnostics *diagnostics;
} trial_job;

static bool set_inputs(const trial_job *job, cel_run *run)
{
    rego_value none = value_empty(VALUE_ARRAY);
    run->inputs[CEL_EXCEPTIONS] = object_with(
        job->arena, object_with(job->arena, value_undefined(), "allowedImages", none), "allowedValues", none);
    rego_value input = job->trial->input;
    if (!value_is_defined(input))
        return true;
    if (!job->trial->show_secrets) {
        value_vector texts = {0};
        input = secret_mark_within(job->arena, input, &texts);
        run->secrets = ARENA_NEW(job->arena, rego_secrets);
        run->secrets->arena = job->arena;
        run->secrets->watched = secrets_watch_list(job->arena, texts.items, texts.count);
    }
    review_subject subject;
    const char *error = subject_of_document(job->arena, input, &subject);
    if (error)
        diagnostics_add(job->diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "the input: %s", error);
    else
        cel_set_request(run, subject.review);
    return !error;
}

static void try_expression(void *context)
{
    const trial_job *job = context;
    cel_trial *trial = job->trial;
    cel_program program = {.arena = job->arena, .environment = trial->environment};
    cel_problem problem = cel_compile(
        &program, (cel_source){.text = trial->expression, .inputs = ~CEL_INPUT_BIT(CEL_ANY_OBJECT)});
    if (problem.message) {
        rego_source source = {.text = trial->expression};
        diagnostics_error_at(job->diagnostics, NULL, (rego_span){&source, problem.offset, problem.offset},
                             "%s", problem.message);
        return;
    }
    cel_run run;
    const cel_program *folded = cel_fold(job->arena, &program, value_undefined());
    cel_start(&run, folded, job->arena);
    if (!set_inputs(job, &run))
        return;
    rego_value value = cel_evaluate(&run, folded->expressions.items[0].operations);
    rego_buffer out = {.arena = job->arena};
    if ((trial->is_error = cel_is_error(value)))
        buffer_append(&out, cel_text(value));
    else
        cel_write(&out, cel_mask(run.secrets, value), SIZE_MAX);
    trial->result = buffer_text(&out);
    trial->cost = cel_spent(&run);
}

void cel_trial_run(rego_arena *arena, cel_trial *trial, rego_diagnostics *diagnostics)
{
    budget_status status = budget_run(trial->limits, try_expression, &(trial_job){arena, trial, diagnostics});
    if (status != BUDGET_OK)
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "%s", budget_describe(status));
}
