/* Expressions are pure, so nothing is recorded while they run: each part is simply evaluated again. */
#include "engine/cel/explain.h"

#include "engine/cel/secrets.h"
#include "engine/cel/write.h"

enum { MOST_LINES = 24, EXCERPT_BYTES = 100, VALUE_BYTES = 160, STEP = 2 };

typedef struct {
    rego_buffer *out;
    cel_run *run;
    rego_text text; /* Of the expression that the nodes are in. */
    size_t indentation;
    size_t *line_count;
    bool *is_explained; /* For each variable. */
} explainer;

static void explain(explainer state, const cel_node *node);

void cel_write_excerpt(rego_buffer *out, rego_text text)
{
    rego_buffer line = {.arena = out->arena};
    for (size_t at = text_span(text, 0, " \t\r\n"); at < text.length && line.length <= EXCERPT_BYTES;) {
        size_t spaces = text_span(text, at, " \t\r\n");
        if (at + spaces < text.length)
            buffer_append_byte(&line, spaces ? ' ' : text.bytes[at]);
        at += size_max(spaces, 1);
    }
    buffer_append_printable(out, utf8_shorten(out->arena, buffer_text(&line), EXCERPT_BYTES));
}

/* Returns the state for the lines under it. */
static explainer write_line(explainer state, rego_text subject, const char *verb, rego_value value)
{
    if (++*state.line_count <= MOST_LINES) {
        rego_buffer shown = {.arena = state.out->arena};
        cel_write(&shown, cel_mask(state.run->secrets, value), VALUE_BYTES);
        buffer_repeat(state.out, ' ', state.indentation);
        cel_write_excerpt(state.out, subject);
        buffer_format(state.out, " %s ", verb);
        buffer_append_printable(state.out, utf8_shorten(shown.arena, buffer_text(&shown), VALUE_BYTES));
        buffer_append_byte(state.out, '\n');
    } else if (*state.line_count == MOST_LINES + 1) {
        buffer_format(state.out, "%*s...\n", (int)state.indentation, "");
    }
    state.indentation += STEP;
    return state;
}

static rego_value value_of(explainer state, const cel_node *node)
{
    return cel_evaluate_part(state.run, node);
}

static explainer write_node(explainer state, const cel_node *node, rego_value value)
{
    return write_line(state, text_slice(state.text, node->span.start, node->span.end), "is", value);
}

/* A variable that only passes on a part of the input says nothing that its value has not. */
static void explain_variable(explainer state, size_t index, rego_value value)
{
    const cel_expression *variable = &state.run->program->variables.items[index];
    const cel_node *tree = variable->tree;
    bool is_telling = cel_is_error(value) || value.kind == CEL_BOOL || node_is_macro(tree);
    if (state.is_explained[index] || !is_telling)
        return;
    state.is_explained[index] = true;
    state.text = variable->text;
    explain(state, tree);
}

/* The values that went into a node. If one of them is an error, only that. */
static void explain_parts(explainer state, const cel_node *node)
{
    for (size_t i = 0; i < node_child_count(node); i++) {
        const cel_node *part = *node_child(node, i);
        if (part && cel_is_error(value_of(state, part))) {
            explain(state, part);
            return;
        }
    }
    for (size_t i = node->kind == NODE_PATH; i < node_child_count(node); i++)
        if (*node_child(node, i))
            explain(state, *node_child(node, i));
}

/* The longest start of the path that has a value, which shows what was there in place of the missing part. */
static void explain_absence(explainer state, const cel_node *path)
{
    cel_node start = *path;
    start.is_test = false;
    while (start.steps.count--) {
        rego_value value = value_of(state, &start);
        if (cel_is_error(value))
            continue;
        const cel_node *root = node_operand(path, 0);
        rego_text text =
            text_slice(state.text, root->span.start, start.steps.items[start.steps.count].span.start);
        rego_value *keys = ARENA_ARRAY(state.out->arena, rego_value, value_count(value));
        for (size_t i = 0; i < value_count(value); i++)
            keys[i] = value_key_at(value, i);
        bool has_keys = value.kind == CEL_MAP && value.length;
        (void)write_line(state, text, has_keys ? "has only" : "is",
                         has_keys ? value_array(keys, value.length) : value);
        return;
    }
}

static void explain_logic(explainer state, const cel_node *node, rego_value value)
{
    bool is_settled = cel_is_error(value) || value.integer == (node->kind == NODE_OR);
    VECTOR_EACH(operand, &node->operands) {
        rego_value own = value_of(state, *operand);
        if (is_settled && (cel_is_error(value) ? own.kind == CEL_BOOL : !cel_equal(own, value)))
            continue;
        explain(state, *operand);
        if (is_settled)
            return;
    }
}

/* Whether the item that is bound is one that gave the macro its value. */
static bool is_decisive(explainer state, const cel_node *macro, rego_value value, const cel_node **part)
{
    for (size_t i = 1; i < macro->operands.count; i++) {
        rego_value own = value_of(state, *part = node_operand(macro, i));
        if (!cel_is_error(value))
            return macro->kind == NODE_ALL ? value_is_false(own) : value_is_true(own);
        if (cel_is_error(own) || value_is_false(own))
            return cel_is_error(own);
    }
    return false;
}

static void explain_item(explainer state, const cel_node *macro, const cel_node *part)
{
    for (size_t i = 0; i < 2 && macro->bound[i].length; i++)
        (void)write_line(state, macro->bound[i], "=", state.run->locals[macro->slot + i]);
    explain(state, part);
}

static void explain_macro(explainer state, const cel_node *macro, rego_value value)
{
    const cel_node *source = node_operand(macro, 0), *part;
    rego_value range = value_of(state, source);
    bool has_test = macro->kind <= NODE_FILTER || macro->operands.count > 2 || cel_is_error(value);
    for (size_t i = 0; has_test && macro->kind < NODE_MAP_OPTIONAL && i < value_count(range); i++) {
        cel_bind(state.run, macro, range, i);
        if (is_decisive(state, macro, value, &part)) {
            explain_item(state, macro, part);
            return;
        }
    }
    /* No one item decided, so the first stands for all. */
    explain(state, source);
    if (has_test && macro->kind < NODE_MAP_OPTIONAL && value_count(range) && !cel_is_error(value)) {
        cel_bind(state.run, macro, range, 0);
        explain_item(state, macro, node_operand(macro, 1));
    }
}

static void explain_binding(explainer state, const cel_node *binding)
{
    const cel_node *source = node_operand(binding, 0);
    explain(state, source);
    cel_bind(state.run, binding, value_of(state, source), 0);
    explain(state, node_operand(binding, 1));
}

static void explain(explainer state, const cel_node *node)
{
    if (*state.line_count > MOST_LINES || node->kind == NODE_CONSTANT || node->kind == NODE_LOCAL)
        return;
    rego_value value = value_of(state, node);
    if (node->kind == NODE_AND || node->kind == NODE_OR) {
        explain_logic(state, node, value);
    } else if (node->kind == NODE_NOT) {
        explain(state, node_operand(node, 0));
    } else if (node->kind == NODE_CHOICE) {
        rego_value test = value_of(state, node_operand(node, 0));
        explain(state, node_operand(node, 0));
        if (test.kind == CEL_BOOL)
            explain(state, node_operand(node, test.integer ? 1 : 2));
    } else if (node->kind == NODE_VARIABLE) {
        explain_variable(write_node(state, node, value), node->slot, value);
    } else if (node->kind == NODE_BIND) {
        explain_binding(state, node);
    } else if (node_is_macro(node)) {
        explain_macro(write_node(state, node, value), node, value);
    } else {
        state = write_node(state, node, value);
        explain_parts(state, node);
        if (node->kind == NODE_PATH && cel_is_error(value))
            explain_absence(state, node);
    }
}

void cel_explain(rego_buffer *out, cel_run *run, const cel_expression *expression, size_t indentation)
{
    bool *is_explained = ARENA_ZEROED(out->arena, bool, run->program->variables.count);
    explain((explainer){out, run, expression->text, indentation, &(size_t){0}, is_explained},
            expression->tree);
}
