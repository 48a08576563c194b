/* engine/lint/cel.h: following a policy's CEL through the shapes of its inputs. Private to lint. */
#ifndef ENGINE_LINT_CEL_H
#define ENGINE_LINT_CEL_H
#include "engine/lint/linter.h"

/* What an input may be. */
typedef struct {
    VECTOR(const known_kind *) kinds;
    bool is_open;        /* It may also be of a kind that is not known. */
    unsigned operations; /* With which it is sent; 0 if that is not known. */
} cel_subject;

typedef struct {
    const cel_policy *policy;
    cel_subject object;
    cel_subject params;
    rego_value parameters_schema; /* Of a template's variables.params; undefined if there is none. */
    bool is_for_api_server;
    bool has_filters;                /* It matches as a ClusterPolicy does. */
    const linted_template *template; /* NULL unless the CEL is a template's. */
} linted_cel;

/* Finds the fields that are not there, and the optional ones that are read without a test. */
void lint_cel(policy_linter *linter, const linted_cel *linted);

/* cel_operations.c */

/* The items of a list that is written out, which the compiler may have made one constant. None for any other
 * node. */
typedef VECTOR(cel_node *) cel_items;
cel_items cel_list_items(rego_arena *arena, const cel_node *node);

bool cel_is_operation(const cel_node *node); /* Whether it is `request.operation`. */
void lint_cel_operations(policy_linter *linter, const linted_cel *linted);

/* native.c: checks the `resourceRules` under the node, and gives the kinds that they match. */
cel_subject lint_resource_rules(policy_linter *linter, const resource_match *match,
                                const document_node *node);
#endif
