#include "engine/object/secret.h"
#include "engine/review/mutation_private.h"

enum { SHOWN_BYTES = 300 };

typedef struct {
    mutation_state *state;
    bool asks; /* Otherwise a key with no answer stands for itself, as one that was later overwritten must. */
    const policy_mutator *failed;
} placeholder_resolver;

/* NULL if the answer gives a string to write. */
static const char *find_fault(const review_answer *answer, rego_arena *arena, rego_value *value)
{
    if (answer->failure)
        return answer->failure;
    if (!answer->is_idempotent)
        return "its answer does not say `idempotent: true`";
    if (!answer->value.length)
        return "its answer leaves out the key";
    for (size_t i = 0; i < answer->value.length; i++) {
        rego_text error = value_text_at(answer->value.items[i], "error");
        if (error.length)
            return text_to_string(arena, utf8_truncate(error, SHOWN_BYTES));
        *value = value_field(answer->value.items[i], "value");
    }
    return value->kind == VALUE_STRING ? NULL : "its value is no string";
}

static void fail(placeholder_resolver *resolver, const policy_mutator *mutator, rego_value key,
                 const char *fault)
{
    mutation_state *state = resolver->state;
    rego_arena *arena = state->arena;
    if (!resolver->asks || resolver->failed)
        return;
    resolver->failed = mutator;
    bool is_secret = type_is_secret(object_type(state->input->object)) && !state->options->show_secrets;
    rego_text shown = json_encode(arena, value_string(utf8_truncate(value_text(key), SHOWN_BYTES)));
    mutation_fail(
        state, mutator, mutator->external.unanswered == UNANSWERED_FAILS,
        arena_format(arena,
                     "failed to resolve external data placeholders: the Provider %.*s, asked for %s: %s",
                     TEXT_ARGUMENTS(mutator->external.provider), is_secret ? SECRET_MASK : shown.bytes,
                     is_secret ? "the cause is " SECRET_MASK : fault));
}

static rego_value resolve_placeholder(placeholder_resolver *resolver, rego_value placeholder)
{
    static const review_answer nobody = {.error = "no Provider can be asked here"};
    mutation_state *state = resolver->state;
    const policy_mutator *mutator = state->mutators.items[placeholder.items[0].integer];
    const external_source *source = &mutator->external;
    review_inquiry *inquiry = state->options->inquiry;
    rego_value key = placeholder_key(placeholder), value = key;
    review_question question = {ASK_PROVIDER, value_text(key), source->provider,
                                policy_set_provider(state->set, source->provider)};
    const review_answer *answer = !inquiry_takes(inquiry, ASK_PROVIDER) ? &nobody
                                  : resolver->asks                      ? inquiry_ask(inquiry, question)
                                                                        : inquiry_find(inquiry, question);
    state->result.is_waiting |= resolver->asks && !answer;
    const char *fault = !answer         ? NULL
                        : answer->error ? answer->error
                                        : find_fault(answer, state->arena, &value);
    if (!fault)
        return value;
    if (answer->error || source->unanswered == UNANSWERED_FAILS)
        fail(resolver, mutator, key, fault);
    return source->unanswered == UNANSWERED_USES_DEFAULT ? source->fallback : key;
}

/* `original` is what the input has in the same place. What is still identical to that holds no
 * placeholder. */
static rego_value resolve(placeholder_resolver *resolver, rego_value value, rego_value original)
{
    rego_arena *arena = resolver->state->arena;
    if (is_placeholder(value))
        return resolve_placeholder(resolver, value);
    if (!value_count(value) || value_identical(value, original))
        return value;
    budget_tick(value.length);
    if (value.kind == VALUE_ARRAY) {
        rego_value *items = ARENA_ARRAY(arena, rego_value, value.length);
        for (size_t i = 0; i < value.length; i++)
            items[i] = resolve(resolver, value.items[i], value_get(original, value_key_at(value, i)));
        return value_array(items, value.length);
    }
    rego_member *members = arena_copy(arena, value.members, value.length, sizeof *members);
    for (size_t i = 0; i < value.length; i++)
        members[i].value = resolve(resolver, members[i].value, value_get(original, members[i].key));
    return value_sorted_object(members, value.length);
}

const policy_mutator *mutation_resolve(mutation_state *state)
{
    mutation_result *result = &state->result;
    rego_value original = state->input->object, before = original;
    placeholder_resolver resolver = {state, .asks = true};
    result->object = resolve(&resolver, result->object, original);
    if (resolver.failed || result->is_waiting)
        return resolver.failed;
    resolver.asks = false;
    size_t kept = 0;
    VECTOR_EACH(step, &result->steps) {
        rego_value after = resolve(&resolver, step->after, original);
        if (!value_equal(before, after))
            result->steps.items[kept++] = (mutation_step){step->mutator, step->pass, before, after};
        before = after;
    }
    result->steps.count = kept;
    return NULL;
}
