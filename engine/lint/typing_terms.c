/* The types of terms, and what unifying or passing one demands of it. */
#include "engine/lint/typing_private.h"

#define CONVERT_IT "convert it, or use another value"

static value_kind kind_made_by(const ast_term *term)
{
    if (term->kind == AST_ARRAY || term->kind == AST_ARRAY_COMPREHENSION)
        return VALUE_ARRAY;
    return term->kind == AST_SET || term->kind == AST_SET_COMPREHENSION ? VALUE_SET : VALUE_OBJECT;
}

static size_t item_count(const typed_term *typed)
{
    return typed->items ? typed->term->items.count : 0;
}

bool typing_is_bound(const typed_term *typed)
{
    for (size_t i = 0; i < item_count(typed); i++)
        if (!typing_is_bound(&typed->items[i]))
            return false;
    return !typed->variable || typed->variable->state.is_bound;
}

/* Only its own body binds a variable, and a closure waits for that. */
void typing_bind(definition_check *check, const typed_term *typed)
{
    typed_variable *variable = typed->variable;
    for (size_t i = 0; i < item_count(typed); i++)
        typing_bind(check, &typed->items[i]);
    if (!variable || variable->state.is_bound)
        return;
    check->is_stalled |= variable->scope != check->scope;
    typing_change(check, variable,
                  (variable_state){true, variable->state.type ? variable->state.type : &any_type});
}

const static_type *typing_type_of(definition_check *check, const typed_term *typed)
{
    if (!typed->items)
        return typed->variable ? typed->variable->state.type : typed->type;
    type_algebra *algebra = check->algebra;
    value_kind kind = kind_made_by(typed->term);
    size_t count = item_count(typed);
    const static_type *others = count ? NULL : &any_type;
    part_vector parts = {0};
    algebra_spend(algebra, count);
    for (size_t i = kind == VALUE_OBJECT; i < count; i += kind == VALUE_OBJECT ? 2 : 1) {
        const static_type *type = typing_type_of(check, &typed->items[i]);
        if (!type)
            return NULL;
        if (kind == VALUE_ARRAY)
            VECTOR_PUSH(algebra->arena, &parts, {value_integer((int64_t)i), type});
        else if (kind == VALUE_OBJECT && typed->items[i - 1].term->kind == AST_SCALAR)
            VECTOR_PUSH(algebra->arena, &parts, {typed->items[i - 1].term->value, type});
        else
            others = type_union(algebra, others, type);
    }
    return type_of_collection(algebra, kind, parts, others ? &any_type : NULL, others);
}

/* Unification. */

static bool fit(definition_check *check, const typed_term *typed, const static_type *type, bool widens);

static bool fit_items(definition_check *check, const typed_term *literal, const static_type *type,
                      bool widens)
{
    bool is_object = literal->term->kind == AST_OBJECT;
    size_t count = item_count(literal), step = 1 + is_object;
    if (type != &any_type && (type->kind != kind_made_by(literal->term) ||
                              (!type->other_values && type->parts.count != count / step)))
        return false;
    for (size_t i = is_object; i < count; i += step) {
        const ast_term *key = is_object ? literal->items[i - 1].term : NULL;
        const static_type *wanted = literal->term->kind == AST_SET ? type->values
                                    : !key ? type_select(check->algebra, type, value_integer((int64_t)i))
                                    : key->kind == AST_SCALAR ? type_select(check->algebra, type, key->value)
                                                              : &any_type;
        if (!wanted || !fit(check, &literal->items[i], wanted, widens))
            return false;
    }
    return true;
}

/* Where a literal meets a union, the compiler `widens` its variables by each choice. */
static bool fit(definition_check *check, const typed_term *typed, const static_type *type, bool widens)
{
    typed_variable *variable = typed->variable;
    algebra_spend(check->algebra, 1);
    if (variable && (widens || !variable->state.type)) {
        type = type_union(check->algebra, variable->state.type, type);
        typing_change(check, variable, (variable_state){variable->state.is_bound, type});
        return true;
    }
    if (!typed->items)
        return !typing_type_of(check, typed) ||
               types_overlap(check->algebra, typing_type_of(check, typed), type);
    if (type->kind || type == &any_type)
        return fit_items(check, typed, type, widens || type == &any_type);
    bool fits = false;
    VECTOR_EACH(choice, &type->parts)
        fits |= fit_items(check, typed, choice->type, true);
    return fits;
}

bool typing_fit(definition_check *check, const typed_term *typed, const static_type *type)
{
    return fit(check, typed, check->scope->is_lax ? &any_type : type, false);
}

/* The value that an object's literal has for a constant key, or NULL. */
static const typed_term *find_value(definition_check *check, const typed_term *object, const ast_term *key)
{
    algebra_spend(check->algebra, item_count(object));
    for (size_t i = 0; i < item_count(object); i += 2)
        if (value_equal(object->items[i].term->value, key->value))
            return &object->items[i + 1];
    return NULL;
}

static bool has_constant_keys(const typed_term *literal)
{
    for (size_t i = 0; literal->term->kind == AST_OBJECT && i < item_count(literal); i += 2)
        if (literal->items[i].term->kind != AST_SCALAR)
            return false;
    return true;
}

static bool unify(definition_check *check, const typed_term *left, const typed_term *right)
{
    const static_type *left_type = typing_type_of(check, left), *right_type = typing_type_of(check, right);
    if (left_type && right_type)
        return types_overlap(check->algebra, left_type, right_type);
    if (left_type || right_type)
        return left_type ? typing_fit(check, right, left_type) : typing_fit(check, left, right_type);
    if (!left->items || !right->items || left->term->kind == AST_SET || !has_constant_keys(left) ||
        !has_constant_keys(right))
        return typing_fit(check, left, &any_type) && typing_fit(check, right, &any_type);
    if (left->term->kind != right->term->kind || item_count(left) != item_count(right))
        return false;
    bool is_object = left->term->kind == AST_OBJECT;
    for (size_t i = is_object; i < item_count(left); i += 1 + is_object) {
        const typed_term *other =
            is_object ? find_value(check, right, left->items[i - 1].term) : &right->items[i];
        if (!other || !unify(check, &left->items[i], other))
            return false;
    }
    return true;
}

static void refuse_type(definition_check *check, const typed_term *typed, const static_type *wanted)
{
    rego_arena *arena = check->algebra->arena;
    (void)typing_fit(check, typed, wanted && typed->variable ? wanted : &any_type);
    const static_type *own = typing_type_of(check, typed);
    rego_text text = span_text(typed->term->span);
    if (own && wanted)
        typing_refuse(check, typed->term->span, CONVERT_IT,
                      "Gatekeeper would refuse `%.*s`: it is of type %s, where %s is needed",
                      TEXT_ARGUMENTS(text), type_describe(arena, own), type_describe(arena, wanted));
    else
        typing_refuse(check, typed->term->span, "give both sides the same shape",
                      "Gatekeeper would refuse `%.*s`, which can never equal the other side",
                      TEXT_ARGUMENTS(text));
}

void typing_unify(definition_check *check, const typed_term *left, const typed_term *right)
{
    if (check->scope->is_lax || unify(check, left, right))
        return;
    bool blames_left = !typing_type_of(check, left);
    refuse_type(check, blames_left ? left : right, typing_type_of(check, blames_left ? right : left));
}

/* References. */

static void suggest_keys(text_suggestion *near, const static_type *holder)
{
    VECTOR_EACH(part, &holder->parts) {
        if (!holder->kind)
            suggest_keys(near, part->type);
        else if (part->key.kind == VALUE_STRING)
            text_suggest(near, value_text(part->key));
    }
}

static void refuse_key(definition_check *check, const static_type *holder, const ast_term *key,
                       const ast_term *whole)
{
    text_suggestion near = {.wanted = value_text(key ? key->value : value_undefined())};
    suggest_keys(&near, holder);
    const char *hint = linter_hint(check->typing->linter, near.best);
    typing_refuse(check, key ? key->span : whole->span,
                  hint           ? hint
                  : holder->keys ? "correct the key"
                                 : CONVERT_IT,
                  "Gatekeeper would refuse `%.*s`: that %s has no %s", TEXT_ARGUMENTS(span_text(whole->span)),
                  type_describe(check->algebra->arena, holder), holder->keys ? "such key" : "items");
}

const static_type *typing_look_up(definition_check *check, const static_type *holder, const ast_term *key,
                                  const ast_term *whole)
{
    bool is_hollow = holder->kind == VALUE_ARRAY && !holder->values; /* Its items could not be typed. */
    const static_type *found = is_hollow ? &any_type : holder->values;
    if (key && key->kind == AST_SCALAR) {
        found = type_select(check->algebra, holder, key->value);
    } else if (key) {
        typed_term typed = typing_infer(check, key);
        if (holder->keys && !typing_fit(check, &typed, holder->keys))
            found = NULL;
        typing_bind(check, &typed);
    }
    if (!found)
        refuse_key(check, holder, key, whole);
    return found ? found : &any_type;
}

static typed_term infer_name(definition_check *check, const ast_term *term, size_t *used)
{
    const ast_term *name = term->kind == AST_REFERENCE ? term->head : term;
    if (text_is(name->name, "_"))
        return (typed_term){.term = name};
    typed_variable *variable = typing_find_variable(check, name->name);
    if (variable) {
        variable->promised = NULL;
        return (typed_term){name, .variable = variable};
    }
    rule_node *node = typing_find_rule(check, term, used);
    const static_type *type = node ? typing_of_rule(check->typing, node) : &any_type;
    return (typed_term){name, .type = node && node->parameters.count ? &any_type : type};
}

static const static_type *infer_reference(definition_check *check, const ast_term *term)
{
    size_t used = 0;
    typed_term head =
        term->head->kind == AST_NAME ? infer_name(check, term, &used) : typing_infer(check, term->head);
    check->is_stalled |= !typing_is_bound(&head);
    const static_type *type = typing_type_of(check, &head);
    if (!type)
        (void)typing_fit(check, &head, type = &any_type);
    for (size_t i = used; i < term->items.count; i++)
        type = typing_look_up(check, type, term->items.items[i], term);
    return type;
}

/* Calls. */

static const rego_builtin *find_builtin(definition_check *check, const ast_term *call)
{
    const ast_term *head = call->head;
    if (call->kind == AST_OPERATOR || head->kind == AST_NAME)
        return builtin_find(call->kind == AST_OPERATOR ? call->name : head->name);
    rego_buffer name = {.arena = check->algebra->arena};
    buffer_append(&name, head->head->name);
    VECTOR_EACH(key, &head->items) {
        buffer_append_byte(&name, '.');
        buffer_append(&name, value_text((*key)->value));
    }
    return builtin_find(buffer_text(&name));
}

static void check_is_callable(definition_check *check, const ast_term *call, const rule_node *node,
                              const rego_builtin *builtin)
{
    if (builtin && words_include(WORDS("array.flatten", "uri.is_valid", "uri.parse"), text_of(builtin->name)))
        linter_add(check->typing->linter, LINT_WARNING(GATEKEEPER_REFUSES, .span = call->span),
                   "Gatekeeper would refuse %s, which is newer than its OPA", builtin->name);
    if (node && node->type && node->type->kind && !node->parameters.count)
        typing_refuse(check, call->span, "leave out the parentheses",
                      "Gatekeeper would refuse `%.*s`: a rule with no arguments is no function",
                      TEXT_ARGUMENTS(span_text(call->span)));
}

static bool accepts(definition_check *check, const static_type *parameter, const typed_term *operand)
{
    const static_type *own = operand->items && !check->scope->is_lax ? typing_type_of(check, operand) : NULL;
    return (!own || types_overlap(check->algebra, own, parameter)) && typing_fit(check, operand, parameter);
}

static const static_type *infer_call(definition_check *check, const ast_term *call)
{
    type_algebra *algebra = check->algebra;
    size_t count = call->items.count, used;
    typed_term *operands = ARENA_ARRAY(algebra->arena, typed_term, count);
    size_t refusal_count = check->refusals.count;
    for (int closures = 0; closures < 2; closures++) /* The compiler takes closures out of a call last. */
        for (size_t i = 0; i < count; i++)
            if ((call->items.items[i]->kind >= AST_ARRAY_COMPREHENSION) == closures)
                operands[i] = typing_infer(check, call->items.items[i]);
    if (call->kind == AST_CALL && text_is(call->head->name, "print")) {
        check->refusals.count = refusal_count; /* The compiler drops the call first. */
        return &any_type;
    }
    rule_node *node = call->kind == AST_CALL ? typing_find_rule(check, call->head, &used) : NULL;
    const rego_builtin *builtin = node && node->definitions.count ? NULL : find_builtin(check, call);
    const static_type *result = builtin ? type_of_result(algebra, builtin)
                                : node  ? typing_of_rule(check->typing, node)
                                        : &any_type;
    check_is_callable(check, call, node, builtin);
    size_t arity = builtin                           ? builtin->arity
                   : node && node->definitions.count ? node->definitions.items[0].branch->arguments.count
                                                     : count;
    for (size_t i = 0; i < count; i++) {
        const static_type *wanted = i >= arity ? result
                                    : builtin  ? type_of_kinds(algebra, builtin->operands[i])
                                    : node && i < node->parameters.count ? node->parameters.items[i]
                                                                         : &any_type;
        check->is_stalled |= i < arity && !typing_is_bound(&operands[i]);
        if (!accepts(check, wanted, &operands[i]))
            refuse_type(check, &operands[i], wanted);
        if (i >= arity)
            typing_bind(check, &operands[i]);
    }
    return count > arity || check->scope->is_lax ? &any_type : result;
}

static const static_type *infer_closure(definition_check *check, const ast_term *term)
{
    const static_type *types[2];
    typing_check_closure(check, &term->body, (ast_terms){0}, term->items, types);
    if (term->kind == AST_SET_COMPREHENSION || term->kind == AST_ARRAY_COMPREHENSION)
        return type_of_collection(check->algebra, kind_made_by(term), (part_vector){0}, NULL, types[0]);
    if (term->kind == AST_OBJECT_COMPREHENSION)
        return type_of_collection(check->algebra, VALUE_OBJECT, (part_vector){0}, type_or_any(types[0]),
                                  type_or_any(types[1]));
    linter_add(check->typing->linter,
               LINT_WARNING(GATEKEEPER_REFUSES, .span = term->span, .fix = "use sprintf"),
               "Gatekeeper would refuse a template string, which is newer than its OPA");
    return type_of_scalar(VALUE_STRING);
}

typed_term typing_infer(definition_check *check, const ast_term *term)
{
    typed_term typed = {.term = term};
    size_t used;
    algebra_spend(check->algebra, 4);
    check->typing->depth++;
    if (term->kind == AST_SCALAR) {
        typed.type = type_of_scalar(term->value.kind);
    } else if (term->kind == AST_NAME) {
        typed = infer_name(check, term, &used);
    } else if (term->kind == AST_REFERENCE) {
        typed.type = infer_reference(check, term);
    } else if (term->kind == AST_CALL || term->kind == AST_OPERATOR) {
        typed.type = infer_call(check, term);
    } else if (term->kind >= AST_ARRAY_COMPREHENSION) {
        typed.type = infer_closure(check, term);
    } else {
        typed.items = ARENA_ARRAY(check->algebra->arena, typed_term, term->items.count + 1);
        for (size_t i = 0; i < term->items.count; i++)
            typed.items[i] = typing_infer(check, term->items.items[i]);
    }
    check->typing->depth--;
    return typed;
}
