/* rego/syntax/retag.c: settles the tokens whose meaning OPA's parser finds by backtracking.
 *
 * It decides which keywords are only names, which line breaks end an expression, which brackets index or
 * call, which braces open a body and which bars open a comprehension. Looking ahead steps over nested
 * brackets, and each token is looked at a fixed number of times, so the whole is linear. Recursion is one
 * level for each bracket, and the lexer bounds those. */
#include "rego/syntax/parser.h"

typedef enum {
    IN_STATEMENT,
    IN_QUERY,
    IN_BODY,
    IN_HOLE,
    IN_TERMS,
} level_kind;

typedef enum {
    AT_START,      /* Of an expression or a statement. */
    AT_OPERAND,    /* After an operator or a keyword. */
    AFTER_OPERAND, /* An operator may follow. */
    AFTER_BODY,
} level_place;

/* The walk along the tokens between one pair of brackets. */
typedef struct {
    level_kind kind;
    level_place place;
    int previous;
    bool in_head;     /* So far there is only a rule's name and its suffixes. */
    bool named_head;  /* The previous token is that name, which allows space after it. */
    bool in_else;     /* There, a brace after `if` is always a body. */
    bool after_comma; /* Only in `k, v in[...]` may the collection touch the keyword. */
    bool wants_every; /* An `every` still lacks its body. */
} level;

static void retag_level(syntax_parser *parser, level_kind kind, uint32_t start, uint32_t end);

static unsigned feature_needed(int kind)
{
    switch (kind) {
    case TOKEN_IN:
        return FEATURE_IN;
    case TOKEN_EVERY:
        return FEATURE_EVERY;
    case TOKEN_IF:
        return FEATURE_IF;
    case TOKEN_CONTAINS:
        return FEATURE_CONTAINS;
    default:
        return 0;
    }
}

static bool is_keyword_token(int kind)
{
    return kind >= TOKEN_PACKAGE && kind <= TOKEN_CONTAINS;
}

static bool starts_reference(const syntax_token *token)
{
    return !token[1].after_space && (token[1].kind == TOKEN_FIELD || token[1].kind == '[');
}

/* The token's kind wherever it stands: `in` is a name unless it is imported, and so is the `in` of `in.x`. */
static int kind_at(const syntax_parser *parser, uint32_t index)
{
    const syntax_token *token = &parser->tokens.items[index];
    if (feature_needed(token->kind) & ~parser->features)
        return TOKEN_NAME;
    bool is_connective = token->kind == TOKEN_AS || token->kind == TOKEN_IN || token->kind == TOKEN_WITH;
    bool yields_to_reference =
        token->kind == TOKEN_IF || token->kind == TOKEN_ELSE || (is_connective && token->after_newline);
    return yields_to_reference && starts_reference(token) ? TOKEN_NAME : token->kind;
}

static uint32_t index_after(const syntax_parser *parser, uint32_t index)
{
    return parser->tokens.items[index].last + 1;
}

static bool is_suffix(const syntax_token *token)
{
    return token->kind == TOKEN_FIELD || token->kind == '[' || token->kind == '(';
}

static bool is_operator(int kind)
{
    switch (kind) {
    case '+':
    case '-':
    case '*':
    case '/':
    case '%':
    case '&':
    case '|':
    case '<':
    case '>':
    case '=':
    case TOKEN_ASSIGN:
    case TOKEN_EQUAL:
    case TOKEN_NOT_EQUAL:
    case TOKEN_AT_MOST:
    case TOKEN_AT_LEAST:
    case TOKEN_IN:
        return true;
    default:
        return false;
    }
}

/* True if, after an operand, it carries on what came before, even from the start of a line. */
static bool continues(int kind)
{
    return is_operator(kind) || kind == ',' || kind == ':' || kind == ';' || kind == TOKEN_WITH ||
           kind == TOKEN_AS || kind == TOKEN_IF || kind == TOKEN_ELSE;
}

static bool ends_operand(int kind)
{
    return !continues(kind) && kind != '.' && kind != TOKEN_NOT && kind != TOKEN_SOME &&
           kind != TOKEN_EVERY && kind != TOKEN_DEFAULT && kind != TOKEN_PACKAGE && kind != TOKEN_IMPORT &&
           kind != TOKEN_HEAD_CONTAINS;
}

/* The index after the one term, with no operator, that starts at `index`. */
static uint32_t skip_term(const syntax_parser *parser, uint32_t index, uint32_t end)
{
    const syntax_token *tokens = parser->tokens.items;
    index += index < end && tokens[index].kind == '-';
    index += index < end && tokens[index].kind == '.';
    if (index < end)
        index = index_after(parser, index);
    while (index < end && is_suffix(&tokens[index]) && !tokens[index].after_space)
        index = index_after(parser, index);
    return index;
}

/* The first token of this kind that no inner bracket holds, or `end`. */
static uint32_t find_kind(const syntax_parser *parser, int kind, uint32_t index, uint32_t end)
{
    while (index < end && kind_at(parser, index) != kind)
        index = index_after(parser, index);
    return index;
}

/* What follows a bar is a body, unless it holds a comma that only a list can explain: `[a | b, c]`. */
static bool reads_as_body(const syntax_parser *parser, uint32_t start, uint32_t end)
{
    uint32_t comma = find_kind(parser, ',', start, end);
    if (comma == end)
        return true;
    bool after_operand = false;
    for (uint32_t index = start; index < end; index = index_after(parser, index)) {
        int kind = kind_at(parser, index);
        if (kind == ';' || kind == '=' || kind == TOKEN_ASSIGN || kind == TOKEN_SOME || kind == TOKEN_EVERY ||
            kind == TOKEN_NOT || kind == TOKEN_WITH)
            return true;
        if (after_operand && parser->tokens.items[index].after_newline && !continues(kind))
            return true;
        after_operand = ends_operand(kind);
    }
    uint32_t membership = find_kind(parser, TOKEN_IN, start, end);
    return comma < membership && membership < end && find_kind(parser, ',', comma + 1, end) == end &&
           find_kind(parser, ':', start, end) == end;
}

/* The bar that makes these brackets a comprehension, or the closing bracket. */
static uint32_t find_comprehension_bar(const syntax_parser *parser, uint32_t open)
{
    const syntax_token *tokens = parser->tokens.items;
    uint32_t end = tokens[open].last;
    uint32_t bar = skip_term(parser, open + 1, end);
    if (tokens[bar].kind != '|' && tokens[open].kind == '{') {
        uint32_t colon = find_kind(parser, ':', open + 1, end);
        if (colon == end || find_kind(parser, ',', open + 1, colon) != colon)
            return end;
        bar = skip_term(parser, colon + 1, end);
    }
    return tokens[bar].kind == '|' && reads_as_body(parser, bar + 1, end) ? bar : end;
}

/* After a rule's `if`, braces are a body unless they can only be the start of an expression. */
static bool opens_body_after_if(const syntax_parser *parser, uint32_t open)
{
    uint32_t end = parser->tokens.items[open].last;
    const syntax_token *after = &parser->tokens.items[end + 1];
    return end != open + 1 && find_kind(parser, ':', open + 1, end) == end &&
           find_comprehension_bar(parser, open) == end && !is_operator(kind_at(parser, end + 1)) &&
           (after->after_space || !is_suffix(after));
}

static bool opens_body(const syntax_parser *parser, const level *walk, uint32_t open)
{
    if (walk->previous == TOKEN_NOT)
        return parser->features & FEATURE_NOT_BODIES;
    if (walk->kind != IN_STATEMENT)
        return walk->wants_every && walk->place == AFTER_OPERAND;
    if (walk->previous == TOKEN_IF)
        return walk->in_else || opens_body_after_if(parser, open);
    return walk->previous == TOKEN_ELSE || walk->place >= AFTER_OPERAND;
}

static void note_stray_keyword(syntax_parser *parser, const level *walk, const syntax_token *token)
{
    if (parser->stray_keyword || !(feature_needed(token->kind) & ~parser->features))
        return;
    bool placed_as_keyword = token->kind == TOKEN_EVERY
                                 ? token[1].kind == TOKEN_NAME && !token[1].after_newline
                                 : walk->place == AFTER_OPERAND && !token->after_newline;
    if (placed_as_keyword)
        parser->stray_keyword = token;
}

/* The kind of a token that attaches to what came before, or 0 if it does not. */
static int attached_kind(const syntax_parser *parser, const level *walk, uint32_t index)
{
    const syntax_token *token = &parser->tokens.items[index];
    int kind = kind_at(parser, index);
    if (kind == '{')
        return opens_body(parser, walk, index) ? TOKEN_BODY_OPEN : 0;
    if (walk->place == AFTER_BODY)
        return continues(kind) && kind != '-' ? kind : 0;
    if (walk->place != AFTER_OPERAND)
        return 0;
    if (is_suffix(token) && (!token->after_space || walk->named_head))
        return kind == '[' ? TOKEN_INDEX_OPEN : kind == '(' ? TOKEN_CALL_OPEN : kind;
    if (kind == TOKEN_IN && starts_reference(token) && !walk->after_comma)
        return 0;
    if (kind == TOKEN_CONTAINS && walk->in_head)
        return TOKEN_HEAD_CONTAINS;
    return continues(kind) ? kind : 0;
}

/* The kind of a token that starts something. */
static int leading_kind(const syntax_parser *parser, const level *walk, uint32_t index)
{
    int kind = kind_at(parser, index);
    if (kind == TOKEN_FIELD)
        return TOKEN_DETACHED_FIELD;
    if (!is_keyword_token(kind))
        return kind;
    bool names_package = walk->previous == TOKEN_PACKAGE;
    bool names_reference = walk->place == AT_START && starts_reference(&parser->tokens.items[index]);
    return names_package || names_reference ? TOKEN_NAME : kind;
}

static void retag_inside(syntax_parser *parser, uint32_t open)
{
    syntax_token *tokens = parser->tokens.items;
    uint32_t end = tokens[open].last;
    int kind = tokens[open].kind;
    if (kind == TOKEN_TEMPLATE_OPEN) {
        for (uint32_t part = open + 1; part < end; part = index_after(parser, part))
            retag_level(parser, IN_HOLE, part + 1, tokens[part].last);
        return;
    }
    uint32_t bar = kind == '[' || kind == '{' ? find_comprehension_bar(parser, open) : end;
    retag_level(parser, kind == TOKEN_BODY_OPEN ? IN_BODY : IN_TERMS, open + 1, bar);
    if (bar != end) {
        tokens[bar].kind = TOKEN_COMPREHENSION_BAR;
        retag_level(parser, IN_BODY, bar + 1, end);
    }
}

static void step_past(level *walk, int kind)
{
    bool is_attached = kind == TOKEN_FIELD || kind == TOKEN_INDEX_OPEN || kind == TOKEN_CALL_OPEN;
    walk->named_head = walk->in_head && walk->place == AT_START && kind == TOKEN_NAME;
    walk->in_head &= walk->named_head || is_attached || kind == TOKEN_DEFAULT;
    walk->in_else |= kind == TOKEN_ELSE;
    walk->wants_every = kind == TOKEN_EVERY || (walk->wants_every && kind != TOKEN_BODY_OPEN);
    walk->after_comma = kind == ',' || (walk->after_comma && kind != ';' && kind != TOKEN_IN);
    walk->previous = kind;
    if (kind == TOKEN_BODY_OPEN)
        walk->place = AFTER_BODY;
    else if (kind == ';' || kind == TOKEN_IF || kind == TOKEN_DEFAULT)
        walk->place = AT_START;
    else
        walk->place = ends_operand(kind) ? AFTER_OPERAND : AT_OPERAND;
}

/* Returns where it stopped, which is before `end` only at the end of a statement. */
static uint32_t walk_level(syntax_parser *parser, level walk, uint32_t index, uint32_t end)
{
    for (; index < end; index = index_after(parser, index)) {
        syntax_token *token = &parser->tokens.items[index];
        note_stray_keyword(parser, &walk, token);
        int kind = attached_kind(parser, &walk, index);
        if (!kind && walk.place >= AFTER_OPERAND) {
            if (walk.kind == IN_STATEMENT)
                break;
            token->separated = walk.kind == IN_QUERY || (walk.kind == IN_BODY && token->after_newline);
            if (token->separated)
                walk = (level){.kind = walk.kind, .place = AT_START};
        }
        token->kind = (uint16_t)(kind ? kind : leading_kind(parser, &walk, index));
        if (token->last != index)
            retag_inside(parser, index);
        step_past(&walk, token->kind);
    }
    return index;
}

static void retag_level(syntax_parser *parser, level_kind kind, uint32_t start, uint32_t end)
{
    walk_level(parser, (level){.kind = kind, .place = kind == IN_TERMS ? AT_OPERAND : AT_START}, start, end);
}

uint32_t retag_statement(syntax_parser *parser)
{
    level walk = {.kind = IN_STATEMENT, .place = AT_START, .in_head = true};
    return walk_level(parser, walk, parser->next, (uint32_t)parser->tokens.count - 1);
}

uint32_t retag_query(syntax_parser *parser)
{
    level walk = {.kind = IN_QUERY, .place = AT_START};
    return walk_level(parser, walk, parser->next, (uint32_t)parser->tokens.count - 1);
}
