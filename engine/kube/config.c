#include "engine/kube/config.h"

#include "engine/files/files.h"

#include <stdlib.h>
#include <unistd.h>

#define ACCOUNT_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount/"

/* A kubeconfig, or one entry of one. */
typedef struct {
    const char *file;
    rego_value value;
} section;

typedef struct {
    rego_arena *arena;
    rego_diagnostics *diagnostics;
    VECTOR(section) files;
} loader;

PRINTF_LIKE(3, 4) static bool refuse(loader *load, const char *file, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diagnostics_add_list(load->diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = file}, format,
                         arguments);
    va_end(arguments);
    return false;
}

static const char *string_in(loader *load, rego_value object, const char *name)
{
    rego_text text = value_text(value_field(object, name));
    return text.length ? text_to_string(load->arena, text) : NULL;
}

/* A relative path starts at the kubeconfig that holds it. */
static const char *path_in(loader *load, section from, const char *name)
{
    const char *path = string_in(load, from.value, name);
    const char *slash = strrchr(from.file, '/');
    if (!path || *path == '/' || !slash)
        return path;
    return arena_format(load->arena, "%.*s/%s", (int)(slash - from.file), from.file, path);
}

static bool add_file(loader *load, const char *file)
{
    rego_text bytes;
    rego_value value;
    const char *problem;
    if (!files_load(load->arena, file, &bytes, load->diagnostics))
        return false;
    if (!yaml_decode(load->arena, bytes, &value, &problem))
        return refuse(load, file, "%s", problem);
    if (value.kind != VALUE_OBJECT && value.kind != VALUE_NULL)
        return refuse(load, file, "this is not a kubeconfig");
    VECTOR_PUSH(load->arena, &load->files, {file, value});
    return true;
}

static bool add_files(loader *load, const char *named)
{
    if (named && *named)
        return add_file(load, named);
    const char *list = getenv("KUBECONFIG");
    const char *home = getenv("HOME");
    if (!list || !*list)
        list = home ? arena_format(load->arena, "%s/.kube/config", home) : "";
    char *rest = text_to_string(load->arena, text_of(list));
    for (const char *file = strsep(&rest, ":"); file; file = strsep(&rest, ":"))
        if (access(file, F_OK) == 0 && !add_file(load, file))
            return false;
    return true;
}

static rego_value find_named(rego_value list, const char *name)
{
    for (size_t i = 0; i < value_count(list); i++)
        if (value_is_text(value_field(value_item_at(list, i), "name"), name))
            return value_item_at(list, i);
    return value_undefined();
}

/* Of several files, the first that has the entry gives all of it. */
static bool find_section(loader *load, const char *what, const char *name, section *found)
{
    const char *list = arena_format(load->arena, "%ss", what);
    VECTOR_EACH(file, &load->files) {
        rego_value entry = find_named(value_field(file->value, list), name);
        if (value_is_defined(entry)) {
            *found = (section){file->file, value_field(entry, what)};
            return true;
        }
    }
    return refuse(load, load->files.count == 1 ? load->files.items[0].file : NULL,
                  "the kubeconfig has no %s named \"%s\"", what, name);
}

/* `name`-data wins over the file `name`. */
static bool read_secret(loader *load, section from, const char *name, kube_secret *secret)
{
    rego_text encoded = value_text(value_field(from.value, arena_format(load->arena, "%s-data", name)));
    rego_buffer bytes = {.arena = load->arena};
    if (!base64_decode(&bytes, BASE64_STANDARD, encoded, NULL))
        return refuse(load, from.file, "%s-data is not base64", name);
    *secret = (kube_secret){buffer_text(&bytes), encoded.length ? NULL : path_in(load, from, name)};
    return true;
}

static bool read_cluster(loader *load, section cluster, kube_config *config)
{
    rego_text server = value_text(value_field(cluster.value, "server"));
    while (text_ends_with(server, TEXT("/")))
        server.length--;
    if (!server.length)
        return refuse(load, cluster.file, "the cluster has no server");
    bool has_scheme = text_contains(server, "://");
    config->server =
        arena_format(load->arena, "%s%.*s", has_scheme ? "" : "https://", TEXT_ARGUMENTS(server));
    config->tls_server_name = string_in(load, cluster.value, "tls-server-name");
    config->proxy = string_in(load, cluster.value, "proxy-url");
    config->insecure = value_is_true(value_field(cluster.value, "insecure-skip-tls-verify"));
    config->uncompressed = value_is_true(value_field(cluster.value, "disable-compression"));
    config->plugin_config =
        value_field(find_named(value_field(cluster.value, "extensions"), "client.authentication.k8s.io/exec"),
                    "extension");

    kube_secret authorities = {0};
    if (!read_secret(load, cluster, "certificate-authority", &authorities))
        return false;
    config->authorities = authorities.bytes;
    return !authorities.file ||
           files_load(load->arena, authorities.file, &config->authorities, load->diagnostics);
}

static kube_identity read_identity(loader *load, rego_value user)
{
    rego_value listed = value_field(user, "as-groups");
    const char **groups = ARENA_ARRAY(load->arena, const char *, value_count(listed));
    for (size_t i = 0; i < value_count(listed); i++)
        groups[i] = text_to_string(load->arena, value_text(value_item_at(listed, i)));
    return (kube_identity){string_in(load, user, "as"), groups, value_count(listed)};
}

static bool read_user(loader *load, section user, kube_config *config)
{
    static const char *const unsupported[] = {"auth-provider", "username", "as-uid", "as-user-extra"};
    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        if (value_field(user.value, unsupported[i]).length)
            return refuse(load, user.file,
                          "the user's `%s` is not supported: use a token, a client certificate or `exec`",
                          unsupported[i]);
    config->token =
        (kube_secret){value_text(value_field(user.value, "token")), path_in(load, user, "tokenFile")};
    config->as = read_identity(load, user.value);

    section plugin = {user.file, value_field(user.value, "exec")};
    if (plugin.value.kind == VALUE_OBJECT) {
        const char *command = string_in(load, plugin.value, "command");
        if (!command || !string_in(load, plugin.value, "apiVersion"))
            return refuse(load, user.file, "the user's `exec` needs a command and an apiVersion");
        config->plugin = plugin.value;
        config->plugin_command = strchr(command, '/') ? path_in(load, plugin, "command") : command;
    }
    return read_secret(load, user, "client-certificate", &config->certificate) &&
           read_secret(load, user, "client-key", &config->key);
}

static bool read_context(loader *load, const char *name, kube_config *config)
{
    section context = {0}, cluster = {0}, user = {0};
    if (!find_section(load, "context", name, &context))
        return false;
    config->namespace = string_in(load, context.value, "namespace");
    const char *cluster_name = string_in(load, context.value, "cluster");
    const char *user_name = string_in(load, context.value, "user");
    if (!find_section(load, "cluster", cluster_name ? cluster_name : "", &cluster) ||
        !read_cluster(load, cluster, config))
        return false;
    return !user_name || (find_section(load, "user", user_name, &user) && read_user(load, user, config));
}

static bool read_service_account(loader *load, kube_config *config)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST");
    const char *port = getenv("KUBERNETES_SERVICE_PORT");
    if (!host || !*host || !port || !*port)
        return refuse(load, NULL,
                      "no cluster to talk to: there is no kubeconfig, and this is not a Pod; "
                      "pass --kubeconfig or set KUBECONFIG");
    config->server = strchr(host, ':') ? arena_format(load->arena, "https://[%s]:%s", host, port)
                                       : arena_format(load->arena, "https://%s:%s", host, port);
    config->token.file = ACCOUNT_FOLDER "token";
    rego_text namespace;
    if (!files_load(load->arena, ACCOUNT_FOLDER "ca.crt", &config->authorities, load->diagnostics) ||
        !files_load(load->arena, ACCOUNT_FOLDER "namespace", &namespace, load->diagnostics))
        return false;
    namespace.length = strcspn(namespace.bytes, "\r\n");
    config->namespace = text_to_string(load->arena, namespace);
    return true;
}

bool kube_config_load(rego_arena *arena, kube_options options, kube_config *config,
                      rego_diagnostics *diagnostics)
{
    loader load = {.arena = arena, .diagnostics = diagnostics};
    *config = (kube_config){0};
    if (!add_files(&load, options.kubeconfig))
        return false;
    const char *context = options.context && *options.context ? options.context : NULL;
    VECTOR_EACH(file, &load.files)
        if (!context)
            context = string_in(&load, file->value, "current-context");
    if (context)
        return read_context(&load, context, config);
    if (load.files.count)
        return refuse(&load, load.files.items[0].file, "there is no current-context: pass --context");
    return read_service_account(&load, config);
}
