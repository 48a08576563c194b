#include "webhook/controller/generation/wishes.h"

rego_text generated_owner(const kube_object *object)
{
    rego_value owners = value_at(object->value, "metadata.ownerReferences");
    for (size_t i = 0; i < value_count(owners); i++)
        if (group_is_gatekeepers(object_type(value_item_at(owners, i)).group))
            return value_text_at(value_item_at(owners, i), "uid");
    return TEXT("");
}

rego_text generated_source(const kube_object *object)
{
    return value_text(
        value_field(value_at(object->value, "metadata.annotations"), SOURCE_GENERATION_ANNOTATION));
}

record_vector wishes_constraints_of(const cluster_view *view, const policy_record *template)
{
    record_vector constraints = {.items = (policy_record *)template + 1};
    while (constraints.items + constraints.count < view->records.items + view->records.count &&
           constraints.items[constraints.count].kind == &constraint_kind)
        constraints.count++;
    return constraints;
}

static bool is_current(rego_arena *arena, const policy_record *record)
{
    return record->generated.object && record->loaded &&
           text_equal(generated_source(record->generated.object),
                      json_encode(arena, value_at(record->loaded->object, "metadata.generation")));
}

static bool conditions_read_namespace(const policy_template *template)
{
    rego_value conditions = value_field(template->cel_source, "matchCondition");
    for (size_t i = 0; i < value_count(conditions); i++)
        if (text_contains(value_text_at(value_item_at(conditions, i), "expression"), "namespaceObject"))
            return true;
    return false;
}

/* NULL, or why a binding would not give the constraint's verdicts. */
static const char *binding_obstacle(const policy_set *set, const policy_template *template,
                                    const policy_record *record)
{
    const policy_rule *rule = record_rule(record);
    const char *obstacle = template_generation_obstacle(template);
    if (obstacle)
        return obstacle;
    if (conditions_read_namespace(template))
        return "an API server gives no namespaceObject to its template's matchCondition";
    if (rule->scope.source == SOURCE_GENERATED)
        return "it matches only what workloads expand to, and an API server expands nothing";
    if (rule->existing == EXISTING_ALLOWED && !rule->actions[POINT_WEBHOOK])
        return "only the webhook can tell an existing violation from a new one";
    if (rule->actions[POINT_WEBHOOK] && policy_set_rule(set, rule->kind, rule->name) &&
        policy_set_exemptions(set, policy_set_rule_index(set, rule)))
        return "an Exemption names it, and only the webhook reads those";
    /* The binding would read the stored version, and the webhook keeps to the last good one. */
    return record->error && rule->actions[POINT_WEBHOOK] ? "it does not load" : NULL;
}

static void wish_binding(const controller_settings *settings, const policy_set *set,
                         const policy_template *template, policy_record *record)
{
    const policy_constraint *constraint = (const policy_constraint *)record->loaded;
    bool by_default =
        settings->generate_bindings || value_is_true(value_field(template->cel_source, "generateVAP"));
    if (!constraint->names_vap && !(by_default && constraint->rule.actions[POINT_VAP]))
        return;
    record->generated.obstacle = binding_obstacle(set, template, record);
    record->generated.wish = record->generated.obstacle ? WISH_NONE : record->error ? WISH_KEEP : WISH_WRITE;
}

static void wish_pair(const controller_settings *settings, cluster_view *view, policy_record *record)
{
    const policy_template *template = (const policy_template *)record->loaded;
    record_vector constraints = wishes_constraints_of(view, record);
    if (!template) {
        record->generated.wish = WISH_KEEP;
        VECTOR_EACH(constraint, &constraints)
            constraint->generated.wish = WISH_KEEP;
        return;
    }
    bool is_asked =
        settings->generate_policies || value_is_true(value_field(template->cel_source, "generateVAP"));
    VECTOR_EACH(constraint, &constraints)
        is_asked |= ((const policy_constraint *)constraint->loaded)->names_vap;
    if (is_asked && !template_generation_obstacle(template))
        record->generated.wish = WISH_WRITE;
    record->generated.is_done = is_current(&view->arena, record);
    VECTOR_EACH(constraint, &constraints) {
        if (is_asked)
            wish_binding(settings, view->set, template, constraint);
        constraint->generated.is_done = record->generated.is_done && is_current(&view->arena, constraint);
    }
}

/* Of a constraint that our webhook does not enforce. */
static policy_lapse find_lapse(rego_arena *arena, const policy_record *record)
{
    const generated_state *generated = &record->generated;
    bool is_audited = record_rule(record)->actions[POINT_AUDIT];
    if (generated->is_done)
        return (policy_lapse){0};
    if (generated->wish != WISH_NONE)
        return (policy_lapse){LAPSE_PENDING, "its ValidatingAdmissionPolicyBinding has not been generated"};
    if (generated->obstacle && !is_audited)
        return (policy_lapse){
            LAPSE_VOID, arena_format(arena, "it is scoped only to vap.k8s.io, but %s", generated->obstacle)};
    return is_audited ? (policy_lapse){0}
                      : (policy_lapse){LAPSE_VOID, "it is scoped to no enforcement point in a cluster"};
}

void wishes_describe(const controller_settings *settings, cluster_view *view)
{
    rego_table by_owner = {.arena = &view->arena};
    TABLE_EACH(item, &view->generated_policies)
        *table_slot(&by_owner, generated_owner(item->value)) = item->value;
    TABLE_EACH(item, &view->generated_bindings)
        *table_slot(&by_owner, generated_owner(item->value)) = item->value;
    VECTOR_EACH(record, &view->records)
        record->generated.object = table_get(&by_owner, record->object->uid);
    if (view->is_shadow) /* What is generated would deny, so nothing is wished for. */
        return;
    VECTOR_EACH(record, &view->records) {
        if (record->kind == &template_kind)
            wish_pair(settings, view, record);
        else if (record_rule(record) && !record_rule(record)->actions[POINT_WEBHOOK])
            record->lapse = find_lapse(&view->arena, record);
    }
}
