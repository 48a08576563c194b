/* Reports for people. Scripts should read one of the other formats: this wording may change. */
#include "engine/report/report.h"
#include "engine/report/style.h"

enum { NAMES_SHOWN = 5 };

static void write_heading(report_output *out, const report_object *object)
{
    rego_buffer heading = {0};
    buffer_format(&heading, "%s:%u: %.*s ", object->file, object->line, TEXT_ARGUMENTS(object->kind));
    report_write_name(&heading, object);
    if (!object->name.length)
        buffer_append_string(&heading, "(no name)");
    style_append(&out->buffer, out->colour, INK_BOLD, buffer_text(&heading));
    buffer_free(&heading);
}

/* What matters most of a finding's actions. */
static unsigned gravest_action(const report_finding *finding)
{
    if (finding->actions & ACTION_DENY)
        return ACTION_DENY;
    return finding->actions & ACTION_WARN ? ACTION_WARN : ACTION_DRYRUN;
}

static void write_violation(report_output *out, const report_finding *finding)
{
    static const text_ink inks[] = {
        [ACTION_DENY] = INK_RED, [ACTION_WARN] = INK_YELLOW, [ACTION_DRYRUN] = INK_DIM};
    rego_buffer *text = &out->buffer;
    unsigned action = gravest_action(finding);
    buffer_append_string(text, "  ");
    style_append(text, out->colour, inks[action], text_of(action_name(action)));
    buffer_repeat(text, ' ', sizeof "dryrun" - strlen(action_name(action)));
    buffer_append_printable(text, finding->message);
    buffer_append_string(text, " [");
    style_append(text, out->colour, INK_CYAN, text_of(finding->constraint->resource.name));
    buffer_append_string(text, "]\n");
    style_append_lines(text, "      ", finding->trace);
}

void report_write_readable(report_output *out, const review_report *report)
{
    rego_arena arena = {0};
    finding_vector findings = report_by_object(&arena, &report->violations);
    for (size_t i = 0; i < findings.count; i++) {
        const report_finding *finding = &findings.items[i];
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

static void write_error(report_output *out, const report_finding *error)
{
    write_heading(out, error->object);
    buffer_append_string(&out->buffer, ": ");
    style_append(&out->buffer, out->colour, INK_RED, TEXT("error:"));
    buffer_format(&out->buffer, " constraint %s could not be decided: ", error->constraint->resource.name);
    buffer_append_printable(&out->buffer, error->message);
    buffer_append_byte(&out->buffer, '\n');
    style_append_lines(&out->buffer, "      ", error->trace);
    out->drain(&out->buffer);
}

static void write_unmatched(report_output *out, const review_report *report)
{
    rego_buffer names = {0};
    size_t count = 0;
    for (size_t i = 0; i < report->set->parts.constraints.count; i++)
        if (!report->tallies[i].matched && ++count <= NAMES_SHOWN)
            buffer_format(&names, "%s%s", count > 1 ? ", " : "",
                          report->set->parts.constraints.items[i]->resource.name);
    if (count > NAMES_SHOWN)
        buffer_format(&names, " and %zu more", count - NAMES_SHOWN);
    if (count) {
        style_append(&out->buffer, out->colour, INK_CYAN, TEXT("note:"));
        buffer_append_byte(&out->buffer, ' ');
        style_append_count(&out->buffer, count, "constraint");
        buffer_format(&out->buffer, " matched nothing: %s\n", buffer_string(&names));
    }
    buffer_free(&names);
}

static void write_totals(rego_buffer *text, const review_report *report)
{
    size_t object_count = 0;
    VECTOR_EACH(object, &report->objects)
        object_count += !(*object)->is_policy;
    size_t counts[ACTION_WARN + 1] = {0};
    VECTOR_EACH(finding, &report->violations)
        counts[gravest_action(finding)]++;

    style_append_count(text, object_count, "object");
    buffer_append_string(text, ", ");
    style_append_count(text, report->set->parts.constraints.count, "constraint");
    buffer_append_string(text, ": ");
    style_append_count(text, report->violations.count, "violation");
    if (report->violations.count)
        buffer_format(text, " (%zu deny, %zu warn, %zu dryrun)", counts[ACTION_DENY], counts[ACTION_WARN],
                      counts[ACTION_DRYRUN]);
    if (report->errors.count) {
        buffer_append_string(text, ", ");
        style_append_count(text, report->errors.count, "error");
    }
    buffer_append_byte(text, '\n');
}

void report_write_summary(report_output *out, const review_report *report)
{
    VECTOR_EACH(object, &report->objects)
        if ((*object)->printed.length)
            write_printed(out, *object);
    VECTOR_EACH(error, &report->errors)
        write_error(out, error);
    write_unmatched(out, report);
    write_totals(&out->buffer, report);
    out->drain(&out->buffer);
}
