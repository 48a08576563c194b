#include "engine/author/filled_in.h"

#include "engine/object/secret.h"
#include "engine/trace/recorder.h"

enum { SHOWN_BYTES = 200, MOST_LINES = 200 };

typedef struct {
    rego_buffer lines;
    rego_buffer path;
    size_t count;
} comparison;

static void write_change(comparison *state, rego_value written, rego_value sent)
{
    rego_buffer *out = &state->lines;
    if (++state->count > MOST_LINES)
        return;
    buffer_append_string(out, "    ");
    buffer_append_printable(out, utf8_truncate(buffer_text(&state->path), SHOWN_BYTES));
    buffer_append_string(out, value_is_defined(sent) ? " = " : " is dropped");
    if (value_is_defined(sent))
        recorder_write_value(out, sent, SHOWN_BYTES);
    if (value_is_defined(written)) {
        buffer_append_string(out, " (written as ");
        recorder_write_value(out, written, SHOWN_BYTES);
        buffer_append_byte(out, ')');
    }
    buffer_append_byte(out, '\n');
}

static void compare(comparison *state, rego_value written, rego_value sent);

static void compare_at(comparison *state, rego_value written, rego_value sent, rego_value key)
{
    size_t length = state->path.length;
    if (key.kind == VALUE_STRING)
        buffer_format(&state->path, "%s%.*s", length ? "." : "", TEXT_ARGUMENTS(value_text(key)));
    else
        buffer_format(&state->path, "[%zu]", (size_t)key.integer);
    compare(state, value_get(written, key), value_get(sent, key));
    state->path.length = length;
}

static void compare(comparison *state, rego_value written, rego_value sent)
{
    if (written.kind != sent.kind || !value_is_collection(sent)) {
        if (written.kind != sent.kind || !value_equal(written, sent))
            write_change(state, written, sent);
        return;
    }
    for (size_t i = 0; i < sent.length; i++)
        compare_at(state, written, sent, value_key_at(sent, i));
    for (size_t i = 0; i < written.length; i++)
        if (!value_is_defined(value_get(sent, value_key_at(written, i))))
            compare_at(state, written, sent, value_key_at(written, i));
}

void filled_in_write(rego_buffer *out, const review_subject *subject, bool show_secrets)
{
    rego_arena *arena = out->arena;
    comparison state = {.lines.arena = arena, .path.arena = arena};
    compare(&state, show_secrets ? subject->manifest : secret_hide(arena, subject->type, subject->manifest),
            show_secrets ? subject->object : secret_hide(arena, subject->type, subject->object));
    if (state.count)
        buffer_format(out, "  filled in, as an API server would:\n%s", buffer_string(&state.lines));
    if (state.count > MOST_LINES)
        buffer_format(out, "    ... and %zu more\n", state.count - MOST_LINES);
}
