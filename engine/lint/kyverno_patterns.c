/* Kyverno's patterns: the nulls that would not reach a cluster, and the keys that no matched kind has. */
#include "engine/dialects/kyverno/anchor.h"
#include "engine/lint/kyverno.h"
#include "rego/library/ascii.h"
#include "rego/library/unicode.h"

static void report_null(policy_linter *linter, const document_node *node, rego_text key)
{
    rego_text name = key;
    const char *fix =
        anchor_take(&name) == ANCHOR_NEGATION
            ? "write \"null\", in quotes"
            : "give it a value, or indent what belongs under it; X(key): \"null\" forbids a key";
    linter_add(linter, LINT_WARNING(PRUNED_NULL, node_key_location(node), .fix = fix, .is_urgent = true),
               "`%.*s` is null, so `kubectl apply` would drop it, and a cluster would not check it",
               TEXT_ARGUMENTS(key));
}

pattern_subject subject_member(policy_linter *linter, const pattern_subject *holder, rego_text name)
{
    rego_arena *arena = linter->scratch;
    pattern_subject member = {.path = arena_format(arena, "%s%s%.*s", holder->path, *holder->path ? "." : "",
                                                   TEXT_ARGUMENTS(name))};
    value_shape inner;
    if (holder->is_resource && words_include(WORDS("apiVersion", "kind", "metadata"), name))
        shapes_add(arena, &member.shapes, text_is(name, "metadata") ? SHAPE("ObjectMeta") : SHAPE("string"));
    else
        VECTOR_EACH(shape, &holder->shapes)
            if (shape_member(*shape, name, &inner)) {
                shapes_add(arena, &member.shapes, inner);
                domain_add(arena, &member.domain, *shape, name, inner);
            }
    return member;
}

pattern_subject subject_items(policy_linter *linter, const pattern_subject *list)
{
    pattern_subject items = {.path = arena_format(linter->scratch, "%s[]", list->path)};
    VECTOR_EACH(shape, &list->shapes)
        shapes_add(linter->scratch, &items.shapes, shape_item(*shape));
    return items;
}

/* Only a near miss is surely a mistake, since a newer Kubernetes may have any other name. */
void report_unknown_member(policy_linter *linter, const pattern_subject *holder, rego_text name,
                           rego_location location, const char *fix_for_list)
{
    text_suggestion near = {.wanted = name};
    bool is_list = false;
    VECTOR_EACH(shape, &holder->shapes) {
        shape_field field;
        is_list |= shape_form_of(*shape) == FORM_LIST;
        for (size_t cursor = 0; shape_next_field(*shape, &cursor, &field);)
            text_suggest(&near, field.name);
    }
    const char *fix = is_list ? fix_for_list : linter_hint(linter, near.best);
    linter_add(linter,
               (lint_remark){LINT_UNKNOWN_PATH, fix ? SEVERITY_ERROR : SEVERITY_WARNING, location, .fix = fix,
                             .is_urgent = true},
               "`%s` does not exist in any kind that the rule matches",
               subject_member(linter, holder, name).path);
}

/* A pattern's text is compared with a value's, so "true" suits a boolean and "3" a number. */
void lint_kyverno_term(policy_linter *linter, const document_node *node, const pattern_subject *subject,
                       rego_text term)
{
    unsigned kinds = subject->domain.kinds;
    (void)text_take_prefix(&term, TEXT("!"));
    term = unicode_trim(term);
    if (!term.length || !ascii_all_word_or(term, "") ||
        (kinds & 1U << VALUE_NUMBER && ascii_is_digit(term.bytes[0])) ||
        (kinds & 1U << VALUE_BOOLEAN && words_include(WORDS("true", "false"), term)))
        return;
    lint_constant(linter, (lint_remark){.location = node_location(node)}, text_of(subject->path),
                  &subject->domain, value_string(term));
}

static void check_constant(policy_linter *linter, const document_node *node, const pattern_subject *subject)
{
    rego_value value = node->value;
    rego_text text = value_text(value);
    unsigned kinds = subject->domain.kinds;

    /* A list's items each meet a single value, and a number meets its own text. An unknown key has its
     * finding. */
    if (kinds & 1U << VALUE_ARRAY || value.kind == VALUE_OBJECT ||
        (value.kind == VALUE_NUMBER && kinds & 1U << VALUE_STRING) || text_contains(text, "{{") ||
        text_contains(text, "$("))
        return;
    if (value.kind != VALUE_STRING)
        lint_constant(linter, (lint_remark){.location = node_location(node)}, text_of(subject->path),
                      &subject->domain, value);
    while (text.length)
        for (rego_text choice = ascii_cut(&text, '|'); choice.length;)
            lint_kyverno_term(linter, node, subject, unicode_trim(ascii_cut(&choice, '&')));
}

static void check_pattern(policy_linter *linter, const document_node *node, const pattern_subject *subject)
{
    rego_value value = node_value(node);
    for (size_t i = 0; i < value_count(value); i++) {
        const document_node *child = node_at(node, i);
        rego_text key = value_text(value_key_at(value, i)), name = key;
        bool is_negation = anchor_take(&name) == ANCHOR_NEGATION;
        pattern_subject inner = NO_SUBJECT;
        if (value.kind == VALUE_ARRAY) {
            inner = subject_items(linter, subject);
        } else if (subject->shapes.count && !text_contains(name, "{{") && !text_contains(name, "$(")) {
            inner = subject_member(linter, subject, name);
            if (!inner.shapes.count)
                report_unknown_member(linter, subject, name, node_key_location(child),
                                      "it is in a list's items: start the pattern for them with `- `");
            else if (!is_negation)
                check_constant(linter, child, &inner);
        }
        if (value.kind == VALUE_OBJECT && child->value.kind == VALUE_NULL)
            report_null(linter, child, key);
        check_pattern(linter, child, &inner);
    }
}

static void check_validation(policy_linter *linter, const document_node *node, variable_roots roots,
                             const pattern_subject *subject)
{
    check_pattern(linter, node_field(node, "pattern"), subject);
    lint_kyverno_conditions(linter, &roots, node_field(node_field(node, "deny"), "conditions"));
    const document_node *choices = node_field(node, "anyPattern"), *loops = node_field(node, "foreach");
    for (size_t i = 0; i < value_count(node_value(choices)); i++)
        check_pattern(linter, node_at(choices, i), subject);
    for (size_t i = 0; i < value_count(node_value(loops)); i++) {
        const document_node *loop = node_at(loops, i);
        pattern_subject elements = lint_kyverno_list(linter, &roots, node_field(loop, "list"));
        variable_roots inner = {roots.object, &elements};
        lint_kyverno_conditions(linter, &inner, node_field(loop, "preconditions"));
        check_validation(linter, loop, inner,
                         value_is_false(value_field(loop->value, "elementScope")) ? &NO_SUBJECT : &elements);
    }
}

void lint_kyverno_patterns(policy_linter *linter, const cel_subject *subject, const document_node *rule)
{
    arena_reset(linter->scratch);
    pattern_subject object = {.path = "", .is_resource = true};
    VECTOR_EACH(kind, &subject->kinds)
        shapes_add(linter->scratch, &object.shapes, (*kind)->shape);
    if (subject->is_open)
        shapes_add(linter->scratch, &object.shapes, SHAPE("any"));
    variable_roots roots = {&object, &NO_SUBJECT};
    lint_kyverno_conditions(linter, &roots, node_field(rule, "preconditions"));
    check_validation(linter, node_field(rule, "validate"), roots, &object);
}
