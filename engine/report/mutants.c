#include "engine/report/mutants.h"

#include "engine/console/style.h"
#include "rego/library/ascii.h"
#include "rego/library/unicode.h"

enum { SHOWN_BYTES = 100 };

void report_write_survivors(rego_buffer *out, const mutant_report *report)
{
    SCRATCH_ARENA(scratch);
    VECTOR_EACH(mutant, &report->survivors) {
        rego_location place = span_location(mutant->span);
        rego_text rest = unicode_trim(span_text(mutant->subject)), first_line = ascii_cut(&rest, '\n');
        buffer_append_printable(out, text_of(place.file));
        buffer_format(out, ":%u: no case notices if you %s `", place.line, mutant->change);
        buffer_append_printable(out, utf8_shorten(scratch, first_line, SHOWN_BYTES));
        buffer_append_string(out, rest.length ? " ...`\n" : "`\n");
    }
}

void report_write_mutant_totals(rego_buffer *out, const mutant_report *report)
{
    style_append_count(out, report->noticed_count + report->waived_count + report->survivors.count, "mutant");
    buffer_append_string(out, " of ");
    style_append_count(out, report->template_count, "template");
    buffer_format(out, ": %zu noticed, %zu survived", report->noticed_count, report->survivors.count);
    if (report->waived_count)
        buffer_format(out, ", %zu marked as equivalent", report->waived_count);
    buffer_append_byte(out, '\n');
}
