#include "engine/author/jmespath_trial.h"

#include "engine/jmespath/jmespath.h"

typedef struct {
    jmespath_context context;
    jmespath_trial *trial;
    rego_diagnostics *diagnostics;
} search_job;

static void compile_and_search(void *context)
{
    const search_job *job = context;
    jmespath_trial *trial = job->trial;
    const jmespath *expression;
    const char *problem = jmespath_compile(job->context.arena, trial->expression, &expression, NULL);
    if (problem) {
        diagnostics_add(job->diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "%s", problem);
        return;
    }
    jmespath_result result = jmespath_search(expression, trial->input, &job->context);
    if (result.is_unknown_key) {
        diagnostics_add(job->diagnostics, SEVERITY_WARNING, NULL, (rego_location){0},
                        "a Kyverno policy would be in error here: %s. Give it a default with ||",
                        result.error);
        result.value = value_null();
    } else if (result.error) {
        trial->error = result.error;
        return;
    }
    rego_buffer out = {.arena = job->context.arena};
    json_write(&out, secrets_mask(trial->secrets, result.value), JSON_COMPACT);
    buffer_append_byte(&out, '\n');
    trial->json = buffer_text(&out);
}

void jmespath_trial_run(rego_arena *arena, jmespath_trial *trial, rego_diagnostics *diagnostics)
{
    search_job job = {{arena, trial->secrets}, trial, diagnostics};
    budget_status status = budget_run(trial->limits, compile_and_search, &job);
    if (status != BUDGET_OK)
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "%s", budget_describe(status));
}
