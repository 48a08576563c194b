/* From an Exemption's spec to an exemption. Whatever is doubtful is refused, since a field that was passed
 * over would make it cover more than its author meant. */
#include "engine/dialects/exemption/exemption.h"

#include "engine/dialects/kyverno/kyverno.h"
#include "engine/dialects/vap/vap.h"
#include "engine/policy/set.h"

enum { LONGEST_OWNER = 253, LONGEST_REASON = 1024 };

/* Even of one that a cluster stores. */
static void refuse_unknown(policy_loader *loader, const policy_field *object, const char *const *words)
{
    bool is_stored = loader->is_stored;
    loader->is_stored = false;
    field_refuse_unknown(loader, object, words);
    loader->is_stored = is_stored;
}

/* A template that renders to nothing leaves such a field behind. */
static void refuse_if_empty(policy_loader *loader, const policy_field *field)
{
    if (value_is_defined(field->value) && object_field_is_empty(field->value))
        field_error(loader, field, "is empty, which would narrow nothing: fill it in, or leave it out");
}

static void check_members(policy_loader *loader, const policy_field *object, const char *const *words)
{
    refuse_unknown(loader, object, words);
    for (; *words; words++)
        refuse_if_empty(loader, field_member(loader, object, *words));
}

/* The policies. */

static bool is_of_kind(const exempted_policy *policy, const resource_kind *one, const resource_kind *other)
{
    return text_is(policy->kind, one->name) || text_is(policy->kind, other->name);
}

static void read_policy(policy_loader *loader, const policy_field *item)
{
    refuse_unknown(loader, item, WORDS("kind", "name", "namespace", "rule"));
    const policy_field *kind = field_required(loader, item, "kind", VALUE_STRING);
    const policy_field *name = field_required(loader, item, "name", VALUE_STRING);
    const policy_field *home = field_typed(loader, item, "namespace", VALUE_STRING);
    const policy_field *rule = field_typed(loader, item, "rule", VALUE_STRING);
    exempted_policy policy = {value_text(kind->value), value_text(name->value), value_text(home->value),
                              .rule = value_text(rule->value)};
    if (is_of_kind(&policy, &vap_kind, &binding_kind))
        field_error(loader, kind,
                    "a ValidatingAdmissionPolicy cannot be exempted, since the API server enforces it and "
                    "reads no Exemption: leave the objects out in its binding's matchResources");
    if (text_is(policy.kind, "ConstraintTemplate"))
        field_error(loader, kind, "must be a constraint's own kind, which its template defines");
    if (policy.name.length && !is_dns_subdomain(policy.name))
        field_error(loader, name, "must be one policy's name, with no wildcard, namespace or rule in it");
    bool is_namespaced = is_of_kind(&policy, &namespaced_policy_kind, &namespaced_validating_policy_kind);
    if (is_namespaced && !is_dns_subdomain(policy.namespace_name))
        field_error(loader, home, "must name the namespace that the %.*s is in", TEXT_ARGUMENTS(policy.kind));
    else if (!is_namespaced && field_is_set(home))
        field_error(loader, home,
                    "is only for a Policy or a NamespacedValidatingPolicy: the objects' namespaces go in "
                    "spec.match.namespaces");
    refuse_if_empty(loader, field_member(loader, item, "rule"));
    if (policy.rule.length && !is_of_kind(&policy, &cluster_policy_kind, &namespaced_policy_kind))
        field_error(loader, rule, "is only for a ClusterPolicy or a Policy: no other has named rules");
    if (policy.rule.length) {
        VECTOR_PUSH(loader->arena, &policy.forms, policy.rule);
        VECTOR_PUSH(loader->arena, &policy.forms, autogen_name(loader->arena, policy.rule, false));
        VECTOR_PUSH(loader->arena, &policy.forms, autogen_name(loader->arena, policy.rule, true));
    }
    VECTOR_PUSH(loader->arena, &((policy_exemption *)loader->resource)->policies, policy);
}

/* The match. */

static bool matches_everything(rego_text glob)
{
    return text_span(glob, 0, "*") == glob.length;
}

static void check_glob(policy_loader *loader, const policy_field *field)
{
    rego_text glob = value_text(field->value);
    if (glob.length > 2 && text_contains(text_slice(glob, 1, glob.length - 1), "*"))
        field_error(loader, field, "may have a * only at its start or its end");
}

static void check_globs(policy_loader *loader, const policy_field *list, bool are_namespaces)
{
    for (size_t i = 0; list->value.kind == VALUE_ARRAY && i < list->value.length; i++) {
        const policy_field *item = field_at(loader, list, i);
        rego_text glob = value_text(item->value);
        check_glob(loader, item);
        if (item->value.kind == VALUE_STRING && !glob.length)
            field_error(loader, item, "is empty");
        else if (are_namespaces && text_span(glob, 0, "abcdefghijklmnopqrstuvwxyz0123456789-*") < glob.length)
            field_error(loader, item,
                        "can match no namespace: those have lower-case letters, digits and '-'");
    }
}

static void check_items(policy_loader *loader, const policy_field *list,
                        void (*check)(policy_loader *loader, const policy_field *item))
{
    for (size_t i = 0; list->value.kind == VALUE_ARRAY && i < list->value.length; i++) {
        const policy_field *item = field_at(loader, list, i);
        if (field_expect(loader, item, VALUE_OBJECT))
            check(loader, item);
    }
}

static void check_kinds(policy_loader *loader, const policy_field *item)
{
    refuse_if_empty(loader, item);
    check_members(loader, item, WORDS("apiGroups", "kinds"));
}

static void check_expression(policy_loader *loader, const policy_field *item)
{
    refuse_unknown(loader, item, WORDS("key", "operator", "values"));
}

static void check_selector(policy_loader *loader, const policy_field *selector)
{
    check_members(loader, selector, WORDS("matchLabels", "matchExpressions"));
    check_items(loader, field_member(loader, selector, "matchExpressions"), check_expression);
}

static bool narrows(const rule_scope *scope)
{
    bool by_kind = scope->kinds.count, by_namespace = scope->namespaces.count;
    VECTOR_EACH(entry, &scope->kinds)
        by_kind &= entry->kinds.count || entry->groups.count;
    VECTOR_EACH(glob, &scope->namespaces)
        by_namespace &= !matches_everything(*glob);
    return by_kind || by_namespace || !matches_everything(scope->name) || scope->labels.terms.count ||
           scope->namespace_labels.terms.count;
}

static rule_scope read_match(policy_loader *loader, const policy_field *match)
{
    size_t errors_before = loader->error_count;
    check_members(loader, match,
                  WORDS("kinds", "scope", "namespaces", "excludedNamespaces", "labelSelector",
                        "namespaceSelector", "name", "source"));
    check_items(loader, field_member(loader, match, "kinds"), check_kinds);
    check_globs(loader, field_member(loader, match, "namespaces"), true);
    check_globs(loader, field_member(loader, match, "excludedNamespaces"), true);
    check_glob(loader, field_member(loader, match, "name"));
    check_selector(loader, field_member(loader, match, "labelSelector"));
    check_selector(loader, field_member(loader, match, "namespaceSelector"));
    const policy_field *level = field_member(loader, match, "scope");
    const policy_field *source = field_member(loader, match, "source");
    if (field_is_set(level))
        (void)field_choose(loader, level, WORDS("*", "Cluster", "Namespaced"));
    if (field_is_set(source))
        (void)field_choose(loader, source, WORDS("All", "Original", "Generated"));
    rule_scope scope = scope_read(loader, match);
    if (scope.level == SCOPE_CLUSTER && (scope.namespaces.count || scope_tells_namespaces_apart(&scope)))
        field_error(loader, level,
                    "is Cluster, but an exemption that names namespaces covers no such object");
    if (field_is_set(match) && loader->error_count == errors_before && !narrows(&scope))
        field_error(loader, match,
                    "must say which objects are exempt, by kinds, namespaces, name, labelSelector or "
                    "namespaceSelector: to relax a policy for all, change its action");
    return scope;
}

/* Who answers for it, why, and until when. */

/* As one line, since it goes into warnings, tables and labels. */
static const char *read_line(policy_loader *loader, const policy_field *spec, const char *name, size_t limit)
{
    const policy_field *field = field_required(loader, spec, name, VALUE_STRING);
    rego_text text = value_text(field->value);
    rego_buffer line = {.arena = loader->arena};
    for (size_t at = text_span(text, 0, " \t\r\n"); at < text.length;) {
        size_t blank = text_span(text, at, " \t\r\n"), end = at + blank;
        while (end < text.length && !text_span(text_slice(text, end, end + 1), 0, " \t\r\n"))
            end++;
        buffer_append_string(&line, blank && end > at + blank ? " " : "");
        buffer_append_printable(&line, text_slice(text, at + blank, end));
        at = end;
    }
    if (text.length && !line.length)
        field_error(loader, field, "is required, and must not be blank");
    else if (text.length > limit)
        field_error(loader, field, "must be at most %zu bytes long, not %zu", limit, text.length);
    return buffer_string(&line);
}

static void read_end(policy_loader *loader, const policy_field *field, policy_exemption *exemption)
{
    calendar_instant end = {0};
    if (field_is_set(field) && field->value.length && !rfc3339_parse(value_text(field->value), &end))
        field_error(loader, field, "must be a time such as \"2027-01-09T00:00:00Z\", not %s",
                    loader_show(loader, field->value));
    rego_buffer text = {.arena = loader->arena};
    rfc3339_write(&text, end, 0);
    exemption->expires = buffer_string(&text);
    exemption->end = end.seconds;
}

static void read_exemption(policy_loader *loader)
{
    policy_exemption *exemption = (policy_exemption *)loader->resource;
    loader_check_long_name(loader);
    const policy_field *home =
        field_member(loader, field_member(loader, loader->root, "metadata"), "namespace");
    if (value_text(home->value).length)
        field_report(loader, home, SEVERITY_WARNING, POLICY_UNKNOWN_FIELD,
                     "has no effect, since an Exemption is cluster-scoped: use spec.match.namespaces");
    const policy_field *spec = field_required(loader, loader->root, "spec", VALUE_OBJECT);
    if (!field_is_set(spec))
        return;
    refuse_unknown(loader, spec, WORDS("policies", "match", "users", "owner", "reason", "expires"));
    check_items(loader, field_required(loader, spec, "policies", VALUE_ARRAY), read_policy);
    exemption->scope = read_match(loader, field_required(loader, spec, "match", VALUE_OBJECT));
    exemption->users = field_texts(loader, spec, "users");
    refuse_if_empty(loader, field_member(loader, spec, "users"));
    check_globs(loader, field_member(loader, spec, "users"), false);
    exemption->owner = read_line(loader, spec, "owner", LONGEST_OWNER);
    exemption->reason = read_line(loader, spec, "reason", LONGEST_REASON);
    read_end(loader, field_required(loader, spec, "expires", VALUE_STRING), exemption);
}

static void contribute_exemption(const policy_resource *resource, rego_arena *arena, policy_parts *parts)
{
    VECTOR_PUSH(arena, &parts->exemptions, (const policy_exemption *)resource);
}

const resource_kind exemption_kind = {
    .group = EXEMPTION_GROUP,
    .name = "Exemption",
    .noun = "exemption",
    .versions = {"v1"},
    .plural = "exemptions",
    .watched_version = "v1",
    .size = sizeof(policy_exemption),
    .read = read_exemption,
    .contribute = contribute_exemption,
    .is_exemption = true,
};
