#include "engine/trace/recorder.h"

enum { SHOWN_BYTES = 600, SHOWN_CALL_DEPTH = 4, SHOWN_KEYS = 12, INDENTATION_STEP = 2 };

/* Every turn of a loop may be the one that holds, so without a limit a long loop would cost memory. */
enum { MOST_SPARE_ATTEMPTS = 2000 };

static rule_attempt *find_attempt(stop_recorder *recorder, rule_attempts *attempts, rego_span head)
{
    VECTOR_EACH(attempt, attempts)
        if ((*attempt)->head.source == head.source && (*attempt)->head.start == head.start)
            return *attempt;
    rule_attempt *attempt = ARENA_NEW(recorder->arena, rule_attempt);
    attempt->head = head;
    VECTOR_PUSH(recorder->arena, attempts, attempt);
    VECTOR_PUSH(recorder->arena, &recorder->all, attempt);
    return attempt;
}

/* The expression that is running, unless it has already held and is now only looking for more ways to. */
static body_step *open_step(const stop_frame *frame)
{
    body_step *last = frame->steps.count ? &frame->steps.items[frame->steps.count - 1] : NULL;
    return last && !last->has_held ? last : NULL;
}

/* NULL if the call is not recorded. */
static rule_attempt *attempt_of_call(stop_recorder *recorder, const stop_frame *caller, rego_span head)
{
    body_step *step = open_step(caller);
    if (caller->recording) {
        size_t known_count = caller->attempt->called.count;
        rule_attempt *attempt = find_attempt(recorder, &caller->attempt->called, head);
        if (step && caller->attempt->called.count > known_count)
            VECTOR_PUSH(recorder->arena, &step->called, attempt);
        return attempt;
    }
    if (!step || caller->attempt->solution_count >= RECORDER_SOLUTIONS_KEPT ||
        ++recorder->spare_count > MOST_SPARE_ATTEMPTS)
        return NULL;
    return find_attempt(recorder, &step->called, head);
}

static void enter_rule(stop_recorder *recorder, const rego_event *event)
{
    size_t depth = size_max(event->call_depth, 1);
    while (recorder->frames.count <= depth)
        VECTOR_PUSH(recorder->arena, &recorder->frames, {0});
    stop_frame *frame = &recorder->frames.items[depth];
    *frame = (stop_frame){.attempt = depth == 1 ? find_attempt(recorder, &recorder->roots, event->span)
                                                : attempt_of_call(recorder, frame - 1, event->span),
                          .scope = frame->scope,
                          .steps = frame->steps};
    frame->scope.count = frame->steps.count = 0;
}

static void bind(rego_arena *arena, binding_vector *scope, const rego_binding *variables, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t place = 0;
        while (place < scope->count && !text_equal(scope->items[place].name, variables[i].name))
            place++;
        if (place == scope->count)
            VECTOR_PUSH(arena, scope, variables[i]);
        scope->items[place] = variables[i];
    }
}

/* Reuses the point's storage, so that a long loop costs no memory. */
static void start_point(rego_arena *arena, stop_point *point, const stop_frame *frame,
                        const rego_event *event)
{
    *point = (stop_point){.span = event->span, .variables = point->variables, .scope = point->scope};
    point->variables.count = point->scope.count = 0;
    bind(arena, &point->variables, event->variables, event->variable_count);
    bind(arena, &point->scope, frame->scope.items, frame->scope.count);
    bind(arena, &point->scope, event->variables, event->variable_count);
}

static bool is_within(rego_span inner, rego_span outer)
{
    return inner.source == outer.source && inner.start >= outer.start && inner.end <= outer.end;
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
        /* A closure has bound nothing yet, so these are the body's, and may be mentioned nowhere else. */
        if (event->nesting == 1 && event->position == 1) {
            bind(arena, &frame->scope, event->variables, event->variable_count);
            if (frame->recording && is_within(event->span, attempt->furthest.span))
                bind(arena, &attempt->furthest.scope, event->variables, event->variable_count);
        }
        if (frame->recording && event->nesting == 1 && is_every(attempt->furthest.span)) {
            start_point(arena, &attempt->inner, frame, event);
            attempt->called.count = 0;
        }
        return;
    }
    while (frame->steps.count && frame->steps.items[frame->steps.count - 1].position >= event->position)
        frame->steps.count--;
    VECTOR_PUSH(arena, &frame->steps, {.span = event->span, .position = event->position});
    bool wants_first_failure = recorder->first_failure && event->call_depth == 1;
    frame->recording = !attempt->furthest.span.source ||
                       (wants_first_failure ? attempt->furthest.held : event->position > attempt->position);
    attempt->arrivals = frame->recording ? 1 : attempt->arrivals + (event->position == attempt->position);
    if (!frame->recording)
        return;
    start_point(arena, &attempt->furthest, frame, event);
    attempt->position = event->position;
    attempt->inner.span = (rego_span){0};
    attempt->called.count = 0;
}

/* Events from outside the furthest expression come from an earlier one, which has moved on to its next
 * turn. */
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

/* An expression that holds a second time has moved on, and what it called the first time is beside the
 * point. */
static void note_step_held(stop_frame *frame, rego_span span)
{
    while (frame->steps.count && frame->steps.items[frame->steps.count - 1].span.start != span.start)
        frame->steps.count--;
    if (!frame->steps.count)
        return;
    body_step *step = &frame->steps.items[frame->steps.count - 1];
    if (step->has_held)
        step->called = (rule_attempts){0};
    step->has_held = true;
}

static void note_solution(rego_arena *arena, const stop_frame *frame, rego_value value)
{
    rule_attempt *attempt = frame->attempt;
    attempt->held = true;
    if (++attempt->solution_count > RECORDER_SOLUTIONS_KEPT)
        return;
    rule_solution solution = {.value = value};
    bind(arena, &solution.scope, frame->scope.items, frame->scope.count);
    VECTOR_EACH(step, &frame->steps)
        if (step->called.count)
            VECTOR_PUSH(arena, &solution.steps, *step);
    VECTOR_PUSH(arena, &attempt->solutions, solution);
}

void recorder_observe(const rego_event *event, void *context)
{
    stop_recorder *recorder = context;
    if (event->kind == REGO_EVENT_RULE) {
        enter_rule(recorder, event);
        return;
    }
    if (event->call_depth >= recorder->frames.count || !recorder->frames.items[event->call_depth].attempt)
        return;
    stop_frame *frame = &recorder->frames.items[event->call_depth];
    if (event->kind == REGO_EVENT_EXPRESSION_HELD && !event->nesting) {
        bind(recorder->arena, &frame->scope, event->variables, event->variable_count);
        note_step_held(frame, event->span);
    }
    if (event->kind == REGO_EVENT_RULE_HELD)
        note_solution(recorder->arena, frame, event->value);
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

void recorder_write_value(rego_buffer *out, rego_value value, size_t most_bytes)
{
    size_t start = out->length;
    render_value(out, value);
    rego_text text = text_slice(buffer_text(out), start, out->length);
    if (text.length <= most_bytes)
        return;
    out->length = start + utf8_truncate(text, most_bytes).length;
    buffer_append_string(out, " ...");
}

void recorder_write_code(rego_buffer *out, rego_span span)
{
    rego_text text = span_text(span);
    size_t line_end = text_find(text, TEXT("\n"), 0);
    rego_text line = text_slice(text, 0, size_min(line_end, text.length));
    line.length -= text_ends_with(line, TEXT("\r"));
    write_shortened(out, line);
    buffer_append_string(out, line_end == TEXT_NOT_FOUND ? "" : " ...");
}

void recorder_write_keys(rego_buffer *out, rego_value object)
{
    for (size_t i = 0; i < size_min(object.length, SHOWN_KEYS); i++) {
        buffer_append_string(out, i ? ", " : ", only ");
        recorder_write_value(out, value_key_at(object, i), SHOWN_BYTES);
    }
    buffer_append_string(out, object.length > SHOWN_KEYS ? " ..." : "");
}

static void write_source(rego_buffer *out, rego_span span, size_t indentation)
{
    rego_location location = span_location(span);
    buffer_repeat(out, ' ', indentation);
    buffer_append_printable(out, text_of(location.file ? location.file : "query"));
    buffer_format(out, ":%u: ", location.line);
    recorder_write_code(out, span);
    buffer_append_byte(out, '\n');
}

void recorder_write_missing_key(rego_buffer *out, const stop_point *point)
{
    rego_value collection = point->missing_from;
    write_shortened(out, span_text(point->missing_span));
    buffer_append_string(out, " is undefined: there is no ");
    recorder_write_value(out, point->missing_key, SHOWN_BYTES);
    if (collection.kind != VALUE_OBJECT || !collection.length) {
        buffer_append_string(out, " in ");
        recorder_write_value(out, collection, SHOWN_BYTES);
    } else {
        recorder_write_keys(out, collection);
    }
}

static void write_point(rego_buffer *out, const stop_point *point, size_t indentation)
{
    write_source(out, point->span, indentation);
    indentation += INDENTATION_STEP;
    VECTOR_EACH(variable, &point->variables) {
        buffer_repeat(out, ' ', indentation);
        buffer_format(out, "%.*s = ", TEXT_ARGUMENTS(variable->name));
        recorder_write_value(out, variable->value, SHOWN_BYTES);
        buffer_append_byte(out, '\n');
    }
    if (point->missing_span.source) {
        buffer_repeat(out, ' ', indentation);
        recorder_write_missing_key(out, point);
        buffer_append_byte(out, '\n');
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

void recorder_write(rego_buffer *out, const rule_attempts *attempts, size_t indentation)
{
    write_attempts(out, attempts, indentation, 1);
}
