/* An audit as one page. Users' text enters it only as JSON data, which page/report.js shows as text, and its
 * security policy lets no other script run and nothing be fetched. */
#include "engine/object/compose.h"
#include "engine/report/report.h"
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
                              string_cell(report_caveat(arena, report, i))};
        write_item(out, i, cells, COUNT_OF(cells));
    }
}

static void write_findings(report_output *out, rego_arena *arena, const review_report *report,
                           const finding_vector *findings)
{
    const finding_vector *groups = report_by_rule(arena, report->set, findings);
    size_t written = 0;
    for (size_t i = 0; i < report->set->parts.rules.count; i++)
        VECTOR_EACH(finding, &groups[i]) {
            const report_object *object = finding->object;
            rego_value cells[] = {count_cell(i),
                                  action_cell(finding->actions),
                                  value_string(object->namespace_name),
                                  value_string(object->kind),
                                  value_string(object->name),
                                  value_string(object->owner_kind),
                                  value_string(object->owner_name),
                                  string_cell(object->file),
                                  count_cell(object->line),
                                  value_string(finding->message)};
            write_item(out, written++, cells, COUNT_OF(cells));
        }
}

static void write_data(report_output *out, rego_arena *arena, const review_report *report)
{
    rego_buffer *text = &out->buffer;
    buffer_append_string(text, "{\"source\":");
    json_write_string(
        text,
        text_of(arena_format(arena, "%s%s%s", report->origin, report->namespaces.count ? "," : "",
                             report_limits(arena, report))),
        true);
    buffer_append_string(text, ",\"time\":\"");
    rfc3339_write(text, calendar_now(), 0);
    buffer_format(text, "\",\"objects\":%zu,\"gaps\":[", report->object_count);
    for (size_t i = 0; i < report->gaps.count; i++) {
        rego_value cells[] = {string_cell(report->gaps.items[i].subject),
                              string_cell(report->gaps.items[i].cause)};
        write_item(out, i, cells, COUNT_OF(cells));
    }
    buffer_append_string(text, "],\"constraints\":[");
    write_rules(out, arena, report);
    buffer_append_string(text, "],\"errors\":[");
    write_findings(out, arena, report, &report->errors);
    buffer_append_string(text, "],\"violations\":[");
    write_findings(out, arena, report, &report->violations);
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
