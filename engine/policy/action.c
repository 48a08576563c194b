#include "engine/policy/action.h"

const char *const action_names[] = {"deny", "dryrun", "warn", "scoped", NULL};
const char *const enforcement_point_names[] = {
    "validation.gatekeeper.sh", "audit.gatekeeper.sh", "gator.gatekeeper.sh", "vap.k8s.io", "*", NULL};

const char *action_name(unsigned action)
{
    assert(action < 2 * ACTION_SCOPED);
    return action ? action_names[__builtin_ctz(action)] : "";
}

policy_action action_parse(rego_text name)
{
    int index = words_find(action_names, name);
    return index < 0 ? 0 : 1U << index;
}

policy_action action_gravest(unsigned actions)
{
    if (actions & ACTION_DENY)
        return ACTION_DENY;
    return actions & ACTION_WARN ? ACTION_WARN : ACTION_DRYRUN;
}

int action_compare(policy_action left, policy_action right)
{
    return left == right ? 0 : strcmp(action_name(left), action_name(right));
}
