/* Recognises the scans of the base document, and emits what narrows those that are joins. See
 * join_private.h. */
#include "rego/compile/join_private.h"
#include "rego/compile/lower_private.h"

enum { MOST_COPIES_FOR_A_SCAN = 4000 };

/* The side of the step that could be a stage of a scan, or NULL. `from` is the variable that it must start
 * from, or NULL for `data`. */
static const core_term *stage_in(const core_step *step, const core_variable *from)
{
    if (step->negated || (step->kind != STEP_UNIFY && step->kind != STEP_TEST) ||
        step->left->kind == TERM_COMPREHENSION)
        return NULL;
    const core_term *sides[] = {step->left, step->right};
    for (size_t i = 0; i < COUNT_OF(sides) && sides[i]; i++) {
        bool is_stage = sides[i]->kind == (from ? TERM_REFERENCE : TERM_DATA) && sides[i]->variable == from;
        VECTOR_EACH(key, &sides[i]->items)
            is_stage &= (*key)->kind != TERM_COLLECTION;
        if (is_stage)
            return sides[i];
    }
    return NULL;
}

static const core_term *first_stage_in(const lowerer *l, const core_step *step)
{
    const core_term *reference = stage_in(step, NULL);
    bool is_stored = reference && reference->items.count &&
                     reference->items.items[0]->kind == TERM_CONSTANT &&
                     !node_child(l->c->root, reference->items.items[0]->value, NULL);
    return is_stored && may_start_scan(step, reference) ? reference : NULL;
}

/* The stage that is the only use of what `last` binds, or one with no reference. */
static scan_stage next_stage(const program_outline *outline, const step_place *place, scan_stage last)
{
    const core_step *step = place->body->items[last.index];
    const core_term *name = last.reference == step->left ? step->right : step->left;
    if (!name || name->kind != TERM_VARIABLE || !step_binds(step, name->variable) ||
        definition_mentions(place->definition, name->variable) != 2)
        return (scan_stage){0};
    for (size_t i = last.index + 1; i < place->body->count; i++) {
        core_step *later = place->body->items[i];
        if (step_mentions(later, name->variable))
            return (scan_stage){i, stage_in(later, name->variable)};
        /* No sentinel would run for a branch that has no object. */
        if (step_effects(outline, later) & MAY_CONFLICT)
            break;
    }
    return (scan_stage){0};
}

static rego_value path_of(rego_arena *arena, const scan_stages *stages)
{
    value_vector path = {0};
    VECTOR_EACH(stage, stages)
        VECTOR_EACH(key, &stage->reference->items)
            VECTOR_PUSH(arena, &path,
                        (*key)->kind == TERM_CONSTANT && (*key)->value.kind == VALUE_STRING
                            ? value_copy(arena, (*key)->value)
                            : value_null());
    return value_array(path.items, path.count);
}

/* Up to the last that loops, so there may be none. */
static scan_stages find_stages(const program_outline *outline, const step_place *place,
                               const core_term *first)
{
    scan_stages stages = {0};
    size_t count = 0;
    for (scan_stage stage = {place->index, first}; stage.reference;
         stage = next_stage(outline, place, stage)) {
        VECTOR_PUSH(outline->c->arena, &stages, stage);
        VECTOR_EACH(key, &stage.reference->items)
            count = key_loops(place->body->items[stage.index], *key) ? stages.count : count;
    }
    stages.count = count;
    return stages;
}

static uint32_t add_join_function(lowerer *l, const join_definitions *definitions, core_terms parameters)
{
    node_rule *rules = ARENA_ZEROED(l->c->arena, node_rule, definitions->count);
    for (size_t i = 0; i < definitions->count; i++) {
        rules[i].definition = definitions->items[i];
        rules[i].definition->parameters = parameters;
    }
    program_function function = {.arity = (uint32_t)parameters.count, .is_root = true, .serves_join = true};
    return add_function(l, function, (function_plan){.rules = rules, .rule_count = definitions->count});
}

static const step_place *find_place(const program_outline *outline, const core_step *step)
{
    const step_place *const *place = outline->places.items;
    for (; place_step(*place) != step; place++)
        budget_tick(1);
    return *place;
}

void lower_join(lowerer *l, const core_step *step)
{
    const core_term *reference = l->plans_joins ? first_stage_in(l, step) : NULL;
    if (!reference)
        return;
    if (!l->outline)
        l->outline = outline_new(l->c, l->entries);
    const step_place *place = find_place(l->outline, step);
    scan_stages stages = find_stages(l->outline, place, reference);
    if (!stages.count)
        return;

    size_t allowance = size_min(l->outline->copies_left, MOST_COPIES_FOR_A_SCAN);
    join_search search = {.outline = l->outline, .c = l->c, .copies_left = allowance};
    join_plans plans = search_joins(&search, place, &stages);
    l->outline->copies_left -= allowance - search.copies_left;

    join_site site = {0};
    for (const join_plan *plan = plans.items; plan != plans.items + plans.count; plan++) {
        if (!plan->has_test)
            continue;
        uint32_t keys = add_join_function(l, &plan->keys, (core_terms){0});
        uint32_t probe = add_join_function(l, &plan->probes, search.parameters);
        VECTOR_PUSH(l->c->lasting, &site.joins, {keys, probe, plan->has_claims});
    }
    if (!site.joins.count)
        return;
    site.path = path_of(l->c->lasting, &stages);
    register_list arguments = lower_terms(l, &search.arguments);
    instruction narrow = {.op = OP_NARROW, .joins = arena_copy(l->c->lasting, &site, 1, sizeof site)};
    l->narrowed_base = emit_with_list(l, narrow, arguments.items, arguments.count);
    l->narrowed_scan = reference;
}
