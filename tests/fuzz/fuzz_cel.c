/* Any bytes as CEL: each line but the last defines a variable, v0 and so on. They are compiled and evaluated,
 * in each environment. Besides not crashing, it must give the same value at the same cost when it is folded,
 * takes branches, shares variables with an earlier run, and sees only the fields that it is said to read. */
#include "engine/cel/explain.h"
#include "engine/cel/write.h"
#include "engine/object/object.h"

#include <inttypes.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define DOCUMENT                                                                                     \
    "{\"a\": [1, 2.5, \"x\"], \"b\": {\"c\": null, \"d\": false}, \"s\": \"a,b\", \"n\": 3, \"l\": " \
    "[{\"k\": 1}, {\"s\": \"1Gi\"}]}"

typedef struct {
    rego_arena arena;
    rego_text text;
    cel_environment environment;
} trial;

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* With no `shared`, it goes the plainest way, and is explained too. */
static rego_text outcome_of(rego_arena *arena, const cel_program *program, rego_value request,
                            rego_value params, cel_shared *shared)
{
    cel_run run;
    cel_start(&run, program, arena);
    if (shared)
        cel_set_shared_request(&run, shared, request);
    else
        cel_set_request(&run, request);
    run.avoids_branches = !shared;
    run.inputs[CEL_REQUEST] = value_null(); /* It holds the object, which would then count as read. */
    run.inputs[CEL_PARAMS] = params;
    run.inputs[CEL_EXCEPTIONS] =
        object_with(arena, value_undefined(), "allowedValues", value_field(params, "a"));
    rego_value value = cel_evaluate(&run, program->expressions.items[0].operations);
    if (cel_spent(&run) > CEL_COST_LIMIT)
        return TEXT("cancelled");
    rego_buffer out = {.arena = arena};
    buffer_format(&out, "%" PRIu64 " ", cel_spent(&run));
    if (cel_is_error(value))
        buffer_append(&out, cel_text(value));
    else
        cel_write(&out, value, 1 << 16);
    if (!shared)
        cel_explain(&(rego_buffer){.arena = arena}, &run, &program->expressions.items[0], 0);
    return buffer_text(&out);
}

static void compile_and_evaluate(void *context)
{
    trial *run = context;
    rego_arena *arena = &run->arena;
    cel_program *program = ARENA_NEW(arena, cel_program);
    program->arena = arena;
    program->environment = run->environment;
    for (rego_text rest = run->text; !program->expressions.count;) {
        size_t end = size_min(text_find(rest, TEXT("\n"), 0), rest.length);
        rego_text name =
            end + 1 < rest.length ? text_of(arena_format(arena, "v%zu", program->variables.count)) : TEXT("");
        cel_problem problem =
            cel_compile(program, (cel_source){text_slice(rest, 0, end), name, .inputs = ~0U});
        if (problem.message) {
            require(problem.offset <= end);
            return;
        }
        rest = text_slice(rest, size_min(end + 1, rest.length), rest.length);
    }
    rego_value document;
    require(json_decode(arena, TEXT(DOCUMENT), &document, NULL));
    rego_text plain =
        outcome_of(arena, program, object_with(arena, value_undefined(), "object", document), document, NULL);
    const cel_program *folded = cel_fold(arena, program, document);
    const rego_paths *reads[CEL_INPUT_COUNT];
    cel_find_reads(arena, folded, reads);
    const rego_paths *read = paths_merge(
        arena, paths_merge(arena, ARENA_NEW(arena, rego_paths), reads[CEL_OBJECT]), reads[CEL_ANY_OBJECT]);
    rego_value request =
        object_with(arena, value_undefined(), "object", paths_project(arena, read, document));
    cel_shared *shared = cel_shared_new(arena);
    for (int i = 0; i < 2; i++)
        require(text_equal(plain, outcome_of(arena, folded, request, document, shared)));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    for (cel_environment each = CEL_OF_KUBERNETES; each <= CEL_OF_KYVERNO_POLICY; each++) {
        trial run = {.text = {(const char *)bytes, size}, .environment = each};
        budget_status status = budget_run((budget_limits){.duration_ns = 200000000, .memory_bytes = 64 << 20},
                                          compile_and_evaluate, &run);
        (void)status; /* To overspend is no fault. */
        arena_free(&run.arena);
    }
    return 0;
}
