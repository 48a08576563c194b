/* The metrics' text, and how long a series lives. */
#include "webhook/telemetry/metrics.h"

#include <setjmp.h>

#include <cmocka.h>

static void expect_metrics(metrics_registry *registry, const char *wanted)
{
    rego_buffer out = {0};
    metrics_write(registry, &out);
    assert_string_equal(buffer_string(&out), wanted);
    buffer_free(&out);
}

static void test_label_values_stay_text_and_series_end_with_their_holders(void **state)
{
    (void)state;
    static const metric_family family = {"things_total", "Things.", METRIC_COUNTER, .labels = {"name"}};
    metrics_registry *registry = metrics_new();
    metric_series *first = metrics_series(registry, &family, METRIC_VALUES("a\"} 1\n\\\xff"));
    metric_series *second = metrics_series(registry, &family, METRIC_VALUES("a\"} 1\n\\\xff"));
    metric_add(first, 2);
    metric_add(second, 3);
    metrics_release(registry, first);
    expect_metrics(registry, "# HELP things_total Things.\n# TYPE things_total counter\n"
                             "things_total{name=\"a\\\"} 1\\n\\\\\xef\xbf\xbd\"} 5\n");
    metrics_release(registry, second);
    expect_metrics(registry, "");
    metrics_free(registry);
}

static void test_buckets_are_cumulative_and_include_their_bound(void **state)
{
    (void)state;
    static const double bounds[] = {0.001, 2};
    static const metric_family family = {"wait_seconds", "Waits.", METRIC_HISTOGRAM, .bounds = bounds,
                                         .bound_count = COUNT_OF(bounds)};
    metrics_registry *registry = metrics_new();
    metric_series *series = metrics_series(registry, &family, NULL);
    metric_observe(series, 1000000);
    metric_observe(series, 1000001);
    metric_observe(series, 3000000000);
    expect_metrics(registry, "# HELP wait_seconds Waits.\n# TYPE wait_seconds histogram\n"
                             "wait_seconds_bucket{le=\"0.001\"} 1\nwait_seconds_bucket{le=\"2\"} 2\n"
                             "wait_seconds_bucket{le=\"+Inf\"} 3\nwait_seconds_sum 3.002000001\n"
                             "wait_seconds_count 3\n");
    metrics_free(registry);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_label_values_stay_text_and_series_end_with_their_holders),
        cmocka_unit_test(test_buckets_are_cumulative_and_include_their_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
