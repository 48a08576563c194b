/* What a template's Rego leaves unchecked, unread or unsaid. */
#include "engine/lint/facts.h"
#include "rego/builtins/builtin.h"

#define FLOW_MEMORY_LIMIT ((size_t)512 << 20)

/* Messages. */

static bool may_be_string(const value_origin *origin)
{
    if (origin->place)
        return place_has_form(origin->place, FORM_SCALAR) || place_has_form(origin->place, FORM_ANY);
    return (origin_kinds(origin) & T_STRING) != 0;
}

static void check_message(policy_linter *linter, const ast_rule *rule, origin_list message)
{
    VECTOR_EACH(origin, &message)
        if (may_be_string(*origin))
            return;
    if (message.count)
        linter_add(linter,
                   LINT_ERROR(MISSING_MESSAGE, .span = rule->head_span, .fix = "make a string with sprintf"),
                   "the `msg` of this violation is not a string, which is an error whenever the rule holds");
}

static bool lacks_message(const input_place *place)
{
    value_shape inner;
    VECTOR_EACH(shape, &place->shapes)
        if (shape_member(*shape, TEXT("msg"), &inner))
            return false;
    return true;
}

static void check_result(policy_linter *linter, const ast_rule *rule, origin_list results)
{
    const char *fix = NULL;
    VECTOR_EACH(each, &results) {
        const value_origin *result = *each;
        if (result->kind == ORIGIN_UNKNOWN || (result->place && !lacks_message(result->place)) ||
            (result->value.kind == VALUE_OBJECT && !result->is_literal))
            return;
        for (size_t i = 0; result->value.kind == VALUE_OBJECT && i < result->entries.count; i++) {
            const origin_entry *entry = &result->entries.items[i];
            if (entry->key.count != 1 || entry->key.items[0]->kind != ORIGIN_CONSTANT)
                return;
            rego_value key = entry->key.items[0]->value;
            if (value_is_text(key, "msg")) {
                check_message(linter, rule, entry->value);
                return;
            }
            if (!value_is_text(key, "details"))
                fix = arena_format(linter->arena, "did you mean `msg` for `%.*s`?",
                                   TEXT_ARGUMENTS(value_text(key)));
        }
    }
    if (results.count)
        linter_add(linter, LINT_ERROR(MISSING_MESSAGE, .span = rule->head_span, .fix = fix),
                   "this violation has no `msg`, so it cannot be reported");
}

static void check_violation(policy_linter *linter, const violation_use *use)
{
    VECTOR_EACH(result, &use->results) {
        if ((*result)->kind == ORIGIN_CONSTANT && !use->rule->is_default)
            check_result(linter, use->rule, (origin_list){result, 1, 1});
        VECTOR_EACH(entry, &(*result)->entries)
            check_result(linter, use->rule, entry->key);
    }
}

/* Audit. */

static void check_audit(policy_linter *linter, const linted_template *linted, const violation_use *use)
{
    bool is_audited = false;
    VECTOR_EACH(each, &linted->constraints)
        is_audited |= each->constraint->rule.actions[POINT_AUDIT] != 0;
    if (is_audited && use->obstacle.source)
        linter_add(linter, LINT_WARNING(NEVER_IN_AUDIT, .span = use->rule->head_span),
                   "audit can never trip this rule: it needs `%.*s` (line %u), and an audit has no request",
                   TEXT_ARGUMENTS(span_text(use->obstacle)), span_location(use->obstacle).line);
}

/* Containers. */

static bool reads_any(input_place *container, const char *const *fields)
{
    for (; *fields; fields++)
        if (place_find(container, *fields))
            return true;
    return false;
}

/* A list is left out with reason if the rule is about something that its containers cannot have. */
static void check_container_lists(policy_linter *linter, input_place *spec, input_place *containers)
{
    static const char *const only_if_running[] = {"livenessProbe", "readinessProbe", "startupProbe",
                                                  "lifecycle", NULL};
    static const char *const not_ephemeral[] = {"ports", "resources", "resizePolicy", "restartPolicy", NULL};
    input_place *container = containers->each;
    if (spec->each || !container || container->each || !container->members.count ||
        reads_any(container, only_if_running))
        return;
    bool lacks_init = !place_find(spec, "initContainers");
    bool lacks_ephemeral = spec->parent->is_resource && !place_find(spec, "ephemeralContainers") &&
                           !reads_any(container, not_ephemeral);
    if (lacks_init || lacks_ephemeral)
        linter_add(linter, LINT_WARNING(UNCHECKED_CONTAINERS, .span = containers->first_read),
                   "the template checks `containers` but not %s%s%s", lacks_init ? "`initContainers`" : "",
                   lacks_init && lacks_ephemeral ? " or " : "",
                   lacks_ephemeral ? "`ephemeralContainers`" : "");
}

static void check_containers(policy_linter *linter, input_place *place)
{
    if (!place || place->owner)
        return;
    input_place *containers = place_find(place, "containers");
    VECTOR_EACH(shape, &place->shapes)
        if (containers && containers->first_read.source && text_is(shape->type, "PodSpec"))
            check_container_lists(linter, place, containers);
    VECTOR_EACH(member, &place->members)
        check_containers(linter, *member);
}

/* Parameters. `reads` comes from the compiler, which misses nothing. */

static void check_declared(policy_linter *linter, const document_node *schema, const rego_paths *reads)
{
    const document_node *properties = node_field(schema, "properties");
    for (size_t i = 0; node_value(properties).kind == VALUE_OBJECT && i < properties->value.length; i++) {
        rego_text name = value_text(value_key_at(properties->value, i));
        const rego_paths *inner = paths_member(reads, name);
        if (inner)
            check_declared(linter, node_at(properties, i), inner);
        else
            linter_add(linter, LINT_WARNING(UNREAD_PARAMETER, node_key_location(node_at(properties, i))),
                       "the parameter `%.*s` is declared, but the template never reads it",
                       TEXT_ARGUMENTS(name));
    }
    if (paths_item(reads) && node_field(schema, "items"))
        check_declared(linter, node_field(schema, "items"), paths_item(reads));
}

/* A legacy schema lets a constraint give parameters that it does not declare. */
static void check_given(policy_linter *linter, const linted_constraint *linted, const rego_paths *reads)
{
    const document_node *given = node_field(node_field(linted->node, "spec"), "parameters");
    if (linted->constraint->rule.broken || node_value(given).kind != VALUE_OBJECT)
        return;
    rego_value declared = value_field(linted->constraint->code.template->parameters_schema, "properties");
    for (size_t i = 0; i < given->value.length; i++) {
        rego_value name = value_key_at(given->value, i);
        if (value_is_defined(value_get(declared, name)) || paths_member(reads, value_text(name)))
            continue;
        text_suggestion near = {.wanted = value_text(name)};
        for (size_t j = 0; reads && j < reads->fields.count; j++)
            text_suggest(&near, reads->fields.items[j].name);
        linter_add(linter,
                   LINT_WARNING(UNREAD_PARAMETER, node_key_location(node_at(given, i)),
                                .fix = linter_hint(linter, near.best)),
                   "the template never reads the parameter `%.*s`", TEXT_ARGUMENTS(near.wanted));
    }
}

void lint_unread_parameters(policy_linter *linter, const linted_template *linted, const rego_paths *reads)
{
    check_declared(linter, template_schema_node(linted->node), reads);
    VECTOR_EACH(each, &linted->constraints)
        check_given(linter, each, reads);
}

/* Libs. Gatekeeper moves them, and rewrites only imports and the outermost terms of statements. */

static void check_inner_term(policy_linter *linter, const ast_term *term)
{
    if (term->kind == AST_REFERENCE && text_is(term->head->name, "data") &&
        value_is_text(term->items.items[0]->value, "lib"))
        linter_add(linter, LINT_WARNING(UNIMPORTED_LIB, .span = term->span),
                   "`%.*s` works here, but would be undefined in Gatekeeper",
                   TEXT_ARGUMENTS(span_text(term->span)));
}

static bool check_library_references(const ast_term *term, void *linter)
{
    if (term->kind == AST_ARRAY || term->kind == AST_SET || term->kind == AST_OBJECT)
        VECTOR_EACH(item, &term->items)
            check_inner_term(linter, *item);
    if (term->kind == AST_CALL || term->kind == AST_OPERATOR)
        VECTOR_EACH(item, &term->items)
            if ((*item)->kind == AST_CALL)
                VECTOR_EACH(argument, &(*item)->items)
                    check_inner_term(linter, *argument);
    return true;
}

static void check_assigned_calls(policy_linter *linter, const ast_body *body)
{
    VECTOR_EACH(expression, body) {
        const ast_term *call = (*expression)->right;
        if (!call || call->kind != AST_CALL)
            continue;
        check_inner_term(linter, call->head);
        VECTOR_EACH(argument, &call->items)
            check_inner_term(linter, *argument);
    }
}

static void check_libraries(policy_linter *linter, const policy_template *template)
{
    VECTOR_EACH(module, &template->modules) {
        VECTOR_EACH(rule, &(*module)->rules) {
            ast_walk_rule(*rule, check_library_references, linter);
            check_assigned_calls(linter, &(*rule)->body);
        }
    }
}

typedef struct {
    policy_linter *linter;
    const linted_template *linted;
    unsigned operations;
    template_flow flow;
} flow_job;

static void run_flow(void *context)
{
    flow_job *job = context;
    job->flow = flow_follow(job->linter, job->linted, job->operations);
}

static void run_typing_and_flow(void *context)
{
    const flow_job *job = context;
    lint_typing(job->linter, job->linted->template);
    arena_reset(job->linter->scratch);
    run_flow(context);
}

/* The `violation` rules that may fire, and those that surely cannot. */
typedef struct {
    bool is_known; /* The Rego could be followed to its end. */
    size_t open_count;
    size_t blocked_count;
} firing_tally;

/* With no `operations`, in an audit. */
static firing_tally tally_firing(policy_linter *linter, const policy_template *template, unsigned operations)
{
    arena_reset(linter->scratch);
    linter->wants_only_grave = true;
    flow_job job = {linter, &(linted_template){.template = template}, .operations = operations};
    if (budget_run((budget_limits){.memory_bytes = FLOW_MEMORY_LIMIT}, run_flow, &job) != BUDGET_OK ||
        job.flow.is_partial)
        return (firing_tally){0};
    firing_tally tally = {.is_known = true};
    VECTOR_EACH(use, &job.flow.violations)
        ++*(use->obstacle.source ? &tally.blocked_count : &tally.open_count);
    return tally;
}

static bool may_fire(policy_linter *linter, const policy_template *template, unsigned operations)
{
    firing_tally tally = tally_firing(linter, template, operations);
    return tally.open_count || !tally.blocked_count;
}

static bool may_all_fire(const policy_template *template, unsigned operations)
{
    SCRATCH_ARENA(arena);
    policy_linter linter = linter_start(arena);
    firing_tally tally = tally_firing(&linter, template, operations);
    return tally.is_known && !tally.blocked_count;
}

static unsigned find_needs(rego_arena *arena, const policy_rule *rule, enforcement_point point)
{
    text_vector fields = report_request_fields(arena, rule);
    unsigned needs = texts_include(&fields, TEXT("userInfo")) ? NEEDS_USER : 0;
    if (!fields.count || point != POINT_AUDIT || rule->language->id != LANGUAGE_REGO)
        return needs;
    const policy_template *template = ((const rego_code *)rule->code)->template;
    if (may_all_fire(template, 0))
        return needs;
    bool needs_more = texts_include(&fields, TEXT("oldObject")) || !may_all_fire(template, OPERATION_CREATE);
    return needs | NEEDS_REQUEST | (needs_more ? NEEDS_MORE_THAN_CREATION : 0);
}

const unsigned *lint_request_needs(rego_arena *arena, const policy_set *set, enforcement_point point)
{
    unsigned *needs = ARENA_ARRAY(arena, unsigned, set->parts.rules.count);
    const policy_rule *const *rules = set->parts.rules.items;
    for (size_t i = 0; i < set->parts.rules.count; i++) {
        /* The constraints of a template stand together, and its Rego need be followed only once. */
        bool is_alike = i && !strcmp(rules[i]->kind, rules[i - 1]->kind) &&
                        rules[i]->reads.request == rules[i - 1]->reads.request;
        needs[i] = is_alike ? needs[i - 1] : find_needs(arena, rules[i], point);
    }
    return needs;
}

unsigned lint_idle_operations(const policy_template *template)
{
    if (!template->program ||
        !paths_named(paths_named(rego_input_paths(template->program), TEXT("review")), TEXT("operation")))
        return 0;
    SCRATCH_ARENA(arena);
    policy_linter linter = linter_start(arena);
    unsigned idle = 0;
    for (unsigned operation = OPERATION_CREATE; operation <= OPERATION_CONNECT; operation <<= 1)
        idle |= may_fire(&linter, template, operation) ? 0 : operation;
    return idle;
}

void lint_rego(policy_linter *linter, const linted_template *linted)
{
    VECTOR_EACH(module, &linted->template->modules)
        linter_enter_rego(linter, (*module)->source);
    if (!linter->wants_only_grave) {
        lint_unread_parameters(linter, linted,
                               paths_member(rego_input_paths(linted->template->program), TEXT("parameters")));
        check_libraries(linter, linted->template);
        lint_refusals(linter, linted->template);
    }
    lint_reach(linter, linted->template->modules.items[0]);
    arena_reset(linter->scratch);
    flow_job job = {.linter = linter, .linted = linted};
    if (budget_run((budget_limits){.memory_bytes = FLOW_MEMORY_LIMIT}, run_typing_and_flow, &job) !=
        BUDGET_OK) {
        linter_add(linter,
                   LINT_WARNING(TOO_COMPLEX, .span = linted->template->modules.items[0]->package_span),
                   "this Rego is too large to follow, so its paths, patterns and messages are not checked");
        return;
    }
    const template_flow *flow = &job.flow;
    VECTOR_EACH(stray, &flow->strays)
        linter_add(
            linter,
            LINT_ERROR(UNKNOWN_RULE, .span = stray->term->span, .fix = linter_hint(linter, stray->nearest)),
            "`%.*s` is defined in none of the libs, so it is always undefined",
            TEXT_ARGUMENTS(span_text(stray->term->span)));
    VECTOR_EACH(use, &flow->violations)
        check_violation(linter, use);
    lint_strings(flow);
    lint_facts(flow);
    if (flow->is_partial)
        return;
    lint_paths(flow);
    lint_types(flow);
    if (linter->wants_only_grave)
        return;
    lint_missing(flow);
    check_containers(linter, place_find(flow->places.input, "review.object"));
    VECTOR_EACH(use, &flow->violations)
        check_audit(linter, linted, use);
}
