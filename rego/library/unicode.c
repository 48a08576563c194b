#include "rego/library/unicode.h"

#include <utf8proc.h>

enum { LONGEST_CHARACTER = 4, SHARP_S = 0xDF, NEXT_LINE = 0x85, DOTTED_I = 0x130, DOTLESS_I = 0x131 };

int32_t utf8_previous(rego_text text, size_t *offset)
{
    size_t end = *offset;
    size_t start = end - 1;
    while (start && end - start < LONGEST_CHARACTER && utf8_is_continuation(text.bytes[start]))
        start--;
    size_t reached = start;
    int32_t character = utf8_next(text_slice(text, 0, end), &reached);
    *offset = reached == end ? start : end - 1;
    return reached == end ? character : UTF8_REPLACEMENT;
}

static rego_text map_characters(rego_arena *arena, rego_text text, int32_t (*map)(int32_t character))
{
    budget_tick(text.length);
    rego_buffer out = {.arena = arena};
    (void)buffer_reserve(&out, text.length);
    for (size_t offset = 0; offset < text.length;)
        utf8_append(&out, map(utf8_next(text, &offset)));
    return buffer_text(&out);
}

static int32_t unchanged(int32_t character)
{
    return character;
}

rego_text unicode_repair(rego_arena *arena, rego_text text)
{
    budget_tick(text.length / 8);
    if (text_is_ascii(text) || utf8_valid_length(text) == text.length)
        return text;
    return map_characters(arena, text, unchanged);
}

/* Flips the case of the 26 letters from `first`. */
static rego_text flip_ascii(rego_arena *arena, rego_text text, char first)
{
    budget_tick(text.length / 8);
    char *copy = NULL;
    for (size_t i = 0; i < text.length; i++) {
        if (text.bytes[i] >= first && text.bytes[i] <= first + ('z' - 'a')) {
            copy = copy ? copy : arena_copy(arena, text.bytes, text.length, 1);
            copy[i] ^= 'a' ^ 'A';
        }
    }
    return copy ? (rego_text){copy, text.length} : text;
}

/* utf8proc gives the sharp s a capital, which Unicode's simple mapping does not. */
static int32_t upper_character(int32_t character)
{
    return character == SHARP_S ? character : utf8proc_toupper(character);
}

rego_text unicode_lower(rego_arena *arena, rego_text text)
{
    return text_is_ascii(text) ? flip_ascii(arena, text, 'A') : map_characters(arena, text, utf8proc_tolower);
}

rego_text unicode_upper(rego_arena *arena, rego_text text)
{
    return text_is_ascii(text) ? flip_ascii(arena, text, 'a') : map_characters(arena, text, upper_character);
}

/* The two Turkish letters have other cases, but fold only to themselves. */
static int32_t fold_character(int32_t character)
{
    return character == DOTTED_I || character == DOTLESS_I ? character
                                                           : utf8proc_tolower(upper_character(character));
}

bool unicode_equal_ignoring_case(rego_text left, rego_text right)
{
    budget_tick(size_min(left.length, right.length));
    size_t in_left = 0, in_right = 0;
    while (in_left < left.length && in_right < right.length)
        if (fold_character(utf8_next(left, &in_left)) != fold_character(utf8_next(right, &in_right)))
            return false;
    return in_left == left.length && in_right == right.length;
}

static bool category_within(int32_t character, utf8proc_category_t first, utf8proc_category_t last)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category >= first && category <= last;
}

bool unicode_is_space(int32_t character)
{
    if (character <= NEXT_LINE)
        return character == ' ' || (character >= '\t' && character <= '\r') || character == NEXT_LINE;
    return category_within(character, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool unicode_is_letter_or_digit(int32_t character)
{
    return category_within(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO) ||
           utf8proc_category(character) == UTF8PROC_CATEGORY_ND;
}

rego_text unicode_trim(rego_text text)
{
    for (size_t next = 0; text.length && unicode_is_space(utf8_next(text, &next)); next = 0)
        text = text_slice(text, next, text.length);
    for (size_t end = text.length; end && unicode_is_space(utf8_previous(text, &end));)
        text.length = end;
    return text;
}
