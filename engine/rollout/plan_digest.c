/* Finding a violation of one verdict among those of another, however many they have.
 *
 * A rule that is renamed, or split in two, still finds the same violation; one that is edited may word it
 * differently. Neither changes what happens to the object. So two violations are the same if their rules are
 * akin, and either those have one name or the violations have one wording. */
#include "engine/rollout/plan_private.h"

/* Violations that are the same as any one of them is. */
typedef struct violation_group {
    const review_finding *first;
    const review_finding *first_exempt; /* May be NULL. */
    unsigned actions;
    struct violation_group *next; /* With the same hash. */
} violation_group;

static bool is_alike(likeness way, const review_finding *left, const review_finding *right)
{
    if (!rule_is_akin(left->rule, right->rule))
        return false;
    return way == BY_RULE
               ? !strcmp(left->rule->name, right->rule->name)
               : text_equal(left->unmasked, right->unmasked) && value_equal(left->details, right->details);
}

static uint64_t hash_of(likeness way, const review_finding *violation)
{
    rego_value parts[] = {value_string(text_of(violation->rule->kind)),
                          value_string(way == BY_RULE ? text_of(violation->rule->name) : violation->unmasked),
                          way == BY_WORDING && value_is_defined(violation->details) ? violation->details
                                                                                    : value_null()};
    return value_hash(value_array(parts, COUNT_OF(parts)));
}

static void add_violation(rego_table *groups, likeness way, const review_finding *violation)
{
    uint64_t hash = hash_of(way, violation);
    void **slot = table_slot(groups, (rego_text){(const char *)&hash, sizeof hash});
    violation_group *group = *slot;
    /* A rule with no parent is akin to more than one with a parent is. */
    while (group && !(is_alike(way, group->first, violation) &&
                      !group->first->rule->owner->parent == !violation->rule->owner->parent))
        group = group->next;
    if (!group)
        group = *slot =
            arena_copy(groups->arena, &(violation_group){violation, .next = *slot}, 1, sizeof *group);
    group->actions |= violation->actions;
    if (violation->exemption && !group->first_exempt)
        group->first_exempt = violation;
}

verdict_digest plan_digest(rego_arena *arena, const review_verdict *verdict)
{
    verdict_digest digest = {.verdict = verdict};
    for (likeness way = 0; way < LIKENESS_COUNT; way++) {
        digest.groups[way].arena = arena;
        VECTOR_EACH(finding, &verdict->findings)
            if (!finding->is_error)
                add_violation(&digest.groups[way], way, finding);
    }
    return digest;
}

violation_fate plan_find_fate(const verdict_digest *digest, const review_finding *violation)
{
    unsigned actions = 0;
    const review_finding *exempt = NULL;
    for (likeness way = 0; way < LIKENESS_COUNT; way++) {
        uint64_t hash = hash_of(way, violation);
        const violation_group *group =
            table_get(&digest->groups[way], (rego_text){(const char *)&hash, sizeof hash});
        for (; group; group = group->next) {
            if (!is_alike(way, group->first, violation))
                continue;
            actions |= group->actions;
            if (group->first_exempt && (!exempt || group->first_exempt < exempt))
                exempt = group->first_exempt;
        }
    }
    return (violation_fate){actions ? action_gravest(actions) : 0, exempt ? exempt->exemption : NULL};
}
