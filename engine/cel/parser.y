/* engine/cel/parser.y: the grammar of CEL, but for the literals of protocol buffers' messages. A sign is part
 * of its number by the time that it gets here, and a macro is a call until build.c has seen its name. */
%require "3.6"
%expect 0
%define api.pure full
%define api.prefix {cel_grammar_}
%define api.token.prefix {CEL_TOKEN_}
%define api.value.type union
%define api.location.type {cel_span}
%locations
%param {cel_parser *parser}

%code requires {
#include "engine/cel/parse_private.h"
}

%code {
/* The stacks grow in the arena. They are bounded by the length of the expression, which has a limit. */
#define YYMALLOC(size) arena_allocate(parser->compiler->scratch, size)
#define YYFREE(block) ((void)(block))
#define YYMAXDEPTH 1000000

#define YYLLOC_DEFAULT(span, parts, count)                                             \
    ((span) = (cel_span){(count) ? YYRHSLOC(parts, 1).start : YYRHSLOC(parts, 0).end, \
                         YYRHSLOC(parts, count).end})

#define SPAN(first, last) ((cel_span){(first).start, (last).end})
#define CONSTANT(value, span) cel_build_constant(parser, value, span)
#define ADD(parent, operand) cel_build_add(parser, parent, operand)

static int yylex(CEL_GRAMMAR_STYPE *value, cel_span *span, cel_parser *parser)
{
    (void)value; /* A token's text is all in its span. */
    return parse_next_token(parser, span);
}

static void yyerror(const cel_span *span, cel_parser *parser, const char *message)
{
    (void)message;
    parse_unexpected(parser, *span);
}

static cel_node *spanning(cel_node *node, cel_span span)
{
    node->span = span;
    node->place = span.start;
    return node;
}
}

/* NAME to NULL can end an operand. */
%token NAME QUOTED_NAME INT UINT DOUBLE STRING TRUE "true" FALSE "false" NULL "null"
%token IN "in" EQUAL "==" NOT_EQUAL "!=" AT_MOST "<=" AT_LEAST ">=" AND "&&" OR "||" END 0

%type <cel_node *> expression disjunction conjunction relation sum product unary member primary name
%type <cel_node *> arguments argument_list items item entries
%type <const char *> comparison addition multiplication
%type <rego_text> field
%type <size_t> bangs minuses
%type <bool> question

%%

whole: expression { parser->tree = $1; };

expression:
    disjunction
  | disjunction '?' disjunction ':' expression { $$ = cel_build_choice(parser, $1, @2, $3, $5); };

disjunction: conjunction | disjunction "||" conjunction { $$ = cel_build_logic(parser, NODE_OR, $1, @2, $3); };
conjunction: relation | conjunction "&&" relation { $$ = cel_build_logic(parser, NODE_AND, $1, @2, $3); };
relation: sum | relation comparison sum { $$ = cel_build_operator(parser, $2, $1, @2, $3); };
sum: product | sum addition product { $$ = cel_build_operator(parser, $2, $1, @2, $3); };
product: unary | product multiplication unary { $$ = cel_build_operator(parser, $2, $1, @2, $3); };

comparison:
    '<' { $$ = "_<_"; }
  | "<=" { $$ = "_<=_"; }
  | '>' { $$ = "_>_"; }
  | ">=" { $$ = "_>=_"; }
  | "==" { $$ = "_==_"; }
  | "!=" { $$ = "_!=_"; }
  | "in" { $$ = "@in"; };
addition: '+' { $$ = "_+_"; } | '-' { $$ = "_-_"; };
multiplication: '*' { $$ = "_*_"; } | '/' { $$ = "_/_"; } | '%' { $$ = "_%_"; };

unary:
    member
  | bangs member { $$ = cel_build_prefix(parser, "!_", $1, @1, $2); }
  | minuses member { $$ = cel_build_prefix(parser, "-_", $1, @1, $2); };
bangs: '!' { $$ = 1; } | bangs '!' { $$ = $1 + 1; };
minuses: '-' { $$ = 1; } | minuses '-' { $$ = $1 + 1; };

member:
    primary
  | member '.' field { $$ = cel_build_step(parser, $1, (cel_step){$3, .span = SPAN(@2, @3)}); }
  | member '.' '?' field { $$ = cel_build_step(parser, $1, (cel_step){$4, 0, true, SPAN(@2, @4)}); }
  | member '.' NAME arguments { $$ = cel_build_call(parser, $1, @3, $4); }
  | member '[' question expression ']' { $$ = cel_build_step(parser, $1, (cel_step){{0}, $4, $3, SPAN(@2, @5)}); };

field:
    NAME { $$ = parse_text(parser, @1); }
  | QUOTED_NAME { $$ = parse_text(parser, (cel_span){@1.start + 1, @1.end - 1}); };

primary:
    name
  | name arguments { $$ = cel_build_call(parser, 0, $1->span, $2); }
  | '(' expression ')' { ($$ = $2)->span = @$; }
  | '[' comma ']' { $$ = cel_build_node(parser, NODE_LIST, @$); }
  | '[' items comma ']' { $$ = spanning($2, @$); }
  | '{' comma '}' { $$ = cel_build_node(parser, NODE_MAP, @$); }
  | '{' entries comma '}' { $$ = spanning($2, @$); }
  | INT { $$ = CONSTANT(parse_number(parser, CEL_INT, @1), @1); }
  | UINT { $$ = CONSTANT(parse_number(parser, CEL_UINT, @1), @1); }
  | DOUBLE { $$ = CONSTANT(parse_number(parser, CEL_DOUBLE, @1), @1); }
  | STRING { $$ = CONSTANT(parse_string(parser, @1), @1); }
  | "true" { $$ = CONSTANT(value_boolean(true), @1); }
  | "false" { $$ = CONSTANT(value_boolean(false), @1); }
  | "null" { $$ = CONSTANT(value_null(), @1); };

name: NAME { $$ = cel_build_name(parser, @1); } | '.' NAME { $$ = cel_build_name(parser, @2); };

arguments: '(' ')' { $$ = cel_build_node(parser, NODE_LIST, @$); } | '(' argument_list ')' { $$ = spanning($2, @$); };
argument_list:
    expression { $$ = ADD(cel_build_node(parser, NODE_LIST, @1), $1); }
  | argument_list ',' expression { $$ = ADD($1, $3); };

items: item { $$ = ADD(cel_build_node(parser, NODE_LIST, @1), $1); } | items ',' item { $$ = ADD($1, $3); };
entries:
    item ':' expression { $$ = ADD(ADD(cel_build_node(parser, NODE_MAP, @1), $1), $3); }
  | entries ',' item ':' expression { $$ = ADD(ADD($1, $3), $5); };
item: question expression { ($$ = $2)->is_optional = $1; };

question: %empty { $$ = false; } | '?' { $$ = true; };
comma: %empty | ',';
