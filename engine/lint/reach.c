/* Rules on which no violation depends. */
#include "engine/lint/flow.h"

/* The definitions whose heads start with one name. */
typedef struct {
    bool is_used;
} named_rule;

static rego_text name_of(const ast_rule *rule)
{
    return value_text(rule->path.items[0]->value);
}

typedef struct {
    rego_table rules;
    const named_rule *user;
} use_search;

/* A variable that hides a rule counts as a use of it, which can only hide a finding. */
static bool note_use(const ast_term *term, void *context)
{
    use_search *search = context;
    named_rule *rule = term->kind == AST_NAME ? table_get(&search->rules, term->name) : NULL;
    if (rule && rule != search->user)
        rule->is_used = true;
    return true;
}

static bool looks_like_violation(const ast_rule *rule)
{
    text_suggestion near = {.wanted = name_of(rule)};
    text_suggest(&near, TEXT("violation"));
    return near.best.length || rule_has_message(rule) ||
           words_include(WORDS("deny", "denied", "warn", "allow"), near.wanted) ||
           text_starts_with(near.wanted, TEXT("deny_")) || text_starts_with(near.wanted, TEXT("violation"));
}

static void report(policy_linter *linter, const ast_rule *rule)
{
    lint_remark remark = LINT_WARNING(UNREACHED_RULE, .span = rule->head_span);
    if (looks_like_violation(rule)) {
        remark.is_urgent = true;
        remark.fix = rule->kind == AST_RULE_SET && rule_has_message(rule)
                         ? "rename it to `violation`, which may have any number of definitions"
                         : "write it as a `violation` rule, whose members are objects such as {\"msg\": msg}";
    }
    linter_add(linter, remark, "`%.*s` is never evaluated: only `violation` is, and what that uses",
               TEXT_ARGUMENTS(name_of(rule)));
}

static bool has_lookalike(const ast_module *module)
{
    VECTOR_EACH(rule, &module->rules)
        if (!text_is(name_of(*rule), "violation") && looks_like_violation(*rule))
            return true;
    return false;
}

/* Rego has no recursion, so whatever is not reached hangs from a rule that nothing uses. */
void lint_reach(policy_linter *linter, const ast_module *module)
{
    if (linter->wants_only_grave && !has_lookalike(module))
        return;
    rego_arena *arena = linter->scratch;
    use_search search = {.rules.arena = arena};
    VECTOR_EACH(rule, &module->rules) {
        void **slot = table_slot(&search.rules, name_of(*rule));
        if (!*slot)
            *slot = ARENA_NEW(arena, named_rule);
    }
    VECTOR_EACH(rule, &module->rules) {
        search.user = table_get(&search.rules, name_of(*rule));
        ast_walk_rule(*rule, note_use, &search);
    }
    VECTOR_EACH(rule, &module->rules) {
        rego_text name = name_of(*rule);
        named_rule *named = table_get(&search.rules, name);
        bool is_keyword = words_include(WORDS("if", "contains"), name); /* See suspect-rego. */
        if (!named->is_used && !is_keyword && !text_is(name, "violation") &&
            !text_starts_with(name, TEXT("test_")))
            report(linter, *rule);
        named->is_used = true;
    }
}
