#include "engine/author/bench.h"

#include "engine/dialects/gatekeeper/gatekeeper.h"

#include <stdlib.h>

enum { MOST_CHOSEN_PASSES = 100000 };

bool bench_read_requests(rego_arena *arena, const char *path, request_vector *requests,
                         rego_diagnostics *diagnostics)
{
    rego_text text;
    if (!files_load(arena, path, &text, diagnostics))
        return false;
    rego_location place = {.file = strcmp(path, "-") ? path : FILES_STDIN_NAME, .line = 1};
    size_t offset = text_starts_with(text, TEXT("\xEF\xBB\xBF")) ? 3 : 0;
    for (size_t counted = 0;;) {
        offset += strspn(text.bytes + offset, " \t\r\n");
        if (offset == text.length)
            return true;
        for (; counted < offset; counted++)
            place.line += text.bytes[counted] == '\n';
        json_error error;
        if (!json_skip(text, &offset, &error)) {
            diagnostics_add(diagnostics, SEVERITY_ERROR, NULL,
                            (rego_location){.file = place.file, .line = error.line, .column = error.column},
                            "this must be AdmissionReviews in JSON: %s", error.message);
            return false;
        }
        VECTOR_PUSH(arena, requests, (bench_request){text_slice(text, counted, offset), place});
    }
}

static rego_value with_text(rego_arena *arena, rego_value object, const char *name, rego_text text)
{
    return value_with(arena, object, value_string(text_of(name)), value_string(text));
}

static rego_value request_to_create(rego_arena *arena, rego_value object)
{
    group_version_kind type = object_type(object);
    rego_value kind = with_text(arena, value_undefined(), "group", type.group);
    kind = with_text(arena, kind, "version", type.version);
    kind = with_text(arena, kind, "kind", type.kind);

    rego_value request = value_with(arena, value_undefined(), VALUE_TEXT("kind"), kind);
    request = with_text(arena, request, "uid", TEXT("bench"));
    request = with_text(arena, request, "operation", TEXT("CREATE"));
    request = with_text(arena, request, "name", object_metadata(object, "name"));
    request = with_text(arena, request, "namespace", object_metadata(object, "namespace"));
    request = value_with(arena, request, VALUE_TEXT("object"), object);

    rego_value review = value_with(arena, value_undefined(), VALUE_TEXT("request"), request);
    review = with_text(arena, review, "apiVersion", TEXT("admission.k8s.io/v1"));
    return with_text(arena, review, "kind", TEXT("AdmissionReview"));
}

bench_request bench_request_for(rego_arena *arena, const rego_document *document)
{
    rego_value review = document->value;
    if (!object_is_admission_review(review))
        review = request_to_create(arena, review);
    return (bench_request){json_encode(arena, review), {.file = document->file, .line = document->line}};
}

static double microseconds(int64_t nanoseconds)
{
    return (double)nanoseconds / 1000;
}

static void tally_verdict(bench_result *result, const review_verdict *verdict)
{
    VECTOR_EACH(outcome, &verdict->outcomes) {
        bench_rule *tally = &result->rules.items[outcome->rule_index];
        tally->matched += outcome->kind != OUTCOME_NOT_MATCHED;
        tally->duration_ns += outcome->duration_ns;
    }
    VECTOR_EACH(each, &verdict->findings)
        result->rules.items[each->outcome->rule_index].violations++;
    result->violations += verdict->findings.count;
}

static const char *decode(rego_arena *arena, const bench_plan *plan, rego_text body,
                          admission_request *request)
{
    return plan->mutates ? admission_decode_for_mutation(plan->set, arena, body, request)
                         : admission_decode(plan->set, arena, body, group_is_gatekeepers, request);
}

/* Returns NULL or an error. */
static const char *mutate(rego_arena *arena, const bench_plan *plan, const review_subject *subject)
{
    mutation_input input = mutation_input_of(arena, subject);
    mutation_options options = {.inventory = plan->inventory,
                                .inquiry = plan->fetcher ? inquiry_new(arena, plan->fetcher) : NULL,
                                .invent_namespaces = plan->review.invent_namespaces};
    mutation_result result = engine_mutate_fetching(plan->set, arena, &input, &options, 0);
    patch_steps steps = patch_between(arena, input.object, result.object);
    (void)json_encode(arena, patch_document(arena, &steps));
    return result.failures.count ? mutation_describe_failure(arena, result.failures.items) : NULL;
}

/* Returns NULL, or an error in `scratch`. */
static const char *examine_request(rego_arena *scratch, const bench_plan *plan, rego_text body,
                                   bench_result *result)
{
    admission_request request;
    int64_t start_ns = budget_now();
    const char *error = decode(scratch, plan, body, &request);
    if (error)
        return error;
    result->decoding += microseconds(budget_now() - start_ns) / (double)plan->requests.count;
    if (plan->mutates) {
        error = mutate(scratch, plan, &request.subject);
        result->most_arena_bytes = size_max(result->most_arena_bytes, arena_size(scratch));
        return error;
    }

    review_options options = plan->review;
    options.timed = true;
    review_verdict verdict = engine_review_fetching(plan->set, plan->inventory, scratch, &request.subject,
                                                    &options, plan->fetcher);
    VECTOR_EACH(each, &verdict.findings)
        if (each->is_error)
            return arena_format(scratch, "constraint %s could not be decided: %.*s", each->rule->name,
                                TEXT_ARGUMENTS(each->message));
    tally_verdict(result, &verdict);
    result->most_arena_bytes = size_max(result->most_arena_bytes, arena_size(scratch));
    return NULL;
}

/* One pass that checks each request, and measures its parts. */
static bool examine(rego_arena *arena, const bench_plan *plan, bench_result *result,
                    rego_diagnostics *diagnostics)
{
    *result = (bench_result){0};
    for (size_t i = 0; !plan->mutates && i < plan->set->parts.rules.count; i++)
        VECTOR_PUSH(arena, &result->rules, (bench_rule){.rule = plan->set->parts.rules.items[i]});
    rego_arena scratch = {0};
    const char *error = NULL;
    for (size_t i = 0; i < plan->requests.count && !error; i++) {
        arena_reset(&scratch);
        error = examine_request(&scratch, plan, plan->requests.items[i].body, result);
        if (error)
            diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, plan->requests.items[i].location, "%s", error);
    }
    arena_free(&scratch);
    return !error;
}

/* Padded, so that two threads' arenas never share a cache line. */
typedef struct {
    rego_arena arena;
    char padding[128];
} bench_worker;

typedef struct {
    const bench_plan *plan;
    bench_worker *workers;
    int64_t *durations_ns;
    atomic_size_t error_count;
} timed_run;

static void time_review(void *context, size_t worker, size_t index)
{
    timed_run *run = context;
    const bench_plan *plan = run->plan;
    rego_arena *arena = &run->workers[worker].arena;
    rego_text body = plan->requests.items[index % plan->requests.count].body;

    int64_t start_ns = budget_now();
    admission_request request;
    if (decode(arena, plan, body, &request) ||
        (plan->mutates ? mutate(arena, plan, &request.subject) != NULL
                       : engine_review_fetching(plan->set, plan->inventory, arena, &request.subject,
                                                &plan->review, plan->fetcher)
                                 .error_count > 0))
        run->error_count++;
    arena_reset(arena);
    if (run->durations_ns)
        run->durations_ns[index] = budget_now() - start_ns;
}

/* Returns the time that it took. */
static int64_t run_passes(timed_run *run, size_t passes)
{
    int64_t start_ns = budget_now();
    budget_status status =
        parallel_for(run->plan->threads, passes * run->plan->requests.count, time_review, run);
    if (status != BUDGET_OK)
        budget_fail(status);
    return budget_now() - start_ns;
}

static int compare_durations(const void *left_item, const void *right_item)
{
    int64_t left = *(const int64_t *)left_item;
    int64_t right = *(const int64_t *)right_item;
    return (left > right) - (left < right);
}

static int compare_rules(const void *left_item, const void *right_item)
{
    const bench_rule *left = left_item;
    const bench_rule *right = right_item;
    int order = compare_durations(&right->duration_ns, &left->duration_ns);
    return order ? order : strcmp(left->rule->name, right->rule->name);
}

/* By nearest rank. */
static double percentile(const int64_t *sorted, size_t count, size_t percent)
{
    return microseconds(sorted[(count * percent + 99) / 100 - 1]);
}

static void summarise(bench_result *result, int64_t *durations_ns, size_t count)
{
    int64_t total_ns = 0;
    for (size_t i = 0; i < count; i++)
        total_ns += durations_ns[i];
    qsort(durations_ns, count, sizeof *durations_ns, compare_durations);
    result->mean = microseconds(total_ns) / (double)count;
    result->least = microseconds(durations_ns[0]);
    result->median = percentile(durations_ns, count, 50);
    result->p95 = percentile(durations_ns, count, 95);
    result->p99 = percentile(durations_ns, count, 99);
    result->most = microseconds(durations_ns[count - 1]);
}

/* Doubles the passes until they take long enough to judge by. */
static size_t choose_passes(timed_run *run)
{
    size_t passes = 1;
    int64_t duration_ns = run_passes(run, passes);
    while (duration_ns < NANOSECONDS_PER_SECOND / 100) {
        passes *= 2;
        duration_ns = run_passes(run, passes);
    }
    size_t in_a_second = passes * (size_t)NANOSECONDS_PER_SECOND / (size_t)duration_ns;
    return size_max(1, size_min(in_a_second, MOST_CHOSEN_PASSES));
}

bool bench_run(rego_arena *arena, const bench_plan *plan, bench_result *result, rego_diagnostics *diagnostics)
{
    if (!examine(arena, plan, result, diagnostics))
        return false;
    timed_run run = {.plan = plan, .workers = ARENA_ZEROED(arena, bench_worker, plan->threads)};
    run_passes(&run, plan->warmup_passes);
    size_t passes = plan->passes ? plan->passes : choose_passes(&run);
    size_t count = passes * plan->requests.count;
    run.durations_ns = ARENA_ZEROED(arena, int64_t, count);
    int64_t duration_ns = run_passes(&run, passes);
    for (size_t i = 0; i < plan->threads; i++)
        arena_free(&run.workers[i].arena);
    if (run.error_count) {
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0},
                        "some reviews ended in an error while they were timed");
        return false;
    }

    /* The first examination was cold, so its times are no guide. */
    if (!examine(arena, plan, result, diagnostics))
        return false;
    if (result->rules.count)
        qsort(result->rules.items, result->rules.count, sizeof(bench_rule), compare_rules);
    result->passes = passes;
    result->reviews_per_second = (double)count * (double)NANOSECONDS_PER_SECOND / (double)duration_ns;
    summarise(result, run.durations_ns, count);
    return true;
}
