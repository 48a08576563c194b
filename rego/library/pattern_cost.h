/* rego/library/pattern_cost.h: the most that RE2 can spend on a pattern, judged from its text alone. Private
 * to pattern.c. An estimate that is too high refuses nothing: the work is then done in a child process. */
#ifndef REGO_LIBRARY_PATTERN_COST_H
#define REGO_LIBRARY_PATTERN_COST_H
#include "rego/base/text.h"

typedef struct {
    double compile_ns;
    double compile_bytes;
    double search_ns_per_byte;
    bool is_anchored;    /* It can match only at the start of a subject. */
    double search_reach; /* The most bytes that one search reads; infinite for most patterns. */
} pattern_cost;

/* `source` is in RE2's syntax, and need not be valid. The arena is for scratch space. */
pattern_cost pattern_estimate(rego_arena *arena, rego_text source);
#endif
