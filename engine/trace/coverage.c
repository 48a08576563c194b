#include "engine/trace/coverage.h"

struct coverage_source {
    const rego_source *source; /* Only compared, never followed. */
    coverage_file *file;
    uint32_t first_line;
    VECTOR(uint32_t) line_starts;
};

static coverage_file *find_file(rego_coverage *coverage, const char *name)
{
    size_t index = 0;
    while (index < coverage->files.count && strcmp(coverage->files.items[index]->name, name) < 0)
        index++;
    if (index < coverage->files.count && strcmp(coverage->files.items[index]->name, name) == 0)
        return coverage->files.items[index];
    coverage_file *file = ARENA_NEW(coverage->arena, coverage_file);
    file->name = text_to_string(coverage->arena, text_of(name));
    VECTOR_PUSH(coverage->arena, &coverage->files, file);
    for (size_t i = coverage->files.count - 1; i > index; i--)
        coverage->files.items[i] = coverage->files.items[i - 1];
    coverage->files.items[index] = file;
    return file;
}

static uint8_t *line_at(const coverage_source *source, uint32_t offset)
{
    size_t low = 0;
    size_t high = source->line_starts.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (source->line_starts.items[middle] <= offset)
            low = middle;
        else
            high = middle;
    }
    return &source->file->lines.items[source->first_line + low];
}

static void mark(const coverage_source *source, rego_span span, line_state state)
{
    uint8_t *line = line_at(source, span.start);
    if (*line < state)
        *line = (uint8_t)state;
}

static void mark_body(const coverage_source *source, const ast_body *body)
{
    VECTOR_EACH(expression, body) {
        if ((*expression)->kind != AST_SOME && (*expression)->kind != AST_SOME_IN)
            mark(source, (*expression)->span, LINE_MISSED);
        mark_body(source, &(*expression)->body);
    }
}

static bool mark_term(const ast_term *term, void *source)
{
    if (term->kind == AST_CALL || term->kind == AST_OPERATOR || term->kind == AST_REFERENCE)
        mark(source, term->span, LINE_CONTINUED);
    if (term->kind != AST_TEMPLATE_STRING)
        mark_body(source, &term->body);
    return true;
}

static coverage_source *add_source(rego_coverage *coverage, const rego_source *written)
{
    rego_arena *arena = coverage->arena;
    coverage_source *source = ARENA_NEW(arena, coverage_source);
    source->source = written;
    source->file = find_file(coverage, written->file ? written->file : "");
    source->first_line = written->line_offset + 1;
    VECTOR_PUSH(arena, &source->line_starts, 0);
    for (uint32_t offset = 0; offset < written->text.length && !written->folded; offset++)
        if (written->text.bytes[offset] == '\n')
            VECTOR_PUSH(arena, &source->line_starts, offset + 1);
    while (source->file->lines.count < source->first_line + source->line_starts.count)
        VECTOR_PUSH(arena, &source->file->lines, LINE_BLANK);
    VECTOR_PUSH(arena, &coverage->sources, source);
    coverage->latest = source;
    return source;
}

void coverage_add_expression(rego_coverage *coverage, const rego_source *expression)
{
    mark(add_source(coverage, expression), (rego_span){0}, LINE_MISSED);
}

void coverage_add_module(rego_coverage *coverage, const ast_module *module)
{
    coverage_source *source = add_source(coverage, module->source);
    VECTOR_EACH(rule, &module->rules) {
        for (const ast_rule *branch = *rule; branch; branch = branch->otherwise) {
            mark(source, branch->head_span, LINE_MISSED);
            mark_body(source, &branch->body);
        }
        ast_walk_rule(*rule, mark_term, source);
    }
}

/* The newest first, since a freed source's address may have been used again. */
static const coverage_source *find_source(rego_coverage *coverage, const rego_source *written)
{
    if (coverage->latest && coverage->latest->source == written)
        return coverage->latest;
    for (size_t i = coverage->sources.count; i--;)
        if (coverage->sources.items[i]->source == written)
            return coverage->latest = coverage->sources.items[i];
    return NULL;
}

void coverage_observe(const rego_event *event, void *coverage)
{
    if (event->kind != REGO_EVENT_RULE_HELD && event->kind != REGO_EVENT_EXPRESSION)
        return;
    const coverage_source *source = find_source(coverage, event->span.source);
    if (!source)
        return;
    mark(source, event->span, LINE_COVERED);
    const uint8_t *last = line_at(source, event->span.end);
    for (uint8_t *line = line_at(source, event->span.start); line <= last; line++)
        if (*line == LINE_CONTINUED)
            *line = LINE_COVERED;
}

void coverage_merge_file(rego_coverage *coverage, const char *name, const coverage_file *other)
{
    coverage_file *file = find_file(coverage, name);
    for (size_t i = 0; i < other->lines.count; i++) {
        if (i == file->lines.count)
            VECTOR_PUSH(coverage->arena, &file->lines, LINE_BLANK);
        if (file->lines.items[i] < other->lines.items[i])
            file->lines.items[i] = other->lines.items[i];
    }
}

coverage_count coverage_count_file(const coverage_file *file)
{
    coverage_count count = {0};
    VECTOR_EACH(line, &file->lines) {
        count.covered += *line == LINE_COVERED;
        count.missed += *line == LINE_MISSED;
    }
    return count;
}

coverage_count coverage_count_all(const rego_coverage *coverage)
{
    coverage_count total = {0};
    VECTOR_EACH(file, &coverage->files) {
        coverage_count count = coverage_count_file(*file);
        total.covered += count.covered;
        total.missed += count.missed;
    }
    return total;
}

double coverage_percent(coverage_count count)
{
    return count.covered ? 100.0 * (double)count.covered / (double)(count.covered + count.missed) : 0;
}

bool coverage_next_run(const coverage_file *file, line_state state, line_run *run)
{
    run->first = run->last + 1;
    while (run->first < file->lines.count && file->lines.items[run->first] != state)
        run->first++;
    run->last = run->first;
    while (run->last + 1 < file->lines.count && file->lines.items[run->last + 1] == state)
        run->last++;
    return run->first < file->lines.count;
}

void coverage_write_missed(rego_buffer *out, const rego_coverage *coverage)
{
    VECTOR_EACH(file, &coverage->files) {
        for (line_run run = {0}; coverage_next_run(*file, LINE_MISSED, &run);) {
            buffer_append_byte(out, '\t');
            buffer_append_printable(out, text_of((*file)->name));
            buffer_format(out, ":%zu", run.first);
            if (run.last > run.first)
                buffer_format(out, "-%zu", run.last);
            buffer_append_byte(out, '\n');
        }
    }
}
