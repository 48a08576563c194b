#include "webhook/controller/replica/events.h"

#include "webhook/telemetry/log.h"

#include <stdlib.h>

enum { EVENT_INTERVAL_MS = 40, EVENT_MESSAGE_LIMIT = 1024, EVENT_NAME_LIMIT = 253 };

static const kube_resource events = {.group = "", .version = "v1", .name = "events"};

static const metric_family dropped_events = {
    .name = "portcullis_events_dropped_total",
    .help = "Kubernetes Events that did not fit in the queue, or that the API server did not take.",
    .type = METRIC_COUNTER};

static void add_annotations(cJSON *metadata, const violation_event *event)
{
    const policy_rule *rule = event->result->rule;
    const review_subject *subject = event->subject;
    group_version_kind type = object_type(rule->owner->object);
    cJSON *annotations = compose_object(metadata, "annotations");
    compose_string(annotations, "process", event->process);
    compose_string(annotations, "event_type", event->event_type);
    compose_string(annotations, "constraint_name", rule->name);
    compose_text(annotations, "constraint_group", type.group);
    compose_text(annotations, "constraint_api_version", type.version);
    compose_string(annotations, "constraint_kind", rule->kind);
    compose_string(annotations, "constraint_action", action_name(event->result->stated_action));
    compose_text(annotations, "resource_group", subject->type.group);
    compose_text(annotations, "resource_api_version", subject->type.version);
    compose_text(annotations, "resource_kind", subject->type.kind);
    compose_text(annotations, "resource_namespace", subject->namespace_name);
    compose_text(annotations, "resource_name", utf8_truncate(subject->name, EVENT_NAME_LIMIT));
    if (event->username.length)
        compose_text(annotations, "request_username", event->username);
}

static rego_text event_message(rego_arena *arena, const violation_event *event)
{
    rego_buffer message = {.arena = arena};
    if (event->lead)
        buffer_format(&message, "%s, ", event->lead);
    if (!event->in_involved_namespace)
        buffer_format(&message, "Resource Namespace: %.*s, ", TEXT_ARGUMENTS(event->subject->namespace_name));
    buffer_format(&message, "Constraint: %s, Message: ", event->result->rule->name);
    buffer_append(&message, utf8_truncate(event->result->message, EVENT_MESSAGE_LIMIT));
    return buffer_text(&message);
}

static rego_text compose_event(rego_arena *arena, const violation_event *event, rego_text namespace)
{
    const review_subject *subject = event->subject;
    cJSON *document = compose_manifest(arena, "v1", "Event");
    cJSON *metadata = compose_object(document, "metadata");
    compose_string(metadata, "generateName", arena_format(arena, "%s-", event->component));
    add_annotations(metadata, event);

    /* The API server insists that the object be in the Event's namespace. */
    cJSON *involved = compose_object(document, "involvedObject");
    compose_value(involved, "apiVersion", value_field(subject->object, "apiVersion"));
    compose_text(involved, "kind", subject->type.kind);
    compose_text(involved, "name", utf8_truncate(subject->name, EVENT_NAME_LIMIT));
    compose_text(involved, "namespace", namespace);
    if (text_equal(namespace, subject->namespace_name))
        compose_value(involved, "uid", value_at(subject->object, "metadata.uid"));

    compose_string(document, "type", "Warning");
    compose_string(document, "reason", event->reason);
    compose_text(document, "message", event_message(arena, event));
    compose_string(compose_object(document, "source"), "component", event->component);
    compose_integer(document, "count", 1);
    compose_now(document, "firstTimestamp", 0);
    compose_now(document, "lastTimestamp", 0);
    return compose_to_text(arena, document);
}

static void free_event(queued_event *event)
{
    free(event->path);
    buffer_free(&event->body);
}

static bool is_full(event_sender *sender)
{
    pthread_mutex_lock(&sender->lock);
    bool full = sender->count == EVENT_QUEUE_LIMIT;
    pthread_mutex_unlock(&sender->lock);
    return full;
}

static bool enqueue(event_sender *sender, const violation_event *event)
{
    rego_arena arena = {0};
    rego_text namespace = event->in_involved_namespace && event->subject->namespace_name.length
                              ? event->subject->namespace_name
                              : text_of(sender->replica->namespace);
    queued_event queued = {.path = heap_string(kube_path(&arena, &events, namespace, TEXT("")))};
    buffer_append(&queued.body, compose_event(&arena, event, namespace));
    arena_free(&arena);

    pthread_mutex_lock(&sender->lock);
    bool fits = sender->count < EVENT_QUEUE_LIMIT;
    if (fits)
        sender->queue[(sender->first + sender->count++) % EVENT_QUEUE_LIMIT] = queued;
    pthread_mutex_unlock(&sender->lock);
    if (!fits)
        free_event(&queued);
    return fits;
}

void events_send(event_sender *sender, const violation_event *event)
{
    if (!is_full(sender) && enqueue(sender, event))
        worker_wake(&sender->worker);
    else
        metric_add(sender->dropped, 1);
}

void events_report_admission(event_sender *sender, const admission_request *request,
                             const review_verdict *verdict)
{
    static const struct {
        unsigned action;
        const char *reason;
        const char *lead;
    } wordings[] = {
        {ACTION_DENY, "FailedAdmission", "Admission webhook \"validation.gatekeeper.sh\" denied request"},
        {ACTION_WARN, "WarningAdmission",
         "Admission webhook \"validation.gatekeeper.sh\" raised a warning for this request"},
        {ACTION_DRYRUN, "DryrunViolation", "Dryrun violation"},
    };
    /* A dry run has no side effects, and an Event about an Event could go on for ever. */
    if (request->dry_run || text_is(request->subject.type.kind, "Event"))
        return;
    violation_event event = {
        .component = "gatekeeper-webhook",
        .process = "admission",
        .event_type = "violation",
        .in_involved_namespace = sender->replica->settings->admission_events_involved_namespace,
        .subject = &request->subject,
        .username = request->username,
    };
    VECTOR_EACH(result, &verdict->findings) {
        for (size_t i = 0; i < COUNT_OF(wordings); i++) {
            event.result = result;
            event.reason = wordings[i].reason;
            event.lead = wordings[i].lead;
            if (!result->is_error && (result->actions & wordings[i].action))
                events_send(sender, &event);
        }
    }
}

static bool dequeue(event_sender *sender, queued_event *event)
{
    pthread_mutex_lock(&sender->lock);
    bool found = sender->count > 0;
    if (found) {
        *event = sender->queue[sender->first];
        sender->first = (sender->first + 1) % EVENT_QUEUE_LIMIT;
        sender->count--;
    }
    pthread_mutex_unlock(&sender->lock);
    return found;
}

static int64_t step(void *context, rego_arena *scratch)
{
    event_sender *sender = context;
    queued_event event;
    if (kube_now_ms() < sender->next_ms)
        return sender->next_ms - kube_now_ms();
    if (!dequeue(sender, &event))
        return WORKER_IDLE_MS;
    sender->next_ms = kube_now_ms() + EVENT_INTERVAL_MS;
    kube_request request = {.method = "POST", .path = event.path, .body = buffer_text(&event.body)};
    kube_response response = kube_call(sender->replica->client, scratch, &request);
    free_event(&event);
    if (response.error && !sender->failing)
        log_message(LOG_LEVEL_WARNING, "controller", "cannot send an Event: %s", response.error);
    sender->failing = response.error != NULL;
    metric_add(sender->dropped, sender->failing);
    return 0;
}

void events_prepare(event_sender *sender, const controller_replica *replica)
{
    sender->replica = replica;
    sender->dropped = replica_metric(replica, &dropped_events);
    pthread_mutex_init(&sender->lock, NULL);
    worker_prepare(&sender->worker, replica->client, step, sender);
}

void events_free(event_sender *sender)
{
    worker_free(&sender->worker);
    for (queued_event event; dequeue(sender, &event);)
        free_event(&event);
    pthread_mutex_destroy(&sender->lock);
}
