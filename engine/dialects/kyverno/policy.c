#include "engine/dialects/kyverno/policy_private.h"
#include "engine/policy/set.h"

enum { LONGEST_TIMEOUT_SECONDS = 30 };

static rego_value annotation_of(const policy_resource *resource, const char *name)
{
    return value_field(value_at(resource->object, "metadata.annotations"), name);
}

policy_terms policy_start(policy_loader *loader, const char *const *fields)
{
    kyverno_policy *policy = (kyverno_policy *)loader->resource;
    loader_check_long_name(loader);
    policy->is_scored =
        !value_is_text(annotation_of(loader->resource, "policies.kyverno.io/scored"), "false");
    kind_vector kinds = known_kinds_built_in(loader->arena);
    policy_terms terms = {field_required(loader, loader->root, "spec", VALUE_OBJECT),
                          .kinds = arena_copy(loader->arena, &kinds, 1, sizeof kinds)};
    field_refuse_unknown(loader, terms.spec, fields);
    return terms;
}

void policy_read_failure_policy(policy_loader *loader, const policy_field *field, policy_terms *terms)
{
    if (field_is_set(field))
        terms->on_failure = field_choose(loader, field, WORDS("Fail", "Ignore")) == 1 ? FAILURE_POLICY_IGNORE
                                                                                      : FAILURE_POLICY_FAIL;
}

void policy_read_timeout(policy_loader *loader, const policy_field *field, policy_terms *terms)
{
    int64_t seconds = 0;
    if (!field_is_set(field))
        return;
    if (number_to_integer(field->value, &seconds) && seconds >= 1 && seconds <= LONGEST_TIMEOUT_SECONDS)
        terms->timeout_ns = seconds * NANOSECONDS_PER_SECOND;
    else
        field_error(loader, field, "must be a whole number from 1 to %d", LONGEST_TIMEOUT_SECONDS);
}

bool field_is_not_false(policy_loader *loader, const policy_field *object, const char *name)
{
    return !value_is_false(field_typed(loader, object, name, VALUE_BOOLEAN)->value);
}

void policy_add_rule(policy_loader *loader, const policy_terms *terms, policy_rule rule, unsigned actions,
                     kyverno_code code)
{
    kyverno_policy *policy = (kyverno_policy *)loader->resource;
    const policy_resource *resource = rule.owner = loader->resource;
    rule.kind = resource->kind_name;
    rule.stated_action = action_gravest(actions);
    rule.actions[POINT_GATOR] = actions;
    rule.actions[POINT_WEBHOOK] = rule.actions[POINT_ADMISSION] = terms->is_admitted ? actions : 0;
    rule.actions[POINT_AUDIT] = policy->is_scanned ? actions : 0;
    rule.on_failure = terms->on_failure;
    rule.timeout_ns = terms->timeout_ns;
    rule.code = arena_copy(loader->arena, &code, 1, sizeof code);
    rule.description = value_text(annotation_of(resource, "policies.kyverno.io/description"));
    rego_text home = object_metadata(resource->object, "namespace");
    if (resource->kind->is_namespaced)
        rule.scope.level = SCOPE_NAMESPACED;
    if (resource->kind->is_namespaced && home.length) {
        rule.scope.namespaces = (text_vector){0};
        VECTOR_PUSH(loader->arena, &rule.scope.namespaces, home);
    }
    VECTOR_PUSH(loader->arena, &policy->rules, rule);
}

void policy_contribute(const policy_resource *resource, rego_arena *arena, policy_parts *parts)
{
    VECTOR_EACH(rule, &((const kyverno_policy *)resource)->rules)
        VECTOR_PUSH(arena, &parts->rules, rule);
}

void policy_decide(rule_call *call, void (*work)(const void *code, rule_call *call), const void *code)
{
    if (UNLIKELY(call->rule->timeout_ns) && call->limits.duration_ns)
        call->limits.duration_ns = sooner(call->limits.duration_ns, call->rule->timeout_ns);
    validations_run(call, work, code);
}
