/* Supplies the time zones that the system lacks. The system's own come first, since they may be newer. */
#include "engine/cli/single_file/embedded.h"
#include "rego/runtime.h"

#include <stdio.h>
#include <stdlib.h>

#define ZONE_FOLDER "/usr/share/zoneinfo/"

/* The linker sends every call of fopen() to the second. */
FILE *real_fopen(const char *path, const char *mode) __asm__("__real_fopen");
FILE *wrapped_fopen(const char *path, const char *mode) __asm__("__wrap_fopen");

static int compare_paths(const void *path, const void *file)
{
    return strcmp(path, ((const embedded_file *)file)->path);
}

FILE *wrapped_fopen(const char *path, const char *mode)
{
    FILE *file = real_fopen(path, mode);
    if (file || *mode != 'r' || !text_starts_with(text_of(path), TEXT(ZONE_FOLDER)))
        return file;
    const embedded_file *zone = bsearch(path + strlen(ZONE_FOLDER), embedded_zones.files,
                                        embedded_zones.count, sizeof *zone, compare_paths);
    return zone ? fmemopen((void *)zone->bytes, zone->length, "r") : NULL;
}
