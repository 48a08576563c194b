#include "engine/files/layout.h"

#include <stdlib.h>

enum {
    RUN_BYTES = 128 << 10,
    FEWEST_RUNS = 64, /* A run has at most this share of the pieces so far, so that few objects spread too. */
};

static bool is_same_type(written_type left, written_type right)
{
    return text_equal(left.kind, right.kind) && text_equal(left.api_version, right.api_version);
}

static uint32_t number_type(stream_layout *layout, written_type type)
{
    uint32_t latest = layout->records.count ? layout->records.items[layout->records.count - 1].type : 0;
    if (layout->records.count && is_same_type(layout->types.items[latest], type))
        return latest;
    SCRATCH_ARENA(scratch);
    rego_buffer key = {.arena = scratch};
    objects_write_type(&key, type);
    rego_arena *arena = layout->type_numbers.arena = &layout->arena;
    void **slot = table_slot(&layout->type_numbers, buffer_text(&key));
    if (!*slot) {
        uint32_t number = (uint32_t)layout->types.count;
        VECTOR_PUSH(arena, &layout->types, {text_copy(arena, type.api_version), text_copy(arena, type.kind)});
        *slot = arena_copy(arena, &number, 1, sizeof number);
    }
    return *(const uint32_t *)*slot;
}

static bool is_ordinary(const document_piece *piece)
{
    return !piece->list.length && !piece->json_fault;
}

static bool continues(const piece_run *run, size_t file, size_t offset, const object_batch *batch)
{
    const document_piece *piece = &batch->piece;
    return run->file == file && offset + piece->text.length - run->offset <= RUN_BYTES &&
           run->record_count < run->first_record / FEWEST_RUNS && is_ordinary(piece) &&
           is_ordinary(&run->model) && piece->format == run->model.format &&
           piece->dash_column == run->model.dash_column && batch->rendered_from == run->rendered_from &&
           is_same_type(batch->implied, run->implied);
}

static void begin_run(stream_layout *layout, size_t file, size_t offset, const object_batch *batch)
{
    const document_piece *piece = &batch->piece;
    uint32_t implied = number_type(layout, batch->implied);
    piece_run run = {.file = file,
                     .offset = offset,
                     .first_record = layout->records.count,
                     .list_offset = piece->list.length ? (size_t)(piece->list.bytes - piece->text.bytes) : 0,
                     .model = *piece,
                     .implied = layout->types.items[implied],
                     .rendered_from = batch->rendered_from};
    run.model.text.bytes = run.model.list.bytes = NULL;
    run.model.has_plain_keys = false; /* What that is good for, the record's type says. */
    VECTOR_PUSH(NULL, &layout->runs, run);
}

bool layout_add(stream_layout *layout, size_t file, size_t offset, const object_batch *batch,
                written_type type)
{
    const document_piece *piece = &batch->piece;
    if (piece->text.length > UINT32_MAX)
        return false;
    if (!layout->runs.count || !continues(&layout->runs.items[layout->runs.count - 1], file, offset, batch))
        begin_run(layout, file, offset, batch);
    piece_run *run = &layout->runs.items[layout->runs.count - 1];
    VECTOR_PUSH(NULL, &layout->records,
                {(uint32_t)(offset - run->offset), (uint32_t)piece->text.length, piece->place,
                 number_type(layout, type)});
    run->record_count++;
    return true;
}

object_batch layout_batch(const stream_layout *layout, const piece_run *run, size_t record, char *bytes)
{
    document_piece piece = run->model;
    piece.text = (rego_text){bytes, layout->records.items[record].length};
    piece.list.bytes = bytes + run->list_offset;
    piece.place = layout->records.items[record].place;
    if (piece.dash_column)
        bytes[piece.dash_column - 1] = ' ';
    return (object_batch){.piece = piece, .rendered_from = run->rendered_from, .implied = run->implied};
}

void layout_free(stream_layout *layout)
{
    free(layout->runs.items);
    free(layout->records.items);
    arena_free(&layout->arena);
    *layout = (stream_layout){0};
}
