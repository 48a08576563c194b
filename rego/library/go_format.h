/* rego/library/go_format.h: one value under one of Go's formatting verbs.
 *
 * OPA hands Go a number as an int, a *big.Int or a float64, the first that fits how it is written, and any
 * other value as the string that Rego prints for it. */
#ifndef REGO_LIBRARY_GO_FORMAT_H
#define REGO_LIBRARY_GO_FORMAT_H
#include "rego/base/buffer.h"
#include "rego/value/value.h"

typedef struct {
    int32_t verb;
    bool plus;
    bool minus;
    bool sharp;
    bool space;
    bool zero;
    bool has_precision;
    size_t width;
    size_t precision;
} format_directive;

/* `out` must have an arena, which is also used for scratch space. */
void go_format_write(rego_buffer *out, format_directive directive, rego_value value);
#endif
