/* tests/support/tree_text.h: a syntax tree as one line of text, with its whole structure in plain sight. */
#ifndef TESTS_SUPPORT_TREE_TEXT_H
#define TESTS_SUPPORT_TREE_TEXT_H
#include "rego/syntax/ast.h"

void tree_write_body(rego_buffer *out, const ast_body *body);
void tree_write_rules(rego_buffer *out, const ast_module *module);
#endif
