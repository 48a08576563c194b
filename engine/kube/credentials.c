#include "engine/kube/credentials.h"

#include "engine/files/files.h"
#include "engine/object/compose.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REREAD_SECONDS = 60, /* The kubelet replaces a token at least two minutes before it expires. */
    EXPIRY_MARGIN_SECONDS = 10,
    PLUGIN_SECONDS = 300, /* Time for a person to sign in. */
    PLUGIN_OUTPUT_LIMIT = 1 << 20,
    PLUGIN_POLL_MS = 100,
};

typedef VECTOR(char *) word_vector;

static const char *read_secret(rego_arena *arena, kube_secret secret, rego_text *bytes)
{
    *bytes = secret.bytes;
    if (!secret.file)
        return NULL;
    rego_diagnostics diagnostics = {0};
    rego_buffer problem = {.arena = arena};
    bool loaded = files_load(arena, secret.file, bytes, &diagnostics);
    if (!loaded)
        diagnostic_write_line(&problem, diagnostics.list.items);
    diagnostics_free(&diagnostics);
    return loaded ? NULL : buffer_string(&problem);
}

static bool is_interactive(const kube_config *config)
{
    return !value_is_text(value_field(config->plugin, "interactiveMode"), "Never") && isatty(STDIN_FILENO);
}

static rego_text plugin_request(rego_arena *arena, const kube_config *config)
{
    const char *version = text_to_string(arena, value_text(value_field(config->plugin, "apiVersion")));
    cJSON *request = compose_manifest(arena, version, "ExecCredential");
    cJSON *spec = compose_object(request, "spec");
    compose_boolean(spec, "interactive", is_interactive(config));
    if (value_is_true(value_field(config->plugin, "provideClusterInfo"))) {
        cJSON *cluster = compose_object(spec, "cluster");
        rego_buffer authorities = {.arena = arena};
        base64_encode(&authorities, BASE64_STANDARD, config->authorities);
        compose_string(cluster, "server", config->server);
        compose_text(cluster, "certificate-authority-data", buffer_text(&authorities));
        compose_string(cluster, "tls-server-name", config->tls_server_name ? config->tls_server_name : "");
        compose_string(cluster, "proxy-url", config->proxy ? config->proxy : "");
        compose_boolean(cluster, "insecure-skip-tls-verify", config->insecure);
        compose_value(cluster, "config", config->plugin_config);
    }
    return compose_to_text(arena, request);
}

/* The first setting of a name stands. */
static void add_variable(rego_arena *arena, word_vector *variables, char *setting)
{
    size_t name_length = strcspn(setting, "=") + 1;
    VECTOR_EACH(existing, variables)
        if (strncmp(*existing, setting, name_length) == 0)
            return;
    VECTOR_PUSH(arena, variables, setting);
}

static char **plugin_environment(rego_arena *arena, const kube_config *config)
{
    word_vector variables = {0};
    rego_text request = plugin_request(arena, config);
    add_variable(arena, &variables,
                 arena_format(arena, "KUBERNETES_EXEC_INFO=%.*s", TEXT_ARGUMENTS(request)));
    rego_value listed = value_field(config->plugin, "env");
    for (size_t i = 0; i < value_count(listed); i++) {
        rego_text name = value_text(value_field(value_item_at(listed, i), "name"));
        rego_text value = value_text(value_field(value_item_at(listed, i), "value"));
        add_variable(arena, &variables,
                     arena_format(arena, "%.*s=%.*s", TEXT_ARGUMENTS(name), TEXT_ARGUMENTS(value)));
    }
    for (char **inherited = environ; *inherited; inherited++)
        add_variable(arena, &variables, *inherited);
    VECTOR_PUSH(arena, &variables, NULL);
    return variables.items;
}

static char **plugin_arguments(rego_arena *arena, const kube_config *config)
{
    rego_value listed = value_field(config->plugin, "args");
    char **words = ARENA_ZEROED(arena, char *, value_count(listed) + 2);
    words[0] = text_to_string(arena, text_of(config->plugin_command));
    for (size_t i = 0; i < value_count(listed); i++)
        words[i + 1] = text_to_string(arena, value_text(value_item_at(listed, i)));
    return words;
}

/* Returns 0 or an errno. The child must not inherit a server's blocked signals. */
static int spawn(char **arguments, char **environment, bool interactive, int output, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    if (posix_spawn_file_actions_init(&actions) || posix_spawnattr_init(&attributes))
        return ENOMEM;
    bool failed =
        posix_spawnattr_setsigmask(&attributes, &none) ||
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK) ||
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
        (!interactive && posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0));
    int error =
        failed ? ENOMEM : posix_spawnp(child, arguments[0], &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Reads all that the child writes, and reaps it. Returns NULL, or what went wrong. */
static const char *collect(pid_t child, int from, const atomic_bool *cancelled, char *bytes, size_t *length)
{
    int64_t deadline = budget_now() + PLUGIN_SECONDS * NANOSECONDS_PER_SECOND;
    struct pollfd source = {.fd = from, .events = POLLIN};
    while (!*cancelled && budget_now() < deadline && *length < PLUGIN_OUTPUT_LIMIT) {
        int status;
        if (source.fd < 0 && waitpid(child, &status, WNOHANG) == child)
            return WIFEXITED(status) && WEXITSTATUS(status) == 0 ? NULL : "failed";
        if (poll(&source, 1, source.fd < 0 ? 1 : PLUGIN_POLL_MS) <= 0)
            continue;
        ssize_t count = read(from, bytes + *length, PLUGIN_OUTPUT_LIMIT - *length);
        if (count > 0)
            *length += (size_t)count;
        else if (count == 0 || errno != EINTR)
            source.fd = -1;
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return *length < PLUGIN_OUTPUT_LIMIT ? "did not finish" : "wrote more than 1 MiB";
}

static const char *run_plugin(rego_arena *arena, const kube_config *config, const atomic_bool *cancelled,
                              rego_text *output)
{
    char **arguments = plugin_arguments(arena, config);
    char **environment = plugin_environment(arena, config);
    char *bytes = arena_allocate(arena, PLUGIN_OUTPUT_LIMIT);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return arena_format(arena, "could not be started: %s", strerror(errno));
    pid_t child;
    int error = spawn(arguments, environment, is_interactive(config), ends[1], &child);
    close(ends[1]);
    *output = (rego_text){bytes, 0};
    const char *problem = error ? NULL : collect(child, ends[0], cancelled, bytes, &output->length);
    close(ends[0]);
    if (!error)
        return problem;
    rego_text hint = value_text(value_field(config->plugin, "installHint"));
    return arena_format(arena, "could not be started: %s%s%.*s", strerror(error), hint.length ? ". " : "",
                        TEXT_ARGUMENTS(hint));
}

static const char *read_plugin_reply(rego_arena *arena, const kube_config *config, rego_text output,
                                     kube_credentials *credentials)
{
    rego_value reply;
    if (!json_decode(arena, output, &reply, NULL) ||
        !value_is_text(value_field(reply, "kind"), "ExecCredential"))
        return "did not write an ExecCredential";
    if (!value_equal(value_field(reply, "apiVersion"), value_field(config->plugin, "apiVersion")))
        return "answered in another apiVersion than the kubeconfig asks for";
    rego_value status = value_field(reply, "status");
    credentials->token = value_text(value_field(status, "token"));
    credentials->certificate = value_text(value_field(status, "clientCertificateData"));
    credentials->key = value_text(value_field(status, "clientKeyData"));
    if (!credentials->token.length && !credentials->certificate.length)
        return "gave neither a token nor a certificate";

    calendar_instant expiry;
    int64_t seconds = SECONDS_PER_DAY;
    if (rfc3339_parse(value_text(value_field(status, "expirationTimestamp")), &expiry)) {
        int64_t left = expiry.seconds - calendar_now().seconds - EXPIRY_MARGIN_SECONDS;
        seconds = left < 0 ? 0 : left < seconds ? left : seconds;
    }
    credentials->good_until_ns = budget_now() + seconds * NANOSECONDS_PER_SECOND;
    return NULL;
}

const char *kube_credentials_fetch(rego_arena *arena, const kube_config *config, const atomic_bool *cancelled,
                                   kube_credentials *credentials)
{
    credentials->good_until_ns = budget_now() + REREAD_SECONDS * NANOSECONDS_PER_SECOND;
    const char *problem = read_secret(arena, config->token, &credentials->token);
    if (!problem)
        problem = read_secret(arena, config->certificate, &credentials->certificate);
    if (!problem)
        problem = read_secret(arena, config->key, &credentials->key);
    if (problem)
        return problem;
    rego_text *token = &credentials->token;
    while (token->length && isspace((unsigned char)token->bytes[token->length - 1]))
        token->length--;
    if (!config->plugin_command || token->length || credentials->certificate.length)
        return NULL;

    rego_text output = {0};
    problem = run_plugin(arena, config, cancelled, &output);
    if (!problem)
        problem = read_plugin_reply(arena, config, output, credentials);
    return problem ? arena_format(arena, "the credential plugin %s %s", config->plugin_command, problem)
                   : NULL;
}
