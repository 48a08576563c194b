/* portcullis bypass: has the API server skip the webhook for a while, in some namespaces or in all. */
#include "engine/cli/command.h"
#include "engine/cli/inputs.h"
#include "engine/rollout/bypass.h"

enum { LONGEST_HOURS = 168, NAMESPACE_LIMIT = 100, CONFLICT_LIMIT = 20 };

typedef struct {
    cli_strings namespaces;
    bool all;
    const char *duration;
    bool end;
    const char *registration;
    const char *mutating_registration;
    kube_options cluster;
} bypass_settings;

static const cli_option options[] = {
    {"namespace", 'n', OPTION_LIST(bypass_settings, namespaces), .placeholder = "NAME",
     .help = "Admit everything in this namespace."},
    {"all", 0, OPTION_FLAG(bypass_settings, all), .help = "Admit everything, at cluster scope too."},
    {"for", 0, OPTION_STRING(bypass_settings, duration), .placeholder = "DURATION",
     .help = "How long that lasts, such as 30m: an hour by default, and 168h at most."},
    {"end", 0, OPTION_FLAG(bypass_settings, end),
     .help = "End the bypass of those namespaces now; with none named, end every bypass."},
    {"validating-webhook-configuration-name", 0, OPTION_STRING(bypass_settings, registration),
     .placeholder = "NAME", .preset = "portcullis", .help = "The registration to edit."},
    {"mutating-webhook-configuration-name", 0, OPTION_STRING(bypass_settings, mutating_registration),
     .placeholder = "NAME", .preset = "portcullis", .help = "That of the mutators, if there is one."},
    CLUSTER_OPTIONS(bypass_settings),
};

static bool read_duration(const bypass_settings *settings, int64_t *seconds)
{
    bool opens = !settings->end && (settings->all || settings->namespaces.count);
    int64_t duration_ns;
    if (settings->all && settings->namespaces.count)
        terminal_error("--all and --namespace cannot go together");
    else if (settings->duration && !opens)
        terminal_error("--for needs --namespace or --all, and cannot go with --end");
    else if (!duration_parse(text_of(settings->duration ? settings->duration : "1h"), &duration_ns) ||
             (*seconds = duration_ns / NANOSECONDS_PER_SECOND) < 1 ||
             *seconds > (int64_t)LONGEST_HOURS * SECONDS_PER_HOUR)
        terminal_error("--for must be from 1s to %dh, such as 30m", LONGEST_HOURS);
    else
        return true;
    return false;
}

/* A misspelt name would open nothing, in the middle of an outage. Someone who may not look is trusted. */
static bool check_namespaces(rego_arena *arena, kube_client *client, const cli_strings *names)
{
    static const kube_resource namespaces = {.group = "", .version = "v1", .name = "namespaces"};
    VECTOR_EACH(name, names) {
        rego_text text = text_of(*name);
        if (!text.length || text_span(text, 0, "abcdefghijklmnopqrstuvwxyz0123456789-") < text.length ||
            kube_get(client, arena, kube_path(arena, &namespaces, TEXT(""), text)).status == KUBE_NOT_FOUND) {
            terminal_error("there is no namespace \"%s\"", *name);
            return false;
        }
    }
    return true;
}

static bool is_named(const bypass_settings *settings, rego_text namespace)
{
    VECTOR_EACH(name, &settings->namespaces)
        if (text_is(namespace, *name))
            return true;
    return settings->end ? !settings->namespaces.count : settings->all && text_is(namespace, BYPASS_ALL);
}

static bypass_windows change_windows(rego_arena *arena, const bypass_settings *settings,
                                     const bypass_windows *before, int64_t seconds)
{
    int64_t now = calendar_now().seconds;
    bypass_windows after = {0};
    VECTOR_EACH(window, before)
        if (window->until > now && !is_named(settings, window->namespace))
            VECTOR_PUSH(arena, &after, *window);
    if (settings->end)
        return after;
    if (settings->all)
        VECTOR_PUSH(arena, &after, {TEXT(BYPASS_ALL), now + seconds});
    VECTOR_EACH(name, &settings->namespaces)
        VECTOR_PUSH(arena, &after, {text_of(*name), now + seconds});
    return after;
}

static bool changes_windows(const bypass_settings *settings)
{
    return settings->end || settings->all || settings->namespaces.count;
}

static kube_response write_windows(rego_arena *arena, kube_client *client, const char *path,
                                   rego_value registration, const bypass_windows *windows)
{
    cJSON *metadata;
    cJSON *patch = compose_patch(arena, value_text_at(registration, "metadata.resourceVersion"), &metadata);
    compose_value(compose_object(metadata, "annotations"), BYPASS_ANNOTATION,
                  bypass_annotation(arena, windows));
    compose_value(patch, "webhooks", bypass_apply(arena, value_field(registration, "webhooks"), windows));
    return kube_patch(client, arena, path, compose_to_text(arena, patch));
}

/* Gives the registration as it then is. A leader may be writing it too, so a conflict starts it over. */
static kube_response edit(rego_arena *arena, kube_client *client, const bypass_settings *settings,
                          int64_t seconds)
{
    const char *path = kube_path(arena, &kube_registrations, TEXT(""), text_of(settings->registration));
    kube_response response = {.status = KUBE_CONFLICT};
    for (int attempt = 0; response.status == KUBE_CONFLICT && attempt < CONFLICT_LIMIT; attempt++) {
        response = kube_get(client, arena, path);
        if (response.error || !changes_windows(settings))
            return response;
        bypass_windows before = bypass_read(arena, response.body);
        bypass_windows after = change_windows(arena, settings, &before, seconds);
        if (!settings->end && !settings->all && after.count > NAMESPACE_LIMIT)
            return (kube_response){
                .error =
                    arena_format(arena, "at most %d namespaces can be bypassed; use --all", NAMESPACE_LIMIT)};
        response = write_windows(arena, client, path, response.body, &after);
    }
    return response;
}

/* A leader would do the same, but there may be none. Returns NULL or the error. */
static const char *mirror(rego_arena *arena, kube_client *client, const bypass_settings *settings,
                          rego_value validating)
{
    const char *path =
        kube_path(arena, &kube_mutating_registrations, TEXT(""), text_of(settings->mutating_registration));
    bypass_windows windows = bypass_read(arena, validating);
    kube_response response = {.status = KUBE_CONFLICT};
    for (int attempt = 0; response.status == KUBE_CONFLICT && attempt < CONFLICT_LIMIT; attempt++) {
        response = kube_get(client, arena, path);
        if (!response.error)
            response = write_windows(arena, client, path, response.body, &windows);
    }
    return response.status == KUBE_NOT_FOUND ? NULL : response.error;
}

static void show(rego_arena *arena, rego_value registration)
{
    bypass_windows windows = bypass_read(arena, registration);
    rego_buffer out = {.arena = arena};
    VECTOR_EACH(window, &windows) {
        buffer_append_printable(&out, text_of(bypass_describe(arena, *window)));
        buffer_append_string(&out, window->until > calendar_now().seconds
                                       ? "\n"
                                       : ": overdue, and open until a replica is up or you pass --end\n");
    }
    if (!windows.count)
        buffer_append_string(&out, "no review is bypassed\n");
    terminal_drain(&out);
}

static exit_code run_bypass(rego_arena *arena, const void *given, cli_strings arguments)
{
    (void)arguments;
    const bypass_settings *settings = given;
    int64_t seconds = 0;
    kube_client *client = read_duration(settings, &seconds) ? inputs_connect(arena, settings->cluster) : NULL;
    if (!client || (!settings->end && !check_namespaces(arena, client, &settings->namespaces)))
        return EXIT_TROUBLE;
    kube_response response = edit(arena, client, settings, seconds);
    if (response.error) {
        terminal_error("the ValidatingWebhookConfiguration %s: %s", settings->registration, response.error);
        return EXIT_TROUBLE;
    }
    const char *error = changes_windows(settings) ? mirror(arena, client, settings, response.body) : NULL;
    if (error)
        terminal_warning("mutation follows only once a replica is up, since the MutatingWebhookConfiguration "
                         "%s cannot be edited: %s",
                         settings->mutating_registration, error);
    show(arena, response.body);
    return EXIT_CLEAN;
}

const cli_command command_bypass = {
    .usage =
        {.name = "portcullis bypass",
         .synopsis = "[--namespace NAME]... [--all] [--for DURATION | --end]",
         .summary = "Let requests past the webhook for a while, to get out of an outage.",
         .description =
             "Edits the registrations, so it works with every replica down. The leader ends a bypass when "
             "its time is up; with no replica running it stays open. With no options, shows what is "
             "bypassed. Afterwards, run `portcullis audit` to find what got in.",
         .examples = "portcullis bypass --namespace shop --for 30m\n"
                     "portcullis bypass --all --for 10m\n"
                     "portcullis bypass --end\n",
         USAGE_OPTIONS(options),
         .arguments_hint = "put --namespace before each name"},
    .settings_size = sizeof(bypass_settings),
    .run = run_bypass,
};
