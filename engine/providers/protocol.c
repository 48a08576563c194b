#include "engine/object/compose.h"
#include "engine/providers/providers_private.h"

enum { SYSTEM_ERROR_BYTES = 4096 };

rego_text protocol_write_request(rego_arena *arena, const open_questions *asked)
{
    cJSON *request = compose_manifest(arena, "externaldata.gatekeeper.sh/v1beta1", "ProviderRequest");
    cJSON *keys = compose_array(compose_object(request, "request"), "keys");
    VECTOR_EACH(each, asked)
        compose_text(keys, NULL, each->question->key);
    return compose_to_text(arena, request);
}

void protocol_fail(const open_questions *asked, const char *failure)
{
    VECTOR_EACH(each, asked)
        *each->answer = (review_answer){.value = value_empty(VALUE_ARRAY), .failure = failure};
}

static bool is_absent_or(rego_value object, const char *name, value_kind kind)
{
    value_kind found = value_field(object, name).kind;
    return found <= VALUE_NULL || found == kind;
}

static const char *check_shape(rego_value response)
{
    if (response.kind != VALUE_OBJECT)
        return "it has no `response`";
    if (!is_absent_or(response, "items", VALUE_ARRAY) ||
        !is_absent_or(response, "systemError", VALUE_STRING) ||
        !is_absent_or(response, "idempotent", VALUE_BOOLEAN))
        return "`items`, `systemError` or `idempotent` is of the wrong type";
    rego_value items = value_field(response, "items");
    for (size_t i = 0; i < value_count(items); i++)
        if (items.items[i].kind != VALUE_OBJECT || !is_absent_or(items.items[i], "key", VALUE_STRING) ||
            !is_absent_or(items.items[i], "error", VALUE_STRING))
            return "an item is no object, or its `key` or `error` is no string";
    return NULL;
}

/* A Provider may leave a key out. But if it also answers one that was not asked, it has probably respelt the
 * key, and whatever it says of that must not get lost. */
static const char *deal_items(rego_arena *arena, rego_value items, const open_questions *asked)
{
    rego_table by_key = {.arena = arena};
    value_vector *lists = ARENA_ZEROED(arena, value_vector, asked->count);
    for (size_t i = 0; i < asked->count; i++)
        *table_slot(&by_key, asked->items[i].question->key) = &lists[i];
    bool has_stray = false;
    for (size_t i = 0; i < value_count(items); i++) {
        value_vector *list = table_get(&by_key, value_text_at(items.items[i], "key"));
        has_stray |= !list;
        if (list)
            VECTOR_PUSH(arena, list, items.items[i]);
    }
    for (size_t i = 0; i < asked->count; i++) {
        if (has_stray && !lists[i].count)
            return "it answers a key that was not asked, and leaves out one that was";
        asked->items[i].answer->value = value_array(lists[i].items, lists[i].count);
    }
    return NULL;
}

const char *protocol_read_reply(rego_arena *arena, long status, rego_text body, const open_questions *asked)
{
    const char *refusal = status / 100 == 2
                              ? NULL
                              : arena_format(arena, "the Provider answered with HTTP status %ld%s", status,
                                             status / 100 == 3 ? ", and no redirect is followed" : "");
    rego_value reply = value_undefined();
    const char *problem = json_decode(arena, body, &reply, NULL) ? check_shape(value_field(reply, "response"))
                                                                 : "it is not JSON";
    if (!problem)
        problem = deal_items(arena, value_at(reply, "response.items"), asked);
    if (problem) {
        problem = refusal ? refusal
                          : arena_format(arena, "failed to unmarshal external data response: %s", problem);
        protocol_fail(asked, problem);
        return problem;
    }
    rego_text system_error = utf8_truncate(value_text_at(reply, "response.systemError"), SYSTEM_ERROR_BYTES);
    const char *failure = system_error.length ? text_to_string(arena, system_error) : refusal;
    VECTOR_EACH(each, asked) {
        each->answer->failure = failure;
        each->answer->status = status;
        each->answer->is_idempotent = value_is_true(value_at(reply, "response.idempotent"));
    }
    return refusal || !failure ? refusal : "the Provider answered with a systemError";
}
