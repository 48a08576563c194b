#include "engine/author/explain_idle.h"

#include "engine/console/style.h"

#include <stdlib.h>

enum { SHOWN_BYTES = 120 };

/* An expression that was the furthest that a `violation` rule reached. */
typedef struct {
    rego_span span;
    size_t count;
    bool is_always_missing; /* Each time, `missing_key` was not there. */
    rego_value missing_key;
} stop_count;

typedef struct {
    size_t passed_count;
    bool has_other; /* It fired or failed, or an exemption kept it from firing. */
    VECTOR(stop_count) stops;
} rule_tally;

static rego_text rule_key(const policy_rule *const *rule)
{
    return (rego_text){(const char *)rule, sizeof(const policy_rule *)};
}

static rule_tally *tally_of(idle_tally *tally, rego_text key)
{
    void **slot = table_slot(tally, key);
    return *slot = *slot ? *slot : ARENA_NEW(tally->arena, rule_tally);
}

static bool is_same_span(rego_span left, rego_span right)
{
    return left.source == right.source && left.start == right.start && left.end == right.end;
}

static void add_stop(rego_arena *arena, rule_tally *tally, stop_count stop)
{
    VECTOR_EACH(known, &tally->stops) {
        if (!is_same_span(known->span, stop.span))
            continue;
        known->count += stop.count;
        known->is_always_missing &=
            stop.is_always_missing && value_equal(known->missing_key, stop.missing_key);
        return;
    }
    if (stop.is_always_missing)
        stop.missing_key = value_string(text_copy(arena, value_text(stop.missing_key)));
    VECTOR_PUSH(arena, &tally->stops, stop);
}

/* A key that was computed may be an object's own text, so only one that the line spells out is kept. */
static stop_count stop_of(const rule_attempt *attempt)
{
    const stop_point *point = &attempt->furthest;
    rego_span span = point->span.source && !point->held ? point->span : attempt->head;
    bool is_missing = point->missing_span.source && !point->held && point->missing_key.kind == VALUE_STRING &&
                      text_find(span_text(span), value_text(point->missing_key), 0) != TEXT_NOT_FOUND;
    return (stop_count){span, 1, is_missing, is_missing ? point->missing_key : value_undefined()};
}

void idle_tally_add(idle_tally *tally, const finished_review *review)
{
    VECTOR_EACH(outcome, &review->verdict->outcomes) {
        if (outcome->kind == OUTCOME_NOT_MATCHED || outcome->kind == OUTCOME_SKIPPED)
            continue;
        rule_tally *own = tally_of(tally, rule_key(&outcome->rule));
        own->has_other |= outcome->kind >= OUTCOME_VIOLATED;
        own->passed_count++;
    }
    VECTOR_EACH(entry, &review->transcript->entries) {
        rule_tally *own = table_get(tally, rule_key(&entry->outcome->rule));
        for (size_t i = 0; own && !own->has_other && i < entry->stops.roots.count; i++) {
            own->has_other |= entry->stops.roots.items[i]->held;
            add_stop(tally->arena, own, stop_of(entry->stops.roots.items[i]));
        }
    }
}

void idle_tally_merge(idle_tally *into, const idle_tally *other)
{
    TABLE_EACH(entry, other) {
        const rule_tally *more = entry->value;
        rule_tally *own = tally_of(into, entry->key);
        own->passed_count += more->passed_count;
        own->has_other |= more->has_other;
        VECTOR_EACH(stop, &more->stops)
            add_stop(into->arena, own, *stop);
    }
}

static int compare_stops(const void *left, const void *right)
{
    uint32_t first = ((const stop_count *)left)->span.start, second = ((const stop_count *)right)->span.start;
    return (first > second) - (first < second);
}

static void write_stop(rego_buffer *out, const stop_count *stop, size_t total)
{
    rego_location location = span_location(stop->span);
    buffer_append_string(out, "  ");
    buffer_append_printable(out, text_of(location.file ? location.file : "template"));
    buffer_format(out, ":%u: ", location.line);
    recorder_write_code(out, stop->span);
    buffer_format(out, "\n    %s%zu stopped here", stop->count == total ? "all " : "", stop->count);
    if (stop->is_always_missing) {
        buffer_append_string(out, ", for want of the key ");
        recorder_write_value(out, stop->missing_key, SHOWN_BYTES);
    }
    buffer_append_byte(out, '\n');
}

void idle_tally_write(rego_buffer *out, const idle_tally *tally, const policy_set *set,
                      const explain_options *options)
{
    VECTOR_EACH(rule, &set->parts.rules) {
        const rule_tally *own = table_get(tally, rule_key(rule));
        if (!own || own->has_other || own->passed_count < 2 || !explain_selects(options->rule, *rule))
            continue;
        style_append(out, options->colour, INK_BOLD,
                     text_of(arena_format(out->arena, "%s (%s) matched %zu objects, and never fired",
                                          (*rule)->name, (*rule)->kind, own->passed_count)));
        buffer_append_byte(out, '\n');
        if (own->stops.count)
            qsort(own->stops.items, own->stops.count, sizeof(stop_count), compare_stops);
        VECTOR_EACH(stop, &own->stops)
            write_stop(out, stop, own->passed_count);
        buffer_append_byte(out, '\n');
    }
}
