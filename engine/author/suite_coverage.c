#include "engine/author/suite_coverage.h"

#include "engine/trace/recorder.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

void suite_coverage_add(suite_coverage *coverage, const policy_template *template)
{
    rego_arena *arena = coverage->lines.arena;
    for (size_t i = 0; i < template->modules.count; i++)
        coverage_add_module(&coverage->lines, template->modules.items[i]);
    coverage->first_current_rule = coverage->rules.count;
    VECTOR_EACH(each, &template->modules.items[0]->rules) {
        const ast_rule *rule = *each;
        if (!value_is_text(rule->path.items[0]->value, "violation") || rule->is_default)
            continue;
        rego_location location = span_location(rule->head_span);
        rego_buffer text = {.arena = arena};
        recorder_write_code(&text, rule->head_span);
        VECTOR_PUSH(arena, &coverage->rules,
                    {text_to_string(arena, text_of(location.file)), location.line, rule->head_span,
                     buffer_text(&text), false});
    }
}

void suite_coverage_observe(suite_coverage *coverage, const rego_event *event)
{
    coverage_observe(event, &coverage->lines);
    if (event->kind != REGO_EVENT_RULE_HELD)
        return;
    for (size_t i = coverage->first_current_rule; i < coverage->rules.count; i++) {
        violation_rule *rule = &coverage->rules.items[i];
        rule->tripped |= rule->head.source == event->span.source && rule->head.start == event->span.start;
    }
}

/* With no links or dots, and relative if it is under the working folder. */
static const char *plain_path(rego_arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    char here[PATH_MAX];
    if (!realpath(path, resolved))
        return path;
    size_t length = getcwd(here, sizeof here) ? strlen(here) : 0;
    bool is_below = length && !strncmp(resolved, here, length) && resolved[length] == '/';
    return text_to_string(arena, text_of(resolved + (is_below ? length + 1 : 0)));
}

static void merge_rule(suite_coverage *whole, violation_rule rule)
{
    rule.file = plain_path(whole->lines.arena, rule.file);
    VECTOR_EACH(known, &whole->rules) {
        if (known->head.start == rule.head.start && known->line == rule.line &&
            !strcmp(known->file, rule.file)) {
            known->tripped |= rule.tripped;
            return;
        }
    }
    VECTOR_PUSH(whole->lines.arena, &whole->rules, rule);
}

void suite_coverage_merge(suite_coverage *whole, const suite_coverage *part)
{
    VECTOR_EACH(file, &part->lines.files)
        coverage_merge_file(&whole->lines, plain_path(whole->lines.arena, (*file)->name), *file);
    VECTOR_EACH(rule, &part->rules)
        merge_rule(whole, *rule);
}

/* Rounded down, so that only what is whole reads as 100%. */
static void write_share(rego_buffer *out, coverage_count lines, size_t tripped, size_t rule_count)
{
    buffer_format(out, ": %zu of %zu lines (%u%%), %zu of %zu violation rules\n", lines.covered,
                  lines.covered + lines.missed, (unsigned)coverage_percent(lines), tripped, rule_count);
}

static void write_file(rego_buffer *out, const suite_coverage *coverage, coverage_file *file)
{
    size_t rule_count = 0;
    size_t tripped = 0;
    VECTOR_EACH(rule, &coverage->rules) {
        rule_count += !strcmp(rule->file, file->name);
        tripped += !strcmp(rule->file, file->name) && rule->tripped;
    }
    buffer_append_printable(out, text_of(file->name));
    coverage_count lines = coverage_count_file(file);
    write_share(out, lines, tripped, rule_count);
    if (lines.missed)
        buffer_append_string(out, "  no case reaches:\n");
    coverage_write_missed(out, &(rego_coverage){.files = {.items = &file, .count = 1}});
    if (tripped < rule_count)
        buffer_append_string(out, "  no case trips:\n");
    VECTOR_EACH(rule, &coverage->rules) {
        if (rule->tripped || strcmp(rule->file, file->name) != 0)
            continue;
        buffer_append_byte(out, '\t');
        buffer_append_printable(out, text_of(rule->file));
        buffer_format(out, ":%u: %.*s\n", rule->line, TEXT_ARGUMENTS(rule->text));
    }
}

void suite_coverage_write(rego_buffer *out, const suite_coverage *coverage)
{
    VECTOR_EACH(file, &coverage->lines.files)
        write_file(out, coverage, *file);
    size_t tripped = 0;
    VECTOR_EACH(rule, &coverage->rules)
        tripped += rule->tripped;
    buffer_append_string(out, "coverage");
    write_share(out, coverage_count_all(&coverage->lines), tripped, coverage->rules.count);
}
