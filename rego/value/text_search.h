/* rego/value/text_search.h: strstr and strspn for text that need not end in a NUL. */
#ifndef REGO_VALUE_TEXT_SEARCH_H
#define REGO_VALUE_TEXT_SEARCH_H
#include "rego/base/text.h"

static inline bool text_contains(rego_text text, const char *part)
{
    return text_find(text, text_of(part), 0) != TEXT_NOT_FOUND;
}

/* How many bytes in a row, from `from` on, are among `bytes`. */
static inline size_t text_span(rego_text text, size_t from, const char *bytes)
{
    size_t at = from;
    while (at < text.length && text.bytes[at] && strchr(bytes, text.bytes[at]))
        at++;
    return at - from;
}
#endif
