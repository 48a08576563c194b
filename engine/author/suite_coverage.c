#include "engine/author/suite_coverage.h"

#include "engine/cel/explain.h"
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kinds.h"
#include "engine/trace/recorder.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static void add_rule(suite_coverage *coverage, rego_span head, bool is_validation)
{
    rego_arena *arena = coverage->lines.arena;
    rego_location location = span_location(head);
    rego_buffer text = {.arena = arena};
    if (is_validation)
        cel_write_excerpt(&text, span_text(head));
    else
        recorder_write_code(&text, head);
    VECTOR_PUSH(arena, &coverage->rules,
                {text_to_string(arena, text_of(location.file)), location.line, head, buffer_text(&text),
                 is_validation, false});
}

static void add_rego(suite_coverage *coverage, const policy_template *template)
{
    for (size_t i = 0; i < template->modules.count; i++)
        coverage_add_module(&coverage->lines, template->modules.items[i]);
    VECTOR_EACH(rule, &template->modules.items[0]->rules)
        if (value_is_text((*rule)->path.items[0]->value, "violation") && !(*rule)->is_default)
            add_rule(coverage, (*rule)->head_span, false);
}

static void add_cel(suite_coverage *coverage, const cel_policy *policy)
{
    VECTOR_EACH(source, &policy->variable_sources)
        if (*source)
            coverage_add_expression(&coverage->lines, *source);
    VECTOR_EACH(source, &policy->expression_sources)
        coverage_add_expression(&coverage->lines, *source);
    VECTOR_EACH(validation, &policy->validations)
        add_rule(coverage, placed_span(validation->test), true);
}

void suite_coverage_add(suite_coverage *coverage, const policy_resource *resource)
{
    coverage->first_current_rule = coverage->rules.count;
    if (validations_of(resource))
        add_cel(coverage, validations_of(resource));
    else
        add_rego(coverage, (const policy_template *)resource);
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

/* For the rules of one file, or with NULL of all. Rounded down, so that only what is whole reads as 100%.
 * Returns how many no case trips. */
static size_t write_share(rego_buffer *out, const suite_coverage *coverage, const char *file,
                          coverage_count lines)
{
    size_t count = 0, tripped = 0, validations = 0;
    VECTOR_EACH(rule, &coverage->rules) {
        if (file && strcmp(rule->file, file) != 0)
            continue;
        count++;
        tripped += rule->tripped;
        validations += rule->is_validation;
    }
    buffer_format(out, ": %zu of %zu lines (%u%%), %zu of %zu %s\n", lines.covered,
                  lines.covered + lines.missed, (unsigned)coverage_percent(lines), tripped, count,
                  !validations           ? "violation rules"
                  : validations == count ? "validations"
                                         : "violation rules and validations");
    return count - tripped;
}

static void write_file(rego_buffer *out, const suite_coverage *coverage, coverage_file *file)
{
    buffer_append_printable(out, text_of(file->name));
    coverage_count lines = coverage_count_file(file);
    size_t untripped = write_share(out, coverage, file->name, lines);
    if (lines.missed)
        buffer_append_string(out, "  no case reaches:\n");
    coverage_write_missed(out, &(rego_coverage){.files = {.items = &file, .count = 1}});
    if (untripped)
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
    buffer_append_string(out, "coverage");
    (void)write_share(out, coverage, NULL, coverage_count_all(&coverage->lines));
}
