/* Follows names to rules, and rules to their values. */
#include "engine/lint/flow_private.h"

typedef struct {
    const ast_module *module;
    rego_text package;
    const ast_rule *rule;
} rule_definition;

/* The definitions whose heads start with one name; or, with none, a package. */
struct rule_group {
    VECTOR(rule_definition) definitions;
    text_vector members; /* Of a package. */
};

typedef struct {
    origin_list value;
    rego_span obstacle;
    value_read *reads;
} rule_outcome;

/* A key of `rules`. The entry module's own package is the empty path, as no lib's can be. */
static rego_text extend_path(rego_follower *follower, rego_text path, rego_text name)
{
    size_t length = path.length + 1 + name.length;
    char *bytes = arena_allocate(follower->arena, length);
    memcpy(bytes, path.bytes, path.length);
    bytes[path.length] = '/';
    memcpy(bytes + path.length + 1, name.bytes, name.length);
    return (rego_text){bytes, length};
}

static rule_group *group_at(rego_follower *follower, rego_text path)
{
    void **slot = table_slot(&follower->rules, path);
    if (!*slot)
        *slot = ARENA_NEW(follower->arena, rule_group);
    return *slot;
}

static rego_text add_member(rego_follower *follower, rego_text package, rego_text name)
{
    rego_text path = extend_path(follower, package, name);
    if (!table_get(&follower->rules, path)) {
        rule_group *parent = group_at(follower, package);
        VECTOR_PUSH(follower->arena, &parent->members, name);
        (void)group_at(follower, path);
    }
    return path;
}

static bool is_entry(const rego_follower *follower, const ast_module *module)
{
    return module == follower->flow.places.linted->template->modules.items[0];
}

static rego_text package_path(rego_follower *follower, const ast_module *module)
{
    if (is_entry(follower, module))
        return TEXT("");
    rego_text path = TEXT("data");
    VECTOR_EACH(part, &module->package)
        path = add_member(follower, path, value_text(*part));
    return path;
}

static void index_rules(rego_follower *follower, const ast_module *module)
{
    rego_text package = package_path(follower, module);
    VECTOR_EACH(rule, &module->rules) {
        rule_group *group =
            group_at(follower, add_member(follower, package, value_text((*rule)->path.items[0]->value)));
        VECTOR_PUSH(follower->arena, &group->definitions, {module, package, *rule});
    }
}

static resolved_name give_up(rego_follower *follower)
{
    follower->flow.is_partial = true;
    return (resolved_name){.is_global = true, .value = origins_unknown()};
}

static resolved_name note_stray(rego_follower *follower, const ast_term *term, const rule_group *package,
                                rego_text name)
{
    text_suggestion near = {.wanted = name};
    VECTOR_EACH(member, &package->members)
        text_suggest(&near, *member);
    VECTOR_PUSH(follower->arena, &follower->flow.strays, {term, near.best});
    return (resolved_name){.is_global = true, .value = origins_unknown(), .used = term->items.count};
}

/* Goes down from `data` through the keys of the import, if any, and then those of the term. */
static resolved_name resolve_library(rego_follower *follower, const ast_term *term, const ast_import *import)
{
    size_t imported = import ? import->path.count - 1 : 0;
    rego_text path = TEXT("data");
    rule_group *group = group_at(follower, path);
    size_t index = 0;
    for (; !group->definitions.count; index++) {
        if (index == imported + term->items.count)
            return give_up(follower);
        rego_value key =
            index < imported ? import->path.items[index + 1] : term->items.items[index - imported]->value;
        if (key.kind != VALUE_STRING)
            return give_up(follower);
        path = extend_path(follower, path, value_text(key));
        rule_group *inner = table_get(&follower->rules, path);
        if (!inner)
            return note_stray(follower, term, group, value_text(key));
        group = inner;
    }
    return index < imported ? give_up(follower)
                            : (resolved_name){.is_global = true, .rules = group, .used = index - imported};
}

static resolved_name resolve_place(rego_follower *follower, input_place *place, size_t used)
{
    return (resolved_name){.is_global = true,
                           .value =
                               origins_of(follower, (value_origin){.kind = ORIGIN_PLACE, .place = place}),
                           .used = used};
}

resolved_name follow_name(rego_follower *follower, const ast_term *term)
{
    rego_text name = term->kind == AST_REFERENCE ? term->head->name : term->name;
    const ast_module *module = follower->frame.module;
    if (text_is(name, "input"))
        return resolve_place(follower, follower->flow.places.input, 0);
    if (text_is(name, "data") && term->items.count && value_is_text(term->items.items[0]->value, "inventory"))
        return resolve_place(follower, follower->flow.places.inventory, 1);
    if (text_is(name, "data"))
        return resolve_library(follower, term, NULL);
    VECTOR_EACH(import, &module->imports)
        if (import->alias.length && text_equal(import->alias, name))
            return resolve_library(follower, term, import);
    rule_group *group = table_get(&follower->rules, extend_path(follower, follower->frame.package, name));
    if (!group || !group->definitions.count)
        return (resolved_name){0};
    return (resolved_name){.is_global = true, .rules = group};
}

size_t rule_group_arity(const rule_group *group)
{
    return group->definitions.items[0].rule->arguments.count;
}

/* False if a constant in the head is none of the constants that are passed for it. */
static bool may_accept(const ast_rule *rule, const origin_list *arguments)
{
    for (size_t i = 0; i < rule->arguments.count; i++) {
        const ast_term *parameter = rule->arguments.items[i];
        bool accepts = parameter->kind != AST_SCALAR || !arguments[i].count;
        VECTOR_EACH(origin, &arguments[i])
            accepts |= (*origin)->kind != ORIGIN_CONSTANT || value_equal((*origin)->value, parameter->value);
        if (!accepts)
            return false;
    }
    return true;
}

static origin_list wrap(rego_follower *follower, value_kind kind, origin_entry entry)
{
    value_origin made = {.kind = ORIGIN_COLLECTION, .value = value_empty(kind)};
    VECTOR_PUSH(follower->arena, &made.entries, entry);
    return origins_of(follower, made);
}

/* `checks[{"field": "containers", "msg": msg}]` passes a constant to the rule, as a call would. */
static void bind_asked(rego_follower *follower, const ast_term *member, const ast_term *asked)
{
    for (size_t i = 0; member->kind == AST_OBJECT && i < member->items.count; i += 2) {
        for (size_t j = 0; j < asked->items.count; j += 2) {
            ast_term *const *own = &member->items.items[i];
            ast_term *const *given = &asked->items.items[j];
            follower_spend(follower, 1);
            if (own[0]->kind == AST_SCALAR && value_equal(own[0]->value, given[0]->value) &&
                own[1]->kind == AST_NAME && given[1]->kind == AST_SCALAR)
                follow_pattern(follower, own[1], follow_term(follower, given[1]), false);
        }
    }
}

/* What one branch adds to the document at the first name of its head. */
static origin_list follow_branch(rego_follower *follower, const ast_rule *rule, const origin_list *arguments)
{
    for (size_t i = 0; i < rule->arguments.count; i++)
        follow_pattern(follower, rule->arguments.items[i], arguments[i], true);
    reads_start(follower, rule);
    follow_body(follower, &rule->body);
    follower->frame.role = ROLE_OUTPUT;
    origin_list value = follow_term(follower, rule->value);
    if (rule->kind == AST_RULE_SET)
        value = wrap(follower, VALUE_SET, (origin_entry){value, value});
    for (size_t i = rule->path.count - 1; i > 0; i--)
        value =
            wrap(follower, VALUE_OBJECT, (origin_entry){follow_term(follower, rule->path.items[i]), value});
    return value;
}

static bool is_violation(const rego_follower *follower, const rule_definition *definition)
{
    return is_entry(follower, definition->module) &&
           value_is_text(definition->rule->path.items[0]->value, "violation");
}

/* The obstacle is what keeps every one of the definitions from holding, if anything does. */
static rule_outcome follow_definitions(rego_follower *follower, const rule_group *group,
                                       const origin_list *arguments, const ast_term *asked)
{
    rule_frame caller = follower->frame;
    bool is_needed = reads_are_essential(follower);
    rule_outcome outcome = {0};
    origin_set values = {0};
    bool may_hold = false;
    VECTOR_EACH(definition, &group->definitions) {
        bool is_root = is_violation(follower, definition);
        bool has_alternatives = !is_root && (group->definitions.count > 1 || definition->rule->otherwise);
        for (const ast_rule *rule = definition->rule; rule && may_accept(rule, arguments);
             rule = rule->otherwise) {
            follower->frame = (rule_frame){.module = definition->module,
                                           .package = definition->package,
                                           .has_alternatives = has_alternatives,
                                           .role = ROLE_OPERAND,
                                           .is_set_rule = rule->kind == AST_RULE_SET,
                                           .is_essential = is_root || (is_needed && !has_alternatives)};
            if (asked)
                bind_asked(follower, rule->value, asked);
            origin_list results = follow_branch(follower, rule, arguments);
            origins_merge(follower, &values, results);
            outcome.obstacle = follower->frame.obstacle;
            may_hold |= !outcome.obstacle.source;
            value_read *own = NULL;
            reads_settle(follower, rule, is_root, !has_alternatives, is_root ? &own : &outcome.reads);
            if (is_root)
                VECTOR_PUSH(follower->arena, &follower->flow.violations,
                            {rule, results, own, outcome.obstacle});
        }
    }
    follower->frame = caller;
    outcome.value = values.list;
    if (may_hold)
        outcome.obstacle = (rego_span){0};
    return outcome;
}

/* A rule that gathers members is one collection, and is defined even if it gathers none. */
static origin_list gather(rego_follower *follower, origin_list parts, rego_span obstacle)
{
    value_origin whole = {.kind = ORIGIN_COLLECTION, .obstacle = obstacle};
    VECTOR_EACH(part, &parts) {
        if ((*part)->kind != ORIGIN_COLLECTION)
            return parts;
        whole.value = (*part)->value;
        VECTOR_EACH(entry, &(*part)->entries)
            VECTOR_PUSH(follower->arena, &whole.entries, *entry);
    }
    return origins_of(follower, whole);
}

static bool gathers(const rule_group *group)
{
    const ast_rule *first = group->definitions.items[0].rule;
    return first->kind == AST_RULE_SET || first->path.count > 1;
}

static bool is_plain(const rule_group *group, size_t count)
{
    VECTOR_EACH(definition, &group->definitions)
        if (definition->rule->arguments.count != count ||
            (definition->rule->kind == AST_RULE_FUNCTION && definition->rule->path.count > 1))
            return false;
    return true;
}

static void append_address(rego_buffer *key, const void *address)
{
    buffer_append(key, (rego_text){(const char *)&address, sizeof address});
}

static rego_text call_key(rego_follower *follower, const rule_group *group, const origin_list *arguments,
                          size_t count)
{
    rego_buffer key = {.arena = follower->arena};
    append_address(&key, group);
    for (size_t i = 0; i < count; i++) {
        VECTOR_EACH(origin, &arguments[i])
            append_address(&key, origin_identity(*origin));
        append_address(&key, NULL);
    }
    follower_spend(follower, key.length / 64);
    return buffer_text(&key);
}

origin_list follow_rules(rego_follower *follower, rule_group *group, const origin_list *arguments,
                         size_t count)
{
    if (!is_plain(group, count))
        return give_up(follower).value;
    void **slot = table_slot(&follower->calls, call_key(follower, group, arguments, count));
    rule_outcome *outcome = *slot;
    if (!outcome) {
        /* Rules that share only the start of their names may refer to each other, and then see this. */
        outcome = *slot = ARENA_NEW(follower->arena, rule_outcome);
        outcome->value = origins_unknown();

        *outcome = follow_definitions(follower, group, arguments, NULL);
        if (gathers(group))
            *outcome =
                (rule_outcome){gather(follower, outcome->value, outcome->obstacle), .reads = outcome->reads};
    }
    reads_inherit(follower, outcome->reads);
    if (!follower->frame.obstacle.source)
        follower->frame.obstacle = outcome->obstacle;
    return outcome->value;
}

origin_list follow_document(rego_follower *follower, rule_group *group, const ast_term *key)
{
    bool is_asked = key && key->kind == AST_OBJECT;
    VECTOR_EACH(definition, &group->definitions)
        is_asked &= definition->rule->kind == AST_RULE_SET && definition->rule->path.count == 1;
    if (is_asked) {
        rule_outcome members = follow_definitions(follower, group, NULL, key);
        reads_inherit(follower, members.reads);
        return gather(follower, members.value, members.obstacle);
    }

    /* Taken whole, a collection is there even if its definitions fail. */
    rule_frame outer = follower->frame;
    if (!key && gathers(group)) {
        follower->frame.is_enclosed = true;
        follower->frame.comprehension = NULL;
    }
    origin_list value = follow_rules(follower, group, NULL, 0);
    follower->frame.is_enclosed = outer.is_enclosed;
    follower->frame.comprehension = outer.comprehension;
    return value;
}

template_flow flow_follow(policy_linter *linter, const linted_template *linted, unsigned operations)
{
    rego_arena *arena = linter->scratch;
    rego_follower follower = {.arena = arena,
                              .operations = operations,
                              .flow.places = places_start(linter, linted),
                              .rules.arena = arena,
                              .keys.arena = arena,
                              .outputs.arena = arena,
                              .negated_holders.arena = arena,
                              .flow.type_tested.arena = arena,
                              .calls.arena = arena};
    VECTOR_EACH(module, &linted->template->modules)
        index_rules(&follower, *module);
    (void)follow_rules(&follower, group_at(&follower, TEXT("/violation")), NULL, 0);
    origins_settle_keys(&follower);
    return follower.flow;
}
