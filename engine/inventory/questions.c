#include "engine/inventory/questions.h"

#include "engine/kube/resource.h"

typedef enum { QUESTION_UNASKED, QUESTION_OPEN, QUESTION_ANSWERED } question_state;

typedef struct {
    question_state state;
    review_answer answer;
} inquiry_entry;

struct review_inquiry {
    rego_arena arena;
    rego_table entries[QUESTION_KIND_COUNT]; /* By key. */
    VECTOR(review_question) open;
};

review_inquiry *inquiry_new(rego_arena *arena)
{
    review_inquiry *inquiry = ARENA_NEW(arena, review_inquiry);
    arena_adopt(arena, &inquiry->arena);
    for (size_t kind = 0; kind < QUESTION_KIND_COUNT; kind++)
        inquiry->entries[kind].arena = &inquiry->arena;
    return inquiry;
}

const review_answer *inquiry_find(const review_inquiry *inquiry, review_question question)
{
    const inquiry_entry *entry = table_get(&inquiry->entries[question.kind], question.key);
    return entry && entry->state == QUESTION_ANSWERED ? &entry->answer : NULL;
}

const review_answer *inquiry_ask(review_inquiry *inquiry, review_question question)
{
    rego_table *entries = &inquiry->entries[question.kind];
    inquiry_entry *entry = table_get(entries, question.key);
    if (!entry) {
        entry = ARENA_NEW(&inquiry->arena, inquiry_entry);
        *table_slot(entries, question.key) = entry;
    }
    if (entry->state == QUESTION_UNASKED) {
        VECTOR_PUSH(&inquiry->arena, &inquiry->open,
                    {question.kind, text_copy(&inquiry->arena, question.key)});
        entry->state = QUESTION_OPEN;
    }
    return entry->state == QUESTION_ANSWERED ? &entry->answer : NULL;
}

void inquiry_fetch(review_inquiry *inquiry, const review_fetcher *fetcher, int64_t deadline_ns)
{
    const review_question *questions = inquiry->open.items;
    size_t count = inquiry->open.count;
    if (!count)
        return;
    review_answer *answers = ARENA_ZEROED(&inquiry->arena, review_answer, count);
    fetcher->answer(fetcher->context, &inquiry->arena, questions, count, deadline_ns, answers);
    for (size_t i = 0; i < count; i++) {
        assert(value_is_defined(answers[i].value) == !answers[i].error);
        inquiry_entry *entry = table_get(&inquiry->entries[questions[i].kind], questions[i].key);
        *entry = (inquiry_entry){QUESTION_ANSWERED, answers[i]};
    }
    inquiry->open.count = 0;
}

void inquiry_forget_failures(review_inquiry *inquiry)
{
    for (size_t kind = 0; kind < QUESTION_KIND_COUNT; kind++)
        TABLE_EACH(item, &inquiry->entries[kind]) {
            inquiry_entry *entry = item->value;
            if (entry->answer.error)
                *entry = (inquiry_entry){0};
        }
}

/* Asking a cluster. */

static review_answer get_namespace(kube_client *client, rego_arena *arena, rego_text name,
                                   int64_t deadline_ns)
{
    kube_request request = {.path = kube_path(arena, &kube_namespaces, TEXT(""), name), .patience_ms = -1};
    if (deadline_ns)
        request.timeout_ms = later(1, (deadline_ns - budget_now()) / NANOSECONDS_PER_MILLISECOND);
    kube_response response = kube_call(client, arena, &request);
    if (!response.error && response.body.kind == VALUE_OBJECT)
        return (review_answer){.value = response.body};
    return (review_answer){.error = response.error ? response.error
                                                   : "the API server's answer is not a Namespace"};
}

static void answer_from_cluster(void *client, rego_arena *arena, const review_question *questions,
                                size_t count, int64_t deadline_ns, review_answer *answers)
{
    for (size_t i = 0; i < count; i++)
        answers[i] = get_namespace(client, arena, questions[i].key, deadline_ns);
}

review_fetcher cluster_fetcher(kube_client *client)
{
    return (review_fetcher){answer_from_cluster, client};
}
