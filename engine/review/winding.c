#include "engine/review/winding.h"

/* What an API server, kubectl and the Deployment controller change along with any write. */
static const char *const bookkeeping_fields[] = {"generation", "managedFields", "resourceVersion"};
static const char *const bookkeeping_annotations[] = {"deployment.kubernetes.io/desired-replicas",
                                                      "deployment.kubernetes.io/max-replicas",
                                                      "kubectl.kubernetes.io/last-applied-configuration"};

/* The API server keeps a list's order, so one pass will do. */
static bool only_loses_items(rego_value before, rego_value after)
{
    if (before.kind != VALUE_ARRAY || (after.kind != VALUE_ARRAY && after.kind > VALUE_NULL))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < before.length && kept < value_count(after); i++)
        kept += value_equal(before.items[i], after.items[kept]);
    return kept == value_count(after);
}

static bool is_lower(rego_value before, rego_value after)
{
    return before.kind == VALUE_NUMBER && after.kind == VALUE_NUMBER && value_compare(after, before) < 0;
}

/* A Scale leaves out 0. In a workload, no number means the default. */
static bool is_lower_or_absent(rego_value before, rego_value after)
{
    return is_lower(before, value_is_defined(after) ? after : value_integer(0));
}

static bool is_turned_on(rego_value before, rego_value after)
{
    (void)before;
    return value_is_true(after);
}

static bool is_cleared(rego_value before, rego_value after)
{
    (void)before;
    return after.kind <= VALUE_NULL || (value_is_collection(after) && !after.length);
}

/* A generated ValidatingAdmissionPolicy has the same in CEL: see
 * webhook/controller/generation/conditions.c. */
static const struct {
    wound_field field;
    const char *group, *kind; /* NULL for any. */
    bool (*winds_down)(rego_value before, rego_value after);
} windings[] = {
    {{"metadata", "finalizers"}, NULL, NULL, only_loses_items},
    {{"metadata", "ownerReferences"}, NULL, NULL, only_loses_items},
    {{"spec", "replicas"}, "autoscaling", "Scale", is_lower_or_absent},
    {{"spec", "replicas"}, NULL, NULL, is_lower},
    {{"spec", "suspend"}, NULL, NULL, is_turned_on},
    {{"status", "loadBalancer"}, "", "Service", is_cleared},
    {{"status", "conditions"}, "", "Service", only_loses_items},
};

static rego_value without(rego_arena *arena, rego_value object, const char *name)
{
    return value_is_defined(value_field(object, name))
               ? value_with(arena, object, value_string(text_of(name)), value_undefined())
               : object;
}

/* A map that is left empty goes too, as it would on the wire. */
static rego_value with_part(rego_arena *arena, rego_value object, const char *name, rego_value part)
{
    if (!value_is_defined(part) || (part.kind == VALUE_OBJECT && !part.length))
        return without(arena, object, name);
    return value_with(arena, object, value_string(text_of(name)), part);
}

rego_value winding_without(rego_arena *arena, rego_value object, wound_field field)
{
    return with_part(arena, object, field.section,
                     without(arena, value_field(object, field.section), field.name));
}

static rego_value without_bookkeeping(rego_arena *arena, rego_value object)
{
    rego_value metadata = value_field(object, "metadata");
    rego_value annotations = value_field(metadata, "annotations");
    for (size_t i = 0; i < COUNT_OF(bookkeeping_annotations); i++)
        annotations = without(arena, annotations, bookkeeping_annotations[i]);
    for (size_t i = 0; i < COUNT_OF(bookkeeping_fields); i++)
        metadata = without(arena, metadata, bookkeeping_fields[i]);
    return with_part(arena, object, "metadata", with_part(arena, metadata, "annotations", annotations));
}

static bool fits(size_t row, group_version_kind type)
{
    return !windings[row].kind ||
           (text_is(type.group, windings[row].group) && text_is(type.kind, windings[row].kind));
}

rego_paths *winding_paths(rego_arena *arena, rego_paths *into, group_version_kind type)
{
    for (size_t i = 0; i < COUNT_OF(windings); i++)
        if (fits(i, type))
            into = paths_add(arena, into,
                             arena_format(arena, "%s.%s", windings[i].field.section, windings[i].field.name));
    return into;
}

rego_value winding_rest(rego_arena *arena, rego_value object)
{
    group_version_kind type = object_type(object);
    for (size_t i = 0; i < COUNT_OF(windings); i++)
        if (fits(i, type))
            object = winding_without(arena, object, windings[i].field);
    return without_bookkeeping(arena, object);
}

wound_fields winding_find(rego_arena *arena, rego_value before, rego_value after)
{
    group_version_kind type = object_type(after);
    wound_fields fields = {0};
    for (size_t i = 0; i < COUNT_OF(windings); i++) {
        wound_field field = windings[i].field;
        rego_value was = value_field(value_field(before, field.section), field.name);
        rego_value is = value_field(value_field(after, field.section), field.name);
        if (!fits(i, type) || value_equal(was, is) || !windings[i].winds_down(was, is))
            continue;
        VECTOR_PUSH(arena, &fields, field);
        before = winding_without(arena, before, field);
        after = winding_without(arena, after, field);
    }
    bool is_all =
        fields.count && value_equal(without_bookkeeping(arena, before), without_bookkeeping(arena, after));
    return is_all ? fields : (wound_fields){0};
}
