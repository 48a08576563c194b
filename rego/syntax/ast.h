/* rego/syntax/ast.h: Rego as it was written. A tree lives in the arena that it was parsed into, and
 * borrows its rego_source. Sugar that only the grammar needs is gone; names are not yet resolved. */
#ifndef REGO_SYNTAX_AST_H
#define REGO_SYNTAX_AST_H
#include "rego/base/source.h"
#include "rego/value/value.h"

/* The parser refuses deeper trees (a long chain of operators counts), so passes may recurse freely. */
enum { AST_DEPTH_LIMIT = 4000 };

typedef struct ast_term ast_term;
typedef struct ast_expression ast_expression;
typedef VECTOR(ast_term *) ast_terms;
typedef VECTOR(ast_expression *) ast_body;

typedef enum {
    AST_SCALAR,    /* `value` */
    AST_NAME,      /* `name`; the wildcard is "_" */
    AST_REFERENCE, /* `head`, never itself a reference, then one or more `items`; `.b` is the string "b" */
    AST_ARRAY,     /* `items` */
    AST_SET,       /* `items` */
    AST_OBJECT,    /* `items`: key, value, key, value */
    AST_CALL,      /* `head`, a name or a reference, applied to `items` */
    /* `name` is the builtin behind the operator, applied to `items`: "plus", "equal", "or" and so on;
     * "internal.member_2" for `x in xs`, "internal.member_3" for `k, v in xs`; -x is minus(0, x). */
    AST_OPERATOR,
    AST_ARRAY_COMPREHENSION,  /* one of `items`, for each way through `body` */
    AST_SET_COMPREHENSION,    /* likewise */
    AST_OBJECT_COMPREHENSION, /* likewise with two `items`: key and value */
    AST_TEMPLATE_STRING,      /* `body`: a part each, where plain text is a string scalar */
} ast_term_kind;

struct ast_term {
    ast_term_kind kind;
    unsigned depth; /* As parsed: the levels of terms and expressions inside it. */
    rego_span span;
    rego_value value;
    rego_text name;
    ast_term *head;
    ast_terms items;
    ast_body body;
};

typedef enum {
    AST_TERM,    /* `left` */
    AST_UNIFY,   /* `left` = `right` */
    AST_ASSIGN,  /* `left` := `right` */
    AST_SOME,    /* some `names` */
    AST_SOME_IN, /* some `key`, `left` in `right`; `key` may be NULL */
    AST_EVERY,   /* every `key`, `left` in `right` { `body` }; `key` may be NULL */
    AST_NOT,     /* not { `body` }: every negation, braced or not, once future.keywords.not is imported */
} ast_expression_kind;

typedef struct {
    rego_span span;
    ast_term *target;
    ast_term *value;
} ast_with;

struct ast_expression {
    ast_expression_kind kind;
    unsigned depth; /* As for a term. */
    rego_span span; /* From any `not` to the end of the last `with`. */
    bool negated;
    ast_term *key;
    ast_term *left;
    ast_term *right;
    ast_terms names;
    ast_body body;
    VECTOR(ast_with) withs;
};

typedef enum {
    AST_RULE_VALUE,    /* p := v, and p[k] := v */
    AST_RULE_SET,      /* p contains v, and v0's p[v] */
    AST_RULE_FUNCTION, /* f(x) := v, and f() := v */
} ast_rule_kind;

/* One definition. Each of a head's chained bodies is a rule of its own, sharing the head's terms. */
typedef struct ast_rule {
    ast_rule_kind kind;
    rego_span span;
    rego_span head_span;
    bool is_default;
    bool assigns;   /* Its value follows `:=`. */
    ast_terms path; /* The name as a string scalar, then a term for each further part of the head. */
    ast_terms arguments;
    ast_term *value;            /* The value or the set's member; `true` where none is written. */
    ast_body body;              /* Empty where none is written. */
    struct ast_rule *otherwise; /* The `else` branch, which shares `kind`, `path` and `arguments`. */
} ast_rule;

typedef struct {
    rego_span span;
    value_vector path; /* Strings, starting with "data", "input", "future" or "rego". */
    rego_text alias;   /* The name that it binds: as written, or the last part. Empty for keywords. */
} ast_import;

typedef struct {
    const rego_source *source;
    rego_span package_span;
    value_vector package; /* Strings, without the leading "data". */
    bool is_v1;           /* By its source's version, or by importing rego.v1. */
    VECTOR(ast_import) imports;
    VECTOR(ast_rule *) rules;
    VECTOR(rego_span) comments;
} ast_module;

/* Both return NULL on failure, with the reasons in `diagnostics`. */
ast_module *rego_parse_module(rego_arena *arena, const rego_source *source, rego_diagnostics *diagnostics);
ast_body *rego_parse_query(rego_arena *arena, const rego_source *source, rego_diagnostics *diagnostics);

/* Called on each term before those inside it, which are skipped if it returns false. */
typedef bool ast_visitor(const ast_term *term, void *context);

void ast_walk_term(const ast_term *term, ast_visitor *visit, void *context); /* Accepts NULL. */
void ast_walk_body(const ast_body *body, ast_visitor *visit, void *context);
void ast_walk_rule(const ast_rule *rule, ast_visitor *visit, void *context); /* Its `else` branches too. */
#endif
