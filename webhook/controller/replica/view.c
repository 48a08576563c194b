#include "webhook/controller/replica/view.h"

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
    view->pods.names.arena = view->generated_policies.arena = view->generated_bindings.arena = &view->arena;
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

const policy_rule *record_rule(const policy_record *record)
{
    return record->kind == &constraint_kind ? &((const policy_constraint *)record->loaded)->rule : NULL;
}

rule_span record_rules(const policy_record *record)
{
    const kyverno_policy *policy = record->loaded ? kyverno_policy_of(record->loaded) : NULL;
    return policy ? (rule_span){policy->rules.items, policy->rules.count}
                  : (rule_span){record_rule(record), record_rule(record) != NULL};
}

const policy_mutator *record_mutator(const policy_record *record)
{
    return record->kind->is_mutator ? (const policy_mutator *)record->loaded : NULL;
}

bool record_is_enforced(const policy_record *record)
{
    return record->loaded && !record->loaded->broken && !record->gap && !record->lapse.kind;
}

void record_add_as_owner(cJSON *metadata, const policy_record *record)
{
    cJSON *owner = compose_object(compose_array(metadata, "ownerReferences"), NULL);
    compose_value(owner, "apiVersion", value_field(record->object->value, "apiVersion"));
    compose_value(owner, "kind", value_field(record->object->value, "kind"));
    compose_text(owner, "name", record->object->name);
    compose_text(owner, "uid", record->object->uid);
    compose_boolean(owner, "controller", true);
}

rego_value record_entry_of(const policy_record *record, rego_text replica_name)
{
    rego_value entries = value_at(record->object->value, "status.byPod");
    for (size_t i = 0; i < value_count(entries); i++)
        if (text_equal(value_text_at(value_item_at(entries, i), "id"), replica_name))
            return value_item_at(entries, i);
    return value_undefined();
}

bool record_is_described_by(const policy_record *record, rego_value entry)
{
    return value_equal(value_field(entry, "observedGeneration"),
                       value_at(record->object->value, "metadata.generation"));
}

bool record_is_vouched_for(const policy_record *record)
{
    rego_value entries = value_at(record->object->value, "status.byPod");
    for (size_t i = 0; i < value_count(entries); i++)
        if (value_is_true(value_field(value_item_at(entries, i), "enforced")) &&
            record_is_described_by(record, value_item_at(entries, i)))
            return true;
    return false;
}
