/* engine/jmespath/search_private.h: one search under way, which belongs to one thread. */
#ifndef ENGINE_JMESPATH_SEARCH_PRIVATE_H
#define ENGINE_JMESPATH_SEARCH_PRIVATE_H
#include "engine/jmespath/tree_private.h"

/* Whatever fails gives undefined, and leaves its cause here. */
typedef struct {
    rego_arena *arena;
    rego_secrets *secrets;
    const char *error; /* NULL if the cause is an unknown key. Most are forgiven, so they get no text. */
    rego_text unknown_key;
} jmespath_run;

/* Applies a node to `current`. An unknown key gives null. */
rego_value jmespath_apply(jmespath_run *run, const jmespath_node *node, rego_value current);

/* Applies a JMESPATH_CALL. */
rego_value jmespath_call_function(jmespath_run *run, const jmespath_node *node, rego_value current);
#endif
