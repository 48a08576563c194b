/* Reviews under budgets, and of what cannot be loaded from files. tests/cases/reviews has the rest. */
#include "rego/rego.h"
#include "tests/support/policy_fixture.h"

#define DENIED "deny c: no"
#define WEB POD("name: web, namespace: prod, labels: {app: web}")
#define NODE OBJECT("v1", "Node", "name: one")
#define NAMED(name, spec) CONSTRAINT_WITH("Rule", "name: " name, spec)

static const char *review(rego_arena *arena, loaded_policies loaded, const char *yaml, review_options options)
{
    review_subject subject = fixture_subject(arena, yaml);
    review_verdict verdict = engine_review(loaded.set, loaded.inventory, arena, &subject, &options);
    return fixture_describe(arena, &verdict);
}

/* Loops size^3 times, or builds size^3 items; the length of the name keeps that from being folded. */
#define GREEDY                                                                                             \
    TEMPLATE("r := numbers.range(count(input.review.name), input.parameters.size)\n\n    "                 \
             "violation[{\"msg\": \"no\"}] { input.parameters.time; r[_] + r[_] + r[_] < 0 }\n\n    "      \
             "violation[{\"msg\": \"no\"}] { input.parameters.memory; count([[a, b, c] | a := r[_]; b := " \
             "r[_]; c := r[_]]) > 0 }\n\n    "                                                             \
             "violation[{\"msg\": \"no\"}] { input.parameters.plain }")
#define QUICK NAMED("z", "parameters: {plain: true}")

static void test_runaways_spare_the_constraints_after_them(void **state)
{
    loaded_policies loaded =
        fixture_load_good(*state, GREEDY NAMED("a", "parameters: {time: true, size: 5000}")
                                      NAMED("b", "parameters: {time: true, size: 5000}") QUICK);
    const review_options limits[] = {
        {.duration_ns = 5000000}, {.deadline_ns = budget_now() + 100000000}, {.deadline_ns = 1}};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        review_subject subject = fixture_subject(*state, WEB);
        review_verdict verdict = engine_review(loaded.set, NULL, *state, &subject, &limits[i]);
        assert_int_equal(verdict.outcomes.items[0].kind, OUTCOME_ERROR);
        assert_int_equal(verdict.outcomes.items[1].kind, OUTCOME_ERROR);
        assert_int_equal(verdict.outcomes.items[2].kind, OUTCOME_VIOLATED);
        assert_int_equal(verdict.error_count, 2);
        assert_non_null(strstr(fixture_describe(*state, &verdict), "the time budget is spent"));
    }
}

/* Stands in for slow work: the first turn takes longer than its share, and the second takes no time. */
static void stall_once(const review_outcome *outcome, const rego_event *event, void *context)
{
    (void)outcome;
    int *turns = context;
    if (event->kind == REGO_EVENT_PRINT && ++*turns == 1)
        budget_fail(BUDGET_TIME);
}

static void test_a_constraint_that_was_cut_short_gets_what_is_left(void **state)
{
    loaded_policies loaded =
        fixture_load(*state, TEMPLATE("violation[{\"msg\": \"no\"}] { print(1) }") CONSTRAINT(""),
                     &(policy_load_options){.compile.keep_print = true});
    int turns = 0;
    int64_t hour = (int64_t)3600 * 1000000000;
    review_options options = {.observer = stall_once,
                              .observer_context = &turns,
                              .duration_ns = hour,
                              .deadline_ns = budget_now() + hour};
    assert_string_equal(review(*state, loaded, WEB, options), DENIED);
    assert_int_equal(turns, 2);
}

static void test_memory_is_bounded_and_given_back(void **state)
{
    loaded_policies loaded =
        fixture_load_good(*state, GREEDY NAMED("a", "parameters: {memory: true, size: 5000}")
                                      NAMED("b", "parameters: {memory: true, size: 40}") QUICK);
    rego_arena arena = {0};
    const char *verdict = review(&arena, loaded, WEB, (review_options){.memory_bytes = 16 << 20});
    assert_non_null(strstr(verdict, "the memory budget is spent"));
    assert_non_null(strstr(verdict, "deny b: no | deny z: no"));
    assert_in_range(arena_size(&arena), 0, 1 << 20);
    arena_free(&arena);
}

static void test_details_that_share_their_parts_are_still_a_violation(void **state)
{
    loaded_policies loaded = fixture_load_good(
        *state, TEMPLATE("violation[{\"msg\": \"no\", \"details\": d}] { "
                         "r := numbers.range(count(input.review.name), 100000); d := [r | r[_] < 1000] }")
                    CONSTRAINT(""));
    review_subject subject = fixture_subject(*state, WEB);
    review_verdict verdict =
        engine_review(loaded.set, NULL, *state, &subject, &(review_options){.memory_bytes = 16 << 20});
    assert_int_equal(verdict.outcomes.items[0].kind, OUTCOME_VIOLATED);
    assert_true(value_is_text(value_field(verdict.findings.items[0].details, REVIEW_LEFT_OUT_KEY),
                              REVIEW_LEFT_OUT_VALUE));
}

static void test_a_broken_constraint_is_in_error_for_what_it_matches(void **state)
{
    rego_document document = {
        .value = fixture_value(*state,
                               CONSTRAINT("enforcementAction: Deny, match: {namespaces: [prod], "
                                          "labelSelector: {matchExpressions: [{key: a, operator: Is}]}}"))};
    const policy_constraint *broken = constraint_stand_in(&document, NULL, "its template does not compile");
    rego_diagnostics diagnostics = {0};
    loaded_policies loaded = {
        .set = policy_set_new((resource_vector){(const policy_resource *[]){&broken->resource}, 1, 1}, false,
                              &diagnostics)};
    assert_int_equal(broken->rule.actions[POINT_WEBHOOK], ACTION_DENY);
    policy_release(broken);
    assert_string_equal(review(*state, loaded, WEB, (review_options){0}),
                        "error c: its template does not compile");
    assert_string_equal(review(*state, loaded, POD("namespace: dev"), (review_options){0}),
                        "missed namespaces");
    policy_set_release(loaded.set);
}

static void test_missing_data_is_an_error_only_where_it_is_read(void **state)
{
    loaded_policies loaded = fixture_load_good(
        *state, TEMPLATE("violation[{\"msg\": \"no\"}] { input.review.name == \"web\"; "
                         "data.inventory.cluster.v1.Node[_] }") CONSTRAINT("") NAMED("d", ""));
    rego_arena owner = {0};
    inventory_store *store = inventory_store_new(&owner, loaded.set->inventory_paths);
    inventory_set_gap(store, RULE_NAMED("Rule", "c"), "Nodes may not be listed");
    loaded.inventory = inventory_snapshot(store);
    arena_free(&owner);
    assert_string_equal(review(*state, loaded, WEB, (review_options){0}),
                        "error c: data.inventory is incomplete: Nodes may not be listed");
    assert_string_equal(review(*state, loaded, NODE, (review_options){0}), "passed | passed");
    inventory_release(loaded.inventory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_runaways_spare_the_constraints_after_them),
        cmocka_unit_test(test_a_constraint_that_was_cut_short_gets_what_is_left),
        cmocka_unit_test(test_memory_is_bounded_and_given_back),
        cmocka_unit_test(test_details_that_share_their_parts_are_still_a_violation),
        cmocka_unit_test(test_a_broken_constraint_is_in_error_for_what_it_matches),
        cmocka_unit_test(test_missing_data_is_an_error_only_where_it_is_read),
    };
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
