#include "engine/files/files.h"
#include "engine/providers/providers_private.h"

enum { HTTP_OK = 200 };

typedef struct {
    rego_table items;    /* Of value_vector, by key. */
    const char *failure; /* Its systemError, which goes for every key. */
} recorded_provider;

struct recorded_answers {
    rego_arena *arena;
    answer_source otherwise;
    const char *remedy;
    rego_table providers;
    rego_diagnostics *diagnostics; /* While a file is read. */
};

recorded_answers *recorded_answers_new(rego_arena *arena, answer_source otherwise, const char *remedy)
{
    recorded_answers *recorded = ARENA_NEW(arena, recorded_answers);
    *recorded = (recorded_answers){arena, otherwise, remedy, .providers.arena = arena};
    return recorded;
}

/* Reading. */

static bool expect(const recorded_answers *recorded, bool holds, const document_node *node,
                   const char *problem)
{
    if (!holds)
        diagnostics_add(recorded->diagnostics, SEVERITY_ERROR, NULL, node_key_location(node), "%s", problem);
    return holds;
}

static bool has_only(const recorded_answers *recorded, const document_node *node, const char *const *fields,
                     const char *problem)
{
    bool holds = expect(recorded, node->value.kind == VALUE_OBJECT, node, problem);
    for (size_t i = 0; holds && i < node->value.length; i++)
        holds = expect(recorded, words_include(fields, value_text(value_key_at(node->value, i))),
                       node_at(node, i), problem);
    return holds;
}

static void read_item(const recorded_answers *recorded, recorded_provider *provider,
                      const document_node *node)
{
    static const char problem[] =
        "an item has a `key`, which is a string, and a `value` or an `error`, which is one too";
    rego_value key = value_field(node->value, "key"), error = value_field(node->value, "error");
    if (!has_only(recorded, node, WORDS("key", "value", "error"), problem) ||
        !expect(recorded,
                key.kind == VALUE_STRING && (error.kind <= VALUE_NULL || error.kind == VALUE_STRING), node,
                problem))
        return;
    void **slot = table_slot(&provider->items, value_text(key));
    if (!*slot)
        *slot = ARENA_NEW(recorded->arena, value_vector);
    VECTOR_PUSH(recorded->arena, (value_vector *)*slot, node->value);
}

static void read_provider(recorded_answers *recorded, rego_text name, const document_node *node)
{
    static const char problem[] =
        "a Provider's answers are `items`, which is a list, or a `systemError`, which is a string";
    const document_node *items = node_field(node, "items");
    rego_text failure = value_text_at(node->value, "systemError");
    if (!has_only(recorded, node, WORDS("items", "systemError"), problem) ||
        !expect(recorded, node_value(items).kind == VALUE_ARRAY || (failure.length && !items), node, problem))
        return;
    void **slot = table_slot(&recorded->providers, name);
    if (!*slot)
        *slot = arena_copy(recorded->arena, &(recorded_provider){.items.arena = recorded->arena}, 1,
                           sizeof(recorded_provider));
    recorded_provider *provider = *slot;
    if (failure.length)
        provider->failure = text_to_string(recorded->arena, failure);
    for (size_t i = 0; node_at(items, i); i++)
        read_item(recorded, provider, node_at(items, i));
}

static bool read_document(void *context, const rego_document *document)
{
    recorded_answers *recorded = context;
    const document_node *node = document->node;
    if (expect(recorded, node->value.kind == VALUE_OBJECT, node,
               "answers are a mapping from each Provider's name"))
        for (size_t i = 0; i < node->value.length; i++)
            read_provider(recorded, value_text(value_key_at(node->value, i)), node_at(node, i));
    return true;
}

bool recorded_answers_read(recorded_answers *recorded, const char *path, rego_diagnostics *diagnostics)
{
    size_t errors_before = diagnostics->error_count;
    recorded->diagnostics = diagnostics;
    document_reader reader = {.arena = recorded->arena,
                              .positions = true,
                              .diagnostics = diagnostics,
                              .visit = read_document,
                              .context = recorded};
    return files_read_documents(path, &reader) && diagnostics->error_count == errors_before;
}

/* Answering. */

static bool find_answer(const recorded_answers *recorded, const review_question *question,
                        review_answer *answer)
{
    const recorded_provider *provider = table_get(&recorded->providers, question->provider_name);
    const value_vector *items = provider ? table_get(&provider->items, question->key) : NULL;
    if (!items && !(provider && provider->failure))
        return false;
    *answer =
        (review_answer){.value = items ? value_array(items->items, items->count) : value_empty(VALUE_ARRAY),
                        .failure = provider->failure,
                        .status = HTTP_OK,
                        .is_idempotent = true};
    return true;
}

static void answer(void *context, rego_arena *arena, const review_question *questions, size_t count,
                   int64_t deadline_ns, review_answer *answers)
{
    const recorded_answers *recorded = context;
    VECTOR(review_question) rest = {0};
    for (size_t i = 0; i < count; i++)
        if (!find_answer(recorded, &questions[i], &answers[i]))
            VECTOR_PUSH(arena, &rest, questions[i]);
    review_answer *fetched = ARENA_ZEROED(arena, review_answer, rest.count);
    const answer_source *otherwise = &recorded->otherwise;
    if (rest.count && otherwise->answer)
        otherwise->answer(otherwise->context, arena, rest.items, rest.count, deadline_ns, fetched);
    for (size_t i = 0; i < count; i++)
        if (!value_is_defined(answers[i].value))
            answers[i] = otherwise->answer ? *fetched++ : (review_answer){.error = recorded->remedy};
}

answer_source recorded_answers_source(recorded_answers *recorded)
{
    return (answer_source){answer, recorded};
}
