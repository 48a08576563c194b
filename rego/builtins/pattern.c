#include "rego/builtins/pattern.h"

#include "rego/base/utf8.h"
#include "rego/builtins/re2_bridge.h"
#include "rego/builtins/unicode.h"

#include <ctype.h>

/* RE2 may fill its allowance with cached states, so only a pattern that needs the larger one gets it. */
enum { USUAL_MEMORY_LIMIT = 4 << 20, LARGE_MEMORY_LIMIT = 64 << 20 };

/* Roughly what RE2 takes from the heap, and the steps that it spends, to compile. */
enum { BYTES_PER_PATTERN = 1024, BYTES_PER_INSTRUCTION = 16, STEPS_PER_INSTRUCTION = 64 };

/* RE2 cannot be interrupted, and at worst it runs each instruction for each byte. A search that could take
 * more steps than this is not started. */
#define SEARCH_STEP_LIMIT (UINT64_C(1) << 33)

struct rego_pattern {
    const void *expression;
    const char *error;
    bool too_large;
    bool can_match_inside_character;
    size_t group_count;
    size_t instruction_count;
    const char **group_names;
};

/* Go's names for Unicode classes that RE2 lacks, in lower case without separators. */
static const struct {
    const char *alias, *name;
} class_aliases[] = {
    {"letter", "L"},
    {"uppercaseletter", "Lu"},
    {"lowercaseletter", "Ll"},
    {"titlecaseletter", "Lt"},
    {"mark", "M"},
    {"number", "N"},
    {"decimalnumber", "Nd"},
    {"digit", "Nd"},
    {"punctuation", "P"},
    {"punct", "P"},
    {"symbol", "S"},
    {"separator", "Z"},
    {"control", "Cc"},
    {"cntrl", "Cc"},
    {"format", "Cf"},
    {"currencysymbol", "Sc"},
    {"mathsymbol", "Sm"},
    {"spaceseparator", "Zs"},
};

/* Writes \p{name} or \P{name}. Go ignores the case of the name, and RE2 wants it capitalised. */
static void write_unicode_class(rego_buffer *out, bool negated, rego_text name, bool in_class)
{
    if (text_starts_with(name, TEXT("^"))) {
        negated = !negated;
        name = text_slice(name, 1, name.length);
    }
    rego_buffer folded = {.arena = out->arena};
    for (size_t i = 0; i < name.length; i++)
        if (!strchr("_- ", name.bytes[i]))
            buffer_append_byte(&folded, (char)tolower((unsigned char)name.bytes[i]));
    if (text_is(buffer_text(&folded), "ascii")) {
        buffer_format(out, in_class ? "[:%sascii:]" : "[[:%sascii:]]", negated ? "^" : "");
        return;
    }
    if (folded.length && folded.length == name.length)
        name = buffer_text(&folded);
    for (size_t i = 0; i < COUNT_OF(class_aliases); i++)
        if (text_is(buffer_text(&folded), class_aliases[i].alias))
            name = text_of(class_aliases[i].name);
    buffer_append_string(out, negated ? "\\P{" : "\\p{");
    buffer_append(out, name);
    if (name.length)
        out->bytes[out->length - name.length] = (char)toupper((unsigned char)name.bytes[0]);
    buffer_append_byte(out, '}');
}

/* The length of `rest` up to and including the first `closer` after its two-byte opener, or `otherwise`. */
static size_t length_through(rego_text rest, rego_text closer, size_t otherwise)
{
    size_t found = text_find(rest, closer, 2);
    budget_tick(size_min(found, rest.length) / 8);
    return found == TEXT_NOT_FOUND ? otherwise : found + closer.length;
}

/* Rewrites the few things that Go and RE2 spell differently, and refuses \C, which Go does not have. */
static rego_text translate(rego_arena *arena, rego_text source, rego_pattern *pattern)
{
    rego_buffer out = {.arena = arena};
    bool in_class = false;
    for (rego_text rest = source; rest.length;) {
        size_t length = 1;
        bool copy = true;
        if (text_starts_with(rest, TEXT("\\Q"))) {
            length = length_through(rest, TEXT("\\E"), rest.length);
        } else if (text_starts_with(rest, TEXT("\\p{")) || text_starts_with(rest, TEXT("\\P{"))) {
            length = length_through(rest, TEXT("}"), rest.length);
            copy = rest.bytes[length - 1] != '}';
            if (!copy)
                write_unicode_class(&out, rest.bytes[1] == 'P', text_slice(rest, 3, length - 1), in_class);
        } else if (rest.bytes[0] == '\\' && rest.length > 1) {
            length = 2;
            pattern->can_match_inside_character |= rest.bytes[1] == 'B';
            if (rest.bytes[1] == 'C')
                pattern->error = "error parsing regexp: invalid escape sequence: `\\C`";
        } else if (in_class) {
            length = text_starts_with(rest, TEXT("[:")) ? length_through(rest, TEXT(":]"), 1) : 1;
            in_class = rest.bytes[0] != ']';
        } else if (rest.bytes[0] == '[') {
            in_class = true;
            length += length < rest.length && rest.bytes[length] == '^';
            length += length < rest.length && rest.bytes[length] == ']';
        } else if (text_starts_with(rest, TEXT("(?<"))) {
            buffer_append_string(&out, "(?P");
            length = 2;
            copy = false;
        }
        if (copy)
            buffer_append(&out, text_slice(rest, 0, length));
        rest = text_slice(rest, length, rest.length);
    }
    return buffer_text(&out);
}

/* RE2 says "missing ): (a" where Go says "missing closing ): `(a`". */
static const char *describe_mistake(rego_arena *arena, const char *mistake)
{
    const char *prefix = "";
    if (text_starts_with(text_of(mistake), TEXT("missing "))) {
        prefix = "missing closing ";
        mistake += strlen("missing ");
    }
    const char *colon = strstr(mistake, ": ");
    if (!colon)
        return arena_format(arena, "error parsing regexp: %s%s", prefix, mistake);
    return arena_format(arena, "error parsing regexp: %s%.*s: `%s`", prefix, (int)(colon - mistake), mistake,
                        colon + 2);
}

const rego_pattern *pattern_compile(rego_arena *arena, rego_text source)
{
    rego_pattern *pattern = ARENA_NEW(arena, rego_pattern);
    pattern->group_count = 1;
    source = translate(arena, source, pattern);
    if (pattern->error)
        return pattern;

    static const size_t limits[] = {USUAL_MEMORY_LIMIT, LARGE_MEMORY_LIMIT};
    bridge_answer answer = BRIDGE_OUT_OF_MEMORY;
    bridge_facts facts = {0};
    for (size_t i = 0; i < COUNT_OF(limits) && answer == BRIDGE_OUT_OF_MEMORY; i++) {
        void **slot = arena_defer(arena, bridge_free);
        answer = bridge_compile(source.length ? source.bytes : "", source.length, limits[i], slot, &facts);
        pattern->expression = *slot;
        budget_tick((facts.instruction_count + source.length) * STEPS_PER_INSTRUCTION);
    }
    /* Left untouched: it stands in for RE2's memory, so that the budget counts that while the pattern lives.
     */
    (void)arena_allocate(arena, BYTES_PER_PATTERN + facts.instruction_count * BYTES_PER_INSTRUCTION);
    if (answer != BRIDGE_YES) {
        pattern->too_large = answer == BRIDGE_OUT_OF_MEMORY;
        pattern->error = describe_mistake(arena, pattern->too_large ? "expression too large" : facts.error);
        return pattern;
    }
    pattern->group_count = facts.group_count;
    pattern->instruction_count = facts.instruction_count;
    if (text_find(source, TEXT("(?P<"), 0) != TEXT_NOT_FOUND) {
        pattern->group_names = ARENA_ZEROED(arena, const char *, facts.group_count);
        if (bridge_group_names(pattern->expression, pattern->group_names) != BRIDGE_YES)
            budget_fail(BUDGET_MEMORY);
    }
    return pattern;
}

const char *pattern_error(const rego_pattern *pattern)
{
    return pattern->error;
}

bool pattern_is_too_large(const rego_pattern *pattern)
{
    return pattern->too_large;
}

size_t pattern_group_count(const rego_pattern *pattern)
{
    return pattern->group_count;
}

rego_text pattern_group_name(const rego_pattern *pattern, size_t group)
{
    return pattern->group_names && pattern->group_names[group] ? text_of(pattern->group_names[group])
                                                               : TEXT("");
}

static bool find(const rego_pattern *pattern, rego_text subject, size_t from, pattern_span *groups,
                 size_t count)
{
    if (pattern->error)
        return false;
    if ((subject.length - from) * pattern->instruction_count > SEARCH_STEP_LIMIT)
        budget_fail(BUDGET_TIME);
    bridge_answer answer =
        bridge_find(pattern->expression, subject.bytes, subject.length, from, groups, count);
    if (answer == BRIDGE_OUT_OF_MEMORY)
        budget_fail(BUDGET_MEMORY);
    budget_tick(subject.length - from + pattern->instruction_count);
    return answer == BRIDGE_YES;
}

bool pattern_matches(rego_arena *arena, const rego_pattern *pattern, rego_text subject)
{
    if (text_is_ascii(subject))
        return find(pattern, subject, 0, NULL, 0);
    arena_mark mark = arena_save(arena);
    bool matches;
    if (pattern->can_match_inside_character) {
        pattern_search search = pattern_search_start(arena, pattern, subject, 1);
        matches = pattern_search_next(&search);
    } else {
        matches = find(pattern, unicode_repair(arena, subject), 0, NULL, 0);
    }
    arena_rewind(arena, mark);
    return matches;
}

pattern_search pattern_search_start(rego_arena *arena, const rego_pattern *pattern, rego_text subject,
                                    size_t group_count)
{
    pattern_search search = {
        .groups = ARENA_ARRAY(arena, pattern_span, group_count),
        .group_count = group_count,
        .pattern = pattern,
        .repaired = unicode_repair(arena, subject),
        .previous_end = TEXT_NOT_FOUND,
    };
    if (search.repaired.length != subject.length) {
        size_t *originals = ARENA_ZEROED(arena, size_t, search.repaired.length + 1);
        for (size_t original = 0, repaired = 0; original < subject.length;) {
            (void)utf8_next(subject, &original);
            (void)utf8_next(search.repaired, &repaired);
            originals[repaired] = original;
        }
        search.originals = originals;
    }
    return search;
}

bool pattern_search_next(pattern_search *search)
{
    rego_text text = search->repaired;
    while (search->next <= text.length &&
           find(search->pattern, text, search->next, search->groups, search->group_count)) {
        pattern_span match = search->groups[0];
        bool empty = match.start == match.end;
        search->next = match.end + empty;
        /* RE2 steps by bytes and Go by characters. Go also drops an empty match that touches the last one. */
        bool inside_character = match.start < text.length && utf8_is_continuation(text.bytes[match.start]);
        if (inside_character || (empty && match.start == search->previous_end))
            continue;
        search->previous_end = match.end;
        for (size_t i = 0; search->originals && i < search->group_count; i++) {
            pattern_span *group = &search->groups[i];
            if (group->start != TEXT_NOT_FOUND)
                *group = (pattern_span){search->originals[group->start], search->originals[group->end]};
        }
        return true;
    }
    return false;
}
