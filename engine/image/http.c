#include "engine/image/http.h"

#include "engine/console/version.h"
#include "engine/kube/proxy.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CONNECT_SECONDS = 10,
    SILENCE_SECONDS = 30,
    REQUEST_SECONDS = 600,
    REDIRECT_LIMIT = 10,
    REFUSAL_LIMIT = 1 << 20, /* On the body of anything but a success. */
    QUOTED_LIMIT = 300,
};

struct http_client {
    rego_arena *arena;
    CURL *curl;
    bool allows_plain;          /* To any host. */
    bool allows_plain_loopback; /* Only if the registry is there: a remote one must not send us to it. */
    char error[CURL_ERROR_SIZE];
};

/* Addresses. libcurl parses them, so that the host that is judged is the host that it calls. */

static void free_url(void *url)
{
    curl_url_cleanup(url);
}

static bool read_address(rego_arena *arena, const char *text, server_address *address)
{
    SCRATCH_ARENA(scratch);
    void **slot = arena_defer(scratch, free_url);
    CURLU *url = *slot = curl_url();
    if (!url || curl_url_set(url, CURLUPART_URL, text, CURLU_DISALLOW_USER) != CURLUE_OK)
        return false;
    const CURLUPart parts[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT};
    const char **fields[] = {&address->scheme, &address->host, &address->port};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char *part;
        void **held = arena_defer(scratch, curl_free);
        if (curl_url_get(url, parts[i], &part, CURLU_DEFAULT_PORT) != CURLUE_OK)
            return false;
        *held = part;
        *fields[i] = text_lower(arena, text_of(part)).bytes;
    }
    return words_include(WORDS("https", "http"), text_of(address->scheme));
}

static bool is_same_origin(server_address left, server_address right)
{
    return !strcmp(left.scheme, right.scheme) && !strcmp(left.host, right.host) &&
           !strcmp(left.port, right.port);
}

static bool may_call(const http_client *client, server_address address)
{
    return !strcmp(address.scheme, "https") || client->allows_plain ||
           (client->allows_plain_loopback && address_is_loopback(client->arena, address));
}

static void close_client(void *client)
{
    curl_easy_cleanup(((http_client *)client)->curl);
    curl_global_cleanup();
}

const char *http_open(rego_arena *arena, const char *host, bool plain_http, http_client **client,
                      const char **base_url)
{
    http_client *opened = *client = ARENA_NEW(arena, http_client);
    void **slot = arena_defer(arena, close_client);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return "libcurl could not start";
    *slot = opened;
    *opened = (http_client){arena, curl_easy_init(), .allows_plain = plain_http};
    if (!opened->curl)
        return "libcurl could not start";
    server_address address;
    if (!read_address(arena, arena_format(arena, "https://%s", host), &address))
        return "the registry's host or port is not valid";
    opened->allows_plain_loopback = address_is_loopback(arena, address);
    *base_url =
        arena_format(arena, "%s://%s", plain_http || opened->allows_plain_loopback ? "http" : "https", host);
    return NULL;
}

/* One exchange. */

typedef struct {
    CURL *curl;
    const http_request *request;
    struct curl_slist *headers;
    rego_buffer body; /* On the heap, since no budget may jump out of libcurl. */
    size_t length;
    size_t limit; /* The one that applies to this status. */
    int write_error;
    bool is_too_long;
} http_exchange;

static void end_exchange(void *resource)
{
    http_exchange *exchange = resource;
    curl_slist_free_all(exchange->headers);
    buffer_free(&exchange->body);
}

static long status_of(CURL *curl)
{
    long status = 0;
    return curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status) == CURLE_OK ? status : 0;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    http_exchange *exchange = context;
    size_t length = size * count;
    bool is_success = status_of(exchange->curl) == HTTP_OK;
    exchange->limit = is_success ? exchange->request->limit : REFUSAL_LIMIT;
    exchange->is_too_long = length > exchange->limit - exchange->length;
    if (exchange->is_too_long)
        return 0;
    exchange->length += length;
    if (!is_success || !exchange->request->file) {
        buffer_append(&exchange->body, (rego_text){bytes, length});
        return length;
    }
    for (size_t done = 0; done < length;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(*exchange->request->file, bytes + done, length - done));
        if (written < 0) {
            exchange->write_error = errno;
            return 0;
        }
        done += (size_t)written;
    }
    return length;
}

static bool add_header(rego_arena *arena, http_exchange *exchange, const char *name, const char *value)
{
    if (!value)
        return true;
    struct curl_slist *longer =
        curl_slist_append(exchange->headers, arena_format(arena, "%s: %s", name, value));
    exchange->headers = longer ? longer : exchange->headers;
    return longer != NULL;
}

#define SET(option, value) (curl_easy_setopt(client->curl, CURLOPT_##option, value) == CURLE_OK)

static bool prepare(http_client *client, http_exchange *exchange, server_address address)
{
    const http_request *request = exchange->request;
    const char *authorities = getenv("SSL_CERT_FILE");
    curl_easy_reset(client->curl);
    client->error[0] = '\0';
    return add_header(client->arena, exchange, "Accept", request->accept) &&
           add_header(client->arena, exchange, "Authorization", request->authorization) &&
           SET(HTTPHEADER, exchange->headers) && SET(URL, request->url) &&
           (!request->form || SET(POSTFIELDS, request->form)) &&
           (!authorities || !*authorities || SET(CAINFO, authorities)) &&
           SET(PROXY, proxy_choose(client->arena, address, NULL)) && SET(NOPROXY, "") &&
           SET(PROTOCOLS_STR, "https,http") && SET(SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) &&
           SET(CONNECTTIMEOUT, (long)CONNECT_SECONDS) && SET(TIMEOUT, (long)REQUEST_SECONDS) &&
           SET(LOW_SPEED_LIMIT, 1L) && SET(LOW_SPEED_TIME, (long)SILENCE_SECONDS) && SET(NOSIGNAL, 1L) &&
           SET(USERAGENT, "portcullis/" PORTCULLIS_VERSION) && SET(ERRORBUFFER, client->error) &&
           SET(WRITEFUNCTION, receive) && SET(WRITEDATA, exchange);
}

static text_vector headers_named(http_client *client, const char *name)
{
    text_vector values = {0};
    struct curl_header *header;
    while (curl_easy_header(client->curl, name, values.count, CURLH_HEADER, -1, &header) == CURLHE_OK)
        VECTOR_PUSH(client->arena, &values, text_copy(client->arena, text_of(header->value)));
    return values;
}

static const char *exchange_once(http_client *client, const http_request *request, server_address address,
                                 http_reply *reply)
{
    rego_arena *arena = client->arena;
    http_exchange *exchange = ARENA_NEW(arena, http_exchange);
    *exchange = (http_exchange){.curl = client->curl, .request = request};
    *arena_defer(arena, end_exchange) = exchange;
    if (!prepare(client, exchange, address))
        return "libcurl could not set up the request";
    CURLcode code = curl_easy_perform(client->curl);
    const char *host = arena_format(arena, "%s:%s", address.host, address.port);
    if (exchange->is_too_long)
        return arena_format(arena, "%s sent more than %zu bytes", host, exchange->limit);
    if (exchange->write_error)
        return arena_format(arena, "cannot write a temporary file (see --tempdir): %s",
                            strerror(exchange->write_error));
    if (code != CURLE_OK)
        return arena_format(
            arena, "no answer from %s: %s%s", host, *client->error ? client->error : curl_easy_strerror(code),
            code == CURLE_SSL_CONNECT_ERROR          ? " (if it has no TLS, see --plain-http)"
            : code == CURLE_PEER_FAILED_VERIFICATION ? " (SSL_CERT_FILE names other authorities)"
                                                     : "");
    text_vector digests = headers_named(client, "Docker-Content-Digest");
    *reply = (http_reply){.status = status_of(client->curl),
                          .body = buffer_text(&exchange->body),
                          .length = exchange->length,
                          .host = host,
                          .challenges = headers_named(client, "WWW-Authenticate"),
                          .stated_digest = digests.count ? digests.items[0] : TEXT("")};
    return NULL;
}

/* Redirects are followed here, since libcurl would not ask whether each may be in the clear. Messages leave
 * out the URL, whose query is often a credential. */
const char *http_call(http_client *client, const http_request *request, http_reply *reply)
{
    rego_arena *arena = client->arena;
    http_request next = *request;
    server_address first = {0};
    for (int redirects = 0; redirects <= REDIRECT_LIMIT; redirects++) {
        server_address address;
        if (!read_address(arena, next.url, &address))
            return "the registry points to something that is no HTTP URL, or that has a user in it";
        if (!may_call(client, address))
            return arena_format(arena, "the registry points to %s in plain HTTP, which needs --plain-http",
                                address.host);
        first = redirects ? first : address;
        next.authorization = is_same_origin(first, address) ? next.authorization : NULL;
        const char *problem = exchange_once(client, &next, address, reply);
        if (problem)
            return problem;
        reply->is_from_elsewhere = !is_same_origin(first, address);
        char *location = NULL;
        if (request->form || reply->status / 100 != 3 ||
            curl_easy_getinfo(client->curl, CURLINFO_REDIRECT_URL, &location) != CURLE_OK || !location)
            return NULL;
        next.url = text_to_string(arena, text_of(location));
    }
    return arena_format(arena, "more than %d redirects", REDIRECT_LIMIT);
}

const char *http_describe(rego_arena *arena, const http_reply *reply)
{
    rego_value body;
    rego_value errors =
        json_decode(arena, reply->body, &body, NULL) ? value_field(body, "errors") : value_undefined();
    rego_text message = value_count(errors) ? value_text_at(value_item_at(errors, 0), "message") : TEXT("");
    return arena_format(arena, "HTTP %ld from %s%s%.*s", reply->status, reply->host,
                        message.length ? ": " : "", TEXT_ARGUMENTS(utf8_truncate(message, QUOTED_LIMIT)));
}
