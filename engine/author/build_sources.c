/* Which .rego files are policies, which libs each needs, and where its template lies. */
#include "engine/author/build.h"
#include "rego/formats/encoding.h"
#include "rego/library/go_strings.h"

typedef struct {
    const ast_module *module;
    rego_text folder; /* With its closing slash; may be empty. */
    rego_text below;  /* The part of it that is under the path that was given. */
} rego_file;

typedef VECTOR(rego_file) rego_files;

typedef struct {
    rego_arena *arena;
    rego_diagnostics *diagnostics;
    rego_table libraries; /* rego_files, by package, as "lib.a.b". */
    rego_files policies;
} source_search;

static rego_text folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return (rego_text){path, slash ? (size_t)(slash + 1 - path) : 0};
}

static rego_text folder_below(const char *path, rego_text root)
{
    rego_text folder = folder_of(path);
    (void)text_take_prefix(&folder, TEXT("./"));
    (void)text_take_prefix(&root, TEXT("./"));
    if (!text_is(root, ".") && !text_take_prefix(&folder, root))
        return TEXT("");
    (void)text_take_prefix(&folder, TEXT("/"));
    return folder;
}

/* As a block of YAML would hold it: in UTF-8, with plain line ends. */
static bool read_text(const source_search *search, const char *path, rego_text *text)
{
    if (!files_load(search->arena, path, text, search->diagnostics))
        return false;
    rego_buffer converted = {.arena = search->arena};
    for (size_t offset = 0; text_is_utf16(*text) && offset < text->length;)
        if (!utf16_convert(&converted, *text, &offset)) {
            diagnostics_add(search->diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = path},
                            UTF16_FAILURE);
            return false;
        }
    *text = text_is_utf16(*text) ? buffer_text(&converted) : *text;
    (void)text_take_prefix(text, TEXT("\xEF\xBB\xBF"));
    *text = strings_replace(search->arena, *text, TEXT("\r\n"), TEXT("\n"), SIZE_MAX);
    return true;
}

/* In whichever version it is written. Of two failures, the one that got further is the author's. */
static const ast_module *parse(const source_search *search, const char *path, rego_text text)
{
    rego_diagnostics errors[2] = {0};
    const ast_module *module = NULL;
    for (rego_version version = REGO_V0; version <= REGO_V1 && !module; version++) {
        rego_source source = {
            .file = path, .text = text, .version = version, .version_remedy = "keep to one version of Rego"};
        module = rego_parse_module(search->arena, arena_copy(search->arena, &source, 1, sizeof source),
                                   &errors[version]);
    }
    if (!module)
        diagnostics_append(search->diagnostics, &errors[errors[REGO_V1].list.items[0].location.line >
                                                        errors[REGO_V0].list.items[0].location.line]);
    diagnostics_free(&errors[REGO_V0]);
    diagnostics_free(&errors[REGO_V1]);
    return module;
}

static rego_text dotted(rego_arena *arena, const rego_value *parts, size_t count)
{
    return strings_join(arena, value_array(parts, count), TEXT("."));
}

static bool has_rule(const ast_module *module, const char *name, bool as_prefix)
{
    VECTOR_EACH(rule, &module->rules) {
        rego_text own = value_text((*rule)->path.items[0]->value);
        if (as_prefix ? text_starts_with(own, text_of(name)) : text_is(own, name))
            return true;
    }
    return false;
}

static void add_file(source_search *search, const char *path, rego_text root)
{
    rego_text text;
    if (text_ends_with(text_of(path), TEXT("_test.rego")) || !read_text(search, path, &text))
        return;
    rego_file file = {parse(search, path, text), folder_of(path), folder_below(path, root)};
    if (!file.module || has_rule(file.module, "test_", true))
        return;
    const value_vector *package = &file.module->package;
    if (value_is_text(package->items[0], "lib")) {
        void **slot = table_slot(&search->libraries, dotted(search->arena, package->items, package->count));
        rego_files *files = *slot = *slot ? *slot : ARENA_NEW(search->arena, rego_files);
        VECTOR_PUSH(search->arena, files, file);
    } else if (has_rule(file.module, "violation", false)) {
        VECTOR_PUSH(search->arena, &search->policies, file);
    } else {
        diagnostics_error_at(
            search->diagnostics, NULL, file.module->package_span,
            "this would be in no template: a policy defines `violation`, and a lib's package is under `lib`");
    }
}

/* Libs. */

typedef struct {
    const source_search *search;
    rego_text folder;
    policy_source *source;
} library_search;

static size_t count_shared_folders(rego_text left, rego_text right)
{
    size_t count = 0;
    for (size_t i = 0; i < size_min(left.length, right.length) && left.bytes[i] == right.bytes[i]; i++)
        count += left.bytes[i] == '/';
    return 2 * count + text_equal(left, right);
}

static bool has_library(const policy_source *source, const ast_module *module)
{
    VECTOR_EACH(library, &source->libraries)
        if (text_equal((*library)->source->text, module->source->text))
            return true;
    return false;
}

/* Of a package that several folders have, the files in the nearest. */
static void add_package(const library_search *finder, const rego_files *files, rego_span use)
{
    const rego_file *nearest = files->items;
    VECTOR_EACH(file, files)
        if (count_shared_folders(file->folder, finder->folder) >
            count_shared_folders(nearest->folder, finder->folder))
            nearest = file;
    VECTOR_EACH(file, files) {
        if (count_shared_folders(file->folder, finder->folder) <
                count_shared_folders(nearest->folder, finder->folder) ||
            has_library(finder->source, file->module))
            continue;
        if (text_equal(file->folder, nearest->folder))
            VECTOR_PUSH(finder->search->arena, &finder->source->libraries, file->module);
        else
            diagnostics_error_at(finder->search->diagnostics, NULL, use,
                                 "this could be the lib in %s or the one in %s",
                                 nearest->module->source->file, file->module->source->file);
    }
}

/* `parts` follow `data`. They name something in a package, or what lies above several. */
static void add_libraries(const library_search *finder, const rego_value *parts, size_t count, rego_span use)
{
    const source_search *search = finder->search;
    if (!count || !value_is_text(parts[0], "lib"))
        return;
    for (size_t length = count; length; length--) {
        const rego_files *files = table_get(&search->libraries, dotted(search->arena, parts, length));
        if (files) {
            add_package(finder, files, use);
            return;
        }
    }
    rego_text name = dotted(search->arena, parts, count),
              prefix = text_of(arena_format(search->arena, "%.*s.", TEXT_ARGUMENTS(name)));
    text_vector below = {0};
    TABLE_EACH(entry, &search->libraries)
        if (text_starts_with(entry->key, prefix))
            VECTOR_PUSH(search->arena, &below, entry->key);
    below = texts_sorted(search->arena, &below);
    VECTOR_EACH(package, &below)
        add_package(finder, table_get(&search->libraries, *package), use);
    if (!below.count)
        diagnostics_error_at(search->diagnostics, NULL, use,
                             "no file has the lib for data.%.*s: name its folder too", TEXT_ARGUMENTS(name));
}

static bool visit_reference(const ast_term *term, void *context)
{
    const library_search *finder = context;
    if (term->kind != AST_REFERENCE || term->head->kind != AST_NAME || !text_is(term->head->name, "data"))
        return true;
    value_vector parts = {0};
    for (size_t i = 0; i < term->items.count && term->items.items[i]->value.kind == VALUE_STRING; i++)
        VECTOR_PUSH(finder->search->arena, &parts, term->items.items[i]->value);
    add_libraries(finder, parts.items, parts.count, term->span);
    return true;
}

static void add_libraries_of(library_search *finder, const ast_module *module)
{
    VECTOR_EACH(import, &module->imports)
        if (value_is_text(import->path.items[0], "data"))
            add_libraries(finder, import->path.items + 1, import->path.count - 1, import->span);
    VECTOR_EACH(rule, &module->rules)
        ast_walk_rule(*rule, visit_reference, finder);
}

/* The files. */

static const char *name_template(rego_arena *arena, const rego_file *file, const char *output)
{
    rego_text path = text_of(file->module->source->file),
              name = text_slice(path, file->folder.length, path.length - strlen(".rego"));
    if (words_include(WORDS("src", "policy", "template"), name))
        name = TEXT("template");
    rego_text folder = output ? file->below : file->folder;
    return arena_format(arena, "%s%s%.*s%.*s.yaml", output ? output : "",
                        output && !text_ends_with(text_of(output), TEXT("/")) ? "/" : "",
                        TEXT_ARGUMENTS(folder), TEXT_ARGUMENTS(name));
}

policy_sources build_find_sources(rego_arena *arena, const char *const *paths, size_t count,
                                  const char *output, rego_diagnostics *diagnostics)
{
    source_search search = {arena, diagnostics, .libraries.arena = arena};
    rego_table seen = {.arena = arena}, templates = {.arena = arena};
    for (size_t i = 0; i < count; i++) {
        path_vector files = {0};
        if (!files_find(arena, paths[i], (files_search){.extensions = WORDS(".rego")}, &files, diagnostics))
            continue;
        VECTOR_EACH(file, &files) {
            void **slot = table_slot(&seen, text_of(*file));
            if (!*slot)
                add_file(&search, *slot = (void *)*file, text_of(paths[i]));
        }
    }
    policy_sources sources = {0};
    VECTOR_EACH(file, &search.policies) {
        policy_source source = {file->module, .template_path = name_template(arena, file, output)};
        library_search finder = {&search, file->folder, &source};
        for (size_t i = 0; i <= source.libraries.count; i++)
            add_libraries_of(&finder, i ? source.libraries.items[i - 1] : source.module);
        void **slot = table_slot(&templates, text_of(source.template_path));
        if (*slot)
            diagnostics_error_at(diagnostics, NULL, file->module->package_span,
                                 "this and %s would both be written to %s", (const char *)*slot,
                                 source.template_path);
        *slot = (void *)file->module->source->file;
        VECTOR_PUSH(arena, &sources, source);
    }
    return sources;
}
