/* Regular expressions, and the patterns that a call keeps compiled. */
#include "engine/cel/library.h"

#include <stdatomic.h>

enum { REMEMBERED_PATTERNS = 64, REMEMBERED_SOURCE_BYTES = 4096 };

typedef struct {
    rego_arena arena; /* Holds this struct too. */
    rego_text source;
    const rego_pattern *pattern;
} remembered_pattern;

/* A slot is filled once and never changes, so threads read and add without a lock. */
struct cel_patterns {
    const rego_pattern *constant;
    _Atomic(remembered_pattern *) *slots;
};

static void forget_patterns(void *resource)
{
    const cel_patterns *patterns = resource;
    for (size_t i = 0; i < REMEMBERED_PATTERNS; i++) {
        const remembered_pattern *entry = patterns->slots[i];
        if (entry)
            arena_free(&(rego_arena[]){entry->arena}[0]);
    }
}

cel_patterns *patterns_new(rego_arena *arena, rego_value constant, const char **error)
{
    cel_patterns *patterns = ARENA_NEW(arena, cel_patterns);
    if (value_is_defined(constant)) {
        patterns->constant = pattern_compile(arena, cel_text(constant));
        return (*error = pattern_error(patterns->constant)) ? NULL : patterns;
    }
    patterns->slots = (_Atomic(remembered_pattern *) *)arena_allocate_zeroed(arena, REMEMBERED_PATTERNS,
                                                                             sizeof *patterns->slots);
    *arena_defer(arena, forget_patterns) = patterns;
    return patterns;
}

/* If another thread fills the slot first, its pattern stays. */
static void remember(_Atomic(remembered_pattern *) *slot, rego_text source)
{
    SCRATCH_ARENA(own);
    remembered_pattern *entry = ARENA_NEW(own, remembered_pattern), *empty = NULL;
    entry->source = text_copy(own, source);
    entry->pattern = pattern_compile(own, source);
    entry->arena = *own;
    if (atomic_compare_exchange_strong(slot, &empty, entry))
        *own = (rego_arena){0};
}

const rego_pattern *patterns_find(const cel_call *call, rego_text source)
{
    const cel_patterns *patterns = call->node->patterns;
    if (patterns && patterns->constant)
        return patterns->constant;
    for (size_t i = 0; patterns && source.length <= REMEMBERED_SOURCE_BYTES && i < REMEMBERED_PATTERNS; i++) {
        if (!patterns->slots[i])
            remember(&patterns->slots[i], source);
        const remembered_pattern *entry = patterns->slots[i];
        if (text_equal(entry->source, source))
            return entry->pattern;
    }
    return pattern_compile(call->arena, source);
}

static rego_value matches(const cel_call *call, const rego_value *operands)
{
    if (operands[0].kind != CEL_STRING || operands[1].kind != CEL_STRING)
        return node_operand(call->node, 1)->kind == NODE_CONSTANT && operands[1].kind == CEL_STRING
                   ? CEL_NO_OVERLOAD
                   : library_refuse(call, operands);
    const rego_pattern *pattern = patterns_find(call, cel_text(operands[1]));
    return pattern_error(pattern)
               ? cel_error(call->arena, "%s", pattern_error(pattern))
               : value_boolean(pattern_matches(call->arena, pattern, cel_text(operands[0])));
}

static rego_value find_up_to(const cel_call *call, const rego_value *operands, size_t limit)
{
    const rego_pattern *pattern = patterns_find(call, cel_text(operands[1]));
    if (pattern_error(pattern))
        return cel_error(call->arena, "Illegal regex: %s", pattern_error(pattern));
    rego_text subject = cel_text(operands[0]);
    value_vector found = {0};
    pattern_search search = pattern_search_start(call->arena, pattern, subject, 1, limit);
    while (found.count < limit && pattern_search_next(&search))
        VECTOR_PUSH(call->arena, &found,
                    value_string(text_slice(subject, search.groups[0].start, search.groups[0].end)));
    return value_array(found.items, found.count);
}

static rego_value find(const cel_call *call, const rego_value *operands)
{
    rego_value found = find_up_to(call, operands, 1);
    return cel_is_error(found) ? found : found.length ? found.items[0] : VALUE_TEXT("");
}

static rego_value find_all(const cel_call *call, const rego_value *operands)
{
    bool has_limit = call->node->operands.count > 2 && operands[2].integer >= 0;
    return find_up_to(call, operands, has_limit ? (size_t)operands[2].integer : SIZE_MAX);
}

static uint64_t price_match(const rego_value *operands, rego_value result)
{
    (void)result;
    return price_of_matching(operands[0], cel_size(operands[1]));
}

#define STRING TYPE(STRING)
#define FIND(name, function, result, ...) \
    METHOD(name, function, price_match, CALL_PATTERN | CALL_ALWAYS_PRICED, result, __VA_ARGS__)

const cel_overload library_regex[] = {
    OVERLOAD("matches", matches, NULL, CALL_PATTERN | CALL_UNGUARDED, TYPE(BOOL), STRING, STRING),
    METHOD("matches", matches, price_match, CALL_PATTERN | CALL_UNGUARDED, TYPE(BOOL), STRING, STRING),
    FIND("find", find, STRING, STRING, STRING),
    FIND("findAll", find_all, TYPE_OF(LIST, STRING), STRING, STRING),
    FIND("findAll", find_all, TYPE_OF(LIST, STRING), STRING, STRING, TYPE(INT)),
    {0},
};
