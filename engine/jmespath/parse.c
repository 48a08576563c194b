/* A parser by precedence climbing. How far a projection reaches is defined by the operators' binding powers,
 * which an LALR grammar cannot state.
 *
 * After an error the next token is always the end, so every function returns soon, with some node. */
#include "engine/jmespath/functions_private.h"
#include "engine/jmespath/tokens_private.h"

typedef enum {
    POWER_NONE,
    POWER_PIPE,
    POWER_OR,
    POWER_AND,
    POWER_COMPARISON,
    POWER_FLATTEN, /* This and all before it end a projection. */
    POWER_STAR,
    POWER_FILTER,
    POWER_DOT,
    POWER_NOT,
    POWER_BRACKET,
} binding_power;

/* The tokens that may follow an expression and extend it. */
static const struct {
    binding_power power;
    jmespath_kind kind;
} operators[TOKEN_KIND_COUNT] = {
    [TOKEN_PIPE] = {POWER_PIPE, JMESPATH_PIPE},
    [TOKEN_OR] = {POWER_OR, JMESPATH_OR},
    [TOKEN_AND] = {POWER_AND, JMESPATH_AND},
    [TOKEN_EQUAL] = {POWER_COMPARISON, JMESPATH_EQUAL},
    [TOKEN_NOT_EQUAL] = {POWER_COMPARISON, JMESPATH_NOT_EQUAL},
    [TOKEN_LESS] = {POWER_COMPARISON, JMESPATH_LESS},
    [TOKEN_LESS_OR_EQUAL] = {POWER_COMPARISON, JMESPATH_LESS_OR_EQUAL},
    [TOKEN_GREATER] = {POWER_COMPARISON, JMESPATH_GREATER},
    [TOKEN_GREATER_OR_EQUAL] = {POWER_COMPARISON, JMESPATH_GREATER_OR_EQUAL},
    [TOKEN_FLATTEN] = {POWER_FLATTEN, JMESPATH_FLATTEN},
    [TOKEN_FILTER] = {POWER_FILTER, JMESPATH_FILTER},
    [TOKEN_DOT] = {POWER_DOT, JMESPATH_CHAIN},
    [TOKEN_OPEN_BRACKET] = {POWER_BRACKET, JMESPATH_INDEX},
};

typedef struct {
    rego_arena *arena;
    rego_text text;
    jmespath_token next;
    unsigned nesting;
    jmespath_parsed result;
} parser;

/* Errors and tokens. */

PRINTF_LIKE(3, 4) static void fail_at(parser *p, size_t offset, const char *format, ...)
{
    p->next.kind = TOKEN_END;
    if (p->result.error)
        return;
    va_list arguments;
    va_start(arguments, format);
    p->result.error = arena_format_list(p->arena, format, arguments);
    va_end(arguments);
    p->result.error_offset = offset;
}

static void fail_for_want_of(parser *p, const char *wanted)
{
    fail_at(p, p->next.start, "expected %s but found %s", wanted,
            jmespath_describe_token(p->arena, p->next.kind));
}

static void check_depth(parser *p, unsigned depth)
{
    if (depth > JMESPATH_DEPTH_LIMIT)
        fail_at(p, p->next.start, "the expression is more than %d levels deep", JMESPATH_DEPTH_LIMIT);
}

static jmespath_token take(parser *p)
{
    jmespath_token taken = p->next;
    if (!p->result.error)
        p->next = jmespath_read_token(p->arena, p->text, taken.end);
    if (p->next.kind == TOKEN_ERROR)
        fail_at(p, p->next.start, "%s", p->next.error);
    return taken;
}

static bool accept(parser *p, jmespath_token_kind kind)
{
    bool is_next = p->next.kind == kind;
    if (is_next)
        (void)take(p);
    return is_next;
}

static void expect(parser *p, jmespath_token_kind kind)
{
    if (!accept(p, kind))
        fail_for_want_of(p, jmespath_describe_token(p->arena, kind));
}

/* Building the tree. */

static jmespath_node *new_node(parser *p, jmespath_kind kind, rego_value value)
{
    jmespath_node *node = ARENA_NEW(p->arena, jmespath_node);
    *node = (jmespath_node){.kind = kind, .depth = 1, .value = value};
    return node;
}

static jmespath_node *bare_node(parser *p, jmespath_kind kind)
{
    return new_node(p, kind, value_undefined());
}

static bool applies_operands_in_turn(const jmespath_node *node)
{
    return node->kind == JMESPATH_CALL ? jmespath_takes_reference(node->function)
                                       : node->kind >= JMESPATH_CHAIN && node->kind <= JMESPATH_FILTER;
}

static jmespath_node *add_operand(parser *p, jmespath_node *node, const jmespath_node *operand)
{
    VECTOR_PUSH(p->arena, &node->operands, operand);
    if (applies_operands_in_turn(node))
        node->depth += operand->depth;
    else if (node->depth <= operand->depth)
        node->depth = operand->depth + 1;
    check_depth(p, node->depth);
    return node;
}

static jmespath_node *wrap(parser *p, jmespath_kind kind, const jmespath_node *operand)
{
    return add_operand(p, bare_node(p, kind), operand);
}

/* A run of one associative operator becomes one node, which a search walks in a loop. */
static jmespath_node *join(parser *p, jmespath_kind kind, jmespath_node *left, jmespath_node *right)
{
    if (kind == JMESPATH_CHAIN && left->kind == JMESPATH_CURRENT)
        return right;
    bool is_associative =
        kind == JMESPATH_CHAIN || kind == JMESPATH_PIPE || kind == JMESPATH_OR || kind == JMESPATH_AND;
    return add_operand(p, is_associative && left->kind == kind ? left : wrap(p, kind, left), right);
}

/* The grammar. Each function starts after the token that opens its construct. */

static jmespath_node *parse_expression(parser *p, binding_power power);

static jmespath_node *parse_list(parser *p)
{
    jmespath_node *list = bare_node(p, JMESPATH_LIST);
    do
        add_operand(p, list, parse_expression(p, POWER_NONE));
    while (accept(p, TOKEN_COMMA));
    expect(p, TOKEN_CLOSE_BRACKET);
    return list;
}

static bool is_at_name(const parser *p)
{
    return p->next.kind == TOKEN_NAME || p->next.kind == TOKEN_QUOTED_NAME;
}

/* Kyverno does not ask for the commas, here or between arguments, so policies that lack one are in use. */
static jmespath_node *parse_hash(parser *p)
{
    jmespath_node *hash = bare_node(p, JMESPATH_HASH);
    do {
        if (!is_at_name(p))
            fail_for_want_of(p, "a key");
        add_operand(p, hash, new_node(p, JMESPATH_LITERAL, take(p).value));
        expect(p, TOKEN_COLON);
        add_operand(p, hash, parse_expression(p, POWER_NONE));
    } while (accept(p, TOKEN_COMMA) || is_at_name(p));
    expect(p, TOKEN_CLOSE_BRACE);
    return hash;
}

static void fail_for_unknown_function(parser *p, jmespath_token name)
{
    rego_text text = value_text(name.value);
    if (jmespath_is_refused(text)) {
        p->result.is_unsupported = !p->result.error;
        fail_at(p, name.start, "Portcullis does not support the function %.*s()", TEXT_ARGUMENTS(text));
        return;
    }
    text_suggestion suggestion = {.wanted = text};
    const jmespath_function *function;
    for (size_t i = 0; (function = jmespath_function_at(i)); i++)
        text_suggest(&suggestion, text_of(function->name));
    fail_at(p, name.start, "there is no function %.*s()%s", TEXT_ARGUMENTS(utf8_shorten(p->arena, text, 60)),
            suggestion.best.length ? arena_format(p->arena, ": try %s()", suggestion.best.bytes) : "");
}

static jmespath_node *parse_call(parser *p, jmespath_token name)
{
    const jmespath_function *function = jmespath_find_function(value_text(name.value));
    if (!function) {
        fail_for_unknown_function(p, name);
        return bare_node(p, JMESPATH_CURRENT);
    }
    jmespath_node *call = bare_node(p, JMESPATH_CALL);
    call->function = function;
    while (p->next.kind != TOKEN_CLOSE_PARENTHESIS && p->next.kind != TOKEN_END) {
        bool is_reference = accept(p, TOKEN_AMPERSAND);
        const jmespath_node *argument = parse_expression(p, POWER_NONE);
        add_operand(p, call, is_reference ? wrap(p, JMESPATH_REFERENCE, argument) : argument);
        (void)accept(p, TOKEN_COMMA);
    }
    expect(p, TOKEN_CLOSE_PARENTHESIS);

    size_t count = call->operands.count, arity = jmespath_arity(function);
    bool is_variadic = function->flags & FUNCTION_VARIADIC;
    if (count < arity || (count > arity && !is_variadic))
        fail_at(p, name.start, "%s() takes %s%zu argument%s, not %zu", function->name,
                is_variadic ? "at least " : "", arity, arity == 1 ? "" : "s", count);
    if (count && (function->flags & FUNCTION_PATTERN_FIRST)) {
        const jmespath_node *source = jmespath_operand(call, 0);
        if (source->kind == JMESPATH_LITERAL)
            call->pattern = pattern_compile(p->arena, value_text(source->value));
    }
    p->result.varies |= jmespath_call_varies(call);
    return call;
}

static jmespath_node *parse_after_dot(parser *p, binding_power power)
{
    if (accept(p, TOKEN_OPEN_BRACKET))
        return parse_list(p);
    if (accept(p, TOKEN_OPEN_BRACE))
        return parse_hash(p);
    if (!is_at_name(p) && p->next.kind != TOKEN_STAR)
        fail_for_want_of(p, "a name, `*`, `[` or `{`");
    return parse_expression(p, power);
}

/* Completes a projection with what is to be applied to each item. */
static jmespath_node *parse_projected(parser *p, jmespath_node *projection, binding_power power)
{
    if (operators[p->next.kind].power <= POWER_FLATTEN)
        return add_operand(p, projection, bare_node(p, JMESPATH_CURRENT));
    return add_operand(p, projection,
                       accept(p, TOKEN_DOT) ? parse_after_dot(p, power) : parse_expression(p, power));
}

static rego_value accept_number(parser *p)
{
    return p->next.kind == TOKEN_NUMBER ? take(p).value : value_undefined();
}

/* A bound that is left out becomes one that lies beyond that end of any array. */
static jmespath_node *parse_slice(parser *p, rego_value start)
{
    rego_value stop = accept_number(p);
    rego_value step = accept(p, TOKEN_COLON) ? accept_number(p) : value_undefined();
    expect(p, TOKEN_CLOSE_BRACKET);
    int64_t far_end = step.integer < 0 ? -INT64_MAX : INT64_MAX;
    jmespath_slice slice = {value_is_defined(start) ? start.integer : -far_end,
                            value_is_defined(stop) ? stop.integer : far_end,
                            value_is_defined(step) ? step.integer : 1};
    jmespath_node *node = bare_node(p, JMESPATH_SLICE);
    node->slice = arena_copy(p->arena, &slice, 1, sizeof slice);
    return node;
}

/* [*], [1] or [1:2]. */
static jmespath_node *parse_subscript(parser *p, jmespath_node *left)
{
    if (accept(p, TOKEN_STAR)) {
        expect(p, TOKEN_CLOSE_BRACKET);
        return parse_projected(p, wrap(p, JMESPATH_EACH_ITEM, left), POWER_STAR);
    }
    rego_value index = accept_number(p);
    if (accept(p, TOKEN_COLON)) {
        jmespath_node *sliced = join(p, JMESPATH_CHAIN, left, parse_slice(p, index));
        return parse_projected(p, wrap(p, JMESPATH_EACH_ITEM, sliced), POWER_STAR);
    }
    if (!value_is_defined(index))
        fail_for_want_of(p, "a number, `:` or `*`");
    expect(p, TOKEN_CLOSE_BRACKET);
    return join(p, JMESPATH_CHAIN, left, new_node(p, JMESPATH_INDEX, index));
}

/* Whether a bracket with nothing on its left opens a subscript, and not a list. */
static bool is_at_subscript(const parser *p)
{
    if (p->next.kind == TOKEN_STAR)
        return jmespath_read_token(p->arena, p->text, p->next.end).kind == TOKEN_CLOSE_BRACKET;
    return p->next.kind == TOKEN_NUMBER || p->next.kind == TOKEN_COLON;
}

/* Takes an operator, and what belongs on its right. */
static jmespath_node *parse_operation(parser *p, jmespath_node *left)
{
    jmespath_token_kind token = take(p).kind;
    switch (token) {
    case TOKEN_DOT:
        return accept(p, TOKEN_STAR) ? parse_projected(p, wrap(p, JMESPATH_EACH_VALUE, left), POWER_DOT)
                                     : join(p, JMESPATH_CHAIN, left, parse_after_dot(p, POWER_DOT));
    case TOKEN_OPEN_BRACKET:
        return parse_subscript(p, left);
    case TOKEN_FLATTEN:
        return parse_projected(p, wrap(p, JMESPATH_EACH_ITEM, wrap(p, JMESPATH_FLATTEN, left)),
                               POWER_FLATTEN);
    case TOKEN_FILTER: {
        jmespath_node *filter = join(p, JMESPATH_FILTER, left, parse_expression(p, POWER_NONE));
        expect(p, TOKEN_CLOSE_BRACKET);
        return parse_projected(p, filter, POWER_FILTER);
    }
    default:
        return join(p, operators[token].kind, left, parse_expression(p, operators[token].power));
    }
}

static jmespath_node *parse_operand(parser *p)
{
    if (p->next.kind == TOKEN_FLATTEN || p->next.kind == TOKEN_FILTER)
        return parse_operation(p, bare_node(p, JMESPATH_CURRENT));
    if (is_at_name(p)) {
        jmespath_token name = take(p);
        return name.kind == TOKEN_NAME && accept(p, TOKEN_OPEN_PARENTHESIS)
                   ? parse_call(p, name)
                   : new_node(p, JMESPATH_FIELD, name.value);
    }
    if (p->next.kind == TOKEN_LITERAL)
        return new_node(p, JMESPATH_LITERAL, take(p).value);
    if (accept(p, TOKEN_STAR))
        return parse_projected(p, wrap(p, JMESPATH_EACH_VALUE, bare_node(p, JMESPATH_CURRENT)), POWER_STAR);
    if (accept(p, TOKEN_OPEN_BRACKET))
        return is_at_subscript(p) ? parse_subscript(p, bare_node(p, JMESPATH_CURRENT)) : parse_list(p);
    if (accept(p, TOKEN_OPEN_BRACE))
        return parse_hash(p);
    if (accept(p, TOKEN_NOT))
        return wrap(p, JMESPATH_NOT, parse_expression(p, POWER_NOT));
    if (accept(p, TOKEN_OPEN_PARENTHESIS)) {
        jmespath_node *inner = parse_expression(p, POWER_NONE);
        expect(p, TOKEN_CLOSE_PARENTHESIS);
        return inner;
    }
    if (p->next.kind == TOKEN_NUMBER)
        fail_at(p, p->next.start, "a number must stand between backticks");
    else if (!accept(p, TOKEN_AT))
        fail_for_want_of(p, "an expression");
    return bare_node(p, JMESPATH_CURRENT);
}

/* Goes on for as long as the operators bind more tightly than `power`. */
static jmespath_node *parse_expression(parser *p, binding_power power)
{
    check_depth(p, ++p->nesting);
    jmespath_node *node = parse_operand(p);
    while (operators[p->next.kind].power > power)
        node = parse_operation(p, node);
    p->nesting--;
    return node;
}

jmespath_parsed jmespath_parse(rego_arena *arena, rego_text text)
{
    parser p = {.arena = arena, .text = text};
    (void)take(&p);
    p.result.tree = parse_expression(&p, POWER_NONE);
    if (p.next.kind != TOKEN_END)
        fail_for_want_of(&p, "an operator or the end");
    return p.result;
}
