#include "rego/base/vector.h"

#include <string.h>

void *vector_grow(rego_arena *arena, void *items, size_t count, size_t needed, size_t *capacity, size_t size)
{
    size_t larger = size_max(size_max(needed, 4), *capacity * 2);
    void *moved = arena ? arena_allocate_array(arena, larger, size) : heap_resize(items, larger, size);
    if (arena && count)
        memcpy(moved, items, count * size);
    *capacity = larger;
    return moved;
}
