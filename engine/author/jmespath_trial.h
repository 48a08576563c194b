/* engine/author/jmespath_trial.h: one JMESPath expression, tried on a document. */
#ifndef ENGINE_AUTHOR_JMESPATH_TRIAL_H
#define ENGINE_AUTHOR_JMESPATH_TRIAL_H
#include "rego/runtime.h"

typedef struct {
    rego_text expression;
    rego_value input;      /* May be undefined. */
    rego_secrets *secrets; /* NULL if there are none to hide. */
    budget_limits limits;

    /* One of these is set, in the arena. */
    rego_text json; /* One line, with its newline. */
    const char *error;
} jmespath_trial;

/* The diagnostics get an error if neither is set. An unknown key gives null, and a warning. */
void jmespath_trial_run(rego_arena *arena, jmespath_trial *trial, rego_diagnostics *diagnostics);
#endif
