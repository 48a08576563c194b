#include "engine/object/immutable.h"
#include "engine/review/manifest.h"
#include "engine/review/mutation_private.h"

/* Gatekeeper allows one pass for each mutator, and one more. But one mutator can need several by itself, and
 * a thousand that never settle must not take a thousand passes. */
enum { FEWEST_PASSES = 10, MOST_PASSES = 100 };

const char *mutator_title(rego_arena *arena, const policy_mutator *mutator)
{
    return arena_format(arena, "%s/%s", mutator->resource.kind_name, mutator->resource.name);
}

const char *mutation_describe_failure(rego_arena *arena, const mutation_failure *failure)
{
    return arena_format(arena, "the mutator %s could not be applied: %s",
                        mutator_title(arena, failure->mutator), failure->cause);
}

void mutation_fail(mutation_state *state, const policy_mutator *mutator, bool must_deny, const char *cause)
{
    VECTOR_EACH(failure, &state->result.failures)
        if (failure->mutator == mutator)
            return;
    VECTOR_PUSH(state->arena, &state->result.failures,
                {mutator, cause, must_deny || mutator->on_failure == FAILURE_POLICY_FAIL});
}

/* Matching. */

static void read_facts(mutation_state *state, rego_value object)
{
    match_facts *facts = &state->facts;
    rego_value metadata = value_field(object, "metadata");
    facts->name = value_text(value_field(metadata, "name"));
    facts->generate_name = value_text(value_field(metadata, "generateName"));
    facts->labels = value_field(metadata, "labels");
    if (facts->is_namespace) {
        facts->namespace_name = facts->name;
        facts->namespace_labels = facts->labels;
    }
}

/* NULL if there is no answer, or none yet. */
static const review_answer *ask_cluster(mutation_state *state, question_kind kind, rego_text name)
{
    review_inquiry *inquiry = state->options->inquiry;
    if (!inquiry_takes(inquiry, kind))
        return NULL;
    const review_answer *answer = inquiry_ask(inquiry, (review_question){.kind = kind, .key = name});
    state->result.is_waiting |= !answer;
    return answer;
}

static void find_namespace(mutation_state *state)
{
    match_facts *facts = &state->facts;
    rego_text name = facts->namespace_name;
    rego_value found = inventory_namespace(state->options->inventory, name);
    const review_answer *answer = value_is_defined(found) ? NULL : ask_cluster(state, ASK_NAMESPACE, name);
    found = answer ? answer->value : found;
    bool is_invented =
        !value_is_defined(found) && state->options->invent_namespaces && text_is(name, "default");
    state->has_sought_namespace = true;
    facts->namespace_labels =
        is_invented ? selector_name_label(state->arena, name) : value_at(found, "metadata.labels");
    if (!value_is_defined(found) && !is_invented)
        state->namespace_error =
            arena_format(state->arena, "it needs the Namespace \"%.*s\", which cannot be found%s%s",
                         TEXT_ARGUMENTS(name), answer ? ": " : "", answer ? answer->error : "");
}

static bool matches(mutation_state *state, const policy_mutator *mutator)
{
    namespace_supposition supposition = state->options->supposition;
    if (UNLIKELY(supposition) && scope_tells_namespaces_apart(&mutator->scope)) {
        rule_scope anywhere = scope_in_any_namespace(mutator->scope);
        return supposition == NAMESPACE_FITS_ALL && scope_test(&anywhere, &state->facts) == MATCH_HIT;
    }
    match_result result = scope_test(&mutator->scope, &state->facts);
    if (LIKELY(result != MATCH_NEEDS_NAMESPACE))
        return result == MATCH_HIT;
    rule_scope anywhere = scope_in_any_namespace(mutator->scope);
    if (scope_test(&anywhere, &state->facts) != MATCH_HIT)
        return false;
    const label_selector *selector = &mutator->scope.namespace_labels;
    if (selector_reads_only_name(selector))
        return selector_selects(selector, selector_name_label(state->arena, state->facts.namespace_name));
    if (!state->has_sought_namespace)
        find_namespace(state);
    if (state->namespace_error)
        mutation_fail(state, mutator, false, state->namespace_error);
    return !state->namespace_error && selector_selects(selector, state->facts.namespace_labels);
}

/* A selector of the namespace's name alone is tried on that name, whatever labels the Namespace has. */
static scope_offer offer_mutators(mutation_state *state, const policy_kind *kind)
{
    if (LIKELY(!kind->mutator_scopes) || state->options->supposition == NAMESPACE_FITS_ALL)
        return (scope_offer){NULL, kind->mutators.count};
    read_facts(state, state->input->object);
    match_facts facts[] = {state->facts, state->facts};
    rego_value found = inventory_namespace(state->options->inventory, state->facts.namespace_name);
    if (!state->facts.is_namespace) {
        facts[0].namespace_known = facts[1].namespace_known = value_is_defined(found);
        facts[0].namespace_labels = value_at(found, "metadata.labels");
        facts[1].namespace_labels = selector_name_label(state->arena, state->facts.namespace_name);
    }
    return scope_index_offer(kind->mutator_scopes, kind->mutators.count, state->arena, facts,
                             COUNT_OF(facts));
}

static void choose_mutators(mutation_state *state, group_version_kind type, unsigned operation)
{
    const policy_kind *kind = policy_set_kind(state->set, type.kind);
    scope_offer offer = offer_mutators(state, kind);
    for (size_t i = 0; i < offer.count; i++) {
        const policy_mutator *mutator = kind->mutators.items[offer_at(offer, i)];
        if (mutator_operations(mutator, type) & operation)
            VECTOR_PUSH(state->arena, &state->mutators, mutator);
    }
    bool has_all = offer.count == kind->mutators.count;
    state->applicable_count = has_all ? state->mutators.count : 0;
    for (size_t i = 0; !has_all && i < kind->mutators.count && state->applicable_count < MOST_PASSES; i++)
        state->applicable_count += (mutator_operations(kind->mutators.items[i], type) & operation) != 0;
}

/* Passes. */

static rego_value run_pass(mutation_state *state, rego_value object, unsigned pass)
{
    for (size_t i = 0; i < state->mutators.count; i++) {
        const policy_mutator *mutator = state->mutators.items[i];
        if (!mutator || !matches(state, mutator))
            continue;
        rego_value after = mutation_write(state, i, object);
        if (value_identical(after, object))
            continue;
        VECTOR_PUSH(state->arena, &state->result.steps, {mutator, pass, object, after});
        object = after;
        if (!mutator->apply_to.count)
            read_facts(state, object);
    }
    return object;
}

/* Only the last pass's failures count, since another mutator may have mended what an earlier one met. */
static void settle(mutation_state *state)
{
    mutation_result *result = &state->result;
    size_t limit = size_min(size_max(state->applicable_count + 1, FEWEST_PASSES), MOST_PASSES);
    size_t earlier_failures = result->failures.count, earlier_steps = result->steps.count = 0;
    rego_value object = result->object = state->input->object;
    read_facts(state, object);
    for (result->passes = 0; result->passes < limit; result->passes++) {
        result->failures.count = earlier_failures;
        earlier_steps = result->steps.count;
        rego_value after = run_pass(state, object, result->passes);
        if (value_equal(after, object)) {
            result->steps.count = earlier_steps;
            result->object = object;
            return;
        }
        object = after;
    }
    result->has_diverged = true;
    for (size_t i = earlier_steps; i < result->steps.count; i++)
        mutation_fail(state, result->steps.items[i].mutator, false,
                      arena_format(state->arena,
                                   "mutation not converging: it still changes the object after %zu passes",
                                   limit));
    /* Nothing is written, so one that had settled and fails closed has not had its way either. */
    VECTOR_EACH(step, &result->steps)
        if (step->mutator->on_failure == FAILURE_POLICY_FAIL)
            mutation_fail(state, step->mutator, true,
                          "mutation not converging: others keep changing the object");
    result->steps.count = 0;
}

/* A mutator whose Provider fails it does nothing, so the passes start again without it. */
static void settle_and_resolve(mutation_state *state)
{
    for (settle(state); state->has_placeholders && !state->result.is_waiting; settle(state)) {
        const policy_mutator *failed = mutation_resolve(state);
        if (!failed || state->result.is_waiting)
            return;
        VECTOR_EACH(mutator, &state->mutators)
            *mutator = *mutator == failed ? NULL : *mutator;
    }
}

/* Updates. */

static rego_value find_schema(mutation_state *state, group_version_kind type)
{
    if (!state->input->plural.length || known_kinds_include_group(type.group))
        return value_undefined();
    const char *name = arena_format(state->arena, "%.*s.%.*s", TEXT_ARGUMENTS(state->input->plural),
                                    TEXT_ARGUMENTS(type.group));
    const review_answer *answer = ask_cluster(state, ASK_DEFINITION, text_of(name));
    return answer ? definition_schema(answer->value, type.version) : value_undefined();
}

static bool left_a_mark(const mutation_state *state, const policy_mutator *mutator)
{
    value_vector before = {0}, after = {0};
    location_read(state->arena, &mutator->location, state->input->object, &before);
    location_read(state->arena, &mutator->location, state->result.object, &after);
    return !value_equal(value_array(before.items, before.count), value_array(after.items, after.count));
}

static void spare_immutable_fields(mutation_state *state, group_version_kind type)
{
    const mutation_input *input = state->input;
    mutation_result *result = &state->result;
    bool goes_beyond_metadata = false;
    VECTOR_EACH(step, &result->steps)
        goes_beyond_metadata |= step->mutator->apply_to.count > 0;
    rego_value mutated = result->object;
    result->object = immutable_undo(
        state->arena, (object_versions){input->old_object, input->object, mutated}, input->sub_resource,
        goes_beyond_metadata ? find_schema(state, type) : value_undefined());
    if (value_equal(result->object, mutated))
        return;
    size_t kept = 0;
    VECTOR_EACH(step, &result->steps)
        if (left_a_mark(state, step->mutator))
            result->steps.items[kept++] = *step;
    result->steps.count = kept;
}

/* The whole. */

static bool is_excluded(const policy_config *config, const mutation_options *options,
                        rego_text namespace_name)
{
    if (!config || options->ignores_config || options->supposition == NAMESPACE_FITS_ALL)
        return false;
    return options->supposition == NAMESPACE_FITS_NONE
               ? config->excluded_namespaces[PROCESS_MUTATION].count > 0
               : config_excludes(config, PROCESS_MUTATION, namespace_name);
}

mutation_result engine_mutate(const policy_set *set, rego_arena *arena, const mutation_input *input,
                              const mutation_options *options)
{
    group_version_kind type = object_type(input->object);
    bool is_namespace = type_is_namespace(type), is_update = value_is_defined(input->old_object);
    mutation_state state = {set, arena, input, options, .result.object = input->object};
    state.result.excluded =
        is_excluded(set->parts.config, options,
                    is_namespace ? object_metadata(input->object, "name") : input->namespace_name);
    if (state.result.excluded || !set->parts.mutators.count)
        return state.result;
    state.facts = (match_facts){.group = type.group,
                                .kind = type.kind,
                                .is_generated = input->is_generated,
                                .is_namespace = is_namespace,
                                .in_namespace = input->namespace_name.length > 0,
                                .namespace_name = input->namespace_name,
                                .namespace_known = is_namespace};
    choose_mutators(&state, type, is_update ? OPERATION_UPDATE : OPERATION_CREATE);
    settle_and_resolve(&state);
    if (is_update && state.result.steps.count && !state.result.is_waiting)
        spare_immutable_fields(&state, type);
    if (state.result.is_waiting || value_equal(state.result.object, input->object)) {
        state.result.object = input->object;
        state.result.steps.count = 0;
    }
    return state.result;
}

mutation_result engine_mutate_fetching(const policy_set *set, rego_arena *arena, const mutation_input *input,
                                       const mutation_options *options, int64_t deadline_ns)
{
    /* Each fetch answers for good, and a mutation has only so many sorts of question, so this ends. */
    for (;;) {
        mutation_result result = engine_mutate(set, arena, input, options);
        if (!result.is_waiting)
            return result;
        int64_t now_ns = budget_now();
        int64_t quarters = inquiry_awaits(options->inquiry, ASK_PROVIDER) ? 3 : 1;
        budget_step_aside();
        inquiry_fetch(options->inquiry,
                      deadline_ns ? now_ns + later(0, deadline_ns - now_ns) / 4 * quarters : 0);
    }
}

/* Subjects. */

mutation_input mutation_input_of(rego_arena *arena, const review_subject *subject)
{
    return (mutation_input){
        .object = subject_is_manifest(subject) ? manifest_as_decoded(arena, subject) : subject->object,
        .old_object = subject->operation == OPERATION_UPDATE ? subject->old_object : value_undefined(),
        .namespace_name = subject->namespace_name,
        .user = value_text_at(subject->review, "userInfo.username"),
        .plural = value_text_at(subject->review, "resource.resource"),
        .sub_resource = value_text_at(subject->review, "subResource")};
}

review_subject subject_after_mutation(rego_arena *arena, const review_subject *subject,
                                      const mutation_result *result)
{
    review_subject after = *subject;
    if (!result->steps.count)
        return after;
    after.object = subject_is_manifest(subject) ? manifest_after_mutation(arena, subject, result->object)
                                                : result->object;
    after.review = value_with(arena, subject->review, VALUE_TEXT("object"), after.object);
    return after;
}
