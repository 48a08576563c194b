/* rego/builtins/overlap.h: regex.globs_match, which asks whether some string fits both of two patterns.
 * A pattern is a run of characters, dots and [sets], each with an optional * or +. */
#ifndef REGO_BUILTINS_OVERLAP_H
#define REGO_BUILTINS_OVERLAP_H
#include "rego/builtins/builtin.h"

builtin_function builtin_globs_match;
#endif
