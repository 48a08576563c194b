#include "rego/library/pattern.h"

#include "rego/base/child.h"
#include "rego/base/intern.h"
#include "rego/base/utf8.h"
#include "rego/library/pattern_cost.h"
#include "rego/library/pattern_literal.h"
#include "rego/library/re2_bridge.h"
#include "rego/library/unicode.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

/* RE2 may fill its allowance with cached states, so only a pattern that needs the larger one gets it. */
enum { USUAL_MEMORY_LIMIT = 4 << 20, LARGE_MEMORY_LIMIT = 64 << 20 };

/* For the patterns that nothing holds at the moment: those that rules compute, or take from objects. */
enum { MOST_IDLE_BYTES = 32 << 20 };

static intern_pool patterns = INTERN_POOL(MOST_IDLE_BYTES);

enum { STEPS_PER_INSTRUCTION = 64, GROUPS_PER_WIDTH = 4, BYTES_PER_STEP = 16 };

/* A shorter one is in too many subjects to be worth looking for first. */
enum { SHORTEST_TELLING_LITERAL = 4 };

/* Bounds on a child process where the budget has none. */
static const int64_t longest_compilation_ns = 5000000000;
static const size_t most_answer_bytes = (size_t)1 << 30;

static const double search_ns_per_step = 128;

struct rego_pattern {
    rego_text literal; /* Every match has it. */
    rego_text source;  /* In RE2's syntax. */
    pattern_cost cost;
    const void *expression;
    intern_entry *entry;
    size_t memory_limit;
    const char *error;
    bool too_large;
    bool has_end_anchor;
    bool can_match_inside_character;
    size_t group_count;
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
        pattern->has_end_anchor |= rest.bytes[0] == '$' || text_starts_with(rest, TEXT("\\z"));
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

/* Compiling. */

static void count_memory(const rego_pattern *pattern)
{
    ptrdiff_t growth = bridge_take_growth();
    if (growth)
        intern_grow(pattern->entry, growth);
    if (growth > 0)
        budget_charge((size_t)growth);
    else if (growth < 0)
        budget_refund((size_t)-growth);
}

static void release_expression(void *expression)
{
    bridge_free(expression);
    ptrdiff_t growth = bridge_take_growth();
    budget_refund(growth < 0 ? (size_t)-growth : 0);
}

/* Sets `*expression`, and raises the pattern's memory_limit if it needs that. */
static bridge_answer build(rego_pattern *pattern, void **expression, bridge_facts *facts)
{
    const char *bytes = pattern->source.length ? pattern->source.bytes : "";
    bridge_answer answer =
        bridge_compile(bytes, pattern->source.length, pattern->memory_limit, expression, facts);
    if (answer != BRIDGE_OUT_OF_MEMORY || pattern->memory_limit == LARGE_MEMORY_LIMIT)
        return answer;
    bridge_free(*expression);
    *expression = NULL;
    pattern->memory_limit = LARGE_MEMORY_LIMIT;
    return build(pattern, expression, facts);
}

typedef struct {
    rego_pattern *pattern;
    size_t peak_bytes;
} trial;

static void build_and_discard(void *pattern)
{
    (void)build(pattern, &(void *){NULL}, &(bridge_facts){0});
}

static void run_trial(void *context)
{
    trial *attempt = context;
    attempt->peak_bytes = child_run(build_and_discard, attempt->pattern);
}

/* A child compiles the pattern in half of the time that is left, which shows that this process can in the
 * other half. Returns the memory that it took. */
static size_t prove_affordable(rego_pattern *pattern)
{
    int64_t half_ns = budget_time_left() / 2;
    budget_limits limits = {
        .deadline_ns = budget_now() + (half_ns < longest_compilation_ns ? half_ns : longest_compilation_ns)};
    trial attempt = {.pattern = pattern};
    budget_status status = budget_run(limits, run_trial, &attempt);
    if (status != BUDGET_OK)
        budget_fail(status);
    return attempt.peak_bytes;
}

static const void *make_pattern(intern_making *making)
{
    rego_arena *arena = making->arena;
    rego_pattern *pattern = ARENA_NEW(arena, rego_pattern);
    pattern->entry = making->entry;
    pattern->group_count = 1;
    pattern->memory_limit = USUAL_MEMORY_LIMIT;
    rego_text source = pattern->source = translate(arena, making->key, pattern);
    if (pattern->error)
        return pattern;

    pattern_cost cost = pattern->cost = pattern_estimate(arena, source);
    void **slot = arena_defer(arena, release_expression);
    size_t peak_bytes = 0;
    if (cost.compile_ns > (double)longest_compilation_ns ||
        !budget_affords(cost.compile_ns, cost.compile_bytes)) {
        peak_bytes = prove_affordable(pattern);
        budget_charge(peak_bytes);
        budget_step_aside();
    }
    bridge_facts facts = {0};
    bridge_answer answer = build(pattern, slot, &facts);
    pattern->expression = *slot;
    budget_refund(peak_bytes);
    count_memory(pattern);
    budget_tick((facts.instruction_count + source.length) * STEPS_PER_INSTRUCTION);
    if (answer != BRIDGE_YES) {
        pattern->too_large = making->is_private = answer == BRIDGE_OUT_OF_MEMORY;
        pattern->error = describe_mistake(arena, pattern->too_large ? "expression too large" : facts.error);
        return pattern;
    }
    pattern->group_count = facts.group_count;
    rego_text literal = pattern_required_literal(arena, source);
    if (literal.length >= SHORTEST_TELLING_LITERAL)
        pattern->literal = literal;
    if (text_find(source, TEXT("(?P<"), 0) != TEXT_NOT_FOUND) {
        pattern->group_names = ARENA_ZEROED(arena, const char *, facts.group_count);
        if (bridge_group_names(pattern->expression, pattern->group_names) != BRIDGE_YES)
            budget_fail(BUDGET_MEMORY);
    }
    return pattern;
}

const rego_pattern *pattern_compile(rego_arena *arena, rego_text source)
{
    return intern(&patterns, arena, source, make_pattern, NULL);
}

void pattern_flush_cache(void)
{
    intern_flush(&patterns);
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

/* Searching. */

/* The worst case, in which RE2 follows every part of the pattern for every byte, and copies the groups as it
 * goes. Nearly every search is far quicker. */
static double search_ns(const rego_pattern *pattern, size_t length, size_t group_count)
{
    double bytes = (double)length < pattern->cost.search_reach ? (double)length : pattern->cost.search_reach;
    return (bytes + 1) * pattern->cost.search_ns_per_byte * (1 + (double)group_count / GROUPS_PER_WIDTH);
}

/* A search may first compile the pattern again, backwards, unless it is anchored at the start. */
static bool can_afford_search(const rego_pattern *pattern, size_t length, size_t group_count)
{
    pattern_cost cost = pattern->cost;
    double group_bytes = (double)(group_count * sizeof(pattern_span)) * (double)group_count;
    double duration_ns = search_ns(pattern, length, group_count);
    if (!cost.is_anchored && (group_count || pattern->has_end_anchor))
        return budget_affords(duration_ns + cost.compile_ns, group_bytes + cost.compile_bytes);
    return budget_affords(duration_ns, group_bytes);
}

/* Finds the first match that Go would, from `search->next` on. It does not use the budget. */
static bridge_answer advance(pattern_search *search, const void *expression)
{
    rego_text text = search->repaired;
    while (search->next <= text.length) {
        bridge_answer answer = bridge_find(expression, text.bytes, text.length, search->next, search->groups,
                                           search->group_count);
        if (answer != BRIDGE_YES || !search->group_count)
            return answer;
        pattern_span match = search->groups[0];
        bool empty = match.start == match.end;
        search->next = match.end + empty;
        /* RE2 steps by bytes and Go by characters. Go also drops an empty match that touches the last one. */
        bool inside_character = match.start < text.length && utf8_is_continuation(text.bytes[match.start]);
        if (!inside_character && !(empty && match.start == search->previous_end)) {
            search->previous_end = match.end;
            return BRIDGE_YES;
        }
    }
    return BRIDGE_NO;
}

struct pattern_matches_found {
    size_t count;
    size_t capacity;
    pattern_span groups[];
};

/* For a child. It compiles the pattern afresh, because another thread may have been holding the lock of the
 * pattern's cache. */
static void find_the_rest(void *context)
{
    pattern_search *search = context;
    pattern_matches_found *found = search->found;
    rego_pattern pattern = *search->pattern;
    void *expression = NULL;
    bridge_answer answer = build(&pattern, &expression, &(bridge_facts){0});
    while (answer == BRIDGE_YES && found->count < search->wanted) {
        if (found->count == found->capacity)
            _exit(EXIT_FAILURE);
        search->groups = &found->groups[found->count * search->group_count];
        answer = advance(search, expression);
        found->count += answer == BRIDGE_YES;
    }
    if (answer == BRIDGE_OUT_OF_MEMORY)
        _exit(EXIT_FAILURE);
}

static void search_in_child(pattern_search *search)
{
    size_t match_bytes = size_max(search->group_count, 1) * sizeof(pattern_span);
    size_t capacity =
        size_min(size_min(search->wanted, search->repaired.length + 2), most_answer_bytes / match_bytes);
    search->found = child_shared_memory(search->arena, sizeof *search->found + capacity * match_bytes);
    search->found->capacity = capacity;
    (void)child_run(find_the_rest, search);
    /* Left untouched: it stands in for the shared memory, so that the budget counts that. */
    (void)arena_allocate(search->arena, search->found->count * match_bytes);
}

static bool find_next(pattern_search *search)
{
    const rego_pattern *pattern = search->pattern;
    if (pattern->error || !search->wanted || search->next > search->repaired.length)
        return false;
    size_t length = search->repaired.length - search->next;
    if (!search->found && !can_afford_search(pattern, length, search->group_count))
        search_in_child(search);
    search->wanted--;
    if (search->found) {
        budget_tick(1 + search->group_count);
        search->groups = &search->found->groups[search->taken * search->group_count];
        search->wanted = search->taken < search->found->count ? search->wanted : 0;
        return search->taken++ < search->found->count;
    }
    bridge_answer answer = advance(search, pattern->expression);
    if (answer == BRIDGE_OUT_OF_MEMORY)
        budget_fail(BUDGET_MEMORY);
    count_memory(pattern);
    budget_tick((size_t)(search_ns(pattern, length, search->group_count) / search_ns_per_step));
    return answer == BRIDGE_YES;
}

bool pattern_matches(rego_arena *arena, const rego_pattern *pattern, rego_text subject)
{
    budget_tick(1 + subject.length / BYTES_PER_STEP);
    if (text_find(subject, pattern->literal, 0) == TEXT_NOT_FOUND)
        return false;
    arena_mark mark = arena_save(arena);
    pattern_search search = {.arena = arena, .pattern = pattern, .repaired = subject, .wanted = 1};
    if (!text_is_ascii(subject)) {
        if (pattern->can_match_inside_character)
            search = pattern_search_start(arena, pattern, subject, 1, 1);
        else
            search.repaired = unicode_repair(arena, subject);
    }
    bool matches = find_next(&search);
    arena_rewind(arena, mark);
    return matches;
}

pattern_search pattern_search_start(rego_arena *arena, const rego_pattern *pattern, rego_text subject,
                                    size_t group_count, size_t most_matches)
{
    pattern_search search = {
        .arena = arena,
        .wanted = most_matches,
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
    if (!find_next(search))
        return false;
    for (size_t i = 0; search->originals && i < search->group_count; i++) {
        pattern_span *group = &search->groups[i];
        if (group->start != TEXT_NOT_FOUND)
            *group = (pattern_span){search->originals[group->start], search->originals[group->end]};
    }
    return true;
}
