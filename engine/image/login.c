#include "engine/image/login.h"

#include "engine/files/files.h"
#include "engine/files/subprocess.h"
#include "rego/library/ascii.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Words of the credential helpers' protocol. */
#define HELPER_HAS_NONE "credentials not found"
#define HELPER_TOKEN_USER "<token>"

static const char *configuration_path(rego_arena *arena)
{
    const char *folder = getenv("DOCKER_CONFIG"), *home = getenv("HOME");
    if (folder && *folder)
        return arena_format(arena, "%s/config.json", folder);
    return arena_format(arena, "%s/.docker/config.json", home ? home : "");
}

/* An absent or empty file leaves the configuration undefined. */
static const char *read_configuration(rego_arena *arena, const char *path, rego_value *configuration)
{
    *configuration = value_undefined();
    if (access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return NULL;
    rego_diagnostics *diagnostics = diagnostics_new(arena);
    rego_text bytes;
    if (!files_load(arena, path, &bytes, diagnostics))
        return arena_format(arena, "%s: %s", path, diagnostics->list.items->message);
    ascii_accept(&bytes, "\xEF\xBB\xBF");
    json_error error;
    if (text_span(bytes, 0, " \t\r\n") == bytes.length)
        return NULL;
    if (!json_decode(arena, bytes, configuration, &error))
        return arena_format(arena, "%s:%u:%u: %s", path, error.line, error.column, error.message);
    return configuration->kind == VALUE_OBJECT ? NULL : arena_format(arena, "%s is no JSON object", path);
}

static rego_text host_of(rego_text key)
{
    if (!ascii_accept(&key, "https://"))
        ascii_accept(&key, "http://");
    return ascii_cut(&key, '/');
}

/* Older tools write the key as a URL. */
static rego_value find_entry(rego_value entries, const char *server)
{
    rego_value entry = value_field(entries, server);
    for (size_t i = 0; !value_is_defined(entry) && i < value_count(entries); i++)
        if (text_equal_ignoring_case(host_of(value_text(value_key_at(entries, i))), host_of(text_of(server))))
            entry = value_item_at(entries, i);
    return entry;
}

static const char *ask_helper(rego_arena *arena, rego_text helper, const char *server, registry_login *login)
{
    if (!ascii_all_word_or(helper, "._-"))
        return arena_format(arena, "%s: %s is no credential helper's name", login->origin,
                            ascii_quote(arena, helper));
    char *program = arena_format(arena, "docker-credential-%.*s", TEXT_ARGUMENTS(helper));
    subprocess_order order = {.arguments = (char *[]){program, (char[]){"get"}, NULL},
                              .environment = environ,
                              .input = text_of(server),
                              .install_hint = arena_format(arena, "It is named in %s", login->origin)};
    rego_text output;
    const char *problem = subprocess_run(arena, &order, &output);
    if (problem && text_contains(output, HELPER_HAS_NONE))
        return NULL;
    if (problem) {
        /* A helper says on stdout why it failed, but an answer that it began may hold a secret. */
        rego_text reason = ascii_contains(output, '{') ? TEXT("") : ascii_cut(&output, '\n');
        return arena_format(arena, "%s %s%s%s", program, problem, reason.length ? ": " : "",
                            reason.length ? ascii_quote(arena, reason) : "");
    }
    rego_value answer;
    if (!json_decode(arena, output, &answer, NULL) || value_field(answer, "Secret").kind != VALUE_STRING)
        return arena_format(arena, "%s did not answer with credentials in JSON", program);
    login->origin = program;
    if (value_is_text(value_field(answer, "Username"), HELPER_TOKEN_USER)) {
        login->identity_token = value_text_at(answer, "Secret");
    } else {
        login->user = value_text_at(answer, "Username");
        login->password = value_text_at(answer, "Secret");
    }
    return NULL;
}

static const char *read_entry(rego_arena *arena, rego_value entry, const char *server, registry_login *login)
{
    login->user = value_text_at(entry, "username");
    login->password = value_text_at(entry, "password");
    login->identity_token = value_text_at(entry, "identitytoken");
    login->registry_token = value_text_at(entry, "registrytoken");
    rego_text encoded = value_text_at(entry, "auth");
    if (!encoded.length)
        return NULL;
    rego_buffer pair = {.arena = arena};
    if (!base64_decode(&pair, BASE64_STANDARD, encoded, NULL) || !ascii_contains(buffer_text(&pair), ':'))
        return arena_format(arena, "%s: the `auth` of %s is not USER:PASSWORD in base64", login->origin,
                            server);
    login->password = buffer_text(&pair);
    login->user = ascii_cut(&login->password, ':');
    return NULL;
}

const char *login_find(rego_arena *arena, const char *server, registry_login *login)
{
    const char *path = configuration_path(arena);
    *login = (registry_login){.origin = path};
    rego_value configuration;
    const char *problem = read_configuration(arena, path, &configuration);
    if (problem)
        return problem;
    /* An empty name under credHelpers keeps that registry out of the credsStore. */
    rego_value helper = find_entry(value_field(configuration, "credHelpers"), server);
    rego_text name = value_text(value_is_defined(helper) ? helper : value_field(configuration, "credsStore"));
    problem = name.length ? ask_helper(arena, name, server, login) : NULL;
    if (problem || !login_is_anonymous(login))
        return problem;
    login->origin = path;
    return read_entry(arena, find_entry(value_field(configuration, "auths"), server), server, login);
}
