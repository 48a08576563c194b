"""Which webhook the API server calls for which request, and so what is refused while Portcullis is down."""
import re
import uuid
from contextlib import contextmanager

import pytest

from cluster_policies import deployment, on_pods, service_down, violator, wait_for_denial
from installation import NAMESPACE, Installation, path_of
from support.documents import config, kinds, thing
from support.puppet import constraint, pod, template
from support.webhook import wait_until

CLOSED, OPEN, UNCALLED = "Fail", "Ignore", "not called"
NAMESPACES = {"lane-a": {"tier": "gold", "team": "a"}, "lane-b": {"tier": "gold"}, "lane-c": {"team": "a"},
              "lane-d": {}, "lane-e": {f"flag-{number}": "on" for number in (1, 6)}, "lane-f": {"flag-6": "on"}}


@pytest.fixture(scope="module")
def running(cluster, webhook_binary, tmp_path_factory):
    for name, labels in NAMESPACES.items():
        cluster.create_namespace(name, labels)
    with Installation(cluster, webhook_binary, tmp_path_factory.mktemp("lanes")) as installation:
        installation.start()
        installation.create(template())
        yield installation


@pytest.fixture
def installed(running):
    yield running
    running.delete_constraints()
    running.cluster.request("DELETE", path_of(config(NAMESPACE)))


def register(installed, *policies):
    """Returns once the API server uses a registration that has all of them: one watch keeps their order."""
    name = f"marker-{uuid.uuid4().hex[:8]}"
    installed.create(*policies, constraint(name, match={"kinds": kinds("", "PodTemplate"),
                                                        "labelSelector": {"matchLabels": {name: "violate"}}}))
    marked = thing("v1", "PodTemplate", namespace="lane-d", labels={name: "violate"}, template={"spec": pod()["spec"]})
    wait_until(lambda: name in str(installed.webhooks()), "the registration")
    wait_for_denial(installed, marked, name)
    with_service_down(installed, lambda: wait_for_denial(installed, marked, "failed calling webhook"))


def with_service_down(installed, action):
    with service_down(installed):
        return action()


@contextmanager
def refusing_writes(installed):
    """No webhook or policy is shown a registration, so only RBAC can refuse one."""
    role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/portcullis"
    rules = installed.cluster.get(role)["rules"]
    installed.cluster.must("PATCH", role, {"rules": [
        {**rule, "verbs": ["get", "list", "watch"]} if "validatingwebhookconfigurations" in rule["resources"] else rule
        for rule in rules]})
    try:
        yield
    finally:
        installed.cluster.must("PATCH", role, {"rules": rules})


def lanes_of(installed, requests):
    """Each request is a document to create, or a function that makes a dry run. All of them pass review."""
    replica = next(iter(installed.replicas.values()))

    def send(request):
        return request() if callable(request) else installed.try_create(request)

    def count_calls(request):
        before = replica.metric("gatekeeper_validation_request_count_total", admission_dryrun="true")
        reply = send(request)
        assert reply.ok, reply
        return replica.metric("gatekeeper_validation_request_count_total", admission_dryrun="true") - before

    calls = {name: count_calls(request) for name, request in requests.items()}
    while_down = with_service_down(installed, lambda: {name: send(request) for name, request in requests.items()})
    assert all(reply.ok or "failed calling webhook" in reply.message for reply in while_down.values()), while_down
    return {name: UNCALLED if not calls[name] else
            (OPEN if while_down[name].ok else CLOSED) + (" twice" if calls[name] > 1 else "") for name in requests}


def expect_lanes(installed, rows):
    assert lanes_of(installed, {name: request for name, (request, _) in rows.items()}) == {
        name: lane for name, (_, lane) in rows.items()}


def pod_in(namespace, **labels):
    return pod(labels, namespace=namespace)


def lease(namespace="default"):
    return thing("coordination.k8s.io/v1", "Lease", namespace=namespace)


def test_the_closed_lane_takes_only_what_its_constraints_can_match(installed):
    installed.create(config(NAMESPACE, match=[{"excludedNamespaces": ["*-c"], "processes": ["webhook"]}]))
    register(installed,
             on_pods("pods", namespaces=["lane-*", "*system*"], excludedNamespaces=["lane-b"]),
             on_pods("labelled", labelSelector={"matchLabels": {"strict": "yes"}, "matchExpressions": [
                 {"key": "waived", "operator": "DoesNotExist"}]}),
             constraint("maps", policy="Ignore", match={"kinds": kinds("", "ConfigMap")}),
             constraint("accounts", "warn", match={"kinds": kinds("", "ServiceAccount")}),
             constraint("any-group", match={"kinds": kinds("*", "Role")}),
             constraint("cluster-wide", match={"kinds": kinds("rbac.authorization.k8s.io", "ClusterRole"),
                                               "namespaces": ["lane-a"]}))
    wait_until(lambda: 'endsWith("-c")' in str(installed.webhooks()).replace("\\", ""), "the Config")
    stored = pod({"strict": "yes"}, name="stored", namespace="default")
    installed.create(stored)
    expect_lanes(installed, {
        "a matched namespace": (pod_in("lane-a"), CLOSED),
        "an excluded namespace": (pod_in("lane-b"), OPEN),
        "a namespace that the Config excludes": (pod_in("lane-c", strict="yes"), OPEN),
        "an unmatched namespace": (pod_in("default"), OPEN),
        "kube-system, though matched": (pod_in("kube-system"), OPEN),
        "a selected label": (pod_in("default", strict="yes"), CLOSED),
        "a label that deselects": (pod_in("default", strict="yes", waived=""), OPEN),
        "removing a selected label": (lambda: installed.cluster.request(
            "PATCH", f"{path_of(stored)}?dryRun=All", {"metadata": {"labels": None}}), CLOSED),
        "a status": (lambda: installed.cluster.request(
            "PATCH", f"{path_of(stored)}/status?dryRun=All", {"status": {"message": "x"}}), UNCALLED),
        "a deletion": (lambda: installed.cluster.request("DELETE", f"{path_of(stored)}?dryRun=All"), UNCALLED),
        "deny under Ignore": (thing("v1", "ConfigMap"), OPEN),
        "warn": (thing("v1", "ServiceAccount"), OPEN),
        "a kind in any group": (thing("rbac.authorization.k8s.io/v1", "Role"), CLOSED),
        "cluster scope passes `namespaces`": (thing("rbac.authorization.k8s.io/v1", "ClusterRole", "a", None), CLOSED),
        "a kind that nothing matches": (thing("v1", "Secret"), UNCALLED),
        "our own namespace": (thing("v1", "ConfigMap", namespace=NAMESPACE), UNCALLED),
    })
    installed.cluster.must("DELETE", path_of(stored))


def test_pods_and_their_like_meet_no_condition(installed):
    """An API server takes longer over a webhook's conditions than we do over the review."""
    installed.create(config(NAMESPACE, match=[{"excludedNamespaces": ["lane-e"], "processes": ["webhook"]}]))
    workloads = kinds("", "Pod", "Namespace", "Service") + kinds("rbac.authorization.k8s.io", "Role")
    register(installed,
             constraint("broad", match={"kinds": workloads, "excludedNamespaces": ["lane-a", "lane-b", "lane-c"]}),
             on_pods("gold", namespaces=["lane-a", "lane-c"], namespaceSelector={"matchLabels": {"tier": "gold"}}),
             on_pods("adds-nothing", namespaces=["lane-d"], labelSelector={"matchLabels": {"strict": "yes"}}),
             constraint("maps", match={"kinds": kinds("", "ConfigMap"), "namespaces": ["lane-f"]}),
             constraint("accounts", "warn", match={"kinds": kinds("", "ServiceAccount")}))
    wait_until(lambda: "lane-e" in str(installed.webhooks()), "the Config")
    with_pods = [each for each in installed.webhooks().values() if "'pods'" in str(each["rules"])]
    assert len(with_pods) > 2 and not any("matchConditions" in each for each in with_pods)
    stored = pod(name="stored", namespace="default")
    installed.create(stored)
    closed = ("default", "lane-a", "lane-d", "lane-f")
    expect_lanes(installed, {
        **{f"a Pod in {name}": (pod_in(name), CLOSED if name in closed else OPEN)
           for name in (*NAMESPACES, "default", "kube-system", "kube-node-lease")},
        "our own namespace": (thing("v1", "ServiceAccount", namespace=NAMESPACE), UNCALLED),
        "an ephemeral container": (lambda: installed.cluster.request(
            "PATCH", f"{path_of(stored)}/ephemeralcontainers?dryRun=All",
            {"spec": {"ephemeralContainers": [{"name": "probe", "image": "example.com/probe"}]}}), CLOSED),
        "a deletion": (lambda: installed.cluster.request("DELETE", f"{path_of(stored)}?dryRun=All"), UNCALLED),
        "a workload": (deployment("web", {"app": "web"}), OPEN),
        "a new Namespace": (thing("v1", "Namespace", "new", None), CLOSED),
        "an excluded Namespace": (lambda: installed.cluster.request(
            "PATCH", "/api/v1/namespaces/lane-b?dryRun=All", {"metadata": {"labels": {"a": "b"}}}), OPEN),
        "a kind with lines of its own": (thing("v1", "ConfigMap", namespace="lane-f"), CLOSED),
        "the same, outside them": (thing("v1", "ConfigMap"), OPEN),
        "warn": (thing("v1", "ServiceAccount"), OPEN),
        "a kind that an API server writes": (thing("rbac.authorization.k8s.io/v1", "Role"), CLOSED),
    })
    as_api_server = ("create", "role", "default", "--verb=get", "--resource=pods", "--dry-run=server",
                     "--namespace=default", "--as=system:apiserver", "--as-group=system:masters")
    assert with_service_down(installed, lambda: installed.cluster.kubectl(*as_api_server, check=False)).stderr == ""
    installed.cluster.must("DELETE", path_of(stored))


def test_patterns_are_exact_for_the_namespaces_that_are_listed_and_for_newer_ones(installed):
    register(installed, constraint("patterned", match={"kinds": kinds("", "Pod", "Namespace"),
                                                       "namespaces": ["lane-*"], "excludedNamespaces": ["*b"]}),
             on_pods("nowhere-yet", namespaces=["later-*"]))

    def wait_until_direct(namespace):
        def is_direct():
            name = re.search('failed calling webhook "(.*?)"', installed.try_create(pod_in(namespace)).message)
            assert name and "matchConditions" not in installed.webhooks().get(name[1], ["matchConditions"]), name
            return True

        with_service_down(installed, lambda: wait_until(is_direct, f"a webhook that lists {namespace}"))

    wait_until_direct("lane-f")
    listed = {f"a Pod in {name}": (pod_in(name), CLOSED if name in ("lane-a", "lane-f") else OPEN)
              for name in ("lane-a", "lane-b", "lane-f", "default", "kube-system")}
    newer = {"lane-g": CLOSED, "lane-gb": OPEN, "later-a": CLOSED, "unmatched": OPEN}
    in_newer = {f"a Pod in {name}": (pod_in(name), lane) for name, lane in newer.items()}

    # The registration cannot be written, so it stays as it was before those existed.
    with refusing_writes(installed):
        for name in newer:
            installed.cluster.create_namespace(name)
        expect_lanes(installed, {**listed, **in_newer,
                                 "a Namespace that fits": (thing("v1", "Namespace", "lane-z", None), CLOSED),
                                 "one that does not": (thing("v1", "Namespace", "lane-zb", None), OPEN)})
        assert "lane-g" not in str(installed.webhooks())
    wait_until_direct("lane-g")
    expect_lanes(installed, {**listed, **in_newer})


def test_a_wildcard_leaves_the_cluster_able_to_recover(installed):
    register(installed, constraint("everything"),
             constraint("nodes", match={"kinds": kinds("storage.k8s.io", "CSINode")}))
    review = thing("authorization.k8s.io/v1", "SubjectAccessReview", "", None,
                   spec={"user": "a", "resourceAttributes": {"verb": "get"}})
    expect_lanes(installed, {
        "any kind": (thing("v1", "Secret"), CLOSED),
        "a Namespace": (thing("v1", "Namespace", "new", None), CLOSED),
        "kube-node-lease": (thing("v1", "Secret", namespace="kube-node-lease"), OPEN),
        "a Lease": (lease(), OPEN),
        "an Event": (thing("v1", "Event", involvedObject={"namespace": "default"}), OPEN),
        "a Node": (thing("v1", "Node", namespace=None), OPEN),
        "a vital kind that a constraint names": (
            thing("storage.k8s.io/v1", "CSINode", namespace=None, spec={"drivers": []}), CLOSED),
        "a constraint": (constraint("another"), OPEN),
    })
    assert with_service_down(installed, lambda: installed.try_create(review)).ok
    as_api_server = ("create", "clusterrole", "default", "--verb=get", "--resource=pods", "--dry-run=server",
                     "--as=system:apiserver", "--as-group=system:masters")
    assert with_service_down(installed, lambda: installed.cluster.kubectl(*as_api_server, check=False)).stderr == ""


def test_namespace_selectors_never_cause_a_second_call(installed):
    both = kinds("", "ConfigMap", "Namespace") + kinds("rbac.authorization.k8s.io", "ClusterRole")
    register(installed, on_pods("gold", namespaceSelector={"matchLabels": {"tier": "gold"}}),
             constraint("team", match={"kinds": both, "namespaceSelector": {"matchExpressions": [
                 {"key": "team", "operator": "In", "values": ["a"]}, {"key": "tier", "operator": "DoesNotExist"}]}}))
    expect_lanes(installed, {
        **{f"a Pod in {name}": (pod_in(name), CLOSED if name in ("lane-a", "lane-b") else OPEN) for name in NAMESPACES},
        **{f"a ConfigMap in {name}": (thing("v1", "ConfigMap", namespace=name), CLOSED if name == "lane-c" else OPEN)
           for name in NAMESPACES},
        "cluster scope": (thing("rbac.authorization.k8s.io/v1", "ClusterRole", namespace=None), CLOSED),
        "a selected Namespace": (thing("v1", "Namespace", "new", None, {"team": "a"}), CLOSED),
        "another Namespace": (thing("v1", "Namespace", "new", None, {"tier": "gold"}), OPEN),
        "a Namespace that is leaving the selection": (lambda: installed.cluster.request(
            "PATCH", "/api/v1/namespaces/lane-c?dryRun=All", {"metadata": {"labels": {"team": None}}}), CLOSED),
    })


def test_more_selectors_than_regions_still_fail_closed_exactly(installed):
    register(installed, *(on_pods(f"flag-{number}", namespaceSelector={"matchLabels": {f"flag-{number}": "on"}})
                          for number in range(1, 7)))
    expect_lanes(installed, {
        "no selector": (pod_in("lane-d"), OPEN),
        "one of the first and one of the rest": (pod_in("lane-e"), f"{CLOSED} twice"),
        "one of the rest": (pod_in("lane-f"), f"{CLOSED} twice"),
    })


def test_with_the_webhook_killed(installed):
    cluster, closed = installed.cluster, on_pods("closed", excludedNamespaces=["lane-b"])
    register(installed, closed, constraint("open", policy="Ignore", match={"kinds": kinds("", "ConfigMap")}))
    installed.stop(next(iter(installed.replicas.values())), kill=True)

    assert 'failed calling webhook "validation.gatekeeper.sh"' in installed.try_create(pod_in("default")).message
    for admitted in (thing("v1", "ConfigMap", labels={"open": "violate"}), violator("closed", "kube-system"),
                     violator("closed", "lane-b"), lease()):
        assert installed.try_create(admitted).ok, admitted
    labelled = thing("v1", "Namespace", "sly", None, {"admission.gatekeeper.sh/ignore": "yes"})
    assert "check-ignore-label" in installed.try_create(labelled).message
    cluster.kubectl("patch", "puppet", "closed", "--type=merge", "-p", '{"spec": {"enforcementAction": "dryrun"}}')

    installed.start()
    wait_until(lambda: installed.try_create(violator("closed")).ok, "the edit to take effect")
