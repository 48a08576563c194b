#include "rego/base/base64.h"

#include <openssl/evp.h>

/* A whole number of groups of three, which OpenSSL's `int` can count. */
enum { ENCODING_STEP = 3 << 16 };

void base64_encode(rego_buffer *out, base64_style style, rego_text bytes)
{
    size_t start = out->length;
    for (size_t offset = 0; offset < bytes.length; offset += ENCODING_STEP) {
        size_t step = size_min(ENCODING_STEP, bytes.length - offset);
        budget_tick(step);
        unsigned char *digits = (unsigned char *)buffer_reserve(out, (step / 3 + 1) * 4);
        out->length +=
            (size_t)EVP_EncodeBlock(digits, (const unsigned char *)bytes.bytes + offset, (int)step);
    }
    for (size_t i = start; style != BASE64_STANDARD && i < out->length; i++)
        if (out->bytes[i] == '+' || out->bytes[i] == '/')
            out->bytes[i] = out->bytes[i] == '+' ? '-' : '_';
    while (style == BASE64_URL_UNPADDED && out->length > start && out->bytes[out->length - 1] == '=')
        out->length--;
}

static int digit_value(base64_style style, char digit)
{
    if (digit >= 'A' && digit <= 'Z')
        return digit - 'A';
    if (digit >= 'a' && digit <= 'z')
        return digit - 'a' + 26;
    if (digit >= '0' && digit <= '9')
        return digit - '0' + 52;
    if (digit == (style == BASE64_STANDARD ? '+' : '-'))
        return 62;
    return digit == (style == BASE64_STANDARD ? '/' : '_') ? 63 : -1;
}

static bool is_line_break(char byte)
{
    return byte == '\n' || byte == '\r';
}

/* Checks what follows the last digit, when `pending` digits are left over from whole groups of four. */
static bool skip_padding(base64_style style, rego_text text, size_t pending, size_t *offset)
{
    if (pending == 1)
        return false;
    size_t missing = pending && style != BASE64_URL_UNPADDED ? 4 - pending : 0;
    for (; *offset < text.length; ++*offset) {
        if (missing && text.bytes[*offset] == '=')
            missing--;
        else if (!is_line_break(text.bytes[*offset]))
            return false;
    }
    return !missing;
}

/* OpenSSL's decoder has neither Go's strictness nor the URL alphabet, and does not say where it failed. */
bool base64_decode(rego_buffer *out, base64_style style, rego_text text, size_t *bad_offset)
{
    budget_tick(text.length);
    char *bytes = buffer_reserve(out, (text.length / 4 + 1) * 3);
    size_t count = 0;
    size_t pending = 0;
    size_t offset = 0;
    uint32_t bits = 0;
    for (; offset < text.length; offset++) {
        int value = digit_value(style, text.bytes[offset]);
        if (value < 0 && is_line_break(text.bytes[offset]))
            continue;
        if (value < 0)
            break;
        bits = (bits & 0xFF) << 6 | (uint32_t)value;
        if (pending)
            bytes[count++] = (char)(bits >> (6 - 2 * pending) & 0xFF);
        pending = (pending + 1) % 4;
    }
    out->length += count;
    if (skip_padding(style, text, pending, &offset))
        return true;
    if (bad_offset)
        *bad_offset = offset;
    return false;
}

void hex_encode(rego_buffer *out, rego_text bytes)
{
    static const char digits[] = "0123456789abcdef";
    budget_tick(bytes.length);
    for (size_t i = 0; i < bytes.length; i++) {
        unsigned char byte = (unsigned char)bytes.bytes[i];
        buffer_append_byte(out, digits[byte >> 4]);
        buffer_append_byte(out, digits[byte & 15]);
    }
}

int hex_pair_value(rego_text text, size_t offset)
{
    if (offset + 2 > text.length)
        return -1;
    int high = hex_digit_value(text.bytes[offset]);
    int low = hex_digit_value(text.bytes[offset + 1]);
    return high < 0 || low < 0 ? -1 : high * 16 + low;
}
