/* The parameters that a template's CEL needs, against those that each constraint gives. */
#include "engine/lint/cel_private.h"

/* Undefined if the place is inside a list, whose items may differ. */
static rego_value given_at(rego_value parameters, const cel_place *own, bool *is_listed)
{
    if (!own->parent)
        return parameters;
    *is_listed |= !own->name.bytes;
    return value_get(given_at(parameters, own->parent, is_listed),
                     value_string(own->name.bytes ? own->name : TEXT("")));
}

/* The outermost parameter among the facts that the constraint lacks, or NULL. */
static const cel_place *find_ungiven(rego_value parameters, const presence_fact *needed)
{
    const cel_place *ungiven = NULL;
    for (; needed; needed = needed->next) {
        const cel_place *own = needed->present;
        bool is_listed = false;
        if (own->is_parameter && own->parent && own->shapes.count &&
            !value_is_defined(given_at(parameters, own, &is_listed)) && !is_listed &&
            (!ungiven || ungiven->parent == own))
            ungiven = own;
    }
    return ungiven;
}

static const char *path_of(rego_arena *arena, const cel_place *own)
{
    return own->parent
               ? arena_format(arena, "%s.%.*s", path_of(arena, own->parent), TEXT_ARGUMENTS(own->name))
               : "parameters";
}

void cel_check_parameters(const cel_follower *state, const presence_fact *const *needs, size_t count)
{
    VECTOR_EACH(linted, &state->linted->template->constraints) {
        const cel_place *ungiven = NULL;
        for (size_t i = 0; !linted->constraint->rule.broken && i < count; i++)
            if (!(ungiven = find_ungiven(linted->constraint->code.parameters, needs[i])))
                break;
        if (ungiven)
            linter_add(state->linter, LINT_WARNING(MISSING_PARAMETER, constraint_parameters_location(linted)),
                       "the constraint does not give `%s`, so it never finds a violation",
                       path_of(state->arena, ungiven));
    }
}
