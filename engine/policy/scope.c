#include "engine/policy/scope.h"

const char *const operation_names[] = {"CREATE", "UPDATE", "DELETE", "CONNECT", "*", NULL};

unsigned operation_parse(rego_text name)
{
    int index = words_find(operation_names, name);
    return index < 0 || text_is(name, "*") ? 0 : 1U << index;
}

bool scope_has_operation(const rule_scope *scope, unsigned operation, unsigned extra_operations)
{
    return operation &
           (scope->operations ? scope->operations : OPERATION_CREATE | OPERATION_UPDATE | extra_operations);
}

const char *match_result_name(match_result result)
{
    static const char *const names[] = {
        [MATCH_HIT] = "",
        [MISS_ENFORCEMENT_POINT] = "scopedEnforcementActions",
        [MISS_OPERATION] = "operations",
        [MISS_KINDS] = "kinds",
        [MISS_SCOPE] = "scope",
        [MISS_NAMESPACES] = "namespaces",
        [MISS_EXCLUDED_NAMESPACES] = "excludedNamespaces",
        [MISS_LABEL_SELECTOR] = "labelSelector",
        [MISS_NAMESPACE_SELECTOR] = "namespaceSelector",
        [MISS_NAME] = "name",
        [MISS_SOURCE] = "source",
        [MISS_EXCLUDED_BY_CONFIG] = "namespace",
        [MISS_IN_RULE] = "conditions",
        [MATCH_NEEDS_NAMESPACE] = "namespaceSelector",
    };
    return names[result];
}

bool match_glob(rego_text glob, rego_text text)
{
    bool open_start = text_starts_with(glob, TEXT("*"));
    if (open_start)
        glob = text_slice(glob, 1, glob.length);
    bool open_end = text_ends_with(glob, TEXT("*"));
    if (open_end)
        glob.length--;
    if (open_start && open_end)
        return !glob.length || text_find(text, glob, 0) != TEXT_NOT_FOUND;
    if (open_start)
        return text_ends_with(text, glob);
    return open_end ? text_starts_with(text, glob) : text_equal(text, glob);
}

bool match_any_glob(const text_vector *globs, rego_text text)
{
    VECTOR_EACH(glob, globs)
        if (match_glob(*glob, text))
            return true;
    return false;
}

bool scope_has_kind(const rule_scope *scope, rego_text group, rego_text kind)
{
    VECTOR_EACH(entry, &scope->kinds)
        if ((!entry->kinds.count || texts_include(&entry->kinds, kind)) &&
            (!entry->groups.count || texts_include(&entry->groups, group)))
            return true;
    return !scope->kinds.count;
}

bool scope_tells_namespaces_apart(const rule_scope *scope)
{
    return (scope->namespaces.count && !texts_include(&scope->namespaces, TEXT("*"))) ||
           scope->excluded_namespaces.count || scope->namespace_labels.terms.count;
}

rule_scope scope_in_any_namespace(rule_scope scope)
{
    scope.namespaces = scope.excluded_namespaces = (text_vector){0};
    scope.namespace_labels = (label_selector){0};
    return scope;
}

match_result scope_test_namespace(const rule_scope *scope, rego_text name)
{
    if (scope->namespaces.count && !match_any_glob(&scope->namespaces, name))
        return MISS_NAMESPACES;
    return match_any_glob(&scope->excluded_namespaces, name) ? MISS_EXCLUDED_NAMESPACES : MATCH_HIT;
}

/* A generated name gets a random ending, so only a glob with an open end can be sure of it. */
static bool name_matches(rego_text glob, const match_facts *facts)
{
    if (match_glob(glob, facts->name))
        return true;
    return facts->generate_name.length && text_ends_with(glob, TEXT("*")) &&
           match_glob(glob, facts->generate_name);
}

match_result scope_test(const rule_scope *scope, const match_facts *facts)
{
    return scope_has_kind(scope, facts->group, facts->kind) ? scope_test_beyond_kind(scope, facts)
                                                            : MISS_KINDS;
}

static bool are_same_texts(const text_vector *left, const text_vector *right)
{
    bool are_same = left->count == right->count;
    for (size_t i = 0; are_same && i < left->count; i++)
        are_same = text_equal(left->items[i], right->items[i]);
    return are_same;
}

static bool are_same_selectors(const label_selector *left, const label_selector *right)
{
    bool are_same = value_is_defined(left->written) == value_is_defined(right->written) &&
                    left->terms.count == right->terms.count;
    for (size_t i = 0; are_same && i < left->terms.count; i++) {
        const selector_term *first = &left->terms.items[i], *second = &right->terms.items[i];
        are_same = text_equal(first->key, second->key) && first->test == second->test &&
                   are_same_texts(&first->values, &second->values);
    }
    return are_same;
}

/* It compares all that the next function reads. */
bool scopes_agree_beyond_kind(const rule_scope *left, const rule_scope *right)
{
    return left->level == right->level && left->source == right->source &&
           text_equal(left->name, right->name) && are_same_texts(&left->namespaces, &right->namespaces) &&
           are_same_texts(&left->excluded_namespaces, &right->excluded_namespaces) &&
           are_same_selectors(&left->labels, &right->labels) &&
           are_same_selectors(&left->namespace_labels, &right->namespace_labels);
}

match_result scope_test_beyond_kind(const rule_scope *scope, const match_facts *facts)
{
    if (scope->level != SCOPE_ANY && facts->in_namespace != (scope->level == SCOPE_NAMESPACED))
        return MISS_SCOPE;
    bool has_namespace = facts->in_namespace || facts->is_namespace;
    match_result by_namespace =
        has_namespace ? scope_test_namespace(scope, facts->namespace_name) : MATCH_HIT;
    if (by_namespace != MATCH_HIT)
        return by_namespace;
    if (scope->labels.terms.count && !facts->labels_unknown &&
        !selector_selects(&scope->labels, facts->labels))
        return MISS_LABEL_SELECTOR;
    if (has_namespace && value_is_defined(scope->namespace_labels.written)) {
        if (!facts->namespace_known)
            return MATCH_NEEDS_NAMESPACE;
        if (!selector_selects(&scope->namespace_labels, facts->namespace_labels))
            return MISS_NAMESPACE_SELECTOR;
    }
    if (scope->name.length && !name_matches(scope->name, facts))
        return MISS_NAME;
    if (scope->source != SOURCE_ALL && facts->is_generated != (scope->source == SOURCE_GENERATED))
        return MISS_SOURCE;
    return MATCH_HIT;
}
