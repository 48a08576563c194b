/* A template's Rego, and Gatekeeper's rules for it. */
#include "engine/dialects/gatekeeper/gatekeeper_private.h"

/* Whatever the first module calls its package, it is compiled under this name, which no policy can refer
 * to. */
#define ENTRY_PACKAGE "template"

static const char v0_remedy[] = "to use Rego v1, put the Rego under `code`, with `engine: Rego` and "
                                "`source.version: v1`";
static const char v1_remedy[] = "remove `source.version: v1`";

static bool check_data_reference(const ast_term *term, void *context)
{
    policy_loader *loader = context;
    const ast_term *head = term->kind == AST_REFERENCE ? term->head : term;
    if (head->kind != AST_NAME || !text_is(head->name, "data"))
        return true;
    const ast_term *first = term->kind == AST_REFERENCE ? term->items.items[0] : NULL;
    rego_text root = first && first->kind == AST_SCALAR ? value_text(first->value) : TEXT("");
    static const char *const roots[] = {"inventory", "lib", NULL};
    if (!words_include(roots, root))
        diagnostics_error_at(loader->diagnostics, REGO_COMPILE_ERROR, term->span,
                             "disallowed ref %.*s: a template may read only data.inventory and data.lib%s",
                             TEXT_ARGUMENTS(span_text(term->span)), loader_hint_among(loader, root, roots));
    VECTOR_EACH(item, &term->items)
        ast_walk_term(*item, check_data_reference, context);
    return false;
}

static void check_import(policy_loader *loader, const ast_import *import)
{
    const rego_value *path = import->path.items;
    if (value_is_text(path[0], "rego"))
        diagnostics_add(loader->diagnostics, SEVERITY_NOTE, POLICY_GATEKEEPER_REFUSES,
                        span_location(import->span),
                        "Gatekeeper would refuse `import rego.v1`; it selects v1 with `source.version: v1`");
    else if (!value_is_text(path[0], "future") &&
             !(value_is_text(path[0], "data") && import->path.count > 1 && value_is_text(path[1], "lib")))
        diagnostics_error_at(loader->diagnostics, REGO_COMPILE_ERROR, import->span,
                             "bad import: a template may import only data.lib, future and rego.v1; "
                             "write other references in full");
}

static void check_defines_violation(policy_loader *loader, const ast_module *module)
{
    text_suggestion suggestion = {.wanted = TEXT("violation")};
    VECTOR_EACH(rule, &module->rules) {
        rego_text name = value_text((*rule)->path.items[0]->value);
        if (text_is(name, "violation") && (*rule)->kind != AST_RULE_FUNCTION)
            return;
        if (!text_is(name, "violation"))
            text_suggest(&suggestion, name);
    }
    const char *near_miss = suggestion.best.length ? arena_format(&loader->scratch, " (it has `%.*s`)",
                                                                  TEXT_ARGUMENTS(suggestion.best))
                                                   : "";
    diagnostics_error_at(loader->diagnostics, REGO_COMPILE_ERROR, module->package_span,
                         "missing required rule: the template must define the set `violation`%s", near_miss);
}

static void check_module(policy_loader *loader, const ast_module *module, bool is_library)
{
    if (!is_library)
        check_defines_violation(loader, module);
    else if (module->package.count < 2 || !value_is_text(module->package.items[0], "lib"))
        diagnostics_error_at(loader->diagnostics, REGO_COMPILE_ERROR, module->package_span,
                             "the package of a lib must be under `lib`, as in `package lib.helpers`");
    VECTOR_EACH(import, &module->imports)
        check_import(loader, import);
    VECTOR_EACH(rule, &module->rules)
        ast_walk_rule(*rule, check_data_reference, loader);
}

/* With no positions, lines count from the start of the Rego, so it is called by `name` and not by its
 * file. */
static const rego_source *place_source(policy_loader *loader, const policy_field *field, rego_version version,
                                       const char *name)
{
    rego_source *source = ARENA_NEW(loader->arena, rego_source);
    const char *file = loader->resource->location.file;
    if (field->node && file)
        *source = *loader_place_text(loader, field);
    else
        source->file = file ? arena_format(loader->arena, "%s: %s", file, name) : name;
    source->text = value_text(field->value);
    source->version = version;
    source->version_remedy = version == REGO_V1 ? v1_remedy : v0_remedy;
    return source;
}

static void add_module(policy_loader *loader, policy_template *template, const rego_source *source,
                       bool is_library)
{
    const ast_module *module = rego_parse_module(loader->arena, source, loader->diagnostics);
    if (!module)
        return;
    check_module(loader, module, is_library);
    VECTOR_PUSH(loader->arena, &template->modules, module);
}

/* `holder` has the fields `rego` and `libs`. */
static void read_modules(policy_loader *loader, policy_template *template, const policy_field *holder,
                         rego_version version)
{
    const policy_field *rego = field_required(loader, holder, "rego", VALUE_STRING);
    if (value_text(rego->value).length)
        add_module(loader, template, place_source(loader, rego, version, "template"), false);
    const policy_field *libraries = field_typed(loader, holder, "libs", VALUE_ARRAY);
    for (size_t i = 0; i < value_count(libraries->value); i++) {
        const policy_field *library = field_at(loader, libraries, i);
        const char *name = arena_format(loader->arena, "libs[%zu]", i);
        if (field_expect(loader, library, VALUE_STRING))
            add_module(loader, template, place_source(loader, library, version, name), true);
    }
}

static void read_source(policy_loader *loader, policy_template *template, const policy_field *entry)
{
    const policy_field *source = field_required(loader, entry, "source", VALUE_OBJECT);
    if (!field_is_set(source))
        return;
    field_warn_of_unknown(loader, source, WORDS("rego", "libs", "version"));
    const policy_field *version = field_typed(loader, source, "version", VALUE_STRING);
    bool is_v1 = value_is_text(version->value, "v1");
    if (!is_v1 && value_text(version->value).length && !value_is_text(version->value, "v0"))
        field_report(loader, version, SEVERITY_WARNING, POLICY_UNKNOWN_FIELD,
                     "%s is read as \"v0\"; only \"v1\" selects Rego v1",
                     loader_show(loader, version->value));
    read_modules(loader, template, source, is_v1 ? REGO_V1 : REGO_V0);
}

void template_read_rego(policy_loader *loader, policy_template *template, const policy_field *target,
                        const policy_field *entry)
{
    if (entry)
        read_source(loader, template, entry);
    else
        read_modules(loader, template, target, REGO_V0);
}

/* What the text says about a template's reads, where the compiler's paths cannot. */

/* How many keys lead from data.inventory to an object. */
enum { CLUSTER_KEYS = 4, NAMESPACED_KEYS = 5 };

/* The string that a reference has at `index`, or undefined if any key could be there. */
static rego_value constant_key(const ast_term *reference, size_t index)
{
    const ast_term *key = index < reference->items.count ? reference->items.items[index] : NULL;
    return key && key->kind == AST_SCALAR && key->value.kind == VALUE_STRING ? key->value : value_undefined();
}

/* A branch of the inventory is there only while it holds an object. So a reference that stops at a branch
 * depends on every object below it, even if nothing goes on to read one. */
static void note_branch(policy_template *template, const ast_term *reference)
{
    size_t keys = value_is_text(constant_key(reference, 1), "cluster") ? CLUSTER_KEYS : NAMESPACED_KEYS;
    if (reference->items.count > keys)
        return;
    rego_arena *arena = &template->resource.arena;
    rego_paths *paths = ARENA_NEW(arena, rego_paths);
    for (size_t index = keys; index > 0; index--) {
        rego_value key = constant_key(reference, index);
        rego_paths *outer = ARENA_NEW(arena, rego_paths);
        if (value_is_defined(key))
            VECTOR_PUSH(arena, &outer->fields, {value_text(key), paths});
        else
            outer->each = paths;
        paths = outer;
    }
    template->branch_paths = paths_merge(arena, template->branch_paths, paths);
}

static bool note_term(const ast_term *term, void *context)
{
    policy_template *template = context;
    if (term->kind == AST_SCALAR) {
        template->names_namespace |= value_is_text(term->value, "namespaceObject");
        template->names_outage |=
            value_is_text(term->value, "system_error") || value_is_text(term->value, "status_code");
    } else if (term->kind == AST_REFERENCE && term->head->kind == AST_NAME &&
               text_is(term->head->name, "data") && value_is_text(constant_key(term, 0), "inventory")) {
        note_branch(template, term);
    }
    return true;
}

static void find_reads(policy_template *template)
{
    VECTOR_EACH(module, &template->modules)
        VECTOR_EACH(rule, &(*module)->rules)
            ast_walk_rule(*rule, note_term, template);
}

void template_compile(policy_loader *loader, policy_template *template)
{
    find_reads(template);
    rego_value path[] = {VALUE_TEXT(ENTRY_PACKAGE), VALUE_TEXT("violation")};
    ast_module renamed = *template->modules.items[0];
    renamed.package = (value_vector){.items = path, .count = 1, .capacity = 1};
    const ast_module **modules =
        arena_copy(&loader->scratch, template->modules.items, template->modules.count, sizeof(ast_module *));
    modules[0] = &renamed;
    rego_compile_options options = {
        .modules = modules,
        .module_count = template->modules.count,
        .entries = &(rego_entry){.document = value_array(path, COUNT_OF(path))},
        .entry_count = 1,
        .disabled_builtins = template->resource.compile.disabled_builtins,
        .keep_print = template->resource.compile.keep_print,
        .trace = template->resource.compile.trace,
        .unoptimised = template->resource.compile.unoptimised,
    };
    void **slot = loader_program_slot(loader);
    template->program = *slot = rego_compile(&options, loader->diagnostics);
}
