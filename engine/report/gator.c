/* The three formats of `gator test`, byte for byte, since scripts read them. Only what gator lacks, such as a
 * baseline or an exemption, adds to them. */
#include "engine/audit/fingerprint.h"
#include "engine/console/style.h"
#include "engine/object/compose.h"
#include "engine/report/notes.h"
#include "rego/runtime.h"

static const char TARGET[] = "admission.k8s.gatekeeper.sh";

void report_write_gator_lines(report_output *out, const review_report *report)
{
    SCRATCH_ARENA(arena);
    rego_buffer *text = &out->buffer;
    finding_vector findings = report_with_exempt(arena, report);
    VECTOR_EACH(finding, &findings) {
        if (evidence_of(finding).is_known && !out->every_row)
            continue;
        SCRATCH_ARENA(scratch);
        buffer_append_printable(text, finding->object->api_version);
        buffer_append_byte(text, '/');
        buffer_append_printable(text, finding->object->kind);
        buffer_append_byte(text, ' ');
        report_write_name(text, finding->object);
        buffer_append_string(text, ": [");
        render_quoted(text, text_of(finding->rule->name));
        buffer_append_string(text, "] Message: ");
        render_quoted(text, finding->message);
        const char *notes = notes_line(scratch, report, finding);
        if (*notes)
            buffer_format(text, " (%s)", notes);
        buffer_append_string(text, evidence_of(finding).trace.length ? "\nTrace: " : "\n");
        buffer_append(text, evidence_of(finding).trace);
        out->drain(text);
    }
}

static bool is_scoped(const review_finding *finding)
{
    return finding->stated_action == ACTION_SCOPED && !finding->exemption;
}

/* A script that looks for `deny` must not find it on what is exempt. */
static const char *stated_action(const review_finding *finding)
{
    return finding->exemption ? REPORT_EXEMPT : action_name(finding->stated_action);
}

static void add_scoped_actions(cJSON *list, const review_finding *finding)
{
    for (unsigned action = ACTION_DENY; is_scoped(finding) && action <= ACTION_WARN; action <<= 1)
        if (finding->actions & action)
            compose_string(list, NULL, action_name(action));
}

static void add_object_and_trace(cJSON *item, const review_finding *finding)
{
    compose_value(item, "violatingObject", evidence_of(finding).shown_object);
    compose_value(item, "trace",
                  evidence_of(finding).trace.length ? value_string(evidence_of(finding).trace)
                                                    : value_null());
}

static void add_notes(rego_arena *arena, cJSON *item, const review_report *report, const review_finding *finding)
{
    if (!*notes_line(arena, report, finding))
        return;
    cJSON *notes = compose_object(item, "portcullis");
    compose_string(notes, "fingerprint", fingerprint_of(finding).digits);
    notes_compose(notes, report, finding);
}

static cJSON *json_item(rego_arena *arena, const review_report *report, const review_finding *finding)
{
    cJSON *item = compose_document(arena);
    compose_string(item, "target", TARGET);
    if (finding->message.length)
        compose_value(item, "msg", value_string(finding->message));
    compose_value(compose_object(item, "metadata"), "details", finding->details);
    compose_value(item, "constraint", finding->rule->owner->object);
    compose_string(item, "enforcementAction", stated_action(finding));
    if (is_scoped(finding))
        add_scoped_actions(compose_array(item, "scopedActions"), finding);
    add_object_and_trace(item, finding);
    add_notes(arena, item, report, finding);
    return item;
}

static cJSON *yaml_item(rego_arena *arena, const review_report *report, const review_finding *finding)
{
    cJSON *item = compose_document(arena);
    cJSON *result = compose_object(item, "result");
    compose_string(result, "target", TARGET);
    compose_value(result, "msg", value_string(finding->message));
    compose_value(compose_object(result, "metadata"), "details", finding->details);
    compose_value(compose_object(result, "constraint"), "object", finding->rule->owner->object);
    compose_string(result, "enforcementaction", stated_action(finding));
    add_scoped_actions(compose_array(result, "scopedenforcementactions"), finding);
    add_object_and_trace(item, finding);
    add_notes(arena, item, report, finding);
    return item;
}

static void add_stat(cJSON *list, const char *name, int64_t amount)
{
    cJSON *stat = compose_object(list, NULL);
    compose_string(stat, "name", name);
    compose_value(stat, "value", value_integer(amount));
    cJSON *source = compose_object(stat, "source");
    compose_string(source, "type", "engine");
    compose_string(source, "value", "Rego");
}

/* An entry for each template that ran. The set's constraints are sorted by kind. */
static void add_stats(cJSON *list, const review_report *report, const char *kind_key)
{
    const policy_parts *parts = &report->set->parts;
    for (size_t i = 0; i < parts->rules.count;) {
        const char *kind = parts->rules.items[i]->kind;
        int64_t duration_ns = 0;
        int64_t evaluated = 0;
        for (; i < parts->rules.count && !strcmp(parts->rules.items[i]->kind, kind); i++) {
            duration_ns += report->tallies[i].duration_ns;
            evaluated += report->tallies[i].matched > 0;
        }
        if (!evaluated)
            continue;
        cJSON *entry = compose_object(list, NULL);
        compose_string(entry, "scope", "template");
        compose_string(entry, kind_key, kind);
        cJSON *stats = compose_array(entry, "stats");
        add_stat(stats, "templateRunTimeNS", duration_ns);
        add_stat(stats, "constraintCount", evaluated);
    }
}

void report_write_gator_json(report_output *out, const review_report *report)
{
    SCRATCH_ARENA(listing);
    finding_vector findings = report_with_exempt(listing, report);
    rego_arena arena = {0};
    rego_buffer *text = &out->buffer;
    const char *outer = out->stats ? "    " : "";
    json_style style = {.indent = "    ", .prefix = out->stats ? "        " : "    ", .escape_html = true};
    if (out->stats)
        buffer_append_string(text, "{\n    \"results\": ");
    VECTOR_EACH(finding, &findings) {
        buffer_format(text, "%c\n%s", finding == findings.items ? '[' : ',', style.prefix);
        compose_write_json(text, json_item(&arena, report, finding), style);
        arena_reset(&arena);
        out->drain(text);
    }
    if (findings.count)
        buffer_format(text, "\n%s]", outer);
    else
        buffer_append_string(text, "null");
    if (out->stats) {
        cJSON *stats = compose_array(compose_document(&arena), "stats");
        add_stats(stats, report, "statsFor");
        buffer_append_string(text, ",\n    \"stats\": ");
        style.prefix = outer;
        compose_write_json(text, stats, style);
        buffer_append_string(text, "\n}");
    }
    out->drain(text);
    arena_free(&arena);
}

void report_write_gator_yaml(report_output *out, const review_report *report)
{
    SCRATCH_ARENA(listing);
    finding_vector findings = report_with_exempt(listing, report);
    rego_arena arena = {0};
    rego_buffer *text = &out->buffer;
    if (out->stats)
        buffer_append_string(text, findings.count ? "results:\n" : "results: ");
    if (!findings.count)
        buffer_append_string(text, "[]\n");
    VECTOR_EACH(finding, &findings) {
        rego_buffer item = {.arena = &arena};
        compose_write_yaml(&item, yaml_item(&arena, report, finding), 2, true);
        style_append_lines(text, out->stats ? "    " : "", buffer_text(&item));
        arena_reset(&arena);
        out->drain(text);
    }
    if (out->stats) {
        cJSON *root = compose_document(&arena);
        add_stats(compose_array(root, "stats"), report, "statsfor");
        compose_write_yaml(text, root, VALUE_DEPTH_LIMIT, false);
    }
    out->drain(text);
    arena_free(&arena);
}
