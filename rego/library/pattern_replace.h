/* rego/library/pattern_replace.h: replacing the matches of a regular expression, as Go does. */
#ifndef REGO_LIBRARY_PATTERN_REPLACE_H
#define REGO_LIBRARY_PATTERN_REPLACE_H
#include "rego/library/pattern.h"

/* With `expands`, $1, ${1} and $name in the replacement stand for groups, and $$ for a dollar sign. The
 * result lives in the arena. */
rego_text pattern_replace(rego_arena *arena, const rego_pattern *pattern, rego_text subject,
                          rego_text replacement, bool expands);
#endif
