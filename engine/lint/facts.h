/* engine/lint/facts.h: checks that hold a policy against what Kubernetes serves and sends. Private to lint.
 * They borrow their arguments, and work in the linter's scratch arena. */
#ifndef ENGINE_LINT_FACTS_H
#define ENGINE_LINT_FACTS_H
#include "engine/lint/flow.h"
#include "engine/policy/expansion.h"

/* facts.c: all the checks that a template's Rego gets. */
void lint_facts(const template_flow *flow);

/* match.c */

const document_node *constraint_match_node(const linted_constraint *linted);

/* The kind's name in the constraint's match, or NULL if that does not spell it out. */
const document_node *constraint_kind_node(const linted_constraint *linted, const known_kind *kind);

/* Whether it has only the characters that a namespace's name may have, and at least one. */
bool is_namespace_name(rego_text text);

/* Finds the terms that contradict each other. `node` is the selector's. */
void lint_selector(policy_linter *linter, const label_selector *selector, const document_node *node);

/* missing.c: where to report a parameter that is not given. */
rego_location constraint_parameters_location(const linted_constraint *linted);

/* mutator.c: the kinds and versions of one entry of `applyTo`. */
void lint_apply_to(policy_linter *linter, const expansion_target *types, const document_node *entry);

/* kinds_read.c */

/* A part of the object that a template reads, in either language. */
typedef struct field_read {
    rego_text name;
    bool is_each; /* It stands for any item or member. */
    rego_span span;
    VECTOR(struct field_read) inner;
} field_read;

typedef struct {
    const linted_template *linted;
    field_read object;
    text_vector tested_kinds; /* What the kind is compared with. */
    bool tests_any_kind;      /* It is compared with what is no constant. */
    bool tests_version;
    bool limits_replicas;
    bool has_several_rules;
} template_reads;

/* Finds the matched kinds and versions that lack what is read, and limits that a Scale gets around. */
void lint_kinds_read(policy_linter *linter, const template_reads *reads);

/* Notes a constraint that is for Scales alone, as the advice for `scale-bypass` has it. */
void lint_note_scales(policy_linter *linter, const rule_scope *scope);

/* requests.c */

enum { EVERY_OPERATION = OPERATION_CREATE | OPERATION_UPDATE | OPERATION_DELETE | OPERATION_CONNECT };

/* Those with which a webhook may be sent the kind. */
unsigned kind_operations(const known_kind *kind);

/* The operations with which the webhook is sent what the template's constraints match; 0 if none of them acts
 * there. With `if_listed`, as if the template listed every operation. */
unsigned template_sent_operations(const policy_linter *linter, const linted_template *linted, bool if_listed);

/* `span` is a test that only an operation among `needed` passes, and none of those is sent. */
void report_unsent_operation(policy_linter *linter, const linted_template *linted, rego_span span,
                             unsigned needed);

/* Finds the kinds that a constraint matches, and that no request brings to it. */
void lint_sent_kinds(policy_linter *linter, const linted_constraint *linted);

const char *name_operations(rego_arena *arena, unsigned operations, const char *separator);

/* What a request for a built-in resource may have, where `subresource` may be empty. 0 if that is not
 * known. */
unsigned subresource_operations(rego_text subresource);
bool subresource_lacks_labels(rego_text subresource);

/* A subresource's kind that carries nothing of its owner's labels. */
bool kind_lacks_labels(const known_kind *kind);

/* inventory.c */
void lint_inventory(const template_flow *flow);

/* quantities.c */

/* Whether the member `name` of such a shape is a quantity that usually has a suffix. */
bool member_is_quantity(value_shape holder, rego_text name);
void lint_quantities(const template_flow *flow);

/* expansion.c */
void lint_expansion(policy_linter *linter, const policy_expansion *expansion, const document_node *node);

/* unknown_fields.c. `as_policy` is NULL for an object that is no policy. */
void lint_unknown_fields(policy_linter *linter, const document_node *node, const resource_kind *as_policy);

/* refusals.c: Rego that loads here, and that Gatekeeper's compiler refuses. */
void lint_refusals(policy_linter *linter, const policy_template *template);

/* typing.c: likewise for that compiler's check of types. Fails the budget if the Rego is too large. */
void lint_typing(policy_linter *linter, const policy_template *template);
#endif
