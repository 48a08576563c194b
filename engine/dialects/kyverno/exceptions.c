/* An exception that cannot be decided does not apply. */
#include "engine/dialects/kyverno/conditions_private.h"
#include "engine/dialects/kyverno/exceptions_private.h"
#include "engine/dialects/kyverno/expressions_private.h"
#include "engine/dialects/kyverno/filters_private.h"
#include "engine/dialects/kyverno/kyverno.h"

typedef struct {
    rego_text policy; /* Its key; or of a ValidatingPolicy, its name. */
    rego_text kind;   /* Only of a ValidatingPolicy. */
    text_vector rules;
} excepted_policy;

typedef struct {
    policy_resource resource;
    VECTOR(excepted_policy) policies;
    rule_reads reads;

    filter_block match;
    condition_block conditions;
    pod_security_exclusions exclusions;
    bool skips_scans;

    const cel_code *expressions; /* May be NULL. */
    text_vector images, values;
    bool reports_pass;
    bool expires;
    calendar_instant end;
} policy_exception;

/* Reading. */

static const policy_field *start_reading(policy_loader *loader, rule_reader *reader,
                                         const char *const *fields)
{
    loader_check_long_name(loader);
    *reader = (rule_reader){loader, .has_open_names = true};
    const policy_field *spec = field_required(loader, loader->root, "spec", VALUE_OBJECT);
    field_refuse_unknown(loader, spec, fields);
    return field_is_set(spec) ? spec : NULL;
}

static void read_exception(policy_loader *loader)
{
    policy_exception *exception = (policy_exception *)loader->resource;
    rule_reader reader;
    const policy_field *spec = start_reading(
        loader, &reader, WORDS("exceptions", "match", "conditions", "podSecurity", "background"));
    if (!spec)
        return;
    const policy_field *list = field_required(loader, spec, "exceptions", VALUE_ARRAY);
    for (size_t i = 0; i < value_count(list->value); i++) {
        const policy_field *item = field_at(loader, list, i);
        field_refuse_unknown(loader, item, WORDS("policyName", "ruleNames"));
        excepted_policy named = {
            .policy = value_text(field_required(loader, item, "policyName", VALUE_STRING)->value)};
        if (field_is_set(field_required(loader, item, "ruleNames", VALUE_ARRAY)))
            named.rules = field_texts(loader, item, "ruleNames");
        VECTOR_PUSH(loader->arena, &exception->policies, named);
    }
    const policy_field *match = field_required(loader, spec, "match", VALUE_OBJECT);
    exception->match = filters_read(&reader, match, BLOCK_EXCEPTION);
    if (field_is_set(match) && !exception->match.filters.count)
        field_error(loader, match, "is empty, so nothing would be excepted");
    exception->conditions = conditions_read(&reader, field_member(loader, spec, "conditions"));
    exception->conditions.has_any = exception->conditions.any.count > 0;
    exception->exclusions = pod_security_read_exclusions(loader, field_member(loader, spec, "podSecurity"));
    exception->skips_scans = value_is_false(field_typed(loader, spec, "background", VALUE_BOOLEAN)->value);
    exception->reads = reader_finish(&reader);
}

static void read_cel_exception(policy_loader *loader)
{
    policy_exception *exception = (policy_exception *)loader->resource;
    rule_reader reader;
    const policy_field *spec =
        start_reading(loader, &reader,
                      WORDS("policyRefs", "matchConditions", "images", "allowedValues", "reportResult",
                            "expiresAt", "properties", "evaluationMode"));
    if (!spec)
        return;
    const policy_field *list = field_required(loader, spec, "policyRefs", VALUE_ARRAY);
    for (size_t i = 0; i < value_count(list->value); i++) {
        const policy_field *item = field_at(loader, list, i);
        field_refuse_unknown(loader, item, WORDS("name", "kind"));
        excepted_policy named = {.policy =
                                     value_text(field_required(loader, item, "name", VALUE_STRING)->value)};
        named.kind = value_text(field_required(loader, item, "kind", VALUE_STRING)->value);
        VECTOR_PUSH(loader->arena, &exception->policies, named);
    }
    validations_lists lists = {.conditions = field_typed(loader, spec, "matchConditions", VALUE_ARRAY)};
    exception->expressions = expressions_read(&reader, lists, USE_IN_EXCEPTION, TEXT(""));
    exception->images = field_texts(loader, spec, "images");
    exception->values = field_texts(loader, spec, "allowedValues");
    const policy_field *field = field_member(loader, spec, "reportResult");
    exception->reports_pass = field_is_set(field) && field_choose(loader, field, WORDS("skip", "pass")) == 1;
    field = field_typed(loader, spec, "expiresAt", VALUE_STRING);
    if ((exception->expires = field_is_set(field)) &&
        !rfc3339_parse(value_text(field->value), &exception->end))
        field_error(loader, field, "must be a time such as 2030-01-31T00:00:00Z");
    exception->reads = reader_finish(&reader);
    exception->reads.clock = exception->expires;
}

/* Attaching. */

static bool names_rule(const policy_exception *exception, const policy_resource *policy, rego_text rule_name)
{
    bool is_validating = kind_is_validating_policy(policy->kind);
    VECTOR_EACH(named, &exception->policies)
        if (is_validating
                ? text_is(named->policy, policy->name) && text_is(named->kind, policy->kind_name)
                : text_equal(named->policy, policy->key) && wildcards_include(&named->rules, rule_name))
            return true;
    return false;
}

static void add_reads(rego_arena *arena, rule_reads *reads, const rule_reads *more)
{
    reads->request = paths_merge(arena, (rego_paths *)reads->request, more->request);
    reads->inventory = paths_merge(arena, (rego_paths *)reads->inventory, more->inventory);
    for (size_t i = 0; more->roles && !reads->roles && i < more->needs.count; i++)
        VECTOR_PUSH(arena, &reads->needs, more->needs.items[i]);
    reads->namespace_object |= more->namespace_object;
    reads->roles |= more->roles;
    reads->clock |= more->clock;
}

static const scope_index *index_namespaces(rego_arena *arena, const resource_vector *exceptions)
{
    SCRATCH_ARENA(scratch);
    rule_scope *scopes = ARENA_ARRAY(scratch, rule_scope, exceptions->count);
    for (size_t i = 0; i < exceptions->count; i++) {
        rule_scope narrowed = {0};
        filters_narrow_scope(scratch, &narrowed, &((const policy_exception *)exceptions->items[i])->match,
                             &(filter_block){0});
        scopes[i] = (rule_scope){.namespaces = narrowed.namespaces};
    }
    return scope_index_new(arena, scopes, exceptions->count);
}

static const policy_rule *with_exceptions(rego_arena *arena, const policy_rule *rule,
                                          const resource_vector *candidates)
{
    kyverno_code code = *(const kyverno_code *)rule->code;
    VECTOR_EACH(candidate, candidates)
        for (size_t i = 0; i < code.names.count; i++)
            if (names_rule((const policy_exception *)*candidate, rule->owner, code.names.items[i])) {
                VECTOR_PUSH(arena, &code.exceptions, *candidate);
                break;
            }
    if (!code.exceptions.count)
        return rule;
    code.exception_namespaces = index_namespaces(arena, &code.exceptions);
    policy_rule *copy = arena_copy(arena, rule, 1, sizeof *rule);
    copy->code = arena_copy(arena, &code, 1, sizeof code);
    copy->reads.request = paths_merge(arena, NULL, rule->reads.request);
    copy->reads.inventory = paths_merge(arena, NULL, rule->reads.inventory);
    copy->reads.needs.capacity = copy->reads.needs.count; /* So that a push copies them. */
    value_vector specs = {0};
    VECTOR_EACH(exception, &code.exceptions) {
        add_reads(arena, &copy->reads, &((const policy_exception *)*exception)->reads);
        VECTOR_PUSH(arena, &specs, value_field((*exception)->object, "spec"));
    }
    copy->definition =
        value_with(arena, rule->definition, VALUE_TEXT("exceptions"), value_array(specs.items, specs.count));
    return copy;
}

static void attach(resource_vector exceptions, rego_arena *arena, rule_vector *rules)
{
    SCRATCH_ARENA(scratch);
    rego_table by_policy = {.arena = scratch};
    VECTOR_EACH(exception, &exceptions)
        VECTOR_EACH(named, &((const policy_exception *)*exception)->policies) {
            void **slot = table_slot(&by_policy, named->policy);
            resource_vector *list = *slot = *slot ? *slot : ARENA_NEW(scratch, resource_vector);
            if (!list->count || list->items[list->count - 1] != *exception)
                VECTOR_PUSH(scratch, list, *exception);
        }
    bool is_validating = exceptions.items[0]->kind == &cel_exception_kind;
    VECTOR_EACH(rule, rules) {
        const policy_resource *policy = (*rule)->owner;
        const resource_vector *candidates =
            table_get(&by_policy, is_validating ? text_of(policy->name) : policy->key);
        if (candidates && kyverno_policy_of(policy) &&
            kind_is_validating_policy(policy->kind) == is_validating)
            *rule = with_exceptions(arena, *rule, candidates);
    }
}

/* Applying. */

static void add_strings(rego_arena *arena, value_vector *strings, const text_vector *texts)
{
    VECTOR_EACH(text, texts)
        VECTOR_PUSH(arena, strings, value_string(*text));
}

static void take_effect(rego_arena *arena, rego_buffer *keys, exception_effect *effect,
                        const policy_exception *exception)
{
    buffer_format(keys, "%s%.*s", keys->length ? ", " : "", TEXT_ARGUMENTS(exception->resource.key));
    effect->reports_pass |= !effect->keys && exception->reports_pass;
    effect->keys = buffer_string(keys);
    effect->is_whole |= !exception->exclusions.count && !exception->images.count && !exception->values.count;
    VECTOR_EACH(exclusion, &exception->exclusions)
        VECTOR_PUSH(arena, &effect->exclusions, *exclusion);
    add_strings(arena, &effect->images, &exception->images);
    add_strings(arena, &effect->values, &exception->values);
}

exception_effect exceptions_for_rule(rule_evaluation *evaluation, rego_text rule_name)
{
    const kyverno_code *code = evaluation->call->rule->code;
    exception_effect effect = {0};
    rego_buffer keys = {.arena = evaluation->arena};
    match_facts facts = {.in_namespace = true, .namespace_name = filters_namespace(evaluation)};
    scope_offer offer =
        scope_index_offer(code->exception_namespaces, code->exceptions.count, evaluation->arena, &facts, 1);
    for (size_t i = 0; i < offer.count; i++) {
        const policy_exception *exception =
            (const policy_exception *)code->exceptions.items[offer_at(offer, i)];
        if (!(exception->skips_scans && evaluation->facts.is_scan) &&
            names_rule(exception, evaluation->call->rule->owner, rule_name) &&
            !filters_test(evaluation, &exception->match, BLOCK_EXCEPTION) &&
            conditions_test(evaluation, &exception->conditions).holds)
            take_effect(evaluation->arena, &keys, &effect, exception);
    }
    return effect;
}

exception_effect exceptions_for_policy(rule_evaluation *evaluation, const resource_vector *exceptions,
                                       rego_value request)
{
    rule_call *call = evaluation->call;
    exception_effect effect = {0};
    rego_buffer keys = {.arena = evaluation->arena};
    VECTOR_EACH(resource, exceptions) {
        const policy_exception *exception = (const policy_exception *)*resource;
        const cel_code *code = exception->expressions;
        cel_run run;
        if (exception->expires && !call->given && rule_now(call) >= exception->end.seconds)
            continue;
        if (!code || (expressions_start(&run, code, call, request) &&
                      expressions_match(&run, code, call).kind == RESULT_PASS))
            take_effect(evaluation->arena, &keys, &effect, exception);
    }
    return effect;
}

rule_result exception_result(const rule_evaluation *evaluation, const exception_effect *effect,
                             const char *words)
{
    return (rule_result){effect->reports_pass ? RESULT_PASS : RESULT_SKIP,
                         arena_format(evaluation->arena, "rule is %s due to policy %s%s",
                                      effect->reports_pass ? "passed" : "skipped", words, effect->keys),
                         "a PolicyException covers it",
                         value_with(evaluation->arena, value_undefined(), VALUE_TEXT("exceptions"),
                                    value_string(text_of(effect->keys)))};
}

#define EXCEPTION_KIND                                                            \
    .name = "PolicyException", .noun = "exception", .plural = "policyexceptions", \
    .size = sizeof(policy_exception), .amend = attach, .is_namespaced = true, .is_kyvernos = true

const resource_kind exception_kind = {EXCEPTION_KIND, .group = KYVERNO_GROUP,
                                      .versions = {"v2", "v2beta1", "v2alpha1"}, .watched_version = "v2",
                                      .read = read_exception};

const resource_kind cel_exception_kind = {EXCEPTION_KIND, .group = KYVERNO_CEL_GROUP,
                                          .versions = {"v1", "v1beta1", "v1alpha1"},
                                          .watched_version = "v1beta1", .read = read_cel_exception};
