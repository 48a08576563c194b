/* Which rules concern which targets. */
#include "engine/review/review_private.h"

/* One target, ready for matching. */
typedef struct {
    const review_target *target;
    rego_value review;
    const rego_value *watched; /* NULL unless it is a Secret. */
    match_facts facts[2];      /* Of the object and of the old object, either of which may match. */
    size_t fact_count;
    unsigned operation; /* 0 if it is no request. */
} candidate;

static match_facts facts_of(const review_state *review, rego_value object, group_version_kind type)
{
    rego_value metadata = value_field(object, "metadata");
    match_facts facts = {
        .group = type.group,
        .kind = type.kind,
        .name = value_text(value_field(metadata, "name")),
        .generate_name = value_text(value_field(metadata, "generateName")),
        .labels = value_field(metadata, "labels"),
        .is_namespace = type_is_namespace(type),
    };
    if (facts.is_namespace) {
        facts.namespace_name = facts.name;
        facts.namespace_known = true;
        facts.namespace_labels = facts.labels;
        return facts;
    }
    rego_text name = review->subject->namespace_name;
    bool invented = review->options->invent_namespaces && (!name.length || text_is(name, "default"));
    facts.namespace_name = name;
    facts.in_namespace = name.length || (invented && !review->subject->is_request);
    facts.namespace_known = invented || value_is_defined(review->namespace_object);
    facts.namespace_labels = value_field(value_field(review->namespace_object, "metadata"), "labels");
    return facts;
}

static void describe_original(const review_state *review, candidate *out)
{
    const review_subject *subject = review->subject;
    out->review = subject->review;
    out->operation = subject->operation;
    if (value_is_defined(subject->object) || !value_is_defined(subject->old_object))
        out->facts[out->fact_count++] = facts_of(review, subject->object, subject->type);
    if (value_is_defined(subject->old_object)) {
        group_version_kind type = object_type(subject->old_object);
        out->facts[out->fact_count++] =
            facts_of(review, subject->old_object, type.kind.length ? type : subject->type);
    }
    /* An object such as PodExecOptions has no metadata, so only the request names it. */
    if (!out->facts[0].name.length && !value_is_defined(value_field(subject->object, "metadata")))
        out->facts[0].name = subject->name;
}

/* Whether its parent is being created or changed, what a workload implies will be created. */
static void describe_generated(const review_state *review, candidate *out)
{
    rego_arena *arena = review->arena;
    const review_target *target = out->target;
    out->operation = review->subject->operation;
    if (!review->options->as_written && (out->operation & (OPERATION_CREATE | OPERATION_UPDATE))) {
        rego_value user =
            target->creator ? creation_user(arena, target->creator, NULL, 0) : value_undefined();
        out->review =
            subject_of_creation(arena, target->object, user, target->creator ? TEXT("pods") : TEXT(""))
                .review;
        out->operation = OPERATION_CREATE;
    } else {
        out->review = subject_of_object(arena, target->object).review;
    }
    out->facts[0] = facts_of(review, target->object, target->implied_by->generated);
    out->facts[0].is_generated = !target->implied_by->is_implicit;
    out->facts[0].labels_unknown = target->error != NULL;
    out->fact_count = 1;
}

static void mark_secrets(rego_arena *arena, candidate *secret)
{
    value_vector texts = {0};
    const rego_value keys[] = {VALUE_TEXT("object"), VALUE_TEXT("oldObject")};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        secret->review = value_with(arena, secret->review, keys[i],
                                    secret_mark(arena, value_get(secret->review, keys[i]), &texts));
    rego_value watched = secrets_watch_list(arena, texts.items, texts.count);
    secret->watched = arena_copy(arena, &watched, 1, sizeof watched);
}

static bool is_secret(const candidate *next)
{
    for (size_t i = 0; i < next->fact_count; i++)
        if (type_is_secret((group_version_kind){.kind = next->facts[i].kind}))
            return true;
    return false;
}

static bool reads_secret(const policy_rule *rule)
{
    return secret_is_read(paths_member(rule->reads.request, TEXT("object"))) ||
           secret_is_read(paths_member(rule->reads.request, TEXT("oldObject")));
}

/* A manifest is on its way to the webhook, so a rule that is scoped only to that still has its say. */
unsigned review_actions(const review_state *review, const policy_rule *rule)
{
    enforcement_point point = review->options->point;
    if (UNLIKELY(!rule->actions[point]) && point == POINT_GATOR && subject_is_manifest(review->subject))
        return rule->actions[POINT_ADMISSION];
    return rule->actions[point];
}

/* Less is known of a manifest's Namespace than of a request's, but its name label is. */
static match_result match_manifest(const review_state *review, const policy_rule *rule, match_facts facts)
{
    rule_scope scope = review->ignores_namespace_scope ? scope_in_any_namespace(rule->scope) : rule->scope;
    if (!facts.namespace_known && selector_reads_only_name(&scope.namespace_labels)) {
        facts.namespace_known = true;
        facts.namespace_labels = selector_name_label(review->arena, facts.namespace_name);
    }
    return scope_test(&scope, &facts);
}

static bool is_hit(match_result result)
{
    return result == MATCH_HIT || result == MATCH_NEEDS_NAMESPACE;
}

/* Rules in a row often have one scope, so the last result is kept. */
typedef struct {
    const match_shortcut *shortcut; /* Of the rule that is being matched. NULL if its kinds must be tested. */
    uint32_t tested_alike;
    match_result result;
} recent_match;

static match_result test_scope(const rule_scope *scope, const match_facts *facts, recent_match *recent)
{
    if (!recent->shortcut || !recent->shortcut->covers_usual_group)
        return scope_test(scope, facts);
    if (recent->tested_alike != recent->shortcut->first_alike) {
        recent->tested_alike = recent->shortcut->first_alike;
        recent->result = scope_test_beyond_kind(scope, facts);
    }
    return recent->result;
}

static match_result match_one(const review_state *review, const policy_rule *rule, const candidate *next,
                              recent_match *recent)
{
    const review_options *options = review->options;
    if (!review_actions(review, rule))
        return MISS_ENFORCEMENT_POINT;
    if (UNLIKELY(review->is_excluded) && !rule_is_native(rule))
        return MISS_EXCLUDED_BY_CONFIG;
    /* What the webhook expands a request to, the API server never sees. */
    if (UNLIKELY(next->target->implied_by) && rule_is_native(rule) && point_is_admission(options->point) &&
        !subject_is_manifest(review->subject))
        return MISS_SOURCE;
    if (point_is_admission(options->point) && next->operation &&
        !scope_has_operation(&rule->scope, next->operation, options->extra_operations))
        return MISS_OPERATION;
    if (UNLIKELY(subject_is_manifest(review->subject)))
        return match_manifest(review, rule, next->facts[0]);
    match_result result = test_scope(&rule->scope, &next->facts[0], recent);
    if (next->fact_count == 1 || is_hit(result))
        return result;
    match_result old = scope_test(&rule->scope, &next->facts[1]);
    return is_hit(old) ? old : result;
}

/* NULL, or why a rule that matches is not for this: a manifest is a CREATE, and a stored object was
 * written. */
static const char *find_skip_reason(const review_state *review, const policy_rule *rule)
{
    unsigned listed = rule->scope.operations;
    if (LIKELY(!listed) || (listed & OPERATION_CREATE))
        return NULL;
    if (subject_is_manifest(review->subject))
        return "its `operations` leave CREATE out";
    bool is_audited = review->options->point == POINT_AUDIT && !review->subject->is_request;
    return is_audited && !(listed & OPERATION_UPDATE) ? "its `operations` leave CREATE and UPDATE out" : NULL;
}

/* The Pods that a workload will make matter only to the rules that do not look at the workload itself. */
static bool concerns_pods_of(const review_state *review, const policy_rule *rule, const candidate *workload)
{
    if (!subject_is_manifest(review->subject) &&
        !(review_actions(review, rule) & (ACTION_DENY | ACTION_WARN)))
        return false;
    return rule_is_about_pods(rule) && !is_hit(match_one(review, rule, workload, &(recent_match){0}));
}

static void add_task(review_state *review, const review_outcome *outcome, const candidate *next)
{
    const policy_rule *rule = outcome->rule;
    const policy_expansion *expansion = next->target->implied_by;
    review_task *task = memset(&review->tasks.items[review->tasks.count++], 0, sizeof *task);
    task->outcome = review->verdict.outcomes.count;
    task->request = next->review;
    task->watched = next->watched && (review->options->observer || reads_secret(rule)) ? next->watched : NULL;
    task->actions = review_actions(review, rule);
    task->language = rule->language ? rule->language->id : 0;
    task->stated_action = rule->stated_action;
    if (expansion && expansion->action && !rule_is_native(rule))
        task->actions = task->stated_action = expansion->action;
    else if (expansion && expansion->is_implicit && !subject_is_manifest(review->subject))
        task->actions = task->stated_action = ACTION_WARN;
    review->denying_count += (task->actions & ACTION_DENY) != 0;
    if (UNLIKELY(outcome->match == MATCH_NEEDS_NAMESPACE))
        task->error = review_miss_namespace(review, task, rule);
    else if (UNLIKELY(next->target->error))
        task->error = arena_format(review->arena, "unable to expand object: %s", next->target->error);
    else if (UNLIKELY(rule->broken))
        task->error = rule->broken;
}

static void describe(const review_state *review, const review_target *target, candidate *out)
{
    out->target = target;
    out->fact_count = 0;
    if (target->implied_by)
        describe_generated(review, out);
    else
        describe_original(review, out);
    out->watched = NULL;
    if (is_secret(out))
        mark_secrets(review->arena, out);
}

/* The position of the rule among the `count` with these indexes, as an offer of it alone. */
static scope_offer offer_only(review_state *review, const uint32_t *indexes, size_t count)
{
    const policy_rule *const *rules = review->set->parts.rules.items, *only = review->options->only;
    uint32_t low = 0;
    for (uint32_t high = (uint32_t)count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (rule_compare(rules[indexes ? indexes[middle] : middle], only) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_there = low < count && rules[indexes ? indexes[low] : low] == only;
    return (scope_offer){arena_copy(review->arena, &low, 1, sizeof low), is_there};
}

/* Whether a rule's code would run, and see the Namespace that matching sees, and its miss would be of no
 * interest. */
static bool shows_namespace(const review_state *review, const candidate *next)
{
    return value_is_defined(review->namespace_object) && !next->facts[0].is_namespace &&
           !next->target->error && !review->options->given && !review->options->doubts_labels;
}

/* Positions in the kind's rules; or, with `every`, in the set's. */
static scope_offer offer_rules(review_state *review, const candidate *next, const policy_kind *kind,
                               bool every)
{
    size_t count = every ? review->set->parts.rules.count : kind->rules.count;
    if (UNLIKELY(review->options->only))
        return offer_only(review, every ? NULL : kind->rules.items, count);
    /* An unplaced manifest might be in any namespace, so it is tried against the rules that miss it too. */
    bool wants_misses =
        every || review->subject->is_unplaced ||
        (review->options->doubts_labels && (kind->selects_labels || next->facts[0].is_namespace));
    const match_facts *facts = next->facts;
    if (UNLIKELY(kind->tests_namespace_labels) && !shows_namespace(review, next)) {
        match_facts *less = arena_copy(review->arena, facts, next->fact_count, sizeof *facts);
        for (size_t i = 0; i < next->fact_count; i++)
            less[i].namespace_known = false;
        facts = less;
    }
    return scope_index_offer(wants_misses ? NULL : kind->rule_scopes, count, review->arena, facts,
                             next->fact_count);
}

static void match_target(review_state *review, const candidate *next, const candidate *original,
                         const policy_kind *kind)
{
    const review_target *target = next->target;
    bool is_implicit = target->implied_by && target->implied_by->is_implicit;
    const review_options *options = review->options;
    review_verdict *verdict = &review->verdict;
    bool every = options->every_rule || (!target->implied_by && subject_changes_kind(review->subject));
    scope_offer offer = offer_rules(review, next, kind, every);
    bool is_usual = !every && text_equal(next->facts[0].group, kind->usual_group);
    recent_match recent = {.tested_alike = UINT32_MAX};
    VECTOR_RESERVE(review->arena, &verdict->outcomes, verdict->outcomes.count + offer.count);
    VECTOR_RESERVE(review->arena, &review->tasks, review->tasks.count + offer.count);
    for (size_t i = 0; i < offer.count; i++) {
        size_t position = offer_at(offer, i);
        uint32_t index = every ? (uint32_t)position : kind->rules.items[position];
        const policy_rule *rule = review->set->parts.rules.items[index];
        if ((options->rule_flags && !(options->rule_flags[index] & options->wanted_flags)) ||
            (is_implicit && !concerns_pods_of(review, rule, original)))
            continue;
        recent.shortcut = is_usual ? &kind->shortcuts[position] : NULL;
        review_outcome *outcome = &verdict->outcomes.items[verdict->outcomes.count];
        *outcome = (review_outcome){.rule = rule,
                                    .rule_index = index,
                                    .target = target,
                                    .match = match_one(review, rule, next, &recent)};
        if (is_hit(outcome->match) && UNLIKELY(outcome->skip_reason = find_skip_reason(review, rule)))
            outcome->kind = OUTCOME_SKIPPED;
        else if (is_hit(outcome->match))
            add_task(review, outcome, next);
        verdict->outcomes.count++;
    }
}

static expansion_mode choose_expansion(const review_state *review)
{
    const review_subject *subject = review->subject;
    if (review->options->as_written)
        return EXPAND_AS_WRITTEN;
    bool is_written = subject->operation & (OPERATION_CREATE | OPERATION_UPDATE);
    return subject_is_manifest(subject) || (review->options->warns_of_workloads && is_written)
               ? EXPAND_WITH_WORKLOADS
               : EXPAND_AS_CREATED;
}

static mutation_options mutating_of(const review_state *review)
{
    return (mutation_options){.inventory = review->inventory,
                              .inquiry = review->inquiry,
                              .invent_namespaces =
                                  review->options->invent_namespaces || subject_is_manifest(review->subject),
                              .ignores_config = review->options->as_written,
                              .show_secrets = review->options->show_secrets,
                              .supposition = review->supposition};
}

static void mutate_subject(review_state *review)
{
    rego_arena *arena = review->arena;
    mutation_input input = mutation_input_of(arena, review->unmutated);
    mutation_options options = mutating_of(review);
    mutation_result *result = ARENA_NEW(arena, mutation_result);
    *result = engine_mutate(review->set, arena, &input, &options);
    review_subject subject = subject_after_mutation(arena, review->unmutated, result);
    review->subject = arena_copy(arena, &subject, 1, sizeof subject);
    review->verdict.mutation = result;
    review->verdict.is_waiting |= result->is_waiting;
    VECTOR_EACH(failure, &result->failures)
        VECTOR_PUSH(arena, &review->verdict.failures, *failure);
}

static target_vector expand_subject(review_state *review)
{
    expansion_result expansion = review_expand(review->set, review->arena, review->subject,
                                               choose_expansion(review), mutating_of(review));
    review->verdict.is_waiting |= expansion.is_waiting;
    VECTOR_EACH(failure, &expansion.failures)
        VECTOR_PUSH(review->arena, &review->verdict.failures, *failure);
    return expansion.targets;
}

void review_select(review_state *review)
{
    const policy_kind *kind = policy_set_kind(review->set, review->subject->type.kind);
    if (UNLIKELY(review->unmutated) && kind->mutators.count)
        mutate_subject(review);
    review_target *own = ARENA_NEW(review->arena, review_target);
    own->object = review->subject->object;
    target_vector implied = {0};
    if ((kind->expands || kind->workload) && !review->options->unexpanded)
        implied = expand_subject(review);
    candidate original, generated;
    describe(review, own, &original);
    match_target(review, &original, &original, kind);
    VECTOR_EACH(target, &implied) {
        describe(review, target, &generated);
        match_target(review, &generated, &original,
                     policy_set_kind(review->set, target->implied_by->generated.kind));
    }
}
