/* The literal is the longest run of plain characters that stands outside every group and repeat. */
#include "rego/library/pattern_literal.h"

#include <ctype.h>

/* What a token is, if it is no plain ASCII character. */
enum { OTHER = -1, REPEAT = -2, OPENING = -3, CLOSING = -4, CHOICE = -5, DOUBTFUL = -6 };

static int take_byte(rego_text *rest)
{
    if (!rest->length)
        return DOUBTFUL;
    unsigned char byte = (unsigned char)rest->bytes[0];
    *rest = text_slice(*rest, 1, rest->length);
    return byte < 0x80 ? byte : OTHER;
}

/* After a backslash. The escapes that go on beyond their letter are in doubt. */
static int take_escape(rego_text *rest)
{
    int byte = take_byte(rest);
    if (byte > 0 && ispunct(byte))
        return byte;
    return byte > 0 && strchr("dDsSwWbBAzfnrt", byte) ? OTHER : DOUBTFUL;
}

/* After a bracket. "[.]" is a plain character. */
static int take_class(rego_text *rest)
{
    bool is_negated = text_take_prefix(rest, TEXT("^"));
    for (size_t count = 1;; count++) {
        int byte = take_byte(rest);
        int item = byte == '\\' ? take_escape(rest) : byte;
        if (item == DOUBTFUL || byte == '[')
            return DOUBTFUL;
        if (text_take_prefix(rest, TEXT("]")))
            return count == 1 && !is_negated ? item : OTHER;
    }
}

static int take_token(rego_text *rest)
{
    int byte = take_byte(rest);
    switch (byte) {
    case '\\':
        return take_escape(rest);
    case '[':
        return take_class(rest);
    case '(':
        return text_take_prefix(rest, TEXT("?")) && !text_take_prefix(rest, TEXT(":")) ? DOUBTFUL : OPENING;
    case ')':
        return CLOSING;
    case '|':
        return CHOICE;
    case '{':
        *rest = text_slice(*rest, text_span(*rest, 0, "0123456789,"), rest->length);
        return text_take_prefix(rest, TEXT("}")) ? REPEAT : DOUBTFUL;
    case '*':
    case '+':
    case '?':
        return REPEAT;
    default:
        return byte == '.' || byte == '^' || byte == '$' ? OTHER : byte;
    }
}

rego_text pattern_required_literal(rego_arena *arena, rego_text source)
{
    char *bytes = arena_allocate(arena, source.length + 1);
    rego_text longest = {bytes, 0};
    size_t start = 0, end = 0, depth = 0;
    budget_tick(source.length);
    for (bool is_last = false; !is_last;) {
        is_last = !source.length;
        int token = is_last ? OTHER : take_token(&source);
        if (token == DOUBTFUL || (token == CHOICE && !depth))
            return TEXT("");
        if (token >= 0 && !depth) {
            bytes[end++] = (char)token;
            continue;
        }
        depth = depth + (token == OPENING) - (token == CLOSING);
        end -= token == REPEAT && end > start;
        if (end - start > longest.length)
            longest = (rego_text){bytes + start, end - start};
        start = end;
    }
    return longest;
}
