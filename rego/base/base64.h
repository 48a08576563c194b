/* rego/base/base64.h: bytes as text, in base64 (RFC 4648) and in hexadecimal. Everything appends to `out`. */
#ifndef REGO_BASE_BASE64_H
#define REGO_BASE_BASE64_H
#include "rego/base/buffer.h"

typedef enum { BASE64_STANDARD, BASE64_URL, BASE64_URL_UNPADDED } base64_style;

void base64_encode(rego_buffer *out, base64_style style, rego_text bytes);

/* Accepts what Go does: line breaks anywhere, and padding exactly as the style has it. On failure part of
 * the result may have been appended, and `*bad_offset` (unless that is NULL) says where the text is wrong. */
MUST_USE bool base64_decode(rego_buffer *out, base64_style style, rego_text text, size_t *bad_offset);

/* In lower case. */
void hex_encode(rego_buffer *out, rego_text bytes);

/* 0 to 15, or -1 if it is no hexadecimal digit. */
static inline int hex_digit_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    int lower = digit | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* The byte that the two digits at `offset` stand for, or -1 if the text has no such pair there. */
int hex_pair_value(rego_text text, size_t offset);
#endif
