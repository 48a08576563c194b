/* A plan over the requests in a log: which of them can be decided, and under which rules. */
#include "engine/audit/targets.h"
#include "engine/rollout/plan_private.h"

#define OWN_USER "system:serviceaccount:portcullis-system:portcullis"
#define MAY_WIND_DOWN "it is denied unless it only winds down, and " LACKS_OLD_OBJECT

typedef struct {
    planning *state;
    policy_plan *plan;
    const review_inventory **inventories;
    request_states *states;
    review_fetcher fetcher;
    rego_table unaffected; /* The rules that decide alike before and after, by "Kind/name". */
} replaying;

/* Which rules can tell. */

static rego_text title_of(rego_arena *arena, const policy_rule *rule)
{
    return text_of(report_rule_title(arena, rule));
}

static resource_vector surroundings_of(rego_arena *arena, const policy_set *set)
{
    resource_vector others = {0};
    VECTOR_EACH(resource, &set->resources)
        if (!(*resource)->kind->gives_verdicts && !(*resource)->kind->is_exemption)
            VECTOR_PUSH(arena, &others, *resource);
    return others;
}

/* A Config, a mutator, an expansion or a Provider can change what any rule does. */
static bool surroundings_differ(const planning *state)
{
    resource_vector old = surroundings_of(state->arena, state->sets[FROM]);
    resource_vector new = surroundings_of(state->arena, state->sets[TO]);
    for (size_t i = 0; old.count == new.count &&i < old.count; i++)
        if (strcmp(old.items[i]->kind_name, new.items[i]->kind_name) != 0 ||
            !text_equal(old.items[i]->key, new.items[i]->key) ||
            !value_equal(value_field(old.items[i]->object, "spec"),
                         value_field(new.items[i]->object, "spec")))
            return true;
    return old.count != new.count;
}

static bool has_changed_exemption(const policy_plan *plan, const policy_rule *rule)
{
    VECTOR_EACH(entry, &plan->exemptions) {
        const policy_exemption *versions[] = {entry->before, entry->after};
        for (size_t i = 0; i < COUNT_OF(versions); i++)
            for (size_t j = 0; versions[i] && j < versions[i]->policies.count; j++)
                if (exempted_policy_names(&versions[i]->policies.items[j], rule))
                    return true;
    }
    return false;
}

static void find_unaffected(replaying *replay, bool adds_objects)
{
    const planning *state = replay->state;
    if (surroundings_differ(state))
        return;
    VECTOR_EACH(each, &state->sets[TO]->parts.rules) {
        const policy_rule *rule = *each;
        if (!plan_rules_differ(policy_set_rule(state->sets[FROM], rule->kind, rule->name), rule) &&
            !has_changed_exemption(replay->plan, rule) &&
            !(adds_objects && (rule->reads.needs.count || rule_wants_namespace(rule))))
            *table_slot(&replay->unaffected, title_of(state->arena, rule)) = replay;
    }
}

/* Whether the plan could be another, if it knew what this rule makes of the request. */
static bool matters(const replaying *replay, const comparison *compared, const policy_rule *rule)
{
    return (rule->actions[POINT_ADMISSION] & (ACTION_DENY | ACTION_WARN)) && plan_concerns(compared, rule) &&
           !table_get(&replay->unaffected, title_of(compared->scratch, rule));
}

/* By what is known of a request that has no object. */
static bool could_match(const policy_set *set, const policy_rule *rule, const comparison *compared)
{
    const logged_request *request = compared->request;
    rego_text name = compared->namespace_name;
    if (name.length && (scope_test_namespace(&rule->scope, name) != MATCH_HIT ||
                        (!rule_is_native(rule) && config_excludes(set->parts.config, PROCESS_WEBHOOK, name))))
        return false;
    /* A patch may turn out to create its object. */
    bool may_create = request->operation == OPERATION_UPDATE && request->may_create;
    return (scope_has_operation(&rule->scope, request->operation, 0) ||
            (may_create && scope_has_operation(&rule->scope, OPERATION_CREATE, 0))) &&
           (request->type.kind.length ? policy_set_reaches(set, rule, request->type)
                                      : targets_include_group_by(set, rule, request->type.group));
}

static bool could_matter(const replaying *replay, const comparison *compared)
{
    for (size_t i = 0; i < SET_COUNT; i++) {
        const policy_set *set = replay->state->sets[i];
        VECTOR_EACH(rule, &set->parts.rules)
            if (could_match(set, *rule, compared) && matters(replay, compared, *rule))
                return true;
    }
    return false;
}

/* NULL, or why the outcome could be another with the true old object. */
static const char *find_doubt(const review_verdict *verdict, const review_outcome *outcome,
                              const review_subject *subject)
{
    const policy_rule *rule = outcome->rule;
    bool is_deletion = subject->operation == OPERATION_DELETE;
    bool by_own_labels = outcome->match == MISS_LABEL_SELECTOR ||
                         (outcome->match == MISS_NAMESPACE_SELECTOR && type_is_namespace(subject->type));
    if (by_own_labels) /* Either object may match. */
        return LACKS_OLD_OBJECT;
    if (!outcome_applies(outcome) && outcome->match != MISS_IN_RULE && outcome->kind != OUTCOME_SKIPPED)
        return NULL;
    if (paths_member(rule->reads.request, TEXT("oldObject")) || rule->existing == EXISTING_ALLOWED_BY_RULE)
        return LACKS_OLD_OBJECT;
    if (is_deletion) {
        bool selects = value_is_defined(rule->scope.labels.written) ||
                       (type_is_namespace(subject->type) && rule_wants_namespace(rule));
        return selects || paths_member(rule->reads.request, TEXT("object")) ? LACKS_OLD_OBJECT : NULL;
    }
    VECTOR_EACH(finding, &verdict->findings) {
        if (finding->outcome != outcome || finding->is_error || finding->exemption)
            continue;
        if (finding->excused)
            return LACKS_OLD_OBJECT;
        if ((finding->actions & ACTION_DENY) && rule->existing != EXISTING_DENIED)
            return MAY_WIND_DOWN;
    }
    return NULL;
}

/* Takes from the verdict what rests on a stand-in. Returns NULL, or why the plan is the poorer for that. */
static const char *drop_doubtful(const replaying *replay, const comparison *compared, review_verdict *verdict)
{
    const char *obstacle = NULL;
    bool *is_doubtful = ARENA_ZEROED(compared->scratch, bool, verdict->outcomes.count);
    for (size_t i = 0; i < verdict->outcomes.count; i++) {
        const review_outcome *outcome = &verdict->outcomes.items[i];
        const char *doubt = find_doubt(verdict, outcome, compared->subject);
        is_doubtful[i] = doubt != NULL;
        if (doubt && !obstacle && matters(replay, compared, outcome->rule))
            obstacle = doubt;
    }
    size_t kept = 0;
    VECTOR_EACH(finding, &verdict->findings)
        if (!is_doubtful[finding->outcome - verdict->outcomes.items])
            verdict->findings.items[kept++] = *finding;
    verdict->findings.count = kept;
    return obstacle;
}

/* Reviewing. */

/* The inventory is asked first, so this is for a Namespace that is gone by now. */
static void answer_namespaces(void *context, rego_arena *arena, const review_question *questions,
                              size_t count, int64_t deadline_ns, review_answer *answers)
{
    (void)deadline_ns;
    const replaying *replay = context;
    for (size_t i = 0; i < count; i++) {
        object_address address = {TEXT(""), TEXT("namespaces"), TEXT(""), questions[i].key};
        answers[i] = (review_answer){.value = states_get(replay->states, arena, address)};
        if (!value_is_defined(answers[i].value))
            answers[i].error = "it does not exist now, and the log does not show it";
    }
}

static review_verdict review(const replaying *replay, const comparison *compared, size_t set_index)
{
    const logged_request *request = compared->request;
    const source_options *where = replay->state->where;
    /* An AdmissionReview is taken to come after the mutators. */
    bool mutates = request->status && !request->subresource.length &&
                   (request->operation & (OPERATION_CREATE | OPERATION_UPDATE));
    review_options options = {.point = POINT_ADMISSION,
                              .mutates = mutates,
                              .doubts_labels = request->lacks_old,
                              .now = set_index == TO ? where->now : 0,
                              .show_secrets = where->show_secrets};
    return engine_review_fetching(replay->state->sets[set_index], replay->inventories[set_index],
                                  compared->scratch, compared->subject, &options, &replay->fetcher);
}

/* The API server calls no webhook for its own admission settings, and ours admits its own writes. */
static bool bypasses_webhook(const planning *state, const comparison *compared)
{
    const logged_request *request = compared->request;
    return plan_namespace_is_exempt(&state->namespaces, compared->namespace_name) ||
           text_is(request->address.group, "admissionregistration.k8s.io") ||
           text_is(request->user, OWN_USER);
}

static const char *take_request(void *context, const logged_request *request)
{
    replaying *replay = context;
    planning *state = replay->state;
    review_subject subject;
    comparison compared = {state,
                           state->workers,
                           request->document,
                           &subject,
                           request->scratch,
                           .request = request,
                           .namespace_name = type_is_namespace(request->type)
                                                 ? request->address.name
                                                 : request->address.namespace_name};
    const text_vector *chosen = &state->where->namespaces;
    if (chosen->count && !texts_include(chosen, compared.namespace_name))
        return NULL;
    compared.is_exempt = bypasses_webhook(state, &compared);
    plan_replay *totals = replay->plan->replay;
    if (request->obstacle) {
        if (could_matter(replay, &compared))
            plan_note_obstacle(state, totals, request, request->obstacle);
        else
            totals->unconcerned_count++;
        return NULL;
    }
    const char *error = subject_of_request(request->scratch, request->request, !request->status, &subject);
    if (error)
        return error;
    review_verdict verdicts[SET_COUNT];
    const char *obstacle = NULL;
    for (size_t i = 0; i < SET_COUNT; i++) {
        verdicts[i] = review(replay, &compared, i);
        if (i == TO && verdicts[i].failures.count)
            return mutation_describe_failure(request->scratch, verdicts[i].failures.items);
    }
    review_verdict old = verdicts[FROM];
    if (request->lacks_old) {
        /* A denial is new only if not even the stand-in drew it before. */
        old.findings.items =
            arena_copy(request->scratch, old.findings.items, old.findings.count, sizeof *old.findings.items);
        const char *before = drop_doubtful(replay, &compared, &verdicts[FROM]);
        obstacle = drop_doubtful(replay, &compared, &verdicts[TO]);
        obstacle = obstacle ? obstacle : before;
    }
    compared.only_denials = obstacle != NULL;
    plan_compare(&compared, obstacle ? &old : &verdicts[FROM], &verdicts[TO]);
    if (obstacle)
        plan_note_obstacle(state, totals, request, obstacle);
    else
        replay->plan->object_count++;
    return NULL;
}

void plan_replay_requests(planning *state, policy_plan *plan, audit_source *source, const plan_terms *terms)
{
    rego_arena *arena = state->arena;
    const source_options *where = state->where;
    source_pass pass = {.sets = state->sets, .set_count = SET_COUNT, .point = POINT_ADMISSION};
    replaying replay = {state,
                        plan,
                        source_read_inventories(source, &pass),
                        states_new(arena, state->sets, SET_COUNT),
                        fetcher_new(where->files ? NULL : where->client, where->providers),
                        .unaffected.arena = arena};
    replay.fetcher.sources[ASK_NAMESPACE] = (answer_source){answer_namespaces, &replay};
    find_unaffected(&replay, terms->adds_objects);
    plan->replay = ARENA_NEW(arena, plan_replay);
    rego_diagnostics *diagnostics = source_warnings(source);
    plan->replay->passed_over =
        request_log_read(terms->requests, &(log_reader){replay.states, take_request, &replay}, diagnostics);
    source_take_errors(source, diagnostics);
    plan_gather_requests(state, plan->replay);
}
