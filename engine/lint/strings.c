/* Regular expressions and formats. */
#include "engine/lint/flow.h"
#include "rego/runtime.h"

/* "" if it compiles. */
static const char *pattern_fault(policy_linter *linter, rego_text pattern)
{
    void **slot = table_slot(&linter->patterns, pattern);
    if (!*slot) {
        SCRATCH_ARENA(scratch);
        const char *error = pattern_error(pattern_compile(scratch, pattern));
        *slot = text_to_string(linter->arena, text_of(error ? error : ""));
    }
    return *slot;
}

static void check_pattern(policy_linter *linter, lint_remark remark, const value_origin *around,
                          rego_text text, const char *subject)
{
    rego_arena *arena = linter->arena;
    rego_buffer whole = {.arena = arena};
    buffer_append(&whole, around->before);
    buffer_append(&whole, text);
    buffer_append(&whole, around->after);
    const char *error = pattern_fault(linter, buffer_text(&whole));
    if (*error)
        linter_add(linter, remark, "%s is no valid regular expression: %s", subject, error);
}

static bool is_compared_with(const input_place *place, rego_value value)
{
    VECTOR_EACH(compared, &place->compared)
        if (value_equal(*compared, value))
            return true;
    return false;
}

/* A parameter beside this one may say whether it is a pattern at all, as in {type: glob, value: "*.a"}. */
static bool may_have_mode(const input_place *place)
{
    VECTOR_EACH(sibling, &place->parent->members)
        VECTOR_EACH(value, &(*sibling)->compared)
            if (*sibling != place && value_text(*value).length)
                return true;
    return false;
}

static void check_given_patterns(policy_linter *linter, const value_origin *around, const input_place *place)
{
    if (!place->given.count)
        return;
    const char *subject = arena_format(linter->arena, "this value of `%s`", place_path(linter->arena, place));
    VECTOR_EACH(given, &place->given) {
        rego_value value = (*given)->value;
        lint_remark remark = {.code = LINT_INVALID_REGEX,
                              .severity = may_have_mode(place) ? SEVERITY_WARNING : SEVERITY_ERROR,
                              .location = node_location(*given)};
        if (value.kind == VALUE_STRING && !is_compared_with(place, value))
            check_pattern(linter, remark, around, value_text(value), subject);
    }
}

static void check_patterns(policy_linter *linter, const value_origin *origin)
{
    origin_list texts = origin->kind == ORIGIN_TEXT ? origin->inner : (origin_list){&origin, 1, 1};
    VECTOR_EACH(each, &texts) {
        const value_origin *text = *each;
        if (text->kind == ORIGIN_CONSTANT && text->value.kind == VALUE_STRING)
            check_pattern(linter, LINT_ERROR(INVALID_REGEX, .span = text->term->span), origin,
                          value_text(text->value), "this");
        else if (text->place)
            check_given_patterns(linter, origin, text->place);
    }
}

/* Go is given a number as an integer or a float, and anything else as a string. */
#define STRING_VERBS "vTsqxX"
#define INTEGER_VERBS "vTdbcoOqxXU"
#define FLOAT_VERBS "vTbeEfFgGxX"

static bool is_among(const char *verbs, int32_t verb)
{
    return verb > 0 && verb < 0x80 && strchr(verbs, verb);
}

/* VALUE_UNDEFINED if it is not known. */
static value_kind kind_of_place(const input_place *place)
{
    value_kind kind = shape_scalar_kind(place->shapes.items[0]);
    VECTOR_EACH(shape, &place->shapes)
        if (shape_scalar_kind(*shape) != kind || place->is_type_tested)
            return VALUE_UNDEFINED;
    return kind;
}

/* The kind of the argument, if the verb suits none of its origins; otherwise VALUE_UNDEFINED. */
static value_kind find_misfit(origin_list argument, int32_t verb)
{
    value_kind kind = VALUE_UNDEFINED;
    VECTOR_EACH(origin, &argument) {
        kind = (*origin)->place ? kind_of_place((*origin)->place) : (value_kind)(*origin)->value.kind;
        if ((*origin)->value.is_literal && verb == 's') /* It suits an integer beyond 64 bits. */
            return VALUE_UNDEFINED;
        bool may_be_float = (*origin)->place || !number_is_small((*origin)->value);
        if (!kind || is_among(kind == VALUE_NUMBER ? INTEGER_VERBS : STRING_VERBS, verb) ||
            (kind == VALUE_NUMBER && may_be_float && is_among(FLOAT_VERBS, verb)))
            return VALUE_UNDEFINED;
    }
    return kind;
}

/* The verb of the next directive: 0 at the end of the format, and '!' if a directive is cut short. */
static int32_t next_verb(rego_text format, size_t *offset)
{
    int32_t verb = '%';
    while (verb == '%') {
        size_t percent = text_find(format, TEXT("%"), *offset);
        if (percent == TEXT_NOT_FOUND)
            return 0;
        *offset = percent + 1;
        while (*offset < format.length && is_among("+-# .0123456789", format.bytes[*offset]))
            ++*offset;
        verb = *offset < format.length ? utf8_next(format, offset) : '!';
    }
    return verb;
}

/* NULL if the format fits, or picks its arguments in a way that is not followed here. */
static const char *find_fault(rego_arena *arena, rego_text format, const value_origin *arguments)
{
    size_t given = arguments->entries.count;
    size_t count = 0;
    const char *misfit = NULL;
    int32_t verb;
    for (size_t offset = 0; (verb = next_verb(format, &offset)) != 0; count++) {
        if (verb == '[' || verb == '*')
            return NULL;
        if (!is_among(STRING_VERBS INTEGER_VERBS FLOAT_VERBS, verb))
            return verb == 't' ? "%t fits nothing, because a boolean is formatted as a string"
                               : "a % is followed by no verb";
        value_kind kind =
            count < given ? find_misfit(arguments->entries.items[count].value, verb) : VALUE_UNDEFINED;
        if (kind && !misfit)
            misfit = arena_format(arena, "%%%c does not fit argument %zu, which is of type %s", verb,
                                  count + 1, value_kind_name(kind));
    }
    if (count == given)
        return misfit;
    return arena_format(arena, "the format has %zu verb%s for %zu argument%s", count, count == 1 ? "" : "s",
                        given, given == 1 ? "" : "s");
}

/* Formats and arguments that vary are paired in ways that are not known, so all pairs must be at fault. */
static const char *find_certain_fault(rego_arena *arena, const builtin_use *use)
{
    const char *fault = NULL;
    VECTOR_EACH(format, &use->first) {
        VECTOR_EACH(arguments, &use->second) {
            if ((*format)->kind != ORIGIN_CONSTANT || !(*arguments)->is_literal ||
                (*arguments)->value.kind != VALUE_ARRAY)
                return NULL;
            fault = find_fault(arena, value_text((*format)->value), *arguments);
            if (!fault)
                return NULL;
        }
    }
    return fault;
}

/* A function may ask for its argument's type before it formats it, so every call must be at fault. */
static void check_formats(policy_linter *linter, const template_flow *flow)
{
    rego_table fitting = {.arena = linter->arena};
    const char **faults = ARENA_ARRAY(linter->arena, const char *, flow->formats.count);
    for (size_t i = 0; i < flow->formats.count; i++) {
        const builtin_use *use = &flow->formats.items[i];
        faults[i] = find_certain_fault(linter->arena, use);
        if (!faults[i])
            *table_slot(&fitting, term_key(&use->term)) = linter;
    }
    for (size_t i = 0; i < flow->formats.count; i++) {
        const builtin_use *use = &flow->formats.items[i];
        if (faults[i] && !table_get(&fitting, term_key(&use->term)))
            linter_add(linter, LINT_WARNING(FORMAT_MISMATCH, .span = use->term->span), "%s", faults[i]);
    }
}

void lint_strings(const template_flow *flow)
{
    policy_linter *linter = flow->places.linter;
    VECTOR_EACH(use, &flow->patterns)
        VECTOR_EACH(origin, &use->first)
            check_patterns(linter, *origin);
    check_formats(linter, flow);
}
