/* portcullis-webhook: reads its options, starts the server and a source of policies, and obeys signals. */
#include "engine/console/terminal.h"
#include "engine/console/version.h"
#include "engine/files/descriptors.h"
#include "rego/runtime.h"
#include "webhook/controller/controller.h"
#include "webhook/server/gatekeeper_flags.h"
#include "webhook/server/server.h"
#include "webhook/telemetry/log.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { MALLOC_ARENA_LIMIT = 8, MALLOC_SPARE_BYTES = 1 << 20, STOPPING_SECONDS = 45 };

typedef struct {
    server_settings server;
    controller_settings cluster;
    gatekeeper_flags gatekeeper;
    bool version;
} program_settings;

typedef struct {
    char **words;
    size_t word_count;
    sigset_t signals; /* Blocked in every thread, so that serve() takes them when it is ready to. */
} invocation;

static const cli_option program_options[] = {
    {"version", 0, OPTION_FLAG(program_settings, version), .help = "Show the version."},
};

typedef VECTOR(cli_option) option_vector;

static void add_options(rego_arena *arena, option_vector *all, const cli_option *options, size_t count,
                        size_t offset)
{
    for (size_t i = 0; i < count; i++) {
        VECTOR_PUSH(arena, all, options[i]);
        all->items[all->count - 1].offset += offset;
    }
}

static cli_usage describe_usage(rego_arena *arena)
{
    option_vector options = {0};
    add_options(arena, &options, server_options, server_option_count, offsetof(program_settings, server));
    add_options(arena, &options, controller_options, controller_option_count,
                offsetof(program_settings, cluster));
    add_options(arena, &options, gatekeeper_options, gatekeeper_option_count,
                offsetof(program_settings, gatekeeper));
    add_options(arena, &options, program_options, COUNT_OF(program_options), 0);
    return (cli_usage){
        .name = "portcullis-webhook",
        .synopsis = "[--policies PATH...] [OPTION]...",
        .summary = "Enforce Gatekeeper's ConstraintTemplates and constraints as an admission webhook.",
        .description =
            "Policies come from files, which are reread when they change and on SIGHUP, or else from "
            "the cluster. Logs are JSON lines on stderr. Gatekeeper's other flags are accepted where they "
            "would change nothing, and otherwise refused with what to use instead.",
        .examples = "portcullis-webhook --policies templates constraints --port 8443 --cert-dir certs\n",
        .options = options.items,
        .option_count = options.count,
        .most_arguments = SIZE_MAX,
    };
}

/* All of these only save memory or widen a limit, so their failure does not matter. */
static void tune_process(void)
{
    (void)prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); /* Or each connection's stack could start with 2 MiB. */
    (void)mallopt(M_ARENA_MAX, MALLOC_ARENA_LIMIT);
    /* What a large request frees must go back to the kernel at once. In glibc's heaps it would be of no use
     * to other threads, and the process would grow to twice --max-inflight-memory. */
    (void)mallopt(M_MMAP_THRESHOLD, ARENA_LARGEST_CHUNK);
    (void)mallopt(M_TRIM_THRESHOLD, MALLOC_SPARE_BYTES);
    descriptors_raise_limit();
}

/* Until SIGTERM and then --shutdown-delay, or until SIGINT or a second SIGTERM. */
static void serve(webhook_server *server, const sigset_t *signals)
{
    int64_t delay_ns = server_get_settings(server)->shutdown_delay;
    int64_t leaving_since_ns = 0;
    for (int received = 0; received != SIGINT;) {
        if (received == SIGTERM && leaving_since_ns)
            return;
        if (received == SIGTERM) {
            server_turn_unready(server);
            leaving_since_ns = budget_now();
            log_message(LOG_LEVEL_INFO, "setup", "shutting down");
        }
        int64_t wait_ns = server_tend(server, received == SIGHUP);
        if (leaving_since_ns && budget_now() - leaving_since_ns >= delay_ns)
            return;
        struct timespec wait = {wait_ns / NANOSECONDS_PER_SECOND, wait_ns % NANOSECONDS_PER_SECOND};
        received = sigtimedwait(signals, NULL, &wait);
    }
}

static bool start_from_files(webhook_server *server, rego_diagnostics *diagnostics)
{
    bool may_make = !server_get_settings(server)->disable_certificate_rotation;
    return server_watch_certificate_folder(server, may_make, diagnostics) &&
           server_serve_admission(server,
                                  &(server_hooks){.fetcher = fetcher_new(NULL, server_providers(server))},
                                  diagnostics) &&
           server_watch_policy_files(server, diagnostics);
}

static exit_code run_server(const program_settings *settings, const sigset_t *signals)
{
    rego_diagnostics diagnostics = {0};
    webhook_server *server = server_start(&settings->server, &diagnostics);
    bool from_files = settings->server.policies.count > 0;
    controller *control =
        server && !from_files ? controller_start(&settings->cluster, server, &diagnostics) : NULL;
    bool started = control || (server && from_files && start_from_files(server, &diagnostics));
    log_diagnostics("setup", &diagnostics);
    diagnostics_free(&diagnostics);
    if (started) {
        serve(server, signals);
        (void)alarm(STOPPING_SECONDS); /* Ends the process even if some thread never does. */
        server_drain(server);
    }
    controller_stop(control);
    server_free(server);
    return started ? EXIT_CLEAN : EXIT_TROUBLE;
}

/* Returns NULL, or what is wrong. */
static const char *start_log(rego_arena *arena, const server_settings *settings)
{
    log_style_levels(settings->log_level_key, (log_level_style)settings->log_level_style);
    if (*settings->log_file && !log_open_file(settings->log_file))
        return arena_format(arena, "cannot open --log-file %s: %s", settings->log_file, strerror(errno));
    return log_start((log_level)settings->log_level) ? NULL : "cannot start a thread";
}

static exit_code run(rego_arena *arena, const invocation *call)
{
    program_settings settings = {0};
    cli_usage usage = describe_usage(arena);
    options_result options = terminal_read_options(arena, &usage, call->word_count, call->words, &settings);
    if (options.status != OPTIONS_READY)
        return options.status == OPTIONS_HELP ? EXIT_CLEAN : EXIT_TROUBLE;
    const char *refusal = gatekeeper_flags_check(arena, &settings.gatekeeper);
    if (refusal) {
        terminal_error("%s", refusal);
        return EXIT_TROUBLE;
    }
    if (settings.version) {
        terminal_print(TEXT("portcullis-webhook " PORTCULLIS_VERSION "\n"));
        return EXIT_CLEAN;
    }
    if (options.arguments.count && !settings.server.policies.count) {
        terminal_error("unexpected argument \"%s\": paths go after --policies", options.arguments.items[0]);
        return EXIT_TROUBLE;
    }
    VECTOR_EACH(path, &options.arguments)
        VECTOR_PUSH(arena, &settings.server.policies, *path);
    const char *problem = settings_complete(arena, &settings.server);
    if (!problem && settings.cluster.export_violations && settings.server.policies.count)
        problem = "--enable-violation-export needs a cluster to audit, so it cannot go with --policies";
    if (!problem && settings_shape_registrations(&settings.cluster) && settings.server.policies.count)
        problem = "with --policies the registration is yours to write, so put exclusions, selectors, match "
                  "conditions and the mutation's policies there, not in options";
    if (!problem)
        problem = start_log(arena, &settings.server);
    if (problem) {
        terminal_error("%s", problem);
        return EXIT_TROUBLE;
    }
    exit_code code = run_server(&settings, &call->signals);
    log_stop();
    return code;
}

static exit_code run_on_big_stack(void *context)
{
    rego_arena arena = {0};
    exit_code code = run(&arena, context);
    arena_free(&arena);
    return code;
}

int main(int argc, char **argv)
{
    invocation call = {.words = argv + 1, .word_count = argc > 1 ? (size_t)argc - 1 : 0};
    sigemptyset(&call.signals);
    sigaddset(&call.signals, SIGHUP);
    sigaddset(&call.signals, SIGINT);
    sigaddset(&call.signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &call.signals, NULL);
    (void)signal(SIGXFSZ, SIG_IGN); /* A log or an export that outgrows `ulimit -f` is a failed write. */
    tune_process();
    return (int)terminal_run(run_on_big_stack, &call);
}
