/* Operands that cannot be of the right type. It knows only the kinds of literals and of builtins' results,
 * which is far less than OPA infers, so that it never refuses what OPA accepts. */
#include "rego/compile/core.h"

static unsigned kinds_of(const core_term *term)
{
    static const uint8_t collected[] = {[COLLECT_ARRAY] = T_ARRAY,
                                        [COLLECT_SET] = T_SET,
                                        [COLLECT_OBJECT] = T_OBJECT,
                                        [COLLECT_TEMPLATE_PART] = T_ANY};
    if (term->kind == TERM_CONSTANT || term->kind == TERM_COLLECTION)
        return 1U << term->value.kind;
    if (term->kind == TERM_COMPREHENSION)
        return collected[term->mode];
    return term->kind == TERM_VARIABLE && term->variable->kinds ? term->variable->kinds : T_ANY;
}

/* The kinds of an item of a literal that is none of `wanted`, or 0. Of a set, OPA asks only that some item
 * fits. */
static unsigned stray_item(const core_term *literal, unsigned wanted)
{
    bool is_constant = literal->kind == TERM_CONSTANT;
    unsigned stray = 0;
    for (size_t i = 0; i < (is_constant ? value_count(literal->value) : literal->items.count); i++) {
        if (!is_constant && literal->value.kind == VALUE_OBJECT && !term_item_is_pattern(literal, i))
            continue;
        unsigned kinds =
            is_constant ? 1U << value_item_at(literal->value, i).kind : kinds_of(literal->items.items[i]);
        if (!(kinds & wanted))
            stray = kinds;
        else if (literal->value.kind != VALUE_ARRAY)
            return 0;
    }
    return stray;
}

static void check_operand(compiler *c, const rego_builtin *builtin, size_t index, const core_term *operand)
{
    unsigned wanted = builtin->operands[index] & T_ANY;
    unsigned wanted_items = builtin->operands[index] >> 8;
    unsigned stray = wanted_items ? stray_item(operand, wanted_items) : 0;
    if (!(kinds_of(operand) & wanted))
        compiler_error(c, REGO_TYPE_ERROR, operand->span,
                       "%s: invalid argument(s): operand %zu must be %s but is %s", builtin->name, index + 1,
                       builtin_describe_kinds(c->arena, wanted),
                       builtin_describe_kinds(c->arena, kinds_of(operand)));
    else if (stray)
        compiler_error(c, REGO_TYPE_ERROR, operand->span,
                       "%s: invalid argument(s): the items of operand %zu must be %s but one is %s",
                       builtin->name, index + 1, builtin_describe_kinds(c->arena, wanted_items),
                       builtin_describe_kinds(c->arena, stray));
}

/* A variable's kinds are learnt from the one step that can bind it. */
static bool learn_kinds(const core_term *term, unsigned kinds)
{
    core_variable *variable = term->kind == TERM_VARIABLE ? term->variable : NULL;
    if (!variable || variable->kinds || (variable->name.length && !variable->assigned))
        return false;
    variable->kinds = (uint8_t)kinds;
    return true;
}

static void check_step(core_step *step, void *context)
{
    compiler *c = context;
    const rego_builtin *builtin = step->callee.builtin;
    if (step->kind == STEP_CALL) {
        for (size_t i = 0; builtin && i < step->operands.count; i++)
            check_operand(c, builtin, i, step->operands.items[i]);
        if (step->left)
            (void)learn_kinds(step->left, builtin && !(builtin->flags & BUILTIN_RELATION)
                                              ? builtin->result & T_ANY
                                              : T_ANY);
    } else if (step->kind == STEP_UNIFY && !learn_kinds(step->left, kinds_of(step->right)) &&
               !(kinds_of(step->left) & kinds_of(step->right))) {
        compiler_error(c, REGO_TYPE_ERROR, step->span, "match error: %s can never equal %s",
                       builtin_describe_kinds(c->arena, kinds_of(step->left)),
                       builtin_describe_kinds(c->arena, kinds_of(step->right)));
    }
}

void check_types(compiler *c, const core_definition *definition)
{
    for (; definition; definition = definition->otherwise)
        walk_body(&definition->body, &(core_visitor){.step = check_step, .into_bodies = true, .context = c});
}
