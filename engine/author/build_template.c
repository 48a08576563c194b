/* Putting Rego into a template's file. All else in the file stays as it is written, so the schema is kept
 * there. */
#include "engine/author/build.h"
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kinds.h"
#include "rego/library/ascii.h"
#include "rego/library/go_strings.h"
#include "rego/library/unicode.h"

#include <errno.h>
#include <unistd.h>

#define NEW_TEMPLATE                              \
    "apiVersion: templates.gatekeeper.sh/v1\n"    \
    "kind: ConstraintTemplate\n"                  \
    "metadata:\n"                                 \
    "  name: %s\n"                                \
    "spec:\n"                                     \
    "  crd:\n"                                    \
    "    spec:\n"                                 \
    "      names:\n"                              \
    "        kind: %s\n"                          \
    "%s"                                          \
    "  targets:\n"                                \
    "    - target: admission.k8s.gatekeeper.sh\n" \
    "      code:\n"                               \
    "        - engine: Rego\n"                    \
    "          source:\n"                         \
    "            version: %s\n"                   \
    "            rego: \"\"\n"

#define OPEN_SCHEMA              \
    "      validation:\n"        \
    "        openAPIV3Schema:\n" \
    "          type: object\n"   \
    "          x-kubernetes-preserve-unknown-fields: true\n"

typedef struct {
    rego_arena *arena;
    const policy_source *source;
    rego_diagnostics *diagnostics;
    rego_text text;
    const rego_document *document;
    const document_node *holder; /* Of `rego` and `libs`. */
} template_file;

static rego_text code_of(const ast_module *module)
{
    return unicode_trim(module->source->text);
}

/* Its kind is the package's last name: `required_labels` gives RequiredLabels. */
static rego_text start_template(rego_arena *arena, const policy_source *source)
{
    rego_text package = value_text(source->module->package.items[source->module->package.count - 1]);
    rego_buffer kind = {.arena = arena};
    for (size_t i = 0; i < package.length; i++) {
        char byte = package.bytes[i];
        bool starts_word = (!i || package.bytes[i - 1] == '_') && ascii_is_lower(byte);
        if (ascii_is_letter(byte) || ascii_is_digit(byte))
            buffer_append_byte(&kind, (char)(starts_word ? byte - 'a' + 'A' : byte));
    }
    bool has_parameters = false, is_v1 = false;
    for (size_t i = 0; i <= source->libraries.count; i++) {
        const ast_module *module = i ? source->libraries.items[i - 1] : source->module;
        has_parameters |= text_contains(code_of(module), "parameters");
        is_v1 |= module->source->version == REGO_V1;
    }
    return text_of(arena_format(arena, NEW_TEMPLATE, text_lower(arena, buffer_text(&kind)).bytes,
                                buffer_string(&kind), has_parameters ? OPEN_SCHEMA : "",
                                is_v1 ? "v1" : "v0"));
}

static const document_node *find_holder(const rego_document *document)
{
    const document_node *target = node_at(node_field(node_field(document->node, "spec"), "targets"), 0),
                        *code = node_field(target, "code");
    for (size_t i = 0; node_at(code, i); i++)
        if (value_is_text(value_field(node_at(code, i)->value, "engine"), "Rego"))
            return node_field(node_at(code, i), "source");
    return target;
}

static bool parse(template_file *file, rego_diagnostics *diagnostics)
{
    document_list list = {.arena = file->arena};
    document_reader reader = document_list_reader(&list, true, diagnostics);
    if (!documents_read(file->source->template_path, file->text, &reader))
        return false;
    size_t count = 0;
    VECTOR_EACH(document, &list.documents)
        if (kinds_find(document->value) == &template_kind && !count++)
            file->holder = find_holder(file->document = document);
    if (count == 1 && node_field(file->holder, "rego"))
        return true;
    diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = file->source->template_path},
                    "%s goes here, so this must hold one ConstraintTemplate that has a `rego`",
                    file->source->module->source->file);
    return false;
}

static bool is_current(const template_file *file)
{
    rego_value libraries = value_field(file->holder->value, "libs");
    bool is_same =
        text_equal(unicode_trim(value_text_at(file->holder->value, "rego")), code_of(file->source->module)) &&
        value_count(libraries) == file->source->libraries.count;
    for (size_t i = 0; is_same && i < value_count(libraries); i++)
        is_same = text_equal(unicode_trim(value_text(value_item_at(libraries, i))),
                             code_of(file->source->libraries.items[i]));
    return is_same;
}

/* Rewriting. */

static void write_block(rego_buffer *out, const ast_module *module, size_t indentation, const char *line_end)
{
    buffer_format(out, "|%s", line_end);
    for (rego_text rest = code_of(module); rest.length;) {
        rego_text line = ascii_cut(&rest, '\n');
        buffer_repeat(out, ' ', line.length ? indentation : 0);
        buffer_format(out, "%.*s%s", TEXT_ARGUMENTS(line), line_end);
    }
}

static void write_code(rego_buffer *out, const policy_source *source, size_t indentation,
                       const char *line_end)
{
    buffer_append_string(out, "rego: ");
    write_block(out, source->module, indentation + 2, line_end);
    if (source->libraries.count)
        buffer_format(out, "%*slibs:%s", (int)indentation, "", line_end);
    VECTOR_EACH(library, &source->libraries) {
        buffer_format(out, "%*s- ", (int)indentation + 2, "");
        write_block(out, *library, indentation + 4, line_end);
    }
}

static size_t next_line(rego_text text, size_t at)
{
    return size_min(text_find(text, TEXT("\n"), at), text.length - 1) + 1;
}

/* Where the member's last line ends, given where its first does. A list's dashes may be level with its
 * key. */
static size_t find_member_end(rego_text text, size_t end, size_t indentation)
{
    for (size_t at = end; at < text.length; at = next_line(text, at)) {
        size_t spaces = text_span(text, at, " ");
        char first = ascii_at(text, at + spaces);
        if (first == '\r' || first == '\n')
            continue;
        if (spaces < indentation || (spaces == indentation && first != '-'))
            break;
        end = next_line(text, at);
    }
    return end;
}

static rego_text rewrite(const template_file *file)
{
    rego_text text = file->text;
    const document_node *rego = node_field(file->holder, "rego")->key,
                        *libraries = node_field(file->holder, "libs");
    size_t other = libraries ? libraries->key->line : rego->line, first = size_min(rego->line, other);
    size_t indentation = rego->column - 1;
    rego_buffer out = {.arena = file->arena};
    for (size_t at = 0, line = 1, end; at < text.length; at = end) {
        end = next_line(text, at);
        bool is_replaced = line == rego->line || line == other;
        buffer_append(&out, text_slice(text, at,
                                       line == first ? size_min(at + indentation, end)
                                       : is_replaced ? at
                                                     : end));
        if (line == first)
            write_code(&out, file->source, indentation, text_contains(text, "\r\n") ? "\r\n" : "\n");
        end = is_replaced ? find_member_end(text, end, indentation) : end;
        for (; at < end; at = next_line(text, at))
            line++;
    }
    return buffer_text(&out);
}

/* All of a template that is not the Rego, as text. */
static rego_text surroundings(const template_file *file)
{
    rego_value rest = value_with(file->arena, file->holder->value, VALUE_TEXT("rego"), value_undefined());
    rego_text whole = json_encode(file->arena, file->document->value);
    return strings_replace(
        file->arena, whole, json_encode(file->arena, file->holder->value),
        json_encode(file->arena, value_with(file->arena, rest, VALUE_TEXT("libs"), value_undefined())), 1);
}

static bool loads(const template_file *file)
{
    const policy_resource *template =
        resource_load(&(load_order){&template_kind, *file->document, .parent = NULL}, file->diagnostics);
    policy_release(template);
    if (!template)
        diagnostics_add(file->diagnostics, SEVERITY_ERROR, NULL,
                        (rego_location){.file = file->source->module->source->file},
                        "its template would not load, with the lines above as they would be in %s",
                        file->source->template_path);
    return template != NULL;
}

rego_text build_template_file(rego_arena *arena, const policy_source *source, rego_diagnostics *diagnostics)
{
    template_file before = {arena, source, diagnostics, .text = start_template(arena, source)};
    bool exists = access(source->template_path, F_OK) == 0 || errno != ENOENT;
    if ((exists && !files_load(arena, source->template_path, &before.text, diagnostics)) ||
        !parse(&before, diagnostics) || is_current(&before))
        return TEXT("");
    template_file after = {arena, source, diagnostics, .text = rewrite(&before)};
    rego_diagnostics ignored = {0};
    bool is_faithful = parse(&after, &ignored) && is_current(&after) &&
                       text_equal(surroundings(&before), surroundings(&after));
    diagnostics_free(&ignored);
    if (!is_faithful)
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, node_location(before.holder),
                        "cannot put %s here: the file must be YAML in block style and UTF-8, and the Rego "
                        "must have no control characters",
                        source->module->source->file);
    return is_faithful && loads(&after) ? after.text : TEXT("");
}
