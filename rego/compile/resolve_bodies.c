/* Expressions, rules and queries from syntax to core. */
#include "rego/compile/resolve_private.h"

/* Whether the term calls one of the builtins that are syntax in disguise, and no rule of the same name. */
static bool is_call_of(resolver *r, const ast_term *term, const char *name)
{
    static_path path;
    return term->kind == AST_CALL && term->head->kind == AST_NAME && text_is(term->head->name, name) &&
           resolve_static_path(r, term->head, &path) && path.root == TERM_CONSTANT;
}

static core_step *add_test(resolver *r, core_term *term)
{
    core_step *step = add_step(r, STEP_TEST, term->span);
    step->left = term;
    return step;
}

core_term *resolve_values_of(resolver *r, const ast_expression *expression, collect_mode mode)
{
    core_term *comprehension = term_new(r->c, TERM_COMPREHENSION, expression->span);
    comprehension->mode = mode;
    name_scope scope;
    scope_open(r, &scope, &comprehension->body, NULL);
    core_term *value;
    resolve_expression(r, expression, &value);
    VECTOR_PUSH(r->c->arena, &comprehension->items, value);
    VECTOR_EACH(step, &comprehension->body)
        (*step)->origin = NULL;
    scope_close(r);
    return comprehension;
}

/* Its operands are evaluated apart from the body, so that an undefined one is printed and stops nothing. */
static core_step *resolve_print(resolver *r, const ast_term *call)
{
    bool was_discarding = r->discarding;
    r->discarding |= !r->c->options->keep_print && !r->c->options->trace;
    core_terms operands = {0};
    VECTOR_EACH(operand, &call->items) {
        ast_expression alone = {.kind = AST_TERM, .span = (*operand)->span, .left = *operand};
        VECTOR_PUSH(r->c->arena, &operands, resolve_values_of(r, &alone, COLLECT_SET));
    }
    bool dropped = r->discarding;
    r->discarding = was_discarding;
    if (dropped)
        return add_test(r, term_constant(r->c, value_boolean(true), call->span));
    core_step *step = add_step(r, STEP_PRINT, call->span);
    step->operands = operands;
    return step;
}

static core_step *resolve_bare_term(resolver *r, const ast_term *term, core_term **value)
{
    if (is_call_of(r, term, "print"))
        return resolve_print(r, term);
    if (term->kind != AST_CALL && term->kind != AST_OPERATOR) {
        core_term *resolved = resolve_term(r, term);
        return value ? add_unify(r, *value = term_temporary(r->c, term->span), resolved)
                     : add_test(r, resolved);
    }
    core_step *step = resolve_call(r, term, true);
    if (step && value && !step->left)
        *value = step->left = term_temporary(r->c, term->span);
    return step;
}

static core_step *resolve_assignment(resolver *r, const ast_expression *expression)
{
    if (expression->negated)
        resolver_error(r, REGO_COMPILE_ERROR, expression->span,
                       "cannot assign vars inside negated expression");
    if (expression->left->kind == AST_SCALAR)
        resolver_error(r, REGO_COMPILE_ERROR, expression->span, "cannot assign to %s: use == to compare",
                       value_kind_name(expression->left->value.kind));
    core_term *right = resolve_term(r, expression->right);
    core_term *left = declare_pattern(r, expression->left, DECLARED_BY_ASSIGNMENT);
    if (left->kind == TERM_VARIABLE)
        left->variable->assigned = true;
    return add_unify(r, left, right);
}

static core_term *declare_or_invent(resolver *r, const ast_term *pattern, rego_span span)
{
    return pattern ? declare_pattern(r, pattern, DECLARED_BY_SOME) : term_temporary(r->c, span);
}

static core_step *resolve_some_in(resolver *r, const ast_expression *expression)
{
    core_term *collection = resolve_term(r, expression->right);
    r->collection = expression->right;
    core_term *key = declare_or_invent(r, expression->key, expression->span);
    core_term *item = declare_or_invent(r, expression->left, expression->span);
    r->collection = NULL;
    return add_unify(r, item, extend_reference(r, collection, key));
}

static core_step *resolve_enclosing(resolver *r, const ast_expression *expression)
{
    bool is_every = expression->kind == AST_EVERY;
    core_term *domain = is_every ? lift_term(r, resolve_term(r, expression->right)) : NULL;
    core_step *step = add_step(r, is_every ? STEP_EVERY : STEP_NOT, expression->span);
    step->left = domain;
    name_scope outer;
    name_scope inner;
    scope_open(r, &outer, &step->body, NULL);
    if (is_every) {
        VECTOR_PUSH(r->c->arena, &step->operands, declare_or_invent(r, expression->key, expression->span));
        VECTOR_PUSH(r->c->arena, &step->operands, declare_or_invent(r, expression->left, expression->span));
    }
    scope_open(r, &inner, &step->body, &expression->body);
    resolve_body(r, &expression->body);
    scope_close(r);
    scope_close(r);
    return step;
}

/* The step that decides the expression, after those that it needs first; NULL if there is none. */
static core_step *resolve_steps(resolver *r, const ast_expression *expression, core_term **value)
{
    switch (expression->kind) {
    case AST_TERM:
        if (expression->left->items.count == 2 &&
            (is_call_of(r, expression->left, "eq") || is_call_of(r, expression->left, "assign"))) {
            ast_expression infix = *expression;
            infix.kind = is_call_of(r, expression->left, "eq") ? AST_UNIFY : AST_ASSIGN;
            infix.left = expression->left->items.items[0];
            infix.right = expression->left->items.items[1];
            return resolve_steps(r, &infix, value);
        }
        return resolve_bare_term(r, expression->left, expression->negated ? NULL : value);
    case AST_UNIFY: {
        core_term *left = resolve_term(r, expression->left);
        return add_unify(r, left, resolve_term(r, expression->right));
    }
    case AST_ASSIGN:
        return resolve_assignment(r, expression);
    case AST_SOME:
        VECTOR_EACH(name, &expression->names)
            VECTOR_PUSH(r->c->arena, &r->scope->declared, declare_pattern(r, *name, DECLARED_BY_SOME));
        return add_test(r, term_constant(r->c, value_boolean(true), expression->span));
    case AST_SOME_IN:
        return resolve_some_in(r, expression);
    case AST_EVERY:
    case AST_NOT:
        return resolve_enclosing(r, expression);
    }
    return NULL;
}

void resolve_expression(resolver *r, const ast_expression *expression, core_term **value)
{
    core_origin *outer_origin = r->origin;
    r->origin = r->c->options->trace ? ARENA_NEW(r->c->arena, core_origin) : NULL;
    r->withs = resolve_withs(r, expression);
    if (value)
        *value = term_constant(r->c, value_boolean(true), expression->span);
    core_step *step = resolve_steps(r, expression, value);
    if (step) {
        step->negated = expression->negated && step->kind != STEP_NOT;
        step->span = step->kind == STEP_CALL ? step->span : expression->span;
    }
    if (r->origin) {
        r->origin->span = expression->span;
        r->origin->last = step;
    }
    r->withs = NULL;
    r->origin = outer_origin;
}

void resolve_body(resolver *r, const ast_body *expressions)
{
    VECTOR_EACH(expression, expressions)
        resolve_expression(r, *expression, NULL);
}

static void resolve_parameters(resolver *r, const ast_rule *rule, core_definition *definition)
{
    VECTOR_EACH(argument, &rule->arguments) {
        core_term *pattern = declare_pattern(r, *argument, DECLARED_AS_ARGUMENT);
        core_term *parameter = term_temporary(r->c, pattern->span);
        VECTOR_PUSH(r->c->arena, &definition->parameters, parameter);
        (void)add_unify(r, pattern, parameter);
    }
}

static bool find_lookup(core_term *term, void *found)
{
    *(bool *)found |= term_is_reference(term) || term->kind == TERM_COMPREHENSION;
    return true;
}

static bool looks_anything_up(core_term *term)
{
    bool found = false;
    walk_term(term, &(core_visitor){.term = find_lookup, .context = &found});
    return found;
}

core_definition *resolve_rule(compiler *c, const ast_module *module, const ast_rule *rule,
                              const rule_node *node)
{
    const rule_node *package = tree_find(c, module->package.items, module->package.count);
    core_definition *first = NULL;
    core_definition **link = &first;
    for (const ast_rule *branch = rule; branch; branch = branch->otherwise) {
        resolver r = {.c = c, .module = module, .package = package, .undeclared = {.arena = c->arena}};
        core_definition *definition = ARENA_NEW(c->arena, core_definition);
        definition->span = branch->head_span;
        name_scope scope;
        scope_open(&r, &scope, &definition->body, &branch->body);
        resolve_parameters(&r, rule, definition);
        resolve_body(&r, &branch->body);
        for (size_t i = node->depth - package->depth; i < rule->path.count; i++)
            VECTOR_PUSH(c->arena, &definition->head, lift_term(&r, resolve_term(&r, rule->path.items[i])));
        core_term *value = resolve_term(&r, branch->value);
        definition->pattern = looks_anything_up(value) ? NULL : value;
        VECTOR_PUSH(c->arena, &definition->head, lift_term(&r, value));
        scope_close(&r);
        *link = definition;
        link = &definition->otherwise;
    }
    return first;
}

typedef struct {
    compiler *c;
    core_terms bindings; /* Name, variable, name, variable. */
    bool iterates;
} query_facts;

static bool note_query_variable(core_term *term, void *context)
{
    query_facts *facts = context;
    core_variable *variable = term->variable;
    if (!variable || !variable->name.length || variable->mark == facts)
        return true;
    variable->mark = facts;
    facts->iterates = true;
    if (!text_is(variable->name, "_")) {
        VECTOR_PUSH(facts->c->arena, &facts->bindings,
                    term_constant(facts->c, value_string(variable->name), term->span));
        VECTOR_PUSH(facts->c->arena, &facts->bindings, term_variable(facts->c, variable, term->span));
    }
    return true;
}

/* [[[each expression's value], {bindings}] | the query] */
static core_term *resolve_query(resolver *r, const ast_body *query)
{
    rego_arena *arena = r->c->arena;
    rego_span span = query->count ? query->items[0]->span : (rego_span){0};
    core_term *rows = term_new(r->c, TERM_COMPREHENSION, span);
    name_scope scope;
    scope_open(r, &scope, &rows->body, query);
    core_terms values = {0};
    query_facts facts = {.c = r->c};
    VECTOR_EACH(expression, query) {
        size_t first_step = rows->body.count;
        core_term *value;
        resolve_expression(r, *expression, &value);
        VECTOR_PUSH(arena, &values, value);
        for (size_t i = first_step; i < rows->body.count; i++)
            walk_step(rows->body.items[i], &(core_visitor){.term = note_query_variable, .context = &facts});
        /* A lone expression with nothing to search for is shown even when it is false. */
        if (query->count > 1 || facts.iterates)
            (void)add_test(r, value);
    }
    core_terms row = {0};
    VECTOR_PUSH(arena, &row, make_collection(r, VALUE_ARRAY, values, span));
    VECTOR_PUSH(arena, &row, make_collection(r, VALUE_OBJECT, facts.bindings, span));
    VECTOR_PUSH(arena, &rows->items, lift_term(r, make_collection(r, VALUE_ARRAY, row, span)));
    scope_close(r);
    return rows;
}

core_definition *resolve_entry(compiler *c, const rego_entry *entry)
{
    core_definition *definition = ARENA_NEW(c->arena, core_definition);
    resolver r = {.c = c, .undeclared = {.arena = c->arena}, .body = &definition->body};
    core_term *value =
        entry->query ? resolve_query(&r, entry->query) : term_new(c, TERM_DATA, definition->span);
    for (size_t i = 0; !entry->query && i < value_count(entry->document); i++)
        VECTOR_PUSH(c->arena, &value->items,
                    term_constant(c, value_item_at(entry->document, i), value->span));
    VECTOR_PUSH(c->arena, &definition->head, lift_term(&r, value));
    return definition;
}
