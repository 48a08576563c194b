/* rego/value/packing.h: copying a value into one block of its exact size, for what is kept by the
 * thousand.
 *
 * Measure, allocate, then copy. A block holds all its arrays first, which keeps them aligned, then its
 * bytes. */
#ifndef REGO_VALUE_PACKING_H
#define REGO_VALUE_PACKING_H
#include "rego/value/value.h"

/* Both in bytes. */
typedef struct {
    size_t arrays;
    size_t bytes;
} packing_size;

typedef struct {
    rego_value *arrays;
    char *bytes;
} packing_cursor;

/* Adds what the value needs to `size`. */
void packing_measure(rego_value value, packing_size *size);

/* `room` must be aligned for a value, and as large as both parts of `size` together. */
static inline packing_cursor packing_start(void *room, packing_size size)
{
    return (packing_cursor){room, (char *)room + size.arrays};
}

/* Both return the copy, and move the cursor past it. */
rego_value packing_copy(rego_value value, packing_cursor *cursor);
rego_text packing_copy_text(rego_text text, packing_cursor *cursor);
#endif
