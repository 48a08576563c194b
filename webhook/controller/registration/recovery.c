#include "webhook/controller/registration/recovery.h"

#include "webhook/controller/registration/routes.h"

#define RBAC_GROUP "rbac.authorization.k8s.io"
#define CRD_GROUP "apiextensions.k8s.io"
#define CRD_KIND "CustomResourceDefinition"

const recovery_object recovery_vital_kinds[] = {
    {"", "Event", NULL},
    {"", "Node", NULL},
    {"authentication.k8s.io", "SelfSubjectReview", NULL},
    {"authentication.k8s.io", "TokenReview", NULL},
    {"authorization.k8s.io", "LocalSubjectAccessReview", NULL},
    {"authorization.k8s.io", "SelfSubjectAccessReview", NULL},
    {"authorization.k8s.io", "SelfSubjectRulesReview", NULL},
    {"authorization.k8s.io", "SubjectAccessReview", NULL},
    {"certificates.k8s.io", "CertificateSigningRequest", NULL},
    {"coordination.k8s.io", "Lease", NULL},
    {"events.k8s.io", "Event", NULL},
    {"storage.k8s.io", "CSINode", NULL},
    {NULL, NULL, NULL},
};

const recovery_object recovery_own_objects[] = {
    {RBAC_GROUP, "ClusterRole", NULL},
    {RBAC_GROUP, "ClusterRoleBinding", NULL},
    {RBAC_GROUP, "ClusterRole", "portcullis-audit"},
    {RBAC_GROUP, "ClusterRoleBinding", "portcullis-audit"},
    {RBAC_GROUP, "ClusterRole", "portcullis-read-policies"},
    {RBAC_GROUP, "ClusterRole", "portcullis-read-reports"},
    {RBAC_GROUP, "ClusterRoleBinding", "portcullis-read-policies"},
    {CRD_GROUP, CRD_KIND, "assign.mutations.gatekeeper.sh"},
    {CRD_GROUP, CRD_KIND, "assignimage.mutations.gatekeeper.sh"},
    {CRD_GROUP, CRD_KIND, "assignmetadata.mutations.gatekeeper.sh"},
    {CRD_GROUP, CRD_KIND, "configs.config.gatekeeper.sh"},
    {CRD_GROUP, CRD_KIND, "connections.connection.gatekeeper.sh"},
    {CRD_GROUP, CRD_KIND, "constrainttemplates.templates.gatekeeper.sh"},
    {CRD_GROUP, CRD_KIND, "exemptions.portcullis.internal"},
    {CRD_GROUP, CRD_KIND, "expansiontemplate.expansion.gatekeeper.sh"},
    {CRD_GROUP, CRD_KIND, "modifyset.mutations.gatekeeper.sh"},
    {CRD_GROUP, CRD_KIND, "providers.externaldata.gatekeeper.sh"},
    {CRD_GROUP, CRD_KIND, "syncsets.syncset.gatekeeper.sh"},
    {NULL, NULL, NULL},
};

static const char *const recovery_namespaces[] = {"kube-node-lease", "kube-system", NULL};

text_vector recovery_namespace_names(rego_arena *arena)
{
    text_vector names = {0};
    for (const char *const *name = recovery_namespaces; *name; name++)
        VECTOR_PUSH(arena, &names, text_of(*name));
    return names;
}

bool recovery_is_vital(rego_text group, rego_text kind)
{
    for (const recovery_object *vital = recovery_vital_kinds; vital->group; vital++)
        if (text_is(kind, vital->kind) && (text_is(group, vital->group) || text_is(group, "*")))
            return true;
    return false;
}

bool recovery_does_without(rego_text group, rego_text kind)
{
    if (!group.length)
        return words_include(WORDS("ConfigMap", "LimitRange", "Namespace", "PersistentVolumeClaim", "Pod",
                                   "PodTemplate", "ReplicationController", "ResourceQuota", "Secret",
                                   "ServiceAccount"),
                             kind);
    return words_include(WORDS("apps", "autoscaling", "batch", "networking.k8s.io", "policy"), group) ||
           route_reaches_group(&(request_route){.group = TEXT(CUSTOM_GROUPS)}, group);
}

static bool is_own_object(const review_subject *subject, const char *service_account)
{
    for (const recovery_object *own = recovery_own_objects; own->group; own++)
        if (text_is(subject->type.group, own->group) && text_is(subject->type.kind, own->kind) &&
            text_is(subject->name, own->name ? own->name : service_account))
            return true;
    return false;
}

static bool is_in_recovery_namespace(const review_subject *subject)
{
    for (const char *const *name = recovery_namespaces; *name; name++)
        if (text_is(type_is_namespace(subject->type) ? subject->name : subject->namespace_name, *name))
            return true;
    return false;
}

static bool names_kind(const rule_scope *scope, rego_text kind)
{
    VECTOR_EACH(entry, &scope->kinds)
        if (texts_include(&entry->kinds, kind))
            return true;
    return false;
}

bool recovery_keeps_failure_policy(const admission_request *request, const policy_rule *rule,
                                   const char *service_account)
{
    const review_subject *subject = &request->subject;
    if (is_own_object(subject, service_account))
        return true;
    return rule->on_failure == FAILURE_POLICY_FAIL && is_in_recovery_namespace(subject) &&
           !text_is(request->username, API_SERVER_USER) &&
           (!recovery_is_vital(subject->type.group, subject->type.kind) ||
            names_kind(&rule->scope, subject->type.kind));
}

bool recovery_spares_from(const admission_request *request, const policy_mutator *mutator)
{
    const review_subject *subject = &request->subject;
    bool is_named = mutator->apply_to.count || names_kind(&mutator->scope, subject->type.kind);
    return text_is(request->username, API_SERVER_USER) ||
           (recovery_is_vital(subject->type.group, subject->type.kind) && !is_named) ||
           (is_in_recovery_namespace(subject) && mutator->on_failure != FAILURE_POLICY_FAIL);
}
