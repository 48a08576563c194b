#include "engine/author/suite_reader.h"

#include <errno.h>
#include <unistd.h>

void suite_complain(suite_reader *reader, const document_node *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diagnostics_add_list(&reader->diagnostics, SEVERITY_ERROR, NULL, node_key_location(node), format,
                         arguments);
    va_end(arguments);
}

bool suite_check_fields(suite_reader *reader, const document_node *node, const char *what,
                        const char *const *known)
{
    rego_value object = node_value(node);
    if (object.kind != VALUE_OBJECT) {
        suite_complain(reader, node, "%s must be a mapping", what);
        return false;
    }
    for (size_t i = 0; i < object.length; i++) {
        text_suggestion suggestion = {.wanted = value_text(value_key_at(object, i))};
        const char *const *name = known;
        for (; *name && !text_is(suggestion.wanted, *name); name++)
            text_suggest(&suggestion, text_of(*name));
        if (*name)
            continue;
        if (suggestion.best.length)
            suite_complain(reader, node_at(node, i), "%s has no field `%.*s`: did you mean `%.*s`?", what,
                           TEXT_ARGUMENTS(suggestion.wanted), TEXT_ARGUMENTS(suggestion.best));
        else
            diagnostics_add(reader->warnings, SEVERITY_WARNING, NULL, node_key_location(node_at(node, i)),
                            "%s has no field `%.*s`, so it is ignored", what,
                            TEXT_ARGUMENTS(suggestion.wanted));
    }
    return true;
}

rego_text node_scalar_text(const document_node *node)
{
    return node->value.kind == VALUE_STRING ? value_text(node->value) : node->spelling;
}

rego_text suite_read_text(suite_reader *reader, const document_node *node, const char *name)
{
    if (node_is_absent(node))
        return TEXT("");
    if (value_is_collection(node->value))
        suite_complain(reader, node, "`%s` must be a string", name);
    return node_scalar_text(node);
}

bool suite_read_flag(suite_reader *reader, const document_node *parent, const char *name)
{
    const document_node *node = node_field(parent, name);
    if (!node_is_absent(node) && node->value.kind != VALUE_BOOLEAN)
        suite_complain(reader, node, "`%s` must be true or false", name);
    return value_is_true(node_value(node));
}

const document_node *suite_read_list(suite_reader *reader, const document_node *parent, const char *name)
{
    const document_node *node = node_field(parent, name);
    if (node_value(node).kind == VALUE_ARRAY)
        return node;
    if (!node_is_absent(node))
        suite_complain(reader, node, "`%s` must be a list: start each item with a dash", name);
    return NULL;
}

suite_file suite_read_file(suite_reader *reader, const document_node *node, const char *name)
{
    rego_text relative = suite_read_text(reader, node, name);
    if (!relative.length)
        return (suite_file){0};
    const char *slash = strrchr(reader->path, '/');
    rego_text folder = {reader->path, slash ? (size_t)(slash + 1 - reader->path) : 0};
    if (!folder.length && (relative.bytes[0] == '/' || text_is(relative, "-")))
        folder = TEXT("./");
    return (suite_file){
        arena_format(reader->arena, "%.*s%.*s", TEXT_ARGUMENTS(folder), TEXT_ARGUMENTS(relative)),
        node_location(node)};
}

bool suite_read_objects(suite_file file, bool positions, document_list *list, rego_diagnostics *diagnostics)
{
    size_t errors_before = diagnostics->error_count;
    size_t count_before = list->documents.count;
    if (access(file.path, R_OK) != 0) {
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, file.location, "cannot read %s: %s", file.path,
                        strerror(errno));
        return false;
    }
    document_reader reader = document_list_reader(list, positions, diagnostics);
    object_stream *stream = object_stream_open(&file.path, 1);
    object_stream_allow_fragments(stream);
    while (object_stream_next(stream, &reader, NULL))
        continue;
    object_stream_close(stream);
    if (diagnostics->error_count == errors_before && list->documents.count == count_before)
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, file.location, "%s holds no objects", file.path);
    return diagnostics->error_count == errors_before;
}
