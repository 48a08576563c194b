/* Strings, and matching them. Lengths count characters. */
#include "engine/jmespath/functions_private.h"
#include "engine/jmespath/numbers_private.h"
#include "rego/library/go_strings.h"
#include "rego/library/pattern_replace.h"
#include "rego/library/unicode.h"
#include "rego/library/wildcard.h"

static rego_value starts_with(const jmespath_call *call, const rego_value *arguments)
{
    (void)call;
    return value_boolean(text_starts_with(value_text(arguments[0]), value_text(arguments[1])));
}

static rego_value ends_with(const jmespath_call *call, const rego_value *arguments)
{
    (void)call;
    return value_boolean(text_ends_with(value_text(arguments[0]), value_text(arguments[1])));
}

static rego_value join(const jmespath_call *call, const rego_value *arguments)
{
    return value_string(strings_join(call->arena, arguments[1], value_text(arguments[0])));
}

static rego_value compare(const jmespath_call *call, const rego_value *arguments)
{
    (void)call;
    int order = value_compare(arguments[0], arguments[1]);
    return value_integer((order > 0) - (order < 0));
}

static rego_value equal_fold(const jmespath_call *call, const rego_value *arguments)
{
    (void)call;
    return value_boolean(unicode_equal_ignoring_case(value_text(arguments[0]), value_text(arguments[1])));
}

static rego_value to_lower(const jmespath_call *call, const rego_value *arguments)
{
    return value_string(unicode_lower(call->arena, value_text(arguments[0])));
}

static rego_value to_upper(const jmespath_call *call, const rego_value *arguments)
{
    return value_string(unicode_upper(call->arena, value_text(arguments[0])));
}

/* A count that is left out, or negative, is no limit. */
static rego_value replace(const jmespath_call *call, const rego_value *arguments)
{
    int64_t count = call->node->operands.count > 3 ? jmespath_count_of(call->arena, arguments[3]) : -1;
    return value_string(strings_replace(call->arena, value_text(arguments[0]), value_text(arguments[1]),
                                        value_text(arguments[2]), count < 0 ? SIZE_MAX : (size_t)count));
}

static rego_value split(const jmespath_call *call, const rego_value *arguments)
{
    return strings_split(call->arena, value_text(arguments[0]), value_text(arguments[1]), SIZE_MAX);
}

static rego_value trim(const jmespath_call *call, const rego_value *arguments)
{
    (void)call;
    rego_text cutset = value_text(arguments[1]);
    return value_string(strings_trim(value_text(arguments[0]), &cutset, TRIM_LEFT | TRIM_RIGHT));
}

static rego_value trim_prefix(const jmespath_call *call, const rego_value *arguments)
{
    (void)call;
    rego_text text = value_text(arguments[0]);
    (void)text_take_prefix(&text, value_text(arguments[1]));
    return value_string(text);
}

static rego_value keep_start(const jmespath_call *call, const rego_value *arguments)
{
    rego_text text = value_text(arguments[0]);
    size_t end = 0;
    for (int64_t left = jmespath_count_of(call->arena, arguments[1]); left > 0 && end < text.length; left--)
        (void)utf8_next(text, &end);
    return value_string(text_slice(text, 0, end));
}

static rego_value pattern_match(const jmespath_call *call, const rego_value *arguments)
{
    return value_boolean(
        wildcard_matches(value_text(arguments[0]), jmespath_text_of(call->arena, arguments[1])));
}

/* NULL after recording the error. One that is no literal is compiled for this call alone. */
static const rego_pattern *find_pattern(const jmespath_call *call, rego_arena *scratch, rego_value source)
{
    const rego_pattern *pattern =
        call->node->pattern ? call->node->pattern : pattern_compile(scratch, value_text(source));
    if (!pattern_error(pattern))
        return pattern;
    (void)jmespath_fail(call, "%s", pattern_error(pattern));
    return NULL;
}

static rego_value regex_match(const jmespath_call *call, const rego_value *arguments)
{
    SCRATCH_ARENA(scratch);
    const rego_pattern *pattern = find_pattern(call, scratch, arguments[0]);
    return pattern ? value_boolean(
                         pattern_matches(call->arena, pattern, jmespath_text_of(call->arena, arguments[1])))
                   : value_undefined();
}

static rego_value replace_matches(const jmespath_call *call, const rego_value *arguments, bool expands)
{
    SCRATCH_ARENA(scratch);
    const rego_pattern *pattern = find_pattern(call, scratch, arguments[0]);
    return pattern ? value_string(pattern_replace(call->arena, pattern,
                                                  jmespath_text_of(call->arena, arguments[1]),
                                                  jmespath_text_of(call->arena, arguments[2]), expands))
                   : value_undefined();
}

static rego_value replace_expanding(const jmespath_call *call, const rego_value *arguments)
{
    return replace_matches(call, arguments, true);
}

static rego_value replace_literally(const jmespath_call *call, const rego_value *arguments)
{
    return replace_matches(call, arguments, false);
}

#define STRING TAKES_STRING
#define SCALAR (TAKES_STRING | TAKES_NUMBER)

const jmespath_function jmespath_strings[] = {
    {"ends_with", ends_with, {STRING, STRING}, 0, READS_WHOLE},
    {"join", join, {STRING, TAKES_STRINGS}, FUNCTION_FORMATS, READS_WHOLE},
    {"starts_with", starts_with, {STRING, STRING}, 0, READS_WHOLE},

    /* Kyverno's. */
    {"compare", compare, {STRING, STRING}, 0, READS_WHOLE},
    {"equal_fold", equal_fold, {STRING, STRING}, 0, READS_WHOLE},
    {"pattern_match", pattern_match, {STRING, SCALAR}, 0, READS_WHOLE},
    {"regex_match", regex_match, {STRING, SCALAR}, FUNCTION_PATTERN_FIRST, READS_WHOLE},
    {"regex_replace_all", replace_expanding, {STRING, SCALAR, SCALAR}, FUNCTION_PATTERN_FIRST, READS_WHOLE},
    {"regex_replace_all_literal",
     replace_literally,
     {STRING, SCALAR, SCALAR},
     FUNCTION_PATTERN_FIRST,
     READS_WHOLE},
    {"replace", replace, {STRING, STRING, STRING, TAKES_NUMBER}, 0, READS_WHOLE},
    {"replace_all", replace, {STRING, STRING, STRING}, 0, READS_WHOLE},
    {"split", split, {STRING, STRING}, 0, READS_WHOLE},
    {"to_lower", to_lower, {STRING}, 0, READS_WHOLE},
    {"to_upper", to_upper, {STRING}, 0, READS_WHOLE},
    {"trim", trim, {STRING, STRING}, 0, READS_WHOLE},
    {"trim_prefix", trim_prefix, {STRING, STRING}, 0, READS_WHOLE},
    {"truncate", keep_start, {STRING, TAKES_NUMBER}, 0, READS_WHOLE},
    {0},
};
