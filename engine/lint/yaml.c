/* YAML that does not mean what its author meant. */
#include "engine/lint/linter.h"
#include "engine/object/secret.h"

typedef struct {
    policy_linter *linter;
    bool is_policy;
    bool is_secret;
} yaml_check;

/* An unquoted scalar that does not read back as it was written: `no`, `1.10`, `0644`. */
static bool is_altered(policy_linter *linter, const document_node *node)
{
    rego_value value = node->value;
    if (node->style != STYLE_PLAIN || !node->spelling.length)
        return false;
    if (value.kind == VALUE_BOOLEAN)
        return node->spelling.length < strlen("true");
    return value.kind == VALUE_NUMBER && !text_equal(node->spelling, render_to_text(linter->arena, value));
}

static void report_unquoted(policy_linter *linter, rego_severity severity, const document_node *node,
                            const char *consequence)
{
    const char *fix =
        arena_format(linter->arena, "write \"%.*s\", in quotes", TEXT_ARGUMENTS(node->spelling));
    linter_add(linter, (lint_remark){LINT_UNQUOTED_STRING, severity, node_location(node), .fix = fix},
               "YAML reads %.*s as the %s %s%s", TEXT_ARGUMENTS(node->spelling),
               value_kind_name(node->value.kind), render_to_text(linter->arena, node->value).bytes,
               consequence);
}

static void check_key(policy_linter *linter, const document_node *key)
{
    if (!key || key->style != STYLE_PLAIN || !key->spelling.length ||
        text_equal(key->spelling, value_text(key->value)))
        return;
    const char *fix = arena_format(linter->arena, "write \"%.*s\", in quotes", TEXT_ARGUMENTS(key->spelling));
    linter_add(linter, LINT_WARNING(UNQUOTED_STRING, node_location(key), .fix = fix),
               "YAML reads the key %.*s as \"%.*s\"", TEXT_ARGUMENTS(key->spelling),
               TEXT_ARGUMENTS(value_text(key->value)));
}

static void check_scalar(const yaml_check *check, const document_node *node, value_shape shape)
{
    policy_linter *linter = check->linter;
    if (node->value.kind != VALUE_BOOLEAN && node->value.kind != VALUE_NUMBER)
        return;
    value_kind wanted = shape_scalar_kind(shape);
    if (wanted == VALUE_STRING && node->spelling.length && check->is_secret) {
        linter_add(linter, LINT_WARNING(UNQUOTED_STRING, node_location(node), .fix = "put it in quotes"),
                   "YAML reads this value as a %s, where a string is needed",
                   value_kind_name(node->value.kind));
        linter_claim(linter, node);
    } else if (wanted == VALUE_STRING && node->spelling.length) {
        report_unquoted(linter, check->is_policy ? SEVERITY_ERROR : SEVERITY_WARNING, node,
                        ", where a string is needed");
        linter_claim(linter, node);
    } else if (check->is_policy && !wanted && is_altered(linter, node)) {
        report_unquoted(linter, SEVERITY_WARNING, node, "");
    }
}

static void report_null(policy_linter *linter, rego_severity severity, const document_node *node)
{
    if (node->key)
        linter_add(linter, (lint_remark){LINT_PRUNED_NULL, severity, node_key_location(node), .fix = NULL},
                   "`%.*s` is null, so an API server would drop it",
                   TEXT_ARGUMENTS(value_text(node->key->value)));
    else
        linter_add(linter, (lint_remark){LINT_PRUNED_NULL, severity, node_location(node), .fix = NULL},
                   "this item is null, which an API server would refuse");
}

static void check_value(const yaml_check *check, const document_node *node, value_shape shape)
{
    if (!node)
        return;
    check_scalar(check, node, shape);
    if (check->is_policy && node->value.kind == VALUE_NULL && shape.schema.kind == VALUE_OBJECT &&
        !value_is_true(value_field(shape.schema, "nullable")) &&
        (node->key || shape_form_of(shape) != FORM_ANY)) {
        report_null(check->linter, SEVERITY_ERROR, node);
        linter_claim(check->linter, node);
    }
    for (size_t i = 0; i < value_count(node->value); i++) {
        const document_node *child = node_at(node, i);
        value_shape inner = shape_item(shape);
        check_key(check->linter, child->key);
        if (node->value.kind == VALUE_ARRAY ||
            shape_member(shape, value_text(value_key_at(node->value, i)), &inner))
            check_value(check, child, inner);
    }
}

static void check_metadata(const yaml_check *check, const document_node *node)
{
    check_value(check, node_field(node, "metadata"), SHAPE("ObjectMeta"));
}

static void check_absent_parameters(policy_linter *linter, const document_node *node, rego_value schema)
{
    const document_node *spec = node_field(node, "spec");
    if (node_field(spec, "parameters") || (spec && value_is_defined(value_field(schema, "default"))))
        return;
    lint_remark remark = LINT_WARNING(ABSENT_PARAMETERS, node_key_location(spec ? spec : node));
    shape_field field;
    for (size_t cursor = 0; shape_next_field((value_shape){.schema = schema}, &cursor, &field);) {
        if (value_is_defined(value_field(field.shape.schema, "default"))) {
            linter_add(linter, remark,
                       "`parameters` is absent, so in Gatekeeper the default of `%.*s` does not apply",
                       TEXT_ARGUMENTS(field.name));
            return;
        }
    }
}

void lint_constraint_yaml(policy_linter *linter, const document_node *node, const policy_template *template)
{
    yaml_check check = {.linter = linter, .is_policy = true};
    value_shape whole = {.schema = template ? template->crd_schema : template_fallback_schema(linter->arena)};
    value_shape spec;
    check_metadata(&check, node);
    if (shape_member(whole, TEXT("spec"), &spec))
        check_value(&check, node_field(node, "spec"), spec);
    if (template)
        check_absent_parameters(linter, node, template->parameters_schema);
}

static void check_schema(const yaml_check *check, const document_node *node)
{
    if (!node)
        return;
    value_shape shape = {.schema = node->value};
    const document_node *preset = node_field(node, "default");
    if (node_value(preset).kind == VALUE_NULL)
        report_null(check->linter, SEVERITY_WARNING, preset);
    else
        check_value(check, preset, shape);
    const document_node *choices = node_field(node, "enum");
    for (size_t i = 0; i < value_count(node_value(choices)); i++)
        check_scalar(check, node_at(choices, i), shape);
    const document_node *properties = node_field(node, "properties");
    for (size_t i = 0; i < value_count(node_value(properties)); i++) {
        check_key(check->linter, node_at(properties, i)->key);
        check_schema(check, node_at(properties, i));
    }
    check_schema(check, node_field(node, "items"));
    check_schema(check, node_field(node, "additionalProperties"));
}

static const document_node *validation_node(const document_node *template)
{
    return node_field(node_field(node_field(node_field(template, "spec"), "crd"), "spec"), "validation");
}

const document_node *template_schema_node(const document_node *template)
{
    return node_field(validation_node(template), "openAPIV3Schema");
}

void lint_template_yaml(policy_linter *linter, const document_node *node)
{
    yaml_check check = {.linter = linter, .is_policy = true};
    check_metadata(&check, node);
    const document_node *schema = template_schema_node(node);
    const document_node *innermost = schema ? schema : validation_node(node);
    if (node_value(innermost).kind == VALUE_NULL)
        report_null(linter, SEVERITY_WARNING, innermost);
    check_schema(&check, schema);
}

void lint_object_yaml(policy_linter *linter, const document_node *node)
{
    group_version_kind type = object_type(node->value);
    yaml_check check = {.linter = linter, .is_secret = type_is_secret(type)};
    check_metadata(&check, node);
    VECTOR_EACH(kind, &linter->kinds)
        if (text_equal(kind->name, type.kind) && text_equal(kind->group, type.group) &&
            text_equal(kind->version, type.version))
            check_value(&check, node, kind->shape);
}
