/* Kyverno's conditions: the plain paths that start their variables, and the operations that they need. */
#include "engine/lint/facts.h"
#include "engine/lint/kyverno.h"
#include "rego/library/ascii.h"
#include "rego/library/unicode.h"

#define NAME_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* Paths. */

static rego_text take_name(rego_text *rest)
{
    rego_text name = text_slice(*rest, 0, text_span(*rest, 0, NAME_BYTES));
    *rest = text_slice(*rest, name.length, rest->length);
    return name;
}

static pattern_subject take_root(const variable_roots *roots, rego_text *rest)
{
    if (text_take_prefix(rest, TEXT("request.")))
        return words_include(WORDS("object", "oldObject"), take_name(rest)) ? *roots->object : NO_SUBJECT;
    return text_is(take_name(rest), "element") ? *roots->element : NO_SUBJECT;
}

/* Past a function, a filter or a quoted key it knows nothing. `rest` keeps what follows the path. */
static pattern_subject follow_path(policy_linter *linter, const variable_roots *roots, rego_text *rest,
                                   const document_node *node)
{
    pattern_subject subject = take_root(roots, rest);
    while (subject.shapes.count) {
        if (text_take_prefix(rest, TEXT("[]")) || text_take_prefix(rest, TEXT("[*]")) ||
            text_take_prefix(rest, TEXT("[0]"))) {
            subject = subject_items(linter, &subject);
            continue;
        }
        if (!text_starts_with(*rest, TEXT(".")) || text_span(*rest, 1, NAME_BYTES) == 0)
            break;
        *rest = text_slice(*rest, 1, rest->length);
        rego_text name = take_name(rest);
        if (text_starts_with(*rest, TEXT("(")) || text_starts_with(*rest, TEXT("{")))
            return NO_SUBJECT;
        pattern_subject member = subject_member(linter, &subject, name);
        if (!member.shapes.count)
            report_unknown_member(linter, &subject, name, node_location(node),
                                  "it is in a list's items: put `[]` after the list");
        subject = member;
    }
    return subject;
}

pattern_subject lint_kyverno_list(policy_linter *linter, const variable_roots *roots,
                                  const document_node *list)
{
    rego_text rest = value_text(node_value(list));
    bool is_flattened = text_ends_with(rest, TEXT("[]"));
    pattern_subject subject = follow_path(linter, roots, &rest, list);
    if (rest.length)
        return NO_SUBJECT;
    return is_flattened ? subject : subject_items(linter, &subject);
}

/* The expression, if the text is one variable and nothing else. */
static rego_text sole_variable(rego_value value)
{
    rego_text text = unicode_trim(value_text(value));
    if (!text_take_prefix(&text, TEXT("{{")) || text_find(text, TEXT("}}"), 0) != text.length - 2)
        return TEXT("");
    return unicode_trim(text_slice(text, 0, text.length - 2));
}

static bool is_end_of_path(rego_text rest)
{
    return !rest.length || text_starts_with(unicode_trim(rest), TEXT("||"));
}

static bool is_operator(rego_value condition, const char *const *names)
{
    for (; *names; names++)
        if (text_equal_ignoring_case(value_text_at(condition, "operator"), text_of(*names)))
            return true;
    return false;
}

#define AMONG "Equals", "Equal", "In", "AnyIn", "AllIn"
#define NOT_AMONG "NotEquals", "NotEqual", "NotIn", "AnyNotIn", "AllNotIn"

static void check_condition(policy_linter *linter, const variable_roots *roots,
                            const document_node *condition)
{
    const document_node *key = node_field(condition, "key"), *value = node_field(condition, "value");
    rego_text rest = sole_variable(node_value(value));
    (void)follow_path(linter, roots, &rest, value);
    rest = sole_variable(node_value(key));
    pattern_subject subject = follow_path(linter, roots, &rest, key);
    if (!value || !is_end_of_path(rest) || subject.domain.kinds != 1U << VALUE_STRING ||
        !is_operator(condition->value, WORDS(AMONG, NOT_AMONG)))
        return;

    /* A constant that is also the variable's default stands for a field that is not set. */
    bool is_list = value->value.kind == VALUE_ARRAY;
    for (size_t i = 0; i < (is_list ? value->value.length : 1); i++) {
        const document_node *item = is_list ? node_at(value, i) : value;
        if (text_find(rest, value_text(item->value), 0) == TEXT_NOT_FOUND)
            lint_kyverno_term(linter, item, &subject, value_text(item->value));
    }
}

void lint_kyverno_conditions(policy_linter *linter, const variable_roots *roots, const document_node *block)
{
    if (node_value(block).kind == VALUE_OBJECT) {
        lint_kyverno_conditions(linter, roots, node_field(block, "any"));
        lint_kyverno_conditions(linter, roots, node_field(block, "all"));
        return;
    }
    for (size_t i = 0; i < value_count(node_value(block)); i++)
        check_condition(linter, roots, node_at(block, i));
}

/* Operations. */

/* Those for which the condition may hold. One that a scan meets is left alone. */
static unsigned admitted_by(rego_value condition)
{
    rego_text rest = sole_variable(value_field(condition, "key"));
    rego_value value = value_field(condition, "value");
    if (!text_take_prefix(&rest, TEXT("request.operation")) || !is_end_of_path(rest) ||
        !is_operator(condition, WORDS(AMONG, NOT_AMONG)))
        return EVERY_OPERATION;
    unsigned named = 0;
    for (size_t i = 0; i < (value.kind == VALUE_ARRAY ? value.length : 1); i++) {
        unsigned operation = operation_parse(value_text(value.kind == VALUE_ARRAY ? value.items[i] : value));
        if (!operation)
            return EVERY_OPERATION;
        named |= operation;
    }
    return is_operator(condition, WORDS(AMONG)) ? named : EVERY_OPERATION & ~named;
}

void lint_kyverno_operations(policy_linter *linter, unsigned sent, const document_node *block)
{
    rego_value whole = node_value(block), any = value_field(whole, "any"),
               all = whole.kind == VALUE_ARRAY ? whole : value_field(whole, "all");
    unsigned needed = value_count(any) ? 0 : EVERY_OPERATION;
    for (size_t i = 0; i < value_count(any); i++)
        needed |= admitted_by(value_item_at(any, i));
    for (size_t i = 0; i < value_count(all); i++)
        needed &= admitted_by(value_item_at(all, i));
    if (sent && needed && !(needed & sent))
        linter_add(linter, LINT_WARNING(NEVER_SENT, node_key_location(block), .is_urgent = true),
                   "these conditions hold only for %s, which the rule's match is never sent",
                   name_operations(linter->arena, needed, " or "));
}
