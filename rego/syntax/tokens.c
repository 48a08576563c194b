/* rego/syntax/tokens.c: the lexer's actions, which fill the array of tokens and pair its brackets. */
#include "rego/base/utf8.h"
#include "rego/syntax/parser.h"

#include <utf8proc.h>

/* Flex counts in int. */
enum { SOURCE_BYTES_LIMIT = 1 << 30 };

static bool refuse_byte(syntax_parser *parser, size_t offset, const char *what)
{
    if (offset >= parser->source->text.length)
        return false;
    syntax_error(parser, syntax_span(parser, (uint32_t)offset, (uint32_t)offset + 1), "illegal %s", what);
    return true;
}

bool tokens_check_encoding(syntax_parser *parser)
{
    rego_text text = parser->source->text;
    if (text.length > SOURCE_BYTES_LIMIT) {
        syntax_error(parser, syntax_span(parser, 0, 0), "the source is larger than 1 GiB");
        return false;
    }
    return !text.length ||
           !(refuse_byte(parser, utf8_valid_length(text), "utf-8 character: save the file as UTF-8") ||
             refuse_byte(parser, text_find(text, TEXT("\0"), 0), "null character") ||
             refuse_byte(parser, text_find(text, TEXT("\xef\xbb\xbf"), 1), "byte-order mark"));
}

void tokens_add(syntax_parser *parser, int kind, rego_span span)
{
    budget_tick(1);
    uint32_t index = (uint32_t)parser->tokens.count;
    syntax_token token = {
        .kind = (uint16_t)kind,
        .after_newline = parser->saw_newline || !index,
        .after_space = !index || parser->tokens.items[index - 1].end != span.start,
        .start = span.start,
        .end = span.end,
        .last = index,
    };
    VECTOR_PUSH(parser->arena, &parser->tokens, token);
    parser->saw_newline = false;
}

/* Beyond ASCII, a name may hold the digits of any script and nothing else. */
void tokens_add_unicode_name(syntax_parser *parser, int kind, rego_span span)
{
    rego_text text = parser->source->text;
    for (size_t offset = span.start; offset < span.end;) {
        uint32_t start = (uint32_t)offset;
        int32_t character = utf8_next(text, &offset);
        if (character >= 0x80 && utf8proc_category(character) != UTF8PROC_CATEGORY_ND) {
            syntax_error(parser, syntax_span(parser, start, (uint32_t)offset),
                         "illegal token: U+%04X cannot be part of a name", (unsigned)character);
            break;
        }
    }
    tokens_add(parser, kind, span);
}

const syntax_token *tokens_innermost_bracket(const syntax_parser *parser)
{
    size_t count = parser->open_brackets.count;
    return count ? &parser->tokens.items[parser->open_brackets.items[count - 1]] : NULL;
}

bool tokens_open(syntax_parser *parser, int kind, rego_span span)
{
    if (parser->open_brackets.count == AST_DEPTH_LIMIT) {
        syntax_too_deep(parser, span);
        return false;
    }
    VECTOR_PUSH(parser->arena, &parser->open_brackets, (uint32_t)parser->tokens.count);
    tokens_add(parser, kind, span);
    return true;
}

static int closer_of(int kind)
{
    switch (kind) {
    case '(':
        return ')';
    case '[':
        return ']';
    case TOKEN_TEMPLATE_OPEN:
        return TOKEN_TEMPLATE_CLOSE;
    default:
        return '}';
    }
}

bool tokens_close(syntax_parser *parser, int kind, rego_span span)
{
    const syntax_token *opener = tokens_innermost_bracket(parser);
    if (opener && closer_of(opener->kind) == kind) {
        uint32_t index = parser->open_brackets.items[--parser->open_brackets.count];
        parser->tokens.items[index].last = (uint32_t)parser->tokens.count;
        tokens_add(parser, kind, span);
        return true;
    }
    if (parser->error_count) /* A broken string may have swallowed the other bracket. */
        return false;
    if (opener) {
        rego_span opened = syntax_span(parser, opener->start, opener->end);
        syntax_error(parser, span, "unexpected `%c`: expected `%c` to close the `%.*s` on line %u", kind,
                     closer_of(opener->kind), TEXT_ARGUMENTS(span_text(opened)), span_location(opened).line);
    } else {
        syntax_error(parser, span, "unexpected `%c`: no bracket is open", kind);
    }
    return false;
}

void tokens_finish(syntax_parser *parser)
{
    const syntax_token *opener = tokens_innermost_bracket(parser);
    if (opener && !parser->error_count) {
        rego_span span = syntax_span(parser, opener->start, opener->end);
        if (opener->kind == TOKEN_TEMPLATE_OPEN)
            syntax_error(parser, span, "non-terminated template string");
        else
            syntax_error(parser, span, "this `%.*s` is never closed: expected `%c`",
                         TEXT_ARGUMENTS(span_text(span)), closer_of(opener->kind));
    }
    parser->saw_newline = true;
    tokens_add(parser, TOKEN_END, syntax_span(parser, parser->offset, parser->offset));
}
