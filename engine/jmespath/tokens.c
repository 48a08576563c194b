#include "engine/jmespath/numbers_private.h"
#include "engine/jmespath/tokens_private.h"
#include "rego/library/ascii.h"
#include "rego/library/go_strings.h"

static const char *const spellings[TOKEN_KIND_COUNT] = {
    [TOKEN_END] = "the end",
    [TOKEN_ERROR] = "an error",
    [TOKEN_NAME] = "a name",
    [TOKEN_QUOTED_NAME] = "a quoted name",
    [TOKEN_LITERAL] = "a literal",
    [TOKEN_NUMBER] = "a bare number",
    [TOKEN_FLATTEN] = "[]",
    [TOKEN_FILTER] = "[?",
    [TOKEN_OR] = "||",
    [TOKEN_AND] = "&&",
    [TOKEN_EQUAL] = "==",
    [TOKEN_NOT_EQUAL] = "!=",
    [TOKEN_LESS_OR_EQUAL] = "<=",
    [TOKEN_GREATER_OR_EQUAL] = ">=",
    [TOKEN_DOT] = ".",
    [TOKEN_OPEN_BRACKET] = "[",
    [TOKEN_CLOSE_BRACKET] = "]",
    [TOKEN_OPEN_PARENTHESIS] = "(",
    [TOKEN_CLOSE_PARENTHESIS] = ")",
    [TOKEN_OPEN_BRACE] = "{",
    [TOKEN_CLOSE_BRACE] = "}",
    [TOKEN_COMMA] = ",",
    [TOKEN_COLON] = ":",
    [TOKEN_STAR] = "*",
    [TOKEN_AT] = "@",
    [TOKEN_PIPE] = "|",
    [TOKEN_AMPERSAND] = "&",
    [TOKEN_NOT] = "!",
    [TOKEN_LESS] = "<",
    [TOKEN_GREATER] = ">",
};

const char *jmespath_describe_token(rego_arena *arena, jmespath_token_kind kind)
{
    return kind < TOKEN_FLATTEN ? spellings[kind] : arena_format(arena, "`%s`", spellings[kind]);
}

/* These read the token that `rest` starts with, and give its length as its end. */

static jmespath_token wrong(const char *error)
{
    return (jmespath_token){.kind = TOKEN_ERROR, .error = error};
}

static bool is_in_name(char byte)
{
    return ascii_is_word_or(byte, "_");
}

static jmespath_token read_name(rego_text rest)
{
    size_t length = ascii_span(rest, is_in_name);
    return (jmespath_token){TOKEN_NAME, .end = length, .value = value_string(text_slice(rest, 0, length))};
}

static jmespath_token read_number(rego_text rest)
{
    bool is_negative = ascii_accept(&rest, "-");
    rego_text digits = ascii_take(&rest, ascii_span(rest, ascii_is_digit));
    int64_t size;
    if (!ascii_to_integer(digits, &size))
        return wrong(digits.length ? "the number is too large"
                                   : "unexpected `-`: put a name that has one in double quotes");
    return (jmespath_token){TOKEN_NUMBER, .end = is_negative + digits.length,
                            .value = value_integer(is_negative ? -size : size)};
}

static jmespath_token read_quoted(rego_arena *arena, rego_text rest)
{
    char quote = rest.bytes[0];
    size_t close = 1;
    while (close < rest.length && rest.bytes[close] != quote)
        close += rest.bytes[close] == '\\' ? 2 : 1;
    if (close >= rest.length)
        return wrong("the quote is never closed");

    jmespath_token token = {quote == '"' ? TOKEN_QUOTED_NAME : TOKEN_LITERAL, .end = close + 1};
    rego_text inside = quote == '"' ? text_slice(rest, 0, token.end)
                                    : strings_replace(arena, text_slice(rest, 1, close),
                                                      (rego_text){(char[]){'\\', quote}, 2},
                                                      text_slice(rest, 0, 1), SIZE_MAX);
    json_error error;
    if (quote == '\'')
        token.value = value_string(inside);
    else if (json_decode(arena, inside, &token.value, &error))
        token.value = jmespath_respell_numbers(arena, token.value);
    else
        return wrong(arena_format(arena, "what is quoted is not JSON: %s", error.message));
    return token;
}

static jmespath_token read_punctuation(rego_text rest)
{
    for (jmespath_token_kind kind = TOKEN_FLATTEN; kind < TOKEN_KIND_COUNT; kind++)
        if (spellings[kind][0] == rest.bytes[0] && text_starts_with(rest, text_of(spellings[kind])))
            return (jmespath_token){kind, .end = strlen(spellings[kind])};
    return wrong(rest.bytes[0] == '=' ? "unexpected `=`: compare with `==`" : "unexpected character");
}

static jmespath_token read_first(rego_arena *arena, rego_text rest)
{
    if (!rest.length)
        return (jmespath_token){.kind = TOKEN_END};
    char first = rest.bytes[0];
    if (first == '-' || ascii_is_digit(first))
        return read_number(rest);
    if (is_in_name(first))
        return read_name(rest);
    return first == '"' || first == '\'' || first == '`' ? read_quoted(arena, rest) : read_punctuation(rest);
}

jmespath_token jmespath_read_token(rego_arena *arena, rego_text text, size_t offset)
{
    size_t start = offset + text_span(text, offset, " \t\n\r");
    jmespath_token token = read_first(arena, text_slice(text, start, text.length));
    token.start = start;
    token.end += start;
    budget_tick(1 + token.end - offset);
    return token;
}
