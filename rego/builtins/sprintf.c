/* sprintf: reads a format as Go's fmt does, mistakes and all, since they show in violation messages.
 * A format is read as it is written out: a bare %v costs too little for preparing it to pay. */
#include "rego/base/utf8.h"
#include "rego/builtins/shared.h"
#include "rego/library/big_number.h"
#include "rego/library/go_format.h"
#include "rego/value/render.h"

/* Go refuses a width or a precision much above this. */
enum { SIZE_LIMIT = 1000000, ROOM_PER_VALUE = 32 };

typedef struct {
    rego_buffer out;
    rego_text format;
    size_t offset;
    rego_value values;
    size_t next_value;
    bool reordered;   /* The format has had an index, such as [2], so values may go unused. */
    bool after_index; /* The last thing read was an index. */
    bool bad_index;   /* In this directive. */
} formatter;

static bool take(formatter *state, char byte)
{
    bool present = state->offset < state->format.length && state->format.bytes[state->offset] == byte;
    state->offset += present;
    return present;
}

/* A number that is too large swallows the rest of the text. */
static bool take_size(rego_text text, size_t *offset, size_t *size)
{
    size_t start = *offset;
    for (*size = 0; *offset < text.length && text.bytes[*offset] >= '0' && text.bytes[*offset] <= '9';
         ++*offset) {
        if (*size > SIZE_LIMIT) {
            *size = 0;
            *offset = text.length;
            return false;
        }
        *size = *size * 10 + (size_t)(text.bytes[*offset] - '0');
    }
    return *offset > start;
}

static void take_flags(formatter *state, format_directive *directive)
{
    for (;;) {
        if (take(state, '+'))
            directive->plus = true;
        else if (take(state, '-'))
            directive->minus = true;
        else if (take(state, '#'))
            directive->sharp = true;
        else if (take(state, ' '))
            directive->space = true;
        else if (take(state, '0'))
            directive->zero = true;
        else
            return;
    }
}

static void take_index(formatter *state)
{
    state->after_index = false;
    if (!take(state, '['))
        return;
    state->reordered = true;
    budget_tick((state->format.length - state->offset) / 16);
    size_t close = text_find(state->format, TEXT("]"), state->offset);
    size_t position = 0;
    if (close != TEXT_NOT_FOUND && state->format.length - state->offset > 1) {
        state->after_index = take_size(text_slice(state->format, 0, close), &state->offset, &position) &&
                             state->offset == close;
        state->offset = close + 1;
    }
    if (state->after_index && position >= 1 && position <= state->values.length)
        state->next_value = position - 1;
    else
        state->bad_index = true;
}

/* The value that a * stands for. */
static bool take_star_value(formatter *state, int64_t *size)
{
    state->after_index = false;
    if (state->next_value == state->values.length)
        return false;
    rego_value value = state->values.items[state->next_value++];
    return number_to_plain_integer(value, size) && *size >= -SIZE_LIMIT && *size <= SIZE_LIMIT;
}

static void take_width(formatter *state, format_directive *directive)
{
    take_index(state);
    int64_t width;
    if (!take(state, '*')) {
        state->bad_index |= take_size(state->format, &state->offset, &directive->width) && state->after_index;
    } else if (take_star_value(state, &width)) {
        directive->width = (size_t)(width < 0 ? -width : width);
        directive->minus |= width < 0;
    } else {
        buffer_append_string(&state->out, "%!(BADWIDTH)");
    }
}

static void take_precision(formatter *state, format_directive *directive)
{
    if (state->offset + 1 >= state->format.length || !take(state, '.'))
        return;
    state->bad_index |= state->after_index;
    take_index(state);
    int64_t precision;
    if (!take(state, '*')) {
        (void)take_size(state->format, &state->offset, &directive->precision);
        directive->has_precision = true;
    } else if (take_star_value(state, &precision) && precision >= 0) {
        directive->precision = (size_t)precision;
        directive->has_precision = true;
    } else {
        buffer_append_string(&state->out, "%!(BADPREC)");
    }
}

/* Starts just after a percent sign. */
static void write_directive(formatter *state)
{
    format_directive directive = {0};
    state->bad_index = false;
    take_flags(state, &directive);
    take_width(state, &directive);
    take_precision(state, &directive);
    if (!state->after_index)
        take_index(state);
    if (state->offset == state->format.length) {
        buffer_append_string(&state->out, "%!(NOVERB)");
        return;
    }
    directive.verb = utf8_next(state->format, &state->offset);
    if (directive.verb == '%') {
        buffer_append_byte(&state->out, '%');
    } else if (state->bad_index || state->next_value == state->values.length) {
        buffer_append_string(&state->out, "%!");
        utf8_append(&state->out, directive.verb);
        buffer_append_string(&state->out, state->bad_index ? "(BADINDEX)" : "(MISSING)");
    } else {
        go_format_write(&state->out, directive, state->values.items[state->next_value++]);
    }
}

/* Nearly every directive is a bare %v, %s or %d that writes its value just as Rego prints it. */
static bool write_bare_directive(formatter *state)
{
    if (state->next_value == state->values.length)
        return false;
    rego_value value = state->values.items[state->next_value];
    if (value.is_literal || !(take(state, 'v') || take(state, value.kind == VALUE_NUMBER ? 'd' : 's')))
        return false;
    state->next_value++;
    if (value.kind == VALUE_STRING)
        buffer_append(&state->out, value_text(value));
    else
        render_value(&state->out, value);
    return true;
}

static void write_unused_values(formatter *state)
{
    for (size_t i = state->next_value; i < state->values.length; i++) {
        buffer_append_string(&state->out, i == state->next_value ? "%!(EXTRA " : ", ");
        go_format_write(&state->out, (format_directive){.verb = 'T'}, state->values.items[i]);
        buffer_append_byte(&state->out, '=');
        go_format_write(&state->out, (format_directive){.verb = 'v'}, state->values.items[i]);
    }
    buffer_append_byte(&state->out, ')');
}

static rego_value builtin_sprintf(builtin_call *call, const rego_value *operands)
{
    rego_text format = value_text(operands[0]);
    formatter state = {.out = {.arena = call->arena}, .format = format, .values = operands[1]};
    (void)buffer_reserve(&state.out, format.length + (size_t)state.values.length * ROOM_PER_VALUE);
    while (state.offset < format.length) {
        const char *percent = memchr(format.bytes + state.offset, '%', format.length - state.offset);
        size_t end = percent ? (size_t)(percent - format.bytes) : format.length;
        buffer_append(&state.out, text_slice(format, state.offset, end));
        state.offset = end + 1;
        if (percent && !write_bare_directive(&state))
            write_directive(&state);
    }
    if (!state.reordered && state.next_value < state.values.length)
        write_unused_values(&state);
    budget_tick(state.out.length / 16);
    return value_string(buffer_text(&state.out));
}

static const rego_builtin rows[] = {
    {"sprintf", 2, {T_STRING, T_ARRAY}, T_STRING, BUILTIN_FORMATS, builtin_sprintf, NULL},
};

const builtin_family sprintf_builtins = BUILTIN_FAMILY("Formatting", rows);
