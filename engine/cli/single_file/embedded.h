/* engine/cli/single_file/embedded.h: the files that the single file carries inside it.
 *
 * The single file is `portcullis` linked statically, for systems that may have nothing of ours or Debian's.
 * Only it links this folder, whose files each replace something that the usual program gets from the system.
 * webhook/deploy/make-embedded writes the tables. */
#ifndef ENGINE_CLI_SINGLE_FILE_EMBEDDED_H
#define ENGINE_CLI_SINGLE_FILE_EMBEDDED_H
#include <stddef.h>

typedef struct {
    const char *path; /* Within its folder. */
    const char *bytes;
    size_t length;
} embedded_file;

typedef struct {
    const embedded_file *files; /* By path, in the order of strcmp(). */
    size_t count;
    const char *digest; /* Of the paths and the bytes, in hexadecimal. */
} embedded_folder;

extern const embedded_folder embedded_shared; /* What `make install` puts in share/portcullis. */
extern const embedded_folder embedded_zones;
#endif
