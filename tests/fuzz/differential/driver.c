/* Our side of the differential fuzzer. For each line of JSON on standard input, it writes one back.
 *
 *   in:  {"v1": false, "modules": ["package p ..."], "entry": ["p", "r"], "data": {...}, "inputs": [{...}]}
 *   out: {"refused": [code, ...], "message": "..."}, or
 *        {"answers": [{"optimised": answer, "unoptimised": answer, ...}]} with a row for each input.
 *
 * An answer is {"result": value}, {} for undefined, or {"error": code}. */
#include "rego/rego.h"

#include <stdio.h>
#include <stdlib.h>

static const budget_limits limits = {.duration_ns = 5 * NANOSECONDS_PER_SECOND, .memory_bytes = 256 << 20};

typedef struct {
    rego_arena arena;
    rego_diagnostics diagnostics;
    rego_value data;
    rego_program *optimised;
    rego_program *unoptimised;
    rego_program *traced;
    VECTOR(rego_program *) specialised;
    rego_shared_calls *shared; /* By all the programs and inputs, which is more than a review shares. */
} trial;

static void set_field(trial *run, rego_value *object, const char *name, rego_value value)
{
    *object = value_with(&run->arena, *object, value_string(text_of(name)), value);
}

static void ignore_event(const rego_event *event, void *context)
{
    (void)event;
    (void)context;
}

static rego_value answer(trial *run, const rego_program *program, rego_value input, rego_value data)
{
    rego_request request = {
        .input = input, .data = data, .limits = limits, .observer = ignore_event, .shared = run->shared};
    rego_result result = rego_evaluate(program, &run->arena, &request);
    rego_value object = value_empty(VALUE_OBJECT);
    if (result.error_code)
        set_field(run, &object, "error", value_string(text_of(result.error_code)));
    else
        set_field(run, &object, "result", value_copy(&run->arena, result.value));
    return object;
}

/* On only those parts of the documents that the program says it reads. */
static rego_value projected_answer(trial *run, const rego_program *program, rego_value input)
{
    return answer(run, program, paths_project(&run->arena, rego_input_paths(program), input),
                  paths_project(&run->arena, rego_data_paths(program), run->data));
}

/* Nothing is known if the input has no member `known`. Undefined if the input is no object. */
static rego_value specialised_answer(trial *run, rego_value input, const char *known, bool projected)
{
    if (input.kind != VALUE_OBJECT)
        return value_undefined();
    rego_value known_input = value_empty(VALUE_OBJECT);
    set_field(run, &known_input, known, value_field(input, known));
    rego_program *program = rego_specialise(run->optimised, known_input);
    if (!program)
        budget_fail(BUDGET_MEMORY);
    VECTOR_PUSH(&run->arena, &run->specialised, program);
    return projected ? projected_answer(run, program, input) : answer(run, program, input, run->data);
}

static rego_value answer_every_way(trial *run, rego_value input)
{
    rego_value row = value_empty(VALUE_OBJECT);
    set_field(run, &row, "optimised", answer(run, run->optimised, input, run->data));
    set_field(run, &row, "unoptimised", answer(run, run->unoptimised, input, run->data));
    set_field(run, &row, "traced", answer(run, run->traced, input, run->data));
    set_field(run, &row, "projected", projected_answer(run, run->optimised, input));
    set_field(run, &row, "specialised", specialised_answer(run, input, "parameters", false));
    set_field(run, &row, "specialised on review", specialised_answer(run, input, "review", false));
    set_field(run, &row, "specialised on nothing", specialised_answer(run, input, "", false));
    set_field(run, &row, "specialised and projected", specialised_answer(run, input, "parameters", true));
    return row;
}

static bool compile(trial *run, rego_value request)
{
    rego_value texts = value_field(request, "modules");
    const ast_module **modules = ARENA_ARRAY(&run->arena, const ast_module *, value_count(texts));
    for (size_t i = 0; i < value_count(texts); i++) {
        rego_source *source = ARENA_NEW(&run->arena, rego_source);
        source->file = arena_format(&run->arena, "module%zu.rego", i);
        source->text = value_text(value_item_at(texts, i));
        source->version = value_is_true(value_field(request, "v1")) ? REGO_V1 : REGO_V0;
        modules[i] = rego_parse_module(&run->arena, source, &run->diagnostics);
        if (!modules[i])
            return false;
    }
    rego_entry entry = {.document = value_field(request, "entry")};
    rego_compile_options options = {
        .modules = modules, .module_count = value_count(texts), .entries = &entry, .entry_count = 1};
    run->optimised = rego_compile(&options, &run->diagnostics);
    if (!run->optimised)
        return false;
    options.unoptimised = true;
    run->unoptimised = rego_compile(&options, &run->diagnostics);
    options.trace = true;
    run->traced = rego_compile(&options, &run->diagnostics);
    return run->unoptimised && run->traced;
}

static rego_value reply_to(trial *run, rego_value request)
{
    rego_value reply = value_empty(VALUE_OBJECT);
    value_vector items = {0};
    run->data = value_field(request, "data");
    run->shared = rego_shared_calls_new(&run->arena);
    if (compile(run, request)) {
        rego_value inputs = value_field(request, "inputs");
        for (size_t i = 0; i < value_count(inputs); i++)
            VECTOR_PUSH(&run->arena, &items, answer_every_way(run, value_item_at(inputs, i)));
        set_field(run, &reply, "answers", value_array(items.items, items.count));
        return reply;
    }
    VECTOR_EACH(diagnostic, &run->diagnostics.list)
        VECTOR_PUSH(&run->arena, &items, value_string(text_of(diagnostic->code ? diagnostic->code : "")));
    rego_buffer message = {.arena = &run->arena};
    diagnostics_write(&message, &run->diagnostics);
    set_field(run, &reply, "refused", value_array(items.items, items.count));
    set_field(run, &reply, "message", value_string(buffer_text(&message)));
    return reply;
}

static bool serve_line(rego_text line)
{
    trial run = {0};
    rego_value request;
    bool served = json_decode(&run.arena, line, &request, NULL) &&
                  puts(json_encode(&run.arena, reply_to(&run, request)).bytes) >= 0 && fflush(stdout) == 0;
    VECTOR_EACH(program, &run.specialised)
        rego_program_free(*program);
    rego_program_free(run.optimised);
    rego_program_free(run.unoptimised);
    rego_program_free(run.traced);
    diagnostics_free(&run.diagnostics);
    arena_free(&run.arena);
    return served;
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    bool served = true;
    for (ssize_t length; served && (length = getline(&line, &capacity, stdin)) > 0;)
        served = serve_line((rego_text){line, (size_t)length});
    free(line);
    return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
