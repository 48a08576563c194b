/* rego/syntax/parse.c: drives the stages of parsing, and words their errors. */
#include "rego/base/utf8.h"
#include "rego/syntax/parser.h"

enum { ERROR_LIMIT = 10, QUOTED_BYTES_LIMIT = 40 };

bool syntax_gave_up(const syntax_parser *parser)
{
    return parser->error_count >= ERROR_LIMIT || parser->too_deep;
}

const char *syntax_remedy_for_v1(const syntax_parser *parser)
{
    return parser->source->version_remedy ? parser->source->version_remedy : "read this as Rego v1";
}

static void report_stray_keyword(syntax_parser *parser, rego_severity severity, const char *consequence)
{
    rego_span span = syntax_span(parser, parser->stray_keyword->start, parser->stray_keyword->end);
    rego_text keyword = span_text(span);
    diagnostics_add(
        parser->diagnostics, severity, severity == SEVERITY_ERROR ? REGO_PARSE_ERROR : NULL,
        span_location(span), "`%.*s` is not a keyword in Rego v0%s: %s, or import future.keywords.%.*s",
        TEXT_ARGUMENTS(keyword), consequence, syntax_remedy_for_v1(parser), TEXT_ARGUMENTS(keyword));
    parser->stray_keyword_reported = true;
}

void syntax_error(syntax_parser *parser, rego_span span, const char *format, ...)
{
    if (syntax_gave_up(parser) || parser->stray_keyword_reported)
        return;
    parser->error_count++;
    if (parser->stray_keyword) {
        report_stray_keyword(parser, SEVERITY_ERROR, "");
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    diagnostics_add_list(parser->diagnostics, SEVERITY_ERROR, REGO_PARSE_ERROR, span_location(span), format,
                         arguments);
    va_end(arguments);
}

void syntax_too_deep(syntax_parser *parser, rego_span span)
{
    syntax_error(parser, span,
                 "nested too deeply: the limit is %d levels of brackets, operators or `else` branches",
                 AST_DEPTH_LIMIT);
    parser->too_deep = true;
}

static const char *remedy_for_unexpected(const syntax_token *token, const syntax_token *before)
{
    switch (token->kind) {
    case TOKEN_DETACHED_FIELD:
        return "no space may come before the dot";
    case '.':
        return "a name must follow the dot directly";
    case TOKEN_IN:
        return token[1].after_space ? NULL : "a space must follow it";
    case TOKEN_SOME:
    case TOKEN_EVERY:
        return before && before->kind == TOKEN_NOT ? "it cannot be negated" : NULL;
    case '(':
    case '[':
        return before && (before->kind == TOKEN_NAME || before->kind == TOKEN_FIELD) && !token->after_newline
                   ? "no space may come before the bracket of a call or an index"
                   : NULL;
    case '}':
    case ']':
        return before && before->kind == ';' ? "an expression must follow `;`" : NULL;
    default:
        return NULL;
    }
}

void syntax_unexpected(syntax_parser *parser, rego_span span, const char *expected)
{
    const char *detail = *expected ? arena_format(parser->arena, ": expected %s", expected) : "";
    if (span.start == span.end) {
        syntax_error(parser, span, "unexpected end of %s%s", parser->ended ? "statement" : "line", detail);
        return;
    }
    const syntax_token *token = &parser->tokens.items[parser->next - 1];
    const char *remedy = remedy_for_unexpected(token, parser->next > 1 ? token - 1 : NULL);
    if (remedy)
        detail = arena_format(parser->arena, ": %s", remedy);
    rego_text text = utf8_truncate(span_text(span), QUOTED_BYTES_LIMIT);
    bool keyword = token->kind >= TOKEN_PACKAGE && token->kind <= TOKEN_CONTAINS;
    syntax_error(parser, span, "unexpected %s`%.*s`%s", keyword ? "keyword " : "", TEXT_ARGUMENTS(text),
                 detail);
}

int syntax_next_token(syntax_parser *parser, rego_span *span)
{
    budget_tick(1);
    syntax_token *token = &parser->tokens.items[parser->next];
    uint32_t previous_end = parser->next ? token[-1].end : 0;
    *span = syntax_span(parser, previous_end, previous_end);
    if (parser->opening) {
        int opening = parser->opening;
        parser->opening = 0;
        return opening;
    }
    if (parser->ended || parser->too_deep)
        return TOKEN_EOF;
    if (parser->next == parser->stop) {
        parser->ended = true;
        return TOKEN_END;
    }
    if (token->separated) {
        token->separated = false;
        return TOKEN_NEWLINE;
    }
    parser->next++;
    *span = syntax_span(parser, token->start, token->end);
    return token->kind;
}

static void run_grammar(syntax_parser *parser, int opening, uint32_t stop)
{
    parser->opening = opening;
    parser->stop = stop;
    parser->ended = false;
    (void)rego_grammar_parse(parser); /* Each failure has been counted in `error_count`. */
    parser->next = stop;
}

/* In v0, `f(x) if { ... }` is two valid rules: an `f` that always holds, and one called `if`. */
static void finish_line(syntax_parser *parser)
{
    if (parser->stray_keyword && !parser->stray_keyword_reported &&
        parser->diagnostics->list.count < ERROR_LIMIT)
        report_stray_keyword(parser, SEVERITY_WARNING, ", so here it is read as a name");
    parser->stray_keyword = NULL;
    parser->stray_keyword_reported = false;
}

static syntax_parser start_parser(rego_arena *arena, const rego_source *source, rego_diagnostics *diagnostics)
{
    syntax_parser parser = {
        .arena = arena,
        .source = source,
        .diagnostics = diagnostics,
        .features = source->version == REGO_V1 ? FEATURES_OF_V1 : 0,
        .module = ARENA_NEW(arena, ast_module),
    };
    parser.module->source = source;
    parser.module->is_v1 = source->version == REGO_V1;
    return parser;
}

static void parse_statements(syntax_parser *parser)
{
    const syntax_token *tokens = parser->tokens.items;
    bool line_failed = false;
    while (tokens[parser->next].kind != TOKEN_END && !syntax_gave_up(parser)) {
        size_t errors_before = parser->error_count;
        uint32_t stop = retag_statement(parser);
        if (line_failed) /* The rest of a broken line would only add noise. */
            parser->next = stop;
        else
            run_grammar(parser, TOKEN_STATEMENT, stop);
        parser->statement_count++;
        line_failed = (line_failed || parser->error_count > errors_before) && !tokens[stop].after_newline;
        if (tokens[stop].after_newline)
            finish_line(parser);
    }
}

static void refuse_v0_usages(syntax_parser *parser)
{
    const char *remedy = parser->source->version == REGO_V1 ? parser->source->version_remedy : NULL;
    VECTOR_EACH(usage, &parser->v0_usages)
        syntax_error(parser, usage->span, "%s%s%s", usage->message, remedy ? "; if this is Rego v0, " : "",
                     remedy ? remedy : "");
}

ast_module *rego_parse_module(rego_arena *arena, const rego_source *source, rego_diagnostics *diagnostics)
{
    syntax_parser parser = start_parser(arena, source, diagnostics);
    syntax_scan(&parser);
    if (parser.error_count)
        return NULL;
    if (parser.tokens.count == 1)
        syntax_error(&parser, syntax_span(&parser, 0, 0), "empty module: expected a `package` line");
    parse_statements(&parser);
    if (parser.module->is_v1)
        refuse_v0_usages(&parser);
    return parser.error_count ? NULL : parser.module;
}

ast_body *rego_parse_query(rego_arena *arena, const rego_source *source, rego_diagnostics *diagnostics)
{
    syntax_parser parser = start_parser(arena, source, diagnostics);
    syntax_scan(&parser);
    if (parser.error_count)
        return NULL;
    if (parser.tokens.count == 1) {
        syntax_error(&parser, syntax_span(&parser, 0, 0), "empty query");
        return NULL;
    }
    run_grammar(&parser, TOKEN_QUERY, retag_query(&parser));
    finish_line(&parser);
    return parser.error_count ? NULL : parser.query;
}
