/* engine/kube/config.h: where an API server is and how to sign in, from a kubeconfig or a Pod. Private to
 * engine/kube. */
#ifndef ENGINE_KUBE_CONFIG_H
#define ENGINE_KUBE_CONFIG_H
#include "engine/kube/client.h"

/* Given in place, or else in a file that may change. */
typedef struct {
    rego_text bytes;
    const char *file;
} kube_secret;

/* Strings that are not given are NULL. */
typedef struct {
    const char *server; /* With no closing slash. */
    const char *tls_server_name;
    const char *proxy;
    rego_text authorities; /* PEM. Empty for the system's. */
    bool insecure;
    bool uncompressed;
    const char *namespace;

    kube_secret token;
    kube_secret certificate;
    kube_secret key;
    kube_identity as;

    const char *plugin_command;
    rego_value plugin;        /* The user's `exec` section. */
    rego_value plugin_config; /* What the cluster's extensions hold for a plugin. */
} kube_config;

/* All of `config` lives in `arena`. */
MUST_USE bool kube_config_load(rego_arena *arena, kube_options options, kube_config *config,
                               rego_diagnostics *diagnostics);
#endif
