#include "webhook/controller/view.h"

#include <stdlib.h>

static void destroy_view(published_version *version)
{
    arena_free(&((cluster_view *)version)->arena);
    free(version);
}

cluster_view *view_new(void)
{
    cluster_view *view = heap_allocate(1, sizeof *view);
    view->version.destroy = destroy_view;
    view->pods.arena = &view->arena;
    return view;
}

static void destroy_survey(published_version *version)
{
    arena_free(&((cluster_survey *)version)->arena);
    free(version);
}

cluster_survey *survey_new(void)
{
    cluster_survey *survey = heap_allocate(1, sizeof *survey);
    survey->version.destroy = destroy_survey;
    return survey;
}

static void release_version(void *version)
{
    published_release(version);
}

published_version *version_hold(rego_arena *arena, published_slot *slot)
{
    void **held = arena_defer(arena, release_version);
    return *held = published_hold(slot);
}

const void *policy_hold(rego_arena *arena, const void *resource)
{
    *policy_slot(arena) = (void *)resource;
    policy_retain(resource);
    return resource;
}

const policy_set *policy_set_hold(rego_arena *arena, const policy_set *set)
{
    *policy_set_slot(arena) = (void *)set;
    policy_set_retain(set);
    return set;
}

bool record_is_enforced(const policy_record *constraint)
{
    const policy_constraint *loaded = constraint->loaded;
    return !loaded->broken && !constraint->gap &&
           (loaded->actions[POINT_WEBHOOK] || loaded->actions[POINT_AUDIT]);
}
