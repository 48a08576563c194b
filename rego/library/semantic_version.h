/* rego/library/semantic_version.h: semantic versions, and their order. */
#ifndef REGO_LIBRARY_SEMANTIC_VERSION_H
#define REGO_LIBRARY_SEMANTIC_VERSION_H
#include "rego/base/text.h"

typedef struct {
    uint64_t numbers[3];
    rego_text prerelease; /* Identifiers between dots; may be empty. */
} semantic_version;

/* -1, 0 or 1. */
int semantic_version_compare(semantic_version left, semantic_version right);

/* Strictly, as Kubernetes and Kyverno do. Returns Kubernetes' error, or NULL. It borrows the text. */
MUST_USE const char *semantic_version_parse(rego_arena *arena, rego_text text, semantic_version *version);

/* At its first two dots. Returns how many parts there are. */
size_t semantic_version_split(rego_text text, rego_text parts[3]);
#endif
