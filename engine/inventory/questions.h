/* engine/inventory/questions.h: what a review or a mutation needs from outside, and who fetches it.
 *
 * Neither waits on the network. It puts its questions to an inquiry, which gives the answers that it has and
 * notes the rest. The inquiry's owner has those fetched in one batch, and whatever asked runs again. An
 * inquiry belongs to one thread, and may serve many reviews. */
#ifndef ENGINE_INVENTORY_QUESTIONS_H
#define ENGINE_INVENTORY_QUESTIONS_H
#include "engine/kube/client.h"
#include "engine/policy/provider.h"

typedef enum { ASK_NAMESPACE, ASK_DEFINITION, ASK_PATH, ASK_PROVIDER, QUESTION_KIND_COUNT } question_kind;

typedef struct {
    question_kind kind;
    /* The name of a Namespace or a CustomResourceDefinition, an API server's path, or a Provider's key. */
    rego_text key;

    rego_text provider_name;
    const policy_provider *provider; /* NULL if the set has none of that name. It outlives the inquiry. */
} review_question;

/* The `failure` for a Provider that does not exist, in Gatekeeper's words. */
#define PROVIDER_IS_UNKNOWN "key is not found in provider cache"

typedef struct {
    /* From a Provider, an array of its items for the key, as it wrote them. There may be none. */
    rego_value value;
    const char *error; /* NULL, or why there is no value. */

    /* How the call to a Provider went. One that failed is still an answer, since policies can handle it. */
    const char *failure;
    long status; /* HTTP's, also of a path that is in error; or 0 if there was no usable reply. */
    bool is_idempotent;
} review_answer;

typedef struct {
    /* Fills in an answer for each question, in the arena. It may block until the deadline, which is on
     * budget_now()'s clock, or 0 for none. Any number of threads may call it at once. */
    void (*answer)(void *context, rego_arena *arena, const review_question *questions, size_t count,
                   int64_t deadline_ns, review_answer *answers);
    void *context;
} answer_source;

/* A kind of question whose source is zeroed is never asked. */
typedef struct {
    answer_source sources[QUESTION_KIND_COUNT];
} review_fetcher;

/* One that asks an API server, and `providers`. It borrows the client, which may be NULL. */
review_fetcher fetcher_new(kube_client *client, answer_source providers);

/* Text that two questions share only if they have one answer. It is valid until the buffer next changes. */
rego_text question_identity(rego_buffer *buffer, const review_question *question);

typedef struct review_inquiry review_inquiry;

/* It ends with this part of the arena, and so do its answers. Later rewinds of the arena do not touch it. */
review_inquiry *inquiry_new(rego_arena *arena, const review_fetcher *fetcher);

/* Whether it has a source for such questions. Accepts NULL. */
bool inquiry_takes(const review_inquiry *inquiry, question_kind kind);

/* NULL if there is no answer yet. inquiry_ask() then notes the question, which must be of a kind that the
 * inquiry takes, and inquiry_find() does not. */
const review_answer *inquiry_ask(review_inquiry *inquiry, review_question question);
const review_answer *inquiry_find(review_inquiry *inquiry, review_question question);

/* Whether any of that kind has been noted, and not yet fetched. */
bool inquiry_awaits(const review_inquiry *inquiry, question_kind kind);

/* Has all the noted questions answered, each once. */
void inquiry_fetch(review_inquiry *inquiry, int64_t deadline_ns);

/* Drops the answers that are errors, so that their questions are fetched again when they are next asked. */
void inquiry_forget_failures(review_inquiry *inquiry);
#endif
