/* Which of the violations that were found an exemption covers. */
#include "engine/review/review_private.h"

static void describe_name(const review_state *review, const review_target *target, match_facts *facts)
{
    const review_subject *subject = review->subject;
    rego_text name = object_metadata(subject->object, "name");
    rego_text stem = object_metadata(subject->object, "generateName");
    if (subject_is_manifest(subject)) /* Any name that it was not written with is made up. */
        name = object_metadata(subject->manifest, "name");
    else if (!value_is_defined(value_field(subject->object, "metadata")))
        name = subject->name;
    /* Likewise an implied object's. A controller will start the real one with its workload's. */
    if (target->implied_by && name.length)
        stem = text_of(arena_format(review->arena, "%.*s-", TEXT_ARGUMENTS(name)));
    if (name.length && !target->implied_by)
        facts->name = name;
    else
        facts->generate_name = exemption_generated_stem(stem);
}

static exemption_case describe_case(const review_state *review, const review_task *task)
{
    const review_outcome *outcome = &review->verdict.outcomes.items[task->outcome];
    const review_target *target = outcome->target;
    const review_subject *subject = review->subject;
    group_version_kind type = target->implied_by ? target->implied_by->generated : subject->type;
    rego_value metadata = value_field(target->object, "metadata");
    match_facts facts = {.group = type.group,
                         .kind = type.kind,
                         .labels = value_field(metadata, "labels"),
                         .labels_unknown = !value_is_defined(metadata),
                         .is_generated = target->implied_by && !target->implied_by->is_implicit,
                         .in_namespace = subject->namespace_name.length > 0,
                         .namespace_name = subject->namespace_name,
                         .namespace_known = value_is_defined(review->namespace_object),
                         .namespace_labels = value_at(review->namespace_object, "metadata.labels")};
    describe_name(review, target, &facts);
    return (exemption_case){.rule = outcome->rule,
                            .facts = facts,
                            .user = value_text_at(task->request, "userInfo.username"),
                            .is_unplaced = subject->is_unplaced};
}

/* Returns whether the Namespace could yet exempt one. */
static bool exempt_task(const review_state *review, review_task *task, const exemption_index *index,
                        int64_t now)
{
    exemption_case violation = describe_case(review, task);
    bool needs_namespace = false;
    VECTOR_EACH(finding, &task->violations) {
        violation.details = finding->details;
        exemption_choice choice = exemptions_choose(index, review->arena, &violation, now);
        finding->exemption = choice.covering;
        finding->expired_exemption = choice.covering ? NULL : choice.expired;
        needs_namespace |= choice.needs_namespace && !choice.covering;
    }
    return needs_namespace;
}

bool review_exempt(review_state *review)
{
    int64_t now = review->options->now ? review->options->now : calendar_now().seconds;
    bool needs_namespace = false;
    VECTOR_EACH(task, &review->tasks) {
        const exemption_index *index =
            policy_set_exemptions(review->set, review->verdict.outcomes.items[task->outcome].rule_index);
        if (index && task->violations.count && !task->violates_by_error)
            needs_namespace |= exempt_task(review, task, index, now);
    }
    return needs_namespace && inquiry_takes(review->inquiry, ASK_NAMESPACE) &&
           !inquiry_ask(review->inquiry,
                        (review_question){.kind = ASK_NAMESPACE, .key = review->subject->namespace_name});
}
