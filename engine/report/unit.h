/* engine/report/unit.h: the results of Rego's unit tests, in the formats of `opa test`.
 *
 * Each `out` must live in an arena. */
#ifndef ENGINE_REPORT_UNIT_H
#define ENGINE_REPORT_UNIT_H
#include "engine/author/unit_runner.h"

typedef struct {
    bool verbose; /* Shows what passed, too. */
    bool colour;
} unit_style;

void unit_write_result(rego_buffer *out, const unit_result *result, unit_style style);

/* "PASS: 3/4" and so on, from counts that are indexed by verdict. */
void unit_write_summary(rego_buffer *out, const size_t *counts, unit_style style);

void unit_write_json(rego_buffer *out, const unit_result *results, size_t count);
#endif
