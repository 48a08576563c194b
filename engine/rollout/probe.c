#include "engine/rollout/probe.h"

#include "engine/policy/fields.h"
#include "rego/library/ascii.h"

typedef struct {
    policy_loader *loader;
    policy_probe *probe;
    rego_table names;
} probe_reader;

static bool read_step(policy_loader *loader, const policy_field *item, patch_step *step)
{
    size_t errors_before = loader->error_count;
    if (!field_expect(loader, item, VALUE_OBJECT))
        return false;
    field_refuse_unknown(loader, item, WORDS("op", "path", "value", "from"));
    int index = field_choose(loader, field_member(loader, item, "op"), patch_operation_names);
    rego_text path = value_text(field_required(loader, item, "path", VALUE_STRING)->value);
    const policy_field *value = field_member(loader, item, "value");
    *step = (patch_step){index < 0 ? PATCH_UNKNOWN : (patch_operation)index,
                         patch_read_pointer(loader->arena, path), .value = value->value};
    if (patch_takes_source(step->operation))
        step->value = patch_read_pointer(
            loader->arena, value_text(field_required(loader, item, "from", VALUE_STRING)->value));
    else if (step->operation <= PATCH_TEST && !value_is_defined(value->value))
        field_error(loader, value, "is required");
    return loader->error_count == errors_before;
}

/* Undefined after an error. */
static rego_value json_patch(policy_loader *loader, rego_value target, const policy_field *patch)
{
    for (size_t i = 0; i < patch->value.length && value_is_defined(target); i++) {
        const policy_field *item = field_at(loader, patch, i);
        patch_step step;
        if (!read_step(loader, item, &step))
            return value_undefined();
        target = patch_apply(loader->arena, target, step);
        if (!value_is_defined(target))
            field_error(loader, item,
                        "cannot be applied at %s: `add` needs the parent to exist in the object, "
                        "and the others the field itself",
                        loader_show(loader, value_field(item->value, "path")));
    }
    return target;
}

static rego_value read_patch(probe_reader *reader, const policy_field *defect)
{
    policy_loader *loader = reader->loader;
    const policy_field *patch = field_member(loader, defect, "patch");
    rego_value good = reader->probe->object;
    if (!value_is_collection(patch->value)) {
        field_error(loader, patch, "must be a mapping (a merge patch) or a list (a JSON Patch)");
        return good;
    }
    rego_value patched = patch->value.kind == VALUE_OBJECT ? patch_merge(loader->arena, good, patch->value)
                                                           : json_patch(loader, good, patch);
    if (value_equal(patched, good))
        field_error(loader, patch, "changes nothing in the object");
    else if (value_is_defined(patched) &&
             !(value_equal(value_field(patched, "apiVersion"), value_field(good, "apiVersion")) &&
               value_equal(value_field(patched, "kind"), value_field(good, "kind"))))
        field_error(loader, patch, "may not change the apiVersion or the kind: write another Probe");
    return patched;
}

/* Only a Kyverno rule's own name, which comes last, may be any text. */
static bool is_name(rego_text text)
{
    if (text_ends_with(text, TEXT("/")))
        return false;
    rego_text first = ascii_cut(&text, '/');
    return is_dns_subdomain(first) || (first.length && is_dns_subdomain(ascii_cut(&text, '/')));
}

static void read_constraint(policy_loader *loader, const policy_field *item, probe_defect *defect)
{
    const policy_field *field = field_required(loader, item, "constraint", VALUE_STRING);
    rego_text text = value_text(field->value);
    size_t slash = text_find(text, TEXT("/"), 0);
    defect->constraint = defect->constraint_name = text;
    if (slash != TEXT_NOT_FOUND) {
        defect->constraint_kind = text_slice(text, 0, slash);
        defect->constraint_name = text_slice(text, slash + 1, text.length);
    }
    if (text.length && !is_name(text))
        field_error(loader, field,
                    "must be a constraint's name, or Kind/name, or Kyverno's policy/rule, not %s",
                    loader_show(loader, field->value));
}

static void read_defect(probe_reader *reader, const policy_field *item)
{
    policy_loader *loader = reader->loader;
    if (!field_expect(loader, item, VALUE_OBJECT))
        return;
    field_refuse_unknown(loader, item, WORDS("name", "patch", "constraint", "message"));
    const policy_field *name = field_required(loader, item, "name", VALUE_STRING);
    probe_defect defect = {.name = value_text(name->value), .line = node_location(item->node).line};
    void **namesake = table_slot(&reader->names, defect.name);
    if (*namesake && defect.name.length)
        field_error(loader, name, "another defect is called %s", loader_show(loader, name->value));
    *namesake = reader;
    read_constraint(loader, item, &defect);
    defect.object = read_patch(reader, item);

    const policy_field *message = field_typed(loader, item, "message", VALUE_STRING);
    defect.message = value_text(message->value);
    if (defect.message.length)
        defect.pattern = pattern_compile(loader->arena, defect.message);
    if (defect.pattern && pattern_error(defect.pattern))
        field_error(loader, message, "is not a regular expression: %s", pattern_error(defect.pattern));
    VECTOR_PUSH(loader->arena, &reader->probe->defects, defect);
}

static bool read_object(policy_loader *loader, policy_probe *probe)
{
    const policy_field *object = field_required(loader, loader->root, "object", VALUE_OBJECT);
    probe->object = object->value;
    if (!field_is_set(object))
        return false;
    field_required(loader, object, "apiVersion", VALUE_STRING);
    field_required(loader, object, "kind", VALUE_STRING);
    if (!object_metadata(probe->object, "generateName").length)
        field_required(loader, field_member(loader, object, "metadata"), "name", VALUE_STRING);
    return true;
}

static void read_probe(policy_loader *loader)
{
    const policy_field *root = loader->root;
    probe_reader reader = {loader, (policy_probe *)loader->resource, .names = {.arena = &loader->scratch}};
    if (field_choose(loader, field_member(loader, root, "kind"), WORDS("Probe")) < 0 ||
        field_choose(loader, field_member(loader, root, "apiVersion"), WORDS(PROBE_API_VERSION)) < 0)
        return;
    field_refuse_unknown(loader, root, WORDS("apiVersion", "kind", "metadata", "object", "defects"));
    const policy_field *metadata = field_typed(loader, root, "metadata", VALUE_OBJECT);
    field_refuse_unknown(loader, metadata, WORDS("name", "labels", "annotations"));
    field_required(loader, metadata, "name", VALUE_STRING);
    if (!read_object(loader, reader.probe))
        return;
    const policy_field *defects = field_required(loader, root, "defects", VALUE_ARRAY);
    for (size_t i = 0; i < value_count(defects->value); i++)
        read_defect(&reader, field_at(loader, defects, i));
}

const policy_probe *probe_load(const rego_document *document, rego_diagnostics *diagnostics)
{
    /* A Probe is no policy, and no cluster stores one, so the table of kinds has no row for it. */
    static const resource_kind kind = {.size = sizeof(policy_probe), .read = read_probe};
    return (const policy_probe *)resource_load(&(load_order){.kind = &kind, .document = *document},
                                               diagnostics);
}
