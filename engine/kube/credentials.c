#include "engine/kube/credentials.h"

#include "engine/files/files.h"
#include "engine/files/subprocess.h"
#include "engine/object/compose.h"

#include <ctype.h>
#include <unistd.h>

enum {
    REREAD_SECONDS = 60, /* The kubelet replaces a token at least two minutes before it expires. */
    EXPIRY_MARGIN_SECONDS = 10,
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

static const char *run_plugin(rego_arena *arena, const kube_config *config, const atomic_bool *cancelled,
                              rego_text *output)
{
    subprocess_order order = {.arguments = plugin_arguments(arena, config),
                              .environment = plugin_environment(arena, config),
                              .shares_stdin = is_interactive(config),
                              .install_hint =
                                  text_to_string(arena, value_text_at(config->plugin, "installHint")),
                              .cancelled = cancelled};
    return subprocess_run(arena, &order, output);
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
