#include "rego/base/text.h"

enum { LONGEST_SUGGESTION = 96 };

size_t text_find(rego_text text, rego_text needle, size_t from)
{
    if (from > text.length || needle.length > text.length - from)
        return TEXT_NOT_FOUND;
    if (!needle.length)
        return from;
    const char *found = memmem(text.bytes + from, text.length - from, needle.bytes, needle.length);
    return found ? (size_t)(found - text.bytes) : TEXT_NOT_FOUND;
}

char *text_to_string(rego_arena *arena, rego_text text)
{
    char *copy = arena_allocate(arena, text.length + 1);
    if (text.length)
        memcpy(copy, text.bytes, text.length);
    copy[text.length] = '\0';
    return copy;
}

rego_text text_copy(rego_arena *arena, rego_text text)
{
    return (rego_text){text_to_string(arena, text), text.length};
}

rego_text text_lower(rego_arena *arena, rego_text text)
{
    char *copy = text_to_string(arena, text);
    for (size_t i = 0; i < text.length; i++)
        if (copy[i] >= 'A' && copy[i] <= 'Z')
            copy[i] |= ' ';
    return (rego_text){copy, text.length};
}

static bool same_letter(char left, char right)
{
    int lower = left | ' ';
    return left == right || (lower == (right | ' ') && lower >= 'a' && lower <= 'z');
}

bool text_equal_ignoring_case(rego_text left, rego_text right)
{
    if (left.length != right.length)
        return false;
    for (size_t i = 0; i < left.length; i++)
        if (!same_letter(left.bytes[i], right.bytes[i]))
            return false;
    return true;
}

/* Insertions, deletions, substitutions and swaps of neighbours each cost one; case is free. */
static size_t edit_distance(rego_text left, rego_text right)
{
    size_t rows[3][LONGEST_SUGGESTION + 1];
    for (size_t j = 0; j <= right.length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= left.length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= right.length; j++) {
            size_t replace = above[j - 1] + !same_letter(left.bytes[i - 1], right.bytes[j - 1]);
            row[j] = size_min(replace, size_min(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(left.bytes[i - 1], right.bytes[j - 2]) &&
                same_letter(left.bytes[i - 2], right.bytes[j - 1]))
                row[j] = size_min(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[left.length % 3][right.length];
}

void text_suggest(text_suggestion *suggestion, rego_text candidate)
{
    rego_text wanted = suggestion->wanted;
    size_t tolerated = size_min((wanted.length + 1) / 4, 3);
    size_t longer = size_max(wanted.length, candidate.length);
    if (longer > LONGEST_SUGGESTION || longer - size_min(wanted.length, candidate.length) > tolerated)
        return;
    size_t distance = edit_distance(wanted, candidate);
    if (distance <= tolerated && (!suggestion->best.length || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

int words_find(const char *const *words, rego_text text)
{
    for (int i = 0; words[i]; i++)
        if (text_is(text, words[i]))
            return i;
    return -1;
}
