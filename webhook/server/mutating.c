#include "webhook/server/mutating.h"

#include "webhook/server/request_metrics.h"
#include "webhook/server/result_log.h"
#include "webhook/telemetry/log.h"

#include <openssl/rand.h>

static const double pass_bounds[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 20, 50, 100, 200, 500};

static const metric_family count_family = {"gatekeeper_mutation_request_count_total",
                                           "Requests that reached the mutators.", METRIC_COUNTER,
                                           .labels = {"mutation_status"}};
static const metric_family duration_family = {"gatekeeper_mutation_request_duration_seconds",
                                              "Time from a request's headers to its patch.",
                                              METRIC_HISTOGRAM,
                                              .labels = {"mutation_status"},
                                              .bounds = request_duration_bounds,
                                              .bound_count = REQUEST_DURATION_BOUND_COUNT};
static const metric_family passes_family = {"gatekeeper_mutation_system_iterations",
                                            "Passes over the mutators, or 0 if the object was left alone.",
                                            METRIC_HISTOGRAM,
                                            .labels = {"success"},
                                            .bounds = pass_bounds,
                                            .bound_count = COUNT_OF(pass_bounds)};

mutation_metrics mutation_metrics_register(metrics_registry *registry)
{
    mutation_metrics metrics;
    for (int i = 0; i < 2; i++) {
        metrics.counts[i] = metrics_series(registry, &count_family, METRIC_VALUES(i ? "skip" : "success"));
        metrics.durations[i] =
            metrics_series(registry, &duration_family, METRIC_VALUES(i ? "skip" : "success"));
        metrics.passes[i] = metrics_series(registry, &passes_family, METRIC_VALUES(i ? "true" : "false"));
    }
    return metrics;
}

/* Deciding. */

const char *mutating_why_not(const admission_request *request)
{
    const review_subject *subject = &request->subject;
    if (!(subject->operation & (OPERATION_CREATE | OPERATION_UPDATE)) || !value_is_defined(subject->object))
        return "Mutating only on create or update";
    return group_is_gatekeepers(subject->type.group) ? "Not mutating gatekeeper resources" : NULL;
}

static const char *make_id(rego_arena *arena)
{
    unsigned char bytes[16];
    if (RAND_bytes(bytes, sizeof bytes) != 1)
        budget_fail(BUDGET_MEMORY);
    bytes[6] = (bytes[6] & 0x0F) | 0x40; /* The marks of a random UUID. */
    bytes[8] = (bytes[8] & 0x3F) | 0x80;
    rego_buffer hex = {.arena = arena};
    hex_encode(&hex, (rego_text){(const char *)bytes, sizeof bytes});
    const char *digits = buffer_string(&hex);
    return arena_format(arena, "%.8s-%.4s-%.4s-%.4s-%.12s", digits, digits + 8, digits + 12, digits + 16,
                        digits + 20);
}

/* Those that wrote in the steps from `first` up to `end`, each once, as Gatekeeper lists them. */
static rego_text list_mutators(rego_arena *arena, const mutation_step *first, const mutation_step *end)
{
    text_vector names = {0};
    for (const mutation_step *step = first; step < end; step++) {
        const policy_resource *resource = &step->mutator->resource;
        int64_t generation;
        if (!number_to_integer(value_at(resource->object, "metadata.generation"), &generation))
            generation = 0;
        VECTOR_PUSH(arena, &names,
                    text_of(arena_format(arena, "%s//%s:%lld", resource->kind_name, resource->name,
                                         (long long)generation)));
    }
    names = texts_sorted(arena, &names);
    rego_buffer list = {.arena = arena};
    VECTOR_EACH(name, &names)
        buffer_format(&list, "%s%s", list.length ? ", " : "", name->bytes);
    return buffer_text(&list);
}

static rego_value annotated(const mutating_call *call)
{
    rego_arena *arena = call->arena;
    const mutation_step *steps = call->result.steps.items;
    rego_value annotations =
        value_with(arena, value_at(call->result.object, "metadata.annotations"),
                   VALUE_TEXT("gatekeeper.sh/mutation-id"), value_string(text_of(call->id)));
    annotations = value_with(arena, annotations, VALUE_TEXT("gatekeeper.sh/mutations"),
                             value_string(list_mutators(arena, steps, steps + call->result.steps.count)));
    return object_with(arena, call->result.object, "metadata.annotations", annotations);
}

static bool denies(const mutating_call *call, const mutation_failure *failure)
{
    const server_hooks *hooks = call->hooks;
    return failure->denies && !(hooks->spares_for_recovery &&
                                hooks->spares_for_recovery(hooks->context, call->request, failure->mutator));
}

static admission_response respond(mutating_call *call)
{
    rego_arena *arena = call->arena;
    const mutation_result *result = &call->result;
    if (result->excluded)
        return response_with_message(arena, HTTP_OK, EXCLUDED_BY_CONFIG);
    admission_response response = {.allowed = true, .code = HTTP_OK};
    VECTOR_EACH(failure, &result->failures)
        reply_add_line(arena, denies(call, failure) ? &response.message : &response.warnings,
                       text_of(mutation_describe_failure(arena, failure)));
    if (response.message.count)
        return (admission_response){
            .code = HTTP_INTERNAL_ERROR, .message = response.message, .warnings = response.warnings};
    if (!result->steps.count) {
        reply_add_line(arena, &response.message, TEXT("Resource was not mutated"));
        return response;
    }
    const server_settings *settings = call->settings;
    call->id = settings->mutation_annotations || settings->log_mutations ? make_id(arena) : NULL;
    patch_steps steps = patch_between(arena, call->request->subject.object,
                                      settings->mutation_annotations ? annotated(call) : result->object);
    rego_buffer patch = {.arena = arena};
    base64_encode(&patch, BASE64_STANDARD, json_encode(arena, patch_document(arena, &steps)));
    response.patch = buffer_text(&patch);
    return response;
}

void mutating_decide(void *context)
{
    mutating_call *call = context;
    const server_policies *policies = &call->snapshot->policies;
    mutation_input input = mutation_input_of(call->arena, &call->request->subject);
    mutation_options options = {.inventory = policies->inventory,
                                .inquiry = inquiry_new(call->arena, &call->hooks->fetcher)};
    call->result = engine_mutate_fetching(policies->set, call->arena, &input, &options, call->deadline_ns);
    call->response = respond(call);
}

/* Recording. */

static void log_mutation(const mutating_call *call)
{
    rego_arena *arena = call->arena;
    bool is_shadow = call->settings->is_shadow;
    log_line line =
        log_begin(LOG_LEVEL_INFO, "mutation", text_of(is_shadow ? "would have mutated" : "Mutation applied"));
    log_string(&line, "process", "mutation");
    log_string(&line, "event_type", is_shadow ? "shadow_mutation" : "mutation_applied");
    if (call->id)
        log_string(&line, "Mutation Id", call->id);
    log_request(&line, call->request);
    log_string(&line, "resource_source_type", "Original");
    log_json(&line, "resource_labels",
             json_encode(arena, value_at(call->request->subject.object, "metadata.labels")));
    const mutation_step *end = call->result.steps.items + call->result.steps.count;
    for (const mutation_step *first = call->result.steps.items, *next = first; first < end; first = next) {
        while (next < end && next->pass == first->pass)
            next++;
        log_text(&line, arena_format(arena, "iteration_%u", first->pass), list_mutators(arena, first, next));
    }
    log_end(&line);
}

static void log_failure(const mutating_call *call, const mutation_failure *failure)
{
    log_line line =
        log_begin(LOG_LEVEL_ERROR, "mutation", text_of(mutation_describe_failure(call->arena, failure)));
    log_string(&line, "process", "mutation");
    log_string(&line, "event_type", "error");
    log_string(&line, "mutator_kind", failure->mutator->resource.kind_name);
    log_string(&line, "mutator_name", failure->mutator->resource.name);
    log_request(&line, call->request);
    log_end(&line);
}

void mutating_record(const mutating_call *call, const mutation_metrics *metrics, int64_t duration_ns)
{
    const mutation_result *result = &call->result;
    metric_add(metrics->counts[result->excluded], 1);
    metric_observe(metrics->durations[result->excluded], duration_ns);
    if (result->excluded)
        return;
    /* A histogram takes nanoseconds, and shows seconds. */
    metric_observe(metrics->passes[!result->has_diverged],
                   (result->passes + (result->passes && !result->has_diverged)) * NANOSECONDS_PER_SECOND);
    snapshot_count_mutation(call->snapshot, call->arena, result, call->response.allowed);
    VECTOR_EACH(failure, &result->failures)
        log_failure(call, failure);
    if ((call->settings->log_mutations || call->settings->is_shadow) && call->response.patch.length)
        log_mutation(call);
}
