/* The builtins that pass values on, or that a check wants to know of. All others give an unknown value. */
#include "engine/lint/flow_private.h"

typedef struct {
    rego_follower *follower;
    const ast_term *term;
    const origin_list *operands;
    bool is_asserted;
} followed_call;

static origin_list members_of(rego_follower *follower, origin_list collection)
{
    return origins_look_up(follower, collection, origins_unknown(), NULL);
}

static origin_list get_by_path(const followed_call *call, const value_origin *path)
{
    const ast_term *written = call->term->items.items[1];
    origin_list found = call->operands[0];
    if (!path->is_literal)
        return origins_unknown();
    for (size_t i = 0; i < path->entries.count; i++)
        found = origins_look_up(call->follower, found, path->entries.items[i].value,
                                path->term == written ? written->items.items[i] : NULL);
    return found;
}

static origin_list follow_get(const followed_call *call)
{
    rego_follower *follower = call->follower;
    bool had_alternatives = follower->frame.has_alternatives;
    follower->frame.has_alternatives = true;
    origin_list found = {0};
    VECTOR_EACH(key, &call->operands[1]) {
        const input_place *place = (*key)->place;
        if ((*key)->kind == ORIGIN_COLLECTION)
            origins_merge(follower, &found, get_by_path(call, *key));
        else
            origins_merge(follower, &found,
                          origins_look_up(follower, call->operands[0], (origin_list){key, 1, 1},
                                          call->term->items.items[1]));

        /* It may be a path of any length. */
        if ((*key)->kind == ORIGIN_UNKNOWN ||
            (place && (place_has_form(place, FORM_LIST) || place_has_form(place, FORM_ANY))))
            origins_merge(follower, &found, origins_unknown());
    }
    origins_merge(follower, &found, call->operands[2]);
    follower->frame.has_alternatives = had_alternatives;
    return found;
}

static origin_list collect(const followed_call *call, value_kind kind, size_t operand_count)
{
    value_origin collection = {.kind = ORIGIN_COLLECTION, .term = call->term, .value = value_empty(kind)};
    for (size_t i = 0; i < operand_count; i++) {
        origin_list members = members_of(call->follower, call->operands[i]);
        VECTOR_PUSH(call->follower->arena, &collection.entries,
                    {kind == VALUE_SET ? members : origins_unknown(), members});
    }
    return origins_of(call->follower, collection);
}

static origin_list follow_concatenation(const followed_call *call)
{
    return collect(call, VALUE_ARRAY, 2);
}

static origin_list follow_rearrangement(const followed_call *call)
{
    return collect(call, VALUE_ARRAY, 1);
}

static origin_list follow_union(const followed_call *call)
{
    return collect(call, VALUE_SET, 2);
}

static origin_list follow_equality(const followed_call *call)
{
    origins_compare(call->follower, call->operands[0], call->operands[1]);
    if (call->is_asserted)
        origins_need_equal(call->follower, call->operands[0], call->operands[1], call->term->span);
    return origins_unknown();
}

static origin_list follow_inequality(const followed_call *call)
{
    origins_compare(call->follower, call->operands[0], call->operands[1]);
    return origins_unknown();
}

static origin_list follow_membership(const followed_call *call)
{
    followed_call equality = *call;
    origin_list operands[] = {call->operands[0], members_of(call->follower, call->operands[1])};
    equality.operands = operands;
    if (call->is_asserted)
        origins_need_defined(call->follower, operands[1], call->term->span);
    return follow_equality(&equality);
}

static origin_list follow_ordering(const followed_call *call)
{
    for (size_t i = 0; i < 2; i++)
        VECTOR_EACH(origin, &call->operands[i])
            if ((*origin)->place && !(*origin)->place->first_ordering.source)
                (*origin)->place->first_ordering = call->term->span;
    return origins_unknown();
}

static origin_list follow_type_test(const followed_call *call)
{
    VECTOR_EACH(origin, &call->operands[0])
        if ((*origin)->place)
            (*origin)->place->is_type_tested = true;
    return origins_unknown();
}

static origin_list follow_conversion(const followed_call *call)
{
    if (!call->follower->frame.has_alternatives)
        VECTOR_PUSH(call->follower->arena, &call->follower->flow.conversions,
                    {.term = call->term, .first = call->operands[0]});
    return origins_unknown();
}

static origin_list note_pattern(const followed_call *call, size_t operand)
{
    VECTOR_PUSH(call->follower->arena, &call->follower->flow.patterns,
                {.term = call->term, .first = call->operands[operand]});
    return origins_unknown();
}

static origin_list follow_pattern_first(const followed_call *call)
{
    return note_pattern(call, 0);
}

static origin_list follow_pattern_second(const followed_call *call)
{
    return note_pattern(call, 1);
}

/* NULL unless the value is certain to be this constant or literal. */
static const value_origin *only_literal(origin_list origins, value_kind kind)
{
    const value_origin *only = origins.count == 1 ? origins.items[0] : NULL;
    return only && only->value.kind == kind && (only->kind == ORIGIN_CONSTANT || only->is_literal) ? only
                                                                                                   : NULL;
}

/* A pattern is often a parameter between anchors. */
static origin_list follow_format(const followed_call *call)
{
    rego_follower *follower = call->follower;
    VECTOR_PUSH(follower->arena, &follower->flow.formats, {call->term, call->operands[0], call->operands[1]});
    value_origin made = {.kind = ORIGIN_TEXT, .term = call->term, .value = VALUE_TEXT("")};
    const value_origin *format = only_literal(call->operands[0], VALUE_STRING);
    const value_origin *arguments = only_literal(call->operands[1], VALUE_ARRAY);
    rego_text text = format ? value_text(format->value) : TEXT("");
    size_t verb = size_min(text_find(text, TEXT("%s"), 0), text_find(text, TEXT("%v"), 0));
    if (arguments && arguments->entries.count == 1 && verb != TEXT_NOT_FOUND &&
        text_find(text, TEXT("%"), 0) == verb && text_find(text, TEXT("%"), verb + 1) == TEXT_NOT_FOUND) {
        made.before = text_slice(text, 0, verb);
        made.inner = arguments->entries.items[0].value;
        made.after = text_slice(text, verb + 2, text.length);
    }
    return origins_of(follower, made);
}

static origin_list follow_join(const followed_call *call)
{
    rego_follower *follower = call->follower;
    value_origin made = {.kind = ORIGIN_TEXT, .term = call->term, .value = VALUE_TEXT("")};
    const value_origin *separator = only_literal(call->operands[0], VALUE_STRING);
    const value_origin *parts = only_literal(call->operands[1], VALUE_ARRAY);
    rego_buffer sides[2] = {{.arena = follower->arena}, {.arena = follower->arena}};
    size_t variable_count = 0;
    origin_list inner = {0};
    for (size_t i = 0; separator && parts && i < parts->entries.count && variable_count < 2; i++) {
        const value_origin *constant = only_literal(parts->entries.items[i].value, VALUE_STRING);
        buffer_append(&sides[variable_count], i ? value_text(separator->value) : TEXT(""));
        if (constant) {
            buffer_append(&sides[variable_count], value_text(constant->value));
        } else {
            inner = parts->entries.items[i].value;
            variable_count++;
        }
    }
    if (variable_count == 1) {
        made.before = buffer_text(&sides[0]);
        made.inner = inner;
        made.after = buffer_text(&sides[1]);
    }
    return origins_of(follower, made);
}

static const struct {
    const char *name;
    size_t arity;
    origin_list (*follow)(const followed_call *call);
} builtins[] = {
    {"equal", 2, follow_equality},
    {"neq", 2, follow_inequality},
    {"internal.member_2", 2, follow_membership},
    {"lt", 2, follow_ordering},
    {"lte", 2, follow_ordering},
    {"gt", 2, follow_ordering},
    {"gte", 2, follow_ordering},
    {"or", 2, follow_union},
    {"object.get", 3, follow_get},
    {"array.concat", 2, follow_concatenation},
    {"array.reverse", 1, follow_rearrangement},
    {"array.slice", 3, follow_rearrangement},
    {"sort", 1, follow_rearrangement},
    {"is_array", 1, follow_type_test},
    {"is_object", 1, follow_type_test},
    {"is_string", 1, follow_type_test},
    {"is_number", 1, follow_type_test},
    {"type_name", 1, follow_type_test},
    {"to_number", 1, follow_conversion},
    {"units.parse_bytes", 1, follow_conversion},
    {"sprintf", 2, follow_format},
    {"concat", 2, follow_join},
    {"re_match", 2, follow_pattern_first},
    {"regex.match", 2, follow_pattern_first},
    {"regex.split", 2, follow_pattern_first},
    {"regex.find_n", 3, follow_pattern_first},
    {"regex.find_all_string_submatch_n", 3, follow_pattern_first},
    {"regex.replace", 3, follow_pattern_second},
};

origin_list follow_builtin(rego_follower *follower, const ast_term *call, rego_text name,
                           const origin_list *operands, bool is_asserted)
{
    size_t count = call->items.count;
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (!text_is(name, builtins[i].name) || count < builtins[i].arity)
            continue;
        bool has_output = count > builtins[i].arity;
        return builtins[i].follow(&(followed_call){follower, call, operands, is_asserted && !has_output});
    }
    return origins_unknown();
}
