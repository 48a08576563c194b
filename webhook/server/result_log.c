#include "webhook/server/result_log.h"

#include "webhook/telemetry/log.h"

enum { LINES_PER_REVIEW = 1000, MESSAGE_LIMIT = 16 << 10 };

static void log_constraint(log_line *line, rego_arena *arena, const review_finding *result)
{
    group_version_kind type = object_type(result->rule->owner->object);
    log_string(line, "constraint_name", result->rule->name);
    log_text(line, "constraint_group", type.group);
    log_text(line, "constraint_api_version", type.version);
    log_string(line, "constraint_kind", result->rule->kind);
    log_string(line, "constraint_action", action_name(result->stated_action));
    value_vector scoped = {0};
    ACTION_EACH(action, result->stated_action == ACTION_SCOPED ? result->actions : 0)
        VECTOR_PUSH(arena, &scoped, value_string(text_of(action_name(action))));
    log_json(line, "constraint_enforcement_actions",
             json_encode(arena, value_array(scoped.items, scoped.count)));
}

void log_request(log_line *line, const admission_request *request)
{
    const review_subject *subject = &request->subject;
    log_text(line, "resource_group", subject->type.group);
    log_text(line, "resource_api_version", subject->type.version);
    log_text(line, "resource_kind", subject->type.kind);
    log_text(line, "resource_namespace", subject->namespace_name);
    log_text(line, "resource_name",
             subject->name.length ? subject->name : object_metadata(subject->object, "generateName"));
    log_text(line, "request_username", request->username);
    log_text(line, "request_uid", request->uid);
}

static void log_result(rego_arena *arena, const admission_request *request, const review_finding *result,
                       bool is_shadow)
{
    rego_buffer message = {.arena = arena};
    buffer_append_string(&message, result->is_error ? "could not evaluate constraint: "
                                   : is_shadow      ? "would have denied admission: "
                                                    : "denied admission: ");
    buffer_append(&message, text_slice(result->message, 0, size_min(result->message.length, MESSAGE_LIMIT)));
    log_line line =
        log_begin(result->is_error ? LOG_LEVEL_ERROR : LOG_LEVEL_INFO, "webhook", buffer_text(&message));
    log_string(&line, "process", "admission");
    log_string(&line, "event_type", result->is_error ? "error" : "violation");
    if (!result->is_error && !type_is_secret(request->subject.type))
        log_json(&line, "details", json_encode(arena, result->details));
    log_constraint(&line, arena, result);
    if (result->exemption)
        log_string(&line, "exemption", result->exemption->resource.name);
    log_request(&line, request);
    log_end(&line);
}

void log_results(rego_arena *arena, const admission_request *request, const review_verdict *verdict,
                 const server_settings *settings)
{
    size_t logged = 0;
    size_t left_out = 0;
    VECTOR_EACH(result, &verdict->findings) {
        if (!result->is_error && !settings->log_denies)
            continue;
        if (logged == LINES_PER_REVIEW) {
            left_out += size_max(result->left_out, 1);
            continue;
        }
        logged++;
        arena_mark start = arena_save(arena);
        log_result(arena, request, result, settings->is_shadow);
        arena_rewind(arena, start);
    }
    if (!left_out)
        return;
    log_line line = log_begin(LOG_LEVEL_WARNING, "webhook", TEXT("too many results to log"));
    log_integer(&line, "left_out", (int64_t)left_out);
    log_request(&line, request);
    log_end(&line);
}
