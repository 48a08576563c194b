/* engine/kube/transfer.h: one HTTP exchange on libcurl, which blocking calls and informers both drive.
 * Private to engine/kube. A transfer belongs to one thread at a time. */
#ifndef ENGINE_KUBE_TRANSFER_H
#define ENGINE_KUBE_TRANSFER_H
#include "engine/kube/credentials.h"

#include <curl/curl.h>
#include <pthread.h>

/* Zeroed, it is ready. It can be used again, and then keeps its connection. */
typedef struct {
    CURL *curl;
    struct curl_slist *headers;
    rego_buffer received; /* On the heap: a budget must not jump out of libcurl. */
    bool refused;         /* By us, before or while it ran, for the reason in `problem`. */
    char problem[4 * CURL_ERROR_SIZE];
} kube_transfer;

struct kube_client {
    rego_arena arena;
    kube_config config;
    const char *base_url;          /* Under the name that the certificate must have. */
    struct curl_slist *connect_to; /* Where that name really is. */
    const char *proxy;             /* Empty for none. */
    bool loopback;
    atomic_bool cancelled;

    size_t connection_limit;        /* For the lists and watches of all informers, which have one each. */
    atomic_size_t connection_count; /* Of those under way. */
    atomic_size_t watch_count;
    atomic_size_t informer_count;

    pthread_mutex_t credentials_lock;
    rego_arena credentials_arena;
    kube_credentials credentials;

    pthread_mutex_t idle_lock;
    VECTOR(kube_transfer *) idle;
};

/* Borrows the request's body until the transfer ends. After false, go straight to transfer_finish(). */
MUST_USE bool transfer_prepare(kube_transfer *transfer, kube_client *client, const kube_request *request);

/* The HTTP status so far; 0 until there is one. */
long transfer_status(const kube_transfer *transfer);

/* What came of it. After a 401 the next transfer fetches the credentials afresh. */
kube_response transfer_finish(kube_transfer *transfer, kube_client *client, rego_arena *arena, CURLcode code,
                              const rego_paths *keep);

/* How long to wait after that many failures in a row: growing, jittered, and at least its Retry-After. */
int64_t transfer_backoff_ms(const kube_transfer *transfer, unsigned failures, int64_t longest_ms);

void transfer_free(kube_transfer *transfer);

#endif
