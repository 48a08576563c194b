/* engine/review/expand.h: the objects that a workload implies. They borrow from it, the set and the arena. */
#ifndef ENGINE_REVIEW_EXPAND_H
#define ENGINE_REVIEW_EXPAND_H
#include "engine/review/mutation.h"

/* The subject's object, or one that it implies. */
typedef struct {
    rego_value object;
    const policy_expansion *implied_by; /* NULL for the subject's own. */
    const char *creator;                /* The user who will create it, if that is known. */
    const char *error;                  /* Why it could not be generated; the object is then a bare shell. */
} review_target;

typedef VECTOR(review_target) target_vector;

typedef enum {
    EXPAND_AS_WRITTEN,     /* As gator does: each object is just what its parent holds. */
    EXPAND_AS_CREATED,     /* Each also has its owner, and what an API server would add. */
    EXPAND_WITH_WORKLOADS, /* Likewise, and the set's `workloads` apply too. */
} expansion_mode;

typedef struct {
    target_vector targets;      /* Each before those that it implies in turn. */
    mutation_failures failures; /* One that denies is also its target's `error`. */
    bool is_waiting;            /* As in a mutation_result. */
} expansion_result;

/* All that the subject implies, each mutated. With EXPAND_AS_WRITTEN, so is the subject's object
 * beforehand. */
expansion_result review_expand(const policy_set *set, rego_arena *arena, const review_subject *subject,
                               expansion_mode mode, mutation_options mutating);
#endif
