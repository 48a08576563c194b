/* Wildcards, against the C library's fnmatch(). */
#include "rego/library/wildcard.h"
#include "tests/support/values.h"

#include <fnmatch.h>

/* Each number stands for another word over the alphabet. */
static const char *spell(char word[static 16], unsigned number, const char *alphabet)
{
    size_t length = 0, base = strlen(alphabet);
    for (; number; number = (number - 1) / (unsigned)base)
        word[length++] = alphabet[(number - 1) % base];
    word[length] = '\0';
    return word;
}

static void test_every_short_pattern_on_every_short_text(void **state)
{
    (void)state;
    char pattern[16], text[16];
    for (unsigned i = 0; i < 5461; i++)
        for (unsigned j = 0; j < 127; j++)
            if (wildcard_matches(text_of(spell(pattern, i, "ab*?")), text_of(spell(text, j, "ab"))) !=
                !fnmatch(pattern, text, 0))
                fail_msg("\"%s\" on \"%s\"", pattern, text);
}

static void test_a_question_mark_is_a_character_and_nothing_escapes(void **state)
{
    (void)state;
    assert_true(wildcard_matches(TEXT("?*x?y*??"), TEXT("é/xéy€é")));
    assert_false(wildcard_matches(TEXT("??"), TEXT("é")));
    assert_false(wildcard_matches(TEXT("*??"), TEXT("€")));
    assert_true(wildcard_matches(TEXT("\\*[a]"), TEXT("\\b[a]")));
    assert_false(wildcard_matches(TEXT("A"), TEXT("a")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_short_pattern_on_every_short_text),
        cmocka_unit_test(test_a_question_mark_is_a_character_and_nothing_escapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
