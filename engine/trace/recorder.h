/* engine/trace/recorder.h: where each rule stopped, and with which values.
 *
 * An observer of a program that was compiled with `trace`. For each definition that was tried it keeps the
 * furthest expression that was reached, and under it the definitions that this expression tried in turn.
 * What it records borrows from the evaluation's result, and belongs to the evaluating thread. */
#ifndef ENGINE_TRACE_RECORDER_H
#define ENGINE_TRACE_RECORDER_H
#include "rego/rego.h"

typedef VECTOR(rego_binding) binding_vector;

/* The first time that an expression was reached. */
typedef struct {
    rego_span span; /* No source if none was. */
    bool held;
    binding_vector variables; /* Those that it mentions. */
    binding_vector scope;     /* Those of the expressions before it, too. */

    rego_span missing_span; /* If it has a source, the reference there found no `missing_key`. */
    rego_value missing_key;
    rego_value missing_from;
    rego_text builtin_error; /* May be empty. */
} stop_point;

typedef struct rule_attempt rule_attempt;
typedef VECTOR(rule_attempt *) rule_attempts;

/* One run of one of a body's expressions, and the definitions that it tried. */
typedef struct {
    rego_span span;
    unsigned position;
    bool has_held;
    rule_attempts called;
} body_step;

typedef VECTOR(body_step) step_vector;

/* One way in which a body held. */
typedef struct {
    rego_value value;
    binding_vector scope;
    step_vector steps; /* Those that called something. Some may be left out. */
} rule_solution;

enum { RECORDER_SOLUTIONS_KEPT = 3 };

/* All the tries of one definition, or of one `else` branch, by one expression. */
struct rule_attempt {
    rego_span head;
    bool held; /* At least once. If not, `furthest` is why. */
    stop_point furthest;
    stop_point inner; /* If `furthest` is an `every`, the expression of its body that came last. */
    rule_attempts called;
    unsigned position;
    size_t arrivals; /* How often `furthest` was reached. */

    VECTOR(rule_solution) solutions; /* The first few. */
    size_t solution_count;
};

typedef struct {
    rule_attempt *attempt;
    bool recording; /* Its furthest expression is running for the first time. */
    binding_vector scope;
    step_vector steps; /* The way to the expression that is running. */
} stop_frame;

/* Start with `{.arena = arena}`, for one evaluation. */
typedef struct {
    rego_arena *arena;

    /* Of the roots, keep the first expression that fails: for rules that should hold at every try. */
    bool first_failure;

    rule_attempts roots;       /* The definitions of the entry's document. */
    rule_attempts all;         /* A rule is evaluated once, so later expressions that read it call nothing. */
    VECTOR(stop_frame) frames; /* By depth of call. */
    size_t spare_count;        /* The attempts that were recorded only in case their caller's body holds. */
} stop_recorder;

/* A rego_observer whose context is a stop_recorder. */
void recorder_observe(const rego_event *event, void *recorder);

/* For people: each of these attempts that never held, with its expression, its values, and the attempts
 * that it failed by. Values are written whole before they are cut short, so run it under a budget. */
void recorder_write(rego_buffer *out, const rule_attempts *attempts, size_t indentation);

/* Its parts, for others who explain. None ends in a newline, and what is long is cut short. */
void recorder_write_value(rego_buffer *out, rego_value value, size_t most_bytes);
void recorder_write_code(rego_buffer *out, rego_span span);    /* As far as the end of its first line. */
void recorder_write_keys(rego_buffer *out, rego_value object); /* `, only "a", "b"` */
void recorder_write_missing_key(rego_buffer *out, const stop_point *point);
#endif
