/* rego/base/source.h: Rego text, and places in it. */
#ifndef REGO_BASE_SOURCE_H
#define REGO_BASE_SOURCE_H
#include "rego/base/diagnostics.h"

typedef enum { REGO_V0, REGO_V1 } rego_version;

/* Borrowed by every syntax tree and program made from it, so it must outlive them. */
typedef struct {
    const char *file;
    rego_text text;
    rego_version version;

    /* For Rego inside another file, such as a YAML block: the lines above it, and its indentation. */
    uint32_t line_offset;
    uint32_t column_offset;

    /* Its lines are not the file's, as in a quoted scalar. All of it is at its start, unless it takes several
     * of the file's. */
    bool folded;
    rego_text folded_lines; /* Those, as they are written. */

    /* What to tell an author who wrote the other version's syntax. NULL gives a general remedy. */
    const char *version_remedy;
} rego_source;

typedef struct {
    const rego_source *source; /* NULL for no place. */
    uint32_t start;            /* Byte offsets. */
    uint32_t end;
} rego_span;

rego_text span_text(rego_span span);

/* Where the span starts, in the enclosing file. Takes time in proportion to the offset. */
rego_location span_location(rego_span span);

/* Records an error at the span. */
void diagnostics_error_at(rego_diagnostics *diagnostics, const char *code, rego_span span, const char *format,
                          ...) PRINTF_LIKE(4, 5);

/* OPA's error codes. */
#define REGO_PARSE_ERROR "rego_parse_error"
#define REGO_COMPILE_ERROR "rego_compile_error"
#define REGO_TYPE_ERROR "rego_type_error"
#define REGO_UNSAFE_VAR_ERROR "rego_unsafe_var_error"
#define REGO_RECURSION_ERROR "rego_recursion_error"
#define EVAL_CONFLICT_ERROR "eval_conflict_error"
#define EVAL_TYPE_ERROR "eval_type_error"
#define EVAL_BUILTIN_ERROR "eval_builtin_error"
#define EVAL_CANCEL_ERROR "eval_cancel_error"
#endif
