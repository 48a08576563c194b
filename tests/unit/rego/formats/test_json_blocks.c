/* The vector scanner against the portable one, which these tests therefore run on every machine. */
#include "rego/formats/json_scan.h"
#include "tests/support/values.h"

#include <stdlib.h>

enum { BLOCK_BYTES = 64 };

/* Returns whether the text starts with a sound collection. It is copied, so that ASan sees a read past it. */
static bool expect_agreement(rego_text text, unsigned depth)
{
    char *copy = memcpy(heap_allocate(text.length, 1), text.bytes, text.length);
    json_scanner scanner = {.end = copy + text.length};
    const char *want = json_scan_tokens(&scanner, copy, depth);
    const char *got = json_scan_blocks(copy, scanner.end, depth);
    ptrdiff_t wanted_length = want && json_blocks_are_supported() ? want - copy : 0;
    ptrdiff_t length = got ? got - copy : 0;
    bool sound = want != NULL;
    const char *skipped =
        text.length && (*copy == '[' || *copy == '{') ? json_skip_blocks(copy, scanner.end) : got;
    bool skips_alike = got ? skipped == got : !skipped || skipped <= scanner.end;
    free(copy);
    if (!skips_alike)
        fail_msg("skipping ended elsewhere in %.*s", TEXT_ARGUMENTS(text));
    if (length != wanted_length)
        fail_msg("it took %td bytes, not %td, of %.*s", length, wanted_length, TEXT_ARGUMENTS(text));
    return sound;
}

static void test_every_short_run_of_tokens_gets_one_verdict(void **state)
{
    (void)state;
    static const char *const tokens[] = {"{", "}", "[", "]", ",", ":", "\"k\"", "1", " "};
    enum { RUNS = 9 * 9 * 9 * 9 * 9 };
    static const char *const surroundings[][2] = {{"[", "]"}, {"{", "}"}, {"{\"a\":", "}"}};
    size_t sound_count = 0;
    for (size_t run = 0; run < RUNS * COUNT_OF(surroundings); run++) {
        rego_buffer text = {.arena = &test_arena};
        buffer_append_string(&text, surroundings[run / RUNS][0]);
        buffer_append(&text, nested_text(" ", "", "", BLOCK_BYTES - 1 - run % 11));
        for (size_t digits = run % RUNS + RUNS; digits > 1; digits /= COUNT_OF(tokens))
            buffer_append_string(&text, tokens[digits % COUNT_OF(tokens)]);
        buffer_append_string(&text, surroundings[run / RUNS][1]);
        sound_count += expect_agreement(buffer_text(&text), 0);
        arena_reset(&test_arena);
    }
    assert_in_range(sound_count, 1, RUNS);
}

static void test_items_are_judged_at_every_place_in_a_block(void **state)
{
    (void)state;
    static const struct {
        const char *item;
        bool sound;
    } cases[] = {
        {"\"\\\\\"", true},
        {"\"\\\\\\\"\"", true},
        {"\"\\u00e9\\n\"", true},
        {"\"{[,:]}\"", true},
        {"\"\xFF\"", true},
        {"-12.5e+3", true},
        {"true\r\n,\tnull", true},
        {"{\"a\":{},\"b\":[]}", true},
        {"\"\\\"", false},
        {"\"\\x\"", false},
        {"\"\\u00g0\"", false},
        {"\"a\tb\"", false},
        {"\\\"a\"", false},
        {"truex", false},
        {"1\"a\"", false},
        {"01", false},
        {"1 2", false},
        {"\x1A", false},
        {"\f1", false},
        {"\xA0", false},
        {"{\"a\":1]", false},
        {"{1:2}", false},
        {"\"a\":1", false},
        {"{\"a\":1,}", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (int spaces = 0; spaces <= 2 * BLOCK_BYTES; spaces++) {
            const char *text = arena_format(&test_arena, "[%*s%s]", spaces, "", cases[i].item);
            if (expect_agreement(text_of(text), 0) != cases[i].sound)
                fail_msg("the wrong verdict on %s", text);
            (void)expect_agreement(text_of(arena_format(&test_arena, "%s x\\\"\n}", text)), 0);
        }
    }
}

static void test_the_depth_limit_is_the_same(void **state)
{
    (void)state;
    for (unsigned depth = 0; depth <= JSON_DEPTH_LIMIT; depth += JSON_DEPTH_LIMIT / 2) {
        size_t room = JSON_DEPTH_LIMIT - depth;
        assert_true(!room || expect_agreement(nested_text("[", "", "]", room), depth));
        assert_false(expect_agreement(nested_text("[", "{}", "]", room), depth));
    }
}

static void test_damaged_documents_get_one_verdict(void **state)
{
    (void)state;
    static const char damage[] = "\"\\{}[],:0e-u \n\x80";
    for (uint64_t round = 0; round < 4000; round++) {
        uint64_t seed = round;
        rego_value items[] = {random_value(&seed, 4, true), random_value(&seed, 4, true)};
        rego_buffer text = {.arena = &test_arena};
        json_write(&text, value_array(items, COUNT_OF(items)),
                   (json_style){.indent = round % 2 ? "    " : NULL});
        assert_true(expect_agreement(buffer_text(&text), 0));
        for (int i = 0; i < 8; i++) {
            char *byte = &text.bytes[1 + random_below(&seed, text.length - 1)];
            char before = *byte;
            *byte = damage[random_below(&seed, sizeof damage)];
            (void)expect_agreement(buffer_text(&text), 0);
            *byte = before;
        }
        assert_false(expect_agreement((rego_text){text.bytes, 1 + random_below(&seed, text.length - 1)}, 0));
        arena_reset(&test_arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_short_run_of_tokens_gets_one_verdict),
        cmocka_unit_test(test_items_are_judged_at_every_place_in_a_block),
        cmocka_unit_test(test_the_depth_limit_is_the_same),
        cmocka_unit_test(test_damaged_documents_get_one_verdict),
    };
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
