#include "engine/author/unit_tests.h"

#include <ctype.h>

typedef struct {
    rego_arena *arena;
    unit_plan plan;
    rego_table definitions; /* How many rules have each constant path so far. */
    rego_table tests;       /* The index of the test for each document. */
} planner;

static rego_value key_of(const ast_term *part)
{
    return part->kind == AST_SCALAR ? part->value : value_undefined();
}

/* How many parts of the rule's path name a test, or 0. */
static size_t test_name_length(const ast_rule *rule)
{
    for (size_t i = 0; i < rule->path.count && value_is_defined(key_of(rule->path.items[i])); i++) {
        rego_text name = value_text(key_of(rule->path.items[i]));
        if (text_starts_with(name, TEXT("test_")) || text_starts_with(name, TEXT("todo_test_")))
            return i + 1;
    }
    return 0;
}

/* The package, then the rule's path as far as it is constant, and no further than `length`. */
static rego_value document_of(rego_arena *arena, const ast_module *module, const ast_rule *rule,
                              size_t length)
{
    value_vector keys = {0};
    VECTOR_EACH(key, &module->package)
        VECTOR_PUSH(arena, &keys, *key);
    for (size_t i = 0; i < length && value_is_defined(key_of(rule->path.items[i])); i++)
        VECTOR_PUSH(arena, &keys, key_of(rule->path.items[i]));
    return value_array(keys.items, keys.count);
}

static bool is_plain_name(rego_text name)
{
    for (size_t i = 0; i < name.length; i++)
        if (!isalnum((unsigned char)name.bytes[i]) && name.bytes[i] != '_' && name.bytes[i] != '#')
            return false;
    return name.length && !isdigit((unsigned char)name.bytes[0]);
}

static const char *dotted(rego_arena *arena, const char *root, const rego_value *keys, size_t count)
{
    rego_buffer out = {.arena = arena};
    buffer_append_string(&out, root);
    for (size_t i = 0; i < count; i++) {
        if (is_plain_name(value_text(keys[i])))
            buffer_format(&out, "%s%.*s", out.length ? "." : "", TEXT_ARGUMENTS(value_text(keys[i])));
        else
            buffer_format(&out, "[%s]", render_to_text(arena, keys[i]).bytes);
    }
    return buffer_string(&out);
}

static size_t *counter(planner *work, rego_table *table, rego_value document, size_t initial)
{
    void **slot = table_slot(table, render_to_text(work->arena, document));
    if (!*slot)
        *slot = arena_copy(work->arena, &initial, 1, sizeof initial);
    return *slot;
}

static ast_term *string_term(rego_arena *arena, rego_span span, const char *string)
{
    ast_term term = {.kind = AST_SCALAR, .span = span, .value = value_string(text_of(string))};
    return arena_copy(arena, &term, 1, sizeof term);
}

/* Two rules with one name would be one test that passes if either does, so the later gets a number. */
static ast_rule *make_distinct(planner *work, const ast_module *module, ast_rule *rule, size_t length)
{
    rego_arena *arena = work->arena;
    size_t earlier =
        (*counter(work, &work->definitions, document_of(arena, module, rule, rule->path.count), 0))++;
    const ast_term *part = rule->path.items[length - 1];
    rego_text name = value_text(part->value);
    if (!earlier || rule->arguments.count)
        return rule;
    ast_terms path = {arena_copy(arena, rule->path.items, rule->path.count, sizeof(ast_term *)),
                      rule->path.count, rule->path.count};
    path.items[length - 1] =
        string_term(arena, part->span, arena_format(arena, "%.*s#%02zu", TEXT_ARGUMENTS(name), earlier));
    for (ast_rule **branch = &rule; *branch; branch = &(*branch)->otherwise) {
        *branch = arena_copy(arena, *branch, 1, sizeof **branch);
        (*branch)->path = path;
    }
    return rule;
}

typedef struct {
    rego_table unseen; /* The names in the head's keys that the body has not yet mentioned. */
    bool adding;
    bool found;
} name_search;

static bool visit_name(const ast_term *term, void *context)
{
    name_search *search = context;
    if (term->kind == AST_CALL) {
        VECTOR_EACH(argument, &term->items)
            ast_walk_term(*argument, visit_name, search);
        return false;
    }
    if (term->kind != AST_NAME || text_is(term->name, "_"))
        return true;
    if (search->adding)
        *table_slot(&search->unseen, term->name) = search;
    else if (table_remove(&search->unseen, term->name))
        search->found = true;
    return true;
}

/* The start of the body, up to the expression that completes the name of a case. */
static ast_body naming_body(rego_arena *arena, const ast_rule *rule, const ast_term *keys)
{
    name_search search = {.unseen = {.arena = arena}, .adding = true};
    ast_walk_term(keys, visit_name, &search);
    search.adding = false;
    ast_body body = {.items = rule->body.items};
    for (size_t i = 0; i < rule->body.count; i++) {
        search.found = false;
        if (rule->body.items[i]->kind != AST_SOME)
            ast_walk_body(&(ast_body){&rule->body.items[i], 1, 1}, visit_name, &search);
        if (search.found)
            body.count = body.capacity = i + 1;
    }
    return body;
}

/* Adds the rule `cases#N contains [keys...] if { naming body }`. */
static void add_case_rule(planner *work, ast_module *cases, const ast_rule *rule, size_t length, size_t index)
{
    rego_arena *arena = work->arena;
    ast_term *keys = ARENA_NEW(arena, ast_term);
    size_t count = rule->path.count - length;
    *keys = (ast_term){
        .kind = AST_ARRAY, .span = rule->head_span, .items = {rule->path.items + length, count, count}};
    ast_rule *added = ARENA_NEW(arena, ast_rule);
    *added = (ast_rule){
        .kind = AST_RULE_SET,
        .span = rule->span,
        .head_span = rule->head_span,
        .value = keys,
        .body = naming_body(arena, rule, keys),
    };
    VECTOR_PUSH(arena, &added->path,
                string_term(arena, rule->head_span, arena_format(arena, "cases#%zu", index)));
    VECTOR_PUSH(arena, &cases->rules, added);
    work->plan.tests.items[index].cases_document = document_of(arena, cases, added, 1);
}

static void add_test(planner *work, const ast_module *module, ast_module *cases, const ast_rule *rule,
                     size_t length)
{
    rego_arena *arena = work->arena;
    rego_value document = document_of(arena, module, rule, length);
    size_t index = *counter(work, &work->tests, document, work->plan.tests.count);
    if (index == work->plan.tests.count) {
        unit_test test = {
            .package = dotted(arena, "data", document.items, module->package.count),
            .name = dotted(arena, "", document.items + module->package.count, length),
            .span = rule->head_span,
            .skipped = text_starts_with(value_text(document.items[document.length - 1]), TEXT("todo_")),
            .takes_arguments = rule->arguments.count > 0,
            .document = document,
        };
        VECTOR_PUSH(arena, &work->plan.tests, test);
    }
    if (rule->path.count > length && rule->kind == AST_RULE_VALUE && !rule->is_default)
        add_case_rule(work, cases, rule, length, index);
}

static ast_module *without_rules(rego_arena *arena, const ast_module *module)
{
    ast_module *copy = arena_copy(arena, module, 1, sizeof *module);
    memset(&copy->rules, 0, sizeof copy->rules);
    return copy;
}

unit_plan unit_plan_make(rego_arena *arena, const module_vector *modules)
{
    planner work = {.arena = arena, .definitions = {.arena = arena}, .tests = {.arena = arena}};
    VECTOR_EACH(module, modules) {
        ast_module *renamed = without_rules(arena, *module);
        ast_module *cases = without_rules(arena, *module);
        VECTOR_EACH(each, &(*module)->rules) {
            size_t length = test_name_length(*each);
            ast_rule *rule = length ? make_distinct(&work, *module, *each, length) : *each;
            VECTOR_PUSH(arena, &renamed->rules, rule);
            if (length)
                add_test(&work, *module, cases, rule, length);
        }
        VECTOR_PUSH(arena, &work.plan.modules, renamed);
        if (cases->rules.count)
            VECTOR_PUSH(arena, &work.plan.case_modules, cases);
    }
    return work.plan;
}
