/* Compiling, and what is known of an expression without searching. */
#include "engine/jmespath/functions_private.h"

/* Adds the names that a node selects when it is applied to the root. Returns whether it may give the root. */
static bool find_root_names(rego_arena *arena, const jmespath_node *node, value_vector *names)
{
    bool gives_root = false;
    switch (node->kind) {
    case JMESPATH_CURRENT:
        return true;
    case JMESPATH_FIELD:
        VECTOR_PUSH(arena, names, node->value);
        return false;
    case JMESPATH_REFERENCE:
        return false;
    case JMESPATH_CHAIN:
    case JMESPATH_PIPE:
        VECTOR_EACH(step, &node->operands)
            if (!find_root_names(arena, *step, names))
                return false;
        return true;
    case JMESPATH_EACH_ITEM:
    case JMESPATH_EACH_VALUE:
    case JMESPATH_FILTER:
        (void)find_root_names(arena, jmespath_operand(node, 0), names);
        return false;
    default:
        VECTOR_EACH(operand, &node->operands)
            gives_root |= find_root_names(arena, *operand, names);
        return gives_root && (node->kind == JMESPATH_OR || node->kind == JMESPATH_AND ||
                              (node->kind == JMESPATH_CALL && node->function->reads == READS_AS_RESULT));
    }
}

const char *jmespath_compile(rego_arena *arena, rego_text text, const jmespath **compiled,
                             bool *is_unsupported)
{
    *compiled = NULL;
    if (is_unsupported)
        *is_unsupported = false;
    if (text.length > JMESPATH_LENGTH_LIMIT)
        return arena_format(arena, "the expression is longer than %d bytes", JMESPATH_LENGTH_LIMIT);
    jmespath_parsed parsed = jmespath_parse(arena, text_copy(arena, text));
    if (is_unsupported)
        *is_unsupported = parsed.is_unsupported;
    if (parsed.error)
        return arena_format(arena, "at character %zu: %s",
                            1 + utf8_count(text_slice(text, 0, parsed.error_offset)), parsed.error);

    jmespath *expression = ARENA_NEW(arena, jmespath);
    *expression = (jmespath){.tree = parsed.tree, .varies = parsed.varies};
    value_vector names = {0};
    (void)find_root_names(arena, parsed.tree, &names);
    rego_value distinct = value_set(arena, names.items, names.count);
    for (size_t i = 0; i < distinct.length; i++)
        VECTOR_PUSH(arena, &expression->root_names, value_text(distinct.items[i]));
    *compiled = expression;
    return NULL;
}

const rego_text *jmespath_root_names(const jmespath *expression, size_t *count)
{
    *count = expression->root_names.count;
    return expression->root_names.items;
}

bool jmespath_varies(const jmespath *expression)
{
    return expression->varies;
}
