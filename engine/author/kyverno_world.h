/* engine/author/kyverno_world.h: what a Test's files put in the place of a cluster. All of it ends with the
 * arena. */
#ifndef ENGINE_AUTHOR_KYVERNO_WORLD_H
#define ENGINE_AUTHOR_KYVERNO_WORLD_H
#include "engine/author/kyverno_test.h"
#include "engine/review/review.h"

typedef struct {
    const policy_set *set;
    const review_inventory *inventory;
    value_vector resources;
    rego_value values; /* A Values. */
    rego_value user;   /* A UserInfo. */
    bool has_objects;
} kyverno_world;

/* kyverno_world.c. False after an error. */
MUST_USE bool kyverno_world_load(rego_arena *arena, const kyverno_test *test, policy_compile_options compile,
                                 kyverno_world *world, rego_diagnostics *diagnostics);

/* kyverno_request.c */

typedef struct {
    review_subject subject;
    given_context given;
} kyverno_request;

/* What the rule is shown of the resource. `operation` may be empty. Returns NULL, or what is wrong. */
MUST_USE const char *kyverno_request_make(rego_arena *arena, const kyverno_world *world,
                                          const policy_rule *rule, rego_value resource, rego_text operation,
                                          kyverno_request *request);
#endif
