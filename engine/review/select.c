/* Which rules concern which targets. */
#include "engine/review/review_private.h"

/* One target, ready for matching. */
typedef struct {
    const review_target *target;
    rego_value review;
    const rego_value *watched; /* NULL unless it is a Secret. */
    match_facts facts[2];      /* Of the object and of the old object, either of which may match. */
    size_t fact_count;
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

static void describe_generated(const review_state *review, candidate *out)
{
    const review_target *target = out->target;
    out->review = subject_of_object(review->arena, target->object).review;
    out->facts[0] = facts_of(review, target->object, target->implied_by->generated);
    out->facts[0].is_generated = true;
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

static match_result match_one(const review_state *review, const policy_rule *rule, const candidate *next,
                              bool kind_is_covered)
{
    const review_options *options = review->options;
    unsigned operation = review->subject->operation;
    if (!rule->actions[options->point])
        return MISS_ENFORCEMENT_POINT;
    if (options->point == POINT_WEBHOOK && operation &&
        !scope_has_operation(&rule->scope, operation, options->extra_operations))
        return MISS_OPERATION;
    match_result result = kind_is_covered ? scope_test_beyond_kind(&rule->scope, &next->facts[0])
                                          : scope_test(&rule->scope, &next->facts[0]);
    if (next->fact_count == 1 || result == MATCH_HIT || result == MATCH_NEEDS_NAMESPACE)
        return result;
    match_result old = scope_test(&rule->scope, &next->facts[1]);
    return old == MATCH_HIT || old == MATCH_NEEDS_NAMESPACE ? old : result;
}

static review_task make_task(review_state *review, const review_outcome *outcome, const candidate *next)
{
    const policy_rule *rule = outcome->rule;
    const policy_expansion *expansion = next->target->implied_by;
    review_task task = {
        .outcome = review->verdict.outcomes.count,
        .request = next->review,
        .watched = next->watched && (review->options->observer || reads_secret(rule)) ? next->watched : NULL,
        .actions =
            expansion && expansion->action ? expansion->action : rule->actions[review->options->point]};
    if (UNLIKELY(outcome->match == MATCH_NEEDS_NAMESPACE))
        task.error = review_miss_namespace(review, &task, rule);
    else if (UNLIKELY(next->target->error))
        task.error = arena_format(review->arena, "unable to expand object: %s", next->target->error);
    else if (UNLIKELY(rule->broken))
        task.error = rule->broken;
    return task;
}

static void match_target(review_state *review, const review_target *target, const policy_kind *kind)
{
    candidate next;
    next.target = target;
    next.fact_count = 0;
    if (target->implied_by)
        describe_generated(review, &next);
    else
        describe_original(review, &next);
    next.watched = NULL;
    if (is_secret(&next))
        mark_secrets(review->arena, &next);

    const review_options *options = review->options;
    review_verdict *verdict = &review->verdict;
    bool every = options->every_rule || (!target->implied_by && subject_changes_kind(review->subject));
    size_t count = every ? review->set->parts.rules.count : kind->rules.count;
    bool is_usual = !every && text_equal(next.facts[0].group, kind->usual_group);
    VECTOR_RESERVE(review->arena, &verdict->outcomes, verdict->outcomes.count + count);
    VECTOR_RESERVE(review->arena, &review->tasks, review->tasks.count + count);
    for (size_t i = 0; i < count; i++) {
        uint32_t index = every ? (uint32_t)i : kind->rules.items[i];
        const policy_rule *rule = review->set->parts.rules.items[index];
        if (options->only && options->only != rule)
            continue;
        review_outcome *outcome = &verdict->outcomes.items[verdict->outcomes.count];
        *outcome = (review_outcome){
            .rule = rule,
            .rule_index = index,
            .target = target,
            .match = match_one(review, rule, &next, is_usual && kind->covers_usual_group[i])};
        if (outcome->match == MATCH_HIT || outcome->match == MATCH_NEEDS_NAMESPACE) {
            review_task *task = &review->tasks.items[review->tasks.count++];
            *task = make_task(review, outcome, &next);
            review->denying_count += (task->actions & ACTION_DENY) != 0;
        }
        verdict->outcomes.count++;
    }
}

void review_select(review_state *review)
{
    const review_subject *subject = review->subject;
    const policy_kind *kind = policy_set_kind(review->set, subject->type.kind);
    target_vector targets = {0};
    VECTOR_PUSH(review->arena, &targets, {.object = subject->object});
    if (kind->expands && !review->options->unexpanded)
        review_expand(review->set, review->arena, subject, &targets);
    VECTOR_EACH(target, &targets)
        match_target(review, target,
                     target->implied_by ? policy_set_kind(review->set, target->implied_by->generated.kind)
                                        : kind);
}
