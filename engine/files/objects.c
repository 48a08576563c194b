#include "engine/files/objects.h"

#define LIST_SUFFIX TEXT("List")
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SMALL_LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

typedef struct {
    const document_reader *reader;
    object_selector *select;
    bool allows_fragments;
    uint64_t order;
    size_t visited;
    bool stopped;
} object_walk;

static written_type type_or(written_type type, written_type implied)
{
    return (written_type){type.api_version.length ? type.api_version : implied.api_version,
                          type.kind.length ? type.kind : implied.kind};
}

static written_type type_of(rego_value object)
{
    return (written_type){value_text(value_field(object, "apiVersion")),
                          value_text(value_field(object, "kind"))};
}

static bool is_known(written_type type)
{
    return type.api_version.length && type.kind.length;
}

void objects_write_type(rego_buffer *out, written_type type)
{
    buffer_append(out, (rego_text){(const char *)&type.kind.length, sizeof type.kind.length});
    buffer_append(out, type.kind);
    buffer_append(out, type.api_version);
}

bool objects_is_list(rego_value value, written_type *implied)
{
    *implied = (written_type){0};
    written_type type = type_of(value);
    rego_value items = value_field(value, LIST_ITEMS_KEY);
    if (!text_ends_with(type.kind, LIST_SUFFIX) || (items.kind != VALUE_ARRAY && items.kind != VALUE_NULL))
        return value.kind == VALUE_ARRAY;
    if (type.kind.length > LIST_SUFFIX.length)
        *implied =
            (written_type){type.api_version, text_slice(type.kind, 0, type.kind.length - LIST_SUFFIX.length)};
    return true;
}

PRINTF_LIKE(3, 4)
static void refuse(const object_walk *walk, const rego_document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diagnostics_add_list(walk->reader->diagnostics, SEVERITY_ERROR, NULL,
                         (rego_location){.file = document->file, .line = document->line}, format, arguments);
    va_end(arguments);
}

static void refuse_untyped(const object_walk *walk, const rego_document *document, const char *name)
{
    rego_value field = value_field(document->value, name);
    text_suggestion near = {.wanted = text_of(name)};
    for (size_t i = 0; i < document->value.length; i++)
        text_suggest(&near, value_text(value_key_at(document->value, i)));
    if (value_is_defined(field))
        refuse(walk, document, "not a Kubernetes object: its `%s` is %s", name,
               field.kind == VALUE_STRING || field.kind == VALUE_NULL ? "empty" : "not a string");
    else if (near.best.length)
        refuse(walk, document, "not a Kubernetes object: it has no `%s` (is `%.*s` a misspelling?)", name,
               TEXT_ARGUMENTS(near.best));
    else
        refuse(walk, document, "not a Kubernetes object: it has no `%s`", name);
}

/* No cluster has such a type, so constraints that were meant for the object would not match it. */
static void warn_of_impossible_type(const object_walk *walk, const rego_document *document, written_type type)
{
    bool is_built_in = !text_contains(type.api_version, ".");
    size_t capitals = text_span(type.kind, 0, CAPITALS);
    bool odd_kind = text_span(type.kind, 0, CAPITALS SMALL_LETTERS_AND_DIGITS "-") < type.kind.length ||
                    (is_built_in && (!capitals || (capitals > 1 && capitals == type.kind.length)));
    if (odd_kind || text_span(type.api_version, 0, SMALL_LETTERS_AND_DIGITS "./-") < type.api_version.length)
        diagnostics_add(walk->reader->diagnostics, SEVERITY_WARNING, NULL,
                        (rego_location){.file = document->file, .line = document->line},
                        "no cluster has the %s \"%.*s\": check its spelling and case",
                        odd_kind ? "kind" : "apiVersion",
                        TEXT_ARGUMENTS(odd_kind ? type.kind : type.api_version));
}

/* Writes in the type that an item's list implied. */
static void complete(rego_arena *arena, rego_document *document, written_type type)
{
    rego_value value =
        value_with(arena, document->value, VALUE_TEXT("apiVersion"), value_string(type.api_version));
    document->value = value = value_with(arena, value, VALUE_TEXT("kind"), value_string(type.kind));
    const document_node *written = document->node;
    if (!written)
        return;
    document_node *node = arena_copy(arena, written, 1, sizeof *node);
    document_node *children = ARENA_ARRAY(arena, document_node, value.length);
    for (size_t i = 0; i < value.length; i++) {
        const document_node *child = node_member(written, value_text(value.members[i].key));
        children[i] =
            child && value_equal(child->value, value.members[i].value)
                ? *child
                : node_invent(arena, value_sorted_object(&value.members[i], 1), node_location(written))
                      .children[0];
    }
    node->value = value;
    node->children = children;
    document->node = node;
}

static void visit_object(object_walk *walk, rego_document document, written_type implied)
{
    const document_reader *reader = walk->reader;
    written_type written = type_of(document.value);
    written_type type = type_or(written, implied);
    if (document.value.kind != VALUE_OBJECT) {
        refuse(walk, &document, "not a Kubernetes object: expected a mapping, found a value of type %s",
               value_kind_name(document.value.kind));
    } else if (!is_known(type) && !(walk->allows_fragments && type.kind.length)) {
        refuse_untyped(walk, &document, type.kind.length ? "apiVersion" : "kind");
    } else if (text_equal(type.kind, LIST_SUFFIX)) {
        refuse(walk, &document, "a List needs a list of objects under `" LIST_ITEMS_KEY "`");
    } else if (!walk->select || walk->select(reader->context, type.api_version, type.kind)) {
        warn_of_impossible_type(walk, &document, type);
        if (!is_known(written) && is_known(type))
            complete(reader->arena, &document, type);
        document.order = walk->order++;
        walk->visited++;
        arena_mark mark = arena_save(reader->arena);
        walk->stopped = !reader->visit(reader->context, &document);
        if (reader->transient)
            arena_rewind(reader->arena, mark);
    }
}

/* `node` has the positions even when the reader wants none, since each item needs its own line. */
static void visit_value(object_walk *walk, const document_node *node, rego_document document,
                        written_type implied)
{
    written_type of_items;
    bool is_list = objects_is_list(document.value, &of_items);
    if (!is_list)
        visit_object(walk, document, implied);
    bool is_array = document.value.kind == VALUE_ARRAY;
    rego_value items = is_array ? document.value : value_field(document.value, LIST_ITEMS_KEY);
    const document_node *items_node = is_array ? node : node_field(node, LIST_ITEMS_KEY);
    for (size_t i = 0; items.kind == VALUE_ARRAY && i < items.length && !walk->stopped; i++) {
        /* kubectl applies the items of any object that has some, whatever its kind, so they cannot hide. */
        if (!is_list && !is_known(type_of(items.items[i])))
            continue;
        const document_node *item = node_at(items_node, i);
        rego_document inner = {items.items[i],
                               walk->reader->positions ? item : NULL,
                               document.file,
                               item ? item->line : document.line,
                               0,
                               document.rendered_from};
        if (inner.value.kind != VALUE_NULL)
            visit_value(walk, item, inner, of_items);
    }
}

static bool may_hold_items(rego_value value)
{
    return value.kind == VALUE_ARRAY || value_field(value, LIST_ITEMS_KEY).kind == VALUE_ARRAY;
}

/* Reading the type from YAML's text. */

/* Notes what one `key: value` line says. False if it is any other sort of line, or says something twice. */
static bool note_yaml_member(rego_text line, written_type *type, bool *was_type)
{
    rego_text key = text_slice(line, 0, text_span(line, 0, SMALL_LETTERS_AND_DIGITS CAPITALS));
    rego_text rest = text_slice(line, key.length, line.length);
    if (!key.length || !(text_is(rest, ":") || text_starts_with(rest, TEXT(": "))) ||
        text_is(key, LIST_ITEMS_KEY))
        return false;
    rego_text *field = text_is(key, "kind")         ? &type->kind
                       : text_is(key, "apiVersion") ? &type->api_version
                                                    : NULL;
    *was_type = field != NULL;
    if (!field)
        return true;
    rego_text value = text_slice(rest, 1 + text_span(rest, 1, " "), rest.length);
    bool first = !field->length;
    *field = value;
    return first && value.length &&
           text_span(value, 0, SMALL_LETTERS_AND_DIGITS CAPITALS "./-") == value.length;
}

/* The type of a mapping that is so plainly written that no parser could see another in it; else unknown. */
static written_type peek_yaml_type(rego_text text)
{
    written_type type = {0};
    size_t top = SIZE_MAX;
    bool was_type = false;
    for (size_t start = 0, end; start < text.length; start = end + 1) {
        end = size_min(text_find(text, TEXT("\n"), start), text.length);
        rego_text line = text_slice(text, start, end - (end > start && text.bytes[end - 1] == '\r'));
        size_t indentation = 0;
        while (indentation < line.length && indentation <= top && line.bytes[indentation] == ' ')
            indentation++;
        line = text_slice(line, indentation, line.length);
        if (!line.length || line.bytes[0] == '#')
            continue;
        bool is_first = top == SIZE_MAX;
        top = is_first ? indentation : top;
        bool is_inside =
            indentation > top || (!is_first && indentation == top && text_starts_with(line, TEXT("- ")));
        if (is_inside ? was_type : indentation < top || !note_yaml_member(line, &type, &was_type))
            return (written_type){0};
    }
    return yaml_has_odd_breaks(text) ? (written_type){0} : type;
}

static written_type peek_type(const document_piece *piece)
{
    rego_text text = piece->text;
    if (piece->format == PIECE_JSON)
        return (written_type){json_peek_string(text, "apiVersion"), json_peek_string(text, "kind")};
    return piece->format == PIECE_YAML ? peek_yaml_type(text) : (written_type){0};
}

written_type objects_peek_type(const document_piece *piece)
{
    written_type type =
        piece->format != PIECE_JSON || piece->has_plain_keys ? peek_type(piece) : (written_type){0};
    return is_known(type) && !text_ends_with(type.kind, LIST_SUFFIX) ? type : (written_type){0};
}

/* Decoding no more than is wanted. */

/* `paths`, which may be NULL, and what shows whether a document is an object or a list. */
static const rego_paths *with_type_paths(rego_arena *arena, const rego_paths *paths)
{
    rego_paths *everything = (rego_paths *)&paths_everything; /* Nothing grows this tree. */
    if (paths && paths->whole)
        return paths;
    rego_paths *wider = ARENA_NEW(arena, rego_paths);
    VECTOR_RESERVE(arena, &wider->fields, 3 + (paths ? paths->fields.count : 0));
    VECTOR_PUSH(arena, &wider->fields, {TEXT("apiVersion"), everything});
    VECTOR_PUSH(arena, &wider->fields, {TEXT("kind"), everything});
    VECTOR_PUSH(arena, &wider->fields, {TEXT(LIST_ITEMS_KEY), everything});
    if (paths) {
        VECTOR_EACH(field, &paths->fields)
            VECTOR_PUSH(arena, &wider->fields, *field);
        wider->each = paths->each;
    }
    return wider;
}

/* False if the piece is not the single object that it seemed, and so has to be decoded whole. */
static bool decode_selected(object_batch *batch, const document_reader *reader, object_selector *select)
{
    bool is_json = batch->piece.format == PIECE_JSON;
    written_type written = peek_type(&batch->piece);
    written_type guess = is_json ? type_or(written, batch->implied) : written;
    if (!is_known(guess) || text_ends_with(guess.kind, LIST_SUFFIX))
        return false;
    const rego_paths *paths = select(reader->context, guess.api_version, guess.kind);
    if (!is_json || (!paths && is_known(written) && batch->piece.has_plain_keys))
        return !paths;
    document_reader selective = *reader;
    selective.positions = reader->positions && paths;
    if (!piece_decode(&batch->piece, batch->file, &selective, with_type_paths(reader->arena, paths), NULL,
                      &batch->documents))
        return true;
    rego_value value = batch->documents.items[0].value;
    written_type type = type_or(type_of(value), batch->implied);
    bool confirmed = text_equal(type.kind, guess.kind) && text_equal(type.api_version, guess.api_version) &&
                     !may_hold_items(value);
    if (batch->rules.keeps_manifests_whole && paths && !paths->whole)
        confirmed &= value_text_at(value, "metadata.uid").length > 0;
    batch->documents.count = confirmed && paths;
    return confirmed;
}

static void decode_whole(object_batch *batch, const document_reader *reader)
{
    document_reader placing = *reader;
    const document_piece *piece = &batch->piece;
    bool may_be_list =
        piece->list.length || (piece->format == PIECE_YAML && (text_starts_with(piece->text, TEXT("[")) ||
                                                               text_contains(piece->text, LIST_ITEMS_KEY)));
    placing.positions = reader->positions || may_be_list; /* For the lines of its items. */
    (void)piece_decode(piece, batch->file, &placing, NULL, NULL, &batch->documents); /* It records why. */
}

size_t objects_visit(object_batch *batch, const document_reader *reader, object_selector *select,
                     bool *stopped)
{
    if (!batch->is_decoded && !(select && decode_selected(batch, reader, select)))
        decode_whole(batch, reader);
    object_walk walk = {reader, select, batch->rules.allows_fragments, batch->order, 0, false};
    for (size_t i = 0; i < batch->documents.count && !walk.stopped; i++) {
        rego_document document = batch->documents.items[i];
        const document_node *node = document.node;
        document.rendered_from = batch->rendered_from;
        document.node = reader->positions ? node : NULL;
        if (document.value.kind != VALUE_NULL)
            visit_value(&walk, node, document, batch->implied);
    }
    *stopped = walk.stopped;
    return walk.visited;
}
