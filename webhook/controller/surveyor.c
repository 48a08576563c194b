#include "webhook/controller/surveyor.h"

#include "webhook/server/log.h"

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
static const char *survey(cluster_surveyor *surveyor, rego_arena *scratch)
{
    const char *problem = why_starting(surveyor->client, scratch);
    if (problem)
        return problem;

    const cluster_survey *old = (const cluster_survey *)version_hold(scratch, &surveyor->latest);
    cluster_survey *fresh = survey_new();
    fresh->discovery = kube_discover(surveyor->client, &fresh->arena);
    fresh->serial = old ? old->serial + 1 : 1;
    const char *error =
        fresh->discovery.error ? text_to_string(scratch, text_of(fresh->discovery.error)) : NULL;
    if (error || (old && is_same(&old->discovery, &fresh->discovery))) {
        fresh->version.destroy(&fresh->version);
        return error;
    }
    published_replace(&surveyor->latest, &fresh->version);
    worker_wake(surveyor->listener);
    return NULL;
}

static int64_t step(void *context, rego_arena *scratch)
{
    cluster_surveyor *surveyor = context;
    if (atomic_exchange(&surveyor->asked, false)) {
        surveyor->interval_ms = FIRST_INTERVAL_MS;
        surveyor->due_ms = sooner(surveyor->due_ms, kube_now_ms() + FIRST_INTERVAL_MS);
    }
    if (kube_now_ms() >= surveyor->due_ms) {
        const char *error = survey(surveyor, scratch);
        if (error && !surveyor->failing)
            log_message(LOG_LEVEL_WARNING, "controller", "cannot read discovery; trying again: %s", error);
        surveyor->failing = error != NULL;
        surveyor->interval_ms = sooner(surveyor->interval_ms * INTERVAL_GROWTH, WORKER_IDLE_MS);
        surveyor->due_ms = kube_now_ms() + (error ? WORKER_RETRY_MS : surveyor->interval_ms);
    }
    return surveyor->due_ms - kube_now_ms();
}

void surveyor_prepare(cluster_surveyor *surveyor, kube_client *client, controller_worker *listener)
{
    surveyor->client = client;
    surveyor->listener = listener;
    surveyor->interval_ms = WORKER_IDLE_MS;
    pthread_mutex_init(&surveyor->latest.lock, NULL);
    worker_prepare(&surveyor->worker, client, step, surveyor);
}

void surveyor_free(cluster_surveyor *surveyor)
{
    worker_free(&surveyor->worker);
    published_replace(&surveyor->latest, NULL);
    pthread_mutex_destroy(&surveyor->latest.lock);
}

void surveyor_ask(cluster_surveyor *surveyor)
{
    surveyor->asked = true;
    worker_wake(&surveyor->worker);
}
