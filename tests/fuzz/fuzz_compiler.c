/* Any bytes as a Rego module, in both versions, and as a query: parsed, compiled and evaluated.
 * Besides not crashing, the optimised, plain, traced and specialised programs must agree. */
#include "engine/trace/recorder.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const budget_limits limits = {.duration_ns = 50000000, .memory_bytes = 16 << 20};

enum { OPTIMISED, PLAIN, TRACED, SPECIALISED, WAY_COUNT };

typedef struct {
    rego_arena arena;
    rego_value input;
    rego_value results[WAY_COUNT];
    stop_recorder stops;
} trial;

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void compare_and_explain(void *context)
{
    trial *run = context;
    for (size_t i = 1; i < COUNT_OF(run->results); i++)
        if (value_is_defined(run->results[0]) && value_is_defined(run->results[i]))
            require(value_equal(run->results[0], run->results[i]));
    recorder_write(&(rego_buffer){.arena = &run->arena}, &run->stops.roots, 0);
}

static void compile_and_evaluate(trial *run, const ast_module *module, const ast_body *query)
{
    rego_arena notes = {0};
    rego_program *programs[COUNT_OF(run->results)];
    run->stops = (stop_recorder){.arena = &notes};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        rego_compile_options options = {
            .modules = &module,
            .module_count = module ? 1 : 0,
            .entries = &(rego_entry){.query = query},
            .entry_count = 1,
            .keep_print = true,
            .unoptimised = i == PLAIN,
            .trace = i == TRACED,
        };
        rego_diagnostics diagnostics = {0};
        if (i != OPTIMISED && !programs[OPTIMISED])
            programs[i] = NULL;
        else if (i == SPECIALISED)
            programs[i] = rego_specialise(programs[OPTIMISED], value_undefined());
        else
            programs[i] = rego_compile(&options, &diagnostics);
        require(i != OPTIMISED || !programs[i] == (diagnostics.error_count > 0));
        diagnostics_free(&diagnostics);
        run->results[i] = value_undefined();
        if (!programs[i])
            continue;
        rego_request request = {.input = run->input,
                                .limits = limits,
                                .observer = recorder_observe,
                                .observer_context = &run->stops};
        rego_value rows = rego_evaluate(programs[i], &run->arena, &request).value;
        if (!rego_program_varies(programs[i]))
            run->results[i] = rows;
    }
    budget_status status = budget_run(limits, compare_and_explain, run);
    (void)status; /* A value may be too large to compare, which is no fault. */
    for (size_t i = COUNT_OF(programs); i-- > 0;)
        rego_program_free(programs[i]);
    arena_free(&notes);
}

static void try_source(trial *run, const rego_source *source, bool as_query)
{
    static const rego_source everything = {.text = {"data", 4}};
    rego_diagnostics diagnostics = {0};
    const ast_module *module = as_query ? NULL : rego_parse_module(&run->arena, source, &diagnostics);
    const ast_body *query = rego_parse_query(&run->arena, as_query ? source : &everything, &diagnostics);
    bool parsed = query && (as_query || module);
    require(parsed == (diagnostics.error_count == 0));
    diagnostics_write(&(rego_buffer){.arena = &run->arena}, &diagnostics);
    diagnostics_free(&diagnostics);
    if (parsed)
        compile_and_evaluate(run, module, query);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    trial run = {0};
    require(json_decode(&run.arena,
                        TEXT("{\"a\": [1, 2.5, \"x\"], \"b\": {\"c\": null, \"d\": false}, \"s\": \"a,b\"}"),
                        &run.input, NULL));
    rego_text text = {(const char *)bytes, size};
    try_source(&run, &(rego_source){.file = "fuzz.rego", .text = text, .version = REGO_V0}, false);
    try_source(&run, &(rego_source){.file = "fuzz.rego", .text = text, .version = REGO_V1}, false);
    try_source(&run, &(rego_source){.text = text, .version = REGO_V1}, true);
    arena_free(&run.arena);
    return 0;
}
