/* The tokens between the lexer and the grammar, and syntax errors. */
#include "engine/cel/parser.h"
#include "rego/library/ascii.h"

enum { MOST_CHARACTERS = 100000, QUOTED_BYTES = 40 };

void parse_too_deep(cel_parser *parser, cel_span span)
{
    compile_fail(parser->compiler, span.start, "expression recursion limit exceeded: %d", CEL_DEPTH_LIMIT);
}

static const char *find_remedy(rego_text token)
{
    if (text_is(token, "="))
        return ": to compare, write ==";
    if (text_is(token, "\"") || text_is(token, "'"))
        return ": the string does not end on its line, or has an unknown escape";
    if (text_is(token, "and") || text_is(token, "&"))
        return ": write &&";
    if (text_is(token, "\u00a0"))
        return ": it is a no-break space (U+00A0); retype it";
    if (words_include(WORDS("\u2018", "\u2019", "\u201c", "\u201d"), token))
        return ": write a straight quote";
    return text_is(token, "or") || text_is(token, "|") ? ": write ||" : "";
}

void parse_unexpected(cel_parser *parser, cel_span span)
{
    rego_text token = utf8_truncate(parse_text(parser, span), QUOTED_BYTES);
    if (!token.length)
        compile_fail(parser->compiler, span.start, "Syntax error: unexpected end of the expression");
    compile_fail(parser->compiler, span.start, "Syntax error: unexpected '%.*s'%s", TEXT_ARGUMENTS(token),
                 find_remedy(token));
}

static bool ends_operand(int kind)
{
    return (kind >= CEL_TOKEN_NAME && kind <= CEL_TOKEN_NULL) || kind == ')' || kind == ']' || kind == '}';
}

/* Whether the last token is a "-" that cannot be a subtraction. */
static bool is_after_sign(const cel_parser *parser)
{
    size_t count = parser->tokens.count;
    return count && parser->tokens.items[count - 1].kind == '-' &&
           (count == 1 || !ends_operand(parser->tokens.items[count - 2].kind));
}

void parse_add_token(cel_parser *parser, int kind, cel_span span)
{
    budget_tick(4);
    if (kind == CEL_TOKEN_QUOTED_NAME && parser->compiler->program->environment == CEL_OF_KUBERNETES)
        parse_unexpected(parser, (cel_span){span.start, span.start + 1});
    if ((kind == '(' || kind == '[' || kind == '{') && ++parser->nesting >= CEL_DEPTH_LIMIT)
        parse_too_deep(parser, span);
    if ((kind == ')' || kind == ']' || kind == '}') && parser->nesting)
        parser->nesting--;
    /* Otherwise the lowest int could not be written. */
    if ((kind == CEL_TOKEN_INT || kind == CEL_TOKEN_DOUBLE) && is_after_sign(parser)) {
        cel_span sign = parser->tokens.items[--parser->tokens.count].span;
        span.start = sign.start;
    }
    VECTOR_PUSH(parser->compiler->scratch, &parser->tokens, {kind, span});
}

int parse_next_token(cel_parser *parser, cel_span *span)
{
    if (parser->next == parser->tokens.count) {
        span->start = span->end = parser->next ? parser->tokens.items[parser->next - 1].span.end : 0;
        return CEL_TOKEN_END;
    }
    *span = parser->tokens.items[parser->next].span;
    return parser->tokens.items[parser->next++].kind;
}

cel_node *compile_parse(cel_compiler *compiler)
{
    rego_text text = compiler->source.text;
    size_t length = utf8_count(text);
    if (length > MOST_CHARACTERS)
        compile_fail(compiler, 0, "expression code point size exceeds limit: size: %zu, limit %d", length,
                     MOST_CHARACTERS);
    if (utf8_valid_length(text) < text.length)
        compile_fail(compiler, (uint32_t)utf8_valid_length(text), "Syntax error: this is not UTF-8");
    cel_parser parser = {.compiler = compiler};
    parse_scan(&parser);
    (void)cel_grammar_parse(&parser);
    return parser.tree;
}

static bool is_reserved(rego_text name)
{
    return words_include(WORDS("as", "break", "const", "continue", "else", "false", "for", "function", "if",
                               "import", "in", "let", "loop", "namespace", "null", "package", "return",
                               "true", "var", "void", "while"),
                         name);
}

bool cel_is_identifier(rego_text text)
{
    return text.length && !ascii_is_digit(text.bytes[0]) && ascii_all_word_or(text, "_") &&
           !is_reserved(text);
}
