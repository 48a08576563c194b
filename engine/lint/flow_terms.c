/* Follows terms, expressions and bodies. */
#include "engine/lint/flow_private.h"
#include "rego/builtins/builtin.h"

enum { DEPTH_LIMIT = 5000 };

static local_variable *find_local(rego_follower *follower, rego_text name)
{
    local_variable *local = follower->frame.locals;
    for (; local && !text_equal(local->name, name); local = local->previous)
        follower_spend(follower, 1);
    return local;
}

/* A binding is always a new entry, so that restoring `locals` undoes it. */
static void set_local(rego_follower *follower, rego_text name, bool is_bound, origin_list origins)
{
    local_variable local = {name, is_bound, origins, follower->frame.locals};
    if (!text_is(name, "_"))
        follower->frame.locals = arena_copy(follower->arena, &local, 1, sizeof local);
}

static bool is_unbound(rego_follower *follower, const ast_term *term)
{
    if (term->kind == AST_ARRAY || term->kind == AST_OBJECT) {
        VECTOR_EACH(item, &term->items)
            if (is_unbound(follower, *item))
                return true;
    }
    if (term->kind != AST_NAME)
        return false;
    if (text_is(term->name, "_"))
        return true;
    const local_variable *local = find_local(follower, term->name);
    return local ? !local->is_bound : !follow_name(follower, term).is_global;
}

static origin_list index_of(rego_follower *follower, size_t index)
{
    return origins_of(follower,
                      (value_origin){.kind = ORIGIN_CONSTANT, .value = value_integer((int64_t)index)});
}

void follow_pattern(rego_follower *follower, const ast_term *pattern, origin_list value, bool declares)
{
    const ast_terms *items = &pattern->items;
    if (pattern->kind == AST_NAME && (declares || is_unbound(follower, pattern))) {
        set_local(follower, pattern->name, true, value);
    } else if (pattern->kind == AST_ARRAY) {
        for (size_t i = 0; i < items->count; i++)
            follow_pattern(follower, items->items[i],
                           origins_look_up(follower, value, index_of(follower, i), NULL), declares);
    } else if (pattern->kind == AST_OBJECT) {
        for (size_t i = 0; i + 1 < items->count; i += 2) {
            origin_list key = follow_term(follower, items->items[i]);
            follow_pattern(follower, items->items[i + 1],
                           origins_look_up(follower, value, key, items->items[i]), declares);
        }
    } else {
        origin_list wanted = follow_term(follower, pattern);
        origins_compare(follower, wanted, value);
        origins_need_equal(follower, wanted, value, pattern->span);
        origins_use(
            follower,
            (typed_use){TYPED_EQUALITY, pattern, .right_span = pattern->span, .left = value, .right = wanted},
            true);
    }
}

static origin_list follow_as(rego_follower *follower, const ast_term *term, read_role role)
{
    read_role outer = follower->frame.role;
    follower->frame.role = role;
    origin_list origins = follow_term(follower, term);
    follower->frame.role = outer;
    return origins;
}

static origin_list follow_inner(rego_follower *follower, const ast_term *term)
{
    return follow_as(follower, term, role_within(follower->frame.role));
}

/* Of two sides that are tested for equality, neither is hoisted if it is a reference. */
static origin_list follow_side(rego_follower *follower, const ast_term *side, const ast_term *other)
{
    read_role role = follower->frame.role;
    if ((role == ROLE_NEGATED && (side->kind == AST_REFERENCE || side->kind == AST_NAME)) ||
        (role == ROLE_TEST && other->kind == AST_SCALAR))
        return follow_term(follower, side);
    return follow_inner(follower, side);
}

static bool has_origin(origin_list origins, origin_kind kind)
{
    VECTOR_EACH(origin, &origins)
        if ((*origin)->kind == kind)
            return true;
    return false;
}

/* As origins_keys(), but with repeats, which keeps a lookup in a large literal linear. */
static origin_list list_keys(rego_follower *follower, origin_list collection)
{
    if (collection.count != 1 || !collection.items[0]->is_literal)
        return origins_keys(follower, collection);
    origin_list keys = {0};
    VECTOR_EACH(entry, &collection.items[0]->entries)
        VECTOR_EACH(key, &entry->key)
            VECTOR_PUSH(follower->arena, &keys, *key);
    return keys;
}

/* `holder` is the text before the key. What a place lacks is left to the check of paths. */
static origin_list follow_key(rego_follower *follower, origin_list collection, rego_span holder,
                              const ast_term *key)
{
    origins_need_members(follower, collection);
    bool is_place = has_origin(collection, ORIGIN_PLACE);
    if (!is_place)
        origins_use(follower, (typed_use){TYPED_COLLECTION, key, holder, .left = collection}, true);
    if (!is_unbound(follower, key)) {
        origin_list name = follow_inner(follower, key);
        if (!is_place || !has_origin(name, ORIGIN_CONSTANT))
            origins_use(follower,
                        (typed_use){TYPED_KEY, key, key->span, holder, .left = name,
                                    .right = list_keys(follower, collection)},
                        true);
        return origins_look_up(follower, collection, name, key);
    }
    if (key->kind != AST_NAME || !text_is(key->name, "_"))
        follow_pattern(follower, key, origins_keys(follower, collection), false);
    return origins_look_up(follower, collection, origins_unknown(), key);
}

/* The value of the name that starts the term, and how many of the term's keys are part of that name. */
static origin_list follow_head(rego_follower *follower, const ast_term *term, size_t *used)
{
    const ast_term *head = term->kind == AST_REFERENCE ? term->head : term;
    if (head->kind != AST_NAME)
        return follow_term(follower, head);
    const local_variable *local = find_local(follower, head->name);
    if (local && local->is_bound)
        return local->origins;
    resolved_name resolved = local ? (resolved_name){0} : follow_name(follower, term);
    *used = resolved.used;
    if (resolved.rules)
        return follow_document(follower, resolved.rules,
                               *used < term->items.count ? term->items.items[*used] : NULL);
    if (resolved.is_global)
        return resolved.value;
    if (follower->frame.is_guessing || text_is(head->name, "_"))
        return origins_unknown();
    follower->frame.is_stalled = true;
    return (origin_list){0};
}

rego_span span_before_key(const ast_term *term, size_t index)
{
    rego_span span = term->span;
    rego_text text = span.source->text;
    span.end = index ? term->items.items[index - 1]->span.end : term->head->span.end;
    size_t next = span.end + text_span(text, span.end, " \t\r\n");
    if (index && next < text.length && text.bytes[next] == ']')
        span.end = (uint32_t)next + 1;
    return span;
}

static origin_list follow_reference(rego_follower *follower, const ast_term *term)
{
    size_t used = 0;
    origin_list value = follow_head(follower, term, &used);
    size_t depth = 0;
    read_role role = follower->frame.role;
    for (size_t i = used; i < term->items.count; i++) {
        depth = has_origin(value, ORIGIN_PLACE) ? depth + 1 : 0;
        if (role != ROLE_NEGATED && is_unbound(follower, term->items.items[i]))
            role = ROLE_ITERATION;
        value = follow_key(follower, value, span_before_key(term, i), term->items.items[i]);
    }
    reads_note(follower, term, value, depth, role);
    origins_need_defined(follower, value, term->span);
    return value;
}

static origin_list follow_literal(rego_follower *follower, const ast_term *term, value_kind kind)
{
    value_origin literal = {
        .kind = ORIGIN_COLLECTION, .term = term, .value = value_empty(kind), .is_literal = true};
    for (size_t i = 0; i < term->items.count; i++) {
        origin_list key = follow_inner(follower, term->items.items[i]);
        origin_list value = kind == VALUE_OBJECT ? follow_inner(follower, term->items.items[++i]) : key;
        VECTOR_PUSH(follower->arena, &literal.entries,
                    {kind == VALUE_ARRAY ? index_of(follower, i) : key, value});
    }
    return origins_of(follower, literal);
}

/* What is bound inside stays there, and so does a failure. */
static void leave_scope(rego_follower *follower, const rule_frame *outer)
{
    follower->frame.locals = outer->locals;
    follower->frame.obstacle = outer->obstacle;
    follower->frame.is_enclosed = outer->is_enclosed;
    follower->frame.is_inside_not = outer->is_inside_not;
    follower->frame.comprehension = outer->comprehension;
}

static void enclose(rego_follower *follower, const ast_term *comprehension)
{
    follower->frame.is_enclosed = true;
    follower->frame.comprehension = comprehension;
}

static origin_list follow_comprehension(rego_follower *follower, const ast_term *term, value_kind kind)
{
    rule_frame outer = follower->frame;
    follower->frame.obstacle = (rego_span){0};
    enclose(follower, term);
    follow_body(follower, &term->body);
    origin_list key = follow_as(follower, term->items.items[0], ROLE_OPERAND);
    origin_list value = kind == VALUE_OBJECT ? follow_as(follower, term->items.items[1], ROLE_OPERAND) : key;
    value_origin made = {.kind = ORIGIN_COLLECTION,
                         .term = term,
                         .value = value_empty(kind),
                         .obstacle = follower->frame.obstacle,
                         .filler = reads_find_filler(follower, term, outer.reads)};
    VECTOR_PUSH(follower->arena, &made.entries,
                {kind == VALUE_ARRAY ? origins_typed(follower, T_NUMBER) : key, value});
    leave_scope(follower, &outer);
    return origins_of(follower, made);
}

static rego_text dotted_name(rego_follower *follower, const ast_term *head)
{
    if (head->kind == AST_NAME)
        return head->name;
    rego_buffer name = {.arena = follower->arena};
    buffer_append(&name, head->head->name);
    VECTOR_EACH(key, &head->items) {
        buffer_append_byte(&name, '.');
        buffer_append(&name, value_text((*key)->value));
    }
    return buffer_text(&name);
}

/* `not x in {null, ""}` asks whether `x` is set, and is meant to fail if it is missing. */
static bool asks_if_unset(const ast_term *call)
{
    if (call->kind == AST_CALL)
        return call->head->kind == AST_NAME && text_is(call->head->name, "is_null");
    const ast_term *among = call->items.items[call->items.count - 1];
    if (!text_is(call->name, "internal.member_2") || (among->kind != AST_SET && among->kind != AST_ARRAY))
        return false;
    VECTOR_EACH(item, &among->items)
        if ((*item)->value.kind == VALUE_NULL || value_is_text((*item)->value, ""))
            return true;
    return false;
}

static origin_list follow_operand(rego_follower *follower, const ast_term *call, size_t index)
{
    const ast_term *operand = call->items.items[index];
    read_role role = follower->frame.role;
    if (role == ROLE_NEGATED && asks_if_unset(call))
        return follow_as(follower, operand, ROLE_TEST);
    if (call->kind == AST_OPERATOR &&
        (text_is(call->name, "equal") || (text_is(call->name, "neq") && role == ROLE_TEST)))
        return follow_side(follower, operand, call->items.items[1 - index]);
    return follow_inner(follower, operand);
}

static origin_list follow_call(rego_follower *follower, const ast_term *term, bool is_asserted)
{
    size_t count = term->items.count;
    resolved_name callee = term->kind == AST_CALL ? follow_name(follower, term->head) : (resolved_name){0};
    size_t arity = callee.rules ? size_min(rule_group_arity(callee.rules), count) : count;
    origin_list *operands = ARENA_ZEROED(follower->arena, origin_list, count + 1);
    for (size_t i = 0; i < arity; i++)
        operands[i] = follow_operand(follower, term, i);
    if (follower->frame.is_stalled)
        return (origin_list){0};
    if (!callee.rules)
        return follow_builtin(follower, term,
                              term->kind == AST_CALL ? dotted_name(follower, term->head) : term->name,
                              operands, is_asserted);
    origin_list result = follow_rules(follower, callee.rules, operands, arity);
    if (arity < count)
        follow_pattern(follower, term->items.items[arity], result, false);
    return result;
}

static origin_list follow_template_string(rego_follower *follower, const ast_term *term)
{
    rule_frame outer = follower->frame;
    enclose(follower, NULL);
    follow_body(follower, &term->body);
    leave_scope(follower, &outer);
    return origins_of(follower, (value_origin){.kind = ORIGIN_TEXT, .term = term, .value = VALUE_TEXT("")});
}

static origin_list follow_by_kind(rego_follower *follower, const ast_term *term)
{
    switch (term->kind) {
    case AST_SCALAR:
        return origins_of(follower,
                          (value_origin){.kind = ORIGIN_CONSTANT, .term = term, .value = term->value});
    case AST_NAME:
    case AST_REFERENCE:
        return follow_reference(follower, term);
    case AST_ARRAY:
        return follow_literal(follower, term, VALUE_ARRAY);
    case AST_SET:
        return follow_literal(follower, term, VALUE_SET);
    case AST_OBJECT:
        return follow_literal(follower, term, VALUE_OBJECT);
    case AST_CALL:
    case AST_OPERATOR:
        return follow_call(follower, term, false);
    case AST_ARRAY_COMPREHENSION:
        return follow_comprehension(follower, term, VALUE_ARRAY);
    case AST_SET_COMPREHENSION:
        return follow_comprehension(follower, term, VALUE_SET);
    case AST_OBJECT_COMPREHENSION:
        return follow_comprehension(follower, term, VALUE_OBJECT);
    case AST_TEMPLATE_STRING:
        return follow_template_string(follower, term);
    }
    return origins_unknown();
}

origin_list follow_term(rego_follower *follower, const ast_term *term)
{
    follower_spend(follower, 4);
    if (++follower->depth > DEPTH_LIMIT)
        budget_fail(BUDGET_DEPTH);
    origin_list origins = follow_by_kind(follower, term);
    follower->depth--;
    return origins;
}

static void follow_iteration(rego_follower *follower, const ast_expression *expression)
{
    const ast_term *source = expression->right;
    origin_list collection = follow_as(follower, source, expression->negated ? ROLE_NEGATED : ROLE_ITERATION);
    origins_use(follower, (typed_use){TYPED_COLLECTION, source, source->span, .left = collection}, true);
    origin_list members = origins_look_up(follower, collection, origins_unknown(), NULL);
    rule_frame outer = follower->frame;
    if (expression->kind == AST_EVERY)
        enclose(follower, NULL);
    origins_need_members(follower, collection);
    origins_need_defined(follower, members, expression->right->span);
    reads_note(follower, source, members, 0, ROLE_ITERATION);
    if (expression->key)
        follow_pattern(follower, expression->key, origins_keys(follower, collection), true);
    follow_pattern(follower, expression->left, members, true);
    if (expression->kind == AST_EVERY) {
        follow_body(follower, &expression->body);
        leave_scope(follower, &outer);
    }
}

static origin_list follow_assigned(rego_follower *follower, const ast_term *pattern, const ast_term *value)
{
    const ast_term *outer = follower->frame.assigned;
    follower->frame.assigned = value;
    origin_list origins = reads_is_output(follower, pattern) ? follow_as(follower, value, ROLE_OUTPUT)
                                                             : follow_side(follower, value, pattern);
    follower->frame.assigned = outer;
    return origins;
}

static void follow_unification(rego_follower *follower, const ast_expression *expression)
{
    const ast_term *pattern = expression->left;
    const ast_term *value = expression->right;
    if (is_unbound(follower, value)) {
        pattern = expression->right;
        value = expression->left;
    }
    if (is_unbound(follower, pattern)) {
        follow_pattern(follower, pattern, follow_assigned(follower, pattern, value), false);
        return;
    }
    origin_list right = follow_side(follower, value, pattern);
    origin_list left = follow_side(follower, pattern, value);
    origins_compare(follower, left, right);
    origins_need_equal(follower, left, right, pattern->span);
    origins_use(
        follower,
        (typed_use){TYPED_EQUALITY, pattern, pattern->span, value->span, .left = left, .right = right}, true);
}

static void follow_expression(rego_follower *follower, const ast_expression *expression)
{
    rule_frame outer = follower->frame;
    const ast_term *left = expression->left;
    follower->flow.is_partial |= expression->withs.count > 0;
    follower->frame.role = expression->negated ? ROLE_NEGATED : ROLE_TEST;
    switch (expression->kind) {
    case AST_TERM:
        if (left->kind == AST_OPERATOR)
            (void)follow_call(follower, left, true);
        else
            (void)follow_term(follower, left);
        break;
    case AST_UNIFY:
        follow_unification(follower, expression);
        break;
    case AST_ASSIGN:
        follow_pattern(follower, left, follow_assigned(follower, left, expression->right), true);
        break;
    case AST_SOME:
        VECTOR_EACH(name, &expression->names)
            set_local(follower, (*name)->name, false, (origin_list){0});
        break;
    case AST_SOME_IN:
    case AST_EVERY:
        follow_iteration(follower, expression);
        break;
    case AST_NOT:
        follower->frame.is_inside_not = true;
        follow_body(follower, &expression->body);
        break;
    }
    follower->frame.role = outer.role;
    if (expression->negated || expression->kind == AST_NOT)
        leave_scope(follower, &outer);
}

/* False, with nothing bound, if the expression has to wait for another. */
static bool try_expression(rego_follower *follower, const ast_expression *expression)
{
    rule_frame before = follower->frame;
    follower->frame.is_stalled = false;
    follow_expression(follower, expression);
    bool is_done = !follower->frame.is_stalled;
    if (!is_done) {
        leave_scope(follower, &before);
        follower->frame.reads = before.reads;
    }
    follower->frame.is_stalled = before.is_stalled;
    return is_done;
}

/* Expressions may come in any order. A nested body that cannot be ordered waits as a whole. */
void follow_body(rego_follower *follower, const ast_body *body)
{
    size_t count = body->count;
    const ast_expression **waiting =
        arena_copy(follower->arena, body->items, count, sizeof(ast_expression *));
    bool is_nested = follower->frame.is_in_body;
    follower->frame.is_in_body = true;
    for (size_t before = SIZE_MAX; count && count < before;) {
        before = count;
        count = 0;
        for (size_t i = 0; i < before; i++)
            if (!try_expression(follower, waiting[i]))
                waiting[count++] = waiting[i];
    }
    if (is_nested) {
        follower->frame.is_stalled |= count > 0;
        return;
    }
    follower->frame.is_guessing = true;
    for (size_t i = 0; i < count; i++)
        follow_expression(follower, waiting[i]);
}
