/* engine/lint/lint.h: finds policies that cannot work. docs/reference/lint.md describes every finding.
 *
 * Findings live in the arena, and borrow nothing else. There is no shared state. */
#ifndef ENGINE_LINT_LINT_H
#define ENGINE_LINT_LINT_H
#include "engine/audit/findings.h"
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/engine.h"

typedef struct {
    const char *code;
    const char *summary;
    const char *fix;   /* For a finding that has no better one. */
    bool is_mandatory; /* The policy does not load, so no comment silences it. */
} lint_rule;

typedef struct {
    const lint_rule *rule;
    rego_severity severity; /* An error or a warning. */
    rego_location location;
    const char *message;
    const char *fix;
    /* A warning that `test` shows too, such as an error but for what a newer Kubernetes may have. */
    bool is_urgent;
} lint_finding;

/* What would become of one of Kyverno's policies, if it were loaded by itself. */
typedef struct {
    const char *kind;
    const char *name; /* With its namespace, if it has one. */
    const char *file;
    uint32_t line;
    VECTOR(const char *) reasons; /* Why it would not run. With none, it would. */
} lint_fate;

typedef struct {
    VECTOR(lint_finding) findings; /* In order of file, line and column. */
    size_t error_count;
    size_t silenced_count;
    size_t template_count;   /* With ValidatingAdmissionPolicies. */
    size_t constraint_count; /* With bindings. */
    size_t mutator_count;
    VECTOR(lint_fate) kyverno_policies;
    size_t running_count; /* Of those. */
    size_t exception_count;
    size_t exemption_count;
} lint_report;

/* Every check, on the files that files_find() gave. `replaceable` is as in policy_load_options. `diagnostics`
 * gets what could not be read. `now` is as in review_options. */
lint_report lint_files(rego_arena *arena, path_vector files, path_vector replaceable,
                       policy_compile_options compile, int64_t now, rego_diagnostics *diagnostics);

/* Adds the errors of policies that are already loaded, each with its code and fix, and of warnings only those
 * that are `is_urgent`. It is cheap: only if it finds some does it read the policies' files, for their
 * positions and comments. */
void lint_loaded(const policy_set *set, rego_diagnostics *errors);

/* The first error of one loaded resource, with its code and fix, or NULL. A constraint is checked with its
 * template. With `or_doubt`, a path that is probably misspelt counts too. It reads no file. */
const char *lint_first_error(rego_arena *arena, const policy_resource *resource, bool or_doubt);

/* For each of the set's rules, the request_need bits that matter at that point. */
const unsigned *lint_request_needs(rego_arena *arena, const policy_set *set, enforcement_point point);

/* The review_operation bits under which no `violation` rule can fire: each demands another operation. */
unsigned lint_idle_operations(const policy_template *template);

/* unchecked.c: the ways in which `test` can pass without having checked what its author meant. */

/* Warns of the workloads whose Pods were not reviewed, though some constraint is about Pods. */
void lint_unchecked(rego_arena *arena, const review_report *report, rego_diagnostics *diagnostics);

/* Whether some constraint that acts at the report's enforcement point matched nothing, lacked a user, or had
 * a builtin fail. */
bool lint_has_idle_rule(const review_report *report);
#endif
