/* rego/formats/yaml_load.h: libyaml's events to values and nodes. */
#ifndef REGO_FORMATS_YAML_LOAD_H
#define REGO_FORMATS_YAML_LOAD_H
#include "rego/base/table.h"
#include "rego/formats/node.h"

/* Anchors that outlast one load, for a document that is loaded in parts. Zeroed, it is empty; its owner ends
 * it with arena_free() and zeroes it again. One thread at a time may use it. */
typedef struct {
    rego_arena arena;
    rego_table table;
} yaml_anchors;

typedef struct {
    rego_arena *arena;
    const char *file;
    uint32_t line_offset; /* The lines of the file above the text. */
    bool positions;       /* Otherwise a root has its value and place, and no children. */
    bool first_only;
    bool is_file; /* Reading a file has no time budget, so what makes libyaml slow is refused instead. */
    rego_diagnostics *warnings;       /* May be NULL, and so may `shared`. */
    bool ends_last_line;              /* See document_reader. */
    const char *const *identity_keys; /* See document_reader. The error goes to `warnings`. */
    yaml_anchors *shared;
} yaml_options;

typedef struct {
    VECTOR(document_node) roots; /* The documents before the error, if there is one. */
    const char *error;
    rego_location error_location;
} yaml_loaded;

/* The result is in the arena, and borrows nothing from `text`. */
yaml_loaded yaml_load(rego_text text, const yaml_options *options);
#endif
