#include "engine/audit/staleness.h"

/* Leaves out the members that the two share, so that each rule's paths meet only what has changed. */
static inventory_change drop_shared(rego_arena *arena, rego_value before, rego_value after)
{
    if (before.kind != VALUE_OBJECT || after.kind != VALUE_OBJECT)
        return (inventory_change){before, after};
    member_vector olds = {0}, news = {0};
    for (size_t left = 0, right = 0; left < before.length || right < after.length;) {
        int order = left == before.length ? 1 : -1;
        if (left < before.length && right < after.length)
            order = value_compare(before.members[left].key, after.members[right].key);
        rego_member old = order <= 0 ? before.members[left++] : (rego_member){0};
        rego_member new = order >= 0 ? after.members[right++] : (rego_member){0};
        if (value_identical(old.value, new.value))
            continue;
        inventory_change inner = drop_shared(arena, old.value, new.value);
        if (order <= 0)
            VECTOR_PUSH(arena, &olds, {old.key, inner.before});
        if (order >= 0)
            VECTOR_PUSH(arena, &news, {new.key, inner.after});
    }
    return (inventory_change){value_sorted_object(olds.items, olds.count),
                              value_sorted_object(news.items, news.count)};
}

inventory_change staleness_find_change(rego_arena *arena, audit_basis before, audit_basis after)
{
    return drop_shared(arena, value_field(inventory_data(before.inventory), "inventory"),
                       value_field(inventory_data(after.inventory), "inventory"));
}

/* It may give a false positive, never a false negative. */
static bool differs_within(const rego_paths *paths, rego_value before, rego_value after)
{
    if (!paths || value_identical(before, after))
        return false;
    if (before.kind != VALUE_OBJECT || after.kind != VALUE_OBJECT)
        return !value_equal(before, after);
    for (size_t i = 0; i < before.length; i++) {
        rego_member old = before.members[i];
        if (differs_within(paths_member(paths, value_text(old.key)), old.value, value_get(after, old.key)))
            return true;
    }
    for (size_t i = 0; i < after.length; i++) {
        rego_value key = after.members[i].key;
        if (paths_member(paths, value_text(key)) && !value_is_defined(value_get(before, key)))
            return true;
    }
    return false;
}

static bool differ(const policy_resource *before, const policy_resource *after)
{
    return before != after &&
           !value_equal(value_field(before->object, "spec"), value_field(after->object, "spec"));
}

/* Mutators reach an audit only through what is expanded. */
static bool mutators_differ(const policy_parts *old, const policy_parts *new)
{
    bool differs = old->mutators.count != new->mutators.count;
    for (size_t i = 0; !differs && i < old->mutators.count; i++)
        differs = old->mutators.items[i] != new->mutators.items[i];
    return differs && new->expansions.count;
}

static bool providers_differ(const policy_set *before, const policy_set *after)
{
    bool differs = before->parts.providers.count != after->parts.providers.count;
    VECTOR_EACH(provider, &before->parts.providers)
        differs |= policy_set_provider(after, text_of((*provider)->resource.name)) != *provider;
    return differs && after->asks_providers;
}

bool staleness_is_total(const policy_set *before, const policy_set *after)
{
    const policy_parts *old = &before->parts;
    const policy_parts *new = &after->parts;
    if (mutators_differ(old, new) || providers_differ(before, after) || !old->config != !new->config ||
        old->expansions.count != new->expansions.count ||
        (old->config && differ(&old->config->resource, &new->config->resource)))
        return true;
    for (size_t i = 0; i < old->expansions.count; i++) {
        const policy_resource *left = &old->expansions.items[i]->resource;
        const policy_resource *right = &new->expansions.items[i]->resource;
        if (strcmp(left->name, right->name) != 0 || differ(left, right))
            return true;
    }
    return false;
}

bool staleness_spares(const policy_set *set, const policy_rule *rule)
{
    return policy_set_rule(set, rule->kind, rule->name) == rule;
}

bool staleness_of_gap(audit_basis before, audit_basis after, const policy_rule *rule)
{
    return !text_equal(inventory_gap(before.inventory, rule), inventory_gap(after.inventory, rule));
}

static unsigned staleness_of_exemptions(audit_basis before, audit_basis after, const policy_rule *rule)
{
    if (!before.set->exempted && !after.set->exempted)
        return 0;
    const exemption_index *old = policy_set_exemptions(before.set, policy_set_rule_index(before.set, rule));
    const exemption_index *new = policy_set_exemptions(after.set, policy_set_rule_index(after.set, rule));
    if (!old || !new)
        return old || new ? CAUSE_EXEMPTION : 0;
    bool differs = old->all.count != new->all.count;
    for (size_t i = 0; !differs && i < old->all.count; i++) {
        const policy_exemption *each = old->all.items[i];
        differs = each != new->all.items[i] ||
                  exemption_has_expired(each, before.now) != exemption_has_expired(each, after.now);
    }
    return (differs ? CAUSE_EXEMPTION : 0) | (new->selects_namespaces ? CAUSE_NAMESPACE_LABELS : 0);
}

unsigned staleness_of_rule(audit_basis before, audit_basis after, inventory_change change,
                           const policy_rule *rule)
{
    if (!rule->actions[POINT_AUDIT])
        return 0;
    if (before.set != after.set && !staleness_spares(before.set, rule))
        return CAUSE_RULE;
    unsigned causes = rule->reads.namespace_object ? CAUSE_NAMESPACE : 0;
    causes |= staleness_of_exemptions(before, after, rule);
    if (value_is_defined(rule->scope.namespace_labels.written) ||
        (after.set->mutates_by_namespace && after.set->parts.expansions.count))
        causes |= CAUSE_NAMESPACE_LABELS;
    if (staleness_of_gap(before, after, rule) ||
        differs_within(rule->reads.inventory, change.before, change.after))
        causes |= CAUSE_INVENTORY;
    return causes;
}

unsigned staleness_of_namespace(audit_basis before, audit_basis after, rego_text name)
{
    rego_value old = inventory_namespace(before.inventory, name);
    rego_value new = inventory_namespace(after.inventory, name);
    if (value_identical(old, new) || value_equal(old, new))
        return 0;
    bool same_labels = value_is_defined(old) == value_is_defined(new) &&
                       value_equal(value_at(old, "metadata.labels"), value_at(new, "metadata.labels"));
    return same_labels ? CAUSE_NAMESPACE : CAUSE_NAMESPACE | CAUSE_NAMESPACE_LABELS;
}
