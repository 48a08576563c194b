/* Handing out the pieces of many files. Cutting is done under a lock; decoding and visiting are not. A pass
 * that has the layout which an earlier one found cuts nothing. */
#include "engine/files/content.h"
#include "engine/files/layout.h"
#include "engine/files/lookahead.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    LONG_LIST_BYTES = 64 << 10, /* A longer list is cut into its items. */
    KEPT_BYTES = 2 << 20,       /* For all the files that stay in memory between passes. */
    ORDER_BITS_PER_BATCH = 28,
};

typedef struct {
    const char *path;
    file_content content;
    bool is_open;
    bool is_kept; /* It stays open until the stream is closed. */
    bool has_documents;
    bool is_lost;           /* A pipe that failed, which cannot be read again. */
    atomic_bool has_failed; /* In this pass, which goes by the layout. */
} stream_file;

typedef enum {
    LAYOUT_NONE, /* It is not wanted, or only cutting the files again gives the same. */
    LAYOUT_GROWING,
    LAYOUT_WHOLE,
} layout_state;

typedef struct {
    bool is_open;
    document_splitter items;
    written_type implied;
    rego_arena arena; /* For what is around the items. */
    yaml_anchors anchors;
} open_list;

struct object_stream {
    pthread_mutex_t lock;
    size_t file_count;
    size_t files_begun;
    size_t room_to_keep;  /* In bytes. */
    stream_file *current; /* NULL between files. */
    document_splitter documents;
    split_lookahead ahead;
    open_list list;
    const char *rendered_from; /* Of the current document, in `templates`. */
    rego_table templates;      /* The names that `# Source:` comments gave, in `names`. */
    rego_arena names;
    uint64_t batch_count;
    stream_layout layout;
    layout_state layout_state;
    bool goes_by_layout; /* It changes only between passes, so it is read without the lock. */
    atomic_size_t runs_taken;
    atomic_bool stopped;
    bool allows_empty_stdin;
    object_rules rules;
    stream_file files[];
};

object_stream *object_stream_open(const char *const *files, size_t count)
{
    object_stream *stream = heap_allocate(1, sizeof *stream + count * sizeof(stream_file));
    /* Cutting a piece takes less time than waking a thread, so one that waits for the lock spins first. */
    stream->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    stream->file_count = count;
    stream->templates.arena = &stream->names;
    for (size_t i = 0; i < count; i++)
        stream->files[i].path = files[i];
    return stream;
}

void object_stream_expect_rewind(object_stream *stream)
{
    stream->room_to_keep = KEPT_BYTES;
    stream->layout_state = LAYOUT_GROWING;
}

void object_stream_keep_manifests_whole(object_stream *stream)
{
    stream->rules.keeps_manifests_whole = true;
}

void object_stream_allow_empty_stdin(object_stream *stream)
{
    stream->allows_empty_stdin = true;
}

void object_stream_allow_fragments(object_stream *stream)
{
    stream->rules.allows_fragments = true;
}

static void end_list(open_list *list)
{
    arena_free(&list->arena);
    arena_free(&list->anchors.arena);
    *list = (open_list){0};
}

static void end_file(object_stream *stream)
{
    stream_file *file = stream->current;
    if (file && !file->is_kept) {
        content_close(&file->content);
        file->is_open = false;
    }
    lookahead_free(&stream->ahead);
    stream->current = NULL;
}

static void open_file(object_stream *stream, stream_file *file, rego_diagnostics *diagnostics)
{
    file->is_open = content_open(file->path, true, &file->content, diagnostics);
    file->is_lost = !file->is_open && file->content.from_pipe;
    size_t length = file->content.bytes.length;
    bool fits = length && length <= stream->room_to_keep; /* An empty one would hold a whole buffer. */
    if (fits)
        stream->room_to_keep -= length;
    file->is_kept = fits || file->content.from_pipe;
    if (length && !file->is_kept && !file->content.is_as_stored)
        stream->layout_state = LAYOUT_NONE;
}

static void begin_file(object_stream *stream, rego_diagnostics *diagnostics)
{
    stream_file *file = &stream->files[stream->files_begun++];
    if (file->is_lost) {
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = content_name(file->path)},
                        "cannot read it again");
        return;
    }
    if (!file->is_open)
        open_file(stream, file, diagnostics);
    if (!file->is_open)
        return;
    stream->current = file;
    stream->documents =
        (document_splitter){.text = file->content.bytes,
                            .list_key = LIST_ITEMS_KEY,
                            .mapping = file->content.mapping ? file->content.bytes : TEXT("")};
}

/* Decodes all but the items, to learn whether they are a list's. If anything about that is amiss, it leaves
 * the piece to be decoded whole, which says what and where. */
static bool begin_list(object_stream *stream, const document_piece *piece)
{
    open_list *list = &stream->list;
    document_piece outside = piece_without_list(&list->arena, piece);
    rego_diagnostics *remarks = diagnostics_new(&list->arena);
    document_reader reader = {.arena = &list->arena, .diagnostics = remarks};
    document_vector documents = {0};
    bool sound = piece_decode(&outside, NULL, &reader, NULL, &list->anchors, &documents) &&
                 !remarks->list.count && documents.count == 1 &&
                 objects_is_list(documents.items[0].value, &list->implied);
    if (sound) {
        rego_value value = documents.items[0].value;
        rego_value items = value.kind == VALUE_ARRAY ? value : value_field(value, LIST_ITEMS_KEY);
        list->items = split_list(&stream->documents, piece);
        document_splitter trial = list->items;
        document_piece first;
        list->is_open = value_equal(items, value_empty(VALUE_ARRAY)) && split_item(&trial, &first) &&
                        (first.format == PIECE_JSON || first.dash_column);
    }
    if (!list->is_open)
        end_list(list);
    return list->is_open;
}

/* Whether `sigil` is anywhere that it could start an anchor or an alias. */
static bool may_name_anchor(rego_text text, char sigil)
{
    for (size_t at = 0; (at = text_find(text, (rego_text){&sigil, 1}, at)) != TEXT_NOT_FOUND; at++) {
        int before = at ? (unsigned char)text.bytes[at - 1] : ' ';
        int after = at + 1 < text.length ? (unsigned char)text.bytes[at + 1] : ' ';
        if (!isalnum(before) && (isalnum(after) || after == '_' || after == '-'))
            return true;
    }
    return false;
}

static bool shares_anchors(const open_list *list, const document_piece *piece)
{
    return list->is_open && piece->format == PIECE_YAML &&
           (may_name_anchor(piece->text, '&') ||
            (list->anchors.table.count && may_name_anchor(piece->text, '*')));
}

/* `helm template` names each document's template in the comments that come before it. */
static const char *find_template(object_stream *stream, rego_text comments)
{
    const rego_text mark = TEXT("# Source: ");
    size_t separator = 0;
    for (size_t at = 0; (at = text_find(comments, TEXT("\n---"), at)) != TEXT_NOT_FOUND;)
        separator = ++at; /* What came before belongs to a template that gave no document. */
    size_t start = text_find(comments, mark, separator);
    if (start == TEXT_NOT_FOUND || (start && comments.bytes[start - 1] != '\n'))
        return NULL;
    size_t end = start += mark.length;
    while (end < comments.length && (unsigned char)comments.bytes[end] >= ' ')
        end++;
    rego_text name = text_slice(comments, start, end);
    if (!text_contains(name, "/templates/") && !text_contains(name, "/crds/"))
        return NULL;
    if (text_contains(name, "://")) /* People also note where they copied a manifest from. */
        return NULL;
    void **slot = table_slot(&stream->templates, name);
    if (!*slot)
        *slot = text_to_string(&stream->names, name);
    return *slot;
}

static bool next_piece_of_file(object_stream *stream, document_piece *piece)
{
    for (;;) {
        if (stream->list.is_open && split_item(&stream->list.items, piece))
            return true;
        end_list(&stream->list);
        const char *start = stream->documents.text.bytes;
        size_t previous_end = stream->documents.offset;
        if (!lookahead_split(&stream->ahead, &stream->documents, piece))
            return false;
        stream->rendered_from = find_template(
            stream, text_slice(stream->documents.text, previous_end, (size_t)(piece->text.bytes - start)));
        if (piece->list.length <= LONG_LIST_BYTES || !begin_list(stream, piece))
            return true;
    }
}

static void refuse_if_empty(const object_stream *stream, rego_diagnostics *diagnostics)
{
    const stream_file *file = stream->current;
    bool is_stdin = !strcmp(file->path, "-");
    if (!file->has_documents && (is_stdin ? !stream->allows_empty_stdin : file->content.from_pipe))
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = content_name(file->path)},
                        FILES_EMPTY_PIPE);
}

static bool next_piece(object_stream *stream, document_piece *piece, rego_diagnostics *diagnostics)
{
    while (!stream->stopped) {
        if (stream->current) {
            const file_content *content = &stream->current->content;
            if (next_piece_of_file(stream, piece) &&
                !(content->mapping && mapping_has_lost_pages(content->mapping)))
                return stream->current->has_documents = true;
            refuse_if_empty(stream, diagnostics);
            (void)content_is_intact(stream->current->path, content, diagnostics); /* It records why not. */
            end_list(&stream->list);
            end_file(stream);
        } else if (stream->files_begun < stream->file_count) {
            begin_file(stream, diagnostics);
        } else {
            break;
        }
    }
    return false;
}

typedef struct {
    object_stream *stream;
    const document_reader *reader;
    object_selector *select;
    object_batch batch; /* Its file stays NULL if there is none. */
} batch_request;

static bool is_selected(const batch_request *request, written_type type)
{
    return !request->select || !type.kind.length ||
           request->select(request->reader->context, type.api_version, type.kind);
}

/* Adds the batch, which is still in its file, to the layout. Returns whether this pass may want it. */
static bool lay_out(const batch_request *request, const object_batch *batch)
{
    object_stream *stream = request->stream;
    rego_arena *arena = request->reader->arena;
    arena_mark mark = arena_save(arena);
    document_piece piece = batch->piece.dash_column ? piece_copy(arena, &batch->piece) : batch->piece;
    written_type type = objects_peek_type(&piece);
    size_t offset = (size_t)(batch->piece.text.bytes - stream->current->content.bytes.bytes);
    if (piece.format == PIECE_BROKEN_JSON ||
        !layout_add(&stream->layout, (size_t)(stream->current - stream->files), offset, batch, type))
        stream->layout_state = LAYOUT_NONE;
    bool is_wanted = is_selected(request, type);
    arena_rewind(arena, mark);
    return is_wanted;
}

/* Returns false if there is none left. */
static bool cut_batch(const batch_request *request, object_batch *batch)
{
    object_stream *stream = request->stream;
    rego_diagnostics *diagnostics = request->reader->diagnostics;
    size_t errors_before = diagnostics->error_count;
    document_piece piece;
    bool is_found = next_piece(stream, &piece, diagnostics);
    if (is_found)
        *batch = (object_batch){.rules = stream->rules,
                                .piece = piece,
                                .file = content_name(stream->current->path),
                                .rendered_from = stream->rendered_from,
                                .order = stream->batch_count++ << ORDER_BITS_PER_BATCH,
                                .implied = stream->list.implied,
                                .is_decoded = shares_anchors(&stream->list, &piece)};
    if (diagnostics->error_count != errors_before || (is_found && batch->is_decoded))
        stream->layout_state = LAYOUT_NONE;
    if (!is_found && !stream->stopped && stream->layout_state == LAYOUT_GROWING)
        stream->layout_state = LAYOUT_WHOLE;
    return is_found;
}

static void take_batch(void *context)
{
    batch_request *request = context;
    object_stream *stream = request->stream;
    const document_reader *reader = request->reader;
    object_batch batch;
    do {
        if (!cut_batch(request, &batch))
            return;
        pulse_beat();
    } while (stream->layout_state == LAYOUT_GROWING && !lay_out(request, &batch));
    batch.piece = piece_copy(reader->arena, &batch.piece);
    batch.implied.api_version = text_copy(reader->arena, batch.implied.api_version);
    batch.implied.kind = text_copy(reader->arena, batch.implied.kind);
    if (batch.is_decoded) /* Here, because anchors must be met in order. It records its errors. */
        (void)piece_decode(&batch.piece, batch.file, reader, NULL, &stream->list.anchors, &batch.documents);
    request->batch = batch;
}

/* Returns whether what it put in the arena is to stay. */
static bool visit_batch(const batch_request *request, object_batch *batch)
{
    bool stopped;
    size_t visited = objects_visit(batch, request->reader, request->select, &stopped);
    if (stopped)
        request->stream->stopped = true;
    return visited && !request->reader->transient;
}

static bool visit_next_piece(batch_request *request)
{
    object_stream *stream = request->stream;
    arena_mark mark = arena_save(request->reader->arena);
    pthread_mutex_lock(&stream->lock);
    budget_status status =
        budget_run((budget_limits){0}, take_batch, request); /* A failure must not keep the lock. */
    if (status != BUDGET_OK)
        stream->stopped = true;
    pthread_mutex_unlock(&stream->lock);
    if (status != BUDGET_OK)
        budget_fail(status);
    if (request->batch.file && !visit_batch(request, &request->batch))
        arena_rewind(request->reader->arena, mark);
    return request->batch.file;
}

/* One read serves these neighbours in the run. */
static void visit_records(const batch_request *request, const piece_run *run, size_t first, size_t end)
{
    object_stream *stream = request->stream;
    stream_file *file = &stream->files[run->file];
    rego_arena *arena = request->reader->arena;
    const piece_record *records = stream->layout.records.items;
    size_t start = records[first].offset, length = records[end - 1].offset + records[end - 1].length - start;
    arena_mark before_all = arena_save(arena);
    char *bytes = ARENA_ARRAY(arena, char, length);
    rego_diagnostics failure = {0};
    bool is_read =
        content_read_part(file->path, &file->content, run->offset + start, length, bytes, &failure);
    if (!is_read && !atomic_exchange(&file->has_failed, true))
        diagnostics_append(request->reader->diagnostics, &failure);
    diagnostics_free(&failure);
    bool keeps_any = false;
    for (size_t i = first; is_read && i < end && !stream->stopped; i++) {
        object_batch batch = layout_batch(&stream->layout, run, i, bytes + (records[i].offset - start));
        batch.rules = stream->rules;
        batch.file = content_name(file->path);
        batch.order = (uint64_t)i << ORDER_BITS_PER_BATCH;
        pulse_beat();
        arena_mark mark = arena_save(arena);
        if (visit_batch(request, &batch))
            keeps_any = true;
        else
            arena_rewind(arena, mark);
    }
    if (!keeps_any)
        arena_rewind(arena, before_all);
}

static bool visit_next_run(const batch_request *request)
{
    const stream_layout *layout = &request->stream->layout;
    size_t number = atomic_fetch_add(&request->stream->runs_taken, 1);
    if (number >= layout->runs.count)
        return false;
    const piece_run *run = &layout->runs.items[number];
    const piece_record *records = layout->records.items;
    size_t last = run->first_record + run->record_count;
    for (size_t first = run->first_record, end; first < last && !request->stream->stopped; first = end) {
        bool is_wanted = is_selected(request, layout->types.items[records[first].type]);
        for (end = first + 1; end < last; end++)
            if (records[end].type != records[end - 1].type &&
                is_selected(request, layout->types.items[records[end].type]) != is_wanted)
                break;
        if (is_wanted)
            visit_records(request, run, first, end);
    }
    return true;
}

bool object_stream_next(object_stream *stream, const document_reader *given, object_selector *select)
{
    static const char *const identity_keys[] = {"kind", "metadata", NULL};
    document_reader reader = *given;
    reader.identity_keys = identity_keys;
    reader.ends_last_line = true;
    batch_request request = {.stream = stream, .reader = &reader, .select = select};
    return (stream->goes_by_layout ? visit_next_run(&request) : visit_next_piece(&request)) &&
           !stream->stopped;
}

void object_stream_rewind(object_stream *stream)
{
    end_list(&stream->list);
    end_file(stream);
    stream->goes_by_layout = stream->layout_state == LAYOUT_WHOLE;
    if (!stream->goes_by_layout)
        layout_free(&stream->layout);
    for (size_t i = 0; i < stream->file_count; i++)
        stream->files[i].has_failed = false;
    stream->files_begun = 0;
    stream->runs_taken = 0;
    stream->batch_count = 0;
    stream->stopped = false;
}

void object_stream_close(object_stream *stream)
{
    if (!stream)
        return;
    end_list(&stream->list);
    for (size_t i = 0; i < stream->file_count; i++)
        content_close(&stream->files[i].content);
    lookahead_free(&stream->ahead);
    layout_free(&stream->layout);
    arena_free(&stream->names);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}
