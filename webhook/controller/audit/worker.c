#include "webhook/controller/audit/worker.h"

#include "engine/report/policy_report.h"
#include "webhook/controller/audit/exemption_status.h"
#include "webhook/controller/audit/export.h"
#include "webhook/controller/audit/kyverno_reports.h"
#include "webhook/controller/audit/log.h"
#include "webhook/controller/audit/reports.h"
#include "webhook/controller/audit/status.h"
#include "webhook/controller/audit/violation_series.h"
#include "webhook/telemetry/log.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    OBJECTS_PER_STEP = 1000, /* Of a full pass. */
    NICENESS = 10,

    /* Changes are taken in batches. After a batch the audit rests, in proportion to what that cost. */
    SHORTEST_REST_MS = 100,
    LONGEST_REST_MS = 2000,
    REST_PER_WORK = 2,
};

static const metric_family leader = {
    .name = "portcullis_audit_leader", .help = "1 on the replica that audits.", .type = METRIC_GAUGE};

/* A view and the inventory that goes with it. */
typedef struct {
    published_version version;
    rego_arena arena;
    const cluster_view *view;
    const review_inventory *inventory;
} audit_input;

/* All that lasts while this replica leads. */
typedef struct {
    audit_ledger *ledger;
    audit_watches watches;
    audit_outbox statuses;
    audit_outbox reports, kyverno_reports;
    bool reports_surveyed, kyverno_reports_surveyed;
    report_destination destination;
    admission_rules admission_rules;
    violation_series series;
    uint64_t planned_serial;

    bool in_pass;
    uint64_t pass_count; /* Of those that have ended. */
    int64_t pass_due_ms;
    int64_t rested_at_ms;
    int64_t as_of; /* In Unix seconds: the start of the latest pass, or the latest change since. */

    /* What the outboxes were last composed from. */
    uint64_t composed_view;
    uint64_t composed_generation;
    uint64_t composed_gaps;
    uint64_t composed_remarks;
    int64_t composed_expiry;
    const report_api *composed_api, *composed_kyverno_api;
} audit_term;

struct audit_worker {
    controller_replica *replica;
    controller_worker worker;
    kube_election *election;
    published_slot input;
    metric_series *leader, *failing_statuses, *failing_reports;
    audit_log log;
    audit_export *export; /* NULL unless it is asked for. */
    int64_t now;          /* In Unix seconds: the time by which the ledger was last settled. */
    audit_term *term;     /* NULL unless it leads. */
};

/* Terms. */

static void notice_finding(void *context, const review_subject *subject, const review_finding *result,
                           bool is_new, bool in_pass)
{
    const audit_worker *self = context;
    audit_log_found(&self->log, subject, result, is_new, in_pass);
    if (self->export && in_pass && !result->is_error)
        export_violation(self->export, subject, result);
}

static void begin_term(audit_worker *self)
{
    const controller_settings *settings = self->replica->settings;
    kube_client *client = self->replica->client;
    audit_ledger *ledger = ledger_new(&(ledger_options){notice_finding, self, &self->worker.stopping,
                                                        server_providers(self->replica->server), client,
                                                        settings->runs_kyverno, &self->now});
    self->term = heap_allocate(1, sizeof *self->term);
    *self->term = (audit_term){
        .ledger = ledger,
        .watches = {.watcher = self->worker.watcher,
                    .ledger = ledger,
                    .page_size = settings->audit_chunk_size ? settings->audit_chunk_size : -1},
        .statuses = {.client = client, .noun = "a constraint's audit results"},
        .reports = {.client = client, .noun = "PolicyReports", .owns_objects = true},
        .kyverno_reports = kyverno_reports_outbox(client, &self->term->admission_rules),
        .series = {server_get_metrics(self->replica->server),
                   .limit = (size_t)settings->violation_series_limit},
    };

    /* On Linux this is for one thread, and those that it starts. Where it is refused, nothing is lost. */
    if (settings_has_duty(settings, DUTY_WEBHOOK))
        (void)setpriority(PRIO_PROCESS, (id_t)gettid(), NICENESS);
}

static void end_term(audit_worker *self)
{
    audit_term *term = self->term;
    if (!term)
        return;
    if (self->export)
        export_stand_down(self->export);
    watches_free(&term->watches);
    ledger_free(term->ledger);
    outbox_free(&term->statuses);
    outbox_free(&term->reports);
    outbox_free(&term->kyverno_reports);
    admission_rules_free(&term->admission_rules);
    violation_series_update(&term->series, &(review_report){0});
    free(term);
    self->term = NULL;
    metric_set(self->failing_statuses, 0);
    metric_set(self->failing_reports, 0);
    audit_log_totals(&self->log, &(review_report){0});
    audit_log_counts(&self->log, (ledger_counts){0});
}

/* A step. */

static uint64_t hash_gaps(const watches_state *watches)
{
    uint64_t hash = 0;
    VECTOR_EACH(each, &watches->gaps)
        hash += text_hash(text_of(each->gap.subject));
    return hash;
}

/* A constraint that is deleted and made again may leave the set as it was, but has lost its status. */
static uint64_t hash_view(const cluster_view *view)
{
    uint64_t hash = view->serial;
    VECTOR_EACH(record, &view->records)
        hash += text_hash(record->object->uid);
    return hash;
}

/* Returns true if a full pass has just ended. */
static bool review_objects(audit_worker *self, const audit_input *input)
{
    audit_term *term = self->term;
    bool is_due = kube_now_ms() >= term->pass_due_ms || (self->export && export_awaits_pass(self->export));
    if (!term->in_pass && is_due) {
        term->in_pass = true;
        term->as_of = calendar_now().seconds;
        audit_log_pass_began(&self->log, term->as_of);
        if (self->export)
            export_begin_pass(self->export, buffer_text(&self->log.id));
        ledger_begin_pass(term->ledger);
    }
    self->now = calendar_now().seconds;
    ledger_settle(term->ledger, input->view->set, input->inventory);
    bool ended = term->in_pass && ledger_continue_pass(term->ledger, OBJECTS_PER_STEP);
    /* A worker that is stopping skips reviews, so its pass is not whole. */
    if (ended && self->export && !self->worker.stopping)
        export_end_pass(self->export);
    if (ended) {
        term->in_pass = term->reports_surveyed = term->kyverno_reports_surveyed = false;
        term->pass_count++;
        term->pass_due_ms =
            kube_now_ms() + self->replica->settings->audit_interval / NANOSECONDS_PER_MILLISECOND;
    }
    audit_log_counts(&self->log, ledger_get_counts(term->ledger));
    return ended;
}

static void compose_results(audit_worker *self, rego_arena *scratch, const cluster_view *view,
                            const watches_state *watches, bool pass_ended)
{
    audit_term *term = self->term;
    const controller_settings *settings = self->replica->settings;
    uint64_t generation = ledger_get_counts(term->ledger).generation;
    uint64_t gaps = hash_gaps(watches);
    uint64_t policies = hash_view(view);
    bool findings_changed = generation != term->composed_generation || gaps != term->composed_gaps;
    int64_t expiry = policy_set_next_expiry(view->set, self->now);
    bool has_moved = term->composed_api != term->destination.api;
    if (!pass_ended && !findings_changed && !has_moved && policies == term->composed_view &&
        expiry == term->composed_expiry)
        return;
    review_report report = ledger_report(term->ledger, scratch);
    VECTOR_EACH(each, &watches->gaps)
        VECTOR_PUSH(scratch, &report.gaps, each->gap);
    audit_log_totals(&self->log, &report);
    violation_series_update(&term->series, &report);
    if (pass_ended || gaps != term->composed_gaps)
        audit_log_gaps(&self->log, &report);
    if (pass_ended)
        audit_log_pass_ended(&self->log, scratch, &report);
    else
        term->as_of = calendar_now().seconds;

    audit_status_compose(&term->statuses, scratch,
                         &(audit_results){view, &report, watches, (size_t)settings->violations_limit,
                                          term->as_of, term->pass_count});
    exemption_status_compose(&term->statuses, scratch, view, &report, self->now);
    if (settings->emit_policy_reports && (findings_changed || has_moved))
        audit_reports_compose(&term->reports, term->destination.api, &report);
    term->composed_api = term->destination.api;
    term->composed_expiry = expiry;
    term->composed_view = policies;
    term->composed_generation = generation;
    term->composed_gaps = gaps;
}

/* The CRDs are the admission leader's to create, and their coming changes the view. */
static int64_t write_kyverno_reports(audit_term *term, rego_arena *scratch, const cluster_view *view)
{
    audit_outbox *outbox = &term->kyverno_reports;
    uint64_t generation = ledger_get_counts(term->ledger).remarks_generation;
    if (generation != term->composed_remarks || term->composed_kyverno_api != term->destination.api)
        kyverno_reports_compose(outbox, term->destination.api, term->ledger);
    term->composed_kyverno_api = term->destination.api;
    term->composed_remarks = generation;
    if (admission_rules_update(&term->admission_rules, view->set))
        term->kyverno_reports_surveyed = false;
    bool is_served = report_api_is_served(term->destination.api, &view->survey->discovery);
    if (view->kyverno_writes || (!is_served && !outbox->items.count)) {
        outbox->failing = term->kyverno_reports_surveyed = false;
        return WORKER_IDLE_MS;
    }
    if (!term->kyverno_reports_surveyed && kube_now_ms() >= outbox->retry_at_ms)
        term->kyverno_reports_surveyed = kyverno_reports_survey(outbox, term->destination);
    return term->kyverno_reports_surveyed ? outbox_flush(outbox, scratch) : WORKER_RETRY_MS;
}

static int64_t write_results(audit_worker *self, rego_arena *scratch, const cluster_view *view)
{
    audit_term *term = self->term;
    int64_t wait_ms = WORKER_IDLE_MS;
    if (view->gatekeeper_writes)
        outbox_forget(&term->statuses); /* Its own audit writes the same fields. */
    else
        wait_ms = outbox_flush(&term->statuses, scratch);
    if (self->export)
        wait_ms = sooner(wait_ms, export_report(self->export, scratch, !view->gatekeeper_writes));
    if (self->replica->settings->runs_kyverno)
        wait_ms = sooner(wait_ms, write_kyverno_reports(term, scratch, view));
    if (!self->replica->settings->emit_policy_reports)
        return wait_ms;
    if (!term->reports_surveyed && kube_now_ms() >= term->reports.retry_at_ms)
        term->reports_surveyed = audit_reports_survey(&term->reports, term->destination);
    return sooner(wait_ms, term->reports_surveyed ? outbox_flush(&term->reports, scratch) : WORKER_RETRY_MS);
}

static void aim_reports(audit_term *term, const controller_settings *settings, const cluster_view *view)
{
    report_destination found = audit_reports_aim(
        &view->survey->discovery, settings->report_api ? &report_apis[settings->report_api - 1] : NULL);
    if (found.api != term->destination.api || found.other != term->destination.other)
        term->reports_surveyed = term->kyverno_reports_surveyed = false;
    term->destination = found;
}

/* Nothing is written when an exemption ends, so no watch will wake the worker. */
static int64_t until_expiry_ms(int64_t expiry)
{
    calendar_instant now = calendar_now();
    return later(0, sooner(expiry - now.seconds, SECONDS_PER_MINUTE) * 1000 -
                        now.nanoseconds / NANOSECONDS_PER_MILLISECOND);
}

static bool leads(const audit_worker *self)
{
    return !self->worker.stopping && kube_election_is_leading(self->election);
}

static int64_t step(void *context, rego_arena *scratch)
{
    audit_worker *self = context;
    const audit_input *input = (const audit_input *)version_hold(scratch, &self->input);
    if (!input || !leads(self)) {
        end_term(self);
        return WORKER_IDLE_MS;
    }
    if (!self->term)
        begin_term(self);
    audit_term *term = self->term;
    int64_t began_ms = kube_now_ms();
    if (began_ms < term->rested_at_ms)
        return term->rested_at_ms - began_ms;

    const cluster_view *view = input->view;
    if (view->serial != term->planned_serial)
        watches_plan(&term->watches, view->set, &view->survey->discovery);
    term->planned_serial = view->serial;
    watches_state watches = watches_check(&term->watches, scratch, view->set, &view->survey->discovery);
    bool knows_connection = !self->export || export_follow(self->export, scratch);
    if (watches.loading || !knows_connection)
        return WORKER_RETRY_MS;
    bool pass_ended = review_objects(self, input);
    if (!leads(self))
        return 0;
    aim_reports(term, self->replica->settings, view);
    compose_results(self, scratch, view, &watches, pass_ended);
    int64_t rest_ms = sooner(SHORTEST_REST_MS + REST_PER_WORK * (kube_now_ms() - began_ms), LONGEST_REST_MS);
    int64_t wait_ms = write_results(self, scratch, view);
    metric_set(self->failing_statuses, term->statuses.failing && !view->gatekeeper_writes);
    metric_set(self->failing_reports, term->reports.failing || term->kyverno_reports.failing);
    if (term->in_pass)
        return 0;
    term->rested_at_ms = kube_now_ms() + rest_ms;
    if (term->composed_expiry != INT64_MAX)
        wait_ms = sooner(wait_ms, until_expiry_ms(term->composed_expiry));
    return sooner(sooner(wait_ms, term->pass_due_ms - kube_now_ms()),
                  watches.failing ? WORKER_RETRY_MS : WORKER_IDLE_MS);
}

/* The other threads. */

static void destroy_input(published_version *version)
{
    audit_input *input = (audit_input *)version;
    inventory_release(input->inventory);
    arena_free(&input->arena);
    free(input);
}

void audit_worker_publish(audit_worker *self, const review_inventory *inventory)
{
    audit_input *input = heap_allocate(1, sizeof *input);
    input->version.destroy = destroy_input;
    input->view = replica_view(self->replica, &input->arena);
    inventory_retain(inventory);
    input->inventory = inventory;
    published_replace(&self->input, &input->version);
    worker_wake(&self->worker);
}

static void notice_election(void *context, bool leading, const char *error)
{
    audit_worker *self = context;
    if (error)
        log_message(LOG_LEVEL_WARNING, "controller", "cannot read or renew the audit's Lease: %s", error);
    else
        log_message(LOG_LEVEL_INFO, "controller",
                    leading ? "leading the audit" : "no longer leading the audit");
    metric_set(self->leader, leading);
    worker_wake(&self->worker);
}

audit_worker *audit_worker_new(controller_replica *replica, event_sender *events)
{
    audit_worker *self = heap_allocate(1, sizeof *self);
    self->replica = replica;
    self->leader = replica_metric(replica, &leader);
    self->failing_statuses = replica_failing_writes(replica, "audit_status");
    self->failing_reports = replica_failing_writes(replica, "report");
    pthread_mutex_init(&self->input.lock, NULL);
    audit_log_prepare(&self->log, replica, events);
    worker_prepare(&self->worker, replica->client, step, self);
    if (replica->settings->export_violations)
        self->export = export_new(replica, self->worker.watcher);
    return self;
}

bool audit_worker_start(audit_worker *self)
{
    const controller_replica *replica = self->replica;
    kube_election_options options = {.namespace = replica->namespace,
                                     .name = "portcullis-audit",
                                     .identity = replica->name,
                                     .duration_seconds =
                                         replica->settings->lease_duration / NANOSECONDS_PER_SECOND,
                                     .changed = notice_election,
                                     .context = self};
    self->election = kube_election_start(replica->client, &options);
    return self->election && worker_start(&self->worker, "the audit");
}

void audit_worker_resign(audit_worker *self)
{
    if (self)
        kube_election_resign(self->election);
}

void audit_worker_free(audit_worker *self)
{
    if (!self)
        return;
    worker_stop(&self->worker);
    kube_election_stop(self->election);
    end_term(self);
    export_free(self->export);
    worker_free(&self->worker);
    published_replace(&self->input, NULL);
    pthread_mutex_destroy(&self->input.lock);
    audit_log_free(&self->log);
    free(self);
}
