/* rego/formats/document.h: a file's bytes as a sequence of documents.
 *
 * It reads multi-document YAML and streams of JSON values, with LF or CRLF, in UTF-8 or, after a byte order
 * mark, UTF-16. Documents that are empty, null or only comments are passed over. */
#ifndef REGO_FORMATS_DOCUMENT_H
#define REGO_FORMATS_DOCUMENT_H
#include "rego/formats/node.h"

typedef struct {
    rego_value value;
    const document_node *node; /* NULL unless positions were asked for. */
    const char *file;          /* Borrowed from whoever named the file. */
    uint32_t line;
    uint64_t order; /* Rises through the input, with gaps: sort by it after reading on several threads. */
    const char *rendered_from; /* The template that a `# Source:` comment names, or NULL. Borrowed likewise. */
} rego_document;

static inline rego_location document_location(const rego_document *document)
{
    return (rego_location){.file = document->file, .line = document->line};
}

typedef struct {
    /* Values and nodes go here, and borrow nothing from the input. */
    rego_arena *arena;

    /* Rewinds the arena as reading goes on, so that a document, and whatever `visit` put in that arena,
     * lasts only until `visit` returns. */
    bool transient;

    bool positions;

    /* Gets the errors, and a warning for each duplicate key in YAML. */
    rego_diagnostics *diagnostics;

    /* Returns false to stop the reading, which is no error. */
    bool (*visit)(void *context, const rego_document *document);
    void *context;

    /* May be NULL; ends in NULL. A YAML mapping that has all of these keys, and one of them twice, is two
     * documents that have run together, which is an error. */
    const char *const *identity_keys;

    /* As kubectl does. It shows in a block scalar at the end of a file with no newline. */
    bool ends_last_line;
} document_reader;

/* Returns false if it recorded an error. A bad document does not hide the good ones around it. */
MUST_USE bool documents_read(const char *file, rego_text bytes, const document_reader *reader);

typedef VECTOR(rego_document) document_vector;

/* A `visit` whose context is a document_list. Not for a transient reader. */
typedef struct {
    rego_arena *arena;
    document_vector documents;
} document_list;

bool document_list_add(void *list, const rego_document *document);

/* A reader that adds each document to the list, in the list's arena. */
static inline document_reader document_list_reader(document_list *list, bool positions,
                                                   rego_diagnostics *diagnostics)
{
    return (document_reader){.arena = list->arena,
                             .positions = positions,
                             .diagnostics = diagnostics,
                             .visit = document_list_add,
                             .context = list};
}
#endif
