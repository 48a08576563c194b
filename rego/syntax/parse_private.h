/* rego/syntax/parse_private.h: what the stages of the parser share.
 *
 * Rego is not LALR(1) as written, so parsing has three stages. The lexer fills an array of tokens and
 * pairs their brackets. Then, a statement at a time, retag.c looks ahead to settle what each ambiguous
 * token means, and the grammar builds the tree. Going by statements lets an import change the keywords,
 * and lets parsing carry on after an error. Everything lives in the caller's arena. */
#ifndef REGO_SYNTAX_PARSE_PRIVATE_H
#define REGO_SYNTAX_PARSE_PRIVATE_H
#include "rego/syntax/ast.h"

typedef struct {
    uint16_t kind;      /* A TOKEN_ of parser.y, or a character that stands for itself. */
    bool after_newline; /* It is the first on its line. */
    bool after_space;   /* It does not touch the token before. */
    bool separated;     /* A line break before it ends an expression. */
    uint32_t start;
    uint32_t end;
    uint32_t last; /* The index of its closing bracket; its own index if it opens nothing. */
} syntax_token;

/* What an import can switch on. */
enum {
    FEATURE_IN = 1 << 0,
    FEATURE_EVERY = 1 << 1,
    FEATURE_IF = 1 << 2,
    FEATURE_CONTAINS = 1 << 3,
    FEATURE_NOT_BODIES = 1 << 4,
    FEATURES_OF_V1 = FEATURE_IN | FEATURE_EVERY | FEATURE_IF | FEATURE_CONTAINS,
};

/* Something that only v0 allows. It waits for the end, since `import rego.v1` may follow it. */
typedef struct {
    rego_span span;
    const char *message;
} v0_usage;

typedef struct {
    rego_arena *arena;
    const rego_source *source;
    rego_diagnostics *diagnostics;
    size_t error_count;
    bool too_deep;

    VECTOR(syntax_token) tokens; /* Ends with TOKEN_END. */
    VECTOR(uint32_t) open_brackets;
    uint32_t offset; /* Of the lexer. */
    bool saw_newline;

    unsigned features;
    /* A name on this line that is placed as the keyword of v1 would be: the likely cause of any error. */
    const syntax_token *stray_keyword;
    bool stray_keyword_reported;

    /* What the grammar reads: `opening`, then the tokens from `next` up to `stop`, then TOKEN_END. */
    int opening;
    uint32_t next;
    uint32_t stop;
    bool ended;

    size_t statement_count;
    ast_module *module;
    ast_body *query;
    VECTOR(v0_usage) v0_usages;
} syntax_parser;

/* The part of a rule after its name, or an `else` branch, or a chained body. */
typedef struct {
    rego_span span;
    rego_span head_span;
    bool is_else;
    bool assigns;
    bool contains;
    bool has_if;
    ast_term *value; /* NULL where none is written. */
    ast_body body;
} rule_clause;

typedef VECTOR(rule_clause *) rule_clauses;

/* parse.c */

void syntax_error(syntax_parser *parser, rego_span span, const char *format, ...) PRINTF_LIKE(3, 4);
void syntax_too_deep(syntax_parser *parser, rego_span span);
bool syntax_gave_up(const syntax_parser *parser);
const char *syntax_remedy_for_v1(const syntax_parser *parser);

/* `expected` may be empty. */
void syntax_unexpected(syntax_parser *parser, rego_span span, const char *expected);
int syntax_next_token(syntax_parser *parser, rego_span *span);

static inline rego_span syntax_span(const syntax_parser *parser, uint32_t start, uint32_t end)
{
    return (rego_span){parser->source, start, end};
}

/* lexer.l and tokens.c. Each `span` is the text just matched. */

void syntax_scan(syntax_parser *parser);
bool tokens_check_encoding(syntax_parser *parser);
void tokens_add(syntax_parser *parser, int kind, rego_span span);
void tokens_add_unicode_name(syntax_parser *parser, int kind, rego_span span);
bool tokens_open(syntax_parser *parser, int kind, rego_span span);
bool tokens_close(syntax_parser *parser, int kind, rego_span span);
const syntax_token *tokens_innermost_bracket(const syntax_parser *parser); /* NULL if all are closed. */
void tokens_finish(syntax_parser *parser);

/* retag.c. Both start at `parser->next`, and return the index after the last token that they took. */

uint32_t retag_statement(syntax_parser *parser);
uint32_t retag_query(syntax_parser *parser);

/* scalars.c, terms.c and expressions.c. After an error these still return a node, so that parsing goes on. */

ast_term *build_scalar(syntax_parser *parser, rego_span span, rego_value value);
ast_term *build_number(syntax_parser *parser, rego_span span, rego_span digits);
ast_term *build_negative(syntax_parser *parser, rego_span span, rego_span operand_span, ast_term *operand);
ast_term *build_string(syntax_parser *parser, rego_span span);
ast_expression *build_template_text(syntax_parser *parser, rego_span span, bool raw);

ast_term *build_term(syntax_parser *parser, ast_term_kind kind, rego_span span);
ast_term *build_name(syntax_parser *parser, rego_span span);
ast_term *build_field(syntax_parser *parser, rego_span span);
ast_term *build_reference(syntax_parser *parser, rego_span span, ast_term *head, ast_term *key);
ast_term *build_call(syntax_parser *parser, rego_span span, ast_term *function, ast_term *arguments);
ast_term *build_operator(syntax_parser *parser, rego_span span, const char *name, ast_term *left,
                         ast_term *right);
ast_term *build_comprehension(syntax_parser *parser, ast_term_kind kind, rego_span span, ast_term *key,
                              ast_term *value, const ast_body *body);
ast_term *build_template(syntax_parser *parser, rego_span span);
ast_term *term_add_item(syntax_parser *parser, ast_term *term, ast_term *item);
ast_term *term_add_part(syntax_parser *parser, ast_term *template, ast_expression *part);

/* A list of items, closed by its bracket. */
ast_term *term_finish(ast_term *term, ast_term_kind kind, rego_span span);

/* Makes `*depth` cover a child of `child_depth`. */
void syntax_deepen(syntax_parser *parser, unsigned *depth, unsigned child_depth, rego_span span);

/* A name other than `input` and `data`, which OPA reads as references. */
bool term_is_variable(const ast_term *term);

ast_expression *build_expression(syntax_parser *parser, ast_expression_kind kind, rego_span span,
                                 ast_term *left, ast_term *right);
ast_expression *build_not(syntax_parser *parser, rego_span span, ast_expression *operand);
ast_expression *build_not_body(syntax_parser *parser, rego_span span, const ast_body *body);
ast_expression *build_some(syntax_parser *parser, rego_span span, const ast_term *list);
ast_expression *build_every(syntax_parser *parser, rego_span span, ast_term *membership,
                            const ast_body *body);
ast_expression *expression_add_with(syntax_parser *parser, ast_expression *expression, ast_with with);
ast_body *body_add(syntax_parser *parser, ast_body *body, ast_expression *expression); /* NULL starts one. */

/* imports.c and rules.c */

void add_package(syntax_parser *parser, rego_span span, const ast_term *path);
void add_import(syntax_parser *parser, rego_span span, const ast_term *path, rego_text alias);
bool is_keyword(rego_text name, rego_version version);
void require_package(syntax_parser *parser, rego_span statement);

rule_clause *build_clause(syntax_parser *parser, rego_span head_span, ast_term *value);
rule_clause *clause_add_body(rule_clause *clause, rego_span span, const ast_body *body, bool has_if);
rule_clauses *clauses_add(syntax_parser *parser, rule_clauses *clauses, rule_clause *clause);
void add_default_rule(syntax_parser *parser, rego_span span, rego_span target_span, ast_term *target,
                      const rule_clause *clause);

/* `more` holds the `else` branches or the chained bodies, and may be NULL. */
void add_rule(syntax_parser *parser, rego_span span, ast_term *target, const rule_clause *clause,
              const rule_clauses *more);
#endif
