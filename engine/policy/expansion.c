/* A set's expansions form a graph. Each is an edge from the kinds that it applies to, to the kind that it
 * generates. */
#include "engine/policy/expansion.h"

#include "engine/object/workloads.h"
#include "engine/policy/set_private.h"

bool expansion_target_has(const expansion_target *target, group_version_kind type)
{
    return texts_include(&target->kinds, type.kind) && texts_include(&target->groups, type.group) &&
           (!type.version.length || texts_include(&target->versions, type.version));
}

bool expansion_applies(const policy_expansion *expansion, group_version_kind type)
{
    VECTOR_EACH(target, &expansion->apply_to)
        if (expansion_target_has(target, type))
            return true;
    return false;
}

static void mark_used(const policy_parts *parts, group_version_kind type, bool *used)
{
    for (size_t i = 0; i < parts->expansions.count; i++) {
        if (!used[i] && expansion_applies(parts->expansions.items[i], type)) {
            used[i] = true;
            mark_used(parts, parts->expansions.items[i]->generated, used);
        }
    }
}

/* For each expansion, whether it takes part in expanding such an object. */
static bool *find_used(rego_arena *arena, const policy_parts *parts, group_version_kind type)
{
    bool *used = ARENA_ZEROED(arena, bool, parts->expansions.count);
    mark_used(parts, type, used);
    return used;
}

bool policy_set_reaches(const policy_set *set, const policy_rule *rule, group_version_kind type)
{
    const rule_scope *match = &rule->scope;
    if (match->source != SOURCE_GENERATED && scope_has_kind(match, type.group, type.kind))
        return true;
    if (match->source == SOURCE_ORIGINAL || !policy_set_kind(set, type.kind)->expands)
        return false;
    SCRATCH_ARENA(scratch);
    const bool *used = find_used(scratch, &set->parts, type);
    bool reaches = false;
    for (size_t i = 0; i < set->parts.expansions.count && !reaches; i++) {
        const group_version_kind *generated = &set->parts.expansions.items[i]->generated;
        reaches = used[i] && scope_has_kind(match, generated->group, generated->kind);
    }
    return reaches;
}

bool rule_is_about_pods(const policy_rule *rule)
{
    return rule->scope.source != SOURCE_GENERATED && scope_has_kind(&rule->scope, TEXT(""), TEXT("Pod"));
}

const policy_expansion *policy_set_workload(const policy_set *set, group_version_kind type)
{
    const policy_expansion *expansion = policy_set_kind(set, type.kind)->workload;
    return expansion && expansion_applies(expansion, type) ? expansion : NULL;
}

static void drop_cycles(policy_set *set, rego_diagnostics *diagnostics)
{
    policy_parts *parts = &set->parts;
    bool *cyclic = ARENA_ARRAY(&set->arena, bool, parts->expansions.count);
    for (size_t i = 0; i < parts->expansions.count; i++) {
        SCRATCH_ARENA(scratch);
        cyclic[i] = find_used(scratch, parts, parts->expansions.items[i]->generated)[i];
    }
    size_t kept = 0;
    for (size_t i = 0; i < parts->expansions.count; i++) {
        const policy_expansion *expansion = parts->expansions.items[i];
        if (!cyclic[i]) {
            parts->expansions.items[kept++] = expansion;
            continue;
        }
        VECTOR_PUSH(&set->arena, &set->left_out, {&expansion->resource, EXPANSION_CYCLE});
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, expansion->resource.location,
                        "%s \"%s\": " EXPANSION_CYCLE, expansion->resource.kind_name,
                        expansion->resource.name);
    }
    parts->expansions.count = kept;
}

static bool is_expanded(const policy_parts *parts, group_version_kind type)
{
    VECTOR_EACH(expansion, &parts->expansions)
        if (expansion_applies(*expansion, type))
            return true;
    return false;
}

static text_vector only(rego_arena *arena, const char *text)
{
    text_vector texts = {0};
    VECTOR_PUSH(arena, &texts, text_of(text));
    return texts;
}

/* A built-in expansion has no document, and lives only as long as its set. */
static const policy_expansion *make_built_in(rego_arena *arena, const workload_kind *workload,
                                             bool is_implicit)
{
    policy_expansion *expansion = ARENA_NEW(arena, policy_expansion);
    expansion->resource.kind_name = "the built-in expansion";
    expansion->resource.name =
        arena_format(arena, "%.*s-pods", TEXT_ARGUMENTS(text_lower(arena, text_of(workload->kind))));
    expansion->source = workload->pod_path;
    expansion->generated = (group_version_kind){TEXT(""), TEXT("v1"), TEXT("Pod")};
    expansion->is_implicit = is_implicit;
    VECTOR_PUSH(arena, &expansion->apply_to,
                {only(arena, workload->group), only(arena, "v1"), only(arena, workload->kind)});
    return expansion;
}

void set_arrange_expansions(policy_set *set, bool expand_workloads, rego_diagnostics *diagnostics)
{
    bool has_pod_rules = false;
    VECTOR_EACH(rule, &set->parts.rules)
        has_pod_rules |= rule_is_about_pods(*rule);
    for (size_t i = 0; (expand_workloads || has_pod_rules) && i < WORKLOAD_KIND_COUNT; i++) {
        const workload_kind *workload = &workload_kinds[i];
        if (is_expanded(&set->parts,
                        (group_version_kind){text_of(workload->group), TEXT("v1"), text_of(workload->kind)}))
            continue;
        const policy_expansion *expansion = make_built_in(&set->arena, workload, !expand_workloads);
        if (expand_workloads)
            VECTOR_PUSH(&set->arena, &set->parts.expansions, expansion);
        else
            VECTOR_PUSH(&set->arena, &set->workloads, expansion);
    }
    drop_cycles(set, diagnostics);
}
