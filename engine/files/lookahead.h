/* engine/files/lookahead.h: cutting a long stream of JSON objects on all cores. Private to stream.c.
 *
 * A line that starts with a brace nearly always starts a document. So each core cuts a stretch between two
 * such lines, and a stretch counts only if the one before it ended on a whole document. */
#ifndef ENGINE_FILES_LOOKAHEAD_H
#define ENGINE_FILES_LOOKAHEAD_H
#include "rego/runtime.h"

enum { MOST_STRETCHES = 16 };

typedef struct {
    document_piece piece;
    text_place end_place;
} cut_piece;

/* Its lines count from its own start. */
typedef struct {
    document_splitter splitter;
    VECTOR(cut_piece) pieces;
    bool is_whole; /* It is all JSON, and so is what follows. */
} text_stretch;

/* Zeroed, it is at the start of a text. It belongs to one thread at a time. */
typedef struct {
    text_stretch stretches[MOST_STRETCHES];
    size_t stretch_count;  /* Of those that count. */
    size_t stretch, piece; /* The next to give. */
    uint32_t lines_before; /* That stretch. */
    size_t tried_to;       /* No offset below this is cut ahead again. */
} split_lookahead;

/* As split_document(), with the same results. */
bool lookahead_split(split_lookahead *ahead, document_splitter *splitter, document_piece *piece);

/* Leaves it zeroed. */
void lookahead_free(split_lookahead *ahead);
#endif
