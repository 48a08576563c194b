/* rego/syntax/walk.c: visits the terms of a tree, in the order in which they are written. */
#include "rego/syntax/ast.h"

static void walk_terms(const ast_terms *terms, ast_visitor *visit, void *context)
{
    VECTOR_EACH(term, terms)
        ast_walk_term(*term, visit, context);
}

void ast_walk_term(const ast_term *term, ast_visitor *visit, void *context)
{
    if (!term || !visit(term, context))
        return;
    ast_walk_term(term->head, visit, context);
    walk_terms(&term->items, visit, context);
    ast_walk_body(&term->body, visit, context);
}

void ast_walk_body(const ast_body *body, ast_visitor *visit, void *context)
{
    VECTOR_EACH(each, body) {
        const ast_expression *expression = *each;
        walk_terms(&expression->names, visit, context);
        ast_walk_term(expression->key, visit, context);
        ast_walk_term(expression->left, visit, context);
        ast_walk_term(expression->right, visit, context);
        ast_walk_body(&expression->body, visit, context);
        VECTOR_EACH(with, &expression->withs) {
            ast_walk_term(with->target, visit, context);
            ast_walk_term(with->value, visit, context);
        }
    }
}

void ast_walk_rule(const ast_rule *rule, ast_visitor *visit, void *context)
{
    walk_terms(&rule->path, visit, context);
    walk_terms(&rule->arguments, visit, context);
    for (const ast_rule *branch = rule; branch; branch = branch->otherwise) {
        ast_walk_term(branch->value, visit, context);
        ast_walk_body(&branch->body, visit, context);
    }
}
