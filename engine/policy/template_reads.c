#include "engine/policy/template_reads.h"

/* How many keys lead from data.inventory to an object. */
enum { CLUSTER_KEYS = 4, NAMESPACED_KEYS = 5 };

/* The string that a reference has at `index`, or undefined if any key could be there. */
static rego_value constant_key(const ast_term *reference, size_t index)
{
    const ast_term *key = index < reference->items.count ? reference->items.items[index] : NULL;
    return key && key->kind == AST_SCALAR && key->value.kind == VALUE_STRING ? key->value : value_undefined();
}

/* A branch of the inventory is there only while it holds an object. So a reference that stops at a branch
 * depends on every object below it, even if nothing goes on to read one. */
static void note_branch(policy_template *template, const ast_term *reference)
{
    size_t keys = value_is_text(constant_key(reference, 1), "cluster") ? CLUSTER_KEYS : NAMESPACED_KEYS;
    if (reference->items.count > keys)
        return;
    rego_arena *arena = &template->resource.arena;
    rego_paths *paths = ARENA_NEW(arena, rego_paths);
    for (size_t index = keys; index > 0; index--) {
        rego_value key = constant_key(reference, index);
        rego_paths *outer = ARENA_NEW(arena, rego_paths);
        if (value_is_defined(key))
            VECTOR_PUSH(arena, &outer->fields, {value_text(key), paths});
        else
            outer->each = paths;
        paths = outer;
    }
    template->branch_paths = paths_merge(arena, template->branch_paths, paths);
}

static bool note_term(const ast_term *term, void *context)
{
    policy_template *template = context;
    if (term->kind == AST_SCALAR)
        template->names_namespace |= value_is_text(term->value, "namespaceObject");
    else if (term->kind == AST_REFERENCE && term->head->kind == AST_NAME &&
             text_is(term->head->name, "data") && value_is_text(constant_key(term, 0), "inventory"))
        note_branch(template, term);
    return true;
}

void template_find_reads(policy_template *template)
{
    VECTOR_EACH(module, &template->modules)
        VECTOR_EACH(rule, &(*module)->rules)
            ast_walk_rule(*rule, note_term, template);
}
