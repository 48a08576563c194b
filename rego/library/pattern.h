/* rego/library/pattern.h: regular expressions as Go reads and matches them, in linear time.
 *
 * A pattern lives until its arena ends, and threads may share it. The process compiles each source once, and
 * keeps the most recent of the patterns that no arena holds: see rego/base/intern.h. Each byte of a subject
 * that is not valid UTF-8 counts as one U+FFFD. Compiling and searching are held to the budget: RE2 cannot be
 * interrupted, so a call that might overspend is made in a child process. */
#ifndef REGO_LIBRARY_PATTERN_H
#define REGO_LIBRARY_PATTERN_H
#include "rego/base/text.h"

typedef struct rego_pattern rego_pattern;

/* Never NULL: a pattern that is wrong holds its error, and matches nothing. Does not keep `source`. */
const rego_pattern *pattern_compile(rego_arena *arena, rego_text source);

/* Frees the patterns that no arena holds. */
void pattern_flush_cache(void);

/* NULL, or such as "error parsing regexp: missing closing ): `(a`". */
const char *pattern_error(const rego_pattern *pattern);

/* True if its error is only that it would take too much memory. */
bool pattern_is_too_large(const rego_pattern *pattern);

/* True if it matches anywhere in `subject`. The arena is for scratch space. */
bool pattern_matches(rego_arena *arena, const rego_pattern *pattern, rego_text subject);

/* Counts group 0, which is the whole match. */
size_t pattern_group_count(const rego_pattern *pattern);

/* Empty if the group has no name. */
rego_text pattern_group_name(const rego_pattern *pattern, size_t group);

/* Byte offsets in the subject. A group that took no part has TEXT_NOT_FOUND for both. */
typedef struct {
    size_t start;
    size_t end;
} pattern_span;

/* Empty for a group that took no part. */
static inline rego_text pattern_span_text(rego_text subject, pattern_span span)
{
    return span.start == TEXT_NOT_FOUND ? TEXT("") : text_slice(subject, span.start, span.end);
}

typedef struct pattern_matches_found pattern_matches_found;

/* A walk over the matches that do not overlap, from the left. Only `groups` is for the caller. */
typedef struct {
    pattern_span *groups;
    size_t group_count;
    rego_arena *arena;
    const rego_pattern *pattern;
    rego_text repaired;      /* The subject, as valid UTF-8. */
    const size_t *originals; /* For each offset in `repaired`, that in the subject; NULL if the same. */
    size_t next;
    size_t previous_end;
    size_t wanted;                /* How many more matches the caller may ask for. */
    pattern_matches_found *found; /* If not NULL, a child process has found them. */
    size_t taken;                 /* Of those. */
} pattern_search;

/* Each match will report its first `group_count` groups: at least 1, at most pattern_group_count(). */
pattern_search pattern_search_start(rego_arena *arena, const rego_pattern *pattern, rego_text subject,
                                    size_t group_count, size_t most_matches);
bool pattern_search_next(pattern_search *search);
#endif
