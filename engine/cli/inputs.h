/* engine/cli/inputs.h: the -f of the commands that read policies and objects, and the options beside it. */
#ifndef ENGINE_CLI_INPUTS_H
#define ENGINE_CLI_INPUTS_H
#include "engine/audit/findings.h"
#include "engine/audit/source.h"
#include "engine/cli/input_files.h"
#include "engine/console/options.h"
#include "engine/console/terminal.h"
#include "engine/report/report.h"
#include "rego/runtime.h"

typedef struct {
    bool as_written;
    const char *user;
    cli_strings groups;
    const char *namespace_name;
} manifest_settings;

/* Rows for a command's table. */
/* clang-format off */
#define INPUT_OPTIONS(settings, files_letter) \
    FILE_OPTIONS(settings, files_letter, "policies or objects"), \
    {"expand-workloads", 0, OPTION_FLAG(settings, expand_workloads), \
     .help = "Expand every built-in workload to its Pod, stored ones too, as the webhook's flag does."}, \
    CEL_OPTIONS(settings), \
    IMAGE_OPTIONS(settings)

/* For a field `manifests` of type manifest_settings. */
#define MANIFEST_OPTIONS(settings) \
    {"as-written", 0, OPTION_FLAG(settings, manifests.as_written), \
     .help = "Review manifests as gator does: with no defaults, no request and no implied Pods."}, \
    {"as", 0, OPTION_STRING(settings, manifests.user), .placeholder = "USER", \
     .help = "The user who will apply the manifests."}, \
    {"as-group", 0, OPTION_LIST(settings, manifests.groups), .placeholder = "GROUP", \
     .help = "A group of that user."}

#define NAMESPACE_OPTION(settings) \
    {"namespace", 'n', OPTION_STRING(settings, manifests.namespace_name), .placeholder = "NAME", \
     .help = "Where the manifests that name no namespace will go."}

/* For a field `inputs` of type cli_inputs. */
#define CEL_OPTIONS(settings) \
    {"enable-k8s-native-validation", 0, OPTION_FLAG(settings, inputs.prefers_cel), \
     .help = "Of a template that has both CEL and Rego, run the CEL, as Gatekeeper does."}, \
    {"default-k8s-native-validation-failure-policy", 0, \
     OPTION_CHOICE(settings, inputs.cel_failure_policy, inputs_failure_policies), .placeholder = "POLICY", \
     .preset = "Fail", .help = "For a template's CEL that has no failurePolicy."}

/* For a field `cluster` of type kube_options. */
#define CLUSTER_OPTIONS(settings) CLUSTER_OPTIONS_AT(settings, cluster)
#define CLUSTER_OPTIONS_AT(settings, field) \
    {"kubeconfig", 0, OPTION_STRING(settings, field.kubeconfig), .placeholder = "FILE", \
     .help = "Use this kubeconfig, not kubectl's own or the Pod's credentials."}, \
    {"context", 0, OPTION_STRING(settings, field.context), .placeholder = "NAME", \
     .help = "Use this context of the kubeconfig."}

/* For a field `now` of type int64_t: see review_options. */
#define NOW_OPTION(settings) \
    {"now", 0, OPTION_TIME(settings, now), \
     .help = "Judge exemptions as at this time: 2027-01-09, 2027-01-09T12:00:00Z, or 30d from now."}

/* For a field `kyverno` of type kyverno_use. */
#define KYVERNO_OPTIONS(settings) KYVERNO_OPTIONS_AT(settings, kyverno)
#define KYVERNO_OPTIONS_AT(settings, field) \
    {"enable-kyverno", 0, OPTION_FLAG(settings, field.is_enabled), \
     .help = "Count the Kyverno policies that the cluster stores, even if the webhook does not."}, \
    {"exception-namespace", 0, OPTION_STRING(settings, field.exception_namespace), .placeholder = "NAME", \
     .help = "Count the PolicyExceptions that are stored there, and not in the webhook's namespace for them."}

/* For a field `fail_on` of type int. */
#define FAIL_ON_OPTION(settings) \
    {"fail-on", 0, OPTION_CHOICE(settings, fail_on, inputs_fail_on_names), .preset = "deny", \
     .help = "Exit 1 for a violation with this action or a graver one."}
/* clang-format on */

extern const char *const inputs_fail_on_names[], *const inputs_failure_policies[];

/* What CEL_OPTIONS say. */
static inline policy_compile_options inputs_compile_options(const cli_inputs *inputs, bool keep_print,
                                                            bool trace)
{
    return (policy_compile_options){.keep_print = keep_print,
                                    .trace = trace,
                                    .prefers_cel = inputs->prefers_cel,
                                    .cel_ignores_errors = inputs->cel_failure_policy == 1};
}

/* The actions that fail a run under that choice, and how a run that found this report ends. */
unsigned inputs_failing_actions(int fail_on);
exit_code inputs_verdict(const review_report *report, int fail_on);

/* A `drain` for remarks. */
void inputs_drain_to_stderr(rego_buffer *buffer);

/* A client that ends with the arena. Says on stderr why there is none, and then returns NULL. */
kube_client *inputs_connect(rego_arena *arena, kube_options cluster);

/* The callback that shows a progress line on stderr, or NULL if that is no terminal. Ending wipes the
 * line. */
source_progress *inputs_progress(void);
void inputs_end_progress(void);

/* Sets the options' destination. False, with a message on stderr, if the settings make no sense. */
MUST_USE bool inputs_aim(rego_arena *arena, manifest_settings settings, corpus_options *options);

/* The namespaces of a repeatable -n, each once. If it is one, manifests that name none go there. False, with
 * a message on stderr, if one is empty. */
MUST_USE bool inputs_choose_namespaces(rego_arena *arena, cli_strings given, text_vector *chosen,
                                       manifest_settings *settings);

/* Finds the files and loads their policies. Says on stderr what went wrong, and then returns NULL. The corpus
 * ends with the arena. */
file_corpus *inputs_open(rego_arena *arena, const cli_inputs *inputs, const corpus_options *options);

/* As inputs_open(), but policies that do not load are left out, and their errors go to `errors`. */
file_corpus *inputs_open_partly(rego_arena *arena, const cli_inputs *inputs, const corpus_options *options,
                                rego_diagnostics *errors);

/* False, with the errors on stderr, if lint proves that some policy of the files cannot work. */
MUST_USE bool inputs_can_work(const file_corpus *corpus);

/* False, with a message on stderr, if the corpus has no rules. */
MUST_USE bool inputs_have_rules(const file_corpus *corpus);

/* Files as they were written, for the commands that must not load them as policies. */

/* Every object in the files and folders, with positions, in `arena`. Says on stderr what went wrong. */
MUST_USE bool documents_from_paths(rego_arena *arena, const cli_inputs *inputs, document_vector *documents);
#endif
