#include "engine/inventory/questions.h"

#include "engine/kube/resource.h"

typedef enum { QUESTION_UNASKED, QUESTION_OPEN, QUESTION_ANSWERED } question_state;

typedef struct {
    question_state state;
    review_answer answer;
} inquiry_entry;

struct review_inquiry {
    rego_arena arena;
    review_fetcher fetcher;
    rego_table entries; /* By identity. */
    rego_buffer identity;
    VECTOR(review_question) open[QUESTION_KIND_COUNT];
};

rego_text question_identity(rego_buffer *buffer, const review_question *question)
{
    uint64_t head[] = {question->kind, question->provider ? question->provider->identity : 0,
                       question->provider_name.length};
    buffer->length = 0;
    buffer_append(buffer, (rego_text){(const char *)head, sizeof head});
    buffer_append(buffer, question->provider_name);
    buffer_append(buffer, question->key);
    return buffer_text(buffer);
}

review_inquiry *inquiry_new(rego_arena *arena, const review_fetcher *fetcher)
{
    review_inquiry *inquiry = ARENA_NEW(arena, review_inquiry);
    arena_adopt(arena, &inquiry->arena);
    inquiry->fetcher = *fetcher;
    inquiry->entries.arena = inquiry->identity.arena = &inquiry->arena;
    return inquiry;
}

bool inquiry_takes(const review_inquiry *inquiry, question_kind kind)
{
    return inquiry && inquiry->fetcher.sources[kind].answer;
}

static inquiry_entry *find_entry(review_inquiry *inquiry, const review_question *question)
{
    return inquiry->entries.count
               ? table_get(&inquiry->entries, question_identity(&inquiry->identity, question))
               : NULL;
}

const review_answer *inquiry_find(review_inquiry *inquiry, review_question question)
{
    const inquiry_entry *entry = find_entry(inquiry, &question);
    return entry && entry->state == QUESTION_ANSWERED ? &entry->answer : NULL;
}

const review_answer *inquiry_ask(review_inquiry *inquiry, review_question question)
{
    assert(inquiry_takes(inquiry, question.kind));
    rego_arena *arena = &inquiry->arena;
    inquiry_entry *entry = find_entry(inquiry, &question);
    if (!entry) {
        entry = ARENA_NEW(arena, inquiry_entry);
        *table_slot(&inquiry->entries, question_identity(&inquiry->identity, &question)) = entry;
    }
    if (entry->state == QUESTION_UNASKED) {
        question.key = text_copy(arena, question.key);
        question.provider_name = text_copy(arena, question.provider_name);
        VECTOR_PUSH(arena, &inquiry->open[question.kind], question);
        entry->state = QUESTION_OPEN;
    }
    return entry->state == QUESTION_ANSWERED ? &entry->answer : NULL;
}

bool inquiry_awaits(const review_inquiry *inquiry, question_kind kind)
{
    return inquiry->open[kind].count > 0;
}

void inquiry_fetch(review_inquiry *inquiry, int64_t deadline_ns)
{
    for (size_t kind = 0; kind < QUESTION_KIND_COUNT; kind++) {
        const answer_source *source = &inquiry->fetcher.sources[kind];
        const review_question *questions = inquiry->open[kind].items;
        size_t count = inquiry->open[kind].count;
        if (!count)
            continue;
        review_answer *answers = ARENA_ZEROED(&inquiry->arena, review_answer, count);
        source->answer(source->context, &inquiry->arena, questions, count, deadline_ns, answers);
        for (size_t i = 0; i < count; i++) {
            assert(value_is_defined(answers[i].value) == !answers[i].error);
            *find_entry(inquiry, &questions[i]) = (inquiry_entry){QUESTION_ANSWERED, answers[i]};
        }
        inquiry->open[kind].count = 0;
    }
}

void inquiry_forget_failures(review_inquiry *inquiry)
{
    TABLE_EACH(item, &inquiry->entries) {
        inquiry_entry *entry = item->value;
        if (entry->answer.error)
            *entry = (inquiry_entry){0};
    }
}

/* Asking a cluster. */

static review_answer get_object(kube_client *client, rego_arena *arena, const review_question *question,
                                int64_t deadline_ns)
{
    const kube_resource *resource = question->kind == ASK_NAMESPACE ? &kube_namespaces : &kube_definitions;
    kube_request request = {.path = kube_path(arena, resource, TEXT(""), question->key), .patience_ms = -1};
    if (question->kind == ASK_PATH)
        request.path = text_to_string(arena, question->key);
    if (deadline_ns)
        request.timeout_ms = later(1, (deadline_ns - budget_now()) / NANOSECONDS_PER_MILLISECOND);
    kube_response response = kube_call(client, arena, &request);
    if (!response.error && response.body.kind == VALUE_OBJECT)
        return (review_answer){.value = response.body};
    return (review_answer){.error = response.error ? response.error : "the API server's answer is no object",
                           .status = response.status};
}

static void answer_from_cluster(void *client, rego_arena *arena, const review_question *questions,
                                size_t count, int64_t deadline_ns, review_answer *answers)
{
    for (size_t i = 0; i < count; i++)
        answers[i] = get_object(client, arena, &questions[i], deadline_ns);
}

review_fetcher fetcher_new(kube_client *client, answer_source providers)
{
    answer_source cluster = {client ? answer_from_cluster : NULL, client};
    return (review_fetcher){{[ASK_NAMESPACE] = cluster,
                             [ASK_DEFINITION] = cluster,
                             [ASK_PATH] = cluster,
                             [ASK_PROVIDER] = providers}};
}
