#include "engine/policy/mutator.h"

enum { CONFLICTS_NAMED = 10 };

unsigned mutator_operations(const policy_mutator *mutator, group_version_kind type)
{
    unsigned operations = mutator->apply_to.count ? 0 : OPERATION_CREATE | OPERATION_UPDATE;
    VECTOR_EACH(target, &mutator->apply_to)
        if (expansion_target_has(&target->types, type))
            operations |= target->operations;
    return operations;
}

int mutator_compare(const policy_mutator *left, const policy_mutator *right)
{
    int order = strcmp(left->resource.kind_name, right->resource.kind_name);
    return order ? order : strcmp(left->resource.name, right->resource.name);
}

rego_text mutator_added_label(const policy_mutator *mutator)
{
    const location_step *steps = mutator->location.items;
    bool is_label = mutator->location.count == 3 && value_is_text(steps[0].name, "metadata") &&
                    value_is_text(steps[1].name, "labels");
    return is_label ? value_text(steps[2].name) : TEXT("");
}

bool mutator_tells_namespaces_apart(const policy_mutator *mutator)
{
    return scope_tells_namespaces_apart(&mutator->scope) || mutator->source == FROM_NAMESPACE;
}

/* Conflicts. Each field of each type gathers the shapes that the locations through it imply. */

typedef struct {
    rego_text shape; /* The first that was implied. */
    bool is_disputed;
    VECTOR(size_t) parties;
} field_claims;

typedef struct {
    rego_arena *arena;
    rego_table fields; /* By type and path. */
    VECTOR(field_claims *) in_order;
    rego_buffer key;
} conflict_search;

/* Empty if the field at that step may be anything. */
static rego_text implied_shape(rego_arena *arena, const policy_mutator *mutator, size_t depth)
{
    if (depth + 1 < mutator->location.count) {
        const location_step *next = &mutator->location.items[depth + 1];
        return next->kind == STEP_FIELD
                   ? TEXT("map")
                   : text_of(arena_format(arena, "list by %.*s", TEXT_ARGUMENTS(value_text(next->name))));
    }
    if (mutator->write == WRITE_MERGE || mutator->write == WRITE_PRUNE)
        return TEXT("set");
    return mutator->write == WRITE_IMAGE || mutator->source == FROM_PROVIDER ? TEXT("string") : TEXT("");
}

/* The search's key holds the type. */
static void claim_fields(conflict_search *search, const policy_mutator *mutator, size_t party)
{
    for (size_t depth = 0; depth < mutator->location.count; depth++) {
        const location_step *step = &mutator->location.items[depth];
        rego_text shape = step->kind == STEP_FIELD ? implied_shape(search->arena, mutator, depth) : TEXT("");
        if (!shape.length)
            continue;
        json_write_string(&search->key, value_text(step->name), false);
        void **slot = table_slot(&search->fields, buffer_text(&search->key));
        if (!*slot) {
            *slot = arena_copy(search->arena, &(field_claims){.shape = shape}, 1, sizeof(field_claims));
            VECTOR_PUSH(search->arena, &search->in_order, *slot);
        }
        field_claims *claims = *slot;
        claims->is_disputed |= !text_equal(claims->shape, shape);
        if (!claims->parties.count || claims->parties.items[claims->parties.count - 1] != party)
            VECTOR_PUSH(search->arena, &claims->parties, party);
    }
}

static void claim_types(conflict_search *search, const expansion_target *types, const policy_mutator *mutator,
                        size_t party)
{
    VECTOR_EACH(group, &types->groups)
        VECTOR_EACH(version, &types->versions)
            VECTOR_EACH(kind, &types->kinds) {
                budget_tick(mutator->location.count);
                search->key.length = 0;
                buffer_format(&search->key, "%.*s/%.*s/%.*s", TEXT_ARGUMENTS(*group),
                              TEXT_ARGUMENTS(*version), TEXT_ARGUMENTS(*kind));
                claim_fields(search, mutator, party);
            }
}

static const char *describe_conflict(rego_arena *arena, const mutator_vector *mutators,
                                     const field_claims *claims)
{
    rego_buffer names = {.arena = arena};
    for (size_t i = 0; i < size_min(claims->parties.count, CONFLICTS_NAMED); i++) {
        const policy_resource *party = &mutators->items[claims->parties.items[i]]->resource;
        buffer_format(&names, "%s%s.%s /%s", i ? "," : "", party->kind_name, party->kind->group, party->name);
    }
    return arena_format(arena, MUTATOR_CONFLICT ": [%s%s]", buffer_string(&names),
                        claims->parties.count > CONFLICTS_NAMED ? ",..." : "");
}

const char **mutators_find_conflicts(rego_arena *arena, const mutator_vector *mutators)
{
    SCRATCH_ARENA(scratch);
    conflict_search search = {.arena = scratch, .fields.arena = scratch, .key.arena = scratch};
    for (size_t i = 0; i < mutators->count; i++)
        VECTOR_EACH(target, &mutators->items[i]->apply_to)
            claim_types(&search, &target->types, mutators->items[i], i);
    const char **errors = ARENA_ZEROED(arena, const char *, mutators->count);
    VECTOR_EACH(claims, &search.in_order) {
        const char *error = (*claims)->is_disputed ? describe_conflict(arena, mutators, *claims) : NULL;
        VECTOR_EACH(party, &(*claims)->parties)
            errors[*party] = errors[*party] ? errors[*party] : error;
    }
    return errors;
}
