/* Narrowing the base document to the objects that an index says a join could match. See
 * rego/compile/join_private.h. */
#include "rego/value/number.h"
#include "rego/value/render.h"
#include "rego/vm/machine.h"

enum { FIRST_LIMIT = 16, LIMIT_GROWTH = 16 };

typedef struct {
    machine *vm;
    const program_function *function;
    const rego_value *arguments;
    rego_value hashes;
} probe;

/* A key is an array. Its parts may be keys of the base document, where 1 and "1" are the same. */
static rego_value hash_of_key(rego_value key)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < key.length; i++) {
        rego_value part = key.items[i];
        int64_t integer;
        if (part.kind == VALUE_STRING && number_to_integer(number_parse(value_text(part)), &integer))
            part = value_integer(integer);
        hash = hash * HASH_MULTIPLIER + value_hash(part);
    }
    return value_integer((int64_t)hash);
}

/* Different values must differ here, which value_hash() does not promise of fractions. */
static rego_value hashes_of_claim(rego_arena *arena, const rego_member *claim)
{
    rego_value *pair = ARENA_ARRAY(arena, rego_value, 2);
    pair[0] = value_integer(~hash_of_key(claim->key).integer);
    pair[1] = value_integer((int64_t)text_hash(render_to_text(arena, claim->value)));
    return value_array(pair, 2);
}

/* `keys` and `probe` give keys and claims; or null, which stands for every key. */
static rego_value hashes_of(rego_arena *arena, rego_value values)
{
    rego_value *hashes = ARENA_ARRAY(arena, rego_value, values.length);
    for (size_t i = 0; i < values.length; i++) {
        rego_value item = values.items[i];
        if (item.kind == VALUE_NULL)
            return value_undefined();
        hashes[i] = item.kind == VALUE_OBJECT ? hashes_of_claim(arena, item.members) : hash_of_key(item);
    }
    return value_array(hashes, values.length);
}

rego_value rego_join_hashes(const rego_program *program, const rego_join *join, rego_arena *arena,
                            rego_value data, budget_limits limits)
{
    return machine_evaluate(program, join->function, arena, &(rego_request){.data = data, .limits = limits},
                            hashes_of)
        .value;
}

static bool has_fraction(rego_value key)
{
    int64_t integer;
    for (size_t i = 0; i < value_count(key); i++)
        if (key.items[i].kind == VALUE_NUMBER && !number_to_integer(key.items[i], &integer))
            return true;
    return false;
}

/* No hash would lead from 1.5 to the name "1.5", so a fraction takes a scan. */
static void run_probe(void *context)
{
    probe *p = context;
    rego_value keys = machine_call(p->vm, p->function, p->arguments);
    for (size_t i = 0; i < keys.length; i++)
        if (has_fraction(keys.items[i]))
            return;
    p->hashes = hashes_of(p->vm->arena, keys);
}

/* Undefined if the probe errs: the full scan then meets the same error, if it gets that far. */
static rego_value try_probe(machine *vm, uint32_t function, const rego_value *arguments)
{
    probe p = {vm, &vm->program->functions.items[function], arguments, value_undefined()};
    unsigned call_depth = vm->call_depth;
    budget_status status =
        budget_run((budget_limits){.memory_bytes = vm->request->limits.memory_bytes}, run_probe, &p);
    if (status != BUDGET_OK || vm->result.error_code) {
        vm->call_depth = call_depth;
        vm->result.error_code = NULL;
        vm->result.error_message = NULL;
    }
    return p.hashes;
}

/* Every lookup of an evaluation goes through here. */
static bool look_up(const machine *vm, const join_functions *join, rego_value hashes, size_t limit,
                    value_vector *paths)
{
    const program_function *keys = &vm->program->functions.items[join->keys];
    return keys->indexable &&
           vm->request->index(vm->request->index_context, keys->join_id, hashes, limit, vm->arena, paths);
}

/* The hashes to look up, or undefined if the join's index cannot serve. */
static rego_value start_join(machine *vm, const join_functions *join, const rego_value *arguments)
{
    if (!vm->program->functions.items[join->keys].indexable)
        return value_undefined();
    /* An object that every search finds has a contested or unknown claim, whose rival could be any. */
    value_vector doubtful = {0};
    if (join->has_claims && (!look_up(vm, join, value_empty(VALUE_ARRAY), 1, &doubtful) || doubtful.count))
        return value_undefined();
    return try_probe(vm, join->probe, arguments);
}

/* The parts of `document` at these sorted paths, which agree on their first `depth` keys. */
static rego_value keep_paths(rego_arena *arena, rego_value document, const rego_value *paths, size_t count,
                             size_t depth)
{
    if (count && paths[0].length == depth)
        return document;
    member_vector members = {0};
    for (size_t start = 0, end = 0; start < count; start = end) {
        rego_value key = paths[start].items[depth];
        while (end < count && value_equal(paths[end].items[depth], key))
            end++;
        rego_value inner = value_get(document, key);
        if (value_is_defined(inner))
            VECTOR_PUSH(arena, &members,
                        {key, keep_paths(arena, inner, paths + start, end - start, depth + 1)});
    }
    return value_sorted_object(members.items, members.count);
}

static rego_value read_whole_base(machine *vm)
{
    vm->result.read_data = true;
    return vm->environment->data;
}

rego_value machine_narrow(machine *vm, const instruction *at)
{
    const rego_request *request = vm->request;
    const join_site *site = at->joins;
    rego_value base = vm->environment->data;
    if (!request->index || request->strict_builtin_errors)
        return read_whole_base(vm);

    rego_value *arguments = ARENA_ARRAY(vm->arena, rego_value, at->right);
    rego_value *probed = ARENA_ARRAY(vm->arena, rego_value, site->joins.count);
    machine_gather(vm, at, arguments);

    /* Of several tests, the one that leaves few objects is found without listing all that another leaves. */
    for (size_t limit = FIRST_LIMIT, undecided = 1; undecided; limit *= LIMIT_GROWTH) {
        undecided = 0;
        for (size_t i = 0; i < site->joins.count; i++) {
            value_vector paths = {0};
            if (limit == FIRST_LIMIT)
                probed[i] = start_join(vm, &site->joins.items[i], arguments);
            if (!value_is_defined(probed[i]) || !look_up(vm, &site->joins.items[i], probed[i], limit, &paths))
                continue;
            if (paths.count < limit) {
                rego_value sorted = value_set(vm->arena, paths.items, paths.count);
                return keep_paths(vm->arena, base, sorted.items, sorted.length, 0);
            }
            undecided++;
        }
    }
    return read_whole_base(vm);
}
