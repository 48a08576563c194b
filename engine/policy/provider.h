/* engine/policy/provider.h: a server that answers the questions of rules and mutators. */
#ifndef ENGINE_POLICY_PROVIDER_H
#define ENGINE_POLICY_PROVIDER_H
#include "engine/policy/resource.h"

typedef struct {
    policy_resource resource;
    const char *url;
    rego_text authorities; /* PEM: all that its certificate may come from. */
    int64_t timeout_ns;
    uint64_t identity; /* Of its URL and authorities. Answers that were cached under another do not count. */
} policy_provider;
#endif
