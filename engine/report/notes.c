#include "engine/report/notes.h"

#include "engine/audit/ranking.h"

enum { FIXED_SHOWN = 20 };

const char *notes_novelty(const review_report *report, const review_finding *finding)
{
    if (!report->changes || finding->is_error || finding->exemption)
        return NULL;
    return evidence_of(finding).is_known ? "known" : "new";
}

const char *notes_group(rego_arena *arena, const review_report *report, rego_text group)
{
    return group.length ? arena_format(arena, "%s=%.*s", report->group_label, TEXT_ARGUMENTS(group))
                        : arena_format(arena, "no %s", report->group_label);
}

const char *notes_exemption(rego_arena *arena, const review_finding *finding)
{
    const policy_exemption *covering = finding->exemption, *expired = finding->expired_exemption;
    if (covering)
        return arena_format(arena, "exempt by %s (%s) until %s", covering->resource.name, covering->owner,
                            covering->expires);
    return expired ? arena_format(arena, "the exemption %s (%s) ended at %s", expired->resource.name,
                                  expired->owner, expired->expires)
                   : NULL;
}

const char *notes_line(rego_arena *arena, const review_report *report, const review_finding *finding)
{
    rego_text help = finding->rule->help;
    const char *notes[] = {notes_novelty(report, finding),
                           report->group_label ? notes_group(arena, report, finding->object->group) : NULL,
                           notes_exemption(arena, finding),
                           help.length ? arena_format(arena, "see %.*s", TEXT_ARGUMENTS(help)) : NULL};
    rego_buffer line = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(notes); i++) {
        if (!notes[i])
            continue;
        buffer_append_string(&line, line.length ? "; " : "");
        buffer_append_printable(&line, text_of(notes[i]));
    }
    return buffer_string(&line);
}

static void compose_exemption(cJSON *parent, const char *name, const policy_exemption *exemption)
{
    if (!exemption)
        return;
    cJSON *record = compose_object(parent, name);
    compose_string(record, "name", exemption->resource.name);
    compose_string(record, "owner", exemption->owner);
    compose_string(record, "reason", exemption->reason);
    compose_string(record, "expires", exemption->expires);
}

void notes_compose(cJSON *parent, const review_report *report, const review_finding *finding)
{
    if (notes_novelty(report, finding))
        compose_string(parent, "baseline", notes_novelty(report, finding));
    if (report->group_label)
        compose_text(parent, "group", finding->object->group);
    compose_exemption(parent, "exemption", finding->exemption);
    compose_exemption(parent, "expiredExemption", finding->expired_exemption);
    if (finding->rule->help.length)
        compose_text(parent, "help", finding->rule->help);
}

const char *notes_former_rule(rego_arena *arena, const former_violation *former)
{
    return arena_format(arena, "%.*s/%.*s", TEXT_ARGUMENTS(former->rule_kind), TEXT_ARGUMENTS(former->rule_name));
}

void notes_write_sections(report_output *out, const review_report *report, section_writer *write)
{
    SCRATCH_ARENA(scratch);
    finding_vector listed = report_with_exempt(scratch, report);
    if (!out->every_row)
        listed = report_without_known(scratch, &listed);
    if (!report->group_label) {
        write(out, report, &listed);
        return;
    }
    rego_table sections = {.arena = scratch};
    VECTOR_EACH(finding, &listed) {
        void **slot = table_slot(&sections, finding->object->group);
        if (!*slot)
            *slot = ARENA_ZEROED(scratch, finding_vector, 1);
        VECTOR_PUSH(scratch, (finding_vector *)*slot, *finding);
    }
    ranking_vector groups = report_rank(scratch, report, RANK_GROUPS);
    VECTOR_EACH(group, &groups) {
        const finding_vector *section = table_get(&sections, group->name);
        if (!section)
            continue;
        rego_buffer heading = {.arena = scratch};
        buffer_format(&heading, "== %s: ", notes_group(scratch, report, group->name));
        style_append_count(&heading, group->total, "violation");
        if (report->changes)
            buffer_format(&heading, ", %zu new", group->new_count);
        if (group->exempt_count)
            buffer_format(&heading, ", %zu exempt", group->exempt_count);
        style_append(&out->buffer, out->colour, INK_BOLD, buffer_text(&heading));
        buffer_append_string(&out->buffer, "\n\n");
        write(out, report, section);
    }
}

void notes_write_fixed(report_output *out, const review_report *report)
{
    size_t count = report->changes ? report->changes->fixed.count : 0;
    size_t shown = out->every_row ? count : size_min(count, FIXED_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        SCRATCH_ARENA(scratch);
        const former_violation *former = report->changes->fixed.items[i];
        report_object workload = report_workload(&former->object);
        style_append(&out->buffer, out->colour, INK_GREEN, TEXT("fixed:"));
        buffer_format(&out->buffer, " %s: ", report_object_title(scratch, &workload));
        buffer_append_printable(&out->buffer, former->message);
        buffer_append_string(&out->buffer, " [");
        style_append(&out->buffer, out->colour, INK_CYAN, former->rule_name);
        buffer_append_string(&out->buffer, "]\n");
        out->drain(&out->buffer);
    }
    if (shown < count)
        buffer_format(&out->buffer, "... and %zu more fixed: --all shows them\n", count - shown);
}
