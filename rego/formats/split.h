/* rego/formats/split.h: cutting a text into documents, and a long list into items, without decoding them.
 *
 * Cutting is cheap and must be done in order. The pieces can then be decoded on any thread, one at a time,
 * which is what bounds the memory for a text of any size. Pieces borrow from the text. */
#ifndef REGO_FORMATS_SPLIT_H
#define REGO_FORMATS_SPLIT_H
#include "rego/formats/document.h"
#include "rego/formats/yaml_load.h"
#include "rego/value/paths.h"

typedef enum { PIECE_YAML, PIECE_JSON, PIECE_BROKEN_JSON } piece_format;

typedef struct {
    piece_format format;
    rego_text text;
    text_place place;

    /* The part of the text that is the list under the splitter's `list_key`, or is the document itself if
     * that is a list. For YAML it is a guess, to be confirmed by decoding piece_without_list(). */
    rego_text list;

    /* A JSON object with no list, whose keys are surely distinct and have no escapes. So json_peek() finds in
     * it what decoding would. */
    bool has_plain_keys;

    /* A YAML list's item starts with its dash, at this column from 1. Else 0. */
    size_t dash_column;

    /* Why it is not JSON, if it looks as if it was meant to be. */
    const char *json_fault;
    text_place json_fault_place;
} document_piece;

/* Set the first three fields and zero the rest. */
typedef struct {
    rego_text text;       /* UTF-8. */
    const char *list_key; /* May be NULL. */
    rego_text mapping; /* A mapped file that holds the text, if any: its pages are given back on the way. */

    size_t offset;
    text_place place;
    const char *last_release;
    bool in_json_stream;
    piece_format list_format;
    char list_closer;
} document_splitter;

/* False when there are no more. */
bool split_document(document_splitter *splitter, document_piece *piece);

/* A splitter for the items of the piece's list, which split_item() then gives in turn. */
document_splitter split_list(const document_splitter *parent, const document_piece *piece);
bool split_item(document_splitter *items, document_piece *item);

/* Both give a piece whose text is in `arena`. In a copy, an item's dash has become a space. */
document_piece piece_copy(rego_arena *arena, const document_piece *piece);
document_piece piece_without_list(rego_arena *arena, const document_piece *piece);

/* Decodes into the reader's arena and appends the documents, null ones included; the reader's `visit` is not
 * called. JSON borrows from the piece's text, and may be cut down to `paths`. `paths` and `shared` may be
 * NULL. Returns false if it recorded an error. */
bool piece_decode(const document_piece *piece, const char *file, const document_reader *reader,
                  const rego_paths *paths, yaml_anchors *shared, document_vector *documents);

/* Whether the text has a break that ends a line for libyaml but not for us: a lone CR, NEL, LS or PS. */
bool yaml_has_odd_breaks(rego_text text);

#endif
