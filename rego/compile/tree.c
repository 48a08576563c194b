/* The tree of packages and rules under `data`, and the rules that cannot share it. */
#include "rego/compile/core.h"

enum { HEAD_LENGTH_LIMIT = 1000 };

static rule_node *new_node(compiler *c, rule_node *parent, rego_value key)
{
    rule_node *node = ARENA_NEW(c->lasting, rule_node);
    node->key = value_copy(c->lasting, key);
    node->parent = parent;
    node->depth = parent ? parent->depth + 1 : 0;
    node->id = (uint32_t)c->nodes.count;
    node->function = NO_FUNCTION;
    node_facts *facts = ARENA_NEW(c->arena, node_facts);
    facts->node = node;
    VECTOR_PUSH(c->arena, &c->nodes, facts);
    return node;
}

static rule_node *ensure_child(compiler *c, rule_node *parent, rego_value key)
{
    size_t position;
    rule_node *child = node_child(parent, key, &position);
    if (child)
        return child;
    child = new_node(c, parent, key);
    VECTOR_PUSH(c->lasting, &parent->children, child);
    budget_tick((parent->children.count - position) / 8);
    for (size_t i = parent->children.count - 1; i > position; i--)
        parent->children.items[i] = parent->children.items[i - 1];
    parent->children.items[position] = child;
    return child;
}

static void add_rule(compiler *c, rule_node *package, const ast_module *module, const ast_rule *rule)
{
    if (rule->path.count > HEAD_LENGTH_LIMIT) {
        compiler_error(c, REGO_COMPILE_ERROR, rule->head_span, "a rule's head may have at most %d parts",
                       HEAD_LENGTH_LIMIT);
        return;
    }
    rule_node *node = package;
    size_t constant_parts = 0;
    for (; constant_parts < rule->path.count && rule->path.items[constant_parts]->kind == AST_SCALAR;
         constant_parts++) {
        node = ensure_child(c, node, rule->path.items[constant_parts]->value);
        tree_facts(c, node)->named_in_package |= node->parent == package;
    }

    bool holds_members = rule->kind == AST_RULE_SET;
    node_kind kind = holds_members ? NODE_SET : NODE_VALUE;
    if (constant_parts < rule->path.count)
        kind = NODE_OBJECT;
    else if (rule->arguments.count)
        kind = NODE_FUNCTION;

    node_facts *facts = tree_facts(c, node);
    if (!facts->rules.count) {
        node->kind = kind;
        node->holds_members = holds_members;
        node->arity = (uint32_t)rule->arguments.count;
    } else if (node->kind != kind || node->holds_members != holds_members ||
               node->arity != rule->arguments.count) {
        compiler_error(
            c, REGO_TYPE_ERROR, rule->head_span,
            "conflicting rules %s found: its definitions must be of one kind, with the same number of "
            "arguments",
            node_name(c->arena, node));
        return;
    }
    for (size_t i = 0; rule->is_default && i < facts->rules.count; i++)
        if (facts->rules.items[i].rule->is_default)
            compiler_error(c, REGO_TYPE_ERROR, rule->head_span, "multiple default rules %s found",
                           node_name(c->arena, node));
    VECTOR_PUSH(c->arena, &facts->rules, {module, rule, NULL});
}

static const rule_node *first_rule_below(const rule_node *node)
{
    VECTOR_EACH(child, &node->children) {
        const rule_node *found = (*child)->kind != NODE_PACKAGE ? *child : first_rule_below(*child);
        if (found)
            return found;
    }
    return NULL;
}

static void check_node(compiler *c, rule_node *node, rego_value base, bool base_is_in_the_way)
{
    node->object = node->parent ? node->parent->object : NULL;
    if (!node->object && node->kind == NODE_OBJECT)
        node->object = node;
    if (node->kind != NODE_PACKAGE) {
        rego_span span = tree_facts(c, node)->rules.items[0].rule->head_span;
        if (node->kind != NODE_OBJECT && node->children.count) {
            const rule_node *below = first_rule_below(node);
            compiler_error(c, REGO_TYPE_ERROR, span, "rule %s conflicts with %s", node_name(c->arena, node),
                           node_name(c->arena, below ? below : node->children.items[0]));
        }
        if (value_is_defined(base) || base_is_in_the_way)
            compiler_error(c, REGO_COMPILE_ERROR, span, "conflicting rule for data path %s found",
                           node_name(c->arena, node));
    }
    base_is_in_the_way |= value_is_defined(base) && base.kind != VALUE_OBJECT;
    VECTOR_EACH(child, &node->children)
        check_node(c, *child, value_get(base, (*child)->key), base_is_in_the_way);
}

/* Rego v0 lets a later name hide an earlier one. */
static void check_v1_names(compiler *c, const ast_module *module)
{
    rego_table aliases = {.arena = c->arena};
    VECTOR_EACH(import, &module->imports) {
        void **earlier = table_slot(&aliases, import->alias);
        if (*earlier && import->alias.length)
            compiler_error(c, REGO_COMPILE_ERROR, import->span,
                           "import must not shadow import %.*s: rename it with `as`",
                           TEXT_ARGUMENTS(import->alias));
        *earlier = import;
    }
    VECTOR_EACH(rule, &module->rules) {
        rego_text name = value_text((*rule)->path.items[0]->value);
        if (text_is(name, "input") || text_is(name, "data"))
            compiler_error(c, REGO_COMPILE_ERROR, (*rule)->head_span,
                           "rules must not shadow %.*s (use a different rule name)", TEXT_ARGUMENTS(name));
    }
}

void tree_build(compiler *c)
{
    c->root = new_node(c, NULL, VALUE_TEXT("data"));
    for (size_t i = 0; i < c->options->module_count; i++) {
        const ast_module *module = c->options->modules[i];
        if (module->package.count > HEAD_LENGTH_LIMIT) {
            compiler_error(c, REGO_COMPILE_ERROR, module->package_span,
                           "a package's name may have at most %d parts", HEAD_LENGTH_LIMIT);
            continue;
        }
        if (module->is_v1)
            check_v1_names(c, module);
        rule_node *package = c->root;
        VECTOR_EACH(key, &module->package)
            package = ensure_child(c, package, *key);
        VECTOR_EACH(rule, &module->rules)
            add_rule(c, package, module, *rule);
    }
    check_node(c, c->root, c->options->data, false);
}

rule_node *tree_find(const compiler *c, const rego_value *keys, size_t count)
{
    rule_node *node = c->root;
    for (size_t i = 0; node && i < count; i++)
        node = node_child(node, keys[i], NULL);
    return node;
}

typedef struct {
    const core_terms *keys;
    void (*visit)(const rule_node *node, void *context);
    void *context;
} reach;

static void reach_from(const reach *search, const rule_node *node, size_t index)
{
    budget_tick(1);
    if (node->kind != NODE_PACKAGE && node->kind != NODE_FUNCTION)
        search->visit(node, search->context);
    const core_term *key = index < search->keys->count ? search->keys->items[index] : NULL;
    if (key && key->kind == TERM_CONSTANT) {
        const rule_node *child = node_child(node, key->value, NULL);
        if (child)
            reach_from(search, child, index + 1);
        return;
    }
    /* The keys of an object are known only once all of it is. */
    size_t next = key && !node->object ? index + 1 : search->keys->count;
    VECTOR_EACH(child, &node->children)
        reach_from(search, *child, next);
}

void tree_each_reached(const compiler *c, const core_term *reference,
                       void (*visit)(const rule_node *node, void *context), void *context)
{
    reach_from(&(reach){&reference->items, visit, context}, c->root, 0);
}
