/* Rego that loads here, and that Gatekeeper's compiler refuses.
 *
 * Most of it is OPA's type checker, which knows nothing of `input` but follows literals and builtins' results
 * through rules and assignments. What is inferred here is a part of that, so a doubt hides a finding. */
#include "engine/lint/facts.h"
#include "rego/builtins/builtin.h"

/* Rules may be built from each other many times over, and each lookup has this many steps. */
enum { INFERENCE_STEPS = 200, MOST_ALTERNATIVES = 16, MOST_ITEMS = 1000 };

typedef struct {
    const ast_module *module;
    const ast_rule *branch;
    rego_table names; /* By each name that it declares: the term that the body assigns, or &unknown_term. */
} rule_setting;

typedef VECTOR(const rule_setting *) definition_vector;

/* One thing that a value may be. */
typedef struct {
    unsigned kinds;
    const ast_term *literal; /* NULL if only its kinds are known. */
    const rule_setting *setting;
} inferred_type;

/* With none, the value may be anything. */
typedef VECTOR(inferred_type) type_choices;

typedef struct {
    policy_linter *linter;
    rego_arena *arena;
    rego_table rules; /* Each definition_vector, by package and name. */
    const rule_setting *setting;
    size_t steps;
} refusal_check;

static const ast_term unknown_term;

#define REFUSAL(...) LINT_WARNING(GATEKEEPER_REFUSES, __VA_ARGS__)

/* Names. */

static bool declare_unknown(const ast_term *term, void *setting)
{
    if (term->kind == AST_NAME)
        *table_slot(&((rule_setting *)setting)->names, term->name) = (void *)&unknown_term;
    return true;
}

static void declare_body(rule_setting *setting, const ast_body *body, bool is_outermost)
{
    VECTOR_EACH(each, body) {
        const ast_expression *expression = *each;
        if (is_outermost && expression->kind == AST_ASSIGN && expression->left->kind == AST_NAME &&
            !expression->withs.count && !table_get(&setting->names, expression->left->name)) {
            *table_slot(&setting->names, expression->left->name) = expression->right;
        } else if (expression->kind == AST_ASSIGN || expression->kind == AST_SOME_IN ||
                   expression->kind == AST_EVERY) {
            ast_walk_term(expression->key, declare_unknown, setting);
            ast_walk_term(expression->left, declare_unknown, setting);
        }
        VECTOR_EACH(name, &expression->names)
            ast_walk_term(*name, declare_unknown, setting);
        declare_body(setting, &expression->body, false);
    }
}

static bool declare_closure(const ast_term *term, void *setting)
{
    declare_body(setting, &term->body, false);
    return true;
}

static rule_setting *new_setting(rego_arena *arena, const ast_module *module, const ast_rule *branch)
{
    rule_setting *setting = ARENA_NEW(arena, rule_setting);
    *setting = (rule_setting){module, branch, {.arena = arena}};
    VECTOR_EACH(argument, &branch->arguments)
        ast_walk_term(*argument, declare_unknown, setting);
    declare_body(setting, &branch->body, true);
    ast_walk_body(&branch->body, declare_closure, setting);
    ast_walk_term(branch->value, declare_closure, setting);
    return setting;
}

static rego_text rule_key(rego_arena *arena, const rego_value *package, size_t count, rego_text name)
{
    rego_buffer key = {.arena = arena};
    for (size_t i = 0; i < count; i++)
        buffer_format(&key, "%.*s/", TEXT_ARGUMENTS(value_text(package[i])));
    buffer_append(&key, name);
    return buffer_text(&key);
}

/* The rule that a name or a reference starts with, or NULL. `used` gets how many keys were part of its
 * name. */
static const definition_vector *find_rule(const refusal_check *check, const rule_setting *setting,
                                          const ast_term *term, size_t *used)
{
    const ast_term *head = term->kind == AST_REFERENCE ? term->head : term;
    const ast_module *module = setting->module;
    *used = 0;
    if (head->kind != AST_NAME || table_get(&setting->names, head->name))
        return NULL;
    VECTOR_EACH(import, &module->imports) {
        if (!text_equal(import->alias, head->name))
            continue;
        *used = 1;
        return term->items.count ? table_get(&check->rules, rule_key(check->arena, import->path.items + 1,
                                                                     import->path.count - 1,
                                                                     value_text(term->items.items[0]->value)))
                                 : NULL;
    }
    return table_get(&check->rules,
                     rule_key(check->arena, module->package.items, module->package.count, head->name));
}

static const rego_builtin *find_builtin(const refusal_check *check, const ast_term *call)
{
    const ast_term *head = call->head;
    if (head->kind == AST_NAME)
        return builtin_find(head->name);
    rego_buffer name = {.arena = check->arena};
    buffer_append(&name, head->head->name);
    VECTOR_EACH(key, &head->items)
        buffer_format(&name, ".%.*s", TEXT_ARGUMENTS(value_text((*key)->value)));
    return builtin_find(buffer_text(&name));
}

/* Inference. */

static type_choices infer(refusal_check *check, const rule_setting *setting, const ast_term *term);

static type_choices only(const refusal_check *check, inferred_type type)
{
    type_choices choices = {0};
    VECTOR_PUSH(check->arena, &choices, type);
    return choices;
}

static unsigned kinds_of(type_choices choices)
{
    unsigned kinds = 0;
    VECTOR_EACH(type, &choices)
        kinds |= type->kinds;
    return choices.count ? kinds : T_ANY;
}

/* False if that leaves the value unknown. */
static bool add_choices(const refusal_check *check, type_choices *into, type_choices more)
{
    VECTOR_EACH(type, &more)
        VECTOR_PUSH(check->arena, into, *type);
    return more.count && into->count <= MOST_ALTERNATIVES;
}

static type_choices infer_rule(refusal_check *check, const definition_vector *definitions, bool is_called)
{
    type_choices choices = {0};
    VECTOR_EACH(each, definitions) {
        const ast_rule *branch = (*each)->branch;
        if (branch->path.count > 1 || (branch->kind == AST_RULE_FUNCTION) != is_called ||
            !add_choices(check, &choices,
                         branch->kind == AST_RULE_SET ? only(check, (inferred_type){.kinds = T_SET})
                                                      : infer(check, *each, branch->value)))
            return (type_choices){0};
    }
    return choices;
}

/* The value of a literal's item, or else NULL; `may_exist` then says whether the literal could have one. */
static const ast_term *find_item(const ast_term *literal, const ast_term *key, bool *may_exist)
{
    const ast_terms *items = &literal->items;
    *may_exist = key->kind != AST_SCALAR || !items->count || items->count > MOST_ITEMS;
    for (size_t i = 0; !*may_exist && i < items->count; i += literal->kind == AST_OBJECT ? 2 : 1) {
        if (literal->kind == AST_SET)
            *may_exist =
                items->items[i]->kind != AST_SCALAR || items->items[i]->value.kind == key->value.kind;
        if (literal->kind == AST_ARRAY && value_equal(key->value, value_integer((int64_t)i)))
            return items->items[i];
        if (literal->kind == AST_OBJECT && items->items[i]->kind != AST_SCALAR)
            *may_exist = true;
        else if (literal->kind == AST_OBJECT && value_equal(items->items[i]->value, key->value))
            return items->items[i + 1];
    }
    return NULL;
}

/* `may_exist` gets false if none of the choices can have the key. */
static type_choices infer_item(refusal_check *check, type_choices holders, const ast_term *key,
                               bool *may_exist)
{
    type_choices choices = {0};
    bool is_known = true;
    *may_exist = !holders.count;
    VECTOR_EACH(holder, &holders) {
        bool is_named = key->kind == AST_SCALAR && key->value.kind != VALUE_NUMBER;
        bool is_open = holder->kinds & (is_named ? T_OBJECT | T_SET : T_COLLECTION);
        const ast_term *item = holder->literal ? find_item(holder->literal, key, &is_open) : NULL;
        is_known &= item ? add_choices(check, &choices, infer(check, holder->setting, item)) : !is_open;
        *may_exist |= item || is_open;
    }
    return is_known ? choices : (type_choices){0};
}

/* The value of the name that starts a term. */
static type_choices infer_head(refusal_check *check, const rule_setting *setting, const ast_term *term,
                               size_t *used)
{
    const ast_term *head = term->kind == AST_REFERENCE ? term->head : term;
    const definition_vector *definitions = find_rule(check, setting, term, used);
    if (definitions)
        return infer_rule(check, definitions, false);
    const ast_term *value = head->kind == AST_NAME ? table_get(&setting->names, head->name) : head;
    return value && value != &unknown_term ? infer(check, setting, value) : (type_choices){0};
}

static type_choices infer_call(refusal_check *check, const rule_setting *setting, const ast_term *call)
{
    size_t used;
    const definition_vector *definitions = find_rule(check, setting, call->head, &used);
    if (definitions)
        return infer_rule(check, definitions, true);
    const rego_builtin *builtin = used ? NULL : find_builtin(check, call);
    return builtin && !(builtin->flags & BUILTIN_RELATION) && (builtin->result & T_ANY)
               ? only(check, (inferred_type){.kinds = builtin->result & T_ANY})
               : (type_choices){0};
}

static type_choices infer(refusal_check *check, const rule_setting *setting, const ast_term *term)
{
    static const unsigned made[] = {[AST_ARRAY] = T_ARRAY,           [AST_SET] = T_SET,
                                    [AST_OBJECT] = T_OBJECT,         [AST_ARRAY_COMPREHENSION] = T_ARRAY,
                                    [AST_SET_COMPREHENSION] = T_SET, [AST_OBJECT_COMPREHENSION] = T_OBJECT,
                                    [AST_TEMPLATE_STRING] = T_STRING};
    if (++check->steps > INFERENCE_STEPS || term->kind == AST_OPERATOR)
        return (type_choices){0};
    if (term->kind == AST_SCALAR)
        return only(check, (inferred_type){.kinds = 1U << term->value.kind});
    if (term->kind == AST_CALL)
        return infer_call(check, setting, term);
    if (made[term->kind])
        return only(check,
                    (inferred_type){made[term->kind], term->kind <= AST_OBJECT ? term : NULL, setting});
    size_t used;
    type_choices choices = infer_head(check, setting, term, &used);
    bool may_exist;
    for (size_t i = used; i < term->items.count; i++)
        choices = infer_item(check, choices, term->items.items[i], &may_exist);
    return choices;
}

static unsigned infer_kinds(refusal_check *check, const ast_term *term)
{
    check->steps = 0;
    return kinds_of(infer(check, check->setting, term));
}

/* Findings. */

static void check_reference(refusal_check *check, const ast_term *term)
{
    size_t used;
    check->steps = 0;
    type_choices holders = infer_head(check, check->setting, term, &used);
    for (size_t i = used; holders.count && i < term->items.count; i++) {
        const ast_term *key = term->items.items[i];
        bool may_exist;
        type_choices items = infer_item(check, holders, key, &may_exist);
        if (may_exist) {
            holders = items;
            continue;
        }
        text_suggestion near = {.wanted = value_text(key->value)};
        VECTOR_EACH(holder, &holders)
            for (size_t j = 0;
                 holder->literal && holder->kinds == T_OBJECT && j < holder->literal->items.count; j += 2)
                text_suggest(&near, value_text(holder->literal->items.items[j]->value));
        const char *fix = linter_hint(check->linter, near.best);
        linter_add(check->linter,
                   REFUSAL(.span = key->span, .fix = fix ? fix : "correct the key", .is_urgent = true),
                   "`%.*s` is always undefined, and Gatekeeper would refuse it: that %s has no such key",
                   TEXT_ARGUMENTS(span_text(term->span)),
                   builtin_describe_kinds(check->arena, kinds_of(holders)));
        return;
    }
}

static void check_kinds(refusal_check *check, const ast_term *term, unsigned wanted)
{
    unsigned kinds = infer_kinds(check, term);
    if (wanted && !(kinds & wanted))
        linter_add(check->linter,
                   REFUSAL(.span = term->span, .fix = "convert it, or use another value", .is_urgent = true),
                   "Gatekeeper would refuse `%.*s`: it is of type %s, where %s is needed",
                   TEXT_ARGUMENTS(span_text(term->span)), builtin_describe_kinds(check->arena, kinds),
                   builtin_describe_kinds(check->arena, wanted));
}

/* OPA takes a parameter's type from the first builtin that is given it. */
static unsigned parameter_kinds(const refusal_check *check, const rule_setting *function, size_t index)
{
    const ast_rule *branch = function->branch;
    const ast_term *parameter = index < branch->arguments.count ? branch->arguments.items[index] : NULL;
    if (!parameter || parameter->kind != AST_NAME || !branch->body.count)
        return T_ANY;
    const ast_expression *first = branch->body.items[0];
    const ast_term *call = first->kind == AST_TERM ? first->left : NULL;
    size_t used;
    if (!call || call->kind != AST_CALL || find_rule(check, function, call->head, &used) || used)
        return T_ANY;
    const rego_builtin *builtin = find_builtin(check, call);
    for (size_t i = 0; builtin && i < size_min(call->items.count, builtin->arity); i++) {
        if (call->items.items[i]->kind != AST_NAME && call->items.items[i]->kind != AST_SCALAR)
            break;
        if (text_equal(call->items.items[i]->name, parameter->name))
            return builtin->operands[i] & T_ANY;
    }
    return T_ANY;
}

static void check_call(refusal_check *check, const ast_term *call)
{
    size_t used;
    const definition_vector *definitions = find_rule(check, check->setting, call->head, &used);
    const rego_builtin *builtin = definitions || used ? NULL : find_builtin(check, call);
    if (builtin && words_include(WORDS("array.flatten", "uri.is_valid", "uri.parse"), text_of(builtin->name)))
        linter_add(check->linter, REFUSAL(.span = call->span),
                   "Gatekeeper would refuse %s, which is newer than its OPA", builtin->name);
    for (size_t i = 0; i < call->items.count; i++) {
        unsigned wanted = builtin && i < builtin->arity ? builtin->operands[i] & T_ANY : 0;
        for (size_t j = 0; definitions && j < definitions->count && wanted != T_ANY; j++)
            wanted |= parameter_kinds(check, definitions->items[j], i);
        if (wanted != T_ANY)
            check_kinds(check, call->items.items[i], wanted);
    }
}

static bool check_term(const ast_term *term, void *context)
{
    refusal_check *check = context;
    if (term->kind == AST_REFERENCE)
        check_reference(check, term);
    else if (term->kind == AST_CALL)
        check_call(check, term);
    else if (term->kind == AST_TEMPLATE_STRING)
        linter_add(check->linter, REFUSAL(.span = term->span, .fix = "use sprintf"),
                   "Gatekeeper would refuse a template string, which is newer than its OPA");
    else if (term->kind == AST_OPERATOR && text_is(term->name, "equal"))
        check_kinds(check, term->items.items[1], infer_kinds(check, term->items.items[0]));
    return true;
}

static bool check_argument(const ast_term *term, void *linter)
{
    if (term->kind == AST_NAME && text_is(term->name, "input"))
        linter_add(linter, REFUSAL(.span = term->span, .fix = "rename the argument"),
                   "Gatekeeper would refuse an argument that is called `input`");
    return true;
}

static void check_branch(refusal_check *check, const rule_setting *setting)
{
    check->setting = setting;
    VECTOR_EACH(argument, &setting->branch->arguments)
        ast_walk_term(*argument, check_argument, check->linter);
    ast_walk_term(setting->branch->value, check_term, check);
    ast_walk_body(&setting->branch->body, check_term, check);
    VECTOR_EACH(expression, &setting->branch->body)
        if ((*expression)->kind == AST_UNIFY)
            check_kinds(check, (*expression)->right, infer_kinds(check, (*expression)->left));
}

/* In Rego v1, and after `if`, `violation[x]` is an object with the key x, and no longer a set. */
static void check_violation_head(policy_linter *linter, const ast_rule *rule)
{
    if (value_is_text(rule->path.items[0]->value, "violation") && rule->path.count > 1)
        linter_add(linter, REFUSAL(.span = rule->head_span, .fix = "write `violation contains ... if`"),
                   "Gatekeeper would refuse this head, which makes `violation` an object and not a set");
}

static void check_imports(const refusal_check *check, const ast_module *module)
{
    rego_table seen = {.arena = check->arena};
    VECTOR_EACH(import, &module->imports) {
        void **slot =
            table_slot(&seen, rule_key(check->arena, import->path.items, import->path.count, import->alias));
        if (*slot && module->is_v1)
            linter_add(check->linter, REFUSAL(.span = import->span, .fix = "remove it"),
                       "Gatekeeper would refuse an import that is repeated");
        *slot = &seen;
        if (import->path.count == 3 && value_is_text(import->path.items[0], "future") &&
            value_is_text(import->path.items[2], "not"))
            linter_add(check->linter,
                       REFUSAL(.span = import->span,
                               .fix = "remove it, and give what may be missing a default with object.get"),
                       "Gatekeeper would refuse this import, which is newer than its OPA");
    }
}

void lint_refusals(policy_linter *linter, const policy_template *template)
{
    rego_arena *arena = linter->scratch;
    refusal_check check = {linter, arena, .rules.arena = arena};
    definition_vector all = {0};
    VECTOR_EACH(each, &template->modules) {
        const ast_module *module = *each;
        check_imports(&check, module);
        VECTOR_EACH(rule, &module->rules) {
            if (each == template->modules.items)
                check_violation_head(linter, *rule);
            void **slot =
                table_slot(&check.rules, rule_key(arena, module->package.items, module->package.count,
                                                  value_text((*rule)->path.items[0]->value)));
            definition_vector *definitions = *slot = *slot ? *slot : ARENA_NEW(arena, definition_vector);
            for (const ast_rule *branch = *rule; branch; branch = branch->otherwise) {
                const rule_setting *setting = new_setting(arena, module, branch);
                VECTOR_PUSH(arena, definitions, setting);
                VECTOR_PUSH(arena, &all, setting);
            }
        }
    }
    VECTOR_EACH(setting, &all)
        check_branch(&check, *setting);
}
