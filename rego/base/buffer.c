#include "rego/base/buffer.h"

#include "rego/base/vector.h"

#include <stdio.h>
#include <stdlib.h>

enum { SMALLEST_CAPACITY = 64 };

void buffer_grow(rego_buffer *buffer, size_t extra)
{
    if (extra > SIZE_MAX / 4)
        budget_fail(BUDGET_MEMORY);
    size_t needed = size_max(buffer->length + extra + 1, SMALLEST_CAPACITY);
    buffer->bytes = vector_grow(buffer->arena, buffer->bytes, buffer->length, needed, &buffer->capacity, 1);
}

void buffer_repeat(rego_buffer *buffer, char byte, size_t count)
{
    memset(buffer_reserve(buffer, count), byte, count);
    buffer->length += count;
}

void buffer_append_integer(rego_buffer *buffer, int64_t integer)
{
    char digits[sizeof "-9223372036854775808"];
    size_t start = sizeof digits;
    uint64_t magnitude = integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer;
    do {
        digits[--start] = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude);
    if (integer < 0)
        digits[--start] = '-';
    buffer_append(buffer, (rego_text){digits + start, sizeof digits - start});
}

void buffer_format(rego_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0)
        budget_fail(BUDGET_MEMORY);
    char *end = buffer_reserve(buffer, (size_t)length);
    va_start(arguments, format);
    (void)vsnprintf(end, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->length += (size_t)length;
}

char *buffer_string(rego_buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->bytes;
}

void buffer_free(rego_buffer *buffer)
{
    if (!buffer->arena)
        free(buffer->bytes);
    *buffer = (rego_buffer){.arena = buffer->arena};
}
