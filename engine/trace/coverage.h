/* engine/trace/coverage.h: which lines of Rego ran, counted as `opa test --coverage` counts them.
 *
 * A line counts if a rule's head or an expression starts on it. It is covered once that rule has held, or
 * that expression has been tried. Lines are those of the file, so a template's are lines of its YAML.
 * A coverage belongs to one thread at a time. */
#ifndef ENGINE_TRACE_COVERAGE_H
#define ENGINE_TRACE_COVERAGE_H
#include "rego/rego.h"

typedef enum {
    LINE_BLANK,
    /* A later line of an expression, with a call or a reference. It counts only once covered. */
    LINE_CONTINUED,
    LINE_MISSED,
    LINE_COVERED,
} line_state;

typedef struct {
    const char *name;
    VECTOR(uint8_t) lines; /* A line_state for each line; index 0 is unused. */
} coverage_file;

typedef struct coverage_source coverage_source;

/* Start with `{.arena = arena}`. */
typedef struct {
    rego_arena *arena;
    VECTOR(coverage_file *) files; /* In order of name. */
    VECTOR(coverage_source *) sources;
    const coverage_source *latest;
} rego_coverage;

/* Call it before evaluating the module. It keeps nothing of the module, which may be freed before the report.
 * Modules that come from the same lines of one file share their counts. */
void coverage_add_module(rego_coverage *coverage, const ast_module *module);

/* Likewise for a text that is one expression of CEL, which counts as its first line. */
void coverage_add_expression(rego_coverage *coverage, const rego_source *expression);

/* A rego_observer whose context is a rego_coverage, for programs compiled with `trace`. It never
 * allocates. */
void coverage_observe(const rego_event *event, void *coverage);

/* Adds the lines of another coverage's file, under this name. */
void coverage_merge_file(rego_coverage *coverage, const char *name, const coverage_file *other);

typedef struct {
    size_t covered;
    size_t missed;
} coverage_count;

coverage_count coverage_count_file(const coverage_file *file);
coverage_count coverage_count_all(const rego_coverage *coverage);

/* 0 to 100; 0 if there are no lines. */
double coverage_percent(coverage_count count);

typedef struct {
    size_t first;
    size_t last;
} line_run;

/* Moves `run`, which starts zeroed, on to the next lines in this state. */
bool coverage_next_run(const coverage_file *file, line_state state, line_run *run);

/* A line such as "\tpolicy.rego:10-13" for each run of lines that were missed. */
void coverage_write_missed(rego_buffer *out, const rego_coverage *coverage);
#endif
