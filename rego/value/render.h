/* rego/value/render.h: values as Rego shows them, in messages and under sprintf's %v. */
#ifndef REGO_VALUE_RENDER_H
#define REGO_VALUE_RENDER_H
#include "rego/base/buffer.h"
#include "rego/value/value.h"

/* As a Rego term: {"a": [1, "b"], "c": {2, 3}, "d": set()}. A string is quoted at the top too, and an
 * undefined value is the word "undefined". */
void render_value(rego_buffer *out, rego_value value);

/* The same, in the arena and followed by a NUL. */
rego_text render_to_text(rego_arena *arena, rego_value value);

/* Go's strconv.Quote: printable Unicode is kept, and all else is escaped. */
void render_quoted(rego_buffer *out, rego_text text);

/* Go's strconv.IsPrint. */
bool render_is_printable(int32_t character);

/* The shortest digits that read back as the finite `number`, laid out as Go's encoding/json does. */
void render_double(rego_buffer *out, double number);

/* The same, laid out as Go's %g does: 1e+06, 1e-05. With `single`, the digits of the nearest float. */
void render_double_general(rego_buffer *out, double number, bool single);
#endif
