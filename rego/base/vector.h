/* rego/base/vector.h: typed arrays that grow. A zeroed vector is empty.
 *
 * With an arena, the items live in it. With NULL for the arena they live on the heap, and the owner
 * calls free(vector.items). Growing moves the items, so keep indexes across a push, not pointers. */
#ifndef REGO_BASE_VECTOR_H
#define REGO_BASE_VECTOR_H
#include "rego/base/arena.h"

#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Returns storage for at least `needed` items that starts with the `count` at `items`. */
void *vector_grow(rego_arena *arena, void *items, size_t count, size_t needed, size_t *capacity, size_t size);

/* Both evaluate `vector` more than once, and the item before anything moves. */
#define VECTOR_RESERVE(arena, vector, needed)                                                         \
    do {                                                                                              \
        if ((needed) > (vector)->capacity)                                                            \
            (vector)->items = vector_grow(arena, (vector)->items, (vector)->count, needed,            \
                                          &(vector)->capacity, sizeof(__typeof__(*(vector)->items))); \
    } while (0)

#define VECTOR_PUSH(arena, vector, ...)                         \
    do {                                                        \
        __typeof__(*(vector)->items) pushed_item = __VA_ARGS__; \
        VECTOR_RESERVE(arena, vector, (vector)->count + 1);     \
        (vector)->items[(vector)->count++] = pushed_item;       \
    } while (0)

/* Declares `item` as a pointer to each item in turn. */
#define VECTOR_EACH(item, vector)                              \
    for (__typeof__(*(vector)->items) *item = (vector)->items; \
         item && item != (vector)->items + (vector)->count; item++)
#endif
