/* engine/report/gap.h: a part of the job that could not be done. A report that has any is never clean. */
#ifndef ENGINE_REPORT_GAP_H
#define ENGINE_REPORT_GAP_H
#include "rego/rego.h"

typedef struct {
    const char *subject; /* "secrets", "deployments.apps in shop", "policies/labels.yaml:12". */
    const char *cause;
} report_gap;

typedef VECTOR(report_gap) gap_vector;
#endif
