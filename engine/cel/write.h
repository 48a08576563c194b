/* engine/cel/write.h: CEL's values as text. The buffer must have an arena. */
#ifndef ENGINE_CEL_WRITE_H
#define ENGINE_CEL_WRITE_H
#include "engine/cel/value.h"

/* As an expression that gives the value. It stops once `out` is longer than `limit`. */
void cel_write(rego_buffer *out, rego_value value, size_t limit);

/* As string() does. False, with nothing written, for a kind that string() does not take. */
bool cel_write_plain(rego_buffer *out, rego_value value);

/* As it stands in an error's message: plainly if it can be, and cut short if it is a long collection. */
const char *cel_show(rego_arena *arena, rego_value value);
#endif
