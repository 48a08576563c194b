/* What a plan keeps of the requests in a log, which is counts and a few examples. */
#include "engine/rollout/plan_private.h"

#include <stdlib.h>

/* The requests that have one effect, by one user on one workload under one rule. */
typedef struct {
    size_t count;
    size_t latest; /* The serial of the last that was counted. */
} request_group;

static const char *operation_of(const logged_request *request)
{
    return operation_names[__builtin_ctz(request->operation)];
}

static rego_text join_key(rego_arena *arena, const rego_text *parts, size_t count)
{
    rego_buffer key = {.arena = arena};
    for (size_t i = 0; i < count; i++) {
        buffer_format(&key, "%zu ", parts[i].length);
        buffer_append(&key, parts[i]);
    }
    return buffer_text(&key);
}

static request_group *find_group(planning *state, const comparison *compared, plan_effect effect,
                                 const plan_change *change)
{
    const logged_request *request = compared->request;
    const rego_text parts[] = {text_of(arena_format(compared->scratch, "%d", effect)),
                               text_of(change->kind),
                               text_of(change->name),
                               change->namespace_name,
                               change->workload_kind,
                               change->workload_name,
                               request->user,
                               text_of(operation_of(request)),
                               request->subresource};
    void **slot = table_slot(&state->request_groups, join_key(compared->scratch, parts, COUNT_OF(parts)));
    if (!*slot)
        *slot = ARENA_NEW(state->arena, request_group);
    return *slot;
}

static void count_denial(planning *state, rego_text user)
{
    void **slot = table_slot(&state->requesters, user);
    if (!*slot)
        *slot = ARENA_NEW(state->arena, size_t);
    ++*(size_t *)*slot;
}

bool plan_count_request(comparison *compared, plan_effect effect, plan_change *change)
{
    planning *state = compared->state;
    const logged_request *request = compared->request;
    if (effect == PLAN_DENIED && !(compared->effects & (1U << effect)))
        count_denial(state, request->user);
    if (!compared->serial)
        compared->serial = ++state->request_count;
    request_group *group = find_group(state, compared, effect, change);
    group->count += group->latest != compared->serial;
    group->latest = compared->serial;
    if (group->count > PLAN_EXAMPLES)
        return false;
    rego_arena *arena = state->arena;
    plan_request kept = {.id = text_copy(arena, request->id),
                         .time = text_copy(arena, request->time),
                         .user = text_copy(arena, request->user),
                         .impersonator = text_copy(arena, request->impersonator),
                         .operation = operation_of(request),
                         .subresource = text_copy(arena, request->subresource),
                         .status = request->status,
                         .is_dry_run = request->is_dry_run,
                         .alike_count = &group->count};
    change->request = arena_copy(arena, &kept, 1, sizeof kept);
    return true;
}

void plan_note_obstacle(planning *state, plan_replay *replay, const logged_request *request,
                        const char *cause)
{
    const object_address *address = &request->address;
    const char *what =
        arena_format(request->scratch, "%s %.*s%s%.*s%s%.*s", operation_of(request),
                     TEXT_ARGUMENTS(address->resource.length ? address->resource : request->type.kind),
                     address->group.length ? "." : "", TEXT_ARGUMENTS(address->group),
                     request->subresource.length ? "/" : "", TEXT_ARGUMENTS(request->subresource));
    const rego_text parts[] = {text_of(what), text_of(cause)};
    void **slot = table_slot(&state->obstacles, join_key(request->scratch, parts, COUNT_OF(parts)));
    if (!*slot) {
        plan_obstacle first = {text_to_string(state->arena, text_of(what)), cause,
                               .first = document_location(request->document)};
        first.first.file = text_to_string(state->arena, text_of(first.first.file));
        *slot = arena_copy(state->arena, &first, 1, sizeof first);
    }
    ((plan_obstacle *)*slot)->count++;
    replay->unreplayable_count++;
}

static int compare_requesters(const void *left_item, const void *right_item)
{
    const plan_requester *left = left_item;
    const plan_requester *right = right_item;
    int order = (left->count < right->count) - (left->count > right->count);
    return order ? order : text_compare(left->user, right->user);
}

static int compare_obstacles(const void *left_item, const void *right_item)
{
    const plan_obstacle *left = left_item;
    const plan_obstacle *right = right_item;
    int order = strcmp(left->requests, right->requests);
    return order ? order : strcmp(left->cause, right->cause);
}

void plan_gather_requests(const planning *state, plan_replay *replay)
{
    TABLE_EACH(entry, &state->requesters)
        VECTOR_PUSH(state->arena, &replay->denied, {entry->key, *(const size_t *)entry->value});
    if (replay->denied.count)
        qsort(replay->denied.items, replay->denied.count, sizeof *replay->denied.items, compare_requesters);
    TABLE_EACH(entry, &state->obstacles)
        VECTOR_PUSH(state->arena, &replay->obstacles, *(const plan_obstacle *)entry->value);
    size_t unanswered = replay->passed_over.unanswered;
    if (unanswered)
        VECTOR_PUSH(state->arena, &replay->obstacles,
                    {"any write", "the log has only its RequestReceived stage", .count = unanswered});
    replay->unreplayable_count += unanswered;
    if (replay->obstacles.count)
        qsort(replay->obstacles.items, replay->obstacles.count, sizeof *replay->obstacles.items,
              compare_obstacles);
}
