#include "engine/trace/rego_operands.h"

#include "engine/policy/resource.h"

enum { SHOWN_BYTES = 120, SHOWN_VALUES = 6, SHOWN_KEYS = 5 };

typedef struct {
    const operand_scope *scope;
    /* Variables that the expression or its closures declare, which shadow the outer ones. */
    text_vector declared;
    bool in_closure;
    operand_vector found;
} operand_search;

rego_value bindings_get(const binding_vector *variables, rego_text name)
{
    VECTOR_EACH(variable, variables)
        if (text_equal(variable->name, name))
            return variable->value;
    return value_undefined();
}

/* `is_free` says that the name takes every key in turn. In a closure, other lines may narrow a named one. */
static rego_value value_of_name(const operand_search *search, rego_text name, bool *is_free)
{
    const operand_scope *scope = search->scope;
    *is_free = text_is(name, "_");
    if (*is_free || texts_include(&search->declared, name))
        return value_undefined();
    rego_value value = bindings_get(scope->variables, name);
    if (value_is_defined(value))
        return value;
    value = scope->look_up(scope->context, name, is_free);
    *is_free &= !search->in_closure;
    return value;
}

static bool resolve(const operand_search *search, const ast_term *term, operand *item);

/* Gives undefined for a key that iterates. False if it is not known. */
static bool resolve_key(const operand_search *search, const ast_term *term, rego_value *key)
{
    bool is_free = false;
    operand inner;
    if (term->kind == AST_SCALAR)
        *key = term->value;
    else if (term->kind == AST_NAME)
        *key = value_of_name(search, term->name, &is_free);
    else if (resolve(search, term, &inner) && inner.values.count == 1)
        *key = inner.values.items[0];
    else
        return false;
    return is_free || value_is_defined(*key);
}

static void follow(rego_arena *arena, operand *item, rego_value key)
{
    value_vector next = {0};
    VECTOR_EACH(collection, &item->values) {
        size_t count = value_is_defined(key) ? 1 : value_count(*collection);
        for (size_t i = 0; i < count; i++) {
            rego_value value =
                value_is_defined(key) ? value_get(*collection, key) : value_item_at(*collection, i);
            if (value_is_defined(value))
                VECTOR_PUSH(arena, &next, value);
        }
    }
    item->dead_end = item->values.items[0];
    item->missing_key = key;
    item->iterates |= !value_is_defined(key);
    item->keys_followed += next.count > 0;
    item->values = next;
}

static bool resolve(const operand_search *search, const ast_term *term, operand *item)
{
    const ast_term *head = term->kind == AST_REFERENCE ? term->head : term;
    bool is_free;
    rego_value root =
        head->kind == AST_NAME ? value_of_name(search, head->name, &is_free) : value_undefined();
    if (!value_is_defined(root))
        return false;
    *item = (operand){.term = term, .in_closure = search->in_closure};
    VECTOR_PUSH(search->scope->arena, &item->values, root);
    for (size_t i = 0; i < term->items.count && item->values.count; i++) {
        rego_value key;
        if (!resolve_key(search, term->items.items[i], &key))
            return false;
        follow(search->scope->arena, item, key);
    }
    return true;
}

static void add(operand_search *search, const operand *item)
{
    VECTOR_EACH(other, &search->found)
        if (text_equal(span_text(other->term->span), span_text(item->term->span)))
            return;
    VECTOR_PUSH(search->scope->arena, &search->found, *item);
}

static bool declare(const ast_term *term, void *context)
{
    operand_search *search = context;
    if (term->kind == AST_NAME)
        VECTOR_PUSH(search->scope->arena, &search->declared, term->name);
    return term->kind != AST_REFERENCE;
}

static void declare_all(operand_search *search, const ast_expression *expression)
{
    VECTOR_EACH(name, &expression->names)
        declare(*name, search);
    if (expression->kind == AST_ASSIGN || expression->kind == AST_SOME_IN || expression->kind == AST_EVERY) {
        ast_walk_term(expression->key, declare, search);
        ast_walk_term(expression->left, declare, search);
    }
}

static bool visit(const ast_term *term, void *context);

static void visit_closure(operand_search *search, const ast_body *body)
{
    bool was_in_closure = search->in_closure;
    size_t declared_count = search->declared.count;
    search->in_closure = true;
    VECTOR_EACH(expression, body)
        declare_all(search, *expression);
    VECTOR_EACH(expression, body) {
        ast_walk_term((*expression)->left, visit, search);
        ast_walk_term((*expression)->right, visit, search);
        visit_closure(search, &(*expression)->body);
    }
    search->in_closure = was_in_closure;
    search->declared.count = declared_count;
}

/* Of a reference that cannot be followed to its end, the part that can. */
static void add_known_start(operand_search *search, const ast_term *term)
{
    ast_term *start = arena_copy(search->scope->arena, term, 1, sizeof *term);
    operand item;
    while (start->items.count && !resolve(search, start, &item))
        start->items.count--;
    const ast_term *last = start->items.count ? start->items.items[start->items.count - 1] : start->head;
    if (!resolve(search, start, &item))
        return;
    start->span.end =
        last->span.end + (start->items.count && term->span.source->text.bytes[last->span.end] == ']');
    add(search, &item);
}

static bool visit(const ast_term *term, void *context)
{
    operand_search *search = context;
    operand item;
    if (term->body.count) {
        visit_closure(search, &term->body);
        return false;
    }
    if (term->kind != AST_NAME && term->kind != AST_REFERENCE && term->kind != AST_CALL)
        return true;
    if (term->kind != AST_CALL && resolve(search, term, &item))
        add(search, &item);
    else if (term->kind == AST_REFERENCE && term->head->kind == AST_NAME)
        add_known_start(search, term);
    else if (term->kind == AST_REFERENCE)
        ast_walk_term(term->head, visit, search);
    VECTOR_EACH(inner, &term->items)
        ast_walk_term(*inner, visit, search);
    return false;
}

operand_vector operands_of(const operand_scope *scope, const ast_expression *expression)
{
    operand_search search = {.scope = scope};
    declare_all(&search, expression);
    ast_walk_term(expression->left, visit, &search);
    ast_walk_term(expression->right, visit, &search);
    if (expression->kind == AST_NOT)
        visit_closure(&search, &expression->body);
    return search.found;
}

/* The reference as it is written, up to the collection where it ended. */
static void write_path_to_dead_end(rego_buffer *out, const operand *item)
{
    const ast_term *term = item->term;
    recorder_write_code(out, term->head->span);
    for (size_t i = 0; i < item->keys_followed; i++) {
        const ast_term *key = term->items.items[i];
        rego_text text = span_text(key->span);
        bool is_dotted = key->kind == AST_SCALAR && text_ends_with(text, value_text(key->value)) &&
                         key->value.kind == VALUE_STRING && key->value.length;
        buffer_append_byte(out, is_dotted ? '.' : '[');
        buffer_append_printable(out, is_dotted ? value_text(key->value) : text);
        buffer_append_string(out, is_dotted ? "" : "]");
    }
}

static void write_dead_end(rego_buffer *out, const operand *item)
{
    rego_value collection = item->dead_end;
    write_path_to_dead_end(out, item);
    if (!value_is_defined(item->missing_key) && value_is_collection(collection)) {
        buffer_append_string(out, " is empty");
        return;
    }
    buffer_append_string(out, " has no ");
    if (value_is_defined(item->missing_key))
        recorder_write_value(out, item->missing_key, SHOWN_BYTES);
    else
        buffer_append_string(out, "items");
    if (collection.kind != VALUE_OBJECT || !collection.length) {
        buffer_append_string(out, ": it is ");
        recorder_write_value(out, collection, SHOWN_BYTES);
        return;
    }
    text_suggestion suggestion = {.wanted = value_text(item->missing_key)};
    for (size_t i = 0; i < collection.length; i++)
        text_suggest(&suggestion, value_text(value_key_at(collection, i)));
    if (suggestion.best.length) {
        buffer_append_string(out, ", though it has ");
        recorder_write_value(out, value_string(suggestion.best), SHOWN_BYTES);
    } else if (collection.length <= SHOWN_KEYS) {
        recorder_write_keys(out, collection);
    }
}

/* A container, cut short, would lose the one member that tells it from the others. */
static void write_value(rego_buffer *out, rego_value value)
{
    size_t start = out->length;
    recorder_write_value(out, value, SHOWN_BYTES);
    rego_value name = value_field(value, "name");
    if (name.kind != VALUE_STRING || out->length - start <= SHOWN_BYTES)
        return;
    out->length = start;
    buffer_append_string(out, "{\"name\": ");
    recorder_write_value(out, name, SHOWN_BYTES);
    buffer_append_string(out, ", ...}");
}

void operand_write(rego_buffer *out, const operand *item)
{
    if (!item->values.count) {
        write_dead_end(out, item);
        return;
    }
    recorder_write_code(out, item->term->span);
    for (size_t i = 0; i < size_min(item->values.count, SHOWN_VALUES); i++) {
        buffer_append_string(out, i ? " or " : " = ");
        write_value(out, item->values.items[i]);
    }
    if (item->values.count > SHOWN_VALUES)
        buffer_format(out, " or %zu more", item->values.count - SHOWN_VALUES);
}
