#include "rego/library/ascii.h"

#include "rego/base/utf8.h"
#include "rego/value/render.h"

enum { QUOTE_LIMIT = 120 };

const char *ascii_quote(rego_arena *arena, rego_text text)
{
    rego_buffer out = {.arena = arena};
    render_quoted(&out, utf8_truncate(text, QUOTE_LIMIT));
    if (text.length > QUOTE_LIMIT)
        buffer_append_string(&out, "...");
    return buffer_string(&out);
}
