#include "webhook/controller/controller.h"

#include "webhook/controller/audit/kyverno_admissions.h"
#include "webhook/controller/audit/worker.h"
#include "webhook/controller/policies/policy_worker.h"
#include "webhook/controller/policies/status_worker.h"
#include "webhook/controller/registration/recovery.h"
#include "webhook/controller/registration/resource_rules.h"
#include "webhook/controller/registration/worker.h"
#include "webhook/controller/replica/events.h"
#include "webhook/telemetry/log.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static const metric_family leader = {
    .name = "portcullis_leader",
    .help = "1 on the replica that writes CRDs, certificates and the registration.",
    .type = METRIC_GAUGE};

struct controller {
    rego_arena arena;
    controller_replica replica;
    bool admits;
    metric_series *leader;
    policy_worker *policies;
    status_worker statuses;
    registration_worker registration;
    event_sender events;
    audit_worker *audit;          /* NULL unless it audits. */
    admission_reporter *reporter; /* NULL unless it admits by Kyverno's policies. */
};

/* What the parts tell each other. */

static void wake_writers(controller *control)
{
    worker_wake(&control->statuses.worker);
    worker_wake(&control->registration.worker);
}

static void notice_publication(void *context, const cluster_view *view, const review_inventory *inventory,
                               bool view_changed)
{
    controller *control = context;
    if (view_changed && control->reporter)
        admission_reporter_follow(control->reporter, view);
    if (view_changed)
        wake_writers(control);
    if (control->audit)
        audit_worker_publish(control->audit, inventory);
}

static void notice_election(void *context, bool leading, const char *error)
{
    controller *control = context;
    if (error)
        log_message(LOG_LEVEL_WARNING, "controller", "cannot read or renew the Lease: %s", error);
    else
        log_message(LOG_LEVEL_INFO, "controller", leading ? "leading" : "no longer leading");
    metric_set(control->leader, leading);
    wake_writers(control);
}

static bool keeps_failure_policy(void *context, const admission_request *request, const policy_rule *rule)
{
    return recovery_keeps_failure_policy(request, rule,
                                         ((const controller *)context)->replica.settings->service_account);
}

static bool spares_for_recovery(void *context, const admission_request *request,
                                const policy_mutator *mutator)
{
    (void)context;
    return recovery_spares_from(request, mutator);
}

static void notice_provider(void *context)
{
    worker_wake(&((controller *)context)->statuses.worker);
}

static const char *warn_of_exception(const controller_settings *settings, rego_arena *arena,
                                     rego_text namespace)
{
    const char *home = settings->exception_namespace;
    if (!home)
        return "this PolicyException has no effect: none counts until --exception-namespace names a "
               "namespace";
    return !strcmp(home, "*") || text_is(namespace, home)
               ? NULL
               : arena_format(arena, "this PolicyException has no effect: only those in %s count", home);
}

static const char *warn_of_policy(void *context, rego_arena *arena, const admission_request *request)
{
    controller_replica *replica = &((controller *)context)->replica;
    const cluster_view *view = replica_view(replica, arena);
    const resource_kind *kind = kinds_find(request->subject.object);
    if (kind && kind->is_mutator && !settings_has_duty(replica->settings, DUTY_MUTATION_WEBHOOK))
        return "this mutator has no effect: mutation is off, by the chart's disableMutation or by "
               "--operation";
    if (kind && kind->is_kyvernos && !kind->gives_verdicts)
        return warn_of_exception(replica->settings, arena, request->subject.namespace_name);
    if (kind && kind->standing == STANDING_REFUSED)
        return "Portcullis does not run this kind of policy";
    if (!view || kind != &config_kind)
        return NULL;
    return replica_why_config_is_void(replica, arena, request->subject.namespace_name, view->has_own_config);
}

static bool shares_with_kyverno(void *context, rego_arena *arena)
{
    const cluster_view *view = replica_view(&((controller *)context)->replica, arena);
    return view && view->kyverno_writes;
}

static void observe_review(void *context, const admission_request *request, const review_verdict *verdict)
{
    events_report_admission(&((controller *)context)->events, request, verdict);
}

static bool wants_remarks(void *context, const admission_request *request)
{
    return admission_reporter_wants(((controller *)context)->reporter, request);
}

static void take_remarks(void *context, const admission_request *request, const review_verdict *verdict)
{
    admission_reporter_add(((controller *)context)->reporter, request, verdict);
}

/* Starting and stopping. */

static const char *from_environment(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static void name_replica(controller_replica *replica, rego_arena *arena)
{
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof host - 1);
    replica->name = from_environment("POD_NAME", arena_format(arena, "%s-%ld", host, (long)getpid()));
    replica->namespace = from_environment("POD_NAMESPACE", "portcullis-system");
    replica->own_user = arena_format(arena, "system:serviceaccount:%s:%s", replica->namespace,
                                     replica->settings->service_account);
}

static bool start_threads(controller *control)
{
    controller_replica *replica = &control->replica;
    if (control->admits) {
        kube_election_options options = {
            .namespace = replica->namespace,
            .name = "portcullis-webhook",
            .identity = replica->name,
            .duration_seconds = replica->settings->lease_duration / NANOSECONDS_PER_SECOND,
            .eligible = &replica->has_view,
            .changed = notice_election,
            .context = control,
        };
        replica->election = kube_election_start(replica->client, &options);
        if (!replica->election)
            return false;
    }
    return worker_start(&control->registration.worker, "the registration's worker") &&
           worker_start(&control->statuses.worker, "the statuses' worker") &&
           worker_start(&control->events.worker, "the Events' worker") &&
           (!control->reporter || admission_reporter_start(control->reporter)) &&
           (!control->audit || audit_worker_start(control->audit)) && policy_worker_start(control->policies);
}

static bool start_admission(controller *control, rego_diagnostics *diagnostics)
{
    webhook_server *server = control->replica.server;
    bool runs_kyverno = control->replica.settings->runs_kyverno;
    server_hooks hooks = {.context = control,
                          .runs_kyverno = runs_kyverno,
                          .shares_with_kyverno = shares_with_kyverno,
                          .wants_remarks = runs_kyverno ? wants_remarks : NULL,
                          .take_remarks = runs_kyverno ? take_remarks : NULL,
                          .is_only_for_kyverno = runs_kyverno ? resource_rules_is_unusual : NULL,
                          .fetcher = fetcher_new(control->replica.client, server_providers(server)),
                          .spares_for_recovery = spares_for_recovery,
                          .keeps_failure_policy = keeps_failure_policy,
                          .warn_of_policy = warn_of_policy,
                          .observe =
                              control->replica.settings->emit_admission_events ? observe_review : NULL};
    return server_serve_admission(server, &hooks, diagnostics);
}

/* A replica that only audits needs the certificate only to offer it to Providers, so it may have none. */
static bool watch_certificate_folder(const controller *control, rego_diagnostics *diagnostics)
{
    webhook_server *server = control->replica.server;
    const server_settings *settings = server_get_settings(server);
    SCRATCH_ARENA(scratch);
    if (!settings->disable_certificate_rotation ||
        (!control->admits && !pair_exists(settings_certificate_folder(scratch, settings).leaf)))
        return true;
    return server_watch_certificate_folder(server, false, diagnostics);
}

controller *controller_start(const controller_settings *settings, webhook_server *server,
                             rego_diagnostics *diagnostics)
{
    const char *problem = controller_settings_check(settings);
    if (problem) {
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "%s", problem);
        return NULL;
    }
    controller *control = heap_allocate(1, sizeof *control);
    controller_replica *replica = &control->replica;
    *replica = (controller_replica){.settings = settings, .server = server};
    replica->filter = filter_read(&control->arena, settings, false, diagnostics);
    replica->mutation_filter = filter_read(&control->arena, settings, true, diagnostics);
    if (!diagnostics->error_count)
        replica->client =
            kube_client_new((kube_options){settings->kubeconfig, settings->context}, diagnostics);
    if (!replica->client) {
        arena_free(&control->arena);
        free(control);
        return NULL;
    }

    pthread_mutex_init(&replica->view.lock, NULL);
    name_replica(replica, &control->arena);
    control->admits = settings_has_duty(settings, DUTY_WEBHOOK);
    control->policies = policy_worker_new(replica, notice_publication, control);
    status_worker_prepare(&control->statuses, replica);
    events_prepare(&control->events, replica);
    if (control->admits && settings->runs_kyverno)
        control->reporter = admission_reporter_new(replica);
    if (settings_has_duty(settings, DUTY_AUDIT) && settings->audit_interval)
        control->audit = audit_worker_new(replica, &control->events);
    else if (settings_has_duty(settings, DUTY_AUDIT))
        log_message(LOG_LEVEL_WARNING, "controller", "nothing is audited, since --audit-interval is 0");
    if (settings->export_violations && !control->audit)
        log_message(LOG_LEVEL_WARNING, "controller", "this process exports nothing, since it does not audit");
    if (control->admits)
        control->leader = replica_metric(replica, &leader);
    registration_worker_prepare(&control->registration, replica);
    provider_calls_listen(server_get_provider_calls(server), notice_provider, control);

    /* The port opens first: a replica that could not serve must not register, nor count as ready. */
    if (watch_certificate_folder(control, diagnostics) &&
        (!control->admits || start_admission(control, diagnostics))) {
        if (start_threads(control))
            return control;
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "cannot start a thread");
        server_drain(server);
    }
    controller_stop(control);
    return NULL;
}

void controller_stop(controller *control)
{
    if (!control)
        return;
    controller_replica *replica = &control->replica;
    kube_election_resign(replica->election);
    audit_worker_resign(control->audit);
    kube_client_cancel(replica->client);
    provider_calls_listen(server_get_provider_calls(replica->server), NULL, NULL);
    provider_client_cancel(provider_calls_client(server_get_provider_calls(replica->server)));
    policy_worker_free(control->policies);
    audit_worker_free(control->audit);
    registration_worker_free(&control->registration);
    status_worker_free(&control->statuses);
    admission_reporter_free(control->reporter);
    events_free(&control->events);
    kube_election_stop(replica->election);
    published_replace(&replica->view, NULL);
    pthread_mutex_destroy(&replica->view.lock);
    kube_client_free(replica->client);
    arena_free(&control->arena);
    free(control);
}
