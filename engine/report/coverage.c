/* Coverage, in the JSON of `opa test --coverage`. */
#include "engine/report/opa_json.h"
#include "engine/report/report.h"

static void add_runs(cJSON *parent, const char *name, const coverage_file *file, line_state state)
{
    cJSON *runs = NULL;
    for (line_run run = {0}; coverage_next_run(file, state, &run);) {
        if (!runs)
            runs = compose_array(parent, name);
        cJSON *range = compose_object(runs, NULL);
        compose_value(compose_object(range, "start"), "row", value_integer((int64_t)run.first));
        compose_value(compose_object(range, "end"), "row", value_integer((int64_t)run.last));
    }
}

/* OPA leaves out a file's zeros, but not those of the total. */
static void add_count(rego_arena *arena, cJSON *parent, coverage_count count, bool with_zeros)
{
    if (count.covered || with_zeros)
        compose_value(parent, "covered_lines", value_integer((int64_t)count.covered));
    if (count.missed || with_zeros)
        compose_value(parent, "not_covered_lines", value_integer((int64_t)count.missed));
    if (count.covered || with_zeros)
        opa_json_real(arena, parent, "coverage", coverage_percent(count));
}

void coverage_write_json(rego_buffer *out, const rego_coverage *coverage)
{
    cJSON *document = compose_document(out->arena);
    cJSON *files = compose_object(document, "files");
    VECTOR_EACH(file, &coverage->files) {
        cJSON *report = compose_object(files, (*file)->name);
        add_runs(report, "covered", *file, LINE_COVERED);
        add_runs(report, "not_covered", *file, LINE_MISSED);
        add_count(out->arena, report, coverage_count_file(*file), false);
    }
    add_count(out->arena, document, coverage_count_all(coverage), true);
    opa_json_write(out, document);
}
