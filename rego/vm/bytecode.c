/* Looking at a program: its tree of rules, what it reads, and a listing of its code. */
#include "rego/vm/bytecode.h"

#include "rego/value/render.h"

#include <stdlib.h>

#define TRAITS_OF(name, traits) traits,
const uint16_t opcode_traits[OPCODE_COUNT] = {OPCODES(TRAITS_OF)};

#define NAME_OF(name, traits) #name,
static const char *const opcode_names[OPCODE_COUNT] = {OPCODES(NAME_OF)};

rule_node *node_child(const rule_node *node, rego_value key, size_t *position)
{
    size_t low = 0;
    size_t high = node->children.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (value_compare(node->children.items[middle]->key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (position)
        *position = low;
    bool found = low < node->children.count && value_equal(node->children.items[low]->key, key);
    return found ? node->children.items[low] : NULL;
}

rego_value *node_path(rego_arena *arena, const rule_node *node)
{
    rego_value *keys = ARENA_ARRAY(arena, rego_value, node->depth);
    for (; node->parent; node = node->parent)
        keys[node->depth - 1] = node->key;
    return keys;
}

const char *node_name(rego_arena *arena, const rule_node *node)
{
    rego_buffer name = {.arena = arena};
    buffer_append_string(&name, "data");
    const rego_value *keys = node_path(arena, node);
    for (size_t i = 0; i < node->depth; i++) {
        if (keys[i].kind == VALUE_STRING) {
            buffer_append_byte(&name, '.');
            buffer_append(&name, value_text(keys[i]));
        } else {
            buffer_append_byte(&name, '[');
            render_value(&name, keys[i]);
            buffer_append_byte(&name, ']');
        }
    }
    return buffer_string(&name);
}

void rego_program_free(rego_program *program)
{
    if (!program)
        return;
    arena_free(&program->arena);
    free(program);
}

const rego_paths *rego_input_paths(const rego_program *program)
{
    return program->input_paths;
}

const rego_paths *rego_data_paths(const rego_program *program)
{
    return program->data_paths;
}

size_t rego_program_joins(const rego_program *program, const rego_join **joins)
{
    *joins = program->joins.items;
    return program->joins.count;
}

bool rego_program_asks_outside(const rego_program *program)
{
    return program->asks_outside;
}

bool rego_program_varies(const rego_program *program)
{
    return program->varies;
}

static const char *function_name(rego_arena *arena, const rego_program *program, size_t index)
{
    const rule_node *node = program->functions.items[index].node;
    return node ? node_name(arena, node) : arena_format(arena, "function %zu", index);
}

static void write_path(rego_buffer *out, const input_path *path)
{
    if (path->parent)
        write_path(out, path->parent);
    buffer_append_byte(out, ' ');
    render_value(out, field_key(path->name));
}

static void write_instruction(rego_buffer *out, rego_arena *arena, const rego_program *program,
                              const instruction *at)
{
    buffer_format(out, "%5td  ", at - program->code.items);
    if (instruction_is(at, OP_WRITES))
        buffer_format(out, "r%u = ", at->result);
    buffer_append_string(out, opcode_names[at->op]);
    if (instruction_is(at, OP_SITE))
        buffer_format(out, " %s", at->site->builtin->name);
    else if (at->op == OP_CALL || at->op == OP_RULE)
        buffer_format(out, " %s", function_name(arena, program, at->index));
    else if (at->op == OP_PATH)
        write_path(out, at->path);
    else if (at->op == OP_CURSOR)
        buffer_format(out, " %s", node_name(arena, at->node));
    for (size_t i = 0; i < instruction_read_count(at); i++) {
        register_id operand = instruction_read(program, at, i);
        buffer_append_byte(out, ' ');
        if (operand < program->constants.count && value_is_defined(program->constants.items[operand]))
            render_value(out, program->constants.items[operand]);
        else
            buffer_format(out, "r%u", operand);
    }
    if (instruction_is(at, OP_FAILS))
        buffer_format(out, at->op == OP_JUMP ? " %u" : " else %u", at->otherwise);
    buffer_append_byte(out, '\n');
}

void rego_program_write(rego_buffer *out, const rego_program *program)
{
    rego_arena arena = {0};
    for (size_t i = 0; i < program->functions.count; i++) {
        const program_function *function = &program->functions.items[i];
        if (function->start < function->end)
            buffer_format(out, "%s:\n", function_name(&arena, program, i));
        for (uint32_t at = function->start; at < function->end; at++)
            write_instruction(out, &arena, program, &program->code.items[at]);
    }
    arena_free(&arena);
}
