#include "engine/dialects/gatekeeper/constraint.h"

#include "engine/dialects/gatekeeper/template_private.h"
#include "engine/policy/schema.h"
#include "engine/policy/scope.h"

#define ANNOTATION_PREFIX "portcullis/"
#define FAILURE_POLICY ANNOTATION_PREFIX "failure-policy"
#define ALLOW_EXISTING ANNOTATION_PREFIX "allow-existing-violations"

/* In the order of their bits, and of enforcement_point. */
static const char *const action_names[] = {"deny", "dryrun", "warn", NULL};
static const char *const point_names[] = {
    "validation.gatekeeper.sh", "audit.gatekeeper.sh", "gator.gatekeeper.sh", "vap.k8s.io", "*", NULL};

const char *action_name(unsigned action)
{
    for (unsigned i = 0; action_names[i]; i++)
        if (action & (1U << i))
            return action_names[i];
    return "";
}

unsigned action_parse(rego_text name)
{
    for (unsigned i = 0; action_names[i]; i++)
        if (text_is(name, action_names[i]))
            return 1U << i;
    return 0;
}

const char *enforcement_point_name(enforcement_point point)
{
    return point_names[point];
}

int constraint_compare(const policy_constraint *left, const policy_constraint *right)
{
    int order = strcmp(left->kind, right->kind);
    return order ? order : strcmp(left->resource.name, right->resource.name);
}

bool constraint_reviews_operation(const policy_constraint *constraint, unsigned operation,
                                  unsigned extra_operations)
{
    if (constraint->operations)
        return (operation & constraint->operations) != 0;
    return (operation & (OPERATION_CREATE | OPERATION_UPDATE | extra_operations)) != 0;
}

/* POINT_COUNT stands for all of them. */
static void add_action(policy_constraint *constraint, int point, unsigned action)
{
    for (int i = 0; i < POINT_COUNT; i++)
        if (point == i || point == POINT_COUNT)
            constraint->actions[i] |= action;
}

static void read_scoped_actions(policy_loader *loader, policy_constraint *constraint,
                                const policy_field *spec)
{
    const policy_field *entries = field_required(loader, spec, "scopedEnforcementActions", VALUE_ARRAY);
    if (!value_count(entries->value))
        add_action(constraint, POINT_COUNT, ACTION_DENY);
    for (size_t i = 0; i < value_count(entries->value); i++) {
        const policy_field *entry = field_at(loader, entries, i);
        int index = field_choose(loader, field_member(loader, entry, "action"), action_names);
        unsigned action = index < 0 ? ACTION_DENY : 1U << index;
        const policy_field *points = field_required(loader, entry, "enforcementPoints", VALUE_ARRAY);
        if (!value_count(points->value))
            add_action(constraint, POINT_COUNT, action);
        for (size_t j = 0; j < value_count(points->value); j++) {
            const policy_field *name = field_member(loader, field_at(loader, points, j), "name");
            int point = field_choose(loader, name, point_names);
            add_action(constraint, point < 0 ? POINT_COUNT : point, action);
        }
    }
    const unsigned *actions = constraint->actions;
    if (!(actions[POINT_WEBHOOK] | actions[POINT_AUDIT] | actions[POINT_GATOR]))
        field_report(loader, entries, SEVERITY_WARNING, POLICY_NOT_ENFORCED,
                     "names only vap.k8s.io, and Portcullis generates no ValidatingAdmissionPolicy, so the "
                     "constraint is not enforced");
}

static void read_actions(policy_loader *loader, policy_constraint *constraint, const policy_field *spec)
{
    static const char *const names[] = {"deny", "dryrun", "warn", "scoped", NULL};
    const policy_field *field = field_member(loader, spec, "enforcementAction");
    int index = field_is_set(field) ? field_choose(loader, field, names) : 0;
    constraint->enforcement_action = names[index < 0 ? 0 : index];
    unsigned action = action_parse(text_of(constraint->enforcement_action));
    if (!action) {
        read_scoped_actions(loader, constraint, spec);
        return;
    }
    add_action(constraint, POINT_COUNT, action);
    const policy_field *scoped = field_member(loader, spec, "scopedEnforcementActions");
    if (value_count(scoped->value))
        field_report(loader, scoped, SEVERITY_WARNING, POLICY_UNKNOWN_FIELD,
                     "has no effect unless enforcementAction is \"scoped\"");
}

static void refuse_if_meant_for_us(policy_loader *loader, const policy_field *annotation)
{
    static const char *const known[] = {FAILURE_POLICY, ALLOW_EXISTING, NULL};
    rego_text key = value_text(annotation->key);
    size_t slash = text_find(key, TEXT("/"), 0);
    if (slash == TEXT_NOT_FOUND)
        return;
    text_suggestion prefix = {.wanted = text_slice(key, 0, slash + 1)};
    text_suggest(&prefix, TEXT(ANNOTATION_PREFIX));
    const char *hint = loader_hint_among(loader, key, known);
    if (text_is(prefix.wanted, ANNOTATION_PREFIX) || (prefix.best.length && *hint))
        field_error(loader, annotation, "unknown annotation%s",
                    *hint ? hint : "; there are " FAILURE_POLICY " and " ALLOW_EXISTING);
}

static void read_annotations(policy_loader *loader, policy_constraint *constraint)
{
    const policy_field *annotations =
        field_typed(loader, field_member(loader, loader->root, "metadata"), "annotations", VALUE_OBJECT);
    for (size_t i = 0; i < value_count(annotations->value); i++) {
        const policy_field *annotation = field_at(loader, annotations, i);
        if (value_is_text(annotation->key, FAILURE_POLICY)) {
            int index = field_choose(loader, annotation, WORDS("Fail", "Ignore"));
            if (index >= 0)
                constraint->on_failure = index ? FAILURE_POLICY_IGNORE : FAILURE_POLICY_FAIL;
        } else if (value_is_text(annotation->key, ALLOW_EXISTING)) {
            bool allows = field_choose(loader, annotation, WORDS("true", "false")) == 0;
            constraint->existing = allows ? EXISTING_ALLOWED : EXISTING_DENIED;
        } else {
            refuse_if_meant_for_us(loader, annotation);
        }
    }
}

static void add_need(rego_arena *arena, policy_constraint *constraint, inventory_need need)
{
    VECTOR_EACH(known, &constraint->needs)
        if (text_equal(known->api_version, need.api_version) && text_equal(known->kind, need.kind))
            return;
    VECTOR_PUSH(arena, &constraint->needs, need);
}

/* `levels` counts the keys down to the kind: the last two are the apiVersion and the kind itself. */
static void find_needs(rego_arena *arena, policy_constraint *constraint, const rego_paths *paths,
                       unsigned levels, inventory_need need)
{
    if (!paths)
        return;
    if (!levels || paths->whole || (!paths->fields.count && !paths->each))
        add_need(arena, constraint, need);
    if (!levels)
        return;
    find_needs(arena, constraint, paths->each, levels - 1, need);
    VECTOR_EACH(field, &paths->fields) {
        if (levels == 2)
            need.api_version = field->name;
        else if (levels == 1)
            need.kind = field->name;
        find_needs(arena, constraint, field->paths, levels - 1, need);
    }
}

/* The paths lose the name once the review has been through a builtin, and the Rego lacks it if it comes from
 * a parameter, so either will do. */
static bool reads_namespace(const policy_constraint *constraint)
{
    const rego_paths *paths = constraint->review_paths;
    if (!paths_member(paths, TEXT("namespaceObject")))
        return false;
    VECTOR_EACH(field, &paths->fields)
        if (text_is(field->name, "namespaceObject"))
            return true;
    return constraint->template->names_namespace;
}

static void specialise(policy_loader *loader, policy_constraint *constraint)
{
    const policy_template *template = constraint->template;
    constraint->program = template->program;
    if (!template->options.unoptimised && !template->options.trace) {
        rego_value known =
            value_with(&loader->scratch, value_undefined(), VALUE_TEXT("parameters"), constraint->parameters);
        void **slot = loader_program_slot(loader);
        *slot = rego_specialise(template->program, known);
        if (*slot) /* The general program gives the same results. */
            constraint->program = *slot;
    }
    constraint->review_paths = paths_member(rego_input_paths(constraint->program), TEXT("review"));
    constraint->reads_namespace = reads_namespace(constraint);
    const rego_paths *inventory = paths_member(rego_data_paths(constraint->program), TEXT("inventory"));
    constraint->inventory_paths = inventory;
    if (inventory && template->branch_paths)
        constraint->inventory_paths =
            paths_merge(loader->arena, paths_merge(loader->arena, NULL, inventory), template->branch_paths);
    if (inventory && inventory->whole)
        add_need(loader->arena, constraint, (inventory_need){0});
    find_needs(loader->arena, constraint, paths_named(inventory, TEXT("cluster")), 2, (inventory_need){0});
    find_needs(loader->arena, constraint, paths_named(inventory, TEXT("namespace")), 3, (inventory_need){0});
}

/* All that a broken constraint has too. */
static void read_outline(policy_loader *loader, policy_constraint *constraint,
                         const policy_template *template)
{
    void **slot = policy_slot(loader->arena);
    policy_retain(template);
    constraint->template = *slot = (void *)template;
    constraint->operations = template ? template->operations : 0;
    constraint->kind = text_to_string(loader->arena, object_type(loader->root->value).kind);
    constraint->parameters = value_empty(VALUE_OBJECT);
    const policy_field *spec = field_member(loader, loader->root, "spec");
    constraint->match = match_read(loader, field_member(loader, spec, "match"));
    read_actions(loader, constraint, spec);
    read_annotations(loader, constraint);
}

static bool check_against_template(policy_loader *loader, const policy_template *template)
{
    const policy_field *root = loader->root;
    if (resource_classify(root->value) != RESOURCE_CONSTRAINT) {
        field_error(loader, root, "expected a constraint of constraints.gatekeeper.sh/v1beta1");
    } else if (!template || !template->program) {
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

static void read_constraint(policy_loader *loader, const void *context)
{
    const policy_template *template = context;
    policy_constraint *constraint = (policy_constraint *)loader->resource;
    if (!check_against_template(loader, template))
        return;
    read_outline(loader, constraint, template);
    if (loader->error_count)
        return;
    constraint->resource.object =
        schema_apply_defaults(loader->arena, template->crd_schema, loader->root->value);
    rego_value parameters = value_field(value_field(constraint->resource.object, "spec"), "parameters");
    if (parameters.kind > VALUE_NULL)
        constraint->parameters = parameters;
    specialise(loader, constraint);
}

const policy_constraint *constraint_load(const rego_document *document, const policy_template *template,
                                         rego_diagnostics *diagnostics)
{
    return resource_load(sizeof(policy_constraint), document, diagnostics, read_constraint, template);
}

static void read_only_outline(policy_loader *loader, const void *context)
{
    (void)context;
    read_outline(loader, (policy_constraint *)loader->resource, NULL);
}

bool constraint_check_outline(const rego_document *document, rego_diagnostics *diagnostics)
{
    const void *outline =
        resource_load(sizeof(policy_constraint), document, diagnostics, read_only_outline, NULL);
    bool is_valid = outline != NULL;
    policy_release(outline);
    return is_valid;
}

typedef struct {
    const policy_template *template;
    const char *cause;
} breakage;

static void read_broken(policy_loader *loader, const void *context)
{
    const breakage *broken = context;
    policy_constraint *constraint = (policy_constraint *)loader->resource;
    loader->muted = true;
    constraint->broken = text_to_string(loader->arena, text_of(broken->cause));
    read_outline(loader, constraint, broken->template);
}

const policy_constraint *constraint_broken(const rego_document *document, const policy_template *template,
                                           const char *cause)
{
    rego_diagnostics unused = {0};
    const policy_constraint *constraint = resource_load(sizeof(policy_constraint), document, &unused,
                                                        read_broken, &(breakage){template, cause});
    diagnostics_free(&unused);
    if (!constraint)
        budget_fail(BUDGET_MEMORY);
    return constraint;
}
