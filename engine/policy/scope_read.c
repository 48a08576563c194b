/* From Gatekeeper's `match` to a scope. */
#include "engine/policy/scope.h"

/* Empty after an error. */
static text_vector read_whole_list(policy_loader *loader, const policy_field *object, const char *name)
{
    size_t errors_before = loader->error_count;
    text_vector texts = field_texts(loader, object, name);
    return loader->error_count == errors_before ? texts : (text_vector){0};
}

static text_vector read_wildcard_list(policy_loader *loader, const policy_field *entry, const char *name)
{
    text_vector texts = read_whole_list(loader, entry, name);
    return texts_include(&texts, TEXT("*")) ? (text_vector){0} : texts;
}

static void add_term(policy_loader *loader, const policy_field *field, label_selector *selector,
                     selector_term term)
{
    size_t errors_before = loader->error_count;
    if (!is_label_key(term.key))
        field_error(loader, field, "%s is not a valid label key",
                    loader_show(loader, value_string(term.key)));
    VECTOR_EACH(value, &term.values)
        if (!is_label_value(*value))
            field_error(loader, field, "%s is not a valid label value; selectors have no wildcards",
                        loader_show(loader, value_string(*value)));
    bool takes_values = term.test == SELECT_IN || term.test == SELECT_NOT_IN;
    if (takes_values != (term.values.count > 0))
        field_error(loader, field, "%s",
                    takes_values ? "In and NotIn need `values`" : "Exists and DoesNotExist take no `values`");
    if (loader->error_count == errors_before)
        VECTOR_PUSH(loader->arena, &selector->terms, term);
}

static void read_expression(policy_loader *loader, const policy_field *expression, label_selector *selector)
{
    int test = field_choose(loader, field_member(loader, expression, "operator"),
                            WORDS("In", "NotIn", "Exists", "DoesNotExist"));
    if (test >= 0)
        add_term(loader, expression, selector,
                 (selector_term){value_text(value_field(expression->value, "key")), (selector_operator)test,
                                 read_whole_list(loader, expression, "values")});
}

label_selector scope_read_selector(policy_loader *loader, const policy_field *match, const char *name)
{
    size_t errors_before = loader->error_count;
    const policy_field *field = field_typed(loader, match, name, VALUE_OBJECT);
    label_selector selector = {.written = field->value};
    const policy_field *labels = field_typed(loader, field, "matchLabels", VALUE_OBJECT);
    for (size_t i = 0; i < value_count(labels->value); i++) {
        const policy_field *label = field_at(loader, labels, i);
        selector_term term = {.key = value_text(label->key), .test = SELECT_IN};
        VECTOR_PUSH(loader->arena, &term.values, value_text(label->value));
        if (field_expect(loader, label, VALUE_STRING))
            add_term(loader, label, &selector, term);
    }
    const policy_field *expressions = field_typed(loader, field, "matchExpressions", VALUE_ARRAY);
    for (size_t i = 0; i < value_count(expressions->value); i++)
        read_expression(loader, field_at(loader, expressions, i), &selector);
    return loader->error_count == errors_before ? selector : (label_selector){0};
}

rule_scope scope_read(policy_loader *loader, const policy_field *field)
{
    rule_scope match = {0};
    const policy_field *kinds = field_typed(loader, field, "kinds", VALUE_ARRAY);
    for (size_t i = 0; i < value_count(kinds->value); i++) {
        const policy_field *entry = field_at(loader, kinds, i);
        text_vector groups = read_wildcard_list(loader, entry, "apiGroups");
        VECTOR_PUSH(loader->arena, &match.kinds, {groups, read_wildcard_list(loader, entry, "kinds")});
    }
    rego_value scope = value_field(field->value, "scope");
    if (value_is_text(scope, "Cluster"))
        match.level = SCOPE_CLUSTER;
    else if (value_is_text(scope, "Namespaced"))
        match.level = SCOPE_NAMESPACED;
    match.namespaces = read_whole_list(loader, field, "namespaces");
    match.excluded_namespaces = field_texts(loader, field, "excludedNamespaces");
    match.labels = scope_read_selector(loader, field, "labelSelector");
    match.namespace_labels = scope_read_selector(loader, field, "namespaceSelector");
    const policy_field *name = field_typed(loader, field, "name", VALUE_STRING);
    match.name = value_text(name->value);
    if (text_contains(match.name, ".") && !loader->resource->kind->is_exemption)
        field_report(loader, name, SEVERITY_NOTE, POLICY_GATEKEEPER_REFUSES,
                     "Gatekeeper would refuse a name with a dot in it");
    rego_value source = value_field(field->value, "source");
    if (value_is_text(source, "Original"))
        match.source = SOURCE_ORIGINAL;
    else if (value_is_text(source, "Generated"))
        match.source = SOURCE_GENERATED;
    return match;
}
