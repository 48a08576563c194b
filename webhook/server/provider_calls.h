/* webhook/server/provider_calls.h: the process's one client of Providers, and how each has been answering.
 * Any thread may use it. Nothing is ever sent just to see whether a Provider is up. */
#ifndef WEBHOOK_SERVER_PROVIDER_CALLS_H
#define WEBHOOK_SERVER_PROVIDER_CALLS_H
#include "engine/policy/set.h"
#include "engine/providers/providers.h"
#include "webhook/telemetry/metrics.h"

typedef struct provider_calls provider_calls;

/* It ends with the arena, which must be before the registry does. */
provider_calls *provider_calls_new(rego_arena *arena, metrics_registry *metrics, int64_t cache_ns);

provider_client *provider_calls_client(const provider_calls *calls);

/* `changed` is called, and must not block, when a Provider starts or stops answering. Once it has been
 * replaced, by NULL say, it is not called again. */
void provider_calls_listen(provider_calls *calls, void (*changed)(void *context), void *context);

/* Keeps track of just this set's Providers from now on. */
void provider_calls_follow(provider_calls *calls, const policy_set *set);

typedef struct {
    int64_t since;       /* Unix seconds; 0 if it has not been called yet. */
    const char *failure; /* Of the first of the calls that have failed since then, or NULL if it answers. */
} provider_health;

provider_health provider_calls_health(provider_calls *calls, rego_arena *arena,
                                      const policy_provider *provider);
#endif
