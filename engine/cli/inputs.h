/* engine/cli/inputs.h: the -f of the commands that read policies and objects, and the options beside it. */
#ifndef ENGINE_CLI_INPUTS_H
#define ENGINE_CLI_INPUTS_H
#include "engine/audit/corpus.h"
#include "engine/cli/options.h"

/* Rows for a command's table. */
/* clang-format off */
#define INPUT_OPTIONS(settings, files_letter) \
    {"filename", files_letter, OPTION_LIST(settings, files), .placeholder = "PATH", \
     .help = "A file of policies or objects, a folder of .yaml, .yml and .json files, or - for stdin."}, \
    {"expand-workloads", 0, OPTION_FLAG(settings, expand_workloads), \
     .help = "Expand each Deployment, StatefulSet, DaemonSet, ReplicaSet, Job and CronJob to its Pod, with " \
             "no ExpansionTemplate."}, \
    {"image", 'i', OPTION_REFUSED, .help = "Unpack the OCI image, with `oras pull` say, and name its folder."}, \
    {"tempdir", 'd', OPTION_IGNORED_VALUE, .hidden = true}, \
    {"plain-http", 0, OPTION_IGNORED_FLAG, .hidden = true}

#define CEL_OPTIONS \
    {"enable-k8s-native-validation", 0, OPTION_IGNORED_FLAG, \
     .help = "Changes nothing: of a template with both CEL and Rego, the Rego always runs."}, \
    {"default-k8s-native-validation-failure-policy", 0, OPTION_IGNORED_VALUE, .hidden = true}
/* clang-format on */

/* Finds the files and loads their policies. With `and_stdin`, standard input is read last if it is piped, as
 * gator does. Says on stderr what went wrong, and then returns NULL. The corpus ends with the arena. */
file_corpus *inputs_open(rego_arena *arena, cli_strings paths, bool and_stdin, const corpus_options *options);

/* Says so on stderr, and returns false, if there are none. */
MUST_USE bool inputs_have_constraints(const file_corpus *corpus);
#endif
