#include "engine/dialects/gatekeeper/template.h"

#include "engine/dialects/gatekeeper/template_private.h"
#include "engine/policy/schema.h"

#include <ctype.h>

/* In the order of their bits. */
static const char *const operation_names[] = {"CREATE", "UPDATE", "DELETE", "CONNECT", "*", NULL};
enum { OPERATION_COUNT = 4 };

unsigned operation_parse(rego_text name)
{
    for (unsigned i = 0; i < OPERATION_COUNT; i++)
        if (text_is(name, operation_names[i]))
            return 1U << i;
    return 0;
}

static void read_operations(policy_loader *loader, policy_template *template, const policy_field *target)
{
    const policy_field *list = field_typed(loader, target, "operations", VALUE_ARRAY);
    for (size_t i = 0; i < value_count(list->value); i++) {
        int index = field_choose(loader, field_at(loader, list, i), operation_names);
        if (index == OPERATION_COUNT && list->value.length > 1)
            field_error(loader, list, "if '*' is present, must not specify other operations");
        else if (index >= 0 && index < OPERATION_COUNT)
            template->operations |= 1U << index;
    }
}

static void read_names(policy_loader *loader, policy_template *template, const policy_field *names)
{
    const policy_field *kind = field_required(loader, names, "kind", VALUE_STRING);
    template->kind = text_to_string(loader->arena, value_text(kind->value));
    if (field_texts(loader, names, "shortNames").count)
        template->short_names = value_field(names->value, "shortNames");
    if (!*template->kind)
        return;
    const char *lower = text_lower(&loader->scratch, text_of(template->kind)).bytes;
    if (!islower((unsigned char)*lower) || strchr(lower, '.') || !is_dns_subdomain(text_of(lower)))
        field_error(loader, kind, "must be a letter followed by letters, digits and '-'");
    else if (strcmp(lower, template->resource.name) != 0)
        field_error(loader, field_member(loader, field_member(loader, loader->root, "metadata"), "name"),
                    "must be \"%s\", the lowercase of the kind \"%s\"", lower, template->kind);
    else
        loader_check_name(loader);
}

static void read_crd(policy_loader *loader, policy_template *template, const policy_field *spec)
{
    const policy_field *crd = field_typed(loader, spec, "crd", VALUE_OBJECT);
    const policy_field *crd_spec = field_typed(loader, crd, "spec", VALUE_OBJECT);
    const policy_field *validation = field_typed(loader, crd_spec, "validation", VALUE_OBJECT);
    field_warn_of_unknown(loader, crd, WORDS("spec"));
    field_warn_of_unknown(loader, crd_spec, WORDS("names", "validation"));
    field_warn_of_unknown(loader, validation, WORDS("openAPIV3Schema", "legacySchema"));
    read_names(loader, template, field_typed(loader, crd_spec, "names", VALUE_OBJECT));

    const policy_field *legacy = field_typed(loader, validation, "legacySchema", VALUE_BOOLEAN);
    bool is_legacy = field_is_set(legacy) ? value_is_true(legacy->value)
                                          : !text_is(object_type(loader->root->value).version, "v1");
    template->parameters_schema =
        schema_complete(loader, field_member(loader, validation, "openAPIV3Schema"), is_legacy);
    template->crd_schema = schema_of_constraint(loader->arena, template->parameters_schema);
}

static void read_target(policy_loader *loader, policy_template *template, const policy_field *spec)
{
    const policy_field *targets = field_member(loader, spec, "targets");
    if (targets->value.kind != VALUE_ARRAY || targets->value.length != 1) {
        field_error(loader, targets, "must be a list of exactly one target");
        return;
    }
    const policy_field *target = field_at(loader, targets, 0);
    if (!field_expect(loader, target, VALUE_OBJECT))
        return;
    field_warn_of_unknown(loader, target, WORDS("target", "rego", "libs", "code", "operations"));
    (void)field_choose(loader, field_member(loader, target, "target"), WORDS("admission.k8s.gatekeeper.sh"));
    read_operations(loader, template, target);
    template_read_rego(loader, template, target);
}

/* With no options it stops short of compiling. */
static void read_template(policy_loader *loader, const void *context)
{
    const policy_compile_options *options = context;
    policy_template *template = (policy_template *)loader->resource;
    if (resource_classify(loader->root->value) != RESOURCE_TEMPLATE) {
        field_error(loader, loader->root, "expected a ConstraintTemplate of templates.gatekeeper.sh/v1");
        return;
    }
    size_t errors_before = loader->diagnostics->error_count;
    const policy_field *spec = field_typed(loader, loader->root, "spec", VALUE_OBJECT);
    field_warn_of_unknown(loader, spec, WORDS("crd", "targets"));
    read_crd(loader, template, spec);
    read_target(loader, template, spec);
    if (options && loader->diagnostics->error_count == errors_before) {
        template->options = *options;
        template_find_reads(template);
        template_compile(loader, template);
    }
}

const policy_template *template_load(const rego_document *document, const policy_compile_options *options,
                                     rego_diagnostics *diagnostics)
{
    return resource_load(sizeof(policy_template), document, diagnostics, read_template,
                         options ? options : &(policy_compile_options){0});
}

const policy_template *template_parse(const rego_document *document, rego_diagnostics *diagnostics)
{
    return resource_load(sizeof(policy_template), document, diagnostics, read_template, NULL);
}

rego_text template_declared_kind(rego_value object)
{
    rego_value crd_spec = value_field(value_field(value_field(object, "spec"), "crd"), "spec");
    return value_text(value_field(value_field(crd_spec, "names"), "kind"));
}

rego_value template_fallback_schema(rego_arena *arena)
{
    return schema_of_constraint(
        arena, value_with(arena, value_undefined(), VALUE_TEXT(PRESERVE_UNKNOWN), value_boolean(true)));
}
