#include "engine/image/registry.h"

#include "rego/library/ascii.h"
#include "rego/library/url.h"

enum { TOKEN_REPLY_LIMIT = 1 << 20 };

const char *registry_open(rego_arena *arena, image_reference reference, bool plain_http,
                          image_registry *registry)
{
    *registry = (image_registry){.arena = arena, .reference = reference};
    return http_open(arena, reference.host, plain_http, &registry->client, &registry->base_url);
}

/* Challenges, as in RFC 9110: `Bearer realm="...",service="..."`. One header may hold several. */

typedef struct {
    bool offers_basic;
    bool offers_bearer;
    rego_text realm; /* Both are Bearer's. */
    rego_text service;
} login_challenge;

static void skip(rego_text *rest, const char *bytes)
{
    ascii_take(rest, text_span(*rest, 0, bytes));
}

static rego_text take_until(rego_text *rest, const char *ends)
{
    size_t length = 0;
    while (length < rest->length && !strchr(ends, rest->bytes[length]))
        length++;
    return ascii_take(rest, length);
}

static rego_text take_value(rego_arena *arena, rego_text *rest)
{
    skip(rest, " \t");
    if (!ascii_accept(rest, "\""))
        return take_until(rest, " \t,");
    rego_buffer value = {.arena = arena};
    while (rest->length && !ascii_accept(rest, "\"")) {
        ascii_accept(rest, "\\");
        buffer_append(&value, ascii_take(rest, 1));
    }
    return buffer_text(&value);
}

static void read_challenges(rego_arena *arena, rego_text rest, login_challenge *challenge)
{
    bool is_in_bearer = false;
    for (skip(&rest, " \t,"); rest.length; skip(&rest, " \t,")) {
        rego_text word = text_lower(arena, take_until(&rest, " \t,="));
        skip(&rest, " \t");
        if (!ascii_accept(&rest, "=")) {
            is_in_bearer = text_is(word, "bearer");
            challenge->offers_bearer |= is_in_bearer;
            challenge->offers_basic |= text_is(word, "basic");
            continue;
        }
        rego_text value = take_value(arena, &rest);
        if (is_in_bearer && text_is(word, "realm"))
            challenge->realm = value;
        else if (is_in_bearer && text_is(word, "service"))
            challenge->service = value;
    }
}

/* Answering them. */

/* NULL if the login has no user. */
static const char *basic_authorization(rego_arena *arena, const registry_login *login)
{
    if (!login->user.length)
        return NULL;
    rego_buffer pair = {.arena = arena}, header = {.arena = arena};
    buffer_append(&pair, login->user);
    buffer_append_byte(&pair, ':');
    buffer_append(&pair, login->password);
    buffer_append_string(&header, "Basic ");
    base64_encode(&header, BASE64_STANDARD, buffer_text(&pair));
    return buffer_string(&header);
}

static const char *use_token(image_registry *registry, rego_text token)
{
    for (size_t i = 0; i < token.length; i++)
        if ((unsigned char)token.bytes[i] < ' ')
            return "the token has a control character in it";
    registry->authorization = arena_format(registry->arena, "Bearer %.*s", TEXT_ARGUMENTS(token));
    return NULL;
}

static const char *explain_refusal(const image_registry *registry, const http_reply *reply)
{
    const char *refusal = http_describe(registry->arena, reply);
    const registry_login *login = &registry->login;
    if (!login->origin || reply->is_from_elsewhere ||
        (reply->status != HTTP_UNAUTHORIZED && reply->status != HTTP_FORBIDDEN))
        return refusal;
    if (login_is_anonymous(login))
        return arena_format(registry->arena,
                            "%s; %s has no credentials for %s: check the name, or run `docker login`",
                            refusal, login->origin, registry->reference.login);
    return arena_format(registry->arena, "%s; the credentials from %s do not give access to %s", refusal,
                        login->origin, registry->reference.repository);
}

static void add_parameter(rego_buffer *query, const char *name, rego_text value)
{
    if (!value.length)
        return;
    buffer_format(query, "%s%s=", query->length ? "&" : "", name);
    url_escape_query(query, value);
}

/* It asks only to pull this repository, whatever scope the challenge names. */
static http_request token_request(const image_registry *registry, const login_challenge *challenge)
{
    rego_arena *arena = registry->arena;
    const char *realm = text_to_string(arena, challenge->realm);
    rego_buffer query = {.arena = arena};
    add_parameter(&query, "service", challenge->service);
    add_parameter(&query, "scope",
                  text_of(arena_format(arena, "repository:%s:pull", registry->reference.repository)));
    if (!registry->login.identity_token.length)
        return (http_request){.url = arena_format(arena, "%s%c%s", realm, strchr(realm, '?') ? '&' : '?',
                                                  buffer_string(&query)),
                              .authorization = basic_authorization(arena, &registry->login),
                              .limit = TOKEN_REPLY_LIMIT};
    add_parameter(&query, "grant_type", TEXT("refresh_token"));
    add_parameter(&query, "client_id", TEXT("portcullis"));
    add_parameter(&query, "refresh_token", registry->login.identity_token);
    return (http_request){.url = realm, .form = buffer_string(&query), .limit = TOKEN_REPLY_LIMIT};
}

static const char *fetch_token(image_registry *registry, const login_challenge *challenge)
{
    http_request request = token_request(registry, challenge);
    http_reply reply;
    const char *problem = http_call(registry->client, &request, &reply);
    if (!problem && reply.status != HTTP_OK)
        problem = explain_refusal(registry, &reply);
    if (problem)
        return arena_format(registry->arena, "cannot get a token: %s", problem);
    rego_value answer;
    if (!json_decode(registry->arena, reply.body, &answer, NULL))
        answer = value_undefined();
    rego_text token = value_text_at(answer, "token");
    token = token.length ? token : value_text_at(answer, "access_token");
    return token.length ? use_token(registry, token)
                        : arena_format(registry->arena, "the token service at %s gave no token", reply.host);
}

static const char *sign_in(image_registry *registry, const http_reply *refusal)
{
    login_challenge challenge = {0};
    VECTOR_EACH(header, &refusal->challenges)
        read_challenges(registry->arena, *header, &challenge);
    if (!challenge.offers_basic && !challenge.offers_bearer)
        return arena_format(registry->arena, "%s; it offers neither Basic nor Bearer authentication",
                            http_describe(registry->arena, refusal));
    const char *problem = registry->login.origin
                              ? NULL
                              : login_find(registry->arena, registry->reference.login, &registry->login);
    if (problem)
        return problem;
    if (challenge.offers_bearer)
        return registry->login.registry_token.length ? use_token(registry, registry->login.registry_token)
                                                     : fetch_token(registry, &challenge);
    registry->authorization = basic_authorization(registry->arena, &registry->login);
    return registry->authorization ? NULL : explain_refusal(registry, refusal);
}

/* Any request may be challenged, since a token can expire between two. */
const char *registry_get(image_registry *registry, const char *collection, const char *name,
                         http_request request, http_reply *reply)
{
    request.url = arena_format(registry->arena, "%s/v2/%s/%s/%s", registry->base_url,
                               registry->reference.repository, collection, name);
    request.authorization = registry->authorization;
    const char *problem = http_call(registry->client, &request, reply);
    if (!problem && reply->status == HTTP_UNAUTHORIZED && !reply->is_from_elsewhere) {
        problem = sign_in(registry, reply);
        request.authorization = registry->authorization;
        problem = problem ? problem : http_call(registry->client, &request, reply);
    }
    return problem || reply->status == HTTP_OK ? problem : explain_refusal(registry, reply);
}
