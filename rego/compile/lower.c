/* Lowering rules and functions, and the means of emitting code. */
#include "rego/compile/lower_private.h"
#include "rego/optimise/draft.h"

label new_label(lowerer *l)
{
    VECTOR_PUSH(l->c->arena, &l->labels, 0);
    return (label)l->labels.count - 1;
}

void place_label(lowerer *l, label place)
{
    l->labels.items[place] = (uint32_t)l->draft->code.count;
}

register_id constant_register(lowerer *l, rego_value value)
{
    return draft_add_register(l->draft, l->c->arena, value);
}

register_id new_register(lowerer *l)
{
    return constant_register(l, value_undefined());
}

register_id emit(lowerer *l, instruction added)
{
    if (instruction_is(&added, OP_WRITES) && added.op != OP_MOVE)
        added.result = new_register(l);
    added.otherwise = l->fail;
    VECTOR_PUSH(l->c->arena, &l->draft->code, added);
    VECTOR_PUSH(l->c->arena, &l->draft->spans, l->span);
    return added.result;
}

register_id emit_with_list(lowerer *l, instruction added, const register_id *operands, size_t count)
{
    added.left = (uint32_t)l->draft->operands.count;
    added.right = (uint32_t)count;
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(l->c->arena, &l->draft->operands, operands[i]);
    return emit(l, added);
}

static void emit_failing_to(lowerer *l, instruction added, label target)
{
    label fail = l->fail;
    l->fail = target;
    (void)emit(l, added);
    l->fail = fail;
}

void emit_jump(lowerer *l, label target)
{
    emit_failing_to(l, (instruction){.op = OP_JUMP}, target);
}

void emit_trace(lowerer *l, trace_site site, rego_span span, const register_id *operands, size_t count)
{
    if (!l->traces)
        return;
    rego_span outer = l->span;
    l->span = span;
    instruction trace = {.op = OP_TRACE, .trace = arena_copy(l->c->lasting, &site, 1, sizeof site)};
    (void)emit_with_list(l, trace, operands, count);
    l->span = outer;
}

uint32_t add_function(lowerer *l, program_function function, function_plan plan)
{
    function.parameters = (register_id)l->draft->register_count;
    for (size_t i = 0; i < function.arity; i++)
        (void)new_register(l);
    VECTOR_PUSH(l->c->arena, &l->draft->functions, function);
    VECTOR_PUSH(l->c->arena, &l->plans, plan);
    return (uint32_t)l->draft->functions.count - 1;
}

uint32_t require_function(lowerer *l, const rule_node *node)
{
    if (node->function == NO_FUNCTION)
        tree_facts(l->c, node)->node->function =
            add_function(l, (program_function){.node = node, .arity = node->arity}, (function_plan){0});
    return node->function;
}

void require_root(const rule_node *node, void *context)
{
    lowerer *l = context;
    uint32_t index = require_function(l, node);
    l->draft->functions.items[index].is_root = true;
}

/* Lowers a definition up to each of its solutions, and returns its head. The caller says what then happens,
 * and places `exhausted`. */
static register_list lower_solutions(lowerer *l, const program_function *function,
                                     const core_definition *definition, label exhausted)
{
    size_t bound_count = l->c->bound.count;
    l->fail = exhausted;
    l->span = definition->span;
    if (function->node)
        emit_trace(l, (trace_site){.kind = REGO_EVENT_RULE}, definition->span, NULL, 0);
    for (uint32_t i = 0; i < function->arity; i++)
        lower_match(l, definition->parameters.items[i], function->parameters + i);
    if (value_is_defined(l->known))
        lower_known_head(l, function->node, definition, l->known);
    lower_body(l, &definition->body);
    l->span = definition->span;
    register_list head = lower_terms(l, &definition->head);
    if (function->node)
        emit_trace(l, (trace_site){.kind = REGO_EVENT_RULE_HELD}, definition->span,
                   &head.items[head.count - 1], 1);
    unbind_since(l->c, bound_count);
    return head;
}

static void lower_collecting_rules(lowerer *l, const program_function *function, const node_rule *rules,
                                   size_t count)
{
    bool is_object = function->node && function->node->kind == NODE_OBJECT;
    uint8_t mode = is_object && !value_is_defined(l->known) ? COLLECT_ARRAY : COLLECT_SET;
    register_id collector = emit(l, (instruction){.op = OP_OPEN});
    for (const node_rule *rule = rules; rule != rules + count; rule++) {
        label exhausted = new_label(l);
        register_list head = lower_solutions(l, function, rule->definition, exhausted);
        register_id item = head.items[head.count - 1];
        if (mode == COLLECT_ARRAY)
            item =
                emit_with_list(l, (instruction){.op = OP_MAKE, .mode = VALUE_ARRAY}, head.items, head.count);
        (void)emit(l, (instruction){.op = OP_COLLECT, .mode = mode, .left = collector, .right = item});
        emit_jump(l, l->fail);
        place_label(l, exhausted);
    }
    register_id collected = emit(l, (instruction){.op = OP_CLOSE, .mode = mode, .left = collector});
    if (is_object && mode == COLLECT_SET) {
        /* An object has no key for a set that nothing was added to. */
        label has_members = new_label(l);
        emit_failing_to(l, (instruction){.op = OP_SHAPE, .mode = VALUE_SET, .left = collected}, has_members);
        (void)emit(l, (instruction){.op = OP_RETURN});
        place_label(l, has_members);
    }
    (void)emit(l, (instruction){.op = OP_RETURN_VALUE, .left = collected});
}

/* How much of the search a function's first solution makes needless. */
typedef enum {
    RIVALS_POSSIBLE, /* Another definition may give another value, which is a conflict. */
    RIVALS_IN_LOOPS, /* There is one definition, so only a later turn of a loop could. */
    RIVALS_NONE,     /* Every definition gives the same constant. */
} rivals;

static rivals find_rivals(const node_facts *facts)
{
    const core_term *first = NULL;
    bool all_agree = true;
    size_t count = 0;
    VECTOR_EACH(rule, &facts->rules) {
        if (rule->rule->is_default)
            continue;
        count++;
        for (const core_definition *branch = rule->definition; branch; branch = branch->otherwise) {
            const core_term *value = branch->head.items[0];
            first = first ? first : value;
            all_agree = all_agree && value->kind == TERM_CONSTANT && value_equal(value->value, first->value);
        }
    }
    if (all_agree)
        return RIVALS_NONE;
    return count == 1 ? RIVALS_IN_LOOPS : RIVALS_POSSIBLE;
}

static void emit_flag(lowerer *l, register_id flag, bool truth)
{
    (void)emit(
        l, (instruction){.op = OP_MOVE, .result = flag, .left = constant_register(l, value_boolean(truth))});
}

static void lower_branches(lowerer *l, const program_function *function, const core_definition *branch,
                           rivals risk)
{
    label decided = new_label(l);
    for (; branch; branch = branch->otherwise) {
        label exhausted = new_label(l);
        register_id unsolved = new_register(l);
        if (branch->otherwise && risk != RIVALS_NONE)
            emit_flag(l, unsolved, true);
        register_list head = lower_solutions(l, function, branch, exhausted);
        register_id value = head.items[head.count - 1];
        bool loops = l->fail != exhausted;
        bool is_final = risk == RIVALS_NONE || (risk == RIVALS_IN_LOOPS && !loops);
        bool needs_flag = !is_final && loops && branch->otherwise;
        (void)emit(l, (instruction){.op = is_final ? OP_RETURN_VALUE : OP_YIELD,
                                    .left = value,
                                    .mode = function->node ? (uint8_t)function->node->kind : NODE_VALUE});
        if (needs_flag)
            emit_flag(l, unsolved, false);
        if (!is_final)
            emit_jump(l, loops ? l->fail : decided);
        place_label(l, exhausted);
        if (needs_flag)
            emit_failing_to(l, (instruction){.op = OP_TRUTHY, .left = unsolved}, decided);
    }
    place_label(l, decided);
}

static void lower_single_valued_rules(lowerer *l, const program_function *function, const node_facts *facts)
{
    /* OPA never cuts short the search for an object's value. */
    rivals risk = facts->node->kind == NODE_OBJECT ? RIVALS_POSSIBLE : find_rivals(facts);
    const core_definition *fallback = NULL;
    VECTOR_EACH(rule, &facts->rules) {
        if (rule->rule->is_default)
            fallback = rule->definition;
        else
            lower_branches(l, function, rule->definition, risk);
    }
    if (fallback) {
        (void)emit(l, (instruction){.op = OP_RETURN_HELD});
        lower_branches(l, function, fallback, RIVALS_NONE);
    }
}

void lower_program(compiler *c, core_definition *const *entries, rego_program *draft)
{
    lowerer l = {.c = c, .draft = draft, .traces = c->options->trace, .entries = entries};
    bool may_skip_objects = draft->optimised && !c->options->keep_print && !c->replaces_input &&
                            !c->replaces_data && !c->replaced.count;
    draft->root = c->root;
    draft->entry_count = c->options->entry_count;
    draft->replaces_input = c->replaces_input;
    for (size_t i = 0; i < draft->entry_count; i++)
        (void)add_function(&l, (program_function){.is_root = true},
                           (function_plan){.definition = entries[i]});

    /* Lowering one function adds those that it calls. */
    for (size_t i = 0; i < l.plans.count; i++) {
        program_function function = draft->functions.items[i];
        const node_facts *facts = function.node ? tree_facts(c, function.node) : NULL;
        draft->functions.items[i].start = (uint32_t)draft->code.count;
        l.span = facts ? facts->rules.items[0].rule->head_span : (rego_span){0};
        l.known = l.plans.items[i].known;
        l.plans_joins = may_skip_objects && !function.serves_join;
        if (function.serves_join)
            lower_collecting_rules(&l, &function, l.plans.items[i].rules, l.plans.items[i].rule_count);
        else if (!facts)
            lower_branches(&l, &function, l.plans.items[i].definition, RIVALS_NONE);
        else if (function.node->kind == NODE_SET ||
                 (function.node->kind == NODE_OBJECT &&
                  (function.node->holds_members || !value_is_defined(l.known))))
            lower_collecting_rules(&l, &function, facts->rules.items, facts->rules.count);
        else
            lower_single_valued_rules(&l, &function, facts);
        (void)emit(&l, (instruction){.op = OP_RETURN});
        draft->functions.items[i].end = (uint32_t)draft->code.count;
    }
    draft_resolve_labels(draft, l.labels.items);
}
