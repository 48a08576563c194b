/* The ValidatingAdmissionPolicies and bindings that the former engine generated. They would outlive it. */
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/dialects/vap/vap.h"
#include "engine/migrate/migrate_private.h"

/* The owner whose API group ends so, or undefined. */
static rego_value find_owner(rego_value object, const char *groups)
{
    rego_value owners = value_at(object, "metadata.ownerReferences");
    for (size_t i = 0; i < value_count(owners); i++)
        if (text_ends_with(object_type(value_item_at(owners, i)).group, text_of(groups)))
            return value_item_at(owners, i);
    return value_undefined();
}

/* NULL if Portcullis would generate a binding for it too. */
static const char *find_obstacle(const migration *move, const policy_constraint *constraint)
{
    const policy_template *template = constraint->code.template;
    const char *obstacle = template_generation_obstacle(template);
    bool is_asked = constraint->names_vap ||
                    value_is_true(value_field(template->cel_source, "generateVAP")) ||
                    (move->habits.generates_policies && move->habits.generates_bindings);
    if (!obstacle && constraint->rule.scope.source == SOURCE_GENERATED)
        return "its constraint has `source: Generated`";
    return obstacle || is_asked ? obstacle : "nothing asks for it";
}

static void assess_binding(migration *move, const rego_document *binding, rego_value owner)
{
    const policy_constraint *constraint = (const policy_constraint *)policy_set_resource(
        move->set, &constraint_kind, value_text_at(owner, "kind"), value_text_at(owner, "name"));
    if (!constraint) {
        migration_say(move, FATE_LOST, binding->file,
                      "its constraint does not load, so it is not generated again");
        return;
    }
    VECTOR_PUSH(move->arena, &move->bound, &constraint->rule);
    const char *obstacle = find_obstacle(move, constraint);
    if (obstacle && constraint->rule.actions[POINT_WEBHOOK] && !move->reviews_nothing)
        migration_say(
            move, FATE_DIFFERS, binding->file,
            "it is not generated again, since %s. The webhook enforces the constraint, while it is up",
            obstacle);
    else if (obstacle)
        migration_say(move, FATE_LOST, binding->file,
                      "it is not generated again, since %s, and nothing else enforces the constraint",
                      obstacle);
    else
        migration_say(
            move, FATE_DIFFERS, binding->file,
            "it is generated again once Gatekeeper has stopped, and then leaves alone kube-system%s",
            move->habits.narrows_generated
                ? " and the cluster's vital kinds"
                : ", the cluster's vital kinds, and all that the webhook is not sent");
}

void generated_assess(migration *move)
{
    bool is_kyverno = move->report.engine == FORMER_KYVERNO;
    VECTOR_EACH(document, &move->stored) {
        const resource_kind *kind = survey_kind(document->value);
        rego_value owner = find_owner(document->value, is_kyverno ? KYVERNO_GROUP : GATEKEEPER_GROUPS);
        if (!kind || !kind->is_native || !value_is_defined(owner))
            continue;
        if (is_kyverno)
            migration_say(
                move, FATE_DIFFERS, document->file,
                "Kyverno generated it, and nothing will keep it up to date: delete it with Kyverno");
        else if (kind == &binding_kind)
            assess_binding(move, document, owner);
        else
            migration_say(
                move, FATE_IRRELEVANT, document->file,
                "Gatekeeper generated it, and it acts only through its bindings: delete it with Gatekeeper");
    }
}
