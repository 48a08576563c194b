/* rego/formats/encoding.h: UTF-16, which is known by its byte order mark. */
#ifndef REGO_FORMATS_ENCODING_H
#define REGO_FORMATS_ENCODING_H
#include "rego/base/buffer.h"

static inline bool text_is_utf16(rego_text bytes)
{
    return text_starts_with(bytes, TEXT("\xFF\xFE")) || text_starts_with(bytes, TEXT("\xFE\xFF"));
}

/* Appends, as UTF-8, the next megabyte or so of such a text, and moves `*offset` past that. On failure the
 * reason is in errno. */
MUST_USE bool utf16_convert(rego_buffer *out, rego_text bytes, size_t *offset);

#define UTF16_FAILURE "it starts as UTF-16 does, but cannot be read as that"
#endif
