/* What an API server adds to a Pod, and to a Pod template, that depends on its other fields. */
#include "engine/object/as_sent_private.h"
#include "engine/object/quantity.h"

#define APP_ARMOR_PREFIX "container.apparmor.security.beta.kubernetes.io/"

static const char *const container_lists[] = {"containers", "initContainers"};
static const char *const compute_resources[] = {"cpu", "memory"};
static const char *const term_lists[] = {
    "affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution",
    "affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution",
    "affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution",
    "affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution",
    "topologySpreadConstraints",
};

static rego_value edit_containers(rego_arena *arena, rego_value spec, object_edit *edit)
{
    for (size_t i = 0; i < COUNT_OF(container_lists); i++)
        spec = edit_at(arena, spec, container_lists[i], edit);
    return spec;
}

/* Any Pod spec. */

static rego_value pull_policy_of(rego_text image)
{
    rego_text name = text_slice(image, 0, size_min(text_find(image, TEXT("@"), 0), image.length));
    rego_text last_part = name;
    for (size_t slash; (slash = text_find(last_part, TEXT("/"), 0)) != TEXT_NOT_FOUND;)
        last_part = text_slice(last_part, slash + 1, last_part.length);
    /* A placeholder such as ${IMAGE} is no image name, so it does not imply the tag `latest`. */
    size_t tag_start = text_span(last_part, 0, "abcdefghijklmnopqrstuvwxyz0123456789._-");
    rego_text tag = text_slice(last_part, tag_start, last_part.length);
    bool is_latest = tag.length ? text_is(tag, ":latest") : name.length == image.length;
    return tag_start && is_latest ? VALUE_TEXT("Always") : VALUE_TEXT("IfNotPresent");
}

static rego_value complete_container(rego_arena *arena, rego_value container)
{
    if (value_is_text(value_field(container, "restartPolicy"), ""))
        container = object_with(arena, container, "restartPolicy", value_undefined());
    return unless_given(arena, container, "imagePullPolicy",
                        pull_policy_of(value_text_at(container, "image")));
}

static rego_value complete_volume(rego_arena *arena, rego_value volume)
{
    if (!is_unset(volume, "image"))
        return unless_given(arena, volume, "image.pullPolicy",
                            pull_policy_of(value_text_at(volume, "image.reference")));
    for (size_t i = 0; i < volume.length; i++)
        if (volume.members[i].value.kind == VALUE_OBJECT)
            return volume;
    return object_with(arena, volume, "emptyDir", value_empty(VALUE_OBJECT));
}

rego_value complete_pod_spec(rego_arena *arena, rego_value spec)
{
    spec = unless_given(arena, spec, "serviceAccountName", value_field(spec, "serviceAccount"));
    spec = object_with(arena, spec, "serviceAccount", value_field(spec, "serviceAccountName"));
    return edit_at(arena, edit_containers(arena, spec, complete_container), "volumes", complete_volume);
}

/* Resources. */

static rego_value request_the_limits(rego_arena *arena, rego_value holder)
{
    rego_value limits = value_at(holder, "resources.limits");
    rego_value requests = value_at(holder, "resources.requests");
    if (limits.kind != VALUE_OBJECT || (requests.kind > VALUE_NULL && requests.kind != VALUE_OBJECT))
        return holder;
    member_vector members = {0};
    for (size_t i = 0; i < limits.length + value_count(requests); i++)
        VECTOR_PUSH(arena, &members,
                    i < limits.length ? limits.members[i] : requests.members[i - limits.length]);
    return object_with(arena, holder, "resources.requests",
                       value_object(arena, members.items, members.count));
}

/* `list` is "requests" or "limits". As in `sum` and `larger`, the amount may be none. */
static kube_quantity amount_of(rego_arena *arena, rego_value holder, const char *list, const char *resource)
{
    kube_quantity amount =
        quantity_read(arena, value_field(value_field(value_field(holder, "resources"), list), resource));
    return amount.billionths ? quantity_round_to_thousandths(arena, amount) : amount;
}

static kube_quantity sum(rego_arena *arena, kube_quantity left, kube_quantity right)
{
    return left.billionths && right.billionths ? quantity_add(arena, left, right)
           : left.billionths                   ? left
                                               : right;
}

static kube_quantity larger(kube_quantity left, kube_quantity right)
{
    return !left.billionths || (right.billionths && mpz_cmp(right.billionths, left.billionths) > 0) ? right
                                                                                                    : left;
}

/* The most that the containers request at any one time. Undefined if none names the resource. */
static rego_value peak_request(rego_arena *arena, rego_value spec, const char *resource)
{
    kube_quantity running = {0}, sidecars = {0}, starting = {0};
    for (size_t list = 0; list < COUNT_OF(container_lists); list++) {
        rego_value containers = value_field(spec, container_lists[list]);
        for (size_t i = 0; i < value_count(containers); i++) {
            rego_value container = value_item_at(containers, i);
            kube_quantity own = amount_of(arena, container, "requests", resource);
            bool is_sidecar = list && value_is_text(value_field(container, "restartPolicy"), "Always");
            if (list)
                starting = larger(starting, sum(arena, own, sidecars));
            if (is_sidecar)
                sidecars = sum(arena, sidecars, own);
            if (!list || is_sidecar)
                running = sum(arena, running, own);
        }
    }
    kube_quantity peak = larger(running, starting);
    return peak.billionths ? quantity_write(arena, peak) : value_undefined();
}

static rego_value complete_pod_resources(rego_arena *arena, rego_value spec)
{
    spec = edit_containers(arena, spec, request_the_limits);
    if (is_empty(spec, "resources.limits"))
        return spec;
    for (size_t i = 0; i < COUNT_OF(compute_resources); i++)
        spec = with_default(arena, spec, arena_format(arena, "resources.requests.%s", compute_resources[i]),
                            peak_request(arena, spec, compute_resources[i]));
    return request_the_limits(arena, spec);
}

typedef struct {
    bool has_any;
    bool is_guaranteed;
} service_quality;

static void weigh_quality(service_quality *quality, rego_value holder)
{
    SCRATCH_ARENA(scratch);
    for (size_t i = 0; i < COUNT_OF(compute_resources); i++) {
        mpz_srcptr request = amount_of(scratch, holder, "requests", compute_resources[i]).billionths;
        mpz_srcptr limit = amount_of(scratch, holder, "limits", compute_resources[i]).billionths;
        bool has_request = request && mpz_sgn(request) > 0, has_limit = limit && mpz_sgn(limit) > 0;
        quality->has_any |= has_request || has_limit;
        quality->is_guaranteed &= has_request && has_limit && !mpz_cmp(request, limit);
    }
}

static rego_value quality_class(rego_value spec)
{
    service_quality quality = {.is_guaranteed = true};
    bool is_for_whole_pod = !is_unset(spec, "resources");
    if (is_for_whole_pod)
        weigh_quality(&quality, spec);
    for (size_t list = 0; !is_for_whole_pod && list < COUNT_OF(container_lists); list++) {
        rego_value containers = value_field(spec, container_lists[list]);
        for (size_t i = 0; i < value_count(containers); i++)
            weigh_quality(&quality, value_item_at(containers, i));
    }
    return value_string(text_of(!quality.has_any        ? "BestEffort"
                                : quality.is_guaranteed ? "Guaranteed"
                                                        : "Burstable"));
}

/* The rest of a Pod. */

static rego_value open_on_the_host(rego_arena *arena, rego_value port)
{
    return unless_given(arena, port, "hostPort", value_field(port, "containerPort"));
}

static rego_value open_ports_on_the_host(rego_arena *arena, rego_value container)
{
    return edit_at(arena, container, "ports", open_on_the_host);
}

/* The admission plugin DefaultTolerationSeconds does this, whatever the cluster holds. */
static rego_value tolerate(rego_arena *arena, rego_value spec, const char *taint)
{
    rego_value tolerations = value_field(spec, "tolerations");
    for (size_t i = 0; i < value_count(tolerations); i++) {
        rego_value each = value_item_at(tolerations, i);
        if ((is_empty(each, "key") || value_is_text(value_field(each, "key"), taint)) &&
            (is_empty(each, "effect") || value_is_text(value_field(each, "effect"), "NoExecute")))
            return spec;
    }
    rego_value toleration = object_literal(
        arena, "{\"operator\": \"Exists\", \"effect\": \"NoExecute\", \"tolerationSeconds\": 300}");
    toleration = object_with(arena, toleration, "key", value_string(text_of(taint)));
    return with_appended(arena, spec, "tolerations", toleration);
}

static rego_value app_armor_profile(rego_arena *arena, rego_text annotation)
{
    if (text_is(annotation, "runtime/default"))
        return object_literal(arena, "{\"type\": \"RuntimeDefault\"}");
    if (text_is(annotation, "unconfined"))
        return object_literal(arena, "{\"type\": \"Unconfined\"}");
    if (!text_take_prefix(&annotation, TEXT("localhost/")) || !annotation.length)
        return value_undefined();
    return object_with(arena, object_literal(arena, "{\"type\": \"Localhost\"}"), "localhostProfile",
                       value_string(annotation));
}

/* A container's AppArmor annotation is copied to the field that replaces it. */
static rego_value copy_app_armor(rego_arena *arena, rego_value spec, const char *list, rego_value annotations)
{
    rego_value containers = value_field(spec, list);
    if (containers.kind != VALUE_ARRAY || !value_count(annotations) ||
        value_is_text(value_at(spec, "os.name"), "windows"))
        return spec;
    rego_value *items = arena_copy(arena, containers.items, containers.length, sizeof *items);
    for (size_t i = 0; i < containers.length; i++) {
        const char *key =
            arena_format(arena, APP_ARMOR_PREFIX "%.*s", TEXT_ARGUMENTS(value_text_at(items[i], "name")));
        rego_value profile = app_armor_profile(arena, value_text(value_field(annotations, key)));
        if (value_is_defined(profile) &&
            !value_equal(profile, value_at(spec, "securityContext.appArmorProfile")))
            items[i] = with_default(arena, items[i], "securityContext.appArmorProfile", profile);
    }
    return object_with(arena, spec, list, value_array(items, containers.length));
}

/* Adds to a term's selector the Pod's own value of each label that the term lists under `keys`. */
static rego_value select_by_own_labels(rego_arena *arena, rego_value term, rego_value labels,
                                       const char *keys, const char *relation)
{
    rego_value list = value_field(term, keys), given = value_at(term, "labelSelector.matchExpressions");
    if (list.kind != VALUE_ARRAY || is_unset(term, "labelSelector"))
        return term;
    value_vector expressions = {0};
    for (size_t i = 0; i < value_count(given); i++)
        VECTOR_PUSH(arena, &expressions, value_item_at(given, i));
    for (size_t i = 0; i < list.length; i++) {
        rego_value own = value_get(labels, list.items[i]);
        if (!value_is_defined(own))
            continue;
        rego_value expression = object_with(arena, value_empty(VALUE_OBJECT), "key", list.items[i]);
        expression = object_with(arena, expression, "operator", value_string(text_of(relation)));
        VECTOR_PUSH(arena, &expressions, with_appended(arena, expression, "values", own));
    }
    return object_with(arena, term, "labelSelector.matchExpressions",
                       value_array(expressions.items, expressions.count));
}

static rego_value complete_terms(rego_arena *arena, rego_value spec, const char *path, rego_value labels)
{
    rego_value terms = value_at(spec, path);
    if (terms.kind != VALUE_ARRAY)
        return spec;
    rego_value *items = arena_copy(arena, terms.items, terms.length, sizeof *items);
    for (size_t i = 0; i < terms.length; i++) {
        rego_value weighted = value_field(items[i], "podAffinityTerm");
        rego_value term = value_is_defined(weighted) ? weighted : items[i];
        term = select_by_own_labels(arena, term, labels, "matchLabelKeys", "In");
        term = select_by_own_labels(arena, term, labels, "mismatchLabelKeys", "NotIn");
        items[i] = value_is_defined(weighted) ? object_with(arena, items[i], "podAffinityTerm", term) : term;
    }
    return object_with(arena, spec, path, value_array(items, terms.length));
}

static rego_value status_of(rego_arena *arena, rego_value spec)
{
    rego_value status = object_literal(arena, "{\"phase\": \"Pending\"}");
    if (!is_empty(spec, "schedulingGates"))
        status = object_with(
            arena, status, "conditions",
            object_literal(
                arena,
                "[{\"type\": \"PodScheduled\", \"status\": \"False\", \"reason\": \"SchedulingGated\", "
                "\"message\": \"Scheduling is blocked due to non-empty scheduling gates\", "
                "\"lastProbeTime\": null}]"));
    return object_with(arena, status, "qosClass", quality_class(spec));
}

rego_value complete_pod(rego_arena *arena, rego_value pod)
{
    rego_value spec = value_field(pod, "spec");
    if (spec.kind != VALUE_OBJECT)
        return pod;
    spec = complete_pod_resources(arena, complete_pod_spec(arena, spec));
    if (value_is_true(value_field(spec, "hostNetwork")))
        spec = edit_containers(arena, spec, open_ports_on_the_host);
    spec = tolerate(arena, tolerate(arena, spec, "node.kubernetes.io/not-ready"),
                    "node.kubernetes.io/unreachable");
    return object_with(arena, pod, "spec", spec);
}

rego_value create_pod(rego_arena *arena, rego_value pod)
{
    rego_value spec = value_field(pod, "spec");
    if (spec.kind != VALUE_OBJECT)
        return pod;
    for (size_t i = 0; i < COUNT_OF(container_lists); i++)
        spec = copy_app_armor(arena, spec, container_lists[i], value_at(pod, "metadata.annotations"));
    for (size_t i = 0; i < COUNT_OF(term_lists); i++)
        spec = complete_terms(arena, spec, term_lists[i], value_at(pod, "metadata.labels"));
    return object_with(arena, object_with(arena, pod, "spec", spec), "status", status_of(arena, spec));
}
