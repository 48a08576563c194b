#include "engine/review/expand.h"

#include "engine/object/as_sent.h"
#include "engine/object/workloads.h"

/* The depth is Gatekeeper's. Expansions that branch could still multiply, so the total has a limit too. */
enum { DEPTH_LIMIT = 30, TARGET_LIMIT = 1000 };

typedef struct {
    const policy_set *set;
    rego_arena *arena;
    expansion_mode mode;
    mutation_options mutating;
    rego_text namespace_name;
    rego_text user;
    expansion_result result;
    size_t count;
} expander;

static rego_text child_name(rego_arena *arena, rego_text parent_name, rego_text kind)
{
    rego_buffer name = {.arena = arena};
    buffer_append(&name, parent_name);
    buffer_append_byte(&name, '-');
    buffer_append(&name, kind);
    return text_lower(arena, buffer_text(&name));
}

static rego_value stamp(const expander *state, rego_value object, group_version_kind type, rego_text name)
{
    rego_arena *arena = state->arena;
    rego_text api_version = type.version;
    if (type.group.length)
        api_version = text_of(
            arena_format(arena, "%.*s/%.*s", TEXT_ARGUMENTS(type.group), TEXT_ARGUMENTS(type.version)));
    rego_value metadata =
        value_with(arena, value_field(object, "metadata"), VALUE_TEXT("name"), value_string(name));
    metadata =
        value_with(arena, metadata, VALUE_TEXT("namespace"),
                   state->namespace_name.length ? value_string(state->namespace_name) : value_undefined());
    object = value_with(arena, object, VALUE_TEXT("apiVersion"), value_string(api_version));
    object = value_with(arena, object, VALUE_TEXT("kind"), value_string(type.kind));
    return value_with(arena, object, VALUE_TEXT("metadata"), metadata);
}

static review_target mutate(expander *state, review_target target)
{
    mutation_input input = {.object = target.object,
                            .namespace_name = state->namespace_name,
                            .user = target.creator ? text_of(target.creator) : state->user,
                            .is_generated = target.implied_by && !target.implied_by->is_implicit};
    mutation_result mutation = engine_mutate(state->set, state->arena, &input, &state->mutating);
    state->result.is_waiting |= mutation.is_waiting;
    if (mutation.is_waiting)
        target.error = "a question that a mutator asked has no answer";
    VECTOR_EACH(failure, &mutation.failures) {
        VECTOR_PUSH(state->arena, &state->result.failures, *failure);
        if (failure->denies)
            target.error = mutation_describe_failure(state->arena, failure);
    }
    target.object = mutation.object;
    return target;
}

/* A Deployment's Pods are owned and created through a ReplicaSet, and a CronJob's through a Job. */
static review_target as_created(expander *state, review_target child, rego_value parent)
{
    rego_arena *arena = state->arena;
    group_version_kind type = child.implied_by->generated;
    const workload_kind *workload =
        text_is(type.kind, "Pod") && !type.group.length ? workload_find(object_type(parent)) : NULL;
    rego_text uid = object_metadata(parent, "uid");
    rego_member fields[] = {
        {VALUE_TEXT("apiVersion"), value_string(value_text_at(parent, "apiVersion"))},
        {VALUE_TEXT("blockOwnerDeletion"), value_boolean(true)},
        {VALUE_TEXT("controller"), value_boolean(true)},
        {VALUE_TEXT("kind"),
         value_string(workload ? text_of(workload->owner_kind) : value_text_at(parent, "kind"))},
        {VALUE_TEXT("name"), value_string(object_metadata(parent, "name"))},
        {VALUE_TEXT("uid"), value_string(uid.length ? uid : TEXT(UNKNOWN_UID))},
    };
    rego_value *owner = ARENA_NEW(arena, rego_value);
    *owner =
        value_sorted_object(arena_copy(arena, fields, COUNT_OF(fields), sizeof *fields), COUNT_OF(fields));
    child.object = object_with(arena, child.object, "metadata.ownerReferences", value_array(owner, 1));
    if (workload)
        child.creator = arena_format(arena, "system:serviceaccount:kube-system:%s", workload->creator);
    if (policy_set_kind(state->set, type.kind)->mutators.count) {
        child.object = object_as_decoded(arena, child.object);
        child = mutate(state, child);
    }
    child.object = object_as_sent(arena, child.object);
    return child;
}

static review_target generate(expander *state, review_target parent, const policy_expansion *expansion,
                              bool is_too_much)
{
    rego_text parent_name = object_metadata(parent.object, "name");
    rego_value source = value_at(parent.object, expansion->source);
    review_target child = {.implied_by = expansion, .error = parent.error};
    if (!child.error && is_too_much)
        child.error = arena_format(state->arena, "expansion goes beyond %d levels or %d objects", DEPTH_LIMIT,
                                   TARGET_LIMIT);
    if (!child.error && source.kind != VALUE_OBJECT)
        child.error = arena_format(state->arena, "could not find source field \"%s\" in resource %.*s",
                                   expansion->source, TEXT_ARGUMENTS(parent_name));
    child.object = stamp(state, child.error ? value_undefined() : source, expansion->generated,
                         child_name(state->arena, parent_name, expansion->generated.kind));
    if (child.error)
        return child;
    return state->mode == EXPAND_AS_WRITTEN ? mutate(state, child) : as_created(state, child, parent.object);
}

/* A shell is expanded too, so that its error reaches the rules on whatever it would have implied. */
static void expand(expander *state, review_target parent, group_version_kind type, unsigned depth)
{
    const policy_expansion *workload =
        state->mode == EXPAND_WITH_WORKLOADS ? policy_set_workload(state->set, type) : NULL;
    if (workload && value_at(parent.object, workload->source).kind == VALUE_OBJECT)
        VECTOR_PUSH(state->arena, &state->result.targets, generate(state, parent, workload, false));
    VECTOR_EACH(expansion, &state->set->parts.expansions) {
        if (!expansion_applies(*expansion, type))
            continue;
        bool is_too_much = depth >= DEPTH_LIMIT || ++state->count > TARGET_LIMIT;
        review_target child = generate(state, parent, *expansion, is_too_much);
        VECTOR_PUSH(state->arena, &state->result.targets, child);
        if (!is_too_much)
            expand(state, child, (*expansion)->generated, depth + 1);
    }
}

expansion_result review_expand(const policy_set *set, rego_arena *arena, const review_subject *subject,
                               expansion_mode mode, mutation_options mutating)
{
    mutating.ignores_config = mode == EXPAND_AS_WRITTEN;
    expander state = {set,
                      arena,
                      mode,
                      mutating,
                      subject->namespace_name,
                      .user = value_text_at(subject->review, "userInfo.username")};
    review_target parent = {.object = subject->object};
    if (!value_is_defined(parent.object))
        return state.result;
    if (mode == EXPAND_AS_WRITTEN && policy_set_kind(set, subject->type.kind)->expands)
        parent = mutate(&state, parent);
    expand(&state, parent, subject->type, 0);
    return state.result;
}
