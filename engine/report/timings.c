#include "engine/console/style.h"
#include "engine/object/compose.h"
#include "engine/report/report.h"

static double us_per(const bench_rule *tally, size_t count)
{
    return count ? (double)tally->duration_ns / 1000 / (double)count : 0;
}

cJSON *report_compose_timings(rego_arena *arena, const timing_report *report)
{
    const bench_plan *plan = report->plan;
    const bench_result *result = report->result;
    cJSON *root = compose_document(arena);
    compose_count(root, "templates", policy_set_resources_of(plan->set, &template_kind).count);
    compose_count(root, "constraints", plan->set->parts.rules.count);
    compose_count(root, "reviews", plan->requests.count);
    compose_count(root, "violations", result->violations);
    compose_count(root, "iterations", result->passes);
    compose_count(root, "concurrency", plan->threads);
    compose_real(root, "load_ms", report->load_ms);
    compose_real(root, "us_per_review", result->mean);
    compose_real(root, "us_decoding", result->decoding);
    compose_real(root, "us_min", result->least);
    compose_real(root, "us_p50", result->median);
    compose_real(root, "us_p95", result->p95);
    compose_real(root, "us_p99", result->p99);
    compose_real(root, "us_max", result->most);
    compose_real(root, "reviews_per_second", result->reviews_per_second);
    compose_count(root, "max_review_bytes", result->most_arena_bytes);
    cJSON *list = compose_array(root, "by_constraint");
    VECTOR_EACH(tally, &result->rules) {
        cJSON *item = compose_object(list, NULL);
        compose_string(item, "kind", tally->rule->kind);
        compose_string(item, "name", tally->rule->name);
        compose_count(item, "matched", tally->matched);
        compose_count(item, "violations", tally->violations);
        compose_real(item, "us_per_review", us_per(tally, plan->requests.count));
        compose_real(item, "us_per_match", us_per(tally, tally->matched));
    }
    return root;
}

void report_write_timings_table(rego_buffer *out, const timing_report *report)
{
    const bench_plan *plan = report->plan;
    const bench_result *result = report->result;
    style_append_count(out, plan->set->parts.rules.count, "constraint");
    buffer_format(out, " loaded in %.1f ms; ", report->load_ms);
    style_append_count(out, plan->requests.count, "review");
    buffer_append_string(out, " with ");
    style_append_count(out, result->violations, "violation");
    buffer_append_string(out, "; ");
    style_append_count(out, result->passes, "iteration");
    buffer_append_string(out, " on ");
    style_append_count(out, plan->threads, "thread");
    buffer_format(out, "\n\nA review    %.1f µs, of which decoding %.1f\n", result->mean, result->decoding);
    buffer_format(out, "Spread      min %.1f, p50 %.1f, p95 %.1f, p99 %.1f, max %.1f µs\n", result->least,
                  result->median, result->p95, result->p99, result->most);
    buffer_format(out, "Throughput  %.0f reviews a second\n", result->reviews_per_second);
    buffer_format(out, "Memory      at most %zu KiB for a review\n\n",
                  (result->most_arena_bytes + 1023) / 1024);
    buffer_append_string(out, "µs/review  µs/match   matched  violations  constraint\n");
    VECTOR_EACH(tally, &result->rules)
        buffer_format(out, "%9.2f %9.2f %9zu %11zu  %s/%s\n", us_per(tally, plan->requests.count),
                      us_per(tally, tally->matched), tally->matched, tally->violations, tally->rule->kind,
                      tally->rule->name);
}
