/* rego/formats/json.h: JSON to values and back, losing nothing. There is no shared state.
 *
 * This is the only decoder of what a policy sees. It accepts what Go's encoding/json accepts: numbers stay
 * exact, \u0000 is a character, each bad byte and lone surrogate becomes U+FFFD, and of duplicate keys the
 * last wins. Nesting beyond JSON_DEPTH_LIMIT is an error. */
#ifndef REGO_FORMATS_JSON_H
#define REGO_FORMATS_JSON_H
#include "rego/base/buffer.h"
#include "rego/value/paths.h"

enum { JSON_DEPTH_LIMIT = VALUE_DEPTH_LIMIT };

typedef struct {
    const char *message; /* Lives for ever: "expected ':' after the key", and so on. */
    size_t offset;
    uint32_t line; /* Both from 1; the column counts characters. */
    uint32_t column;
} json_error;

/* Decodes one value with nothing but white space around it. The result borrows from `text` and `arena`.
 * `error` may be NULL. */
MUST_USE bool json_decode(rego_arena *arena, rego_text text, rego_value *value, json_error *error);

/* Gives what paths_project() would of the whole value, without building the rest; so a NULL tree gives
 * undefined. What is left out is still checked. */
MUST_USE bool json_decode_paths(rego_arena *arena, rego_text text, const rego_paths *paths, rego_value *value,
                                json_error *error);

/* The same for text that is known to be JSON, so that what is left out need not be checked again. */
MUST_USE bool json_decode_checked(rego_arena *arena, rego_text text, const rego_paths *paths,
                                  rego_value *value, json_error *error);

/* Checks the value that starts at `*offset`, after any white space, and moves to just past it. */
MUST_USE bool json_skip(rego_text text, size_t *offset, json_error *error);

/* A quick look into an object's text: returns all the text from the start of member `name`'s value on, so
 * calls chain, or an empty text. It stops at the FIRST key that is spelt so and checks nothing after it,
 * while the decoder keeps the last. So it is a guess: compare it with the decoded value before trusting
 * it. */
rego_text json_peek(rego_text object, const char *name);

/* The contents of the member `name`, if json_peek() finds a string with no escapes; else an empty text. */
rego_text json_peek_string(rego_text object, const char *name);

/* Zeroed, it is compact. */
typedef struct {
    /* One level of indentation; if not NULL, each item gets a line, as in MarshalIndent. */
    const char *indent;
    const char *prefix; /* With `indent`: starts every line but the first. May be NULL. */
    bool escape_html;   /* Writes <, > and & as \u003c and so on, which is Go's default. */
    bool is_shallow;    /* Items below VALUE_INDENTED_LEVELS get no line of their own. */
} json_style;

#define JSON_COMPACT ((json_style){0})

/* Sets become arrays, a key that is no string becomes the string of its JSON, and undefined becomes null. */
void json_write(rego_buffer *out, rego_value value, json_style style);

/* The object with its own keys as json_write() would show them. */
rego_value json_with_string_keys(rego_arena *arena, rego_value object);

/* With its quotes. Bad UTF-8 is written as \ufffd. */
void json_write_string(rego_buffer *out, rego_text text, bool escape_html);

/* Compact, in the arena, and followed by a NUL. */
rego_text json_encode(rego_arena *arena, rego_value value);

/* Appends JSON that is already written, token by token, in the given style. False if it is not JSON. */
MUST_USE bool json_restyle(rego_buffer *out, rego_text json, const json_style *style);
#endif
