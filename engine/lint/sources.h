/* engine/lint/sources.h: the text of the linted files, and the comments in it that silence findings. */
#ifndef ENGINE_LINT_SOURCES_H
#define ENGINE_LINT_SOURCES_H
#include "rego/runtime.h"

/* A waiver: one code of a `# portcullis:ignore CODE` comment. */
typedef struct {
    rego_text code;         /* Empty if the comment is malformed. */
    uint32_t line;          /* That it speaks of; 0 for all of the file. */
    rego_location location; /* Of the comment. */
} lint_waiver;

typedef struct {
    VECTOR(rego_text) lines;
    VECTOR(lint_waiver) waivers;
} lint_text;

/* Borrows both the name and the text. */
lint_text lint_text_scan(rego_arena *arena, const char *file, rego_text text);

bool lint_text_waives(const lint_text *text, const char *code, uint32_t line);

typedef struct {
    const char *name;
    lint_text text;
    document_vector objects; /* With positions. */
} lint_source;

/* Reads the file once, so it may be a pipe. After an error it holds whatever could be read. The lines
 * of a Secret are left blank, so that no finding can quote one. */
lint_source *lint_source_read(rego_arena *arena, const char *path, rego_diagnostics *diagnostics);
#endif
