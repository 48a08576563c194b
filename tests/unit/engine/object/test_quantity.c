/* Quantities. Each spelling on the right is what an API server made of the one on the left. */
#include "engine/object/quantity.h"
#include "tests/support/values.h"

static kube_quantity read_text(const char *text)
{
    return quantity_read(&test_arena, value_string(text_of(text)));
}

static void expect_quantity(const char *label, kube_quantity quantity, const char *wanted)
{
    assert_non_null(quantity.billionths);
    expect_text(label, value_text(quantity_write(&test_arena, quantity)), wanted);
}

static void test_a_quantity_is_respelt_as_a_server_would(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"1000m", "1"},     {"0.25", "250m"},   {".5", "500m"},  {"1024Mi", "1Gi"}, {"1.5Gi", "1536Mi"},
        {"0.5Ki", "512"},   {"2048Ki", "2Mi"},  {"1000M", "1G"}, {"1e9", "1e9"},    {"1e-1", "100e-3"},
        {"1500k", "1500k"}, {"1.234", "1.234"}, {"+1", "+1"},    {"0", "0"},        {"0.1Mi", "104857600m"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        expect_quantity(rows[i][0], read_text(rows[i][0]), rows[i][1]);
    expect_quantity("a number", quantity_read(&test_arena, value_of_json("0.5")), "500m");
}

static void test_what_is_no_quantity(void **state)
{
    (void)state;
    static const char *const rows[] = {"",   "Gi", "1GB", "1gi", "1 Gi", "1.2.3", "1e", "1e999999999999",
                                       "--1"};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_null(read_text(rows[i]).billionths);
}

static void test_sums_and_rounding_are_exact(void **state)
{
    (void)state;
    expect_quantity("sum", quantity_add(&test_arena, read_text("512Mi"), read_text("1.5Gi")), "2Gi");
    expect_quantity("up", quantity_round_to_thousandths(&test_arena, read_text("0.0001")), "1m");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_quantity_is_respelt_as_a_server_would),
        cmocka_unit_test(test_what_is_no_quantity),
        cmocka_unit_test(test_sums_and_rounding_are_exact),
    };
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
