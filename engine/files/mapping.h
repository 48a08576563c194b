/* engine/files/mapping.h: a file in memory that others may truncate or rewrite while it is read.
 *
 * Reading a page that a file has lost raises SIGBUS. Here the lost part reads as zeros instead, and the
 * reader asks afterwards whether what it saw was the file. The first mapping installs the process's SIGBUS
 * handler, which leaves other faults to the handler before it. Threads must not block SIGBUS. */
#ifndef ENGINE_FILES_MAPPING_H
#define ENGINE_FILES_MAPPING_H
#include "rego/runtime.h"

typedef struct file_mapping file_mapping;

/* Maps all of the file, which the caller may then close. NULL on failure, with the reason in errno. */
file_mapping *mapping_open(int file, rego_text *bytes);

/* Whether some of it has read as zeros. This makes no system call. */
bool mapping_has_lost_pages(const file_mapping *mapping);

/* False then too, and also if the file has changed in any way since it was mapped. */
bool mapping_is_intact(const file_mapping *mapping);

/* Pages that were read count as our memory until they are given back. They can still be read afterwards. */
void mapping_give_back(const file_mapping *mapping, size_t offset, size_t length);

void mapping_close(file_mapping *mapping);
#endif
