/* string.format(), at version 2 of the strings library, which writes numbers for readers of American
 * English. */
#include "engine/cel/library.h"
#include "engine/cel/write.h"
#include "rego/library/ascii.h"

#include <math.h>
#include <stdlib.h>

enum { DEFAULT_PRECISION = 6, LARGEST_PRECISION = 255 };

#define KIND(name) (1U << CEL_##name)
#define INTEGERS (KIND(INT) | KIND(UINT))
#define ALL_UP_TO_TYPE ((KIND(TYPE) << 1) - 1)

typedef struct {
    const char *verbs;
    unsigned kinds;
    const char *refusal;
} clause_form;

static const clause_form forms[] = {
    {"s", ALL_UP_TO_TYPE,
     "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, "
     "and "
     "timestamps"},
    {"d", INTEGERS, "decimal clause can only be used on integers"},
    {"f", KIND(DOUBLE) | KIND(STRING), "fixed-point clause can only be used on doubles"},
    {"e", KIND(DOUBLE) | KIND(STRING), "scientific clause can only be used on doubles"},
    {"b", INTEGERS | KIND(BOOL), "only integers and bools can be formatted as binary"},
    {"xX", INTEGERS | KIND(STRING) | KIND(BYTES),
     "only integers, byte buffers, and strings can be formatted as hex"},
    {"o", INTEGERS, "octal clause can only be used on integers"},
};

typedef struct {
    const clause_form *form;
    char verb;
    int precision;
} format_clause;

/* Reading the format. A function that can fail returns what is wrong, or NULL. */

typedef struct {
    rego_arena *arena;
    rego_text rest;
    size_t argument_count;
    size_t used;
} format_reader;

/* Copies up to the next clause, and returns whether there is one. */
static bool take_literal(format_reader *reader, rego_buffer *out)
{
    for (;;) {
        budget_tick(4);
        buffer_append(out, ascii_take(&reader->rest, text_find(reader->rest, TEXT("%"), 0)));
        if (!ascii_accept(&reader->rest, "%%"))
            return ascii_accept(&reader->rest, "%");
        buffer_append_byte(out, '%');
    }
}

static const char *take_clause(format_reader *reader, format_clause *clause)
{
    if (!reader->rest.length)
        return "unexpected end of string";
    if (reader->used++ == reader->argument_count)
        return arena_format(reader->arena, "index %zu out of range", reader->argument_count);
    int64_t precision = DEFAULT_PRECISION;
    if (ascii_accept(&reader->rest, ".") &&
        (!ascii_to_integer(ascii_take(&reader->rest, ascii_span(reader->rest, ascii_is_digit)), &precision) ||
         !reader->rest.length))
        return "could not parse formatting clause: error while parsing precision";
    *clause = (format_clause){forms, ascii_take(&reader->rest, 1).bytes[0],
                              (int)sooner(precision, LARGEST_PRECISION)};
    for (; clause->form < forms + COUNT_OF(forms); clause->form++)
        if (clause->verb && strchr(clause->form->verbs, clause->verb))
            return NULL;
    return arena_format(reader->arena,
                        "could not parse formatting clause: unrecognized formatting clause \"%c\"",
                        clause->verb > ' ' ? clause->verb : '?');
}

static const char *refuse_kind(rego_arena *arena, const clause_form *form, cel_kind kind)
{
    return arena_format(arena, "%s, was given %s", form->refusal, cel_kind_name(kind));
}

/* Writing. */

static const char *write_inner(rego_buffer *out, rego_value value);

typedef struct {
    rego_text key;
    rego_value value;
} written_member;

static int compare_members(const written_member *left, const written_member *right)
{
    return text_compare(left->key, right->key);
}

static void sort_members(rego_arena *arena, written_member records[], size_t count);
DEFINE_SORT(sort_members, written_member, compare_members)

static const char *write_map(rego_buffer *out, rego_value map)
{
    written_member *members = ARENA_ARRAY(out->arena, written_member, map.length);
    for (size_t i = 0; i < map.length; i++) {
        rego_value key = map.members[i].key;
        rego_buffer text = {.arena = out->arena};
        if (!((1U << key.kind) & (INTEGERS | KIND(STRING) | KIND(BOOL))))
            return arena_format(out->arena, "no formatting function for map key of type %s",
                                cel_kind_name(key.kind));
        (void)write_inner(&text, key);
        members[i] = (written_member){buffer_text(&text), cel_read(map.members[i].value)};
    }
    sort_members(out->arena, members, map.length);
    const char *problem = NULL;
    buffer_append_byte(out, '{');
    for (size_t i = 0; i < map.length && !problem; i++) {
        buffer_append_string(out, i ? ", " : "");
        buffer_append(out, members[i].key);
        buffer_append_byte(out, ':');
        problem = write_inner(out, members[i].value);
    }
    buffer_append_byte(out, '}');
    return problem;
}

static const char *write_string(rego_buffer *out, rego_value value)
{
    const char *problem = NULL;
    if (value.kind == CEL_MAP)
        return write_map(out, value);
    if (value.kind == CEL_BYTES && utf8_valid_length(cel_text(value)) < value.length)
        return "could not convert argument \"invalid UTF-8 in bytes, cannot convert to string\" to string";
    if (value.kind != CEL_LIST) {
        if (!cel_write_plain(out, value))
            cel_write(out, value, SIZE_MAX);
        return NULL;
    }
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < value.length && !problem; i++) {
        buffer_append_string(out, i ? ", " : "");
        problem = write_inner(out, cel_item(value, i));
    }
    buffer_append_byte(out, ']');
    return problem;
}

/* Inside a collection, most values are written as literals. */
static const char *write_inner(rego_buffer *out, rego_value value)
{
    budget_tick(8);
    cel_kind kind = value.kind;
    if (kind > CEL_TYPE)
        return arena_format(out->arena, "no formatting function for %s", cel_kind_name(kind));
    if (kind == CEL_DOUBLE && isfinite(cel_as_double(value))) {
        buffer_format(out, "%f", cel_as_double(value));
        return NULL;
    }
    bool is_time = kind == CEL_DURATION || kind == CEL_TIMESTAMP;
    if (!is_time && kind != CEL_STRING && kind != CEL_BYTES && kind != CEL_DOUBLE)
        return write_string(out, value);
    rego_buffer plain = {.arena = out->arena};
    const char *problem = write_string(&plain, value);
    buffer_append_string(out, kind == CEL_BYTES      ? "b"
                              : !is_time             ? ""
                              : kind == CEL_DURATION ? "duration("
                                                     : "timestamp(");
    render_quoted(out, buffer_text(&plain));
    buffer_append_string(out, is_time ? ")" : "");
    return problem;
}

static void write_grouped(rego_buffer *out, double magnitude, int precision)
{
    rego_text digits = text_of(arena_format(out->arena, "%.*f", precision, magnitude));
    size_t whole = ascii_span(digits, ascii_is_digit);
    for (size_t i = 0; i < whole; i++) {
        buffer_append_string(out, i && (whole - i) % 3 == 0 ? "," : "");
        buffer_append_byte(out, digits.bytes[i]);
    }
    buffer_append(out, text_slice(digits, whole, digits.length));
}

static void write_scientific(rego_buffer *out, double magnitude)
{
    static const char *const raised[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
    rego_text exponent = text_of(arena_format(out->arena, "%e", magnitude));
    buffer_append(out, ascii_cut(&exponent, 'e'));
    buffer_append_string(out, exponent.bytes[0] == '-' ? "×10⁻" : "×10");
    for (size_t i = 1; i < exponent.length; i++)
        buffer_append_string(out, raised[exponent.bytes[i] - '0']);
}

/* For %e, Kubernetes takes the precision as a width. */
static void write_double(rego_buffer *out, format_clause clause, double number)
{
    rego_buffer text = {.arena = out->arena};
    buffer_append_string(&text, number < 0 ? "-" : "");
    if (!isfinite(number))
        buffer_append_string(&text, isnan(number) ? "NaN" : "∞");
    else if (clause.verb == 'f')
        write_grouped(&text, fabs(number), clause.precision);
    else
        write_scientific(&text, fabs(number));
    size_t width = clause.verb == 'e' ? (size_t)clause.precision : 0;
    buffer_repeat(out, ' ', width - size_min(width, utf8_count(buffer_text(&text))));
    buffer_append(out, buffer_text(&text));
}

static void write_in_base(rego_buffer *out, char verb, rego_value value)
{
    size_t start = out->length;
    if (value.kind == CEL_STRING || value.kind == CEL_BYTES) {
        hex_encode(out, cel_text(value));
    } else {
        bool is_negative = value.kind == CEL_INT && value.integer < 0;
        uint64_t rest = is_negative ? -(uint64_t)value.integer : (uint64_t)value.integer;
        unsigned base = verb == 'b' ? 2 : verb == 'o' ? 8 : verb == 'd' ? 10 : 16;
        char digits[64];
        size_t first = sizeof digits;
        do
            digits[--first] = "0123456789abcdef"[rest % base];
        while (rest /= base);
        buffer_append_string(out, is_negative ? "-" : "");
        buffer_append(out, (rego_text){digits + first, sizeof digits - first});
    }
    for (; verb == 'X' && start < out->length; start++)
        if (ascii_is_lower(out->bytes[start]))
            out->bytes[start] = (char)(out->bytes[start] - 'a' + 'A');
}

static const char *write_clause(rego_buffer *out, format_clause clause, rego_value value)
{
    bool wants_double = clause.form->kinds == (KIND(DOUBLE) | KIND(STRING));
    if (wants_double && words_include(WORDS("NaN", "Infinity", "-Infinity"), value_text(value)))
        value = cel_double(strtod(text_to_string(out->arena, cel_text(value)), NULL));
    if (!(clause.form->kinds & (1U << value.kind)) || (wants_double && value.kind == CEL_STRING))
        return refuse_kind(out->arena, clause.form, value.kind);
    if (clause.verb == 's')
        return write_string(out, value);
    if (wants_double)
        write_double(out, clause, cel_as_double(value));
    else
        write_in_base(out, clause.verb, value);
    return NULL;
}

static rego_value format(const cel_call *call, const rego_value *operands)
{
    format_reader reader = {call->arena, cel_text(operands[0]), operands[1].length, 0};
    rego_buffer out = {.arena = call->arena};
    while (take_literal(&reader, &out)) {
        format_clause clause;
        const char *problem = take_clause(&reader, &clause);
        if (problem)
            return cel_error(call->arena, "%s", problem);
        if ((problem = write_clause(&out, clause, cel_item(operands[1], reader.used - 1))))
            return cel_error(call->arena, "error during formatting: %s", problem);
    }
    return value_string(buffer_text(&out));
}

/* Checking. */

/* The part of the argument whose type the clause does not take, or NULL. */
static const cel_node *find_misfit(const clause_form *form, const cel_node *argument)
{
    cel_kind kind = argument->type->kind;
    if (kind != CEL_DYN && !(form->kinds & (1U << kind)))
        return argument;
    const cel_node *misfit = NULL;
    for (size_t i = 0; (argument->kind == NODE_LIST || argument->kind == NODE_MAP) && !misfit &&
                       i < argument->operands.count;
         i++)
        misfit = find_misfit(form, node_operand(argument, i));
    return misfit;
}

const char *format_check(rego_arena *arena, rego_text text, const cel_node *list)
{
    format_reader reader = {arena, text, list->operands.count, 0};
    while (take_literal(&reader, &(rego_buffer){.arena = arena})) {
        format_clause clause;
        const char *problem = take_clause(&reader, &clause);
        if (problem)
            return problem;
        const cel_node *misfit = find_misfit(clause.form, node_operand(list, reader.used - 1));
        if (misfit)
            return arena_format(arena, "error during formatting: %s",
                                refuse_kind(arena, clause.form, misfit->type->kind));
    }
    return reader.used == reader.argument_count
               ? NULL
               : arena_format(arena, "too many arguments supplied to string.format (expected %zu, got %zu)",
                              reader.used, reader.argument_count);
}

const cel_overload library_formatting[] = {
    METHOD("format", format, price_read_first, CALL_FORMATS, TYPE(STRING), TYPE(STRING),
           TYPE_OF(LIST, TYPE(DYN))),
    {0},
};
