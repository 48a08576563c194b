/* The functions under `regex`, which work with a pattern's capturing groups. */
#include "engine/cel/library.h"
#include "rego/library/ascii.h"

/* Empty if the group took no part in the match. */
static rego_text group_text(const pattern_search *search, rego_text subject, size_t group)
{
    pattern_span span = search->groups[group];
    return span.start == TEXT_NOT_FOUND ? TEXT("") : text_slice(subject, span.start, span.end);
}

/* A list of the matches, or, if the pattern has a group, of what that captures when it is not empty. */
static rego_value extract_up_to(const cel_call *call, const rego_value *operands, size_t most_matches)
{
    rego_text subject = cel_text(operands[0]), source = cel_text(operands[1]);
    const rego_pattern *pattern = patterns_find(call, source);
    if (pattern_error(pattern))
        return cel_error(call->arena, "%s", pattern_error(pattern));
    size_t group = pattern_group_count(pattern) - 1;
    if (group > 1)
        return cel_error(call->arena, "regular expression has more than one capturing group: %s",
                         ascii_quote(call->arena, source));
    value_vector found = {0};
    pattern_search search = pattern_search_start(call->arena, pattern, subject, group + 1, most_matches);
    for (size_t i = 0; i < most_matches && pattern_search_next(&search); i++) {
        rego_text text = group_text(&search, subject, group);
        if (text.length || !group)
            VECTOR_PUSH(call->arena, &found, value_string(text));
    }
    return value_array(found.items, found.count);
}

static rego_value extract(const cel_call *call, const rego_value *operands)
{
    rego_value found = extract_up_to(call, operands, 1);
    return cel_is_error(found) ? found : found.length ? cel_some(call->arena, found.items[0]) : cel_none();
}

static rego_value extract_all(const cel_call *call, const rego_value *operands)
{
    return extract_up_to(call, operands, SIZE_MAX);
}

/* Appends the replacement, with \0 to \9 standing for groups and \\ for a backslash. Returns an error, or
 * undefined. */
static rego_value expand(rego_buffer *out, rego_text replacement, const pattern_search *search,
                         rego_text subject)
{
    budget_tick(1 + replacement.length);
    rego_text rest = replacement;
    for (size_t at; (at = text_find(rest, TEXT("\\"), 0)) != TEXT_NOT_FOUND; ascii_take(&rest, 2)) {
        buffer_append(out, ascii_take(&rest, at));
        char escaped = ascii_at(rest, 1);
        if (escaped != '\\' && !ascii_is_digit(escaped))
            return cel_error(out->arena, "invalid replacement string: '%.*s' \\ %s",
                             TEXT_ARGUMENTS(replacement),
                             rest.length > 1 ? "must be followed by a digit or \\" : "not allowed at end");
        size_t group = (size_t)(escaped - '0');
        if (escaped != '\\' && group >= search->group_count)
            return cel_error(out->arena,
                             "replacement string references group %zu but regex has only %zu group(s)", group,
                             search->group_count - 1);
        buffer_append(out, escaped == '\\' ? TEXT("\\") : group_text(search, subject, group));
    }
    buffer_append(out, rest);
    return value_undefined();
}

enum { NAMEABLE_GROUPS = 10 };

/* A count that is left out, or negative, is no limit. */
static rego_value replace(const cel_call *call, const rego_value *operands)
{
    bool has_limit = call->node->operands.count > 3 && operands[3].integer >= 0;
    size_t limit = has_limit ? (size_t)operands[3].integer : SIZE_MAX;
    if (!limit)
        return operands[0];
    const rego_pattern *pattern = patterns_find(call, cel_text(operands[1]));
    if (pattern_error(pattern))
        return cel_error(call->arena, "%s", pattern_error(pattern));
    rego_text subject = cel_text(operands[0]), replacement = cel_text(operands[2]);
    size_t group_count =
        ascii_contains(replacement, '\\') ? size_min(pattern_group_count(pattern), NAMEABLE_GROUPS) : 1;
    pattern_search search = pattern_search_start(call->arena, pattern, subject, group_count, limit);
    rego_buffer out = {.arena = call->arena};
    size_t kept_from = 0;
    for (size_t i = 0; i < limit && pattern_search_next(&search); i++) {
        buffer_append(&out, text_slice(subject, kept_from, search.groups[0].start));
        rego_value error = expand(&out, replacement, &search, subject);
        if (cel_is_error(error))
            return error;
        kept_from = search.groups[0].end;
    }
    buffer_append(&out, text_slice(subject, kept_from, subject.length));
    return value_string(buffer_text(&out));
}

/* Prices: for the call, the search and the result. */

static double unrounded_price(const rego_value *operands, rego_value result)
{
    double search = (double)(cel_size(operands[0]) + 1) * 0.1 * ((double)(cel_size(operands[1]) + 1) * 0.25);
    return 1 + search + (double)cel_size(result);
}

static uint64_t price_extract(const rego_value *operands, rego_value result)
{
    return price_round_up(unrounded_price(operands, result));
}

static uint64_t price_extract_all(const rego_value *operands, rego_value result)
{
    return price_round_up(unrounded_price(operands, result) + PRICE_NEW_LIST);
}

static uint64_t price_replace(const rego_value *operands, rego_value result)
{
    return (uint64_t)unrounded_price(operands, result);
}

#define STRING TYPE(STRING)
#define REGEX(name, function, price, ...) \
    OVERLOAD("regex." name, function, price, CALL_LATE_PATTERN, __VA_ARGS__)

const cel_overload library_regex_groups[] = {
    REGEX("extract", extract, price_extract, TYPE_OF(OPTIONAL, STRING), STRING, STRING),
    REGEX("extractAll", extract_all, price_extract_all, TYPE_OF(LIST, STRING), STRING, STRING),
    REGEX("replace", replace, price_replace, STRING, STRING, STRING, STRING),
    REGEX("replace", replace, price_replace, STRING, STRING, STRING, STRING, TYPE(INT)),
    {0},
};
