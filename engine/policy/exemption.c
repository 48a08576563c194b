#include "engine/policy/exemption.h"

/* Matching. */

bool exempted_policy_names(const exempted_policy *policy, const policy_rule *rule)
{
    const policy_resource *owner = rule->owner;
    if (!rule_can_be_exempted(rule) || !text_is(policy->kind, owner->kind_name) ||
        !text_is(policy->name, owner->name))
        return false;
    rego_text home = owner->kind->is_namespaced ? object_metadata(owner->object, "namespace") : TEXT("");
    return (!home.length || text_equal(home, policy->namespace_name)) &&
           (!policy->rule.length || !rule_part(rule).length || text_equal(policy->rule, rule_part(rule)));
}

/* A namespaced policy sees only its own namespace, so the object says where the policy is, even when the
 * policy's file does not. */
static bool names_violation(const exempted_policy *policy, const exemption_case *violation)
{
    if (policy->namespace_name.length &&
        (violation->is_unplaced || !text_equal(policy->namespace_name, violation->facts.namespace_name)))
        return false;
    return !policy->rule.length || rule_part(violation->rule).length ||
           texts_include(&policy->forms, value_text(value_field(violation->details, "rule")));
}

static match_result test_scope(const rule_scope *scope, const exemption_case *violation)
{
    const match_facts *facts = &violation->facts;
    bool names_namespaces = scope->namespaces.count || scope->excluded_namespaces.count ||
                            value_is_defined(scope->namespace_labels.written);
    if (names_namespaces && !facts->in_namespace)
        return MISS_SCOPE;
    if (violation->is_unplaced && scope_tells_namespaces_apart(scope))
        return MISS_NAMESPACES;
    if (facts->labels_unknown && scope->labels.terms.count)
        return MISS_LABEL_SELECTOR;
    return scope_test(scope, facts);
}

/* The index. */

enum { MOST_CROSSED = 16 };

static void add_entry(rego_arena *arena, exemption_index *index, exemption_entry entry)
{
    const policy_exemption *exemption = entry.exemption;
    if (!index->all.count || index->all.items[index->all.count - 1] != exemption)
        VECTOR_PUSH(arena, &index->all, exemption);
    index->selects_namespaces |= value_is_defined(exemption->scope.namespace_labels.written);
    VECTOR_PUSH(arena, &index->entries, entry);
}

static size_t count_values(const label_selector *selector)
{
    size_t count = 0;
    VECTOR_EACH(term, &selector->terms)
        count += term->values.count;
    return count;
}

/* An exemption is in the index of each of its policies. With many of those, its long lists are left out, so
 * that the indexes do not grow with the product. */
static rule_scope scope_to_file(const policy_exemption *exemption)
{
    rule_scope scope = exemption->scope;
    if (exemption->policies.count <= MOST_CROSSED)
        return scope;
    if (scope.namespaces.count + count_values(&scope.namespace_labels) > MOST_CROSSED)
        scope = scope_in_any_namespace(scope);
    if (count_values(&scope.labels) > MOST_CROSSED)
        scope.labels = (label_selector){0};
    return scope;
}

static void index_scopes(rego_arena *arena, exemption_index *index)
{
    SCRATCH_ARENA(scratch);
    rule_scope *scopes = ARENA_ARRAY(scratch, rule_scope, index->entries.count);
    for (size_t i = 0; i < index->entries.count; i++)
        scopes[i] = scope_to_file(index->entries.items[i].exemption);
    index->scopes = scope_index_new(arena, scopes, index->entries.count);
}

const exemption_index **exemptions_index(rego_arena *arena, const exemption_vector *exemptions,
                                         const rule_vector *rules)
{
    SCRATCH_ARENA(scratch);
    rego_table by_owner = {.arena = scratch};
    for (size_t i = 0; i < rules->count; i++) {
        void **slot = table_slot(&by_owner, text_of(rules->items[i]->owner->name));
        position_vector *positions = *slot = *slot ? *slot : ARENA_NEW(scratch, position_vector);
        VECTOR_PUSH(scratch, positions, (uint32_t)i);
    }
    exemption_index **indexes = ARENA_ZEROED(arena, exemption_index *, rules->count);
    VECTOR_EACH(exemption, exemptions) {
        VECTOR_EACH(policy, &(*exemption)->policies) {
            const position_vector *positions = table_get(&by_owner, policy->name);
            for (size_t i = 0; positions && i < positions->count; i++) {
                size_t at = positions->items[i];
                if (!exempted_policy_names(policy, rules->items[at]))
                    continue;
                indexes[at] = indexes[at] ? indexes[at] : ARENA_NEW(arena, exemption_index);
                add_entry(arena, indexes[at], (exemption_entry){*exemption, policy});
            }
        }
    }
    for (size_t i = 0; i < rules->count; i++)
        if (indexes[i])
            index_scopes(arena, indexes[i]);
    return (const exemption_index **)indexes;
}

static bool outlasts(const policy_exemption *exemption, const policy_exemption *other)
{
    if (!other || exemption->end != other->end)
        return !other || exemption->end > other->end;
    return strcmp(exemption->resource.name, other->resource.name) < 0;
}

static void consider(exemption_entry entry, const exemption_case *violation, int64_t now,
                     exemption_choice *choice)
{
    const policy_exemption *exemption = entry.exemption;
    bool has_expired = exemption_has_expired(exemption, now);
    const policy_exemption **best = has_expired ? &choice->expired : &choice->covering;
    if (!outlasts(exemption, *best) || !names_violation(entry.policy, violation))
        return;
    if (exemption->users.count &&
        !(violation->user.length && match_any_glob(&exemption->users, violation->user)))
        return;
    match_result result = test_scope(&exemption->scope, violation);
    choice->needs_namespace |= result == MATCH_NEEDS_NAMESPACE && !has_expired;
    if (result == MATCH_HIT)
        *best = exemption;
}

exemption_choice exemptions_choose(const exemption_index *index, rego_arena *arena,
                                   const exemption_case *violation, int64_t now)
{
    exemption_choice choice = {0};
    arena_mark start = arena_save(arena);
    scope_offer offer = scope_index_offer(index->scopes, index->entries.count, arena, &violation->facts, 1);
    for (size_t i = 0; i < offer.count; i++)
        consider(index->entries.items[offer_at(offer, i)], violation, now, &choice);
    arena_rewind(arena, start);
    return choice;
}
