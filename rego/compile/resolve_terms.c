/* Terms from syntax to core. A call inside a term becomes a step before it, which binds a new variable. */
#include "rego/compile/resolve_private.h"

core_step *add_step(resolver *r, step_kind kind, rego_span span)
{
    core_step *step = ARENA_NEW(r->c->arena, core_step);
    *step = (core_step){.kind = kind, .span = span, .withs = r->withs, .origin = r->origin};
    VECTOR_PUSH(r->c->arena, r->body, step);
    return step;
}

core_step *add_unify(resolver *r, core_term *left, core_term *right)
{
    core_step *step = add_step(r, STEP_UNIFY, right->span);
    step->left = left;
    step->right = right;
    return step;
}

static core_term *lift_to_variable(resolver *r, core_term *term)
{
    return term->kind == TERM_VARIABLE ? term : add_unify(r, term_temporary(r->c, term->span), term)->left;
}

core_term *lift_term(resolver *r, core_term *term)
{
    return term->kind == TERM_CONSTANT ? term : lift_to_variable(r, term);
}

core_term *make_collection(resolver *r, value_kind kind, core_terms items, rego_span span)
{
    rego_arena *arena = r->c->arena;
    size_t count = items.count;
    for (size_t i = 0; i < count; i++) {
        if (items.items[i]->kind != TERM_CONSTANT) {
            core_term *collection = term_new(r->c, TERM_COLLECTION, span);
            collection->value = value_empty(kind);
            collection->items = items;
            return collection;
        }
    }
    if (kind == VALUE_OBJECT) {
        rego_member *members = ARENA_ARRAY(arena, rego_member, count / 2);
        for (size_t i = 0; i < count / 2; i++)
            members[i] = (rego_member){items.items[2 * i]->value, items.items[2 * i + 1]->value};
        return term_constant(r->c, value_object(arena, members, count / 2), span);
    }
    rego_value *values = ARENA_ARRAY(arena, rego_value, count);
    for (size_t i = 0; i < count; i++)
        values[i] = items.items[i]->value;
    return term_constant(
        r->c, kind == VALUE_SET ? value_set(arena, values, count) : value_array(values, count), span);
}

static core_terms resolve_terms(resolver *r, const ast_terms *terms)
{
    core_terms resolved = {0};
    VECTOR_RESERVE(r->c->arena, &resolved, terms->count);
    VECTOR_EACH(term, terms)
        VECTOR_PUSH(r->c->arena, &resolved, resolve_term(r, *term));
    return resolved;
}

/* The name that a call sorts by in OPA, where a rule's starts with `data`; empty for any other term. */
static rego_text sorting_name(resolver *r, const ast_term *term)
{
    static_path path;
    if (term->kind == AST_OPERATOR)
        return term->name;
    if (term->kind != AST_CALL || !resolve_static_path(r, term->head, &path))
        return TEXT("");
    const rule_node *function = path_callee(r, &path).function;
    return function ? text_of(node_name(r->c->arena, function)) : path.written;
}

/* OPA makes a set's calls in sorted order. That decides whether a conflict in one is met before another
 * fails. */
static core_terms resolve_set_items(resolver *r, const ast_terms *items)
{
    rego_member *order = ARENA_ARRAY(r->c->arena, rego_member, items->count);
    for (size_t i = 0; i < items->count; i++)
        order[i] = (rego_member){value_string(sorting_name(r, items->items[i])), value_integer((int64_t)i)};
    value_sort_members(r->c->arena, order, items->count);
    core_terms resolved = {ARENA_ARRAY(r->c->arena, core_term *, items->count), items->count, items->count};
    for (size_t i = 0; i < items->count; i++)
        resolved.items[order[i].value.integer] = resolve_term(r, items->items[order[i].value.integer]);
    return resolved;
}

/* OPA takes an object's members in the order of their keys, written-out ones first. That shows when more than
 * one of them loops, and when two keys turn out equal. */
static core_terms resolve_members(resolver *r, const ast_terms *items)
{
    size_t count = items->count / 2;
    rego_member *order = ARENA_ARRAY(r->c->arena, rego_member, count);
    for (size_t i = 0; i < count; i++) {
        const ast_term *key = items->items[2 * i];
        order[i] = (rego_member){key->kind == AST_SCALAR ? key->value : value_empty(VALUE_SET),
                                 value_integer((int64_t)(2 * i))};
    }
    value_sort_members(r->c->arena, order, count);
    core_terms resolved = {0};
    for (size_t i = 0; i < items->count; i++)
        VECTOR_PUSH(r->c->arena, &resolved,
                    resolve_term(r, items->items[(size_t)order[i / 2].value.integer + i % 2]));
    return resolved;
}

core_term *extend_reference(resolver *r, core_term *collection, core_term *key)
{
    core_term *reference = collection;
    if (!term_is_reference(collection)) {
        reference = term_new(r->c, TERM_REFERENCE, collection->span);
        reference->variable = lift_to_variable(r, collection)->variable;
    }
    VECTOR_PUSH(r->c->arena, &reference->items, key);
    return reference;
}

static core_term *refuse_function_as_value(resolver *r, core_term *term)
{
    const rule_node *node = term->kind == TERM_DATA ? r->c->root : NULL;
    for (size_t i = 0; node && i < term->items.count && term->items.items[i]->kind == TERM_CONSTANT; i++) {
        node = node_child(node, term->items.items[i]->value, NULL);
        if (node && node->kind == NODE_FUNCTION)
            resolver_error(r, REGO_TYPE_ERROR, term->span, "function %s used as reference, not called",
                           node_name(r->c->arena, node));
    }
    return term;
}

static core_term *resolve_reference(resolver *r, const ast_term *term)
{
    const ast_term *head = term->head;
    core_term *reference =
        head->kind == AST_NAME ? resolve_name(r, head->name, head->span) : resolve_term(r, head);
    VECTOR_EACH(key, &term->items)
        reference = extend_reference(r, reference, resolve_term(r, *key));
    reference->span = term->span;
    return refuse_function_as_value(r, reference);
}

size_t callee_arity(callee target)
{
    return target.builtin ? target.builtin->arity : target.function->arity;
}

static rego_text nearest_function(const resolver *r, const static_path *path)
{
    text_suggestion suggestion = {.wanted = path->written};
    const rule_node *package = r->package;
    if (path->root == TERM_DATA && path->keys.count) {
        package = tree_find(r->c, path->keys.items, path->keys.count - 1);
        suggestion.wanted = value_text(path->keys.items[path->keys.count - 1]);
    } else {
        for (const builtin_family *const *family = builtin_families; *family; family++)
            for (size_t i = 0; i < (*family)->count; i++)
                text_suggest(&suggestion, text_of((*family)->builtins[i].name));
    }
    for (size_t i = 0; package && i < package->children.count; i++)
        if (package->children.items[i]->kind == NODE_FUNCTION)
            text_suggest(&suggestion, value_text(package->children.items[i]->key));
    return suggestion.best;
}

void report_unknown_function(resolver *r, const static_path *path, rego_span span)
{
    if (path->root == TERM_CONSTANT && text_is(path->written, "print")) {
        resolver_error(r, REGO_TYPE_ERROR, span,
                       "print(...) used as value: it can only stand on a line of its own");
    } else if (path->root == TERM_CONSTANT && builtin_is_unsupported(path->written)) {
        resolver_error(r, REGO_TYPE_ERROR, span, "unsupported builtin %.*s: Portcullis does not provide it",
                       TEXT_ARGUMENTS(path->written));
    } else {
        rego_text nearest = nearest_function(r, path);
        resolver_error(r, REGO_TYPE_ERROR, span, "undefined function %.*s%s%.*s%s",
                       TEXT_ARGUMENTS(path->written), nearest.length ? ": did you mean " : "",
                       TEXT_ARGUMENTS(nearest), nearest.length ? "?" : "");
    }
}

static bool find_callee(resolver *r, const ast_term *call, callee *target)
{
    static_path path;
    bool is_operator = call->kind == AST_OPERATOR;
    if (!resolve_static_path(r, is_operator ? call : call->head, &path)) {
        resolver_error(r, REGO_TYPE_ERROR, call->span,
                       "undefined function %.*s: a function's name must be constant",
                       TEXT_ARGUMENTS(span_text(call->head->span)));
        return false;
    }
    /* As in OPA, a function named `minus` is what `-` calls. */
    *target = path_callee(r, &path);
    if (is_operator && !(target->function && target->function->kind == NODE_FUNCTION))
        *target = (callee){.builtin = builtin_find(call->name)};
    if (!target->builtin && !target->function) {
        report_unknown_function(r, &path, call->span);
        return false;
    }
    const char *const *disabled = r->c->options->disabled_builtins;
    if (target->builtin && disabled && words_include(disabled, text_of(target->builtin->name)))
        resolver_error(r, REGO_TYPE_ERROR, call->span, "undefined function %s: it has been disabled",
                       target->builtin->name);
    if (target->builtin && target->builtin->flags & BUILTIN_DEPRECATED && r->module && r->module->is_v1)
        resolver_error(r, REGO_TYPE_ERROR, call->span, "deprecated built-in function calls in expression: %s",
                       target->builtin->name);
    return true;
}

static bool check_arity(resolver *r, const ast_term *call, callee target, size_t given)
{
    size_t arity = callee_arity(target);
    if (given == arity)
        return true;
    resolver_error(r, REGO_TYPE_ERROR, call->span, "function %s has arity %zu, got %zu argument%s",
                   target.builtin ? target.builtin->name : node_name(r->c->arena, target.function), arity,
                   given, given == 1 ? "" : "s");
    return false;
}

core_step *resolve_call(resolver *r, const ast_term *call, bool may_name_output)
{
    callee target;
    bool found = find_callee(r, call, &target);
    core_terms operands = resolve_terms(r, &call->items);
    if (!found)
        return NULL;
    core_term *output = NULL;
    if (may_name_output && operands.count == callee_arity(target) + 1)
        output = operands.items[--operands.count];
    if (!check_arity(r, call, target, operands.count))
        return NULL;
    core_step *step = add_step(r, STEP_CALL, call->span);
    step->callee = target;
    step->operands = operands;
    step->left = output;
    return step;
}

static core_term *resolve_comprehension(resolver *r, const ast_term *term, collect_mode mode)
{
    core_term *comprehension = term_new(r->c, TERM_COMPREHENSION, term->span);
    comprehension->mode = mode;
    name_scope scope;
    scope_open(r, &scope, &comprehension->body, &term->body);
    resolve_body(r, &term->body);
    core_origin *origin = r->origin;
    r->origin = NULL;
    VECTOR_EACH(item, &term->items)
        VECTOR_PUSH(r->c->arena, &comprehension->items, lift_term(r, resolve_term(r, *item)));
    r->origin = origin;
    scope_close(r);
    return comprehension;
}

static core_term *resolve_template_string(resolver *r, const ast_term *term)
{
    core_terms parts = {0};
    VECTOR_EACH(each, &term->body) {
        const ast_expression *part = *each;
        bool is_text = part->kind == AST_TERM && part->left->kind == AST_SCALAR;
        VECTOR_PUSH(r->c->arena, &parts,
                    is_text ? resolve_term(r, part->left)
                            : resolve_values_of(r, part, COLLECT_TEMPLATE_PART));
    }
    core_term *array = make_collection(r, VALUE_ARRAY, parts, term->span);
    core_step *step = add_step(r, STEP_CALL, term->span);
    step->callee.builtin = builtin_find(TEXT("internal.template_string"));
    VECTOR_PUSH(r->c->arena, &step->operands, array);
    return step->left = term_temporary(r->c, term->span);
}

core_term *resolve_term(resolver *r, const ast_term *term)
{
    switch (term->kind) {
    case AST_SCALAR:
        break;
    case AST_NAME:
        return refuse_function_as_value(r, resolve_name(r, term->name, term->span));
    case AST_REFERENCE:
        return resolve_reference(r, term);
    case AST_ARRAY:
        return make_collection(r, VALUE_ARRAY, resolve_terms(r, &term->items), term->span);
    case AST_SET:
        return make_collection(r, VALUE_SET, resolve_set_items(r, &term->items), term->span);
    case AST_OBJECT:
        return make_collection(r, VALUE_OBJECT, resolve_members(r, &term->items), term->span);
    case AST_CALL:
    case AST_OPERATOR: {
        /* In place of a call that is in error goes something of any type, so that no more errors follow. */
        core_step *step = resolve_call(r, term, false);
        return step ? (step->left = term_temporary(r->c, term->span))
                    : term_new(r->c, TERM_INPUT, term->span);
    }
    case AST_ARRAY_COMPREHENSION:
        return resolve_comprehension(r, term, COLLECT_ARRAY);
    case AST_SET_COMPREHENSION:
        return resolve_comprehension(r, term, COLLECT_SET);
    case AST_OBJECT_COMPREHENSION:
        return resolve_comprehension(r, term, COLLECT_OBJECT);
    case AST_TEMPLATE_STRING:
        return resolve_template_string(r, term);
    }
    return term_constant(r->c, term->value, term->span);
}
