#include "engine/kube/election.h"

#include "engine/kube/object.h"
#include "engine/kube/resource.h"
#include "engine/object/compose.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    MICROSECOND_DIGITS = 6,
    TURNS_PER_LEASE = 6,
    ELIGIBILITY_POLL_MS = 50,
    RELEASE_TIMEOUT_MS = 2000,
    LONGEST_LEASE_SECONDS = 86400
};

static const kube_resource leases = {.group = "coordination.k8s.io", .version = "v1", .name = "leases"};

struct kube_election {
    kube_client *client;
    kube_election_options options;
    pthread_t thread;
    int stop_signal;
    _Atomic int64_t leading_until_ms;

    rego_arena arena;
    rego_buffer seen_version;
    int64_t seen_at_ms;
};

static int64_t duration_ms(const kube_election *election)
{
    return election->options.duration_seconds * 1000;
}

static kube_response call(kube_election *election, const char *method, const cJSON *body, int64_t timeout_ms)
{
    rego_arena *arena = &election->arena;
    bool creates = strcmp(method, "POST") == 0;
    kube_request request = {
        .method = method,
        .path = kube_path(arena, &leases, text_of(election->options.namespace),
                          text_of(creates ? "" : election->options.name)),
        .body = body ? compose_to_text(arena, body) : TEXT(""),
        .content_type = creates ? NULL : KUBE_MERGE_PATCH,
        .timeout_ms = timeout_ms,
        .patience_ms = -1,
    };
    return kube_call(election->client, arena, &request);
}

static int64_t integer_in(rego_value lease, const char *path, int64_t most)
{
    int64_t integer;
    if (!number_to_integer(value_at(lease, path), &integer) || integer < 0)
        return 0;
    return integer < most ? integer : most;
}

static bool is_ours(const kube_election *election, rego_value lease)
{
    return text_is(value_text_at(lease, "spec.holderIdentity"), election->options.identity);
}

static bool is_available(kube_election *election, rego_value lease)
{
    rego_text version = value_text_at(lease, "metadata.resourceVersion");
    if (!text_equal(version, buffer_text(&election->seen_version))) {
        election->seen_version.length = 0;
        buffer_append(&election->seen_version, version);
        election->seen_at_ms = kube_now_ms();
    }
    int64_t seconds = integer_in(lease, "spec.leaseDurationSeconds", LONGEST_LEASE_SECONDS);
    return is_ours(election, lease) || !value_text_at(lease, "spec.holderIdentity").length ||
           kube_now_ms() - election->seen_at_ms > seconds * 1000;
}

/* Takes or renews `lease`, which is undefined if there is none yet. */
static kube_response claim(kube_election *election, rego_value lease)
{
    cJSON *body;
    if (value_is_defined(lease)) {
        body = compose_patch(&election->arena, value_text_at(lease, "metadata.resourceVersion"), NULL);
    } else {
        body = compose_manifest(&election->arena, "coordination.k8s.io/v1", "Lease");
        compose_string(compose_object(body, "metadata"), "name", election->options.name);
    }
    cJSON *spec = compose_object(body, "spec");
    compose_string(spec, "holderIdentity", election->options.identity);
    compose_integer(spec, "leaseDurationSeconds", election->options.duration_seconds);
    compose_now(spec, "renewTime", MICROSECOND_DIGITS);
    if (!is_ours(election, lease)) {
        compose_now(spec, "acquireTime", MICROSECOND_DIGITS);
        compose_integer(spec, "leaseTransitions",
                        integer_in(lease, "spec.leaseTransitions", INT32_MAX - 1) + value_is_defined(lease));
    }
    return call(election, value_is_defined(lease) ? "PATCH" : "POST", body, duration_ms(election) / 2);
}

/* Returns what went wrong, if anything did. Losing a race is not that. */
static const char *take_turn(kube_election *election)
{
    kube_response response = call(election, "GET", NULL, duration_ms(election) / 2);
    if (response.error && response.status != KUBE_NOT_FOUND)
        return response.error;
    if (!response.error && !is_available(election, response.body)) {
        election->leading_until_ms = 0;
        return NULL;
    }
    int64_t asked_at = kube_now_ms();
    response = claim(election, response.error ? value_undefined() : response.body);
    if (!response.error)
        election->leading_until_ms = asked_at + duration_ms(election) * 2 / 3;
    return response.status == KUBE_CONFLICT ? NULL : response.error;
}

/* If this fails, the Lease lapses by itself. */
static void hand_back(kube_election *election)
{
    if (!atomic_exchange(&election->leading_until_ms, 0))
        return;
    kube_response response = call(election, "GET", NULL, RELEASE_TIMEOUT_MS);
    if (response.error || !is_ours(election, response.body))
        return;
    cJSON *patch =
        compose_patch(&election->arena, value_text_at(response.body, "metadata.resourceVersion"), NULL);
    compose_string(compose_object(patch, "spec"), "holderIdentity", "");
    (void)call(election, "PATCH", patch, RELEASE_TIMEOUT_MS);
}

static void *run(void *context)
{
    kube_election *election = context;
    struct pollfd stop = {.fd = election->stop_signal, .events = POLLIN};
    while (election->options.eligible && !*election->options.eligible)
        if (poll(&stop, 1, ELIGIBILITY_POLL_MS) > 0)
            return NULL;
    bool led = false, failed = false;
    do {
        const char *error = take_turn(election);
        bool leading = kube_election_is_leading(election);
        if (election->options.changed && (leading != led || (error && !failed)))
            election->options.changed(election->options.context, leading, error);
        led = leading;
        failed = error != NULL;
        arena_reset(&election->arena);
    } while (poll(&stop, 1, (int)(duration_ms(election) / TURNS_PER_LEASE)) <= 0);
    hand_back(election);
    return NULL;
}

kube_election *kube_election_start(kube_client *client, const kube_election_options *options)
{
    kube_election *election = heap_allocate(1, sizeof *election);
    election->client = client;
    election->options = *options;
    election->stop_signal = eventfd(0, EFD_CLOEXEC);
    if (election->stop_signal >= 0 && thread_start(&election->thread, run, election) == 0)
        return election;
    if (election->stop_signal >= 0)
        close(election->stop_signal);
    free(election);
    return NULL;
}

bool kube_election_is_leading(const kube_election *election)
{
    return kube_now_ms() < election->leading_until_ms;
}

void kube_election_resign(kube_election *election)
{
    if (!election || election->stop_signal < 0)
        return;
    (void)eventfd_write(election->stop_signal, 1);
    pthread_join(election->thread, NULL);
    close(election->stop_signal);
    election->stop_signal = -1;
}

void kube_election_stop(kube_election *election)
{
    if (!election)
        return;
    kube_election_resign(election);
    buffer_free(&election->seen_version);
    arena_free(&election->arena);
    free(election);
}
