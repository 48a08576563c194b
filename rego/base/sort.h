/* rego/base/sort.h: a stable merge sort that takes its scratch space from an arena. qsort() is not stable,
 * and would leak its own if a comparison failed the budget. */
#ifndef REGO_BASE_SORT_H
#define REGO_BASE_SORT_H
#include "rego/base/arena.h"

#include <string.h>

enum { INSERTION_SORT_LIMIT = 16 };

/* Defines `void name(rego_arena *arena, type records[], size_t count)`. COMPARE takes two pointers. It is a
 * macro so that each type's records are moved and compared directly. */
#define DEFINE_SORT(name, type, COMPARE)                                                     \
    static void name##_few(type records[], size_t count)                                     \
    {                                                                                        \
        for (size_t i = 1; i < count; i++) {                                                 \
            type moving = records[i];                                                        \
            size_t at = i;                                                                   \
            for (; at && COMPARE(&records[at - 1], &moving) > 0; at--)                       \
                records[at] = records[at - 1];                                               \
            records[at] = moving;                                                            \
        }                                                                                    \
    }                                                                                        \
                                                                                             \
    static void name##_with(type records[], size_t count, type scratch[])                    \
    {                                                                                        \
        if (count <= INSERTION_SORT_LIMIT) {                                                 \
            name##_few(records, count);                                                      \
            return;                                                                          \
        }                                                                                    \
        size_t half = count / 2;                                                             \
        name##_with(records, half, scratch);                                                 \
        name##_with(records + half, count - half, scratch);                                  \
        if (COMPARE(&records[half - 1], &records[half]) <= 0)                                \
            return;                                                                          \
        budget_tick(count);                                                                  \
        memcpy(scratch, records, half * sizeof(type));                                       \
        for (size_t left = 0, right = half, out = 0; left < half; out++) {                   \
            bool from_right = right < count && COMPARE(&scratch[left], &records[right]) > 0; \
            records[out] = from_right ? records[right++] : scratch[left++];                  \
        }                                                                                    \
    }                                                                                        \
                                                                                             \
    void name(rego_arena *arena, type records[], size_t count)                               \
    {                                                                                        \
        if (count <= INSERTION_SORT_LIMIT) {                                                 \
            name##_few(records, count);                                                      \
            return;                                                                          \
        }                                                                                    \
        arena_mark mark = arena_save(arena);                                                 \
        name##_with(records, count, ARENA_ARRAY(arena, type, count / 2));                    \
        arena_rewind(arena, mark);                                                           \
    }
#endif
