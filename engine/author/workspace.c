#include "engine/author/workspace.h"

#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kinds.h"

#include <fnmatch.h>
#include <strings.h>
#include <unistd.h>

typedef struct {
    rego_document document;
    value_vector path; /* Where it goes under `data`. */
} data_document;

typedef struct {
    rego_arena *arena;
    const workspace_options *options;
    rego_diagnostics *diagnostics;
    module_vector modules;
    VECTOR(const policy_template *) templates;
    VECTOR(data_document) data;
    VECTOR(data_document) blanks; /* A null for each file that holds no document. */
    value_vector path;            /* Of the file that is being read. */
    rego_table files;             /* Those that have been read. */
    bool is_rereading;
} loader;

const rego_source *workspace_source(rego_arena *arena, const char *file, rego_text text, rego_version version)
{
    rego_source *source = ARENA_NEW(arena, rego_source);
    source->file = file;
    source->text = text;
    source->version = version;
    source->version_remedy = version == REGO_V0 ? "leave out --v0-compatible" : "pass --v0-compatible";
    return source;
}

bool workspace_read_input(rego_arena *arena, const char *path, rego_value *input,
                          rego_diagnostics *diagnostics)
{
    rego_text bytes;
    if (!files_load(arena, path, &bytes, diagnostics))
        return false;
    if (json_decode(arena, bytes, input, NULL))
        return true;
    const char *file = strcmp(path, "-") ? path : FILES_STDIN_NAME;
    document_list list = {.arena = arena};
    document_reader reader = document_list_reader(&list, false, diagnostics);
    if (!documents_read(file, bytes, &reader))
        return false;
    if (list.documents.count != 1) {
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = file},
                        "the input must be one document, but there are %zu", list.documents.count);
        return false;
    }
    *input = list.documents.items[0].value;
    return true;
}

static void push_parts(rego_arena *arena, value_vector *parts, rego_text text, rego_text separator)
{
    for (size_t start = 0; start < text.length;) {
        size_t end = size_min(text_find(text, separator, start), text.length);
        if (end > start)
            VECTOR_PUSH(arena, parts, value_string(text_slice(text, start, end)));
        start = end + separator.length;
    }
}

static bool is_ignored(const loader *load, rego_text name)
{
    value_vector globs = {0};
    for (size_t i = 0; i < load->options->ignored_count; i++)
        push_parts(load->arena, &globs, text_of(load->options->ignored[i]), TEXT(","));
    VECTOR_EACH(glob, &globs)
        if (fnmatch(text_to_string(load->arena, value_text(*glob)), text_to_string(load->arena, name), 0) ==
            0)
            return true;
    return false;
}

static void read_module(loader *load, const char *file)
{
    rego_text text;
    if (!files_load(load->arena, file, &text, load->diagnostics))
        return;
    const rego_source *source = workspace_source(load->arena, file, text, load->options->version);
    const ast_module *module = rego_parse_module(load->arena, source, load->diagnostics);
    if (module)
        VECTOR_PUSH(load->arena, &load->modules, module);
}

static bool take_document(void *context, const rego_document *document)
{
    loader *load = context;
    if (kinds_find(document->value) != &template_kind) {
        VECTOR_PUSH(load->arena, &load->data, {*document, load->path});
        return true;
    }
    if (load->is_rereading)
        return true;
    void **slot = policy_slot(load->arena);
    load_order order = {.kind = &template_kind, .document = *document, .is_outline = true};
    const policy_template *template = (const policy_template *)resource_load(&order, load->diagnostics);
    *slot = (void *)template;
    if (template)
        VECTOR_PUSH(load->arena, &load->templates, template);
    return true;
}

/* `inside` is the file's path within the folder that was named, or empty if the file itself was. */
static void read_file(loader *load, const char *file, rego_text prefix, rego_text inside)
{
    value_vector names = {0};
    push_parts(load->arena, &names, inside, TEXT("/"));
    VECTOR_EACH(name, &names)
        if (is_ignored(load, value_text(*name)))
            return;
    void **read = table_slot(&load->files, text_of(file));
    load->is_rereading = *read != NULL;
    *read = load;
    const char *extension = strrchr(file, '.');
    if (extension && strcasecmp(extension, ".rego") == 0) {
        if (!load->is_rereading)
            read_module(load, file);
        return;
    }
    load->path = (value_vector){0};
    push_parts(load->arena, &load->path, prefix, TEXT("."));
    for (size_t i = 0; i + 1 < names.count; i++)
        VECTOR_PUSH(load->arena, &load->path, names.items[i]);
    document_reader reader = {
        .arena = load->arena,
        .positions = !extension || strcasecmp(extension, ".json") != 0, /* Big data needs none. */
        .diagnostics = load->diagnostics,
        .visit = take_document,
        .context = load,
    };
    size_t found_before = load->data.count + load->templates.count;
    if (files_read_documents(file, &reader) && !load->is_rereading &&
        load->data.count + load->templates.count == found_before)
        VECTOR_PUSH(load->arena, &load->blanks, {{.value = value_null(), .file = file}, load->path});
}

static void read_path(loader *load, const char *path, rego_table *seen)
{
    static const char *const extensions[] = {".rego", ".json", ".yaml", ".yml", NULL};
    rego_text prefix = TEXT("");
    const char *colon = strchr(path, ':');
    if (colon && access(path, F_OK) != 0) {
        prefix = (rego_text){path, (size_t)(colon - path)};
        path = colon + 1;
    }
    path_vector files = {0};
    if (!files_find(load->arena, path, (files_search){.extensions = extensions}, &files, load->diagnostics))
        return;
    VECTOR_EACH(file, &files) {
        rego_text name = text_of(*file);
        size_t skipped = text_starts_with(name, text_of(path)) ? strlen(path) : 0;
        rego_text inside = text_slice(name, skipped + (name.bytes[skipped] == '/'), name.length);
        const char *slash = memrchr(inside.bytes, '/', inside.length);

        /* A file that two paths reach is data under each, as in OPA, but it is Rego only once. */
        void **placed =
            table_slot(seen, text_of(arena_format(load->arena, "%.*s:%s:%td", TEXT_ARGUMENTS(prefix), *file,
                                                  slash ? slash - inside.bytes : 0)));
        if (*placed)
            continue;
        *placed = load;
        read_file(load, *file, prefix, inside);
    }
}

static bool same_package(const ast_module *left, const ast_module *right)
{
    return value_equal(value_array(left->package.items, left->package.count),
                       value_array(right->package.items, right->package.count));
}

static bool share_a_rule(const ast_module *left, const ast_module *right)
{
    if (!same_package(left, right))
        return false;
    VECTOR_EACH(one, &left->rules)
        VECTOR_EACH(other, &right->rules)
            if (value_equal((*one)->path.items[0]->value, (*other)->path.items[0]->value))
                return true;
    return false;
}

/* The first `file_count` modules are from .rego files, and the rest up to `count` from earlier templates. */
static bool is_wanted(loader *load, const ast_module *module, size_t file_count, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const ast_module *other = load->modules.items[i];
        if (text_equal(module->source->text, other->source->text))
            return false;
        if (!share_a_rule(module, other))
            continue;
        rego_location location = span_location(module->package_span);
        location.excerpt.length = 0;
        if (i < file_count)
            diagnostics_add(load->diagnostics, SEVERITY_NOTE, NULL, location,
                            "this Rego is left out, because %s has the same package and rules",
                            other->source->file);
        else
            diagnostics_add(load->diagnostics, SEVERITY_ERROR, NULL, location,
                            "the template in %s has different rules in the same package: load one at a time",
                            other->source->file);
        return false;
    }
    return true;
}

static void add_template_modules(loader *load)
{
    size_t file_count = load->modules.count;
    VECTOR_EACH(template, &load->templates) {
        size_t count = load->modules.count;
        VECTOR_EACH(module, &(*template)->modules)
            if (is_wanted(load, *module, file_count, count))
                VECTOR_PUSH(load->arena, &load->modules, *module);
    }
}

/* Returns undefined if both have a value that is no object at one place, whose keys go in `clash`,
 * innermost first. */
static rego_value merge(rego_arena *arena, rego_value left, rego_value right, value_vector *clash)
{
    if (left.kind != VALUE_OBJECT || right.kind != VALUE_OBJECT)
        return value_undefined();
    member_vector members = {0};
    for (size_t i = 0; i < left.length; i++)
        VECTOR_PUSH(arena, &members, left.members[i]);
    for (size_t i = 0; i < right.length; i++) {
        rego_member member = right.members[i];
        rego_value existing = value_get(left, member.key);
        if (value_is_defined(existing))
            member.value = merge(arena, existing, member.value, clash);
        if (!value_is_defined(member.value)) {
            VECTOR_PUSH(arena, clash, member.key);
            return value_undefined();
        }
        VECTOR_PUSH(arena, &members, member);
    }
    return value_object(arena, members.items, members.count);
}

static rego_value add_data(loader *load, rego_value data, const data_document *added)
{
    rego_value value = added->document.value;
    for (size_t i = added->path.count; i--;)
        value = value_with(load->arena, value_empty(VALUE_OBJECT), added->path.items[i], value);
    value_vector clash = {0};
    rego_value merged = merge(load->arena, data, value, &clash);
    if (value_is_defined(merged))
        return merged;
    rego_location location = {.file = added->document.file, .line = added->document.line};
    rego_buffer place = {.arena = load->arena};
    for (size_t i = clash.count; i--;)
        buffer_format(&place, ".%.*s", TEXT_ARGUMENTS(value_text(clash.items[i])));
    if (clash.count)
        diagnostics_add(load->diagnostics, SEVERITY_ERROR, NULL, location,
                        "merge error: data%s is also set by an earlier document; --ignore leaves files out",
                        buffer_string(&place));
    else
        diagnostics_add(load->diagnostics, SEVERITY_ERROR, NULL, location,
                        "merge error: the root of `data` must be an object, not this %s",
                        value_kind_name(value.kind));
    return data;
}

static bool is_vacant(rego_value data, value_vector path)
{
    for (size_t i = 0; i < path.count && data.kind == VALUE_OBJECT; i++)
        data = value_get(data, path.items[i]);
    return !value_is_defined(data);
}

static bool is_manifest(rego_value document)
{
    return value_is_defined(value_field(document, "apiVersion")) &&
           value_is_defined(value_field(document, "kind"));
}

bool workspace_load(rego_arena *arena, const workspace_options *options, rego_workspace *workspace,
                    rego_diagnostics *diagnostics)
{
    size_t errors_before = diagnostics->error_count;
    loader load = {.arena = arena, .options = options, .diagnostics = diagnostics, .files.arena = arena};
    rego_table seen = {.arena = arena};
    for (size_t i = 0; i < options->path_count; i++)
        read_path(&load, options->paths[i], &seen);
    add_template_modules(&load);
    *workspace = (rego_workspace){.modules = load.modules, .data = value_empty(VALUE_OBJECT)};

    /* Beside a template, manifests are its constraints, samples and Suites, and would all clash as data. */
    VECTOR_EACH(added, &load.data)
        if (!load.templates.count || !is_manifest(added->document.value))
            workspace->data = add_data(&load, workspace->data, added);
    /* To OPA an empty file is a null, which tests use as a fixture. Where OPA would report a clash, it is
     * skipped. */
    VECTOR_EACH(blank, &load.blanks)
        if (is_vacant(workspace->data, blank->path))
            workspace->data = add_data(&load, workspace->data, blank);
    return diagnostics->error_count == errors_before;
}
