#include "engine/report/sarif.h"

#include "engine/console/version.h"
#include "engine/files/files.h"
#include "engine/object/compose.h"

#include <ctype.h>

static const char *const level_names[] = {
    [SEVERITY_ERROR] = "error", [SEVERITY_WARNING] = "warning", [SEVERITY_NOTE] = "note"};

/* Viewers make a link of "[words](target)" even in plain text, unless a bracket is escaped. */
static void add_message(rego_arena *arena, cJSON *parent, const char *name, rego_text text)
{
    rego_buffer plain = {.arena = arena};
    bool has_link = text_contains(text, "](");
    for (size_t i = 0; i < text.length; i++) {
        if (has_link && text.bytes[i] && strchr("[]\\", text.bytes[i]))
            buffer_append_byte(&plain, '\\');
        buffer_append_byte(&plain, text.bytes[i]);
    }
    compose_text(compose_object(parent, name), "text",
                 plain.length ? buffer_text(&plain) : TEXT("(no message)"));
}

static const char *uri_of(rego_arena *arena, const char *path)
{
    rego_buffer uri = {.arena = arena};
    if (*path == '/')
        buffer_append_string(&uri, "file://");
    while (!strncmp(path, "./", 2) && path[2] != '/')
        path += 2;
    for (; *path; path++) {
        unsigned char byte = (unsigned char)*path;
        if ((byte < 0x80 && isalnum(byte)) || strchr("-._~/", byte))
            buffer_append_byte(&uri, *path);
        else
            buffer_format(&uri, "%%%02X", byte);
    }
    return buffer_string(&uri);
}

static void add_location(rego_arena *arena, cJSON *item, const sarif_result *result)
{
    rego_location place = result->location;
    if (!place.file && !result->resource)
        return;
    cJSON *location = compose_object(compose_array(item, "locations"), NULL);
    if (place.file) {
        cJSON *physical = compose_object(location, "physicalLocation");
        compose_string(compose_object(physical, "artifactLocation"), "uri",
                       strcmp(place.file, FILES_STDIN_NAME) ? uri_of(arena, place.file) : "stdin");
        cJSON *region = place.line ? compose_object(physical, "region") : NULL;
        if (region)
            compose_integer(region, "startLine", place.line);
        if (region && place.column)
            compose_integer(region, "startColumn", place.column);
    }
    if (result->resource) {
        cJSON *logical = compose_object(compose_array(location, "logicalLocations"), NULL);
        compose_string(logical, "fullyQualifiedName", result->resource);
        compose_string(logical, "kind", "resource");
    }
}

sarif_log sarif_begin(rego_buffer *out, const sarif_rule *rules, size_t rule_count)
{
    rego_arena arena = {0};
    cJSON *driver = compose_document(&arena);
    compose_string(driver, "name", "Portcullis");
    compose_string(driver, "version", PORTCULLIS_VERSION);
    cJSON *listed = compose_array(driver, "rules");
    for (size_t i = 0; i < rule_count; i++) {
        cJSON *rule = compose_object(listed, NULL);
        compose_string(rule, "id", rules[i].id);
        if (rules[i].description.length)
            add_message(&arena, rule, "shortDescription", rules[i].description);
        if (rules[i].help.length)
            compose_text(rule, "helpUri", rules[i].help);
        compose_string(compose_object(rule, "defaultConfiguration"), "level", level_names[rules[i].level]);
    }
    buffer_append_string(
        out, "{\"$schema\":\"https://json.schemastore.org/sarif-2.1.0.json\",\"version\":\"2.1.0\","
             "\"runs\":[{\n\"tool\":{\"driver\":");
    compose_write_json(out, driver, JSON_COMPACT);
    buffer_append_string(out, "},\n\"columnKind\":\"unicodeCodePoints\",\n\"results\":[");
    arena_free(&arena);
    return (sarif_log){.out = out};
}

static void add_history(cJSON *item, const sarif_result *result)
{
    if (result->fingerprint) {
        cJSON *fingerprints = compose_object(item, "partialFingerprints");
        compose_string(fingerprints, "portcullis/v1", result->fingerprint);
        if (result->is_placed_roughly)
            compose_string(fingerprints, "primaryLocationLineHash", result->fingerprint);
    }
    if (result->baseline_state)
        compose_string(item, "baselineState", result->baseline_state);
    if (result->suppression) {
        cJSON *suppression = compose_object(compose_array(item, "suppressions"), NULL);
        compose_string(suppression, "kind", "external");
        compose_string(suppression, "status", "accepted");
        compose_string(suppression, "justification", result->suppression);
    }
}

void sarif_add(sarif_log *log, const sarif_result *result)
{
    rego_arena arena = {0};
    cJSON *item = compose_document(&arena);
    compose_string(item, "ruleId", result->rule_id);
    compose_string(item, "level", level_names[result->level]);
    add_message(&arena, item, "message", result->message);
    add_location(&arena, item, result);
    add_history(item, result);
    compose_value(item, "properties", result->properties);
    buffer_append_string(log->out, log->count++ ? ",\n" : "\n");
    compose_write_json(log->out, item, JSON_COMPACT);
    arena_free(&arena);
}

void sarif_end(sarif_log *log, const gap_vector *gaps)
{
    rego_arena arena = {0};
    cJSON *invocation = compose_document(&arena);
    compose_boolean(invocation, "executionSuccessful", !gaps || !gaps->count);
    if (log->start) {
        rego_buffer time = {.arena = &arena};
        rfc3339_write(&time, *log->start, 0);
        compose_text(invocation, "startTimeUtc", buffer_text(&time));
    }
    cJSON *notifications = compose_array(invocation, "toolExecutionNotifications");
    if (log->warning) {
        cJSON *notification = compose_object(notifications, NULL);
        compose_string(notification, "level", "warning");
        add_message(&arena, notification, "message", text_of(log->warning));
    }
    for (size_t i = 0; gaps && i < gaps->count; i++) {
        cJSON *notification = compose_object(notifications, NULL);
        compose_string(notification, "level", "error");
        add_message(&arena, notification, "message",
                    text_of(arena_format(&arena, "%s: %s", gaps->items[i].subject, gaps->items[i].cause)));
    }
    buffer_append_string(log->out, "\n],\n\"invocations\":[");
    compose_write_json(log->out, invocation, JSON_COMPACT);
    buffer_append_string(log->out, "]\n}]}\n");
    arena_free(&arena);
}
