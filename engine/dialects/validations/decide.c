/* CEL as a rule's language: conditions, then validations and their messages, then audit annotations.
 *
 * An expression that fails has a verdict all the same, since the failurePolicy says what it is. So under Fail
 * it is a violation, in the API server's words, and under Ignore a lapse. Only what we cannot know is an
 * error. */
#include "engine/cel/explain.h"
#include "engine/cel/secrets.h"
#include "engine/dialects/validations/validations.h"
#include "engine/review/call.h"
#include "rego/library/unicode.h"

enum {
    CONDITIONS_BUDGET = 2500000,
    LONGEST_MESSAGE = 5120,
    LONGEST_ANNOTATION = 10240,
    REASON_INDENTATION = 2
};

/* Kubernetes evaluates every message, and they count against the budget. Those that no violation needs are
 * evaluated here only once the validations have spent one part in so many. */
enum { NOTABLE_SHARE = 100 };

typedef struct {
    const cel_code *code;
    const cel_policy *policy;
    rule_call *call;
    rego_value details;
    cel_run run;
} evaluation;

/* What it reads. */

static void add_reads(rego_arena *arena, rego_paths *request, const char *name, const rego_paths *paths)
{
    paths_field field = {text_of(name), (rego_paths *)paths};
    if (paths)
        (void)paths_merge(arena, request, &(rego_paths){.fields = {&field, 1, 1}});
}

cel_code validations_prepare(policy_loader *loader, const cel_policy *policy, rego_value params,
                             rule_reads *reads)
{
    rego_arena *arena = loader->arena;
    const policy_resource *parent = loader->resource->parent;
    policy_compile_options compile = (parent ? parent : loader->resource)->compile;
    cel_code code = {.policy = policy,
                     .program = policy->program,
                     .is_explained = compile.trace,
                     .has_conditions = policy->conditions.count > 0,
                     .has_annotations = policy->annotations.count > 0,
                     .cost_budget = policy->cost_budget};
    if (!compile.trace && !compile.unoptimised)
        code.program = *cel_fold(arena, &policy->program, params);
    VECTOR_EACH(validation, &policy->validations)
        VECTOR_PUSH(arena, &code.tests, code.program.expressions.items[validation->test.index].operations);
    const rego_paths *inputs[CEL_INPUT_COUNT];
    cel_find_reads(arena, &code.program, inputs);
    rego_paths *request = paths_merge(arena, ARENA_NEW(arena, rego_paths), inputs[CEL_REQUEST]);
    add_reads(arena, request, "object", inputs[CEL_OBJECT]);
    add_reads(arena, request, "object", inputs[CEL_ANY_OBJECT]);
    add_reads(arena, request, "oldObject", inputs[CEL_OLD_OBJECT]);
    *reads = (rule_reads){.request = request, .namespace_object = inputs[CEL_NAMESPACE_OBJECT] != NULL};
    code.reads_namespace = reads->namespace_object;
    code.params_reads = inputs[CEL_PARAMS];
    return code;
}

/* Observers. */

static void observe(const evaluation *state, rego_event_kind kind, placed_expression placed, rego_value value)
{
    rule_observe(state->call, &(rego_event){.kind = kind, .span = placed_span(placed), .value = value});
}

void validations_give_reason(rule_call *call, cel_run run, const char *title, placed_expression placed,
                             rego_value value)
{
    rego_buffer lines = {.arena = run.arena};
    rego_location place = span_location(placed_span(placed));
    buffer_append_printable(&lines, text_of(title));
    if (place.file) {
        buffer_append_string(&lines, " at ");
        buffer_append_printable(&lines, text_of(place.file));
        buffer_format(&lines, ":%u", place.line);
    }
    buffer_format(&lines, " %s\n",
                  cel_is_error(value)    ? "fails"
                  : value_is_true(value) ? "holds"
                                         : "is false");
    cel_explain(&lines, &run, &run.program->expressions.items[placed.index], REASON_INDENTATION);
    rule_observe(call, &(rego_event){.kind = REGO_EVENT_REASON, .text = buffer_text(&lines)});
}

void validations_give_stop(rule_call *call, cel_run run, const cel_policy *policy, placed_expression placed)
{
    cel_decider decider = cel_find_decider(&run, &run.program->expressions.items[placed.index], placed.source,
                                           policy->variable_sources.items);
    if (decider.span.source)
        rule_observe_stop(call, decider.span, TEXT(""), decider.absent_field);
}

static bool is_explained(const evaluation *state)
{
    return UNLIKELY(state->call->is_observed) && state->code->is_explained;
}

static void observe_expression(const evaluation *state, placed_expression placed)
{
    observe(state, REGO_EVENT_EXPRESSION, placed, value_undefined());
    for (size_t i = 0; i < state->policy->variable_sources.count; i++)
        if (state->policy->variable_sources.items[i] && value_is_defined(state->run.variables[i]))
            observe(state, REGO_EVENT_EXPRESSION,
                    (placed_expression){i, state->policy->variable_sources.items[i]}, value_undefined());
}

static inline rego_value evaluate(evaluation *state, placed_expression placed)
{
    rego_value value =
        cel_evaluate(&state->run, state->run.program->expressions.items[placed.index].operations);
    if (is_explained(state))
        observe_expression(state, placed);
    return value;
}

/* Failures. */

static const char *describe_error(const evaluation *state, placed_expression placed, rego_value error)
{
    return arena_format(state->run.arena, "expression '%.*s' resulted in error: %.*s",
                        TEXT_ARGUMENTS(placed.source->text), TEXT_ARGUMENTS(cel_text(error)));
}

/* Returns whether it counts as a violation. */
static bool take_error(const evaluation *state, placed_expression placed, rego_text message)
{
    rego_location place =
        placed.source ? span_location(placed_span(placed)) : state->call->rule->owner->location;
    if (text_contains(message, CEL_NO_AUTHORIZER)) {
        rule_fail(state->call, (rule_error){.place = place, .cause = CEL_NO_AUTHORIZER});
        return false;
    }
    if (state->policy->ignores_errors)
        rule_note_lapse(state->call,
                        (rule_lapse){"an expression", "failurePolicy Ignore lets it pass", place});
    else
        rule_blame_error(state->call);
    return !state->policy->ignores_errors;
}

/* Kubernetes does not merge equal messages, so each has its validation's `ordinal`. */
static void violate(const evaluation *state, rego_value message, size_t ordinal)
{
    rego_arena *arena = state->run.arena;
    rego_value details = state->details;
    if (value_is_defined(details) && ordinal < state->policy->validations.count) {
        rego_text reason = state->policy->validations.items[ordinal].reason;
        details = value_with(arena, details, VALUE_TEXT("expressionIndex"), value_integer((int64_t)ordinal));
        details = value_with(arena, details, VALUE_TEXT("reason"),
                             reason.length ? value_string(reason) : value_undefined());
    }
    rule_violate_apart(state->call, message, details, ordinal);
}

static void fail_whole(const evaluation *state, placed_expression placed, const char *message)
{
    if (take_error(state, placed, text_of(message)))
        violate(state, value_string(text_of(message)), SIZE_MAX);
}

void validations_misconfigured(const cel_code *code, rule_call *call, const char *message)
{
    if (!take_error(&(evaluation){code, code->policy, call, .run.arena = call->arena}, (placed_expression){0},
                    text_of(message)))
        return;
    rule_violate(call, value_string(text_of(message)), value_undefined());
    rule_deny(call);
}

/* Conditions. */

/* Returns whether to go on. One that is false wins over any that fail. */
static bool try_conditions(evaluation *state, const named_expression **unmet)
{
    rego_buffer errors = {.arena = state->run.arena};
    const named_expression *failed = NULL;
    size_t error_count = 0;
    VECTOR_EACH(condition, &state->policy->conditions) {
        rego_value value = evaluate(state, condition->expression);
        if (is_explained(state) && !value_is_true(value))
            validations_give_reason(
                state->call, state->run,
                arena_format(errors.arena, "the match condition %.*s", TEXT_ARGUMENTS(condition->name)),
                condition->expression, value);
        if (is_explained(state) && value_is_false(value))
            validations_give_stop(state->call, state->run, state->policy, condition->expression);
        if (cel_has_spent_over(&state->run, CONDITIONS_BUDGET)) {
            *unmet = NULL;
            fail_whole(state, condition->expression, VALIDATIONS_OVER_BUDGET);
            return false;
        }
        if (value_is_false(value) && !*unmet)
            *unmet = condition;
        if (!cel_is_error(value))
            continue;
        failed = condition;
        buffer_format(&errors, "%s%s", error_count++ ? ", " : "",
                      describe_error(state, condition->expression, value));
    }
    if (failed && !*unmet)
        fail_whole(state, failed->expression,
                   arena_format(errors.arena, error_count > 1 ? "[%s]" : "%s", buffer_string(&errors)));
    return !failed && !*unmet;
}

/* Validations. */

/* The string without the space around it. One that is partly secret shows the same parts as before. */
static rego_value trimmed(const evaluation *state, rego_value string)
{
    rego_value result = value_string(unicode_trim(value_text(string)));
    rego_secrets *secrets = state->run.secrets;
    return secrets && string.is_secret
               ? secrets_mark_partly(secrets, result, unicode_trim(value_text(secrets_mask(secrets, string))))
               : result;
}

static rego_value word_message(evaluation *state, const cel_validation *validation)
{
    rego_value message =
        validation->message.source ? trimmed(state, evaluate(state, validation->message)) : VALUE_TEXT("");
    bool is_usable =
        message.length && message.length <= LONGEST_MESSAGE && !memchr(message.bytes, '\n', message.length);
    return is_usable ? message : value_string(validation->fallback);
}

/* Makes each result that is neither true nor an error into its message. */
static void word_messages(evaluation *state, rego_value *results)
{
    const cel_policy *policy = state->policy;
    size_t count = policy->validations.count;
    for (size_t i = 0; is_explained(state) && i < count; i++) {
        validations_give_reason(state->call, state->run,
                                arena_format(state->run.arena, "validation %zu", i + 1),
                                policy->validations.items[i].test, results[i]);
        if (value_is_true(results[i]))
            validations_give_stop(state->call, state->run, policy, policy->validations.items[i].test);
    }
    bool counts_messages = cel_has_spent_over(&state->run, policy->cost_budget / NOTABLE_SHARE);
    if (counts_messages)
        cel_forget_variables(&state->run);
    for (size_t i = 0; i < count && !cel_has_spent_over(&state->run, policy->cost_budget); i++) {
        bool is_violated = !value_is_true(results[i]) && !cel_is_error(results[i]);
        rego_value message =
            is_violated || counts_messages ? word_message(state, &policy->validations.items[i]) : results[i];
        results[i] = is_violated ? message : results[i];
    }
    for (size_t i = 0; cel_has_spent_over(&state->run, policy->cost_budget) && i < count; i++)
        if (!cel_is_error(results[i]))
            results[i] = value_undefined();
}

static void report_validations(const evaluation *state, const rego_value *results)
{
    for (size_t i = 0; i < state->policy->validations.count; i++) {
        placed_expression test = state->policy->validations.items[i].test;
        rego_value message = results[i];
        if (LIKELY(value_is_true(message)))
            continue;
        if (message.kind != CEL_STRING) {
            message = cel_is_error(message)
                          ? value_string(text_of(describe_error(state, test, message)))
                          : VALUE_TEXT("failed messageExpression: " VALIDATIONS_OVER_BUDGET);
            if (!take_error(state, test, value_text(message)))
                continue;
        }
        if (is_explained(state))
            observe(state, REGO_EVENT_RULE_HELD, test,
                    value_with(state->run.arena, value_undefined(), VALUE_TEXT("msg"), message));
        violate(state, message, i);
    }
}

/* Audit annotations. They have a budget of their own, and go in the details. */

static void annotate(evaluation *state)
{
    rego_arena *arena = state->run.arena;
    rego_value annotations = value_undefined();
    cel_clear_spending(&state->run);
    VECTOR_EACH(annotation, &state->policy->annotations) {
        rego_value value = evaluate(state, annotation->expression);
        if (cel_has_spent_over(&state->run, state->policy->cost_budget)) {
            fail_whole(state, annotation->expression, VALIDATIONS_OVER_BUDGET);
            return;
        }
        if (cel_is_error(value))
            validations_misconfigured(state->code, state->call,
                                      describe_error(state, annotation->expression, value));
        rego_text text = utf8_truncate(value_text(secrets_mask(state->run.secrets, trimmed(state, value))),
                                       LONGEST_ANNOTATION);
        if (!text.length)
            continue;
        annotations = value_with(arena, annotations, value_string(annotation->name), value_string(text));
        rego_buffer line = {.arena = arena};
        buffer_format(&line, "the audit annotation %.*s is ", TEXT_ARGUMENTS(annotation->name));
        render_quoted(&line, text);
        buffer_append_byte(&line, '\n');
        if (is_explained(state))
            rule_observe(state->call, &(rego_event){.kind = REGO_EVENT_REASON, .text = buffer_text(&line)});
    }
    state->details = value_with(arena, state->details, VALUE_TEXT("auditAnnotations"), annotations);
}

__attribute__((noinline)) static void conclude(evaluation *state, rego_value *results)
{
    word_messages(state, results);
    if (state->policy->annotations.count)
        annotate(state);
    report_validations(state, results);
}

static void run_validations(evaluation *state)
{
    const cel_code *code = state->code;
    rego_value *results = ARENA_ARRAY(state->run.arena, rego_value, code->tests.count);
    bool all_hold = true;
    for (size_t i = 0; i < code->tests.count; i++) {
        results[i] = cel_evaluate(&state->run, code->tests.items[i]);
        if (is_explained(state))
            observe_expression(state, state->policy->validations.items[i].test);
        all_hold &= value_is_true(results[i]);
        if (cel_has_spent_over(&state->run, code->cost_budget)) {
            fail_whole(state, (placed_expression){0}, VALIDATIONS_OVER_BUDGET);
            return;
        }
    }
    if (UNLIKELY(!all_hold || is_explained(state) || code->has_annotations ||
                 cel_has_spent_over(&state->run, code->cost_budget / NOTABLE_SHARE)))
        conclude(state, results);
}

const named_expression *validations_decide(const cel_code *code, rule_call *call, validations_input input)
{
    __builtin_prefetch(code->tests.items);
    evaluation state;
    state.code = code;
    state.policy = code->policy;
    state.call = call;
    state.details = input.details;
    cel_start(&state.run, &code->program, call->arena);
    if (LIKELY(input.request.members == call->request.members && !call->is_observed))
        cel_set_shared_request(&state.run, call->shared, input.request);
    else
        cel_set_request(&state.run, input.request);
    state.run.inputs[CEL_PARAMS] = input.params;
    state.run.secrets = call->secrets;

    if (code->has_conditions) {
        const named_expression *unmet = NULL;
        if (!try_conditions(&state, &unmet))
            return unmet;
        cel_clear_spending(&state.run);
    }
    if (UNLIKELY(code->reads_namespace)) {
        rego_value namespace_object;
        if (!rule_namespace(call, &namespace_object))
            return NULL;
        state.run.inputs[CEL_NAMESPACE_OBJECT] =
            value_is_defined(namespace_object) ? namespace_object : value_null();
    }
    run_validations(&state);
    return NULL;
}

typedef struct {
    void (*work)(const void *code, rule_call *call);
    const void *code;
    rule_call *call;
} limited_work;

static void run_work(void *context)
{
    const limited_work *job = context;
    job->work(job->code, job->call);
}

void validations_run(rule_call *call, void (*work)(const void *code, rule_call *call), const void *code)
{
    budget_status status = budget_run(call->limits, run_work, &(limited_work){work, code, call});
    if (UNLIKELY(status != BUDGET_OK))
        rule_fail(
            call,
            (rule_error){.code = EVAL_CANCEL_ERROR, .cause = budget_describe(status), .overspent = status});
}

void *validations_share(rego_arena *arena)
{
    return cel_shared_new(arena);
}
