#include "engine/files/lookahead.h"

#include <stdlib.h>
#include <sys/mman.h>

/* For all the stretches together, since their pages count as our memory until they are given back. */
enum { WINDOW_BYTES = 8 << 20 };

static void cut_stretch(void *context, size_t worker, size_t index)
{
    (void)worker;
    text_stretch *stretch = &((split_lookahead *)context)->stretches[index];
    document_splitter splitter = stretch->splitter;
    stretch->is_whole = false;
    for (document_piece piece; split_document(&splitter, &piece);) {
        if (piece.format != PIECE_JSON)
            return;
        VECTOR_PUSH(NULL, &stretch->pieces, {piece, splitter.place});
    }
    stretch->is_whole = splitter.in_json_stream;
    stretch->splitter = splitter;
}

/* Returns how many there are. The first goes on from the splitter's own place. */
static size_t mark_stretches(split_lookahead *ahead, const document_splitter *splitter, size_t most)
{
    rego_text text = splitter->text;
    size_t count = 0, step = WINDOW_BYTES / most;
    for (size_t start = splitter->offset; count < most && text.length - start > 2 * step; count++) {
        size_t end = text_find(text_slice(text, 0, start + 2 * step), TEXT("\n{"), start + step);
        if (end == TEXT_NOT_FOUND)
            break;
        ahead->stretches[count].pieces.count = 0;
        ahead->stretches[count].splitter =
            (document_splitter){.text = text_slice(text, 0, end + 1),
                                .list_key = splitter->list_key,
                                .offset = start,
                                .place = {1, count ? 1 : splitter->place.column},
                                .in_json_stream = true};
        start = end + 1;
    }
    return count;
}

static void cut_ahead(split_lookahead *ahead, const document_splitter *splitter)
{
    (void)madvise((void *)splitter->mapping.bytes, splitter->mapping.length,
                  MADV_DONTNEED); /* Only advice. */
    size_t count = mark_stretches(ahead, splitter, size_min(thread_core_count(), MOST_STRETCHES));
    ahead->stretch_count = ahead->stretch = ahead->piece = 0;
    ahead->lines_before = splitter->place.line - 1;
    ahead->tried_to = splitter->offset + WINDOW_BYTES;
    if (count < 2)
        return;
    budget_status status = parallel_for(count, count, cut_stretch, ahead);
    if (status != BUDGET_OK)
        budget_fail(status);
    bool is_whole = true;
    while (is_whole && ahead->stretch_count < count)
        is_whole = ahead->stretches[ahead->stretch_count++].is_whole;
    if (is_whole)
        ahead->tried_to = 0;
}

/* Moves the splitter past the piece, as if it had cut that itself. */
static bool take_piece(split_lookahead *ahead, document_splitter *splitter, document_piece *piece)
{
    for (; ahead->stretch < ahead->stretch_count; ahead->stretch++, ahead->piece = 0) {
        const text_stretch *stretch = &ahead->stretches[ahead->stretch];
        if (ahead->piece < stretch->pieces.count) {
            const cut_piece *next = &stretch->pieces.items[ahead->piece++];
            *piece = next->piece;
            piece->place.line += ahead->lines_before;
            splitter->place =
                (text_place){next->end_place.line + ahead->lines_before, next->end_place.column};
            splitter->offset = (size_t)(piece->text.bytes - splitter->text.bytes) + piece->text.length;
            return true;
        }
        ahead->lines_before += stretch->splitter.place.line - 1;
    }
    return false;
}

bool lookahead_split(split_lookahead *ahead, document_splitter *splitter, document_piece *piece)
{
    if (take_piece(ahead, splitter, piece))
        return true;
    if (splitter->mapping.length && splitter->in_json_stream && splitter->offset >= ahead->tried_to)
        cut_ahead(ahead, splitter);
    return take_piece(ahead, splitter, piece) || split_document(splitter, piece);
}

void lookahead_free(split_lookahead *ahead)
{
    for (size_t i = 0; i < MOST_STRETCHES; i++)
        free(ahead->stretches[i].pieces.items);
    *ahead = (split_lookahead){0};
}
