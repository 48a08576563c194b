#include "engine/console/style.h"
#include "engine/object/compose.h"
#include "engine/report/report.h"
#include "engine/report/sarif.h"

/* A longer line, such as a whole document of JSON, is not shown. */
enum { EXCERPT_LIMIT = 240 };

static const char *severity_name(const lint_finding *finding)
{
    return finding->severity == SEVERITY_ERROR ? "error" : "warning";
}

/* The message, and then its line with a caret. */
static void write_message(rego_buffer *out, const lint_finding *finding)
{
    rego_diagnostic shown = {.location = finding->location, .message = finding->message};
    rego_location *place = &shown.location;
    place->file = NULL;
    for (; place->excerpt_caret && place->excerpt.bytes[0] == ' '; place->excerpt_caret--)
        place->excerpt = text_slice(place->excerpt, 1, place->excerpt.length);
    if (place->excerpt.length > EXCERPT_LIMIT)
        place->excerpt = TEXT("");
    diagnostics_write(out, &(rego_diagnostics){.list = {&shown, 1, 1}});
}

static void write_fate(rego_buffer *out, const lint_fate *fate)
{
    rego_buffer line = {.arena = out->arena};
    buffer_format(&line, "  %s/%s (%s:%u)", fate->kind, fate->name, fate->file, fate->line);
    if (fate->reasons.count) {
        rego_text reason = text_of(fate->reasons.items[0]);
        reason.length = size_min(text_find(reason, TEXT("\n"), 0), reason.length);
        buffer_format(&line, ": %.*s", TEXT_ARGUMENTS(reason));
    }
    if (fate->reasons.count > 1)
        buffer_format(&line, " (and %zu more)", fate->reasons.count - 1);
    buffer_append_printable(out, buffer_text(&line));
    buffer_append_byte(out, '\n');
}

static void write_fates(rego_buffer *out, const lint_report *report, bool runs, bool colour)
{
    style_append(out, colour, INK_BOLD,
                 runs ? TEXT("\nKyverno policies that would run:")
                      : TEXT("\nKyverno policies that would not run:"));
    buffer_append_byte(out, '\n');
    VECTOR_EACH(fate, &report->kyverno_policies)
        if (runs == !fate->reasons.count)
            write_fate(out, fate);
}

void lint_write_text(rego_buffer *out, const lint_report *report, bool colour)
{
    VECTOR_EACH(finding, &report->findings) {
        const rego_location *place = &finding->location;
        style_append(out, colour, INK_BOLD, text_of(place->file));
        buffer_format(out, ":%u:%u: ", place->line, place->column);
        style_append(out, colour, finding->severity == SEVERITY_ERROR ? INK_RED : INK_YELLOW,
                     text_of(severity_name(finding)));
        buffer_format(out, ": %s: ", finding->rule->code);
        write_message(out, finding);
        buffer_append_string(out, "    fix: ");
        style_append(out, colour, INK_GREEN, text_of(finding->fix));
        buffer_append_byte(out, '\n');
    }
    if (report->running_count == report->kyverno_policies.count)
        return;
    if (report->running_count)
        write_fates(out, report, true, colour);
    write_fates(out, report, false, colour);
}

static void write_kyverno_counts(rego_buffer *out, const lint_report *report)
{
    size_t count = report->kyverno_policies.count;
    buffer_format(out, "%zu of %zu Kyverno %s would run", report->running_count, count,
                  count == 1 ? "policy" : "policies");
    if (report->exception_count) {
        buffer_append_string(out, ", with ");
        style_append_count(out, report->exception_count, "exception");
    }
}

static void write_other_counts(rego_buffer *out, const lint_report *report)
{
    style_append_count(out, report->template_count, "template");
    buffer_append_string(out, report->mutator_count ? ", " : " and ");
    style_append_count(out, report->constraint_count, "constraint");
    if (report->mutator_count) {
        buffer_append_string(out, " and ");
        style_append_count(out, report->mutator_count, "mutator");
    }
}

void lint_write_summary(rego_buffer *out, const lint_report *report)
{
    bool has_kyverno = report->kyverno_policies.count || report->exception_count;
    if (!has_kyverno || report->template_count || report->constraint_count || report->mutator_count) {
        write_other_counts(out, report);
        buffer_append_string(out, has_kyverno ? "; " : "");
    }
    if (has_kyverno)
        write_kyverno_counts(out, report);
    if (report->exemption_count) {
        buffer_append_string(out, ", with ");
        style_append_count(out, report->exemption_count, "exemption");
    }
    buffer_append_string(out, ": ");
    style_append_count(out, report->error_count, "error");
    buffer_append_string(out, ", ");
    style_append_count(out, report->findings.count - report->error_count, "warning");
    if (report->silenced_count)
        buffer_format(out, ", %zu silenced", report->silenced_count);
    buffer_append_byte(out, '\n');
}

static gap_vector gaps_of(rego_arena *arena, const rego_diagnostics *unread)
{
    gap_vector gaps = {0};
    VECTOR_EACH(diagnostic, &unread->list) {
        const char *file = diagnostic->location.file;
        if (diagnostic->severity == SEVERITY_ERROR)
            VECTOR_PUSH(arena, &gaps, {file ? file : "the input", diagnostic->message});
    }
    return gaps;
}

static void compose_fates(cJSON *list, const lint_report *report)
{
    VECTOR_EACH(fate, &report->kyverno_policies) {
        cJSON *item = compose_object(list, NULL);
        compose_string(item, "kind", fate->kind);
        compose_string(item, "name", fate->name);
        compose_string(item, "file", fate->file);
        compose_count(item, "line", fate->line);
        compose_value(item, "runs", value_boolean(!fate->reasons.count));
        cJSON *reasons = compose_array(item, "reasons");
        VECTOR_EACH(reason, &fate->reasons)
            compose_string(reasons, NULL, *reason);
    }
}

void lint_write_json(rego_buffer *out, const lint_report *report, const rego_diagnostics *unread)
{
    cJSON *root = compose_document(out->arena);
    cJSON *findings = compose_array(root, "findings");
    VECTOR_EACH(finding, &report->findings) {
        cJSON *item = compose_object(findings, NULL);
        compose_string(item, "code", finding->rule->code);
        compose_string(item, "severity", severity_name(finding));
        compose_string(item, "file", finding->location.file);
        compose_count(item, "line", finding->location.line);
        compose_count(item, "column", finding->location.column);
        compose_string(item, "message", finding->message);
        compose_string(item, "fix", finding->fix);
    }
    if (report->kyverno_policies.count)
        compose_fates(compose_array(root, "kyverno"), report);
    cJSON *summary = compose_object(root, "summary");
    compose_count(summary, "templates", report->template_count);
    compose_count(summary, "constraints", report->constraint_count);
    if (report->mutator_count)
        compose_count(summary, "mutators", report->mutator_count);
    if (report->exemption_count)
        compose_count(summary, "exemptions", report->exemption_count);
    compose_count(summary, "errors", report->error_count);
    compose_count(summary, "warnings", report->findings.count - report->error_count);
    compose_count(summary, "silenced", report->silenced_count);
    compose_value(summary, "complete", value_boolean(!unread->error_count));
    compose_write_json(out, root, (json_style){.indent = "  "});
    buffer_append_byte(out, '\n');
}

void lint_write_sarif(rego_buffer *out, const lint_report *report, const rego_diagnostics *unread)
{
    rego_arena *arena = out->arena;
    VECTOR(sarif_rule) rules = {0};
    rego_table listed = {.arena = arena};
    VECTOR_EACH(finding, &report->findings) {
        void **slot = table_slot(&listed, text_of(finding->rule->code));
        if (!*slot)
            VECTOR_PUSH(arena, &rules,
                        {finding->rule->code, text_of(finding->rule->summary), finding->severity, TEXT("")});
        *slot = finding;
    }
    sarif_log log = sarif_begin(out, rules.items, rules.count);
    VECTOR_EACH(finding, &report->findings)
        sarif_add(&log, &(sarif_result){
                            .rule_id = finding->rule->code,
                            .level = finding->severity,
                            .message = text_of(arena_format(arena, "%s; %s", finding->message, finding->fix)),
                            .location = finding->location});
    gap_vector gaps = gaps_of(arena, unread);
    sarif_end(&log, &gaps);
}
