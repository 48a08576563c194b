/* Any bytes as JMESPath, and after a newline perhaps the JSON to search. Besides not crashing, it must
 * give the same outcome when it sees only what it is said to read, and must show nothing of a secret. */
#include "engine/jmespath/jmespath.h"
#include "rego/library/ascii.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define DOCUMENT                                                                           \
    "{\"a\": [1, 2.50, [\"x\"]], \"b\": {\"c\": null, \"d\": {}}, \"s\": \"a,b\", \"t\": " \
    "\"2024-02-29T12:00:00+01:00\", \"l\": [{\"k\": 2, \"q\": \"1Gi\"}, {\"k\": 1, \"q\": \"90s\"}]}"

/* An input that has its first letters may be spelling it out, and is then not held to hiding it. */
#define PASSWORD "Zq7wXv9k"

typedef struct {
    rego_arena arena;
    rego_text text;
} trial;

static void require(bool condition)
{
    if (!condition)
        abort();
}

static rego_text outcome_of(const jmespath_context *context, const jmespath *expression, rego_value root,
                            const rego_paths *wanted)
{
    jmespath_result result = jmespath_search(expression, root, context);
    require(!result.error == value_is_defined(result.value));
    if (result.error)
        return text_of(result.error);
    return json_encode(context->arena,
                       paths_project(context->arena, wanted, secrets_mask(context->secrets, result.value)));
}

static void compile_and_search(void *context)
{
    trial *run = context;
    rego_arena *arena = &run->arena;
    rego_text json = run->text;
    const jmespath *expression;
    if (jmespath_compile(arena, ascii_cut(&json, '\n'), &expression, NULL))
        return;
    rego_value root;
    require(json_decode(arena, json, &root, NULL) || json_decode(arena, TEXT(DOCUMENT), &root, NULL));

    jmespath_context plain = {.arena = arena};
    const rego_paths *const wanted[] = {&paths_everything, paths_add(arena, NULL, "*.k")};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        rego_value part = paths_project(arena, jmespath_add_reads(arena, NULL, expression, wanted[i]), root);
        require(text_equal(outcome_of(&plain, expression, root, wanted[i]),
                           outcome_of(&plain, expression, part, wanted[i])) ||
                jmespath_varies(expression));
    }

    jmespath_context tracking = {arena, &(rego_secrets){.arena = arena}};
    root = value_with(arena, root, VALUE_TEXT("s"), secrets_mark(arena, VALUE_TEXT(PASSWORD), false));
    require(!text_contains(outcome_of(&tracking, expression, root, &paths_everything), PASSWORD) ||
            text_contains(run->text, "Zq"));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    trial run = {.text = {(const char *)bytes, size}};
    budget_status status = budget_run((budget_limits){.duration_ns = 200000000, .memory_bytes = 64 << 20},
                                      compile_and_search, &run);
    (void)status; /* To overspend is no fault. */
    arena_free(&run.arena);
    return 0;
}
