#include "rego/formats/json.h"
#include "rego/value/number.h"
#include "rego/value/render.h"
#include "tests/support/values.h"

static int sign_of(int order)
{
    return (order > 0) - (order < 0);
}

static void test_values_are_in_opas_order(void **state)
{
    (void)state;
    rego_value rising = value_of_json(
        "[null, false, true, -1e999999999999999999999, -9223372036854775809, -9223372036854775808, -1.5, "
        "-1e-400, 0,"
        " 1e-400, 0.5, 1, 9007199254740992, 9007199254740992.5, 9007199254740993, 9223372036854775808, 1e400,"
        " \"\", \"A\", \"a\", \"a\\u0000\", \"é\", [], [0, 9], [1], [1, 0], {}, {\"a\": 1}, {\"a\": 1, "
        "\"b\": 0},"
        " {\"a\": 2}, {\"b\": 0}]");
    for (size_t i = 0; i < rising.length; i++) {
        assert_true(value_compare(rising.items[i], value_empty(VALUE_SET)) < 0);
        for (size_t j = 0; j < rising.length; j++)
            if (sign_of(value_compare(rising.items[i], rising.items[j])) != (i > j) - (i < j))
                fail_msg("items %zu and %zu are out of order", i, j);
    }
    assert_true(
        value_equal(value_of_json("[1, 0, {\"a\": 1200}]"), value_of_json("[1.0, -0, {\"a\": 12e2}]")));
}

/* If each pair of a sorted list compares as its ranks do, the order is total and transitive. */
static void test_the_order_is_total_and_sorting_follows_it(void **state)
{
    (void)state;
    enum { COUNT = 400 };
    rego_value values[COUNT];
    size_t ranks[COUNT] = {0};
    uint64_t seed = 7;
    for (size_t i = 0; i < COUNT; i++)
        values[i] = random_value(&seed, (unsigned)i % 3, false);
    value_sort(&test_arena, values, COUNT);
    for (size_t i = 1; i < COUNT; i++)
        ranks[i] = ranks[i - 1] + !value_equal(values[i - 1], values[i]);
    for (size_t i = 0; i < COUNT; i++)
        for (size_t j = 0; j < COUNT; j++)
            assert_int_equal(sign_of(value_compare(values[i], values[j])),
                             (ranks[i] > ranks[j]) - (ranks[i] < ranks[j]));

    rego_value set = value_set(&test_arena, arena_copy(&test_arena, values, COUNT, sizeof *values), COUNT);
    assert_int_equal(set.length, ranks[COUNT - 1] + 1);
    for (size_t i = 0; i < COUNT; i++)
        assert_true(value_equal(value_get(set, values[i]), values[i]));
}

static void test_of_equals_a_set_keeps_the_first_and_an_object_the_last(void **state)
{
    (void)state;
    rego_value items[] = {value_of_json("1.0"), value_integer(0), value_integer(1)};
    expect_term("a set", value_set(&test_arena, items, 3), "{0, 1.0}");
    rego_member members[] = {{VALUE_TEXT("a"), value_integer(1)}, {VALUE_TEXT("a"), value_integer(2)}};
    expect_term("an object", value_object(&test_arena, members, 2), "{\"a\": 2}");
}

static void test_lookups_work_at_any_size(void **state)
{
    (void)state;
    rego_value object = value_undefined();
    for (int64_t i = 0; i < 60; i++) {
        const char *name = arena_format(&test_arena, "k%d", (int)(i * 37 % 60));
        assert_false(value_is_defined(value_field(object, name)));
        object = value_with(&test_arena, object, value_string(text_of(name)), value_integer(i));
        assert_int_equal(value_field(object, name).integer, i);
        assert_int_equal(value_count(value_with(&test_arena, object, VALUE_TEXT("k0"), value_undefined())),
                         i);
    }
    rego_value array = value_of_json("[7]");
    expect_term("an index", value_get(array, value_integer(0)), "7");
    expect_term("past the end", value_get(array, value_integer(1)), "undefined");
    expect_term("before the start", value_get(array, value_integer(-1)), "undefined");
    expect_term("in a scalar", value_get(VALUE_TEXT("a"), value_integer(0)), "undefined");
}

static void test_a_copy_borrows_nothing(void **state)
{
    (void)state;
    char json[] = "{\"key\": [\"text\", 1.50]}";
    rego_value copy = value_copy(&test_arena, value_of_json(json));
    memset(json, 'x', sizeof json);
    expect_term("the copy", copy, "{\"key\": [\"text\", 1.50]}");
}

static void wrap_for_ever(void *context)
{
    for (rego_value *value = context;;)
        *value = value_array(arena_copy(&test_arena, value, 1, sizeof *value), 1);
}

static void test_depth_is_bounded(void **state)
{
    (void)state;
    rego_value value = value_null();
    assert_int_equal(budget_run((budget_limits){0}, wrap_for_ever, &value), BUDGET_DEPTH);
    assert_int_equal(value.depth, VALUE_DEPTH_LIMIT);
    assert_true(value_equal(value, value_copy(&test_arena, value)));
}

static void test_numbers_are_whole_however_they_are_written(void **state)
{
    (void)state;
    static const struct {
        const char *text, *want;
    } cases[] = {
        {"0", "small 0"},
        {"-9223372036854775808", "small -9223372036854775808"},
        {"30e-1", "3"},
        {"-0", "0"},
        {"007", "7"},
        {"+.5e1", "5"},
        {"0e999999999999999999999", "0"},
        {"9223372036854775807.0", "9223372036854775807"},
        {"9223372036854775808", "not whole"},
        {"1.5", "not whole"},
        {"1e-400", "not whole"},
        {"1e400", "not whole"},
        {"", "no number"},
        {".", "no number"},
        {"1e", "no number"},
        {"1 ", "no number"},
        {"0x1", "no number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rego_value number = number_parse(text_of(cases[i].text));
        rego_buffer got = {.arena = &test_arena};
        int64_t integer;
        buffer_append_string(&got, number_is_small(number) ? "small " : "");
        if (number_to_integer(number, &integer))
            buffer_append_integer(&got, integer);
        else
            buffer_append_string(&got, value_is_defined(number) ? "not whole" : "no number");
        expect_text(cases[i].text, buffer_text(&got), cases[i].want);
    }
}

static void test_paths_keep_what_they_name(void **state)
{
    (void)state;
    static const struct {
        const char *first, *second, *want;
    } cases[] = {
        {"a", "absent.x", "{\"a\": {\"x\": 1, \"y\": 2}}"},
        {"a.x", "c.x", "{\"a\": {\"x\": 1}, \"c\": 3}"},
        {"b.*.y", "b.*.y", "{\"b\": [{\"y\": 5}, 6]}"},
        {"b.x", "b.x", "{\"b\": []}"},
        {"a.x", "*.y", "{\"a\": {\"x\": 1, \"y\": 2}, \"b\": [], \"c\": 3}"},
        {"*.y", "a.x", "{\"a\": {\"x\": 1, \"y\": 2}, \"b\": [], \"c\": 3}"},
    };
    rego_value value =
        value_of_json("{\"a\": {\"x\": 1, \"y\": 2}, \"b\": [{\"x\": 4, \"y\": 5}, 6], \"c\": 3}");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const rego_paths *paths =
            paths_add(&test_arena, paths_add(&test_arena, NULL, cases[i].first), cases[i].second);
        expect_term(cases[i].first, paths_project(&test_arena, paths, value), cases[i].want);
    }
    expect_term("no tree", paths_project(&test_arena, NULL, value), "undefined");
}

static void test_a_merged_tree_keeps_all_that_its_parts_do(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 2000; round++) {
        uint64_t seed = round;
        rego_value value = random_value(&seed, 4, true);
        const rego_paths *parts[] = {random_paths(&seed), random_paths(&seed)};
        const rego_paths *both = paths_merge(&test_arena, paths_merge(&test_arena, NULL, parts[0]), parts[1]);
        rego_value kept = paths_project(&test_arena, both, value);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            expect_term("through the merged tree", paths_project(&test_arena, parts[i], kept),
                        render_to_text(&test_arena, paths_project(&test_arena, parts[i], value)).bytes);
        arena_reset(&test_arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_are_in_opas_order),
        cmocka_unit_test(test_the_order_is_total_and_sorting_follows_it),
        cmocka_unit_test(test_of_equals_a_set_keeps_the_first_and_an_object_the_last),
        cmocka_unit_test(test_lookups_work_at_any_size),
        cmocka_unit_test(test_a_copy_borrows_nothing),
        cmocka_unit_test(test_depth_is_bounded),
        cmocka_unit_test(test_numbers_are_whole_however_they_are_written),
        cmocka_unit_test(test_paths_keep_what_they_name),
        cmocka_unit_test(test_a_merged_tree_keeps_all_that_its_parts_do),
    };
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
