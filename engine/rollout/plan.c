#include "engine/rollout/plan.h"

#include "engine/audit/scan.h"
#include "engine/object/owner.h"
#include "engine/policy/subresource.h"
#include "engine/review/subject.h"
#include "engine/rollout/plan_private.h"

#include <stdlib.h>

/* Reviewing. */

/* A requester never sees dryrun, so it weighs nothing. */
static int weight(unsigned action)
{
    return action == ACTION_DENY ? 2 : action == ACTION_WARN;
}

/* Of the subresources, the webhook is registered for the usual ones and for those that a rule names. */
static bool is_registered(const logged_request *request, const policy_rule *rule)
{
    rego_text name = request->subresource;
    const known_subresource *row = subresource_find(request->address.group, request->address.resource, name);
    return !name.length || request->operation == OPERATION_CONNECT ||
           (row && (row->traits & SUBRESOURCE_USUAL)) || texts_include(&rule->scope.subresources, name) ||
           texts_include(&rule->scope.subresources, TEXT("*"));
}

bool plan_concerns(const comparison *compared, const policy_rule *rule)
{
    return rule_is_native(rule) ||
           (!compared->is_exempt && (!compared->request || is_registered(compared->request, rule)));
}

/* A log has any number of names that were generated from one stem. */
static void find_workload(const comparison *compared, plan_change *change)
{
    const review_subject *subject = compared->subject;
    object_owner owner = owner_of(subject->object);
    rego_text stem = compared->request ? object_metadata(subject->object, "generateName") : TEXT("");
    change->workload_kind = owner.name.length ? owner.kind : subject->type.kind;
    if (owner.name.length)
        change->workload_name = owner.name;
    else if (stem.length)
        change->workload_name = text_of(arena_format(compared->scratch, "%.*s*", TEXT_ARGUMENTS(stem)));
    else
        change->workload_name =
            subject_is_manifest(subject) ? object_metadata(subject->manifest, "name") : subject->name;
}

/* `change` has all but what concerns the object. */
static void record_change(comparison *compared, plan_effect effect, plan_change change)
{
    if (compared->only_denials && effect != PLAN_DENIED)
        return;
    plan_worker *worker = compared->worker;
    rego_arena *arena = &worker->arena;
    change.namespace_name = compared->namespace_name;
    find_workload(compared, &change);
    bool is_kept = !compared->request || plan_count_request(compared, effect, &change);
    worker->object_counts[effect] += !(compared->effects & (1U << effect));
    compared->effects |= 1U << effect;
    if (!is_kept)
        return;
    if (!compared->description)
        compared->description = scan_describe(arena, compared->document, compared->subject);
    change.object = compared->description;
    change.namespace_name = text_copy(arena, change.namespace_name);
    change.workload_kind = text_copy(arena, change.workload_kind);
    change.workload_name = text_copy(arena, change.workload_name);
    change.message = text_copy(arena, change.message);
    VECTOR_PUSH(arena, &worker->changes[effect], change);
}

static void record(comparison *compared, plan_effect effect, const review_finding *result, violation_fate old,
                   violation_fate new)
{
    const policy_rule *rule = result->rule;
    if (!plan_concerns(compared, rule))
        return;
    plan_change change = {rule->kind, rule->name, rule_allows_existing(rule), .message = result->message};
    if (effect == PLAN_ERROR) {
        change.after = action_gravest(result->actions);
    } else {
        change.before = old.action;
        change.after = new.action;
        change.exemption = (effect == PLAN_DENIED ? old : new).exemption;
        change.is_exempt = change.exemption && effect != PLAN_DENIED;
    }
    record_change(compared, effect, change);
}

static void find_tightened(comparison *compared, const verdict_digest *old, const verdict_digest *new)
{
    VECTOR_EACH(result, &new->verdict->findings) {
        if (result->is_error) {
            record(compared, PLAN_ERROR, result, (violation_fate){0}, (violation_fate){0});
            continue;
        }
        violation_fate before = plan_find_fate(old, result), after = plan_find_fate(new, result);
        if (weight(after.action) > weight(before.action) && after.action == action_gravest(result->actions))
            record(compared, after.action == ACTION_DENY ? PLAN_DENIED : PLAN_WARNED, result, before, after);
    }
}

static void find_relaxed(comparison *compared, const verdict_digest *old, const verdict_digest *new)
{
    VECTOR_EACH(result, &old->verdict->findings) {
        if (result->is_error) {
            compared->worker->undecided[result->outcome->rule_index] |= plan_concerns(compared, result->rule);
            continue;
        }
        violation_fate before = plan_find_fate(old, result), after = plan_find_fate(new, result);
        if (weight(after.action) < weight(before.action) && before.action == action_gravest(result->actions))
            record(compared, PLAN_RELAXED, result, before, after);
    }
}

/* For each outcome, whether the object would be refused if the rule denied. */
static bool *find_unclean(rego_arena *arena, const review_verdict *verdict)
{
    bool *is_unclean = ARENA_ARRAY(arena, bool, verdict->outcomes.count);
    for (size_t i = 0; i < verdict->outcomes.count; i++)
        is_unclean[i] = verdict->outcomes.items[i].kind == OUTCOME_ERROR;
    VECTOR_EACH(result, &verdict->findings)
        is_unclean[result->outcome - verdict->outcomes.items] |= !result->exemption;
    return is_unclean;
}

static void survey(const comparison *compared, const review_verdict *new)
{
    const bool *is_unclean = find_unclean(compared->scratch, new);
    VECTOR_EACH(outcome, &new->outcomes) {
        rule_survey *seen = &compared->worker->surveys[outcome->rule_index];
        if (!outcome_applies(outcome) || !plan_concerns(compared, outcome->rule))
            continue;
        seen->matched = true;
        if (!compared->request && compared->namespace_name.length &&
            !(outcome->rule->actions[POINT_ADMISSION] & ACTION_DENY))
            *table_slot(is_unclean[outcome - new->outcomes.items] ? &seen->violating : &seen->clean,
                        compared->namespace_name) = seen;
    }
}

void plan_compare(comparison *compared, const review_verdict *old, const review_verdict *new)
{
    verdict_digest before = plan_digest(compared->scratch, old), after = plan_digest(compared->scratch, new);
    find_tightened(compared, &before, &after);
    find_relaxed(compared, &before, &after);
    survey(compared, new);
    if (compared->is_exempt)
        return;
    plan_changes mutations = plan_compare_mutations(compared->scratch, old->mutation, new->mutation,
                                                    compared->state->where->show_secrets);
    VECTOR_EACH(change, &mutations)
        record_change(compared, PLAN_MUTATED, *change);
}

static void visit(void *context, const source_object *object)
{
    planning *state = context;
    const review_subject *subject = &object->subject;
    comparison compared = {state,
                           &state->workers[object->worker],
                           object->document,
                           subject,
                           object->scratch,
                           .namespace_name =
                               type_is_namespace(subject->type) ? subject->name : subject->namespace_name};
    compared.is_exempt = plan_namespace_is_exempt(&state->namespaces, compared.namespace_name);
    plan_compare(&compared, &object->verdicts[FROM], &object->verdicts[TO]);
}

/* Gathering. */

static int compare_requests(const plan_request *left, const plan_request *right)
{
    int order = text_compare(left->user, right->user);
    if (!order)
        order = strcmp(left->operation, right->operation);
    return order ? order : text_compare(left->subresource, right->subresource);
}

/* Sets `*kinship` to how far they agree. */
static int compare_groups(const plan_change *left, const plan_change *right, plan_kinship *kinship)
{
    *kinship = SHARES_NOTHING;
    int order = strcmp(left->kind, right->kind);
    if (!order)
        order = strcmp(left->name, right->name);
    if (order)
        return order;
    *kinship = SHARES_RULE;
    order = text_compare(left->namespace_name, right->namespace_name);
    if (order)
        return order;
    order = text_compare(left->workload_kind, right->workload_kind);
    if (!order)
        order = text_compare(left->workload_name, right->workload_name);
    if (!order && left->request && right->request)
        order = compare_requests(left->request, right->request);
    *kinship = order ? SHARES_NAMESPACE : SHARES_WORKLOAD;
    return order;
}

plan_kinship plan_kinship_of(const plan_change *left, const plan_change *right)
{
    plan_kinship kinship;
    compare_groups(left, right, &kinship);
    return kinship;
}

static int compare_changes(const void *left_item, const void *right_item)
{
    const plan_change *left = left_item;
    const plan_change *right = right_item;
    plan_kinship kinship;
    int order = compare_groups(left, right, &kinship);
    if (!order)
        order = report_compare_objects(left->object, right->object);
    if (!order)
        order = (left->object->order > right->object->order) - (left->object->order < right->object->order);
    return order ? order : text_compare(left->message, right->message);
}

static void gather_changes(const planning *state, policy_plan *plan, plan_effect effect)
{
    plan_changes *all = &plan->changes[effect];
    for (size_t i = 0; i < state->worker_count; i++) {
        plan->object_counts[effect] += state->workers[i].object_counts[effect];
        VECTOR_EACH(change, &state->workers[i].changes[effect])
            VECTOR_PUSH(state->arena, all, *change);
    }
    if (all->count)
        qsort(all->items, all->count, sizeof *all->items, compare_changes);
}

static const char *find_caveat(const planning *state, size_t old_index, size_t new_index,
                               const plan_rule *entry)
{
    bool matched = false;
    for (size_t i = 0; i < state->worker_count; i++) {
        if (entry->before && state->workers[i].undecided[old_index])
            return "could not decide some objects before the change, so those count as having passed";
        matched |= entry->after && state->workers[i].surveys[new_index].matched;
    }
    if (!entry->after || !entry->differs)
        return NULL;
    if (!entry->after->actions[POINT_ADMISSION])
        return "is not evaluated at the webhook";
    if (state->is_replay && matched && entry->after->reads.needs.count)
        return "reads other objects, which are taken as they are now";
    if (state->is_replay)
        return matched ? NULL : "matches no request that was replayed";
    if (!scope_has_operation(&entry->after->scope, OPERATION_CREATE, 0))
        return "does not review creations, so its effect is not predicted";
    text_vector fields = report_request_fields(state->arena, entry->after);
    if (texts_include(&fields, TEXT("userInfo")))
        return "reads userInfo, so its effect depends on who asks, and is not predicted";
    if (texts_include(&fields, TEXT("oldObject")))
        return "reads oldObject, so its effect on updates is not predicted";
    return matched ? NULL : "matches no existing object";
}

bool plan_rules_differ(const policy_rule *before, const policy_rule *after)
{
    return !before || !after || before->broken || !value_equal(before->definition, after->definition) ||
           before->existing != after->existing || before->on_failure != after->on_failure;
}

static void gather_rules(const planning *state, policy_plan *plan)
{
    const policy_parts *old = &state->sets[FROM]->parts;
    const policy_parts *new = &state->sets[TO]->parts;
    for (size_t i = 0, j = 0; i < old->rules.count || j < new->rules.count;) {
        int order = j == new->rules.count ? -1 : 1;
        if (i < old->rules.count && j < new->rules.count)
            order = rule_compare(old->rules.items[i], new->rules.items[j]);
        plan_rule entry = {.before = order <= 0 ? old->rules.items[i] : NULL,
                           .after = order >= 0 ? new->rules.items[j] : NULL};
        entry.differs = plan_rules_differ(entry.before, entry.after);
        entry.caveat = find_caveat(state, i, j, &entry);
        VECTOR_PUSH(state->arena, &plan->rules, entry);
        i += order <= 0;
        j += order >= 0;
    }
}

static void start_worker(const planning *state, plan_worker *worker)
{
    arena_adopt(state->arena, &worker->arena);
    size_t count = state->sets[TO]->parts.rules.count;
    worker->surveys = ARENA_ZEROED(&worker->arena, rule_survey, count);
    for (size_t i = 0; i < count; i++)
        worker->surveys[i].clean.arena = worker->surveys[i].violating.arena = &worker->arena;
    worker->undecided = ARENA_ZEROED(&worker->arena, bool, state->sets[FROM]->parts.rules.count);
}

policy_plan plan_make(rego_arena *arena, audit_source *source, const source_options *where,
                      const plan_terms *terms)
{
    planning state = {arena,
                      {terms->from, terms->to},
                      plan_read_namespaces(arena, source, where),
                      .worker_count = terms->requests.count ? 1 : source_worker_count(source),
                      .where = where,
                      .is_replay = terms->requests.count > 0,
                      .request_groups.arena = arena,
                      .requesters.arena = arena,
                      .obstacles.arena = arena};
    state.workers = ARENA_ZEROED(arena, plan_worker, state.worker_count);
    for (size_t i = 0; i < state.worker_count; i++)
        start_worker(&state, &state.workers[i]);
    source_pass pass = {.sets = state.sets,
                        .set_count = SET_COUNT,
                        .point = POINT_ADMISSION,
                        .as_creations = true,
                        .visit = visit,
                        .context = &state,
                        .progress = terms->progress};
    policy_plan plan = {0};
    plan_gather_exemptions(&state, &plan);
    if (state.is_replay)
        plan_replay_requests(&state, &plan, source, terms);
    else
        plan.object_count = source_visit(source, &pass);
    plan.gaps = source_gaps(source);
    for (plan_effect effect = 0; effect < PLAN_EFFECT_COUNT; effect++)
        gather_changes(&state, &plan, effect);
    gather_rules(&state, &plan);
    plan_gather_coverage(&state, &plan);
    plan_gather_mutators(arena, &plan, terms->from, terms->to);
    return plan;
}
