#include "engine/lint/sources.h"

#include "engine/files/content.h"
#include "engine/files/objects.h"
#include "engine/object/secret.h"

#define WAIVER "portcullis:ignore"
#define FILE_SUFFIX "-file"

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

static rego_text skip_blanks(rego_text text)
{
    while (text.length && is_blank(text.bytes[0]))
        text = text_slice(text, 1, text.length);
    return text;
}

static rego_text take_code(rego_text *text)
{
    *text = skip_blanks(*text);
    size_t end = 0;
    while (end < text->length && !is_blank(text->bytes[end]) && text->bytes[end] != ',')
        end++;
    rego_text code = text_slice(*text, 0, end);
    *text = text_slice(*text, end, text->length);
    return code;
}

static bool is_code_line(rego_text line)
{
    line = skip_blanks(line);
    return line.length && line.bytes[0] != '#';
}

/* `subject` is the first line of code from this one on. */
static void scan_line(rego_arena *arena, lint_text *text, rego_location location, uint32_t subject)
{
    rego_text line = text->lines.items[location.line - 1];
    for (size_t hash = 0; (hash = text_find(line, TEXT("#"), hash)) != TEXT_NOT_FOUND; hash++) {
        rego_text rest = skip_blanks(text_slice(line, hash + 1, line.length));
        if (!text_take_prefix(&rest, TEXT(WAIVER)))
            continue;
        location.column = 1 + (uint32_t)utf8_count(text_slice(line, 0, hash));
        if (text_take_prefix(&rest, TEXT(FILE_SUFFIX)))
            subject = 0;
        do
            VECTOR_PUSH(arena, &text->waivers, {take_code(&rest), subject, location});
        while (text_take_prefix(&rest, TEXT(",")));
        return;
    }
}

lint_text lint_text_scan(rego_arena *arena, const char *file, rego_text text)
{
    lint_text scanned = {0};
    (void)text_take_prefix(&text, TEXT("\xEF\xBB\xBF"));
    for (size_t start = 0, end; start < text.length; start = end + 1) {
        end = size_min(text_find(text, TEXT("\n"), start), text.length);
        VECTOR_PUSH(arena, &scanned.lines,
                    text_slice(text, start, end - (end > start && text.bytes[end - 1] == '\r')));
    }
    uint32_t subject = UINT32_MAX;
    for (uint32_t line = (uint32_t)scanned.lines.count; line > 0; line--) {
        if (is_code_line(scanned.lines.items[line - 1]))
            subject = line;
        scan_line(arena, &scanned, (rego_location){.file = file, .line = line}, subject);
    }
    return scanned;
}

bool lint_text_waives(const lint_text *text, const char *code, uint32_t line)
{
    VECTOR_EACH(waiver, &text->waivers)
        if ((!waiver->line || waiver->line == line) && text_is(waiver->code, code))
            return true;
    return false;
}

static void close_content(void *content)
{
    content_close(content);
}

static uint32_t last_line_of(const document_node *node)
{
    uint32_t last = node->line;
    for (size_t i = 0; i < value_count(node->value); i++) {
        uint32_t line = last_line_of(node_at(node, i));
        last = line > last ? line : last;
    }
    return last;
}

/* Up to the next object, since a Secret's last value may go on for several lines. */
static void blank_secrets(lint_source *source)
{
    VECTOR_EACH(object, &source->objects) {
        if (!type_is_secret(object_type(object->value)))
            continue;
        bool is_last = object + 1 == source->objects.items + source->objects.count;
        size_t end = is_last ? SIZE_MAX : size_max(last_line_of(object->node), object[1].line - 1);
        for (size_t line = size_max(object->line, 1); line <= size_min(end, source->text.lines.count); line++)
            source->text.lines.items[line - 1] = TEXT("");
    }
}

lint_source *lint_source_read(rego_arena *arena, const char *path, rego_diagnostics *diagnostics)
{
    lint_source *source = ARENA_NEW(arena, lint_source);
    source->name = text_to_string(arena, text_of(content_name(path)));
    file_content *content = ARENA_NEW(arena, file_content);
    if (!content_open(path, true, content, diagnostics))
        return source;
    *arena_defer(arena, close_content) = content;
    source->text = lint_text_scan(arena, source->name, content->bytes);

    document_list list = {.arena = arena};
    document_reader reader = document_list_reader(&list, true, diagnostics);
    document_splitter splitter = {.text = content->bytes};
    bool stopped = false;
    for (document_piece piece; split_document(&splitter, &piece);) {
        object_batch batch = {.piece = piece_copy(arena, &piece), .file = source->name};
        (void)objects_visit(&batch, &reader, NULL, &stopped);
    }
    (void)content_is_intact(path, content, diagnostics); /* It records why not. */
    source->objects = list.documents;
    blank_secrets(source);
    return source;
}
