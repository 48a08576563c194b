/* engine/report/gaps_json.h: gaps in a JSON report. */
#ifndef ENGINE_REPORT_GAPS_JSON_H
#define ENGINE_REPORT_GAPS_JSON_H
#include "engine/compose.h"
#include "engine/report/gap.h"

/* Adds "gaps": [{"subject", "cause"}]. */
void compose_gaps(cJSON *parent, const gap_vector *gaps);
#endif
