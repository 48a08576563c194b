/* rego/library/pattern_literal.h: a text that every match of a pattern contains. Private to pattern.c.
 *
 * Most patterns of a long list do not match, and looking for this text shows that without touching RE2's
 * automaton, of which thousands do not fit in the processor's caches. */
#ifndef REGO_LIBRARY_PATTERN_LITERAL_H
#define REGO_LIBRARY_PATTERN_LITERAL_H
#include "rego/base/text.h"

/* `source` is a valid pattern, in RE2's syntax. The text is ASCII, and empty whenever there is any doubt. */
rego_text pattern_required_literal(rego_arena *arena, rego_text source);
#endif
