/* A ConstraintTemplate: its names, its schema and its target. */
#include "engine/dialects/gatekeeper/gatekeeper_private.h"
#include "engine/policy/schema.h"

#include <ctype.h>

static void read_operations(policy_loader *loader, policy_template *template, const policy_field *target)
{
    const policy_field *list = field_typed(loader, target, "operations", VALUE_ARRAY);
    for (size_t i = 0; i < value_count(list->value); i++) {
        const policy_field *name = field_at(loader, list, i);
        (void)field_choose(loader, name, operation_names);
        template->operations |= operation_parse(value_text(name->value));
        if (value_is_text(name->value, "*") && list->value.length > 1)
            field_error(loader, list, "if '*' is present, must not specify other operations");
    }
}

static void read_names(policy_loader *loader, policy_template *template, const policy_field *names)
{
    const policy_field *kind = field_required(loader, names, "kind", VALUE_STRING);
    template->kind = text_to_string(loader->arena, value_text(kind->value));
    field_warn_of_unknown(loader, names, WORDS("kind", "shortNames"));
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

/* The item of `code` for an engine, or NULL. */
static const policy_field *find_engine(policy_loader *loader, const policy_field *code, const char *engine)
{
    const policy_field *found = NULL;
    for (size_t i = 0; i < value_count(code->value); i++) {
        if (!value_is_text(value_field(code->value.items[i], "engine"), engine))
            continue;
        field_warn_of_unknown(loader, field_at(loader, code, i), WORDS("engine", "source"));
        if (found)
            field_error(loader, field_at(loader, code, i), "a second entry for the engine %s", engine);
        found = field_at(loader, code, i);
    }
    return found;
}

typedef enum { ENGINE_EITHER = -1, ENGINE_REGO, ENGINE_CEL } engine_choice;

static engine_choice read_pin(policy_loader *loader, bool has_rego, bool has_cel)
{
    const policy_field *annotations =
        field_member(loader, field_member(loader, loader->root, "metadata"), "annotations");
    const policy_field *pin = field_member(loader, annotations, "portcullis/engine");
    engine_choice choice =
        field_is_set(pin) ? field_choose(loader, pin, WORDS("Rego", "CEL")) : ENGINE_EITHER;
    if (choice == ENGINE_EITHER || (choice == ENGINE_CEL ? has_cel : has_rego))
        return choice;
    field_error(loader, pin, "the template has no %s", choice == ENGINE_CEL ? "K8sNativeValidation" : "Rego");
    return ENGINE_EITHER;
}

static void read_code(policy_loader *loader, policy_template *template, const policy_field *target)
{
    const policy_field *code = field_typed(loader, target, "code", VALUE_ARRAY);
    const policy_field *rego = find_engine(loader, code, "Rego"),
                       *cel = find_engine(loader, code, "K8sNativeValidation");
    bool is_inline = value_text(field_typed(loader, target, "rego", VALUE_STRING)->value).length > 0;
    bool has_rego = is_inline || rego;
    engine_choice choice = read_pin(loader, has_rego, cel != NULL);
    template->is_pinned_to_rego = choice == ENGINE_REGO;
    template->cel_source = cel ? value_field(cel->value, "source") : value_undefined();
    if (choice == ENGINE_EITHER)
        choice = cel && (!has_rego || template->resource.compile.prefers_cel) ? ENGINE_CEL : ENGINE_REGO;

    if (has_rego && (choice == ENGINE_REGO || loader->is_outline)) {
        template_read_rego(loader, template, target, is_inline ? NULL : rego);
    } else if (!cel) {
        field_error(loader, target,
                    "has no Rego or CEL: give it `rego`, or an entry of `code` whose engine is Rego or "
                    "K8sNativeValidation");
    } else if (!loader->is_outline) {
        const policy_field *source = field_required(loader, cel, "source", VALUE_OBJECT);
        if (field_is_set(source))
            template_compile_cel(loader, template, source);
    }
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
    read_code(loader, template, target);
}

static void read_template(policy_loader *loader)
{
    policy_template *template = (policy_template *)loader->resource;
    size_t errors_before = loader->diagnostics->error_count;
    const policy_field *spec = field_typed(loader, loader->root, "spec", VALUE_OBJECT);
    field_warn_of_unknown(loader, spec, WORDS("crd", "targets"));
    read_crd(loader, template, spec);
    read_target(loader, template, spec);
    if (loader->is_outline || template->cel)
        return;
    if (loader->diagnostics->error_count == errors_before)
        template_compile(loader, template);
    bool is_rego_at_fault = loader->diagnostics->error_count - errors_before > loader->error_count;
    if (is_rego_at_fault && value_is_defined(template->cel_source) && !template->is_pinned_to_rego)
        field_error(loader, loader->root, CEL_IS_THERE);
}

const resource_kind template_kind = {
    .group = "templates.gatekeeper.sh",
    .name = "ConstraintTemplate",
    .noun = "template",
    .versions = {"v1", "v1beta1", "v1alpha1"},
    .plural = "constrainttemplates",
    .watched_version = "v1",
    .status_uid_field = "templateUID",
    .key = template_declared_kind,
    .size = sizeof(policy_template),
    .read = read_template,
    .gives_verdicts = true,
};

const policy_template *template_load(const rego_document *document, policy_compile_options compile,
                                     rego_diagnostics *diagnostics)
{
    load_order order = {.kind = &template_kind, .document = *document, .compile = compile};
    return (const policy_template *)resource_load(&order, diagnostics);
}

rego_text template_declared_kind(rego_value object)
{
    return value_text_at(object, "spec.crd.spec.names.kind");
}

const char *template_generation_obstacle(const policy_template *template)
{
    if (!template || template->cel_source.kind != VALUE_OBJECT)
        return "its template has no K8sNativeValidation engine";
    if (value_is_false(value_field(template->cel_source, "generateVAP")))
        return "its template has generateVAP: false";
    return template->is_pinned_to_rego ? "its template is pinned to Rego" : NULL;
}

rego_value template_fallback_schema(rego_arena *arena)
{
    return schema_of_constraint(
        arena, value_with(arena, value_undefined(), VALUE_TEXT(PRESERVE_UNKNOWN), value_boolean(true)));
}
