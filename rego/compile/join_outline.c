/* Where each step of a program stands, and what evaluating it may do. */
#include "rego/compile/join_private.h"

enum { MOST_COPIES_IN_A_PROGRAM = 200000, EFFECTS_KNOWN = 1 << 7 };

step_place place_within(const step_place *outer, size_t which)
{
    const core_step *step = place_step(outer);
    const core_term *side = (const core_term *[NESTED_BODIES]){step->left, step->right, NULL}[which];
    step_place inner = {.node = outer->node, .definition = outer->definition, .outer = outer};
    if (side && side->kind == TERM_COMPREHENSION) {
        inner.comprehension = side;
        inner.body = &side->body;
    } else if (which == NESTED_BODIES - 1 && step->body.count) {
        inner.body = &step->body;
    }
    return inner;
}

static void list_places(program_outline *outline, step_place at)
{
    for (; at.body && at.index < at.body->count; at.index++) {
        const step_place *place = arena_copy(outline->c->arena, &at, 1, sizeof at);
        VECTOR_PUSH(outline->c->arena, &outline->places, place);
        for (size_t which = 0; which < NESTED_BODIES; which++)
            list_places(outline, place_within(place, which));
    }
}

static void list_definition(program_outline *outline, const rule_node *node, const core_definition *branch)
{
    for (; branch; branch = branch->otherwise)
        list_places(outline, (step_place){.node = node, .definition = branch, .body = &branch->body});
}

program_outline *outline_new(compiler *c, core_definition *const *entries)
{
    program_outline *outline = ARENA_NEW(c->arena, program_outline);
    outline->c = c;
    outline->effects = ARENA_ZEROED(c->arena, uint8_t, c->nodes.count);
    outline->copies_left = MOST_COPIES_IN_A_PROGRAM;
    VECTOR_EACH(facts, &c->nodes)
        VECTOR_EACH(rule, &(*facts)->rules)
            list_definition(outline, (*facts)->node, rule->definition);
    for (size_t i = 0; i < c->options->entry_count; i++)
        list_definition(outline, NULL, entries[i]);
    return outline;
}

/* Uses. */

typedef struct {
    const rule_node *node;
    bool found;
} node_search;

static void note_reached_node(const rule_node *node, void *context)
{
    node_search *search = context;
    search->found |= node == search->node;
}

bool term_reaches(const compiler *c, const core_term *term, const rule_node *node)
{
    node_search search = {.node = node};
    if (term && term->kind == TERM_DATA && node->kind != NODE_FUNCTION)
        tree_each_reached(c, term, note_reached_node, &search);
    return search.found;
}

step_places outline_users(const program_outline *outline, const rule_node *node)
{
    step_places users = {0};
    budget_tick(outline->places.count);
    VECTOR_EACH(place, &outline->places) {
        const core_step *step = place_step(*place);
        if (step->callee.function == node || term_reaches(outline->c, step->left, node) ||
            term_reaches(outline->c, step->right, node))
            VECTOR_PUSH(outline->c->arena, &users, *place);
    }
    return users;
}

typedef struct {
    const core_variable *variable;
    size_t count;
} mention_count;

static bool count_mention(core_term *term, void *context)
{
    mention_count *mentions = context;
    mentions->count += term->variable == mentions->variable;
    return true;
}

size_t step_mentions(core_step *step, const core_variable *variable)
{
    mention_count mentions = {.variable = variable};
    walk_step(step, &(core_visitor){.term = count_mention, .into_bodies = true, .context = &mentions});
    return mentions.count;
}

size_t definition_mentions(const core_definition *definition, const core_variable *variable)
{
    size_t count = 0;
    VECTOR_EACH(step, &definition->body)
        count += step_mentions(*step, variable);
    VECTOR_EACH(term, &definition->head)
        count += (*term)->variable == variable;
    return count;
}

/* Loops. */

bool step_binds(const core_step *step, const core_variable *variable)
{
    VECTOR_EACH(output, &step->outputs)
        if (*output == variable)
            return true;
    return false;
}

bool key_loops(const core_step *step, const core_term *key)
{
    bool loops = key->variable && (step->searches || step_binds(step, key->variable));
    VECTOR_EACH(item, &key->items)
        loops = loops || key_loops(step, *item);
    return loops;
}

static bool side_loops(const core_step *step, const core_term *side)
{
    for (size_t i = 0; side && term_is_reference(side) && i < side->items.count; i++)
        if (key_loops(step, side->items.items[i]))
            return true;
    return false;
}

bool may_start_scan(const core_step *step, const core_term *reference)
{
    bool is_constant = true;
    VECTOR_EACH(key, &reference->items)
        is_constant &= (*key)->kind == TERM_CONSTANT;
    return is_constant || side_loops(step, reference);
}

bool body_loops(const core_body *body)
{
    VECTOR_EACH(each, body) {
        const core_step *step = *each;
        bool is_relation = step->callee.builtin && step->callee.builtin->flags & BUILTIN_RELATION;
        if (!step->negated && (is_relation || side_loops(step, step->left) || side_loops(step, step->right)))
            return true;
    }
    return false;
}

/* Effects. */

bool node_may_conflict(const compiler *c, const rule_node *node)
{
    if (node->object && (node->object != node || node->children.count))
        return true;
    const core_definition *first = NULL;
    bool all_agree = true;
    bool loops = false;
    size_t count = 0;
    VECTOR_EACH(rule, &tree_facts(c, node)->rules) {
        if (rule->rule->is_default)
            continue;
        count++;
        for (const core_definition *branch = rule->definition; branch; branch = branch->otherwise) {
            first = first ? first : branch;
            if (branch->head.count != first->head.count)
                return true;
            const core_term *value = branch->head.items[branch->head.count - 1];
            all_agree = all_agree && value->kind == TERM_CONSTANT &&
                        value_equal(value->value, first->head.items[first->head.count - 1]->value);
            loops = loops || body_loops(&branch->body);
        }
    }
    return node->kind != NODE_SET && !node->holds_members && !all_agree && (count > 1 || loops);
}

bool term_reads_base(const compiler *c, const core_term *term)
{
    if (term->kind != TERM_DATA)
        return false;
    const rule_node *node = c->root;
    for (size_t i = 0; node && node->kind == NODE_PACKAGE && i < term->items.count; i++) {
        const core_term *key = term->items.items[i];
        node = key->kind == TERM_CONSTANT ? node_child(node, key->value, NULL) : NULL;
    }
    return !node || node->kind == NODE_PACKAGE;
}

typedef struct {
    const program_outline *outline;
    unsigned effects;
} effect_search;

static void note_node_effects(const rule_node *node, void *context)
{
    effect_search *search = context;
    const program_outline *outline = search->outline;
    uint8_t *known = &outline->effects[node->id];
    if (!*known) {
        unsigned effects = EFFECTS_KNOWN | (node_may_conflict(outline->c, node) ? MAY_CONFLICT : 0);
        VECTOR_EACH(rule, &tree_facts(outline->c, node)->rules)
            for (const core_definition *branch = rule->definition; branch; branch = branch->otherwise)
                VECTOR_EACH(step, &branch->body)
                    effects |= step_effects(outline, *step);
        *known = (uint8_t)effects;
    }
    search->effects |= *known & ~(unsigned)EFFECTS_KNOWN;
}

static bool note_term_effects(core_term *term, void *context)
{
    effect_search *search = context;
    if (term->kind == TERM_DATA)
        tree_each_reached(search->outline->c, term, note_node_effects, search);
    if (term_reads_base(search->outline->c, term))
        search->effects |= READS_BASE;
    if (term->kind == TERM_COMPREHENSION &&
        (term->mode == COLLECT_TEMPLATE_PART
             ? body_loops(&term->body)
             : term->mode == COLLECT_OBJECT && term->items.items[1]->kind != TERM_CONSTANT))
        search->effects |= MAY_CONFLICT;
    return true;
}

static void note_step_effects(core_step *step, void *context)
{
    effect_search *search = context;
    if (step->callee.function)
        note_node_effects(step->callee.function, search);
    if (step->callee.builtin && step->callee.builtin->flags & BUILTIN_ASKS)
        search->effects |= ASKS_OUTSIDE;
    const core_term *sides[] = {step->left, step->right};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (sides[i] && term_reads_base(search->outline->c, sides[i]) && may_start_scan(step, sides[i]))
            search->effects |= SCANS_BASE;
}

unsigned step_effects(const program_outline *outline, core_step *step)
{
    effect_search search = {.outline = outline};
    walk_step(step, &(core_visitor){note_term_effects, note_step_effects, true, &search});
    return search.effects;
}
