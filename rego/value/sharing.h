/* rego/value/sharing.h: long lists that many policies repeat, such as of allowed images, are kept once. */
#ifndef REGO_VALUE_SHARING_H
#define REGO_VALUE_SHARING_H
#include "rego/base/buffer.h"
#include "rego/value/value.h"

/* As value_copy(), but each long array of strings in the copy is the process's one copy of that array, which
 * the arena holds. */
rego_value value_copy_sharing(rego_arena *arena, rego_value value);

/* Appends bytes that no other sequence of strings gives. */
void strings_write_key(rego_buffer *key, const rego_value *strings, size_t count);
#endif
