#include "engine/report/sync.h"

#include "engine/console/style.h"

void sync_write_unmet(rego_buffer *out, const sync_report *report)
{
    if (report->unmet.count)
        buffer_append_string(out, "the following requirements were not met:\n");
    VECTOR_EACH(unmet, &report->unmet) {
        if (unmet == report->unmet.items || !text_equal(unmet[-1].template_name, unmet->template_name))
            style_append_line(out, "%.*s:", TEXT_ARGUMENTS(unmet->template_name));
        VECTOR_EACH(name, &unmet->alternatives) {
            buffer_append_string(out, name == unmet->alternatives.items ? "- " : " OR ");
            buffer_append_printable(out, *name);
        }
        buffer_append_byte(out, '\n');
    }
}

void sync_write_summary(rego_buffer *out, const sync_report *report)
{
    style_append_count(out, report->template_count, "template");
    buffer_append_string(out, " with ");
    style_append_count(out, report->requirement_count, "requirement");
    buffer_format(out, ": %zu not met", report->unmet.count);
    if (report->other_count) {
        buffer_append_string(out, "; ");
        style_append_count(out, report->other_count, "other object");
        buffer_append_string(out, " played no part");
    }
    buffer_append_byte(out, '\n');
}
