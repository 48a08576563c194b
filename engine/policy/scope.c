#include "engine/policy/scope.h"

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

bool match_covers_kind(const policy_match *match, rego_text group, rego_text kind)
{
    VECTOR_EACH(entry, &match->kinds)
        if ((!entry->kinds.count || texts_include(&entry->kinds, kind)) &&
            (!entry->groups.count || texts_include(&entry->groups, group)))
            return true;
    return !match->kinds.count;
}

/* A generated name gets a random ending, so only a glob with an open end can be sure of it. */
static bool name_matches(rego_text glob, const match_facts *facts)
{
    if (match_glob(glob, facts->name))
        return true;
    return facts->generate_name.length && text_ends_with(glob, TEXT("*")) &&
           match_glob(glob, facts->generate_name);
}

match_result match_test(const policy_match *match, const match_facts *facts)
{
    return match_covers_kind(match, facts->group, facts->kind) ? match_test_beyond_kind(match, facts)
                                                               : MISS_KINDS;
}

match_result match_test_beyond_kind(const policy_match *match, const match_facts *facts)
{
    if (match->scope != SCOPE_ANY && facts->in_namespace != (match->scope == SCOPE_NAMESPACED))
        return MISS_SCOPE;
    bool has_namespace = facts->in_namespace || facts->is_namespace;
    if (has_namespace && match->namespaces.count &&
        !match_any_glob(&match->namespaces, facts->namespace_name))
        return MISS_NAMESPACES;
    if (has_namespace && match_any_glob(&match->excluded_namespaces, facts->namespace_name))
        return MISS_EXCLUDED_NAMESPACES;
    if (match->labels.terms.count && !facts->labels_unknown &&
        !selector_selects(&match->labels, facts->labels))
        return MISS_LABEL_SELECTOR;
    if (has_namespace && value_is_defined(match->namespace_labels.written)) {
        if (!facts->namespace_known)
            return MATCH_NEEDS_NAMESPACE;
        if (!selector_selects(&match->namespace_labels, facts->namespace_labels))
            return MISS_NAMESPACE_SELECTOR;
    }
    if (match->name.length && !name_matches(match->name, facts))
        return MISS_NAME;
    if (match->source != SOURCE_ALL && facts->is_generated != (match->source == SOURCE_GENERATED))
        return MISS_SOURCE;
    return MATCH_HIT;
}
