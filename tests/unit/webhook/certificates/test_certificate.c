/* Making and reading certificates. */
#include "webhook/certificates/certificate.h"

#include <setjmp.h>

#include <cmocka.h>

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_leaf_belongs_to_its_authority_and_does_not_outlast_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
