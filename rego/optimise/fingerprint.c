/* A function's fingerprint: its code, with nothing of the program around it, so that equal fingerprints mean
 * equal results. Templates carry copies of the same helpers, and share their results by it: see
 * rego/vm/shared.c. Joins share their indexes by it too. */
#include "rego/optimise/draft.h"
#include "rego/value/render.h"

enum { MOST_BYTES = 4096 };

typedef struct {
    const rego_program *program;
    rego_arena *arena;
    rego_buffer text;
    VECTOR(uint32_t) functions; /* The function being fingerprinted, and then its callees. */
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
    if (id < d->program->constants.count) {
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
        put_number(d, at->otherwise - function->start);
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
        put_number(d, function->end - function->start);
        for (uint32_t parameter = 0; parameter < function->arity; parameter++)
            put_register(d, function->parameters + parameter);
        for (uint32_t at = function->start; at < function->end; at++) {
            put_instruction(d, function, &d->program->code.items[at]);
            if (d->text.length > most_bytes)
                return false;
        }
    }
    return true;
}

static describer start_describing(const rego_program *program, rego_arena *scratch)
{
    return (describer){.program = program,
                       .arena = scratch,
                       .text.arena = scratch,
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

void fingerprint_functions(rego_program *program, rego_arena *scratch)
{
    describer d = start_describing(program, scratch);
    for (uint32_t i = 0; i < program->functions.count; i++) {
        program_function *function = &program->functions.items[i];
        if (!function->closed || !function->remember || function->arity != 1 || !describe(&d, i, MOST_BYTES))
            continue;
        function_fingerprint *fingerprint = ARENA_NEW(&program->arena, function_fingerprint);
        fingerprint->text = text_copy(&program->arena, buffer_text(&d.text));
        fingerprint->hash = text_hash(fingerprint->text);
        function->fingerprint = fingerprint;
    }
}
