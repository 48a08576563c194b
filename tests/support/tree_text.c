#include "tests/support/tree_text.h"

#include "rego/value/render.h"

static void write_term(rego_buffer *out, const char *before, const ast_term *term);

static void write_terms(rego_buffer *out, const char *open, const ast_terms *terms, const char *close)
{
    buffer_append_string(out, open);
    for (size_t i = 0; i < terms->count; i++)
        write_term(out, i ? " " : "", terms->items[i]);
    buffer_append_string(out, close);
}

static void write_block(rego_buffer *out, const ast_body *body)
{
    if (!body->count)
        return;
    buffer_append_string(out, " {");
    tree_write_body(out, body);
    buffer_append_string(out, "}");
}

static void write_term(rego_buffer *out, const char *before, const ast_term *term)
{
    static const char *const labels[] = {
        [AST_REFERENCE] = "ref",
        [AST_ARRAY] = "array",
        [AST_SET] = "set",
        [AST_OBJECT] = "object",
        [AST_CALL] = "call",
        [AST_OPERATOR] = "",
        [AST_ARRAY_COMPREHENSION] = "array-of",
        [AST_SET_COMPREHENSION] = "set-of",
        [AST_OBJECT_COMPREHENSION] = "object-of",
        [AST_TEMPLATE_STRING] = "template",
    };
    if (!term)
        return;
    buffer_append_string(out, before);
    if (term->kind == AST_SCALAR) {
        render_value(out, term->value);
    } else if (term->kind == AST_NAME) {
        buffer_append(out, term->name);
    } else {
        buffer_format(out, "(%s%.*s", labels[term->kind], TEXT_ARGUMENTS(term->name));
        write_term(out, " ", term->head);
        write_terms(out, term->items.count ? " " : "", &term->items, "");
        write_block(out, &term->body);
        buffer_append_byte(out, ')');
    }
}

static void write_expression(rego_buffer *out, const ast_expression *expression)
{
    static const struct {
        const char *keyword, *between;
    } forms[] = {
        [AST_TERM] = {"", ""},      [AST_UNIFY] = {"", " = "},         [AST_ASSIGN] = {"", " := "},
        [AST_SOME] = {"some ", ""}, [AST_SOME_IN] = {"some ", " in "}, [AST_EVERY] = {"every ", " in "},
        [AST_NOT] = {"not", ""},
    };
    buffer_format(out, "%s%s", expression->negated ? "not " : "", forms[expression->kind].keyword);
    write_terms(out, "", &expression->names, "");
    write_term(out, "", expression->key);
    write_term(out, expression->key ? " " : "", expression->left);
    write_term(out, forms[expression->kind].between, expression->right);
    write_block(out, &expression->body);
    VECTOR_EACH(with, &expression->withs) {
        write_term(out, " with ", with->target);
        write_term(out, " as ", with->value);
    }
}

void tree_write_body(rego_buffer *out, const ast_body *body)
{
    for (size_t i = 0; i < body->count; i++) {
        buffer_append_string(out, i ? "; " : "");
        write_expression(out, body->items[i]);
    }
}

void tree_write_rules(rego_buffer *out, const ast_module *module)
{
    for (size_t i = 0; i < module->rules.count; i++) {
        const ast_rule *rule = module->rules.items[i];
        buffer_format(out, "%s%s", i ? " / " : "", rule->is_default ? "default " : "");
        write_terms(out, "[", &rule->path, "]");
        if (rule->kind == AST_RULE_FUNCTION)
            write_terms(out, "(", &rule->arguments, ")");
        for (const ast_rule *branch = rule; branch; branch = branch->otherwise) {
            buffer_append_string(out, branch == rule ? "" : " else");
            write_term(out,
                       branch->kind == AST_RULE_SET ? " contains "
                       : branch->assigns            ? " := "
                                                    : " = ",
                       branch->value);
            write_block(out, &branch->body);
        }
    }
}
