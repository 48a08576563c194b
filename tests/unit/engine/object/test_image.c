/* Images' references, as Kyverno describes them. */
#include "engine/object/image.h"
#include "tests/support/values.h"

#define DIGEST "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void test_a_reference_is_filled_in(void **state)
{
    (void)state;
    /* The reference; then its registry, path, name, tag, digest, and its two full forms. */
    static const char *const rows[][8] = {
        {"nginx", "docker.io", "nginx", "nginx", "latest", "", "docker.io/nginx:latest",
         "docker.io/nginx:latest"},
        {"a/b__c:1", "docker.io", "a/b__c", "b__c", "1", "", "docker.io/a/b__c:1", "docker.io/a/b__c:1"},
        {"localhost/a", "localhost", "a", "a", "latest", "", "localhost/a:latest", "localhost/a:latest"},
        {"[::1]:50/a:_", "[::1]:50", "a", "a", "_", "", "[::1]:50/a:_", "[::1]:50/a:_"},
        {"a_b.c/d:1", "a_b.c", "d", "d", "1", "", "a_b.c/d:1", "a_b.c/d:1"},
        {"r.io/a@" DIGEST, "r.io", "a", "a", "", DIGEST, "r.io/a@" DIGEST, "r.io/a:"},
        {"R/a:1@" DIGEST, "R", "a", "a", "1", DIGEST, "R/a@" DIGEST, "R/a:1"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        image_description image;
        assert_true(image_describe(&test_arena, text_of(rows[i][0]), &image));
        const rego_text parts[] = {
            image.registry,          image.path, image.name, image.tag, image.digest, image.reference,
            image.reference_with_tag};
        for (size_t j = 0; j < COUNT_OF(parts); j++)
            expect_text(rows[i][0], parts[j], rows[i][j + 1]);
    }
}

static void test_what_is_no_reference(void **state)
{
    (void)state;
    static const char *const rows[] = {"",     "Nginx",   "a/",       "a//b",     "a___b",
                                       "a.-b", "a:",      "a:.1",     "a@",       "a@sha256:0",
                                       "a b",  "-r.io/a", "r.io:x/a", "a_b.c:1/d"};
    image_description image;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (image_describe(&test_arena, text_of(rows[i]), &image))
            fail_msg("%s passes", rows[i]);
    assert_true(image_describe(&test_arena, nested_text("a", "", "", 255), &image));
    assert_false(image_describe(&test_arena, nested_text("a", "", "", 256), &image));
    assert_false(image_describe(&test_arena, nested_text("", "a:", "1", 129), &image));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_reference_is_filled_in),
        cmocka_unit_test(test_what_is_no_reference),
    };
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
