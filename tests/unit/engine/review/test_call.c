/* What a language may do in a rule's turn, and the fetching of what rules ask for. The language here is a
 * list of orders, so that each part of the contract can be met on its own. */
#include "engine/policy/fields.h"
#include "engine/review/call.h"
#include "tests/support/policy_fixture.h"

#include <stdlib.h>

/* A dialect in a few lines. */

typedef struct {
    policy_resource resource;
    policy_rule rule;
} scripted_resource;

/* What happened, in order: "a " for a turn of the rule a, "[x y] " for a fetch. */
static rego_buffer history;

static void obey(rule_call *call, rego_text order, rego_value *answer)
{
    if (text_take_prefix(&order, TEXT("ask ")))
        *answer = value_at(rule_ask(call, (review_question){.kind = ASK_NAMESPACE, .key = order}).value,
                           "metadata.name");
    else if (text_is(order, "follow") && value_is_defined(*answer))
        obey(call, text_of(arena_format(call->arena, "ask %.*s+", TEXT_ARGUMENTS(value_text(*answer)))),
             answer);
    else if (text_is(order, "violate"))
        rule_violate(call, value_is_defined(*answer) ? *answer : VALUE_TEXT("no"), value_undefined());
    else if (text_is(order, "miss"))
        rule_miss(call, "it was told to");
    else if (text_take_prefix(&order, TEXT("fail ")))
        rule_fail(call, (rule_error){.cause = text_to_string(call->arena, order)});
}

static void decide(const void *code, rule_call *call)
{
    rego_value orders = value_field(((const policy_resource *)code)->object, "orders");
    rego_value answer = value_undefined();
    buffer_format(&history, "%s ", call->rule->name);
    for (size_t i = 0; i < value_count(orders); i++)
        obey(call, value_text(orders.items[i]), &answer);
}

static void read_scripted(policy_loader *loader)
{
    static const rule_language scripted = {.decide = decide};
    const policy_resource *resource = loader->resource;
    policy_action action = value_is_true(value_field(resource->object, "warns")) ? ACTION_WARN : ACTION_DENY;
    ((scripted_resource *)loader->resource)->rule =
        (policy_rule){.owner = resource,
                      .kind = "Script",
                      .name = resource->name,
                      .scope = scope_read(loader, field_member(loader, loader->root, "match")),
                      .stated_action = action,
                      .actions[POINT_WEBHOOK] = action,
                      .language = &scripted,
                      .code = resource};
}

static void contribute(const policy_resource *resource, rego_arena *arena, policy_parts *parts)
{
    VECTOR_PUSH(arena, &parts->rules, &((const scripted_resource *)resource)->rule);
}

static const resource_kind scripted_kind = {.group = "example.com",
                                            .noun = "script",
                                            .size = sizeof(scripted_resource),
                                            .read = read_scripted,
                                            .contribute = contribute};

static const policy_set *load_scripts(rego_arena *arena, const char *yaml)
{
    rego_value scripts = fixture_value(arena, arena_format(arena, "[%s]", yaml));
    rego_diagnostics *diagnostics = diagnostics_new(arena);
    resource_vector resources = {0};
    for (size_t i = 0; i < scripts.length; i++) {
        void **slot = policy_slot(arena);
        *slot = (void *)resource_load(
            &(load_order){.kind = &scripted_kind, .document.value = scripts.items[i]}, diagnostics);
        VECTOR_PUSH(arena, &resources, *slot);
    }
    assert_int_equal(diagnostics->error_count, 0);
    history = (rego_buffer){0};
    buffer_grow(&history, 4096);
    *arena_defer(arena, free) = history.bytes;
    return *policy_set_slot(arena) = (void *)policy_set_new(resources, false, diagnostics);
}

/* Every Namespace has the label tier=gold, but for "lost", and for "slow" when time is short. */
static void answer(void *context, rego_arena *arena, const review_question *questions, size_t count,
                   int64_t deadline_ns, review_answer *answers)
{
    bool is_hurried = context && deadline_ns - budget_now() < *(const int64_t *)context;
    for (size_t i = 0; i < count; i++) {
        rego_text name = questions[i].key;
        buffer_format(&history, "%s%.*s%s", i ? "" : "[", TEXT_ARGUMENTS(name), i + 1 < count ? " " : "] ");
        if (text_is(name, "lost") || (text_is(name, "slow") && is_hurried))
            answers[i].error = "timed out";
        else
            answers[i].value =
                fixture_value(arena, arena_format(arena, "{metadata: {name: %.*s, labels: {tier: gold}}}",
                                                  TEXT_ARGUMENTS(name)));
    }
}

/* The tests. */

#define SCRIPT(name, orders, more) "{metadata: {name: " name "}, orders: [" orders "], " more "}, "
#define TIER(tier) "match: {namespaceSelector: {matchLabels: {tier: " tier "}}}, "
#define WARNS "warns: true, "

static void test_turns(void **state)
{
    static const struct {
        const char *name, *scripts, *namespace, *verdict, *history;
    } cases[] = {
        {"a rule that says nothing passes", SCRIPT("a", "", ""), "shop", "passed", "a "},
        {"missing", SCRIPT("a", "miss", ""), "shop", "missed conditions", "a "},
        {"a miss hides no violation", SCRIPT("a", "violate, miss", ""), "shop", "deny a: no", "a "},
        {"nor an error", SCRIPT("a", "miss, fail x", ""), "shop", "error a: x", "a "},
        {"violations and an error together", SCRIPT("a", "fail x, violate", ""), "shop",
         "deny a: no | error a: x", "a "},
        {"the first error stands", SCRIPT("a", "fail x, fail y", ""), "shop", "error a: x", "a "},
        {"equal violations are one", SCRIPT("a", "violate, violate", ""), "shop", "deny a: no", "a "},

        {"only those that asked run again", SCRIPT("a", "ask x, violate", "") SCRIPT("b", "", ""), "shop",
         "deny a: x", "a b [x] a "},
        {"one batch, with each question once", SCRIPT("a", "ask x, ask w", "") SCRIPT("b", "ask x", ""),
         "shop", "passed | passed", "a b [x w] a b "},
        {"a turn that waits is void", SCRIPT("a", "ask x, fail z, violate", ""), "shop",
         "deny a: x | error a: z", "a [x] a "},
        {"an answer may lead to a question", SCRIPT("a", "ask x, follow, violate", ""), "shop", "deny a: x+",
         "a [x] a [x+] a "},
        {"but not for ever", SCRIPT("a", "ask x, follow, follow, follow, follow, violate", ""), "shop",
         "error a: a question that it asked has no answer", "a [x] a [x+] a [x++] a [x+++] a "},
        {"those that can deny are settled first", SCRIPT("a", "ask x", WARNS) SCRIPT("b", "ask w", ""),
         "shop", "passed | passed", "b [w] b a [x] a "},

        {"matching asks before anything is decided", SCRIPT("a", "", "") SCRIPT("b", "violate", TIER("gold")),
         "shop", "deny b: no", "[shop] a b "},
        {"and may then miss", SCRIPT("a", "violate", TIER("tin")), "shop", "missed namespaceSelector",
         "[shop] "},
        {"no answer is an error", SCRIPT("a", "", TIER("gold")), "lost",
         "error a: the script needs the Namespace \"lost\", which cannot be found: timed out", "[lost] "},
        {"a rule that cannot deny gets less time, and takes none from one that can",
         SCRIPT("a", "", WARNS TIER("gold")) SCRIPT("b", "ask slow, violate", ""), "slow",
         "deny b: slow | error a: the script needs the Namespace \"slow\", which cannot be found: timed out",
         "[slow] b [slow] b "},
    };
    const int64_t hour = 3600 * NANOSECONDS_PER_SECOND;
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const policy_set *set = load_scripts(*state, cases[i].scripts);
        review_subject subject =
            fixture_subject(*state, arena_format(*state, POD("namespace: %s"), cases[i].namespace));
        review_options options = {.point = POINT_WEBHOOK, .deadline_ns = budget_now() + hour};
        review_verdict verdict = engine_review_fetching(
            set, NULL, *state, &subject, &options,
            &(review_fetcher){.sources[ASK_NAMESPACE] = {answer, &(int64_t){hour / 8}}});
        failures += fixture_compare(cases[i].name, fixture_describe(*state, &verdict), cases[i].verdict);
        failures += fixture_compare(cases[i].name, buffer_string(&history), cases[i].history);
    }
    assert_int_equal(failures, 0);
}

static void test_one_inquiry_batches_over_many_reviews(void **state)
{
    const policy_set *set = load_scripts(*state, SCRIPT("a", "violate", TIER("gold")));
    review_options options = {
        .inquiry = inquiry_new(*state, &(review_fetcher){.sources[ASK_NAMESPACE].answer = answer})};
    const char *const pods[] = {POD("namespace: x"), POD("namespace: w"), POD("namespace: x")};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < COUNT_OF(pods); i++) {
            review_subject subject = fixture_subject(*state, pods[i]);
            review_verdict verdict = engine_review(set, NULL, *state, &subject, &options);
            assert_int_equal(verdict.is_waiting, !pass);
            assert_int_equal(verdict.outcomes.items[0].kind, pass ? OUTCOME_VIOLATED : OUTCOME_ERROR);
        }
        inquiry_fetch(options.inquiry, 0);
    }
    assert_string_equal(buffer_string(&history), "[x w] a a a ");
}

static void test_rego_asks_for_its_namespace_only_if_it_must(void **state)
{
    (void)load_scripts(*state, "");
    loaded_policies loaded = fixture_load_good(
        *state,
        TEMPLATE("violation[{\"msg\": input.review.namespaceObject.metadata.name}] { true }") CONSTRAINT(
            "match: {kinds: [{kinds: [Pod, Namespace]}]}") "---\n" OBJECT("v1", "Namespace", "name: known"));
    static const char *const cases[][2] = {
        {POD("namespace: known"), "deny c: known"},
        {OBJECT("v1", "Service", "namespace: other"), "nothing"},
        {OBJECT("v1", "Namespace", "name: other"), "passed"},
        {POD("namespace: new"), "deny c: new"},
        {POD("namespace: lost"),
         "error c: the constraint needs the Namespace \"lost\", which cannot be found: timed out"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        review_subject subject = fixture_subject(*state, cases[i][0]);
        review_verdict verdict = engine_review_fetching(
            loaded.set, loaded.inventory, *state, &subject, &(review_options){.point = POINT_AUDIT},
            &(review_fetcher){.sources[ASK_NAMESPACE].answer = answer});
        assert_string_equal(fixture_describe(*state, &verdict), cases[i][1]);
    }
    assert_string_equal(buffer_string(&history), "[new] [lost] ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_turns),
        cmocka_unit_test(test_one_inquiry_batches_over_many_reviews),
        cmocka_unit_test(test_rego_asks_for_its_namespace_only_if_it_must),
    };
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
