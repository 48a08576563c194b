/* rego/syntax/imports.c: the `package` and `import` statements, and the keywords that imports bring. */
#include "rego/syntax/parse_private.h"

static const struct {
    const char *name;
    unsigned features;
} future_keywords[] = {
    {"contains", FEATURE_CONTAINS},
    {"every", FEATURE_EVERY | FEATURE_IN},
    {"if", FEATURE_IF},
    {"in", FEATURE_IN},
    {"not", FEATURE_NOT_BODIES | FEATURES_OF_V1},
};

static unsigned features_of(rego_text keyword)
{
    for (size_t i = 0; i < COUNT_OF(future_keywords); i++)
        if (text_is(keyword, future_keywords[i].name))
            return future_keywords[i].features;
    return 0;
}

bool is_keyword(rego_text name, rego_version version)
{
    static const char *const keywords[] = {"as",   "default", "else", "false", "import", "not",
                                           "null", "package", "some", "true",  "with"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (text_is(name, keywords[i]))
            return true;
    return version == REGO_V1 && features_of(name);
}

void require_package(syntax_parser *parser, rego_span statement)
{
    if (!parser->statement_count)
        syntax_error(parser, statement,
                     "package expected: a module starts with a line like `package example`");
}

static bool read_path(syntax_parser *parser, const ast_term *term, value_vector *path)
{
    const ast_term *root = term->kind == AST_REFERENCE ? term->head : term;
    if (root->kind != AST_NAME) {
        syntax_error(parser, term->span, "expected a path, such as `a.b.c`");
        return false;
    }
    VECTOR_PUSH(parser->arena, path, value_string(root->name));
    VECTOR_EACH(key, &term->items) {
        if ((*key)->kind != AST_SCALAR || (*key)->value.kind != VALUE_STRING) {
            syntax_error(parser, (*key)->span, "expected a string: each part of this path must be one");
            return false;
        }
        VECTOR_PUSH(parser->arena, path, (*key)->value);
    }
    return true;
}

void add_package(syntax_parser *parser, rego_span span, const ast_term *path)
{
    if (parser->statement_count)
        syntax_error(parser, span, "unexpected package: a module has one, as its first statement");
    else if (read_path(parser, path, &parser->module->package))
        parser->module->package_span = span;
}

static void import_future(syntax_parser *parser, const ast_import *import, rego_span path_span)
{
    const value_vector *path = &import->path;
    unsigned features = path->count == 3 ? features_of(value_text(path->items[2])) : FEATURES_OF_V1;
    if (path->count == 1 || !value_is_text(path->items[1], "keywords"))
        syntax_error(parser, path_span, "invalid import, must be `future.keywords`");
    else if (import->alias.length)
        syntax_error(parser, path_span, "`future` imports cannot be aliased");
    else if (!features)
        syntax_error(parser, path_span, "unexpected keyword, must be one of contains, every, if, in and not");
    parser->features |= features;
}

static void import_rego(syntax_parser *parser, const ast_import *import, rego_span path_span)
{
    if (import->path.count != 2 || !value_is_text(import->path.items[1], "v1")) {
        syntax_error(parser, path_span, "invalid import, must be `rego.v1`");
        return;
    }
    if (import->alias.length && parser->source->version == REGO_V0)
        syntax_error(parser, path_span, "`rego` imports cannot be aliased");
    parser->features |= FEATURES_OF_V1;
    parser->module->is_v1 = true;
}

static rego_text implied_alias(syntax_parser *parser, const ast_import *import, rego_span path_span)
{
    rego_text name = value_text(import->path.items[import->path.count - 1]);
    if (is_keyword(name, parser->source->version))
        syntax_error(parser, path_span,
                     "unexpected import path, must not end with a keyword, got: %.*s: name it with `as`",
                     TEXT_ARGUMENTS(name));
    return name;
}

void add_import(syntax_parser *parser, rego_span span, const ast_term *path, rego_text alias)
{
    require_package(parser, span);
    ast_import import = {.span = span, .alias = alias};
    if (!read_path(parser, path, &import.path))
        return;
    rego_text root = value_text(import.path.items[0]);
    if (text_is(root, "data") || text_is(root, "input")) {
        import.alias = alias.length ? alias : implied_alias(parser, &import, path->span);
    } else if (text_is(root, "future")) {
        import_future(parser, &import, path->span);
    } else if (text_is(root, "rego")) {
        import_rego(parser, &import, path->span);
        import.alias = TEXT("");
    } else {
        syntax_error(parser, path->span,
                     "unexpected import path, must begin with one of data, input, future and rego: "
                     "did you mean `data.%.*s`?",
                     TEXT_ARGUMENTS(span_text(path->span)));
    }
    VECTOR_PUSH(parser->arena, &parser->module->imports, import);
}
