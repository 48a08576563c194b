/* engine/files/objects.h: the Kubernetes objects in one piece of a file. */
#ifndef ENGINE_FILES_OBJECTS_H
#define ENGINE_FILES_OBJECTS_H
#include "engine/files/files.h"

#define LIST_ITEMS_KEY "items"

/* Either is empty when it is not known. */
typedef struct {
    rego_text api_version;
    rego_text kind;
} written_type;

/* See the functions of files.h that set them. */
typedef struct {
    bool keeps_manifests_whole;
    bool allows_fragments;
} object_rules;

typedef struct {
    object_rules rules;
    document_piece piece; /* Its text is in the reader's arena. */
    const char *file;
    const char *rendered_from; /* May be NULL. */
    uint64_t order;            /* Of its first object. */
    written_type implied;      /* By the list that it was cut from. */
    bool is_decoded;           /* Because it shares anchors with other pieces; into `documents`. */
    document_vector documents;
} object_batch;

/* True for an array, or an object whose kind is a list's and that has items. Gives what it implies. */
bool objects_is_list(rego_value value, written_type *implied);

/* Appends a text that no other type has. */
void objects_write_type(rego_buffer *out, written_type type);

/* The type of a piece that is surely one object, found without decoding it. Otherwise it is zeroed. */
written_type objects_peek_type(const document_piece *piece);

/* Visits the batch's objects and returns how many that was. Sets `*stopped` if `visit` said to stop. */
size_t objects_visit(object_batch *batch, const document_reader *reader, object_selector *select,
                     bool *stopped);
#endif
