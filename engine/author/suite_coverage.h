/* engine/author/suite_coverage.h: what the cases of Suites left untried in their templates.
 *
 * A template is known by its file, however each Suite spells the path. A coverage belongs to one thread at a
 * time, and borrows nothing from the templates. */
#ifndef ENGINE_AUTHOR_SUITE_COVERAGE_H
#define ENGINE_AUTHOR_SUITE_COVERAGE_H
#include "engine/policy/resource.h"
#include "engine/trace/coverage.h"

/* One definition of `violation`, or one validation. */
typedef struct {
    const char *file;
    uint32_t line;
    rego_span head; /* Its source is only compared, never followed. */
    rego_text text;
    bool is_validation;
    bool tripped;
} violation_rule;

/* Start with `{.lines.arena = arena}`. */
typedef struct {
    rego_coverage lines;
    VECTOR(violation_rule) rules;
    size_t first_current_rule;
} suite_coverage;

/* The events that follow must be of this template or ValidatingAdmissionPolicy, compiled with `trace`. */
void suite_coverage_add(suite_coverage *coverage, const policy_resource *resource);

/* It never allocates. */
void suite_coverage_observe(suite_coverage *coverage, const rego_event *event);

/* Adds what `part` saw to `whole`, which then borrows from it. */
void suite_coverage_merge(suite_coverage *whole, const suite_coverage *part);

/* For each template: its share, the lines that no case reached, and the rules that none tripped. */
void suite_coverage_write(rego_buffer *out, const suite_coverage *coverage);
#endif
