"""The last release, holding policies, is upgraded to this one under a prober. For `make test-upgrade`."""
import os
import shutil
import threading
from collections import Counter
from pathlib import Path
from typing import Any, Iterator

import pytest
import yaml

from control_plane import Cluster, Reply, require_programs
from helm_chart import CHART, helm
from installation import (CRDS, DEPLOY, NAMESPACE, REGISTRATION, SECRET, TEMPLATES, collection_of, manifest_documents,
                          path_of, point_service_at_loopback)
from nodes import PODS, Nodes
from support.documents import Document, config, expansion, kinds, sync_set, thing
from support.puppet import constraint, template
from support.webhook import wait_until

RELEASE = Path(os.environ["RELEASE_BUILD"]).resolve()
IMAGE = "registry.example.com/portcullis"
REPORTS = "/apis/wgpolicyk8s.io/v1alpha2/policyreports"
NODE_COUNT = 3  # As many as the webhook has replicas.


def read(*paths: Path) -> list[Document]:
    return [document for path in paths for document in manifest_documents(path.read_text())]


def ingress(name: str, host: str) -> Document:
    return thing("networking.k8s.io/v1", "Ingress", name, "shop", spec={"rules": [{"host": host}]})


HOME, GOOD, BAD = (read(RELEASE / f"tests/samples/{name}.yaml")[0] for name in ("namespace", "admitted", "denied"))
TEMPLATE_LIST = [template(), *read(*sorted(RELEASE.glob("templates/*.yaml")))]
GUARD = constraint("guard", match={"kinds": kinds("", "ConfigMap")})
CONSTRAINTS = [GUARD, *read(*sorted(RELEASE.glob("constraints/starter/*.yaml")))]
SETTINGS = [config(NAMESPACE, match=[{"excludedNamespaces": ["kube-public"], "processes": ["*"]}]),
            sync_set("services", "", "v1", "Service"), expansion()]
# Each request, and the constraint that must deny it.
PROBES = [(GOOD, None), (BAD, "baseline-privileged-containers"),
          (ingress("own", "own.example.com"), None), (ingress("thief", "shop.example.com"), "unique-ingress-host"),
          (thing("v1", "ConfigMap", labels={"guard": "violate"}), "guard"),
          (thing("v1", "ConfigMap", namespace="kube-public", labels={"guard": "violate"}), None)]


def fault_in(reply: Reply, denier: Any) -> str:
    if reply.ok:
        return f"wrongly admitted, against {denier}" if denier else ""
    return "" if reply.status == 403 and f"[{denier}]" in reply.message else f"{reply.status}: {reply.message}"


class Prober:
    """Sends each of PROBES over and over, all at once, for the length of a `with`. No answer may be wrong."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.faults: list[str] = []  # One for each answer; empty for a right one.
        self._done = threading.Event()
        self._threads = [threading.Thread(target=self._repeat, args=probe) for probe in PROBES]

    def _ask(self, subject: Document, denier: Any) -> str:
        return fault_in(self.cluster.request("POST", f"{collection_of(subject)}?dryRun=All", subject), denier)

    def _repeat(self, subject: Document, denier: Any) -> None:
        while not self._done.wait(0.05):
            self.faults.append(self._ask(subject, denier))

    def __enter__(self) -> "Prober":
        def all_are_right() -> bool:
            assert [fault for probe in PROBES if (fault := self._ask(*probe))] == []
            return True

        wait_until(all_are_right, "the release's verdicts")
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self._done.set()
        for thread in self._threads:
            thread.join()
        wrong = Counter(filter(None, self.faults))
        print(f"\n{len(self.faults)} requests, of which {sum(wrong.values())} got a wrong answer or none")
        assert not wrong and len(self.faults) > 100


@pytest.fixture
def nodes(webhook_binary: Path, tmp_path: Path) -> Iterator[Nodes]:
    require_programs()
    programs = {"old": RELEASE / "build/portcullis-webhook", "new": webhook_binary, "newer": webhook_binary}
    cluster = Cluster(tmp_path / "cluster")
    try:
        cluster.start_placing_pods()
        with Nodes(cluster, NODE_COUNT, programs, tmp_path) as running:
            yield running
    finally:
        cluster.stop()


def wait_for_rollout(nodes: Nodes, tag: str) -> None:
    def is_complete() -> bool:
        nodes.check()
        states = [(pod["spec"]["containers"][0]["image"], pod["status"].get("containerStatuses", [{}])[0].get("ready"))
                  for pod in nodes.cluster.get(PODS)["items"]]
        assert states == [(f"{IMAGE}:{tag}", True)] * (NODE_COUNT + 1)
        return True

    wait_until(is_complete, "the rollout", timeout=180, interval=0.5)


def wait_for_statuses(nodes: Nodes) -> None:
    """Until the present replicas, and no others, vouch for every constraint, and the present audit has reported."""
    [auditor] = (replica for name, replica in nodes.replicas.items() if "audit" in name)
    wait_until(lambda: auditor.logs(event_type="audit_finished"), "the audit", interval=0.5)

    def are_settled() -> bool:
        for each in CONSTRAINTS:
            status = nodes.cluster.get(path_of(each)).get("status", {})
            entries = {entry["id"]: entry.get("enforced") for entry in status.get("byPod", [])}
            assert entries == dict.fromkeys(nodes.replicas, True) and "totalViolations" in status, status
        return True

    wait_until(are_settled, "the statuses", interval=0.5)


def put_to_use(nodes: Nodes) -> None:
    """Gives the release violators to find, and then its policies."""
    cluster = nodes.cluster
    point_service_at_loopback(cluster)
    wait_for_rollout(nodes, "old")
    wait_until(lambda: cluster.request("POST", collection_of(HOME), HOME).ok, "the Service")
    cluster.apply([thing("v1", "ConfigMap", "stored", "shop", {"guard": "violate"}),
                   ingress("first", "shop.example.com"), ingress("second", "shop.example.com")])
    cluster.apply([*TEMPLATE_LIST, *SETTINGS])
    wait_until(lambda: all(each.get("status", {}).get("created") for each in cluster.get(TEMPLATES)["items"]), "CRDs")
    shutil.rmtree(cluster.folder / "cache")
    cluster.apply(CONSTRAINTS)
    wait_for_statuses(nodes)
    for name, count in (("guard", 1), ("unique-ingress-host", 2)):
        [path] = (path_of(each) for each in CONSTRAINTS if each["metadata"]["name"] == name)
        wait_until(lambda: cluster.get(path)["status"]["totalViolations"] == count, f"the violations of {name}")


def holdings(cluster: Cluster) -> dict[str, Any]:
    """All that an upgrade must keep."""
    held: dict[str, Any] = {}
    for path in (SECRET, *map(path_of, (*TEMPLATE_LIST, *CONSTRAINTS, *SETTINGS))):
        stored = cluster.get(path)
        status = stored.get("status", {})
        held[path] = [stored["metadata"]["uid"], stored["metadata"].get("generation"), stored.get("spec"),
                      stored.get("data"), *map(status.get, ("created", "totalViolations", "violations"))]
    for crd in cluster.get(CRDS)["items"]:
        held[crd["metadata"]["name"]] = crd["metadata"]["uid"]
    reports = cluster.request("GET", REPORTS)
    for report in reports.body["items"] if reports.ok else []:
        held["report in " + report["metadata"]["namespace"]] = [
            report["metadata"]["uid"], [(each["policy"], each["resources"], each["result"], each["message"])
                                        for each in report["results"]]]
    return held


def check_upgraded(nodes: Nodes, before: dict[str, Any]) -> None:
    wait_for_rollout(nodes, "new")
    wait_for_statuses(nodes)
    after = holdings(nodes.cluster)
    assert {key: after.get(key) for key in before} == before
    for shipped in read(*(CHART / "crds").iterdir()):
        stored = nodes.cluster.get(f"{CRDS}/{shipped['metadata']['name']}")
        assert stored["spec"]["versions"] == shipped["spec"]["versions"]
        assert shipped["metadata"]["annotations"].items() <= stored["metadata"]["annotations"].items()
    assert [line for replica in nodes.replicas.values() for line in replica.logs(level="error")] == []


def test_with_the_manifests(nodes: Nodes) -> None:
    def apply(folder: Path, tag: str) -> None:
        version = yaml.safe_load((folder / "chart/Chart.yaml").read_text())["appVersion"]
        nodes.cluster.apply((folder / "install.yaml").read_text().replace(f"{IMAGE}:{version}", f"{IMAGE}:{tag}"))

    apply(RELEASE / "webhook/deploy", "old")
    put_to_use(nodes)
    before = holdings(nodes.cluster)
    with Prober(nodes.cluster):
        apply(DEPLOY, "new")
        check_upgraded(nodes, before)
    # Pods have moved, under the prober, to a webhook of a sort that the release did not register.
    assert any("matchConditions" not in webhook and "pods" in str(webhook["rules"])
               for webhook in nodes.cluster.get(REGISTRATION)["webhooks"])


def test_with_helm_and_reports_on_the_network_of_as_many_nodes_as_replicas(nodes: Nodes) -> None:
    cluster = nodes.cluster

    def upgrade(tag: str, **values: Any) -> None:
        helm("upgrade", "portcullis", CHART, "--reuse-values", cluster=cluster,
             values={"image": {"tag": tag}, **values})

    cluster.kubectl("apply", "-f", RELEASE / "webhook/deploy/policy-reports.yaml")
    helm("install", "portcullis", RELEASE / "webhook/deploy/chart", "--create-namespace", cluster=cluster,
         values={"image": {"tag": "old"}, "webhook": {"hostNetwork": True}, "audit": {"policyReports": True}})
    put_to_use(nodes)
    # It now matches every kind, and so Portcullis's own objects and reports too.
    cluster.must("PATCH", path_of(GUARD), {"spec": {"match": None}})
    wait_until(lambda: len(holdings(cluster).get("report in shop", [0, []])[1]) == 3, "the report")
    before = holdings(cluster)
    with Prober(cluster):
        upgrade("new")
        check_upgraded(nodes, before)

        # The scheduler does hold Pods to their ports: with no old Pod stopped first, the new one has nowhere to go.
        upgrade("newer", webhook={"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}})
        wait_until(lambda: "didn't have free ports" in str(cluster.get(PODS)), "a Pod that cannot be placed")
        helm("upgrade", "portcullis", CHART, cluster=cluster,
             values={"image": {"tag": "newer"}, "webhook": {"hostNetwork": True}, "audit": {"policyReports": True}})
        wait_for_rollout(nodes, "newer")
        wait_for_statuses(nodes)
