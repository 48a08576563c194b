/* What a change of mutators would do to the objects. */
#include "engine/rollout/plan_private.h"

enum { SHOWN_BYTES = 200 };

static rego_text show(rego_arena *arena, const value_vector *values, size_t index)
{
    if (index >= values->count || !value_is_defined(values->items[index]))
        return TEXT("(absent)");
    rego_value masked = secrets_mask(&(rego_secrets){.arena = arena}, values->items[index]);
    return utf8_shorten(arena, json_encode(arena, masked), SHOWN_BYTES);
}

/* Empty if they agree. Under a `*`, it is the first difference. */
static rego_text describe_difference(rego_arena *arena, const object_location *location, rego_value old,
                                     rego_value new)
{
    value_vector before = {0}, after = {0};
    location_read(arena, location, old, &before);
    location_read(arena, location, new, &after);
    size_t index = 0;
    while (index < size_min(before.count, after.count) &&
           value_equal(before.items[index], after.items[index]))
        index++;
    if (index == size_max(before.count, after.count))
        return TEXT("");
    rego_buffer text = {.arena = arena};
    location_write(&text, location, location->count);
    rego_text was = show(arena, &before, index), is = show(arena, &after, index);
    buffer_format(&text, ": %.*s -> %.*s", TEXT_ARGUMENTS(was), TEXT_ARGUMENTS(is));
    return buffer_text(&text);
}

static bool has_step(const mutation_result *result)
{
    return result && result->steps.count;
}

plan_changes plan_compare_mutations(rego_arena *arena, const mutation_result *old, const mutation_result *new,
                                    bool show_secrets)
{
    plan_changes changes = {0};
    if (!has_step(old) && !has_step(new))
        return changes;
    rego_value untouched = (has_step(old) ? old : new)->steps.items[0].before;
    rego_value before = has_step(old) ? old->object : untouched,
               after = has_step(new) ? new->object : untouched;
    if (!show_secrets && type_is_secret(object_type(untouched))) {
        before = secret_mark(arena, before, NULL);
        after = secret_mark(arena, after, NULL);
    }
    rego_table seen = {.arena = arena};
    const mutation_result *results[] = {new, old};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        for (size_t j = 0; results[i] && j < results[i]->steps.count; j++) {
            const policy_mutator *mutator = results[i]->steps.items[j].mutator;
            rego_text message = describe_difference(arena, &mutator->location, before, after);
            void **slot =
                table_slot(&seen, text_of(arena_format(arena, "%s %.*s", mutator_title(arena, mutator),
                                                       TEXT_ARGUMENTS(message))));
            if (message.length && !*slot)
                VECTOR_PUSH(arena, &changes,
                            {mutator->resource.kind_name, mutator->resource.name, .message = message});
            *slot = arena;
        }
    }
    return changes;
}

static const char *find_caveat(rego_arena *arena, const rego_table *with_changes, const plan_mutator *entry,
                               bool is_replay)
{
    if (table_get(with_changes, text_of(mutator_title(arena, entry->after ? entry->after : entry->before))))
        return NULL;
    if (is_replay)
        return entry->before ? "changes no request, but a log's objects already have what it wrote"
                             : "changes no request that was replayed";
    return entry->before
               ? "changes no object, but stored ones already have what it wrote: plan against manifests too"
               : "changes no existing object";
}

void plan_gather_mutators(rego_arena *arena, policy_plan *plan, const policy_set *from, const policy_set *to)
{
    const mutator_vector *old = &from->parts.mutators, *new = &to->parts.mutators;
    plan->has_mutators = old->count || new->count;
    rego_table with_changes = {.arena = arena};
    VECTOR_EACH(change, &plan->changes[PLAN_MUTATED])
        if (change == plan->changes[PLAN_MUTATED].items ||
            plan_kinship_of(change - 1, change) == SHARES_NOTHING)
            *table_slot(&with_changes, text_of(arena_format(arena, "%s/%s", change->kind, change->name))) =
                plan;
    for (size_t i = 0, j = 0; i < old->count || j < new->count;) {
        int order = j == new->count   ? -1
                    : i == old->count ? 1
                                      : mutator_compare(old->items[i], new->items[j]);
        plan_mutator entry = {order <= 0 ? old->items[i++] : NULL, order >= 0 ? new->items[j++] : NULL, NULL};
        if (!order && mutator_acts_like(entry.before, entry.after))
            continue;
        entry.caveat = find_caveat(arena, &with_changes, &entry, plan->replay != NULL);
        VECTOR_PUSH(arena, &plan->mutators, entry);
    }
}
