/* engine/review/call.h: one turn of one rule: all that its language sees, and all that it may do.
 *
 * A rule passes unless it says otherwise. What it allocates from the arena ends with the call. */
#ifndef ENGINE_REVIEW_CALL_H
#define ENGINE_REVIEW_CALL_H
#include "engine/review/review.h"

struct rule_call {
    const policy_rule *rule;
    rego_arena *arena;
    budget_limits limits; /* For the language's budget_run(). */

    /* The AdmissionRequest for the target, in the shape of Gatekeeper's input.review. A Secret's values are
     * marked in it, and `secrets` (which may be NULL) tracks what is made of them. */
    rego_value request;
    rego_secrets *secrets;

    rego_text plural; /* Of the object's kind, if the request lacks it. May be empty. */

    /* Whoever looks into either calls rule_read_inventory(). */
    const review_inventory *inventory;
    rego_value data;

    void *shared;               /* From the language's `share`. */
    const given_context *given; /* May be NULL. */
    bool is_observed;
    bool wants_remarks;
};

/* The message is a string, and the details may be undefined. It allocates, so call it under a budget. */
void rule_violate(rule_call *call, rego_value message, rego_value details);

/* The same, except that it is not merged with an equal one that has another ordinal. */
void rule_violate_apart(rule_call *call, rego_value message, rego_value details, size_t ordinal);

/* This turn's violations deny, whatever the rule's actions. */
void rule_deny(rule_call *call);

/* One of this turn's violations stands for an error, so no exemption covers them. */
void rule_blame_error(rule_call *call);

/* This turn's findings have these actions in place of the rule's, which deny. */
void rule_soften(rule_call *call, policy_action action);

/* For a call that `wants_remarks`: what its dialect's reports say of the outcome, whatever that is. It is
 * masked and copied, so call it under a budget. */
void rule_remark(rule_call *call, rego_value remarks);

/* The rule does not match after all, for a reason that its scope cannot state. `why` lives as long as the
 * rule. */
void rule_miss(rule_call *call, const char *why);

/* Notes a failure that changes no outcome, so that it can be counted and named. */
void rule_note_lapse(rule_call *call, rule_lapse lapse);

typedef struct {
    rego_location place; /* Its file may be NULL, and otherwise lives as long as the rule. */
    const char *code;    /* Likewise. */
    const char *cause;   /* Masked. It is copied. */
    budget_status overspent;
} rule_error;

/* The rule cannot be decided, though any violations that it gives still count. The first error stands. */
void rule_fail(rule_call *call, rule_error error);

/* Runs what follows an evaluation, under half of the call's limits. The rule fails if that overspends. */
void rule_finish(rule_call *call, void (*work)(void *context), void *context);

/* Notes that the outcome depends on the inventory. False, after failing the rule, if that is incomplete. */
MUST_USE bool rule_read_inventory(rule_call *call);

/* A rego_index over the inventory, whose context is the call. A turn that may have used it, and has read
 * nothing else of the inventory, ends with the second, which is otherwise as rule_read_inventory(). */
rego_index rule_look_up;
MUST_USE bool rule_end_lookups(rule_call *call);

/* Asks for something from outside. If there is no answer yet, the result has an error and this turn is void:
 * the rule may go on, to ask its other questions, and runs again once they have been fetched. */
review_answer rule_ask(rule_call *call, review_question question);

/* The time by which exemptions and exceptions end, in seconds since 1970. */
int64_t rule_now(const rule_call *call);

bool rule_can_ask(const rule_call *call, question_kind kind);

/* The Namespace of the object: undefined if it is in none, or if there is no cluster to have one. False,
 * after failing the rule, if it cannot be found. */
MUST_USE bool rule_namespace(rule_call *call, rego_value *found);

/* For a call that `is_observed`. */
void rule_show_input(rule_call *call, rego_value input);
void rule_observe(rule_call *call, const rego_event *event);

/* Where a rule that is not in Rego let the object go: a span, or else `words` of the policy's own.
 * `absent_key` may be empty. Observers get a REGO_EVENT_REASON that has these as its `value` and `key`. */
static inline void rule_observe_stop(rule_call *call, rego_span span, rego_text words, rego_text absent_key)
{
    rule_observe(call, &(rego_event){.kind = REGO_EVENT_REASON,
                                     .span = span,
                                     .text = TEXT(""),
                                     .key = value_string(absent_key),
                                     .value = value_string(words)});
}
#endif
