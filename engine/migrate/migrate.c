#include "engine/migrate/migrate_private.h"

enum { NAMES_SHOWN = 3 };

void migration_say(migration *move, migration_fate fate, const char *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_format_list(move->arena, format, arguments);
    va_end(arguments);
    void **slot = table_slot(&move->said, text_of(arena_format(move->arena, "%s\n%s", subject, text)));
    if (*slot)
        return;
    *slot = move;
    VECTOR_PUSH(move->arena, &move->report.items, {move->topic, fate, subject, text});
    move->report.counts[fate]++;
}

void migration_add_gap(migration *move, const char *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *cause = arena_format_list(move->arena, format, arguments);
    va_end(arguments);
    VECTOR_EACH(gap, &move->report.gaps)
        if (!strcmp(gap->subject, subject) && !strcmp(gap->cause, cause))
            return;
    VECTOR_PUSH(move->arena, &move->report.gaps, {subject, cause});
}

void migration_set(migration *move, const char *path, rego_value value)
{
    move->report.values = object_with(move->arena, move->report.values, path, value);
}

void migration_append(migration *move, const char *path, rego_value item)
{
    rego_value list = migration_value(move, path);
    size_t count = value_count(list);
    for (size_t i = 0; i < count; i++)
        if (value_equal(list.items[i], item))
            return;
    rego_value *items = ARENA_ARRAY(move->arena, rego_value, count + 1);
    for (size_t i = 0; i < count; i++)
        items[i] = list.items[i];
    items[count] = item;
    migration_set(move, path, value_array(items, count + 1));
}

const char *name_some(rego_arena *arena, const text_vector *names)
{
    rego_buffer out = {.arena = arena};
    for (size_t i = 0; i < size_min(names->count, NAMES_SHOWN); i++)
        buffer_format(&out, "%s%.*s", i ? ", " : "", TEXT_ARGUMENTS(names->items[i]));
    if (names->count > NAMES_SHOWN)
        buffer_format(&out, " and %zu more", names->count - NAMES_SHOWN);
    return buffer_string(&out);
}

static void carry_settings(migration *move)
{
    move->topic = TOPIC_SETTINGS;
    if (move->report.engine == FORMER_KYVERNO) {
        kyverno_carry(move);
        return;
    }
    gatekeeper_flags_carry(move);
    placement_carry(move);
    export_carry(move);
    move->topic = TOPIC_REQUESTS;
    registration_carry(move);
}

static void try_on_objects(migration *move)
{
    const migration_options *options = move->options;
    audit_source *source = source_open(
        move->arena, &(source_options){.client = options->client, .providers = options->providers});
    move->topic = TOPIC_AUDIT;
    totals_compare(move, source);
    move->topic = TOPIC_INSTALL;
    install_review(move, source);
    gap_vector gaps = source_gaps(source);
    VECTOR_EACH(gap, &gaps)
        migration_add_gap(move, gap->subject, "%s", gap->cause);
}

migration_report migration_assess(rego_arena *arena, const migration_options *options)
{
    migration move = {
        .arena = arena, .options = options, .report.values = value_empty(VALUE_OBJECT), .said.arena = arena};
    if (!survey_policies(&move) || !survey_processes(&move))
        return move.report;
    bool has_all_policies = !move.report.gaps.count;
    carry_settings(&move);
    selector_check_size(&move, "webhook");
    selector_check_size(&move, "mutation");
    /* A constraint would seem to have lost a template that is only out of sight. */
    if (!has_all_policies)
        return move.report;
    move.topic = TOPIC_POLICIES;
    policies_assess(&move);
    generated_assess(&move);
    move.topic = TOPIC_REQUESTS;
    requests_assess(&move);
    if (!options->only_values)
        try_on_objects(&move);
    return move.report;
}
