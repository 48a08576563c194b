/* The types of rules and functions. Each is checked when it is first named. */
#include "engine/lint/typing_private.h"

/* A rule at the end of a longer chain is taken to give anything, and is checked in its own turn. */
enum { DEPTH_LIMIT = 2000 };

void typing_refuse(definition_check *check, rego_span span, const char *fix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_format_list(check->algebra->arena, format, arguments);
    va_end(arguments);
    VECTOR_PUSH(check->algebra->arena, &check->refusals,
                {LINT_WARNING(GATEKEEPER_REFUSES, .span = span, .fix = fix, .is_urgent = true), message});
}

/* Names. */

static rule_node *add_child(rego_arena *arena, rule_node *parent, rego_value name)
{
    parent->children.arena = arena;
    void **slot = table_slot(&parent->children, value_text(name));
    return *slot = *slot ? *slot : ARENA_NEW(arena, rule_node);
}

static rule_node *find_child(const rule_node *parent, rego_value name)
{
    return parent && name.kind == VALUE_STRING ? table_get(&parent->children, value_text(name)) : NULL;
}

static rule_node *find_head(const definition_check *check, rego_text name)
{
    rule_node *node = &check->typing->data;
    if (text_is(name, "input"))
        return NULL;
    if (text_is(name, "data"))
        return node;
    VECTOR_EACH(import, &check->definition->module->imports) {
        if (!text_equal(import->alias, name))
            continue;
        for (size_t i = 1; i < import->path.count && find_child(node, import->path.items[i]); i++) {
            node = find_child(node, import->path.items[i]);
            if (i + 1 == import->path.count)
                return node;
        }
        return &check->typing->unknown;
    }
    return table_get(&check->definition->package->children, name);
}

rule_node *typing_find_rule(const definition_check *check, const ast_term *term, size_t *used)
{
    rule_node *node = find_head(check, term->kind == AST_REFERENCE ? term->head->name : term->name), *inner;
    for (*used = 0; *used < term->items.count && (inner = find_child(node, term->items.items[*used]->value));
         ++*used)
        node = inner;
    return node;
}

/* Definitions. */

/* Notes what the definition adds to its node's type. */
static void check_definition(template_typing *typing, rule_node *node, const typed_definition *definition)
{
    type_algebra *algebra = &typing->algebra;
    const ast_rule *branch = definition->branch;
    size_t arity = branch->arguments.count, key_count = branch->path.count - definition->named_count;
    ast_terms outputs = {0};
    for (size_t i = 0; i <= key_count; i++)
        VECTOR_PUSH(algebra->arena, &outputs,
                    i < key_count ? branch->path.items[definition->named_count + i] : branch->value);
    const static_type **types = ARENA_ARRAY(algebra->arena, const static_type *, arity + outputs.count);
    definition_check check = {typing, algebra, .definition = definition};
    typing_check_closure(&check, &branch->body, branch->arguments, outputs, types);
    VECTOR_EACH(refusal, &check.refusals)
        linter_add(typing->linter, refusal->remark, "%s", refusal->message);

    const static_type *type = type_or_any(types[arity + key_count]);
    if (branch->kind == AST_RULE_SET)
        type = type_of_collection(algebra, VALUE_SET, (part_vector){0}, NULL, type);
    while (key_count--)
        type = type_of_collection(algebra, VALUE_OBJECT, (part_vector){0},
                                  type_or_any(types[arity + key_count]), type);
    node->type = type_merge(algebra, node->type, check.refusals.count ? &any_type : type);
    for (size_t i = 0; i < arity; i++) {
        if (i == node->parameters.count)
            VECTOR_PUSH(algebra->arena, &node->parameters, NULL);
        node->parameters.items[i] =
            type_union(algebra, node->parameters.items[i], check.refusals.count ? &any_type : types[i]);
    }
}

const static_type *typing_of_rule(template_typing *typing, rule_node *node)
{
    if (!node->is_visited && typing->depth < DEPTH_LIMIT) {
        node->is_visited = true;
        rule_node checked = {0};
        VECTOR_EACH(definition, &node->definitions)
            check_definition(typing, &checked, definition);
        node->type = checked.type;
        node->parameters = checked.parameters;
    }
    return node->children.count ? type_of_kinds(&typing->algebra, T_OBJECT) : type_or_any(node->type);
}

typedef VECTOR(rule_node *) node_vector;

static void index_module(template_typing *typing, const ast_module *module, rule_node *package,
                         node_vector *nodes)
{
    rego_arena *arena = typing->algebra.arena;
    VECTOR_EACH(rule, &module->rules) {
        const ast_terms *path = &(*rule)->path;
        rule_node *node = package;
        size_t named_count = 0;
        while (named_count < path->count && path->items[named_count]->value.kind == VALUE_STRING)
            node = add_child(arena, node, path->items[named_count++]->value);
        VECTOR_PUSH(arena, nodes, node);
        for (const ast_rule *branch = *rule; branch; branch = branch->otherwise)
            VECTOR_PUSH(arena, &node->definitions, {module, package, branch, named_count});
    }
}

/* Gatekeeper compiles a rule of its own with the template, which reads the `msg` of each violation. */
static void check_violations(template_typing *typing, const rule_node *node)
{
    if (!node || !node->type || node->children.count)
        return;
    const static_type *keys = node->type->keys;
    if (!keys || !type_select(&typing->algebra, keys, VALUE_TEXT("msg")))
        linter_add(typing->linter,
                   LINT_WARNING(GATEKEEPER_REFUSES, .span = node->definitions.items[0].branch->head_span,
                                .fix = "make it a set of objects such as {\"msg\": \"what is wrong\"}"),
                   "Gatekeeper would refuse `violation`: it is of type %s, and has no `msg` to read",
                   type_describe(typing->algebra.arena, node->type));
}

void lint_typing(policy_linter *linter, const policy_template *template)
{
    rego_arena *arena = linter->scratch;
    template_typing typing = {linter, .algebra.arena = arena};
    node_vector nodes = {0};
    rule_node entry = {0};
    VECTOR_EACH(module, &template->modules) {
        rule_node *package = module == template->modules.items ? &entry : &typing.data;
        for (size_t i = 0; package != &entry && i < (*module)->package.count; i++)
            package = add_child(arena, package, (*module)->package.items[i]);
        index_module(&typing, *module, package, &nodes);
    }
    VECTOR_EACH(node, &nodes)
        (void)typing_of_rule(&typing, *node);
    check_violations(&typing, find_child(&entry, VALUE_TEXT("violation")));
}
