#include "rego/formats/split.h"

#include "rego/formats/json_scan.h"

#include <sys/mman.h>

enum {
    RELEASE_BYTES = 4 << 20,
    /* As kubectl does, we try text that fails as JSON as YAML; but not a whole dump that was cut short. */
    YAML_RETRY_LIMIT = 4 << 20,
};

#define BYTE_ORDER_MARK TEXT("\xEF\xBB\xBF")

static rego_text between(const char *start, const char *end)
{
    return (rego_text){start, (size_t)(end - start)};
}

static const char *end_of(rego_text text)
{
    return text.bytes + text.length;
}

/* Says where reading has got to. Pages that were read count as our memory until they are given back. */
static void passing(document_splitter *splitter, const char *at)
{
    const char *last = splitter->last_release;
    if (!splitter->mapping.length || (last && at - last < RELEASE_BYTES && last - at < RELEASE_BYTES))
        return;
    (void)madvise((void *)splitter->mapping.bytes, splitter->mapping.length,
                  MADV_DONTNEED); /* Only advice. */
    splitter->last_release = at;
}

static void advance(document_splitter *splitter, const char *to)
{
    for (const char *at = splitter->text.bytes + splitter->offset; at < to;) {
        rego_text step = {at, size_min((size_t)(to - at), RELEASE_BYTES)};
        splitter->place = place_after(splitter->place, step);
        splitter->offset += step.length;
        at += step.length;
        passing(splitter, at);
    }
}

/* JSON. */

/* Item by item, to give pages back. */
static const char *scan_json_array(document_splitter *splitter, json_scanner *scanner, const char *at,
                                   unsigned depth)
{
    json_cursor cursor = {.at = at};
    for (; json_cursor_next(scanner, &cursor); cursor.at = json_scan_value(scanner, cursor.at, depth + 1))
        passing(splitter, cursor.at);
    return cursor.at;
}

/* Equal keys get the same bit, and the keys of a Kubernetes object seldom do. */
static uint64_t bit_for_key(rego_text key)
{
    return (uint64_t)1 << (key.length ? (key.length * 7 + (unsigned char)key.bytes[0]) % 64 : 0);
}

static const char *scan_json_object(document_splitter *splitter, json_scanner *scanner, const char *at,
                                    document_piece *piece)
{
    json_cursor cursor = {.at = at};
    piece->has_plain_keys = true;
    for (uint64_t seen = 0; json_cursor_next(scanner, &cursor); seen |= bit_for_key(cursor.key)) {
        const char *start = cursor.at;
        passing(splitter, start);
        bool is_array = start < scanner->end && *start == '[';
        cursor.at =
            is_array ? scan_json_array(splitter, scanner, start, 1) : json_scan_value(scanner, start, 1);
        bool holds_list = splitter->list_key && text_is(cursor.key, splitter->list_key);
        if (cursor.at && holds_list)
            piece->list = is_array ? between(start, cursor.at) : TEXT("");
        if (holds_list || seen & bit_for_key(cursor.key) || memchr(cursor.key.bytes, '\\', cursor.key.length))
            piece->has_plain_keys = false;
    }
    return cursor.at;
}

/* Makes a piece, all but its place, of the value at `at`. Returns its end, or NULL at a fault. */
static const char *scan_json(document_splitter *splitter, json_scanner *scanner, const char *at,
                             document_piece *piece)
{
    *piece = (document_piece){.format = PIECE_JSON};
    const char *after = *at == '{'   ? scan_json_object(splitter, scanner, at, piece)
                        : *at == '[' ? scan_json_array(splitter, scanner, at, 0)
                                     : json_scan_value(scanner, at, 0);
    if (after)
        piece->text = between(at, after);
    if (*at == '[')
        piece->list = piece->text;
    return after;
}

static bool starts_json(const char *at, const char *end)
{
    return at < end && (*at == '{' || *at == '[');
}

/* Flow-style YAML seldom quotes its first key. */
static bool is_meant_as_json(const char *at, const char *end)
{
    while (starts_json(at, end))
        at = json_scan_space(at + 1, end);
    return at == end || *at == '"';
}

/* YAML. */

/* With its newline. */
static rego_text line_at(const char *at, const char *end)
{
    const char *newline = memchr(at, '\n', (size_t)(end - at));
    return between(at, newline ? newline + 1 : end);
}

static bool is_blank_at(rego_text line, size_t offset)
{
    return offset >= line.length || line.bytes[offset] == ' ' || line.bytes[offset] == '\t' ||
           line.bytes[offset] == '\r' || line.bytes[offset] == '\n';
}

/* Nothing but white space and a comment, from `offset` on. A line that hides another break is not empty. */
static bool is_empty_from(rego_text line, size_t offset)
{
    while (offset < line.length && is_blank_at(line, offset))
        offset++;
    return offset == line.length || (line.bytes[offset] == '#' && !yaml_has_odd_breaks(line));
}

bool yaml_has_odd_breaks(rego_text text)
{
    for (size_t at = 0; (at = text_find(text, TEXT("\r"), at)) != TEXT_NOT_FOUND; at++)
        if (at + 1 < text.length && text.bytes[at + 1] != '\n')
            return true;
    static const char *const breaks[] = {"\xC2\x85", "\xE2\x80\xA8", "\xE2\x80\xA9"};
    for (size_t i = 0; i < COUNT_OF(breaks); i++)
        if (text.length && memchr(text.bytes, breaks[i][0], text.length) && text_contains(text, breaks[i]))
            return true;
    return false;
}

static rego_text without_mark(rego_text text)
{
    return text_slice(text, text_starts_with(text, BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0,
                      text.length);
}

/* Files that were joined with cat can have a byte order mark before it. */
static bool is_separator(rego_text line)
{
    line = without_mark(line);
    return text_starts_with(line, TEXT("---")) && (is_blank_at(line, 3) || line.bytes[3] == '#');
}

static bool is_end_marker(rego_text line)
{
    return text_starts_with(line, TEXT("...")) && is_blank_at(line, 3) && is_empty_from(line, 3);
}

/* The column of a leading "- ", or 0. */
static size_t dash_column(rego_text line)
{
    size_t offset = 0;
    while (offset < line.length && line.bytes[offset] == ' ')
        offset++;
    return offset < line.length && line.bytes[offset] == '-' && is_blank_at(line, offset + 1) ? offset + 1
                                                                                              : 0;
}

static bool is_list_key(const document_splitter *splitter, rego_text line)
{
    if (!splitter->list_key || !text_starts_with(line, text_of(splitter->list_key)))
        return false;
    size_t colon = strlen(splitter->list_key);
    return colon < line.length && line.bytes[colon] == ':' && is_blank_at(line, colon + 1) &&
           is_empty_from(line, colon + 1);
}

/* Finds where the document ends, and its list. Only lines that start in the first column say anything. */
static void scan_yaml(document_splitter *splitter, document_piece *piece)
{
    const char *start = piece->text.bytes;
    const char *end = end_of(splitter->text);
    const char *list = dash_column(line_at(start, end)) ? start : NULL;
    bool in_directives = *start == '%';
    const char *at = start;
    for (rego_text line; at < end; at += line.length) {
        line = line_at(at, end);
        passing(splitter, at);
        if (is_blank_at(line, 0) || *at == '#')
            continue;
        if (at != start && (is_end_marker(line) || (is_separator(line) && !in_directives)))
            break;
        in_directives = in_directives && *at == '%';
        if (list && !dash_column(line)) {
            piece->list = between(list, at);
            list = NULL;
        }
        if (is_list_key(splitter, line))
            list = end_of(line);
    }
    if (list)
        piece->list = between(list, at);
    piece->text = between(start, at);
}

/* Moves past separators, comments and empty lines, to the line where a document starts. */
static void skip_to_document(document_splitter *splitter)
{
    const char *end = end_of(splitter->text);
    while (splitter->offset < splitter->text.length) {
        rego_text rest = text_slice(splitter->text, splitter->offset, splitter->text.length);
        const char *at = without_mark(rest).bytes;
        splitter->offset += (size_t)(at - rest.bytes);
        const char *content = json_scan_space(at, end);
        const char *last_newline = memrchr(at, '\n', (size_t)(content - at));
        if (last_newline) {
            advance(splitter, last_newline + 1);
            continue;
        }
        if (starts_json(content, end)) /* Its first line can be very long. */
            return;
        rego_text line = line_at(at, end);
        size_t marker = is_separator(line) || is_end_marker(line) ? 3 : 0;
        if (!is_empty_from(line, marker))
            return;
        splitter->in_json_stream = splitter->in_json_stream && !marker;
        advance(splitter, end_of(line));
    }
}

/* True if the piece is JSON, sound or broken. Otherwise it may still have noted a fault. */
static bool split_json(document_splitter *splitter, document_piece *piece)
{
    const char *end = end_of(splitter->text);
    const char *start = json_scan_space(piece->text.bytes, end);
    if (!starts_json(start, end))
        return false;
    json_scanner scanner = {.end = end};
    document_piece sound;
    const char *after = scan_json(splitter, &scanner, start, &sound);
    const char *next = after ? json_scan_space(after, end) : NULL;
    if (next && (splitter->in_json_stream || next == end || starts_json(next, end) ||
                 is_separator(between(next, end)) || next - start > YAML_RETRY_LIMIT)) {
        advance(splitter, start);
        *piece = sound;
        piece->place = splitter->place;
        return true;
    }
    if (!next)
        next = scanner.fault_at;
    else
        scanner.fault = "unexpected text after the JSON value";
    if (!splitter->in_json_stream && !is_meant_as_json(start, end))
        return false;
    document_splitter ahead = *splitter;
    advance(&ahead, next);
    piece->json_fault = scanner.fault;
    piece->json_fault_place = ahead.place;
    if (!splitter->in_json_stream && next - start <= YAML_RETRY_LIMIT)
        return false;

    /* The stream is taken up again at the next line that starts an object. */
    const char *resume = next > start && next[-1] == '\n' ? next : end_of(line_at(next, end));
    for (; resume < end && *resume != '{' && !is_separator(between(resume, end));
         resume = end_of(line_at(resume, end)))
        passing(splitter, resume);
    piece->format = PIECE_BROKEN_JSON;
    piece->text = between(piece->text.bytes, resume);
    return true;
}

bool split_document(document_splitter *splitter, document_piece *piece)
{
    if (!splitter->place.line)
        splitter->place = PLACE_START;
    skip_to_document(splitter);
    if (splitter->offset == splitter->text.length)
        return false;
    *piece = (document_piece){.text = {splitter->text.bytes + splitter->offset, 0}, .place = splitter->place};
    splitter->in_json_stream = split_json(splitter, piece);
    if (!splitter->in_json_stream)
        scan_yaml(splitter, piece);
    advance(splitter, end_of(piece->text));
    return true;
}

document_splitter split_list(const document_splitter *parent, const document_piece *piece)
{
    document_splitter items = {.text = between(piece->text.bytes, end_of(piece->list)),
                               .list_key = parent->list_key,
                               .mapping = parent->mapping,
                               .place = piece->place,
                               .list_format = piece->format};
    advance(&items, piece->list.bytes);
    return items;
}

static bool split_json_item(document_splitter *items, document_piece *item)
{
    json_scanner scanner = {.end = end_of(items->text)};
    json_cursor cursor = {.at = items->text.bytes + items->offset, .closer = items->list_closer};
    if (!json_cursor_next(&scanner, &cursor) || cursor.at == scanner.end)
        return false;
    const char *after = scan_json(items, &scanner, cursor.at, item); /* split_document() has checked it. */
    if (!after)
        return false;
    items->list_closer = cursor.closer;
    advance(items, cursor.at);
    item->place = items->place;
    advance(items, after);
    return true;
}

static bool split_yaml_item(document_splitter *items, document_piece *item)
{
    const char *end = end_of(items->text);
    const char *start = items->text.bytes + items->offset;
    while (start < end && is_empty_from(line_at(start, end), 0))
        start = end_of(line_at(start, end));
    if (start == end)
        return false;
    advance(items, start);
    rego_text line = line_at(start, end);
    *item = (document_piece){.format = PIECE_YAML, .place = items->place, .dash_column = dash_column(line)};
    do {
        line = line_at(end_of(line), end);
        items->place.line++;
    } while (line.length && (!item->dash_column || dash_column(line) != item->dash_column));
    item->text = between(start, line.bytes);
    items->offset += item->text.length;
    passing(items, line.bytes);
    return true;
}

bool split_item(document_splitter *items, document_piece *item)
{
    return items->list_format == PIECE_JSON ? split_json_item(items, item) : split_yaml_item(items, item);
}

document_piece piece_copy(rego_arena *arena, const document_piece *piece)
{
    document_piece copy = *piece;
    if (piece->format == PIECE_BROKEN_JSON)
        copy.text.length = 0;
    char *bytes = arena_copy(arena, copy.text.bytes, copy.text.length, 1);
    if (piece->dash_column)
        bytes[piece->dash_column - 1] = ' ';
    copy.text.bytes = bytes;
    if (piece->list.length)
        copy.list.bytes = bytes + (piece->list.bytes - piece->text.bytes);
    return copy;
}

document_piece piece_without_list(rego_arena *arena, const document_piece *piece)
{
    rego_buffer text = {.arena = arena};
    buffer_append(&text, between(piece->text.bytes, piece->list.bytes));
    buffer_append_string(&text, " []\n");
    buffer_append(&text, between(end_of(piece->list), end_of(piece->text)));
    return (document_piece){.format = piece->format, .text = buffer_text(&text), .place = piece->place};
}
