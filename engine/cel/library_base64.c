/* Base64, in the standard alphabet. */
#include "engine/cel/library.h"
#include "rego/library/ascii.h"

static rego_value encode(const cel_call *call, const rego_value *operands)
{
    budget_tick(operands[0].length / 8);
    rego_buffer out = {.arena = call->arena};
    base64_encode(&out, BASE64_STANDARD, cel_text(operands[0]));
    return value_string(buffer_text(&out));
}

static bool is_digit_or_line_break(char byte)
{
    return ascii_is_letter(byte) || ascii_is_digit(byte) || (byte && strchr("+/\r\n", byte));
}

/* The text itself if it has padding, or anything else that is no digit. */
static rego_text with_padding(rego_arena *arena, rego_text text)
{
    if (ascii_span(text, is_digit_or_line_break) < text.length)
        return text;
    size_t digit_count = 0;
    for (size_t i = 0; i < text.length; i++)
        digit_count += text.bytes[i] != '\r' && text.bytes[i] != '\n';
    rego_buffer padded = {.arena = arena};
    buffer_append(&padded, text);
    buffer_repeat(&padded, '=', (4 - digit_count % 4) % 4);
    return buffer_text(&padded);
}

/* Kyverno tries the text as padded and then as unpadded, and its error is that of the second try. */
static rego_value decode(const cel_call *call, const rego_value *operands)
{
    rego_text text = cel_text(operands[0]);
    budget_tick(text.length / 2);
    rego_buffer out = {.arena = call->arena};
    if (base64_decode(&out, BASE64_STANDARD, with_padding(call->arena, text), NULL))
        return cel_bytes(buffer_text(&out));
    return cel_error(call->arena, "illegal base64 data at input byte %zu",
                     size_min(ascii_span(text, is_digit_or_line_break), text.length - 1));
}

const cel_overload library_base64[] = {
    OVERLOAD("base64.encode", encode, NULL, 0, TYPE(STRING), TYPE(BYTES)),
    OVERLOAD("base64.decode", decode, NULL, 0, TYPE(BYTES), TYPE(STRING)),
    {0},
};
