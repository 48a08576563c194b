/* engine/files/held.h: files that exist only in memory, such as those of an image.
 *
 * Whatever reads an input by its path finds a held file under that name first. Only one thread may run while
 * a file is added or dropped; in between, any may look. */
#ifndef ENGINE_FILES_HELD_H
#define ENGINE_FILES_HELD_H
#include "rego/runtime.h"

/* Borrows the bytes, and holds the file until this part of the arena ends. */
void held_file_add(rego_arena *arena, const char *path, rego_text bytes);

/* NULL if no file is held under that name. */
const rego_text *held_file_find(const char *path);
#endif
