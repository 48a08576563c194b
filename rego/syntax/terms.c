/* rego/syntax/terms.c: builds terms for the grammar, and keeps count of their depth. */
#include "rego/syntax/parse_private.h"

void syntax_deepen(syntax_parser *parser, unsigned *depth, unsigned child_depth, rego_span span)
{
    if (child_depth < *depth)
        return;
    *depth = child_depth + 1;
    if (*depth > AST_DEPTH_LIMIT)
        syntax_too_deep(parser, span);
}

ast_term *build_term(syntax_parser *parser, ast_term_kind kind, rego_span span)
{
    return term_finish(ARENA_NEW(parser->arena, ast_term), kind, span);
}

ast_term *term_finish(ast_term *term, ast_term_kind kind, rego_span span)
{
    term->kind = kind;
    term->span = span;
    return term;
}

ast_term *term_add_item(syntax_parser *parser, ast_term *term, ast_term *item)
{
    VECTOR_PUSH(parser->arena, &term->items, item);
    syntax_deepen(parser, &term->depth, item->depth, item->span);
    return term;
}

ast_term *build_name(syntax_parser *parser, rego_span span)
{
    ast_term *term = build_term(parser, AST_NAME, span);
    term->name = span_text(span);
    return term;
}

bool term_is_variable(const ast_term *term)
{
    return term->kind == AST_NAME && !text_is(term->name, "input") && !text_is(term->name, "data");
}

ast_term *build_field(syntax_parser *parser, rego_span span)
{
    span.start++; /* The dot. */
    return build_scalar(parser, span, value_string(span_text(span)));
}

static ast_term *set_head(syntax_parser *parser, ast_term *term, ast_term *head)
{
    term->head = head;
    syntax_deepen(parser, &term->depth, head->depth, head->span);
    return term;
}

ast_term *build_reference(syntax_parser *parser, rego_span span, ast_term *head, ast_term *key)
{
    if (head->kind == AST_SCALAR)
        syntax_error(parser, head->span, "illegal ref (head cannot be %s)",
                     value_kind_name(head->value.kind));
    else if (head->kind == AST_TEMPLATE_STRING)
        syntax_error(parser, head->span, "illegal ref (head cannot be a template string)");
    else if (head->kind == AST_REFERENCE)
        syntax_error(parser, head->span, "illegal ref (head cannot be ref): remove the parentheses");
    return term_add_item(parser, set_head(parser, build_term(parser, AST_REFERENCE, span), head), key);
}

ast_term *build_call(syntax_parser *parser, rego_span span, ast_term *function, ast_term *arguments)
{
    if (function->kind == AST_NAME && text_is(function->name, "set") && !arguments->items.count)
        return term_finish(arguments, AST_SET, span);
    if (function->kind != AST_NAME && (function->kind != AST_REFERENCE || function->span.start != span.start))
        syntax_error(parser, function->span, "illegal call: expected the name of a function before `(`");
    return set_head(parser, term_finish(arguments, AST_CALL, span), function);
}

ast_term *build_operator(syntax_parser *parser, rego_span span, const char *name, ast_term *left,
                         ast_term *right)
{
    ast_term *term = build_term(parser, AST_OPERATOR, span);
    term->name = text_of(name);
    return term_add_item(parser, term_add_item(parser, term, left), right);
}

ast_term *build_comprehension(syntax_parser *parser, ast_term_kind kind, rego_span span, ast_term *key,
                              ast_term *value, const ast_body *body)
{
    ast_term *term = build_term(parser, kind, span);
    if (key)
        term_add_item(parser, term, key);
    term->body = *body;
    VECTOR_EACH(expression, body)
        syntax_deepen(parser, &term->depth, (*expression)->depth, span);
    return term_add_item(parser, term, value);
}

ast_term *build_template(syntax_parser *parser, rego_span span)
{
    if (parser->source->version == REGO_V0)
        syntax_error(parser, span, "template strings are not part of Rego v0: %s, or use sprintf",
                     syntax_remedy_for_v1(parser));
    return build_term(parser, AST_TEMPLATE_STRING, span);
}

ast_term *term_add_part(syntax_parser *parser, ast_term *template, ast_expression *part)
{
    if (part->kind != AST_TERM || part->negated)
        syntax_error(
            parser, part->span,
            "invalid template-string expression: `not`, `some`, `every`, `=` and `:=` give no value");
    body_add(parser, &template->body, part);
    syntax_deepen(parser, &template->depth, part->depth, part->span);
    return template;
}
