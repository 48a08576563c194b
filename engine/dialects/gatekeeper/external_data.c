#include "engine/dialects/gatekeeper/external_data.h"

/* Gatekeeper's `status_code`s. */
enum { STATUS_OK = 200, STATUS_UNKNOWN_PROVIDER = 400, STATUS_NO_REPLY = 500, SHOWN_BYTES = 200 };

typedef struct {
    value_vector responses, errors;
    const review_answer *failed; /* The first whose call did. */
    long status;
} gathered_answers;

static void gather(rego_arena *arena, gathered_answers *all, rego_value key, review_answer answer)
{
    if (answer.failure && !all->failed)
        all->failed = arena_copy(arena, &answer, 1, sizeof answer);
    all->status = answer.status;
    for (size_t i = 0; i < answer.value.length; i++) {
        rego_value error = value_field(answer.value.items[i], "error");
        rego_value value = value_field(answer.value.items[i], "value");
        bool is_error = value_text(error).length > 0;
        rego_value pair[] = {key, is_error ? error : value_is_defined(value) ? value : value_null()};
        value_vector *pairs = is_error ? &all->errors : &all->responses;
        VECTOR_PUSH(arena, pairs,
                    value_array(arena_copy(arena, pair, COUNT_OF(pair), sizeof *pair), COUNT_OF(pair)));
    }
}

/* With no reply at all the lists are null, as in Gatekeeper. */
static rego_value make_result(rego_arena *arena, const gathered_answers *all)
{
    const review_answer *failed = all->failed;
    long status = failed ? failed->status : all->status;
    bool is_silent = !status && !all->responses.count && !all->errors.count;
    if (failed && !status)
        status = strcmp(failed->failure, PROVIDER_IS_UNKNOWN) ? STATUS_NO_REPLY : STATUS_UNKNOWN_PROVIDER;
    rego_member members[] = {
        {VALUE_TEXT("errors"), is_silent ? value_null() : value_array(all->errors.items, all->errors.count)},
        {VALUE_TEXT("responses"),
         is_silent ? value_null() : value_array(all->responses.items, all->responses.count)},
        {VALUE_TEXT("status_code"), value_integer(status)},
        {VALUE_TEXT("system_error"), value_string(text_of(failed ? failed->failure : ""))}};
    return value_sorted_object(arena_copy(arena, members, COUNT_OF(members), sizeof *members),
                               COUNT_OF(members));
}

/* A Provider's own words may well quote a key. */
static const char *describe(const rule_call *call, rego_text provider, rego_value keys, const char *cause)
{
    bool is_secret = call->secrets && secrets_are_in(call->secrets, keys);
    rego_text shown = json_encode(call->arena, secrets_mask(call->secrets, keys));
    return arena_format(call->arena, "external_data: the Provider %.*s, asked for %.*s: %s",
                        TEXT_ARGUMENTS(utf8_truncate(provider, SHOWN_BYTES)),
                        TEXT_ARGUMENTS(utf8_shorten(call->arena, shown, SHOWN_BYTES)),
                        is_secret ? "the cause is " SECRET_MASK : cause);
}

static rego_value ask(void *context, rego_text provider, rego_value keys)
{
    provider_asker *asker = context;
    rule_call *call = asker->call;
    gathered_answers all = {.status = STATUS_OK};
    rego_table seen = {.arena = call->arena};
    bool is_whole = true;
    for (size_t i = 0; i < keys.length; i++) {
        budget_tick(16);
        void **slot = table_slot(&seen, value_text(keys.items[i]));
        if (*slot)
            continue;
        *slot = asker;
        review_answer answer =
            rule_ask(call, (review_question){ASK_PROVIDER, value_text(keys.items[i]), provider, NULL});
        if (!answer.error)
            gather(call->arena, &all, keys.items[i], answer);
        else if (!asker->missing)
            asker->missing = describe(call, provider, keys.items[i], answer.error);
        is_whole &= !answer.error;
    }
    if (all.failed && !asker->outage)
        asker->outage = describe(call, provider, keys, all.failed->failure);
    return is_whole ? make_result(call->arena, &all) : value_undefined();
}

const rego_outside *asker_start(provider_asker *asker, rule_call *call)
{
    *asker = (provider_asker){{ask, asker}, .call = call};
    return &asker->outside;
}

bool asker_finish(const provider_asker *asker, bool sees_outages)
{
    const char *cause = asker->missing ? asker->missing : sees_outages ? NULL : asker->outage;
    if (cause)
        rule_fail(asker->call, (rule_error){.cause = cause});
    return !asker->missing;
}
