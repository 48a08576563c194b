/* What a cluster would store of a written policy, if `kubectl apply` made it replace the one that is
 * there. */
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/kube/object.h"
#include "engine/object/compose.h"
#include "engine/rollout/drift_private.h"
#include "engine/rollout/dry_run.h"

/* kubectl drops these itself, even where the schema would keep them. */
static rego_value without_nulls(rego_arena *arena, rego_value value)
{
    if (value.kind == VALUE_ARRAY) {
        rego_value *items = ARENA_ARRAY(arena, rego_value, value.length);
        for (size_t i = 0; i < value.length; i++)
            items[i] = without_nulls(arena, value.items[i]);
        return value_array(items, value.length);
    }
    if (value.kind != VALUE_OBJECT)
        return value;
    member_vector kept = {0};
    for (size_t i = 0; i < value.length; i++)
        if (value.members[i].value.kind != VALUE_NULL)
            VECTOR_PUSH(arena, &kept, {value.members[i].key, without_nulls(arena, value.members[i].value)});
    return value_sorted_object(kept.items, kept.count);
}

/* With an undefined value, it removes. */
static void add_operation(rego_arena *arena, cJSON *patch, const char *parent, rego_text name,
                          rego_value value)
{
    rego_buffer path = {.arena = arena};
    buffer_append_string(&path, parent);
    for (size_t i = 0; i < name.length; i++)
        if (name.bytes[i] == '/' || name.bytes[i] == '~')
            buffer_append_string(&path, name.bytes[i] == '/' ? "~1" : "~0");
        else
            buffer_append_byte(&path, name.bytes[i]);
    cJSON *operation = compose_object(patch, NULL);
    compose_string(operation, "op", value_is_defined(value) ? "add" : "remove");
    compose_text(operation, "path", buffer_text(&path));
    compose_value(operation, "value", value);
}

/* A JSON Patch, since a PUT would conflict with each write of the status. */
static rego_text replacing_patch(rego_arena *arena, rego_value stored, rego_value object)
{
    cJSON *patch = compose_array(compose_document(arena), "patch");
    for (size_t i = 0; i < stored.length; i++) {
        rego_value key = value_key_at(stored, i);
        if (drift_diff_is_content(key))
            add_operation(arena, patch, "/", value_text(key), value_undefined());
    }
    for (size_t i = 0; i < object.length; i++)
        if (drift_diff_is_content(value_key_at(object, i)))
            add_operation(arena, patch, "/", value_text(value_key_at(object, i)), value_item_at(object, i));
    static const char *const maps[] = {"annotations", "labels"};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        rego_value map = value_field(value_field(object, "metadata"), maps[i]);
        add_operation(arena, patch, "/metadata/", text_of(maps[i]),
                      value_is_defined(map) ? map : value_empty(VALUE_OBJECT));
    }
    return compose_to_text(arena, patch);
}

static kube_response send_dry_run(const drift_search *search, const drift_policy *policy,
                                  const kube_resource *resource)
{
    rego_arena *arena = search->arena;
    rego_value object = without_nulls(arena, policy->written->value);
    bool exists = value_is_defined(policy->stored);
    const char *path = kube_path(arena, resource, drift_namespace(search, resource, object),
                                 exists ? object_metadata(object, "name") : TEXT(""));

    /* Not strict, so that each unknown field is pruned and can be named. */
    kube_request request = {.method = exists ? "PATCH" : "POST",
                            .path = arena_format(arena, "%s?dryRun=All&fieldValidation=Ignore", path),
                            .body = exists ? replacing_patch(arena, policy->stored, object)
                                           : json_encode(arena, object),
                            .content_type = exists ? "application/json-patch+json" : NULL};
    return kube_call(search->client, arena, &request);
}

static void try_in_cluster(drift_search *search, drift_policy *policy, const kube_resource *resource)
{
    kube_response response = send_dry_run(search, policy, resource);
    if (!response.error) {
        drift_compare(search, policy, resource, response.body);
        return;
    }
    answer_kind answer = dry_run_read_response(search->arena, &response, NULL).kind;
    if (answer == ANSWER_NONE || answer == ANSWER_FORBIDDEN || response.status == KUBE_CONFLICT) {
        policy->state = DRIFT_UNKNOWN;
        drift_add_gap(search, policy->title, response.error);
    } else {
        policy->state = DRIFT_REFUSED;
        policy->remark = response.error;
    }
}

/* The written template of the constraint, if the cluster does not have that schema yet. */
static const rego_document *find_pending_template(const drift_search *search, rego_value constraint,
                                                  bool is_served)
{
    static const char schema[] = "spec.crd.spec.validation.openAPIV3Schema";
    if (kinds_find(constraint) != &constraint_kind)
        return NULL;
    VECTOR_EACH(policy, &search->report.policies) {
        rego_value template = policy->written ? policy->written->value : value_undefined();
        if (kinds_find(template) == &template_kind &&
            text_equal(template_declared_kind(template), object_type(constraint).kind) &&
            (!is_served || !value_is_defined(policy->stored) ||
             !value_equal(value_at(template, schema), value_at(policy->stored, schema))))
            return policy->written;
    }
    return NULL;
}

/* The cluster would judge it by the old schema, or by none. */
static void try_here(drift_search *search, drift_policy *policy, const rego_document *written_template)
{
    rego_arena *arena = search->arena;
    rego_diagnostics diagnostics = {0};
    rego_document sent = {.value = without_nulls(arena, policy->written->value)};
    const policy_template *template =
        template_load(written_template, (policy_compile_options){0}, &diagnostics);
    const policy_constraint *constraint = template ? constraint_load(&sent, template, &diagnostics) : NULL;
    if (constraint) {
        policy->remark = "checked against the written template, whose schema the cluster does not have yet";
        policy->fields = drift_diff_find(
            arena, policy->written, value_copy(arena, constraint->resource.object), template->crd_schema);
    } else {
        rego_buffer causes = {.arena = arena};
        VECTOR_EACH(diagnostic, &diagnostics.list)
            if (diagnostic->severity == SEVERITY_ERROR)
                buffer_format(&causes, "%s%s", causes.length ? "\n" : "", diagnostic->message);
        policy->state = DRIFT_REFUSED;
        policy->remark = template ? buffer_string(&causes) : "its template does not load";
    }
    policy_release(constraint);
    policy_release(template);
    diagnostics_free(&diagnostics);
}

bool drift_try(drift_search *search, drift_policy *policy, const kube_resource *resource)
{
    const rego_document *template = find_pending_template(search, policy->written->value, resource != NULL);
    if (template)
        try_here(search, policy, template);
    else if (resource)
        try_in_cluster(search, policy, resource);
    return template || resource;
}
