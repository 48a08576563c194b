/* Whether filters hold for a request. */
#include "engine/dialects/kyverno/filters_private.h"
#include "rego/library/wildcard.h"

const char filters_other_kind[] = "its match does not have this kind";

bool wildcards_include(const text_vector *wildcards, rego_text text)
{
    VECTOR_EACH(wildcard, wildcards)
        if (wildcard_matches(*wildcard, text))
            return true;
    return false;
}

static bool fits(rego_text wildcard, rego_text text)
{
    return text_is(wildcard, "*") || text_equal(wildcard, text) || wildcard_matches(wildcard, text);
}

static bool selects_kind(const kind_selector *selector, const request_facts *facts)
{
    group_version_kind type = facts->type;
    if (!type.kind.length   ? !selector->is_wild && !plural_may_be_of(facts->plural, selector->kind)
        : selector->is_wild ? !fits(selector->kind, type.kind)
                            : !text_equal(selector->kind, type.kind))
        return false;
    return fits(selector->group, type.group) && fits(selector->version, type.version) &&
           (fits(selector->subresource, facts->subresource) ||
            text_is(facts->subresource, "ephemeralcontainers"));
}

static bool has_kind(const kind_selectors *kinds, const request_facts *facts)
{
    VECTOR_EACH(selector, kinds)
        if (selects_kind(selector, facts))
            return true;
    return !kinds->count;
}

static bool has_pairs(rego_value wanted, rego_value pairs)
{
    for (size_t i = 0; i < value_count(wanted); i++) {
        bool is_found = false;
        for (size_t j = 0; !is_found && j < value_count(pairs); j++) {
            budget_tick(2);
            is_found = fits(value_text(wanted.members[i].key), value_text(value_key_at(pairs, j))) &&
                       fits(value_text(wanted.members[i].value), value_text(value_item_at(pairs, j)));
        }
        if (!is_found)
            return false;
    }
    return true;
}

static bool selects(const wild_selector *selector, rego_value labels)
{
    return selector_selects(&selector->exact, labels) && has_pairs(selector->wild, labels);
}

bool wild_selector_selects_namespace(const rule_evaluation *evaluation, const wild_selector *selector)
{
    return selects(selector, built_in_namespace_labels(
                                 evaluation, value_count(selector->wild) ? NULL : &selector->exact));
}

static bool has_name(const request_filter *filter, const rule_evaluation *evaluation)
{
    rego_value object = evaluation->facts.object;
    rego_text name = object_metadata(object, "name");
    name = name.length ? name : object_metadata(object, "generateName");
    name = name.length ? name : value_text_at(evaluation->call->request, "name");
    return (!filter->name.length || fits(filter->name, name)) &&
           (!filter->names.count || wildcards_include(&filter->names, name));
}

static bool has_role(const text_vector *wanted, rule_evaluation *evaluation, bool of_cluster)
{
    rego_value held = wanted->count ? built_in_roles(evaluation, of_cluster) : value_undefined();
    for (size_t i = 0; i < value_count(held); i++)
        if (texts_include(wanted, value_text(value_item_at(held, i))))
            return true;
    return !wanted->count;
}

static bool has_subject(const request_filter *filter, rego_value user)
{
    rego_value groups = value_field(user, "groups");
    for (size_t i = 0; i < value_count(groups); i++)
        if (wildcards_include(&filter->groups, value_text(value_item_at(groups, i))))
            return true;
    return !(filter->users.count + filter->groups.count) ||
           wildcards_include(&filter->users, value_text_at(user, "username"));
}

/* With nobody known, a match is taken as far as it goes, and nobody is let off. */
static bool has_user(const request_filter *filter, rule_evaluation *evaluation, block_role role)
{
    if (LIKELY(!(filter->users.count + filter->groups.count + filter->roles.count +
                 filter->cluster_roles.count)))
        return true;
    rego_value user = built_in_user(evaluation);
    if (evaluation->facts.is_stranger || !value_is_defined(user))
        return role == BLOCK_MATCH && !evaluation->facts.is_stranger;
    return has_subject(filter, user) && has_role(&filter->roles, evaluation, false) &&
           has_role(&filter->cluster_roles, evaluation, true);
}

rego_text filters_namespace(const rule_evaluation *evaluation)
{
    const request_facts *facts = &evaluation->facts;
    return type_is_namespace(facts->type) ? object_metadata(facts->object, "name")
                                          : built_in_namespace(evaluation);
}

static const char *test_filter(const request_filter *filter, rule_evaluation *evaluation, block_role role)
{
    const request_facts *facts = &evaluation->facts;
    bool is_namespace = type_is_namespace(facts->type);
    if (!has_kind(&filter->kinds, facts))
        return filters_other_kind;
    if (filter->operations && !(filter->operations & facts->operation))
        return "its match does not have this operation";
    if ((filter->name.length || filter->names.count) && !has_name(filter, evaluation))
        return "its match does not have this name";
    if (filter->namespaces.count && !wildcards_include(&filter->namespaces, filters_namespace(evaluation)))
        return "its match does not have this namespace";
    if (value_count(filter->annotations) &&
        !has_pairs(filter->annotations, value_at(facts->object, "metadata.annotations")))
        return "the object lacks its match's annotations";
    if (filter->labels.is_set && !selects(&filter->labels, value_at(facts->object, "metadata.labels")))
        return "its match's selector does not select it";
    if (filter->namespace_labels.is_set &&
        (is_namespace ? role != BLOCK_EXCEPTION
                      : !wild_selector_selects_namespace(evaluation, &filter->namespace_labels)))
        return "its match's namespaceSelector does not select it";
    return has_user(filter, evaluation, role) ? NULL : "its match does not have this user";
}

const char *filters_test(rule_evaluation *evaluation, const filter_block *block, block_role role)
{
    const char *unmet = "its match is empty";
    VECTOR_EACH(filter, &block->filters) {
        budget_tick(4);
        if (((unmet = test_filter(filter, evaluation, role)) != NULL) == block->needs_all)
            break;
    }
    return unmet;
}
