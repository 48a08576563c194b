#include "engine/rollout/request_states.h"

#include "engine/audit/targets.h"
#include "engine/review/winding.h"

#include <stdlib.h>

/* The member that stands for all that was cut away. No rule reads it, or nothing would have been cut. */
#define DIGEST_KEY "portcullis/unread"

typedef struct {
    const rego_paths *paths;
    bool is_kept;
} kind_plan;

struct request_states {
    rego_arena *arena;
    const policy_set *const *sets;
    size_t set_count;
    rego_table plans;   /* By apiVersion and kind. */
    rego_table objects; /* On the heap. Each is a block that starts with its rego_value. */
    rego_buffer key;
};

static void free_objects(void *context)
{
    request_states *states = context;
    TABLE_EACH(entry, &states->objects)
        free(entry->value);
    table_free(&states->objects);
}

request_states *states_new(rego_arena *arena, const policy_set *const *sets, size_t set_count)
{
    request_states *states = ARENA_NEW(arena, request_states);
    *states = (request_states){arena, sets, set_count, .plans.arena = arena, .key.arena = arena};
    return *arena_defer(arena, free_objects) = states;
}

static rego_text make_key(request_states *states, const rego_text *parts, size_t count)
{
    states->key.length = 0;
    for (size_t i = 0; i < count; i++) {
        buffer_append(&states->key, parts[i]);
        buffer_append_byte(&states->key, '/');
    }
    return buffer_text(&states->key);
}

static rego_text key_of(request_states *states, object_address address)
{
    const rego_text parts[] = {address.group, address.resource, address.namespace_name, address.name};
    return make_key(states, parts, COUNT_OF(parts));
}

static kind_plan plan_kind(const request_states *states, group_version_kind type)
{
    rego_arena *arena = states->arena;
    if (type_is_namespace(type)) /* It may be gone by now, and rules read it beside other objects. */
        return (kind_plan){&paths_everything, true};
    kind_plan plan = {0};
    /* A Scale's old object is made from its workload. */
    const group_version_kind scale = {TEXT("autoscaling"), TEXT("v1"), TEXT("Scale")};
    bool scales = text_is(type.group, "apps") || text_is(type.kind, "ReplicationController");
    rego_paths *paths = winding_paths(arena, NULL, type);
    for (const char *const *path = WORDS("metadata.resourceVersion", "metadata.generation"); *path; path++)
        paths = paths_add(arena, paths, *path);
    for (size_t i = 0; i < states->set_count; i++) {
        const policy_set *set = states->sets[i];
        const rego_paths *request =
            paths_member(policy_set_kind(set, type.kind)->admission_paths, TEXT("request"));
        paths = target_paths(arena, paths, set, type.kind);
        paths = paths_merge(arena, paths, paths_member(request, TEXT("object")));
        paths = paths_merge(arena, paths, paths_member(request, TEXT("oldObject")));
        plan.is_kept |= targets_include_type(set, POINT_ADMISSION, type) ||
                        (scales && targets_include_type(set, POINT_ADMISSION, scale));
    }
    plan.paths = paths->each ? &paths_everything : paths;
    return plan;
}

static const kind_plan *plan_for(request_states *states, rego_value object)
{
    const rego_text parts[] = {value_text_at(object, "apiVersion"), value_text_at(object, "kind")};
    void **slot = table_slot(&states->plans, make_key(states, parts, COUNT_OF(parts)));
    if (!*slot) {
        kind_plan plan = plan_kind(states, object_type(object));
        *slot = arena_copy(states->arena, &plan, 1, sizeof plan);
    }
    return *slot;
}

rego_value states_cut(request_states *states, rego_arena *arena, rego_value object)
{
    const kind_plan *plan = plan_for(states, object);
    if (plan->paths->whole || !plan->is_kept)
        return object;
    uint64_t digest = text_hash(json_encode(arena, winding_rest(arena, object)));
    return value_with(arena, paths_project(arena, plan->paths, object), VALUE_TEXT(DIGEST_KEY),
                      value_integer((int64_t)(digest >> 1)));
}

rego_value states_get(request_states *states, rego_arena *arena, object_address address)
{
    const rego_value *kept = table_get(&states->objects, key_of(states, address));
    return kept ? value_copy(arena, *kept) : value_undefined();
}

void states_forget(request_states *states, object_address address)
{
    free(table_remove(&states->objects, key_of(states, address)));
}

/* An API server's are whole numbers. One that is absent is neither older nor newer. */
static bool is_older(rego_value left, rego_value right)
{
    rego_text first = object_metadata(left, "resourceVersion");
    rego_text second = object_metadata(right, "resourceVersion");
    if (!first.length || !second.length)
        return false;
    return first.length != second.length ? first.length < second.length : text_compare(first, second) < 0;
}

void states_put_cut(request_states *states, object_address address, rego_value cut)
{
    void **slot = table_slot(&states->objects, key_of(states, address));
    if (*slot && is_older(cut, *(const rego_value *)*slot))
        return;
    packing_size size = {0};
    packing_measure(cut, &size);
    rego_value *block = heap_allocate(1, sizeof *block + size.arrays + size.bytes);
    packing_cursor cursor = packing_start(block + 1, size);
    *block = packing_copy(cut, &cursor);
    free(*slot);
    *slot = block;
}

static bool is_gone(rego_value object)
{
    return object_metadata(object, "deletionTimestamp").length &&
           object_field_is_empty(value_at(object, "metadata.deletionGracePeriodSeconds")) &&
           object_field_is_empty(value_at(object, "metadata.finalizers")) &&
           object_field_is_empty(value_at(object, "spec.finalizers"));
}

void states_put(request_states *states, object_address address, rego_value object)
{
    SCRATCH_ARENA(scratch);
    if (is_gone(object) || !plan_for(states, object)->is_kept)
        states_forget(states, address);
    else
        states_put_cut(states, address, states_cut(states, scratch, object));
}

bool state_may_precede(rego_value old, rego_value new)
{
    rego_text old_uid = object_metadata(old, "uid"), new_uid = object_metadata(new, "uid");
    rego_value before = value_at(old, "metadata.generation"), after = value_at(new, "metadata.generation");
    bool skips_generation = before.kind == VALUE_NUMBER && after.kind == VALUE_NUMBER && !before.is_literal &&
                            !after.is_literal && after.integer > 0 && after.integer - 1 > before.integer;
    return value_is_defined(old) && !skips_generation && !is_older(new, old) &&
           (!old_uid.length || !new_uid.length || text_equal(old_uid, new_uid));
}
