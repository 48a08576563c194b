/* A set's expansions form a graph. Each is an edge from the kinds that it applies to, to the kind that it
 * generates. */
#include "engine/policy/expansion.h"

#include "engine/policy/set_private.h"

static const struct {
    const char *name;
    const char *group;
    const char *kind;
    const char *source;
} workloads[] = {
    {"cronjob-pods", "batch", "CronJob", "spec.jobTemplate.spec.template"},
    {"daemonset-pods", "apps", "DaemonSet", "spec.template"},
    {"deployment-pods", "apps", "Deployment", "spec.template"},
    {"job-pods", "batch", "Job", "spec.template"},
    {"replicaset-pods", "apps", "ReplicaSet", "spec.template"},
    {"statefulset-pods", "apps", "StatefulSet", "spec.template"},
};

bool expansion_applies(const policy_expansion *expansion, group_version_kind type)
{
    VECTOR_EACH(target, &expansion->apply_to)
        if (texts_include(&target->kinds, type.kind) && texts_include(&target->groups, type.group) &&
            (!type.version.length || texts_include(&target->versions, type.version)))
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

static bool is_workload(group_version_kind type)
{
    for (size_t i = 0; i < COUNT_OF(workloads); i++)
        if (text_is(type.kind, workloads[i].kind) && text_is(type.group, workloads[i].group))
            return true;
    return false;
}

bool policy_set_skips_workload(const policy_set *set, const policy_rule *rule, group_version_kind type)
{
    return is_workload(type) && rule->scope.source != SOURCE_ORIGINAL &&
           scope_has_kind(&rule->scope, TEXT(""), TEXT("Pod")) && !policy_set_reaches(set, rule, type);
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
static void add_workload(policy_set *set, size_t index)
{
    rego_arena *arena = &set->arena;
    policy_expansion *expansion = ARENA_NEW(arena, policy_expansion);
    expansion->resource.kind_name = "the built-in expansion";
    expansion->resource.name = workloads[index].name;
    expansion->source = workloads[index].source;
    expansion->generated = (group_version_kind){TEXT(""), TEXT("v1"), TEXT("Pod")};
    VECTOR_PUSH(arena, &expansion->apply_to,
                {only(arena, workloads[index].group), only(arena, "v1"), only(arena, workloads[index].kind)});
    VECTOR_PUSH(arena, &set->parts.expansions, expansion);
}

void set_arrange_expansions(policy_set *set, bool expand_workloads, rego_diagnostics *diagnostics)
{
    for (size_t i = 0; expand_workloads && i < COUNT_OF(workloads); i++) {
        group_version_kind type = {text_of(workloads[i].group), TEXT("v1"), text_of(workloads[i].kind)};
        if (!is_expanded(&set->parts, type))
            add_workload(set, i);
    }
    drop_cycles(set, diagnostics);
}
