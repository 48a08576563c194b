/* engine/rollout/probe_run.h: running Probes, and what they leave unproven. A run lives in its arena, and
 * borrows from the probes and the target's policy set. */
#ifndef ENGINE_ROLLOUT_PROBE_RUN_H
#define ENGINE_ROLLOUT_PROBE_RUN_H
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/rollout/dry_run.h"
#include "engine/rollout/probe.h"

typedef enum {
    PROBE_PASSED,
    PROBE_SKIPPED, /* A defect proves nothing unless the good object is admitted. */
    PROBE_ADMITTED,
    PROBE_WRONG_MESSAGE,
    PROBE_DENIED, /* The good object, by a constraint that the probe is about. */
    PROBE_OTHER_CONSTRAINT,
    PROBE_OTHER_WEBHOOK,
    PROBE_OTHER_ADMISSION,
    PROBE_INVALID,
    PROBE_FORBIDDEN,
    PROBE_ERROR, /* A constraint could not be decided, or nobody answered. */
    PROBE_OUTCOME_COUNT,
} probe_outcome;

typedef struct {
    const probe_defect *defect; /* NULL for the good object. */
    probe_outcome outcome;
    dry_run_answer answer;
    const char *hint; /* What the policies show of the cause of a failure; may be NULL. */
} probe_check;

typedef struct {
    const policy_probe *probe;
    VECTOR(probe_check) checks; /* The good object's, then one for each defect. */
} probe_result;

/* One definition of `violation`, or one validation. */
typedef struct {
    const policy_resource *template; /* Or a ValidatingAdmissionPolicy. */
    rego_span start;
    rego_span code; /* Its first expression. */
} probe_rule;

typedef struct {
    const dry_run_target *target;
    VECTOR(probe_result) results;
    size_t counts[PROBE_OUTCOME_COUNT];

    /* Filled in by probe_find_unproven(). */
    VECTOR(const policy_rule *) unprobed;    /* No defect names them. */
    VECTOR(probe_rule) untripped;            /* Of the others' templates, by no defect that passed. */
    VECTOR(const policy_resource *) unknown; /* The cluster's denial did not happen again here. */
} probe_run;

/* Adds a result to the run. */
void probe_run_add(probe_run *run, rego_arena *arena, const policy_probe *probe);

/* The target must have a set, compiled with `trace`. */
void probe_find_unproven(probe_run *run, rego_arena *arena);

/* probe_names.c */

/* An empty kind, on either side, agrees with any. A Kyverno policy's name stands for each of its rules. */
bool probe_names(const probe_defect *defect, const dry_run_remark *remark);
bool probe_names_rule(const probe_defect *defect, const policy_rule *rule);

/* The name in the defect, without any kind. */
rego_text probe_shown_name(const probe_defect *defect);
#endif
