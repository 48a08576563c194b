/* rego/builtins/encodings.h: the encodings that other families of builtins share. */
#ifndef REGO_BUILTINS_ENCODINGS_H
#define REGO_BUILTINS_ENCODINGS_H
#include "rego/builtins/builtin.h"

/* Padded or not. Gives a string, or records an error. */
rego_value encodings_from_base64url(builtin_call *call, rego_text text);

rego_value encodings_to_hex(rego_arena *arena, rego_text bytes);
#endif
