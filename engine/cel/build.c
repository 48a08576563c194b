/* The grammar's actions: nodes, and macros made of calls. */
#include "engine/cel/parse_private.h"

cel_node *cel_build_node(cel_parser *parser, node_kind kind, cel_span span)
{
    cel_node *node = ARENA_NEW(parser->compiler->arena, cel_node);
    node->kind = kind;
    node->span = span;
    node->place = span.start;
    return node;
}

cel_node *cel_build_constant(cel_parser *parser, rego_value value, cel_span span)
{
    cel_node *node = cel_build_node(parser, NODE_CONSTANT, span);
    node->value = value;
    return node;
}

cel_node *cel_build_name(cel_parser *parser, cel_span span)
{
    cel_node *node = cel_build_node(parser, NODE_NAME, span);
    node->name = parse_text(parser, span);
    if (!cel_is_identifier(node->name))
        compile_fail(parser->compiler, span.start, "reserved identifier: %.*s", TEXT_ARGUMENTS(node->name));
    return node;
}

static void cover(cel_node *parent, const cel_node *child)
{
    if (child->depth > parent->depth)
        parent->depth = child->depth;
}

cel_node *cel_build_add(cel_parser *parser, cel_node *parent, cel_node *operand)
{
    VECTOR_PUSH(parser->compiler->arena, &parent->operands, operand);
    cover(parent, operand);
    return parent;
}

static cel_node *deepen(cel_parser *parser, cel_node *node)
{
    if (++node->depth > CEL_DEPTH_LIMIT)
        parse_too_deep(parser, node->span);
    return node;
}

static cel_node *build_infix(cel_parser *parser, node_kind kind, cel_node *left, cel_span symbol,
                             cel_node *right)
{
    cel_node *node =
        cel_build_node(parser, kind, (cel_span){left ? left->span.start : symbol.start, right->span.end});
    node->place = symbol.start;
    return cel_build_add(parser, left ? cel_build_add(parser, node, left) : node, right);
}

cel_node *cel_build_operator(cel_parser *parser, const char *name, cel_node *left, cel_span symbol,
                             cel_node *right)
{
    cel_node *node = build_infix(parser, NODE_CALL, left, symbol, right);
    node->name = text_of(name);
    return left ? deepen(parser, node) : node;
}

cel_node *cel_build_prefix(cel_parser *parser, const char *name, size_t count, cel_span symbol,
                           cel_node *operand)
{
    return count % 2 ? cel_build_operator(parser, name, NULL, symbol, operand) : operand;
}

cel_node *cel_build_logic(cel_parser *parser, node_kind kind, cel_node *left, cel_span symbol,
                          cel_node *right)
{
    if (left->kind != kind)
        return build_infix(parser, kind, left, symbol, right);
    left->span.end = right->span.end;
    return cel_build_add(parser, left, right);
}

cel_node *cel_build_choice(cel_parser *parser, cel_node *test, cel_span symbol, cel_node *yes, cel_node *no)
{
    cel_node *node = cel_build_add(parser, build_infix(parser, NODE_CALL, test, symbol, yes), no);
    node->name = TEXT("_?_:_");
    node->span.end = no->span.end;
    return deepen(parser, node);
}

cel_node *cel_build_step(cel_parser *parser, cel_node *operand, cel_step step)
{
    cel_node *path = operand;
    if (operand->kind != NODE_PATH || operand->is_test)
        path = cel_build_add(parser, cel_build_node(parser, NODE_PATH, operand->span), operand);
    VECTOR_PUSH(parser->compiler->arena, &path->steps, step);
    if (step.index)
        cover(path, step.index);
    path->span.end = step.span.end;
    path->place = step.span.start;
    return deepen(parser, path);
}

/* Macros. */

typedef struct {
    const char *name;
    size_t variable_count;
    size_t body_count; /* With two, the first is a filter. */
    node_kind kind;
} macro_form;

static const macro_form macros[] = {
    {"all", 1, 1, NODE_ALL},
    {"all", 2, 1, NODE_ALL},
    {"exists", 1, 1, NODE_EXISTS},
    {"exists", 2, 1, NODE_EXISTS},
    {"exists_one", 1, 1, NODE_EXISTS_ONE},
    {"exists_one", 2, 1, NODE_EXISTS_ONE},
    {"existsOne", 2, 1, NODE_EXISTS_ONE},
    {"filter", 1, 1, NODE_FILTER},
    {"map", 1, 1, NODE_MAP_TO_LIST},
    {"map", 1, 2, NODE_MAP_TO_LIST},
    {"transformList", 2, 1, NODE_MAP_TO_LIST},
    {"transformList", 2, 2, NODE_MAP_TO_LIST},
    {"transformMap", 2, 1, NODE_MAP_VALUES},
    {"transformMap", 2, 2, NODE_MAP_VALUES},
    {"transformMapEntry", 2, 1, NODE_MAP_ENTRIES},
    {"transformMapEntry", 2, 2, NODE_MAP_ENTRIES},
    {"sortBy", 1, 1, NODE_SORT_BY},
    {"optMap", 1, 1, NODE_MAP_OPTIONAL},
    {"optFlatMap", 1, 1, NODE_FLAT_MAP_OPTIONAL},
};

static void make_macro(cel_parser *parser, cel_node *call, const macro_form *form)
{
    cel_node **operands = call->operands.items;
    for (size_t i = 0; i < form->variable_count; i++) {
        const cel_node *variable = operands[1 + i];
        if (variable->kind != NODE_NAME)
            compile_fail(parser->compiler, variable->place, "argument must be a simple name");
        if (text_equal(variable->name, call->bound[0]))
            compile_fail(parser->compiler, variable->place, "duplicate variable name: %.*s",
                         TEXT_ARGUMENTS(variable->name));
        call->bound[i] = variable->name;
    }
    memmove((void *)(operands + 1), (void *)(operands + 1 + form->variable_count),
            form->body_count * sizeof *operands);
    call->operands.count = 1 + form->body_count;
    call->kind = form->kind;
}

/* Kyverno's macros are known by their receiver too. */
static bool is_kyverno_macro(const cel_parser *parser, const cel_node *call, const char *receiver,
                             const char *const *names)
{
    const cel_node *first = node_operand(call, 0);
    return parser->compiler->program->environment == CEL_OF_KYVERNO_POLICY && first->kind == NODE_NAME &&
           text_is(first->name, receiver) && words_include(names, call->name);
}

/* cel.bind(name, value, body) is built as value.bind(name, body) would be. */
static void make_binding(cel_parser *parser, cel_node *call)
{
    cel_node **operands = call->operands.items;
    operands[0] = operands[2];
    operands[2] = operands[3];
    make_macro(parser, call, &(macro_form){"bind", 1, 1, NODE_BIND});
}

/* math.least() and math.greatest() take any number of operands. More than two become one list. */
static void gather_numbers(cel_parser *parser, cel_node *call, cel_node *arguments)
{
    const cel_node *first = arguments->operands.count ? node_operand(arguments, 0) : arguments;
    if (first->kind == NODE_LIST && !first->operands.count)
        compile_fail(parser->compiler, first->place, "math.%.*s() requires at least one number",
                     TEXT_ARGUMENTS(call->name));
    if (arguments->operands.count <= 2)
        return;
    call->operands.count = 1;
    cel_build_add(parser, call, arguments);
}

static cel_node *make_test(cel_parser *parser, const cel_node *call)
{
    cel_node *path = node_operand(call, 0);
    const cel_step *last = path->kind == NODE_PATH ? &path->steps.items[path->steps.count - 1] : NULL;
    if (!last || last->index || last->is_optional)
        compile_fail(parser->compiler, path->place, "invalid argument to has() macro");
    path->is_test = true;
    path->span = call->span;
    return path;
}

cel_node *cel_build_call(cel_parser *parser, cel_node *receiver, cel_span name, cel_node *arguments)
{
    cel_node *call = cel_build_node(
        parser, NODE_CALL, (cel_span){receiver ? receiver->span.start : name.start, arguments->span.end});
    call->name = parse_text(parser, name);
    call->place = arguments->span.start;
    call->is_method = receiver != NULL;
    if (receiver)
        cel_build_add(parser, call, receiver);
    VECTOR_EACH(argument, &arguments->operands)
        cel_build_add(parser, call, *argument);
    if (!receiver)
        return text_is(call->name, "has") && call->operands.count == 1 ? make_test(parser, call) : call;
    if (is_kyverno_macro(parser, call, "cel", WORDS("bind")) && arguments->operands.count == 3)
        make_binding(parser, call);
    else if (is_kyverno_macro(parser, call, "math", WORDS("least", "greatest")))
        gather_numbers(parser, call, arguments);
    for (const macro_form *form = macros; form < macros + COUNT_OF(macros); form++)
        if (text_is(call->name, form->name) &&
            arguments->operands.count == form->variable_count + form->body_count)
            make_macro(parser, call, form);
    return deepen(parser, call);
}
