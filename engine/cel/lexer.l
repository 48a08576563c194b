/* engine/cel/lexer.l: a CEL expression to an array of tokens. */
%top{
#include "engine/cel/parser.h"
}

%option reentrant prefix="cel_lexer_" extra-type="cel_parser *"
%option 8bit never-interactive nodefault warn
%option noyywrap nounput noinput noyyalloc noyyrealloc noyyfree

%{
#define YY_DECL static void scan_tokens(cel_parser *parser, yyscan_t yyscanner)
#define YY_USER_ACTION parser->offset += (uint32_t)yyleng;
#define YY_FATAL_ERROR(message) ((void)yy_fatal_error, budget_fail(BUDGET_MEMORY))
#define yyterminate() return

#define HERE ((cel_span){parser->offset - (uint32_t)yyleng, parser->offset})
#define ADD(kind) parse_add_token(parser, kind, HERE)
%}

hex      [0-9a-fA-F]
integer  [0-9]+|0x{hex}+
exponent [eE][-+]?[0-9]+
escape   \\([abfnrtv"'\\?`]|[0-3][0-7]{2}|[xX]{hex}{2}|u{hex}{4}|U{hex}{8})

short    \"({escape}|[^"\\\n\r])*\"|'({escape}|[^'\\\n\r])*'
long     \"{3}(\"{0,2}({escape}|[^"\\]))*\"{3}|'{3}('{0,2}({escape}|[^'\\]))*'{3}
raw      [rR](\"[^"\n\r]*\"|'[^'\n\r]*'|\"{3}(\"{0,2}[^"])*\"{3}|'{3}('{0,2}[^'])*'{3})

%%

[ \t\r\n\f]+                 ;
"//".*                       ;

"true"                       ADD(CEL_TOKEN_TRUE);
"false"                      ADD(CEL_TOKEN_FALSE);
"null"                       ADD(CEL_TOKEN_NULL);
"in"                         ADD(CEL_TOKEN_IN);
[A-Za-z_][A-Za-z0-9_]*       ADD(CEL_TOKEN_NAME);
`[-A-Za-z0-9_./ ]+`          ADD(CEL_TOKEN_QUOTED_NAME);

{integer}                    ADD(CEL_TOKEN_INT);
{integer}[uU]                ADD(CEL_TOKEN_UINT);
[0-9]*"."[0-9]+{exponent}?   |
[0-9]+{exponent}             ADD(CEL_TOKEN_DOUBLE);
[bB]?({short}|{long}|{raw})  ADD(CEL_TOKEN_STRING);

"=="                         ADD(CEL_TOKEN_EQUAL);
"!="                         ADD(CEL_TOKEN_NOT_EQUAL);
"<="                         ADD(CEL_TOKEN_AT_MOST);
">="                         ADD(CEL_TOKEN_AT_LEAST);
"&&"                         ADD(CEL_TOKEN_AND);
"||"                         ADD(CEL_TOKEN_OR);
[-+*/%<>!?:.,()[\]{}]        ADD(yytext[0]);

[\xc0-\xff][\x80-\xbf]*      |
.                            parse_unexpected(parser, HERE);

%%

void *yyalloc(yy_size_t size, yyscan_t scanner)
{
    return arena_allocate(yyget_extra(scanner)->compiler->scratch, size);
}

/* Only a stream's buffer, or a stack of them, ever grows. */
void *yyrealloc(void *block, yy_size_t size, yyscan_t scanner)
{
    (void)block, (void)size, (void)scanner;
    return NULL;
}

void yyfree(void *block, yyscan_t scanner)
{
    (void)block, (void)scanner;
}

void parse_scan(cel_parser *parser)
{
    rego_text text = parser->compiler->source.text;
    yyscan_t scanner;
    if (yylex_init_extra(parser, &scanner) != 0)
        budget_fail(BUDGET_MEMORY);
    yy_scan_bytes(text.bytes, (int)text.length, scanner);
    scan_tokens(parser, scanner);
}
