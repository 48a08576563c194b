/* rego/library/semantic_version.h: the order of semantic versions. Each language reads them its own way. */
#ifndef REGO_LIBRARY_SEMANTIC_VERSION_H
#define REGO_LIBRARY_SEMANTIC_VERSION_H
#include "rego/base/text.h"

typedef struct {
    uint64_t numbers[3];
    rego_text prerelease; /* Identifiers between dots; may be empty. */
} semantic_version;

/* -1, 0 or 1. */
int semantic_version_compare(semantic_version left, semantic_version right);
#endif
