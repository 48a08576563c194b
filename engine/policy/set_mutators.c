/* A set's mutators and Providers: their order, their conflicts, and what mutating each kind reads. */
#include "engine/object/immutable.h"
#include "engine/policy/set_private.h"

#include <stdlib.h>

static int compare_mutators(const void *left, const void *right)
{
    return mutator_compare(*(const policy_mutator *const *)left, *(const policy_mutator *const *)right);
}

void set_arrange_mutators(policy_set *set, rego_diagnostics *diagnostics)
{
    mutator_vector *mutators = &set->parts.mutators;
    if (!mutators->count)
        return;
    qsort((void *)mutators->items, mutators->count, sizeof(const policy_mutator *), compare_mutators);
    const char **errors = mutators_find_conflicts(&set->arena, mutators);
    const policy_config *config = set->parts.config;
    size_t kept = 0;
    for (size_t i = 0; i < mutators->count; i++) {
        const policy_resource *resource = &mutators->items[i]->resource;
        if (!errors[i]) {
            const policy_mutator *mutator = mutators->items[kept++] = mutators->items[i];
            set->asks_providers |= mutator->source == FROM_PROVIDER;
            set->mutates_by_namespace |= mutator_tells_namespaces_apart(mutator) ||
                                         (config && config->excluded_namespaces[PROCESS_MUTATION].count);
            continue;
        }
        VECTOR_PUSH(&set->arena, &set->left_out, {resource, errors[i]});
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, resource->location, "%s \"%s\": %s",
                        resource->kind_name, resource->name, errors[i]);
    }
    mutators->count = kept;
}

size_t policy_set_mutator_index(const policy_set *set, const policy_mutator *mutator)
{
    const mutator_vector *all = &set->parts.mutators;
    const policy_mutator **found =
        (const policy_mutator **)bsearch((const void *)&mutator, (const void *)all->items, all->count,
                                         sizeof(const policy_mutator *), compare_mutators);
    return (size_t)(found - all->items);
}

const char *policy_set_find_conflict(const policy_set *set, rego_arena *arena, const policy_mutator *mutator)
{
    mutator_vector all = {0};
    VECTOR_EACH(resource, &set->resources)
        if ((*resource)->kind->is_mutator && mutator_compare((const policy_mutator *)*resource, mutator))
            VECTOR_PUSH(arena, &all, (const policy_mutator *)*resource);
    VECTOR_PUSH(arena, &all, mutator);
    return mutators_find_conflicts(arena, &all)[all.count - 1];
}

static bool may_apply_to(const policy_mutator *mutator, rego_text kind)
{
    VECTOR_EACH(target, &mutator->apply_to)
        if (texts_include(&target->types.kinds, kind))
            return true;
    return !mutator->apply_to.count;
}

static void drop_terms(rego_arena *arena, label_selector *selector, const rego_table *keys)
{
    label_selector rest = {.written = selector->written};
    VECTOR_EACH(term, &selector->terms)
        if (!table_get(keys, term->key))
            VECTOR_PUSH(arena, &rest.terms, *term);
    *selector = rest;
}

/* A label that one mutator adds can make another match, so the index asks nothing of those. */
static void index_scopes(policy_set *set, policy_kind *kind, rego_text name)
{
    SCRATCH_ARENA(scratch);
    rego_table added = {.arena = scratch};
    VECTOR_EACH(mutator, &kind->mutators)
        *table_slot(&added, mutator_added_label(*mutator)) = kind;
    rule_scope *scopes = ARENA_ARRAY(scratch, rule_scope, kind->mutators.count);
    for (size_t i = 0; i < kind->mutators.count; i++) {
        scopes[i] = kind->mutators.items[i]->scope;
        drop_terms(scratch, &scopes[i].labels, &added);
        if (text_is(name, "Namespace"))
            drop_terms(scratch, &scopes[i].namespace_labels, &added);
    }
    kind->mutator_scopes = scope_index_new(&set->arena, scopes, kind->mutators.count);
}

rego_paths *set_list_mutators(policy_set *set, policy_kind *kind, rego_text name)
{
    rego_paths *paths = NULL;
    VECTOR_EACH(mutator, &set->parts.mutators) {
        if (!may_apply_to(*mutator, name))
            continue;
        VECTOR_PUSH(&set->arena, &kind->mutators, *mutator);
        paths = location_add_paths(&set->arena, paths, &(*mutator)->location);
    }
    index_scopes(set, kind, name);
    return paths ? immutable_add_paths(&set->arena, paths) : NULL;
}

const policy_provider *policy_set_provider(const policy_set *set, rego_text name)
{
    VECTOR_EACH(provider, &set->parts.providers)
        if (text_is(name, (*provider)->resource.name))
            return *provider;
    return NULL;
}
