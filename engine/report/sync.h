/* engine/report/sync.h: what `sync test` prints. Each `out` must live in an arena. */
#ifndef ENGINE_REPORT_SYNC_H
#define ENGINE_REPORT_SYNC_H
#include "engine/author/sync_check.h"

/* The unmet requirements in gator's layout; nothing if there are none. */
void sync_write_unmet(rego_buffer *out, const sync_report *report);

/* The totals, for stderr. */
void sync_write_summary(rego_buffer *out, const sync_report *report);
#endif
