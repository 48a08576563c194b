#include "rego/library/pattern_replace.h"

#include "rego/library/unicode.h"
#include "rego/value/number.h"

/* Reads the `name` or `{name}` after a dollar sign. If there is none, it is empty and `offset` stays. */
static rego_text take_group_name(rego_text template, size_t *offset)
{
    bool braced = text_starts_with(text_slice(template, *offset, template.length), TEXT("{"));
    size_t start = *offset + braced;
    size_t end = start;
    for (size_t next = end; next < template.length; end = next) {
        int32_t character = utf8_next(template, &next);
        if (character != '_' && !unicode_is_letter_or_digit(character))
            break;
    }
    if (end == start || (braced && (end == template.length || template.bytes[end] != '}')))
        return TEXT("");
    *offset = end + braced;
    return text_slice(template, start, end);
}

static rego_text named_group_text(const pattern_search *search, rego_text subject, rego_text name)
{
    rego_value number = number_parse(name);
    if (number_is_small(number))
        return (uint64_t)number.integer < search->group_count
                   ? pattern_span_text(subject, search->groups[number.integer])
                   : TEXT("");
    budget_tick(search->group_count);
    for (size_t i = 1; i < search->group_count; i++)
        if (search->groups[i].start != TEXT_NOT_FOUND &&
            text_equal(pattern_group_name(search->pattern, i), name))
            return pattern_span_text(subject, search->groups[i]);
    return TEXT("");
}

static void expand_template(rego_buffer *out, rego_text template, const pattern_search *search,
                            rego_text subject)
{
    size_t offset = 0;
    for (size_t dollar; (dollar = text_find(template, TEXT("$"), offset)) != TEXT_NOT_FOUND;) {
        buffer_append(out, text_slice(template, offset, dollar));
        offset = dollar + 1;
        rego_text name = take_group_name(template, &offset);
        buffer_append(out, name.length ? named_group_text(search, subject, name) : TEXT("$"));
        offset += !name.length && offset < template.length && template.bytes[offset] == '$';
    }
    buffer_append(out, text_slice(template, offset, template.length));
}

rego_text pattern_replace(rego_arena *arena, const rego_pattern *pattern, rego_text subject,
                          rego_text replacement, bool expands)
{
    expands = expands && text_contains(replacement, "$");
    pattern_search search =
        pattern_search_start(arena, pattern, subject, expands ? pattern_group_count(pattern) : 1, SIZE_MAX);
    rego_buffer out = {.arena = arena};
    size_t copied = 0;
    for (; pattern_search_next(&search); copied = search.groups[0].end) {
        budget_tick(replacement.length);
        buffer_append(&out, text_slice(subject, copied, search.groups[0].start));
        if (expands)
            expand_template(&out, replacement, &search, subject);
        else
            buffer_append(&out, replacement);
    }
    buffer_append(&out, text_slice(subject, copied, subject.length));
    return buffer_text(&out);
}
