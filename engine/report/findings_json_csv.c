/* A report as records for programs and spreadsheets: JSON and CSV. */
#include "engine/object/compose.h"
#include "engine/report/report.h"

static void add_if_any(cJSON *parent, const char *name, rego_text text)
{
    if (text.length)
        compose_text(parent, name, text);
}

static void add_actions(cJSON *parent, policy_action stated_action, unsigned actions)
{
    compose_string(parent, "enforcementAction", action_name(stated_action));
    cJSON *list = compose_array(parent, "actions");
    ACTION_EACH(action, actions)
        compose_string(list, NULL, action_name(action));
}

static void add_object(cJSON *parent, const report_object *object)
{
    compose_text(parent, "apiVersion", object->api_version);
    compose_text(parent, "kind", object->kind);
    add_if_any(parent, "namespace", object->namespace_name);
    compose_text(parent, "name", object->name);
    add_if_any(parent, "uid", object->uid);
    if (object->owner_kind.length) {
        cJSON *owner = compose_object(parent, "owner");
        compose_text(owner, "kind", object->owner_kind);
        compose_text(owner, "name", object->owner_name);
    }
    if (object->file) {
        compose_string(parent, "file", object->file);
        compose_integer(parent, "line", object->line);
    }
}

static cJSON *finding_record(rego_arena *arena, const review_finding *finding)
{
    cJSON *record = compose_document(arena);
    cJSON *rule = compose_object(record, "constraint");
    compose_string(rule, "kind", finding->rule->kind);
    compose_string(rule, "name", finding->rule->name);
    add_actions(record, finding->stated_action, finding->actions);
    add_object(compose_object(record, "object"), finding->object);
    compose_text(record, "message", finding->message);
    compose_value(record, "details", finding->details);
    return record;
}

static cJSON *rule_record(rego_arena *arena, const review_report *report, size_t index, size_t violations)
{
    const policy_rule *rule = report->set->parts.rules.items[index];
    const report_tally *tally = &report->tallies[index];
    cJSON *record = compose_document(arena);
    compose_string(record, "kind", rule->kind);
    compose_string(record, "name", rule->name);
    add_actions(record, rule->stated_action, rule->actions[report->point]);
    compose_count(record, "matched", tally->matched);
    compose_count(record, "passed", tally_passed(tally));
    compose_count(record, "violating", tally->violating);
    compose_count(record, "errors", tally->undecided);
    compose_count(record, "skipped", tally->skipped);
    compose_count(record, "violations", violations);
    cJSON *reads = compose_array(record, "readsRequest");
    text_vector fields = report_request_fields(arena, rule);
    VECTOR_EACH(field, &fields)
        compose_text(reads, NULL, *field);
    const char *caveat = report_caveat(arena, report, index);
    if (caveat)
        compose_string(record, "caveat", caveat);
    return record;
}

/* Each record has a line to itself, and is the last thing in its arena. */
static void write_record(report_output *out, rego_arena *arena, size_t index, const cJSON *record)
{
    buffer_append_string(&out->buffer, index ? ",\n    " : "\n    ");
    compose_write_json(&out->buffer, record, JSON_COMPACT);
    out->drain(&out->buffer);
    arena_reset(arena);
}

static void write_findings(report_output *out, const char *name, const finding_vector *findings)
{
    rego_arena arena = {0};
    rego_arena scratch = {0};
    finding_vector sorted = report_by_object(&arena, findings);
    buffer_format(&out->buffer, "],\n  \"%s\": [", name);
    for (size_t i = 0; i < sorted.count; i++)
        write_record(out, &scratch, i, finding_record(&scratch, &sorted.items[i]));
    arena_free(&scratch);
    arena_free(&arena);
}

void report_write_json(report_output *out, const review_report *report)
{
    rego_arena arena = {0};
    rego_arena scratch = {0};
    buffer_format(&out->buffer,
                  "{\n  \"complete\": %s,\n  \"source\": ", report_is_complete(report) ? "true" : "false");
    json_write_string(&out->buffer, text_of(report->origin), false);
    buffer_append_string(&out->buffer, ",\n  \"namespaces\": [");
    for (size_t i = 0; i < report->namespaces.count; i++) {
        buffer_append_string(&out->buffer, i ? ", " : "");
        json_write_string(&out->buffer, report->namespaces.items[i], false);
    }
    buffer_format(&out->buffer, "],\n  \"objects\": %zu,\n  \"excluded\": %zu,\n  \"gaps\": [",
                  report->object_count, report->excluded_count);
    for (size_t i = 0; i < report->gaps.count; i++) {
        cJSON *record = compose_document(&scratch);
        compose_string(record, "subject", report->gaps.items[i].subject);
        compose_string(record, "cause", report->gaps.items[i].cause);
        write_record(out, &scratch, i, record);
    }
    buffer_append_string(&out->buffer, "],\n  \"constraints\": [");
    const finding_vector *violations = report_by_rule(&arena, report->set, &report->violations);
    for (size_t i = 0; i < report->set->parts.rules.count; i++)
        write_record(out, &scratch, i, rule_record(&scratch, report, i, violations[i].count));
    write_findings(out, "errors", &report->errors);
    write_findings(out, "violations", &report->violations);
    buffer_append_string(&out->buffer, "]\n}\n");
    out->drain(&out->buffer);
    arena_free(&scratch);
    arena_free(&arena);
}

/* CSV. */

static const char csv_heading[] =
    "result,action,constraintKind,constraint,apiVersion,kind,namespace,name,ownerKind,"
    "owner,message,details,file,line\r\n";

static bool starts_formula(rego_text text)
{
    size_t first = 0;
    while (first < text.length && (unsigned char)text.bytes[first] <= ' ')
        first++;
    return first < text.length && strchr("=+-@", text.bytes[first]);
}

/* A spreadsheet takes a cell that starts with an apostrophe for text. */
static void write_row(report_output *out, rego_arena *scratch, const rego_text *cells, size_t count)
{
    rego_buffer *text = &out->buffer;
    rego_buffer cell = {.arena = scratch};
    for (size_t i = 0; i < count; i++) {
        if (i)
            buffer_append_byte(text, ',');
        if (!cells[i].length)
            continue;
        cell.length = 0;
        buffer_append_printable(&cell, cells[i]);
        buffer_append_string(text, starts_formula(cells[i]) ? "\"'" : "\"");
        for (size_t at = 0; at < cell.length; at++)
            buffer_repeat(text, cell.bytes[at], cell.bytes[at] == '"' ? 2 : 1);
        buffer_append_byte(text, '"');
    }
    buffer_append_string(text, "\r\n");
    out->drain(text);
    arena_reset(scratch);
}

enum { CSV_NAME = 7, CSV_MESSAGE = 10, CSV_COLUMNS = 14 };

static void write_finding_rows(report_output *out, rego_arena *scratch, const char *result,
                               const finding_vector *findings)
{
    rego_arena arena = {0};
    finding_vector sorted = report_by_object(&arena, findings);
    VECTOR_EACH(finding, &sorted) {
        const report_object *object = finding->object;
        rego_text cells[CSV_COLUMNS] = {
            text_of(result),
            text_of(action_name(action_gravest(finding->actions))),
            text_of(finding->rule->kind),
            text_of(finding->rule->name),
            object->api_version,
            object->kind,
            object->namespace_name,
            object->name,
            object->owner_kind,
            object->owner_name,
            finding->message,
            value_is_defined(finding->details) ? json_encode(scratch, finding->details) : TEXT(""),
            text_of(object->file ? object->file : ""),
            text_of(object->file ? arena_format(scratch, "%u", object->line) : "")};
        write_row(out, scratch, cells, CSV_COLUMNS);
    }
    arena_free(&arena);
}

void report_write_csv(report_output *out, const review_report *report)
{
    rego_arena scratch = {0};
    buffer_append_string(&out->buffer, csv_heading);
    VECTOR_EACH(gap, &report->gaps) {
        rego_text cells[CSV_COLUMNS] = {
            TEXT("gap"), [CSV_NAME] = text_of(gap->subject), [CSV_MESSAGE] = text_of(gap->cause)};
        write_row(out, &scratch, cells, CSV_COLUMNS);
    }
    write_finding_rows(out, &scratch, "error", &report->errors);
    write_finding_rows(out, &scratch, "violation", &report->violations);
    out->drain(&out->buffer);
    arena_free(&scratch);
}

void compose_gaps(cJSON *parent, const gap_vector *gaps)
{
    cJSON *list = compose_array(parent, "gaps");
    VECTOR_EACH(gap, gaps) {
        cJSON *item = compose_object(list, NULL);
        compose_string(item, "subject", gap->subject);
        compose_string(item, "cause", gap->cause);
    }
}
