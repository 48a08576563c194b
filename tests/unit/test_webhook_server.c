/* The parts of webhook/server that the end-to-end tests cannot reach in every case. */
#include "webhook/certificates/certificate.h"
#include "webhook/server/http/address.h"
#include "webhook/server/http/connections.h"
#include "webhook/telemetry/metrics.h"

#include <setjmp.h>
#include <stdlib.h>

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

static void test_addresses(void **state)
{
    (void)state;
    static const struct {
        const char *text, *want;
    } cases[] = {
        {":9090", " 9090"},           {"localhost:0", "localhost 0"},
        {"[::1]:65535", "::1 65535"}, {"9090", "refused"},
        {"localhost:", "refused"},    {":65536", "refused"},
        {":-1", "refused"},           {":99999999999999999999999", "refused"},
    };
    rego_arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        listen_address address;
        bool parsed = address_parse(&arena, cases[i].text, &address);
        assert_string_equal(parsed ? arena_format(&arena, "%s %u", address.host, address.port) : "refused",
                            cases[i].want);
    }
    arena_free(&arena);
}

static void test_a_leaf_belongs_to_its_authority_and_does_not_outlast_it(void **state)
{
    (void)state;
    static const char *const names[] = {"policy.example.com", "::1"};
    rego_arena arena = {0};
    rego_diagnostics diagnostics = {0};
    certificate_pair old;
    certificate_pair new;
    certificate_pair leaf;
    assert_true(certificate_make_authority(&arena, (certificate_validity){100, 200}, &old, &diagnostics));
    assert_true(certificate_make_authority(&arena, (certificate_validity){100, 300}, &new, &diagnostics));
    assert_true(
        certificate_make_leaf(&arena, new, names, 2, (certificate_validity){150, 900}, &leaf, &diagnostics));

    certificate_validity validity;
    assert_true(certificate_read_validity(leaf.certificate, &validity));
    assert_int_equal(validity.not_before, 150);
    assert_int_equal(validity.not_after, 300);
    assert_true(certificate_has_name(leaf.certificate, "policy.example.com"));
    assert_true(certificate_has_name(leaf.certificate, "0:0:0:0:0:0:0:1"));
    assert_false(certificate_has_name(leaf.certificate, "example.com"));
    const char *bundle = arena_format(&arena, "%s%s", old.certificate.bytes, new.certificate.bytes);
    assert_true(certificate_is_signed_by(leaf.certificate, text_of(bundle)));
    assert_false(certificate_is_signed_by(leaf.certificate, old.certificate));

    certificate_pair mismatched = {new.certificate, old.key};
    assert_false(certificate_make_leaf(&arena, mismatched, names, 2, validity, &leaf, &diagnostics));
    assert_int_equal(diagnostics.error_count, 1);
    diagnostics_free(&diagnostics);
    arena_free(&arena);
}

static void test_who_makes_room_for_a_newcomer(void **state)
{
    (void)state;
    enum { NEWCOMER = 2 };
    static const struct {
        const char *name;
        connection_phase phases[NEWCOMER];
        int64_t ages_in_seconds[NEWCOMER];
        size_t victim;
    } cases[] = {
        {"the one idle longest", {PHASE_IDLE, PHASE_IDLE}, {5, 9}, 1},
        {"a dawdler before an idle one", {PHASE_IDLE, PHASE_TRANSFER}, {9, 5}, 1},
        {"the slowest dawdler", {PHASE_NEW, PHASE_TRANSFER}, {9, 5}, 0},
        {"not one under review", {PHASE_HANDLING, PHASE_IDLE}, {9, 5}, 1},
        {"the newcomer, if all are under review", {PHASE_HANDLING, PHASE_HANDLING}, {9, 5}, NEWCOMER},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        connection_list list = {.limit = NEWCOMER, .lock = PTHREAD_MUTEX_INITIALIZER};
        tracked_connection *connections = heap_allocate(NEWCOMER + 1, sizeof *connections);
        for (size_t j = 0; j < NEWCOMER; j++) {
            assert_false(connections_add(&list, &connections[j], -1));
            connection_enter(&connections[j], cases[i].phases[j],
                             budget_now() - cases[i].ages_in_seconds[j] * 1000000000);
        }
        assert_true(connections_add(&list, &connections[NEWCOMER], -1));
        for (size_t j = 0; j <= NEWCOMER; j++)
            if (connections[j].closing != (j == cases[i].victim))
                fail_msg("%s: wrong about connection %zu", cases[i].name, j);
        free(list.open.items);
        free(connections);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_label_values_stay_text_and_series_end_with_their_holders),
        cmocka_unit_test(test_buckets_are_cumulative_and_include_their_bound),
        cmocka_unit_test(test_addresses),
        cmocka_unit_test(test_a_leaf_belongs_to_its_authority_and_does_not_outlast_it),
        cmocka_unit_test(test_who_makes_room_for_a_newcomer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
