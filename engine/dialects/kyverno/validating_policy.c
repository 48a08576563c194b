/* A ValidatingPolicy or its namespaced form: from its spec to a rule, and how that rule decides. */
#include "engine/dialects/kyverno/policy_private.h"
#include "engine/dialects/validations/match.h"
#include "engine/object/workloads.h"

typedef struct {
    resource_match match; /* With the workloads that autogen adds. */
    const kind_vector *kinds;
    const cel_code *forms[FORM_COUNT]; /* Those for workloads may be NULL. */
} validating_body;

static request_matcher matcher_of(const validating_body *body)
{
    static const resource_match no_narrowing = {0};
    return (request_matcher){body->kinds, &body->match, &no_narrowing};
}

/* Deciding. */

static const cel_code *choose_form(const validating_body *body, group_version_kind type)
{
    const workload_kind *workload = workload_find(type);
    for (autogen_form form = FORM_FOR_WORKLOADS; workload && form < FORM_COUNT; form++)
        if (body->forms[form] && autogen_workloads_of(form, 1U << (workload - workload_kinds)))
            return body->forms[form];
    return body->forms[FORM_AS_WRITTEN];
}

static rule_result judge(rule_evaluation *evaluation, const kyverno_code *code, rego_value request)
{
    rule_call *call = evaluation->call;
    exception_effect effect = exceptions_for_policy(evaluation, &code->exceptions, request);
    if (effect.is_whole)
        return exception_result(evaluation, &effect, "exception: ");
    const cel_code *form = choose_form(code->body, evaluation->facts.type);
    cel_run run;
    if (!expressions_start(&run, form, call, request))
        return (rule_result){RESULT_NONE, .why = "it needs the Namespace"};
    const rego_member allowed[] = {
        {VALUE_TEXT("allowedImages"), value_array(effect.images.items, effect.images.count)},
        {VALUE_TEXT("allowedValues"), value_array(effect.values.items, effect.values.count)}};
    run.inputs[CEL_EXCEPTIONS] = value_sorted_object(allowed, COUNT_OF(allowed));
    rule_result result = expressions_match(&run, form, call);
    if (result.kind == RESULT_ERROR && call->rule->on_failure == FAILURE_POLICY_IGNORE) {
        rule_note_lapse(call, (rule_lapse){"a match condition", "failurePolicy Ignore lets it pass",
                                           call->rule->owner->location});
        result =
            (rule_result){RESULT_SKIP, .why = "a match condition fails, and its failurePolicy is Ignore"};
    }
    const char *step = result.kind == RESULT_ERROR ? "failed to load context" : "error";
    if (result.kind == RESULT_PASS)
        result = expressions_validate(&run, form, call);
    if (result.kind == RESULT_ERROR)
        result.message = arena_format(call->arena, "%s: %s", step, result.message);
    else if (result.kind != RESULT_FAIL)
        result.message = result.kind == RESULT_PASS ? "success" : "skip";
    return result;
}

static void evaluate(const void *rule_code, rule_call *call)
{
    const kyverno_code *code = rule_code;
    request_matcher matcher = matcher_of(code->body);
    rego_value request = match_request(&matcher, call);
    if (!value_is_defined(request))
        return;
    rule_evaluation evaluation = evaluation_start(call, matcher.kinds, false);
    result_tally tally = {0};
    tally_add(&tally, &evaluation, TEXT(""), judge(&evaluation, code, request));
    tally_finish(&tally, call);
}

static void decide(const void *code, rule_call *call)
{
    policy_decide(call, evaluate, code);
}

static const rule_language language = {LANGUAGE_KYVERNO, decide, NULL};

/* Reading. */

static const cel_code *read_form(rule_reader *reader, const policy_field *spec)
{
    policy_loader *loader = reader->loader;
    validations_lists lists = {.variables = field_typed(loader, spec, "variables", VALUE_ARRAY)};
    lists.conditions = field_typed(loader, spec, "matchConditions", VALUE_ARRAY);
    lists.annotations = field_typed(loader, spec, "auditAnnotations", VALUE_ARRAY);
    lists.validations = (value_count(lists.annotations->value) ? field_typed : field_required)(
        loader, spec, "validations", VALUE_ARRAY);
    return expressions_read(reader, lists, USE_IN_POLICY, TEXT(""));
}

static bool is_just(const text_vector *texts, const char *text)
{
    return texts->count == 1 && text_is(texts->items[0], text);
}

static bool is_only_for_pods(const resource_match *match)
{
    const resource_rule *rule = match->included.items;
    return match->included.count == 1 && !match->excluded.count && !match->labels.terms.count &&
           !rule->names.count && is_just(&rule->groups, "") && is_just(&rule->versions, "v1") &&
           is_just(&rule->resources, "pods");
}

static rego_text plural_of(const kind_vector *kinds, const workload_kind *workload)
{
    return known_kinds_find(kinds,
                            (group_version_kind){text_of(workload->group), .kind = text_of(workload->kind)})
        ->plural;
}

static workload_set choose_workloads(policy_loader *loader, const policy_field *spec,
                                     const validating_body *body)
{
    const policy_field *owner = field_typed(loader, field_typed(loader, spec, "autogen", VALUE_OBJECT),
                                            "podControllers", VALUE_OBJECT);
    text_vector named = field_texts(loader, owner, "controllers");
    bool is_chosen = value_field(owner->value, "controllers").kind == VALUE_ARRAY;
    workload_set workloads = 0;
    for (size_t i = 0; i < WORKLOAD_KIND_COUNT && is_only_for_pods(&body->match); i++)
        if (*workload_kinds[i].group &&
            (!is_chosen || texts_include(&named, plural_of(body->kinds, &workload_kinds[i]))))
            workloads |= 1U << i;
    return workloads;
}

static void add_autogen_forms(rule_reader *reader, const policy_field *spec, validating_body *body)
{
    policy_loader *loader = reader->loader;
    workload_set workloads = choose_workloads(loader, spec, body);
    for (size_t i = 0; i < WORKLOAD_KIND_COUNT; i++) {
        if (!(workloads & 1U << i))
            continue;
        resource_rule rule = {.versions = body->match.included.items[0].versions,
                              .operations = body->match.included.items[0].operations};
        VECTOR_PUSH(loader->arena, &rule.groups, text_of(workload_kinds[i].group));
        VECTOR_PUSH(loader->arena, &rule.resources, plural_of(body->kinds, &workload_kinds[i]));
        VECTOR_PUSH(loader->arena, &body->match.included, rule);
    }
    for (autogen_form form = FORM_FOR_WORKLOADS; form < FORM_COUNT && !loader->error_count; form++) {
        policy_field rewritten = *spec;
        if (!autogen_workloads_of(form, workloads))
            continue;
        rewritten.value = autogen_rewrite(loader->arena, spec->value, form, REWRITE_CEL_POLICY);
        body->forms[form] = read_form(reader, &rewritten);
    }
}

static unsigned read_actions(policy_loader *loader, const policy_field *spec)
{
    const policy_field *list = field_typed(loader, spec, "validationActions", VALUE_ARRAY);
    unsigned actions = 0;
    for (size_t i = 0; i < value_count(list->value); i++) {
        int index = field_choose(loader, field_at(loader, list, i), WORDS("Deny", "Audit", "Warn"));
        actions |= index < 0 ? 0 : 1U << index;
    }
    return actions ? (unsigned)action_gravest(actions) : ACTION_DENY;
}

/* Returns whether it is for Kubernetes' objects. */
static bool read_terms(policy_loader *loader, policy_terms *terms)
{
    const policy_field *spec = terms->spec,
                       *evaluation = field_typed(loader, spec, "evaluation", VALUE_OBJECT);
    field_refuse_unknown(loader, evaluation, WORDS("admission", "background", "mode"));
    terms->is_admitted =
        field_is_not_false(loader, field_typed(loader, evaluation, "admission", VALUE_OBJECT), "enabled");
    ((kyverno_policy *)loader->resource)->is_scanned =
        field_is_not_false(loader, field_typed(loader, evaluation, "background", VALUE_OBJECT), "enabled");
    policy_read_failure_policy(loader, field_member(loader, spec, "failurePolicy"), terms);
    policy_read_timeout(loader,
                        field_member(loader, field_typed(loader, spec, "webhookConfiguration", VALUE_OBJECT),
                                     "timeoutSeconds"),
                        terms);
    const policy_field *mode = field_typed(loader, evaluation, "mode", VALUE_STRING);
    if (is_hollow(mode->value) || value_is_text(mode->value, "Kubernetes"))
        return true;
    field_report(loader, mode, SEVERITY_ERROR, POLICY_UNSUPPORTED, "the mode %s " NOT_SUPPORTED,
                 loader_show(loader, mode->value));
    return false;
}

static void read_policy(policy_loader *loader)
{
    policy_terms terms = policy_start(
        loader, WORDS("matchConstraints", "matchConditions", "variables", "validations", "auditAnnotations",
                      "validationActions", "failurePolicy", "evaluation", "autogen", "webhookConfiguration"));
    if (!field_is_set(terms.spec) || !read_terms(loader, &terms))
        return;
    const policy_field *match = field_required(loader, terms.spec, "matchConstraints", VALUE_OBJECT);
    if (field_is_set(match) && !value_count(value_field(match->value, "resourceRules")))
        (void)field_required(loader, match, "resourceRules", VALUE_ARRAY);
    rule_reader reader = {.loader = loader, .kinds = terms.kinds};
    validating_body *body = ARENA_NEW(loader->arena, validating_body);
    *body = (validating_body){match_read(loader, match), terms.kinds, {read_form(&reader, terms.spec)}};
    kyverno_policy *policy = (kyverno_policy *)loader->resource;
    policy->match = arena_copy(loader->arena, &body->match, 1, sizeof body->match);
    VECTOR_PUSH(loader->arena, &policy->expressions, body->forms[FORM_AS_WRITTEN]);
    add_autogen_forms(&reader, terms.spec, body);
    request_matcher matcher = matcher_of(body);
    policy_rule rule = {.name = text_to_string(loader->arena, loader->resource->key),
                        .scope = match_to_scope(loader->arena, &matcher),
                        .reads = reader_finish(&reader),
                        .language = &language,
                        .definition = terms.spec->value};
    kyverno_code code = {.body = body};
    VECTOR_PUSH(loader->arena, &code.names, TEXT(""));
    policy_add_rule(loader, &terms, rule, read_actions(loader, terms.spec), code);
}

#define VALIDATING_KIND                                                                      \
    .group = KYVERNO_CEL_GROUP, .noun = "policy", .versions = {"v1", "v1beta1", "v1alpha1"}, \
    .watched_version = "v1beta1", .size = sizeof(kyverno_policy), .read = read_policy,       \
    .contribute = policy_contribute, .gives_verdicts = true, .is_kyvernos = true

const resource_kind validating_policy_kind = {VALIDATING_KIND, .name = "ValidatingPolicy",
                                              .plural = "validatingpolicies"};
const resource_kind namespaced_validating_policy_kind = {
    VALIDATING_KIND, .name = "NamespacedValidatingPolicy", .plural = "namespacedvalidatingpolicies",
    .is_namespaced = true};
