/* engine/inventory/questions.h: what a review needs from outside, and who fetches it.
 *
 * A review never waits on the network. It puts its questions to an inquiry, which gives the answers that it
 * has and notes the rest. The inquiry's owner has those fetched in one batch, and the rules that asked run
 * again. An inquiry belongs to one thread, and may serve many reviews. */
#ifndef ENGINE_INVENTORY_QUESTIONS_H
#define ENGINE_INVENTORY_QUESTIONS_H
#include "engine/kube/client.h"

typedef enum { ASK_NAMESPACE, QUESTION_KIND_COUNT } question_kind;

typedef struct {
    question_kind kind;
    rego_text key; /* Of ASK_NAMESPACE, the name. */
} review_question;

typedef struct {
    rego_value value;
    const char *error; /* NULL, or why there is no value. */
} review_answer;

typedef struct {
    /* Fills in an answer for each question, in the arena. It may block until the deadline, which is on
     * budget_now()'s clock, or 0 for none. */
    void (*answer)(void *context, rego_arena *arena, const review_question *questions, size_t count,
                   int64_t deadline_ns, review_answer *answers);
    void *context;
} review_fetcher;

/* One that asks an API server. It borrows the client, and any number of threads may share it. */
review_fetcher cluster_fetcher(kube_client *client);

typedef struct review_inquiry review_inquiry;

/* It ends with this part of the arena, and so do its answers. Later rewinds of the arena do not touch it. */
review_inquiry *inquiry_new(rego_arena *arena);

/* NULL if there is no answer yet. inquiry_ask() then notes the question, and inquiry_find() does not. */
const review_answer *inquiry_ask(review_inquiry *inquiry, review_question question);
const review_answer *inquiry_find(const review_inquiry *inquiry, review_question question);

/* Has all the noted questions answered, each once. */
void inquiry_fetch(review_inquiry *inquiry, const review_fetcher *fetcher, int64_t deadline_ns);

/* Drops the failed answers, so that their questions are fetched again when they are next asked. */
void inquiry_forget_failures(review_inquiry *inquiry);
#endif
