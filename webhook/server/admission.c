#include "webhook/server/admission.h"

#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "webhook/server/decision.h"
#include "webhook/server/result_log.h"
#include "webhook/telemetry/log.h"

typedef enum { ROUTE_FAIL_LANE, ROUTE_IGNORE_LANE, ROUTE_LABEL, ROUTE_MUTATE, ROUTE_COUNT } admission_route;

static const char *const route_paths[ROUTE_COUNT] = {[ROUTE_FAIL_LANE] = "/v1/admit",
                                                     [ROUTE_IGNORE_LANE] = "/v1/admit/ignore",
                                                     [ROUTE_LABEL] = "/v1/admitlabel",
                                                     [ROUTE_MUTATE] = "/v1/mutate"};

/* An API server's own default. */
static const int64_t default_timeout_ns = 10000000000;

/* The bound on each rule's results. It is more than a reply has room for, and as much as the log takes of one
 * review. */
enum { RESULT_BYTES = 256 << 10 };

/* One request on its way through. */
typedef struct {
    admission_service *service;
    rego_arena *arena;
    const http_request *http;
    admission_route route;
    pool_account share;
    const policy_snapshot *snapshot; /* NULL on ROUTE_LABEL. */

    admission_request request;
    const char *decoding_error;
    bool fails_as_its_lane; /* See refuse(). */
    int64_t deadline_ns;
    review_verdict verdict;
    bool keeps_remarks;
    rego_arena remarks;
    admission_decision decision;
} admission;

void admission_service_init(admission_service *service, const server_settings *settings,
                            metrics_registry *registry)
{
    rego_diagnostics none = {0};
    *service = (admission_service){.settings = settings,
                                   .snapshot = PUBLISHED_SLOT_EMPTY,
                                   .no_policies = policy_set_new((resource_vector){0}, false, &none),
                                   .metrics = request_metrics_register(registry),
                                   .mutation_metrics = mutation_metrics_register(registry),
                                   .shadow_metrics = shadow_metrics_register(registry, settings->is_shadow)};
    diagnostics_free(&none);
    pool_init(&service->pool, settings->max_inflight_memory, thread_core_count());
}

void admission_service_free(admission_service *service)
{
    published_replace(&service->snapshot, NULL);
    policy_set_release(service->no_policies);
}

/* The API server's clock started before it connected, and it rounds `timeout` up to whole seconds. So a
 * review gets three quarters, and the rest is for that and for the reply. */
static int64_t review_deadline(const http_request *http)
{
    int64_t timeout_ns = 0;
    if (!duration_parse(text_of(http->timeout), &timeout_ns) || timeout_ns <= 0)
        timeout_ns = default_timeout_ns;
    return http->arrival_ns +
           (timeout_ns < ADMISSION_LONGEST_TIMEOUT_NS ? timeout_ns : ADMISSION_LONGEST_TIMEOUT_NS) / 4 * 3;
}

/* Every refusal is a denial on both lanes: an HTTP error would let the request in on the Ignore lane. A
 * mutation is to fail as its lane does, which an API server sees to if the reply has no uid. */
static admission_response refuse(admission *call, admission_refusal reason, unsigned code,
                                 const char *message)
{
    admission_request *request = &call->request;
    if (!request->api_version.length)
        request->api_version = json_peek_string(call->http->body, "apiVersion");
    if (!request->uid.length)
        request->uid = json_peek_string(json_peek(call->http->body, "request"), "uid");
    metric_add(call->service->metrics.refusals[reason], 1);
    log_line line = log_begin(LOG_LEVEL_WARNING, "webhook", TEXT("request refused"));
    log_string(&line, "error", message);
    log_text(&line, "request_uid", request->uid);
    log_end(&line);
    call->fails_as_its_lane = call->route == ROUTE_MUTATE;
    return response_with_message(call->arena, code, message);
}

static admission_response refuse_for_memory(admission *call)
{
    return refuse(call, REFUSAL_NO_MEMORY, HTTP_TOO_MANY_REQUESTS,
                  "large requests have used up the webhook's memory (--max-inflight-memory); try again");
}

static admission_response refuse_overspent(admission *call, budget_status status)
{
    return status == BUDGET_MEMORY
               ? refuse_for_memory(call)
               : refuse(call, REFUSAL_MALFORMED, HTTP_BAD_REQUEST, budget_describe(status));
}

static bool group_has_policies(rego_text group)
{
    return group_is_always_checked(group) || group_is_kyvernos(group);
}

static bool any_group(rego_text group)
{
    (void)group;
    return true;
}

/* Under --shadow no patch was sent, so the rules would meet an object that enforcing never shows them. */
static bool must_mutate_first(const admission *call)
{
    return call->service->settings->is_shadow && call->snapshot &&
           call->snapshot->policies.set->parts.mutators.count;
}

static void decode(void *context)
{
    admission *call = context;
    const policy_set *set = call->snapshot ? call->snapshot->policies.set : call->service->no_policies;
    group_test *wants_whole = must_mutate_first(call)             ? any_group
                              : call->service->hooks.runs_kyverno ? group_has_policies
                                                                  : group_is_always_checked;
    call->decoding_error =
        call->route == ROUTE_MUTATE
            ? admission_decode_for_mutation(set, call->arena, call->http->body, &call->request)
            : admission_decode(set, call->arena, call->http->body, wants_whole, &call->request);
}

/* A Kyverno policy on pods/status must not put each kubelet's writes before the constraints on Pods. */
static void keep_only_kyvernos(review_verdict *verdict)
{
    size_t count = verdict->error_count = 0;
    VECTOR_EACH(finding, &verdict->findings)
        if (finding->rule->owner->kind->is_kyvernos) {
            verdict->error_count += finding->is_error;
            verdict->findings.items[count++] = *finding;
        }
    verdict->findings.count = count;
}

static void evaluate(void *context)
{
    admission *call = context;
    const server_settings *settings = call->service->settings;
    const server_policies *policies = &call->snapshot->policies;
    review_options options = {.point = POINT_WEBHOOK,
                              .extra_operations = settings_extra_operations(settings),
                              .duration_ns = settings->constraint_timeout,
                              .memory_bytes = settings->constraint_memory,
                              .result_bytes = RESULT_BYTES,
                              .deadline_ns = call->deadline_ns,
                              .remarks = call->keeps_remarks ? &call->remarks : NULL,
                              .remarks_only_unaudited = true,
                              .mutates = must_mutate_first(call) && !mutating_why_not(&call->request),
                              .warns_of_workloads = true,
                              .timed = true};
    call->verdict = engine_review_fetching(policies->set, policies->inventory, call->arena,
                                           &call->request.subject, &options, &call->service->hooks.fetcher);
    const server_hooks *hooks = &call->service->hooks;
    if (hooks->is_only_for_kyverno && hooks->is_only_for_kyverno(&call->request))
        keep_only_kyvernos(&call->verdict);
    reviewed_call reviewed = {settings, hooks, &call->request, call->route == ROUTE_IGNORE_LANE};
    call->decision = decide_verdict(call->arena, &reviewed, &call->verdict);
}

/* Checking a policy that is being applied may take only this long, so that the rules still get their turn. */
static int64_t halfway_to_deadline(const admission *call)
{
    int64_t now_ns = budget_now();
    return now_ns + (call->deadline_ns - now_ns) / 2;
}

static admission_response check_own_resource(admission *call)
{
    if (!applies_own_resource(&call->request, call->service->hooks.runs_kyverno))
        return (admission_response){.allowed = true};
    const server_hooks *hooks = &call->service->hooks;
    bool leaves_to_kyverno = group_is_kyvernos(call->request.subject.type.group) &&
                             hooks->shares_with_kyverno &&
                             hooks->shares_with_kyverno(hooks->context, call->arena);
    budget_limits limits = pool_begin_stage(&call->share);
    limits.deadline_ns = halfway_to_deadline(call);
    admission_response response =
        decide_own_resource(call->arena, call->service->settings, call->snapshot->policies.set,
                            call->request.subject.object, leaves_to_kyverno, limits);
    pool_end_stage(&call->share);
    const char *warning = response.allowed && hooks->warn_of_policy
                              ? hooks->warn_of_policy(hooks->context, call->arena, &call->request)
                              : NULL;
    if (warning)
        reply_add_line(call->arena, &response.warnings, text_of(warning));
    return response;
}

static void record(admission *call)
{
    admission_service *service = call->service;
    snapshot_count_review(call->snapshot, &call->verdict);
    bool is_shadow = service->settings->is_shadow;
    admission_response given = is_shadow ? shadow_response() : call->decision.response;
    request_metrics_count(&service->metrics, &given, call->request.dry_run,
                          budget_now() - call->http->arrival_ns);
    if (call->decision.only_by_ignore)
        metric_add(service->metrics.admitted_by_ignore, 1);
    if (call->verdict.error_count || service->settings->log_denies)
        log_results(call->arena, &call->request, &call->verdict, service->settings);
    if (call->verdict.findings.count && service->hooks.observe && !is_shadow)
        service->hooks.observe(service->hooks.context, &call->request, &call->verdict);
    if (call->keeps_remarks && call->decision.response.allowed)
        service->hooks.take_remarks(service->hooks.context, &call->request, &call->verdict);
}

static admission_response mutate(admission *call)
{
    const admission_service *service = call->service;
    const char *exemption = mutating_why_not(&call->request);
    if (exemption)
        return response_with_message(call->arena, HTTP_OK, exemption);
    mutating_call mutating = {service->settings, &service->hooks, call->snapshot,
                              &call->request,    call->arena,     .deadline_ns = call->deadline_ns};
    budget_limits limits = pool_begin_stage(&call->share);
    limits.deadline_ns = call->deadline_ns;
    limits.memory_bytes = service->settings->constraint_memory;
    budget_status status = budget_run(limits, mutating_decide, &mutating);
    pool_end_stage(&call->share);
    if (status != BUDGET_OK)
        return refuse_overspent(call, status);
    mutating_record(&mutating, &service->mutation_metrics, budget_now() - call->http->arrival_ns);
    return mutating.response;
}

static admission_response review(admission *call)
{
    admission_response validation = check_own_resource(call);
    if (!validation.allowed) {
        metric_add(call->service->metrics.refusals[REFUSAL_INVALID_POLICY], 1);
        return validation;
    }

    const server_hooks *hooks = &call->service->hooks;
    call->keeps_remarks = hooks->wants_remarks && hooks->wants_remarks(hooks->context, &call->request);

    /* Only a constraint can be refused memory, so that none can get the whole request refused. */
    budget_limits limits = pool_begin_stage(&call->share);
    limits.overdraws = true;
    budget_status status = budget_run(limits, evaluate, call);
    pool_end_stage(&call->share);
    if (status != BUDGET_OK)
        return refuse_overspent(call, status);
    record(call);
    VECTOR_EACH(warning, &validation.warnings)
        reply_add_line(call->arena, &call->decision.response.warnings, *warning);
    return call->decision.response;
}

static admission_response respond(admission *call)
{
    const http_request *http = call->http;
    const server_settings *settings = call->service->settings;
    if (http->body_state == BODY_TOO_LARGE)
        return refuse(call, REFUSAL_TOO_LARGE, HTTP_TOO_LARGE,
                      arena_format(call->arena, "request entity is too large; limit is %zu bytes",
                                   settings->max_request_size));
    if (http->body_state == BODY_NO_ROOM)
        return refuse_for_memory(call);
    if (strcmp(http->content_type, "application/json") != 0)
        return refuse(
            call, REFUSAL_MALFORMED, HTTP_BAD_REQUEST,
            arena_format(call->arena, "contentType=%s, expected application/json", http->content_type));
    budget_status status = budget_run(pool_begin_stage(&call->share), decode, call);
    if (status != BUDGET_OK)
        return refuse_overspent(call, status);
    if (call->decoding_error)
        return refuse(call, REFUSAL_MALFORMED, HTTP_BAD_REQUEST, call->decoding_error);
    if (!call->snapshot)
        return decide_ignore_label(call->arena, settings, &call->request);
    const char *own_user = call->snapshot->policies.own_user;
    rego_text user = call->request.username;
    if (own_user && *own_user && text_take_prefix(&user, text_of(own_user)) &&
        (!user.length || text_is(user, AUDIT_ACCOUNT_SUFFIX)))
        return response_with_message(call->arena, HTTP_OK, "Portcullis does not self-manage");
    call->deadline_ns = review_deadline(http);
    call->share.requester = call->request.username;
    return call->route == ROUTE_MUTATE ? mutate(call) : review(call);
}

static http_reply write_reply(const admission *call, admission_response response)
{
    rego_text uid = call->request.uid;
    if (call->service->settings->is_shadow) {
        if (!call->fails_as_its_lane)
            shadow_record(&call->service->shadow_metrics, &call->request, &response);
        response = shadow_response();
    } else if (call->fails_as_its_lane) {
        uid = TEXT("");
    }
    return reply_write(call->arena, call->request.api_version, uid, &response);
}

http_reply admission_handle(void *service, rego_arena *arena, const http_request *request)
{
    admission call = {.service = service, .arena = arena, .http = request};
    while (call.route < ROUTE_COUNT && strcmp(request->path, route_paths[call.route]) != 0)
        call.route++;
    if (call.route == ROUTE_COUNT)
        return http_reply_line(HTTP_NOT_FOUND,
                               "not found: try /v1/admit, /v1/admit/ignore, /v1/admitlabel or /v1/mutate");
    if (strcmp(request->method, "POST") != 0)
        return http_reply_only("POST");

    published_version *held = NULL;
    if (call.route != ROUTE_LABEL) {
        held = published_hold(&call.service->snapshot);
        if (!held) {
            metric_add(call.service->metrics.refusals[REFUSAL_NOT_READY], 1);
            return http_reply_line(HTTP_UNAVAILABLE, "policies are not loaded yet");
        }
    }
    call.snapshot = (const policy_snapshot *)held;
    pool_open_account(&call.service->pool, &call.share, request->body_charge);
    http_reply reply = write_reply(&call, respond(&call));
    arena_free(&call.remarks);
    pool_close_account(&call.share);
    published_release(held);
    return reply;
}
