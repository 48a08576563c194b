/* rego/library/wildcard.h: patterns in which `*` is any run of characters and `?` is any one. They cover the
 * whole text, mind case, and have no escape. */
#ifndef REGO_LIBRARY_WILDCARD_H
#define REGO_LIBRARY_WILDCARD_H
#include "rego/base/text.h"

/* Only a `?` between two stars can make it take more than linear time, which the budget then bounds. */
bool wildcard_matches(rego_text pattern, rego_text text);

/* False if the pattern matches only itself. */
bool wildcard_is_in(rego_text pattern);
#endif
