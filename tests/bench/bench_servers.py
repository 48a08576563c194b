"""The servers that are compared, each on loopback, and the load that is put on them."""
import json
import os
import re
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator

import yaml

from bench_measuring import REPOSITORY, BenchError, Command, require, run
from bench_workload import Document, Workload, read_lines
from control_plane import Cluster
from support.certificates import make_pair

PATIENCE = 120  # Seconds for a server to become ready.
GATEKEEPER_NAMESPACE = "gatekeeper-system"

# What Gatekeeper watches besides the kinds that the chart defines: group, kind, plural, scope, versions.
GATEKEEPER_KINDS = [
    ("status", "ConfigPodStatus", "configpodstatuses", "Namespaced", ["v1beta1"]),
    ("status", "ConnectionPodStatus", "connectionpodstatuses", "Namespaced", ["v1alpha1"]),
    ("status", "ConstraintPodStatus", "constraintpodstatuses", "Namespaced", ["v1beta1"]),
    ("status", "ConstraintTemplatePodStatus", "constrainttemplatepodstatuses", "Namespaced", ["v1beta1"]),
    ("status", "ExpansionTemplatePodStatus", "expansiontemplatepodstatuses", "Namespaced", ["v1beta1"]),
    ("status", "ProviderPodStatus", "providerpodstatuses", "Namespaced", ["v1beta1"]),
    ("connection", "Connection", "connections", "Namespaced", ["v1alpha1"]),
    ("externaldata", "Provider", "providers", "Cluster", ["v1beta1", "v1alpha1"]),
]


@dataclass
class Server:
    process: "subprocess.Popen[bytes]"
    log: Path
    port: int

    def wait_for(self, what: str, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"gave up waiting for {what}; the log ends:\n{self.log.read_text()[-2000:]}")
            time.sleep(0.1)

    def load(self, reviews: Path, connections: int, seconds: int) -> dict[str, float]:
        figures: dict[str, float] = json.loads(run([
            REPOSITORY / "tests/soak/webhook-load", f"https://127.0.0.1:{self.port}/v1/admit", reviews,
            str(connections), str(seconds)]).output)
        require(figures["allowed"] and not figures["bad"] and not figures["wrong"],
                f"{self.log.stem} did not answer as it should: {figures}")
        return figures

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        ports = [listener.getsockname()[1] for listener in listeners]
    return ports


def certificates(workload: Workload) -> Path:
    folder = workload.folder / "certs"
    if not folder.exists():
        make_pair(folder / "tls", "localhost")
    return folder


@contextmanager
def started(command: Command, log: Path, port: int = 0, **environment: str) -> Iterator[Server]:
    with log.open("wb") as out:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=out,
                                   env={**os.environ, **environment})
    try:
        yield Server(process, log, port)
    finally:
        process.kill()
        process.wait()


@contextmanager
def empty_handler(binary: Path, workload: Workload) -> Iterator[Server]:
    pair = [certificates(workload) / name for name in ("tls.crt", "tls.key")]
    with started([binary, *pair], workload.folder / "the empty handler.log") as server:
        server.wait_for("the empty handler", lambda: server.log.read_text().strip().isdigit())
        server.port = int(server.log.read_text())
        yield server


@contextmanager
def webhook(name: str, command: Command, workload: Workload, **environment: str) -> Iterator[Server]:
    """Portcullis or Gatekeeper, which take the same flags, once it is ready."""
    port, health, metrics = free_ports(3)
    flags = ["--host=127.0.0.1", f"--port={port}", f"--health-addr=127.0.0.1:{health}", f"--prometheus-port={metrics}",
             f"--cert-dir={certificates(workload)}", "--disable-cert-rotation"]
    probe = ["curl", "--silent", "--fail", "--noproxy", "*", f"http://127.0.0.1:{health}/readyz"]
    with started([*command, *flags], workload.folder / f"{name}.log", port, **environment) as server:
        server.wait_for(name, lambda: subprocess.run(probe, capture_output=True).returncode == 0)
        yield server


def open_definition(group: str, kind: str, plural: str, scope: str, versions: list[str]) -> Document:
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{group}.gatekeeper.sh"},
            "spec": {"group": f"{group}.gatekeeper.sh", "scope": scope, "names": {"kind": kind, "plural": plural},
                     "versions": [{"name": version, "served": True, "storage": version == versions[0], "schema": schema}
                                  for version in versions]}}


def prepare_cluster(cluster: Cluster, workload: Workload) -> None:
    cluster.kubectl("apply", "-f", REPOSITORY / "webhook/deploy/chart/crds")
    cluster.apply([open_definition(*row) for row in GATEKEEPER_KINDS])
    cluster.kubectl("wait", "--for=condition=Established", "customresourcedefinitions", "--all")
    cluster.create_namespace(GATEKEEPER_NAMESPACE)
    # Its status objects belong to its Pod.
    cluster.must("POST", f"/api/v1/namespaces/{GATEKEEPER_NAMESPACE}/pods", {
        "metadata": {"name": "gatekeeper"}, "spec": {"containers": [{"name": "manager", "image": "example.com/none"}]}})
    cluster.apply(read_lines(workload.namespaces))
    cluster.apply([yaml.safe_load(path.read_text()) for path in workload.templates])


def all_enforced(cluster: Cluster, count: int) -> bool:
    items: list[Any] = json.loads(cluster.kubectl("get", "constraints", "--output=json").stdout)["items"]
    return sum(any(pod.get("enforced") for pod in item.get("status", {}).get("byPod", [])) for item in items) == count


@contextmanager
def gatekeeper(binary: Path, workload: Workload) -> Iterator[Server]:
    """It takes its policies only from a cluster, so it gets an API server of its own."""
    with ExitStack() as stack:
        cluster = Cluster(workload.folder / "cluster")
        stack.callback(cluster.stop)
        prepare_cluster(cluster, workload)
        command: Command = [binary, f"--kubeconfig={cluster.kubeconfig}", "--enable-k8s-native-validation=false",
                            "--operation=webhook", "--operation=status", "--operation=generate"]
        server = stack.enter_context(webhook("Gatekeeper", command, workload, KUBECONFIG=str(cluster.kubeconfig),
                                             POD_NAME="gatekeeper", POD_NAMESPACE=GATEKEEPER_NAMESPACE))
        server.wait_for("the constraints' kinds",
                        lambda: cluster.apply(workload.constraints, check=False).returncode == 0)
        server.wait_for("the constraints", lambda: all_enforced(cluster, len(workload.constraints)))
        yield server
