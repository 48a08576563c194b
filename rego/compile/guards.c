/* OPA's rule index skips a definition whose simple tests of `input` or of an argument must fail, so a
 * conflict in an earlier line of it is never met. To raise no error where OPA raises none, those tests are
 * also made first. */
#include "rego/compile/core.h"

static bool is_scalar(const core_term *term)
{
    return term->kind == TERM_CONSTANT && !value_is_collection(term->value);
}

static bool is_fixed_input(const core_term *term)
{
    VECTOR_EACH(key, &term->items)
        if (!is_scalar(*key))
            return false;
    return term->kind == TERM_INPUT;
}

static bool takes_argument(const core_definition *definition, const core_step *step)
{
    VECTOR_EACH(parameter, &definition->parameters)
        if (step->right == *parameter)
            return true;
    return false;
}

static bool is_argument(const core_definition *definition, size_t argument_steps, const core_term *term)
{
    for (size_t i = 0; term->kind == TERM_VARIABLE && i < argument_steps; i++)
        if (definition->body.items[i]->left->variable == term->variable)
            return true;
    return false;
}

/* What the index would check of `tested = other`, or of `tested` alone if `other` is NULL; or else NULL. */
static core_step *guard_for(compiler *c, const core_definition *definition, size_t argument_steps,
                            core_term *tested, core_term *other)
{
    bool compares = other && is_scalar(other);
    if (is_fixed_input(tested) ? other && !compares && other->kind != TERM_VARIABLE
                               : !compares || !is_argument(definition, argument_steps, tested))
        return NULL;
    core_step *guard = ARENA_NEW(c->arena, core_step);
    *guard = (core_step){.kind = STEP_UNIFY,
                         .is_guard = true,
                         .left = compares ? other : term_temporary(c, tested->span),
                         .right = tested};
    return guard;
}

static bool note_risky_term(core_term *term, void *risky)
{
    *(bool *)risky |= term->kind == TERM_DATA || term->kind == TERM_COMPREHENSION;
    return true;
}

static bool may_conflict(core_step *step)
{
    bool risky = step->callee.function || step->body.count;
    walk_step(step, &(core_visitor){.term = note_risky_term, .context = &risky});
    return risky;
}

void add_guards(compiler *c, core_definition *definition)
{
    const core_body *steps = &definition->body;
    core_body guarded = {0};
    size_t argument_steps = 0;
    for (; argument_steps < steps->count && takes_argument(definition, steps->items[argument_steps]);
         argument_steps++)
        VECTOR_PUSH(c->arena, &guarded, steps->items[argument_steps]);

    bool risky = false;
    for (size_t i = argument_steps; i < steps->count; i++) {
        core_step *step = steps->items[i];
        core_step *guard = NULL;
        if (step->kind == STEP_PRINT)
            break; /* An author adds a print() to see why a later test fails. */
        if (risky && !step->negated && !step->withs &&
            (step->kind == STEP_TEST || step->kind == STEP_UNIFY)) {
            guard = guard_for(c, definition, argument_steps, step->left, step->right);
            if (!guard && step->right)
                guard = guard_for(c, definition, argument_steps, step->right, step->left);
        }
        if (guard) {
            guard->span = step->span;
            guard->origin = step->origin;
            VECTOR_PUSH(c->arena, &guarded, guard);
        }
        risky = risky || may_conflict(step);
    }
    for (size_t i = argument_steps; i < steps->count; i++)
        VECTOR_PUSH(c->arena, &guarded, steps->items[i]);
    definition->body = guarded;
}
