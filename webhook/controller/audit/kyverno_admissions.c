#include "webhook/controller/audit/kyverno_admissions.h"

#include "webhook/controller/audit/kyverno_reports.h"
#include "webhook/telemetry/log.h"

#include <stdlib.h>

enum {
    QUEUE_LIMIT = 4096,
    QUEUE_BYTES = 32 << 20,
    CALL_TIMEOUT_MS = 10000,

    /* The wait doubles up to the last, so that all of them outlast another webhook's 30 seconds. */
    FIRST_WAIT_MS = 250,
    LAST_WAIT_MS = 16000,
};

static const metric_family dropped_reports = {
    .name = "portcullis_kyverno_admission_reports_dropped_total",
    .help = "Admitted requests whose results did not fit in the queue, or could not be written.",
    .type = METRIC_COUNTER};

/* One request's results. It owns its strings. */
typedef struct {
    char *report, *report_path, *object_path, *uid;
    char *old_version; /* The resourceVersion that an UPDATE replaces; otherwise empty. */
    int64_t generation;
    size_t bytes;
    int64_t wait_ms, due_ms;
} queued_report;

struct admission_reporter {
    controller_worker worker;
    controller_replica *replica;
    metric_series *dropped;
    atomic_bool is_needed;
    rego_arena arena;
    const rego_paths *version_paths;

    /* The worker's own. */
    admission_rules rules;
    bool failing;

    pthread_mutex_t lock;
    queued_report *queue[QUEUE_LIMIT]; /* In no order. */
    size_t count, bytes;
};

/* The queue. */

static void free_report(queued_report *queued)
{
    free(queued->report);
    free(queued->report_path);
    free(queued->object_path);
    free(queued->uid);
    free(queued->old_version);
    free(queued);
}

static void enqueue(admission_reporter *self, queued_report *queued)
{
    queued->due_ms = kube_now_ms() + queued->wait_ms;
    pthread_mutex_lock(&self->lock);
    bool fits = self->count < QUEUE_LIMIT && self->bytes + queued->bytes <= QUEUE_BYTES;
    if (fits) {
        self->queue[self->count++] = queued;
        self->bytes += queued->bytes;
    }
    pthread_mutex_unlock(&self->lock);
    if (!fits) {
        metric_add(self->dropped, 1);
        free_report(queued);
    }
}

/* The one that has been due for longest; or NULL, and how long to wait. */
static queued_report *dequeue(admission_reporter *self, int64_t *wait_ms)
{
    pthread_mutex_lock(&self->lock);
    size_t first = 0;
    for (size_t i = 1; i < self->count; i++)
        if (self->queue[i]->due_ms < self->queue[first]->due_ms)
            first = i;
    *wait_ms = self->count ? self->queue[first]->due_ms - kube_now_ms() : WORKER_IDLE_MS;
    queued_report *queued = *wait_ms <= 0 ? self->queue[first] : NULL;
    if (queued) {
        self->queue[first] = self->queue[--self->count];
        self->bytes -= queued->bytes;
    }
    pthread_mutex_unlock(&self->lock);
    return queued;
}

/* Requests' threads. */

static const report_api *api_of(const admission_reporter *self, const cluster_view *view)
{
    int chosen = (int)self->replica->settings->report_api;
    return audit_reports_aim(&view->survey->discovery, chosen ? &report_apis[chosen - 1] : NULL).api;
}

static int64_t generation_of(rego_value object)
{
    int64_t generation = 0;
    return number_to_integer(value_at(object, "metadata.generation"), &generation) ? generation : 0;
}

static const char *path_of(rego_arena *arena, const review_subject *subject, const kube_object *object)
{
    rego_value named = value_field(subject->review, "resource");
    kube_resource resource = {.group = text_to_string(arena, value_text_at(named, "group")),
                              .version = text_to_string(arena, value_text_at(named, "version")),
                              .name = text_to_string(arena, value_text_at(named, "resource"))};
    return kube_path(arena, &resource, object->namespace, object->name);
}

bool admission_reporter_wants(const admission_reporter *self, const admission_request *request)
{
    /* Other subresources, such as scale, send something that is not the stored object. */
    return self->is_needed && !request->dry_run &&
           (request->subject.operation & (OPERATION_CREATE | OPERATION_UPDATE)) &&
           words_include(WORDS("", "status", "ephemeralcontainers", "resize"), request->sub_resource);
}

void admission_reporter_add(admission_reporter *self, const admission_request *request,
                            const review_verdict *verdict)
{
    SCRATCH_ARENA(scratch);
    const review_subject *subject = &request->subject;
    kube_object object = {.namespace = subject->namespace_name,
                          .name = object_metadata(subject->object, "name"),
                          .uid = object_metadata(subject->object, "uid"),
                          .value = subject->object};
    remarks_vector all = {0};
    remarks_gather(scratch, verdict, &all);
    object_remarks remarks = {&object, .items = all.items};
    VECTOR_EACH(each, &all)
        if (rule_is_reported_at_admission(each->rule))
            remarks.items[remarks.count++] = *each;
    const cluster_view *view = replica_view(self->replica, scratch);
    rego_value versions;
    if (!remarks.count || !view || !kyverno_reports_cover(&object) ||
        !json_decode_paths(scratch, subject->undecoded, self->version_paths, &versions, NULL))
        return;
    const report_api *api = api_of(self, view);
    rego_text report = kyverno_report_of_admission(scratch, api, &remarks);
    queued_report *queued = heap_allocate(1, sizeof *queued);
    *queued = (queued_report){
        .report = heap_string(text_to_string(scratch, report)),
        .report_path = heap_string(audit_report_path(scratch, api, object.namespace, object.uid)),
        .object_path = heap_string(path_of(scratch, subject, &object)),
        .uid = heap_string(text_to_string(scratch, object.uid)),
        .old_version = heap_string(
            text_to_string(scratch, value_text_at(versions, "request.oldObject.metadata.resourceVersion"))),
        .generation = generation_of(value_at(versions, "request.object")),
        .wait_ms = FIRST_WAIT_MS};
    queued->bytes = report.length + strlen(queued->report_path) + strlen(queued->object_path) +
                    object.uid.length + strlen(queued->old_version);
    enqueue(self, queued);
    worker_wake(&self->worker);
}

/* The worker. */

/* Being admitted here is not being stored: another webhook, a quota or etcd may yet refuse the request. */
static bool has_landed(const queued_report *queued, rego_value stored)
{
    return text_is(object_metadata(stored, "uid"), queued->uid) &&
           !text_is(object_metadata(stored, "resourceVersion"), queued->old_version) &&
           generation_of(stored) >= queued->generation;
}

/* Returns true if it is written. Otherwise there is an error, unless the request has not landed. */
static bool deliver(admission_reporter *self, rego_arena *scratch, const queued_report *queued,
                    const char **error)
{
    kube_client *client = self->replica->client;
    kube_response found = kube_call(client, scratch,
                                    &(kube_request){.path = queued->object_path,
                                                    .accept = KUBE_METADATA_AS("PartialObjectMetadata"),
                                                    .timeout_ms = CALL_TIMEOUT_MS,
                                                    .patience_ms = -1});
    *error = found.status == KUBE_NOT_FOUND ? NULL : found.error;
    if (found.error || !has_landed(queued, found.body))
        return false;
    *error = kyverno_merge(scratch, &(report_part){client, &self->rules, queued->report_path,
                                                   text_of(queued->report), true})
                 .error;
    return !*error;
}

static int64_t step(void *context, rego_arena *scratch)
{
    admission_reporter *self = context;
    const cluster_view *view = replica_view(self->replica, scratch);
    if (view)
        (void)admission_rules_update(&self->rules, view->set);
    int64_t wait_ms;
    queued_report *queued = dequeue(self, &wait_ms);
    if (!queued)
        return wait_ms;
    const char *error = NULL;
    bool is_done = !self->is_needed || deliver(self, scratch, queued, &error);
    if (error && !self->failing)
        log_message(LOG_LEVEL_WARNING, "controller", "cannot report an admitted request's results: %s",
                    error);
    self->failing = error || (self->failing && !is_done);
    if (is_done || queued->wait_ms >= LAST_WAIT_MS) {
        metric_add(self->dropped, error != NULL);
        free_report(queued);
    } else {
        queued->wait_ms *= 2;
        enqueue(self, queued);
    }
    return 0;
}

void admission_reporter_follow(admission_reporter *self, const cluster_view *view)
{
    bool has_rules = false;
    VECTOR_EACH(rule, &view->set->parts.rules)
        has_rules |= rule_is_reported_at_admission(*rule);
    self->is_needed = has_rules && !view->kyverno_writes;
    worker_wake(&self->worker); /* So that it lets go of the last set. */
}

admission_reporter *admission_reporter_new(controller_replica *replica)
{
    admission_reporter *self = heap_allocate(1, sizeof *self);
    self->replica = replica;
    self->dropped = replica_metric(replica, &dropped_reports);
    self->version_paths =
        paths_add(&self->arena, paths_add(&self->arena, NULL, "request.object.metadata.generation"),
                  "request.oldObject.metadata.resourceVersion");
    pthread_mutex_init(&self->lock, NULL);
    worker_prepare(&self->worker, replica->client, step, self);
    return self;
}

bool admission_reporter_start(admission_reporter *self)
{
    return worker_start(&self->worker, "the worker for reports from admission");
}

void admission_reporter_free(admission_reporter *self)
{
    if (!self)
        return;
    worker_free(&self->worker);
    for (size_t i = 0; i < self->count; i++)
        free_report(self->queue[i]);
    admission_rules_free(&self->rules);
    pthread_mutex_destroy(&self->lock);
    arena_free(&self->arena);
    free(self);
}
