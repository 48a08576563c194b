#include "webhook/controller/policies/status.h"

enum { MESSAGE_LIMIT = 4096 };

#define INGEST_ERROR "ingest_error"
#define LINT_ERROR_CODE "lint_error"

static const char *const lapse_codes[] = {[LAPSE_VOID] = "not_enforced",
                                          [LAPSE_UNREGISTERED] = "not_registered",
                                          [LAPSE_BYPASSED] = "bypassed",
                                          [LAPSE_SHADOW] = "shadow",
                                          [LAPSE_PENDING] = "pending"};

/* The errors of templates and constraints have a `code` where the others have a `type`. */
static void add_error(cJSON *entry, const policy_record *record, const char *code, const char *message)
{
    cJSON *errors = cJSON_GetObjectItemCaseSensitive(entry, "errors");
    cJSON *error = compose_object(errors ? errors : compose_array(entry, "errors"), NULL);
    bool has_code = record->kind == &template_kind || record->kind == &constraint_kind;
    compose_string(error, has_code ? "code" : "type", code);
    compose_text(error, "message", utf8_truncate(text_of(message), MESSAGE_LIMIT));
}

static bool has_good_version(const policy_record *record)
{
    return record->loaded && !record->loaded->broken;
}

static void add_generation(rego_arena *arena, cJSON *entry, const policy_record *record, const char *error)
{
    const generated_state *generated = &record->generated;
    bool is_template = record->kind == &template_kind;
    if (error && is_template)
        add_error(entry, record, "create_error",
                  arena_format(arena, "Could not create VAP object: %s", error));
    error = error ? error : generated->obstacle;
    if (!error && !generated->is_done && generated->wish != WISH_WRITE)
        return;
    cJSON *status = is_template ? compose_object(entry, "vapGenerationStatus")
                                : compose_object(compose_array(entry, "enforcementPointsStatus"), NULL);
    compose_string(status, "state", error ? "error" : generated->is_done ? "generated" : "waiting");
    compose_value(status, "observedGeneration", value_at(record->object->value, "metadata.generation"));
    if (!is_template)
        compose_string(status, "enforcementPoint", enforcement_point_names[POINT_VAP]);
    if (error && !is_template)
        compose_text(status, "message", utf8_truncate(text_of(error), MESSAGE_LIMIT));
}

static const char *code_of_error(const policy_record *record)
{
    if (record->kind == &provider_kind)
        return "UpsertCache";
    return text_starts_with(text_of(record->error), TEXT(MUTATOR_CONFLICT)) ? "ErrConflictingSchema"
                                                                            : INGEST_ERROR;
}

static void add_health(rego_arena *arena, cJSON *entry, const controller_replica *replica,
                       const policy_record *record)
{
    provider_health health = {0};
    if (record->loaded)
        health = provider_calls_health(server_get_provider_calls(replica->server), arena,
                                       (const policy_provider *)record->loaded);
    compose_boolean(entry, "active", record->loaded && !health.failure);
    if (health.failure)
        add_error(entry, record, "not_answering", health.failure);
    rego_buffer time = {.arena = arena};
    rfc3339_write(&time, (calendar_instant){.seconds = health.since}, 0);
    if (health.since)
        compose_text(entry, "lastTransitionTime", buffer_text(&time));
}

rego_value status_entry(rego_arena *arena, const controller_replica *replica, const policy_record *record,
                        leader_errors errors)
{
    cJSON *entry = compose_document(arena);
    compose_string(entry, "id", replica->name);
    compose_text(entry, record->kind->status_uid_field, record->object->uid);
    compose_value(entry, "observedGeneration", value_at(record->object->value, "metadata.generation"));
    cJSON *operations = compose_array(entry, "operations");
    if (settings_has_duty(replica->settings, DUTY_AUDIT))
        compose_string(operations, NULL, "audit");
    if (record->kind->is_mutator && settings_has_duty(replica->settings, DUTY_MUTATION_WEBHOOK))
        compose_string(operations, NULL, "mutation-webhook");
    if (settings_has_duty(replica->settings, DUTY_WEBHOOK))
        compose_string(operations, NULL, "webhook");

    if (record->error)
        add_error(entry, record, code_of_error(record),
                  arena_format(arena, "%s%s",
                               has_good_version(record) ? "the last good version stays in force: " : "",
                               record->error));
    if (record->defect)
        add_error(entry, record, LINT_ERROR_CODE, record->defect);
    if (errors.crd)
        add_error(entry, record, record->crd_served ? "update_error" : "create_error", errors.crd);
    add_generation(arena, entry, record, errors.generated);
    if (record->gap)
        add_error(entry, record, "inventory_error", record->gap);
    if (record->lapse.kind)
        add_error(entry, record, lapse_codes[record->lapse.kind], record->lapse.cause);
    if (record->kind == &provider_kind)
        add_health(arena, entry, replica, record);
    if (record_reports_enforcement(record))
        compose_boolean(entry, "enforced", record_is_enforced(record));
    return compose_to_value(arena, entry);
}

bool status_is_created(const policy_record *template, rego_value entries)
{
    bool some_loaded = false;
    for (size_t i = 0; i < value_count(entries); i++) {
        rego_value errors = value_field(value_item_at(entries, i), "errors");
        bool is_loaded = true;
        for (size_t j = 0; j < value_count(errors); j++) {
            rego_text code = value_text_at(value_item_at(errors, j), "code");
            if (text_is(code, INGEST_ERROR))
                is_loaded = false;
            else if (!text_is(code, LINT_ERROR_CODE))
                return false; /* Only the leader knows that the CRD was refused. */
        }
        some_loaded |= is_loaded;
    }
    return some_loaded && template->crd_served;
}
