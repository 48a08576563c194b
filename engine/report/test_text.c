/* Reports for people. Scripts should read one of the other formats: this wording may change. */
#include "engine/console/style.h"
#include "engine/report/notes.h"

enum { NAMES_SHOWN = 5, AUDIT_ERRORS_SHOWN = 10, LAPSES_SHOWN = 3 };

static void write_heading(report_output *out, const report_object *object)
{
    rego_arena arena = {0};
    rego_buffer heading = {.arena = &arena};
    if (object->file)
        buffer_format(&heading, "%s:%u: ", object->file, object->line);
    buffer_append_string(&heading, report_object_title(&arena, object));
    style_append(&out->buffer, out->colour, INK_BOLD, buffer_text(&heading));
    arena_free(&arena);
}

static void write_violation(report_output *out, const review_report *report, const review_finding *finding)
{
    SCRATCH_ARENA(scratch);
    rego_buffer *text = &out->buffer;
    const char *action = report_action_of(finding), *exemption = notes_exemption(scratch, finding);
    buffer_append_string(text, "  ");
    style_append(text, out->colour,
                 finding->exemption ? INK_DIM : report_action_ink(action_gravest(finding->actions)), text_of(action));
    buffer_repeat(text, ' ', sizeof "dryrun" - strlen(action));
    if (notes_novelty(report, finding))
        buffer_format(text, "%s: ", notes_novelty(report, finding));
    buffer_append_printable(text, finding->message);
    buffer_append_string(text, " [");
    style_append(text, out->colour, INK_CYAN, text_of(finding->rule->name));
    buffer_append_string(text, "]\n");
    if (exemption)
        style_append_line(text, "         %s", exemption);
    if (finding->rule->help.length)
        style_append_line(text, "         see %.*s", TEXT_ARGUMENTS(finding->rule->help));
    style_append_lines(text, "      ", evidence_of(finding).trace);
}

static void write_objects(report_output *out, const review_report *report, const finding_vector *listed)
{
    SCRATCH_ARENA(scratch);
    finding_vector findings = report_by_object(scratch, listed);
    for (size_t i = 0; i < findings.count; i++) {
        const review_finding *finding = &findings.items[i];
        if (!i || finding->object != finding[-1].object) {
            write_heading(out, finding->object);
            buffer_append_byte(&out->buffer, '\n');
        }
        write_violation(out, report, finding);
        if (i + 1 == findings.count || finding->object != finding[1].object)
            buffer_append_byte(&out->buffer, '\n');
        out->drain(&out->buffer);
    }
}

void report_write_test_text(report_output *out, const review_report *report)
{
    notes_write_sections(out, report, write_objects);
}

static void write_printed(report_output *out, const report_object *object)
{
    write_heading(out, object);
    buffer_append_string(&out->buffer, ": the policies printed:\n");
    style_append_lines(&out->buffer, "  ", object->printed);
    out->drain(&out->buffer);
}

static void write_error(report_output *out, const review_report *report, const review_finding *error)
{
    write_heading(out, error->object);
    buffer_append_string(&out->buffer, ": ");
    style_append(&out->buffer, out->colour, INK_RED, TEXT("error:"));
    buffer_format(&out->buffer, " %s %s could not be decided: ", report_rule_noun(report->set), error->rule->name);
    buffer_append_printable(&out->buffer, error->message);
    buffer_append_byte(&out->buffer, '\n');
    style_append_lines(&out->buffer, "      ", evidence_of(error).trace);
    out->drain(&out->buffer);
}

/* The first few for each rule. */
static void write_lapses(report_output *out, const review_report *report)
{
    rego_buffer *text = &out->buffer;
    size_t count = 0;
    for (size_t i = 0; i < report->lapses.count; i++) {
        const report_lapse *each = &report->lapses.items[i];
        if (++count <= LAPSES_SHOWN || out->every_row) {
            write_heading(out, each->object);
            buffer_append_string(text, ": ");
            style_append(text, out->colour, INK_YELLOW, TEXT("warning:"));
            buffer_format(text, " %s failed in %s %s", each->lapse.function, each->rule->owner->kind->noun,
                          each->rule->name);
            if (each->lapse.place.file)
                buffer_format(text, " (%s:%u)", each->lapse.place.file, each->lapse.place.line);
            buffer_format(text, ", so %s: `portcullis explain` says why\n", each->lapse.consequence);
        }
        if (i + 1 < report->lapses.count && each[1].rule == each->rule)
            continue;
        if (count > LAPSES_SHOWN && !out->every_row)
            buffer_format(text, "... and for %zu more in that %s\n", count - LAPSES_SHOWN, report_rule_noun(report->set));
        count = 0;
        out->drain(text);
    }
}

/* One line for all the rules that have the same caveat as the one at `first`, which it crosses off. */
static void write_caveat(report_output *out, const policy_set *set, const char **caveats, size_t first)
{
    const char *caveat = caveats[first];
    rego_buffer names = {0};
    size_t count = 0;
    for (size_t i = first; i < set->parts.rules.count; i++) {
        if (!caveats[i] || strcmp(caveats[i], caveat) != 0)
            continue;
        caveats[i] = NULL;
        if (++count <= NAMES_SHOWN || out->every_row)
            buffer_format(&names, "%s%s", count > 1 ? ", " : "", set->parts.rules.items[i]->name);
    }
    if (count > NAMES_SHOWN && !out->every_row)
        buffer_format(&names, " and %zu more", count - NAMES_SHOWN);
    style_append(&out->buffer, out->colour, INK_CYAN, TEXT("note:"));
    buffer_append_byte(&out->buffer, ' ');
    style_append_count(&out->buffer, count, report_rule_noun(set));
    buffer_format(&out->buffer, " %s: %s\n", caveat, buffer_string(&names));
    buffer_free(&names);
}

static void write_caveats(report_output *out, const review_report *report)
{
    rego_arena arena = {0};
    size_t count = report->set->parts.rules.count;
    const char **caveats = ARENA_ARRAY(&arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        caveats[i] = report_caveat(&arena, report, i);
    for (size_t i = 0; i < count; i++)
        if (caveats[i])
            write_caveat(out, report->set, caveats, i);
    arena_free(&arena);
}

static void write_changes(rego_buffer *text, const review_report *report)
{
    const report_changes *changes = report->changes;
    if (!changes)
        return;
    buffer_append_string(text, "Since ");
    buffer_append_printable(text, text_of(changes->file));
    buffer_append_string(text, changes->time.length ? ", of " : "");
    buffer_append_printable(text, changes->time);
    buffer_format(text, ": %zu new, %zu known, %zu fixed", changes->new_count,
                  report->violations.count - changes->new_count, changes->fixed.count);
    if (changes->unchecked_count)
        buffer_format(text, ", %zu not checked by this run", changes->unchecked_count);
    buffer_append_byte(text, '\n');
}

static void write_totals(rego_buffer *text, const review_report *report)
{
    size_t counts[ACTION_WARN + 1] = {0};
    VECTOR_EACH(finding, &report->violations)
        counts[action_gravest(finding->actions)]++;

    style_append_count(text, report->object_count, "object");
    buffer_append_string(text, ", ");
    style_append_count(text, report->set->parts.rules.count, report_rule_noun(report->set));
    buffer_append_string(text, ": ");
    style_append_count(text, report->violations.count, "violation");
    if (report->violations.count)
        buffer_format(text, " (%zu deny, %zu warn, %zu dryrun)", counts[ACTION_DENY], counts[ACTION_WARN],
                      counts[ACTION_DRYRUN]);
    if (report->exempt.count)
        buffer_format(text, ", %zu exempt", report->exempt.count);
    if (report->errors.count) {
        buffer_append_string(text, ", ");
        style_append_count(text, report->errors.count, "error");
    }
    if (report->excluded_count)
        buffer_format(text, ", %zu excluded by the Config", report->excluded_count);
    if (report->gaps.count) {
        buffer_append_string(text, ", ");
        style_append_count(text, report->gaps.count, "gap");
    }
    buffer_append_byte(text, '\n');
}

void report_write_test_summary(report_output *out, const review_report *report)
{
    VECTOR_EACH(object, &report->objects)
        if ((*object)->printed.length)
            write_printed(out, *object);
    VECTOR_EACH(error, &report->errors)
        write_error(out, report, error);
    write_lapses(out, report);
    write_caveats(out, report);
    notes_write_fixed(out, report);
    write_changes(&out->buffer, report);
    const char *limits = report_limits(out->buffer.arena, report);
    if (*limits)
        buffer_format(&out->buffer, "Reviewed%s: ", limits);
    write_totals(&out->buffer, report);
    out->drain(&out->buffer);
}

void report_write_audit_summary(report_output *out, const review_report *report)
{
    rego_buffer *text = &out->buffer;
    write_lapses(out, report);
    write_caveats(out, report);
    size_t shown = out->every_row ? report->errors.count : size_min(report->errors.count, AUDIT_ERRORS_SHOWN);
    for (size_t i = 0; i < shown; i++)
        write_error(out, report, &report->errors.items[i]);
    if (shown < report->errors.count)
        buffer_format(text, "... and %zu more: --all shows them\n", report->errors.count - shown);
    VECTOR_EACH(gap, &report->gaps) {
        style_append(text, out->colour, INK_RED, TEXT("gap:"));
        buffer_append_byte(text, ' ');
        buffer_append_printable(text, text_of(gap->subject));
        buffer_append_string(text, ": ");
        buffer_append_printable(text, text_of(gap->cause));
        buffer_append_byte(text, '\n');
    }
    write_changes(text, report);
    style_append(text, out->colour, report_is_complete(report) ? INK_PLAIN : INK_RED,
                 text_of(report_is_complete(report) ? "Audited " : "INCOMPLETE audit of "));
    buffer_append_printable(text, text_of(report->origin));
    const char *limits = report_limits(text->arena, report);
    buffer_format(text, "%s%s: ", *limits ? "," : "", limits);
    write_totals(text, report);
    out->drain(text);
}
