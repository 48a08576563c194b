/* An audit as one page. Users' text enters it only as JSON data, which page/report.js shows as text, and its
 * security policy lets no other script run and nothing be fetched. */
#include "engine/audit/fingerprint.h"
#include "engine/object/compose.h"
#include "engine/report/notes.h"
#include "rego/runtime.h"

#include <openssl/sha.h>

static const unsigned char page_body[] = {
#include "engine/report/page/report.html.inc"
};
static const unsigned char page_style[] = {
#include "engine/report/page/report.css.inc"
};
static const unsigned char page_script[] = {
#include "engine/report/page/report.js.inc"
};

#define PAGE_TEXT(bytes) ((rego_text){(const char *)(bytes), sizeof(bytes)})

static const json_style inside_html = {.escape_html = true};

static void write_allowance(rego_buffer *text, const char *directive, rego_text source)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (!SHA256((const unsigned char *)source.bytes, source.length, digest))
        budget_fail(BUDGET_MEMORY);
    buffer_format(text, "; %s 'sha256-", directive);
    base64_encode(text, BASE64_STANDARD, PAGE_TEXT(digest));
    buffer_append_byte(text, '\'');
}

static void write_head(rego_buffer *text)
{
    buffer_append_string(
        text, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
              "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'");
    write_allowance(text, "style-src", PAGE_TEXT(page_style));
    write_allowance(text, "script-src", PAGE_TEXT(page_script));
    buffer_append_string(text,
                         "\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                         "<title>Portcullis audit</title>\n<style>");
    buffer_append(text, PAGE_TEXT(page_style));
    buffer_append_string(text, "</style>\n</head>\n<body>\n");
}

static void write_item(report_output *out, size_t index, const rego_value *cells, size_t count)
{
    buffer_append_string(&out->buffer, index ? ",\n" : "\n");
    json_write(&out->buffer, value_array(cells, count), inside_html);
    out->drain(&out->buffer);
}

static rego_value string_cell(const char *string)
{
    return value_string(text_of(string ? string : ""));
}

static rego_value count_cell(size_t count)
{
    return value_integer((int64_t)count);
}

static rego_value action_cell(unsigned actions)
{
    return string_cell(actions ? action_name(action_gravest(actions)) : NULL);
}

static void write_rules(report_output *out, rego_arena *arena, const review_report *report)
{
    for (size_t i = 0; i < report->set->parts.rules.count; i++) {
        const policy_rule *rule = report->set->parts.rules.items[i];
        const report_tally *tally = &report->tallies[i];
        rego_value cells[] = {string_cell(rule->kind),
                              string_cell(rule->name),
                              action_cell(rule->actions[report->point]),
                              count_cell(tally->matched),
                              count_cell(tally_passed(tally)),
                              count_cell(tally->violating),
                              count_cell(tally->undecided),
                              count_cell(tally->skipped),
                              string_cell(report_caveat(arena, report, i)),
 value_string(rule->description), value_string(rule->help)};
        write_item(out, i, cells, COUNT_OF(cells));
    }
}

/* The rules and exemptions are written once, and findings give their indexes. */
typedef struct {
    report_output *out;
    const review_report *report;
    size_t written;
    rego_table indexes; /* Of the exemptions, by name. */
    exemption_vector exemptions;
} finding_rows;

static rego_value exemption_cell(finding_rows *rows, const policy_exemption *exemption)
{
    if (!exemption)
        return value_null();
    rego_arena *arena = rows->indexes.arena;
    void **slot = table_slot(&rows->indexes, text_of(exemption->resource.name));
    if (!*slot) {
        *slot = arena_copy(arena, &rows->exemptions.count, 1, sizeof(size_t));
        VECTOR_PUSH(arena, &rows->exemptions, exemption);
    }
    return count_cell(*(const size_t *)*slot);
}

static rego_value object_cell(rego_arena *arena, const report_object *object)
{
    rego_value cells[] = {value_string(object->namespace_name), value_string(object->kind),
                          value_string(object->name),           value_string(object->top_kind),
                          value_string(object->top_name),       value_string(object->group),
                          string_cell(object->file),            count_cell(object->line),
                          string_cell(object->rendered_from)};
    return value_array(arena_copy(arena, cells, COUNT_OF(cells), sizeof *cells), COUNT_OF(cells));
}

static void write_findings(finding_rows *rows, const finding_vector *findings)
{
    SCRATCH_ARENA(arena);
    const finding_vector *groups = report_by_rule(arena, rows->report->set, findings);
    for (size_t i = 0; i < rows->report->set->parts.rules.count; i++)
        VECTOR_EACH(finding, &groups[i]) {
            SCRATCH_ARENA(scratch);
            finding_fingerprint fingerprint = finding->is_error ? (finding_fingerprint){0} : fingerprint_of(finding);
            /* Details go as text, since JavaScript would round their numbers. */
            bool has_details = finding->details.kind > VALUE_NULL &&
                               !value_equal(finding->details, value_empty(VALUE_OBJECT));
            rego_value cells[] = {
                count_cell(i),
                string_cell(finding->is_error ? "error" : report_action_of(finding)),
                object_cell(scratch, finding->object),
                value_string(finding->message),
                string_cell(fingerprint.digits),
                string_cell(notes_novelty(rows->report, finding)),
                value_string(has_details ? json_encode(scratch, finding->details) : TEXT("")),
                exemption_cell(rows, finding->exemption ? finding->exemption : finding->expired_exemption)};
            write_item(rows->out, rows->written++, cells, COUNT_OF(cells));
        }
}

static void write_fixed(finding_rows *rows, const former_violation *former)
{
    SCRATCH_ARENA(scratch);
    finding_fingerprint fingerprint =
        fingerprint_of_parts(former->rule_kind, former->rule_name, &former->object, former->message);
    rego_value rule[] = {value_string(former->rule_kind), value_string(former->rule_name)};
    rego_value cells[] = {value_array(rule, COUNT_OF(rule)),     string_cell("fixed"),
                          object_cell(scratch, &former->object), value_string(former->message),
                          string_cell(fingerprint.digits),       string_cell("fixed")};
    write_item(rows->out, rows->written++, cells, COUNT_OF(cells));
}

static void write_rows(report_output *out, rego_arena *arena, const review_report *report)
{
    finding_rows rows = {out, report, .indexes.arena = arena};
    write_findings(&rows, &report->errors);
    write_findings(&rows, &report->violations);
    write_findings(&rows, &report->exempt);
    for (size_t i = 0; report->changes && i < report->changes->fixed.count; i++)
        write_fixed(&rows, report->changes->fixed.items[i]);
    buffer_append_string(&out->buffer, "],\"exemptions\":[");
    for (size_t i = 0; i < rows.exemptions.count; i++) {
        const policy_exemption *exemption = rows.exemptions.items[i];
        rego_value cells[] = {string_cell(exemption->resource.name), string_cell(exemption->owner),
                              string_cell(exemption->reason), string_cell(exemption->expires)};
        write_item(out, i, cells, COUNT_OF(cells));
    }
}

static cJSON *summary_of(rego_arena *arena, const review_report *report)
{
    cJSON *summary = compose_document(arena);
    const char *limits = report_limits(arena, report);
    rego_buffer time = {.arena = arena};
    rfc3339_write(&time, report->time, 0);
    compose_text(summary, "source", text_of(arena_format(arena, "%s%s%s", report->origin, *limits ? "," : "", limits)));
    compose_text(summary, "time", buffer_text(&time));
    compose_count(summary, "objects", report->object_count);
    compose_string(summary, "noun", report_rule_noun(report->set));
    if (report->group_label)
        compose_string(summary, "groupBy", report->group_label);
    if (report->changes) {
        cJSON *baseline = compose_object(summary, "baseline");
        compose_text(baseline, "file", text_of(report->changes->file));
        compose_text(baseline, "time", report->changes->time);
        compose_count(baseline, "unchecked", report->changes->unchecked_count);
    }
    compose_gaps(summary, &report->gaps);
    return summary;
}

static void write_data(report_output *out, rego_arena *arena, const review_report *report)
{
    rego_buffer *text = &out->buffer;
    buffer_append_string(text, "{\"summary\":");
    json_write(text, compose_to_value(arena, summary_of(arena, report)), inside_html);
    buffer_append_string(text, ",\"rules\":[");
    write_rules(out, arena, report);
    buffer_append_string(text, "],\"findings\":[");
    write_rows(out, arena, report);
    buffer_append_string(text, "]}");
}

void report_write_html(report_output *out, const review_report *report)
{
    rego_arena arena = {0};
    rego_buffer *text = &out->buffer;
    write_head(text);
    buffer_append(text, PAGE_TEXT(page_body));
    buffer_append_string(text, "<script id=\"data\" type=\"application/json\">");
    write_data(out, &arena, report);
    buffer_append_string(text, "</script>\n<script>");
    buffer_append(text, PAGE_TEXT(page_script));
    buffer_append_string(text, "</script>\n</body>\n</html>\n");
    out->drain(text);
    arena_free(&arena);
}
