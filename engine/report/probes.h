/* engine/report/probes.h: a run of Probes, for people and for programs. */
#ifndef ENGINE_REPORT_PROBES_H
#define ENGINE_REPORT_PROBES_H
#include "engine/author/probing.h"

/* `out` must live in an arena. */
void probes_write_text(rego_buffer *out, const probe_run *run, bool colour);
void probes_write_json(rego_buffer *out, const probe_run *run);

/* One line of totals. */
void probes_write_summary(rego_buffer *out, const probe_run *run);
#endif
