/* engine/kube/proxy.h: the proxy that kubectl would take to an API server, and Docker to a registry.
 *
 * libcurl reads the same variables by other rules, so it is always told, and never left to choose. */
#ifndef ENGINE_KUBE_PROXY_H
#define ENGINE_KUBE_PROXY_H
#include "rego/runtime.h"

/* The parts of a server's URL. An IPv6 host has its brackets. */
typedef struct {
    const char *scheme;
    const char *host;
    const char *port;
} server_address;

bool address_is_loopback(rego_arena *arena, server_address server);

/* A URL for libcurl, in the arena; empty for no proxy. `configured` is the kubeconfig's, or NULL. */
const char *proxy_choose(rego_arena *arena, server_address server, const char *configured);
#endif
