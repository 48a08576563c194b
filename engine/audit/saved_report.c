#include "engine/audit/saved_report.h"

#include "engine/audit/relatives.h"
#include "engine/files/content.h"
#include "engine/object/owner.h"

#define REMEDY "save one with `portcullis audit -o json` or `portcullis test -o json`"

static bool are_strings(rego_value record, const char *const *paths)
{
    for (; *paths; paths++)
        if (value_at(record, *paths).kind != VALUE_STRING)
            return false;
    return true;
}

static bool read_our_record(rego_arena *arena, rego_value record, saved_violation *saved)
{
    rego_value object = value_field(record, "object");
    rego_text file = value_text_at(object, "file");
    *saved = (saved_violation){
        .violation = {.rule_kind = value_text_at(record, "constraint.kind"),
                      .rule_name = value_text_at(record, "constraint.name"),
                      .object = {.api_version = value_text_at(object, "apiVersion"),
                                 .kind = value_text_at(object, "kind"),
                                 .namespace_name = value_text_at(object, "namespace"),
                                 .name = value_text_at(object, "name"),
                                 .generate_name = value_text_at(object, "generateName"),
                                 .uid = value_text_at(object, "uid"),
                                 .owner_kind = value_text_at(object, "owner.kind"),
                                 .owner_name = value_text_at(object, "owner.name"),
                                 .top_kind = value_text_at(object, "topOwner.kind"),
                                 .top_name = value_text_at(object, "topOwner.name"),
                                 .group = value_text_at(record, "group"),
                                 .file = file.length ? text_to_string(arena, file) : NULL},
                      .message = value_text_at(record, "message")},
        .fingerprint = value_text_at(record, "fingerprint")};
    return are_strings(record,
                       WORDS("constraint.kind", "constraint.name", "object.kind", "object.name", "message"));
}

static bool read_gators_record(rego_value record, saved_violation *saved)
{
    rego_value object = value_field(record, "violatingObject");
    object_owner owner = owner_of(object);
    *saved = (saved_violation){.violation = {.rule_kind = value_text_at(record, "constraint.kind"),
                                             .rule_name = value_text_at(record, "constraint.metadata.name"),
                                             .object = {.api_version = value_text_at(object, "apiVersion"),
                                                        .kind = value_text_at(object, "kind"),
                                                        .namespace_name = object_metadata(object, "namespace"),
                                                        .name = object_metadata(object, "name"),
                                                        .generate_name = object_metadata(object, "generateName"),
                                                        .uid = object_metadata(object, "uid"),
                                                        .owner_kind = owner.kind,
                                                        .owner_name = owner.name},
                                             .message = value_text_at(record, "msg")}};
    return are_strings(record, WORDS("target", "constraint.kind", "constraint.metadata.name")) &&
           object.kind == VALUE_OBJECT;
}

/* Details and whole objects are most of a report, and say nothing of which violation it is. */
static const rego_paths *report_paths(rego_arena *arena)
{
    const char *const *ours = WORDS("constraint", "object", "message", "fingerprint", "group");
    const char *const *gators =
        WORDS("target", "msg", "enforcementAction", "constraint.kind", "constraint.metadata.name",
              "violatingObject.apiVersion", "violatingObject.kind", "violatingObject.metadata");
    const char *const *top = WORDS("complete", "source", "time", "groupBy");
    rego_paths *paths = NULL;
    for (; *gators; gators++) {
        paths = paths_add(arena, paths, arena_format(arena, "*.%s", *gators));
        paths = paths_add(arena, paths, arena_format(arena, "results.*.%s", *gators));
    }
    for (; *ours; ours++)
        paths = paths_add(arena, paths, arena_format(arena, "violations.*.%s", *ours));
    for (; *top; top++)
        paths = paths_add(arena, paths, *top);
    return paths;
}

/* Returns NULL, or what is wrong. */
static const char *read_report(rego_arena *arena, rego_value root, saved_report *report)
{
    rego_value records = value_field(root, "violations");
    *report = (saved_report){.is_gators = !value_is_defined(value_field(root, "complete")),
                             .time = value_text_at(root, "time"),
                             .origin = value_text_at(root, "source"),
                             .group_label = value_text_at(root, "groupBy")};
    if (report->is_gators) /* With --stats, the list is inside an object. */
        records = value_is_defined(value_field(root, "stats")) ? value_field(root, "results") : root;
    if (records.kind != VALUE_ARRAY && !(report->is_gators && records.kind == VALUE_NULL))
        return "it has no list of violations";
    for (size_t i = 0; i < value_count(records); i++) {
        rego_value record = records.items[i];
        saved_violation saved;
        if (!(report->is_gators ? read_gators_record(record, &saved) : read_our_record(arena, record, &saved)))
            return arena_format(arena, "violation %zu lacks its policy, its object or its message", i + 1);
        if (!saved.violation.object.top_kind.length)
            relatives_guess_top(&saved.violation.object);
        if (!value_is_text(value_field(record, "enforcementAction"), REPORT_EXEMPT))
            VECTOR_PUSH(arena, &report->violations, saved);
    }
    return NULL;
}

static void close_content(void *content)
{
    content_close(content);
}

bool saved_report_read(rego_arena *arena, const char *path, saved_report *report, rego_diagnostics *diagnostics)
{
    SCRATCH_ARENA(scratch);
    file_content *content = ARENA_NEW(scratch, file_content);
    if (!content_open(path, true, content, diagnostics))
        return false;
    *arena_defer(scratch, close_content) = content;
    rego_text text = content->bytes;
    text_take_prefix(&text, TEXT("\xEF\xBB\xBF"));
    rego_location place = {.file = content_name(path)};
    rego_value root;
    json_error error;
    const char *fault;
    if (text_span(text, 0, " \t\r\n") == text.length) {
        fault = "it is empty (did this run's `>` overwrite it?)";
    } else if (json_decode_paths(scratch, text, report_paths(scratch), &root, &error)) {
        fault = read_report(arena, value_copy(arena, root), report);
    } else {
        fault = arena_format(scratch, "it is not JSON (%s)", error.message);
        place.line = error.line;
        place.column = error.column;
    }
    if (!content_is_intact(path, content, diagnostics))
        return false;
    if (fault)
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, place, "this is no report, since %s: " REMEDY, fault);
    return !fault;
}
