/* rego/base/common.h: the few macros that every file wants. */
#ifndef REGO_BASE_COMMON_H
#define REGO_BASE_COMMON_H
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#define MUST_USE __attribute__((warn_unused_result))

/* For hot code, where the compiler's own choice was measured to be slower. */
#define INLINED __attribute__((always_inline)) static inline
#define KEPT_APART __attribute__((noinline)) static

/* Keeps the branch or the loop that it is in from becoming arithmetic or a library call. */
#define KEEP_BRANCH() __asm__ volatile("")

static inline size_t size_min(size_t left, size_t right)
{
    return left < right ? left : right;
}

static inline size_t size_max(size_t left, size_t right)
{
    return left > right ? left : right;
}
#endif
