#include "rego/formats/json.h"
#include "rego/value/fields.h"
#include "rego/value/packing.h"
#include "rego/value/secrets.h"
#include "rego/value/sharing.h"
#include "tests/support/values.h"

/* Names of 1 to 40 bytes. Those of one length have one tag, and differ in one byte. */
static rego_value name_of(size_t length, size_t variant)
{
    char *bytes = memset(arena_allocate(&test_arena, length), 'k', length);
    if (length > 2)
        bytes[1 + variant % (length - 2)] = (char)('a' + variant / (length - 2) % 10);
    return value_string((rego_text){bytes, length});
}

static void assert_has(rego_value object, rego_value name, int64_t wanted)
{
    rego_value found = value_get(object, name);
    assert_int_equal(value_is_defined(found) ? found.integer : -1, wanted);
}

static void test_keys_with_one_tag_are_told_apart(void **state)
{
    (void)state;
    for (size_t length = 3; length <= 40; length++) {
        rego_value object = value_undefined();
        for (size_t i = 0; i < 10; i += 2)
            object = value_with(&test_arena, object, name_of(length, i), value_integer((int64_t)i));
        assert_true(object.is_tagged);
        for (size_t i = 0; i < 10; i++) {
            assert_int_equal(field_named(name_of(length, i)).tag, field_named(name_of(length, 0)).tag);
            assert_has(object, name_of(length, i), i % 2 ? -1 : (int64_t)i);
        }
    }
}

/* Each key comes twice, in an order that is neither rising nor falling. */
static rego_value decode_object(size_t count)
{
    rego_buffer text = {.arena = &test_arena};
    for (size_t i = 0; i < 2 * count; i++)
        buffer_format(&text, "%c\"%c%zu\":%zu", i ? ',' : '{', "zam"[i % count % 3], i % count, i);
    buffer_append_byte(&text, '}');
    return value_of_json(buffer_string(&text));
}

static void assert_has_members(rego_value object, size_t count)
{
    assert_int_equal(object.length, count);
    for (size_t i = 0; i <= count; i++) {
        rego_value name = value_string(text_of(arena_format(&test_arena, "%c%zu", "zam"[i % 3], i)));
        assert_has(object, name, i < count ? (int64_t)(count + i) : -1);
    }
    for (size_t i = 1; i < count; i++)
        assert_true(value_compare(object.members[i - 1].key, object.members[i].key) < 0);
}

static void test_a_decoded_object_has_its_members_at_any_size(void **state)
{
    (void)state;
    for (size_t count = 1; count <= 3 * FIELD_TAG_COUNT; count++) {
        rego_value object = decode_object(count);
        assert_int_equal(object.is_tagged, count < FIELD_TAG_COUNT);
        assert_has_members(object, count);
    }
}

static void test_a_copy_does_not_claim_the_tags(void **state)
{
    (void)state;
    rego_value object = decode_object(5);
    packing_size size = {0};
    packing_measure(object, &size);
    packing_cursor cursor = {.arrays = arena_allocate(&test_arena, size.arrays),
                             .bytes = arena_allocate(&test_arena, size.bytes)};
    rego_value outer = value_with(&test_arena, object, VALUE_TEXT("inner"), object);
    const rego_value copies[] = {value_copy(&test_arena, object), packing_copy(object, &cursor),
                                 secrets_mark(&test_arena, object, true),
                                 value_field(value_copy_sharing(&test_arena, outer), "inner")};
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        assert_false(copies[i].is_tagged);
        assert_has_members(copies[i], 5);
    }
}

static void test_an_object_with_other_keys_has_no_tags(void **state)
{
    (void)state;
    rego_value object = value_with(&test_arena, decode_object(2), value_integer(7), value_integer(1));
    assert_false(object.is_tagged);
    assert_has(object, VALUE_TEXT("a1"), 3);
    assert_has(object, value_integer(7), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_keys_with_one_tag_are_told_apart),
        cmocka_unit_test(test_a_decoded_object_has_its_members_at_any_size),
        cmocka_unit_test(test_a_copy_does_not_claim_the_tags),
        cmocka_unit_test(test_an_object_with_other_keys_has_no_tags),
    };
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
