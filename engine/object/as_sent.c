#include "engine/object/as_sent.h"

#include "engine/object/as_sent_private.h"
#include "engine/object/server_fields.h"

/* Stands for the five characters that a server adds to a generateName, of which it keeps so many bytes. */
#define GENERATED_SUFFIX "xxxxx"
enum { GENERATED_PREFIX_BYTES = 58 };

rego_value edit_at(rego_arena *arena, rego_value object, const char *path, object_edit *edit)
{
    rego_value value = value_at(object, path);
    if (value.kind == VALUE_OBJECT)
        return object_with(arena, object, path, edit(arena, value));
    if (value.kind != VALUE_ARRAY)
        return object;
    rego_value *items = arena_copy(arena, value.items, value.length, sizeof *items);
    for (size_t i = 0; i < value.length; i++)
        if (items[i].kind == VALUE_OBJECT)
            items[i] = edit(arena, items[i]);
    return object_with(arena, object, path, value_array(items, value.length));
}

rego_value with_appended(rego_arena *arena, rego_value object, const char *path, rego_value item)
{
    rego_value list = value_at(object, path);
    if (list.kind > VALUE_NULL && list.kind != VALUE_ARRAY)
        return object;
    size_t count = value_count(list);
    rego_value *items = ARENA_ARRAY(arena, rego_value, count + 1);
    for (size_t i = 0; i < count; i++)
        items[i] = list.items[i];
    items[count] = item;
    return object_with(arena, object, path, value_array(items, count + 1));
}

static rego_value with_listed(rego_arena *arena, rego_value object, const char *path, rego_value item)
{
    rego_value list = value_at(object, path);
    for (size_t i = 0; i < value_count(list); i++)
        if (value_equal(value_item_at(list, i), item))
            return object;
    return with_appended(arena, object, path, item);
}

static bool is_text_or_empty(rego_value object, const char *path, const char *text)
{
    return is_empty(object, path) || value_is_text(value_at(object, path), text);
}

/* For a map whose key has dots in it. */
static rego_value with_entry(rego_arena *arena, rego_value object, const char *path, const char *key,
                             rego_value value)
{
    return object_with(arena, object, path,
                       value_with(arena, value_at(object, path), value_string(text_of(key)), value));
}

static rego_value with_default_entry(rego_arena *arena, rego_value object, const char *path, const char *key,
                                     rego_value value)
{
    return value_is_defined(value_field(value_at(object, path), key))
               ? object
               : with_entry(arena, object, path, key, value);
}

/* Workloads. */

static rego_value complete_template(rego_arena *arena, rego_value workload)
{
    return edit_at(arena, workload, "spec.template.spec", complete_pod_spec);
}

static rego_value complete_deployment(rego_arena *arena, rego_value deployment)
{
    if (is_text_or_empty(deployment, "spec.strategy.type", "RollingUpdate"))
        deployment =
            with_default(arena, deployment, "spec.strategy.rollingUpdate", value_empty(VALUE_OBJECT));
    return complete_template(arena, deployment);
}

static rego_value complete_daemon_set(rego_arena *arena, rego_value set)
{
    if (is_text_or_empty(set, "spec.updateStrategy.type", "RollingUpdate"))
        set = with_default(arena, set, "spec.updateStrategy.rollingUpdate", value_empty(VALUE_OBJECT));
    else if (!is_unset(set, "spec.updateStrategy.rollingUpdate"))
        set = with_default(arena, set, "spec.updateStrategy.rollingUpdate.maxUnavailable", value_integer(0));
    return complete_template(arena, set);
}

static rego_value create_daemon_set(rego_arena *arena, rego_value set)
{
    return with_default_entry(arena, set, "metadata.annotations", "deprecated.daemonset.template.generation",
                              VALUE_TEXT("1"));
}

static rego_value complete_stateful_set(rego_arena *arena, rego_value set)
{
    if (is_empty(set, "spec.updateStrategy.type"))
        set = with_default(arena, set, "spec.updateStrategy.rollingUpdate", value_empty(VALUE_OBJECT));
    return complete_template(arena, set);
}

static rego_value complete_replication_controller(rego_arena *arena, rego_value controller)
{
    rego_value labels = value_at(controller, "spec.template.metadata.labels");
    controller = unless_given(arena, controller, "spec.selector", labels);
    return complete_template(arena, unless_given(arena, controller, "metadata.labels", labels));
}

static rego_value select_own_pods(rego_arena *arena, rego_value job)
{
    static const char *const prefixes[] = {"", "batch.kubernetes.io/"};
    const char *labels = "spec.template.metadata.labels";
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        job = with_default_entry(arena, job, labels, arena_format(arena, "%sjob-name", prefixes[i]),
                                 value_at(job, "metadata.name"));
        job = with_default_entry(arena, job, labels, arena_format(arena, "%scontroller-uid", prefixes[i]),
                                 VALUE_TEXT(UNKNOWN_UID));
    }
    return with_default_entry(arena, job, "spec.selector.matchLabels", "batch.kubernetes.io/controller-uid",
                              VALUE_TEXT(UNKNOWN_UID));
}

static rego_value complete_job(rego_arena *arena, rego_value job)
{
    if (is_unset(job, "spec.parallelism"))
        job = with_default(arena, job, "spec.completions", value_integer(1));
    job = with_default(arena, job, "spec.backoffLimit",
                       value_integer(is_unset(job, "spec.backoffLimitPerIndex") ? 6 : INT32_MAX));
    job = with_default(arena, job, "spec.podReplacementPolicy",
                       is_unset(job, "spec.podFailurePolicy") ? VALUE_TEXT("TerminatingOrFailed")
                                                              : VALUE_TEXT("Failed"));
    job = unless_given(arena, job, "metadata.labels", value_at(job, "spec.template.metadata.labels"));
    return complete_template(arena, job);
}

/* A Job that took its template's labels shares those that are added now, unless its name is generated. */
static rego_value create_job(rego_arena *arena, rego_value job)
{
    rego_value labels = value_at(job, "spec.template.metadata.labels");
    bool shares = labels.kind == VALUE_OBJECT && value_identical(labels, value_at(job, "metadata.labels")) &&
                  !text_ends_with(value_text_at(job, "metadata.name"), TEXT(GENERATED_SUFFIX));
    if (is_empty(job, "spec.manualSelector"))
        job = select_own_pods(arena, job);
    return shares ? object_with(arena, job, "metadata.labels", value_at(job, "spec.template.metadata.labels"))
                  : job;
}

static rego_value complete_cron_job(rego_arena *arena, rego_value job)
{
    return edit_at(arena, job, "spec.jobTemplate", complete_template);
}

/* Other kinds. */

static rego_value complete_service_port(rego_arena *arena, rego_value port)
{
    return unless_given(arena, port, "targetPort", value_field(port, "port"));
}

/* As in a cluster that has only IPv4. */
static rego_value complete_families(rego_arena *arena, rego_value spec)
{
    rego_value address = value_field(spec, "clusterIP");
    if (!object_field_is_empty(address))
        spec = unless_given(arena, spec, "clusterIPs",
                            value_array(arena_copy(arena, &address, 1, sizeof address), 1));
    bool needs_no_address = value_is_text(address, "None") && is_empty(spec, "selector");
    spec = with_default(arena, spec, "ipFamilyPolicy",
                        needs_no_address ? VALUE_TEXT("RequireDualStack") : VALUE_TEXT("SingleStack"));
    bool has_both = needs_no_address && !value_is_text(value_field(spec, "ipFamilyPolicy"), "SingleStack");
    return unless_given(arena, spec, "ipFamilies",
                        object_literal(arena, has_both ? "[\"IPv4\", \"IPv6\"]" : "[\"IPv4\"]"));
}

static rego_value complete_service_spec(rego_arena *arena, rego_value spec)
{
    spec = edit_at(arena, spec, "ports", complete_service_port);
    if (is_text_or_empty(spec, "sessionAffinity", "None"))
        spec = object_with(arena, spec, "sessionAffinityConfig", value_undefined());
    else
        spec =
            with_default(arena, spec, "sessionAffinityConfig.clientIP.timeoutSeconds", value_integer(10800));
    rego_value type = value_field(spec, "type");
    if (value_is_text(type, "ExternalName"))
        return spec;
    if (!is_text_or_empty(spec, "type", "ClusterIP") || !is_empty(spec, "externalIPs"))
        spec = unless_given(arena, spec, "externalTrafficPolicy", VALUE_TEXT("Cluster"));
    if (value_is_text(type, "LoadBalancer"))
        spec = with_default(arena, spec, "allocateLoadBalancerNodePorts", value_boolean(true));
    return with_default(arena, spec, "internalTrafficPolicy", VALUE_TEXT("Cluster"));
}

static rego_value complete_service(rego_arena *arena, rego_value service)
{
    return edit_at(arena, service, "spec", complete_service_spec);
}

static rego_value create_service(rego_arena *arena, rego_value service)
{
    return value_is_text(value_at(service, "spec.type"), "ExternalName")
               ? service
               : edit_at(arena, service, "spec", complete_families);
}

static rego_value complete_namespace(rego_arena *arena, rego_value namespace)
{
    return with_entry(arena, namespace, "metadata.labels", NAMESPACE_NAME_LABEL,
                      value_at(namespace, "metadata.name"));
}

static rego_value create_namespace(rego_arena *arena, rego_value namespace)
{
    return with_listed(arena, namespace, "spec.finalizers", VALUE_TEXT("kubernetes"));
}

static rego_value complete_secret(rego_arena *arena, rego_value secret)
{
    rego_value data = value_field(secret, "data"), strings = value_field(secret, "stringData");
    if (strings.kind != VALUE_OBJECT)
        return secret;
    member_vector members = {0};
    for (size_t i = 0; data.kind == VALUE_OBJECT && i < data.length; i++)
        VECTOR_PUSH(arena, &members, data.members[i]);
    for (size_t i = 0; i < strings.length; i++) {
        rego_value value = strings.members[i].value;
        if (value.kind > VALUE_NULL && value.kind != VALUE_STRING)
            return secret;
        rego_buffer encoded = {.arena = arena};
        base64_encode(&encoded, BASE64_STANDARD, value_text(value));
        VECTOR_PUSH(arena, &members, {strings.members[i].key, value_string(buffer_text(&encoded))});
    }
    secret = object_with(arena, secret, "data", value_object(arena, members.items, members.count));
    return object_with(arena, secret, "stringData", value_undefined());
}

static rego_value complete_claim(rego_arena *arena, rego_value claim)
{
    return with_listed(arena, claim, "metadata.finalizers", VALUE_TEXT("kubernetes.io/pvc-protection"));
}

static rego_value complete_network_policy(rego_arena *arena, rego_value policy)
{
    const char *types = is_empty(policy, "spec.egress") ? "[\"Ingress\"]" : "[\"Ingress\", \"Egress\"]";
    return unless_given(arena, policy, "spec.policyTypes", object_literal(arena, types));
}

static rego_value complete_role_subject(rego_arena *arena, rego_value subject)
{
    if (value_is_text(value_field(subject, "kind"), "ServiceAccount"))
        return subject;
    return unless_given(arena, subject, "apiGroup", VALUE_TEXT("rbac.authorization.k8s.io"));
}

static rego_value complete_binding(rego_arena *arena, rego_value binding)
{
    return edit_at(arena, binding, "subjects", complete_role_subject);
}

static const struct {
    const char *kind;
    object_edit *complete; /* Before mutating webhooks are called. May be NULL, as may the next. */
    object_edit *create;   /* After them. */
    bool has_generation;
} completions[] = {
    {"ClusterRoleBinding", complete_binding, NULL, false},
    {"CronJob", complete_cron_job, NULL, true},
    {"DaemonSet", complete_daemon_set, create_daemon_set, true},
    {"Deployment", complete_deployment, NULL, true},
    {"Ingress", NULL, NULL, true},
    {"Job", complete_job, create_job, true},
    {"Namespace", complete_namespace, create_namespace, false},
    {"NetworkPolicy", complete_network_policy, NULL, true},
    {"PersistentVolumeClaim", complete_claim, NULL, false},
    {"Pod", complete_pod, create_pod, true},
    {"PodDisruptionBudget", NULL, NULL, true},
    {"ReplicaSet", complete_template, NULL, true},
    {"ReplicationController", complete_replication_controller, NULL, true},
    {"RoleBinding", complete_binding, NULL, false},
    {"Secret", complete_secret, NULL, false},
    {"Service", complete_service, create_service, false},
    {"StatefulSet", complete_stateful_set, NULL, true},
};

static rego_value complete_metadata(rego_arena *arena, rego_value metadata)
{
    static const char *const servers_own[] = {"creationTimestamp", "deletionGracePeriodSeconds",
                                              "deletionTimestamp", "selfLink"};
    for (size_t i = 0; i < COUNT_OF(servers_own); i++)
        if (value_is_defined(value_field(metadata, servers_own[i])))
            metadata = object_with(arena, metadata, servers_own[i], value_undefined());
    return metadata;
}

static rego_value generate_name(rego_arena *arena, rego_value metadata)
{
    rego_text prefix = utf8_truncate(value_text_at(metadata, "generateName"), GENERATED_PREFIX_BYTES);
    if (prefix.length)
        metadata = unless_given(
            arena, metadata, "name",
            value_string(text_of(arena_format(arena, "%.*s" GENERATED_SUFFIX, TEXT_ARGUMENTS(prefix)))));
    return metadata;
}

static rego_value complete_object(rego_arena *arena, rego_value object, bool is_created)
{
    object = edit_at(arena, object, "metadata", complete_metadata);
    if (is_created)
        object = edit_at(arena, object, "metadata", generate_name);
    const server_record *record = server_record_of(object);
    if (!record)
        return edit_at(arena, object, "metadata", server_decode_metadata);
    object = object_with(arena, object, "status", value_undefined());
    rego_text kind = value_text_at(object, "kind");
    for (size_t i = 0; i < COUNT_OF(completions); i++) {
        if (!text_is(kind, completions[i].kind))
            continue;
        if (is_created && completions[i].has_generation)
            object = object_with(arena, object, "metadata.generation", value_integer(1));
        if (completions[i].complete)
            object = completions[i].complete(arena, object);
        if (is_created && completions[i].create)
            object = completions[i].create(arena, object);
    }
    object = server_decode(arena, record, object);
    /* Creating a claim empties the status that its defaults have just given it. */
    return text_is(kind, "PersistentVolumeClaim")
               ? object_with(arena, object, "status", value_empty(VALUE_OBJECT))
               : object;
}

rego_value object_as_decoded(rego_arena *arena, rego_value object)
{
    return complete_object(arena, object, false);
}

rego_value object_as_sent(rego_arena *arena, rego_value object)
{
    return complete_object(arena, object, true);
}
