/* Where a template can be changed, and how. */
#include "engine/author/mutants.h"
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kinds.h"
#include "rego/library/ascii.h"
#include "rego/rego.h"

typedef struct {
    rego_arena *arena;
    mutant_vector mutants;
} mutant_search;

/* Each sign comes before any that it starts with. */
static const struct {
    const char *sign, *opposite;
} flips[] = {{"==", "!="}, {"!=", "=="}, {"<=", ">"},  {">=", "<"},
             {"<", ">="},  {">", "<="},  {"&&", "||"}, {"||", "&&"}};

static void add(mutant_search *search, rego_span span, const char *replacement, const char *change,
                rego_span subject)
{
    VECTOR_PUSH(search->arena, &search->mutants, {span, replacement, change, subject, MUTANT_INVALID});
}

static rego_span part_of(const rego_source *source, size_t start, size_t end)
{
    return (rego_span){source, (uint32_t)start, (uint32_t)end};
}

/* Returns the length of the operator at `at`, or 0 if there is none. */
static size_t add_flip(mutant_search *search, rego_span subject, size_t at)
{
    rego_text text = subject.source->text;
    for (size_t i = 0; i < COUNT_OF(flips); i++) {
        size_t length = strlen(flips[i].sign);
        if (!text_starts_with(text_slice(text, at, text.length), text_of(flips[i].sign)))
            continue;
        add(search, part_of(subject.source, at, at + length), flips[i].opposite,
            arena_format(search->arena, "make %s into %s in", flips[i].sign, flips[i].opposite), subject);
        return length;
    }
    return 0;
}

/* Rego. */

static void search_body(mutant_search *search, const ast_body *body)
{
    VECTOR_EACH(each, body) {
        const ast_expression *expression = *each;
        rego_span span = expression->span;
        bool is_condition = expression->kind == AST_TERM || expression->kind == AST_UNIFY ||
                            expression->kind == AST_EVERY || expression->kind == AST_NOT;
        rego_text text = span_text(span);
        if (is_condition && !text_is(text, "true") && !text_starts_with(text, TEXT("print(")) &&
            !text_starts_with(text, TEXT("trace(")))
            add(search, span, "true", "drop", span);
        if ((expression->negated || expression->kind == AST_NOT) && text_starts_with(text, TEXT("not")))
            add(search, part_of(span.source, span.start, span.start + strlen("not")), "", "remove `not` from",
                span);
        if (expression->kind != AST_NOT || expression->body.count > 1)
            search_body(search, &expression->body);
    }
}

static bool search_term(const ast_term *term, void *context)
{
    mutant_search *search = context;
    if (term->kind != AST_TEMPLATE_STRING)
        search_body(search, &term->body);
    if (term->kind != AST_OPERATOR ||
        !words_include(WORDS("equal", "neq", "lt", "lte", "gt", "gte"), term->name))
        return true;
    rego_text text = term->span.source->text;
    for (size_t at = term->items.items[0]->span.end;
         at < term->items.items[1]->span.start && !add_flip(search, term->span, at); at++)
        if (text.bytes[at] == '#')
            at = size_min(text_find(text, TEXT("\n"), at), text.length);
    return true;
}

static void search_module(mutant_search *search, const ast_module *module)
{
    VECTOR_EACH(rule, &module->rules) {
        for (const ast_rule *branch = *rule; branch; branch = branch->otherwise)
            search_body(search, &branch->body);
        ast_walk_rule(*rule, search_term, search);
    }
}

/* CEL, whose operators can be told from the rest by its quotes and comments alone. */

static size_t skip_string(rego_text text, size_t at)
{
    char quote = text.bytes[at];
    bool is_raw = at && (text.bytes[at - 1] == 'r' || text.bytes[at - 1] == 'R');
    rego_text closer = text_slice(
        text, at, at + (ascii_at(text, at + 1) == quote && ascii_at(text, at + 2) == quote ? 3 : 1));
    for (at += closer.length;
         at < text.length && !text_starts_with(text_slice(text, at, text.length), closer); at++)
        at += !is_raw && text.bytes[at] == '\\';
    return at + closer.length;
}

static rego_span line_around(const rego_source *source, size_t at)
{
    size_t start = at;
    while (start && source->text.bytes[start - 1] != '\n')
        start--;
    return part_of(source, start, size_min(text_find(source->text, TEXT("\n"), at), source->text.length));
}

static void search_cel(mutant_search *search, const rego_source *source)
{
    for (size_t at = 0, length; source && at < source->text.length; at += length) {
        char byte = source->text.bytes[at];
        if (byte == '"' || byte == '\'') {
            length = skip_string(source->text, at) - at;
        } else if (byte == '/' && ascii_at(source->text, at + 1) == '/') {
            length = line_around(source, at).end - at;
        } else if (!ascii_contains(TEXT("=!<>&|"), byte) ||
                   !(length = add_flip(search, line_around(source, at), at))) {
            length = 1;
            if (byte == '!')
                add(search, part_of(source, at, at + 1), "", "remove `!` from", line_around(source, at));
        }
    }
}

static void search_test(mutant_search *search, placed_expression test)
{
    add(search, placed_span(test), "true", "drop", placed_span(test));
    search_cel(search, test.source);
}

static int compare_mutants(const code_mutant *left, const code_mutant *right)
{
    return (left->span.start > right->span.start) - (left->span.start < right->span.start);
}

static void sort_mutants(rego_arena *arena, code_mutant records[], size_t count);
DEFINE_SORT(sort_mutants, code_mutant, compare_mutants)

mutant_vector mutants_find(rego_arena *arena, const policy_resource *template)
{
    mutant_search search = {.arena = arena};
    const cel_policy *cel = validations_of(template);
    if (cel) {
        VECTOR_EACH(condition, &cel->conditions)
            search_test(&search, condition->expression);
        VECTOR_EACH(source, &cel->variable_sources)
            search_cel(&search, *source);
        VECTOR_EACH(validation, &cel->validations)
            search_test(&search, validation->test);
        return search.mutants;
    }
    VECTOR_EACH(module, &((const policy_template *)template)->modules) {
        size_t first = search.mutants.count;
        search_module(&search, *module);
        if (search.mutants.count > first)
            sort_mutants(arena, search.mutants.items + first, search.mutants.count - first);
    }
    return search.mutants;
}

/* The source is the very bytes of one of the resource's strings. */
static rego_value with_change(rego_arena *arena, rego_value value, const code_mutant *mutant)
{
    rego_text text = mutant->span.source->text;
    if (value.kind == VALUE_STRING && value.bytes == text.bytes)
        return value_string(text_of(arena_format(
            arena, "%.*s%s%.*s", TEXT_ARGUMENTS(text_slice(text, 0, mutant->span.start)), mutant->replacement,
            TEXT_ARGUMENTS(text_slice(text, mutant->span.end, text.length)))));
    for (size_t i = 0; i < value_count(value); i++) {
        rego_value item = with_change(arena, value_item_at(value, i), mutant);
        if (value_identical(item, value_item_at(value, i)))
            continue;
        if (value.kind == VALUE_OBJECT)
            return value_with(arena, value, value_key_at(value, i), item);
        rego_value *items = arena_copy(arena, value.items, value.length, sizeof *items);
        items[i] = item;
        return value_array(items, value.length);
    }
    return value;
}

const policy_resource *mutant_load(const policy_resource *template, const code_mutant *mutant)
{
    SCRATCH_ARENA(scratch);
    rego_diagnostics ignored = {0};
    load_order order = {template->kind,
                        {.value = with_change(scratch, template->written, mutant)},
                        .compile = template->compile};
    assert(!value_identical(order.document.value, template->written));
    const policy_resource *loaded = resource_load(&order, &ignored);
    diagnostics_free(&ignored);
    return loaded;
}
