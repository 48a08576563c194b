/* rego/library/go_strings.h: what the languages share of Go's `strings`. A result borrows from the text
 * and the arena. */
#ifndef REGO_LIBRARY_GO_STRINGS_H
#define REGO_LIBRARY_GO_STRINGS_H
#include "rego/value/value.h"

/* Replaces up to `limit` occurrences. An empty `old` lies before each character, and at the end. */
rego_text strings_replace(rego_arena *arena, rego_text text, rego_text old, rego_text replacement,
                          size_t limit);

/* An array of up to `limit` strings; the last has the rest. An empty separator gives the characters. */
rego_value strings_split(rego_arena *arena, rego_text text, rego_text separator, size_t limit);

/* `parts` is an array or a set of strings. */
rego_text strings_join(rego_arena *arena, rego_value parts, rego_text separator);

/* By characters, with U+FFFD for each bad byte. */
rego_text strings_reverse(rego_arena *arena, rego_text text);

enum { TRIM_LEFT = 1 << 0, TRIM_RIGHT = 1 << 1 };

/* Removes the characters of `cutset`, or white space if that is NULL. */
rego_text strings_trim(rego_text text, const rego_text *cutset, unsigned sides);
#endif
