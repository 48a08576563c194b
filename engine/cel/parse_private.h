/* engine/cel/parse_private.h: what the lexer, the grammar and the builders of the tree share. */
#ifndef ENGINE_CEL_PARSE_PRIVATE_H
#define ENGINE_CEL_PARSE_PRIVATE_H
#include "engine/cel/compile_private.h"

/* Kubernetes' limit, on brackets and on chains of operators alike. */
enum { CEL_DEPTH_LIMIT = 250 };

typedef struct {
    int kind;
    cel_span span;
} cel_token;

typedef struct {
    cel_compiler *compiler;
    VECTOR(cel_token) tokens;
    size_t next;
    uint32_t offset;  /* How far the lexer has read. */
    unsigned nesting; /* Of brackets, there. */
    cel_node *tree;
} cel_parser;

/* lexer.l */
void parse_scan(cel_parser *parser);

/* parse.c */
void parse_add_token(cel_parser *parser, int kind, cel_span span);
int parse_next_token(cel_parser *parser, cel_span *span);
_Noreturn void parse_unexpected(cel_parser *parser, cel_span span);
_Noreturn void parse_too_deep(cel_parser *parser, cel_span span);

static inline rego_text parse_text(const cel_parser *parser, cel_span span)
{
    return text_slice(parser->compiler->source.text, span.start, span.end);
}

/* literals.c: the value of a token. */
rego_value parse_number(cel_parser *parser, cel_kind kind, cel_span span);
rego_value parse_string(cel_parser *parser, cel_span span);

/* build.c */
cel_node *cel_build_node(cel_parser *parser, node_kind kind, cel_span span);
cel_node *cel_build_constant(cel_parser *parser, rego_value value, cel_span span);
cel_node *cel_build_name(cel_parser *parser, cel_span span);
cel_node *cel_build_add(cel_parser *parser, cel_node *parent, cel_node *operand); /* Returns the parent. */

/* `left` is NULL for a prefix. `symbol` is the operator's own span. */
cel_node *cel_build_operator(cel_parser *parser, const char *name, cel_node *left, cel_span symbol,
                             cel_node *right);

/* An even run of "!" or "-" does nothing. */
cel_node *cel_build_prefix(cel_parser *parser, const char *name, size_t count, cel_span symbol,
                           cel_node *operand);
cel_node *cel_build_logic(cel_parser *parser, node_kind kind, cel_node *left, cel_span symbol,
                          cel_node *right);
cel_node *cel_build_choice(cel_parser *parser, cel_node *test, cel_span symbol, cel_node *yes, cel_node *no);
cel_node *cel_build_step(cel_parser *parser, cel_node *operand, cel_step step);

/* `receiver` may be NULL. `arguments` is a list of them, and spans their brackets. It may be a macro. */
cel_node *cel_build_call(cel_parser *parser, cel_node *receiver, cel_span name, cel_node *arguments);
#endif
