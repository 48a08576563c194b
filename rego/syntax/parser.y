/* rego/syntax/parser.y: the grammar of one statement of a module, or of a query, in Rego v0 and v1.
 * It reads tokens that retag.c has made unambiguous. It accepts a little too much, so that the functions
 * which build the tree can say precisely what is wrong. */
%require "3.6"
%expect 0
%define api.pure full
%define api.prefix {rego_grammar_}
%define api.token.prefix {TOKEN_}
%define api.value.type union
%define api.location.type {rego_span}
%define parse.error custom
%locations
%param {syntax_parser *parser}

%code requires {
#include "rego/syntax/parse_private.h"
}

%code {
/* The stacks grow in the arena. Brackets are bounded, and so is what one level of them can stack up. */
#define YYMALLOC(size) arena_allocate(parser->arena, size)
#define YYFREE(block) ((void)(block))
#define YYMAXDEPTH (100 * AST_DEPTH_LIMIT)

#define YYLLOC_DEFAULT(span, parts, count)                                                         \
    ((span) = syntax_span(parser, (count) ? YYRHSLOC(parts, 1).start : YYRHSLOC(parts, 0).end, \
                          YYRHSLOC(parts, count).end))

#define SPAN(first, last) syntax_span(parser, (first).start, (last).end)
#define LIST(span) build_term(parser, AST_ARRAY, span)
#define ADD(list, item) term_add_item(parser, list, item)

static int yylex(YYSTYPE *value, rego_span *span, syntax_parser *parser)
{
    (void)value; /* A token's text is all in its span. */
    return syntax_next_token(parser, span);
}

/* Called only when the stacks are full. */
static void yyerror(const rego_span *span, syntax_parser *parser, const char *message)
{
    (void)message;
    syntax_too_deep(parser, *span);
}
}

/* The keywords are consecutive, from PACKAGE to CONTAINS. */
%token PACKAGE "package" IMPORT "import" AS "as" DEFAULT "default" ELSE "else" NOT "not" SOME "some"
%token WITH "with" NULL "null" TRUE "true" FALSE "false" IN "in" EVERY "every" IF "if" CONTAINS "contains"
%token ASSIGN ":=" EQUAL "==" NOT_EQUAL "!=" AT_MOST "<=" AT_LEAST ">="
%token NAME FIELD NUMBER STRING
%token TEMPLATE_OPEN TEMPLATE_TEXT RAW_TEMPLATE_TEXT HOLE_OPEN TEMPLATE_CLOSE

/* Made by retag.c. No rule takes a DETACHED_FIELD, the `.b` of `a .b`. */
%token INDEX_OPEN CALL_OPEN BODY_OPEN COMPREHENSION_BAR HEAD_CONTAINS DETACHED_FIELD

/* Made by syntax_next_token(). */
%token STATEMENT QUERY NEWLINE END EOF 0

%type <ast_term *> term keyed_membership membership relation union intersection sum product signed operand
%type <ast_term *> reference call key atom scalar collection items members declared template
%type <ast_expression *> literal modifiable expression
%type <ast_body *> body braced_body
%type <rule_clause *> value head guarded else_head else_branch chained_body
%type <rule_clauses *> else_branches chained_bodies
%type <const char *> comparison sum_operator product_operator

%%

start
    : STATEMENT statement
    | QUERY body END                            { parser->query = $2; }
    ;

/* Statements */

statement
    : "package" operand END                     { add_package(parser, SPAN(@1, @2), $2); }
    | "import" operand END                      { add_import(parser, SPAN(@1, @2), $2, TEXT("")); }
    | "import" operand "as" NAME END            { add_import(parser, SPAN(@1, @4), $2, span_text(@4)); }
    | "default" operand head END                { add_default_rule(parser, SPAN(@1, @3), @2, $2, $3); }
    | operand head END                          { add_rule(parser, SPAN(@1, @2), $1, $2, NULL); }
    | operand guarded END                       { add_rule(parser, SPAN(@1, @2), $1, $2, NULL); }
    | operand guarded else_branches END         { add_rule(parser, SPAN(@1, @3), $1, $2, $3); }
    | operand guarded chained_bodies END        { add_rule(parser, SPAN(@1, @2), $1, $2, $3); }
    ;

value
    : %empty                                    { $$ = build_clause(parser, @$, NULL); }
    | '=' term                                  { $$ = build_clause(parser, @$, $2); }
    | ":=" term                                 { $$ = build_clause(parser, @$, $2); $$->assigns = true; }
    ;

head
    : value
    | HEAD_CONTAINS term                        { $$ = build_clause(parser, @$, $2); $$->contains = true; }
    ;

guarded
    : head braced_body                          { $$ = clause_add_body($1, @$, $2, false); }
    | head "if" braced_body                     { $$ = clause_add_body($1, @$, $3, true); }
    | head "if" literal                         { $$ = clause_add_body($1, @$, body_add(parser, NULL, $3), true); }
    ;

else_branches
    : else_branch                               { $$ = clauses_add(parser, NULL, $1); }
    | else_branches else_branch                 { $$ = clauses_add(parser, $1, $2); }
    ;

else_head
    : "else" value                              { $$ = $2; $$->is_else = true; $$->span = $$->head_span = @$; }
    ;

else_branch
    : else_head
    | else_head braced_body                     { $$ = clause_add_body($1, @$, $2, false); }
    | else_head "if" braced_body                { $$ = clause_add_body($1, @$, $3, true); }
    | else_head "if" literal                    { $$ = clause_add_body($1, @$, body_add(parser, NULL, $3), true); }
    ;

chained_bodies
    : chained_body                              { $$ = clauses_add(parser, NULL, $1); }
    | chained_bodies chained_body               { $$ = clauses_add(parser, $1, $2); }
    ;

chained_body
    : BODY_OPEN body '}'                        { $$ = clause_add_body(build_clause(parser, @1, NULL), @$, $2, false); }
    ;

/* Expressions */

braced_body
    : BODY_OPEN body '}'                        { $$ = $2; }
    | BODY_OPEN '}'                             { syntax_error(parser, @2, "found empty body"); YYABORT; $$ = NULL; }
    ;

body
    : literal                                   { $$ = body_add(parser, NULL, $1); }
    | body ';' literal                          { $$ = body_add(parser, $1, $3); }
    | body NEWLINE literal                      { $$ = body_add(parser, $1, $3); }
    ;

literal
    : modifiable
    | literal "with" operand "as" term
        { $$ = expression_add_with(parser, $1, (ast_with){SPAN(@2, @5), $3, $5}); }
    ;

modifiable
    : expression
    | "not" expression                          { $$ = build_not(parser, @$, $2); }
    | "not" braced_body                         { $$ = build_not_body(parser, @$, $2); }
    | "some" term                               { $$ = build_some(parser, @$, ADD(LIST(@2), $2)); }
    | "some" declared                           { $$ = build_some(parser, @$, $2); }
    | "every" term braced_body                  { $$ = build_every(parser, @$, $2, $3); }
    ;

declared
    : relation ',' relation                     { $$ = ADD(ADD(LIST(@$), $1), $3); }
    | declared ',' relation                     { $$ = ADD($1, $3); }
    ;

expression
    : term                                      { $$ = build_expression(parser, AST_TERM, @$, $1, NULL); }
    | term '=' term                             { $$ = build_expression(parser, AST_UNIFY, @$, $1, $3); }
    | term ":=" term                            { $$ = build_expression(parser, AST_ASSIGN, @$, $1, $3); }
    ;

/* Terms, from the loosest operator to the tightest. In a list a comma separates items, so an item is a
 * `membership`, which leaves out `key, value in collection`. */

term
    : membership
    | keyed_membership
    ;

keyed_membership
    : relation ',' relation "in" relation
        { $$ = ADD(build_operator(parser, @$, "internal.member_3", $1, $3), $5); }
    | keyed_membership "in" relation            { $$ = build_operator(parser, @$, "internal.member_2", $1, $3); }
    ;

membership
    : relation
    | membership "in" relation                  { $$ = build_operator(parser, @$, "internal.member_2", $1, $3); }
    ;

relation
    : union
    | relation comparison union                 { $$ = build_operator(parser, @$, $2, $1, $3); }
    ;

comparison
    : "=="                                      { $$ = "equal"; }
    | "!="                                      { $$ = "neq"; }
    | '<'                                       { $$ = "lt"; }
    | "<="                                      { $$ = "lte"; }
    | '>'                                       { $$ = "gt"; }
    | ">="                                      { $$ = "gte"; }
    ;

union
    : intersection
    | union '|' intersection                    { $$ = build_operator(parser, @$, "or", $1, $3); }
    ;

intersection
    : sum
    | intersection '&' sum                      { $$ = build_operator(parser, @$, "and", $1, $3); }
    ;

sum
    : product
    | sum sum_operator product                  { $$ = build_operator(parser, @$, $2, $1, $3); }
    ;

sum_operator
    : '+'                                       { $$ = "plus"; }
    | '-'                                       { $$ = "minus"; }
    ;

product
    : signed
    | product product_operator signed           { $$ = build_operator(parser, @$, $2, $1, $3); }
    ;

product_operator
    : '*'                                       { $$ = "mul"; }
    | '/'                                       { $$ = "div"; }
    | '%'                                       { $$ = "rem"; }
    ;

signed
    : operand
    | '-' operand                               { $$ = build_negative(parser, @$, @2, $2); }
    ;

operand
    : atom
    | reference
    | call
    ;

reference
    : atom key                                  { $$ = build_reference(parser, @$, $1, $2); }
    | call key                                  { $$ = build_reference(parser, @$, $1, $2); }
    | reference key                             { $$ = term_finish(ADD($1, $2), AST_REFERENCE, @$); }
    ;

key
    : FIELD                                     { $$ = build_field(parser, @1); }
    | INDEX_OPEN term ']'                       { $$ = $2; }
    ;

call
    : atom CALL_OPEN ')'                        { $$ = build_call(parser, @$, $1, LIST(@$)); }
    | atom CALL_OPEN items end_of_call          { $$ = build_call(parser, @$, $1, $3); }
    | reference CALL_OPEN ')'                   { $$ = build_call(parser, @$, $1, LIST(@$)); }
    | reference CALL_OPEN items end_of_call     { $$ = build_call(parser, @$, $1, $3); }
    ;

atom
    : NAME                                      { $$ = build_name(parser, @1); }
    | "contains"                                { $$ = build_name(parser, @1); }
    | scalar
    | collection
    | template TEMPLATE_CLOSE                   { $$ = term_finish($1, AST_TEMPLATE_STRING, @$); }
    | '(' term ')'                              { $$ = $2; }
    ;

scalar
    : "null"                                    { $$ = build_scalar(parser, @1, value_null()); }
    | "true"                                    { $$ = build_scalar(parser, @1, value_boolean(true)); }
    | "false"                                   { $$ = build_scalar(parser, @1, value_boolean(false)); }
    | NUMBER                                    { $$ = build_number(parser, @$, @1); }
    | '.' NUMBER                                { $$ = build_number(parser, @$, @2); }
    | STRING                                    { $$ = build_string(parser, @1); }
    ;

/* OPA lets a collection start with a comma. */
collection
    : '[' ']'                                   { $$ = build_term(parser, AST_ARRAY, @$); }
    | '[' items end_of_array                    { $$ = term_finish($2, AST_ARRAY, @$); }
    | '[' ',' items end_of_array                { $$ = term_finish($3, AST_ARRAY, @$); }
    | '{' items end_of_braces                   { $$ = term_finish($2, AST_SET, @$); }
    | '{' ',' items end_of_braces               { $$ = term_finish($3, AST_SET, @$); }
    | '{' '}'                                   { $$ = build_term(parser, AST_OBJECT, @$); }
    | '{' members end_of_braces                 { $$ = term_finish($2, AST_OBJECT, @$); }
    | '{' ',' members end_of_braces             { $$ = term_finish($3, AST_OBJECT, @$); }
    | '[' membership COMPREHENSION_BAR body ']'
        { $$ = build_comprehension(parser, AST_ARRAY_COMPREHENSION, @$, NULL, $2, $4); }
    | '{' membership COMPREHENSION_BAR body '}'
        { $$ = build_comprehension(parser, AST_SET_COMPREHENSION, @$, NULL, $2, $4); }
    | '{' membership ':' membership COMPREHENSION_BAR body '}'
        { $$ = build_comprehension(parser, AST_OBJECT_COMPREHENSION, @$, $2, $4, $6); }
    ;

end_of_call: ')' | ',' ')' ;
end_of_array: ']' | ',' ']' ;
end_of_braces: '}' | ',' '}' ;

items
    : membership                                { $$ = ADD(LIST(@1), $1); }
    | items ',' membership                      { $$ = ADD($1, $3); }
    ;

members
    : membership ':' membership                 { $$ = ADD(ADD(LIST(@$), $1), $3); }
    | members ',' membership ':' membership     { $$ = ADD(ADD($1, $3), $5); }
    ;

template
    : TEMPLATE_OPEN                             { $$ = build_template(parser, @1); }
    | template HOLE_OPEN literal '}'            { $$ = term_add_part(parser, $1, $3); }
    | template TEMPLATE_TEXT
        { $$ = term_add_part(parser, $1, build_template_text(parser, @2, false)); }
    | template RAW_TEMPLATE_TEXT
        { $$ = term_add_part(parser, $1, build_template_text(parser, @2, true)); }
    ;

%%

/* Operators could follow almost anything, so naming them would not help. */
static const char *describe_expected(yysymbol_kind_t symbol)
{
    switch (symbol) {
    case YYSYMBOL_NAME:
        return "a name";
    case YYSYMBOL_NUMBER:
        return "a number";
    case YYSYMBOL_AS:
        return "`as`";
    case YYSYMBOL_IN:
        return "`in`";
    case YYSYMBOL_BODY_OPEN:
        return "`{`";
    case YYSYMBOL_NEWLINE:
    case YYSYMBOL_END:
        return "a new line";
    default:
        break;
    }
    static const char *const marks[][2] = {
        {"')'", "`)`"}, {"']'", "`]`"}, {"'}'", "`}`"}, {"','", "`,`"}, {"':'", "`:`"}, {"';'", "`;`"},
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strcmp(yysymbol_name(symbol), marks[i][0]) == 0)
            return marks[i][1];
    return NULL;
}

static int yyreport_syntax_error(const yypcontext_t *context, syntax_parser *parser)
{
    yysymbol_kind_t symbols[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, symbols, YYNTOKENS);
    rego_buffer expected = {.arena = parser->arena};
    for (int i = 0; i < count; i++) {
        if (symbols[i] == YYSYMBOL_STRING) {
            expected.length = 0;
            buffer_append_string(&expected, "a term");
            break;
        }
        const char *description = describe_expected(symbols[i]);
        if (description && text_find(buffer_text(&expected), text_of(description), 0) == TEXT_NOT_FOUND)
            buffer_format(&expected, "%s%s", expected.length ? " or " : "", description);
    }
    syntax_unexpected(parser, *yypcontext_location(context), buffer_string(&expected));
    return 0;
}
