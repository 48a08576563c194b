/* engine/lint/linter.h: what lint's checks share. Private to lint. */
#ifndef ENGINE_LINT_LINTER_H
#define ENGINE_LINT_LINTER_H
#include "engine/dialects/vap/vap.h"
#include "engine/lint/lint.h"
#include "engine/lint/sources.h"
#include "engine/object/known_kinds.h"

typedef enum {
#define RULE(identifier, ...) LINT_##identifier,
#include "engine/lint/rules.inc"
#undef RULE
    LINT_CODE_COUNT
} lint_code;

typedef struct {
    const policy_constraint *constraint; /* May be a broken one. */
    const document_node *node;
} linted_constraint;

typedef struct {
    const policy_template *template;
    const document_node *node; /* May be NULL if only errors are wanted. */
    VECTOR(linted_constraint) constraints;
} linted_template;

typedef struct {
    rego_arena *arena;
    rego_arena *scratch; /* For following one template. It ends with `arena` at the latest. */
    kind_vector kinds;
    rego_table sources;    /* Each lint_source, by its name. */
    rego_table rego_texts; /* Each lint_text of a module, by the address of its source. */
    rego_table seen;       /* The findings so far, by code, place and message. */
    rego_table claimed;    /* Places whose finding says more than the loader's error there would. */
    rego_table patterns;   /* By regular expression: its compile error, or "". */
    bool only_warns;       /* What would be an error is an urgent warning. */
    bool wants_only_grave; /* Checks that give neither errors nor urgent warnings may be skipped. */
    bool limits_scales;    /* Some constraint is for Scales alone. */
    lint_report report;
} policy_linter;

policy_linter linter_start(rego_arena *arena);

/* Keeps many findings in one source cheap. The source must outlive the linter. */
void linter_enter_rego(policy_linter *linter, const rego_source *source);

/* Zeroed `fix` and `span` give the rule's own fix, and a finding in the YAML. */
typedef struct {
    lint_code code;
    rego_severity severity;
    rego_location location;
    rego_span span; /* In the Rego, instead of a location. */
    const char *fix;
    bool is_urgent; /* As in lint_finding. */
} lint_remark;

#define LINT_ERROR(identifier, ...) \
    ((lint_remark){.code = LINT_##identifier, .severity = SEVERITY_ERROR, __VA_ARGS__})
#define LINT_WARNING(identifier, ...) \
    ((lint_remark){.code = LINT_##identifier, .severity = SEVERITY_WARNING, __VA_ARGS__})

/* Records a finding, unless it is there already or a comment silences it. */
void linter_add(policy_linter *linter, lint_remark remark, const char *format, ...) PRINTF_LIKE(3, 4);

/* "did you mean `x`?", or NULL if nothing is near. */
const char *linter_hint(policy_linter *linter, rego_text nearest);

/* Keeps the loader's error about this node out of the findings. */
void linter_claim(policy_linter *linter, const document_node *node);

/* Makes findings of what a loader or the reader of YAML said, and frees the diagnostics. */
void linter_adopt(policy_linter *linter, rego_diagnostics *diagnostics);

void linter_check_waivers(policy_linter *linter, const lint_source *source);

/* Sorts the findings. */
lint_report linter_finish(policy_linter *linter);

/* The checks. */

void lint_scope(policy_linter *linter, const rule_scope *match, const document_node *node);
void lint_kinds(policy_linter *linter, match_kinds types, const document_node *groups,
                const document_node *kinds);
void lint_mutator(policy_linter *linter, const policy_mutator *mutator, const document_node *node);
void lint_exemptions(policy_linter *linter, const document_vector *documents, int64_t now);
void lint_template_cel(policy_linter *linter, const linted_template *linted);

/* The node may be an invented one. */
void lint_native_policy(policy_linter *linter, const vap_policy *policy, const document_node *node);
void lint_binding(policy_linter *linter, const vap_binding *binding, const document_node *node);

void lint_rego(policy_linter *linter, const linted_template *linted);

/* `reads` has what the template can read of its parameters; NULL for nothing. */
void lint_unread_parameters(policy_linter *linter, const linted_template *linted, const rego_paths *reads);

/* `template` may be NULL. */
void lint_constraint_yaml(policy_linter *linter, const document_node *node, const policy_template *template);
void lint_template_yaml(policy_linter *linter, const document_node *node);
void lint_object_yaml(policy_linter *linter, const document_node *node);

/* A template's openAPIV3Schema, or NULL. */
const document_node *template_schema_node(const document_node *template);

/* A custom resource's group is a domain name. */
bool may_be_custom_group(const policy_linter *linter, rego_text group);

/* Whether the entry of a match can be met by a kind of which nothing is known. */
bool match_names_unknown_kind(const policy_linter *linter, const match_kinds *entry);
#endif
