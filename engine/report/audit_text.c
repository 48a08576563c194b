/* An audit for a terminal: what violates each rule, and then the totals. Its wording may change. */
#include "engine/audit/ranking.h"
#include "engine/report/notes.h"
#include "rego/runtime.h"

#include <stdlib.h>

enum { WORKLOADS_SHOWN = 10, MESSAGES_SHOWN = 3, NAMESPACES_SHOWN = 20, WIDEST_NAME = 72 };

static int compare_workloads(const report_object *left, const report_object *right)
{
    int order = text_compare(left->namespace_name, right->namespace_name);
    if (!order)
        order = text_compare(left->top_kind, right->top_kind);
    if (!order)
        order = text_compare(left->top_name, right->top_name);
    if (!order)
        order = left->top_kind.length ? text_compare(left->kind, right->kind)
                                        : report_compare_objects(left, right);
    if (!order && left->file)
        order = strcmp(left->file, right->file);
    if (!order && !left->top_kind.length)
        order = (left->order > right->order) - (left->order < right->order);
    return order;
}

static const char *exemption_name(const review_finding *finding)
{
    const policy_exemption *exemption = finding->exemption ? finding->exemption : finding->expired_exemption;
    return exemption ? exemption->resource.name : "";
}

static int compare_for_folding(const void *left_item, const void *right_item)
{
    const review_finding *left = left_item;
    const review_finding *right = right_item;
    int order = compare_workloads(left->object, right->object);
    if (!order)
        order = evidence_of(left).is_known - evidence_of(right).is_known;
    if (!order)
        order = text_compare(left->message, right->message);
    return order ? order : strcmp(exemption_name(left), exemption_name(right));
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
static void write_workload(report_output *out, rego_arena *arena, const review_report *report, const review_finding *findings,
                           size_t count)
{
    rego_buffer *text = &out->buffer;
    const report_object *object = findings->object;
    report_object owner = {
        .kind = object->top_kind, .namespace_name = object->namespace_name, .name = object->top_name};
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
        if ((i && !compare_for_folding(&findings[i], &findings[i - 1])) ||
            (++messages > MESSAGES_SHOWN && !out->every_row))
            continue;
        buffer_append_string(text, "      ");
        if (notes_novelty(report, &findings[i]))
            buffer_format(text, "%s: ", notes_novelty(report, &findings[i]));
        buffer_append_printable(text, findings[i].message);
        buffer_append_byte(text, '\n');
        const char *exemption = notes_exemption(arena, &findings[i]);
        if (exemption)
            style_append_line(text, "        %s", exemption);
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

static void write_rule(report_output *out, rego_arena *arena, const review_report *report, finding_vector *violations)
{
    rego_buffer *text = &out->buffer;
    unsigned actions = 0;
    VECTOR_EACH(violation, violations)
        actions |= violation->actions;
    const policy_rule *rule = violations->items->rule;
    if (violations->items->exemption)
        style_append(text, out->colour, INK_DIM, TEXT(REPORT_EXEMPT " "));
    else
        write_action(out, actions);
    style_append(text, out->colour, INK_BOLD, text_of(report_rule_title(arena, rule)));
    buffer_append_string(text, ": ");
    bool are_new = report->changes && !out->every_row && !violations->items->exemption;
    style_append_count(text, violations->count, are_new ? "new violation" : "violation");
    buffer_append_byte(text, '\n');
    if (rule->help.length)
        style_append_line(text, "       see %.*s", TEXT_ARGUMENTS(rule->help));

    qsort(violations->items, violations->count, sizeof *violations->items, compare_for_folding);
    size_t workloads = 0;
    for (size_t first = 0, end = 0; first < violations->count; first = end) {
        while (end < violations->count &&
               !compare_workloads(violations->items[first].object, violations->items[end].object))
            end++;
        if (++workloads <= WORKLOADS_SHOWN || out->every_row)
            write_workload(out, arena, report, violations->items + first, end - first);
        out->drain(text);
    }
    if (workloads > WORKLOADS_SHOWN && !out->every_row)
        buffer_format(text, "  ... and %zu more: --all shows them\n", workloads - WORKLOADS_SHOWN);
    buffer_append_byte(text, '\n');
}

/* The violations of each rule, and then what is exempt from each. */
static void write_rules(report_output *out, const review_report *report, const finding_vector *findings)
{
    SCRATCH_ARENA(scratch);
    finding_vector parts[2] = {0};
    VECTOR_EACH(finding, findings)
        VECTOR_PUSH(scratch, &parts[finding->exemption != NULL], *finding);
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        finding_vector *by_rule = report_by_rule(scratch, report->set, &parts[part]);
        for (size_t i = 0; i < report->set->parts.rules.count; i++)
            if (by_rule[i].count)
                write_rule(out, scratch, report, &by_rule[i]);
    }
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
    rego_text heading = strcmp(report_rule_noun(report->set), "rule") ? TEXT("CONSTRAINT") : TEXT("RULE");
    size_t width = heading.length;
    VECTOR_EACH(rule, &parts->rules)
        width = widen(width, text_of(report_rule_title(arena, *rule)));
    write_cell(out, INK_BOLD, heading, width);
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
    ranking_subject subject;
    const char *heading;
    const char *unnamed;
    size_t most_rows;
} ranking_table;

static void write_ranking(report_output *out, rego_arena *arena, const review_report *report, ranking_table table)
{
    rego_buffer *text = &out->buffer;
    ranking_vector rows = report_rank(arena, report, table.subject);
    if (!rows.count)
        return;
    size_t shown = out->every_row ? rows.count : size_min(rows.count, table.most_rows);
    size_t width = strlen(table.heading);
    for (size_t i = 0; i < shown; i++) {
        if (!rows.items[i].name.length)
            rows.items[i].name = text_of(table.unnamed);
        width = widen(width, rows.items[i].name);
    }
    write_cell(out, INK_BOLD, text_of(table.heading), width);
    style_append(text, out->colour, INK_BOLD,
                 text_of(arena_format(arena, "    DENY     WARN   DRYRUN%s%s", report->changes ? "      NEW" : "",
                                      report->exempt.count ? "   EXEMPT" : "")));
    buffer_append_byte(text, '\n');
    for (const ranking_row *row = rows.items; row < rows.items + shown; row++) {
        write_cell(out, INK_PLAIN, row->name, width);
        buffer_format(text, "%8zu %8zu %8zu", row->by_action[ACTION_DENY], row->by_action[ACTION_WARN],
                      row->by_action[ACTION_DRYRUN]);
        if (report->changes)
            buffer_format(text, " %8zu", row->new_count);
        if (report->exempt.count)
            buffer_format(text, " %8zu", row->exempt_count);
        buffer_append_byte(text, '\n');
        out->drain(text);
    }
    if (shown < rows.count)
        buffer_format(text, "... and %zu more: --all shows them\n", rows.count - shown);
    buffer_append_byte(text, '\n');
}

void report_write_audit_text(report_output *out, const review_report *report)
{
    rego_arena arena = {0};
    notes_write_sections(out, report, write_rules);
    notes_write_fixed(out, report);
    if (report->changes && report->changes->fixed.count)
        buffer_append_byte(&out->buffer, '\n');
    if (report->group_label)
        write_ranking(out, &arena, report, (ranking_table){RANK_GROUPS, report->group_label, "(none)", SIZE_MAX});
    write_ranking(out, &arena, report, (ranking_table){RANK_WORKLOADS, "WORKLOAD", "", WORKLOADS_SHOWN});
    write_ranking(out, &arena, report, (ranking_table){RANK_NAMESPACES, "NAMESPACE", "(cluster)", NAMESPACES_SHOWN});
    if (report->set->parts.rules.count)
        write_rule_table(out, &arena, report);

    const char *limits = report_limits(&arena, report);
    if (*limits)
        buffer_format(&out->buffer, "Audited%s\n", limits);

    /* The gaps are on stderr too, but a saved report must not look whole. */
    VECTOR_EACH(gap, &report->gaps) {
        style_append(&out->buffer, out->colour, INK_RED, TEXT("not audited: "));
        buffer_append_printable(&out->buffer, text_of(gap->subject));
        buffer_append_byte(&out->buffer, '\n');
    }
    out->drain(&out->buffer);
    arena_free(&arena);
}
