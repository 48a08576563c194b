/* A report as records for programs and spreadsheets: JSON and CSV. */
#include "engine/audit/fingerprint.h"
#include "engine/audit/ranking.h"
#include "engine/object/compose.h"
#include "engine/report/notes.h"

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

static void add_reference(cJSON *parent, const char *member, rego_text kind, rego_text name)
{
    if (!kind.length)
        return;
    cJSON *reference = compose_object(parent, member);
    compose_text(reference, "kind", kind);
    compose_text(reference, "name", name);
}

static void add_object(cJSON *parent, const report_object *object)
{
    compose_text(parent, "apiVersion", object->api_version);
    compose_text(parent, "kind", object->kind);
    add_if_any(parent, "namespace", object->namespace_name);
    compose_text(parent, "name", object->name);
    add_if_any(parent, "generateName", object->generate_name);
    add_if_any(parent, "uid", object->uid);
    add_reference(parent, "owner", object->owner_kind, object->owner_name);
    add_reference(parent, "topOwner", object->top_kind, object->top_name);
    if (object->file)
        compose_string(parent, "file", object->file);
    if (object->file && object->line)
        compose_integer(parent, "line", object->line);
    if (object->rendered_from)
        compose_string(parent, "renderedFrom", object->rendered_from);
}

static cJSON *finding_record(rego_arena *arena, const review_report *report, const review_finding *finding)
{
    cJSON *record = compose_document(arena);
    add_reference(record, "constraint", text_of(finding->rule->kind), text_of(finding->rule->name));
    add_actions(record, finding->stated_action, finding->actions);
    add_object(compose_object(record, "object"), finding->object);
    compose_text(record, "message", finding->message);
    compose_value(record, "details", finding->details);
    if (!finding->is_error)
        compose_string(record, "fingerprint", fingerprint_of(finding).digits);
    notes_compose(record, report, finding);
    return record;
}

static finding_fingerprint former_fingerprint(const former_violation *former)
{
    return fingerprint_of_parts(former->rule_kind, former->rule_name, &former->object, former->message);
}

static cJSON *fixed_record(rego_arena *arena, const review_report *report, const former_violation *former)
{
    cJSON *record = compose_document(arena);
    add_reference(record, "constraint", former->rule_kind, former->rule_name);
    add_object(compose_object(record, "object"), &former->object);
    compose_text(record, "message", former->message);
    compose_string(record, "fingerprint", former_fingerprint(former).digits);
    if (report->group_label)
        compose_text(record, "group", former->object.group);
    return record;
}

static cJSON *ranking_record(rego_arena *arena, const review_report *report, ranking_subject subject,
                             const ranking_row *row)
{
    cJSON *record = compose_document(arena);
    report_object workload = report_workload(row->object);
    if (subject == RANK_WORKLOADS) {
        compose_text(record, "kind", workload.kind);
        add_if_any(record, "namespace", workload.namespace_name);
        compose_text(record, "name", workload.name);
    }
    if (report->group_label)
        compose_text(record, "group", row->object->group);
    compose_count(record, "violations", row->total);
    ACTION_EACH(action, ACTION_DENY | ACTION_DRYRUN | ACTION_WARN)
        compose_count(record, action_name(action), row->by_action[action]);
    if (report->changes)
        compose_count(record, "new", row->new_count);
    compose_count(record, REPORT_EXEMPT, row->exempt_count);
    return record;
}

static cJSON *rule_record(rego_arena *arena, const review_report *report, size_t index, size_t violations, size_t exempt)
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
    compose_count(record, REPORT_EXEMPT, exempt);
    add_if_any(record, "description", rule->description);
    add_if_any(record, "help", rule->help);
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

static void write_findings(report_output *out, const review_report *report, const char *name, const finding_vector *findings)
{
    rego_arena arena = {0};
    rego_arena scratch = {0};
    finding_vector sorted = report_by_object(&arena, findings);
    buffer_format(&out->buffer, "],\n  \"%s\": [", name);
    for (size_t i = 0; i < sorted.count; i++)
        write_record(out, &scratch, i, finding_record(&scratch, report, &sorted.items[i]));
    arena_free(&scratch);
    arena_free(&arena);
}

static void write_ranking(report_output *out, const review_report *report, const char *name,
                          ranking_subject subject)
{
    SCRATCH_ARENA(arena);
    rego_arena scratch = {0};
    ranking_vector rows = report_rank(arena, report, subject);
    buffer_format(&out->buffer, "],\n  \"%s\": [", name);
    for (size_t i = 0; i < rows.count; i++)
        write_record(out, &scratch, i, ranking_record(&scratch, report, subject, &rows.items[i]));
    arena_free(&scratch);
}

static void write_member(report_output *out, const char *name, const char *string)
{
    if (!string)
        return;
    buffer_format(&out->buffer, ",\n  \"%s\": ", name);
    json_write_string(&out->buffer, text_of(string), false);
}

static void write_changes(report_output *out, rego_arena *scratch, const review_report *report)
{
    const report_changes *changes = report->changes;
    cJSON *totals = compose_document(scratch);
    compose_string(totals, "file", changes->file);
    add_if_any(totals, "time", changes->time);
    compose_count(totals, "new", changes->new_count);
    compose_count(totals, "known", report->violations.count - changes->new_count);
    compose_count(totals, "fixed", changes->fixed.count);
    compose_count(totals, "unchecked", changes->unchecked_count);
    buffer_append_string(&out->buffer, "],\n  \"baseline\": ");
    compose_write_json(&out->buffer, totals, JSON_COMPACT);
    buffer_append_string(&out->buffer, ",\n  \"fixed\": [");
    for (size_t i = 0; i < changes->fixed.count; i++)
        write_record(out, scratch, i, fixed_record(scratch, report, changes->fixed.items[i]));
}

void report_write_json(report_output *out, const review_report *report)
{
    rego_arena arena = {0};
    rego_arena scratch = {0};
    buffer_format(&out->buffer,
                  "{\n  \"complete\": %s,\n  \"source\": ", report_is_complete(report) ? "true" : "false");
    json_write_string(&out->buffer, text_of(report->origin), false);
    buffer_append_string(&out->buffer, ",\n  \"time\": \"");
    rfc3339_write(&out->buffer, report->time, 0);
    buffer_append_byte(&out->buffer, '"');
    write_member(out, "selector", report->selector);
    write_member(out, "groupBy", report->group_label);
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
    const finding_vector *exempt = report_by_rule(&arena, report->set, &report->exempt);
    for (size_t i = 0; i < report->set->parts.rules.count; i++)
        write_record(out, &scratch, i, rule_record(&scratch, report, i, violations[i].count, exempt[i].count));
    if (report->group_label)
        write_ranking(out, report, "groups", RANK_GROUPS);
    write_ranking(out, report, "workloads", RANK_WORKLOADS);
    if (report->changes)
        write_changes(out, &scratch, report);
    write_findings(out, report, REPORT_EXEMPT, &report->exempt);
    write_findings(out, report, "errors", &report->errors);
    write_findings(out, report, "violations", &report->violations);
    buffer_append_string(&out->buffer, "]\n}\n");
    out->drain(&out->buffer);
    arena_free(&scratch);
    arena_free(&arena);
}

/* CSV. */

static const char csv_heading[] =
    "result,action,constraintKind,constraint,apiVersion,kind,namespace,name,ownerKind,"
    "owner,message,details,file,line,topOwnerKind,topOwner,group,fingerprint,baseline,exemption,"
    "exemptionOwner,exemptionExpires,help\r\n";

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

/* In the order of the heading. Scripts count on the places, so a new one goes last. */
enum {
    CSV_RESULT, CSV_ACTION, CSV_RULE_KIND, CSV_RULE, CSV_API_VERSION, CSV_KIND, CSV_NAMESPACE, CSV_NAME,
    CSV_OWNER_KIND, CSV_OWNER, CSV_MESSAGE, CSV_DETAILS, CSV_FILE, CSV_LINE, CSV_TOP_KIND, CSV_TOP, CSV_GROUP,
    CSV_FINGERPRINT, CSV_BASELINE, CSV_EXEMPTION, CSV_EXEMPTION_OWNER, CSV_EXPIRES, CSV_HELP, CSV_COLUMNS
};

static void fill_object(rego_arena *scratch, rego_text *cells, const report_object *object)
{
    cells[CSV_API_VERSION] = object->api_version;
    cells[CSV_KIND] = object->kind;
    cells[CSV_NAMESPACE] = object->namespace_name;
    cells[CSV_NAME] = object->name;
    cells[CSV_OWNER_KIND] = object->owner_kind;
    cells[CSV_OWNER] = object->owner_name;
    cells[CSV_FILE] = text_of(object->file ? object->file : "");
    cells[CSV_LINE] = text_of(object->file && object->line ? arena_format(scratch, "%u", object->line) : "");
    cells[CSV_TOP_KIND] = object->top_kind;
    cells[CSV_TOP] = object->top_name;
    cells[CSV_GROUP] = object->group;
}

static void write_finding_rows(report_output *out, rego_arena *scratch, const review_report *report,
                               const char *result, const finding_vector *findings)
{
    rego_arena arena = {0};
    finding_vector sorted = report_by_object(&arena, findings);
    VECTOR_EACH(finding, &sorted) {
        finding_fingerprint fingerprint = finding->is_error ? (finding_fingerprint){0} : fingerprint_of(finding);
        const char *novelty = notes_novelty(report, finding);
        rego_text cells[CSV_COLUMNS] = {
            [CSV_RESULT] = text_of(result),
            [CSV_ACTION] = text_of(report_action_of(finding)),
            [CSV_RULE_KIND] = text_of(finding->rule->kind),
            [CSV_RULE] = text_of(finding->rule->name),
            [CSV_MESSAGE] = finding->message,
            [CSV_DETAILS] = value_is_defined(finding->details) ? json_encode(scratch, finding->details) : TEXT(""),
            [CSV_FINGERPRINT] = text_of(fingerprint.digits),
            [CSV_BASELINE] = text_of(novelty ? novelty : ""),
            [CSV_HELP] = finding->rule->help};
        fill_object(scratch, cells, finding->object);
        if (finding->exemption) {
            cells[CSV_EXEMPTION] = text_of(finding->exemption->resource.name);
            cells[CSV_EXEMPTION_OWNER] = text_of(finding->exemption->owner);
            cells[CSV_EXPIRES] = text_of(finding->exemption->expires);
        }
        write_row(out, scratch, cells, CSV_COLUMNS);
    }
    arena_free(&arena);
}

static void write_fixed_row(report_output *out, rego_arena *scratch, const former_violation *former)
{
    finding_fingerprint fingerprint = former_fingerprint(former);
    rego_text cells[CSV_COLUMNS] = {[CSV_RESULT] = TEXT("fixed"),
                                    [CSV_RULE_KIND] = former->rule_kind,
                                    [CSV_RULE] = former->rule_name,
                                    [CSV_MESSAGE] = former->message,
                                    [CSV_FINGERPRINT] = text_of(fingerprint.digits)};
    fill_object(scratch, cells, &former->object);
    write_row(out, scratch, cells, CSV_COLUMNS);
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
    write_finding_rows(out, &scratch, report, "error", &report->errors);
    write_finding_rows(out, &scratch, report, "violation", &report->violations);
    write_finding_rows(out, &scratch, report, REPORT_EXEMPT, &report->exempt);
    for (size_t i = 0; report->changes && i < report->changes->fixed.count; i++)
        write_fixed_row(out, &scratch, report->changes->fixed.items[i]);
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
