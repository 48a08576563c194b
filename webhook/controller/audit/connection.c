#include "webhook/controller/audit/connection.h"

#include <limits.h>

enum { MOST_KEPT_RUNS = 5, SHORTEST_TTL_SECONDS = 60, LONGEST_TTL_SECONDS = 600, QUOTED_LIMIT = 64 };

const kube_resource connection_resource = {.group = "connection.gatekeeper.sh",
                                           .version = "v1alpha1",
                                           .name = "connections",
                                           .kind = "Connection",
                                           .namespaced = true};

static const char *check_driver(rego_arena *arena, rego_text driver)
{
    if (text_is(driver, "disk"))
        return NULL;
    if (text_is(driver, "dapr"))
        return "spec.driver: dapr is not supported: use disk, with a sidecar that publishes the files";
    rego_text quoted = json_encode(arena, value_string(utf8_shorten(arena, driver, QUOTED_LIMIT)));
    return arena_format(arena, "spec.driver: %.*s is unknown: use disk", TEXT_ARGUMENTS(quoted));
}

static bool is_folder(rego_text path)
{
    return text_starts_with(path, TEXT("/")) && path.length < PATH_MAX && !text_contains(path, "..") &&
           !memchr(path.bytes, '\0', path.length);
}

/* It times Gatekeeper's attempts to delete the folder, so it has no effect here. */
static bool is_time_to_live(rego_value value)
{
    int64_t nanoseconds = 0;
    return duration_parse(value_text(value), &nanoseconds) &&
           nanoseconds >= SHORTEST_TTL_SECONDS * NANOSECONDS_PER_SECOND &&
           nanoseconds <= LONGEST_TTL_SECONDS * NANOSECONDS_PER_SECOND;
}

connection_settings connection_read(rego_arena *arena, rego_value connection)
{
    const char *error = check_driver(arena, value_text_at(connection, "spec.driver"));
    if (error)
        return (connection_settings){.error = error};
    rego_value config = value_at(connection, "spec.config");
    rego_text path = value_text_at(config, "path");
    if (!is_folder(path))
        return (connection_settings){.error = "spec.config.path: give an absolute path, with no .. in it"};
    rego_value time_to_live = value_field(config, "closedConnectionTTL");
    if (value_is_defined(time_to_live) && !is_time_to_live(time_to_live))
        return (connection_settings){.error =
                                         "spec.config.closedConnectionTTL: give a duration from 1m to 10m"};
    for (int count = 1; count <= MOST_KEPT_RUNS; count++)
        if (value_equal(value_field(config, "maxAuditResults"), value_integer(count)))
            return (connection_settings){.path = text_to_string(arena, path), .kept_runs = (size_t)count};
    return (connection_settings){.error = "spec.config.maxAuditResults: give a whole number from 1 to 5"};
}

rego_text connection_status_patch(rego_arena *arena, const kube_object *connection, const char *replica_name,
                                  connection_state state)
{
    cJSON *patch = compose_document(arena);
    cJSON *entry = compose_object(compose_array(compose_object(patch, "status"), "byPod"), NULL);
    compose_string(entry, "id", replica_name);
    compose_text(entry, "connectionUID", connection->uid);
    compose_value(entry, "observedGeneration", value_at(connection->value, "metadata.generation"));
    COMPOSE_STRINGS(entry, "operations", "audit");
    compose_boolean(entry, "active", state.is_active);
    if (state.upsert_error || state.publish_error) {
        cJSON *error = compose_object(compose_array(entry, "errors"), NULL);
        compose_string(error, "type", state.upsert_error ? "UpsertConnection" : "Publish");
        compose_string(error, "message", state.upsert_error ? state.upsert_error : state.publish_error);
    }
    return compose_to_text(arena, patch);
}
