/* engine/cel/type.h: the types that the checker gives to expressions. A type never changes, except that an
 * unknown one may be solved while its expression is checked. */
#ifndef ENGINE_CEL_TYPE_H
#define ENGINE_CEL_TYPE_H
#include "engine/cel/value.h"

typedef struct cel_type cel_type;

typedef struct {
    const char *name;
    const cel_type *type;
} cel_field;

struct cel_type {
    cel_kind kind;
    const cel_type *parameters[2]; /* Of a list, a map, an optional or a type; the rest are NULL. */
    const char *name;              /* Of a record. */
    const cel_field *fields;       /* Of a record; they end in a NULL name. May be NULL. */
    const cel_type *solution;      /* Of an unknown type; NULL until there is one. */
};

/* By kind, for the kinds that have no parameters. */
extern const cel_type cel_simple_types[];

/* In a function's signature, these stand for any type, afresh at each call. */
extern const cel_type cel_placeholders[2];

#define TYPE(name) (&cel_simple_types[CEL_##name])
#define TYPE_A (&cel_placeholders[0])
#define TYPE_B (&cel_placeholders[1])
#define TYPE_OF(name, ...) (&(const cel_type){.kind = CEL_##name, .parameters = {__VA_ARGS__}})

/* `second` may be NULL. */
const cel_type *cel_type_new(rego_arena *arena, cel_kind kind, const cel_type *first, const cel_type *second);

/* NULL if the record has no such field. */
const cel_type *cel_field_type(const cel_type *record, rego_text name);

/* These take types with no unknowns in them. */
bool cel_types_equal(const cel_type *left, const cel_type *right);
const char *cel_type_describe(rego_arena *arena, const cel_type *type);

/* Whether the value is of that type, judging a collection by its first item, as Kubernetes does. */
bool cel_type_admits(const cel_type *type, rego_value value);

/* Solving for unknown types. Start with `{.arena = arena}`. */

typedef struct {
    cel_type *unknown;
    const cel_type *earlier;
} cel_guess;

typedef struct {
    rego_arena *arena;
    VECTOR(cel_guess) guesses; /* Kept so that a failed attempt can be taken back. */
} cel_solver;

/* Whether each of the `given` types may stand where its `wanted` one is expected. If so, unknowns are solved
 * to make it so, and if not, nothing changes. */
bool cel_types_fit(cel_solver *solver, const cel_type *const *given, const cel_type *const *wanted,
                   size_t count);

static inline bool cel_type_fits(cel_solver *solver, const cel_type *given, const cel_type *wanted)
{
    return cel_types_fit(solver, &given, &wanted, 1);
}

/* Of two types that fit, the one that says less. */
const cel_type *cel_type_wider(const cel_type *left, const cel_type *right);

/* With what is known so far. If it `is_final`, what is still unknown becomes dyn. */
const cel_type *cel_type_solved(rego_arena *arena, const cel_type *type, bool is_final);

/* With the placeholders replaced by these unknowns, which are made when they are first needed. */
const cel_type *cel_type_instantiate(rego_arena *arena, const cel_type *type, const cel_type *unknowns[2]);
#endif
