/* An audit for a terminal: what violates each constraint, and then the totals. Its wording may change. */
#include "engine/report/report.h"
#include "rego/runtime.h"

#include <stdlib.h>

enum { WORKLOADS_SHOWN = 10, MESSAGES_SHOWN = 3, NAMESPACES_SHOWN = 20, WIDEST_NAME = 72 };

static int compare_workloads(const report_object *left, const report_object *right)
{
    int order = text_compare(left->namespace_name, right->namespace_name);
    if (!order)
        order = text_compare(left->owner_kind, right->owner_kind);
    if (!order)
        order = text_compare(left->owner_name, right->owner_name);
    if (!order)
        order = left->owner_kind.length ? text_compare(left->kind, right->kind)
                                        : report_compare_objects(left, right);
    if (!order && left->file)
        order = strcmp(left->file, right->file);
    if (!order && !left->owner_kind.length)
        order = (left->order > right->order) - (left->order < right->order);
    return order;
}

static int compare_for_folding(const void *left_item, const void *right_item)
{
    const review_finding *left = left_item;
    const review_finding *right = right_item;
    int order = compare_workloads(left->object, right->object);
    return order ? order : text_compare(left->message, right->message);
}

static size_t count_objects(rego_arena *arena, const review_finding *findings, size_t count)
{
    rego_table seen = {.arena = arena};
    for (size_t i = 0; i < count; i++)
        table_slot(&seen,
                   (rego_text){(const char *)&findings[i].object->order, sizeof findings->object->order});
    return seen.count;
}

/* The findings are those of one object, or of all that one owner has of one kind. */
static void write_workload(report_output *out, rego_arena *arena, const review_finding *findings,
                           size_t count)
{
    rego_buffer *text = &out->buffer;
    const report_object *object = findings->object;
    report_object owner = {
        .kind = object->owner_kind, .namespace_name = object->namespace_name, .name = object->owner_name};
    buffer_format(text, "  %s", report_object_title(arena, owner.kind.length ? &owner : object));
    rego_buffer aside = {.arena = arena};
    if (owner.kind.length)
        style_append_count(&aside, count_objects(arena, findings, count),
                           text_to_string(arena, object->kind));
    if (object->file && owner.kind.length)
        buffer_format(&aside, " in %s", object->file);
    else if (object->file)
        buffer_format(&aside, "%s:%u", object->file, object->line);
    if (aside.length)
        style_append(text, out->colour, INK_DIM,
                     text_of(arena_format(arena, " (%s)", buffer_string(&aside))));
    buffer_append_byte(text, '\n');

    size_t messages = 0;
    for (size_t i = 0; i < count; i++) {
        if ((i && text_equal(findings[i].message, findings[i - 1].message)) ||
            (++messages > MESSAGES_SHOWN && !out->every_row))
            continue;
        buffer_append_string(text, "      ");
        buffer_append_printable(text, findings[i].message);
        buffer_append_byte(text, '\n');
    }
    if (messages > MESSAGES_SHOWN && !out->every_row)
        buffer_format(text, "      ... and %zu more\n", messages - MESSAGES_SHOWN);
}

static void write_action(report_output *out, unsigned actions)
{
    unsigned action = action_gravest(actions);
    const char *name = actions ? action_name(action) : "-";
    style_append(&out->buffer, out->colour, report_action_ink(action), text_of(name));
    buffer_repeat(&out->buffer, ' ', sizeof "dryrun" - strlen(name));
}

static void write_rule(report_output *out, rego_arena *arena, finding_vector *violations)
{
    rego_buffer *text = &out->buffer;
    unsigned actions = 0;
    VECTOR_EACH(violation, violations)
        actions |= violation->actions;
    write_action(out, actions);
    style_append(text, out->colour, INK_BOLD, text_of(report_rule_title(arena, violations->items->rule)));
    buffer_append_string(text, ": ");
    style_append_count(text, violations->count, "violation");
    buffer_append_byte(text, '\n');

    qsort(violations->items, violations->count, sizeof *violations->items, compare_for_folding);
    size_t workloads = 0;
    for (size_t first = 0, end = 0; first < violations->count; first = end) {
        while (end < violations->count &&
               !compare_workloads(violations->items[first].object, violations->items[end].object))
            end++;
        if (++workloads <= WORKLOADS_SHOWN || out->every_row)
            write_workload(out, arena, violations->items + first, end - first);
        out->drain(text);
    }
    if (workloads > WORKLOADS_SHOWN && !out->every_row)
        buffer_format(text, "  ... and %zu more: --all shows them\n", workloads - WORKLOADS_SHOWN);
    buffer_append_byte(text, '\n');
}

/* Tables. */

static void write_cell(report_output *out, text_ink ink, rego_text name, size_t width)
{
    style_append(&out->buffer, out->colour, ink, name);
    buffer_repeat(&out->buffer, ' ', width - size_min(width, utf8_count(name)) + 2);
}

static size_t widen(size_t width, rego_text name)
{
    return size_max(width, size_min(name.length, WIDEST_NAME));
}

static void write_rule_table(report_output *out, rego_arena *arena, const review_report *report)
{
    const policy_parts *parts = &report->set->parts;
    size_t width = strlen("CONSTRAINT");
    VECTOR_EACH(rule, &parts->rules)
        width = widen(width, text_of(report_rule_title(arena, *rule)));
    write_cell(out, INK_BOLD, TEXT("CONSTRAINT"), width);
    style_append(&out->buffer, out->colour, INK_BOLD,
                 TEXT("ACTION  MATCHED   PASSED  VIOLATING  ERRORS  SKIPPED"));
    buffer_append_byte(&out->buffer, '\n');
    for (size_t i = 0; i < parts->rules.count; i++) {
        const policy_rule *rule = parts->rules.items[i];
        const report_tally *tally = &report->tallies[i];
        write_cell(out, INK_PLAIN, text_of(report_rule_title(arena, rule)), width);
        write_action(out, rule->actions[report->point]);
        buffer_format(&out->buffer, "%8zu %8zu %10zu %7zu %8zu", tally->matched, tally_passed(tally),
                      tally->violating, tally->undecided, tally->skipped);
        const char *caveat = report_caveat(arena, report, i);
        if (caveat)
            style_append(&out->buffer, out->colour, INK_DIM, text_of(arena_format(arena, "  %s", caveat)));
        buffer_append_byte(&out->buffer, '\n');
    }
}

typedef struct {
    rego_text name;
    size_t total;
    size_t by_action[ACTION_WARN + 1];
} namespace_row;

static int compare_rows(const void *left_item, const void *right_item)
{
    const namespace_row *left = *(namespace_row *const *)left_item;
    const namespace_row *right = *(namespace_row *const *)right_item;
    if (left->total != right->total)
        return left->total > right->total ? -1 : 1;
    return text_compare(left->name, right->name);
}

static void write_namespace_table(report_output *out, rego_arena *arena, const review_report *report)
{
    rego_table by_name = {.arena = arena};
    VECTOR(namespace_row *) rows = {0};
    size_t width = strlen("NAMESPACE");
    VECTOR_EACH(violation, &report->violations) {
        rego_text name = violation->object->namespace_name;
        void **slot = table_slot(&by_name, name);
        if (!*slot) {
            *slot = ARENA_NEW(arena, namespace_row);
            VECTOR_PUSH(arena, &rows, *slot);
        }
        namespace_row *row = *slot;
        row->name = name.length ? name : TEXT("(cluster)");
        row->total++;
        row->by_action[action_gravest(violation->actions)]++;
        width = widen(width, name);
    }
    if (!rows.count)
        return;
    qsort((void *)rows.items, rows.count, sizeof(namespace_row *), compare_rows);
    write_cell(out, INK_BOLD, TEXT("NAMESPACE"), width);
    style_append(&out->buffer, out->colour, INK_BOLD, TEXT("    DENY     WARN   DRYRUN"));
    buffer_append_byte(&out->buffer, '\n');
    size_t shown = out->every_row ? rows.count : size_min(rows.count, NAMESPACES_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        const size_t *counts = rows.items[i]->by_action;
        write_cell(out, INK_PLAIN, rows.items[i]->name, width);
        buffer_format(&out->buffer, "%8zu %8zu %8zu\n", counts[ACTION_DENY], counts[ACTION_WARN],
                      counts[ACTION_DRYRUN]);
    }
    if (shown < rows.count)
        buffer_format(&out->buffer, "... and %zu more: --all shows them\n", rows.count - shown);
    buffer_append_byte(&out->buffer, '\n');
}

void report_write_audit_text(report_output *out, const review_report *report)
{
    rego_arena arena = {0};
    finding_vector *violations = report_by_rule(&arena, report->set, &report->violations);
    for (size_t i = 0; i < report->set->parts.rules.count; i++)
        if (violations[i].count)
            write_rule(out, &arena, &violations[i]);
    write_namespace_table(out, &arena, report);
    if (report->set->parts.rules.count)
        write_rule_table(out, &arena, report);

    if (report->namespaces.count)
        buffer_format(&out->buffer, "Audited%s\n", report_limits(&arena, report));

    /* The gaps are on stderr too, but a saved report must not look whole. */
    VECTOR_EACH(gap, &report->gaps) {
        style_append(&out->buffer, out->colour, INK_RED, TEXT("not audited: "));
        buffer_append_printable(&out->buffer, text_of(gap->subject));
        buffer_append_byte(&out->buffer, '\n');
    }
    out->drain(&out->buffer);
    arena_free(&arena);
}
