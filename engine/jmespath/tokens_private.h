/* engine/jmespath/tokens_private.h: an expression's text, a token at a time. */
#ifndef ENGINE_JMESPATH_TOKENS_PRIVATE_H
#define ENGINE_JMESPATH_TOKENS_PRIVATE_H
#include "rego/runtime.h"

typedef enum {
    TOKEN_END,
    TOKEN_ERROR,
    TOKEN_NAME,
    TOKEN_QUOTED_NAME,
    TOKEN_LITERAL,
    TOKEN_NUMBER,

    /* Punctuation. A token comes before any that its spelling starts with. */
    TOKEN_FLATTEN,
    TOKEN_FILTER,
    TOKEN_OR,
    TOKEN_AND,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_LESS_OR_EQUAL,
    TOKEN_GREATER_OR_EQUAL,
    TOKEN_DOT,
    TOKEN_OPEN_BRACKET,
    TOKEN_CLOSE_BRACKET,
    TOKEN_OPEN_PARENTHESIS,
    TOKEN_CLOSE_PARENTHESIS,
    TOKEN_OPEN_BRACE,
    TOKEN_CLOSE_BRACE,
    TOKEN_COMMA,
    TOKEN_COLON,
    TOKEN_STAR,
    TOKEN_AT,
    TOKEN_PIPE,
    TOKEN_AMPERSAND,
    TOKEN_NOT,
    TOKEN_LESS,
    TOKEN_GREATER,
    TOKEN_KIND_COUNT,
} jmespath_token_kind;

typedef struct {
    jmespath_token_kind kind;
    size_t start;
    size_t end;
    rego_value value;  /* Of a name, a literal or a number. It borrows from the text and the arena. */
    const char *error; /* Of a TOKEN_ERROR. */
} jmespath_token;

/* The first token at or after `offset`. */
jmespath_token jmespath_read_token(rego_arena *arena, rego_text text, size_t offset);

/* For an error: "a name", "`]`" and so on. It never quotes the text, which may have come from a secret. */
const char *jmespath_describe_token(rego_arena *arena, jmespath_token_kind kind);
#endif
