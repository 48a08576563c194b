#include "engine/policy/set.h"

#include "engine/policy/set_private.h"

#include <stdlib.h>

static int compare_templates(const void *left, const void *right)
{
    return strcmp((*(const policy_template *const *)left)->kind,
                  (*(const policy_template *const *)right)->kind);
}

static int compare_constraints(const void *left, const void *right)
{
    return constraint_compare(*(const policy_constraint *const *)left,
                              *(const policy_constraint *const *)right);
}

static int compare_expansions(const void *left, const void *right)
{
    return strcmp((*(const policy_expansion *const *)left)->resource.name,
                  (*(const policy_expansion *const *)right)->resource.name);
}

static void sort_pointers(void *pointers, size_t count, int (*compare)(const void *, const void *))
{
    if (count)
        qsort(pointers, count, sizeof(void *), compare);
}

static void visit_parts(const policy_parts *parts, void (*visit)(const void *resource))
{
    VECTOR_EACH(constraint, &parts->constraints)
        visit(*constraint);
    VECTOR_EACH(template, &parts->templates)
        visit(*template);
    VECTOR_EACH(expansion, &parts->expansions)
        visit(*expansion);
    visit(parts->config);
}

void policy_parts_release(const policy_parts *parts)
{
    visit_parts(parts, policy_release);
}

const policy_set *policy_set_new(const policy_parts *parts, rego_diagnostics *diagnostics)
{
    policy_set *set = heap_allocate(1, sizeof *set);
    atomic_init(&set->references, 1);
    policy_parts *own = &set->parts;
    VECTOR_EACH(template, &parts->templates)
        VECTOR_PUSH(&set->arena, &own->templates, *template);
    VECTOR_EACH(constraint, &parts->constraints)
        VECTOR_PUSH(&set->arena, &own->constraints, *constraint);
    VECTOR_EACH(expansion, &parts->expansions)
        VECTOR_PUSH(&set->arena, &own->expansions, *expansion);
    own->config = parts->config;
    own->expand_workloads = parts->expand_workloads;
    visit_parts(own, policy_retain);

    set_arrange_expansions(set, diagnostics);
    sort_pointers((void *)own->templates.items, own->templates.count, compare_templates);
    sort_pointers((void *)own->constraints.items, own->constraints.count, compare_constraints);
    sort_pointers((void *)own->expansions.items, own->expansions.count, compare_expansions);
    set_build_index(set);
    return set;
}

void policy_set_retain(const policy_set *set)
{
    if (set)
        atomic_fetch_add(&((policy_set *)set)->references, 1);
}

void policy_set_release(const policy_set *set)
{
    policy_set *owned = (policy_set *)set;
    if (!owned || atomic_fetch_sub(&owned->references, 1) > 1)
        return;
    policy_parts_release(&owned->parts);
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

const policy_kind *policy_set_kind(const policy_set *set, rego_text kind)
{
    const policy_kind *found = table_get(&set->kinds, kind);
    return found ? found : &set->other_kinds;
}

const policy_template *policy_set_template(const policy_set *set, rego_text kind)
{
    VECTOR_EACH(template, &set->parts.templates)
        if (text_is(kind, (*template)->kind))
            return *template;
    return NULL;
}

const policy_constraint *policy_set_constraint(const policy_set *set, rego_text kind, rego_text name)
{
    size_t low = 0;
    size_t high = set->parts.constraints.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const policy_constraint *constraint = set->parts.constraints.items[middle];
        int order = text_compare(kind, text_of(constraint->kind));
        if (!order)
            order = text_compare(name, text_of(constraint->resource.name));
        if (!order)
            return constraint;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

static bool template_is_broken(const policy_set *set, rego_text kind)
{
    VECTOR_EACH(constraint, &set->parts.constraints)
        if (!(*constraint)->template && text_is(kind, (*constraint)->kind))
            return !policy_set_template(set, kind);
    return false;
}

bool policy_set_validate(const policy_set *set, rego_value object, rego_diagnostics *diagnostics)
{
    rego_document document = {.value = object};
    const void *resource;
    switch (resource_classify(object)) {
    case RESOURCE_TEMPLATE:
        resource = template_load(&document, NULL, diagnostics);
        break;
    case RESOURCE_CONSTRAINT:
        /* Such a constraint denies all that it matches, so the operator must be able to turn it down. */
        if (template_is_broken(set, object_type(object).kind))
            return constraint_check_outline(&document, diagnostics);
        resource =
            constraint_load(&document, policy_set_template(set, object_type(object).kind), diagnostics);
        break;
    case RESOURCE_EXPANSION:
        resource = expansion_load(&document, diagnostics);
        break;
    case RESOURCE_CONFIG:
        resource = config_load(&document, diagnostics);
        break;
    default:
        return true;
    }
    bool is_valid = resource != NULL;
    policy_release(resource);
    return is_valid;
}
