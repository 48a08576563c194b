/* engine/lint/kyverno.h: the checks of Kyverno's policies and exceptions. Private to lint. */
#ifndef ENGINE_LINT_KYVERNO_H
#define ENGINE_LINT_KYVERNO_H
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/lint/cel.h"

/* kyverno.c */

/* The node may be an invented one. */
void lint_kyverno_policy(policy_linter *linter, const kyverno_policy *policy, const document_node *node);

/* Enters a policy in the table by which exceptions are checked. It need not load. */
void lint_kyverno_enter(rego_table *policies, const resource_kind *kind, rego_value object);
void lint_kyverno_exception(policy_linter *linter, const rego_table *policies, const document_node *node);

/* kyverno_patterns.c: the nulls and the paths of a rule's `validate`. */
void lint_kyverno_patterns(policy_linter *linter, const cel_subject *subject, const document_node *validate);

/* kyverno_files.c: loads each of Kyverno's resources by itself, checks it, and adds it to the report. */
void lint_kyverno_files(policy_linter *linter, const document_vector *documents);
#endif
