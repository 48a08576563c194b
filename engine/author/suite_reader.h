/* engine/author/suite_reader.h: reading the fields of a file of tests. A mistake goes to the reader's
 * diagnostics, and reads as absent. */
#ifndef ENGINE_AUTHOR_SUITE_READER_H
#define ENGINE_AUTHOR_SUITE_READER_H
#include "engine/author/suite.h"

typedef struct {
    rego_arena *arena;
    const char *path;
    suite_vector *suites;
    size_t suite_count;
    rego_diagnostics diagnostics;
    rego_diagnostics *warnings;
} suite_reader;

void suite_complain(suite_reader *reader, const document_node *node, const char *format, ...)
    PRINTF_LIKE(3, 4);

static inline bool node_is_absent(const document_node *node)
{
    return node_value(node).kind <= VALUE_NULL;
}

/* As it was written, so that a case may be named `no` or `404`. */
rego_text node_scalar_text(const document_node *node);

/* False unless it is a mapping. An unknown field that resembles no known one may be a remark, which gator
 * allows. */
bool suite_check_fields(suite_reader *reader, const document_node *node, const char *what,
                        const char *const *known);

rego_text suite_read_text(suite_reader *reader, const document_node *node, const char *name);
bool suite_read_flag(suite_reader *reader, const document_node *parent, const char *name);

/* The list's node, or NULL. */
const document_node *suite_read_list(suite_reader *reader, const document_node *parent, const char *name);

/* Relative to the reader's file. */
suite_file suite_read_file(suite_reader *reader, const document_node *node, const char *name);
#endif
