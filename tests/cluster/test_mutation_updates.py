"""A mutator never blocks an UPDATE. Each row is held against the API server: it refuses the very change that the
mutator would make, or else it takes it and so must the mutator."""
import copy

import pytest

from cluster_policies import deployment
from installation import CRDS, Installation, path_of
from support.documents import custom_resource_definition, thing
from support.mutators import applying_to, assign, assign_image, label, modify_set
from support.puppet import pod
from support.webhook import wait_until

NAMESPACE, RBAC, STORAGE = "updated", "rbac.authorization.k8s.io", "storage.k8s.io/v1"
SELECTOR, TEMPLATE = {"matchLabels": {"a": "b"}}, {"metadata": {"labels": {"a": "b", "c": "d"}}, "spec": pod()["spec"]}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
ROLE = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "view"}


def placed(api_version, kind, **fields):
    return thing(api_version, kind, namespace=NAMESPACE, **fields)


def unplaced(api_version, kind, **fields):
    return thing(api_version, kind, namespace=None, **fields)


def workload(kind, **spec):
    return placed("apps/v1", kind, spec={"selector": SELECTOR, "template": TEMPLATE, **spec})


def gadget_definition():
    definition = custom_resource_definition("updates.example.com", "Gadget", "gadgets")
    text = {"type": "string"}
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = {"type": "object", "properties": {"spec": {
        "type": "object", "x-kubernetes-validations": [{"rule": "self.zone == oldSelf.zone"}],
        "properties": {"size": {**text, "x-kubernetes-validations": [{"rule": "self == oldSelf"}]},
                       "zone": text, "zoneNote": text}}}}
    return definition


POD = placed("v1", "Pod", spec={**pod()["spec"], "activeDeadlineSeconds": 100,
                                "tolerations": [{"key": "own", "operator": "Exists"}]})
JOB = placed("batch/v1", "Job", spec={"template": {"spec": {**pod()["spec"], "restartPolicy": "Never"}}})
GADGET = placed("updates.example.com/v1", "Gadget", spec={"size": "s", "zone": "a"})
VOLUME = unplaced("v1", "PersistentVolume", spec={"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"},
                                                  "hostPath": {"path": "/a"}})
STORAGE_CLASS = unplaced(STORAGE, "StorageClass", provisioner="example.com/a")

# The object, and the values that mutators write: those that cannot change, and those that can.
ROWS = [
    (POD, {"spec.hostname": "a", "spec.nodeSelector": {"a": "b"}, "spec.activeDeadlineSeconds": 200,
           "spec.tolerations": [{"key": "only", "operator": "Exists"}]}, {}),
    (POD, {}, {"spec.activeDeadlineSeconds": 50}),
    (placed("v1", "ConfigMap", immutable=True, data={"a": "b"}), {"data.a": "c", "immutable": False}, {}),
    (placed("v1", "ConfigMap", data={"a": "b"}), {}, {"data.a": "c", "immutable": True}),
    (placed("v1", "Secret"), {"type": "example.com/a"}, {"data.a": "YQ=="}),
    (placed("v1", "Secret", immutable=True), {"data.a": "YQ=="}, {}),
    (placed("v1", "Service", spec={"ports": [{"port": 80}]}), {"spec.clusterIP": "None"},
     {"spec.selector": {"a": "b"}}),
    (placed("v1", "Service", spec={"ports": [{"port": 80}]}), {"spec.clusterIPs": ["127.64.9.9"]},
     {"spec.type": "NodePort"}),
    (placed("v1", "PersistentVolumeClaim", spec={**CLAIM, "storageClassName": "a"}),
     {"spec.storageClassName": "b", "spec.accessModes": ["ReadWriteMany"]}, {}),
    (VOLUME, {"spec.hostPath.path": "/b", "spec.volumeMode": "Block"},
     {"spec.persistentVolumeReclaimPolicy": "Recycle"}),
    (placed("v1", "ResourceQuota", spec={"hard": {"pods": "1000"}}), {"spec.scopes": ["BestEffort"]},
     {"spec.hard.pods": "999"}),
    (unplaced("v1", "Node", spec={"providerID": "a"}), {"spec.providerID": "b"}, {"spec.unschedulable": True}),
    *((workload(kind), {"spec.selector.matchLabels.c": "d"}, {"spec.template.spec.hostname": "a"})
      for kind in ("Deployment", "DaemonSet", "ReplicaSet")),
    (workload("StatefulSet"), {"spec.serviceName": "a", "spec.podManagementPolicy": "Parallel"}, {"spec.replicas": 2}),
    (JOB, {"spec.template.spec.hostname": "a", "spec.completions": 2},
     {"spec.backoffLimit": 1}),
    (placed("batch/v1", "Job", spec={"manualSelector": True, "selector": SELECTOR,
                                     "template": {**TEMPLATE, **JOB["spec"]["template"]}}),
     {"spec.manualSelector": False}, {}),
    (placed(f"{RBAC}/v1", "RoleBinding", roleRef=ROLE), {"roleRef.name": "edit"}, {}),
    (unplaced(f"{RBAC}/v1", "ClusterRoleBinding", roleRef=ROLE), {"roleRef.name": "edit"}, {}),
    (placed("discovery.k8s.io/v1", "EndpointSlice", addressType="IPv4"), {"addressType": "IPv6"}, {}),
    (unplaced("networking.k8s.io/v1", "IngressClass", spec={"controller": "example.com/a"}),
     {"spec.controller": "example.com/b"}, {}),
    (unplaced("node.k8s.io/v1", "RuntimeClass", handler="a"), {"handler": "b"}, {}),
    (unplaced("scheduling.k8s.io/v1", "PriorityClass", value=1), {"value": 2}, {"description": "a"}),
    (unplaced(STORAGE, "CSIDriver", spec={}), {"spec.attachRequired": False}, {"spec.requiresRepublish": True}),
    (STORAGE_CLASS, {"parameters.a": "b", "reclaimPolicy": "Retain"}, {"allowVolumeExpansion": True}),
    (GADGET, {"spec.size": "m", "spec.zone": "b"}, {"spec.zoneNote": "a"}),
]


def as_patch(location, value):
    for name in reversed(location.split(".")):
        value = {name: value}
    return value


def value_at(document, location):
    for name in location.split("."):
        document = (document or {}).get(name)
    return document


@pytest.fixture(scope="module")
def installation(cluster, webhook_binary, tmp_path_factory):
    cluster.create_namespace(NAMESPACE)
    with Installation(cluster, webhook_binary, tmp_path_factory.mktemp("updates")) as installed:
        installed.start()
        installed.create(gadget_definition())
        yield installed
    cluster.must("DELETE", f"{CRDS}/gadgets.updates.example.com")


@pytest.fixture
def installed(installation):
    yield installation
    installation.delete_policies()


def test_only_what_can_change_is_written(installed):
    cluster, rows, mutators = installed.cluster, [(copy.deepcopy(row[0]), *row[1:]) for row in ROWS], []
    for number, (subject, fixed, free) in enumerate(rows):
        subject["metadata"]["name"] = name = f"updated-{number}"
        installed.create(subject)
        for location, value in {**fixed, **free}.items():
            reply = cluster.request("PATCH", f"{path_of(subject)}?dryRun=All", as_patch(location, value))
            assert reply.status == (422 if location in fixed else 200), (subject["kind"], location, reply.message)
            mutators.append(assign(f"m{len(mutators)}", location, value, match={"name": name},
                                   applyTo=applying_to(subject["apiVersion"], subject["kind"])))
    installed.enforce(*mutators, label("mutated", match={"name": "updated-*"}))
    for subject, fixed, free in rows:
        before = cluster.get(path_of(subject))
        after = cluster.must("PATCH", path_of(subject), {"metadata": {"labels": {"touched": "yes"}}})
        assert "mutated" in after["metadata"]["labels"], subject["kind"]
        assert {location: value_at(after, location) for location in {**fixed, **free}} == {
            **{location: value_at(before, location) for location in fixed}, **free}
        cluster.must("DELETE", path_of(subject))


def test_an_old_pod_gets_what_it_can_and_loses_its_finalizer(installed):
    cluster, old = installed.cluster, pod(name="old", namespace=NAMESPACE, finalizers=["example.com/hold"])
    toleration = {"key": "added", "operator": "Exists"}
    installed.create(old)
    installed.enforce(assign("region", "spec.containers[name: *].env[name: REGION].value", "north"),
                      assign_image("tag", assignTag=":2"), modify_set("tolerate", "spec.tolerations", [toleration]),
                      assign("debug", "spec.ephemeralContainers[name: *].tty", True,
                             applyTo=applying_to("v1", "Pod", operations=["UPDATE"])))
    spec = cluster.must("PATCH", path_of(old), {"metadata": {"labels": {"a": "b"}}})["spec"]
    assert "env" not in spec["containers"][0] and spec["containers"][0]["image"].endswith(":2")
    assert spec["tolerations"][-1] == toleration
    spec = cluster.must("PATCH", f"{path_of(old)}/ephemeralcontainers",
                        {"spec": {"ephemeralContainers": [{"name": "debug", "image": "a"}]}})["spec"]
    assert spec["ephemeralContainers"][0]["tty"] and "env" not in spec["containers"][0]
    cluster.must("DELETE", path_of(old))
    cluster.must("PATCH", path_of(old), {"metadata": {"finalizers": None}})
    wait_until(lambda: cluster.request("GET", path_of(old)).status == 404, "the Pod to go")


def test_a_manifest_that_lacks_a_mutated_field_can_be_put_again(installed):
    cluster, web = installed.cluster, deployment("again", {"app": "web"}, 0, NAMESPACE)
    on_workloads = {"applyTo": applying_to("apps/v1", "Deployment")}
    installed.enforce(assign("selector", "spec.selector.matchLabels.tier", "a", **on_workloads),
                      assign("labels", "spec.template.metadata.labels.tier", "a", **on_workloads))
    installed.create(web)
    assert cluster.must("PUT", path_of(web), web)["spec"]["selector"]["matchLabels"] == {"app": "web", "tier": "a"}
    cluster.must("DELETE", path_of(web))
