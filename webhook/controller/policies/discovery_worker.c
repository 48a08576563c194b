#include "webhook/controller/policies/discovery_worker.h"

#include "webhook/telemetry/log.h"

/* Discovery lags a CRD a little, so after a hint it is read soon, and then ever less often. */
enum { FIRST_INTERVAL_MS = 100, INTERVAL_GROWTH = 4 };

static bool is_same_resource(const kube_resource *left, const kube_resource *right)
{
    return strcmp(left->group, right->group) == 0 && strcmp(left->version, right->version) == 0 &&
           strcmp(left->name, right->name) == 0 && strcmp(left->kind, right->kind) == 0 &&
           left->verbs == right->verbs;
}

static bool is_same(const kube_discovery *left, const kube_discovery *right)
{
    if (left->resources.count != right->resources.count || left->gaps.count != right->gaps.count)
        return false;
    for (size_t i = 0; i < left->resources.count; i++)
        if (!is_same_resource(&left->resources.items[i], &right->resources.items[i]))
            return false;
    VECTOR_EACH(gap, &left->gaps)
        if (!kube_find_gap(right, text_of(gap->group), text_of(gap->version)))
            return false;
    return true;
}

/* A server that is starting leaves out CRDs, and a kind that is not served counts as empty. Its other checks,
 * such as that of a KMS, say nothing of discovery. */
static const char *why_starting(kube_client *client, rego_arena *scratch)
{
    kube_request probe = {.path = "/readyz", .accept = "*/*", .patience_ms = -1};
    kube_response ready = kube_call(client, scratch, &probe);
    if (ready.status == KUBE_UNREACHABLE)
        return ready.error;
    bool is_starting = ready.error && (text_contains(ready.bytes, "[-]poststarthook/") ||
                                       text_contains(ready.bytes, "[-]autoregister-completion"));
    return is_starting ? "the API server is starting" : NULL;
}

/* Returns what went wrong, if anything did. */
static const char *survey(discovery_worker *self, rego_arena *scratch)
{
    const char *problem = why_starting(self->client, scratch);
    if (problem)
        return problem;

    const cluster_survey *old = (const cluster_survey *)version_hold(scratch, &self->latest);
    cluster_survey *fresh = survey_new();
    fresh->discovery = kube_discover(self->client, &fresh->arena);
    fresh->serial = old ? old->serial + 1 : 1;
    const char *error =
        fresh->discovery.error ? text_to_string(scratch, text_of(fresh->discovery.error)) : NULL;
    if (error || (old && is_same(&old->discovery, &fresh->discovery))) {
        fresh->version.destroy(&fresh->version);
        return error;
    }
    published_replace(&self->latest, &fresh->version);
    worker_wake(self->listener);
    return NULL;
}

static int64_t step(void *context, rego_arena *scratch)
{
    discovery_worker *self = context;
    if (atomic_exchange(&self->asked, false)) {
        self->interval_ms = FIRST_INTERVAL_MS;
        self->due_ms = sooner(self->due_ms, kube_now_ms() + FIRST_INTERVAL_MS);
    }
    if (kube_now_ms() >= self->due_ms) {
        const char *error = survey(self, scratch);
        if (error && !self->failing)
            log_message(LOG_LEVEL_WARNING, "controller", "cannot read discovery; trying again: %s", error);
        self->failing = error != NULL;
        self->interval_ms = sooner(self->interval_ms * INTERVAL_GROWTH, WORKER_IDLE_MS);
        self->due_ms = kube_now_ms() + (error ? WORKER_RETRY_MS : self->interval_ms);
    }
    return self->due_ms - kube_now_ms();
}

void discovery_worker_prepare(discovery_worker *self, kube_client *client, controller_worker *listener)
{
    self->client = client;
    self->listener = listener;
    self->interval_ms = WORKER_IDLE_MS;
    pthread_mutex_init(&self->latest.lock, NULL);
    worker_prepare(&self->worker, client, step, self);
}

void discovery_worker_free(discovery_worker *self)
{
    worker_free(&self->worker);
    published_replace(&self->latest, NULL);
    pthread_mutex_destroy(&self->latest.lock);
}

void discovery_worker_ask(discovery_worker *self)
{
    self->asked = true;
    worker_wake(&self->worker);
}
