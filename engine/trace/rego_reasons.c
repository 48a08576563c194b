#include "engine/trace/rego_reasons.h"

#include "engine/trace/rego_operands.h"

/* Values may share their parts, and so be far longer as text than in memory. */
enum { MEMORY_LIMIT = 64 << 20, DEEPEST_LEVEL = 4, STEP = 2, LINE_WIDTH = 110, SHOWN_BYTES = 120 };

typedef struct {
    rego_arena arena;
    rego_buffer out;
    const policy_template *template;
    const stop_recorder *stops;
    rego_value input;
    size_t indentation;
    bool replaces_documents; /* Some `with` means that `input` and the rules have no single value. */
    rule_attempts written;
} reasoner;

/* A definition, or one of its `else` branches, with the variables that it had at some moment. */
typedef struct {
    reasoner *r;
    const ast_module *module;
    const ast_rule *rule;
    const binding_vector *variables;
    size_t level;
} setting;

static bool same_place(rego_span left, rego_span right)
{
    return left.source == right.source && left.start == right.start;
}

static rego_text rule_name(const ast_rule *rule)
{
    return value_text(rule->path.items[0]->value);
}

/* Its rule is NULL for a definition that the compiler made. */
static setting setting_of(reasoner *r, const rule_attempt *attempt, size_t level)
{
    VECTOR_EACH(module, &r->template->modules)
        VECTOR_EACH(rule, &(*module)->rules)
            for (const ast_rule *branch = *rule; branch; branch = branch->otherwise)
                if (same_place(branch->head_span, attempt->head))
                    return (setting){r, *module, branch, &attempt->furthest.scope, level};
    return (setting){.r = r, .level = level};
}

static const ast_expression *find_expression(const ast_body *body, rego_span span)
{
    VECTOR_EACH(expression, body)
        if (same_place((*expression)->span, span))
            return *expression;
    return NULL;
}

/* The recorded evaluations of the module's rule of that name. A function has none. */
static rule_attempts attempts_of_rule(const setting *at, rego_text name)
{
    rule_attempts found = {0};
    VECTOR_EACH(rule, &at->module->rules) {
        if (at->r->replaces_documents || (*rule)->arguments.count || !text_equal(rule_name(*rule), name))
            continue;
        for (const ast_rule *branch = *rule; branch; branch = branch->otherwise) {
            VECTOR_EACH(attempt, &at->r->stops->all) {
                if (same_place((*attempt)->head, branch->head_span)) {
                    VECTOR_PUSH(&at->r->arena, &found, *attempt);
                    break;
                }
            }
        }
    }
    return found;
}

static rego_value look_up(const void *context, rego_text name, bool *is_variable)
{
    const setting *at = context;
    *is_variable = false;
    if (text_is(name, "input"))
        return at->r->replaces_documents ? value_undefined() : at->r->input;
    VECTOR_EACH(import, &at->module->imports)
        if (text_equal(import->alias, name))
            return value_undefined();
    bool is_rule = text_is(name, "data");
    VECTOR_EACH(module, &at->r->template->modules)
        VECTOR_EACH(rule, &(*module)->rules)
            is_rule |= text_equal(rule_name(*rule), name);
    *is_variable = !is_rule;
    rule_attempts attempts = attempts_of_rule(at, name);
    rego_value value = value_undefined();
    VECTOR_EACH(attempt, &attempts) {
        const ast_rule *rule = setting_of(at->r, *attempt, 0).rule;
        if ((*attempt)->held && rule->kind == AST_RULE_VALUE && rule->path.count == 1 &&
            !(rule->is_default && value_is_defined(value)))
            value = (*attempt)->solutions.items[0].value;
    }
    return value;
}

static operand_vector operands_at(const setting *at, const ast_expression *expression)
{
    return operands_of(&(operand_scope){&at->r->arena, at->variables, look_up, at}, expression);
}

static rego_buffer *start_line(const setting *at, size_t deeper)
{
    buffer_repeat(&at->r->out, ' ', at->r->indentation + STEP * (at->level + deeper));
    return &at->r->out;
}

/* Only the outermost lines repeat the file's name, unless lines count from the start of each module. */
static void write_code(const setting *at, rego_span span)
{
    rego_buffer *out = start_line(at, 0);
    rego_location location = span_location(span);
    if (at->level && span.source->line_offset) {
        buffer_append_string(out, "line ");
    } else {
        buffer_append_printable(out, text_of(location.file ? location.file : "template"));
        buffer_append_byte(out, ':');
    }
    buffer_format(out, "%u: ", location.line);
    recorder_write_code(out, span);
    buffer_append_byte(out, '\n');
}

/* The opening and then the facts, on one line while they fit. */
static void write_facts(const setting *at, const char *opening, const text_vector *facts)
{
    size_t line_start = at->r->out.length;
    rego_buffer *out = start_line(at, 1);
    buffer_append_string(out, opening);
    VECTOR_EACH(fact, facts) {
        bool is_first = fact == facts->items;
        if (!is_first && out->length - line_start + fact->length > LINE_WIDTH) {
            buffer_append_string(out, ";\n");
            line_start = out->length;
            start_line(at, 2);
        } else {
            buffer_append_string(out, is_first ? ": " : "; ");
        }
        buffer_append(out, *fact);
    }
    buffer_append_byte(out, '\n');
}

static void add_fact(const setting *at, text_vector *facts, const rego_buffer *fact)
{
    if (!texts_include(facts, buffer_text(fact)))
        VECTOR_PUSH(&at->r->arena, facts, buffer_text(fact));
}

/* A rule mostly looks at each container or volume in turn, and then the reader wants to know which. */
static void add_name_of_item(const setting *at, text_vector *facts, const ast_term *reference)
{
    if (reference->kind != AST_REFERENCE || !reference->items.count)
        return;
    rego_value name = value_field(bindings_get(at->variables, reference->head->name), "name");
    if (name.kind != VALUE_STRING)
        return;
    rego_buffer fact = {.arena = &at->r->arena};
    buffer_format(&fact, "%.*s.name = ", TEXT_ARGUMENTS(reference->head->name));
    recorder_write_value(&fact, name, SHOWN_BYTES);
    add_fact(at, facts, &fact);
}

static text_vector facts_of(const setting *at, const operand *operands, size_t count)
{
    text_vector facts = {0};
    for (size_t i = 0; i < count; i++) {
        rego_buffer fact = {.arena = &at->r->arena};
        operand_write(&fact, &operands[i]);
        add_fact(at, &facts, &fact);
    }
    for (size_t i = 0; i < count; i++)
        add_name_of_item(at, &facts, operands[i].term);
    return facts;
}

static const ast_expression *find_assignment(const ast_body *body, rego_text name)
{
    VECTOR_EACH(each, body) {
        const ast_expression *expression = *each;
        if (expression->kind == AST_ASSIGN && expression->left->kind == AST_NAME &&
            text_equal(expression->left->name, name))
            return expression;
    }
    return NULL;
}

static bool says_little(rego_value value)
{
    if (!value_is_collection(value))
        return value.kind == VALUE_BOOLEAN || value_is_text(value, "");
    return !value.length || (value.kind != VALUE_OBJECT && value.items[0].kind == VALUE_BOOLEAN);
}

/* `missing = set()` only moves the question, so it is followed to the line that computed it. */
static void write_origins(setting at, const operand_vector *operands)
{
    if (++at.level > DEEPEST_LEVEL)
        return;
    VECTOR_EACH(item, operands) {
        const ast_term *head = item->term->kind == AST_REFERENCE ? item->term->head : item->term;
        const ast_expression *origin = find_assignment(&at.rule->body, head->name);
        if (!origin || !says_little(bindings_get(at.variables, head->name)))
            continue;
        operand_vector sources = operands_at(&at, origin);
        text_vector facts = facts_of(&at, sources.items, sources.count);
        write_code(&at, origin->span);
        if (facts.count)
            write_facts(&at, "from", &facts);
        write_origins(at, &sources);
    }
}

typedef struct {
    const setting *at;
    rule_attempts attempts;
} rule_search;

static bool includes(const rule_attempts *attempts, const rule_attempt *wanted)
{
    VECTOR_EACH(attempt, attempts)
        if (same_place((*attempt)->head, wanted->head))
            return true;
    return false;
}

static bool gather_rules(const ast_term *term, void *context)
{
    rule_search *search = context;
    if (term->kind != AST_NAME || value_is_defined(bindings_get(search->at->variables, term->name)))
        return true;
    rule_attempts found = attempts_of_rule(search->at, term->name);
    VECTOR_EACH(attempt, &found)
        if (!includes(&search->attempts, *attempt))
            VECTOR_PUSH(&search->at->r->arena, &search->attempts, *attempt);
    return true;
}

/* The definitions that the expression called, and those of the rules that it found already evaluated. */
static rule_attempts consulted_by(const setting *at, const ast_expression *expression,
                                  const rule_attempts *called)
{
    rule_search search = {.at = at};
    VECTOR_EACH(attempt, called)
        VECTOR_PUSH(&at->r->arena, &search.attempts, *attempt);
    if (expression->kind != AST_ASSIGN)
        ast_walk_term(expression->left, gather_rules, &search);
    ast_walk_term(expression->right, gather_rules, &search);
    if (expression->kind == AST_NOT)
        ast_walk_body(&expression->body, gather_rules, &search);
    return search.attempts;
}

static void write_solution(setting at, const rule_attempt *attempt, const rule_solution *solution);

static void write_solutions_of(const setting *at, const rule_attempts *attempts)
{
    VECTOR_EACH(attempt, attempts) {
        setting inner = setting_of(at->r, *attempt, at->level + 1);
        if (!(*attempt)->held || !inner.rule || !inner.rule->body.count || inner.level >= DEEPEST_LEVEL)
            continue;

        /* Of a function that computes something, the result says enough. */
        if (inner.rule->kind != AST_RULE_FUNCTION || value_is_true((*attempt)->solutions.items[0].value))
            write_solution(inner, *attempt, &(*attempt)->solutions.items[0]);
    }
}

static bool is_condition(const ast_expression *expression)
{
    return expression->kind != AST_ASSIGN && expression->kind != AST_SOME &&
           expression->kind != AST_SOME_IN && !text_starts_with(span_text(expression->span), TEXT("print("));
}

static rule_attempts called_in(const rule_solution *solution, const ast_expression *expression)
{
    VECTOR_EACH(step, &solution->steps)
        if (same_place(step->span, expression->span))
            return step->called;
    return (rule_attempts){0};
}

static rule_attempts failures_among(reasoner *r, const rule_attempts *attempts);
static void write_stops(const setting *at, const rule_attempts *failures);

/* The head, and the conditions that were met. A `not` is met because of where its helpers stopped. */
static void write_solution(setting at, const rule_attempt *attempt, const rule_solution *solution)
{
    at.variables = &solution->scope;
    write_code(&at, attempt->head);
    at.level++;
    VECTOR_EACH(each, &at.rule->body) {
        const ast_expression *expression = *each;
        if (!is_condition(expression))
            continue;
        operand_vector operands = operands_at(&at, expression);
        text_vector facts = facts_of(&at, operands.items, operands.count);
        write_code(&at, expression->span);
        write_facts(&at, "holds", &facts);
        rule_attempts called = called_in(solution, expression);
        rule_attempts consulted = consulted_by(&at, expression, &called);
        if (!expression->negated && expression->kind == AST_TERM) {
            write_solutions_of(&at, &consulted);
        } else if ((expression->negated || expression->kind == AST_NOT) && at.level < DEEPEST_LEVEL) {
            rule_attempts failures = failures_among(at.r, &consulted);
            write_stops(&at, &failures);
        }
    }
}

/* A `default` or a last `else` has no body, and holds only because the others did not. */
static bool alternative_held(reasoner *r, const rule_attempts *attempts, const ast_rule *rule)
{
    VECTOR_EACH(attempt, attempts) {
        const ast_rule *other = setting_of(r, *attempt, 0).rule;
        if ((*attempt)->held && other && other->body.count && text_equal(rule_name(other), rule_name(rule)))
            return true;
    }
    return false;
}

/* Where one definition held, the others are alternatives that were never meant to. */
static rule_attempts failures_among(reasoner *r, const rule_attempts *attempts)
{
    rule_attempts failures = {0};
    VECTOR_EACH(attempt, attempts) {
        const ast_rule *rule = setting_of(r, *attempt, 0).rule;
        if (!(*attempt)->held && rule && !alternative_held(r, attempts, rule))
            VECTOR_PUSH(&r->arena, &failures, *attempt);
    }
    return failures;
}

static void write_stop(reasoner *r, rule_attempt *attempt, size_t level);

static void write_likewise(const setting *at, rego_buffer *lines)
{
    if (lines->length)
        buffer_format(start_line(at, 1), "likewise at %s\n", buffer_string(lines));
    lines->length = 0;
}

/* Definitions often begin with the same line, and then all stop there. */
static void write_stops(const setting *at, const rule_attempts *failures)
{
    reasoner *r = at->r;
    rego_buffer likewise = {.arena = &r->arena};
    rego_text previous = {0};
    bool repeats = false;
    VECTOR_EACH(attempt, failures) {
        bool is_written = false;
        VECTOR_EACH(earlier, &r->written)
            is_written |= *earlier == *attempt;
        repeats |= is_written;
        if (is_written)
            continue;
        rego_buffer whole = r->out;
        r->out = (rego_buffer){.arena = &r->arena};
        write_stop(r, *attempt, at->level + 1);
        rego_text stop = buffer_text(&r->out);
        r->out = whole;
        rego_text unplaced = text_slice(stop, text_find(stop, TEXT(": "), 0), stop.length);
        if (text_equal(unplaced, previous) && (*attempt)->furthest.span.source) {
            buffer_format(&likewise, "%s%u", likewise.length ? ", " : "line ",
                          span_location((*attempt)->furthest.span).line);
            continue;
        }
        write_likewise(at, &likewise);
        buffer_append(&r->out, stop);
        previous = unplaced;
    }
    write_likewise(at, &likewise);
    if (repeats)
        buffer_append_string(start_line(at, 1), "for the reasons above\n");
}

/* What a function gave is no operand, but only it shows why `size(x) > limit` failed. */
static void add_results(const setting *at, text_vector *facts, const rule_attempts *attempts, bool even_true)
{
    VECTOR_EACH(attempt, attempts) {
        const ast_rule *rule = setting_of(at->r, *attempt, 0).rule;
        VECTOR_EACH(solution, &(*attempt)->solutions) {
            if (!rule || rule->kind != AST_RULE_FUNCTION || (value_is_true(solution->value) && !even_true))
                continue;
            rego_buffer fact = {.arena = &at->r->arena};
            buffer_format(&fact, "%.*s() gave ", TEXT_ARGUMENTS(rule_name(rule)));
            recorder_write_value(&fact, solution->value, SHOWN_BYTES);
            add_fact(at, facts, &fact);
        }
    }
}

typedef struct {
    rego_span span;
    bool is_inside;
} closure_search;

static bool find_closure(const ast_term *term, void *context)
{
    closure_search *search = context;
    search->is_inside |=
        term->body.count && search->span.start > term->span.start && search->span.end <= term->span.end;
    return true;
}

/* A key that the evaluation missed where the operands cannot be followed, as in data.inventory. */
static void add_missing_key(const setting *at, text_vector *facts, const ast_expression *expression,
                            const stop_point *point, const operand_vector *operands)
{
    VECTOR_EACH(item, operands)
        if (item->iterates && !item->in_closure)
            return;
    closure_search search = {.span = point->missing_span};
    ast_walk_term(expression->left, find_closure, &search);
    ast_walk_term(expression->right, find_closure, &search);
    if (!point->missing_span.source || search.is_inside || expression->body.count)
        return;
    rego_buffer fact = {.arena = &at->r->arena};
    recorder_write_missing_key(&fact, point);
    add_fact(at, facts, &fact);
}

static const char *describe_failure(const ast_expression *expression)
{
    if (expression->negated || expression->kind == AST_NOT)
        return "what it negates holds";
    if (expression->kind == AST_EVERY)
        return "does not hold for all of them";
    bool only_binds = (expression->kind == AST_ASSIGN || expression->kind == AST_SOME_IN) &&
                      expression->left->kind == AST_NAME;
    return only_binds ? "finds no value" : "does not hold";
}

static const operand *find_undefined(const operand_vector *operands)
{
    VECTOR_EACH(item, operands)
        if (!item->values.count && !item->in_closure)
            return item;
    return NULL;
}

/* The reader is about to see why each failed, and should know that any one would have done. */
static void add_definition_counts(const setting *at, text_vector *facts, const rule_attempts *failures)
{
    for (size_t first = 0, end; first < failures->count; first = end) {
        const ast_rule *rule = setting_of(at->r, failures->items[first], 0).rule;
        for (end = first + 1; end < failures->count; end++)
            if (!text_equal(rule_name(setting_of(at->r, failures->items[end], 0).rule), rule_name(rule)))
                break;
        if (end - first > 1)
            VECTOR_PUSH(&at->r->arena, facts,
                        text_of(arena_format(&at->r->arena, "none of %zu definitions of %.*s holds",
                                             end - first, TEXT_ARGUMENTS(rule_name(rule)))));
    }
}

static bool iterates(const ast_term *reference)
{
    for (size_t i = 0; reference && i < reference->items.count; i++)
        if (reference->items.items[i]->kind == AST_NAME)
            return true;
    return false;
}

/* After `labels := x.labels` fails, `not labels.team` is never tried, though it would have held. */
static void write_untried_negation(const setting *at, const ast_expression *failed)
{
    if ((failed->kind != AST_ASSIGN && failed->kind != AST_UNIFY) || failed->left->kind != AST_NAME)
        return;
    VECTOR_EACH(each, &at->rule->body) {
        const ast_term *term = (*each)->negated ? (*each)->left : NULL;
        if (term && term->kind == AST_OPERATOR && text_is(term->name, "equal"))
            term = term->items.items[0];
        if (!term || term->kind != AST_REFERENCE || !text_equal(term->head->name, failed->left->name))
            continue;
        buffer_append_string(start_line(at, 1), "so `");
        recorder_write_code(&at->r->out, (*each)->span);
        buffer_format(&at->r->out, "` (line %u) is never tried: give %.*s a default with object.get\n",
                      span_location((*each)->span).line, TEXT_ARGUMENTS(failed->left->name));
        return;
    }
}

static void write_failure(setting at, const ast_expression *expression, const stop_point *point,
                          const rule_attempts *called, size_t arrivals)
{
    at.variables = &point->scope;
    write_code(&at, point->span);
    operand_vector operands = operands_at(&at, expression);
    const operand *undefined = find_undefined(&operands);
    rule_attempts consulted = consulted_by(&at, expression, called);
    rule_attempts failures = failures_among(at.r, &consulted);
    text_vector facts =
        undefined ? facts_of(&at, undefined, 1) : facts_of(&at, operands.items, operands.count);
    const char *opening = "is undefined";
    if (!undefined) {
        opening = describe_failure(expression);
        add_results(&at, &facts, &consulted, expression->left && expression->left->kind == AST_OPERATOR);
        if (!failures.count)
            add_missing_key(&at, &facts, expression, point, &operands);
        else if (!expression->negated && expression->kind != AST_NOT)
            add_definition_counts(&at, &facts, &failures);
    }
    if (point->builtin_error.length) {
        rego_buffer fact = {.arena = &at.r->arena};
        buffer_append_string(&fact, "a call is undefined because of an error: ");
        buffer_append_printable(&fact, utf8_truncate(point->builtin_error, (size_t)2 * SHOWN_BYTES));
        add_fact(&at, &facts, &fact);
    }
    bool negates = expression->negated || expression->kind == AST_NOT;
    if (negates && (undefined || point->missing_span.source) && !expression->body.count)
        opening = undefined ? "is undefined despite `not`, because an argument is" : "does not hold";
    if (arrivals > 1)
        VECTOR_PUSH(&at.r->arena, &facts,
                    text_of(arena_format(&at.r->arena, "first of %zu tries to end here", arrivals)));
    write_facts(&at, opening, &facts);
    if (undefined) {
        if (value_is_defined(undefined->missing_key) && !iterates(expression->right))
            write_untried_negation(&at, expression);
        write_origins(at, &(operand_vector){.items = (operand *)undefined, .count = 1});
        return;
    }
    write_origins(at, &operands);
    if (negates)
        write_solutions_of(&at, &consulted);
    else if (at.level < DEEPEST_LEVEL)
        write_stops(&at, &failures);
}

static const char *describe_head(const ast_rule *rule, const stop_point *point)
{
    if (point->held)
        return "its body holds, but its head is undefined";
    for (size_t i = 0; rule && i < rule->arguments.count; i++)
        if (rule->arguments.items[i]->kind != AST_NAME &&
            (rule->body.count || rule->value->kind == AST_SCALAR))
            return "this definition is for other arguments";
    return "its head does not fit, or is undefined";
}

static void write_stop(reasoner *r, rule_attempt *attempt, size_t level)
{
    VECTOR_PUSH(&r->arena, &r->written, attempt);
    setting at = setting_of(r, attempt, level);
    const stop_point *point = &attempt->furthest;
    const ast_expression *expression = at.rule ? find_expression(&at.rule->body, point->span) : NULL;
    if (!point->span.source || point->held) {
        write_code(&at, attempt->head);
        buffer_format(start_line(&at, 1), "%s\n", describe_head(at.rule, point));
    } else if (!expression) {
        write_code(&at, point->span);
        buffer_append_string(start_line(&at, 1), "does not hold\n");
    } else {
        const ast_expression *inner = find_expression(&expression->body, attempt->inner.span);
        bool blames_inner = inner && !attempt->inner.held;
        write_failure(at, expression, point, blames_inner ? &(rule_attempts){0} : &attempt->called,
                      attempt->arrivals);
        at.level++;
        if (blames_inner)
            write_failure(at, inner, &attempt->inner, &attempt->called, 1);
    }
}

static bool body_has_with(const ast_body *body)
{
    VECTOR_EACH(expression, body)
        if ((*expression)->withs.count || body_has_with(&(*expression)->body))
            return true;
    return false;
}

static bool find_with(const ast_term *term, void *found)
{
    *(bool *)found |= body_has_with(&term->body);
    return true;
}

static bool template_has_with(const policy_template *template)
{
    bool found = false;
    VECTOR_EACH(module, &template->modules) {
        VECTOR_EACH(rule, &(*module)->rules) {
            ast_walk_rule(*rule, find_with, &found);
            for (const ast_rule *branch = *rule; branch; branch = branch->otherwise)
                found |= body_has_with(&branch->body);
        }
    }
    return found;
}

static void write_roots(void *context)
{
    reasoner *r = context;
    r->replaces_documents = template_has_with(r->template);
    VECTOR_EACH(root, &r->stops->roots) {
        setting at = setting_of(r, *root, 0);
        if (!(*root)->held) {
            write_stop(r, *root, 0);
        } else if (at.rule) {
            VECTOR_EACH(solution, &(*root)->solutions)
                write_solution(at, *root, solution);
            if ((*root)->solution_count > RECORDER_SOLUTIONS_KEPT)
                buffer_format(start_line(&at, 1), "and it holds in %zu more ways\n",
                              (*root)->solution_count - RECORDER_SOLUTIONS_KEPT);
        }
    }
}

void reasons_write(rego_buffer *out, const policy_template *template, const stop_recorder *stops,
                   rego_value input, size_t indentation)
{
    reasoner r = {.template = template, .stops = stops, .input = input, .indentation = indentation};
    r.out.arena = &r.arena;
    if (budget_run((budget_limits){.memory_bytes = MEMORY_LIMIT}, write_roots, &r) == BUDGET_OK) {
        buffer_append(out, buffer_text(&r.out));
    } else {
        buffer_repeat(out, ' ', indentation);
        buffer_append_string(out, "the values are too large to show\n");
    }
    arena_free(&r.arena);
}
