#include "engine/console/version.h"
#include "webhook/telemetry/log.h"
#include "webhook/telemetry/metrics.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { STATM_LIMIT = 128 };

static const metric_family build_family = {"portcullis_build_info", "Always 1.", METRIC_GAUGE,
                                           .labels = {"version"}};
static const metric_family dropped_family = {"portcullis_log_lines_dropped_total",
                                             "Log lines lost because stderr did not take them.",
                                             .type = METRIC_COUNTER};
static const metric_family time_family = {"process_cpu_seconds_total", "Processor time used.", METRIC_COUNTER,
                                          .in_nanoseconds = true};
static const metric_family memory_family = {"process_resident_memory_bytes", "Resident memory.",
                                            .type = METRIC_GAUGE};

/* 0 if the kernel does not say. */
static int64_t resident_pages(void)
{
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    char line[STATM_LIMIT];
    const char *second = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    (void)fclose(file);
    return second ? strtoll(second, NULL, 10) : 0;
}

void process_metrics_update(metrics_registry *registry)
{
    metric_set(metrics_series(registry, &build_family, METRIC_VALUES(PORTCULLIS_VERSION)), 1);
    metric_set(metrics_series(registry, &dropped_family, NULL), (int64_t)log_dropped_count());
    struct timespec used;
    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) == 0)
        metric_set(metrics_series(registry, &time_family, NULL),
                   used.tv_sec * INT64_C(1000000000) + used.tv_nsec);
    int64_t pages = resident_pages();
    if (pages)
        metric_set(metrics_series(registry, &memory_family, NULL), pages * sysconf(_SC_PAGESIZE));
}
