/* rego/syntax/expressions.c: builds the expressions of a body for the grammar. */
#include "rego/syntax/parse_private.h"

static ast_term *hold_term(syntax_parser *parser, ast_expression *expression, ast_term *term)
{
    if (term)
        syntax_deepen(parser, &expression->depth, term->depth, term->span);
    return term;
}

static ast_expression *hold_body(syntax_parser *parser, ast_expression *expression, const ast_body *body)
{
    expression->body = *body;
    VECTOR_EACH(inner, body)
        syntax_deepen(parser, &expression->depth, (*inner)->depth, expression->span);
    return expression;
}

ast_body *body_add(syntax_parser *parser, ast_body *body, ast_expression *expression)
{
    if (!body)
        body = ARENA_NEW(parser->arena, ast_body);
    VECTOR_PUSH(parser->arena, body, expression);
    return body;
}

ast_expression *build_expression(syntax_parser *parser, ast_expression_kind kind, rego_span span,
                                 ast_term *left, ast_term *right)
{
    ast_expression *expression = ARENA_NEW(parser->arena, ast_expression);
    expression->kind = kind;
    expression->span = span;
    expression->left = hold_term(parser, expression, left);
    expression->right = hold_term(parser, expression, right);
    return expression;
}

ast_expression *build_not_body(syntax_parser *parser, rego_span span, const ast_body *body)
{
    return hold_body(parser, build_expression(parser, AST_NOT, span, NULL, NULL), body);
}

ast_expression *build_not(syntax_parser *parser, rego_span span, ast_expression *operand)
{
    if (parser->features & FEATURE_NOT_BODIES)
        return build_not_body(parser, span, body_add(parser, NULL, operand));
    operand->negated = true;
    operand->span = span;
    return operand;
}

static bool is_membership(const ast_term *term)
{
    return term->kind == AST_OPERATOR && text_starts_with(term->name, TEXT("internal.member_"));
}

static ast_expression *build_iteration(syntax_parser *parser, ast_expression_kind kind, rego_span span,
                                       const ast_term *membership)
{
    ast_term *const *end = membership->items.items + membership->items.count;
    ast_expression *expression = build_expression(parser, kind, span, end[-2], end[-1]);
    if (membership->items.count == 3)
        expression->key = hold_term(parser, expression, end[-3]);
    return expression;
}

ast_expression *build_some(syntax_parser *parser, rego_span span, const ast_term *list)
{
    if (list->items.count == 1 && is_membership(list->items.items[0]))
        return build_iteration(parser, AST_SOME_IN, span, list->items.items[0]);
    VECTOR_EACH(each, &list->items) {
        const ast_term *name = *each;
        if (name->kind != AST_NAME)
            syntax_error(parser, name->span, "expected variables, `x in xs` or `k, v in xs` after `some`");
        else if (text_is(name->name, "contains") && (parser->features & FEATURE_CONTAINS))
            syntax_error(parser, name->span, "unexpected keyword `contains`: expected a name");
    }
    ast_expression *expression = build_expression(parser, AST_SOME, span, NULL, NULL);
    expression->names = list->items;
    return expression;
}

ast_expression *build_every(syntax_parser *parser, rego_span span, ast_term *membership, const ast_body *body)
{
    if (!is_membership(membership)) {
        syntax_error(parser, membership->span, "expected `x in xs` or `k, v in xs` after `every`");
        return build_expression(parser, AST_TERM, span, membership, NULL);
    }
    ast_expression *every = build_iteration(parser, AST_EVERY, span, membership);
    if (every->key && !term_is_variable(every->key))
        syntax_error(parser, every->key->span, "expected the key of `every` to be a variable");
    if (!term_is_variable(every->left))
        syntax_error(parser, every->left->span, "expected the value of `every` to be a variable");
    return hold_body(parser, every, body);
}

ast_expression *expression_add_with(syntax_parser *parser, ast_expression *expression, ast_with with)
{
    const ast_term *root = with.target;
    while (root->head && with.target->kind == AST_REFERENCE)
        root = root->head;
    if (expression->kind == AST_SOME)
        syntax_error(parser, with.span, "unexpected keyword `with`: it cannot modify a declaration");
    else if (root->kind != AST_NAME)
        syntax_error(parser, with.target->span, "expected a path or the name of a function after `with`");
    else if (text_is(root->name, "contains") && (parser->features & FEATURE_CONTAINS))
        syntax_error(parser, root->span, "unexpected keyword `contains`: expected a name");
    hold_term(parser, expression, with.target);
    hold_term(parser, expression, with.value);
    VECTOR_PUSH(parser->arena, &expression->withs, with);
    expression->span.end = with.span.end;
    return expression;
}
