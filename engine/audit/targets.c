#include "engine/audit/targets.h"

#include "engine/object/owner.h"

static bool reaches_any(const policy_set *set, const policy_kind *kind, enforcement_point point,
                        group_version_kind type)
{
    VECTOR_EACH(index, &kind->rules) {
        const policy_rule *rule = set->parts.rules.items[*index];
        if (rule->actions[point] && policy_set_reaches(set, rule, type))
            return true;
    }
    return false;
}

bool targets_include_type(const policy_set *set, enforcement_point point, group_version_kind type)
{
    const policy_kind *kind = policy_set_kind(set, type.kind);
    if (reaches_any(set, kind, point, type))
        return true;
    VECTOR_EACH(expansion, &set->parts.expansions)
        if (kind->expands &&
            reaches_any(set, policy_set_kind(set, (*expansion)->generated.kind), point, type))
            return true;
    if (point != POINT_ADMISSION)
        return false;
    VECTOR_EACH(mutator, &kind->mutators)
        if ((mutator_operations(*mutator, type) & OPERATION_CREATE) &&
            scope_has_kind(&(*mutator)->scope, type.group, type.kind))
            return true;
    return false;
}

bool targets_include_resource(const policy_set *set, enforcement_point point, const kube_resource *resource)
{
    return resource->preferred && (resource->verbs & KUBE_CAN_LIST) &&
           targets_include_type(set, point, target_type_of(resource));
}

bool targets_include_group_by(const policy_set *set, const policy_rule *rule, rego_text group)
{
    VECTOR_EACH(entry, &rule->scope.kinds)
        if (!entry->groups.count || texts_include(&entry->groups, group))
            return true;
    VECTOR_EACH(expansion, &set->parts.expansions)
        VECTOR_EACH(target, &(*expansion)->apply_to)
            if (texts_include(&target->groups, group) &&
                policy_set_reaches(set, rule, (*expansion)->generated))
                return true;
    return !rule->scope.kinds.count;
}

bool targets_include_group(const policy_set *set, enforcement_point point, rego_text group)
{
    VECTOR_EACH(rule, &set->parts.rules)
        if ((*rule)->actions[point] && targets_include_group_by(set, *rule, group))
            return true;
    return false;
}

report_gap target_discovery_gap(rego_arena *arena, const kube_discovery_gap *gap)
{
    return (report_gap){arena_format(arena, "the API %s/%s", gap->group, gap->version), gap->error};
}

rego_paths *target_paths(rego_arena *arena, rego_paths *into, const policy_set *set, rego_text kind)
{
    into = paths_merge(arena, into, policy_set_kind(set, kind)->object_paths);
    return owner_paths(arena, paths_add(arena, into, "metadata.uid"));
}

const char *target_resource_name(rego_arena *arena, const kube_resource *resource)
{
    return arena_format(arena, "%s%s%s", resource->name, *resource->group ? "." : "", resource->group);
}
