#include "engine/cel/type.h"

#define SIMPLE(name) [CEL_##name] = {.kind = CEL_##name}

const cel_type cel_simple_types[] = {
    SIMPLE(NULL),  SIMPLE(BOOL),     SIMPLE(INT),       SIMPLE(STRING), SIMPLE(UINT),     SIMPLE(DOUBLE),
    SIMPLE(BYTES), SIMPLE(DURATION), SIMPLE(TIMESTAMP), SIMPLE(TYPE),   SIMPLE(QUANTITY), SIMPLE(URL),
    SIMPLE(IP),    SIMPLE(CIDR),     SIMPLE(SEMVER),    SIMPLE(FORMAT), SIMPLE(DYN),
};

const cel_type cel_placeholders[2] = {{.kind = CEL_UNKNOWN}, {.kind = CEL_UNKNOWN}};

#define EACH_PARAMETER(index, type) for (size_t index = 0; index < 2 && (type)->parameters[index]; index++)

const cel_type *cel_type_new(rego_arena *arena, cel_kind kind, const cel_type *first, const cel_type *second)
{
    budget_tick(4);
    return arena_copy(arena, &(cel_type){.kind = kind, .parameters = {first, second}}, 1, sizeof(cel_type));
}

const cel_type *cel_field_type(const cel_type *record, rego_text name)
{
    for (const cel_field *field = record->fields; field && field->name; field++)
        if (text_is(name, field->name))
            return field->type;
    return NULL;
}

bool cel_types_equal(const cel_type *left, const cel_type *right)
{
    budget_tick(1);
    if (left == right)
        return true;
    if (left->kind != right->kind || left->kind == CEL_RECORD || left->kind == CEL_UNKNOWN)
        return false;
    for (size_t i = 0; i < 2; i++)
        if (!left->parameters[i] != !right->parameters[i] ||
            (left->parameters[i] && !cel_types_equal(left->parameters[i], right->parameters[i])))
            return false;
    return true;
}

const char *cel_type_describe(rego_arena *arena, const cel_type *type)
{
    static const char *const short_names[CEL_RECORD] = {
        [CEL_NULL] = "null", [CEL_DURATION] = "duration", [CEL_TIMESTAMP] = "timestamp"};
    if (type->kind == CEL_RECORD)
        return type->name;
    rego_buffer text = {.arena = arena};
    buffer_append_string(&text,
                         short_names[type->kind] ? short_names[type->kind] : cel_kind_name(type->kind));
    EACH_PARAMETER(i, type)
    buffer_format(&text, "%s%s", i ? ", " : "(", cel_type_describe(arena, type->parameters[i]));
    buffer_append_string(&text, type->parameters[0] ? ")" : "");
    return buffer_string(&text);
}

bool cel_type_admits(const cel_type *type, rego_value value)
{
    if (type->kind != value.kind)
        return type->kind == CEL_DYN || type->kind == CEL_UNKNOWN;
    return type->kind != CEL_LIST || !value.length ||
           cel_type_admits(type->parameters[0], cel_item(value, 0));
}

/* Solving. */

static bool is_open(const cel_type *type)
{
    return type->kind == CEL_DYN || type->kind == CEL_UNKNOWN;
}

static bool says_no_more(const cel_type *left, const cel_type *right)
{
    budget_tick(1);
    if (is_open(left) || is_open(right) || left->kind != right->kind)
        return is_open(left);
    if (left->kind == CEL_TYPE)
        return true;
    EACH_PARAMETER(i, left)
    if (!says_no_more(left->parameters[i], right->parameters[i]))
        return false;
    return left->kind != CEL_RECORD || left == right;
}

const cel_type *cel_type_wider(const cel_type *left, const cel_type *right)
{
    return says_no_more(left, right) ? left : right;
}

static bool mentions(const cel_type *type, const cel_type *unknown)
{
    budget_tick(1);
    if (type == unknown || (type->solution && mentions(type->solution, unknown)))
        return true;
    EACH_PARAMETER(i, type)
    if (mentions(type->parameters[i], unknown))
        return true;
    return false;
}

/* False if the type would then contain itself. */
static bool guess(cel_solver *solver, const cel_type *unknown, const cel_type *solution)
{
    if (mentions(solution, unknown))
        return false;
    cel_type *changing = (cel_type *)unknown;
    VECTOR_PUSH(solver->arena, &solver->guesses, {changing, changing->solution});
    changing->solution = solution;
    return true;
}

static bool fit(cel_solver *solver, const cel_type *given, const cel_type *wanted);

/* A solution widens to cover each further type that fits it. */
static bool solve(cel_solver *solver, const cel_type *unknown, const cel_type *other)
{
    const cel_type *solution = unknown->solution;
    if (unknown == other || (solution && cel_types_equal(other, solution)))
        return true;
    if (!solution)
        return guess(solver, unknown, other);
    if (!fit(solver, other, solution))
        return false;
    (void)guess(solver, unknown, cel_type_wider(other, solution));
    return true;
}

static bool may_be_null(const cel_type *type)
{
    return type->kind == CEL_NULL || type->kind == CEL_DURATION || type->kind == CEL_TIMESTAMP ||
           type->kind >= CEL_OPTIONAL;
}

static bool fit(cel_solver *solver, const cel_type *given, const cel_type *wanted)
{
    budget_tick(1);
    if (wanted->kind == CEL_UNKNOWN) {
        bool was_solved = wanted->solution != NULL;
        bool fits = solve(solver, wanted, given);
        if (fits || was_solved)
            return fits;
    }
    if (given->kind == CEL_UNKNOWN)
        return solve(solver, given, wanted);
    if (given->kind == CEL_DYN || wanted->kind == CEL_DYN)
        return true;
    if (given->kind == CEL_NULL || wanted->kind == CEL_NULL)
        return wanted->kind != CEL_UNKNOWN && may_be_null(given) && may_be_null(wanted);
    if (given->kind != wanted->kind || given->kind == CEL_TYPE)
        return given->kind == wanted->kind;
    EACH_PARAMETER(i, given)
    if (!fit(solver, given->parameters[i], wanted->parameters[i]))
        return false;
    return given->kind != CEL_RECORD || given == wanted;
}

bool cel_types_fit(cel_solver *solver, const cel_type *const *given, const cel_type *const *wanted,
                   size_t count)
{
    solver->guesses.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (fit(solver, given[i], wanted[i]))
            continue;
        while (solver->guesses.count) {
            cel_guess wrong = solver->guesses.items[--solver->guesses.count];
            wrong.unknown->solution = wrong.earlier;
        }
        return false;
    }
    return true;
}

static const cel_type *with_parameters(rego_arena *arena, const cel_type *type, const cel_type *parameters[2])
{
    bool is_same = parameters[0] == type->parameters[0] && parameters[1] == type->parameters[1];
    return is_same ? type : cel_type_new(arena, type->kind, parameters[0], parameters[1]);
}

const cel_type *cel_type_solved(rego_arena *arena, const cel_type *type, bool is_final)
{
    budget_tick(1);
    while (type->solution)
        type = type->solution;
    if (type->kind == CEL_UNKNOWN)
        return is_final ? TYPE(DYN) : type;
    const cel_type *parameters[2] = {0};
    EACH_PARAMETER(i, type)
    parameters[i] = cel_type_solved(arena, type->parameters[i], is_final);
    return with_parameters(arena, type, parameters);
}

const cel_type *cel_type_instantiate(rego_arena *arena, const cel_type *type, const cel_type *unknowns[2])
{
    if (type->kind == CEL_UNKNOWN) {
        const cel_type **unknown = &unknowns[type - cel_placeholders];
        return *unknown = *unknown ? *unknown : cel_type_new(arena, CEL_UNKNOWN, NULL, NULL);
    }
    const cel_type *parameters[2] = {0};
    EACH_PARAMETER(i, type)
    parameters[i] = cel_type_instantiate(arena, type->parameters[i], unknowns);
    return with_parameters(arena, type, parameters);
}
