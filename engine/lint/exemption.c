/* Exemptions that cover nothing, or less than they seem to. */
#include "engine/dialects/exemption/exemption.h"
#include "engine/dialects/kinds.h"
#include "engine/lint/linter.h"

/* A suggestion looks at every policy, so only so many are made. */
enum { MOST_SUGGESTIONS = 100 };

typedef struct {
    policy_linter *linter;
    rego_table policies; /* The documents, by title_of(). One that does not load is still there. */
    text_vector titles;
    size_t suggestion_count;
} exemption_check;

static rego_text title_of(rego_arena *arena, rego_text kind, rego_text home, rego_text name)
{
    return text_of(arena_format(arena, "%.*s/%.*s%s%.*s", TEXT_ARGUMENTS(kind), TEXT_ARGUMENTS(home),
                                home.length ? "/" : "", TEXT_ARGUMENTS(name)));
}

static void list_policies(exemption_check *check, const document_vector *documents)
{
    rego_arena *arena = check->linter->arena;
    VECTOR_EACH(document, documents) {
        const resource_kind *kind = kinds_find(document->value);
        if (!kind || !kind->gives_verdicts || kind == &template_kind)
            continue;
        rego_text home = kind->is_namespaced ? object_metadata(document->value, "namespace") : TEXT("");
        rego_text title = title_of(arena, object_type(document->value).kind, home,
                                   object_metadata(document->value, "name"));
        *table_slot(&check->policies, title) = (void *)document;
        VECTOR_PUSH(arena, &check->titles, title);
    }
}

static void check_rule(policy_linter *linter, const exempted_policy *named, rego_value policy,
                       const document_node *node)
{
    text_suggestion near = {.wanted = named->rule};
    rego_value rules = value_at(policy, "spec.rules");
    for (size_t i = 0; i < value_count(rules); i++) {
        rego_text name = value_text_at(value_item_at(rules, i), "name");
        if (text_equal(name, named->rule))
            return;
        text_suggest(&near, name);
    }
    const char *fix = text_starts_with(named->rule, TEXT("autogen-"))
                          ? "name the rule as it is written, which covers its autogen forms too"
                          : linter_hint(linter, near.best);
    linter_add(linter, LINT_WARNING(UNKNOWN_POLICY, node_location(node_field(node, "rule")), .fix = fix),
               "%.*s has no rule `%.*s`, so this exempts nothing", TEXT_ARGUMENTS(named->name),
               TEXT_ARGUMENTS(named->rule));
}

static bool denies_at(rego_value constraint, enforcement_point point)
{
    rego_value actions = value_at(constraint, "spec.scopedEnforcementActions");
    for (size_t i = 0; i < value_count(actions); i++) {
        rego_value points = value_field(value_item_at(actions, i), "enforcementPoints");
        bool denies = text_is(value_text_at(value_item_at(actions, i), "action"), "deny");
        for (size_t j = 0; denies && j < value_count(points); j++)
            if (text_is(value_text_at(value_item_at(points, j), "name"), enforcement_point_names[point]))
                return true;
    }
    return false;
}

static void check_policy(exemption_check *check, const exempted_policy *named, const document_node *node)
{
    policy_linter *linter = check->linter;
    text_suggestion near = {.wanted =
                                title_of(linter->arena, named->kind, named->namespace_name, named->name)};
    const rego_document *policy = table_get(&check->policies, near.wanted);
    if (!policy)
        policy = table_get(&check->policies, title_of(linter->arena, named->kind, TEXT(""), named->name));
    rego_location place = node_location(node_field(node, "name"));
    if (policy && named->rule.length)
        check_rule(linter, named, policy->value, node);
    if (policy && denies_at(policy->value, POINT_VAP) && !denies_at(policy->value, POINT_WEBHOOK) &&
        !denies_at(policy->value, POINT_ADMISSION))
        linter_add(linter, LINT_WARNING(UNHEEDED_EXEMPTION, place),
                   "%.*s denies only at vap.k8s.io, where the API server reads no Exemption",
                   TEXT_ARGUMENTS(named->name));
    if (policy)
        return;
    if (check->suggestion_count++ < MOST_SUGGESTIONS)
        VECTOR_EACH(title, &check->titles)
            text_suggest(&near, *title);
    linter_add(linter, LINT_WARNING(UNKNOWN_POLICY, place, .fix = linter_hint(linter, near.best)),
               "the input has no policy %.*s, so this exempts nothing", TEXT_ARGUMENTS(near.wanted));
}

static void check_exemption(exemption_check *check, const policy_exemption *exemption,
                            const document_node *spec, int64_t now)
{
    if (exemption_has_expired(exemption, now))
        linter_add(check->linter, LINT_WARNING(EXPIRED_EXEMPTION, node_location(node_field(spec, "expires"))),
                   "the exemption %s of %s ended at %s", exemption->resource.name, exemption->owner,
                   exemption->expires);
    for (size_t i = 0; i < exemption->policies.count; i++)
        check_policy(check, &exemption->policies.items[i], node_at(node_field(spec, "policies"), i));
    lint_scope(check->linter, &exemption->scope, node_field(spec, "match"));
}

void lint_exemptions(policy_linter *linter, const document_vector *documents, int64_t now)
{
    exemption_check check = {linter, .policies.arena = linter->arena};
    VECTOR_EACH(document, documents) {
        if (kinds_find(document->value) != &exemption_kind)
            continue;
        if (!linter->report.exemption_count++)
            list_policies(&check, documents);
        /* Loading all the resources together gives its errors. */
        SCRATCH_ARENA(scratch);
        const policy_exemption *exemption = *policy_slot(scratch) = (void *)resource_load(
            &(load_order){.kind = &exemption_kind, .document = *document}, diagnostics_new(scratch));
        if (exemption)
            check_exemption(&check, exemption, node_field(document->node, "spec"),
                            now ? now : calendar_now().seconds);
    }
}
