/* engine/files/layout.h: where a stream's pieces lie, as its first pass found them. Private to stream.c.
 *
 * One thread at a time adds to a layout. Once it is whole it never changes, so the later passes share it
 * without a lock, and read only the pieces that they want. It takes 20 bytes for each piece. */
#ifndef ENGINE_FILES_LAYOUT_H
#define ENGINE_FILES_LAYOUT_H
#include "engine/files/objects.h"

typedef struct {
    uint32_t offset; /* From the start of its run. */
    uint32_t length;
    text_place place;
    uint32_t type; /* In the layout's `types`. */
} piece_record;

/* Neighbours in one file that are alike but for their records. It is what a thread takes at a time. */
typedef struct {
    size_t file; /* Its index in the stream. */
    size_t offset;
    size_t first_record;
    size_t record_count;
    size_t list_offset;   /* In the piece, for a run of one that has a list. */
    document_piece model; /* Its texts have no bytes. */
    written_type implied;
    const char *rendered_from;
} piece_run;

/* Zeroed, it is empty. */
typedef struct {
    VECTOR(piece_run) runs;
    VECTOR(piece_record) records;
    VECTOR(written_type) types; /* One that is not known stands for a piece that must be decoded to tell. */
    rego_table type_numbers;
    rego_arena arena;
} stream_layout;

/* Adds the batch's piece, which is at that offset of that file, and is surely one object of `type` if that is
 * known. Borrows only `rendered_from`. Returns false if the piece is too long. */
MUST_USE bool layout_add(stream_layout *layout, size_t file, size_t offset, const object_batch *batch,
                         written_type type);

/* The batch for a record of the run, but for its rules and its file. `bytes` are the piece's as they are in
 * the file; they may be changed, and the batch borrows them. */
object_batch layout_batch(const stream_layout *layout, const piece_run *run, size_t record, char *bytes);

/* Leaves it empty. */
void layout_free(stream_layout *layout);
#endif
