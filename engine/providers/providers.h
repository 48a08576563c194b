/* engine/providers/providers.h: the sources of answers to ASK_PROVIDER: the Providers themselves, a file that
 * stands in for them, and one run's memory of either. Each ends with the arena that it was made in, and any
 * number of threads may share it until then. */
#ifndef ENGINE_PROVIDERS_PROVIDERS_H
#define ENGINE_PROVIDERS_PROVIDERS_H
#include "engine/inventory/questions.h"

/* client.c */

typedef struct provider_client provider_client;

typedef struct {
    int64_t cache_ns; /* How long an answer is kept; 0 for not at all. */

    /* May be NULL. Hears of each call, on the caller's thread. `failure` is NULL if the Provider answered,
     * and quotes nothing that it sent. */
    void (*called)(void *context, const policy_provider *provider, const char *failure, int64_t duration_ns);
    void *context;
} provider_client_options;

provider_client *provider_client_new(rego_arena *arena, provider_client_options options);

/* The certificate to offer from now on, and its key, in PEM. It copies them. */
void provider_client_set_identity(provider_client *client, rego_text certificate, rego_text key);

/* Soon fails the calls that are under way, and all later ones. */
void provider_client_cancel(provider_client *client);

answer_source provider_client_source(provider_client *client);

/* recorded.c: answers that are written down, as docs/reference/external-data.md describes. */

typedef struct recorded_answers recorded_answers;

/* `otherwise` gets the questions that no file answers. If it is zeroed, each of those is an error, which ends
 * with the `remedy`. */
recorded_answers *recorded_answers_new(rego_arena *arena, answer_source otherwise, const char *remedy);

/* Adds a file's answers, before any thread asks. */
MUST_USE bool recorded_answers_read(recorded_answers *recorded, const char *path,
                                    rego_diagnostics *diagnostics);

answer_source recorded_answers_source(recorded_answers *recorded);

/* remembered.c: for an audit. It puts each question to `source` once, whatever the answer and however many
 * threads ask, and stops calling a Provider that keeps failing. */
answer_source remembered_answers(rego_arena *arena, answer_source source);
#endif
