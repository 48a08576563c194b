#include "engine/author/explain_idle.h"

#include "engine/console/style.h"

#include <stdlib.h>

enum { SHOWN_BYTES = 120, DEEPEST_LEVEL = 3, STEP = 2 };

/* A pattern's keys may be filled in from each object, and then no two stops need be alike. */
enum { MOST_STOPS = 1000 };

typedef VECTOR(struct stop_count) stop_vector;

/* The furthest expression that a `violation` rule reached, or what another language gives for that. */
typedef struct stop_count {
    rego_span span;
    rego_text words; /* If the span has no source. */
    size_t count;
    size_t last_object;    /* An object that stops here in several of its items counts once. */
    rego_text missing_key; /* If it is not empty, that was missing each time. */
    stop_vector inner;     /* Where the definitions that the expression needed stopped in their turn. */
} stop_count;

typedef struct {
    size_t passed_count;
    bool has_other; /* It fired or failed, or an exemption kept it from firing. */
    stop_vector stops;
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

/* Returns the stop that has it, or NULL if there are too many. */
static stop_count *add_stop(rego_arena *arena, stop_vector *stops, stop_count stop)
{
    VECTOR_EACH(known, stops) {
        if (!is_same_span(known->span, stop.span) || !text_equal(known->words, stop.words))
            continue;
        known->count += stop.last_object && stop.last_object == known->last_object ? 0 : stop.count;
        known->last_object = stop.last_object;
        if (!text_equal(known->missing_key, stop.missing_key))
            known->missing_key = TEXT("");
        return known;
    }
    if (stops->count == MOST_STOPS)
        return NULL;
    VECTOR_PUSH(arena, stops,
                {stop.span, text_copy(arena, stop.words), stop.count, stop.last_object,
                 .missing_key = text_copy(arena, stop.missing_key)});
    return &stops->items[stops->count - 1];
}

/* A key that was computed may be an object's own text, so only one that the line spells out is kept. */
static stop_count stop_of(const rule_attempt *attempt, size_t object)
{
    const stop_point *point = &attempt->furthest;
    rego_span span = point->span.source && !point->held ? point->span : attempt->head;
    bool is_missing = point->missing_span.source && !point->held && point->missing_key.kind == VALUE_STRING &&
                      text_find(span_text(span), value_text(point->missing_key), 0) != TEXT_NOT_FOUND;
    return (stop_count){span, TEXT(""), 1, object,
                        .missing_key = is_missing ? value_text(point->missing_key) : TEXT("")};
}

/* Where one of the definitions held, the others are not why the expression failed. */
static void add_attempt(rego_arena *arena, stop_vector *stops, const rule_attempt *attempt, size_t object,
                        size_t level)
{
    stop_count *stop = add_stop(arena, stops, stop_of(attempt, object));
    VECTOR_EACH(called, &attempt->called)
        if ((*called)->held)
            return;
    for (size_t i = 0; stop && level < DEEPEST_LEVEL && i < attempt->called.count; i++)
        add_attempt(arena, &stop->inner, attempt->called.items[i], object, level + 1);
}

static bool is_evaluated(const review_outcome *outcome)
{
    return outcome->kind != OUTCOME_NOT_MATCHED && outcome->kind != OUTCOME_SKIPPED;
}

void idle_tally_add(idle_tally *tally, const finished_review *review)
{
    VECTOR_EACH(outcome, &review->verdict->outcomes) {
        const transcript_entry *entry = transcript_find(review->transcript, outcome);
        if (!is_evaluated(outcome) && !(entry && entry->given_stops.count))
            continue;
        rule_tally *own = tally_of(tally, rule_key(&outcome->rule));
        size_t object = ++own->passed_count;
        own->has_other |= outcome->kind >= OUTCOME_VIOLATED;
        if (!entry || own->has_other)
            continue;
        VECTOR_EACH(root, &entry->stops.roots) {
            own->has_other |= (*root)->held;
            add_attempt(tally->arena, &own->stops, *root, object, 1);
        }
        VECTOR_EACH(stop, &entry->given_stops)
            (void)add_stop(tally->arena, &own->stops,
                           (stop_count){stop->span, stop->words, 1, object, .missing_key = stop->absent_key});
    }
}

static void merge_stops(rego_arena *arena, stop_vector *into, const stop_vector *more)
{
    VECTOR_EACH(each, more) {
        stop_count stop = *each;
        stop.last_object = 0;
        stop_count *own = add_stop(arena, into, stop);
        if (own)
            merge_stops(arena, &own->inner, &stop.inner);
    }
}

void idle_tally_merge(idle_tally *into, const idle_tally *other)
{
    TABLE_EACH(entry, other) {
        const rule_tally *more = entry->value;
        rule_tally *own = tally_of(into, entry->key);
        own->passed_count += more->passed_count;
        own->has_other |= more->has_other;
        merge_stops(into->arena, &own->stops, &more->stops);
    }
}

static int compare_stops(const void *left_item, const void *right_item)
{
    const stop_count *left = left_item, *right = right_item;
    const stop_count *sides[] = {left, right};
    uint64_t places[COUNT_OF(sides)];
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        rego_span span = sides[i]->span;
        places[i] = span.source ? (uint64_t)span_location(span).line << 32 | span.start : 0;
    }
    if (places[0] != places[1])
        return places[0] < places[1] ? -1 : 1;
    if (left->span.end != right->span.end)
        return left->span.end < right->span.end ? -1 : 1;
    return text_compare(left->words, right->words);
}

static void write_place(rego_buffer *out, const stop_count *stop)
{
    if (!stop->span.source) {
        buffer_append_printable(out, stop->words);
        return;
    }
    rego_location location = span_location(stop->span);
    buffer_append_printable(out, text_of(location.file ? location.file : "template"));
    buffer_format(out, ":%u: ", location.line);
    recorder_write_code(out, stop->span);
}

static void write_stops(rego_buffer *out, const stop_vector *stops, size_t total, size_t level)
{
    if (stops->count)
        qsort(stops->items, stops->count, sizeof(stop_count), compare_stops);
    VECTOR_EACH(stop, stops) {
        buffer_repeat(out, ' ', STEP * level);
        write_place(out, stop);
        buffer_format(out, "\n%*s%s%zu stopped here", (int)(STEP * (level + 1)), "",
                      stop->count == total ? "all " : "", stop->count);
        if (stop->missing_key.length) {
            buffer_append_string(out, ", for want of the key ");
            recorder_write_value(out, value_string(stop->missing_key), SHOWN_BYTES);
        }
        buffer_append_byte(out, '\n');
        write_stops(out, &stop->inner, total, level + 1);
    }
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
        write_stops(out, &own->stops, own->passed_count, 1);
        buffer_append_byte(out, '\n');
    }
}
