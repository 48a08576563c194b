/* What a policy in CEL is about: a template's constraints, or a ValidatingAdmissionPolicy's rules and
 * bindings. */
#include "engine/kube/resource.h"
#include "engine/lint/cel.h"
#include "engine/lint/facts.h"
#include "rego/library/ascii.h"

void lint_template_cel(policy_linter *linter, const linted_template *linted)
{
    const policy_template *template = linted->template;
    linted_cel subject = {template->cel, .object.is_open = !linted->constraints.count,
                          .parameters_schema = template->parameters_schema,
                          .is_for_api_server =
                              value_is_true(value_field(template->cel_source, "generateVAP")),
                          .template = linted};
    subject.object.operations = template_sent_operations(linter, linted, false);
    VECTOR_EACH(each, &linted->constraints) {
        const rule_scope *scope = &each->constraint->rule.scope;
        subject.object.is_open |= !scope->kinds.count;
        VECTOR_EACH(entry, &scope->kinds)
            subject.object.is_open |= !entry->kinds.count || match_names_unknown_kind(linter, entry);
    }
    VECTOR_EACH(kind, &linter->kinds) {
        bool is_matched = false;
        VECTOR_EACH(each, &linted->constraints)
            is_matched |= scope_has_kind(&each->constraint->rule.scope, kind->group, kind->name);
        if (is_matched && !subject.object.is_open)
            VECTOR_PUSH(linter->arena, &subject.object.kinds, kind);
    }
    lint_cel(linter, &subject);
    const rego_paths *reads[CEL_INPUT_COUNT];
    cel_find_reads(linter->scratch, &template->cel->program, reads);
    lint_unread_parameters(linter, linted,
                           paths_member(paths_member(reads[CEL_PARAMS], TEXT("spec")), TEXT("parameters")));
}

/* Resource rules. */

static bool admits(const text_vector *list, rego_text text)
{
    return texts_include(list, text) || texts_include(list, TEXT("*"));
}

static bool has_custom_group(const policy_linter *linter, const resource_rule *rule)
{
    VECTOR_EACH(group, &rule->groups)
        if (text_is(*group, "*") || may_be_custom_group(linter, *group))
            return true;
    return false;
}

/* The kind that a misspelt or misplaced resource was meant to be, or NULL. */
static const known_kind *find_meant(const policy_linter *linter, rego_text plural)
{
    text_suggestion near = {.wanted = plural};
    const known_kind *meant = NULL;
    VECTOR_EACH(kind, &linter->kinds) {
        if (!kind->plural.length || (kind->traits & KIND_RETIRED))
            continue;
        if (text_equal_ignoring_case(kind->name, plural) || text_equal_ignoring_case(kind->plural, plural))
            return kind;
        text_suggest(&near, kind->plural);
        meant = text_equal(near.best, kind->plural) ? kind : meant;
    }
    return meant;
}

typedef struct {
    const document_node *node;
    rego_text plural;
    bool lacks_version; /* The resource exists, but in none of the rule's versions. */
} dead_resource;

typedef struct {
    cel_subject subject;
    VECTOR(dead_resource) dead;
    bool has_live;
    bool needs_labels;
} rule_survey;

/* The resource exists. No policy is applied to the kinds of the policies themselves. */
static void check_is_sent(policy_linter *linter, const rule_survey *survey, const resource_rule *rule,
                          const known_kind *kind, const document_node *node)
{
    rego_text written = value_text(node->value), subresource = written;
    (void)ascii_cut(&subresource, '/');
    unsigned possible = subresource_operations(subresource);
    lint_remark remark = LINT_WARNING(IMPOSSIBLE_MATCH, node_location(node), .is_urgent = true);
    if (possible && !(possible & rule->operations)) {
        remark.code = LINT_NEVER_SENT;
        linter_add(linter, remark,
                   "\"%.*s\" is sent only with %s, which this rule's `operations` do not list",
                   TEXT_ARGUMENTS(written), name_operations(linter->arena, possible, " or "));
    } else if (text_is(kind->group, VAP_GROUP) && text_contains(kind->name, "AdmissionPolicy")) {
        remark.code = LINT_NEVER_SENT;
        remark.fix = "limit who may write them with RBAC";
        linter_add(linter, remark, "an API server applies no policy to a %.*s", TEXT_ARGUMENTS(kind->name));
    } else if (rule->level != SCOPE_ANY &&
               !(kind->traits & (rule->level == SCOPE_CLUSTER ? KIND_CLUSTER : KIND_NAMESPACED))) {
        remark.fix = "remove `scope`";
        linter_add(linter, remark, "\"%.*s\" is %s, and this rule's scope is not", TEXT_ARGUMENTS(written),
                   rule->level == SCOPE_CLUSTER ? "namespaced" : "cluster-scoped");
    } else if (survey->needs_labels && subresource_lacks_labels(subresource)) {
        remark.fix = "select it by name or namespace, in a policy or binding of its own";
        linter_add(linter, remark, "what \"%.*s\" sends has no labels, so objectSelector selects none",
                   TEXT_ARGUMENTS(written));
    } else if (!possible && !text_is(subresource, "*") && !(kind->traits & KIND_CUSTOM)) {
        remark.code = LINT_UNKNOWN_KIND;
        remark.fix =
            "see `kubectl get --raw /api/v1` for the subresources; only those that write are admitted";
        linter_add(linter, remark, "Kubernetes %s sends no subresource \"%.*s\" to admission",
                   known_kinds_release(), TEXT_ARGUMENTS(subresource));
    }
}

static void survey_resource(policy_linter *linter, rule_survey *survey, const resource_rule *rule,
                            const document_node *node)
{
    rego_text subresource = value_text(node_value(node)), plural = ascii_cut(&subresource, '/');
    bool exists = false, is_served = false;
    VECTOR_EACH(kind, &linter->kinds) {
        if (!text_equal(kind->plural, plural) || !admits(&rule->groups, kind->group) ||
            (kind->traits & KIND_RETIRED))
            continue;
        if (!exists && !has_custom_group(linter, rule))
            check_is_sent(linter, survey, rule, kind, node);
        exists = true;
        is_served |= admits(&rule->versions, kind->version);
        VECTOR_PUSH(linter->arena, &survey->subject.kinds, kind);
    }
    bool is_unknown = text_is(plural, "*") || (!exists && has_custom_group(linter, rule) &&
                                               text_equal(text_lower(linter->arena, plural), plural));
    survey->subject.is_open |=
        is_unknown ||
        (subresource.length && !words_include(WORDS("status", "ephemeralcontainers", "resize"), subresource));
    survey->has_live |= is_served || is_unknown;
    if (!is_served && !is_unknown)
        VECTOR_PUSH(linter->arena, &survey->dead, {node, plural, exists});
}

/* It is an error only if that leaves nothing to match, and the resource is not just one that is newer than we
 * are. */
static void report_dead(policy_linter *linter, const rule_survey *survey, const dead_resource *dead)
{
    VECTOR_EACH(kind, &survey->subject.kinds)
        if (!dead->lacks_version && text_equal((*kind)->plural, dead->plural))
            return;
    const known_kind *meant = find_meant(linter, dead->plural);
    const char *fix =
        meant
            ? arena_format(linter->arena,
                           "did you mean `{apiGroups: [\"%.*s\"], apiVersions: [%.*s], resources: [%.*s]}`?",
                           TEXT_ARGUMENTS(meant->group), TEXT_ARGUMENTS(meant->version),
                           TEXT_ARGUMENTS(meant->plural))
            : NULL;
    bool is_certain = meant && !survey->has_live && !dead->lacks_version;
    linter_add(linter,
               is_certain
                   ? LINT_ERROR(IMPOSSIBLE_MATCH, node_location(dead->node), .fix = fix)
                   : LINT_WARNING(UNKNOWN_KIND, node_location(dead->node), .fix = fix, .is_urgent = true),
               "Kubernetes %s serves no resource \"%.*s\" in this rule's %s, so none is matched",
               known_kinds_release(), TEXT_ARGUMENTS(dead->plural),
               dead->lacks_version ? "apiVersions" : "apiGroups");
}

cel_subject lint_resource_rules(policy_linter *linter, const resource_match *match, const document_node *node)
{
    rule_survey survey = {.needs_labels = !selector_selects(&match->labels, value_undefined())};
    lint_selector(linter, &match->labels, node_field(node, "objectSelector"));
    lint_selector(linter, &match->namespace_labels, node_field(node, "namespaceSelector"));
    for (size_t i = 0; i < match->included.count; i++) {
        const document_node *resources =
            node_field(node_at(node_field(node, "resourceRules"), i), "resources");
        survey.subject.operations |= match->included.items[i].operations;
        for (size_t j = 0; j < value_count(node_value(resources)); j++)
            survey_resource(linter, &survey, &match->included.items[i], node_at(resources, j));
    }
    VECTOR_EACH(dead, &survey.dead)
        report_dead(linter, &survey, dead);
    return survey.subject;
}

void lint_native_policy(policy_linter *linter, const vap_policy *policy, const document_node *node)
{
    linted_cel subject = {
        &policy->cel,
        lint_resource_rules(linter, &policy->match, node_field(node_field(node, "spec"), "matchConstraints")),
        .is_for_api_server = true};
    VECTOR_EACH(kind, &linter->kinds)
        if (text_equal(kind->name, policy->param_kind) &&
            text_equal(kind->group, kube_group_of(policy->param_api_version)) &&
            text_equal(kind->version, kube_version_of(policy->param_api_version)))
            VECTOR_PUSH(linter->arena, &subject.params.kinds, kind);
    lint_cel(linter, &subject);
}

static bool share_any(const text_vector *left, const text_vector *right)
{
    VECTOR_EACH(text, left)
        if (admits(right, *text) || text_contains(*text, "*"))
            return true;
    VECTOR_EACH(text, right)
        if (text_contains(*text, "*"))
            return true;
    return false;
}

/* Groups and versions are left out, since a request may be converted to an equivalent one. */
static bool may_overlap(const resource_match *policy, const resource_match *binding)
{
    VECTOR_EACH(narrow, &binding->included)
        VECTOR_EACH(wide, &policy->included)
            if (narrow->operations & wide->operations && share_any(&narrow->resources, &wide->resources))
                return true;
    return !binding->included.count || !policy->included.count;
}

void lint_binding(policy_linter *linter, const vap_binding *binding, const document_node *node)
{
    const document_node *spec = node_field(node, "spec");
    const vap_policy *policy = binding->code.policy;
    (void)lint_resource_rules(linter, &binding->code.match, node_field(spec, "matchResources"));
    if (!may_overlap(&policy->match, &binding->code.match))
        linter_add(
            linter,
            LINT_WARNING(
                IMPOSSIBLE_MATCH, node_key_location(node_field(spec, "matchResources")), .is_urgent = true,
                .fix = "a binding can only narrow its policy: add them to the policy's matchConstraints"),
            "the policy %s matches none of these resources with these operations", policy->resource.name);
    if (binding->code.params.is_given && !policy->param_kind.length)
        linter_add(linter,
                   LINT_WARNING(UNGIVEN_PARAMETERS, node_key_location(node_field(spec, "paramRef")),
                                .is_urgent = true),
                   "the policy %s has no paramKind, so this has no effect", policy->resource.name);
    else if (!binding->code.params.is_given && binding->code.cel.params_reads)
        linter_add(linter, LINT_WARNING(UNGIVEN_PARAMETERS, node_location(node_field(spec, "policyName"))),
                   "the policy %s reads `params`, which is null without a paramRef", policy->resource.name);
}
