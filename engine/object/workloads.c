#include "engine/object/workloads.h"

const workload_kind workload_kinds[WORKLOAD_KIND_COUNT] = {
    {"batch", "CronJob", "spec.jobTemplate.spec.template", "Job", "job-controller"},
    {"apps", "DaemonSet", "spec.template", "DaemonSet", "daemon-set-controller"},
    {"apps", "Deployment", "spec.template", "ReplicaSet", "replicaset-controller"},
    {"batch", "Job", "spec.template", "Job", "job-controller"},
    {"apps", "ReplicaSet", "spec.template", "ReplicaSet", "replicaset-controller"},
    {"", "ReplicationController", "spec.template", "ReplicationController", "replication-controller"},
    {"apps", "StatefulSet", "spec.template", "StatefulSet", "statefulset-controller"},
};

const workload_kind *workload_find(group_version_kind type)
{
    for (size_t i = 0; i < WORKLOAD_KIND_COUNT; i++)
        if (text_is(type.kind, workload_kinds[i].kind) && text_is(type.group, workload_kinds[i].group))
            return &workload_kinds[i];
    return NULL;
}

bool workload_holds_pod(rego_value object)
{
    for (size_t i = 0; i < value_count(object); i++) {
        rego_value inner = value_item_at(object, i);
        if (value_at(inner, "spec.containers").kind == VALUE_ARRAY || workload_holds_pod(inner))
            return true;
    }
    return false;
}
