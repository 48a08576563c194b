/* What a name stands for: a variable, a rule of the package, an import, or a builtin. */
#include "rego/compile/resolve_private.h"

typedef struct {
    enum { NAME_AHEAD, NAME_MENTIONED, NAME_DECLARED } state;
    bool hides_globals; /* It is declared in this scope, above or below. */
    declaration_kind kind;
    core_variable *variable;
    const ast_term *collection; /* Of the `some ... in` that declared it, or NULL. */
} scope_name;

void resolver_error(resolver *r, const char *code, rego_span span, const char *format, ...)
{
    if (r->discarding)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_format_list(r->c->arena, format, arguments);
    va_end(arguments);
    compiler_error(r->c, code, span, "%s", message);
}

static scope_name *name_in_scope(resolver *r, rego_text name)
{
    void **slot = table_slot(&r->scope->names, name);
    if (!*slot)
        *slot = ARENA_NEW(r->c->arena, scope_name);
    return *slot;
}

static void foresee_pattern(resolver *r, const ast_term *pattern)
{
    if (!pattern)
        return;
    if (pattern->kind == AST_NAME)
        name_in_scope(r, pattern->name)->hides_globals = true;
    for (size_t i = 0; i < pattern->items.count; i++)
        if (pattern->kind == AST_ARRAY || (pattern->kind == AST_OBJECT && i % 2))
            foresee_pattern(r, pattern->items.items[i]);
}

void scope_open(resolver *r, name_scope *scope, core_body *body, const ast_body *expressions)
{
    *scope = (name_scope){
        .outer = r->scope, .names = {.arena = r->c->arena}, .outer_body = r->body, .outer_withs = r->withs};
    r->scope = scope;
    r->body = body;
    r->withs = NULL;
    for (size_t i = 0; expressions && i < expressions->count; i++) {
        const ast_expression *expression = expressions->items[i];
        if (expression->kind == AST_ASSIGN || expression->kind == AST_SOME_IN) {
            foresee_pattern(r, expression->key);
            foresee_pattern(r, expression->left);
        }
        VECTOR_EACH(name, &expression->names)
            foresee_pattern(r, *name);
    }
}

void scope_close(resolver *r)
{
    name_scope *scope = r->scope;
    VECTOR_EACH(term, &scope->declared)
        if ((*term)->variable && !(*term)->variable->used && !text_is((*term)->variable->name, "_"))
            resolver_error(r, REGO_COMPILE_ERROR, (*term)->span, "declared var %.*s unused",
                           TEXT_ARGUMENTS((*term)->variable->name));
    r->body = scope->outer_body;
    r->withs = scope->outer_withs;
    r->scope = scope->outer;
}

static core_variable *new_variable(resolver *r, rego_text name)
{
    core_variable *variable = ARENA_NEW(r->c->arena, core_variable);
    variable->name = name;
    return variable;
}

static core_term *mention(resolver *r, core_variable *variable, rego_span span)
{
    if (r->origin)
        VECTOR_PUSH(r->c->arena, &r->origin->variables, variable);
    return term_variable(r->c, variable, span);
}

static void report_redeclaration(resolver *r, const ast_term *name, const scope_name *earlier)
{
    static const char *const complaints[] = {
        [DECLARED_BY_SOME] = "declared above",
        [DECLARED_BY_ASSIGNMENT] = "assigned above: use another name, or == to compare",
        [DECLARED_AS_ARGUMENT] = "redeclared: use another name, or == to compare",
    };
    bool declared = earlier->state == NAME_DECLARED;
    resolver_error(r, REGO_COMPILE_ERROR, name->span, "%s %.*s %s",
                   declared && earlier->kind == DECLARED_AS_ARGUMENT ? "arg" : "var",
                   TEXT_ARGUMENTS(name->name),
                   declared ? complaints[earlier->kind] : "referenced above: assign it before its first use");
}

/* The variable that the name is already known to be, if any. */
static core_variable *find_local(const resolver *r, rego_text name, bool *hides_globals)
{
    *hides_globals = false;
    for (const name_scope *scope = r->scope; scope; scope = scope->outer) {
        const scope_name *entry = table_get(&scope->names, name);
        budget_tick(4);
        *hides_globals |= entry && entry->hides_globals;
        if (entry && entry->state != NAME_AHEAD)
            return entry->variable;
    }
    return NULL;
}

typedef struct {
    rego_text name;
    bool found;
} name_search;

static bool find_name(const ast_term *term, void *context)
{
    name_search *search = context;
    budget_tick(1);
    search->found |= term->kind == AST_NAME && text_equal(term->name, search->name);
    return !search->found;
}

/* As in OPA, `some x in split(x, ",")` declares nothing: it compares the outer x with each item. */
static bool is_in_collection(const resolver *r, const ast_term *name)
{
    name_search search = {.name = name->name};
    bool hides_globals;
    ast_walk_term(r->collection, find_name, &search);
    if (search.found && find_local(r, name->name, &hides_globals))
        diagnostics_add(r->c->diagnostics, SEVERITY_WARNING, NULL, span_location(name->span),
                        "`%.*s` is also in the collection, so it is compared with each item, not declared: "
                        "use another name",
                        TEXT_ARGUMENTS(name->name));
    return search.found;
}

static core_term *declare_name(resolver *r, const ast_term *name, declaration_kind kind)
{
    if (text_is(name->name, "_") || is_in_collection(r, name))
        return resolve_name(r, name->name, name->span);
    bool is_root = text_is(name->name, "input") || text_is(name->name, "data");
    if (is_root && r->module && r->module->is_v1 && kind != DECLARED_BY_SOME)
        resolver_error(r, REGO_COMPILE_ERROR, name->span,
                       "%s must not shadow %.*s (use a different variable name)",
                       kind == DECLARED_AS_ARGUMENT ? "args" : "variables", TEXT_ARGUMENTS(name->name));
    scope_name *entry = name_in_scope(r, name->name);
    /* Twice among the arguments, or in one `some ... in`, it asks for equal values. */
    if (entry->state == NAME_DECLARED &&
        (kind == DECLARED_AS_ARGUMENT || (r->collection && entry->collection == r->collection)))
        return term_variable(r->c, entry->variable, name->span);
    if (entry->state != NAME_AHEAD)
        report_redeclaration(r, name, entry);
    *entry = (scope_name){NAME_DECLARED, true, kind, new_variable(r, name->name), r->collection};
    return mention(r, entry->variable, name->span);
}

core_term *declare_pattern(resolver *r, const ast_term *pattern, declaration_kind kind)
{
    if (pattern->kind == AST_NAME)
        return declare_name(r, pattern, kind);
    if (pattern->kind != AST_ARRAY && pattern->kind != AST_OBJECT) {
        if (kind == DECLARED_BY_ASSIGNMENT && pattern->kind != AST_SCALAR)
            resolver_error(r, REGO_COMPILE_ERROR, pattern->span, "cannot assign to %s: use == to compare",
                           pattern->kind == AST_REFERENCE ? "ref" : "this term");
        return resolve_term(r, pattern);
    }
    core_terms items = {0};
    for (size_t i = 0; i < pattern->items.count; i++) {
        const ast_term *item = pattern->items.items[i];
        bool is_key = pattern->kind == AST_OBJECT && i % 2 == 0;
        VECTOR_PUSH(r->c->arena, &items, is_key ? resolve_term(r, item) : declare_pattern(r, item, kind));
    }
    return make_collection(r, pattern->kind == AST_ARRAY ? VALUE_ARRAY : VALUE_OBJECT, items, pattern->span);
}

static void push_keys(rego_arena *arena, value_vector *keys, const rego_value *more, size_t count)
{
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(arena, keys, more[i]);
}

static term_kind root_named(rego_text name)
{
    if (text_is(name, "input"))
        return TERM_INPUT;
    return text_is(name, "data") ? TERM_DATA : TERM_CONSTANT;
}

static void find_global(const resolver *r, rego_text name, static_path *path)
{
    rego_arena *arena = r->c->arena;
    for (size_t i = r->module ? r->module->imports.count : 0; i > 0; i--) {
        const ast_import *import = &r->module->imports.items[i - 1];
        if (text_equal(import->alias, name)) {
            path->root = root_named(value_text(import->path.items[0]));
            push_keys(arena, &path->keys, import->path.items + 1, import->path.count - 1);
            return;
        }
    }
    const rule_node *rule = r->package ? node_child(r->package, value_string(name), NULL) : NULL;
    if (rule && tree_facts(r->c, rule)->named_in_package) {
        path->root = TERM_DATA;
        push_keys(arena, &path->keys, node_path(arena, rule), rule->depth);
        return;
    }
    path->root = root_named(name);
}

core_term *resolve_name(resolver *r, rego_text name, rego_span span)
{
    if (text_is(name, "_"))
        return term_variable(r->c, new_variable(r, name), span);
    bool hides_globals;
    core_variable *variable = find_local(r, name, &hides_globals);
    if (!variable) {
        static_path path = {.root = root_named(name)};
        if (!hides_globals)
            find_global(r, name, &path);
        if (path.root != TERM_CONSTANT) {
            core_term *reference = term_new(r->c, path.root, span);
            VECTOR_EACH(key, &path.keys)
                VECTOR_PUSH(r->c->arena, &reference->items, term_constant(r->c, *key, span));
            return reference;
        }
        void **slot = table_slot(&r->undeclared, name);
        if (!*slot)
            *slot = new_variable(r, name);
        variable = *slot;
        scope_name *entry = name_in_scope(r, name);
        entry->state = NAME_MENTIONED;
        entry->variable = variable;
    }
    variable->used = true;
    return mention(r, variable, span);
}

bool resolve_static_path(resolver *r, const ast_term *term, static_path *path)
{
    const ast_term *head = term->kind == AST_REFERENCE ? term->head : term;
    *path = (static_path){.root = TERM_CONSTANT};
    if (head->kind != AST_NAME && !(head == term && term->kind == AST_OPERATOR))
        return false;
    bool hides_globals;
    path->is_local = find_local(r, head->name, &hides_globals) != NULL;
    if (!hides_globals)
        find_global(r, head->name, path);

    rego_buffer written = {.arena = r->c->arena};
    buffer_append(&written, head->name);
    for (size_t i = 0; head != term && i < term->items.count; i++) {
        const ast_term *key = term->items.items[i];
        if (key->kind != AST_SCALAR)
            return false;
        VECTOR_PUSH(r->c->arena, &path->keys, key->value);
        buffer_append_byte(&written, '.');
        buffer_append(&written, value_text(key->value));
    }
    path->written = buffer_text(&written);
    return true;
}

callee path_callee(const resolver *r, const static_path *path)
{
    if (path->root == TERM_CONSTANT)
        return (callee){.builtin = builtin_find(path->written)};
    const rule_node *node =
        path->root == TERM_DATA ? tree_find(r->c, path->keys.items, path->keys.count) : NULL;
    return (callee){.function =
                        node && (node->kind == NODE_FUNCTION || node->kind == NODE_VALUE) ? node : NULL};
}
