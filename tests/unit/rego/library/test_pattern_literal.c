/* The literal that spares RE2 a search is in every text that RE2 matches. */
#include "rego/library/pattern.h"
#include "rego/library/pattern_literal.h"
#include "tests/support/values.h"

enum { PATTERNS = 6000, SUBJECTS = 24 };

static void test_the_longest_plain_run_is_taken(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"^registry-7[.]example\\.com/[a-z]+(:v[0-9]+)?$", "registry-7.example.com/"},
        {"abcd?e", "abc"},
        {"abc{0,2}d", "ab"},
        {"a(long|er)bc", "bc"},
        {"ab[^c]d[]]ef", "d]ef"},
        {"abc|d", ""},
        {"(?i)abc", ""},
        {"abc\\x41", ""},
        {"abc[[:alpha:]|]", ""},
        {"ab\\Q|\\E", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_text(cases[i][0], pattern_required_literal(&test_arena, text_of(cases[i][0])), cases[i][1]);
}

static rego_text random_text(rego_arena *arena, uint64_t *seed, const char *const *parts, size_t part_count)
{
    rego_buffer text = {.arena = arena};
    for (size_t left = random_below(seed, 8); left; left--)
        buffer_append_string(&text, parts[random_below(seed, part_count)]);
    return buffer_text(&text);
}

/* A search for groups does not use the literal. */
static void test_matching_agrees_with_searching(void **state)
{
    (void)state;
    static const char *const tokens[] = {
        "a",   "a",   "a",   "b",     "b",     "ab", "A",         ".",    "\\.",  "[.]",  "[a]",
        "[",   "]",   "[^",  "-",     "(",     ")",  "(?:",       "(?i)", "(?)",  "|",    "*",
        "+",   "?",   "{0}", "{0,1}", "{2}",   "{",  "}",         "{,}",  "^",    "$",    "\\",
        "\\b", "\\d", "\\Q", "\\E",   "\\x61", "é",  "[:alpha:]", "()",   "(a|)", "[]a]", "[a-]"};
    static const char *const characters[] = {"a", "a", "a", "b", "b",    "A", ".",
                                             "]", "-", "|", "é", "\xff", "{", "1"};
    uint64_t seed = 1;
    size_t matched_with_literal = 0;
    for (int i = 0; i < PATTERNS; i++) {
        SCRATCH_ARENA(arena);
        rego_text source = random_text(arena, &seed, tokens, COUNT_OF(tokens));
        const rego_pattern *pattern = pattern_compile(arena, source);
        for (int j = 0; j < SUBJECTS && !pattern_error(pattern); j++) {
            rego_text subject = random_text(arena, &seed, characters, COUNT_OF(characters));
            pattern_search search = pattern_search_start(arena, pattern, subject, 1, 1);
            bool found = pattern_search_next(&search);
            rego_text literal = pattern_required_literal(arena, source);
            if (pattern_matches(arena, pattern, subject) != found ||
                (found && text_find(subject, literal, 0) == TEXT_NOT_FOUND))
                fail_msg("`%.*s` on `%.*s`", TEXT_ARGUMENTS(source), TEXT_ARGUMENTS(subject));
            matched_with_literal += found && literal.length;
        }
    }
    assert_true(matched_with_literal > PATTERNS / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_longest_plain_run_is_taken),
        cmocka_unit_test(test_matching_agrees_with_searching),
    };
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
