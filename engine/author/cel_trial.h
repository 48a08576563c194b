/* engine/author/cel_trial.h: one CEL expression, tried on an object or a request. */
#ifndef ENGINE_AUTHOR_CEL_TRIAL_H
#define ENGINE_AUTHOR_CEL_TRIAL_H
#include "engine/cel/tree.h"

typedef struct {
    rego_text expression;
    cel_environment environment;
    rego_value input; /* An object or an AdmissionReview; may be undefined. */
    budget_limits limits;
    bool show_secrets;

    rego_text result; /* A literal, or an error's message. It lives in the arena. */
    bool is_error;
    uint64_t cost;
} cel_trial;

/* The diagnostics get an error if there is no result. */
void cel_trial_run(rego_arena *arena, cel_trial *trial, rego_diagnostics *diagnostics);
#endif
