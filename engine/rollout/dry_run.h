/* engine/rollout/dry_run.h: trying to create an object without creating it, and learning who said no.
 *
 * The request goes to a cluster as a server-side dry run, or to a policy set. Answers live in the arena. */
#ifndef ENGINE_ROLLOUT_DRY_RUN_H
#define ENGINE_ROLLOUT_DRY_RUN_H
#include "engine/engine.h"
#include "engine/kube/discovery.h"

/* Who answered. Only the first two mean that the constraints had their say. */
typedef enum {
    ANSWER_ADMITTED,
    ANSWER_DENIED,    /* By constraints or a binding: see `remarks`. */
    ANSWER_INVALID,   /* By the API server's validation. */
    ANSWER_FORBIDDEN, /* By RBAC, the right to impersonate included. */
    ANSWER_WEBHOOK,   /* By another webhook. */
    /* By the API server's own admission: Pod Security, a quota, a misconfigured policy. */
    ANSWER_ADMISSION,
    ANSWER_NONE, /* No verdict: the API server or a webhook could not be reached. */
} answer_kind;

/* What one constraint said. */
typedef struct {
    rego_text kind; /* Empty from a cluster, which gives only names. */
    rego_text name;
    rego_text message;
    policy_action action;
    bool is_error;
    bool is_generated; /* The name is that of a binding which a constraint may have generated. */

    /* Then the name is "policy" or "policy/rule", where the rule may have its autogen name. */
    bool is_kyvernos;
    rego_text home; /* The policy's namespace. A cluster does not say, so there it is the object's. */
} dry_run_remark;

/* With just its kind and names. */
dry_run_remark dry_run_remark_of_rule(const policy_rule *rule);

typedef struct {
    answer_kind kind;
    rego_text who;     /* The webhook's or the admission controller's name, if it is known. */
    rego_text message; /* The refusal, unless it is in the remarks. */
    VECTOR(dry_run_remark) remarks;
} dry_run_answer;

/* Borrows all that it is given. */
typedef struct {
    const policy_set *set; /* With a client, what the cluster stores, or NULL if that cannot be read. */
    const review_inventory *inventory;
    answer_source providers;

    kube_client *client; /* NULL to ask the set. */
    kube_identity as;
    text_vector webhooks; /* Ours, besides the usual names. */

    /* Filled in by dry_run_prepare(). */
    kube_discovery discovery;
    rego_value user; /* A userInfo. It has no username if the cluster does not say. */
} dry_run_target;

/* Returns NULL, or why no attempt can be made. */
MUST_USE const char *dry_run_prepare(dry_run_target *target, rego_arena *arena);

dry_run_answer dry_run_create(const dry_run_target *target, rego_arena *arena, rego_value object);

/* Reviews the creation against the target's set, even if the target is a cluster. */
review_verdict dry_run_review(const dry_run_target *target, rego_arena *arena, rego_value object,
                              review_options options);

/* Whether it is WEBHOOK_NAME, a lane's name under it, or one of `webhooks`, which may be NULL. */
bool dry_run_is_our_webhook(rego_text name, const text_vector *webhooks);

/* Reads an API server's reply to a creation. */
dry_run_answer dry_run_read_response(rego_arena *arena, const kube_response *response,
                                     const text_vector *webhooks);
#endif
