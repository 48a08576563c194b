#include "webhook/controller/policies/kyverno_status.h"

enum { MESSAGE_LIMIT = 4096 };

#define LOADED_PREFIX "loaded.portcullis/"

typedef struct {
    rego_arena *arena;
    const policy_record *record;
    bool is_validating;
    rego_text main_type;
    rego_value conditions; /* As stored. */
} status_draft;

static rego_text loaded_type(const status_draft *draft, rego_text replica_name)
{
    return text_of(arena_format(draft->arena, LOADED_PREFIX "%.*s", TEXT_ARGUMENTS(replica_name)));
}

static rego_value stored_condition(const status_draft *draft, rego_text type)
{
    for (size_t i = 0; i < value_count(draft->conditions); i++)
        if (text_equal(value_text_at(value_item_at(draft->conditions, i), "type"), type))
            return value_item_at(draft->conditions, i);
    return value_undefined();
}

/* Of the stored generation. */
static bool holds(const status_draft *draft, rego_text type)
{
    rego_value condition = stored_condition(draft, type);
    return value_is_text(value_field(condition, "status"), "True") &&
           record_is_described_by(draft->record, condition);
}

/* It is true unless there is a `fault`. */
static rego_value make_condition(const status_draft *draft, rego_text type, const char *fault)
{
    const char *status = fault ? "False" : "True";
    cJSON *condition = compose_document(draft->arena);
    compose_text(condition, "type", type);
    compose_string(condition, "status", status);
    compose_string(condition, "reason", fault ? "Failed" : "Succeeded");
    const char *message = fault ? arena_format(draft->arena, "Not Ready: %s", fault) : "Ready";
    compose_text(condition, "message", utf8_truncate(text_of(message), MESSAGE_LIMIT));
    compose_value(condition, "observedGeneration",
                  value_at(draft->record->object->value, "metadata.generation"));
    rego_value stored = stored_condition(draft, type), since = value_field(stored, "lastTransitionTime");
    if (value_is_text(value_field(stored, "status"), status) && since.kind == VALUE_STRING)
        compose_value(condition, "lastTransitionTime", since);
    else
        compose_now(condition, "lastTransitionTime", 0);
    return compose_to_value(draft->arena, condition);
}

static const char *find_own_fault(const status_draft *draft)
{
    const policy_record *record = draft->record;
    if (record->error && record->loaded)
        return arena_format(draft->arena, "the last good version stays in force: %s", record->error);
    return record->error ? record->error : record->gap ? record->gap : record->lapse.cause;
}

/* Once it is Ready, every replica had loaded that version; one that starts later lists it before it
 * serves. */
static const char *find_laggard(const status_draft *draft, const controller_replica *replica,
                                const cluster_view *view)
{
    VECTOR_EACH(name, &view->pods.admitting)
        if (!text_is(*name, replica->name) && !holds(draft, draft->main_type) &&
            !holds(draft, loaded_type(draft, *name)))
            return arena_format(draft->arena, "%.*s has not loaded this version", TEXT_ARGUMENTS(*name));
    return NULL;
}

static void add_rule_counts(cJSON *status, rego_value policy)
{
    static const char *const names[][2] = {{"validate", "validate"},
                                           {"mutate", "mutate"},
                                           {"generate", "generate"},
                                           {"verifyimages", "verifyImages"}};
    rego_value rules = value_at(policy, "spec.rules");
    cJSON *counts = compose_object(status, "rulecount");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t count = 0;
        for (size_t j = 0; j < value_count(rules); j++)
            count += value_count(value_field(value_item_at(rules, j), names[i][1])) > 0;
        compose_count(counts, names[i][0], count);
    }
}

/* Returns the object that holds them. */
static cJSON *add_conditions(const status_draft *draft, cJSON *status, const value_vector *conditions)
{
    cJSON *holder = draft->is_validating ? compose_object(status, "conditionStatus") : status;
    compose_value(holder, "conditions", value_array(conditions->items, conditions->count));
    return holder;
}

static kyverno_status follow(const status_draft *draft, const controller_replica *replica,
                             const cluster_view *view)
{
    rego_text name = text_of(replica->name), type = loaded_type(draft, name);
    if (draft->record->error || !texts_include(&view->pods.admitting, name) ||
        holds(draft, draft->main_type) || holds(draft, type))
        return (kyverno_status){value_undefined(), .gist = 0};
    value_vector conditions = {0};
    for (size_t i = 0; i < value_count(draft->conditions); i++)
        if (!text_equal(value_text_at(value_item_at(draft->conditions, i), "type"), type))
            VECTOR_PUSH(draft->arena, &conditions, value_item_at(draft->conditions, i));
    VECTOR_PUSH(draft->arena, &conditions, make_condition(draft, type, NULL));
    cJSON *status = compose_document(draft->arena);
    add_conditions(draft, status, &conditions);
    return (kyverno_status){compose_to_value(draft->arena, status),
                            .gist =
                                value_hash(value_at(draft->record->object->value, "metadata.generation"))};
}

static bool is_stored(const status_draft *draft, rego_value status)
{
    rego_value stored = value_field(draft->record->object->value, "status");
    for (size_t i = 0; i < value_count(status); i++)
        if (!value_equal(value_get(stored, value_key_at(status, i)), value_item_at(status, i)))
            return false;
    return true;
}

static kyverno_status lead(const status_draft *draft, const controller_replica *replica,
                           const cluster_view *view)
{
    rego_arena *arena = draft->arena;
    const char *own_fault = find_own_fault(draft);
    const char *fault = own_fault ? own_fault : find_laggard(draft, replica, view);
    rego_value verdict = make_condition(draft, draft->main_type, fault);
    value_vector conditions = {0};
    VECTOR_PUSH(arena, &conditions, verdict);
    for (size_t i = 0; fault && i < value_count(draft->conditions); i++) {
        rego_value condition = value_item_at(draft->conditions, i);
        rego_text type = value_text_at(condition, "type");
        if (text_take_prefix(&type, TEXT(LOADED_PREFIX)) && texts_include(&view->pods.admitting, type))
            VECTOR_PUSH(arena, &conditions, condition);
    }
    cJSON *status = compose_document(arena), *holder = add_conditions(draft, status, &conditions);
    if (draft->is_validating) {
        compose_boolean(holder, "ready", !fault);
        compose_value(holder, "message", value_field(verdict, "message"));
    } else {
        add_rule_counts(status, draft->record->object->value);
    }
    rego_value wanted = compose_to_value(arena, status);
    return (kyverno_status){
        is_stored(draft, wanted) ? value_undefined() : wanted,
        value_hash(value_with(arena, verdict, VALUE_TEXT("lastTransitionTime"), value_undefined())), !fault,
        own_fault ? !draft->record->error && draft->record->lapse.kind == LAPSE_UNREGISTERED : fault != NULL};
}

kyverno_status kyverno_status_of(rego_arena *arena, const controller_replica *replica,
                                 const cluster_view *view, const policy_record *record, bool leads)
{
    bool is_validating = kind_is_validating_policy(record->kind);
    status_draft draft = {arena, record, is_validating,
                          is_validating ? TEXT("WebhookConfigured") : TEXT("Ready"),
                          value_at(record->object->value, is_validating ? "status.conditionStatus.conditions"
                                                                        : "status.conditions")};
    return leads ? lead(&draft, replica, view) : follow(&draft, replica, view);
}
