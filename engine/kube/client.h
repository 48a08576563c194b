/* engine/kube/client.h: calls to an API server. Any number of threads may share a client. */
#ifndef ENGINE_KUBE_CLIENT_H
#define ENGINE_KUBE_CLIENT_H
#include "rego/runtime.h"

typedef struct kube_client kube_client;

/* Zeroed, it looks where kubectl does: the files in KUBECONFIG, or else ~/.kube/config, and if those are
 * absent, the Pod's service account. */
typedef struct {
    const char *kubeconfig;
    const char *context;
} kube_options;

/* Reads the configuration, and calls nobody. On failure returns NULL, with the reason in `diagnostics`. */
kube_client *kube_client_new(kube_options options, rego_diagnostics *diagnostics);

/* Makes the calls under way, and all later ones, fail soon. */
void kube_client_cancel(kube_client *client);
void kube_client_free(kube_client *client); /* Accepts NULL. No call may be under way. */

/* Both live as long as the client. The namespace is the context's or the Pod's; NULL if neither says. */
const char *kube_client_server(const kube_client *client);
const char *kube_client_namespace(const kube_client *client);

/* The clock of budget_now(), in the unit of every timeout here. */
static inline int64_t kube_now_ms(void)
{
    return budget_now() / NANOSECONDS_PER_MILLISECOND;
}

/* Whom to act as. Zeroed, it is whoever the configuration says. */
typedef struct {
    const char *user;
    const char *const *groups;
    size_t group_count;
} kube_identity;

#define KUBE_MERGE_PATCH "application/merge-patch+json"
#define KUBE_APPLY_PATCH "application/apply-patch+yaml"
#define KUBE_METADATA_AS(kind) "application/json;as=" kind ";g=meta.k8s.io;v=v1,application/json"

typedef struct {
    const char *method;       /* NULL for GET. */
    const char *path;         /* With its query, already escaped: see kube_path(). */
    rego_text body;           /* JSON. */
    const char *content_type; /* NULL for application/json. */
    const char *accept;       /* Likewise. */
    kube_identity as;
    const rego_paths *keep; /* What to decode of a successful reply. NULL for all of it. */
    int64_t timeout_ms;     /* For each attempt. 0 for a minute. Silence ends one sooner. */
    bool may_be_silent;     /* It does not, which spares a wake-up each second to listen for it. */

    /* How long to go on making new attempts, with backoff: 0 for five seconds, negative for not at all.
     * A GET is tried again when the server is unreachable, unavailable or busy. Any other method only when
     * the server cannot have acted: no connection was made, or it answered 429. Unless this is negative,
     * ten answers with a Retry-After are waited out however long that takes, as kubectl does. */
    int64_t patience_ms;
} kube_request;

enum {
    KUBE_UNREACHABLE = 0, /* No usable reply. */
    KUBE_UNAUTHORIZED = 401,
    KUBE_FORBIDDEN = 403,
    KUBE_NOT_FOUND = 404,
    KUBE_CONFLICT = 409,
    KUBE_GONE = 410,
    KUBE_INVALID = 422,
    KUBE_TOO_MANY_REQUESTS = 429,
};

typedef struct {
    long status;       /* HTTP's, or KUBE_UNREACHABLE. */
    const char *error; /* NULL after a 2xx. Otherwise the server's message, or why there is none. */
    rego_value body;   /* After a refusal, its Status. Undefined if the reply is not JSON. */
    rego_text bytes;   /* The reply as it came. */
    VECTOR(rego_text) warnings;
    int64_t retry_after_ms; /* 0 unless a refusal had a Retry-After. */
} kube_response;

/* Blocks. All of the response lives in `arena`. */
kube_response kube_call(kube_client *client, rego_arena *arena, const kube_request *request);

static inline kube_response kube_get(kube_client *client, rego_arena *arena, const char *path)
{
    return kube_call(client, arena, &(kube_request){.path = path});
}

/* Server-side apply, as the field manager "portcullis", taking over fields that others manage. `path` names
 * the object and has no query. */
kube_request kube_apply_request(rego_arena *arena, const char *path, rego_text body);

/* A merge patch. With metadata.resourceVersion in it, it gets KUBE_CONFLICT if the object has moved on. */
kube_response kube_patch(kube_client *client, rego_arena *arena, const char *path, rego_text body);
#endif
