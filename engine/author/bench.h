/* engine/author/bench.h: timing reviews as the webhook does them, from an AdmissionReview's bytes to its
 * verdict. Nothing is carried from one review to the next but the arena's empty memory. */
#ifndef ENGINE_AUTHOR_BENCH_H
#define ENGINE_AUTHOR_BENCH_H
#include "engine/engine.h"

typedef struct {
    rego_text body;
    rego_location location;
} bench_request;

typedef VECTOR(bench_request) request_vector;

/* Appends each value in a file of JSON, as it was written. */
MUST_USE bool bench_read_requests(rego_arena *arena, const char *path, request_vector *requests,
                                  rego_diagnostics *diagnostics);

/* An AdmissionReview stays one; any other object becomes a request to create it. */
bench_request bench_request_for(rego_arena *arena, const rego_document *document);

/* Every review's time is kept, so a run is held to this many. */
enum { BENCH_MOST_REVIEWS = 50000000 };

typedef struct {
    const policy_set *set;
    const review_inventory *inventory;
    const review_fetcher *fetcher; /* May be NULL. */
    bool mutates;                  /* It times mutations, up to their JSON Patch, in place of reviews. */
    review_options review;
    request_vector requests; /* At least one. */
    size_t warmup_passes;
    size_t passes; /* Over all the requests; 0 for as many as take about a second. */
    size_t threads;
} bench_plan;

/* For one pass. */
typedef struct {
    const policy_rule *rule;
    size_t matched;
    size_t violations;
    int64_t duration_ns;
} bench_rule;

/* Times are in microseconds. */
typedef struct {
    size_t passes;
    size_t violations; /* In one pass. */
    double reviews_per_second;
    double mean, median, p95, p99, least, most;
    double decoding; /* The part of the mean that admission_decode() takes. */
    size_t most_arena_bytes;

    /* Slowest first. They come from a pass of their own, since reading the clock slows a review. */
    VECTOR(bench_rule) rules;
} bench_result;

/* Fails, without timing anything, if a request cannot be decoded or decided. */
MUST_USE bool bench_run(rego_arena *arena, const bench_plan *plan, bench_result *result,
                        rego_diagnostics *diagnostics);
#endif
