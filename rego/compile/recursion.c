/* Rules that depend on themselves. The evaluator relies on there being none: it has no frames. */
#include "rego/compile/core.h"

enum { CHAIN_LIMIT = 5000 };

typedef struct {
    compiler *c;
    VECTOR(const rule_node *) chain;
    rego_span span; /* Of the use being followed. */
} search;

static void visit_node(const rule_node *node, void *context);

static void report_cycle(search *s, const rule_node *node)
{
    rego_arena *arena = s->c->arena;
    rego_buffer cycle = {.arena = arena};
    VECTOR_EACH(link, &s->chain)
        if (cycle.length || *link == node)
            buffer_format(&cycle, "%s -> ", node_name(arena, *link));
    const char *name = node_name(arena, node);
    compiler_error(s->c, REGO_RECURSION_ERROR, s->span, "rule %s is recursive: %s%s", name,
                   buffer_string(&cycle), name);
}

static bool follow_reference(core_term *term, void *context)
{
    search *s = context;
    if (term->kind == TERM_DATA) {
        s->span = term->span;
        tree_each_reached(s->c, term, visit_node, s);
    }
    return true;
}

static void follow_calls(core_step *step, void *context)
{
    search *s = context;
    s->span = step->span;
    if (step->callee.function)
        visit_node(step->callee.function, s);
    for (size_t i = 0; step->withs && i < step->withs->values.count; i++)
        if (step->withs->sites[i].replacement.function)
            visit_node(step->withs->sites[i].replacement.function, s);
}

static void visit_node(const rule_node *node, void *context)
{
    search *s = context;
    node_facts *facts = tree_facts(s->c, node);
    if (facts->search == NODE_VISITING)
        report_cycle(s, node);
    if (facts->search != NODE_UNVISITED)
        return;
    if (s->chain.count == CHAIN_LIMIT) {
        compiler_error(s->c, REGO_COMPILE_ERROR, s->span, "rules depend on each other more than %d deep",
                       CHAIN_LIMIT);
        budget_leave();
    }
    rego_span use = s->span;
    facts->search = NODE_VISITING;
    VECTOR_PUSH(s->c->arena, &s->chain, node);
    core_visitor follower = {
        .term = follow_reference, .step = follow_calls, .into_bodies = true, .context = s};
    VECTOR_EACH(rule, &facts->rules)
        for (const core_definition *branch = rule->definition; branch; branch = branch->otherwise)
            walk_body(&branch->body, &follower);
    s->chain.count--;
    facts->search = NODE_VISITED;
    s->span = use;
}

void check_recursion(compiler *c)
{
    search s = {.c = c};
    VECTOR_EACH(facts, &c->nodes)
        visit_node((*facts)->node, &s);
}
