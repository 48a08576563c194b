/* Which exemptions a plan adds, changes, removes or outlasts. */
#include "engine/rollout/plan_private.h"

static const char *find_change(const plan_exemption *entry, int64_t today, int64_t then)
{
    if (!entry->before || !entry->after)
        return entry->after ? "added" : "removed";
    if (!value_equal(value_field(entry->before->resource.object, "spec"),
                     value_field(entry->after->resource.object, "spec")))
        return "changed";
    bool has_ended = exemption_has_expired(entry->before, today);
    if (has_ended == exemption_has_expired(entry->after, then))
        return NULL;
    return has_ended ? "not yet expired" : "expired";
}

static const char *find_caveat(const planning *state, const plan_exemption *entry, int64_t then)
{
    const policy_exemption *exemption = entry->after ? entry->after : entry->before;
    bool has_new_end = entry->after && (!entry->before || entry->before->end != entry->after->end);
    if (has_new_end && exemption_has_expired(entry->after, then))
        return "has expired by then";
    return exemption->users.count && !state->is_replay
               ? "is only for some users, so only --requests predicts its effect"
               : NULL;
}

void plan_gather_exemptions(const planning *state, policy_plan *plan)
{
    const exemption_vector *old = &state->sets[FROM]->parts.exemptions;
    const exemption_vector *new = &state->sets[TO]->parts.exemptions;
    int64_t today = calendar_now().seconds, then = state->where->now ? state->where->now : today;
    for (size_t i = 0, j = 0; i < old->count || j < new->count;) {
        int order = j == new->count   ? -1
                    : i == old->count ? 1
                                      : strcmp(old->items[i]->resource.name, new->items[j]->resource.name);
        plan_exemption entry = {.before = order <= 0 ? old->items[i++] : NULL,
                                .after = order >= 0 ? new->items[j++] : NULL};
        entry.change = find_change(&entry, today, then);
        entry.caveat = find_caveat(state, &entry, then);
        if (entry.change)
            VECTOR_PUSH(state->arena, &plan->exemptions, entry);
    }
}
