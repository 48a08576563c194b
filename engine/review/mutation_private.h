/* engine/review/mutation_private.h: one mutation under way, shared by its steps:
 *
 *   mutation.c           which mutators match, and the passes
 *   mutation_write.c     one mutator's walk along its location
 *   mutation_external.c  what Providers have to fill in, once the passes have settled */
#ifndef ENGINE_REVIEW_MUTATION_PRIVATE_H
#define ENGINE_REVIEW_MUTATION_PRIVATE_H
#include "engine/review/mutation.h"

typedef struct {
    const policy_set *set;
    rego_arena *arena;
    const mutation_input *input;
    const mutation_options *options;
    size_t applicable_count; /* Of those for the type and the operation, as far as it bounds the passes. */
    mutator_vector mutators; /* Those of them that may match. */
    match_facts facts;
    bool has_sought_namespace;   /* If it was found, `facts` has its labels, but does not call it known. */
    const char *namespace_error; /* Why the Namespace cannot be found, once it has been looked for. */
    bool has_placeholders;
    mutation_result result;
} mutation_state;

/* A placeholder stands for a Provider's answer until the passes have settled. It is a set, which no object
 * holds otherwise, of its mutator's index and the key to ask. */
static inline bool is_placeholder(rego_value value)
{
    return value.kind == VALUE_SET;
}

static inline rego_value placeholder_key(rego_value placeholder)
{
    return placeholder.items[1];
}

/* Notes it, unless that mutator already has a failure. */
void mutation_fail(mutation_state *state, const policy_mutator *mutator, bool must_deny, const char *cause);

/* The object after the turn of the mutator at that index: the very same if nothing changes, or it fails. */
rego_value mutation_write(mutation_state *state, size_t index, rego_value object);

/* Replaces every placeholder in the result. If a mutator turns out to fail, it returns that one instead. */
const policy_mutator *mutation_resolve(mutation_state *state);
#endif
