/* What Kyverno's rules match, and what its exceptions name. */
#include "engine/lint/kyverno.h"

#include "engine/lint/facts.h"
#include "rego/library/wildcard.h"

/* Kinds. */

static const document_node *list_at(policy_linter *linter, rego_text item, const document_node *place)
{
    rego_value value = value_string(item);
    document_node list =
        node_invent(linter->arena, value_array(arena_copy(linter->arena, &value, 1, sizeof value), 1),
                    node_location(place));
    return arena_copy(linter->arena, &list, 1, sizeof list);
}

/* With no group, a kind that is merely near a built-in one is as likely to be custom: Route is not Role. */
static bool may_be_custom_kind(const policy_linter *linter, rego_text name)
{
    text_suggestion near = {.wanted = name};
    VECTOR_EACH(kind, &linter->kinds) {
        if (text_equal_ignoring_case(kind->name, name) || text_equal_ignoring_case(kind->plural, name))
            return false;
        text_suggest(&near, kind->name);
    }
    return !near.best.length || near.distance > 1;
}

static void check_selector(policy_linter *linter, const document_node *node, cel_subject *subject)
{
    kind_selector selector = kind_selector_parse(value_text(node->value));
    bool has_group = !wildcard_is_in(selector.group), is_known = false;
    VECTOR_EACH(kind, &linter->kinds) {
        if (!text_equal(kind->name, selector.kind) || !wildcard_matches(selector.group, kind->group) ||
            !wildcard_matches(selector.version, kind->version) || (kind->traits & KIND_RETIRED))
            continue;
        is_known = true;
        VECTOR_PUSH(linter->arena, &subject->kinds, kind);
    }
    subject->is_open |= !is_known || selector.subresource.length;
    if (is_known || selector.is_wild ||
        (!has_group && (!text_is(selector.group, "*") || may_be_custom_kind(linter, selector.kind))))
        return;
    lint_kinds(linter, (match_kinds){{&selector.group, has_group, 1}, {&selector.kind, 1, 1}},
               list_at(linter, selector.group, node), list_at(linter, selector.kind, node));
}

/* Those with which a webhook may be sent what the selector names. `kind` is NULL if that is not known. */
static unsigned possible_operations(kind_selector selector, const known_kind *kind)
{
    if (!selector.subresource.length)
        return kind ? kind_operations(kind) : EVERY_OPERATION;
    unsigned possible = subresource_operations(selector.subresource);
    return possible ? possible : EVERY_OPERATION;
}

static unsigned listed_operations(rego_value resources)
{
    rego_value operations = value_field(resources, "operations");
    unsigned listed = 0;
    for (size_t i = 0; i < value_count(operations); i++)
        listed |= operation_parse(value_text(value_item_at(operations, i)));
    return listed ? listed : EVERY_OPERATION;
}

/* A subresource comes with one operation, and most have no labels. Returns the operations that match. */
static unsigned check_is_sent(policy_linter *linter, const document_node *node, const known_kind *kind,
                              rego_value resources)
{
    rego_text written = value_text(node->value);
    kind_selector selector = kind_selector_parse(written);
    rego_text subresource = selector.subresource;
    unsigned possible = possible_operations(selector, kind), listed = listed_operations(resources);
    if (!possible)
        linter_add(linter,
                   LINT_WARNING(NEVER_SENT, node_location(node), .is_urgent = true,
                                .fix = "limit who may write them with RBAC"),
                   "an API server never sends a %.*s to a webhook, so in a cluster only an audit sees one",
                   TEXT_ARGUMENTS(selector.kind));
    else if (!(possible & listed))
        linter_add(linter, LINT_WARNING(NEVER_SENT, node_location(node), .is_urgent = true),
                   "%.*s is sent only with %s, which this filter's `operations` do not list",
                   TEXT_ARGUMENTS(written), name_operations(linter->arena, possible, " or "));
    else if (subresource_lacks_labels(subresource) &&
             value_count(value_at(resources, "selector.matchLabels")))
        linter_add(linter,
                   LINT_WARNING(IMPOSSIBLE_MATCH, node_location(node), .is_urgent = true,
                                .fix = "select it by name or namespace, in a filter of its own"),
                   "what %.*s sends has no labels, so `selector` selects none", TEXT_ARGUMENTS(written));
    return possible & listed;
}

/* Of a `match` or an `exclude`, or of one filter in it. */
static void check_filters(policy_linter *linter, const document_node *block, cel_subject *subject)
{
    const document_node *kinds = node_field(node_field(block, "resources"), "kinds");
    for (size_t i = 0; i < value_count(node_value(kinds)); i++) {
        size_t known_count = subject->kinds.count;
        check_selector(linter, node_at(kinds, i), subject);
        const known_kind *kind =
            subject->kinds.count > known_count ? subject->kinds.items[known_count] : NULL;
        subject->operations |=
            check_is_sent(linter, node_at(kinds, i), kind, value_field(block->value, "resources"));
    }
    for (const char *const *name = WORDS("any", "all"); *name; name++) {
        const document_node *filters = node_field(block, *name);
        for (size_t i = 0; i < value_count(node_value(filters)); i++)
            check_filters(linter, node_at(filters, i), subject);
    }
}

/* Policies. */

static void check_operations(policy_linter *linter, unsigned sent, const document_node *rule)
{
    const document_node *validate = node_field(rule, "validate");
    lint_kyverno_operations(linter, sent, node_field(rule, "preconditions"));
    lint_kyverno_operations(linter, sent, node_field(node_field(validate, "deny"), "conditions"));
    for (const char *const *name = WORDS("pattern", "anyPattern", "podSecurity"); *name; name++)
        if (sent == OPERATION_DELETE && node_field(validate, *name))
            linter_add(linter,
                       LINT_WARNING(NEVER_SENT, node_key_location(node_field(validate, *name)),
                                    .is_urgent = true,
                                    .fix = "use `deny`, with conditions on request.oldObject"),
                       "the rule matches only DELETE, and `%s` does not judge what is being deleted", *name);
}

static void check_expressions(policy_linter *linter, const cel_code *code, cel_subject subject,
                              bool has_filters)
{
    if (code && !code->policy->invalid)
        lint_cel(linter, &(linted_cel){code->policy, subject, .has_filters = has_filters});
}

void lint_kyverno_policy(policy_linter *linter, const kyverno_policy *policy, const document_node *node)
{
    const document_node *spec = node_field(node, "spec"), *rules = node_field(spec, "rules");
    if (policy->match) {
        check_expressions(linter, policy->expressions.items[0],
                          lint_resource_rules(linter, policy->match, node_field(spec, "matchConstraints")),
                          false);
        return;
    }
    for (size_t i = 0; i < policy->expressions.count; i++) {
        const document_node *rule = node_at(rules, i);
        cel_subject subject = {0};
        check_filters(linter, node_field(rule, "match"), &subject);
        check_filters(linter, node_field(rule, "exclude"), &(cel_subject){0});
        check_operations(linter, subject.operations, rule);
        lint_kyverno_patterns(linter, &subject, rule);
        check_expressions(linter, policy->expressions.items[i], subject, true);
    }
}

/* Exceptions. */

/* A ValidatingPolicy is named by its kind and name, and the others by their key. */
static rego_text reference_to(rego_arena *arena, rego_text kind, rego_text name)
{
    return text_of(arena_format(arena, "%.*s%s%.*s", TEXT_ARGUMENTS(kind), kind.length ? " " : "",
                                TEXT_ARGUMENTS(name)));
}

void lint_kyverno_enter(rego_table *policies, const resource_kind *kind, rego_value object)
{
    rego_arena *arena = policies->arena;
    bool is_validating = !strcmp(kind->group, KYVERNO_CEL_GROUP);
    void **slot = table_slot(policies, is_validating ? reference_to(arena, object_type(object).kind,
                                                                    object_metadata(object, "name"))
                                                     : resource_key(arena, kind, object));
    text_vector *names = *slot = *slot ? *slot : ARENA_NEW(arena, text_vector);
    rego_value rules = value_at(object, "spec.rules");
    for (size_t i = 0; i < value_count(rules); i++) {
        rego_text name = value_text_at(value_item_at(rules, i), "name");
        VECTOR_PUSH(arena, names, name);
        VECTOR_PUSH(arena, names, autogen_name(arena, name, false));
        VECTOR_PUSH(arena, names, autogen_name(arena, name, true));
    }
}

static void check_rule_name(policy_linter *linter, rego_text policy, const text_vector *names,
                            const document_node *node)
{
    text_suggestion near = {.wanted = value_text(node->value)};
    VECTOR_EACH(name, names) {
        if (wildcard_matches(near.wanted, *name))
            return;
        text_suggest(&near, *name);
    }
    linter_add(linter,
               LINT_WARNING(IDLE_EXCEPTION, node_location(node), .fix = linter_hint(linter, near.best),
                            .is_urgent = true),
               "the policy %.*s has no rule \"%.*s\", so this excepts nothing", TEXT_ARGUMENTS(policy),
               TEXT_ARGUMENTS(near.wanted));
}

static void report_no_policy(policy_linter *linter, const rego_table *policies, rego_text wanted,
                             const document_node *node)
{
    text_suggestion near = {.wanted = wanted};
    rego_text suffix = text_of(arena_format(linter->arena, "/%.*s", TEXT_ARGUMENTS(wanted))), placed = {0};
    TABLE_EACH(entry, policies) {
        text_suggest(&near, entry->key);
        placed = text_ends_with(entry->key, suffix) ? entry->key : placed;
    }
    linter_add(linter,
               LINT_WARNING(IDLE_EXCEPTION, node_location(node),
                            .fix = linter_hint(linter, placed.length ? placed : near.best),
                            .is_urgent = true),
               "no policy among the inputs is \"%.*s\", so this excepts nothing", TEXT_ARGUMENTS(wanted));
}

void lint_kyverno_exception(policy_linter *linter, const rego_table *policies, const document_node *node)
{
    const document_node *spec = node_field(node, "spec"), *references = node_field(spec, "policyRefs"),
                        *list = references ? references : node_field(spec, "exceptions");
    for (size_t i = 0; i < value_count(node_value(list)); i++) {
        const document_node *item = node_at(list, i), *rules = node_field(item, "ruleNames"),
                            *name = node_field(item, references ? "name" : "policyName");
        rego_text wanted =
            reference_to(linter->arena, value_text_at(item->value, "kind"), value_text(node_value(name)));
        const text_vector *names = table_get(policies, wanted);
        if (!names)
            report_no_policy(linter, policies, wanted, name);
        for (size_t j = 0; names && j < value_count(node_value(rules)); j++)
            check_rule_name(linter, wanted, names, node_at(rules, j));
    }
    check_filters(linter, node_field(spec, "match"), &(cel_subject){0});
}
