/* Heads and imports that load here, and that Gatekeeper's compiler refuses. */
#include "engine/lint/facts.h"

#define REFUSAL(...) LINT_WARNING(GATEKEEPER_REFUSES, __VA_ARGS__)

static bool check_argument(const ast_term *term, void *linter)
{
    if (term->kind == AST_NAME && text_is(term->name, "input"))
        linter_add(linter, REFUSAL(.span = term->span, .fix = "rename the argument"),
                   "Gatekeeper would refuse an argument that is called `input`");
    return true;
}

/* In Rego v1, and after `if`, `violation[x]` is an object with the key x, and no longer a set. Gatekeeper
 * finds such a rule by its name only if its value is written out. */
static void check_violation_head(policy_linter *linter, const ast_rule *rule)
{
    bool has_value = !value_is_true(rule->value->value) || text_is(span_text(rule->value->span), "true");
    bool is_found = has_value && rule->path.count == 2 && rule->path.items[1]->kind != AST_SCALAR;
    if (value_is_text(rule->path.items[0]->value, "violation") && rule->path.count > 1 && !is_found)
        linter_add(linter, REFUSAL(.span = rule->head_span, .fix = "write `violation contains ... if`"),
                   "Gatekeeper would refuse this head, which makes `violation` an object and not a set");
}

static void check_imports(policy_linter *linter, const ast_module *module)
{
    rego_arena *arena = linter->scratch;
    rego_table seen = {.arena = arena};
    VECTOR_EACH(import, &module->imports) {
        rego_text path = json_encode(arena, value_array(import->path.items, import->path.count));
        void **slot = table_slot(&seen, text_of(arena_format(arena, "%.*s%.*s", TEXT_ARGUMENTS(path),
                                                             TEXT_ARGUMENTS(import->alias))));
        if (*slot && module->is_v1)
            linter_add(linter, REFUSAL(.span = import->span, .fix = "remove it"),
                       "Gatekeeper would refuse an import that is repeated");
        *slot = &seen;
        if (import->path.count == 3 && value_is_text(import->path.items[0], "future") &&
            value_is_text(import->path.items[2], "not"))
            linter_add(linter,
                       REFUSAL(.span = import->span,
                               .fix = "remove it, and give what may be missing a default with object.get"),
                       "Gatekeeper would refuse this import, which is newer than its OPA");
    }
}

void lint_refusals(policy_linter *linter, const policy_template *template)
{
    VECTOR_EACH(module, &template->modules) {
        check_imports(linter, *module);
        VECTOR_EACH(rule, &(*module)->rules) {
            if (module == template->modules.items)
                check_violation_head(linter, *rule);
            VECTOR_EACH(argument, &(*rule)->arguments)
                ast_walk_term(*argument, check_argument, linter);
        }
    }
}
