/* As much of a rule's filters as a scope can state. */
#include "engine/dialects/kyverno/filters_private.h"
#include "engine/dialects/validations/match.h"
#include "rego/library/wildcard.h"

static bool has_entry(const rule_scope *scope, rego_text group, rego_text kind)
{
    VECTOR_EACH(entry, &scope->kinds)
        if ((!entry->groups.count || texts_include(&entry->groups, group)) &&
            (!entry->kinds.count || texts_include(&entry->kinds, kind)))
            return true;
    return false;
}

static void add_selector(rego_arena *arena, rule_scope *scope, const kind_selector *selector)
{
    match_kinds entry = {0};
    if (!wildcard_is_in(selector->group))
        VECTOR_PUSH(arena, &entry.groups, selector->group);
    if (!selector->is_wild)
        VECTOR_PUSH(arena, &entry.kinds, selector->kind);
    if (!has_entry(scope, selector->group, selector->kind))
        VECTOR_PUSH(arena, &scope->kinds, entry);
    match_add_subresource(arena, scope,
                          wildcard_is_in(selector->subresource) ? TEXT("*") : selector->subresource);
}

void filters_widen_scope(rego_arena *arena, rule_scope *scope, const filter_block *match, unsigned usual)
{
    unsigned listed = 0;
    bool has_unlisted = false;
    VECTOR_EACH(filter, &match->filters) {
        VECTOR_EACH(selector, &filter->kinds) {
            add_selector(arena, scope, selector);
            usual |= selector->subresource.length ? OPERATION_CONNECT : 0;
        }
        listed |= filter->operations;
        has_unlisted |= !filter->operations;
    }
    scope->operations |= listed | (has_unlisted && !(match->needs_all && listed) ? usual : 0);
}

/* Whether a scope's globs mean the same by them. */
static bool are_globs(const text_vector *wildcards)
{
    VECTOR_EACH(wildcard, wildcards) {
        rego_text middle = *wildcard;
        (void)text_take_prefix(&middle, TEXT("*"));
        middle.length -= text_ends_with(middle, TEXT("*"));
        if (wildcard_is_in(middle))
            return false;
    }
    return wildcards->count > 0;
}

static bool says_only_namespaces(const request_filter *filter)
{
    request_filter rest = *filter;
    rest.namespaces.count = 0;
    return !filter_says_anything(&rest);
}

static void add_texts(rego_arena *arena, text_vector *all, const text_vector *more)
{
    VECTOR_EACH(text, more)
        VECTOR_PUSH(arena, all, *text);
}

void filters_narrow_scope(rego_arena *arena, rule_scope *scope, const filter_block *match,
                          const filter_block *exclude)
{
    bool is_bounded = true;
    VECTOR_EACH(filter, &match->filters)
        is_bounded &= are_globs(&filter->namespaces);
    for (size_t i = 0; is_bounded && i < match->filters.count; i++)
        add_texts(arena, &scope->namespaces, &match->filters.items[i].namespaces);
    if (match->filters.count == 1 && match->filters.items[0].labels.exact.terms.count &&
        !scope->subresources.count)
        scope->labels = match->filters.items[0].labels.exact;
    VECTOR_EACH(filter, &exclude->filters)
        if ((!exclude->needs_all || exclude->filters.count == 1) && says_only_namespaces(filter) &&
            are_globs(&filter->namespaces))
            add_texts(arena, &scope->excluded_namespaces, &filter->namespaces);
}

label_selector filters_common_namespace_selector(const filter_block *match)
{
    label_selector common =
        match->filters.count ? match->filters.items[0].namespace_labels.exact : (label_selector){0};
    VECTOR_EACH(filter, &match->filters)
        if (!value_equal(filter->namespace_labels.exact.written, common.written))
            return (label_selector){0};
    return selector_reads_only_name(&common) ? (label_selector){0} : common;
}
