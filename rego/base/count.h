/* rego/base/count.h: the reference count of something that threads share. */
#ifndef REGO_BASE_COUNT_H
#define REGO_BASE_COUNT_H
#include "rego/base/common.h"

#include <stdatomic.h>

/* Zeroed, it counts one reference: that of whoever made the thing. */
typedef struct {
    atomic_size_t others;
} reference_count;

/* Both take a const count, since holding an immutable thing does not change it. */
static inline void count_retain(const reference_count *count)
{
    atomic_fetch_add(&((reference_count *)count)->others, 1);
}

/* True if that was the last reference, so that the caller must free the thing. */
MUST_USE static inline bool count_release(const reference_count *count)
{
    return atomic_fetch_sub(&((reference_count *)count)->others, 1) == 0;
}
#endif
