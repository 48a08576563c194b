/* The rules of Gatekeeper's webhooks, against what Portcullis would register for the same policies. */
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/lint/lint.h"
#include "engine/migrate/migrate_private.h"
#include "engine/policy/subresource.h"
#include "rego/library/ascii.h"

enum {
    WRITES = OPERATION_CREATE | OPERATION_UPDATE,
    EVERY_OPERATION = WRITES | OPERATION_DELETE | OPERATION_CONNECT
};

#define REQUEST_IS_NAMESPACED \
    "(" REQUEST_NAMESPACE     \
    " != \"\" && !(request.resource.group == \"\" && request.resource.resource == \"namespaces\"))"

typedef struct {
    text_vector groups, versions, resources;
    unsigned operations;
    rego_text scope;
} webhook_rule;

typedef VECTOR(webhook_rule) webhook_rules;

static webhook_rules read_rules(rego_arena *arena, const value_vector *webhooks)
{
    webhook_rules rules = {0};
    VECTOR_EACH(webhook, webhooks) {
        rego_value listed = value_field(*webhook, "rules");
        for (size_t i = 0; i < value_count(listed); i++) {
            rego_value written = listed.items[i];
            webhook_rule rule = {texts_read(arena, value_field(written, "apiGroups")),
                                 texts_read(arena, value_field(written, "apiVersions")),
                                 texts_read(arena, value_field(written, "resources")),
                                 .scope = value_text_at(written, "scope")};
            if (!value_is_text(value_field(*webhook, "matchPolicy"), "Exact"))
                rule.versions = texts_read(arena, object_literal(arena, "[\"*\"]"));
            text_vector names = texts_read(arena, value_field(written, "operations"));
            VECTOR_EACH(name, &names)
                rule.operations |= text_is(*name, "*") ? EVERY_OPERATION : operation_parse(*name);
            VECTOR_PUSH(arena, &rules, rule);
        }
    }
    return rules;
}

static bool lists(const text_vector *names, rego_text name)
{
    return texts_include(names, TEXT("*")) || texts_include(names, name);
}

/* The operations for which a resource, or such as "pods/exec", is sent. "*" asks for all at once. */
static unsigned sent_operations(const webhook_rules *rules, rego_text group, rego_text name)
{
    rego_text subresource = name, resource = ascii_cut(&subresource, '/');
    unsigned operations = 0;
    VECTOR_EACH(rule, rules)
        VECTOR_EACH(entry, &rule->resources) {
            rego_text listed_subresource = *entry, listed = ascii_cut(&listed_subresource, '/');
            if (lists(&rule->groups, group) && (text_is(listed, "*") || text_equal(listed, resource)) &&
                (text_is(listed_subresource, "*") || text_equal(listed_subresource, subresource)))
                operations |= rule->operations;
        }
    return operations;
}

static unsigned any_operations(const webhook_rules *rules)
{
    unsigned operations = 0;
    VECTOR_EACH(rule, rules)
        operations |= rule->operations;
    return operations;
}

/* The values. */

/* Whether the rules send all that Gatekeeper's stock ones do, for each of the operations. */
static bool are_wide(rego_arena *arena, const webhook_rules *rules, unsigned operations)
{
    webhook_rules unbounded = {0};
    VECTOR_EACH(rule, rules)
        if (lists(&rule->versions, TEXT("*")) && (!rule->scope.length || text_is(rule->scope, "*")))
            VECTOR_PUSH(arena, &unbounded, *rule);
    for (const char *const *name = WORDS("pods/ephemeralcontainers", "pods/eviction", "pods/binding",
                                         "pods/exec", "pods/attach", "pods/portforward", "services/status");
         *name; name++)
        if (operations & ~(unsigned)OPERATION_DELETE & ~sent_operations(&unbounded, TEXT(""), text_of(*name)))
            return false;
    return !(operations & ~(unsigned)OPERATION_CONNECT & ~sent_operations(&unbounded, TEXT("*"), TEXT("*")));
}

static const char *write_resources(rego_arena *arena, const webhook_rule *rule)
{
    text_vector tests = {0}, plain = {0};
    VECTOR_EACH(entry, &rule->resources) {
        rego_text subresource = *entry, resource = ascii_cut(&subresource, '/');
        const char *test =
            condition_both(arena, condition_fits_one(arena, "request.resource.resource", resource),
                           condition_fits_one(arena, REQUEST_SUBRESOURCE, subresource));
        if (!test)
            return NULL;
        VECTOR_PUSH(arena, subresource.length ? &tests : &plain,
                    subresource.length ? text_of(test) : resource);
    }
    if (plain.count)
        VECTOR_PUSH(arena, &tests,
                    text_of(condition_both(arena, condition_fits(arena, "request.resource.resource", &plain),
                                           REQUEST_SUBRESOURCE " == \"\"")));
    return condition_any(arena, &tests);
}

static const char *write_rule(rego_arena *arena, const webhook_rule *rule)
{
    text_vector operations = {0};
    for (size_t i = 0; operation_names[i]; i++)
        if (rule->operations & operation_parse(text_of(operation_names[i])))
            VECTOR_PUSH(arena, &operations, text_of(operation_names[i]));
    const char *parts[] = {condition_fits(arena, "request.resource.group", &rule->groups),
                           condition_fits(arena, "request.resource.version", &rule->versions),
                           write_resources(arena, rule),
                           text_is(rule->scope, "Namespaced") ? REQUEST_IS_NAMESPACED
                           : text_is(rule->scope, "Cluster")  ? "!" REQUEST_IS_NAMESPACED
                                                              : NULL};
    const char *test = condition_fits(arena, "request.operation", &operations);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        test = condition_both(arena, test, parts[i]);
    return test;
}

void requests_carry(migration *move, const char *side, const value_vector *webhooks)
{
    rego_arena *arena = move->arena;
    webhook_rules rules = read_rules(arena, webhooks);
    bool reviews = webhooks == &move->validating;
    unsigned further = reviews ? any_operations(&rules) & ~(unsigned)WRITES : 0;
    selector_carry(move, "reviewing DELETE", "webhook.enableDeleteOperations",
                   value_boolean(further & OPERATION_DELETE));
    selector_carry(move, "reviewing CONNECT", "webhook.enableConnectOperations",
                   value_boolean(further & OPERATION_CONNECT));
    if (are_wide(arena, &rules, WRITES | further))
        return;
    text_vector tests = {0};
    VECTOR_EACH(rule, &rules)
        VECTOR_PUSH(arena, &tests, text_of(write_rule(arena, rule)));
    selector_add_condition(move, side, "gatekeepers-rules", condition_any(arena, &tests));
    migration_say(
        move, FATE_KEPT, reviews ? "rules of " WEBHOOK_NAME : "rules of " MUTATING_WEBHOOK_NAME,
        "as the condition gatekeepers-rules in %s.matchConditions. It will narrow later policies too", side);
}

/* Subresources that only Gatekeeper is sent. */

/* `name` is as in a webhook's rule, such as "pods/exec". */
static bool is_registered(rego_text group, rego_text name)
{
    rego_text resource = ascii_cut(&name, '/');
    SUBRESOURCE_EACH(row)
        if ((row->traits & SUBRESOURCE_USUAL) && text_is(name, row->name) &&
            (!strcmp(row->resource, "*") || (text_is(group, row->group) && text_is(resource, row->resource))))
            return true;
    return false;
}

static bool may_send_others(const webhook_rules *rules, rego_text group)
{
    VECTOR_EACH(rule, rules)
        VECTOR_EACH(entry, &rule->resources)
            if (lists(&rule->groups, group) && ascii_contains(*entry, '/') &&
                !is_registered(TEXT(""), *entry))
                return true;
    return false;
}

static text_vector find_concerned(const migration *move, bool of_mutators, group_version_kind type)
{
    rego_arena *arena = move->arena;
    text_vector titles = {0};
    VECTOR_EACH(rule, &move->set->parts.rules)
        if (!of_mutators && (*rule)->actions[POINT_WEBHOOK] &&
            scope_has_kind(&(*rule)->scope, type.group, type.kind))
            VECTOR_PUSH(arena, &titles, text_of(report_rule_title(arena, *rule)));
    VECTOR_EACH(mutator, &move->set->parts.mutators)
        if (of_mutators && mutator_operations(*mutator, type) &&
            scope_has_kind(&(*mutator)->scope, type.group, type.kind))
            VECTOR_PUSH(arena, &titles, text_of(mutator_title(arena, *mutator)));
    return titles;
}

static void check_subresource(migration *move, bool of_mutators, rego_text group, rego_value entry)
{
    rego_arena *arena = move->arena;
    rego_value sent_group = value_field(entry, "group");
    text_vector titles =
        find_concerned(move, of_mutators,
                       (group_version_kind){value_is_defined(sent_group) ? value_text(sent_group) : group,
                                            TEXT(""), value_text_at(entry, "kind")});
    const char *subject = arena_format(arena, "%s %.*s%s%.*s", of_mutators ? "mutating" : "reviewing",
                                       TEXT_ARGUMENTS(value_text_at(entry, "name")),
                                       group.length ? " in " : "", TEXT_ARGUMENTS(group));
    if (titles.count)
        migration_say(move, FATE_LOST, subject,
                      "Portcullis is not sent this subresource, whose kind is matched by %s",
                      name_some(arena, &titles));
    else
        migration_say(move, FATE_DIFFERS, subject,
                      "Portcullis is not sent this subresource, but no policy matches it");
}

/* Discovery has no subresources, so each group that the rules could mean is asked for its own. */
static void check_subresources(migration *move, const webhook_rules *rules, bool of_mutators)
{
    rego_arena *arena = move->arena;
    rego_table asked = {.arena = arena};
    VECTOR_EACH(resource, &move->discovery.resources) {
        rego_text group = text_of(resource->group);
        const char *path =
            arena_format(arena, "/%s/%s", group.length ? "apis" : "api", kube_api_version(arena, resource));
        if (!resource->preferred || table_get(&asked, text_of(path)) || !may_send_others(rules, group))
            continue;
        *table_slot(&asked, text_of(path)) = move;
        kube_response response = kube_get(move->options->client, arena, path);
        if (response.error)
            migration_add_gap(move, path, "cannot be read: %s", response.error);
        rego_value entries = value_field(response.body, "resources");
        for (size_t i = 0; i < value_count(entries); i++) {
            rego_text name = value_text_at(value_item_at(entries, i), "name");
            if (ascii_contains(name, '/') && !is_registered(group, name) &&
                (sent_operations(rules, group, name) & WRITES))
                check_subresource(move, of_mutators, group, value_item_at(entries, i));
        }
    }
}

/* The constraints that depend on which requests are sent. */

static void check_constraint(migration *move, const policy_rule *rule, const webhook_rules *rules,
                             unsigned idle)
{
    const char *title = report_rule_title(move->arena, rule);
    unsigned sent = any_operations(rules);
    bool is_wide = are_wide(move->arena, rules, WRITES | sent);
    for (unsigned i = 2; (1U << i) <= OPERATION_CONNECT; i++) {
        unsigned operation = 1U << i;
        if (is_wide && (rule->scope.operations & operation & ~sent))
            migration_say(
                move, FATE_DIFFERS, title,
                "its template lists %s, which Gatekeeper is not sent and Portcullis is, so it starts to work",
                operation_names[i]);
        else if (!rule->scope.operations && (idle & WRITES) == WRITES && (operation & sent & ~idle))
            migration_say(
                move, FATE_DIFFERS, title,
                "it acts on %s, which Portcullis is sent only with these values: under install.yaml or the "
                "chart's defaults it would do nothing. List the operation in its template's `operations`",
                operation_names[i]);
    }
    if (is_wide && scope_has_kind(&rule->scope, TEXT("autoscaling"), TEXT("Scale")) &&
        !sent_operations(rules, TEXT("*"), TEXT("*/scale")))
        migration_say(move, FATE_DIFFERS, title,
                      "it matches Scale, and will also see custom resources being scaled");
}

void requests_assess(migration *move)
{
    webhook_rules reviewed = read_rules(move->arena, &move->validating),
                  mutated = read_rules(move->arena, &move->mutating);
    check_subresources(move, &reviewed, false);
    check_subresources(move, &mutated, true);
    const policy_resource *template = NULL;
    unsigned idle = 0;
    VECTOR_EACH(rule, &move->set->parts.rules) {
        const policy_resource *owner = (*rule)->owner;
        if (!reviewed.count || owner->kind != &constraint_kind || !(*rule)->actions[POINT_WEBHOOK])
            continue;
        if (owner->parent != template)
            idle = lint_idle_operations((const policy_template *)(template = owner->parent));
        check_constraint(move, *rule, &reviewed, idle);
    }
}
