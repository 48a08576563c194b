/* The regex.* builtins. */
#include "rego/builtins/shared.h"
#include "rego/library/big_number.h"
#include "rego/library/pattern_replace.h"
#include "rego/value/render.h"

static const void *prepare_pattern(rego_arena *arena, rego_value operand)
{
    return pattern_compile(arena, value_text(operand));
}

static const builtin_preparer pattern_first = {0, prepare_pattern};
static const builtin_preparer pattern_second = {1, prepare_pattern};

/* Go might have room for a pattern that is too large here, so that must never pass for a mistake in it. */
static const rego_pattern *pattern_of(const builtin_call *call, rego_value operand)
{
    const rego_pattern *pattern = call->prepared ? call->prepared : prepare_pattern(call->arena, operand);
    if (pattern_is_too_large(pattern))
        budget_fail(BUDGET_MEMORY);
    return pattern;
}

/* NULL after recording the error. */
static const rego_pattern *valid_pattern_of(builtin_call *call, rego_value operand)
{
    const rego_pattern *pattern = pattern_of(call, operand);
    if (!pattern_error(pattern))
        return pattern;
    (void)builtin_error(call, "%s", pattern_error(pattern));
    return NULL;
}

static rego_value builtin_is_valid(builtin_call *call, const rego_value *operands)
{
    return value_boolean(operands[0].kind == VALUE_STRING && !pattern_error(pattern_of(call, operands[0])));
}

static rego_value builtin_match(builtin_call *call, const rego_value *operands)
{
    arena_mark mark = arena_save(call->arena);
    const rego_pattern *pattern = valid_pattern_of(call, operands[0]);
    if (!pattern)
        return value_undefined();
    bool matches = pattern_matches(call->arena, pattern, value_text(operands[1]));
    if (!call->prepared)
        arena_rewind(call->arena, mark);
    return value_boolean(matches);
}

static rego_value find_all(builtin_call *call, const rego_value *operands, bool with_groups)
{
    int64_t limit;
    if (!plain_integer_operand(call, operands, 2, &limit))
        return value_undefined();
    const rego_pattern *pattern = valid_pattern_of(call, operands[0]);
    if (!pattern)
        return value_undefined();
    rego_text subject = value_text(operands[1]);
    size_t group_count = with_groups ? pattern_group_count(pattern) : 1;
    pattern_search search = pattern_search_start(call->arena, pattern, subject, group_count, (size_t)limit);
    value_vector matches = {0};
    while (pattern_search_next(&search)) {
        rego_value *groups = ARENA_ARRAY(call->arena, rego_value, group_count);
        for (size_t i = 0; i < group_count; i++)
            groups[i] = value_string(pattern_span_text(subject, search.groups[i]));
        VECTOR_PUSH(call->arena, &matches, with_groups ? value_array(groups, group_count) : groups[0]);
    }
    return value_array(matches.items, matches.count);
}

static rego_value builtin_find_n(builtin_call *call, const rego_value *operands)
{
    return find_all(call, operands, false);
}

static rego_value builtin_find_submatches(builtin_call *call, const rego_value *operands)
{
    return find_all(call, operands, true);
}

/* An empty match at either end of the subject splits nothing off. */
static rego_value builtin_split(builtin_call *call, const rego_value *operands)
{
    const rego_pattern *pattern = valid_pattern_of(call, operands[0]);
    if (!pattern)
        return value_undefined();
    rego_text subject = value_text(operands[1]);
    value_vector parts = {0};
    pattern_span last = {0};
    for (pattern_search search = pattern_search_start(call->arena, pattern, subject, 1, SIZE_MAX);
         pattern_search_next(&search); last = search.groups[0])
        if (search.groups[0].end)
            VECTOR_PUSH(call->arena, &parts,
                        value_string(text_slice(subject, last.end, search.groups[0].start)));
    if (subject.length ? last.start != subject.length : operands[0].length > 0)
        VECTOR_PUSH(call->arena, &parts, value_string(text_slice(subject, last.end, subject.length)));
    return value_array(parts.items, parts.count);
}

static rego_value builtin_replace(builtin_call *call, const rego_value *operands)
{
    const rego_pattern *pattern = valid_pattern_of(call, operands[1]);
    if (!pattern)
        return value_undefined();
    return value_string(
        pattern_replace(call->arena, pattern, value_text(operands[0]), value_text(operands[2]), true));
}

/* Outside the delimiters a template is literal text; inside them, a pattern that must be valid by itself. */
static rego_value template_to_pattern(builtin_call *call, rego_value template, char open, char close)
{
    rego_text text = value_text(template);
    rego_buffer source = {.arena = call->arena};
    buffer_append_byte(&source, '^');
    size_t depth = 0;
    size_t start = 0;
    size_t i = 0;
    for (; i < text.length && (depth || text.bytes[i] != close || open == close); i++) {
        char byte = text.bytes[i];
        if (byte == open) {
            start = depth++ ? start : i + 1;
        } else if (!depth) {
            buffer_append_string(&source, byte && strchr("\\.+*?()|[]{}^$", byte) ? "\\" : "");
            buffer_append_byte(&source, byte);
        } else if (byte == close && !--depth) {
            rego_text inner = text_slice(text, start, i);
            if (!valid_pattern_of(
                    call, value_string(text_of(arena_format(call->arena, "^%.*s$", TEXT_ARGUMENTS(inner))))))
                return value_undefined();
            buffer_append_byte(&source, '(');
            buffer_append(&source, inner);
            buffer_append_byte(&source, ')');
        }
    }
    if (depth || i < text.length)
        return builtin_error(call, "unbalanced braces in %s", render_to_text(call->arena, template).bytes);
    buffer_append_byte(&source, '$');
    return value_string(buffer_text(&source));
}

static rego_value builtin_template_match(builtin_call *call, const rego_value *operands)
{
    for (size_t i = 2; i < 4; i++)
        if (operands[i].length != 1)
            return builtin_error(call, "%s delimiter has to be exactly one character long but is %u long",
                                 i == 2 ? "start" : "end", operands[i].length);
    rego_value source = template_to_pattern(call, operands[0], operands[2].bytes[0], operands[3].bytes[0]);
    return value_is_defined(source) ? builtin_match(call, (rego_value[]){source, operands[1]}) : source;
}

static const rego_builtin rows[] = {
    {"regex.match", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, builtin_match, &pattern_first},
    {"re_match", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_DEPRECATED, builtin_match, &pattern_first},
    {"regex.is_valid", 1, {T_STRING}, T_BOOLEAN, BUILTIN_CHECKS_OPERANDS, builtin_is_valid, NULL},
    {"regex.find_n",
     3,
     {T_STRING, T_STRING, T_NUMBER},
     T_ARRAY,
     BUILTIN_PURE,
     builtin_find_n,
     &pattern_first},
    {"regex.find_all_string_submatch_n",
     3,
     {T_STRING, T_STRING, T_NUMBER},
     T_ARRAY,
     BUILTIN_PURE,
     builtin_find_submatches,
     &pattern_first},
    {"regex.split", 2, {T_STRING, T_STRING}, T_ARRAY, BUILTIN_PURE, builtin_split, &pattern_first},
    {"regex.replace",
     3,
     {T_STRING, T_STRING, T_STRING},
     T_STRING,
     BUILTIN_PURE,
     builtin_replace,
     &pattern_second},
    {"regex.template_match",
     4,
     {T_STRING, T_STRING, T_STRING, T_STRING},
     T_BOOLEAN,
     BUILTIN_PURE,
     builtin_template_match,
     NULL},
    {"regex.globs_match", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, builtin_globs_match, NULL},
};

const builtin_family regex_builtins = BUILTIN_FAMILY("Regular expressions", rows);
