/* engine/report/suites.h: the formats for suites that have run. */
#ifndef ENGINE_REPORT_SUITES_H
#define ENGINE_REPORT_SUITES_H
#include "engine/author/suite.h"

/* One suite in the lines of `gator verify`. Without `verbose`, only what failed is listed. */
void report_write_suite(rego_buffer *out, const test_suite *suite, bool verbose, bool colour);

/* The last line of the run. */
void report_write_suites_verdict(rego_buffer *out, suite_status status, bool colour);

/* All of them as JUnit XML, with a case named TEST/CASE for each. `out` must live in an arena. */
void report_write_suites_junit(rego_buffer *out, const suite_vector *suites);
#endif
