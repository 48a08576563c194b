#include "engine/providers/providers_private.h"

/* Otherwise an audit of many different keys would wait out the timeout for each page of objects. */
enum { OUTAGES_BORNE = 3 };

typedef struct {
    unsigned count; /* Of fetches in a row that got no usable reply. */
    uint64_t last_fetch;
    review_answer answer;
} provider_outages;

typedef struct {
    answer_source source;
    pthread_mutex_t lock; /* Held for a whole fetch, so that no two threads ask the same. */
    rego_arena arena;
    rego_table answers; /* By the question's identity. */
    rego_table outages; /* By the identity of a question with no key. */
    rego_buffer identity;
    uint64_t fetch_count;
} answer_memory;

static provider_outages *outages_of(answer_memory *memory, review_question question)
{
    question.key = TEXT("");
    void **slot = table_slot(&memory->outages, question_identity(&memory->identity, &question));
    if (!*slot)
        *slot = ARENA_NEW(&memory->arena, provider_outages);
    return *slot;
}

static void remember(answer_memory *memory, const review_question *question, review_answer *answer)
{
    *table_slot(&memory->answers, question_identity(&memory->identity, question)) = answer;
    provider_outages *outages = outages_of(memory, *question);
    if (answer->status || !answer->failure)
        outages->count = 0;
    else if (outages->last_fetch != memory->fetch_count)
        *outages = (provider_outages){outages->count + 1, memory->fetch_count, *answer};
}

static const review_answer *recall(answer_memory *memory, const review_question *question)
{
    const review_answer *answer = table_get(&memory->answers, question_identity(&memory->identity, question));
    const provider_outages *outages = answer ? NULL : outages_of(memory, *question);
    return outages && outages->count >= OUTAGES_BORNE ? &outages->answer : answer;
}

/* The answers live in the memory's arena, which outlasts the caller's. */
static void answer(void *context, rego_arena *arena, const review_question *questions, size_t count,
                   int64_t deadline_ns, review_answer *answers)
{
    answer_memory *memory = context;
    HOLD_LOCK(&memory->lock);
    VECTOR(review_question) fresh = {0};
    for (size_t i = 0; i < count; i++)
        if (!recall(memory, &questions[i]))
            VECTOR_PUSH(arena, &fresh, questions[i]);
    review_answer *fetched = ARENA_ZEROED(&memory->arena, review_answer, fresh.count);
    if (fresh.count)
        memory->source.answer(memory->source.context, &memory->arena, fresh.items, fresh.count, deadline_ns,
                              fetched);
    memory->fetch_count++;
    for (size_t i = 0; i < fresh.count; i++)
        remember(memory, &fresh.items[i], &fetched[i]);
    for (size_t i = 0; i < count; i++)
        answers[i] = *recall(memory, &questions[i]);
}

answer_source remembered_answers(rego_arena *arena, answer_source source)
{
    if (!source.answer)
        return source;
    answer_memory *memory = ARENA_NEW(arena, answer_memory);
    *memory = (answer_memory){.source = source, .lock = PTHREAD_MUTEX_INITIALIZER};
    memory->answers.arena = memory->outages.arena = memory->identity.arena = &memory->arena;
    arena_adopt(arena, &memory->arena);
    return (answer_source){answer, memory};
}
