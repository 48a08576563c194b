/* Reports for people. Scripts should read one of the other formats: this wording may change. */
#include "engine/console/style.h"
#include "engine/report/report.h"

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

static void write_violation(report_output *out, const review_finding *finding)
{
    rego_buffer *text = &out->buffer;
    unsigned action = action_gravest(finding->actions);
    buffer_append_string(text, "  ");
    style_append(text, out->colour, report_action_ink(action), text_of(action_name(action)));
    buffer_repeat(text, ' ', sizeof "dryrun" - strlen(action_name(action)));
    buffer_append_printable(text, finding->message);
    buffer_append_string(text, " [");
    style_append(text, out->colour, INK_CYAN, text_of(finding->rule->name));
    buffer_append_string(text, "]\n");
    style_append_lines(text, "      ", evidence_of(finding).trace);
}

void report_write_test_text(report_output *out, const review_report *report)
{
    rego_arena arena = {0};
    finding_vector findings = report_by_object(&arena, &report->violations);
    for (size_t i = 0; i < findings.count; i++) {
        const review_finding *finding = &findings.items[i];
        if (!i || finding->object != finding[-1].object) {
            write_heading(out, finding->object);
            buffer_append_byte(&out->buffer, '\n');
        }
        write_violation(out, finding);
        if (i + 1 == findings.count || finding->object != finding[1].object)
            buffer_append_byte(&out->buffer, '\n');
        out->drain(&out->buffer);
    }
    arena_free(&arena);
}

static void write_printed(report_output *out, const report_object *object)
{
    write_heading(out, object);
    buffer_append_string(&out->buffer, ": the policies printed:\n");
    style_append_lines(&out->buffer, "  ", object->printed);
    out->drain(&out->buffer);
}

static void write_error(report_output *out, const review_finding *error)
{
    write_heading(out, error->object);
    buffer_append_string(&out->buffer, ": ");
    style_append(&out->buffer, out->colour, INK_RED, TEXT("error:"));
    buffer_format(&out->buffer, " constraint %s could not be decided: ", error->rule->name);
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
            buffer_format(text, "... and for %zu more in that constraint\n", count - LAPSES_SHOWN);
        count = 0;
        out->drain(text);
    }
}

/* One line for all the constraints that have the same caveat as the one at `first`, which it crosses off. */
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
    style_append_count(&out->buffer, count, "constraint");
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

static void write_totals(rego_buffer *text, const review_report *report)
{
    size_t counts[ACTION_WARN + 1] = {0};
    VECTOR_EACH(finding, &report->violations)
        counts[action_gravest(finding->actions)]++;

    style_append_count(text, report->object_count, "object");
    buffer_append_string(text, ", ");
    style_append_count(text, report->set->parts.rules.count, "constraint");
    buffer_append_string(text, ": ");
    style_append_count(text, report->violations.count, "violation");
    if (report->violations.count)
        buffer_format(text, " (%zu deny, %zu warn, %zu dryrun)", counts[ACTION_DENY], counts[ACTION_WARN],
                      counts[ACTION_DRYRUN]);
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
        write_error(out, error);
    write_lapses(out, report);
    write_caveats(out, report);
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
        write_error(out, &report->errors.items[i]);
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
    style_append(text, out->colour, report_is_complete(report) ? INK_PLAIN : INK_RED,
                 text_of(report_is_complete(report) ? "Audited " : "INCOMPLETE audit of "));
    buffer_append_printable(text, text_of(report->origin));
    buffer_format(text, "%s%s: ", report->namespaces.count ? "," : "", report_limits(text->arena, report));
    write_totals(text, report);
    out->drain(text);
}
