"""Seeded faults in a cluster, for `make soak-cluster`, while a prober holds every `enforced: true` to its word."""
import os
import random
import signal
import threading
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Callable, Optional

from cluster_policies import refusing
from control_plane import Cluster
from installation import NAMESPACE, REGISTRATION, Installation, Relay, collection_of, path_of
from support.documents import Document, kinds, thing
from support.puppet import constraint, pod, template
from support.webhook import Webhook, wait_until

SEED = int(os.environ.get("SEED") or 1)
MINUTES = float(os.environ.get("MINUTES") or 10)
REPLICAS, SLOTS = 3, 6
CONSTRAINTS = collection_of(constraint("any"))
KINDS: dict[str, Document] = {"Pod": {"spec": pod()["spec"]}, "ConfigMap": {}, "Secret": {}, "ServiceAccount": {},
                              "PodTemplate": {"template": {"spec": pod()["spec"]}}}
HOMES = ("gold", "silver", "bronze")


def draw_constraint(chance: random.Random, name: str) -> Document:
    """Its annotation says what violates it."""
    kind, home = chance.choice(list(KINDS)), chance.choice(HOMES)
    narrowings: list[Document] = [{}, {"namespaces": [home]}, {"namespaceSelector": {"matchLabels": {"tier": home}}},
                                  {"labelSelector": {"matchLabels": {name: "violate"}}}]
    narrowing = chance.choice(narrowings)
    drawn = constraint(name, chance.choice(["deny", "deny", "deny", "warn"]),
                       match={"kinds": kinds("", kind), **narrowing})
    drawn["metadata"]["annotations"]["violator"] = f"{kind} {home}"
    return drawn


def violator_of(stored: Document) -> Document:
    kind, home = stored["metadata"]["annotations"]["violator"].split()
    return thing("v1", kind, namespace=home, labels={stored["metadata"]["name"]: "violate"}, **KINDS[kind])


def version_of(stored: Any) -> Optional[tuple[str, int]]:
    metadata = stored.get("metadata", {}) if isinstance(stored, dict) else {}
    return (metadata["uid"], metadata["generation"]) if "uid" in metadata else None


def claims(stored: Document) -> list[bool]:
    """What each replica says of this generation."""
    return [entry["enforced"] for entry in stored.get("status", {}).get("byPod", [])
            if entry["observedGeneration"] == stored["metadata"]["generation"]]


class Prober(threading.Thread):
    """Takes any one replica's word for it. An admission counts unless the constraint has been edited since."""

    def __init__(self, installed: Installation, name: str) -> None:
        super().__init__(name=name)
        self.installed = installed
        self.answers: Counter[str] = Counter()
        self.breaches: list[Document] = []
        self.denial_times: list[float] = []
        self.done = threading.Event()

    def read(self) -> Any:
        while True:
            reply = self.installed.cluster.request("GET", f"{CONSTRAINTS}/{self.name}")
            if reply.ok or (reply.status == 404 and self.name in reply.message):
                return reply.body
            time.sleep(0.2)

    def run(self) -> None:
        while not self.done.wait(0.02):
            stored = self.read()
            if not version_of(stored) or stored["spec"]["enforcementAction"] != "deny" or not any(claims(stored)):
                continue
            reply = self.installed.try_create(violator_of(stored))
            if reply.ok and version_of(self.read()) == version_of(stored):
                self.breaches.append({"at": time.strftime("%T"), "constraint": stored})
            if "ordered" in reply.message:
                self.denial_times.append(time.monotonic())
            self.answers["edited meanwhile" if reply.ok else "denied" if "ordered" in reply.message else
                         "refused" if "failed calling" in reply.message else "no API server"] += 1


class Chaos:
    """Each fault leaves what will undo it in `repairs`."""

    def __init__(self, installed: Installation) -> None:
        self.installed, self.cluster = installed, installed.cluster
        self.chance = random.Random(SEED)
        self.links: dict[str, Relay] = {}
        self.stopped: set[str] = set()
        self.refusals: set[str] = set()
        self.repairs: list[tuple[float, Callable[[], object]]] = []
        self.counts: Counter[str] = Counter()

    def add_replica(self) -> None:
        link = Relay([self.cluster.port])
        self.links[self.installed.name_of(self.installed.launch(link=link))] = link

    def is_ready(self, name: str, replica: Webhook) -> bool:
        assert replica.process.poll() is None, replica.log_text()[-2000:]
        return name not in self.stopped and bool(replica.logs(listener="health")) and replica.get("/readyz")[0] == 200

    def tend(self) -> None:
        """A replica joins the Service when it is ready. One that is stopped stays in it."""
        for name, replica in self.installed.replicas.items():
            if self.is_ready(name, replica) and replica.port() not in self.installed.service.ports:
                self.installed.service.ports = [*self.installed.service.ports, replica.port()]
        for repair in [each for each in self.repairs if each[0] <= time.monotonic()]:
            self.repairs.remove(repair)
            repair[1]()

    def later(self, repair: Callable[[], object]) -> None:
        self.repairs.append((time.monotonic() + self.chance.uniform(2, 25), repair))

    def pick(self) -> str:
        return self.chance.choice(sorted(self.installed.replicas))

    def kill(self) -> None:
        name = self.pick()
        self.installed.stop(self.installed.replicas[name], kill=True)
        self.links.pop(name).close()
        self.add_replica()

    def freeze(self) -> None:
        name = self.pick()
        process = self.installed.replicas[name].process

        def thaw() -> None:
            process.send_signal(signal.SIGCONT)
            self.stopped.discard(name)

        if name not in self.stopped:
            self.stopped.add(name)
            process.send_signal(signal.SIGSTOP)
            self.later(thaw)

    def cut_off(self) -> None:
        link = self.links[self.pick()]
        link.ports = []
        self.later(lambda: setattr(link, "ports", [self.cluster.port]))

    def silence(self) -> None:
        self.links[self.pick()].silence()

    def bounce(self) -> None:
        self.cluster.bounce()

    def refuse(self) -> None:
        group, resource, sample = self.chance.choice([
            ("admissionregistration.k8s.io", "validatingwebhookconfigurations", REGISTRATION),
            ("constraints.gatekeeper.sh", "*/status", f"{CONSTRAINTS}/steady/status"),
            ("coordination.k8s.io", "leases",
             f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/portcullis-webhook")])
        if resource not in self.refusals:
            stack = ExitStack()
            self.refusals.add(resource)
            stack.callback(self.refusals.discard, resource)
            stack.enter_context(refusing(self.cluster, group, resource, sample))
            self.later(stack.close)

    def edit(self) -> None:
        drawn = draw_constraint(self.chance, f"slot-{self.chance.randrange(SLOTS)}")
        if self.chance.random() < 0.2:
            self.cluster.request("DELETE", path_of(drawn))
            return
        stored = self.cluster.request("GET", path_of(drawn))
        if not stored.ok:
            self.cluster.request("POST", CONSTRAINTS, drawn)
        elif stored.body["spec"] != drawn["spec"]:
            drawn["metadata"]["resourceVersion"] = stored.body["metadata"]["resourceVersion"]
            self.cluster.request("PUT", path_of(drawn), drawn)

    def run(self, seconds: float) -> None:
        faults = [self.kill, self.freeze, self.cut_off, self.silence, self.refuse, self.bounce, self.edit]
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            [fault] = self.chance.choices(faults, [3, 2, 3, 2, 3, 1, 20])
            self.counts[fault.__name__] += 1
            fault()
            next_fault = time.monotonic() + self.chance.uniform(0.2, 4)
            while time.monotonic() < next_fault:
                self.tend()
                time.sleep(0.1)
        self.repairs = [(0, repair) for _, repair in self.repairs]
        self.tend()

    def all_is_well(self) -> bool:
        self.tend()
        replicas = self.installed.replicas
        assert all(self.is_ready(name, replica) for name, replica in replicas.items()), "readiness"
        for series in ("watches_failing", "writes_failing", "constraints_not_enforced"):
            assert not any(replica.metric(f"portcullis_{series}") for replica in replicas.values()), series
        assert sum(replica.metric("portcullis_leader") for replica in replicas.values()) == 1, "one leader"
        for stored in self.cluster.get(CONSTRAINTS)["items"]:
            assert claims(stored) == [True] * REPLICAS == [True] * len(stored["status"]["byPod"]), stored
            reply = self.installed.try_create(violator_of(stored))
            denies = stored["spec"]["enforcementAction"] == "deny"
            assert "ordered" in (reply.message if denies else str(reply.warnings))
        return True


def test_chaos(webhook_binary: Path, tmp_path: Path) -> None:
    cluster = Cluster(tmp_path / "cluster")
    with ExitStack() as stack:
        stack.callback(cluster.stop)
        installed = stack.enter_context(Installation(cluster, webhook_binary, tmp_path))
        for home in HOMES:
            cluster.create_namespace(home, {"tier": home})
        installed.service.connection_seconds = 0.5
        chaos = Chaos(installed)
        for _ in range(REPLICAS):
            chaos.add_replica()
        steady = constraint("steady", match={"kinds": kinds("", "Pod"), "namespaces": ["gold"]})
        steady["metadata"]["annotations"]["violator"] = "Pod gold"
        for replica in installed.replicas.values():
            installed.enlist(replica)
        installed.enforce(template(), steady)

        names = ["steady", *(f"slot-{number}" for number in range(SLOTS))]
        probers = [Prober(installed, name) for name in names]
        for prober in probers:
            prober.start()
            stack.callback(prober.join)
            stack.callback(prober.done.set)
        start = time.monotonic()
        chaos.run(MINUTES * 60)
        calm = time.monotonic()
        # It is well only once a change made after the last fault has reached every replica too.
        last = draw_constraint(chaos.chance, "last")
        installed.create(last)
        wait_until(chaos.all_is_well, "all to be well", timeout=180, interval=0.5)
        recovery = time.monotonic() - calm

        answers = sum((prober.answers for prober in probers), Counter[str]())
        breaches = [breach for prober in probers for breach in prober.breaches]
        moments = sorted([start, *(moment for prober in probers for moment in prober.denial_times), time.monotonic()])
        lull = max(later - earlier for earlier, later in zip(moments, moments[1:]))
        print(f"\nseed {SEED}: {dict(chaos.counts)}\nviolators: {dict(answers)}, {len(breaches)} admitted against a "
              f"status\nat most {lull:.1f} s without a denial; all was well {recovery:.1f} s after the last fault")
        assert not breaches[:3] and recovery < 60
        assert lull < 60 and all(prober.is_alive() for prober in probers), "the probers did not probe throughout"
