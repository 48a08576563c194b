/* rego/syntax/rules.c: works out what a rule's head means, and refuses the heads that OPA refuses. */
#include "rego/base/table.h"
#include "rego/syntax/parse_private.h"

rule_clause *build_clause(syntax_parser *parser, rego_span head_span, ast_term *value)
{
    rule_clause *clause = ARENA_NEW(parser->arena, rule_clause);
    *clause = (rule_clause){.span = head_span, .head_span = head_span, .value = value};
    return clause;
}

rule_clause *clause_add_body(rule_clause *clause, rego_span span, const ast_body *body, bool has_if)
{
    clause->span = span;
    clause->body = *body;
    clause->has_if = has_if;
    return clause;
}

rule_clauses *clauses_add(syntax_parser *parser, rule_clauses *clauses, rule_clause *clause)
{
    if (!clauses)
        clauses = ARENA_NEW(parser->arena, rule_clauses);
    VECTOR_PUSH(parser->arena, clauses, clause);
    if (clause->is_else && clauses->count >= AST_DEPTH_LIMIT)
        syntax_too_deep(parser, clause->span);
    return clauses;
}

static void note_v0_usage(syntax_parser *parser, rego_span span, const char *message)
{
    VECTOR_PUSH(parser->arena, &parser->v0_usages, {span, message});
}

static rego_text rule_name(const ast_rule *rule)
{
    return value_text(rule->path.items[0]->value);
}

/* Returns NULL if `target`, which is all that comes before the value and the body, names no rule. */
static ast_rule *start_rule(syntax_parser *parser, rego_span span, const ast_term *target,
                            const rule_clause *clause)
{
    require_package(parser, span);
    const ast_term *path = target->kind == AST_CALL ? target->head : target;
    const ast_term *root = path->kind == AST_REFERENCE ? path->head : path;
    bool in_parentheses = span_text(span).bytes[0] == '(' && (clause->body.count || clause->contains);
    if (root->kind != AST_NAME || in_parentheses) {
        syntax_error(parser, root->span, "expected a rule: this cannot be used for a rule name");
        return NULL;
    }
    ast_rule *rule = ARENA_NEW(parser->arena, ast_rule);
    *rule = (ast_rule){
        .kind = clause->contains ? AST_RULE_SET : AST_RULE_VALUE,
        .span = span,
        .head_span = syntax_span(parser, target->span.start, clause->head_span.end),
        .assigns = clause->assigns,
        .value = clause->value ? clause->value : build_scalar(parser, target->span, value_boolean(true)),
        .body = clause->body,
    };
    VECTOR_PUSH(parser->arena, &rule->path, build_scalar(parser, root->span, value_string(root->name)));
    VECTOR_EACH(key, &path->items)
        VECTOR_PUSH(parser->arena, &rule->path, *key);
    if (target->kind == AST_CALL) {
        if (clause->contains)
            syntax_error(parser, clause->head_span, "`contains` can only define a set, not a function");
        rule->kind = AST_RULE_FUNCTION;
        rule->arguments = target->items;
    }
    if (rule->path.count == 1 && is_keyword(root->name, REGO_V1))
        note_v0_usage(parser, root->span,
                      arena_format(parser->arena, "%.*s keyword cannot be used for rule name",
                                   TEXT_ARGUMENTS(root->name)));
    return rule;
}

/* `p[x]` and `p.x` with no `if`, which is how v0 writes the sets and the objects that rules build. */
static bool has_v0_key(const ast_rule *rule, const rule_clause *clause)
{
    return rule->path.count == 2 && !rule->arguments.count && !clause->has_if && !clause->contains;
}

static bool find_non_constant(const ast_term *term, void *context)
{
    const ast_term **found = context;
    bool is_constant = term->kind != AST_NAME && term->kind != AST_REFERENCE && term->kind != AST_CALL &&
                       term->kind != AST_OPERATOR;
    if (!is_constant && !*found)
        *found = term;
    bool is_comprehension = term->body.count && term->kind != AST_TEMPLATE_STRING;
    return is_constant && !is_comprehension;
}

static void check_default_arguments(syntax_parser *parser, const ast_rule *rule)
{
    rego_table seen = {.arena = parser->arena};
    VECTOR_EACH(each, &rule->arguments) {
        ast_term *argument = *each;
        if (!term_is_variable(argument)) {
            syntax_error(parser, argument->span, "illegal default rule (arguments must be variables)");
            continue;
        }
        void **slot = table_slot(&seen, argument->name);
        if (*slot && !text_is(argument->name, "_"))
            syntax_error(parser, argument->span, "illegal default rule (arguments cannot be repeated %.*s)",
                         TEXT_ARGUMENTS(argument->name));
        *slot = argument;
    }
}

void add_default_rule(syntax_parser *parser, rego_span span, rego_span target_span, ast_term *target,
                      const rule_clause *clause)
{
    ast_rule *rule = start_rule(parser, span, target, clause);
    if (!rule || parser->too_deep)
        return;
    rule->is_default = true;
    if (target_span.start != target->span.start)
        syntax_error(parser, target_span, "expected the name of a rule after `default`");
    if (clause->contains || (!clause->value && has_v0_key(rule, clause)))
        syntax_error(parser, span, "illegal default rule (must have a value)");
    const ast_term *found = NULL;
    ast_walk_term(rule->value, find_non_constant, (void *)&found);
    if (found)
        syntax_error(parser, found->span, "illegal default rule (value cannot contain %s)",
                     term_is_variable(found)                                  ? "var"
                     : found->kind == AST_CALL || found->kind == AST_OPERATOR ? "call"
                                                                              : "ref");
    check_default_arguments(parser, rule);
    VECTOR_PUSH(parser->arena, &parser->module->rules, rule);
}

/* As OPA counts them: the name that starts a reference or a call is not one. */
static bool find_variable(const ast_term *term, void *context)
{
    bool *found = context;
    *found |= term_is_variable(term);
    if (!term->head)
        return true;
    VECTOR_EACH(item, &term->items)
        ast_walk_term(*item, find_variable, found);
    return false;
}

static void check_else_allowed(syntax_parser *parser, const ast_rule *rule, const rule_clause *clause,
                               rego_span keyword)
{
    bool has_variable = false;
    VECTOR_EACH(part, &rule->path)
        ast_walk_term(*part, find_variable, &has_variable);
    bool keyed_by_reference =
        rule->path.count == 2 && !rule->arguments.count &&
        (rule->path.items[1]->kind == AST_REFERENCE || rule->path.items[1]->kind == AST_NAME);
    if (has_variable)
        syntax_error(parser, keyword, "else keyword cannot be used on rules with variables in head");
    else if (rule->kind == AST_RULE_SET || has_v0_key(rule, clause) || keyed_by_reference)
        syntax_error(parser, keyword, "else keyword cannot be used on multi-value rules");
}

static void check_if(syntax_parser *parser, const ast_rule *rule, const rule_clause *clause)
{
    if (clause->body.count && !clause->has_if)
        note_v0_usage(parser, rule->head_span,
                      rule->arguments.count ? "`if` keyword is required before function body"
                                            : "`if` keyword is required before rule body");
}

/* A copy of `rule` with the clause's place and body. */
static ast_rule *follow_rule(syntax_parser *parser, const ast_rule *rule, const rule_clause *clause)
{
    ast_rule *next = arena_copy(parser->arena, rule, 1, sizeof *rule);
    next->span = clause->span;
    next->head_span = clause->head_span;
    next->body = clause->body;
    next->otherwise = NULL;
    return next;
}

static void add_else_branches(syntax_parser *parser, ast_rule *rule, const rule_clauses *branches)
{
    ast_rule *last = rule;
    VECTOR_EACH(each, branches) {
        const rule_clause *clause = *each;
        if (!clause->value && !clause->body.count)
            syntax_error(parser, clause->span, "expected a value or a body after `else`");
        if (last != rule && !last->body.count)
            syntax_error(parser, clause->span,
                         "unexpected keyword `else`: the branch before it always holds");
        ast_rule *branch = follow_rule(parser, rule, clause);
        branch->assigns = clause->value ? clause->assigns : rule->assigns;
        branch->value =
            clause->value ? clause->value : build_scalar(parser, clause->head_span, value_boolean(true));
        check_if(parser, branch, clause);
        last->otherwise = branch;
        last = branch;
    }
}

/* OPA reads a rule with no body as an expression, which is stricter about space and needs more than a
 * name. */
static void check_bodiless(syntax_parser *parser, const ast_rule *rule, const rule_clause *clause)
{
    uint32_t name_end = rule->path.items[0]->span.end;
    bool has_suffix = rule->path.count > 1 || rule->kind == AST_RULE_FUNCTION;
    if (has_suffix && strchr(" \t\r\n#", parser->source->text.bytes[name_end]))
        syntax_error(parser, rule->head_span, "no space may follow the name of a rule that has no body");
    if (clause->value)
        return;
    if (!rule->arguments.count && (rule->kind == AST_RULE_FUNCTION || !has_suffix))
        syntax_error(parser, rule->head_span, "`%.*s` is not a whole rule: expected a value or a body",
                     TEXT_ARGUMENTS(span_text(rule->head_span)));
    else if (rule->path.count > 2 && rule->kind != AST_RULE_FUNCTION)
        note_v0_usage(parser, rule->head_span, "rule must have value assignment and/or body declaration");
}

/* `p if not { x }` would negate a set, and so never hold. */
static void check_unbraced_body(syntax_parser *parser, const rule_clause *clause)
{
    const ast_expression *only = clause->body.count == 1 ? clause->body.items[0] : NULL;
    if (only && only->span.end == clause->span.end && only->kind == AST_TERM && only->left->kind == AST_SET)
        syntax_error(parser, only->span, "a set cannot be the body of a rule%s",
                     only->negated ? ": `not { ... }` needs `import future.keywords.not`" : "");
}

void add_rule(syntax_parser *parser, rego_span span, ast_term *target, const rule_clause *clause,
              const rule_clauses *more)
{
    ast_rule *rule = start_rule(parser, span, target, clause);
    if (!rule || parser->too_deep)
        return;
    if (!clause->body.count && !clause->contains)
        check_bodiless(parser, rule, clause);
    else if (rule->path.count == 1 && text_is(rule_name(rule), "contains") &&
             (parser->features & FEATURE_CONTAINS) && !parser->module->is_v1)
        syntax_error(parser, rule->head_span, "contains keyword cannot be used for rule name");
    if (!clause->value && has_v0_key(rule, clause)) {
        rule->kind = AST_RULE_SET;
        rule->value = rule->path.items[--rule->path.count];
        note_v0_usage(parser, rule->head_span, "`contains` keyword is required for partial set rules");
    }
    check_if(parser, rule, clause);
    check_unbraced_body(parser, clause);
    VECTOR_PUSH(parser->arena, &parser->module->rules, rule);
    if (!more)
        return;
    if (more->items[0]->is_else) {
        check_else_allowed(parser, rule, clause, more->items[0]->head_span);
        add_else_branches(parser, rule, more);
        return;
    }
    VECTOR_EACH(chained, more)
        VECTOR_PUSH(parser->arena, &parser->module->rules, follow_rule(parser, rule, *chained));
}
