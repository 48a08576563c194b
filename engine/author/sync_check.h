/* engine/author/sync_check.h: whether the SyncSets and the Config sync what templates say that they need.
 *
 * Templates are not compiled: only their annotation is read. */
#ifndef ENGINE_AUTHOR_SYNC_CHECK_H
#define ENGINE_AUTHOR_SYNC_CHECK_H
#include "engine/object/object.h"

typedef struct {
    rego_text template_name;
    text_vector alternatives; /* Each as GROUP/VERSION:KIND, in order. Any one would meet it. */
} unmet_requirement;

typedef struct {
    VECTOR(unmet_requirement) unmet; /* By the template's name, and then as the annotation has them. */
    size_t template_count;
    size_t requirement_count;
    size_t other_count; /* Of the objects that play no part. */
    bool has_manifest;  /* Without a GVKManifest, every kind is taken to be served. */
} sync_report;

/* The report lives in the arena. After an error it holds nothing. A note names each kind that would meet an
 * unmet requirement if only it were served. */
MUST_USE bool sync_check(rego_arena *arena, const document_vector *documents, sync_report *report,
                         rego_diagnostics *diagnostics);
#endif
