#include "webhook/controller/audit/export.h"

#include "webhook/controller/audit/connection.h"
#include "webhook/controller/audit/export_lines.h"
#include "webhook/controller/audit/outbox.h"
#include "webhook/controller/audit/run_writer.h"
#include "webhook/telemetry/log.h"

#include <stdlib.h>

enum { QUEUE_BYTES = 16 << 20, PATIENCE_SECONDS = 2, WRITER_POLL_MS = 200 };

static const metric_family runs = {.name = "portcullis_export_runs_total",
                                   .help = "Full passes, by whether their violations were exported.",
                                   .type = METRIC_COUNTER,
                                   .labels = {"status"}};

/* What is known of one version of the Connection that counts. */
typedef struct {
    rego_arena arena;
    const char *identity; /* Its uid and generation, or why there is none. NULL before the first list. */
    connection_settings settings;
    bool awaits_pass;
    bool is_active;
    char *publish_error; /* On the heap. */
} connection_version;

typedef struct {
    run_writer *writer; /* NULL between runs. */
    bool takes_lines;   /* Its pass has not ended. */
    bool is_counted;
    bool is_stale; /* It began under an earlier version, so it says nothing of the present one. */
} export_run;

struct audit_export {
    const controller_replica *replica;
    kube_informer *connections;
    metric_series *failing, *written_runs, *failed_runs;
    connection_version connection;
    export_run run;
    rego_buffer id; /* Of the latest run. */

    audit_outbox statuses;
    uint64_t pass_count; /* Each status is written again when this changes, which undoes others' edits. */
    uint64_t composed_generation;
    bool state_changed;
};

audit_export *export_new(const controller_replica *replica, kube_watcher *watcher)
{
    rego_arena arena = {0};
    const rego_paths *keep = paths_add(&arena, paths_add(&arena, NULL, "spec"), "metadata.generation");
    kube_informer_options options = {.selection = {.resource = connection_resource, .keep = keep}};
    metrics_registry *metrics = server_get_metrics(replica->server);
    audit_export *export = heap_allocate(1, sizeof *export);
    *export = (audit_export){.replica = replica,
                             .connections = kube_informer_start(watcher, &options),
                             .failing = replica_failing_writes(replica, "export"),
                             .written_runs = metrics_series(metrics, &runs, METRIC_VALUES("success")),
                             .failed_runs = metrics_series(metrics, &runs, METRIC_VALUES("failure")),
                             .statuses = {.client = replica->client, .noun = "a Connection's status"}};
    arena_free(&arena);
    return export;
}

static void forget_connection(audit_export *export)
{
    arena_free(&export->connection.arena);
    free(export->connection.publish_error);
    export->connection = (connection_version){0};
    export->run.is_stale = true;
    export->state_changed = true;
}

void export_free(audit_export *export)
{
    if (!export)
        return;
    run_writer_free(export->run.writer);
    kube_informer_stop(export->connections);
    forget_connection(export);
    outbox_free(&export->statuses);
    buffer_free(&export->id);
    free(export);
}

static void log_failure(const audit_export *export, const char *message, const char *error)
{
    log_line line = log_begin(LOG_LEVEL_ERROR, "controller", text_of(message));
    log_string(&line, "process", "export");
    log_string(&line, "connection", export->replica->settings->export_connection);
    log_string(&line, "error", error);
    log_end(&line);
}

/* The Connection. */

/* As with the Config, one in Gatekeeper's namespace counts unless ours has one. */
static const kube_object *find_connection(const audit_export *export, rego_arena *scratch)
{
    const controller_replica *replica = export->replica;
    const char *namespaces[] = {replica->namespace, replica->settings->gatekeeper_namespace};
    const kube_object *found = NULL;
    for (size_t i = 0; i < COUNT_OF(namespaces) && !found; i++) {
        const char *key = arena_format(scratch, "%s/%s", namespaces[i], replica->settings->export_connection);
        found = table_get(&kube_informer_store(export->connections)->objects, text_of(key));
    }
    return found;
}

static const char *explain_absence(const audit_export *export, rego_arena *arena)
{
    const controller_replica *replica = export->replica;
    const kube_store *store = kube_informer_store(export->connections);
    if (store->error && store->status == KUBE_NOT_FOUND)
        return "the cluster has no CRD for Connections: apply the chart's crds folder";
    if (!store->synced)
        return arena_format(arena, "Connections cannot be listed: %s", store->error);
    return arena_format(arena, "there is no Connection named %s in %s or %s",
                        replica->settings->export_connection, replica->namespace,
                        replica->settings->gatekeeper_namespace);
}

static void follow_connection(audit_export *export, rego_arena *scratch)
{
    const kube_object *found = find_connection(export, scratch);
    const char *identity =
        found ? arena_format(scratch, "%.*s %s", TEXT_ARGUMENTS(found->uid),
                             json_encode(scratch, value_at(found->value, "metadata.generation")).bytes)
              : explain_absence(export, scratch);
    connection_version *connection = &export->connection;
    if (connection->identity && strcmp(identity, connection->identity) == 0)
        return;
    forget_connection(export);
    connection->identity = text_to_string(&connection->arena, text_of(identity));
    connection->settings = found ? connection_read(&connection->arena, found->value)
                                 : (connection_settings){.error = connection->identity};
    connection->awaits_pass = !connection->settings.error;
    if (connection->settings.error)
        log_failure(export, "the Connection cannot be used", connection->settings.error);
    else
        log_message(LOG_LEVEL_INFO, "controller", "exporting violations to %s/%s", connection->settings.path,
                    export->replica->settings->export_channel);
}

/* Runs. */

static void count_run(audit_export *export, bool is_written, const char *error)
{
    metric_add(is_written ? export->written_runs : export->failed_runs, 1);
    if (error)
        log_failure(export, is_written ? "older exports remain" : "a pass is not exported", error);
}

static void note_result(audit_export *export, bool is_written, const char *error)
{
    connection_version *connection = &export->connection;
    free(connection->publish_error);
    connection->publish_error = error ? heap_string(error) : NULL;
    connection->is_active = is_written;
    export->state_changed = true;
}

static void follow_run(audit_export *export)
{
    export_run *run = &export->run;
    if (!run->writer)
        return;
    run_outcome outcome = run_writer_outcome(run->writer);
    if (!run->is_counted && (outcome.is_over || outcome.error)) {
        run->is_counted = true;
        count_run(export, outcome.is_written, outcome.error);
        if (!run->is_stale)
            note_result(export, outcome.is_written, outcome.error);
    }
    if (outcome.is_over) {
        run_writer_free(run->writer);
        *run = (export_run){0};
    }
}

bool export_follow(audit_export *export, rego_arena *scratch)
{
    const kube_store *store = kube_informer_store(export->connections);
    if (!store->synced && !store->error)
        return false;
    follow_connection(export, scratch);
    follow_run(export);
    return true;
}

bool export_awaits_pass(const audit_export *export)
{
    return export->connection.awaits_pass && !export->run.writer;
}

/* Returns NULL, or why there is no run. */
static const char *start_run(audit_export *export, rego_text id)
{
    if (export->run.writer)
        return "the disk is still busy with an earlier pass";
    export->id.length = 0;
    buffer_append(&export->id, id);
    connection_version *connection = &export->connection;
    connection->awaits_pass = false;
    run_target target = {.path = connection->settings.path,
                         .channel = export->replica->settings->export_channel,
                         .id = buffer_string(&export->id),
                         .kept_runs = connection->settings.kept_runs};
    run_writer *writer =
        run_writer_start(target, (run_limits){QUEUE_BYTES, PATIENCE_SECONDS * NANOSECONDS_PER_SECOND});
    if (!writer)
        return "cannot start a thread";
    export->run = (export_run){.writer = writer, .takes_lines = true};
    rego_arena arena = {0};
    run_writer_add(writer, export_first_line(&arena, id));
    arena_free(&arena);
    return NULL;
}

void export_begin_pass(audit_export *export, rego_text id)
{
    export->pass_count++;
    export->state_changed = true;
    const char *error = export->connection.settings.error;
    if (!error)
        error = start_run(export, id);
    if (error) {
        count_run(export, false, error);
        note_result(export, false, error);
    }
}

void export_violation(const audit_export *export, const review_subject *subject,
                      const review_finding *violation)
{
    if (!export->run.takes_lines)
        return;
    rego_arena arena = {0};
    run_writer_add(export->run.writer,
                   export_violation_line(&arena, buffer_text(&export->id), subject, violation));
    arena_free(&arena);
}

void export_end_pass(audit_export *export)
{
    export_run *run = &export->run;
    if (!run->takes_lines)
        return;
    rego_arena arena = {0};
    run_writer_add(run->writer, export_last_line(&arena, buffer_text(&export->id)));
    arena_free(&arena);
    run_writer_end(run->writer);
    run->takes_lines = false;
}

void export_stand_down(audit_export *export)
{
    if (export->run.writer)
        run_writer_abandon(export->run.writer);
    export->run.takes_lines = false;
    forget_connection(export);
    outbox_forget(&export->statuses);
    metric_set(export->failing, 0);
}

/* Statuses. */

static void compose_statuses(audit_export *export, rego_arena *scratch)
{
    const controller_replica *replica = export->replica;
    const connection_version *connection = &export->connection;
    const kube_object *chosen = find_connection(export, scratch);
    connection_state in_use = {connection->is_active, connection->settings.error, connection->publish_error};
    connection_state unused = {
        .upsert_error = arena_format(
            scratch, "this Connection has no effect: only %s counts, in %s or, failing that, in %s",
            replica->settings->export_connection, replica->namespace,
            replica->settings->gatekeeper_namespace)};
    audit_outbox *outbox = &export->statuses;
    outbox_clear(outbox);
    TABLE_EACH(item, &kube_informer_store(export->connections)->objects) {
        const kube_object *object = item->value;
        rego_text patch =
            connection_status_patch(scratch, object, replica->name, object == chosen ? in_use : unused);
        const char *path = kube_path(scratch, &connection_resource, object->namespace, object->name);
        VECTOR_PUSH(&outbox->arena, &outbox->items,
                    {arena_format(&outbox->arena, "%s/status", path), text_copy(&outbox->arena, patch),
                     text_hash(patch), .stamp = export->pass_count});
    }
}

int64_t export_report(audit_export *export, rego_arena *scratch, bool may_write_statuses)
{
    uint64_t generation = kube_informer_store(export->connections)->generation;
    if (export->state_changed || generation != export->composed_generation)
        compose_statuses(export, scratch);
    export->state_changed = false;
    export->composed_generation = generation;

    int64_t wait_ms = export->run.writer || export->connection.awaits_pass ? WRITER_POLL_MS : WORKER_IDLE_MS;
    if (may_write_statuses)
        wait_ms = sooner(wait_ms, outbox_flush(&export->statuses, scratch));
    else
        outbox_forget(&export->statuses);
    metric_set(export->failing, export->connection.settings.error || export->connection.publish_error ||
                                    (may_write_statuses && export->statuses.failing));
    return wait_ms;
}
