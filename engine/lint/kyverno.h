/* engine/lint/kyverno.h: the checks of Kyverno's policies and exceptions. Private to lint. */
#ifndef ENGINE_LINT_KYVERNO_H
#define ENGINE_LINT_KYVERNO_H
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/lint/cel.h"
#include "engine/lint/constants.h"

/* kyverno.c */

/* The node may be an invented one. */
void lint_kyverno_policy(policy_linter *linter, const kyverno_policy *policy, const document_node *node);

/* Enters a policy in the table by which exceptions are checked. It need not load. */
void lint_kyverno_enter(rego_table *policies, const resource_kind *kind, rego_value object);
void lint_kyverno_exception(policy_linter *linter, const rego_table *policies, const document_node *node);

/* kyverno_patterns.c. Subjects live in the linter's scratch arena. */

/* The nulls, the paths and the values of a rule's patterns and conditions. */
void lint_kyverno_patterns(policy_linter *linter, const cel_subject *subject, const document_node *rule);

/* What a part of a pattern, or a variable, is held against. With no shapes, nothing is known of it. */
typedef struct {
    shape_vector shapes;
    const char *path;
    bool is_resource;
    field_domain domain; /* Of a member. */
} pattern_subject;

#define NO_SUBJECT ((pattern_subject){.path = ""})

pattern_subject subject_member(policy_linter *linter, const pattern_subject *holder, rego_text name);
pattern_subject subject_items(policy_linter *linter, const pattern_subject *list);
void report_unknown_member(policy_linter *linter, const pattern_subject *holder, rego_text name,
                           rego_location location, const char *fix_for_list);

/* Finds a plain word that the subject never equals. */
void lint_kyverno_term(policy_linter *linter, const document_node *node, const pattern_subject *subject,
                       rego_text term);

/* kyverno_conditions.c. Each node may be NULL. */

typedef struct {
    const pattern_subject *object;
    const pattern_subject *element;
} variable_roots;

void lint_kyverno_conditions(policy_linter *linter, const variable_roots *roots, const document_node *block);

/* Checks a foreach's `list`, and gives its elements. */
pattern_subject lint_kyverno_list(policy_linter *linter, const variable_roots *roots,
                                  const document_node *list);

/* Finds conditions that none of the `sent` operations can meet. */
void lint_kyverno_operations(policy_linter *linter, unsigned sent, const document_node *block);

/* kyverno_files.c: loads each of Kyverno's resources by itself, checks it, and adds it to the report. */
void lint_kyverno_files(policy_linter *linter, const document_vector *documents);
#endif
