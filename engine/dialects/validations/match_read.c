/* From matchConstraints and matchResources to rules, and from those to a scope. */
#include "engine/dialects/validations/match.h"
#include "engine/policy/subresource.h"
#include "rego/library/ascii.h"

enum { ALL_OPERATIONS = OPERATION_CREATE | OPERATION_UPDATE | OPERATION_DELETE | OPERATION_CONNECT };

static text_vector read_list(policy_loader *loader, const policy_field *rule, const char *name)
{
    const policy_field *list = field_required(loader, rule, name, VALUE_ARRAY);
    text_vector texts = field_is_set(list) ? field_texts(loader, rule, name) : (text_vector){0};
    if (texts.count > 1 && texts_include(&texts, TEXT("*")) && strcmp(name, "resources") != 0)
        field_error(loader, list, "if '*' is present, must not specify others");
    return texts;
}

static resource_rule read_rule(policy_loader *loader, const policy_field *item)
{
    resource_rule rule = {0};
    if (!field_expect(loader, item, VALUE_OBJECT))
        return rule;
    field_refuse_unknown(
        loader, item, WORDS("apiGroups", "apiVersions", "resources", "resourceNames", "operations", "scope"));
    rule.groups = read_list(loader, item, "apiGroups");
    rule.versions = read_list(loader, item, "apiVersions");
    rule.resources = read_list(loader, item, "resources");
    rule.names = field_texts(loader, item, "resourceNames");
    text_vector operations = read_list(loader, item, "operations");
    for (size_t i = 0; i < operations.count; i++) {
        (void)field_choose(loader, field_at(loader, field_member(loader, item, "operations"), i),
                           operation_names);
        rule.operations |=
            text_is(operations.items[i], "*") ? ALL_OPERATIONS : operation_parse(operations.items[i]);
    }
    const policy_field *scope = field_member(loader, item, "scope");
    int level =
        field_is_set(scope) ? field_choose(loader, scope, WORDS("*", "Cluster", "Namespaced")) : SCOPE_ANY;
    rule.level = level < 0 ? SCOPE_ANY : (scope_level)level;
    return rule;
}

static resource_rules read_rules(policy_loader *loader, const policy_field *match, const char *name)
{
    const policy_field *list = field_typed(loader, match, name, VALUE_ARRAY);
    resource_rules rules = {0};
    for (size_t i = 0; i < value_count(list->value); i++)
        VECTOR_PUSH(loader->arena, &rules, read_rule(loader, field_at(loader, list, i)));
    return rules;
}

static label_selector read_selector(policy_loader *loader, const policy_field *match, const char *name)
{
    field_refuse_unknown(loader, field_member(loader, match, name), WORDS("matchLabels", "matchExpressions"));
    label_selector selector = scope_read_selector(loader, match, name);
    return selector.terms.count ? selector : (label_selector){0};
}

resource_match match_read(policy_loader *loader, const policy_field *field)
{
    field_refuse_unknown(
        loader, field,
        WORDS("resourceRules", "excludeResourceRules", "namespaceSelector", "objectSelector", "matchPolicy"));
    resource_match match;
    match.included = read_rules(loader, field, "resourceRules");
    match.excluded = read_rules(loader, field, "excludeResourceRules");
    match.namespace_labels = read_selector(loader, field, "namespaceSelector");
    match.labels = read_selector(loader, field, "objectSelector");
    const policy_field *policy = field_member(loader, field, "matchPolicy");
    match.is_exact = field_is_set(policy) && field_choose(loader, policy, WORDS("Equivalent", "Exact")) == 1;
    return match;
}

/* The scope. A scope knows kinds, and a rule names resources. */

/* An empty kind is any, and so is the group "*". */
static void add_kind(rego_arena *arena, rule_scope *scope, rego_text group, rego_text kind)
{
    match_kinds entry = {0};
    if (!text_is(group, "*"))
        VECTOR_PUSH(arena, &entry.groups, group);
    if (kind.length)
        VECTOR_PUSH(arena, &entry.kinds, kind);
    VECTOR_PUSH(arena, &scope->kinds, entry);
}

void match_add_subresource(rego_arena *arena, rule_scope *scope, rego_text subresource)
{
    if (subresource.length && !texts_include(&scope->subresources, subresource))
        VECTOR_PUSH(arena, &scope->subresources, subresource);
    SUBRESOURCE_EACH(row)
        if (!(row->traits & (SUBRESOURCE_OWN_KIND | SUBRESOURCE_NEVER_SENT)) &&
            (text_is(subresource, "*") || text_is(subresource, row->name)))
            add_kind(arena, scope, text_of(row->sent_group), text_of(row->sent_kind));
}

/* A plural that is not built in may be a custom resource's, in any group that has a dot. */
static void add_resource(rego_arena *arena, rule_scope *scope, const kind_vector *known, rego_text group,
                         rego_text resource)
{
    rego_text plural = ascii_cut(&resource, '/');
    match_add_subresource(arena, scope, resource);
    bool is_known = false;
    VECTOR_EACH(kind, known) {
        if (!text_equal(kind->plural, plural) || !(text_is(group, "*") || text_equal(kind->group, group)))
            continue;
        if (!is_known)
            add_kind(arena, scope, group, kind->name);
        is_known = true;
    }
    if (text_is(plural, "*") || (!is_known && (text_is(group, "*") || text_contains(group, "."))))
        add_kind(arena, scope, group, TEXT(""));
}

static unsigned operations_of(const resource_match *match)
{
    unsigned operations = match->included.count ? 0 : ALL_OPERATIONS;
    VECTOR_EACH(rule, &match->included)
        operations |= rule->operations;
    return operations;
}

static bool names_every_kind(const rule_scope *scope)
{
    VECTOR_EACH(entry, &scope->kinds)
        if (!entry->groups.count && !entry->kinds.count)
            return true;
    return false;
}

static void add_kinds(rego_arena *arena, rule_scope *scope, const kind_vector *known,
                      const resource_match *match)
{
    VECTOR_EACH(rule, &match->included)
        VECTOR_EACH(group, &rule->groups)
            VECTOR_EACH(resource, &rule->resources)
                add_resource(arena, scope, known, *group, *resource);
    if (!scope->kinds.count) /* No resource has any of those names. */
        add_kind(arena, scope, TEXT(""), TEXT("-"));
}

rule_scope match_to_scope(rego_arena *arena, const request_matcher *matcher)
{
    const resource_match *own = matcher->own, *narrowing = matcher->narrowing;
    unsigned operations = operations_of(own) & operations_of(narrowing);
    rule_scope scope = {.operations = operations ? operations : operations_of(own),
                        .labels = own->labels.terms.count ? own->labels : narrowing->labels};
    add_kinds(arena, &scope, matcher->kinds, own);
    if (narrowing->included.count && names_every_kind(&scope)) {
        scope.kinds.count = 0;
        add_kinds(arena, &scope, matcher->kinds, narrowing);
    }
    const label_selector *selectors[] = {&own->namespace_labels, &narrowing->namespace_labels};
    for (size_t i = 0; i < COUNT_OF(selectors); i++) {
        VECTOR_EACH(term, &selectors[i]->terms)
            VECTOR_PUSH(arena, &scope.namespace_labels.terms, *term);
        if (selectors[i]->terms.count)
            scope.namespace_labels.written =
                value_with(arena, scope.namespace_labels.written,
                           i ? VALUE_TEXT("binding") : VALUE_TEXT("policy"), selectors[i]->written);
    }
    if (value_count(scope.namespace_labels.written) == 1)
        scope.namespace_labels.written = value_item_at(scope.namespace_labels.written, 0);
    return scope;
}
