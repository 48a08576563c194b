/* Gatekeeper's two registrations: who is left out, and what happens when it does not answer. */
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/migrate/migrate_private.h"

typedef struct {
    const char *side; /* In the chart. */
    const char *name; /* Of Gatekeeper's webhook. */
    const value_vector *webhooks;
    split_selector namespaces;
} former_side;

static bool is_ours(rego_value registration)
{
    return value_is_text(value_field(value_at(registration, "metadata.labels"), "app.kubernetes.io/name"),
                         "portcullis") ||
           value_is_defined(
               value_field(value_at(registration, "metadata.annotations"), "portcullis/routing"));
}

static bool calls_gatekeeper(const migration *move, rego_value webhook, const char *name, const char *route)
{
    rego_value service = value_at(webhook, "clientConfig.service");
    bool has_name = value_is_text(value_field(webhook, "name"), name);
    if (!value_is_defined(service))
        return has_name || text_ends_with(value_text_at(webhook, "clientConfig.url"), text_of(route));
    return value_is_text(value_field(service, "namespace"), move->report.home) &&
           (has_name || value_is_text(value_field(service, "path"), route));
}

static value_vector find_webhooks(const migration *move, const value_vector *registrations, const char *name,
                                  const char *route)
{
    value_vector found = {0};
    VECTOR_EACH(registration, registrations) {
        rego_value webhooks = value_field(*registration, "webhooks");
        for (size_t i = 0; i < value_count(webhooks) && !is_ours(*registration); i++)
            if (calls_gatekeeper(move, webhooks.items[i], name, route) &&
                value_count(value_field(webhooks.items[i], "rules")))
                VECTOR_PUSH(move->arena, &found, webhooks.items[i]);
    }
    return found;
}

static const char *subject_of(const migration *move, const former_side *former, const char *field)
{
    return arena_format(move->arena, "%s of %s", field, former->name);
}

/* Where Gatekeeper's webhooks narrow in different ways, ours does not narrow, and so misses nothing. */
static rego_value common_field(migration *move, const former_side *former, const char *field)
{
    rego_value common = value_undefined();
    VECTOR_EACH(webhook, former->webhooks) {
        rego_value value = value_field(*webhook, field);
        if (webhook == former->webhooks->items) {
            common = value;
        } else if (!value_equal(common, value) && (value_count(common) || value_count(value))) {
            migration_say(
                move, FATE_DIFFERS, subject_of(move, former, field),
                "Gatekeeper's %zu webhooks each have their own, and the chart takes one. None is carried "
                "over, so more is sent: set %s.%s yourself",
                former->webhooks->count, former->side, field);
            return value_undefined();
        }
    }
    return common;
}

static void carry_field(migration *move, const former_side *former, const char *field, rego_value value)
{
    selector_carry(move, subject_of(move, former, field),
                   arena_format(move->arena, "%s.%s", former->side, field), value);
}

/* Of several webhooks' choices, the `stricter` counts. */
static void carry_choice(migration *move, const former_side *former, const char *field, const char *stricter)
{
    rego_value chosen = value_field(former->webhooks->items[0], field);
    VECTOR_EACH(webhook, former->webhooks)
        if (!value_equal(value_field(*webhook, field), chosen)) {
            migration_set(move, arena_format(move->arena, "%s.%s", former->side, field),
                          value_string(text_of(stricter)));
            migration_say(move, FATE_DIFFERS, subject_of(move, former, field),
                          "Gatekeeper's webhooks do not agree, and the chart takes one: it is %s", stricter);
            return;
        }
    carry_field(move, former, field, chosen);
}

static void carry_timeout(migration *move, const former_side *former)
{
    rego_value longest = value_undefined();
    VECTOR_EACH(webhook, former->webhooks)
        if (value_compare(value_field(*webhook, "timeoutSeconds"), longest) > 0)
            longest = value_field(*webhook, "timeoutSeconds");
    carry_field(move, former, "timeoutSeconds", longest);
}

/* A name that only this side leaves out stays in its selector. `other` is NULL if it is sent nothing. */
static void carry_namespaces(migration *move, const former_side *former, const former_side *other)
{
    rego_arena *arena = move->arena;
    value_vector own = {0};
    VECTOR_EACH(name, &former->namespaces.excluded)
        if (!other || texts_include(&other->namespaces.excluded, *name))
            selector_exclude(move, *name);
        else
            VECTOR_PUSH(arena, &own, value_string(*name));
    carry_field(move, former, "namespaceSelector", former->namespaces.rest);
    if (!own.count)
        return;
    rego_value term =
        object_literal(arena, "{\"key\": \"" NAMESPACE_NAME_LABEL "\", \"operator\": \"NotIn\"}");
    migration_append(move, arena_format(arena, "%s.namespaceSelector.matchExpressions", former->side),
                     object_with(arena, term, "values", value_array(own.items, own.count)));
    migration_say(move, FATE_KEPT, subject_of(move, former, "namespaceSelector"), "as %s.namespaceSelector",
                  former->side);
}

static void carry_side(migration *move, const former_side *former, const former_side *other)
{
    carry_namespaces(move, former, other->webhooks->count ? other : NULL);
    VECTOR_EACH(webhook, former->webhooks)
        selector_check_ignore_label(move, subject_of(move, former, "namespaceSelector"),
                                    value_field(*webhook, "namespaceSelector"));
    carry_field(move, former, "objectSelector", common_field(move, former, "objectSelector"));
    carry_field(move, former, "matchConditions", common_field(move, former, "matchConditions"));
    carry_choice(move, former, "failurePolicy", "Fail");
    carry_choice(move, former, "reinvocationPolicy", "IfNeeded");
    carry_timeout(move, former);
    requests_carry(move, former->side, former->webhooks);
}

static void carry_silence(migration *move, const former_side *former)
{
    selector_add_condition(move, former->side, "gatekeeper-was-sent-nothing", "false");
    migration_say(
        move, FATE_DIFFERS, former->name,
        "no such webhook is registered, so %s.matchConditions sends Portcullis nothing either. Remove "
        "that to turn it on",
        former->side);
}

static void report_admission(migration *move, const value_vector *label_guards)
{
    if (migration_fails_closed(move))
        migration_say(move, FATE_DIFFERS, "an outage",
                      "only what a deny constraint could match is refused, and never in kube-system or "
                      "kube-node-lease, so that the cluster can recover");
    else
        migration_say(
            move, FATE_DIFFERS, "a constraint that fails to evaluate",
            "Gatekeeper denies the request, and under failurePolicy Ignore Portcullis admits it with a "
            "warning. Remove webhook.failurePolicy to fail closed, then and in an outage");
    migration_say(move, FATE_DIFFERS, "the namespace " OWN_NAMESPACE,
                  "it is never reviewed, so let only administrators create Pods there");
    migration_say(move, FATE_DIFFERS, "an UPDATE that only winds a violator down",
                  "it is admitted with a warning, unless the constraint has " ALLOW_EXISTING_ANNOTATION
                  ": \"false\"");
    migration_say(move, FATE_DIFFERS, "a workload whose Pods would be denied",
                  "it is admitted with a warning");
    if (!label_guards->count || !value_is_text(value_field(label_guards->items[0], "failurePolicy"), "Fail"))
        migration_say(
            move, FATE_DIFFERS, "labelling a Namespace " IGNORE_LABEL,
            "it is refused, in an outage too, unless the namespace is among webhook.exemptNamespaces");
}

void registration_carry(migration *move)
{
    value_vector validating = {0}, mutating = {0};
    bool is_whole = survey_list(move, (kube_selection){.resource = kube_registrations}, &validating);
    if (!survey_list(move, (kube_selection){.resource = kube_mutating_registrations}, &mutating) || !is_whole)
        return;
    if (survey_process_for(move, DOES_ADMISSION))
        move->validating = find_webhooks(move, &validating, WEBHOOK_NAME, "/v1/admit");
    if (survey_process_for(move, DOES_MUTATION))
        move->mutating = find_webhooks(move, &mutating, MUTATING_WEBHOOK_NAME, "/v1/mutate");
    former_side sides[] = {{"webhook", WEBHOOK_NAME, .webhooks = &move->validating},
                           {"mutation", MUTATING_WEBHOOK_NAME, .webhooks = &move->mutating}};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        sides[i].namespaces = selector_split(move->arena, common_field(move, &sides[i], "namespaceSelector"));
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (sides[i].webhooks->count)
            carry_side(move, &sides[i], &sides[!i]);
        else if (!i || !value_is_true(migration_value(move, "disableMutation")))
            carry_silence(move, &sides[i]);
    move->reviews_nothing = !move->validating.count;
    value_vector guards =
        find_webhooks(move, &validating, "check-ignore-label.gatekeeper.sh", "/v1/admitlabel");
    if (!move->reviews_nothing)
        report_admission(move, &guards);
}
