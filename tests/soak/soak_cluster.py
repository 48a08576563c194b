"""Scale and silence in a cluster, for `make soak-cluster`. Each prints what it measured, and judges speed."""
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Iterator

import pytest

from cluster_policies import on_pods, violator, wait_for_denial
from control_plane import Cluster
from installation import REGISTRATION, Installation, Relay, collection_of, path_of
from support.documents import Document, custom_resource_definition, kinds, thing
from support.puppet import constraint, template
from support.webhook import wait_until

TENANTS, KINDS = 2000, 1100


@pytest.fixture
def installed(webhook_binary: Path, tmp_path: Path) -> Iterator[Installation]:
    """The cluster goes whole, since emptying it would take minutes."""
    cluster = Cluster(tmp_path / "cluster")
    try:
        installation = Installation(cluster, webhook_binary, tmp_path)
        try:
            yield installation
        finally:
            installation.stop_all()
            installation.service.close()
    finally:
        cluster.stop()


def stored_size(cluster: Cluster) -> int:
    return len(cluster.kubectl("get", "--raw", REGISTRATION).stdout.encode())


def seconds_until_denied(installed: Installation, policy: Document, subject: Document) -> float:
    start = time.monotonic()
    installed.create(policy)
    wait_for_denial(installed, subject, f"[{policy['metadata']['name']}] ordered")
    return time.monotonic() - start


@pytest.mark.parametrize("label_of", [lambda number: {"tenant": f"tenant-{number}"},
                                      lambda number: {f"tenant-{number}": "yes"}], ids=["one key", "a key each"])
def test_thousands_of_selectors_and_kinds(installed: Installation, label_of: Callable[[int], dict[str, str]]) -> None:
    cluster = installed.cluster
    installed.start()
    installed.create(template(), on_pods("first", namespaces=["none"]))
    groups = [f"group-{number % 100}.example.com" for number in range(KINDS)]
    documents = [
        *(custom_resource_definition(group, f"Kind{number}", f"kind{number}s") for number, group in enumerate(groups)),
        *(constraint(f"kind-{number}", match={"kinds": kinds(group, f"Kind{number}")})
          for number, group in enumerate(groups)),
        *(on_pods(f"tenant-{number}", namespaceSelector={"matchLabels": label_of(number)}, excludedNamespaces=["net"])
          for number in range(TENANTS))]
    largest = 0
    with ThreadPoolExecutor(4) as pool:
        for count, _ in enumerate(pool.map(installed.create, documents)):
            if count % 50 == 0:
                largest = max(largest, stored_size(cluster))

    def all_are_enforced() -> bool:
        items = cluster.get(collection_of(documents[-1]))["items"]
        return all(item.get("status", {}).get("byPod", [{}])[0].get("enforced") for item in items)

    wait_until(all_are_enforced, "every status", timeout=600, interval=5)
    last = TENANTS - 1
    cluster.create_namespace("last", label_of(last))
    cluster.create_namespace("net", label_of(last))
    cluster.create_namespace("newcomer", label_of(TENANTS))
    assert "ordered" in installed.try_create(violator(f"tenant-{last}", "last")).message
    assert "ordered" in installed.try_create(thing(f"{groups[7]}/v1", "Kind7", labels={"kind-7": "violate"})).message
    times = [
        seconds_until_denied(installed, on_pods("newcomer", namespaceSelector={"matchLabels": label_of(TENANTS)},
                                                excludedNamespaces=["net"]), violator("newcomer", "newcomer")),
        seconds_until_denied(installed, constraint("maps", match={"kinds": kinds("", "ConfigMap")}),
                             thing("v1", "ConfigMap", labels={"maps": "violate"}))]
    size = stored_size(cluster)
    print(f"\nregistration: {size} bytes, {largest} at most on the way; new constraints denied after "
          f"{times[0]:.2f} s and {times[1]:.2f} s")
    assert max(size, largest) < 256 << 10 and max(times) < 3

    installed.service.ports = []
    wait_for_denial(installed, violator("none", "last"), "failed calling webhook")
    lease = thing("coordination.k8s.io/v1", "Lease")
    for admitted in (violator("none", "net"), violator("none", "kube-system"), lease):
        assert installed.try_create(admitted).ok, admitted


def test_connections_that_go_silent_are_replaced(installed: Installation) -> None:
    link = Relay([installed.cluster.port])
    installed.enlist(installed.launch(link=link))
    installed.enforce(template(), on_pods("before"))
    link.silence()
    start = time.monotonic()
    maps = constraint("maps", match={"kinds": kinds("", "ConfigMap")})
    installed.create(maps)
    wait_until(lambda: "'enforced': True" in str(installed.cluster.get(path_of(maps))), "the status", timeout=120)
    seconds = time.monotonic() - start
    print(f"\na new constraint was enforced {seconds:.1f} s after every connection went silent")
    assert "[maps]" in installed.try_create(thing("v1", "ConfigMap", labels={"maps": "violate"})).message
    assert seconds < 60
    installed.stop_all()
    link.close()
