/* rego/base/utf8.h: reading and writing UTF-8 as Go does, where each bad byte is one U+FFFD. */
#ifndef REGO_BASE_UTF8_H
#define REGO_BASE_UTF8_H
#include "rego/base/buffer.h"

enum { UTF8_REPLACEMENT = 0xFFFD };

/* Reads the character at `*offset`, which must be inside the text, and moves past it. */
int32_t utf8_next(rego_text text, size_t *offset);

/* The offset of the first byte that is not valid UTF-8, or the text's length. */
size_t utf8_valid_length(rego_text text);

size_t utf8_count(rego_text text);

/* The longest prefix of at most `limit` bytes that does not split a character. */
rego_text utf8_truncate(rego_text text, size_t limit);

/* The text if it fits, or else a copy that is cut to fit with "..." at its end. `limit` is at least 3. */
rego_text utf8_shorten(rego_arena *arena, rego_text text, size_t limit);

/* A surrogate, or a number that is no character, is written as U+FFFD. */
void utf8_append(rego_buffer *buffer, int32_t character);
#endif
