/* engine/rollout/request_states.h: the last state of each object in an audit log, which is the old object of
 * the next request for it. Only what the policies read is kept, and only of the kinds that they match. It
 * belongs to one thread. */
#ifndef ENGINE_ROLLOUT_REQUEST_STATES_H
#define ENGINE_ROLLOUT_REQUEST_STATES_H
#include "engine/policy/set.h"

typedef struct request_states request_states;

/* It borrows the sets, and ends with the arena. */
request_states *states_new(rego_arena *arena, const policy_set *const *sets, size_t set_count);

/* Where an object is stored. The namespace is empty for a Namespace. */
typedef struct {
    rego_text group;
    rego_text resource;
    rego_text namespace_name;
    rego_text name;
} object_address;

/* What would be kept of the object, in `arena`. Two of these compare as the whole objects would, where it is
 * asked whether an update only winds down. */
rego_value states_cut(request_states *states, rego_arena *arena, rego_value object);

/* A copy in `arena`, or undefined. */
rego_value states_get(request_states *states, rego_arena *arena, object_address address);

/* Takes a whole object, unless a later version of it is known. One whose deletion is over is forgotten. */
void states_put(request_states *states, object_address address, rego_value object);

/* Takes what states_get() gave, with changes. */
void states_put_cut(request_states *states, object_address address, rego_value cut);
void states_forget(request_states *states, object_address address);

/* False if the two objects show that `old` was not the state just before `new`. */
bool state_may_precede(rego_value old, rego_value new);
#endif
