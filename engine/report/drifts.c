#include "engine/console/style.h"
#include "engine/report/report.h"

enum { SHOWN_BYTES = 160, LABEL_WIDTH = 14, TITLES_WIDTH = 90 };

static const char *const change_names[] = {[FIELD_PRUNED] = "pruned",
                                           [FIELD_REMOVED] = "removed",
                                           [FIELD_CHANGED] = "changed",
                                           [FIELD_ADDED] = "added",
                                           [FIELD_DEFAULTED] = "defaulted"};
static const char *const state_names[] = {[DRIFT_STORED] = "stored",
                                          [DRIFT_MISSING] = "missing",
                                          [DRIFT_EXTRA] = "extra",
                                          [DRIFT_REFUSED] = "refused",
                                          [DRIFT_UNKNOWN] = "unknown"};

static const char *show(rego_arena *arena, rego_value value)
{
    rego_text whole = json_encode(arena, value);
    rego_text shown = utf8_truncate(whole, SHOWN_BYTES);
    return arena_format(arena, "%.*s%s", TEXT_ARGUMENTS(shown), shown.length < whole.length ? "..." : "");
}

static rego_value line_from(rego_text text, size_t start)
{
    return value_string(text_slice(text, start, size_min(text_find(text, TEXT("\n"), start), text.length)));
}

/* Of a long text such as Rego, only the first line that differs. */
static const char *describe_change(rego_arena *arena, const field_difference *field)
{
    rego_text written = value_text(field->written);
    rego_text stored = value_text(field->stored);
    if (!stored.length || text_find(written, TEXT("\n"), 0) == TEXT_NOT_FOUND)
        return arena_format(arena, "written %s, stored %s", show(arena, field->written),
                            show(arena, field->stored));
    size_t start = 0;
    size_t line = 1;
    for (size_t i = 0; i < size_min(written.length, stored.length) && written.bytes[i] == stored.bytes[i];
         i++)
        if (written.bytes[i] == '\n') {
            start = i + 1;
            line++;
        }
    return arena_format(arena, "from its line %zu: written %s, stored %s", line,
                        show(arena, line_from(written, start)), show(arena, line_from(stored, start)));
}

static const char *describe_field(rego_arena *arena, const field_difference *field)
{
    const char *what = field->cause;
    if (field->change == FIELD_CHANGED)
        what = describe_change(arena, field);
    else if (field->change == FIELD_REMOVED)
        what = arena_format(arena, "written %s", show(arena, field->written));
    else if (!what)
        what = arena_format(arena, "stored %s", show(arena, field->stored));
    if (!value_is_defined(field->written))
        return arena_format(arena, "%s: %s", field->path, what);
    return arena_format(arena, "%s (line %u): %s", field->path, field->line, what);
}

static void write_row(rego_buffer *out, bool colour, text_ink ink, const char *label, const char *text)
{
    buffer_append_string(out, "  ");
    style_append(out, colour, ink, text_of(label));
    buffer_repeat(out, ' ', LABEL_WIDTH - strlen(label));
    for (size_t length; text[length = strcspn(text, "\n")]; text += length + 1) {
        style_append_line(out, "%.*s", (int)length, text);
        buffer_repeat(out, ' ', LABEL_WIDTH + 2);
    }
    style_append_line(out, "%s", text);
}

static void write_policy(rego_buffer *out, const drift_policy *policy, bool colour)
{
    const rego_document *written = policy->written;
    style_append_heading(
        out, colour,
        written ? arena_format(out->arena, "%s (%s:%u)", policy->title, written->file, written->line)
                : policy->title);
    if (policy->state == DRIFT_EXTRA)
        write_row(out, colour, INK_RED, "extra", "in the cluster, but not in the files");
    else if (policy->state != DRIFT_STORED)
        write_row(out, colour, INK_RED, state_names[policy->state],
                  policy->remark ? policy->remark : "in the files, but not in the cluster");
    else if (policy->remark)
        write_row(out, colour, INK_DIM, "note", policy->remark);
    VECTOR_EACH(field, &policy->fields)
        write_row(out, colour, field->change == FIELD_DEFAULTED ? INK_DIM : INK_RED,
                  change_names[field->change], describe_field(out->arena, field));
    VECTOR_EACH(reason, &policy->not_enforced)
        write_row(out, colour, INK_RED, "not enforced", *reason);
}

/* Nearly every policy has a default or two, so each is said once, above the policies that have it. */
typedef struct {
    const char *label;
    const char *text;
    rego_buffer titles;
    size_t column;
} shared_remark;

typedef VECTOR(shared_remark) remark_vector;

static void share_remark(rego_arena *arena, remark_vector *remarks, const char *label, const char *text,
                         const char *title)
{
    size_t index = 0;
    while (index < remarks->count && strcmp(remarks->items[index].text, text) != 0)
        index++;
    if (index == remarks->count)
        VECTOR_PUSH(arena, remarks, {label, text, {.arena = arena}, TITLES_WIDTH});
    shared_remark *remark = &remarks->items[index];
    bool wraps = remark->column + strlen(title) >= TITLES_WIDTH;
    buffer_format(&remark->titles, "%s%s%s", remark->titles.length ? "," : "", wraps ? "\n  " : " ", title);
    remark->column = (wraps ? 0 : remark->column) + strlen(title) + 2;
}

static void write_harmless(rego_buffer *out, const drift_report *report, bool colour)
{
    rego_arena *arena = out->arena;
    remark_vector remarks = {0};
    VECTOR_EACH(policy, &report->policies) {
        if (drift_has_drifted(policy))
            continue;
        if (policy->remark)
            share_remark(arena, &remarks, "note", policy->remark, policy->title);
        VECTOR_EACH(field, &policy->fields)
            share_remark(arena, &remarks, change_names[field->change], describe_field(arena, field),
                         policy->title);
    }
    if (remarks.count)
        style_append_heading(out, colour, "Not drift");
    VECTOR_EACH(remark, &remarks)
        write_row(out, colour, INK_DIM, remark->label,
                  arena_format(arena, "%s%s", remark->text, buffer_string(&remark->titles)));
}

void drifts_write_text(rego_buffer *out, const drift_report *report, bool colour)
{
    /* What has drifted comes last, where the eye lands. */
    write_harmless(out, report, colour);

    VECTOR_EACH(policy, &report->policies)
        if (drift_has_drifted(policy))
            write_policy(out, policy, colour);
}

void drifts_write_summary(rego_buffer *out, const drift_report *report)
{
    size_t drifted = drift_count(report);
    size_t total = report->policies.count;
    const char *noun = total == 1 ? "policy" : "policies";
    if (report->gaps.count)
        buffer_format(out, "incomplete: drift in at least %zu of %zu %s", drifted, total, noun);
    else if (drifted)
        buffer_format(out, "drift in %zu of %zu %s", drifted, total, noun);
    else
        buffer_format(out, "no drift in %zu %s", total, noun);
    buffer_append_string(out, report->dry_run ? ", by a dry run\n" : "\n");
}

static void compose_policy(cJSON *item, const drift_policy *policy)
{
    rego_value object = policy->written ? policy->written->value : policy->stored;
    compose_text(item, "kind", object_type(object).kind);
    compose_text(item, "name", object_metadata(object, "name"));
    compose_value(item, "namespace", value_field(value_field(object, "metadata"), "namespace"));
    if (policy->written) {
        compose_string(item, "file", policy->written->file);
        compose_integer(item, "line", policy->written->line);
    }
    compose_boolean(item, "drifted", drift_has_drifted(policy));
    compose_string(item, "state", state_names[policy->state]);
    if (policy->remark)
        compose_string(item, "message", policy->remark);
    cJSON *fields = compose_array(item, "fields");
    VECTOR_EACH(difference, &policy->fields) {
        cJSON *field = compose_object(fields, NULL);
        compose_string(field, "path", difference->path);
        compose_string(field, "change", change_names[difference->change]);
        compose_integer(field, "line", difference->line);
        compose_value(field, "written", difference->written);
        compose_value(field, "stored", difference->stored);
        if (difference->cause)
            compose_string(field, "cause", difference->cause);
    }
    cJSON *reasons = compose_array(item, "notEnforced");
    VECTOR_EACH(reason, &policy->not_enforced)
        compose_string(reasons, NULL, *reason);
}

void drifts_write_json(rego_buffer *out, const drift_report *report)
{
    cJSON *root = compose_document(out->arena);
    compose_boolean(root, "dryRun", report->dry_run);
    compose_boolean(root, "complete", !report->gaps.count);
    cJSON *policies = compose_array(root, "policies");
    VECTOR_EACH(policy, &report->policies)
        compose_policy(compose_object(policies, NULL), policy);
    compose_gaps(root, &report->gaps);
    compose_write_json(out, root, (json_style){.indent = "  "});
    buffer_append_byte(out, '\n');
}
