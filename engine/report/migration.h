/* engine/report/migration.h: the formats of `migrate`. Each `out` must live in an arena. */
#ifndef ENGINE_REPORT_MIGRATION_H
#define ENGINE_REPORT_MIGRATION_H
#include "engine/migrate/migrate.h"

/* The items whose fate is `least` or graver. The gravest come last. */
void migration_write_text(rego_buffer *out, const migration_report *report, migration_fate least,
                          bool colour);

void migration_write_json(rego_buffer *out, const migration_report *report);

/* The chart's values; or with no report, or one that has gaps, a document that the chart refuses. Helm
 * takes an empty pipe for a wish for the defaults. */
void migration_write_values(rego_buffer *out, const migration_report *report);

/* One document of a backup. */
void migration_write_manifest(rego_buffer *out, rego_value manifest);

/* One line of totals. */
void migration_write_summary(rego_buffer *out, const migration_report *report);
#endif
