/* The variables of a body, and its expressions in the order in which the compiler would put them. */
#include "engine/lint/typing_private.h"

/* Variables. */

/* A closure does not see what its own expression, or a later one, declares. */
typed_variable *typing_find_variable(definition_check *check, rego_text name)
{
    algebra_spend(check->algebra, check->variables.count / 4);
    for (size_t i = check->variables.count; i-- > 0;) {
        typed_variable *variable = check->variables.items[i];
        if (text_equal(variable->name, name) &&
            variable->declared_at < variable->scope->position + (variable->scope == check->scope))
            return variable;
    }
    return NULL;
}

void typing_change(definition_check *check, typed_variable *variable, variable_state state)
{
    VECTOR_PUSH(check->algebra->arena, &check->trail, {variable, variable->state});
    variable->state = state;
}

static void undo_changes(definition_check *check, size_t kept_count)
{
    while (check->trail.count > kept_count) {
        const variable_change *change = &check->trail.items[--check->trail.count];
        change->variable->state = change->before;
    }
}

static typed_variable *add_variable(definition_check *check, rego_text name, size_t declared_at)
{
    typed_variable *variable = ARENA_NEW(check->algebra->arena, typed_variable);
    *variable = (typed_variable){name, check->scope, .declared_at = declared_at};
    VECTOR_PUSH(check->algebra->arena, &check->variables, variable);
    return variable;
}

/* Of an object's pattern, only the values declare anything. */
static void declare(definition_check *check, const ast_term *pattern, bool is_promise)
{
    if (!pattern)
        return;
    if (pattern->kind == AST_NAME && !text_is(pattern->name, "_")) {
        const typed_variable *known = typing_find_variable(check, pattern->name);
        if (!known || known->scope != check->scope || known->declared_at != check->scope->position)
            add_variable(check, pattern->name, check->scope->position)->promised =
                is_promise ? pattern : NULL;
    }
    bool is_object = pattern->kind == AST_OBJECT;
    for (size_t i = is_object; (is_object || pattern->kind == AST_ARRAY) && i < pattern->items.count;
         i += 1 + is_object)
        declare(check, pattern->items.items[i], is_promise);
}

/* A name that nothing declares belongs to the outermost body that has it outside closures. */
static void declare_free(definition_check *check, const ast_term *term)
{
    size_t used;
    if (!term || term->kind >= AST_ARRAY_COMPREHENSION)
        return;
    if (term->kind == AST_NAME && !text_is(term->name, "_") && !text_is(term->name, "input") &&
        !typing_find_variable(check, term->name) && !typing_find_rule(check, term, &used))
        (void)add_variable(check, term->name, 0);
    if (term->kind == AST_REFERENCE)
        declare_free(check, term->head);
    VECTOR_EACH(item, &term->items)
        declare_free(check, *item);
}

static void declare_body(definition_check *check, const ast_body *body)
{
    VECTOR_EACH(each, body) {
        const ast_expression *expression = *each;
        check->scope->position++;
        declare_free(check, expression->right);
        VECTOR_EACH(name, &expression->names)
            declare(check, *name, true);
        if (expression->kind == AST_ASSIGN || expression->kind == AST_SOME_IN) {
            declare(check, expression->key, false);
            declare(check, expression->left, false);
        } else if (expression->kind != AST_EVERY) {
            declare_free(check, expression->left);
        }
    }
}

/* Expressions. */

static typed_term infer_bound(definition_check *check, const ast_term *term)
{
    typed_term typed = typing_infer(check, term);
    check->is_stalled |= !typing_is_bound(&typed);
    return typed;
}

static bool is_literal(const ast_term *term)
{
    return term->kind == AST_ARRAY || term->kind == AST_OBJECT;
}

static void check_unification(definition_check *check, const ast_term *left, const ast_term *right,
                              bool may_bind)
{
    typed_term sides[] = {typing_infer(check, left), typing_infer(check, right)};
    size_t bound_count = (size_t)typing_is_bound(&sides[0]) + typing_is_bound(&sides[1]);
    check->is_stalled |=
        may_bind ? !bound_count && !(is_literal(left) && is_literal(right)) : bound_count < 2;
    if (check->is_stalled)
        return;
    typing_unify(check, &sides[0], &sides[1]);
    typing_bind(check, &sides[0]);
    typing_bind(check, &sides[1]);
}

static void check_iteration(definition_check *check, const ast_expression *expression)
{
    typed_term source = infer_bound(check, expression->right);
    const static_type *holder = typing_type_of(check, &source);
    if (!holder)
        (void)typing_fit(check, &source, holder = &any_type);
    typed_term item = {expression->right,
                       .type = typing_look_up(check, holder, expression->key, expression->right)};
    typed_term pattern = typing_infer(check, expression->left);
    typing_unify(check, &item, &pattern);
    typing_bind(check, &pattern);
}

static void check_nested(definition_check *check, const ast_body *body, ast_terms inputs, ast_terms outputs,
                         const static_type **types, bool is_every);

static void check_every(definition_check *check, const ast_expression *expression)
{
    ast_term *names[] = {expression->left, expression->key};
    const static_type *types[COUNT_OF(names)];
    (void)infer_bound(check, expression->right);
    check_nested(check, &expression->body, (ast_terms){names, expression->key ? 2 : 1, 2}, (ast_terms){0},
                 types, true);
}

static void check_expression(definition_check *check, const ast_expression *expression)
{
    const ast_term *left = expression->left;
    VECTOR_EACH(with, &expression->withs)
        (void)typing_infer(check, with->value);
    switch (expression->kind) {
    case AST_TERM:
        if (left->kind == AST_OPERATOR && text_is(left->name, "equal"))
            check_unification(check, left->items.items[0], left->items.items[1], false);
        else
            (void)infer_bound(check, left);
        break;
    case AST_UNIFY:
    case AST_ASSIGN:
        check_unification(check, left, expression->right, !expression->negated);
        break;
    case AST_SOME_IN:
        check_iteration(check, expression);
        break;
    case AST_EVERY:
        check_every(check, expression);
        break;
    case AST_NOT:
        typing_check_closure(check, &expression->body, (ast_terms){0}, (ast_terms){0}, NULL);
        break;
    case AST_SOME:
        break;
    }
}

/* False if some expressions are left that no order can run. */
static bool check_body(definition_check *check, const ast_body *body)
{
    bool *is_done = ARENA_ZEROED(check->algebra->arena, bool, body->count);
    size_t left_count = body->count;
    for (size_t before = SIZE_MAX; left_count && left_count < before;) {
        before = left_count;
        algebra_spend(check->algebra, body->count);
        for (size_t i = 0; i < body->count; i++) {
            if (is_done[i])
                continue;
            size_t change_count = check->trail.count, refusal_count = check->refusals.count;
            check->scope->position = i + 1;
            check->is_stalled = false;
            check_expression(check, body->items[i]);
            is_done[i] = !check->is_stalled;
            left_count -= is_done[i];
            if (is_done[i])
                continue;
            undo_changes(check, change_count);
            check->refusals.count = refusal_count;
        }
    }
    return !left_count;
}

/* Closures. */

static const static_type *final_type(definition_check *check, const ast_term *term)
{
    typed_term typed = typing_infer(check, term);
    return typing_type_of(check, &typed);
}

static void check_promises(definition_check *check, size_t first)
{
    for (size_t i = first; i < check->variables.count; i++) {
        const ast_term *name = check->variables.items[i]->promised;
        if (name)
            typing_refuse(check, name->span, "use it, or write `_` in its place",
                          "Gatekeeper would refuse `%.*s`, which is declared and never used",
                          TEXT_ARGUMENTS(name->name));
    }
}

static void check_nested(definition_check *check, const ast_body *body, ast_terms inputs, ast_terms outputs,
                         const static_type **types, bool is_every)
{
    body_scope scope = {.is_lax = is_every}, *outer = check->scope;
    size_t variable_count = check->variables.count, change_count = check->trail.count;
    bool was_stalled = check->is_stalled;
    check->scope = &scope;
    VECTOR_EACH(input, &inputs)
        declare(check, *input, is_every);
    for (size_t i = variable_count; i < check->variables.count; i++)
        check->variables.items[i]->state = (variable_state){true, is_every ? &any_type : NULL};
    declare_body(check, body);
    scope.position = body->count + 1;
    VECTOR_EACH(output, &outputs)
        declare_free(check, *output);

    bool is_ordered = check_body(check, body);
    scope.position = body->count + 1;
    check->is_stalled = !is_ordered;
    typed_term *results = ARENA_ARRAY(check->algebra->arena, typed_term, outputs.count);
    for (size_t i = 0; i < outputs.count; i++)
        results[i] = is_ordered ? infer_bound(check, outputs.items[i]) : (typed_term){.type = &any_type};
    for (size_t i = variable_count; i < check->variables.count; i++)
        check->variables.items[i]->state.type = type_or_any(check->variables.items[i]->state.type);
    for (size_t i = 0; i < outputs.count; i++) {
        const static_type *type = typing_type_of(check, &results[i]);
        types[inputs.count + i] = results[i].variable ? type : type_or_any(type);
    }
    if (is_ordered)
        check_promises(check, variable_count);
    scope.position = 0;
    for (size_t i = 0; i < inputs.count; i++)
        types[i] = type_or_any(is_ordered ? final_type(check, inputs.items[i]) : NULL);

    undo_changes(check, change_count);
    check->variables.count = variable_count;
    check->scope = outer;
    check->is_stalled |= was_stalled;
}

void typing_check_closure(definition_check *check, const ast_body *body, ast_terms inputs, ast_terms outputs,
                          const static_type **types)
{
    check_nested(check, body, inputs, outputs, types, false);
}
