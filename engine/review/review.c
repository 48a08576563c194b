#include "engine/review/review.h"

#include "engine/object/as_sent.h"
#include "engine/review/review_private.h"

config_process review_process(const review_subject *subject, enforcement_point point)
{
    if (point == POINT_AUDIT)
        return PROCESS_AUDIT;
    return point_is_admission(point) || subject_is_manifest(subject) ? PROCESS_WEBHOOK : PROCESS_COUNT;
}

static bool is_excluded(const policy_set *set, const review_subject *subject, enforcement_point point)
{
    if (!set->parts.config || subject->is_unplaced)
        return false;
    config_process process = review_process(subject, point);
    return process != PROCESS_COUNT &&
           config_excludes(set->parts.config, process,
                           type_is_namespace(subject->type) ? subject->name : subject->namespace_name);
}

/* Five seconds become ten milliseconds in three overruns. */
enum { OVERRUN_SHIFT = 3, MOST_OVERRUNS = 3 };

/* What a fetch may take of the time that is left, in sixteenths. A Provider has work to do, such as checking
 * a signature, where an API server has not. */
enum { FETCH_SHARE = 4, ADVISORY_FETCH_SHARE = 1, PROVIDER_SHARE = 12, ADVISORY_PROVIDER_SHARE = 6 };

static int64_t read_clock(const review_state *review)
{
    return review->options->timed ? budget_now() : 0;
}

/* `clock_ns` is when the turn starts, and then when it ended: turns in a row share a reading of the clock. */
static void decide(review_state *review, review_task *task, const budget_limits *limits, int64_t *clock_ns)
{
    const review_options *options = review->options;
    review_outcome *outcome = &review->verdict.outcomes.items[task->outcome];
    if (UNLIKELY(options->abandoned && *options->abandoned))
        task->error = "the review was abandoned";
    if (UNLIKELY(task->error)) {
        outcome->kind = OUTCOME_ERROR;
        return;
    }
    atomic_uint *overruns = options->overruns ? &options->overruns[outcome->rule_index] : NULL;
    budget_limits shorter;
    if (overruns && UNLIKELY(*overruns)) {
        shorter = *limits;
        shorter.duration_ns >>= OVERRUN_SHIFT * size_min(*overruns, MOST_OVERRUNS);
        limits = &shorter;
    }
    int64_t start_ns = *clock_ns;
    outcome->kind = review_call(review, task, limits);
    *clock_ns = read_clock(review);
    outcome->duration_ns += *clock_ns - start_ns;
    if (overruns && task->needs_time && *overruns < MOST_OVERRUNS)
        ++*overruns;
}

/* A violation that an earlier turn found stands, even if this one does not get as far. */
static void decide_again(review_state *review, review_task *task, budget_limits limits)
{
    review_outcome *outcome = &review->verdict.outcomes.items[task->outcome];
    review_task before = *task;
    task->error = outcome->skip_reason = NULL;
    task->violations = (finding_vector){0};
    task->softened = 0;
    task->must_deny = task->violates_by_error = task->needs_time = task->needs_memory = task->is_waiting =
        false;
    int64_t clock_ns = read_clock(review);
    decide(review, task, &limits, &clock_ns);
    if (outcome->kind == OUTCOME_ERROR && before.violations.count) {
        task->violations = before.violations;
        task->must_deny = before.must_deny;
        task->violates_by_error = before.violates_by_error;
        task->softened = before.softened;
        task->error = before.error;
        outcome->kind = OUTCOME_VIOLATED;
    }
}

/* One of `shares` equal parts of the time to the deadline, if that is less than the limit. */
static budget_limits share_time(budget_limits limits, size_t shares)
{
    if (limits.deadline_ns) {
        int64_t share = (limits.deadline_ns - budget_now()) / (int64_t)shares;
        if (share < limits.duration_ns)
            limits.duration_ns = share > 0 ? share : 1;
    }
    return limits;
}

static bool can_deny(const review_task *task)
{
    return task->actions & ACTION_DENY;
}

static void find_namespace(review_state *review)
{
    rego_text name = review->subject->namespace_name;
    if (!name.length)
        return;
    review->namespace_object = inventory_namespace(review->inventory, name);
    const review_answer *answer =
        review->inquiry && !value_is_defined(review->namespace_object)
            ? inquiry_find(review->inquiry, (review_question){.kind = ASK_NAMESPACE, .key = name})
            : NULL;
    if (answer)
        review->namespace_object = answer->value;
    /* Every cluster has this one. */
    if (subject_is_manifest(review->subject) && text_is(name, "default") &&
        !value_is_defined(review->namespace_object))
        review->namespace_object = object_as_sent(
            review->arena,
            object_literal(
                review->arena,
                "{\"apiVersion\": \"v1\", \"kind\": \"Namespace\", \"metadata\": {\"name\": \"default\"}}"));
}

static void fetch(review_state *review, int64_t sixteenths)
{
    int64_t now_ns = budget_now();
    budget_step_aside();
    inquiry_fetch(review->inquiry, review->deadline_ns
                                       ? now_ns + later(0, review->deadline_ns - now_ns) / 16 * sixteenths
                                       : 0);
    review->verdict.is_waiting = false;
    find_namespace(review);
}

/* A short fetch for rules that cannot deny must cost those that can nothing. So the deadline moves by as
 * much, into the time that the caller keeps for its reply. */
static void fetch_for(review_state *review, bool denial)
{
    bool asks_provider = inquiry_awaits(review->inquiry, ASK_PROVIDER);
    int64_t start_ns = budget_now(),
            most_ns = later(0, review->deadline_ns - start_ns) / 16 * ADVISORY_FETCH_SHARE;
    if (asks_provider)
        fetch(review, denial ? PROVIDER_SHARE : ADVISORY_PROVIDER_SHARE);
    else
        fetch(review, denial ? FETCH_SHARE : ADVISORY_FETCH_SHARE);
    if (!denial)
        review->deadline_ns += sooner(most_ns, budget_now() - start_ns);
}

/* Nothing has been decided yet, so it is all selected again. A mutator's answer may lead to a question. */
static void select_with_answers(review_state *review)
{
    bool for_denial = false;
    for (int round = 0; review->verdict.is_waiting && round < REVIEW_MOST_FETCHES; round++) {
        VECTOR_EACH(task, &review->tasks)
            for_denial |= (task->is_waiting || review->verdict.outcomes.items[task->outcome].target->error) &&
                          can_deny(task);
        fetch_for(review, for_denial);
        review->verdict.outcomes.count = review->verdict.failures.count = 0;
        review->tasks.count = review->denying_count = 0;
        review_select(review);
    }
    if (!for_denial) /* A rule that can deny may yet ask the same, and it gets longer. */
        inquiry_forget_failures(review->inquiry);
}

static void decide_waiting(review_state *review, bool denying, budget_limits whole, size_t shares)
{
    for (int round = 0; review->verdict.is_waiting && review->fetches && round < REVIEW_MOST_FETCHES;
         round++) {
        fetch_for(review, denying);
        budget_limits limits = share_time(whole, shares);
        VECTOR_EACH(task, &review->tasks)
            if (task->is_waiting && can_deny(task) == denying)
                decide_again(review, task, limits);
    }
}

/* Nobody can tell a runaway from a slow rule beforehand. So everyone gets a short turn first, which decides
 * the quick ones whatever their order, and those that were cut short start again with what is left. */
static void decide_group(review_state *review, bool denying, size_t count, budget_limits whole)
{
    budget_limits first = share_time(whole, 2 * count);
    bool is_settled = true;
    int64_t clock_ns = read_clock(review);
    /* One language at a time, so that its evaluator stays in the processor's cache. */
    for (size_t language = 0, left = count; left && language < LANGUAGE_COUNT; language++) {
        VECTOR_EACH(task, &review->tasks) {
            if (can_deny(task) != denying || task->language != language)
                continue;
            decide(review, task, &first, &clock_ns);
            is_settled &= !task->needs_time;
            left--;
        }
    }
    if (LIKELY(is_settled && !review->verdict.is_waiting))
        return;
    decide_waiting(review, denying, whole, 2 * count);
    size_t slow_count = 0;
    VECTOR_EACH(task, &review->tasks)
        slow_count += task->needs_time && can_deny(task) == denying;
    for (review_task *task = review->tasks.items; slow_count; task++) {
        if (!task->needs_time || can_deny(task) != denying)
            continue;
        budget_limits second = share_time(whole, slow_count--);
        if (second.duration_ns <= first.duration_ns)
            continue;
        decide_again(review, task, second);
        decide_waiting(review, denying, whole, slow_count + 1);
    }
}

/* The rules that can deny go first, so that no other can take their time or memory. */
static void decide_all(review_state *review)
{
    const review_options *options = review->options;
    budget_limits whole = {
        .deadline_ns = review->deadline_ns,
        .duration_ns = options->duration_ns ? options->duration_ns : REVIEW_DEFAULT_DURATION_NS,
        .memory_bytes = options->memory_bytes ? options->memory_bytes : REVIEW_DEFAULT_MEMORY_BYTES,
    };
    if (review->denying_count)
        decide_group(review, true, review->denying_count, whole);
    if (review->denying_count == review->tasks.count)
        return;
    /* A late reply would be a verdict too, so the others stay well clear of the deadline. */
    if (whole.deadline_ns)
        whole.deadline_ns -= (whole.deadline_ns - budget_now()) / 2;
    budget_give_way();
    decide_group(review, false, review->tasks.count - review->denying_count, whole);
}

static void apply_exemptions(review_state *review)
{
    if (!review_exempt(review))
        return;
    review->verdict.is_waiting = true;
    if (!review->fetches)
        return;
    fetch(review, FETCH_SHARE);
    (void)review_exempt(review);
}

void review_run(review_state *review)
{
    find_namespace(review);
    review_select(review);
    if (UNLIKELY(review->verdict.is_waiting) && review->fetches)
        select_with_answers(review);
    if (review->tasks.count) {
        decide_all(review);
        if (UNLIKELY(review->set->exempted))
            apply_exemptions(review);
        review_report_findings(review);
    }
}

static review_verdict review_with(review_state review)
{
    const review_subject *subject = review.subject;
    const review_options *options = review.options;
    bool excluded = is_excluded(review.set, subject, options->point);
    if (excluded && (!review.set->has_native_rules || options->point == POINT_WEBHOOK))
        return (review_verdict){.excluded = true};
    review.is_excluded = excluded;
    review.deadline_ns = options->deadline_ns;
    review.data = inventory_data(review.inventory);
    review.unmutated = options->mutates || subject_is_manifest(subject) ? subject : NULL;
    review_run(&review);
    for (size_t i = 0; excluded && i < review.verdict.outcomes.count; i++)
        excluded = !outcome_applies(&review.verdict.outcomes.items[i]);
    if (excluded)
        return (review_verdict){.excluded = true};
    if (UNLIKELY(subject->is_unplaced))
        review_doubt_namespace(&review);
    return review.verdict;
}

review_verdict engine_review_fetching(const policy_set *set, const review_inventory *inventory,
                                      rego_arena *arena, const review_subject *subject,
                                      const review_options *options, const review_fetcher *fetcher)
{
    assert(!fetcher || !options->inquiry);
    review_state review = {.set = set,
                           .inventory = inventory,
                           .arena = arena,
                           .subject = subject,
                           .options = options,
                           .inquiry = fetcher ? inquiry_new(arena, fetcher) : options->inquiry,
                           .fetches = fetcher != NULL};
    /* An observer is not to see the turns that were void for want of an answer, so a rehearsal gets those. */
    if (UNLIKELY(options->observer) && fetcher && (set->asks_providers || set->asks_api_paths)) {
        review_options unobserved = *options;
        unobserved.observer = NULL;
        review_state rehearsal = review;
        rehearsal.options = &unobserved;
        (void)review_with(rehearsal);
    }
    return review_with(review);
}

review_verdict engine_review(const policy_set *set, const review_inventory *inventory, rego_arena *arena,
                             const review_subject *subject, const review_options *options)
{
    return engine_review_fetching(set, inventory, arena, subject, options, NULL);
}
