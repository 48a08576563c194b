/* A set's expansions as a graph, whose edges lead from the kinds that each applies to to the one it
 * generates. */
#include "engine/policy/set_private.h"
#include "rego/runtime.h"

#include <stdlib.h>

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

static void mark_used(const policy_parts *parts, group_version_kind type, bool *used)
{
    for (size_t i = 0; i < parts->expansions.count; i++) {
        if (!used[i] && expansion_applies(parts->expansions.items[i], type)) {
            used[i] = true;
            mark_used(parts, parts->expansions.items[i]->generated, used);
        }
    }
}

/* For each expansion, whether it takes part in expanding such an object. The caller frees it. */
static bool *find_used(const policy_parts *parts, group_version_kind type)
{
    bool *used = heap_allocate(parts->expansions.count, sizeof *used);
    mark_used(parts, type, used);
    return used;
}

bool policy_set_reaches(const policy_set *set, const policy_constraint *constraint, group_version_kind type)
{
    const policy_match *match = &constraint->match;
    if (match->source != SOURCE_GENERATED && match_covers_kind(match, type.group, type.kind))
        return true;
    if (match->source == SOURCE_ORIGINAL || !policy_set_kind(set, type.kind)->expands)
        return false;
    bool *used = find_used(&set->parts, type);
    bool reaches = false;
    for (size_t i = 0; i < set->parts.expansions.count && !reaches; i++) {
        const group_version_kind *generated = &set->parts.expansions.items[i]->generated;
        reaches = used[i] && match_covers_kind(match, generated->group, generated->kind);
    }
    free(used);
    return reaches;
}

static bool is_workload(group_version_kind type)
{
    for (size_t i = 0; i < COUNT_OF(workloads); i++)
        if (text_is(type.kind, workloads[i].kind) && text_is(type.group, workloads[i].group))
            return true;
    return false;
}

bool policy_set_skips_workload(const policy_set *set, const policy_constraint *constraint,
                               group_version_kind type)
{
    return is_workload(type) && constraint->match.source != SOURCE_ORIGINAL &&
           match_covers_kind(&constraint->match, TEXT(""), TEXT("Pod")) &&
           !policy_set_reaches(set, constraint, type);
}

static void drop_cycles(policy_set *set, rego_diagnostics *diagnostics)
{
    policy_parts *parts = &set->parts;
    bool *cyclic = ARENA_ARRAY(&set->arena, bool, parts->expansions.count);
    for (size_t i = 0; i < parts->expansions.count; i++) {
        bool *used = find_used(parts, parts->expansions.items[i]->generated);
        cyclic[i] = used[i];
        free(used);
    }
    size_t kept = 0;
    for (size_t i = 0; i < parts->expansions.count; i++) {
        const policy_expansion *expansion = parts->expansions.items[i];
        if (!cyclic[i]) {
            parts->expansions.items[kept++] = expansion;
            continue;
        }
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, expansion->resource.location,
                        "ExpansionTemplate \"%s\": template forms expansion cycle", expansion->resource.name);
        policy_release(expansion);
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

static void add_workload(policy_set *set, size_t index, rego_diagnostics *diagnostics)
{
    const char *json = arena_format(
        &set->arena,
        "{\"apiVersion\":\"expansion.gatekeeper.sh/v1beta1\",\"kind\":\"ExpansionTemplate\","
        "\"metadata\":{\"name\":\"%s\"},\"spec\":{\"generatedGVK\":{\"version\":\"v1\",\"kind\":\"Pod\"},"
        "\"applyTo\":[{\"groups\":[\"%s\"],\"versions\":[\"v1\"],\"kinds\":[\"%s\"]}],"
        "\"templateSource\":\"%s\"}}",
        workloads[index].name, workloads[index].group, workloads[index].kind, workloads[index].source);
    rego_document document = {0};
    if (!json_decode(&set->arena, text_of(json), &document.value, NULL))
        __builtin_trap();
    VECTOR_RESERVE(&set->arena, &set->parts.expansions, set->parts.expansions.count + 1);
    const policy_expansion *expansion = expansion_load(&document, diagnostics);
    if (expansion)
        VECTOR_PUSH(&set->arena, &set->parts.expansions, expansion);
}

void set_arrange_expansions(policy_set *set, rego_diagnostics *diagnostics)
{
    for (size_t i = 0; set->parts.expand_workloads && i < COUNT_OF(workloads); i++) {
        group_version_kind type = {text_of(workloads[i].group), TEXT("v1"), text_of(workloads[i].kind)};
        if (!is_expanded(&set->parts, type))
            add_workload(set, i, diagnostics);
    }
    drop_cycles(set, diagnostics);
}
