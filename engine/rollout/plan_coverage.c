/* The namespaces in which each rule could be enforced, and those in which it no longer denies. It goes by
 * namespace, so that a rule for one tenant is not tried on all the others. */
#include "engine/rollout/plan_private.h"

/* One set's rules, as far as they concern namespaces. */
typedef struct {
    const policy_set *set;
    rule_scope *scopes;
    const scope_index *index;
} set_coverage;

static set_coverage start_coverage(rego_arena *arena, const policy_set *set)
{
    size_t count = set->parts.rules.count;
    rule_scope *scopes = ARENA_ARRAY(arena, rule_scope, count);
    for (size_t i = 0; i < count; i++) {
        const rule_scope *match = &set->parts.rules.items[i]->scope;
        scopes[i] = (rule_scope){.namespaces = match->namespaces,
                                 .excluded_namespaces = match->excluded_namespaces,
                                 .namespace_labels = match->namespace_labels};
    }
    return (set_coverage){set, scopes, scope_index_new(arena, scopes, count)};
}

/* The indexes of the rules that can match something there at the webhook. */
static position_vector find_covering(const planning *state, const set_coverage *coverage, rego_arena *arena,
                                     rego_text name)
{
    const policy_parts *parts = &coverage->set->parts;
    match_facts facts = {.in_namespace = true,
                         .namespace_name = name,
                         .namespace_known = true,
                         .namespace_labels = *(const rego_value *)table_get(&state->namespaces, name)};
    bool is_sent = !plan_namespace_is_exempt(&state->namespaces, name) &&
                   !config_excludes(parts->config, PROCESS_WEBHOOK, name);
    scope_offer offer = scope_index_offer(coverage->index, parts->rules.count, arena, &facts, 1);
    position_vector covering = {0};
    for (size_t i = 0; i < offer.count; i++) {
        size_t index = offer_at(offer, i);
        if ((is_sent || rule_is_native(parts->rules.items[index])) &&
            scope_test_beyond_kind(&coverage->scopes[index], &facts) == MATCH_HIT)
            VECTOR_PUSH(arena, &covering, (uint32_t)index);
    }
    return covering;
}

static bool denies(const policy_rule *rule)
{
    return rule && (rule->actions[POINT_ADMISSION] & ACTION_DENY);
}

static bool has_kin(const rule_vector *rules, const policy_rule *rule)
{
    VECTOR_EACH(other, rules)
        if (rule_is_akin(*other, rule))
            return true;
    return false;
}

/* Of the rules that deny there, enough to have one that is akin to whatever any of them is akin to. */
static rule_vector find_denying(rego_arena *arena, const policy_set *set, const position_vector *covering)
{
    rule_vector denying = {0};
    VECTOR_EACH(index, covering) {
        const policy_rule *rule = set->parts.rules.items[*index];
        const policy_rule *last = denying.count ? denying.items[denying.count - 1] : NULL;
        if (denies(rule) &&
            !(last && last->owner->parent == rule->owner->parent && !strcmp(last->kind, rule->kind)))
            VECTOR_PUSH(arena, &denying, rule);
    }
    return denying;
}

static void add_keys(rego_arena *arena, value_vector *keys, const rego_table *table)
{
    TABLE_EACH(entry, table)
        VECTOR_PUSH(arena, keys, value_string(entry->key));
}

/* Where the new rule with this index met something. None if it is not about what lives in namespaces. */
static value_vector find_surveyed(const planning *state, rego_arena *arena, size_t index)
{
    value_vector names = {0};
    for (size_t i = 0; i < state->worker_count; i++) {
        add_keys(arena, &names, &state->workers[i].surveys[index].clean);
        add_keys(arena, &names, &state->workers[i].surveys[index].violating);
    }
    return names;
}

static void sort_namespaces(const planning *state, rego_arena *scratch, size_t index, value_vector names,
                            plan_rule *entry)
{
    rego_value all = value_set(scratch, names.items, names.count);
    for (size_t i = 0; i < all.length; i++) {
        rego_text name = value_text(all.items[i]);
        bool is_violating = false;
        for (size_t worker = 0; worker < state->worker_count; worker++)
            is_violating |= table_get(&state->workers[worker].surveys[index].violating, name) != NULL;
        text_vector *list = is_violating ? &entry->violating : &entry->clean;
        VECTOR_PUSH(state->arena, list, name);
    }
}

/* For each of that set's rules, its entry in the plan. */
static plan_rule **list_entries(rego_arena *arena, const policy_plan *plan, size_t set_index)
{
    plan_rule **entries = ARENA_ARRAY(arena, plan_rule *, plan->rules.count), **next = entries;
    VECTOR_EACH(entry, &plan->rules)
        if (set_index == FROM ? entry->before : entry->after)
            *next++ = entry;
    return entries;
}

void plan_gather_coverage(const planning *state, policy_plan *plan)
{
    SCRATCH_ARENA(scratch);
    size_t new_count = state->sets[TO]->parts.rules.count;
    plan_rule **old_entries = list_entries(scratch, plan, FROM),
              **new_entries = list_entries(scratch, plan, TO);
    value_vector *listed = ARENA_ZEROED(scratch, value_vector, new_count);
    for (size_t i = 0; i < new_count && !plan->gaps.count && !state->is_replay; i++)
        listed[i] = find_surveyed(state, scratch, i);
    set_coverage old = start_coverage(scratch, state->sets[FROM]);
    set_coverage new = start_coverage(scratch, state->sets[TO]);
    value_vector names = {0};
    add_keys(scratch, &names, &state->namespaces);
    value_sort(scratch, names.items, names.count);
    VECTOR_EACH(name, &names) {
        SCRATCH_ARENA(own);
        position_vector before = find_covering(state, &old, own, value_text(*name));
        position_vector after = find_covering(state, &new, own, value_text(*name));
        VECTOR_EACH(index, &after)
            if (listed[*index].count)
                VECTOR_PUSH(scratch, &listed[*index], *name);
        rule_vector denying = find_denying(own, new.set, &after);
        VECTOR_EACH(index, &before) {
            plan_rule *entry = old_entries[*index];
            if (denies(entry->before) && denies(entry->after) && !has_kin(&denying, entry->before))
                VECTOR_PUSH(state->arena, &entry->abandoned, value_text(*name));
        }
    }
    for (size_t i = 0; i < new_count; i++)
        sort_namespaces(state, scratch, i, listed[i], new_entries[i]);
}
