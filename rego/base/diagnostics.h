/* rego/base/diagnostics.h: what went wrong, and where. Libraries record; their callers print. */
#ifndef REGO_BASE_DIAGNOSTICS_H
#define REGO_BASE_DIAGNOSTICS_H
#include "rego/base/buffer.h"
#include "rego/base/vector.h"

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE } rego_severity;

/* Lines and columns count from 1, and 0 means unknown. All of it is borrowed. */
typedef struct {
    const char *file; /* May be NULL. */
    uint32_t line;
    uint32_t column;
    rego_text excerpt;    /* The source line to show, if any. */
    size_t excerpt_caret; /* The byte of the excerpt to point at. */
} rego_location;

typedef struct {
    rego_severity severity;
    const char *code; /* A string that lives for ever, such as "rego_parse_error"; may be NULL. */
    rego_location location;
    const char *message;
} rego_diagnostic;

/* Zeroed, it is empty. It copies all that it is given, and holds that until diagnostics_free(). */
typedef struct {
    rego_arena arena;
    VECTOR(rego_diagnostic) list;
    size_t error_count;
} rego_diagnostics;

void diagnostics_add(rego_diagnostics *diagnostics, rego_severity severity, const char *code,
                     rego_location location, const char *format, ...) PRINTF_LIKE(5, 6);
void diagnostics_add_list(rego_diagnostics *diagnostics, rego_severity severity, const char *code,
                          rego_location location, const char *format, va_list arguments) PRINTF_LIKE(5, 0);
void diagnostics_append(rego_diagnostics *diagnostics, const rego_diagnostics *more);
void diagnostics_free(rego_diagnostics *diagnostics);

/* Empty, and freed when this part of the arena ends. */
rego_diagnostics *diagnostics_new(rego_arena *arena);

/* "file:line:column: code: message", with no newline. Control characters are escaped. */
void diagnostic_write_line(rego_buffer *out, const rego_diagnostic *diagnostic);

/* Each diagnostic's line, then its excerpt and a caret. */
void diagnostics_write(rego_buffer *out, const rego_diagnostics *diagnostics);

/* Users' text, with control characters and bad UTF-8 escaped so that it cannot drive a terminal. */
void buffer_append_printable(rego_buffer *out, rego_text text);
#endif
