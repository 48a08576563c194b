/* engine/providers/providers_private.h: the parts of a provider_client. */
#ifndef ENGINE_PROVIDERS_PROVIDERS_PRIVATE_H
#define ENGINE_PROVIDERS_PROVIDERS_PRIVATE_H
#include "engine/providers/providers.h"

#include <pthread.h>

/* One question, and where its answer goes. */
typedef struct {
    const review_question *question;
    review_answer *answer;
} open_question;

typedef VECTOR(open_question) open_questions;

/* protocol.c: Gatekeeper's ProviderRequest and ProviderResponse. The questions are for one Provider. */

rego_text protocol_write_request(rego_arena *arena, const open_questions *asked);

/* Answers each question, borrowing from the body. Returns NULL, or what is wrong, in words that quote none of
 * the reply. */
const char *protocol_read_reply(rego_arena *arena, long status, rego_text body, const open_questions *asked);

/* Answers each question with that failure. */
void protocol_fail(const open_questions *asked, const char *failure);

/* cache.c: recent answers that are no failure and hold no error. Threads share it. */

typedef struct {
    int64_t lifetime_ns;
    pthread_mutex_t lock;
    rego_table entries; /* By the question's identity. */
    size_t bytes;
    int64_t sweep_due_ns;
} answer_cache;

/* False if it has none. The answer lives in the arena. */
bool cache_find(answer_cache *cache, rego_arena *arena, open_question asked);
void cache_keep(answer_cache *cache, open_question answered);
void cache_free(answer_cache *cache);
#endif
