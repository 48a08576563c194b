#include "engine/policy/location.h"

#define DIGITS "0123456789"
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-" DIGITS
#define QUOTE_IT "; a name with other characters than letters, digits, _ and - goes in quotes"

/* Parsing. */

typedef struct {
    rego_arena *arena;
    rego_text text;
    size_t at;
    const char *error;
} location_parser;

static bool fail(location_parser *parser, const char *problem)
{
    parser->error = parser->at < parser->text.length
                        ? arena_format(parser->arena, "at character %zu: %s", parser->at + 1, problem)
                        : arena_format(parser->arena, "at its end: %s", problem);
    return false;
}

static bool has_more(location_parser *parser)
{
    parser->at += text_span(parser->text, parser->at, " \t\r\n");
    return parser->at < parser->text.length;
}

static bool take(location_parser *parser, char byte)
{
    bool is_next = has_more(parser) && parser->text.bytes[parser->at] == byte;
    parser->at += is_next;
    return is_next;
}

static rego_text take_run(location_parser *parser, const char *bytes)
{
    size_t start = parser->at;
    parser->at += text_span(parser->text, start, bytes);
    return text_slice(parser->text, start, parser->at);
}

static bool read_quoted(location_parser *parser, char quote, rego_value *name)
{
    rego_buffer plain = {.arena = parser->arena};
    while (parser->at < parser->text.length) {
        char byte = parser->text.bytes[parser->at++];
        if (byte == quote) {
            *name = value_string(buffer_text(&plain));
            return true;
        }
        if (byte == '\\' && parser->at < parser->text.length)
            byte = parser->text.bytes[parser->at++];
        buffer_append_byte(&plain, byte);
    }
    return fail(parser, "a quote is not closed");
}

static bool read_name(location_parser *parser, const char *expectation, rego_value *name)
{
    if (take(parser, '"') || take(parser, '\''))
        return read_quoted(parser, parser->text.bytes[parser->at - 1], name);
    if (text_has_digit_at(parser->text, parser->at))
        return fail(parser,
                    "a name that starts with a digit goes in quotes, and a list's items are selected as "
                    "in [name: web] or [name: *], not by position");
    *name = value_string(text_copy(parser->arena, take_run(parser, NAME_BYTES)));
    return name->length || fail(parser, expectation);
}

static bool read_key(location_parser *parser, rego_value *key)
{
    if (!has_more(parser) || !text_has_digit_at(parser->text, parser->at))
        return read_name(parser, "expected a name, a number or *", key);
    int64_t integer = 0;
    rego_text digits = take_run(parser, DIGITS);
    for (size_t i = 0; i < digits.length; i++)
        if (__builtin_mul_overflow(integer, 10, &integer) ||
            __builtin_add_overflow(integer, digits.bytes[i] - '0', &integer))
            return fail(parser, "the number before this is too large");
    *key = value_integer(integer);
    return true;
}

static bool read_selector(location_parser *parser, location_step *step)
{
    if (!read_name(parser, "expected the field that tells the items apart, as in [name: *]", &step->name))
        return false;
    if (!take(parser, ':'))
        return fail(parser, "expected ':', as in [name: *]");
    step->kind = take(parser, '*') ? STEP_EVERY_ITEM : STEP_KEYED_ITEM;
    if (step->kind == STEP_KEYED_ITEM && !read_key(parser, &step->key))
        return false;
    return take(parser, ']') || fail(parser, "expected ']'" QUOTE_IT);
}

static bool read_steps(location_parser *parser, object_location *location)
{
    do {
        location_step field = {.kind = STEP_FIELD}, item = {0};
        if (!read_name(parser, "expected a field's name", &field.name))
            return false;
        VECTOR_PUSH(parser->arena, location, field);
        if (take(parser, '[')) {
            if (!read_selector(parser, &item))
                return false;
            VECTOR_PUSH(parser->arena, location, item);
        }
        if (location->count > LOCATION_STEP_LIMIT)
            return fail(parser,
                        arena_format(parser->arena, "it has more than %d steps", LOCATION_STEP_LIMIT));
    } while (take(parser, '.'));
    return !has_more(parser) || fail(parser, "expected '.' or the end" QUOTE_IT);
}

const char *location_parse(rego_arena *arena, rego_text text, object_location *location)
{
    location_parser parser = {.arena = arena, .text = text};
    *location = (object_location){0};
    if (!read_steps(&parser, location))
        location->count = 0;
    return parser.error;
}

/* Writing. */

static void write_name(rego_buffer *out, rego_text name)
{
    if (name.length && text_span(name, 0, NAME_BYTES) == name.length && !text_has_digit_at(name, 0)) {
        buffer_append(out, name);
        return;
    }
    buffer_append_byte(out, '"');
    for (size_t i = 0; i < name.length; i++) {
        if (name.bytes[i] == '"' || name.bytes[i] == '\\')
            buffer_append_byte(out, '\\');
        buffer_append_byte(out, name.bytes[i]);
    }
    buffer_append_byte(out, '"');
}

void location_write(rego_buffer *out, const object_location *location, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const location_step *step = &location->items[i];
        buffer_append_string(out, step->kind != STEP_FIELD ? "[" : i ? "." : "");
        write_name(out, value_text(step->name));
        if (step->kind == STEP_FIELD)
            continue;
        buffer_append_string(out, step->kind == STEP_EVERY_ITEM ? ": *" : ": ");
        if (step->key.kind == VALUE_STRING)
            write_name(out, value_text(step->key));
        else if (step->key.kind == VALUE_NUMBER)
            buffer_append_integer(out, step->key.integer);
        buffer_append_byte(out, ']');
    }
}

/* Following. */

bool location_starts_with(const object_location *location, const object_location *prefix)
{
    for (size_t i = 0; i < size_min(prefix->count, location->count); i++) {
        const location_step *left = &location->items[i], *right = &prefix->items[i];
        if (left->kind != right->kind || !value_equal(left->name, right->name) ||
            !value_equal(left->key, right->key))
            return false;
    }
    return prefix->count <= location->count;
}

static void read_from(rego_arena *arena, const object_location *location, size_t depth, rego_value value,
                      value_vector *found)
{
    if (depth == location->count || value.kind <= VALUE_NULL) {
        VECTOR_PUSH(arena, found, value.kind == VALUE_NULL ? value_undefined() : value);
        return;
    }
    const location_step *step = &location->items[depth];
    if (step->kind == STEP_FIELD) {
        read_from(arena, location, depth + 1, value_get(value, step->name), found);
        return;
    }
    size_t count_before = found->count;
    for (size_t i = 0; value.kind == VALUE_ARRAY && i < value.length; i++)
        if (step_selects(step, value.items[i]))
            read_from(arena, location, depth + 1, value.items[i], found);
    if (found->count == count_before)
        VECTOR_PUSH(arena, found, value_undefined());
}

void location_read(rego_arena *arena, const object_location *location, rego_value object, value_vector *found)
{
    read_from(arena, location, 0, object, found);
}

rego_paths *location_add_paths(rego_arena *arena, rego_paths *into, const object_location *location)
{
    SCRATCH_ARENA(scratch);
    rego_paths *root = ARENA_NEW(scratch, rego_paths), *node = root;
    VECTOR_EACH(step, location) {
        if (step->kind != STEP_FIELD)
            node = node->each = ARENA_NEW(scratch, rego_paths);
        rego_paths *named = ARENA_NEW(scratch, rego_paths);
        VECTOR_PUSH(scratch, &node->fields, {value_text(step->name), named});
        if (step->kind == STEP_FIELD)
            node = named;
        else
            named->whole = true;
    }
    node->whole = true;
    return paths_merge(arena, into, root);
}
