/* A function's fingerprint: its code, with nothing of the program around it, so that equal fingerprints mean
 * equal results. Templates carry copies of the same helpers, and share their results by it: see
 * rego/vm/memo.c. Joins share their indexes by it too. */
#include "rego/optimise/draft.h"
#include "rego/value/render.h"

enum { MOST_BYTES = 4096 };

typedef struct {
    const rego_program *program;
    rego_arena *arena;
    rego_buffer text;
    VECTOR(uint32_t) functions; /* The function being fingerprinted, and then its callees. */
    const uint32_t *positions;  /* By instruction: how many before it have not been removed. */
    uint32_t *mentions;         /* By register: the value of `mentioned` when it was first met. */
    uint32_t mentioned;
    uint32_t earlier; /* The value of `mentioned` when this fingerprint started. */
} describer;

static void put(describer *d, const void *bytes, size_t length)
{
    buffer_append(&d->text, (rego_text){bytes, length});
}

static void put_number(describer *d, size_t number)
{
    put(d, &(uint32_t){(uint32_t)number}, sizeof(uint32_t));
}

/* Registers count from 1, in the order of their first mention. After a 0 comes a constant. */
static void put_register(describer *d, register_id id)
{
    if (draft_is_constant(d->program, id)) {
        put_number(d, 0);
        render_value(&d->text, d->program->constants.items[id]);
        buffer_append_byte(&d->text, '\0');
        return;
    }
    if (d->mentions[id] <= d->earlier)
        d->mentions[id] = ++d->mentioned;
    put_number(d, d->mentions[id] - d->earlier);
}

static void put_callee(describer *d, uint32_t function)
{
    size_t position = 0;
    while (position < d->functions.count && d->functions.items[position] != function)
        position++;
    if (position == d->functions.count)
        VECTOR_PUSH(d->arena, &d->functions, function);
    put_number(d, position);
}

static void put_instruction(describer *d, const program_function *function, const instruction *at)
{
    put(d, (uint8_t[]){at->op, at->mode}, 2);
    if (instruction_is(at, OP_FAILS))
        put_number(d, d->positions[at->otherwise] - d->positions[function->start]);
    if (instruction_is(at, OP_WRITES))
        put_register(d, at->result);
    if (instruction_is(at, OP_LIST))
        put_number(d, at->right);
    for (size_t i = 0; i < instruction_read_count(at); i++)
        put_register(d, instruction_read(d->program, at, i));

    if (at->op == OP_NEXT)
        put_register(d, at->index);
    else if (at->op == OP_SHAPE)
        put_number(d, at->index);
    else if (at->op == OP_CALL || at->op == OP_RULE)
        put_callee(d, at->index);
    else if (instruction_is(at, OP_SITE))
        put(d, at->site->builtin->name, strlen(at->site->builtin->name) + 1);
}

static bool describe(describer *d, uint32_t described, size_t most_bytes)
{
    d->text.length = d->functions.count = 0;
    d->earlier = d->mentioned;
    VECTOR_PUSH(d->arena, &d->functions, described);
    for (size_t i = 0; i < d->functions.count; i++) {
        const program_function *function = &d->program->functions.items[d->functions.items[i]];
        put_number(d, function->arity);
        put_number(d, d->positions[function->end] - d->positions[function->start]);
        for (uint32_t parameter = 0; parameter < function->arity; parameter++)
            put_register(d, function->parameters + parameter);
        for (uint32_t at = function->start; at < function->end; at++) {
            if (d->program->code.items[at].op != OP_NOTHING)
                put_instruction(d, function, &d->program->code.items[at]);
            if (d->text.length > most_bytes)
                return false;
        }
    }
    return true;
}

static const uint32_t *find_positions(const rego_program *draft, rego_arena *arena)
{
    uint32_t *positions = ARENA_ZEROED(arena, uint32_t, draft->code.count + 1);
    for (size_t i = 0; i < draft->code.count; i++)
        positions[i + 1] = positions[i] + (draft->code.items[i].op != OP_NOTHING);
    return positions;
}

static describer start_describing(const rego_program *program, rego_arena *scratch)
{
    return (describer){.program = program,
                       .arena = scratch,
                       .text.arena = scratch,
                       .positions = find_positions(program, scratch),
                       .mentions = ARENA_ZEROED(scratch, uint32_t, program->register_count)};
}

/* The id is a hash under this process's secret key, so nobody can write two joins that collide. */
static void list_join(describer *d, rego_program *program, uint32_t keys, rego_value path)
{
    program_function *function = &program->functions.items[keys];
    if (!function->indexable || function->join_id)
        return;
    (void)describe(d, keys, SIZE_MAX);
    render_value(&d->text, path);
    function->join_id = text_hash(buffer_text(&d->text));
    VECTOR_PUSH(&program->arena, &program->joins, {function->join_id, keys, path});
}

void list_joins(rego_program *program, rego_arena *scratch)
{
    describer d = start_describing(program, scratch);
    VECTOR_EACH(function, &program->functions)
        function->join_id = 0;
    VECTOR_EACH(at, &program->code)
        for (size_t i = 0; at->op == OP_NARROW && i < at->joins->joins.count; i++)
            list_join(&d, program, at->joins->joins.items[i].keys, at->joins->path);
}

/* Whether all that it can give is a part of an operand, a small number or a boolean. */
static bool makes_nothing(const instruction *at)
{
    switch (at->op) {
    case OP_NOTHING:
    case OP_JUMP:
    case OP_MOVE:
    case OP_INPUT:
    case OP_GET:
    case OP_FIELD:
    case OP_FIELD_OR:
    case OP_LOOP:
    case OP_NEXT:
    case OP_TRUTHY:
    case OP_EQUAL:
    case OP_OPEN:
    case OP_COLLECT:
        return true;
    case OP_BUILTIN:
        return at->site->builtin->result == T_BOOLEAN && !(at->site->builtin->flags & BUILTIN_VARIES);
    default:
        return false;
    }
}

/* The key, if the rule only gathers a set from one member of `input`; otherwise undefined. */
static rego_value find_input_key(const rego_program *draft, const uint32_t *writers,
                                 const program_function *rule)
{
    rego_value key = value_undefined();
    size_t set_count = 0;
    for (const instruction *at = &draft->code.items[rule->start]; at != &draft->code.items[rule->end]; at++) {
        for (size_t i = 0; i < instruction_read_count(at); i++) {
            uint32_t writer = writers[instruction_read(draft, at, i)];
            if (writer >= MANY_WRITERS || draft->code.items[writer].op != OP_INPUT)
                continue;
            if (at->op != OP_FIELD ||
                (value_is_defined(key) && !value_equal(key, draft->constants.items[at->right])))
                return value_undefined();
            key = draft->constants.items[at->right];
        }
        if (at->op == OP_CLOSE && at->mode == COLLECT_SET && at[1].op == OP_RETURN_VALUE &&
            at[1].left == at->result) {
            set_count++;
            at++;
        } else if (!makes_nothing(at)) {
            return value_undefined();
        }
    }
    return set_count == 1 ? key : value_undefined();
}

void fingerprint_functions(rego_program *draft, rego_arena *arena)
{
    uint32_t *writers = ARENA_ARRAY(arena, uint32_t, draft->register_count);
    draft_find_writers(draft, writers);
    describer d = start_describing(draft, arena);
    for (uint32_t i = 0; i < draft->functions.count; i++) {
        program_function *function = &draft->functions.items[i];
        bool is_rule = function->node && !function->arity && !draft->replaces_input;
        rego_value input_key = is_rule ? find_input_key(draft, writers, function) : value_undefined();
        if (value_is_defined(input_key))
            function->input_key = field_named(input_key);
        bool is_helper = function->closed && function->remember && function->arity == 1;
        function->is_shared = (is_helper || value_is_defined(input_key)) && describe(&d, i, MOST_BYTES);
        if (!function->is_shared)
            continue;
        /* The hash has a secret key, so no policy can be written to match another's 128 bits. */
        function->fingerprint.first = text_hash(buffer_text(&d.text));
        buffer_append_byte(&d.text, '\0');
        function->fingerprint.second = text_hash(buffer_text(&d.text));
    }
}
