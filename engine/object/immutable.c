#include "engine/object/immutable.h"

static object_versions part_of(object_versions whole, rego_value key)
{
    return (object_versions){value_get(whole.stored, key), value_get(whole.requested, key),
                             value_get(whole.mutated, key)};
}

static object_versions part_at(object_versions whole, const char *path)
{
    return (object_versions){value_at(whole.stored, path), value_at(whole.requested, path),
                             value_at(whole.mutated, path)};
}

typedef rego_value part_edit(rego_arena *arena, object_versions part, rego_value key, rego_value context);

/* The mutated collection, with each part as `edit` gives it. An undefined part is dropped. */
static rego_value edit_parts(rego_arena *arena, object_versions whole, part_edit *edit, rego_value context)
{
    rego_value mutated = whole.mutated;
    value_vector items = {0};
    member_vector members = {0};
    for (size_t i = 0; i < mutated.length; i++) {
        budget_tick(4);
        rego_value key = value_key_at(mutated, i), part = edit(arena, part_of(whole, key), key, context);
        if (value_is_defined(part) && mutated.kind == VALUE_ARRAY)
            VECTOR_PUSH(arena, &items, part);
        else if (value_is_defined(part))
            VECTOR_PUSH(arena, &members, {key, part});
    }
    if (!items.count && !members.count && whole.requested.kind != mutated.kind)
        return whole.requested;
    return mutated.kind == VALUE_ARRAY ? value_array(items.items, items.count)
                                       : value_sorted_object(members.items, members.count);
}

static rego_value undo_all(rego_arena *arena, object_versions part);

static rego_value undo_part(rego_arena *arena, object_versions part, rego_value key, rego_value context)
{
    (void)key, (void)context;
    return undo_all(arena, part);
}

/* For a part in which nothing may change. */
static rego_value undo_all(rego_arena *arena, object_versions part)
{
    if (value_equal(part.mutated, part.requested) || value_equal(part.mutated, part.stored))
        return part.mutated;
    bool lines_up = part.mutated.kind == VALUE_OBJECT ||
                    (part.mutated.kind == VALUE_ARRAY && part.mutated.length == part.requested.length);
    if (value_equal(part.requested, part.stored) || part.requested.kind != part.mutated.kind || !lines_up)
        return part.requested;
    return edit_parts(arena, part, undo_part, value_undefined());
}

static rego_value with_field(rego_arena *arena, rego_value object, const char *path, rego_value value)
{
    return value_identical(value_at(object, path), value) ? object : object_with(arena, object, path, value);
}

/* Pods. */

static rego_value with_mutated_images(rego_arena *arena, rego_value pod, rego_value mutated, const char *path)
{
    rego_value list = value_at(pod, path);
    if (list.kind != VALUE_ARRAY)
        return pod;
    rego_value *containers = arena_copy(arena, list.items, list.length, sizeof *containers);
    rego_value changed = value_at(mutated, path);
    for (size_t i = 0; i < size_min(list.length, value_count(changed)); i++) {
        rego_value container = value_item_at(changed, i);
        if (value_equal(value_field(container, "name"), value_field(containers[i], "name")) &&
            value_is_defined(value_field(container, "image")))
            containers[i] = with_field(arena, containers[i], "image", value_field(container, "image"));
    }
    return object_with(arena, pod, path, value_array(containers, list.length));
}

static bool only_grows(rego_arena *arena, object_versions list)
{
    if (list.mutated.kind != VALUE_ARRAY)
        return false;
    rego_value *items = arena_copy(arena, list.mutated.items, list.mutated.length, sizeof *items);
    rego_value all = value_set(arena, items, list.mutated.length);
    for (size_t i = 0; i < value_count(list.stored); i++)
        if (!value_is_defined(value_get(all, value_item_at(list.stored, i))))
            return false;
    return true;
}

static rego_value keep_if_new(rego_arena *arena, object_versions item, rego_value key, rego_value context)
{
    (void)key, (void)context;
    return value_is_defined(item.stored) ? undo_all(arena, item) : item.mutated;
}

/* `pod` has had all the changes to its spec undone. */
static rego_value redo_in_pod(rego_arena *arena, rego_value pod, object_versions update,
                              rego_text sub_resource)
{
    object_versions debuggers = part_at(update, "spec.ephemeralContainers");
    if (text_is(sub_resource, "ephemeralcontainers") && debuggers.mutated.kind == VALUE_ARRAY &&
        debuggers.mutated.length >= value_count(debuggers.requested))
        return object_with(arena, pod, "spec.ephemeralContainers",
                           edit_parts(arena, debuggers, keep_if_new, value_undefined()));
    if (sub_resource.length)
        return pod;
    pod = with_mutated_images(arena, pod, update.mutated, "spec.containers");
    pod = with_mutated_images(arena, pod, update.mutated, "spec.initContainers");
    object_versions tolerations = part_at(update, "spec.tolerations");
    if (only_grows(arena, tolerations))
        pod = with_field(arena, pod, "spec.tolerations", tolerations.mutated);
    object_versions deadline = part_at(update, "spec.activeDeadlineSeconds");
    if (deadline.mutated.kind == VALUE_NUMBER &&
        (deadline.stored.kind <= VALUE_NULL || value_compare(deadline.mutated, deadline.stored) < 0))
        pod = with_field(arena, pod, "spec.activeDeadlineSeconds", deadline.mutated);
    return pod;
}

/* Built-in kinds. */

static bool is_sealed(object_versions update)
{
    return value_is_true(value_field(update.stored, "immutable"));
}

static bool keeps_its_type(object_versions update)
{
    return value_equal(value_at(update.stored, "spec.type"), value_at(update.mutated, "spec.type"));
}

static bool keeps_its_address(object_versions update)
{
    return !value_is_text(value_at(update.stored, "spec.type"), "ExternalName") &&
           !value_is_text(value_at(update.mutated, "spec.type"), "ExternalName");
}

#define STORAGE "storage.k8s.io"
#define NETWORKING "networking.k8s.io"
#define RBAC "rbac.authorization.k8s.io"

typedef struct {
    const char *group;
    const char *kind;
    const char *const *fixed;
    const char *const *but;                   /* Parts of those that may change after all. May be NULL. */
    bool (*holds_if)(object_versions update); /* NULL for always. */
} immutable_fields;

static const immutable_fields built_in[] = {
    {"", "ConfigMap", WORDS("data", "binaryData", "immutable"), .holds_if = is_sealed},
    {"", "Node", .fixed = WORDS("spec.podCIDR", "spec.podCIDRs", "spec.providerID", "spec.externalID")},
    {"", "PersistentVolume", WORDS("spec"),
     .but = WORDS("spec.accessModes", "spec.capacity", "spec.claimRef", "spec.mountOptions",
                  "spec.persistentVolumeReclaimPolicy", "spec.storageClassName")},
    {"", "PersistentVolumeClaim", .fixed = WORDS("spec")},
    {"", "Pod", .fixed = WORDS("spec")},
    {"", "ResourceQuota", .fixed = WORDS("spec.scopes")},
    {"", "Secret", .fixed = WORDS("type")},
    {"", "Secret", WORDS("data", "stringData", "immutable"), .holds_if = is_sealed},
    {"", "Service", WORDS("spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies"),
     .holds_if = keeps_its_address},
    {"", "Service", WORDS("spec.healthCheckNodePort", "spec.loadBalancerClass"), .holds_if = keeps_its_type},
    {"apiextensions.k8s.io", "CustomResourceDefinition",
     .fixed = WORDS("spec.group", "spec.scope", "spec.names.kind", "spec.names.plural")},
    {"apps", "ControllerRevision", .fixed = WORDS("data")},
    {"apps", "DaemonSet", .fixed = WORDS("spec.selector")},
    {"apps", "Deployment", .fixed = WORDS("spec.selector")},
    {"apps", "ReplicaSet", .fixed = WORDS("spec.selector")},
    {"apps", "StatefulSet",
     .fixed =
         WORDS("spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates")},
    {"batch", "Job",
     .fixed = WORDS("spec.selector", "spec.manualSelector", "spec.template", "spec.completions",
                    "spec.completionMode", "spec.podFailurePolicy", "spec.successPolicy",
                    "spec.backoffLimitPerIndex", "spec.managedBy")},
    {"certificates.k8s.io", "CertificateSigningRequest", .fixed = WORDS("spec")},
    {"discovery.k8s.io", "EndpointSlice", .fixed = WORDS("addressType")},
    {"events.k8s.io", "Event",
     .fixed = WORDS("action", "eventTime", "note", "reason", "regarding", "related", "reportingController",
                    "reportingInstance", "type")},
    {NETWORKING, "IPAddress", .fixed = WORDS("spec")},
    {NETWORKING, "IngressClass", .fixed = WORDS("spec.controller")},
    {NETWORKING, "ServiceCIDR", .fixed = WORDS("spec")},
    {"node.k8s.io", "RuntimeClass", .fixed = WORDS("handler")},
    {RBAC, "ClusterRoleBinding", .fixed = WORDS("roleRef")},
    {RBAC, "RoleBinding", .fixed = WORDS("roleRef")},
    {"resource.k8s.io", "ResourceClaim", .fixed = WORDS("spec")},
    {"resource.k8s.io", "ResourceClaimTemplate", .fixed = WORDS("spec")},
    {"resource.k8s.io", "ResourceSlice", .fixed = WORDS("spec.driver", "spec.nodeName", "spec.pool.name")},
    {"scheduling.k8s.io", "PriorityClass", .fixed = WORDS("value", "preemptionPolicy")},
    {STORAGE, "CSIDriver", .fixed = WORDS("spec.attachRequired", "spec.volumeLifecycleModes")},
    {STORAGE, "CSIStorageCapacity", .fixed = WORDS("nodeTopology", "storageClassName")},
    {STORAGE, "StorageClass",
     .fixed = WORDS("parameters", "provisioner", "reclaimPolicy", "volumeBindingMode")},
    {STORAGE, "VolumeAttachment", .fixed = WORDS("spec")},
    {STORAGE, "VolumeAttributesClass", .fixed = WORDS("driverName", "parameters")},
};

static rego_value undo_fields(rego_arena *arena, object_versions update, const immutable_fields *fields)
{
    rego_value object = update.mutated;
    for (const char *const *path = fields->fixed; *path; path++)
        object = with_field(arena, object, *path, undo_all(arena, part_at(update, *path)));
    for (const char *const *path = fields->but; path && *path; path++)
        object = with_field(arena, object, *path, value_at(update.mutated, *path));
    return object;
}

/* Custom kinds. Any rule that looks at the old value may forbid a change, and `self == oldSelf` mostly
 * does. */

static bool is_word_byte(rego_text text, size_t at)
{
    return text_span(text, at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") > 0;
}

/* Whether one of the schema's rules reads that field of `oldSelf`; or with no field, all of it. */
static bool compares_with_old(rego_value schema, rego_text field)
{
    rego_value rules = value_field(schema, "x-kubernetes-validations");
    for (size_t i = 0; i < value_count(rules); i++) {
        rego_text rule = value_text_at(value_item_at(rules, i), "rule");
        for (size_t at = 0; (at = text_find(rule, TEXT("oldSelf"), at)) != TEXT_NOT_FOUND;) {
            at += strlen("oldSelf");
            rego_text rest = text_slice(rule, at, rule.length);
            bool selects = text_take_prefix(&rest, TEXT(".?")) || text_take_prefix(&rest, TEXT("."));
            if (field.length ? selects && text_starts_with(rest, field) && !is_word_byte(rest, field.length)
                             : !selects || !value_is_defined(value_field(schema, "properties")))
                return true;
        }
    }
    return false;
}

static rego_value undo_by_schema(rego_arena *arena, object_versions part, rego_value schema);

static rego_value undo_member(rego_arena *arena, object_versions part, rego_value key, rego_value schema)
{
    if (key.kind != VALUE_STRING)
        return undo_by_schema(arena, part, value_field(schema, "items"));
    if (key.length && compares_with_old(schema, value_text(key)))
        return undo_all(arena, part);
    rego_value own = value_get(value_field(schema, "properties"), key);
    return undo_by_schema(arena, part,
                          value_is_defined(own) ? own : value_field(schema, "additionalProperties"));
}

/* An API server tries such a rule only where the stored object has a value. */
static rego_value undo_by_schema(rego_arena *arena, object_versions part, rego_value schema)
{
    if (schema.kind != VALUE_OBJECT || part.stored.kind <= VALUE_NULL ||
        value_equal(part.mutated, part.requested))
        return part.mutated;
    if (compares_with_old(schema, TEXT("")))
        return undo_all(arena, part);
    return value_count(part.mutated) ? edit_parts(arena, part, undo_member, schema) : part.mutated;
}

rego_value immutable_undo(rego_arena *arena, object_versions update, rego_text sub_resource,
                          rego_value schema)
{
    /* Whatever else may be wrong with a change, nothing must keep the last finalizer from coming off. */
    if (object_metadata(update.stored, "deletionTimestamp").length)
        return undo_all(arena, update);
    group_version_kind type = object_type(update.requested);
    object_versions undone = update;
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        const immutable_fields *fields = &built_in[i];
        if (text_is(type.kind, fields->kind) && text_is(type.group, fields->group) &&
            (!fields->holds_if || fields->holds_if(update)))
            undone.mutated = undo_fields(arena, undone, fields);
    }
    if (text_is(type.kind, "Pod") && !type.group.length)
        return redo_in_pod(arena, undone.mutated, update, sub_resource);
    return undo_by_schema(arena, undone, schema);
}

rego_paths *immutable_add_paths(rego_arena *arena, rego_paths *into)
{
    static const char *const read[] = {"immutable", "metadata.deletionTimestamp", "spec.type"};
    for (size_t i = 0; i < COUNT_OF(read); i++)
        into = paths_add(arena, into, read[i]);
    return paths_member(paths_member(into, TEXT("spec")), TEXT("tolerations"))
               ? paths_add(arena, into, "spec.tolerations")
               : into;
}
