/* Narrowing the base document to the objects that an index says a join could match. See lower_joins.c. */
#include "rego/vm/machine.h"

enum { FIRST_LIMIT = 16, LIMIT_GROWTH = 16 };

typedef struct {
    machine *vm;
    const program_function *function;
    const rego_value *arguments;
    rego_value hashes;
} probe;

static rego_value hashes_of(rego_arena *arena, rego_value values)
{
    rego_value *hashes = ARENA_ARRAY(arena, rego_value, values.length);
    for (size_t i = 0; i < values.length; i++)
        hashes[i] = value_integer((int64_t)value_hash(values.items[i]));
    return value_array(hashes, values.length);
}

rego_value rego_join_hashes(const rego_program *program, const rego_join *join, rego_arena *arena,
                            rego_value data, budget_limits limits)
{
    size_t function = join->id & ((1U << JOIN_FUNCTION_BITS) - 1);
    return machine_evaluate(program, function, arena, &(rego_request){.data = data, .limits = limits},
                            hashes_of)
        .value;
}

static void run_probe(void *context)
{
    probe *p = context;
    p->hashes = hashes_of(p->vm->arena, machine_call(p->vm, p->function, p->arguments));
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
    rego_value *probed = ARENA_ZEROED(vm->arena, rego_value, site->joins.count);
    machine_gather(vm, at, arguments);
    for (size_t i = 0; i < site->joins.count; i++)
        if (vm->program->functions.items[site->joins.items[i].keys].indexable)
            probed[i] = try_probe(vm, site->joins.items[i].probe, arguments);

    /* Of several tests, the one that leaves few objects is found without listing all that another leaves. */
    for (size_t limit = FIRST_LIMIT, undecided = 1; undecided; limit *= LIMIT_GROWTH) {
        undecided = 0;
        for (size_t i = 0; i < site->joins.count; i++) {
            value_vector paths = {0};
            uint64_t join = program_join_id(vm->program, site->joins.items[i].keys);
            if (!value_is_defined(probed[i]) ||
                !request->index(request->index_context, join, probed[i], limit, vm->arena, &paths))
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
