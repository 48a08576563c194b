#include "engine/cel/share.h"

#include "engine/cel/evaluate_private.h"
#include "engine/cel/write.h"

enum { SHARED_VALUE_COUNT = 64, LONGEST_DESCRIPTION = 1 << 16 };

/* Programs number their variables differently, so those that a shared one uses go by their places in
 * `uses`. */
struct cel_sharing {
    cel_fingerprint identity;
    bool makes_nothing; /* Its value is a part of the request, or of the program. */
    uint8_t use_count;
    uint8_t uses[CEL_TRACKED_VARIABLES];
};

/* A run's memory may be gone by the next, so a value is kept only if it points at none of that. */
typedef struct {
    cel_fingerprint identity;
    const cel_sharing *sharing; /* Of the variable that gave it. */
    rego_value value;
    uint64_t cost;
    uint64_t unused; /* Those of its uses that it did not come to, as bits. */
} shared_value;

struct cel_shared {
    rego_value inputs[CEL_AUTHORIZER]; /* Of the request that the values are for. */
    uint8_t numbers[UINT8_MAX + 1];    /* A hash table of the values' numbers, from 1. */
    size_t count;
    shared_value values[SHARED_VALUE_COUNT];
};

/* Fingerprints. */

typedef struct {
    rego_buffer text;
    const cel_sharing *const *earlier;
    cel_sharing *sharing;
    VECTOR(uint32_t) locals; /* Those in scope, which go by their places here. */
    uint64_t uses;
    bool has_loop;
    bool may_allocate;
    bool is_private; /* It depends on more than the request. */
} describer;

static void describe_use(describer *state, size_t variable)
{
    cel_sharing *sharing = state->sharing;
    size_t place = 0;
    while (place < sharing->use_count && sharing->uses[place] != variable)
        place++;
    sharing->uses[place] = (uint8_t)variable;
    state->uses |= variable_bit(variable);
    sharing->use_count = (uint8_t)size_max(sharing->use_count, place + 1);
    buffer_format(&state->text, "v%zu", place);
}

static void describe_leaf(describer *state, const cel_node *node)
{
    rego_buffer *out = &state->text;
    for (uint64_t used = node->variables_used; used; used &= used - 1)
        describe_use(state, (size_t)__builtin_ctzll(used));
    if (node->kind == NODE_CONSTANT || node->kind == NODE_FOLDED) {
        state->is_private |= node->value.kind > CEL_MAP;
        cel_write(out, state->is_private ? value_null() : node->value, LONGEST_DESCRIPTION);
    } else if (node->kind == NODE_INPUT) {
        state->is_private |= node->slot > CEL_REQUEST && node->slot != CEL_ANY_OBJECT;
        buffer_format(out, "%u", node->slot);
    } else if (node->kind == NODE_VARIABLE && state->earlier[node->slot]) {
        describe_use(state, node->slot);
        buffer_append(
            out, (rego_text){(const char *)&state->earlier[node->slot]->identity, sizeof(cel_fingerprint)});
    } else {
        state->is_private |= node->kind == NODE_VARIABLE;
        for (size_t i = 0; node->kind != NODE_VARIABLE && i < state->locals.count; i++)
            if (node->slot - state->locals.items[i] < 2)
                buffer_format(out, "l%zu.%u", i, node->slot - state->locals.items[i]);
    }
}

static void describe(describer *state, const cel_node *node)
{
    rego_buffer *out = &state->text;
    buffer_format(out, "(%d %d %d%d%d%d%d%d%d %p ", node->kind, node->cost, node->is_test,
                  node->starts_at_variable, node->starts_optional, node->is_optional, node->is_resolved,
                  node->is_free, node->bound[1].length > 0, (const void *)node->overload);
    if (node->kind < NODE_PATH || node->kind == NODE_FOLDED)
        describe_leaf(state, node);
    VECTOR_EACH(step, &node->steps)
        buffer_format(out, "%c%zu:%.*s",
                      step->is_optional ? '?'
                      : step->index     ? '['
                                        : '.',
                      step->name.length, TEXT_ARGUMENTS(step->index ? TEXT("") : step->name));
    state->has_loop |= node_is_macro(node);
    state->may_allocate |= node->kind != NODE_CONSTANT && node->kind != NODE_INPUT &&
                           node->kind != NODE_PATH && node->kind != NODE_CHOICE;
    if (node_is_macro(node))
        VECTOR_PUSH(out->arena, &state->locals, node->slot);
    for (size_t i = 0; i < node_child_count(node) && out->length < LONGEST_DESCRIPTION; i++)
        if (*node_child(node, i))
            describe(state, *node_child(node, i));
    state->locals.count -= node_is_macro(node);
    buffer_append_byte(out, ')');
}

void share_variables(cel_program *program)
{
    const cel_sharing *earlier[CEL_TRACKED_VARIABLES] = {0};
    SCRATCH_ARENA(scratch);
    for (size_t i = 0; i < size_min(program->variables.count, CEL_TRACKED_VARIABLES); i++) {
        const cel_expression *variable = &program->variables.items[i];
        describer state = {{.arena = scratch}, earlier, .sharing = ARENA_NEW(scratch, cel_sharing)};
        describe(&state, variable->tree);
        if (state.is_private || state.text.length >= LONGEST_DESCRIPTION)
            continue;
        /* The hash has a secret key, so no policy can be written to match another's 128 bits. */
        for (size_t word = 0; word < COUNT_OF(state.sharing->identity.words); word++) {
            state.sharing->identity.words[word] = text_hash(buffer_text(&state.text));
            buffer_append_byte(&state.text, '\0');
        }
        earlier[i] = state.sharing;
        state.sharing->makes_nothing = !state.may_allocate;
        /* Anything less is as quick to evaluate as to recall. */
        if (state.has_loop || variable->tree->kind == NODE_AND ||
            (variable->tree->kind == NODE_CHOICE && !state.may_allocate))
            program->variable_code.items[i] = (cel_variable_code){
                variable->operations, arena_copy(program->arena, state.sharing, 1, sizeof *state.sharing),
                state.sharing->identity, state.uses};
    }
}

/* Values. */

cel_shared *cel_shared_new(rego_arena *arena)
{
    cel_shared *shared = ARENA_ARRAY(arena, cel_shared, 1);
    shared->inputs[CEL_REQUEST] = value_undefined();
    return shared;
}

void cel_set_shared_request(cel_run *run, cel_shared *shared, rego_value request)
{
    run->shared = shared;
    if (LIKELY(value_is_defined(shared->inputs[CEL_REQUEST]) &&
               shared->inputs[CEL_REQUEST].members == request.members)) {
        memcpy(run->inputs, shared->inputs, sizeof shared->inputs);
        return;
    }
    cel_set_request(run, request);
    memcpy(shared->inputs, run->inputs, sizeof shared->inputs);
    memset(shared->numbers, 0, sizeof shared->numbers);
    shared->count = 0;
}

/* Where its value's number is, or would go. There are more places than values, so the search ends. */
INLINED uint8_t *place_of(cel_shared *shared, const cel_variable_code *variable)
{
    uint8_t place = (uint8_t)variable->identity.words[0];
    while (shared->numbers[place] && memcmp(&shared->values[shared->numbers[place] - 1].identity,
                                            &variable->identity, sizeof(cel_fingerprint)) != 0)
        place++;
    return &shared->numbers[place];
}

/* The variables that it used are paid for too. Those that are not folded are computed, for their cost. */
KEPT_APART rego_value pay_for_uses(cel_run *run, size_t index, const cel_sharing *sharing,
                                   const shared_value *known)
{
    for (size_t i = 0; i < sharing->use_count; i++) {
        if (known->unused & variable_bit(known->sharing->uses[i]))
            continue;
        uint64_t bit = variable_bit(sharing->uses[i]);
        run->variables_owed |= bit;
        if (bit & run->program->running_variables & ~run->variables_charged)
            (void)compute_variable(run, sharing->uses[i]);
    }
    return run->variables[index];
}

rego_value share_recall(cel_run *run, size_t index, const cel_variable_code *variable)
{
    size_t number = *place_of(run->shared, variable);
    if (!number)
        return run_variable(run, index);
    const shared_value *known = &run->shared->values[number - 1];
    run->variables[index] = known->value;
    run->spent += known->cost;
    if (known->unused || (variable->uses & run->program->running_variables & ~run->variables_charged))
        return pay_for_uses(run, index, variable->sharing, known);
    run->variables_owed |= variable->uses;
    return known->value;
}

void share_offer(const cel_run *run, size_t index, uint64_t cost, uint64_t used)
{
    const cel_variable_code *variable = &run->program->variable_code.items[index];
    rego_value value = run->variables[index];
    bool is_lasting = value.kind == CEL_BOOL ||
                      (value.kind == CEL_LIST && (!value.length || variable->sharing->makes_nothing));
    if (!is_lasting || run->shared->count == SHARED_VALUE_COUNT)
        return;
    *place_of(run->shared, variable) = (uint8_t)++run->shared->count;
    run->shared->values[run->shared->count - 1] =
        (shared_value){variable->identity, variable->sharing,
                       value.kind == CEL_LIST && !value.length ? value_empty(VALUE_ARRAY) : value, cost,
                       variable->uses & ~used};
}
