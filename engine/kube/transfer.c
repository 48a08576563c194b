#include "engine/kube/transfer.h"

#include "engine/console/version.h"
#include "engine/files/descriptors.h"

#include <stdio.h>
#include <stdlib.h>

/* A transfer that hears nothing for this long fails. An API server gives a write up after 34 seconds. */
enum { SILENCE_SECONDS = 40 };

enum {
    REPLY_LIMIT = 1 << 30, /* A page of 500 objects, each as large as etcd allows, fits. */
    DEFAULT_TIMEOUT_MS = 60000,
    CONNECT_TIMEOUT_MS = 10000,
    KEEPALIVE_SECONDS = 5, /* A quiet watch on a dead peer ends after about ten of these. */
    LONGEST_IDLE_SECONDS =
        10, /* So that a connection that went silent is not replaced by one that did too. */
    FIRST_BACKOFF_MS = 50,
    RETRY_AFTER_LIMIT_SECONDS = 60,
    QUOTED_REPLY_LIMIT = 300,
};

static bool refuse(kube_transfer *transfer, const char *problem)
{
    (void)snprintf(transfer->problem, sizeof transfer->problem, "%s", problem);
    transfer->refused = true;
    return false;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    kube_transfer *transfer = context;
    if (size * count > REPLY_LIMIT - transfer->received.length)
        return refuse(transfer, "the reply is larger than 1 GiB");
    buffer_append(&transfer->received, (rego_text){bytes, size * count});
    return size * count;
}

static int check_cancelled(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                           curl_off_t sent)
{
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    return ((kube_client *)context)->cancelled;
}

static bool add_header(kube_transfer *transfer, const char *start, rego_text value)
{
    for (size_t i = 0; i < value.length; i++)
        if ((unsigned char)value.bytes[i] < ' ')
            return refuse(transfer, "a token, user or group has a control character in it");
    char *line = heap_format("%s%.*s", start, TEXT_ARGUMENTS(value));
    struct curl_slist *longer = curl_slist_append(transfer->headers, line);
    free(line);
    if (longer)
        transfer->headers = longer;
    return longer != NULL;
}

static bool add_identity(kube_transfer *transfer, kube_identity as)
{
    /* libcurl drops an empty header, and the call would then be made as ourselves. */
    if (as.user ? !as.user[strspn(as.user, " ")] : as.group_count > 0)
        return refuse(transfer, "impersonation needs a user's name");
    bool added = !as.user || add_header(transfer, "Impersonate-User: ", text_of(as.user));
    for (size_t i = 0; added && i < as.group_count; i++)
        added = add_header(transfer, "Impersonate-Group: ", text_of(as.groups[i]));
    return added;
}

static bool set_pem(CURL *curl, CURLoption option, rego_text pem)
{
    struct curl_blob blob = {(void *)pem.bytes, pem.length, CURL_BLOB_COPY};
    return !pem.length || curl_easy_setopt(curl, option, &blob) == CURLE_OK;
}

typedef struct {
    kube_client *client;
    rego_arena arena;
    kube_credentials credentials;
    const char *problem;
} renewal;

static void fetch_credentials(void *context)
{
    renewal *renew = context;
    renew->problem = kube_credentials_fetch(&renew->arena, &renew->client->config, &renew->client->cancelled,
                                            &renew->credentials);
}

/* Has a budget of its own, so that the caller's cannot jump out while the lock is held. */
static bool renew_credentials(kube_transfer *transfer, kube_client *client)
{
    renewal renew = {.client = client};
    budget_status status = budget_run((budget_limits){0}, fetch_credentials, &renew);
    if (status != BUDGET_OK || renew.problem) {
        refuse(transfer, status != BUDGET_OK ? budget_describe(status) : renew.problem);
        arena_free(&renew.arena);
        return false;
    }
    arena_free(&client->credentials_arena);
    client->credentials_arena = renew.arena;
    client->credentials = renew.credentials;
    return true;
}

static bool add_credentials(kube_transfer *transfer, kube_client *client)
{
    if (strncasecmp(client->base_url, "https:", strlen("https:")) != 0)
        return true; /* As with kubectl, secrets never travel in the clear. */
    pthread_mutex_lock(&client->credentials_lock);
    const kube_credentials *held = &client->credentials;
    bool added = (budget_now() < held->good_until_ns || renew_credentials(transfer, client)) &&
                 (!held->token.length || add_header(transfer, "Authorization: Bearer ", held->token)) &&
                 set_pem(transfer->curl, CURLOPT_SSLCERT_BLOB, held->certificate) &&
                 set_pem(transfer->curl, CURLOPT_SSLKEY_BLOB, held->key);
    pthread_mutex_unlock(&client->credentials_lock);
    return added;
}

#define SET(option, value) (curl_easy_setopt(transfer->curl, CURLOPT_##option, value) == CURLE_OK)

/* HTTP/1.1 gives each watch a connection of its own, so one that stalls holds up no other. */
static bool set_connection(kube_transfer *transfer, kube_client *client)
{
    const kube_config *config = &client->config;
    if (config->authorities.length && !(SET(CAINFO, NULL) && SET(CAPATH, NULL) &&
                                        set_pem(transfer->curl, CURLOPT_CAINFO_BLOB, config->authorities)))
        return false;
    return SET(PROXY, client->proxy) && SET(NOPROXY, "") && SET(MAXAGE_CONN, (long)LONGEST_IDLE_SECONDS) &&
           SET(PROTOCOLS_STR, "https,http") && SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
           SET(SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) &&
           SET(SSL_VERIFYPEER, config->insecure ? 0L : 1L) &&
           SET(SSL_VERIFYHOST, config->insecure ? 0L : 2L) && SET(CONNECT_TO, client->connect_to) &&
           SET(ACCEPT_ENCODING, config->uncompressed || client->loopback ? NULL : "gzip") &&
           SET(CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS) && SET(TCP_KEEPALIVE, 1L) &&
           SET(TCP_KEEPIDLE, (long)KEEPALIVE_SECONDS) && SET(TCP_KEEPINTVL, (long)KEEPALIVE_SECONDS) &&
           SET(NOSIGNAL, 1L) && SET(USERAGENT, "portcullis/" PORTCULLIS_VERSION) && SET(NOPROGRESS, 0L) &&
           SET(XFERINFOFUNCTION, check_cancelled) && SET(XFERINFODATA, client) &&
           SET(WRITEFUNCTION, receive) && SET(WRITEDATA, transfer) && SET(ERRORBUFFER, transfer->problem);
}

static bool set_request(kube_transfer *transfer, const kube_client *client, const kube_request *request)
{
    char *url = heap_format("%s%s", client->base_url, request->path);
    bool set = SET(URL, url);
    free(url);
    const char *content_type = request->content_type ? request->content_type : "application/json";
    if (request->body.length)
        set = set && SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body.length) &&
              SET(POSTFIELDS, request->body.bytes) && add_header(transfer, "Expect:", TEXT("")) &&
              add_header(transfer, "Content-Type: ", text_of(content_type));
    return set && SET(PATH_AS_IS, 1L) && SET(CUSTOMREQUEST, request->method) &&
           SET(TIMEOUT_MS, (long)(request->timeout_ms ? request->timeout_ms : DEFAULT_TIMEOUT_MS)) &&
           SET(LOW_SPEED_LIMIT, request->may_be_silent ? 0L : 1L) &&
           SET(LOW_SPEED_TIME, request->may_be_silent ? 0L : (long)SILENCE_SECONDS) &&
           add_header(transfer,
                      "Accept: ", text_of(request->accept ? request->accept : "application/json")) &&
           add_identity(transfer,
                        request->as.user || request->as.group_count ? request->as : client->config.as);
}

bool transfer_prepare(kube_transfer *transfer, kube_client *client, const kube_request *request)
{
    if (transfer->curl)
        curl_easy_reset(transfer->curl);
    else
        transfer->curl = curl_easy_init();
    curl_slist_free_all(transfer->headers);
    transfer->headers = NULL;
    transfer->received.length = 0;
    transfer->problem[0] = '\0';
    transfer->refused = false;
    if (client->cancelled)
        return refuse(transfer, "the call was cancelled");
    if (transfer->curl && set_connection(transfer, client) && set_request(transfer, client, request) &&
        add_credentials(transfer, client) && SET(HTTPHEADER, transfer->headers))
        return true;
    return !transfer->refused && refuse(transfer, "libcurl could not set up the request");
}

long transfer_status(const kube_transfer *transfer)
{
    long status = 0;
    return curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status) == CURLE_OK ? status : 0;
}

/* A header is `299 - "text"`, and a proxy may join several with commas. */
static void add_warnings(rego_arena *arena, const char *header, kube_response *response)
{
    for (const char *next = strchr(header, '"'); next; next = *next ? strchr(next + 1, '"') : NULL) {
        rego_buffer text = {.arena = arena};
        for (next++; *next && *next != '"'; next++) {
            next += next[0] == '\\' && next[1];
            buffer_append_byte(&text, *next);
        }
        VECTOR_PUSH(arena, &response->warnings, buffer_text(&text));
    }
}

static const char *describe_refusal(rego_arena *arena, const kube_response *response, rego_text reply)
{
    rego_text message = value_text(value_field(response->body, "message"));
    if (message.length)
        return text_to_string(arena, message);
    rego_buffer out = {.arena = arena};
    while (text_ends_with(reply, TEXT("\n")))
        reply.length--;
    buffer_format(&out, "HTTP %ld%s", response->status, reply.length ? ": " : "");
    buffer_append_printable(&out, utf8_truncate(reply, QUOTED_REPLY_LIMIT));
    return buffer_string(&out);
}

static int64_t retry_after_ms(const kube_transfer *transfer)
{
    curl_off_t seconds = 0;
    if (transfer->refused || curl_easy_getinfo(transfer->curl, CURLINFO_RETRY_AFTER, &seconds) != CURLE_OK ||
        seconds < 0)
        return 0;
    return 1000 * (seconds < RETRY_AFTER_LIMIT_SECONDS ? seconds : RETRY_AFTER_LIMIT_SECONDS);
}

kube_response transfer_finish(kube_transfer *transfer, kube_client *client, rego_arena *arena, CURLcode code,
                              const rego_paths *keep)
{
    kube_response response = {0};
    if (transfer->refused || code != CURLE_OK) {
        const char *cause = *transfer->problem ? transfer->problem : curl_easy_strerror(code);
        response.error =
            descriptors_are_spent()
                ? arena_format(arena, "cannot call %s: " DESCRIPTORS_SPENT, client->config.server)
                : arena_format(arena, "no answer from %s: %s", client->config.server, cause);
        return response;
    }
    response.status = transfer_status(transfer);
    if (response.status == KUBE_UNAUTHORIZED) {
        pthread_mutex_lock(&client->credentials_lock);
        client->credentials.good_until_ns = 0;
        pthread_mutex_unlock(&client->credentials_lock);
    }
    struct curl_header *header;
    for (size_t i = 0; curl_easy_header(transfer->curl, "Warning", i, CURLH_HEADER, -1, &header) == CURLHE_OK;
         i++)
        add_warnings(arena, header->value, &response);

    /* Values borrow from the reply, so the arena takes it over. */
    rego_text reply = buffer_text(&transfer->received);
    void **slot = arena_defer(arena, free);
    *slot = transfer->received.bytes;
    transfer->received = (rego_buffer){0};

    response.bytes = reply;
    bool succeeded = response.status / 100 == 2;
    if (succeeded && keep ? !json_decode_paths(arena, reply, keep, &response.body, NULL)
                          : !json_decode(arena, reply, &response.body, NULL))
        response.body = value_undefined();
    if (!succeeded) {
        response.error = describe_refusal(arena, &response, reply);
        response.retry_after_ms = retry_after_ms(transfer);
    }
    return response;
}

int64_t transfer_backoff_ms(const kube_transfer *transfer, unsigned failures, int64_t longest_ms)
{
    int64_t wait = FIRST_BACKOFF_MS;
    for (; failures > 1 && wait < longest_ms; failures--)
        wait += wait / 2;
    wait = wait < longest_ms ? wait : longest_ms;
    int64_t now = budget_now();
    wait -= (int64_t)(text_hash((rego_text){(const char *)&now, sizeof now}) % (uint64_t)(wait / 4 + 1));
    int64_t asked = retry_after_ms(transfer);
    return asked > wait ? asked : wait;
}

void transfer_free(kube_transfer *transfer)
{
    curl_easy_cleanup(transfer->curl);
    curl_slist_free_all(transfer->headers);
    buffer_free(&transfer->received);
    *transfer = (kube_transfer){0};
}
