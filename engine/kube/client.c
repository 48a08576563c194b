#include "engine/kube/client.h"

#include "engine/files/descriptors.h"
#include "engine/kube/proxy.h"
#include "engine/kube/transfer.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>

enum { DEFAULT_PATIENCE_MS = 5000, LONGEST_BACKOFF_MS = 2000, NAP_MS = 50, IDLE_LIMIT = 8 };
enum { INVITED_RETRY_LIMIT = 10 }; /* kubectl's. */

static const char *url_part(rego_arena *arena, CURLU *url, CURLUPart part, unsigned flags)
{
    char *found = NULL;
    if (curl_url_get(url, part, &found, flags) != CURLUE_OK)
        return NULL;
    const char *copy = text_to_string(arena, text_of(found));
    curl_free(found);
    return copy;
}

static bool read_address(kube_client *client, CURLU *url)
{
    rego_arena *arena = &client->arena;
    if (curl_url_set(url, CURLUPART_URL, client->config.server, 0) != CURLUE_OK)
        return false;
    const char *scheme = url_part(arena, url, CURLUPART_SCHEME, 0);
    const char *host = url_part(arena, url, CURLUPART_HOST, 0);
    const char *port = url_part(arena, url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    const char *path = url_part(arena, url, CURLUPART_PATH, 0);
    if (!scheme || !host || !port || !path)
        return false;
    server_address server = {scheme, host, port};
    client->loopback = address_is_loopback(arena, server);
    client->proxy = proxy_choose(arena, server, client->config.proxy);
    client->base_url = client->config.server;
    if (!client->config.tls_server_name)
        return true;
    client->base_url = arena_format(arena, "%s://%s:%s%s", scheme, client->config.tls_server_name, port,
                                    strcmp(path, "/") == 0 ? "" : path);
    client->connect_to = curl_slist_append(NULL, arena_format(arena, "::%s:%s", host, port));
    return client->connect_to != NULL;
}

kube_client *kube_client_new(kube_options options, rego_diagnostics *diagnostics)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "libcurl could not start");
        return NULL;
    }
    /* OpenSSL writes to its sockets in a way that raises this when a peer has gone. */
    (void)signal(SIGPIPE, SIG_IGN);

    kube_client *client = heap_allocate(1, sizeof *client);
    client->connection_limit = descriptors_share(true).watching;
    pthread_mutex_init(&client->credentials_lock, NULL);
    pthread_mutex_init(&client->idle_lock, NULL);
    if (kube_config_load(&client->arena, options, &client->config, diagnostics)) {
        CURLU *url = curl_url();
        bool understood = url && read_address(client, url);
        curl_url_cleanup(url);
        if (understood)
            return client;
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0},
                        "the cluster's server, \"%s\", is not a URL", client->config.server);
    }
    kube_client_free(client);
    return NULL;
}

void kube_client_cancel(kube_client *client)
{
    client->cancelled = true;
}

static void discard_transfer(void *transfer)
{
    transfer_free(transfer);
    free(transfer);
}

void kube_client_free(kube_client *client)
{
    if (!client)
        return;
    VECTOR_EACH(transfer, &client->idle)
        discard_transfer(*transfer);
    free((void *)client->idle.items);
    curl_slist_free_all(client->connect_to);
    pthread_mutex_destroy(&client->credentials_lock);
    pthread_mutex_destroy(&client->idle_lock);
    arena_free(&client->credentials_arena);
    arena_free(&client->arena);
    free(client);
    curl_global_cleanup();
}

const char *kube_client_server(const kube_client *client)
{
    return client->config.server;
}

const char *kube_client_namespace(const kube_client *client)
{
    return client->config.namespace;
}

static kube_transfer *take_transfer(kube_client *client)
{
    pthread_mutex_lock(&client->idle_lock);
    kube_transfer *transfer = client->idle.count ? client->idle.items[--client->idle.count] : NULL;
    pthread_mutex_unlock(&client->idle_lock);
    return transfer ? transfer : heap_allocate(1, sizeof *transfer);
}

static void return_transfer(kube_client *client, kube_transfer *transfer)
{
    pthread_mutex_lock(&client->idle_lock);
    bool kept = client->idle.count < IDLE_LIMIT;
    if (kept)
        VECTOR_PUSH(NULL, &client->idle, transfer);
    pthread_mutex_unlock(&client->idle_lock);
    if (!kept)
        discard_transfer(transfer);
}

static bool is_worth_retrying(const kube_request *request, const kube_transfer *transfer, CURLcode code,
                              long status)
{
    if (transfer->refused || code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
        code == CURLE_SSL_CACERT_BADFILE)
        return false;
    if (status == KUBE_TOO_MANY_REQUESTS || code == CURLE_COULDNT_CONNECT)
        return true;
    bool reads = !request->method || strcmp(request->method, "GET") == 0;
    return reads && (status == KUBE_UNREACHABLE || status / 100 == 5);
}

kube_response kube_call(kube_client *client, rego_arena *arena, const kube_request *request)
{
    int64_t give_up = kube_now_ms() + (request->patience_ms ? request->patience_ms : DEFAULT_PATIENCE_MS);
    void **held = arena_defer(arena, discard_transfer);
    kube_transfer *transfer = *held = take_transfer(client);
    arena_mark start = arena_save(arena);
    bool signed_in_again = false;
    unsigned invitations = 0;
    kube_response response;
    for (unsigned attempt = 1;; attempt++) {
        pulse_beat();
        bool prepared = transfer_prepare(transfer, client, request);
        CURLcode code = prepared ? curl_easy_perform(transfer->curl) : CURLE_FAILED_INIT;
        response = transfer_finish(transfer, client, arena, code, request->keep);
        if (response.status == KUBE_UNAUTHORIZED && !signed_in_again) {
            signed_in_again = true;
        } else {
            int64_t resume = kube_now_ms() + transfer_backoff_ms(transfer, attempt, LONGEST_BACKOFF_MS);
            bool is_invited =
                response.retry_after_ms && request->patience_ms >= 0 && invitations++ < INVITED_RETRY_LIMIT;
            if (!is_worth_retrying(request, transfer, code, response.status) ||
                (resume > give_up && !is_invited))
                break;
            pulse_rest((resume - kube_now_ms()) * NANOSECONDS_PER_MILLISECOND);
            while (!client->cancelled && kube_now_ms() < resume)
                poll(NULL, 0, NAP_MS);
        }
        arena_rewind(arena, start);
    }
    *held = NULL;
    return_transfer(client, transfer);
    return response;
}

/* The API server reads an apply as YAML, which refuses these characters or takes them for line breaks. */
static rego_text escape_for_yaml(rego_arena *arena, rego_text json)
{
    rego_buffer out = {.arena = arena};
    for (size_t offset = 0; offset < json.length;) {
        int32_t character = utf8_next(json, &offset);
        if ((character >= 0x7F && character <= 0x9F) || character == 0x2028 || character == 0x2029 ||
            character == 0xFEFF || character == 0xFFFE || character == 0xFFFF)
            buffer_format(&out, "\\u%04x", (unsigned)character);
        else
            utf8_append(&out, character);
    }
    return buffer_text(&out);
}

kube_request kube_apply_request(rego_arena *arena, const char *path, rego_text body)
{
    return (kube_request){.method = "PATCH",
                          .path = arena_format(arena, "%s?fieldManager=portcullis&force=true", path),
                          .body = escape_for_yaml(arena, body),
                          .content_type = KUBE_APPLY_PATCH};
}

kube_response kube_patch(kube_client *client, rego_arena *arena, const char *path, rego_text body)
{
    kube_request request = {.method = "PATCH", .path = path, .body = body, .content_type = KUBE_MERGE_PATCH};
    return kube_call(client, arena, &request);
}
