#include "rego/formats/document.h"

#include "rego/formats/encoding.h"
#include "rego/formats/json.h"
#include "rego/formats/split.h"

#include <errno.h>

static bool fail_as_json(const document_reader *reader, const char *file, text_place place, const char *fault)
{
    diagnostics_add(reader->diagnostics, SEVERITY_ERROR, NULL,
                    (rego_location){.file = file, .line = place.line, .column = place.column},
                    "invalid JSON: %s", fault);
    return false;
}

static bool decode_json(const document_piece *piece, const char *file, const document_reader *reader,
                        const rego_paths *paths, document_vector *documents)
{
    rego_document document = {.file = file, .line = piece->place.line};
    json_error error;
    if (!(paths ? json_decode_checked(reader->arena, piece->text, paths, &document.value, &error)
                : json_decode(reader->arena, piece->text, &document.value, &error)))
        return fail_as_json(reader, file, place_after(piece->place, text_slice(piece->text, 0, error.offset)),
                            error.message);
    if (reader->positions)
        document.node = node_of_json(reader->arena, document.value, piece->text, file, piece->place);
    VECTOR_PUSH(reader->arena, documents, document);
    return true;
}

bool piece_decode(const document_piece *piece, const char *file, const document_reader *reader,
                  const rego_paths *paths, yaml_anchors *shared, document_vector *documents)
{
    if (piece->format == PIECE_BROKEN_JSON)
        return fail_as_json(reader, file, piece->json_fault_place, piece->json_fault);
    if (piece->format == PIECE_JSON)
        return decode_json(piece, file, reader, paths, documents);
    yaml_loaded loaded = yaml_load(piece->text, &(yaml_options){.arena = reader->arena,
                                                                .file = file,
                                                                .line_offset = piece->place.line - 1,
                                                                .positions = reader->positions,
                                                                .is_file = true,
                                                                .warnings = reader->diagnostics,
                                                                .ends_last_line = reader->ends_last_line,
                                                                .identity_keys = reader->identity_keys,
                                                                .shared = shared});
    if (loaded.error && piece->json_fault)
        return fail_as_json(reader, file, piece->json_fault_place, piece->json_fault);
    VECTOR_EACH(root, &loaded.roots)
        VECTOR_PUSH(reader->arena, documents,
                    {root->value, reader->positions ? root : NULL, file, root->line, 0, NULL});
    if (loaded.error)
        diagnostics_add(reader->diagnostics, SEVERITY_ERROR, NULL, loaded.error_location, "%s", loaded.error);
    return !loaded.error;
}

bool documents_read(const char *file, rego_text bytes, const document_reader *reader)
{
    arena_mark start = arena_save(reader->arena);
    if (text_is_utf16(bytes)) {
        rego_buffer converted = {.arena = reader->arena};
        for (size_t offset = 0; offset < bytes.length;) {
            if (!utf16_convert(&converted, bytes, &offset)) {
                diagnostics_add(reader->diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = file},
                                UTF16_FAILURE ": %s", strerror(errno));
                arena_rewind(reader->arena, start);
                return false;
            }
        }
        bytes = buffer_text(&converted);
    }
    document_splitter splitter = {.text = bytes};
    bool sound = true;
    bool wanted = true;
    uint64_t order = 0;
    for (document_piece piece; wanted && split_document(&splitter, &piece);) {
        arena_mark before_piece = arena_save(reader->arena);
        if (piece.format == PIECE_JSON)
            piece = piece_copy(reader->arena, &piece);
        document_vector documents = {0};
        sound = piece_decode(&piece, file, reader, NULL, NULL, &documents) && sound;
        VECTOR_EACH(document, &documents) {
            document->order = order++;
            wanted =
                wanted && (document->value.kind == VALUE_NULL || reader->visit(reader->context, document));
        }
        if (reader->transient)
            arena_rewind(reader->arena, before_piece);
    }
    if (reader->transient)
        arena_rewind(reader->arena, start);
    return sound;
}

bool document_list_add(void *list, const rego_document *document)
{
    document_list *kept = list;
    VECTOR_PUSH(kept->arena, &kept->documents, *document);
    return true;
}
