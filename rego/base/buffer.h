/* rego/base/buffer.h: bytes that grow.
 *
 * `rego_buffer buffer = {.arena = arena}` lives in that arena. With no arena it lives on the heap,
 * outside any memory budget, and its owner calls buffer_free(). */
#ifndef REGO_BASE_BUFFER_H
#define REGO_BASE_BUFFER_H
#include "rego/base/text.h"

typedef struct {
    rego_arena *arena;
    char *bytes;
    size_t length;
    size_t capacity;
} rego_buffer;

void buffer_grow(rego_buffer *buffer, size_t extra);

/* Makes room for `extra` more bytes and returns where they go. Add what you write to `length`. */
static inline char *buffer_reserve(rego_buffer *buffer, size_t extra)
{
    if (UNLIKELY(extra >= buffer->capacity - buffer->length))
        buffer_grow(buffer, extra);
    return buffer->bytes + buffer->length;
}

static inline void buffer_append(rego_buffer *buffer, rego_text text)
{
    if (!text.length)
        return;
    memcpy(buffer_reserve(buffer, text.length), text.bytes, text.length);
    buffer->length += text.length;
}

static inline void buffer_append_string(rego_buffer *buffer, const char *string)
{
    buffer_append(buffer, text_of(string));
}

static inline void buffer_append_byte(rego_buffer *buffer, char byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->length++;
}

void buffer_repeat(rego_buffer *buffer, char byte, size_t count);
void buffer_append_integer(rego_buffer *buffer, int64_t integer);
void buffer_format(rego_buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Both are borrowed until the buffer next changes. */
static inline rego_text buffer_text(const rego_buffer *buffer)
{
    return (rego_text){buffer->bytes, buffer->length};
}

char *buffer_string(rego_buffer *buffer);

/* Leaves the buffer empty and usable. */
void buffer_free(rego_buffer *buffer);
#endif
