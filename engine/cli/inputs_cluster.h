/* engine/cli/inputs_cluster.h: --cluster, which reviews files against a cluster's policies. */
#ifndef ENGINE_CLI_INPUTS_CLUSTER_H
#define ENGINE_CLI_INPUTS_CLUSTER_H
#include "engine/cli/inputs.h"

typedef struct {
    bool is_on;
    kube_options cluster;
    kyverno_use kyverno;
} over_cluster_settings;

/* For a field `over` of that type. */
/* clang-format off */
#define OVER_CLUSTER_OPTIONS(settings) \
    {"cluster", 0, OPTION_FLAG(settings, over.is_on), \
     .help = "Lay the files over the cluster's policies, Namespaces and inventory, as kubectl apply would."}, \
    CLUSTER_OPTIONS_AT(settings, over.cluster), \
    KYVERNO_OPTIONS_AT(settings, over.kyverno)
/* clang-format on */

/* As inputs_open(). With --cluster, the corpus has the cluster's policies and inventory beneath its own.
 * Those that cannot be read are named on stderr, and it then `lacks_policies`. */
file_corpus *inputs_open_over(rego_arena *arena, const cli_inputs *inputs, const corpus_options *options,
                              const over_cluster_settings *settings);
#endif
