#include "engine/rollout/probe_run.h"

static const probe_outcome refusals[] = {
    [ANSWER_INVALID] = PROBE_INVALID,
    [ANSWER_FORBIDDEN] = PROBE_FORBIDDEN,
    [ANSWER_WEBHOOK] = PROBE_OTHER_WEBHOOK,
    [ANSWER_ADMISSION] = PROBE_OTHER_ADMISSION,
    [ANSWER_NONE] = PROBE_ERROR,
};

static probe_outcome judge_good(const policy_probe *probe, const dry_run_answer *answer)
{
    if (answer->kind != ANSWER_DENIED)
        return answer->kind == ANSWER_ADMITTED ? PROBE_PASSED : refusals[answer->kind];
    probe_outcome outcome = PROBE_ERROR;
    VECTOR_EACH(remark, &answer->remarks) {
        if (remark->action != ACTION_DENY || remark->is_error)
            continue;
        VECTOR_EACH(defect, &probe->defects)
            if (probe_names(defect, remark))
                return PROBE_DENIED;
        outcome = PROBE_OTHER_CONSTRAINT;
    }
    return outcome;
}

static probe_outcome judge_defect(rego_arena *arena, const probe_defect *defect, const dry_run_answer *answer)
{
    if (answer->kind != ANSWER_ADMITTED && answer->kind != ANSWER_DENIED)
        return refusals[answer->kind];
    probe_outcome outcome = answer->kind == ANSWER_ADMITTED ? PROBE_ADMITTED : PROBE_OTHER_CONSTRAINT;
    VECTOR_EACH(remark, &answer->remarks) {
        if (!probe_names(defect, remark))
            continue;
        if (remark->is_error)
            outcome = PROBE_ERROR;
        else if (remark->action != ACTION_DENY)
            continue;
        else if (!defect->pattern || pattern_matches(arena, defect->pattern, remark->message))
            return PROBE_PASSED;
        else if (outcome != PROBE_ERROR)
            outcome = PROBE_WRONG_MESSAGE;
    }
    return outcome;
}

static const char *describe_missing(const dry_run_target *target, rego_arena *arena,
                                    const probe_defect *defect)
{
    text_suggestion suggestion = {.wanted = probe_shown_name(defect)};
    VECTOR_EACH(rule, &target->set->parts.rules) {
        const char *name = (*rule)->name;
        if (text_is(defect->constraint_name, name))
            return arena_format(arena, "%s is of kind %s, not %.*s", name, (*rule)->kind,
                                TEXT_ARGUMENTS(defect->constraint_kind));
        text_suggest(&suggestion, text_of(name));
    }
    bool near = suggestion.best.length > 0;
    return arena_format(arena, "%s no constraint %.*s%s%.*s%s",
                        target->client ? "the cluster has" : "the policies have",
                        TEXT_ARGUMENTS(suggestion.wanted), near ? "; did you mean " : "",
                        TEXT_ARGUMENTS(suggestion.best), near ? "?" : "");
}

static const policy_rule *find_rule(const policy_set *set, const probe_defect *defect)
{
    VECTOR_EACH(rule, &set->parts.rules)
        if (probe_names_rule(defect, *rule))
            return *rule;
    return NULL;
}

/* Of a policy's several rules, the one that has most to say of the object. */
static const policy_rule *find_nearest_rule(const dry_run_target *target, rego_arena *arena,
                                            const probe_defect *defect)
{
    const policy_rule *nearest = find_rule(target->set, defect);
    outcome_kind gravest = OUTCOME_NOT_MATCHED;
    VECTOR_EACH(rule, &target->set->parts.rules) {
        if (!(*rule)->owner->kind->is_kyvernos || !probe_names_rule(defect, *rule))
            continue;
        review_verdict verdict =
            dry_run_review(target, arena, defect->object, (review_options){.only = *rule});
        VECTOR_EACH(outcome, &verdict.outcomes)
            if (outcome->kind > gravest) {
                gravest = outcome->kind;
                nearest = *rule;
            }
    }
    return nearest;
}

/* Why the named constraint did not deny. */
static const char *find_hint(const dry_run_target *target, rego_arena *arena, const probe_defect *defect)
{
    const policy_rule *rule = find_nearest_rule(target, arena, defect);
    if (!rule)
        return describe_missing(target, arena, defect);
    const char *name = rule->name;
    unsigned actions = rule->actions[POINT_ADMISSION];
    if (!(actions & ACTION_DENY))
        return arena_format(arena, "%s does not deny: its action at the webhook is %s", name,
                            actions ? action_name(actions) : "none");
    review_verdict verdict =
        dry_run_review(target, arena, defect->object, (review_options){.only = rule, .every_rule = true});
    if (verdict.excluded)
        return "the Config excludes this namespace";
    VECTOR_EACH(finding, &verdict.findings)
        if (!finding->is_error && !(finding->actions & ACTION_DENY) && rule->owner->kind->is_kyvernos)
            return arena_format(arena, "%s does not deny: its action in this namespace is %s", name,
                                action_name(finding->actions));
    if (verdict.findings.count > verdict.error_count)
        return arena_format(arena, "as it is stored, %s denies this: %s", name,
                            rule_is_native(rule) ? "the API server has not loaded it"
                                                 : "the webhook is not called, or has not loaded it");
    if (verdict.error_count || !verdict.outcomes.count)
        return NULL;
    VECTOR_EACH(outcome, &verdict.outcomes)
        if (outcome->kind == OUTCOME_PASSED)
            return arena_format(arena, "%s matches this object, and finds nothing wrong with it", name);
    if (verdict.outcomes.items[0].match == MISS_IN_RULE)
        return arena_format(arena, "%s does not match this object: %s", name,
                            verdict.outcomes.items[0].skip_reason);
    return arena_format(arena, "%s does not match this object, because of its `%s`", name,
                        match_result_name(verdict.outcomes.items[0].match));
}

/* A cluster's denial gives no kind, so there a namesake could answer for a constraint that is gone. */
static bool is_impostor(const dry_run_target *target, const probe_defect *defect)
{
    if (!target->client || !target->set || find_rule(target->set, defect))
        return false;
    rego_text name = defect->constraint_name;
    return find_rule(target->set, &(probe_defect){.constraint_name = name, .constraint = name}) != NULL;
}

/* A ValidatingAdmissionPolicy that the probe does not name is just a part of the API server. Only such
 * a policy's denial has a message beside its remarks. */
static void place_native_denial(probe_check *check)
{
    dry_run_answer *answer = &check->answer;
    if (answer->kind != ANSWER_DENIED || !answer->message.length)
        return;
    if (check->outcome != PROBE_OTHER_CONSTRAINT) {
        answer->who = answer->message = TEXT("");
        return;
    }
    answer->kind = ANSWER_ADMISSION;
    answer->remarks.count--;
    check->outcome = refusals[ANSWER_ADMISSION];
}

static probe_check check_defect(const dry_run_target *target, rego_arena *arena, const probe_defect *defect)
{
    probe_check check = {.defect = defect, .answer = dry_run_create(target, arena, defect->object)};
    check.outcome = judge_defect(arena, defect, &check.answer);
    place_native_denial(&check);
    if (check.outcome == PROBE_PASSED && is_impostor(target, defect))
        check.outcome = PROBE_OTHER_CONSTRAINT;
    if (target->set && (check.outcome == PROBE_ADMITTED || check.outcome == PROBE_OTHER_CONSTRAINT))
        check.hint = find_hint(target, arena, defect);
    return check;
}

void probe_run_add(probe_run *run, rego_arena *arena, const policy_probe *probe)
{
    probe_check good = {.answer = dry_run_create(run->target, arena, probe->object)};
    good.outcome = judge_good(probe, &good.answer);
    place_native_denial(&good);
    probe_result result = {.probe = probe};
    VECTOR_PUSH(arena, &result.checks, good);
    VECTOR_EACH(defect, &probe->defects)
        VECTOR_PUSH(arena, &result.checks,
                    good.outcome == PROBE_PASSED ? check_defect(run->target, arena, defect)
                                                 : (probe_check){.defect = defect, .outcome = PROBE_SKIPPED});
    VECTOR_EACH(check, &result.checks)
        run->counts[check->outcome]++;
    VECTOR_PUSH(arena, &run->results, result);
}
