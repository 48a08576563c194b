#include "webhook/server/reply.h"

#include "engine/object/compose.h"

/* Once all the warnings of a request come to more than 4,096 characters, the API server cuts each to 256 and
 * silently drops those that still do not fit. Some of that room is left for the count and for others'
 * warnings. It sets no limit on the rest, but messages end up in Events and statuses, and annotations in
 * audit logs. */
enum {
    WARNINGS_LIMIT = 3840,
    WARNING_LIMIT = 256,
    WARNING_COUNT_LIMIT = 64, /* Each is a header, and Python's clients fail on more than 100 of those. */
    MESSAGE_LIMIT = 64 << 10,
    ANNOTATION_LIMIT = 16 << 10,
    LINE_LIMIT = 4 << 10,
};

enum { PLAIN_ADMISSION_BYTES = 192 }; /* Enough with a UUID for the uid. */

bool reply_lines_are_full(const reply_lines *lines)
{
    return lines->bytes > MESSAGE_LIMIT;
}

void reply_add_line(rego_arena *arena, reply_lines *lines, rego_text line)
{
    if (reply_lines_are_full(lines)) {
        lines->left_out++;
        return;
    }
    VECTOR_PUSH(arena, lines, line);
    lines->bytes += size_min(line.length, LINE_LIMIT);
}

admission_response response_with_message(rego_arena *arena, unsigned code, const char *message)
{
    admission_response response = {.allowed = code == HTTP_OK, .code = code};
    reply_add_line(arena, &response.message, text_of(message));
    return response;
}

static size_t total_length(reply_lines lines)
{
    size_t total = 0;
    VECTOR_EACH(line, &lines)
        total += line->length;
    return total;
}

/* All of the lines if they fit. Otherwise as many as fit when shortened, and a count of the rest, which
 * includes `omitted` from before. */
static reply_lines fit(rego_arena *arena, reply_lines lines, size_t limit, size_t line_limit, size_t omitted)
{
    bool is_short = total_length(lines) <= limit;
    if (is_short && !omitted)
        return lines;
    reply_lines kept = {0};
    VECTOR_EACH(line, &lines) {
        rego_text text = is_short ? *line : utf8_shorten(arena, *line, line_limit);
        if (text.length > limit)
            break;
        limit -= text.length;
        VECTOR_PUSH(arena, &kept, text);
    }
    omitted += lines.count - kept.count;
    if (omitted)
        VECTOR_PUSH(arena, &kept,
                    text_of(arena_format(arena, "... and %zu more, left out for length", omitted)));
    return kept;
}

static void add_joined(rego_arena *arena, cJSON *parent, const char *name, reply_lines lines, size_t limit)
{
    if (!lines.count)
        return;
    lines = fit(arena, lines, limit, LINE_LIMIT, lines.left_out);
    rego_buffer joined = {.arena = arena};
    (void)buffer_reserve(&joined, total_length(lines) + lines.count);
    VECTOR_EACH(line, &lines) {
        buffer_append(&joined, *line);
        buffer_append_byte(&joined, '\n');
    }
    joined.length--;
    compose_text(parent, name, buffer_text(&joined));
}

/* A warning becomes an HTTP header, and the API server drops one that holds a control character. */
static rego_text without_controls(rego_arena *arena, rego_text text)
{
    rego_buffer plain = {.arena = arena};
    (void)buffer_reserve(&plain, text.length);
    for (size_t offset = 0; offset < text.length;) {
        int32_t character = utf8_next(text, &offset);
        bool is_control = character < ' ' || (character >= 0x7F && character <= 0x9F);
        utf8_append(&plain, is_control ? ' ' : character);
    }
    return buffer_text(&plain);
}

static void add_warnings(rego_arena *arena, cJSON *parent, reply_lines warnings)
{
    if (!warnings.count)
        return;
    reply_lines printable = {0};
    for (size_t i = 0; i < size_min(warnings.count, WARNING_COUNT_LIMIT); i++) {
        rego_text text =
            without_controls(arena, utf8_truncate(warnings.items[i], 2 * (size_t)WARNINGS_LIMIT));
        VECTOR_PUSH(arena, &printable, text);
    }
    printable = fit(arena, printable, WARNINGS_LIMIT, WARNING_LIMIT,
                    warnings.count - printable.count + warnings.left_out);
    cJSON *array = compose_array(parent, "warnings");
    VECTOR_EACH(warning, &printable)
        compose_text(array, NULL, *warning);
}

static const char *reason_for(unsigned code)
{
    switch (code) {
    case HTTP_BAD_REQUEST:
        return "BadRequest";
    case HTTP_FORBIDDEN:
        return "Forbidden";
    case HTTP_TOO_LARGE:
        return "RequestEntityTooLarge";
    case HTTP_UNPROCESSABLE:
        return "Invalid";
    case HTTP_TOO_MANY_REQUESTS:
        return "TooManyRequests";
    default:
        return "InternalError";
    }
}

static void add_status(rego_arena *arena, cJSON *parent, const admission_response *response)
{
    cJSON *status = compose_object(parent, "status");
    add_joined(arena, status, "message", response->message, MESSAGE_LIMIT);
    if (!response->allowed)
        compose_string(status, "reason", reason_for(response->code));
    compose_integer(status, "code", response->code);
}

static void add_annotations(rego_arena *arena, cJSON *parent, const admission_response *response)
{
    if (!response->violations.count && !response->errors.count)
        return;
    cJSON *annotations = compose_object(parent, "auditAnnotations");
    add_joined(arena, annotations, "violations", response->violations, ANNOTATION_LIMIT);
    add_joined(arena, annotations, "errors", response->errors, ANNOTATION_LIMIT);
}

typedef struct {
    rego_arena *arena;
    rego_text api_version;
    rego_text uid;
    const admission_response *response;
    rego_buffer *out;
} reply_writer;

static bool is_plain_admission(const admission_response *response)
{
    return response->allowed && response->code == HTTP_OK && !response->message.count &&
           !response->warnings.count && !response->violations.count && !response->errors.count &&
           !response->patch.length;
}

/* Most replies are this one, and a cJSON tree would take some thirty allocations to give the same bytes. */
static void write_plain_admission(const reply_writer *writer)
{
    rego_buffer *out = writer->out;
    (void)buffer_reserve(out, PLAIN_ADMISSION_BYTES);
    buffer_append(out, TEXT("{\"kind\":\"AdmissionReview\",\"apiVersion\":"));
    json_write_string(out, writer->api_version, false);
    buffer_append(out, TEXT(",\"response\":{\"uid\":"));
    json_write_string(out, writer->uid, false);
    buffer_append(out, TEXT(",\"allowed\":true,\"status\":{\"code\":200}}}"));
}

static void write_review(void *context)
{
    const reply_writer *writer = context;
    if (writer->uid.length && is_plain_admission(writer->response)) {
        write_plain_admission(writer);
        return;
    }
    cJSON *review = compose_document(writer->arena);
    compose_string(review, "kind", "AdmissionReview");
    compose_text(review, "apiVersion", writer->api_version);
    cJSON *body = compose_object(review, "response");
    if (writer->uid.length)
        compose_text(body, "uid", writer->uid);
    compose_boolean(body, "allowed", writer->response->allowed);
    add_status(writer->arena, body, writer->response);
    if (writer->response->patch.length) {
        compose_text(body, "patch", writer->response->patch);
        compose_string(body, "patchType", "JSONPatch");
    }
    add_annotations(writer->arena, body, writer->response);
    add_warnings(writer->arena, body, writer->response->warnings);
    compose_write_json(writer->out, review, JSON_COMPACT);
}

http_reply reply_write(rego_arena *arena, rego_text api_version, rego_text uid,
                       const admission_response *response)
{
    http_reply reply = {.status = HTTP_OK, .content_type = "application/json"};
    reply_writer writer = {arena, api_version.length ? api_version : TEXT("admission.k8s.io/v1"), uid,
                           response, &reply.body};
    if (budget_run((budget_limits){0}, write_review, &writer) == BUDGET_OK)
        return reply;
    buffer_free(&reply.body);
    return http_reply_line(HTTP_INTERNAL_ERROR, "out of memory");
}
