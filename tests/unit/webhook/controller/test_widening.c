/* Widened routes, against the matches that they came from, for every request of a small world. */
#include "tests/support/policy_fixture.h"
#include "webhook/controller/registration/recovery.h"
#include "webhook/controller/registration/widening.h"

static const char *const types[][2] = {
    {"", "Pod"},          {"", "Node"},         {"apps", "Deployment"},
    {"a.example", "Cat"}, {"b.example", "Dog"}, {"constraints.gatekeeper.sh", "Rule"}};
static const char *const namespaces[] = {"ab", "abc", "b", "cb"};
static const char *const globs[] = {"ab", "abc", "b", "a*", "ab*", "*b", "*b*"};
static const char *const words[] = {"x", "y"};
static kube_resource rule = {
    .group = "constraints.gatekeeper.sh", .version = "v1", .name = "rule", .kind = "Rule"};

static size_t draw(uint64_t *seed, size_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % limit;
}

static text_vector draw_texts(rego_arena *arena, uint64_t *seed, const char *const *choices,
                              size_t choice_count, size_t count)
{
    text_vector texts = {0};
    while (count--)
        VECTOR_PUSH(arena, &texts, text_of(choices[draw(seed, choice_count)]));
    return texts_sorted(arena, &texts);
}

static label_selector draw_selector(rego_arena *arena, uint64_t *seed)
{
    label_selector selector = {.written = value_null()};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        selector_term term = {.key = text_of(words[i]), .test = (selector_operator)draw(seed, 4)};
        if (term.test == SELECT_IN || term.test == SELECT_NOT_IN)
            term.values = draw_texts(arena, seed, words, COUNT_OF(words), 1 + draw(seed, 2));
        if (!draw(seed, 3))
            VECTOR_PUSH(arena, &selector.terms, term);
    }
    return selector;
}

static request_route draw_route(rego_arena *arena, uint64_t *seed, size_t type_count)
{
    const char *const *type = types[draw(seed, type_count)];
    return (request_route){
        .group = draw(seed, 5) ? text_of(type[0]) : TEXT(ANY_GROUP),
        .kinds = draw_texts(arena, seed, type + 1, 1, draw(seed, 5) != 0),
        .operations = OPERATION_CREATE,
        .fails_closed = true,
        .match = {.level = draw(seed, 4) ? SCOPE_ANY : SCOPE_NAMESPACED,
                  .namespaces = draw_texts(arena, seed, globs, COUNT_OF(globs), draw(seed, 3)),
                  .excluded_namespaces = draw_texts(arena, seed, globs, COUNT_OF(globs), draw(seed, 2)),
                  .labels = draw_selector(arena, seed),
                  .namespace_labels = draw_selector(arena, seed)}};
}

static rego_value draw_labels(rego_arena *arena, uint64_t *seed)
{
    rego_value labels = value_empty(VALUE_OBJECT);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (draw(seed, 3))
            labels = value_with(arena, labels, value_string(text_of(words[i])),
                                value_string(text_of(words[draw(seed, 2)])));
    return labels;
}

static match_facts draw_request(rego_arena *arena, uint64_t *seed)
{
    const char *const *type = types[draw(seed, COUNT_OF(types))];
    return (match_facts){.group = text_of(type[0]),
                         .kind = text_of(type[1]),
                         .labels = draw_labels(arena, seed),
                         .in_namespace = draw(seed, 5) != 0,
                         .namespace_name = text_of(namespaces[draw(seed, COUNT_OF(namespaces))]),
                         .namespace_known = true,
                         .namespace_labels = draw_labels(arena, seed)};
}

static bool some_takes(const route_vector *routes, const match_facts *request)
{
    VECTOR_EACH(route, routes) {
        bool is_spared = recovery_is_vital(request->group, request->kind) ||
                         (text_is(route->group, ANY_GROUP) && group_is_gatekeepers(request->group));
        rule_scope match = route->match;
        match.namespace_labels.written = value_null();
        if (route_reaches_group(route, request->group) &&
            (route->kinds.count ? texts_include(&route->kinds, request->kind) : !is_spared) &&
            scope_test_beyond_kind(&match, request) == MATCH_HIT)
            return true;
    }
    return false;
}

static void check_step(rego_arena *arena, uint64_t *seed, const route_vector *exact,
                       const route_vector *wider, bool is_lossless)
{
    VECTOR_EACH(route, exact)
        assert_true(routes_cover(arena, wider, route));
    request_route stranger = draw_route(arena, seed, 2);
    bool covers_stranger = routes_cover(arena, wider, &stranger);
    for (int i = 0; i < 100; i++) {
        match_facts request = draw_request(arena, seed);
        bool is_taken = some_takes(wider, &request);
        if (some_takes(exact, &request) || is_lossless)
            assert_int_equal(is_taken, some_takes(exact, &request));
        if (covers_stranger && some_takes(&(route_vector){&stranger, 1, 1}, &request))
            assert_true(is_taken);
    }
}

static void test_no_step_loses_a_request(void **state)
{
    rego_arena *arena = *state;
    kube_discovery discovery = {.resources = {&rule, 1, 1}};
    for (uint64_t round = 0; round < 400; round++, arena_reset(arena)) {
        uint64_t seed = round;
        route_vector exact = {0};
        for (size_t count = 1 + draw(&seed, 12); count; count--)
            VECTOR_PUSH(arena, &exact, draw_route(arena, &seed, 1 + round % COUNT_OF(types)));
        route_vector by_types = exact;
        for (types_step first = TYPES_EXACT; first < TYPES_STEP_COUNT; first++) {
            route_vector wider = by_types = widen_types(arena, &by_types, first, &discovery);
            for (matches_step second = MATCHES_EXACT; second < MATCHES_STEP_COUNT; second++) {
                wider = widen_matches(arena, &wider, second);
                check_step(arena, &seed, &exact, &wider, first == TYPES_EXACT && second == MATCHES_EXACT);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_no_step_loses_a_request)};
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
