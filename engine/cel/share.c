#include "engine/cel/share.h"

#include "engine/cel/evaluate_private.h"
#include "engine/cel/write.h"

#include <openssl/sha.h>

enum { SHARED_VALUE_COUNT = 64, LONGEST_DESCRIPTION = 1 << 16 };

typedef struct {
    unsigned char bytes[SHA256_DIGEST_LENGTH];
} fingerprint;

/* Programs number their variables differently, so those that a shared one uses go by their places in
 * `uses`. */
struct cel_sharing {
    fingerprint identity;
    bool makes_nothing; /* Its value is a part of the request, or of the program. */
    uint8_t use_count;
    uint8_t uses[CEL_TRACKED_VARIABLES];
};

/* A run's memory may be gone by the next, so a value is kept only if it points at none of that. */
typedef struct {
    const cel_sharing *sharing; /* Of the variable that gave it. */
    rego_value value;
    uint64_t cost;
    uint64_t used;
} shared_value;

struct cel_shared {
    rego_value inputs[CEL_AUTHORIZER]; /* Of the request that the values are for. */
    uint8_t numbers[UINT8_MAX + 1]; /* By the first byte of a fingerprint: the number of a value, from 1. */
    size_t count;
    shared_value values[SHARED_VALUE_COUNT];
};

/* Fingerprints. */

typedef struct {
    rego_buffer text;
    const cel_sharing *const *earlier;
    cel_sharing *sharing;
    VECTOR(uint32_t) locals; /* Those in scope, which go by their places here. */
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
            out, (rego_text){(const char *)state->earlier[node->slot]->identity.bytes, sizeof(fingerprint)});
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
        if (state.is_private || state.text.length >= LONGEST_DESCRIPTION ||
            !SHA256((const unsigned char *)state.text.bytes, state.text.length,
                    state.sharing->identity.bytes))
            continue;
        earlier[i] = state.sharing;
        state.sharing->makes_nothing = !state.may_allocate;
        /* Anything less is as quick to evaluate as to recall. */
        if (state.has_loop || variable->tree->kind == NODE_AND ||
            (variable->tree->kind == NODE_CHOICE && !state.may_allocate))
            program->variable_code.items[i].sharing =
                arena_copy(program->arena, state.sharing, 1, sizeof *state.sharing);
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

static size_t place_of(const cel_sharing *sharing)
{
    return sharing->identity.bytes[0];
}

bool share_recall(cel_run *run, size_t index)
{
    const cel_sharing *sharing = run->program->variable_code.items[index].sharing;
    size_t number = run->shared->numbers[place_of(sharing)];
    if (!number)
        return false;
    const shared_value *known = &run->shared->values[number - 1];
    if (memcmp(&known->sharing->identity, &sharing->identity, sizeof(fingerprint)) != 0)
        return false;
    run->variables[index] = known->value;
    run->spent += known->cost;
    uint64_t outer_used = run->variables_used;
    for (size_t i = 0; i < sharing->use_count; i++) {
        size_t variable = sharing->uses[i];
        if (!(known->used >> known->sharing->uses[i] & 1))
            continue;
        run->variables_owed |= UINT64_C(1) << variable;
        if (run->program->running_variables >> variable & 1)
            (void)read_variable(run, variable);
    }
    run->variables_used = outer_used;
    return true;
}

void share_offer(const cel_run *run, size_t index, uint64_t cost, uint64_t used)
{
    const cel_sharing *sharing = run->program->variable_code.items[index].sharing;
    rego_value value = run->variables[index];
    size_t place = place_of(sharing);
    bool is_lasting =
        value.kind == CEL_BOOL || (value.kind == CEL_LIST && (!value.length || sharing->makes_nothing));
    if (!is_lasting || run->shared->numbers[place] || run->shared->count == SHARED_VALUE_COUNT)
        return;
    run->shared->numbers[place] = (uint8_t)++run->shared->count;
    run->shared->values[run->shared->count - 1] = (shared_value){
        sharing, value.kind == CEL_LIST && !value.length ? value_empty(VALUE_ARRAY) : value, cost, used};
}
