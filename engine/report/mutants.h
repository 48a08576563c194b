/* engine/report/mutants.h: what `verify --mutants` prints. */
#ifndef ENGINE_REPORT_MUTANTS_H
#define ENGINE_REPORT_MUTANTS_H
#include "engine/author/mutants.h"

void report_write_survivors(rego_buffer *out, const mutant_report *report);
void report_write_mutant_totals(rego_buffer *out, const mutant_report *report);
#endif
