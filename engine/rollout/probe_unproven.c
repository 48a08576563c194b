/* What a run of Probes leaves unproven. A denial does not say which rule made it, so each defect that passed
 * is reviewed again here, with trace points. */
#include "engine/rollout/probe_run.h"

typedef struct {
    probe_rule shown;
    rego_span head;
    const ast_body *body; /* Empty for a validation. */
    bool tripped;
} watched_rule;

typedef struct {
    VECTOR(watched_rule) rules;
    /* Chained bodies share a head, and only their expressions tell them apart. */
    const watched_rule *running;
    bool probed;
    bool unknown;
} watched_template;

typedef struct {
    rego_arena *scratch;
    const probe_defect *defect;
    watched_template *watched;
} replay;

static bool body_holds(const ast_body *body, rego_span span)
{
    return body->count && span.start >= body->items[0]->span.start &&
           span.end <= body->items[body->count - 1]->span.end;
}

/* With a pattern, a defect proves only the rule that gave that message. */
static bool is_wanted(const replay *state, rego_value violation)
{
    rego_value message = value_field(violation, "msg");
    return !state->defect->pattern || message.kind != VALUE_STRING ||
           pattern_matches(state->scratch, state->defect->pattern, value_text(message));
}

static void observe(const review_outcome *outcome, const rego_event *event, void *context)
{
    (void)outcome;
    const replay *state = context;
    watched_template *watched = state->watched;
    VECTOR_EACH(each, &watched->rules) {
        if (event->span.source != each->head.source)
            continue;
        if (event->kind == REGO_EVENT_EXPRESSION && body_holds(each->body, event->span))
            watched->running = each;
        else if (event->kind == REGO_EVENT_RULE_HELD && event->span.start == each->head.start &&
                 (!each->body->count || watched->running == each) && is_wanted(state, event->value))
            each->tripped = true;
    }
}

static void replay_defect(const dry_run_target *target, const policy_rule *rule, replay state)
{
    arena_mark start = arena_save(state.scratch);
    review_options options = {.only = rule, .observer = observe, .observer_context = &state};
    review_verdict verdict = dry_run_review(target, state.scratch, state.defect->object, options);
    if (target->client && (verdict.error_count || !verdict.findings.count))
        state.watched->unknown = true;
    arena_rewind(state.scratch, start);
}

/* Returns whether any defect names it. */
static bool replay_defects(const probe_run *run, rego_arena *arena, const policy_rule *rule,
                           watched_template *watched)
{
    bool named = false;
    VECTOR_EACH(result, &run->results)
        VECTOR_EACH(check, &result->checks) {
            if (!check->defect || !probe_names_rule(check->defect, rule))
                continue;
            named = true;
            if (check->outcome == PROBE_PASSED)
                replay_defect(run->target, rule, (replay){arena, check->defect, watched});
        }
    return named;
}

/* Of chained bodies, each starts at its own first expression. */
static void watch_rego(watched_template *watched, rego_arena *arena, const policy_template *template)
{
    const ast_module *module = template->modules.items[0];
    VECTOR_EACH(each, &module->rules) {
        const ast_rule *rule = *each;
        if (!value_is_text(rule->path.items[0]->value, "violation") || rule->is_default)
            continue;
        probe_rule shown = {&template->resource, rule->head_span,
                            rule->body.count ? rule->body.items[0]->span : rule->head_span};
        VECTOR_EACH(other, &module->rules)
            if (*other != rule && (*other)->head_span.start == rule->head_span.start)
                shown.start = shown.code;
        VECTOR_PUSH(arena, &watched->rules, {shown, rule->head_span, &rule->body, false});
    }
}

static void watch_cel(watched_template *watched, rego_arena *arena, const policy_resource *template)
{
    static const ast_body none;
    VECTOR_EACH(validation, &validations_of(template)->validations) {
        rego_span span = placed_span(validation->test);
        VECTOR_PUSH(arena, &watched->rules, {{template, span, span}, span, &none, false});
    }
}

static void survey_template(probe_run *run, rego_arena *arena, const policy_resource *template)
{
    watched_template watched = {0};
    if (validations_of(template))
        watch_cel(&watched, arena, template);
    else
        watch_rego(&watched, arena, (const policy_template *)template);
    VECTOR_EACH(rule, &run->target->set->parts.rules) {
        if ((*rule)->owner->parent != template)
            continue;
        if (replay_defects(run, arena, *rule, &watched))
            watched.probed = true;
        else
            VECTOR_PUSH(arena, &run->unprobed, *rule);
    }
    if (watched.unknown)
        VECTOR_PUSH(arena, &run->unknown, template);
    else if (watched.probed)
        VECTOR_EACH(each, &watched.rules)
            if (!each->tripped)
                VECTOR_PUSH(arena, &run->untripped, each->shown);
}

/* A defect that names a whole policy proves only the rules that denied it. */
static bool is_probed_by(const probe_check *check, const policy_rule *rule)
{
    if (!check->defect || !probe_names_rule(check->defect, rule))
        return false;
    VECTOR_EACH(remark, &check->answer.remarks)
        if (probe_names(&(probe_defect){.constraint = text_of(rule->name)}, remark) && remark->is_kyvernos)
            return true;
    return check->outcome != PROBE_PASSED;
}

static void survey_kyverno_rule(probe_run *run, rego_arena *arena, const policy_rule *rule)
{
    VECTOR_EACH(result, &run->results)
        VECTOR_EACH(check, &result->checks)
            if (is_probed_by(check, rule))
                return;
    VECTOR_PUSH(arena, &run->unprobed, rule);
}

void probe_find_unproven(probe_run *run, rego_arena *arena)
{
    VECTOR_EACH(resource, &run->target->set->resources)
        if ((*resource)->kind->gives_verdicts && !(*resource)->kind->parent &&
            !(*resource)->kind->is_kyvernos)
            survey_template(run, arena, *resource);
    VECTOR_EACH(rule, &run->target->set->parts.rules)
        if ((*rule)->owner->kind->is_kyvernos)
            survey_kyverno_rule(run, arena, *rule);
}
