/* Replaces rego/formats/encoding.c, because iconv keeps its converter for UTF-16 in a shared library. */
#include "rego/formats/encoding.h"

#include "rego/base/utf8.h"

#include <errno.h>

enum { STEP_BYTES = 1 << 20 };
enum { HIGH_SURROGATES = 0xD800, LOW_SURROGATES = 0xDC00, SURROGATE_BITS = 10, PAIRED_FROM = 0x10000 };

/* Negative if fewer than two bytes are left. */
static int32_t unit_at(rego_text bytes, size_t offset)
{
    if (bytes.length - offset < 2)
        return -1;
    const unsigned char *pair = (const unsigned char *)bytes.bytes + offset;
    return bytes.bytes[0] == '\xFF' ? pair[1] << 8 | pair[0] : pair[0] << 8 | pair[1];
}

static bool is_among(int32_t unit, int32_t surrogates)
{
    return unit >= surrogates && unit < surrogates + (1 << SURROGATE_BITS);
}

bool utf16_convert(rego_buffer *out, rego_text bytes, size_t *offset)
{
    for (size_t end = size_min(bytes.length, *offset + STEP_BYTES); *offset < end;) {
        int32_t first = unit_at(bytes, *offset);
        bool is_pair = is_among(first, HIGH_SURROGATES);
        int32_t last = is_pair ? unit_at(bytes, *offset + 2) : first;
        if (last < 0 || is_among(last, LOW_SURROGATES) != is_pair) {
            errno = EILSEQ;
            return false;
        }
        utf8_append(out, is_pair ? PAIRED_FROM + ((first - HIGH_SURROGATES) << SURROGATE_BITS) +
                                       (last - LOW_SURROGATES)
                                 : first);
        *offset += is_pair ? 4 : 2;
    }
    return true;
}
