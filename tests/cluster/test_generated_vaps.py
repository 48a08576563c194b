"""ValidatingAdmissionPolicies that are generated from templates: when, what they deny, and when they go."""
import itertools
import time
from datetime import datetime

import pytest

from cluster_policies import deployment, wait_for_admission, wait_for_denial, wait_for_entry
from installation import CRDS, NAMESPACE, OTHER_POLICIES, Installation, path_of
from support.cel_documents import BINDINGS, VAPS, binding, cel_template, named, scoped
from support.documents import config, constraint_of, custom_resource_definition, kinds, thing
from support.webhook import wait_until

NOT_BAD = {"expression": "!('bad' in object.metadata.?labels.orValue({}))",
           "messageExpression": "'it is ' + variables.params.word"}
SCHEMA = {"type": "object", "properties": {"word": {"type": "string", "default": "bad"}}}
CAPPED = cel_template("Capped", "object.spec.replicas >= 2 && object.spec.replicas <= 3")
TEMPLATES = [cel_template("Labelled", NOT_BAD, schema=SCHEMA), cel_template("Twin", NOT_BAD, schema=SCHEMA), CAPPED]
CONFIG_MAPS = {"kinds": kinds("", "ConfigMap")}
BY_VAP = "ValidatingAdmissionPolicy 'gatekeeper-"


def bad(kind="ConfigMap", name="thing", namespace="default", api_version="v1", **labels):
    return thing(api_version, kind, name, namespace, {"bad": "yes", **labels})


def generated(cluster, collection):
    return sorted(item["metadata"]["name"] for item in cluster.get(collection)["items"]
                  if item["metadata"]["name"].startswith("gatekeeper-"))


def wait_for_state(installed, document, state, message=""):
    def says_so():
        [status] = installed.status(document)["byPod"][0]["enforcementPointsStatus"]
        assert status["state"] == state and message in status.get("message", ""), status
        return status

    return wait_until(says_so, f"the state {state}")


def bind(installed, *constraints):
    installed.create(*constraints)
    for each in constraints:
        wait_for_state(installed, each, "generated")


@pytest.fixture(scope="module")
def running(cluster, webhook_binary, tmp_path_factory):
    for name, labels in (("team-a", {"tier": "gold"}), ("team-b", {}), ("lab-1", {}),
                         ("overlooked", {"admission.gatekeeper.sh/ignore": "yes"})):
        cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
    with Installation(cluster, webhook_binary, tmp_path_factory.mktemp("generated")) as installation:
        installation.start("--default-wait-for-vapb-generation=31")
        installation.create(*TEMPLATES)
        yield installation


@pytest.fixture
def installed(running):
    yield running
    running.delete_constraints()
    for item in running.cluster.get(OTHER_POLICIES[0])["items"]:
        running.cluster.must("DELETE", path_of(item))
    wait_until(lambda: not generated(running.cluster, BINDINGS) + generated(running.cluster, VAPS), "the pairs to go")
    wait_for_admission(running, bad())


def test_a_pair_is_made_only_when_asked_and_not_before_the_server_knows_the_kind(installed):
    cluster = installed.cluster
    unasked = constraint_of("Twin", "unasked", match={"kinds": kinds("", "Secret")})
    asked = constraint_of("Labelled", "asked", match=CONFIG_MAPS, **scoped(deny=["vap"], warn=["vap"], dryrun=["vap"]))
    installed.enforce(unasked)
    assert "it is bad" in installed.try_create(bad("Secret")).message and generated(cluster, VAPS) == []

    installed.create(asked)
    wait_for_state(installed, asked, "waiting")
    wait_for_entry(installed, asked, enforced=False, error="has not been generated")
    assert wait_for_state(installed, asked, "generated") == {
        "enforcementPoint": "vap.k8s.io", "state": "generated", "observedGeneration": 1}
    wait_for_entry(installed, asked, enforced=True)
    assert installed.status(TEMPLATES[0])["byPod"][0]["vapGenerationStatus"]["state"] == "generated"
    assert (generated(cluster, VAPS), generated(cluster, BINDINGS)) == (["gatekeeper-labelled"], ["gatekeeper-asked"])
    wait_for_denial(installed, bad(), "'gatekeeper-labelled' with binding 'gatekeeper-asked' denied request: it is bad")

    made, crd = cluster.get(f"{BINDINGS}/gatekeeper-asked"), cluster.get(f"{CRDS}/labelled.constraints.gatekeeper.sh")
    born = [datetime.fromisoformat(each["metadata"]["creationTimestamp"]) for each in (crd, made)]
    assert (born[1] - born[0]).total_seconds() >= 31
    assert made["spec"]["validationActions"] == ["Deny", "Audit"]
    assert made["metadata"]["ownerReferences"][0]["uid"] == cluster.get(path_of(asked))["metadata"]["uid"]

    writes = len(installed.writes())
    time.sleep(2)
    assert [each for each in installed.writes()[writes:] if each.startswith("validatingadmission")] == []


MATCHES = {
    "all": {},
    "kinds": {"kinds": [*kinds("*", "Secret"), *kinds("rbac.authorization.k8s.io", "*")]},
    "cluster": {"scope": "Cluster"},
    "namespaced": {"scope": "Namespaced"},
    "prefix": {"namespaces": ["team-*"]},
    "suffix": {"namespaces": ["*-b", "default"]},
    "excluded": {"excludedNamespaces": ["*eam*"]},
    "name": {"name": "thi*"},
    "labels": {"labelSelector": {"matchLabels": {"pick": "me"}}},
    "tier": {"namespaceSelector": {"matchExpressions": [{"key": "tier", "operator": "Exists"}]}},
    "original": {"source": "Original"},
}


def test_it_matches_what_the_webhook_does(installed):
    """Both warn, so that one request shows every constraint's verdict from each."""
    installed.enforce(config(NAMESPACE, match=[{"processes": ["webhook"], "excludedNamespaces": ["lab-*"]}]))
    constraints = [constraint_of("Labelled", name, match=match, **scoped(warn=["validation", "vap"]))
                   for name, match in MATCHES.items()]
    bind(installed, *constraints)
    objects = [bad(kind, name, namespace, **labels) for kind, name, namespace, labels in itertools.product(
        ("ConfigMap", "Secret"), ("thing", "other"), ("default", "team-a", "team-b", "lab-1", "overlooked", NAMESPACE),
        ({}, {"pick": "me"}))]
    objects += [bad("Namespace", name, None, **labels) for name in ("team-c", "thin-b", "lab-2")
                for labels in ({}, {"tier": "gold"})]
    objects += [bad("ClusterRole", "thing", None, "rbac.authorization.k8s.io/v1")]

    def agree():
        seen = set()
        for each in objects:
            warnings = " ".join(installed.try_create(each).warnings)
            by_webhook = {name for name in MATCHES if f"[{name}]" in warnings}
            assert {name for name in MATCHES if f"binding 'gatekeeper-{name}'" in warnings} == by_webhook, each
            seen |= by_webhook
        return seen == set(MATCHES)

    wait_until(agree, "the two to agree")


def test_an_update_that_only_winds_down_is_admitted(installed):
    cluster = installed.cluster
    held = deployment("held", {"bad": "yes"}, 5)
    held["metadata"]["finalizers"] = ["example.com/hold"]
    installed.create(held)
    on_deployments = {"kinds": kinds("apps", "Deployment")}

    def patch(change):
        return cluster.request("PATCH", f"{path_of(held)}?dryRun=All", change)

    bind(installed, constraint_of("Labelled", "held", match=on_deployments, **scoped(deny=["vap"])))
    wait_until(lambda: BY_VAP in patch({"spec": {"replicas": 6}}).message, "the binding")
    for change in ({"metadata": {"finalizers": None}}, {"spec": {"replicas": 0}}):
        assert patch(change).ok
    for change in ({"spec": {"replicas": 1, "paused": True}}, {"metadata": {"annotations": {"a": "b"}}},
                   {"metadata": {"finalizers": ["example.com/other"]}}):
        assert BY_VAP in patch(change).message

    # With no webhook behind it, a policy about the very field has its say.
    bind(installed, constraint_of("Capped", "capped", match=on_deployments, **scoped(deny=["vap"])))
    wait_until(lambda: "gatekeeper-capped" in patch({"spec": {"replicas": 1}}).message, "the binding")
    cluster.must("PATCH", path_of(held), {"metadata": {"finalizers": None}})
    cluster.must("DELETE", path_of(held))


def test_it_follows_its_source_and_is_put_back(installed):
    cluster = installed.cluster
    first, second = (constraint_of(kind, "same", match={"kinds": kinds("", resource)}, **scoped(deny=["vap"]))
                     for kind, resource in (("Labelled", "ConfigMap"), ("Twin", "Secret")))
    bind(installed, first)
    bind(installed, second)
    assert generated(cluster, BINDINGS) == ["gatekeeper-same", "gatekeeper-twin-same"]
    wait_for_denial(installed, bad("Secret"), "gatekeeper-twin-same")

    cluster.must("PATCH", path_of(first), {"spec": {"match": {"kinds": kinds("", "ServiceAccount")},
                                                    "parameters": {"word": "worse"}}})
    wait_for_denial(installed, bad("ServiceAccount"), "it is worse")
    cluster.must("PATCH", f"{VAPS}/gatekeeper-labelled", {"metadata": {"labels": {"theirs": "kept"}},
                                                          "spec": {"validations": [{"expression": "true"}]}})
    cluster.must("DELETE", f"{BINDINGS}/gatekeeper-same")
    wait_until(lambda: cluster.get(f"{VAPS}/gatekeeper-labelled")["spec"]["validations"] == [NOT_BAD], "the policy")
    wait_until(lambda: cluster.get(f"{BINDINGS}/gatekeeper-same"), "the binding")
    assert cluster.get(f"{VAPS}/gatekeeper-labelled")["metadata"]["labels"]["theirs"] == "kept"

    cluster.must("PATCH", path_of(second), {"spec": scoped(deny=["audit"])})
    wait_until(lambda: generated(cluster, BINDINGS) + generated(cluster, VAPS) == [
        "gatekeeper-same", "gatekeeper-labelled"], "the second pair to go")


def test_what_cannot_be_generated_says_why(installed):
    cluster = installed.cluster
    theirs = binding("nothing", name="gatekeeper-taken"), binding("nothing", name="gatekeeper-labelled-taken")
    cluster.apply(list(theirs))
    refused = cel_template("Refused", "false", matchCondition=named(uses="variables.anyObject != null"))
    only_vap = scoped(deny=["vap"])
    cases = [(constraint_of("Labelled", "taken", **only_vap), "exists, and is not generated from this"),
             (constraint_of("Labelled", "expanded", match={"source": "Generated"}, **only_vap), "expands nothing"),
             (constraint_of("Labelled", "lenient", {"portcullis/allow-existing-violations": "true"}, **only_vap),
              "only the webhook can tell"),
             (constraint_of("Refused", "refused", **only_vap), "undeclared reference to 'variables'")]
    installed.create(refused, *(each for each, _ in cases))
    for each, cause in cases:
        wait_for_state(installed, each, "error", cause)
        assert not installed.status(each)["byPod"][0]["enforced"]
    [error] = installed.status(refused)["byPod"][0]["errors"]
    assert error["code"] == "create_error" and error["message"].startswith("Could not create VAP object: ")
    assert installed.replicas["webhook-1"].metric("portcullis_writes_failing", resource="vap") == 3
    installed.delete_constraints()
    wait_until(lambda: not generated(cluster, VAPS), "the policies to go")
    cluster.kubectl("delete", "-f", "-", input=list(theirs))


def test_it_outlives_the_webhook_and_never_blocks_recovery(installed):
    cluster = installed.cluster
    installed.stop_all()
    installed.start("--default-create-vap-for-templates", "--default-create-vap-binding-for-constraints")
    bind(installed, constraint_of("Labelled", "everything", {"portcullis/failure-policy": "Ignore"}))
    assert {"gatekeeper-capped", "gatekeeper-twin"} < set(generated(cluster, VAPS))
    installed.stop_all()
    wait_for_denial(installed, bad(), BY_VAP)

    # A policy whose paramKind is not served denies all that it matches.
    cluster.must("PATCH", f"{VAPS}/gatekeeper-labelled", {"spec": {"paramKind": {"kind": "Absent"}}})
    wait_for_denial(installed, thing("v1", "ConfigMap"), "failed to find resource referenced by paramKind")
    for needed in (thing("v1", "ConfigMap", namespace="kube-system"), thing("v1", "Secret", namespace=NAMESPACE),
                   thing("coordination.k8s.io/v1", "Lease"), thing("v1", "Node", namespace=None),
                   custom_resource_definition("example.com", "Widget", "widgets"), constraint_of("Twin", "fix")):
        assert installed.try_create(needed).ok, needed
    for own in ("/apis/rbac.authorization.k8s.io/v1/clusterroles/portcullis", path_of(TEMPLATES[0])):
        assert cluster.request("PATCH", f"{own}?dryRun=All", {"metadata": {"labels": {"a": "b"}}}).ok
    installed.start(has_pod=False)
