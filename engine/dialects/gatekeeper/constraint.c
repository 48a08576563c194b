/* A constraint: from its spec and annotations to a rule. */
#include "engine/dialects/gatekeeper/gatekeeper_private.h"
#include "engine/policy/schema.h"

/* POINT_ADMISSION, whose name is "*", stands for all of them. */
static void add_action(policy_rule *rule, int point, unsigned action)
{
    for (int i = 0; i < POINT_ADMISSION; i++)
        if (point == i || point == POINT_ADMISSION)
            rule->actions[i] |= action;
}

static void read_scoped_actions(policy_loader *loader, policy_rule *rule, const policy_field *spec)
{
    policy_constraint *constraint = (policy_constraint *)loader->resource;
    const policy_field *entries = field_required(loader, spec, "scopedEnforcementActions", VALUE_ARRAY);
    if (!value_count(entries->value))
        add_action(rule, POINT_ADMISSION, ACTION_DENY);
    for (size_t i = 0; i < value_count(entries->value); i++) {
        const policy_field *entry = field_at(loader, entries, i);
        int index =
            field_choose(loader, field_member(loader, entry, "action"), WORDS("deny", "dryrun", "warn"));
        unsigned action = index < 0 ? ACTION_DENY : 1U << index;
        const policy_field *points = field_required(loader, entry, "enforcementPoints", VALUE_ARRAY);
        if (!value_count(points->value))
            add_action(rule, POINT_ADMISSION, action);
        for (size_t j = 0; j < value_count(points->value); j++) {
            const policy_field *name = field_member(loader, field_at(loader, points, j), "name");
            int point = field_choose(loader, name, enforcement_point_names);
            add_action(rule, point < 0 ? POINT_ADMISSION : point, action);
            constraint->names_vap |= point == POINT_VAP;
        }
    }
    const char *obstacle = template_generation_obstacle(constraint->code.template);
    unsigned *actions = rule->actions;
    if (obstacle)
        actions[POINT_VAP] = 0;
    if (obstacle && !(actions[POINT_WEBHOOK] | actions[POINT_AUDIT] | actions[POINT_GATOR]))
        field_report(loader, entries, SEVERITY_WARNING, POLICY_NOT_ENFORCED,
                     "names only vap.k8s.io, but %s, so the constraint is not enforced", obstacle);
}

static void read_actions(policy_loader *loader, policy_rule *rule, const policy_field *spec)
{
    const policy_field *field = field_member(loader, spec, "enforcementAction");
    int index = field_is_set(field) ? field_choose(loader, field, action_names) : -1;
    policy_action action = rule->stated_action = index < 0 ? ACTION_DENY : 1U << index;
    if (action == ACTION_SCOPED)
        read_scoped_actions(loader, rule, spec);
    else
        add_action(rule, POINT_ADMISSION, action);
    bool names_vap = ((const policy_constraint *)loader->resource)->names_vap;
    rule->actions[POINT_ADMISSION] =
        rule->actions[POINT_WEBHOOK] | (names_vap ? rule->actions[POINT_VAP] : 0);
}

static void read_outline(policy_loader *loader, policy_rule *rule, const policy_template *template)
{
    const policy_resource *resource = loader->resource;
    *rule = (policy_rule){.owner = resource,
                          .kind = resource->kind_name,
                          .name = resource->name,
                          .broken = resource->broken,
                          .description = resource_description(resource)};
    const policy_field *spec = field_member(loader, loader->root, "spec");
    rule->scope = scope_read(loader, field_member(loader, spec, "match"));
    rule->scope.operations = template ? template->operations : 0;
    read_actions(loader, rule, spec);
    annotations_read(loader, &rule->on_failure, &rule->existing);
}

static bool check_against_template(policy_loader *loader, const policy_template *template)
{
    const policy_field *root = loader->root;
    if (!template || !(template->program || template->cel)) {
        field_error(loader, root, "missing ConstraintTemplate: none defines this kind");
    } else if (!value_is_text(value_field(root->value, "kind"), template->kind)) {
        field_error(loader, field_member(loader, root, "kind"), "must be \"%s\", as in its template",
                    template->kind);
    } else {
        loader_check_name(loader);
        if (!loader->error_count)
            schema_validate(loader, template->crd_schema, root);
        if (!loader->error_count)
            schema_refuse_unknown(loader, template->crd_schema, root);
    }
    return !loader->error_count;
}

static void check_for_ambiguity(policy_loader *loader)
{
    const policy_constraint *constraint = (const policy_constraint *)loader->resource;
    const policy_field *spec = field_member(loader, loader->root, "spec");
    const policy_field *scoped = field_member(loader, spec, "scopedEnforcementActions");
    if (value_count(scoped->value) && constraint->rule.stated_action != ACTION_SCOPED)
        field_error(loader, scoped,
                    "has no effect unless enforcementAction is \"scoped\": set that, or remove this");

    /* An API server checks only what is there, so it lets through a constraint that lacks all its
     * parameters. */
    policy_field parameters = *field_member(loader, spec, "parameters");
    rego_value required = value_field(constraint->code.template->parameters_schema, "required");
    parameters.value = constraint->code.parameters;
    if (value_count(required) && value_at(constraint->resource.object, "spec.parameters").kind <= VALUE_NULL)
        schema_validate(loader,
                        value_with(&loader->scratch, value_undefined(), VALUE_TEXT("required"), required),
                        &parameters);
}

static void read_constraint(policy_loader *loader)
{
    policy_constraint *constraint = (policy_constraint *)loader->resource;
    const policy_template *template = (const policy_template *)constraint->resource.parent;
    constraint->code = (rego_code){.template = template, .parameters = value_empty(VALUE_OBJECT)};
    if (!loader->is_outline && !check_against_template(loader, template))
        return;
    read_outline(loader, &constraint->rule, template);
    if (loader->is_outline || loader->error_count)
        return;
    rego_value object = schema_apply_defaults(loader->arena, template->crd_schema, loader->root->value);
    constraint->resource.object = object;
    if (value_at(object, "spec.parameters").kind > VALUE_NULL)
        constraint->code.parameters = value_at(object, "spec.parameters");
    else
        constraint->code.parameters =
            schema_apply_defaults(loader->arena, template->parameters_schema, value_empty(VALUE_OBJECT));
    loader_check_for_flaws(loader, check_for_ambiguity);
    rego_value spec = value_with(loader->arena, value_field(object, "spec"), VALUE_TEXT("parameters"),
                                 constraint->code.parameters);
    rego_value targets = value_at(template->resource.object, "spec.targets");
    constraint->rule.definition = value_with(loader->arena, spec, VALUE_TEXT("targets"), targets);
    if (template->cel) {
        constraint->rule.definition =
            value_with(loader->arena, constraint->rule.definition, VALUE_TEXT("engine"), VALUE_TEXT("CEL"));
        cel_code_attach(loader, constraint);
    } else {
        rego_code_attach(loader, &constraint->code, &constraint->rule);
    }
}

static rego_text kind_of(rego_value object)
{
    return object_type(object).kind;
}

static void contribute_rule(const policy_resource *resource, rego_arena *arena, policy_parts *parts)
{
    VECTOR_PUSH(arena, &parts->rules, &((const policy_constraint *)resource)->rule);
}

const resource_kind constraint_kind = {
    .group = CONSTRAINT_GROUP,
    .noun = "constraint",
    .versions = {"v1beta1", "v1alpha1"},
    .watched_version = "v1beta1",
    .status_uid_field = "constraintUID",
    .parent = &template_kind,
    .parent_key = kind_of,
    .size = sizeof(policy_constraint),
    .read = read_constraint,
    .contribute = contribute_rule,
    .gives_verdicts = true,
    .has_stand_in = true,
};

const policy_constraint *constraint_load(const rego_document *document, const policy_template *template,
                                         rego_diagnostics *diagnostics)
{
    load_order order = {
        .kind = &constraint_kind, .document = *document, .parent = (const policy_resource *)template};
    return (const policy_constraint *)resource_load(&order, diagnostics);
}

const policy_constraint *constraint_stand_in(const rego_document *document, const policy_template *template,
                                             const char *cause)
{
    load_order order = {.kind = &constraint_kind,
                        .document = *document,
                        .parent = (const policy_resource *)template,
                        .broken = cause};
    return (const policy_constraint *)resource_load(&order, NULL);
}
