#include "engine/author/stops.h"

enum { SHOWN_BYTES = 600, SHOWN_CALL_DEPTH = 4, SHOWN_KEYS = 12, INDENTATION_STEP = 2 };

static rule_attempt *find_attempt(rego_arena *arena, rule_attempts *attempts, rego_span head)
{
    VECTOR_EACH(attempt, attempts)
        if ((*attempt)->head.source == head.source && (*attempt)->head.start == head.start)
            return *attempt;
    rule_attempt *attempt = ARENA_NEW(arena, rule_attempt);
    attempt->head = head;
    VECTOR_PUSH(arena, attempts, attempt);
    return attempt;
}

static void enter_rule(stop_recorder *recorder, const rego_event *event)
{
    size_t depth = size_max(event->call_depth, 1);
    while (recorder->frames.count <= depth)
        VECTOR_PUSH(recorder->arena, &recorder->frames, {0});
    const stop_frame *caller = &recorder->frames.items[depth - 1];
    rule_attempts *siblings = depth == 1          ? &recorder->roots
                              : caller->recording ? &caller->attempt->called
                                                  : NULL;
    recorder->frames.items[depth] =
        (stop_frame){.attempt = siblings ? find_attempt(recorder->arena, siblings, event->span) : NULL};
}

/* Reuses the point's storage, so that a long loop costs no memory. */
static void start_point(rego_arena *arena, stop_point *point, const rego_event *event)
{
    *point = (stop_point){.span = event->span, .variables = point->variables};
    point->variables.count = 0;
    for (size_t i = 0; i < event->variable_count; i++)
        VECTOR_PUSH(arena, &point->variables, event->variables[i]);
}

static bool is_every(rego_span expression)
{
    return text_starts_with(span_text(expression), TEXT("every "));
}

static void start_expression(const stop_recorder *recorder, stop_frame *frame, const rego_event *event)
{
    rego_arena *arena = recorder->arena;
    rule_attempt *attempt = frame->attempt;
    if (event->nesting) {
        if (frame->recording && event->nesting == 1 && is_every(attempt->furthest.span)) {
            start_point(arena, &attempt->inner, event);
            attempt->called.count = 0;
        }
        return;
    }
    bool wants_first_failure = recorder->first_failure && event->call_depth == 1;
    frame->recording = !attempt->furthest.span.source ||
                       (wants_first_failure ? attempt->furthest.held : event->position > attempt->position);
    if (!frame->recording)
        return;
    start_point(arena, &attempt->furthest, event);
    attempt->position = event->position;
    attempt->inner.span = (rego_span){0};
    attempt->called.count = 0;
}

static bool is_within(rego_span inner, rego_span outer)
{
    return inner.source == outer.source && inner.start >= outer.start && inner.end <= outer.end;
}

/* Events from outside the furthest expression come from an earlier one, which has moved on to its next turn.
 */
static void note_detail(rule_attempt *attempt, const rego_event *event)
{
    if (!is_within(event->span, attempt->furthest.span))
        return;
    stop_point *point = is_within(event->span, attempt->inner.span) ? &attempt->inner : &attempt->furthest;
    if (event->kind == REGO_EVENT_EXPRESSION_HELD) {
        attempt->furthest.held |= event->nesting == 0;
        attempt->inner.held |= event->nesting == 1 && point == &attempt->inner;
    } else if (event->kind == REGO_EVENT_BUILTIN_ERROR) {
        point->builtin_error = event->text;
    } else if (event->kind == REGO_EVENT_MISSING_KEY) {
        point->missing_span = event->span;
        point->missing_key = event->key;
        point->missing_from = event->value;
    }
}

void stops_observe(const rego_event *event, void *context)
{
    stop_recorder *recorder = context;
    if (event->kind == REGO_EVENT_RULE) {
        enter_rule(recorder, event);
        return;
    }
    if (event->call_depth >= recorder->frames.count || !recorder->frames.items[event->call_depth].attempt)
        return;
    stop_frame *frame = &recorder->frames.items[event->call_depth];
    if (event->kind == REGO_EVENT_RULE_HELD)
        frame->attempt->held = true;
    else if (event->kind == REGO_EVENT_EXPRESSION)
        start_expression(recorder, frame, event);
    else if (frame->recording)
        note_detail(frame->attempt, event);
}

static void write_shortened(rego_buffer *out, rego_text text)
{
    rego_text shown = utf8_truncate(text, SHOWN_BYTES);
    buffer_append_printable(out, shown);
    buffer_append_string(out, shown.length < text.length ? " ..." : "");
}

static void write_value(rego_buffer *out, rego_value value)
{
    size_t start = out->length;
    render_value(out, value);
    rego_text text = text_slice(buffer_text(out), start, out->length);
    if (text.length <= SHOWN_BYTES)
        return;
    out->length = start + utf8_truncate(text, SHOWN_BYTES).length;
    buffer_append_string(out, " ...");
}

/* "file:line: text", as far as the end of that line. */
static void write_source(rego_buffer *out, rego_span span, size_t indentation)
{
    rego_location location = span_location(span);
    buffer_repeat(out, ' ', indentation);
    buffer_append_printable(out, text_of(location.file ? location.file : "query"));
    buffer_format(out, ":%u: ", location.line);
    rego_text text = span_text(span);
    size_t line_end = text_find(text, TEXT("\n"), 0);
    rego_text line = text_slice(text, 0, size_min(line_end, text.length));
    line.length -= text_ends_with(line, TEXT("\r"));
    write_shortened(out, line);
    buffer_append_string(out, line_end == TEXT_NOT_FOUND ? "\n" : " ...\n");
}

static void write_missing_key(rego_buffer *out, const stop_point *point)
{
    rego_value collection = point->missing_from;
    write_shortened(out, span_text(point->missing_span));
    buffer_append_string(out, " is undefined: there is no ");
    write_value(out, point->missing_key);
    if (collection.kind != VALUE_OBJECT || !collection.length) {
        buffer_append_string(out, " in ");
        write_value(out, collection);
    } else {
        for (size_t i = 0; i < size_min(collection.length, SHOWN_KEYS); i++) {
            buffer_append_string(out, i ? ", " : ", only ");
            write_value(out, value_key_at(collection, i));
        }
        buffer_append_string(out, collection.length > SHOWN_KEYS ? " ..." : "");
    }
    buffer_append_byte(out, '\n');
}

static void write_point(rego_buffer *out, const stop_point *point, size_t indentation)
{
    write_source(out, point->span, indentation);
    indentation += INDENTATION_STEP;
    VECTOR_EACH(variable, &point->variables) {
        buffer_repeat(out, ' ', indentation);
        buffer_format(out, "%.*s = ", TEXT_ARGUMENTS(variable->name));
        write_value(out, variable->value);
        buffer_append_byte(out, '\n');
    }
    if (point->missing_span.source) {
        buffer_repeat(out, ' ', indentation);
        write_missing_key(out, point);
    }
    if (point->builtin_error.length) {
        buffer_repeat(out, ' ', indentation);
        write_shortened(out, point->builtin_error);
        buffer_append_byte(out, '\n');
    }
}

/* A `default` or a last `else` has no body, and holds only because the others did not. */
static bool any_body_held(const rule_attempts *attempts)
{
    VECTOR_EACH(attempt, attempts)
        if ((*attempt)->held && (*attempt)->furthest.span.source)
            return true;
    return false;
}

static void write_attempts(rego_buffer *out, const rule_attempts *attempts, size_t indentation, size_t depth)
{
    VECTOR_EACH(each, attempts) {
        const rule_attempt *attempt = *each;
        if (attempt->held)
            continue;
        budget_tick(1);
        if (!attempt->furthest.span.source || attempt->furthest.held) {
            write_source(out, attempt->head, indentation);
            buffer_repeat(out, ' ', indentation + INDENTATION_STEP);
            buffer_append_string(out, attempt->furthest.held ? "its body held, but its value is undefined\n"
                                                             : "its head does not match, or is undefined\n");
            continue;
        }
        size_t inside = indentation + INDENTATION_STEP;
        write_point(out, &attempt->furthest, indentation);
        if (attempt->inner.span.source && !attempt->inner.held) {
            write_point(out, &attempt->inner, inside);
            inside += INDENTATION_STEP;
        }
        /* Where one definition held, the others are alternatives that were never meant to. */
        if (depth < SHOWN_CALL_DEPTH && !any_body_held(&attempt->called))
            write_attempts(out, &attempt->called, inside, depth + 1);
    }
}

void stops_write(rego_buffer *out, const rule_attempts *attempts, size_t indentation)
{
    write_attempts(out, attempts, indentation, 1);
}
