#include "engine/policy/set.h"

#include "engine/policy/set_private.h"

#include <stdlib.h>

/* The order of a set's resources. */
static int compare_identities(const policy_resource *left, const resource_kind *kind, rego_text kind_name,
                              rego_text key)
{
    int order = left->kind == kind ? 0 : strcmp(left->kind->group, kind->group);
    if (!order)
        order = text_compare(text_of(left->kind_name), kind_name);
    return order ? order : text_compare(left->key, key);
}

static int compare_resources(const void *left, const void *right_item)
{
    const policy_resource *right = *(const policy_resource *const *)right_item;
    return compare_identities(*(const policy_resource *const *)left, right->kind, text_of(right->kind_name),
                              right->key);
}

static int compare_rules(const void *left, const void *right)
{
    return rule_compare(*(const policy_rule *const *)left, *(const policy_rule *const *)right);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(const policy_resource *const *)left)->name,
                  (*(const policy_resource *const *)right)->name);
}

static void sort_pointers(void *pointers, size_t count, int (*compare)(const void *, const void *))
{
    if (count)
        qsort(pointers, count, sizeof(void *), compare);
}

static void amend_rules(policy_set *set)
{
    const policy_resource **all = set->resources.items;
    for (size_t start = 0, end = 1; end <= set->resources.count; end++) {
        const resource_kind *kind = all[start]->kind;
        if (end < set->resources.count && all[end]->kind == kind)
            continue;
        if (kind->amend)
            kind->amend((resource_vector){all + start, end - start, 0}, &set->arena, &set->parts.rules);
        start = end;
    }
}

const policy_set *policy_set_new(resource_vector resources, bool expand_workloads,
                                 rego_diagnostics *diagnostics)
{
    SCRATCH_ARENA(scratch);
    void **unfinished = policy_set_slot(scratch);
    policy_set *set = *unfinished = heap_allocate(1, sizeof *set);
    VECTOR_EACH(resource, &resources) {
        VECTOR_PUSH(&set->arena, &set->resources, *resource);
        policy_retain(*resource);
        if ((*resource)->kind->contribute)
            (*resource)->kind->contribute(*resource, &set->arena, &set->parts);
    }
    set_arrange_expansions(set, expand_workloads, diagnostics);
    set_arrange_mutators(set, diagnostics);
    sort_pointers((void *)set->resources.items, set->resources.count, compare_resources);
    sort_pointers((void *)set->parts.rules.items, set->parts.rules.count, compare_rules);
    sort_pointers((void *)set->parts.expansions.items, set->parts.expansions.count, compare_names);
    sort_pointers((void *)set->parts.exemptions.items, set->parts.exemptions.count, compare_names);
    amend_rules(set);
    if (set->parts.exemptions.count)
        set->exempted = exemptions_index(&set->arena, &set->parts.exemptions, &set->parts.rules);
    set_build_index(set);
    policy_set_retain(set);
    return set;
}

void policy_set_retain(const policy_set *set)
{
    if (set)
        count_retain(&set->references);
}

void policy_set_release(const policy_set *set)
{
    policy_set *owned = (policy_set *)set;
    if (!owned || !count_release(&owned->references))
        return;
    VECTOR_EACH(resource, &owned->resources)
        policy_release(*resource);
    arena_free(&owned->arena);
    free(owned);
}

static void release_set(void *set)
{
    policy_set_release(set);
}

void **policy_set_slot(rego_arena *arena)
{
    return arena_defer(arena, release_set);
}

const policy_set *policy_set_hold(rego_arena *arena, const policy_set *set)
{
    *policy_set_slot(arena) = (void *)set;
    policy_set_retain(set);
    return set;
}

const policy_kind *policy_set_kind(const policy_set *set, rego_text kind)
{
    const policy_kind *found = table_get(&set->kinds, kind);
    return found ? found : &set->other_kinds;
}

const policy_rule *policy_set_rule(const policy_set *set, const char *kind, const char *name)
{
    const rule_vector *rules = &set->parts.rules;
    policy_rule named;
    named.kind = kind;
    named.name = name;
    const policy_rule *wanted = &named;
    const policy_rule *const *found = rules->count
                                          ? bsearch((const void *)&wanted, (const void *)rules->items,
                                                    rules->count, sizeof(void *), compare_rules)
                                          : NULL;
    return found ? *found : NULL;
}

size_t policy_set_rule_index(const policy_set *set, const policy_rule *rule)
{
    const rule_vector *rules = &set->parts.rules;
    const policy_rule **found = (const policy_rule **)bsearch((const void *)&rule, (const void *)rules->items,
                                                              rules->count, sizeof(void *), compare_rules);
    assert(found);
    return (size_t)(found - rules->items);
}

int64_t policy_set_next_expiry(const policy_set *set, int64_t now)
{
    int64_t next = INT64_MAX;
    VECTOR_EACH(exemption, &set->parts.exemptions)
        if (!exemption_has_expired(*exemption, now))
            next = sooner(next, (*exemption)->end);
    return next;
}

/* The index of the first resource that is not below that one. */
static size_t find_position(const policy_set *set, const resource_kind *kind, rego_text kind_name,
                            rego_text key)
{
    size_t low = 0;
    for (size_t high = set->resources.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_identities(set->resources.items[middle], kind, kind_name, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const policy_resource *policy_set_resource(const policy_set *set, const resource_kind *kind,
                                           rego_text kind_name, rego_text key)
{
    size_t at = find_position(set, kind, kind_name, key);
    bool found =
        at < set->resources.count && !compare_identities(set->resources.items[at], kind, kind_name, key);
    return found ? set->resources.items[at] : NULL;
}

resource_vector policy_set_resources_of(const policy_set *set, const resource_kind *kind)
{
    size_t start = find_position(set, kind, text_of(kind->name ? kind->name : ""), TEXT(""));
    size_t end = start;
    while (end < set->resources.count && set->resources.items[end]->kind == kind)
        end++;
    return (resource_vector){end > start ? set->resources.items + start : NULL, end - start, 0};
}

type_vector policy_set_synced(const policy_set *set, rego_arena *arena)
{
    type_vector synced = {0};
    if (set->parts.config)
        VECTOR_EACH(type, &set->parts.config->synced)
            VECTOR_PUSH(arena, &synced, *type);
    VECTOR_EACH(type, &set->parts.synced)
        VECTOR_PUSH(arena, &synced, *type);
    return synced;
}
