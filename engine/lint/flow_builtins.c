/* The builtins that pass values on, or that a check wants to know of. Of what the others give, only the type
 * is known. */
#include "engine/lint/flow_private.h"
#include "rego/builtins/builtin.h"

typedef struct {
    rego_follower *follower;
    const ast_term *term;
    const origin_list *operands;
    bool is_asserted;
    const rego_builtin *builtin;
} followed_call;

static origin_list result_of(const followed_call *call)
{
    return origins_typed(call->follower, call->builtin->result & T_ANY);
}

static void note_pair(const followed_call *call, typed_use_kind kind, origin_list left, origin_list right)
{
    ast_term *const *sides = call->term->items.items;
    origins_use(call->follower,
                (typed_use){kind, call->term, sides[0]->span, sides[1]->span, .left = left, .right = right},
                call->is_asserted && (kind == TYPED_EQUALITY || kind == TYPED_MEMBER));
}

static void note_operand(const followed_call *call, typed_use_kind kind, const ast_term *operand,
                         origin_list value, unsigned kinds)
{
    origins_use(call->follower,
                (typed_use){kind, operand, operand->span, .left = value, .builtin = call->builtin->name,
                            .kinds = kinds},
                kind != TYPED_ITEMS);
}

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
    origin_set found = {0};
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
    const ast_term *path = call->term->items.items[1];
    reads_note_defaulted(follower, call->term, found.list, path->kind == AST_ARRAY ? path->items.count : 1);
    origins_merge(follower, &found, call->operands[2]);
    follower->frame.has_alternatives = had_alternatives;
    return found.list;
}

/* What is made of the first operand alone is empty if that is. */
static const value_read *filler_of(const followed_call *call)
{
    return call->operands[0].count == 1 ? call->operands[0].items[0]->filler : NULL;
}

static origin_list collect(const followed_call *call, value_kind kind, size_t operand_count)
{
    value_origin collection = {.kind = ORIGIN_COLLECTION, .term = call->term, .value = value_empty(kind)};
    collection.filler = operand_count == 1 ? filler_of(call) : NULL;
    for (size_t i = 0; i < operand_count; i++) {
        origin_list members = members_of(call->follower, call->operands[i]);
        VECTOR_PUSH(call->follower->arena, &collection.entries,
                    {kind == VALUE_SET ? members : origins_typed(call->follower, T_NUMBER), members});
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

static origin_list follow_intersection(const followed_call *call)
{
    note_pair(call, TYPED_OVERLAP, members_of(call->follower, call->operands[0]),
              members_of(call->follower, call->operands[1]));
    return collect(call, VALUE_SET, 1);
}

/* Both operands are numbers, or both are sets. */
static origin_list follow_difference(const followed_call *call)
{
    unsigned left = origins_kinds(call->operands[0]) & (T_NUMBER | T_SET);
    unsigned right = origins_kinds(call->operands[1]) & (T_NUMBER | T_SET);
    unsigned kinds = left && left != (T_NUMBER | T_SET) ? left : right ? right : T_NUMBER | T_SET;
    for (size_t i = 0; i < 2; i++)
        note_operand(call, TYPED_OPERAND, call->term->items.items[i], call->operands[i], kinds);
    return kinds == T_SET && left && right ? follow_intersection(call) : origins_typed(call->follower, kinds);
}

static origin_list collection_of_type(const followed_call *call, value_kind kind, origin_list members)
{
    value_origin made = {.kind = ORIGIN_COLLECTION, .term = call->term, .value = value_empty(kind)};
    VECTOR_PUSH(call->follower->arena, &made.entries,
                {kind == VALUE_SET ? members : origins_typed(call->follower, T_NUMBER), members});
    return origins_of(call->follower, made);
}

static origin_list follow_split(const followed_call *call)
{
    return collection_of_type(call, VALUE_ARRAY, origins_typed(call->follower, T_STRING));
}

/* Whoever lists the keys can tell which are there. */
static origin_list follow_keys(const followed_call *call)
{
    reads_note_defaulted(call->follower, call->term, members_of(call->follower, call->operands[0]), 1);
    return collection_of_type(call, VALUE_SET, origins_keys(call->follower, call->operands[0]));
}

static origin_list follow_case_change(const followed_call *call)
{
    return origins_of(
        call->follower,
        (value_origin){.kind = ORIGIN_UNKNOWN, .kinds = T_STRING, .letter_case = call->builtin->name});
}

static origin_list follow_trimming(const followed_call *call)
{
    const rule_frame *frame = &call->follower->frame;
    bool is_blind = !frame->inspects_text && call->operands[0].count;
    return origins_of(call->follower,
                      (value_origin){.kind = ORIGIN_UNKNOWN,
                                     .kinds = T_STRING,
                                     .trimmed = is_blind ? call->operands[0].items[0]->place : NULL});
}

static origin_list follow_count(const followed_call *call)
{
    return origins_of(call->follower,
                      (value_origin){.kind = ORIGIN_UNKNOWN, .kinds = T_NUMBER, .filler = filler_of(call)});
}

/* `count(x) > 0`, `!= 0` or `>= 1`. */
static void note_need_for_items(const followed_call *call)
{
    rego_text name = text_of(call->builtin->name);
    if (call->is_asserted && words_include(WORDS("gt", "neq", "gte"), name) &&
        value_equal(call->term->items.items[1]->value, value_integer(text_is(name, "gte"))))
        reads_need_filled(call->follower, call->operands[0]);
}

static origin_list compare(const followed_call *call, typed_use_kind kind, origin_list right)
{
    origins_compare(call->follower, call->operands[0], right);
    if (call->is_asserted && kind != TYPED_INEQUALITY)
        origins_need_equal(call->follower, call->operands[0], right, call->term->span);
    note_pair(call, kind, call->operands[0], right);
    return result_of(call);
}

static origin_list follow_equality(const followed_call *call)
{
    return compare(call, TYPED_EQUALITY, call->operands[1]);
}

static origin_list follow_inequality(const followed_call *call)
{
    note_need_for_items(call);
    return compare(call, TYPED_INEQUALITY, call->operands[1]);
}

static origin_list follow_membership(const followed_call *call)
{
    const ast_term *collection = call->term->items.items[1];
    origins_use(call->follower,
                (typed_use){TYPED_COLLECTION, collection, collection->span, .left = call->operands[1]},
                call->is_asserted);
    origin_list members = members_of(call->follower, call->operands[1]);
    if (call->is_asserted)
        origins_need_defined(call->follower, members, call->term->span);
    return compare(call, TYPED_MEMBER, members);
}

static origin_list follow_ordering(const followed_call *call)
{
    for (size_t i = 0; i < 2; i++)
        VECTOR_EACH(origin, &call->operands[i])
            if ((*origin)->place && !(*origin)->place->first_ordering.source)
                (*origin)->place->first_ordering = call->term->span;
    note_need_for_items(call);
    note_pair(call, TYPED_ORDERING, call->operands[0], call->operands[1]);
    return result_of(call);
}

static origin_list follow_type_test(const followed_call *call)
{
    origins_note_type_test(call->follower, call->operands[0]);
    return result_of(call);
}

static origin_list follow_conversion(const followed_call *call)
{
    const rule_frame *frame = &call->follower->frame;
    bool is_bare = frame->is_set_rule && !frame->inspects_text;
    if (is_bare || !frame->has_alternatives)
        VECTOR_PUSH(call->follower->arena, &call->follower->flow.conversions,
                    {.term = call->term, .first = call->operands[0], .is_bare = is_bare});
    return result_of(call);
}

static origin_list note_pattern(const followed_call *call, size_t operand)
{
    VECTOR_PUSH(call->follower->arena, &call->follower->flow.patterns,
                {.term = call->term, .first = call->operands[operand]});
    return result_of(call);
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
    VECTOR_PUSH(follower->arena, &follower->flow.formats,
                {.term = call->term, .first = call->operands[0], .second = call->operands[1]});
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
    origin_list (*follow)(const followed_call *call);
} builtins[] = {
    {"equal", follow_equality},
    {"neq", follow_inequality},
    {"internal.member_2", follow_membership},
    {"lt", follow_ordering},
    {"lte", follow_ordering},
    {"gt", follow_ordering},
    {"gte", follow_ordering},
    {"or", follow_union},
    {"and", follow_intersection},
    {"minus", follow_difference},
    {"count", follow_count},
    {"split", follow_split},
    {"replace", follow_trimming},
    {"trim_right", follow_trimming},
    {"trim_suffix", follow_trimming},
    {"lower", follow_case_change},
    {"upper", follow_case_change},
    {"object.keys", follow_keys},
    {"object.get", follow_get},
    {"array.concat", follow_concatenation},
    {"array.reverse", follow_rearrangement},
    {"array.slice", follow_rearrangement},
    {"sort", follow_rearrangement},
    {"is_array", follow_type_test},
    {"is_object", follow_type_test},
    {"is_string", follow_type_test},
    {"is_number", follow_type_test},
    {"is_boolean", follow_type_test},
    {"is_set", follow_type_test},
    {"type_name", follow_type_test},
    {"to_number", follow_conversion},
    {"units.parse_bytes", follow_conversion},
    {"sprintf", follow_format},
    {"concat", follow_join},
    {"re_match", follow_pattern_first},
    {"regex.match", follow_pattern_first},
    {"regex.split", follow_pattern_first},
    {"regex.find_n", follow_pattern_first},
    {"regex.find_all_string_submatch_n", follow_pattern_first},
    {"regex.replace", follow_pattern_second},
};

/* The items of a place, without noting that the Rego reads them. */
static origin_list items_of(rego_follower *follower, origin_list collection)
{
    origin_set items = {0};
    VECTOR_EACH(origin, &collection) {
        const input_place *place = (*origin)->place;
        for (size_t i = 0; place && i < place->shapes.count; i++)
            origins_merge(follower, &items,
                          origins_typed(follower, shape_kinds(shape_item(place->shapes.items[i]))));
        if (!place)
            origins_merge(follower, &items, members_of(follower, (origin_list){origin, 1, 1}));
    }
    return items.list;
}

/* In an array that is written out, one wrong item is enough. */
static void note_items(const followed_call *call, const ast_term *operand, origin_list value, unsigned kinds)
{
    if (operand->kind != AST_ARRAY) {
        note_operand(call, TYPED_ITEMS, operand, items_of(call->follower, value), kinds);
        return;
    }
    for (size_t i = 0; i < operand->items.count; i++)
        note_operand(call, TYPED_OPERAND, operand->items.items[i], value.items[0]->entries.items[i].value,
                     kinds);
}

static void note_operands(const followed_call *call)
{
    const rego_builtin *builtin = call->builtin;
    if ((builtin->flags & BUILTIN_CHECKS_OPERANDS) || !strcmp(builtin->name, "minus"))
        return;
    for (size_t i = 0; i < builtin->arity; i++) {
        unsigned kinds = builtin->operands[i] & T_ANY;
        unsigned item_kinds = builtin->operands[i] / T_OF(1U);
        if (kinds != T_ANY)
            note_operand(call, TYPED_OPERAND, call->term->items.items[i], call->operands[i], kinds);
        if (item_kinds && !(origins_kinds(call->operands[i]) & ~(unsigned)(T_ARRAY | T_SET)))
            note_items(call, call->term->items.items[i], call->operands[i], item_kinds);
    }
}

origin_list follow_builtin(rego_follower *follower, const ast_term *term, rego_text name,
                           const origin_list *operands, bool is_asserted)
{
    const rego_builtin *builtin = builtin_find(name);
    if (!builtin || term->items.count < builtin->arity)
        return origins_unknown();
    bool has_output = term->items.count > builtin->arity;
    followed_call call = {follower, term, operands, is_asserted && !has_output, builtin};
    note_operands(&call);
    follower->frame.inspects_text |=
        term->kind == AST_CALL &&
        words_include(WORDS("is_number", "is_string", "type_name", "endswith", "regex.match", "re_match"),
                      name);
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (name.bytes[0] == builtins[i].name[0] && text_is(name, builtins[i].name))
            return builtins[i].follow(&call);
    return result_of(&call);
}
