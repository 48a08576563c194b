/* Kyverno's patterns: the nulls that would not reach a cluster, and the keys that no matched kind has. */
#include "engine/dialects/kyverno/anchor.h"
#include "engine/lint/constants.h"
#include "engine/lint/kyverno.h"
#include "rego/library/ascii.h"
#include "rego/library/unicode.h"

/* What a part of a pattern is held against. With no shapes, nothing is known of it. */
typedef struct {
    shape_vector shapes;
    const char *path;
    bool is_resource;
    field_domain domain; /* Of a member. */
} pattern_subject;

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

static pattern_subject member_of(policy_linter *linter, const pattern_subject *holder, rego_text name)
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

static pattern_subject items_of(policy_linter *linter, const pattern_subject *list)
{
    pattern_subject items = {.path = arena_format(linter->scratch, "%s[]", list->path)};
    VECTOR_EACH(shape, &list->shapes)
        shapes_add(linter->scratch, &items.shapes, shape_item(*shape));
    return items;
}

/* Only a near miss is surely a mistake, since a newer Kubernetes may have any other name. */
static void report_unknown(policy_linter *linter, const pattern_subject *holder, const char *path,
                           rego_text name, const document_node *node)
{
    text_suggestion near = {.wanted = name};
    bool is_list = false;
    VECTOR_EACH(shape, &holder->shapes) {
        shape_field field;
        is_list |= shape_form_of(*shape) == FORM_LIST;
        for (size_t cursor = 0; shape_next_field(*shape, &cursor, &field);)
            text_suggest(&near, field.name);
    }
    const char *fix = is_list ? "it is in a list's items: start the pattern for them with `- `"
                              : linter_hint(linter, near.best);
    linter_add(linter,
               (lint_remark){LINT_UNKNOWN_PATH, fix ? SEVERITY_ERROR : SEVERITY_WARNING,
                             node_key_location(node), .fix = fix, .is_urgent = true},
               "`%s` does not exist in any kind that the rule matches", path);
}

/* A pattern's text is compared with a value's, so "true" suits a boolean and "3" a number. */
static void check_term(policy_linter *linter, const document_node *node, const pattern_subject *subject,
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
            check_term(linter, node, subject, unicode_trim(ascii_cut(&choice, '&')));
}

static void check_pattern(policy_linter *linter, const document_node *node, const pattern_subject *subject)
{
    rego_value value = node_value(node);
    for (size_t i = 0; i < value_count(value); i++) {
        const document_node *child = node_at(node, i);
        rego_text key = value_text(value_key_at(value, i)), name = key;
        bool is_negation = anchor_take(&name) == ANCHOR_NEGATION;
        pattern_subject inner = {.path = ""};
        if (value.kind == VALUE_ARRAY) {
            inner = items_of(linter, subject);
        } else if (subject->shapes.count && !text_contains(name, "{{") && !text_contains(name, "$(")) {
            inner = member_of(linter, subject, name);
            if (!inner.shapes.count)
                report_unknown(linter, subject, inner.path, name, child);
            else if (!is_negation)
                check_constant(linter, child, &inner);
        }
        if (value.kind == VALUE_OBJECT && child->value.kind == VALUE_NULL)
            report_null(linter, child, key);
        check_pattern(linter, child, &inner);
    }
}

/* It follows only a list that is a plain path in the object. */
static pattern_subject elements_of(policy_linter *linter, const pattern_subject *object, rego_value loop)
{
    rego_text rest = value_text_at(loop, "list");
    rest.length -= text_ends_with(rest, TEXT("[]")) ? 2 : 0;
    if (!text_take_prefix(&rest, TEXT("request.object.")) || !ascii_all_word_or(rest, ".") ||
        value_is_false(value_field(loop, "elementScope")))
        return (pattern_subject){.path = ""};
    pattern_subject list = *object;
    while (rest.length && list.shapes.count)
        list = member_of(linter, &list, ascii_cut(&rest, '.'));
    return items_of(linter, &list);
}

static void check_validation(policy_linter *linter, const document_node *node, const pattern_subject *object,
                             const pattern_subject *subject)
{
    check_pattern(linter, node_field(node, "pattern"), subject);
    const document_node *choices = node_field(node, "anyPattern"), *loops = node_field(node, "foreach");
    for (size_t i = 0; i < value_count(node_value(choices)); i++)
        check_pattern(linter, node_at(choices, i), subject);
    for (size_t i = 0; i < value_count(node_value(loops)); i++) {
        pattern_subject elements = elements_of(linter, object, node_at(loops, i)->value);
        check_validation(linter, node_at(loops, i), object, &elements);
    }
}

void lint_kyverno_patterns(policy_linter *linter, const cel_subject *subject, const document_node *validate)
{
    arena_reset(linter->scratch);
    pattern_subject object = {.path = "", .is_resource = true};
    VECTOR_EACH(kind, &subject->kinds)
        shapes_add(linter->scratch, &object.shapes, (*kind)->shape);
    if (subject->is_open)
        shapes_add(linter->scratch, &object.shapes, SHAPE("any"));
    check_validation(linter, validate, &object, &object);
}
