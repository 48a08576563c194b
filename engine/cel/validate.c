/* What Kubernetes refuses in literals, though their types fit. */
#include "engine/cel/compile_private.h"
#include "engine/cel/library.h"

static const cel_type *element_type(const cel_node *element, bool is_optional)
{
    return is_optional ? element->type->parameters[0] : element->type;
}

/* A map's keys are checked against its first key, and its values against its first value. */
static void require_one_type(cel_compiler *compiler, const cel_node *literal)
{
    size_t stride = literal->kind == NODE_MAP ? 2 : 1;
    const cel_type *wanted[2] = {0};
    for (size_t i = 0; i < literal->operands.count; i++) {
        size_t part = i % stride;
        const cel_node *element = node_operand(literal, i);
        const cel_type *type =
            element_type(element, part == stride - 1 && node_operand(literal, i - part)->is_optional);
        if (!wanted[part])
            wanted[part] = type;
        else if (!cel_types_equal(wanted[part], type))
            compile_fail(compiler, element->place, "expected type '%s' but found '%s'",
                         cel_type_describe(compiler->scratch, wanted[part]),
                         cel_type_describe(compiler->scratch, type));
    }
}

/* It is the first argument in the brackets that is checked, even where that is the subject of matches(). */
static bool has_bad_argument(cel_compiler *compiler, const cel_node *call, const cel_node *argument)
{
    if (argument->kind != NODE_CONSTANT)
        return false;
    if (text_is(call->name, "matches"))
        return pattern_error(pattern_compile(compiler->scratch, value_text(argument->value))) != NULL;
    return (text_is(call->name, "duration") || text_is(call->name, "timestamp")) &&
           cel_is_error(call->overload->function(&(cel_call){compiler->scratch, call}, &argument->value));
}

static void validate_call(cel_compiler *compiler, const cel_node *call)
{
    if (call->operands.count <= call->is_method)
        return;
    const cel_node *first = node_operand(call, 0), *argument = node_operand(call, call->is_method);
    if (has_bad_argument(compiler, call, argument))
        compile_fail(compiler, argument->place, "invalid %.*s argument", TEXT_ARGUMENTS(call->name));
    if (!text_is(call->name, "format") || first->kind != NODE_CONSTANT || argument->kind != NODE_LIST)
        return;
    const char *problem = format_check(compiler->scratch, value_text(first->value), argument);
    if (problem)
        compile_fail(compiler, call->place, "%s", problem);
}

static void validate(cel_compiler *compiler, const cel_node *node, bool may_mix)
{
    if (node->kind == NODE_CALL) {
        validate_call(compiler, node);
        may_mix |= text_is(node->name, "format");
    } else if ((node->kind == NODE_LIST || node->kind == NODE_MAP) && !may_mix) {
        require_one_type(compiler, node);
    }
    for (size_t i = 0; i < node_child_count(node); i++)
        if (*node_child(node, i))
            validate(compiler, *node_child(node, i), may_mix);
}

void compile_validate(cel_compiler *compiler, const cel_node *tree)
{
    validate(compiler, tree, false);
}
