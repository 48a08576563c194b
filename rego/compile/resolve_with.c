/* The targets and values of `with`. */
#include "rego/compile/resolve_private.h"

enum { TARGET_LENGTH_LIMIT = 1000 };

static bool is_function(callee target)
{
    return target.builtin || (target.function && target.function->kind == NODE_FUNCTION);
}

static void resolve_data_target(resolver *r, const ast_with *with, const static_path *path, with_site *site)
{
    const rule_node *node = r->c->root;
    for (size_t i = 0; node && i < path->keys.count; i++) {
        if (node->kind != NODE_PACKAGE) {
            resolver_error(r, REGO_COMPILE_ERROR, with->target->span,
                           "with keyword cannot partially replace virtual document(s): replace all of %s",
                           node_name(r->c->arena, node));
            return;
        }
        node = node_child(node, path->keys.items[i], NULL);
    }
    site->hides = node;
    r->c->replaces_data = true;
}

/* Returns true if the value names a function, which is then called in the target's place. */
static bool resolve_function_target(resolver *r, const ast_with *with, with_site *site)
{
    const rego_builtin *builtin = site->target.builtin;
    if (builtin &&
        (builtin->flags & BUILTIN_RELATION || text_starts_with(text_of(builtin->name), TEXT("internal."))))
        resolver_error(r, REGO_COMPILE_ERROR, with->target->span,
                       "with keyword cannot replace the built-in function %s", builtin->name);
    VECTOR_PUSH(r->c->arena, &r->c->replaced, site->target);

    static_path path;
    if (with->value->kind == AST_OPERATOR || !resolve_static_path(r, with->value, &path) || path.is_local ||
        !is_function(path_callee(r, &path)))
        return false;
    site->replacement = path_callee(r, &path);
    if (callee_arity(site->replacement) != callee_arity(site->target))
        resolver_error(r, REGO_TYPE_ERROR, with->value->span,
                       "arity mismatch: %.*s takes %zu arguments, not %zu", TEXT_ARGUMENTS(path.written),
                       callee_arity(site->replacement), callee_arity(site->target));
    return true;
}

/* Returns true if the modifier's value is a function, and so no term to evaluate. */
static bool resolve_target(resolver *r, const ast_with *with, with_site *site)
{
    static_path path;
    bool is_static = with->target->kind != AST_OPERATOR && resolve_static_path(r, with->target, &path) &&
                     path.keys.count <= TARGET_LENGTH_LIMIT;
    /* As in OPA, the target `input` is the document even where a variable has that name. */
    if (is_static && path.is_local &&
        text_is((with->target->kind == AST_REFERENCE ? with->target->head : with->target)->name, "input"))
        path.root = TERM_INPUT;
    if (is_static && is_function(path_callee(r, &path))) {
        site->kind = WITH_FUNCTION;
        site->target = path_callee(r, &path);
        return resolve_function_target(r, with, site);
    }
    if (is_static && path.root == TERM_CONSTANT && builtin_is_unsupported(path.written)) {
        report_unknown_function(r, &path, with->target->span);
        return true;
    }
    if (!is_static || path.root == TERM_CONSTANT) {
        resolver_error(r, REGO_TYPE_ERROR, with->target->span,
                       "with keyword target must reference existing input, data, or a function");
        return false;
    }
    site->kind = path.root == TERM_INPUT ? WITH_INPUT : WITH_DATA;
    site->path = value_copy(r->c->lasting, value_array(path.keys.items, path.keys.count));
    if (site->kind == WITH_DATA)
        resolve_data_target(r, with, &path, site);
    else
        r->c->replaces_input = true;
    return false;
}

const core_withs *resolve_withs(resolver *r, const ast_expression *expression)
{
    if (!expression->withs.count)
        return NULL;
    core_withs *withs = ARENA_NEW(r->c->arena, core_withs);
    withs->sites = ARENA_ZEROED(r->c->lasting, with_site, expression->withs.count);
    for (size_t i = 0; i < expression->withs.count; i++) {
        const ast_with *with = &expression->withs.items[i];
        core_term *value = resolve_target(r, with, &withs->sites[i])
                               ? term_constant(r->c, value_null(), with->span)
                               : lift_term(r, resolve_term(r, with->value));
        VECTOR_PUSH(r->c->arena, &withs->values, value);
    }
    return withs;
}
