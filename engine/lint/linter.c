#include "engine/lint/linter.h"

#include <stdlib.h>

static const lint_rule rules[] = {
#define RULE(identifier, code, is_mandatory, summary, fix) {code, summary, fix, is_mandatory},
#include "engine/lint/rules.inc"
#undef RULE
};

policy_linter linter_start(rego_arena *arena)
{
    rego_arena *scratch = ARENA_NEW(arena, rego_arena);
    arena_adopt(arena, scratch);
    return (policy_linter){.arena = arena,
                           .scratch = scratch,
                           .kinds = known_kinds_built_in(arena),
                           .sources.arena = arena,
                           .seen.arena = arena,
                           .rego_texts.arena = arena,
                           .patterns.arena = arena,
                           .claimed.arena = arena};
}

static rego_text place_key(policy_linter *linter, rego_location location)
{
    return text_of(arena_format(linter->arena, "%u:%u:%s", location.line, location.column,
                                location.file ? location.file : ""));
}

static rego_text source_key(const rego_source *const *source)
{
    return (rego_text){(const char *)source, sizeof(const rego_source *)};
}

void linter_enter_rego(policy_linter *linter, const rego_source *source)
{
    *table_slot(&linter->rego_texts, source_key(&source)) = ARENA_NEW(linter->arena, lint_text);
}

/* Scans it for its first finding, or each time if it has not been entered. */
static lint_text scan_rego(policy_linter *linter, const rego_source *source)
{
    lint_text *kept = table_get(&linter->rego_texts, source_key(&source));
    if (!kept)
        return lint_text_scan(linter->scratch, NULL, source->text);
    if (!kept->lines.count)
        *kept = lint_text_scan(linter->arena, NULL, source->text);
    return *kept;
}

/* As span_location(), which would count the lines above each finding again. `line` gets the Rego's own. */
static rego_location locate(const lint_text *text, rego_span span, uint32_t *line)
{
    rego_source rest = *span.source;
    size_t first = 0;
    for (size_t end = text->lines.count; end - first > 1;) {
        size_t middle = first + (end - first) / 2;
        *(text->lines.items[middle].bytes <= rest.text.bytes + span.start ? &first : &end) = middle;
    }
    *line = (uint32_t)first + 1;
    if (!first || rest.folded_lines.length)
        return span_location(span);
    uint32_t offset = (uint32_t)(text->lines.items[first].bytes - rest.text.bytes);
    rest.text = text_slice(rest.text, offset, rest.text.length);
    rest.line_offset += rest.folded ? 0 : (uint32_t)first;
    return span_location((rego_span){&rest, span.start - offset, span.end - offset});
}

/* The file's own line, with the caret under the column. */
static void take_excerpt(rego_location *location, const lint_source *source)
{
    location->excerpt = TEXT("");
    location->excerpt_caret = 0;
    if (!source || location->line > source->text.lines.count)
        return;
    rego_text line = location->excerpt = source->text.lines.items[location->line - 1];
    for (uint32_t column = 1; column < location->column && location->excerpt_caret < line.length; column++)
        (void)utf8_next(line, &location->excerpt_caret);
}

void linter_add(policy_linter *linter, lint_remark remark, const char *format, ...)
{
    rego_arena *arena = linter->arena;
    const lint_rule *rule = &rules[remark.code];

    /* The Rego's lines are not the file's when it is in a quoted string, and the file may not be at hand. */
    lint_text rego = remark.span.source ? scan_rego(linter, remark.span.source) : (lint_text){0};
    uint32_t rego_line = 0;
    rego_location location = remark.span.source ? locate(&rego, remark.span, &rego_line) : remark.location;
    location.file = text_to_string(arena, text_of(location.file ? location.file : ""));
    location.line += !location.line;
    location.column += !location.column;
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_format_list(arena, format, arguments);
    va_end(arguments);

    const char *key = arena_format(arena, "%s %s %s", rule->code, place_key(linter, location).bytes, message);
    void **slot = table_slot(&linter->seen, text_of(key));
    if (*slot)
        return;
    *slot = linter;
    const lint_source *source = table_get(&linter->sources, text_of(location.file));
    if (!rule->is_mandatory && ((source && lint_text_waives(&source->text, rule->code, location.line)) ||
                                lint_text_waives(&rego, rule->code, rego_line))) {
        linter->report.silenced_count++;
        return;
    }
    take_excerpt(&location, source);
    if (linter->only_warns && remark.severity == SEVERITY_ERROR) {
        remark.severity = SEVERITY_WARNING;
        remark.is_urgent = true;
    }
    linter->report.error_count += remark.severity == SEVERITY_ERROR;
    VECTOR_PUSH(
        arena, &linter->report.findings,
        {rule, remark.severity, location, message, remark.fix ? remark.fix : rule->fix, remark.is_urgent});
}

const char *linter_hint(policy_linter *linter, rego_text nearest)
{
    return nearest.length ? arena_format(linter->arena, "did you mean `%.*s`?", TEXT_ARGUMENTS(nearest))
                          : NULL;
}

void linter_claim(policy_linter *linter, const document_node *node)
{
    *table_slot(&linter->claimed, place_key(linter, node_key_location(node))) = linter;
}

/* LINT_CODE_COUNT if there is none. */
static lint_code find_code(rego_text code)
{
    lint_code found = 0;
    while (found < LINT_CODE_COUNT && !text_is(code, rules[found].code))
        found++;
    return found;
}

static lint_code classify(const rego_diagnostic *diagnostic)
{
    rego_text code = text_of(diagnostic->code ? diagnostic->code : "");
    bool is_error = diagnostic->severity == SEVERITY_ERROR;
    if (text_starts_with(code, TEXT("rego_")) || diagnostic->location.excerpt.length) {
        if (find_code(code) == LINT_CODE_COUNT)
            return is_error ? LINT_INVALID_REGO : LINT_SUSPECT_REGO;
    }
    if (text_is(code, POLICY_UNSUPPORTED) || text_is(code, POLICY_DUPLICATE) ||
        text_is(code, POLICY_DUPLICATE_KEY) || text_is(code, POLICY_NEAR_MISS) ||
        text_is(code, POLICY_INVALID_CEL) || text_is(code, POLICY_MISSING_POLICY) ||
        text_is(code, POLICY_INVALID_JMESPATH) || text_is(code, POLICY_UNKNOWN_VARIABLE))
        return find_code(code);
    if (is_error)
        return strstr(diagnostic->message, ": missing ConstraintTemplate") ? LINT_MISSING_TEMPLATE
                                                                           : LINT_INVALID_RESOURCE;
    if (find_code(code) != LINT_CODE_COUNT)
        return find_code(code);
    return text_starts_with(text_of(diagnostic->message), TEXT("duplicate key")) ? LINT_DUPLICATE_KEY
                                                                                 : LINT_SUSPECT_YAML;
}

static void adopt(policy_linter *linter, const rego_diagnostic *diagnostic)
{
    lint_remark remark = {.code = classify(diagnostic), .location = diagnostic->location};
    bool is_claimed = table_get(&linter->claimed, place_key(linter, remark.location)) != NULL;
    bool is_said_already =
        remark.code == LINT_NEAR_MISS || (remark.code == LINT_DUPLICATE_KEY && diagnostic->code);
    if (is_said_already || (remark.code == LINT_INVALID_RESOURCE && is_claimed) ||
        (diagnostic->severity == SEVERITY_NOTE && !diagnostic->code))
        return;
    bool is_error = diagnostic->severity == SEVERITY_ERROR || remark.code == LINT_DUPLICATE_KEY;
    remark.severity = is_error ? SEVERITY_ERROR : SEVERITY_WARNING;
    rego_text message = text_of(diagnostic->message);
    const char *hint = strstr(diagnostic->message, "; did you mean");
    if (hint) {
        message.length = (size_t)(hint - message.bytes);
        remark.fix = text_to_string(linter->arena, text_of(hint + 2));
    }
    linter_add(linter, remark, "%.*s", TEXT_ARGUMENTS(message));
}

void linter_adopt(policy_linter *linter, rego_diagnostics *diagnostics)
{
    VECTOR_EACH(diagnostic, &diagnostics->list)
        adopt(linter, diagnostic);
    diagnostics_free(diagnostics);
}

void linter_check_waivers(policy_linter *linter, const lint_source *source)
{
    VECTOR_EACH(waiver, &source->text.waivers) {
        if (find_code(waiver->code) != LINT_CODE_COUNT)
            continue;
        text_suggestion near = {.wanted = waiver->code};
        for (size_t i = 0; i < COUNT_OF(rules); i++)
            text_suggest(&near, text_of(rules[i].code));
        linter_add(linter,
                   LINT_WARNING(INVALID_WAIVER, waiver->location, .fix = linter_hint(linter, near.best)),
                   "no finding has the code \"%.*s\"", TEXT_ARGUMENTS(waiver->code));
    }
}

static int compare_findings(const void *left_item, const void *right_item)
{
    const lint_finding *left = left_item;
    const lint_finding *right = right_item;
    int order = strcmp(left->location.file, right->location.file);
    if (order)
        return order;
    if (left->location.line != right->location.line)
        return left->location.line < right->location.line ? -1 : 1;
    if (left->location.column != right->location.column)
        return left->location.column < right->location.column ? -1 : 1;
    return strcmp(left->message, right->message);
}

lint_report linter_finish(policy_linter *linter)
{
    lint_report *report = &linter->report;
    if (report->findings.count)
        qsort(report->findings.items, report->findings.count, sizeof(lint_finding), compare_findings);
    return *report;
}
