#include "webhook/server/provider_calls.h"

#include "webhook/telemetry/log.h"

#include <stdlib.h>

static const metric_family up_family = {"portcullis_provider_up",
                                        "1 if the Provider answered this replica's last call, and 0 if not.",
                                        METRIC_GAUGE, .labels = {"name"}};
static const metric_family calls_family = {"portcullis_provider_calls_total", "Calls to the Provider.",
                                           METRIC_COUNTER, .labels = {"name", "status"}};
static const metric_family time_family = {"portcullis_provider_call_seconds_total",
                                          "Time spent waiting for the Provider.", METRIC_COUNTER,
                                          .labels = {"name"}, .in_nanoseconds = true};

typedef struct {
    uint64_t identity;
    uint64_t last_followed;
    int64_t since;
    char *failure;
    metric_series *up; /* NULL until it has been called. */
    metric_series *successes, *failures, *time;
} followed_provider;

struct provider_calls {
    provider_client *client;
    metrics_registry *metrics;

    pthread_mutex_t lock;
    rego_table providers; /* By name. */
    uint64_t follow_count;
    void (*changed)(void *context);
    void *context;
};

static followed_provider *find(const provider_calls *calls, const policy_provider *provider)
{
    followed_provider *followed = table_get(&calls->providers, text_of(provider->resource.name));
    return followed && followed->identity == provider->identity ? followed : NULL;
}

static void note_call(void *context, const policy_provider *provider, const char *failure,
                      int64_t duration_ns)
{
    provider_calls *calls = context;
    const char *name = provider->resource.name;
    HOLD_LOCK(&calls->lock);
    followed_provider *followed = find(calls, provider);
    if (!followed)
        return;
    metric_add(failure ? followed->failures : followed->successes, 1);
    metric_add(followed->time, duration_ns);
    if (followed->since && !followed->failure == !failure)
        return;
    if (!followed->up)
        followed->up = metrics_series(calls->metrics, &up_family, METRIC_VALUES(name));
    metric_set(followed->up, !failure);
    if (failure)
        log_message(LOG_LEVEL_ERROR, "providers", "the Provider %s does not answer: %s", name, failure);
    else if (followed->failure)
        log_message(LOG_LEVEL_INFO, "providers", "the Provider %s answers again", name);
    char *kept = failure ? heap_string(failure) : NULL;
    free(followed->failure);
    followed->failure = kept;
    followed->since = calendar_now().seconds;
    if (calls->changed)
        calls->changed(calls->context);
}

static void forget_health(const provider_calls *calls, followed_provider *followed)
{
    metrics_release(calls->metrics, followed->up);
    free(followed->failure);
    followed->up = NULL;
    followed->failure = NULL;
    followed->since = 0;
}

static bool drop_if_gone(void *context, void *value)
{
    const provider_calls *calls = context;
    followed_provider *followed = value;
    if (followed->last_followed == calls->follow_count)
        return false;
    forget_health(calls, followed);
    metrics_release(calls->metrics, followed->successes);
    metrics_release(calls->metrics, followed->failures);
    metrics_release(calls->metrics, followed->time);
    free(followed);
    return true;
}

static void follow(provider_calls *calls, const policy_provider *provider)
{
    const char *name = provider->resource.name;
    void **slot = table_slot(&calls->providers, text_of(name));
    followed_provider *followed = *slot;
    if (!followed) {
        followed = *slot = heap_allocate(1, sizeof *followed);
        followed->successes = metrics_series(calls->metrics, &calls_family, METRIC_VALUES(name, "success"));
        followed->failures = metrics_series(calls->metrics, &calls_family, METRIC_VALUES(name, "failure"));
        followed->time = metrics_series(calls->metrics, &time_family, METRIC_VALUES(name));
    }
    if (followed->identity != provider->identity)
        forget_health(calls, followed);
    followed->identity = provider->identity;
    followed->last_followed = calls->follow_count;
}

void provider_calls_follow(provider_calls *calls, const policy_set *set)
{
    HOLD_LOCK(&calls->lock);
    calls->follow_count++;
    VECTOR_EACH(provider, &set->parts.providers)
        follow(calls, *provider);
    table_remove_if(&calls->providers, drop_if_gone, calls);
}

provider_health provider_calls_health(provider_calls *calls, rego_arena *arena,
                                      const policy_provider *provider)
{
    HOLD_LOCK(&calls->lock);
    const followed_provider *followed = find(calls, provider);
    if (!followed)
        return (provider_health){0};
    return (provider_health){followed->since,
                             followed->failure ? text_to_string(arena, text_of(followed->failure)) : NULL};
}

void provider_calls_listen(provider_calls *calls, void (*changed)(void *context), void *context)
{
    HOLD_LOCK(&calls->lock);
    calls->changed = changed;
    calls->context = context;
}

provider_client *provider_calls_client(const provider_calls *calls)
{
    return calls->client;
}

static void free_calls(void *resource)
{
    provider_calls *calls = resource;
    calls->follow_count++;
    table_remove_if(&calls->providers, drop_if_gone, calls);
    table_free(&calls->providers);
    pthread_mutex_destroy(&calls->lock);
}

provider_calls *provider_calls_new(rego_arena *arena, metrics_registry *metrics, int64_t cache_ns)
{
    provider_calls *calls = ARENA_NEW(arena, provider_calls);
    *calls = (provider_calls){.metrics = metrics, .lock = PTHREAD_MUTEX_INITIALIZER};
    *arena_defer(arena, free_calls) = calls;
    calls->client = provider_client_new(arena, (provider_client_options){cache_ns, note_call, calls});
    return calls;
}
