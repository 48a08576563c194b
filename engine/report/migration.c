#include "engine/report/migration.h"

#include "engine/report/report.h"
#include "rego/library/ascii.h"

enum { LINE_WIDTH = 100, HARMLESS_SHOWN = 8 };

static const struct {
    const char *name, *heading;
    text_ink ink;
} fates[FATE_COUNT] = {[FATE_KEPT] = {"kept", "Carries over", INK_GREEN},
                       [FATE_IRRELEVANT] = {"irrelevant", "Has no bearing", INK_DIM},
                       [FATE_UNCHECKED] = {"unchecked", "Could not be checked", INK_YELLOW},
                       [FATE_DIFFERS] = {"differs", "Will differ", INK_YELLOW},
                       [FATE_LOST] = {"lost", "Would be lost", INK_RED},
                       [FATE_BLOCKS] = {"blocks", "Refuses the install", INK_RED}};

static const char *const topic_names[] = {"settings", "requests", "policies", "audit", "install"};

/* The items that have one text. */
typedef struct {
    const migration_item *first;
    VECTOR(const char *) subjects;
} item_group;

static void write_wrapped(rego_buffer *out, rego_text rest)
{
    while (rest.length) {
        size_t space =
            rest.length > LINE_WIDTH ? ascii_find_last(text_slice(rest, 0, LINE_WIDTH), ' ') : TEXT_NOT_FOUND;
        rego_text line = ascii_take(&rest, space == TEXT_NOT_FOUND ? rest.length : space);
        style_append_line(out, "      %.*s", TEXT_ARGUMENTS(line));
        ascii_take(&rest, 1);
    }
}

static void write_group(rego_buffer *out, const item_group *group, bool colour)
{
    const migration_item *item = group->first;
    size_t count = group->subjects.count, column = LINE_WIDTH;
    size_t shown =
        item->fate == FATE_KEPT && item->topic != TOPIC_SETTINGS ? size_min(count, HARMLESS_SHOWN) : count;
    for (size_t i = 0; i < shown; i++) {
        rego_text subject = text_of(group->subjects.items[i]);
        bool wraps = column + subject.length >= LINE_WIDTH;
        buffer_append_string(out, !i ? "  " : wraps ? ",\n  " : ", ");
        style_append(out, colour, fates[item->fate].ink, subject);
        column = (wraps ? 0 : column) + subject.length + 2;
    }
    if (shown < count)
        buffer_format(out, " and %zu more", count - shown);
    if (count == 1 && column + strlen(item->text) < LINE_WIDTH && !strchr(item->text, '\n')) {
        style_append_line(out, ": %s", item->text);
        return;
    }
    buffer_append_byte(out, '\n');
    for (rego_text rest = text_of(item->text); rest.length;)
        write_wrapped(out, ascii_cut(&rest, '\n'));
}

static void write_fate(rego_buffer *out, const migration_report *report, migration_fate fate, bool colour)
{
    rego_arena *arena = out->arena;
    rego_table by_text = {.arena = arena};
    VECTOR(item_group *) groups = {0};
    VECTOR_EACH(item, &report->items) {
        if (item->fate != fate)
            continue;
        void **slot = table_slot(&by_text, text_of(item->text));
        if (!*slot) {
            *slot = arena_copy(arena, &(item_group){.first = item}, 1, sizeof(item_group));
            VECTOR_PUSH(arena, &groups, *slot);
        }
        VECTOR_PUSH(arena, &((item_group *)*slot)->subjects, item->subject);
    }
    if (groups.count)
        style_append_heading(out, colour, fates[fate].heading);
    VECTOR_EACH(group, &groups)
        write_group(out, *group, colour);
}

void migration_write_text(rego_buffer *out, const migration_report *report, migration_fate least, bool colour)
{
    for (migration_fate fate = least; fate < FATE_COUNT; fate++)
        write_fate(out, report, fate, colour);
}

void migration_write_summary(rego_buffer *out, const migration_report *report)
{
    if (!report->engine)
        return;
    const size_t *counts = report->counts;
    buffer_format(out, "%sfrom %s in %s: %zu kept, %zu different, %zu lost",
                  report->gaps.count ? "incomplete: " : "", former_engine_name(report->engine), report->home,
                  counts[FATE_KEPT], counts[FATE_DIFFERS], counts[FATE_LOST]);
    if (counts[FATE_UNCHECKED])
        buffer_format(out, ", %zu unchecked", counts[FATE_UNCHECKED]);
    if (report->totals.count) {
        buffer_append_string(out, "; audited ");
        style_append_count(out, report->audited_count, "object");
    }
    if (counts[FATE_BLOCKS])
        buffer_append_string(out, "; the install would be refused");
    buffer_append_byte(out, '\n');
}

static void compose_total(cJSON *item, const audit_total *total)
{
    compose_string(item, "policy", total->policy);
    compose_integer(item, "ours", total->ours);
    if (total->theirs >= 0)
        compose_integer(item, "theirs", total->theirs);
    if (total->audited_at.length)
        compose_text(item, "auditTimestamp", total->audited_at);
    if (total->obstacle)
        compose_string(item, "notCompared", total->obstacle);
    cJSON *causes = compose_array(item, "causes");
    VECTOR_EACH(each, &total->causes) {
        cJSON *cause = compose_object(causes, NULL);
        compose_string(cause, "code", each->code);
        compose_integer(cause, "difference", each->difference);
        compose_string(cause, "message", each->text);
    }
}

void migration_write_json(rego_buffer *out, const migration_report *report)
{
    cJSON *root = compose_document(out->arena);
    compose_boolean(root, "complete", !report->gaps.count);
    if (report->engine) {
        compose_string(root, "from", former_engine_name(report->engine));
        compose_string(root, "namespace", report->home);
    }
    cJSON *items = compose_array(root, "items");
    VECTOR_EACH(each, &report->items) {
        cJSON *item = compose_object(items, NULL);
        compose_string(item, "topic", topic_names[each->topic]);
        compose_string(item, "fate", fates[each->fate].name);
        compose_string(item, "subject", each->subject);
        compose_string(item, "message", each->text);
    }
    cJSON *totals = compose_array(root, "audit");
    VECTOR_EACH(total, &report->totals)
        compose_total(compose_object(totals, NULL), total);
    if (!report->gaps.count)
        compose_value(root, "values", report->values);
    compose_gaps(root, &report->gaps);
    compose_write_json(out, root, (json_style){.indent = "  "});
    buffer_append_byte(out, '\n');
}

void migration_write_values(rego_buffer *out, const migration_report *report)
{
    if (!report || report->gaps.count) {
        buffer_append_string(out,
                             "# The chart refuses this key, so that a pipe cannot install its defaults.\n"
                             "portcullisMigrateFailed: true\n");
        return;
    }
    buffer_format(out, "# Values that keep the behaviour of this cluster's %s, from `portcullis migrate`.\n",
                  former_engine_name(report->engine));
    yaml_write(out, report->values, YAML_AS_KUBECTL);
}

void migration_write_manifest(rego_buffer *out, rego_value manifest)
{
    buffer_append_string(out, "---\n");
    yaml_write(out, manifest, YAML_AS_KUBECTL);
}
