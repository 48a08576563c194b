/* Any builtin on any operands. The input is its name, then a line for each operand: JSON, or else a string.
 * Whatever comes back must be of the kind that the builtin's row promises to the type checker. */
#include "rego/builtins/builtin.h"
#include "rego/library/ascii.h"
#include "rego/rego.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

typedef struct {
    rego_arena arena;
    rego_text input;
} trial;

/* An array stands in for a set where only that will do. */
static rego_value read_operand(rego_arena *arena, rego_text line, unsigned kinds)
{
    rego_value operand;
    if (!json_decode(arena, line, &operand, NULL))
        return value_string(line);
    if (operand.kind != VALUE_ARRAY || kinds & T_ARRAY)
        return operand;
    return value_set(arena, arena_copy(arena, operand.items, operand.length, sizeof operand), operand.length);
}

static void call_builtin(void *context)
{
    trial *run = context;
    const rego_builtin *builtin = builtin_find(ascii_cut(&run->input, '\n'));
    if (!builtin)
        return;
    rego_value operands[BUILTIN_ARITY_LIMIT];
    for (size_t i = 0; i < builtin->arity; i++) {
        operands[i] = read_operand(&run->arena, ascii_cut(&run->input, '\n'), builtin->operands[i]);
        if (!(builtin->operands[i] & 1U << operands[i].kind) && !(builtin->flags & BUILTIN_CHECKS_OPERANDS))
            return;
    }
    builtin_call call = {.arena = &run->arena};
    if (builtin->preparer)
        call.prepared = builtin->preparer->prepare(&run->arena, operands[builtin->preparer->operand]);
    rego_value result = builtin->function(&call, operands);
    if (value_is_defined(result) && !(builtin->result & 1U << result.kind))
        abort();
    (void)render_to_text(&run->arena, result);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    trial run = {.input = {(const char *)bytes, length}};
    budget_limits limits = {.duration_ns = NANOSECONDS_PER_SECOND / 10, .memory_bytes = 16 << 20};
    budget_status status = budget_run(limits, call_builtin, &run);
    arena_free(&run.arena);
    return status == BUDGET_OK ? 0 : -1; /* Slow inputs stay out of the corpus. */
}
