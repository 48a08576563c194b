/* A ClusterPolicy or a Policy: from its spec to rules. */
#include "engine/dialects/kyverno/policy_private.h"

enum { LONGEST_RULE_NAME = 63 };

typedef struct {
    rule_reader reader;
    policy_terms terms;
    rule_body shared; /* All but the forms. */
    const policy_field *match_conditions;
    workload_set workloads;
    bool needs_user;
} policy_reader;

/* Actions. */

static bool read_enforces(policy_loader *loader, const policy_field *field)
{
    if (value_is_text(field->value, "enforce") || value_is_text(field->value, "audit") ||
        !field_is_set(field))
        return value_is_text(field->value, "enforce");
    return field_choose(loader, field, WORDS("Audit", "Enforce")) == 1;
}

static void read_action(policy_reader *state, const policy_field *validate, rule_form *form)
{
    policy_loader *loader = state->reader.loader;
    const policy_field *spec = state->terms.spec, *field = field_member(loader, validate, "failureAction");
    form->enforces = read_enforces(
        loader, field_is_set(field) ? field : field_member(loader, spec, "validationFailureAction"));
    const policy_field *list = field_typed(loader, validate, "failureActionOverrides", VALUE_ARRAY);
    if (!value_count(list->value))
        list = field_typed(loader, spec, "validationFailureActionOverrides", VALUE_ARRAY);
    for (size_t i = 0; i < value_count(list->value); i++) {
        const policy_field *item = field_at(loader, list, i);
        field_refuse_unknown(loader, item, WORDS("action", "namespaces", "namespaceSelector"));
        action_override override = {
            .enforces = read_enforces(loader, field_required(loader, item, "action", VALUE_STRING))};
        override.namespaces = field_texts(loader, item, "namespaces");
        override.namespace_labels = wild_selector_read(&state->reader, item, "namespaceSelector");
        reader_add_path(&state->reader, "request.namespace");
        VECTOR_PUSH(loader->arena, &form->overrides, override);
    }
}

static bool tolerates_existing(const policy_reader *state, const policy_field *validate)
{
    bool is_own = value_field(validate->value, "allowExistingViolations").kind > VALUE_NULL;
    return field_is_not_false(state->reader.loader, is_own ? validate : state->terms.spec,
                              "allowExistingViolations");
}

static bool may_enforce(const rule_form *form)
{
    VECTOR_EACH(override, &form->overrides)
        if (override->enforces)
            return true;
    return form->enforces;
}

/* Rules. */

/* The parts that autogen rewrites. */
static void read_check(rule_reader *reader, const policy_field *rule, rule_form *form)
{
    policy_loader *loader = reader->loader;
    reader->names = NULL;
    form->check = check_read(reader, rule);
    const policy_field *message =
        field_typed(loader, field_member(loader, rule, "validate"), "message", VALUE_STRING);
    form->wording.written_message = value_text(message->value);
    /* A message may name an element, and one that cannot be filled in changes no verdict. */
    reader->has_open_names = true;
    if (form->check.kind < CHECK_POD_SECURITY)
        form->wording.message = template_read_text(reader, message, value_text(message->value), NULL);
    const policy_field *properties = field_typed(loader, rule, "reportProperties", VALUE_OBJECT);
    if (value_count(properties->value)) {
        value_template template = template_read(reader, properties, NULL);
        form->properties = arena_copy(loader->arena, &template, 1, sizeof template);
    }
    reader->has_open_names = false;
}

static void add_autogen_forms(policy_reader *state, const policy_field *rule, rule_form written,
                              rule_body *body)
{
    policy_loader *loader = state->reader.loader;
    for (autogen_form kind = FORM_FOR_WORKLOADS; kind < FORM_COUNT && !loader->error_count; kind++) {
        workload_set workloads = autogen_workloads_of(kind, state->workloads);
        rule_form form = written;
        if (!workloads || text_starts_with(written.wording.name, TEXT("autogen-")) ||
            !autogen_redirect(loader->arena, &form.match, &form.exclude, workloads))
            continue;
        form.wording.name = autogen_name(loader->arena, written.wording.name, kind == FORM_FOR_CRON_JOBS);
        policy_field rewritten = {autogen_rewrite_rule(loader->arena, rule->value, kind), NULL, rule->parent,
                                  rule->key};
        loader->muted = true; /* Whatever there is to say has been said of the written rule. */
        read_check(&state->reader, &rewritten, &form);
        loader->muted = false;
        if (loader->error_count)
            field_error(loader, rule, "cannot be rewritten for workloads");
        VECTOR_PUSH(loader->arena, &body->forms, form);
    }
}

/* With a CRD's defaults left out, so that what is written and what is stored compare as equal. */
static rego_value without_defaults(rego_arena *arena, rego_value object)
{
    static const char *const defaults[][2] = {{"admission", "true"},
                                              {"background", "true"},
                                              {"emitWarning", "false"},
                                              {"validationFailureAction", "\"Audit\""},
                                              {"skipBackgroundRequests", "true"},
                                              {"validate.allowExistingViolations", "true"}};
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (value_equal(value_at(object, defaults[i][0]), object_literal(arena, defaults[i][1])))
            object = object_with(arena, object, defaults[i][0], value_undefined());
    return object;
}

/* What has been read for one policy_rule. */
typedef struct {
    rule_body body;
    policy_rule rule;
    value_vector written;
    bool enforces;
} rule_draft;

static void draft_rule(policy_reader *state, const policy_field *field, const filter_block blocks[2],
                       rule_draft *draft)
{
    policy_loader *loader = state->reader.loader;
    const policy_field *validate = field_member(loader, field, "validate");
    rule_form form = {
        .wording.name = value_text_at(field->value, "name"), .match = blocks[0], .exclude = blocks[1]};
    read_action(state, validate, &form);
    read_check(&state->reader, field, &form);
    VECTOR_PUSH(loader->arena, &((kyverno_policy *)loader->resource)->expressions, form.check.expressions);
    bool tolerates = tolerates_existing(state, validate);
    form.allows_existing = tolerates && form.enforces && form.check.kind != CHECK_CEL;
    if (form.allows_existing || !draft->written.count)
        draft->rule.existing = form.allows_existing ? EXISTING_ALLOWED_BY_RULE
                               : tolerates          ? EXISTING_MAY_WIND_DOWN
                                                    : EXISTING_DENIED;
    draft->enforces |= may_enforce(&form);
    size_t first = draft->body.forms.count;
    VECTOR_PUSH(loader->arena, &draft->body.forms, form);
    add_autogen_forms(state, field, form, &draft->body);
    bool judges_deletion =
        form.check.kind == CHECK_DENY || form.check.kind == CHECK_FOREACH || form.check.kind == CHECK_CEL;
    for (size_t i = first; i < draft->body.forms.count; i++)
        filters_widen_scope(loader->arena, &draft->rule.scope, &draft->body.forms.items[i].match,
                            OPERATION_CREATE | OPERATION_UPDATE | (judges_deletion ? OPERATION_DELETE : 0));
    if (!draft->body.stops_at_first) {
        filters_narrow_scope(loader->arena, &draft->rule.scope, &form.match, &form.exclude);
        draft->rule.tested_namespace_labels = filters_common_namespace_selector(&form.match);
    }
    VECTOR_PUSH(loader->arena, &draft->written, without_defaults(loader->arena, field->value));
}

static void finish_rule(policy_reader *state, rule_draft *draft)
{
    policy_loader *loader = state->reader.loader;
    rego_arena *arena = loader->arena;
    rego_text key = loader->resource->key,
              name = draft->body.stops_at_first ? TEXT("") : draft->body.forms.items[0].wording.name;
    draft->body.conditions = expressions_read(
        &state->reader, (validations_lists){.conditions = state->match_conditions}, USE_IN_RULE, TEXT(""));
    policy_rule rule = draft->rule;
    rule.name =
        arena_format(arena, "%.*s%s%.*s", TEXT_ARGUMENTS(key), name.length ? "/" : "", TEXT_ARGUMENTS(name));
    rule.language = &kyverno_rule_language;
    rule.reads = reader_finish(&state->reader);
    rule.definition =
        value_with(arena, without_defaults(arena, state->terms.spec->value), VALUE_TEXT("rules"),
                   value_array(draft->written.items, draft->written.count));
    rule.definition =
        value_with(arena, rule.definition, VALUE_TEXT("autogen"), value_integer(state->workloads));
    kyverno_code code = {.body = arena_copy(arena, &draft->body, 1, sizeof draft->body)};
    VECTOR_EACH(form, &draft->body.forms)
        VECTOR_PUSH(arena, &code.names, form->wording.name);
    policy_add_rule(loader, &state->terms, rule, draft->enforces ? ACTION_DENY : draft->body.mild_action,
                    code);
    *draft = (rule_draft){.body = state->shared};
}

/* Returns whether there is a `validate` to read. */
static bool check_rule(policy_loader *loader, const policy_field *rule, rego_table *names)
{
    if (!field_expect(loader, rule, VALUE_OBJECT))
        return false;
    field_refuse_unknown(loader, rule,
                         WORDS("name", "match", "exclude", "context", "preconditions", "celPreconditions",
                               "validate", "reportProperties", "skipBackgroundRequests", "imageExtractors",
                               "mutate", "generate", "verifyImages"));
    const policy_field *name = field_required(loader, rule, "name", VALUE_STRING);
    void **seen = table_slot(names, value_text(name->value));
    if (name->value.length && (*seen || name->value.length > LONGEST_RULE_NAME))
        field_error(loader, name, *seen ? "another rule has this name" : "is longer than 63 bytes");
    *seen = names;
    if (refuse_unsupported(loader, rule, WORDS("mutate", "generate", "verifyImages", "imageExtractors")) +
        refuse_unsupported(loader, field_member(loader, rule, "validate"), WORDS("manifests", "assert")))
        return false;
    return field_is_set(field_required(loader, rule, "validate", VALUE_OBJECT));
}

static void read_blocks(rule_reader *reader, const policy_field *rule, filter_block blocks[2])
{
    const policy_field *match = field_required(reader->loader, rule, "match", VALUE_OBJECT);
    blocks[0] = field_is_set(match) ? filters_read(reader, match, BLOCK_MATCH) : (filter_block){0};
    blocks[1] =
        filters_read(reader, field_typed(reader->loader, rule, "exclude", VALUE_OBJECT), BLOCK_EXCLUDE);
}

static void read_rules(policy_reader *state, const policy_field *list)
{
    policy_loader *loader = state->reader.loader;
    rego_table names = {.arena = &loader->scratch};
    size_t count = value_count(list->value);
    filter_block *blocks = ARENA_ZEROED(&loader->scratch, filter_block, 2 * count);
    rule_reader *readers = ARENA_ZEROED(&loader->scratch, rule_reader, count);
    for (size_t i = 0; i < count; i++) {
        const policy_field *rule = field_at(loader, list, i);
        if (check_rule(loader, rule, &names)) {
            readers[i] = state->reader;
            read_blocks(state->shared.stops_at_first ? &state->reader : &readers[i], rule, &blocks[2 * i]);
        }
    }
    state->workloads = autogen_choose(loader, blocks, 2 * count);
    rule_draft draft = {.body = state->shared};
    for (size_t i = 0; i < count; i++) {
        if (!readers[i].loader)
            continue;
        state->reader = state->shared.stops_at_first ? state->reader : readers[i];
        draft_rule(state, field_at(loader, list, i), &blocks[2 * i], &draft);
        state->needs_user |= reader_needs_user(&state->reader);
        if (!state->shared.stops_at_first || i + 1 == count)
            finish_rule(state, &draft);
    }
}

/* The policy. */

static void read_terms(policy_reader *state)
{
    policy_loader *loader = state->reader.loader;
    const policy_field *spec = state->terms.spec,
                       *webhook = field_typed(loader, spec, "webhookConfiguration", VALUE_OBJECT);
    field_refuse_unknown(loader, webhook, WORDS("failurePolicy", "timeoutSeconds", "matchConditions"));
    policy_read_failure_policy(loader, field_member(loader, spec, "failurePolicy"), &state->terms);
    policy_read_failure_policy(loader, field_member(loader, webhook, "failurePolicy"), &state->terms);
    policy_read_timeout(loader, field_member(loader, spec, "webhookTimeoutSeconds"), &state->terms);
    policy_read_timeout(loader, field_member(loader, webhook, "timeoutSeconds"), &state->terms);
    state->match_conditions = field_typed(loader, webhook, "matchConditions", VALUE_ARRAY);
    state->terms.is_admitted = field_is_not_false(loader, spec, "admission");
    bool is_scanned = ((kyverno_policy *)loader->resource)->is_scanned =
        field_is_not_false(loader, spec, "background");
    if (!state->terms.is_admitted && !is_scanned)
        field_error(loader, spec, "with neither `admission` nor `background`, the policy would never run");
    const policy_field *field = field_member(loader, spec, "applyRules");
    state->shared = (rule_body){
        .kinds = state->terms.kinds,
        .mild_action = value_is_true(field_typed(loader, spec, "emitWarning", VALUE_BOOLEAN)->value)
                           ? ACTION_WARN
                           : ACTION_DRYRUN,
        .stops_at_first = field_is_set(field) && field_choose(loader, field, WORDS("All", "One")) == 1};
    field = field_member(loader, spec, "allowExistingViolations");
    if (field_is_set(field))
        field_report(loader, field, SEVERITY_NOTE, POLICY_KYVERNO_REFUSES,
                     "Kyverno refuses this field here: it has it only in a rule's `validate`");
}

/* A scan has no user, so it would report what admission lets through. */
static void keep_from_scans(policy_loader *loader, const policy_field *spec)
{
    kyverno_policy *policy = (kyverno_policy *)loader->resource;
    field_report(
        loader, field_member(loader, spec, "background"), SEVERITY_NOTE, POLICY_KYVERNO_REFUSES,
        "Kyverno refuses a policy that depends on the user, unless this is false; it is not audited");
    policy->is_scanned = false;
    VECTOR_EACH(rule, &policy->rules)
        rule->actions[POINT_AUDIT] = 0;
}

static void read_policy(policy_loader *loader)
{
    policy_reader state = {
        .terms = policy_start(
            loader,
            WORDS("rules", "admission", "background", "applyRules", "emitWarning", "validationFailureAction",
                  "validationFailureActionOverrides", "allowExistingViolations", "failurePolicy",
                  "webhookTimeoutSeconds", "webhookConfiguration", "schemaValidation", "useServerSideApply",
                  "generateExisting", "generateExistingOnPolicyUpdate", "mutateExistingOnPolicyUpdate"))};
    if (!field_is_set(state.terms.spec))
        return;
    state.reader =
        (rule_reader){loader, state.terms.kinds, .is_confined = loader->resource->kind->is_namespaced};
    read_terms(&state);
    read_rules(&state, field_required(loader, state.terms.spec, "rules", VALUE_ARRAY));
    if (state.needs_user && kyverno_policy_of(loader->resource)->is_scanned)
        keep_from_scans(loader, state.terms.spec);
}

#define POLICY_KIND                                                                                   \
    .group = KYVERNO_GROUP, .noun = "policy", .versions = {"v1", "v2beta1"}, .watched_version = "v1", \
    .size = sizeof(kyverno_policy), .read = read_policy, .contribute = policy_contribute,             \
    .gives_verdicts = true, .is_kyvernos = true

const resource_kind cluster_policy_kind = {POLICY_KIND, .name = "ClusterPolicy", .plural = "clusterpolicies"};
const resource_kind namespaced_policy_kind = {POLICY_KIND, .name = "Policy", .plural = "policies",
                                              .is_namespaced = true};
