/* Which entries of a log stand for a request. */
#include "engine/review/subject.h"
#include "engine/rollout/request_log_private.h"

enum { REMEMBERED_IDS = 20000, MOST_ERRORS = 20 };

/* At least the last REMEMBERED_IDS keys, and at most twice as many. */
typedef struct {
    rego_table recent;
    rego_table older;
} id_window;

typedef struct {
    log_state log;
    rego_arena *scratch;
    rego_diagnostics *diagnostics;
    size_t most_errors;
    /* Few requests are in flight at once. Past REMEMBERED_IDS they are only counted. */
    rego_table unanswered;
    id_window answered;
} log_pass;

static void free_ids(void *context)
{
    log_pass *pass = context;
    table_free(&pass->unanswered);
    table_free(&pass->answered.recent);
    table_free(&pass->answered.older);
}

static bool window_has(const id_window *window, rego_text key)
{
    return table_get(&window->recent, key) || table_get(&window->older, key);
}

static void window_add(id_window *window, rego_text key)
{
    if (window->recent.count == REMEMBERED_IDS) {
        table_free(&window->older);
        window->older = window->recent;
        window->recent = (rego_table){0};
    }
    *table_slot(&window->recent, key) = window;
}

static void note_unanswered(log_pass *pass, rego_text key)
{
    if (pass->unanswered.count == REMEMBERED_IDS) {
        pass->log.totals.unanswered += pass->unanswered.count;
        table_free(&pass->unanswered);
    }
    *table_slot(&pass->unanswered, key) = pass;
}

static const char *take_event(log_pass *pass, const rego_document *document)
{
    rego_value event = document->value;
    rego_text stage = value_text_at(event, "stage"), id = value_text_at(event, "auditID");
    if (!words_include(WORDS("RequestReceived", "ResponseStarted", "ResponseComplete", "Panic"), stage) ||
        !id.length || !value_text_at(event, "verb").length)
        return "an audit event needs an auditID, a verb and one of the four stages";
    if (!event_operation(event)) {
        if (!text_is(stage, "ResponseComplete"))
            return NULL;
        pass->log.totals.reads++;
        return event_take(&pass->log, pass->scratch, document);
    }
    /* A client may choose its auditID, and use it again. */
    rego_text key = text_of(arena_format(pass->scratch, "%.*s %.*s", TEXT_ARGUMENTS(id),
                                         TEXT_ARGUMENTS(value_text_at(event, "requestReceivedTimestamp"))));
    if (window_has(&pass->answered, key)) {
        /* Only a connection has two stages with a response. */
        pass->log.totals.repeated += text_is(
            stage, event_operation(event) == OPERATION_CONNECT ? "ResponseStarted" : "ResponseComplete");
        return NULL;
    }
    if (text_is(stage, "RequestReceived")) {
        note_unanswered(pass, key);
        return NULL;
    }
    (void)table_remove(&pass->unanswered, key);
    window_add(&pass->answered, key);
    return event_take(&pass->log, pass->scratch, document);
}

static const char *take_review(log_pass *pass, const rego_document *document)
{
    rego_value request = value_field(document->value, "request");
    rego_value object = value_field(request, "object");
    logged_request logged = {
        .document = document,
        .scratch = pass->scratch,
        .id = value_text_at(request, "uid"),
        .user = value_text_at(request, "userInfo.username"),
        .address = {value_text_at(request, "resource.group"), value_text_at(request, "resource.resource"),
                    value_text_at(request, "namespace"), value_text_at(request, "name")},
        .subresource = value_text_at(request, "subResource"),
        .type = {value_text_at(request, "kind.group"), value_text_at(request, "kind.version"),
                 value_text_at(request, "kind.kind")},
        .operation = operation_parse(value_text_at(request, "operation")),
        .is_dry_run = value_is_true(value_field(request, "dryRun")),
        .request = request};
    if (!logged.operation)
        return "request.operation must be CREATE, UPDATE, DELETE or CONNECT";
    bool has_old = value_field(request, "oldObject").kind > VALUE_NULL;
    if (logged.operation == OPERATION_DELETE) {
        logged.obstacle = has_old ? NULL : LACKS_OLD_OBJECT;
    } else if (object.kind <= VALUE_NULL) {
        logged.obstacle = "the AdmissionReview has no object";
    } else if (logged.operation == OPERATION_UPDATE && !has_old) {
        logged.request = object_with(pass->scratch, request, "oldObject", object);
        logged.lacks_old = true;
    }
    return pass->log.reader->visit(pass->log.reader->context, &logged);
}

static bool take_document(void *context, const rego_document *document)
{
    log_pass *pass = context;
    group_version_kind type = object_type(document->value);
    const char *error = "this is neither an Event of audit.k8s.io nor an AdmissionReview";
    if (text_is(type.group, "audit.k8s.io") && text_is(type.kind, "Event"))
        error = take_event(pass, document);
    else if (object_is_admission_review(document->value))
        error = take_review(pass, document);
    if (error)
        diagnostics_add(pass->diagnostics, SEVERITY_ERROR, NULL, document_location(document), "%s", error);
    return pass->diagnostics->error_count < pass->most_errors;
}

log_totals request_log_read(path_vector files, const log_reader *reader, rego_diagnostics *diagnostics)
{
    SCRATCH_ARENA(arena);
    SCRATCH_ARENA(scratch);
    log_pass *pass = ARENA_NEW(arena, log_pass);
    *pass = (log_pass){.log = {reader, arena, .kinds.arena = arena},
                       .scratch = scratch,
                       .diagnostics = diagnostics,
                       .most_errors = diagnostics->error_count + MOST_ERRORS};
    *arena_defer(arena, free_ids) = pass;
    kind_vector kinds = known_kinds_built_in(arena);
    VECTOR_EACH(kind, &kinds)
        event_learn_kind(&pass->log, kind->group, kind->plural, kind->name);

    document_reader documents = {.arena = scratch,
                                 .transient = true,
                                 .diagnostics = diagnostics,
                                 .visit = take_document,
                                 .context = pass};
    object_stream *stream = object_stream_open(files.items, files.count);
    while (diagnostics->error_count < pass->most_errors && object_stream_next(stream, &documents, NULL))
        continue;
    object_stream_close(stream);
    if (diagnostics->error_count >= pass->most_errors)
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = "the requests"},
                        "after so many errors, the rest are not read");
    pass->log.totals.unanswered += pass->unanswered.count;
    return pass->log.totals;
}
