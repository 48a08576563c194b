#include "rego/library/wildcard.h"

#include "rego/base/budget.h"
#include "rego/base/utf8.h"

/* Where a piece with no star ends if it is laid at `at`, or TEXT_NOT_FOUND. */
static size_t lay_piece(rego_text piece, rego_text text, size_t at)
{
    budget_tick(piece.length / 16 + 1);
    for (size_t i = 0; i < piece.length; i++) {
        if (at == text.length)
            return TEXT_NOT_FOUND;
        if (piece.bytes[i] == '?')
            (void)utf8_next(text, &at);
        else if (piece.bytes[i] != text.bytes[at++])
            return TEXT_NOT_FOUND;
    }
    return at;
}

/* The earliest such end, from `at` on. */
static size_t find_piece(rego_text piece, rego_text text, size_t at)
{
    if (!text_contains(piece, "?")) {
        size_t start = text_find(text, piece, at);
        return start == TEXT_NOT_FOUND ? start : start + piece.length;
    }
    for (size_t end; at < text.length; (void)utf8_next(text, &at))
        if ((end = lay_piece(piece, text, at)) != TEXT_NOT_FOUND)
            return end;
    return TEXT_NOT_FOUND;
}

static bool ends_with_piece(rego_text piece, rego_text text, size_t at)
{
    rego_text rest = text_slice(text, at, text.length);
    if (!text_contains(piece, "?"))
        return text_ends_with(rest, piece);
    for (size_t have = utf8_count(rest), need = utf8_count(piece); have > need; have--)
        (void)utf8_next(text, &at);
    return lay_piece(piece, text, at) == text.length;
}

bool wildcard_matches(rego_text pattern, rego_text text)
{
    size_t at = 0;
    for (size_t start = 0; at != TEXT_NOT_FOUND;) {
        const char *star =
            start < pattern.length ? memchr(pattern.bytes + start, '*', pattern.length - start) : NULL;
        rego_text piece = text_slice(pattern, start, star ? (size_t)(star - pattern.bytes) : pattern.length);
        if (!star)
            return start ? ends_with_piece(piece, text, at) : lay_piece(piece, text, 0) == text.length;
        if (piece.length)
            at = start ? find_piece(piece, text, at) : lay_piece(piece, text, 0);
        start += piece.length + 1;
    }
    return false;
}

bool wildcard_is_in(rego_text pattern)
{
    return text_contains(pattern, "*") || text_contains(pattern, "?");
}
