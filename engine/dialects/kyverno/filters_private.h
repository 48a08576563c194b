/* engine/dialects/kyverno/filters_private.h: the `match` and `exclude` of a rule, and the `match` of an
 * exception. Their texts are wildcards. */
#ifndef ENGINE_DIALECTS_KYVERNO_FILTERS_PRIVATE_H
#define ENGINE_DIALECTS_KYVERNO_FILTERS_PRIVATE_H
#include "engine/dialects/kyverno/evaluation_private.h"
#include "engine/dialects/kyverno/kyverno.h"

typedef VECTOR(kind_selector) kind_selectors;

typedef struct {
    label_selector exact;
    rego_value wild; /* Pairs, each of which some label must fit. */
    bool is_set;
} wild_selector;

/* A part that is empty holds for everything. */
typedef struct {
    kind_selectors kinds;
    unsigned operations;
    rego_text name;
    text_vector names;
    text_vector namespaces;
    rego_value annotations;
    wild_selector labels;
    wild_selector namespace_labels;

    text_vector users, groups; /* The two together are its `subjects`. */
    text_vector roles, cluster_roles;
} request_filter;

/* With no filters it holds for nothing. */
typedef struct {
    VECTOR(request_filter) filters;
    bool needs_all;
} filter_block;

typedef enum { BLOCK_MATCH, BLOCK_EXCLUDE, BLOCK_EXCEPTION } block_role;

/* filters_read.c */

bool filter_says_anything(const request_filter *filter);
filter_block filters_read(rule_reader *reader, const policy_field *field, block_role role);
wild_selector wild_selector_read(rule_reader *reader, const policy_field *owner, const char *name);

/* filters_scope.c */

/* Adds the kinds and the operations of the match. `usual` are those of a filter that lists none. */
void filters_widen_scope(rego_arena *arena, rule_scope *scope, const filter_block *match, unsigned usual);

/* Narrows the scope to the namespaces and the labels that it can state. */
void filters_narrow_scope(rego_arena *arena, rule_scope *scope, const filter_block *match,
                          const filter_block *exclude);

/* The namespaceSelector that all of the match's filters have, if the Namespace's labels decide it. Otherwise
 * one with no terms. */
label_selector filters_common_namespace_selector(const filter_block *match);

/* filters.c */

/* Returns NULL if the block holds, and otherwise a part of it that does not. That text is constant. */
const char *filters_test(rule_evaluation *evaluation, const filter_block *block, block_role role);

/* The name that a filter's `namespaces` are tried on. */
rego_text filters_namespace(const rule_evaluation *evaluation);

extern const char filters_other_kind[];

bool wildcards_include(const text_vector *wildcards, rego_text text);
bool wild_selector_selects_namespace(const rule_evaluation *evaluation, const wild_selector *selector);
#endif
