#include "rego/formats/encoding.h"

#include <errno.h>
#include <iconv.h>

enum { STEP_BYTES = 1 << 20 };

bool utf16_convert(rego_buffer *out, rego_text bytes, size_t *offset)
{
    char *from = (char *)bytes.bytes + *offset;
    size_t left = bytes.length - *offset;
    size_t room = size_min(2 * left, STEP_BYTES);
    char *to = buffer_reserve(out, room);
    iconv_t converter = iconv_open("UTF-8", bytes.bytes[0] == '\xFF' ? "UTF-16LE" : "UTF-16BE");
    if ((intptr_t)converter == -1)
        return false;
    int failure = iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno != E2BIG ? EILSEQ : 0;
    (void)iconv_close(converter);
    *offset = bytes.length - left;
    out->length = (size_t)(to - out->bytes);
    errno = failure;
    return !failure;
}
