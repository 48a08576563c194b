/* engine/policy/action.h: what follows from a violation, and the points at which rules are enforced. */
#ifndef ENGINE_POLICY_ACTION_H
#define ENGINE_POLICY_ACTION_H
#include "rego/runtime.h"

/* Bits, since a rule may take several actions at one point. No set of them holds ACTION_SCOPED: that is what
 * a rule states when its actions differ from point to point. */
typedef enum { ACTION_DENY = 1, ACTION_DRYRUN = 2, ACTION_WARN = 4, ACTION_SCOPED = 8 } policy_action;

/* "deny", "dryrun", "warn" and "scoped": in the order of the bits, and ending in NULL. */
extern const char *const action_names[];

/* The name of the lowest bit, and back. action_parse() gives 0 for any other text. */
const char *action_name(unsigned action);
policy_action action_parse(rego_text name);

/* Declares `action` as each bit of the set in turn. */
#define ACTION_EACH(action, actions)                                                            \
    for (unsigned action##_rest = (actions), action; (action = action##_rest & -action##_rest); \
         action##_rest ^= action)

/* What matters most of these actions: deny, then warn, then dryrun. */
policy_action action_gravest(unsigned actions);

/* Gatekeeper's order, which is by name. */
int action_compare(policy_action left, policy_action right);

typedef enum {
    POINT_WEBHOOK,
    POINT_AUDIT,
    POINT_GATOR,
    POINT_VAP,
    POINT_ADMISSION, /* All that a request meets: the webhook, and what the API server enforces itself. */
    POINT_COUNT
} enforcement_point;

static inline bool point_is_admission(enforcement_point point)
{
    return point == POINT_WEBHOOK || point == POINT_ADMISSION;
}

/* "validation.gatekeeper.sh" and so on, in that order, with "*" for the last; then NULL. */
extern const char *const enforcement_point_names[];
#endif
