/* rego/syntax/lexer.l: Rego text to an array of tokens. What depends on context is left to retag.c. */
%top{
#include "rego/syntax/parser.h"
}

%option reentrant prefix="rego_lexer_" extra-type="syntax_parser *"
%option 8bit full ecs never-interactive nodefault warn
%option noyywrap nounput noinput noyyalloc noyyrealloc noyyfree

%{
#define YY_DECL static void scan_tokens(syntax_parser *parser, yyscan_t yyscanner)
#define YY_USER_ACTION parser->offset += (uint32_t)yyleng;
#define YY_FATAL_ERROR(message) ((void)yy_fatal_error, budget_fail(BUDGET_MEMORY))
#define yyterminate() return

#define HERE syntax_span(parser, parser->offset - (uint32_t)yyleng, parser->offset)
#define ADD(kind) tokens_add(parser, kind, HERE)
#define OPEN(kind) if (!tokens_open(parser, kind, HERE)) return
#define CLOSE(kind) if (!tokens_close(parser, kind, HERE)) return
#define REFUSE(...) syntax_error(parser, HERE, __VA_ARGS__); if (syntax_gave_up(parser)) return

static int state_after_brace(const syntax_parser *parser);
%}

%x TEMPLATE RAW_TEMPLATE

name         [A-Za-z_][A-Za-z0-9_]*
unicode_name [A-Za-z_][A-Za-z0-9_\x80-\xff]*
number       [0-9]+("."[0-9]+)?([eE][-+]?[0-9]+)?
quoted       ([^"\\\n]|\\.)*

%%

[ \t\r]+        ;
\n              parser->saw_newline = true;
"#".*           VECTOR_PUSH(parser->arena, &parser->module->comments, HERE);
\xef\xbb\xbf    ; /* A byte order mark, which is known by now to be the first character. */

"package"       ADD(TOKEN_PACKAGE);
"import"        ADD(TOKEN_IMPORT);
"as"            ADD(TOKEN_AS);
"default"       ADD(TOKEN_DEFAULT);
"else"          ADD(TOKEN_ELSE);
"not"           ADD(TOKEN_NOT);
"some"          ADD(TOKEN_SOME);
"with"          ADD(TOKEN_WITH);
"null"          ADD(TOKEN_NULL);
"true"          ADD(TOKEN_TRUE);
"false"         ADD(TOKEN_FALSE);
"in"            ADD(TOKEN_IN);
"every"         ADD(TOKEN_EVERY);
"if"            ADD(TOKEN_IF);
"contains"      ADD(TOKEN_CONTAINS);

{name}              ADD(TOKEN_NAME);
"."{name}           ADD(TOKEN_FIELD);
{unicode_name}      tokens_add_unicode_name(parser, TOKEN_NAME, HERE);
"."{unicode_name}   tokens_add_unicode_name(parser, TOKEN_FIELD, HERE);

{number}            ADD(TOKEN_NUMBER);
[0-9]+"."           { REFUSE("expected a digit after the decimal point"); }
{number}{name}      { REFUSE("illegal number format: a name cannot start with a digit, and units need quotes"); }

\"{quoted}\"    ADD(TOKEN_STRING);
`[^`]*`         ADD(TOKEN_STRING);
\"{quoted}\\?   { REFUSE("non-terminated string: close it on this line, or use `backticks` for several lines"); }
`[^`]*          { REFUSE("non-terminated string: the closing backtick is missing"); }
'[^'\n]*'?      { REFUSE("illegal token: strings take double quotes or backticks"); }

"$\""           { OPEN(TOKEN_TEMPLATE_OPEN); BEGIN(TEMPLATE); }
"$`"            { OPEN(TOKEN_TEMPLATE_OPEN); BEGIN(RAW_TEMPLATE); }

<TEMPLATE>{
([^"{\\\n]|\\.)+    ADD(TOKEN_TEMPLATE_TEXT);
\"                  { CLOSE(TOKEN_TEMPLATE_CLOSE); BEGIN(INITIAL); }
\\|\n               return;
}

<RAW_TEMPLATE>{
([^`{]|"\\{")+      ADD(TOKEN_RAW_TEMPLATE_TEXT);
`                   { CLOSE(TOKEN_TEMPLATE_CLOSE); BEGIN(INITIAL); }
}

<TEMPLATE,RAW_TEMPLATE>"{"  { OPEN(TOKEN_HOLE_OPEN); BEGIN(INITIAL); }

[(\[{]          { OPEN(yytext[0]); }
[)\]]           { CLOSE(yytext[0]); }
"}"             { CLOSE('}'); BEGIN(state_after_brace(parser)); }

":="            ADD(TOKEN_ASSIGN);
"=="            ADD(TOKEN_EQUAL);
"!="            ADD(TOKEN_NOT_EQUAL);
"<="            ADD(TOKEN_AT_MOST);
">="            ADD(TOKEN_AT_LEAST);
[-+*/%&|<>=,;:.]    ADD(yytext[0]);

"&&"            { REFUSE("illegal token `&&`: put each condition on a line of its own"); }
"||"            { REFUSE("illegal token `||`: write one definition of the rule for each alternative"); }
"//".*          { REFUSE("illegal token `//`: comments start with `#`"); }
"!"             { REFUSE("illegal ! character: negate with `not`"); }
[\xc0-\xff][\x80-\xbf]*|.   { REFUSE("illegal token `%s`", yytext); }

%%

/* A closing brace may end a template's hole, and so lead back into its text. */
static int state_after_brace(const syntax_parser *parser)
{
    const syntax_token *bracket = tokens_innermost_bracket(parser);
    if (!bracket || bracket->kind != TOKEN_TEMPLATE_OPEN)
        return INITIAL;
    return parser->source->text.bytes[bracket->end - 1] == '`' ? RAW_TEMPLATE : TEMPLATE;
}

/* Flex's memory comes from the arena, so a spent budget can leave at any point. Each block is headed by
 * its size, for yyrealloc(). */
void *yyalloc(yy_size_t size, yyscan_t scanner)
{
    size_t *block = arena_allocate(yyget_extra(scanner)->arena, sizeof(size_t) + size);
    *block = size;
    return block + 1;
}

void *yyrealloc(void *block, yy_size_t size, yyscan_t scanner)
{
    void *moved = yyalloc(size, scanner);
    return block ? memcpy(moved, block, size_min(size, ((size_t *)block)[-1])) : moved;
}

void yyfree(void *block, yyscan_t scanner)
{
    (void)block;
    (void)scanner;
}

void syntax_scan(syntax_parser *parser)
{
    if (!tokens_check_encoding(parser))
        return;
    yyscan_t scanner;
    if (yylex_init_extra(parser, &scanner) != 0)
        budget_fail(BUDGET_MEMORY);
    yy_scan_bytes(parser->source->text.bytes, (int)parser->source->text.length, scanner);
    scan_tokens(parser, scanner);
    tokens_finish(parser);
}
