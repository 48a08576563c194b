/* The renewal of the shared certificates, on a clock that the test turns. */
#include "rego/base/calendar.h"
#include "tests/support/policy_fixture.h"
#include "webhook/certificates/rotation.h"

#define DAYS(count) ((int64_t)(count)*SECONDS_PER_DAY * NANOSECONDS_PER_SECOND)

static const rotation_settings defaults = {.authority_lifetime = DAYS(365),
                                           .certificate_lifetime = DAYS(150),
                                           .renew_before = DAYS(15),
                                           .certificate_check_interval = DAYS(1) / 2};

static const char *name_list[] = {"portcullis.example.com", "127.0.0.1"};
static const cli_strings names = {name_list, 1, 0};

static rotation_result advance(rego_arena *arena, shared_certificates held, rotation_input input)
{
    rego_diagnostics diagnostics = {0};
    input.settings = &defaults;
    input.names = input.names ? input.names : &names;
    rotation_result result = rotation_advance(arena, held, &input, &diagnostics);
    assert_int_equal(diagnostics.error_count, 0);
    return result;
}

static int64_t days_left(rego_text certificate, int64_t now)
{
    certificate_validity validity;
    assert_true(certificate_read_validity(certificate, &validity));
    return (validity.not_after - now) / SECONDS_PER_DAY;
}

static void test_three_years_never_have_an_untrusted_moment(void **state)
{
    int64_t start = calendar_now().seconds, bundle_since = start;
    shared_certificates held =
        advance(*state, (shared_certificates){0}, (rotation_input){.now = start}).certificates;
    assert_int_equal(days_left(held.authority.certificate, start), 365);
    assert_int_equal(days_left(held.leaf.certificate, start), 150);
    int authority_count = 0;
    for (int64_t now = start; now < start + INT64_C(3) * 365 * SECONDS_PER_DAY; now += SECONDS_PER_DAY) {
        rotation_result result = advance(
            *state, held, (rotation_input){.now = now, .trusted_for_ms = (now - bundle_since) * 1000});
        shared_certificates next = result.certificates;
        assert_in_range(result.wait_ms, 1, SECONDS_PER_DAY / 2 * 1000);
        assert_in_range(days_left(next.leaf.certificate, now), 14, 150);
        /* An API server or a replica may be a step behind. */
        assert_true(certificate_is_signed_by(next.leaf.certificate, held.authority.certificate));
        assert_true(certificate_is_signed_by(held.leaf.certificate, next.authority.certificate));
        if (!text_equal(next.authority.certificate, held.authority.certificate)) {
            assert_int_equal(days_left(held.authority.certificate, now), 15);
            assert_in_range(next.authority.certificate.length, 1, held.leaf.certificate.length * 5 / 2);
            authority_count++;
            bundle_since = now;
        }
        held = next;
    }
    assert_int_equal(authority_count, 3);
}

static void test_a_leaf_waits_for_its_authority_to_be_registered_but_not_for_ever(void **state)
{
    int64_t start = calendar_now().seconds;
    shared_certificates held = {0};
    static const int days[] = {0, 140, 280, 351};
    for (size_t i = 0; i < COUNT_OF(days); i++)
        held = advance(*state, held, (rotation_input){.now = start + (int64_t)days[i] * SECONDS_PER_DAY})
                   .certificates;
    assert_false(
        advance(*state, held, (rotation_input){.now = start + INT64_C(360) * SECONDS_PER_DAY}).changed);
    assert_true(
        advance(*state, held, (rotation_input){.now = start + INT64_C(362) * SECONDS_PER_DAY}).changed);
}

static void test_what_is_wrong_is_replaced_and_no_more(void **state)
{
    rotation_input now = {.now = calendar_now().seconds};
    shared_certificates good = advance(*state, (shared_certificates){0}, now).certificates;
    assert_false(advance(*state, good, now).changed);

    shared_certificates bad = good;
    bad.leaf.key = good.authority.key;
    shared_certificates mended = advance(*state, bad, now).certificates;
    assert_true(certificate_matches_key(mended.leaf));
    assert_true(text_equal(mended.authority.certificate, good.authority.certificate));

    bad = good;
    bad.authority.key = TEXT("lost");
    mended = advance(*state, bad, now).certificates;
    assert_true(certificate_matches_key(mended.authority));
    assert_true(certificate_is_signed_by(good.leaf.certificate, mended.authority.certificate));

    now.names = &(cli_strings){name_list, 2, 0};
    assert_true(certificate_has_name(advance(*state, good, now).certificates.leaf.certificate, "127.0.0.1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_three_years_never_have_an_untrusted_moment),
        cmocka_unit_test(test_a_leaf_waits_for_its_authority_to_be_registered_but_not_for_ever),
        cmocka_unit_test(test_what_is_wrong_is_replaced_and_no_more),
    };
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
