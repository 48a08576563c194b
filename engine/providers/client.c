/* Calling Providers. Each fetch drives its own calls side by side, on its own thread, so that a slow Provider
 * holds up only those who asked it. */
#include "engine/console/version.h"
#include "engine/providers/providers_private.h"

#include <curl/curl.h>
#include <signal.h>
#include <stdlib.h>

enum {
    KEYS_PER_CALL = 100,
    CALLS_AT_ONCE = 8,
    REPLY_MEBIBYTES = 8,
    IDLE_LIMIT = 16,
    LONGEST_IDLE_SECONDS = 50, /* Load balancers forget a quiet connection after about a minute. */
    POLL_MS = 200,
};

#define NOT_SENT "failed to send external data request: "

struct provider_client {
    provider_client_options options;
    answer_cache cache;
    atomic_bool is_cancelled;

    pthread_mutex_t lock;
    bool has_started; /* libcurl starts with the first call, so a process that makes none pays nothing. */
    rego_buffer certificate, key;
    CURLM *idle[IDLE_LIMIT]; /* Each keeps its connections. */
    size_t idle_count;
};

/* All that one fetch asks of one Provider. */
typedef struct {
    open_questions asked;
    size_t sent;
    const char *outage; /* After a call that got no reply, the rest are not tried. */
} provider_queue;

typedef struct {
    provider_queue *queue;
    open_questions asked;
    const policy_provider *provider;
    int64_t start_ns;
    CURL *curl;        /* NULL while this slot is free. */
    rego_buffer reply; /* On the heap: a budget must not jump out of libcurl. */
    bool is_too_large;
    char problem[CURL_ERROR_SIZE];
} provider_call;

typedef struct {
    provider_client *client;
    rego_arena *arena;
    int64_t deadline_ns;
    VECTOR(provider_queue *) queues;
    CURLM *multi;
    struct curl_slist *headers;
    provider_call calls[CALLS_AT_ONCE];
} provider_fetch;

/* One call. */

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    provider_call *call = context;
    call->is_too_large = size * count > ((size_t)REPLY_MEBIBYTES << 20) - call->reply.length;
    if (call->is_too_large)
        return 0;
    buffer_append(&call->reply, (rego_text){bytes, size * count});
    return size * count;
}

#define SET(option, value) (curl_easy_setopt(call->curl, CURLOPT_##option, value) == CURLE_OK)
#define SET_PEM(option, pem) \
    SET(option, (&(struct curl_blob){(void *)(pem).bytes, (pem).length, CURL_BLOB_COPY}))

static bool set_identity(provider_call *call, provider_client *client)
{
    HOLD_LOCK(&client->lock);
    return !client->key.length ||
           (SET_PEM(SSLCERT_BLOB, client->certificate) && SET_PEM(SSLKEY_BLOB, client->key));
}

static bool set_options(provider_call *call, const provider_fetch *fetch, rego_text body, int64_t timeout_ns)
{
    return SET(URL, call->provider->url) && SET(PROTOCOLS_STR, "https") && SET(PROXY, "") &&
           SET(CAINFO, NULL) && SET(CAPATH, NULL) && SET_PEM(CAINFO_BLOB, call->provider->authorities) &&
           SET(SSLVERSION, (long)CURL_SSLVERSION_TLSv1_3) && set_identity(call, fetch->client) &&
           SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(MAXAGE_CONN, (long)LONGEST_IDLE_SECONDS) &&
           SET(TIMEOUT_MS, (long)later(1, timeout_ns / NANOSECONDS_PER_MILLISECOND)) && SET(NOSIGNAL, 1L) &&
#if CURL_AT_LEAST_VERSION(7, 87, 0)
           SET(QUICK_EXIT, 1L) && /* Or a call that times out would still wait for its DNS lookup. */
#endif
           SET(USERAGENT, "portcullis/" PORTCULLIS_VERSION) && SET(HTTPHEADER, fetch->headers) &&
           SET(POSTFIELDSIZE_LARGE, (curl_off_t)body.length) && SET(POSTFIELDS, body.bytes) &&
           SET(WRITEFUNCTION, receive) && SET(WRITEDATA, call) && SET(ERRORBUFFER, call->problem);
}

static void end_call(const provider_fetch *fetch, provider_call *call)
{
    if (call->curl)
        (void)curl_multi_remove_handle(fetch->multi, call->curl);
    curl_easy_cleanup(call->curl);
    buffer_free(&call->reply);
    *call = (provider_call){0};
}

static void finish_call(const provider_fetch *fetch, provider_call *call, CURLcode code)
{
    rego_arena *arena = fetch->arena;
    provider_client *client = fetch->client;
    const char *failure;
    long status = 0;
    if (code == CURLE_OK && curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &status) == CURLE_OK) {
        failure =
            protocol_read_reply(arena, status, text_copy(arena, buffer_text(&call->reply)), &call->asked);
    } else {
        /* libcurl's own words for a timeout count the milliseconds, so no two would be alike. */
        const char *cause = call->is_too_large
                                ? arena_format(arena, "the reply is larger than %d MiB", REPLY_MEBIBYTES)
                            : code == CURLE_OPERATION_TIMEDOUT       ? "the Provider did not answer in time"
                            : code == CURLE_PEER_FAILED_VERIFICATION ? call->problem
                                                                     : curl_easy_strerror(code);
        failure = call->queue->outage = arena_format(arena, NOT_SENT "%s", cause);
        protocol_fail(&call->asked, failure);
    }
    VECTOR_EACH(answered, &call->asked)
        cache_keep(&client->cache, *answered);
    if (client->options.called && !client->is_cancelled)
        client->options.called(client->options.context, call->provider, failure,
                               budget_now() - call->start_ns);
    end_call(fetch, call);
}

/* Takes the next few of the queue's questions. The slot stays free if no call is made. */
static void start_call(const provider_fetch *fetch, provider_call *call, provider_queue *queue)
{
    size_t count = size_min(KEYS_PER_CALL, queue->asked.count - queue->sent);
    open_questions asked = {queue->asked.items + queue->sent, count, count};
    queue->sent += count;
    const policy_provider *provider = asked.items[0].question->provider;
    int64_t now_ns = budget_now();
    int64_t timeout_ns =
        fetch->deadline_ns ? sooner(provider->timeout_ns, fetch->deadline_ns - now_ns) : provider->timeout_ns;
    if (queue->outage || timeout_ns <= 0) {
        protocol_fail(&asked, queue->outage ? queue->outage : NOT_SENT "the request has no time left");
        return;
    }
    rego_text body = protocol_write_request(fetch->arena, &asked);
    *call = (provider_call){queue, asked, provider, now_ns, .curl = curl_easy_init()};
    if (!call->curl || !set_options(call, fetch, body, timeout_ns) ||
        curl_multi_add_handle(fetch->multi, call->curl) != CURLM_OK)
        finish_call(fetch, call, CURLE_FAILED_INIT);
}

/* One fetch. */

/* The one that has had the fewest turns, so that no Provider waits for all of another's. NULL if none is
 * left. */
static provider_queue *next_queue(const provider_fetch *fetch)
{
    provider_queue *next = NULL;
    VECTOR_EACH(queue, &fetch->queues)
        if ((*queue)->sent < (*queue)->asked.count && (!next || (*queue)->sent < next->sent))
            next = *queue;
    return next;
}

/* Returns whether any call is under way. */
static bool fill_slots(provider_fetch *fetch)
{
    bool is_busy = false;
    for (provider_call *call = fetch->calls; call < fetch->calls + CALLS_AT_ONCE; call++) {
        for (provider_queue *queue; !call->curl && (queue = next_queue(fetch));)
            start_call(fetch, call, queue);
        is_busy |= call->curl != NULL;
    }
    return is_busy;
}

/* Finishes the call that has that handle, or with NULL every call. */
static void finish_calls(provider_fetch *fetch, const CURL *curl, CURLcode code)
{
    for (provider_call *call = fetch->calls; call < fetch->calls + CALLS_AT_ONCE; call++)
        if (call->curl && (!curl || call->curl == curl))
            finish_call(fetch, call, code);
}

static void run_calls(provider_fetch *fetch)
{
    while (fill_slots(fetch)) {
        int count;
        if (fetch->client->is_cancelled ||
            curl_multi_poll(fetch->multi, NULL, 0, POLL_MS, NULL) != CURLM_OK ||
            curl_multi_perform(fetch->multi, &count) != CURLM_OK)
            finish_calls(fetch, NULL, CURLE_ABORTED_BY_CALLBACK);
        for (const CURLMsg *message; (message = curl_multi_info_read(fetch->multi, &count));)
            finish_calls(fetch, message->easy_handle, message->data.result);
        pulse_beat();
    }
}

static void end_fetch(void *resource)
{
    provider_fetch *fetch = resource;
    provider_client *client = fetch->client;
    for (size_t i = 0; i < CALLS_AT_ONCE; i++)
        end_call(fetch, &fetch->calls[i]);
    curl_slist_free_all(fetch->headers);
    pthread_mutex_lock(&client->lock);
    bool is_kept = fetch->multi && client->idle_count < IDLE_LIMIT;
    if (is_kept)
        client->idle[client->idle_count++] = fetch->multi;
    pthread_mutex_unlock(&client->lock);
    if (!is_kept)
        (void)curl_multi_cleanup(fetch->multi);
}

/* False if libcurl cannot start. */
static bool begin_fetch(provider_fetch *fetch)
{
    provider_client *client = fetch->client;
    HOLD_LOCK(&client->lock);
    if (!client->has_started && curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return false;
    client->has_started = true;
    fetch->multi = client->idle_count ? client->idle[--client->idle_count] : curl_multi_init();
    fetch->headers = curl_slist_append(NULL, "Content-Type: application/json");
    return true;
}

static void enqueue(provider_fetch *fetch, open_question asked)
{
    provider_queue *own = NULL;
    VECTOR_EACH(queue, &fetch->queues)
        own = (*queue)->asked.items[0].question->provider == asked.question->provider ? *queue : own;
    if (!own) {
        own = ARENA_NEW(fetch->arena, provider_queue);
        VECTOR_PUSH(fetch->arena, &fetch->queues, own);
    }
    VECTOR_PUSH(fetch->arena, &own->asked, asked);
}

static void answer(void *client, rego_arena *arena, const review_question *questions, size_t count,
                   int64_t deadline_ns, review_answer *answers)
{
    SCRATCH_ARENA(scratch);
    provider_fetch *fetch = ARENA_NEW(scratch, provider_fetch);
    *fetch = (provider_fetch){.client = client, .arena = arena, .deadline_ns = deadline_ns};
    for (size_t i = 0; i < count; i++) {
        open_question asked = {&questions[i], &answers[i]};
        if (!questions[i].provider)
            protocol_fail(&(open_questions){&asked, 1, 1}, PROVIDER_IS_UNKNOWN);
        else if (!cache_find(&fetch->client->cache, arena, asked))
            enqueue(fetch, asked);
    }
    if (!fetch->queues.count)
        return;
    void **slot = arena_defer(scratch, end_fetch);
    *slot = begin_fetch(fetch) ? fetch : NULL;
    if (fetch->multi && fetch->headers && curl_slist_append(fetch->headers, "Expect:"))
        run_calls(fetch);
    else
        VECTOR_EACH(queue, &fetch->queues)
            protocol_fail(&(*queue)->asked, NOT_SENT "libcurl could not start");
}

/* The client. */

static void free_client(void *resource)
{
    provider_client *client = resource;
    while (client->idle_count)
        (void)curl_multi_cleanup(client->idle[--client->idle_count]);
    cache_free(&client->cache);
    buffer_free(&client->certificate);
    buffer_free(&client->key);
    pthread_mutex_destroy(&client->lock);
    if (client->has_started)
        curl_global_cleanup();
}

provider_client *provider_client_new(rego_arena *arena, provider_client_options options)
{
    provider_client *client = ARENA_NEW(arena, provider_client);
    *client = (provider_client){.options = options,
                                .cache = {.lifetime_ns = options.cache_ns, .lock = PTHREAD_MUTEX_INITIALIZER},
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    *arena_defer(arena, free_client) = client;
    /* OpenSSL writes to its sockets in a way that raises this when a peer has gone. */
    (void)signal(SIGPIPE, SIG_IGN);
    return client;
}

void provider_client_set_identity(provider_client *client, rego_text certificate, rego_text key)
{
    HOLD_LOCK(&client->lock);
    client->certificate.length = client->key.length = 0;
    buffer_append(&client->certificate, certificate);
    buffer_append(&client->key, key);
}

void provider_client_cancel(provider_client *client)
{
    client->is_cancelled = true;
}

answer_source provider_client_source(provider_client *client)
{
    return (answer_source){answer, client};
}
