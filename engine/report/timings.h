/* engine/report/timings.h: the formats for a benchmark's result. */
#ifndef ENGINE_REPORT_TIMINGS_H
#define ENGINE_REPORT_TIMINGS_H
#include "engine/author/bench.h"

#include <cjson/cJSON.h>

typedef struct {
    const bench_plan *plan;
    const bench_result *result;
    double load_ms; /* To read the files, and compile the policies. */
} timing_report;

/* It lasts as long as the arena. */
cJSON *report_compose_timings(rego_arena *arena, const timing_report *report);

void report_write_timings_table(rego_buffer *out, const timing_report *report);
#endif
