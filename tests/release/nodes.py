"""Stands in for the kubelets and for kube-proxy, so that Kubernetes' own controllers and scheduler drive a rollout."""
import threading
from pathlib import Path
from typing import Optional

from control_plane import Cluster
from installation import LISTENER_OPTIONS, NAMESPACE, Relay, as_a_kubelet_passes, kubeconfig_for
from support.documents import Document
from support.webhook import Webhook

PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
SHUTDOWN_DELAY = "--shutdown-delay=3s"  # In place of the usual 10, since this Service learns at once.


class Nodes(threading.Thread):
    """Runs each Pod that is bound to one of them as a process, of the program that its image's tag stands for.
    Use it in a `with`."""

    def __init__(self, cluster: Cluster, count: int, programs: dict[str, Path], folder: Path) -> None:
        super().__init__()
        self.cluster, self.programs, self.folder = cluster, programs, folder
        self.service = Relay()
        self.replicas: dict[str, Webhook] = {}
        self._ports: dict[str, int] = {}  # Of those that have been in the Service.
        self._stopping: set[str] = set()
        self._failure: Optional[BaseException] = None
        self._done = threading.Event()
        for number in range(count):
            self._add_node(f"node-{number}")

    def _add_node(self, name: str) -> None:
        room = {"cpu": "4", "memory": "8Gi", "pods": "20"}
        self.cluster.must("POST", "/api/v1/nodes", {
            "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}},
            "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}})
        self.cluster.must("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": None}})

    def _report(self, name: str, is_ready: bool) -> None:
        self.cluster.must("PATCH", f"{PODS}/{name}/status", {"status": {
            "phase": "Running", "conditions": [{"type": "Ready", "status": str(is_ready)}],
            "containerStatuses": [{"name": "portcullis", "ready": is_ready, "state": {"running": {}}}]}})

    def _start(self, name: str, spec: Document) -> None:
        container, environment = spec["containers"][0], {"POD_NAME": name, "POD_NAMESPACE": NAMESPACE}
        shipped = [word for word in as_a_kubelet_passes(container, environment)
                   if not word.startswith(LISTENER_OPTIONS)]
        self.replicas[name] = Webhook(
            self.programs[container["image"].rpartition(":")[2]], self.folder / name, SHUTDOWN_DELAY, *shipped,
            f"--kubeconfig={kubeconfig_for(self.cluster, spec['serviceAccountName'], name)}",
            f"--webhook-service-port={self.service.port}", env=environment)
        self._report(name, False)

    def _probe(self, name: str, pod: Document) -> None:
        is_ready = self.replicas[name].get("/readyz")[0] == 200
        if {"type": "Ready", "status": str(is_ready)}.items() <= pod["status"]["conditions"][0].items():
            return
        assert is_ready, f"{name} is no longer ready"
        if pod["metadata"]["labels"]["app.kubernetes.io/component"] == "webhook":
            self._ports[name] = self.replicas[name].port()
            self.service.draining.add(self._ports[name])
            self.service.ports = [*self.service.ports, self._ports[name]]
        self._report(name, True)

    def _wind_down(self, name: str) -> None:
        replica = self.replicas.get(name)
        if replica and name not in self._stopping:
            self._stopping.add(name)
            replica.process.terminate()
            self.service.ports = [port for port in self.service.ports if port != self._ports.get(name)]
        elif not replica or replica.process.poll() is not None:
            assert not replica or replica.process.returncode == 0, replica.log_text()
            self.replicas.pop(name, None)
            self.cluster.request("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0")

    def run(self) -> None:
        try:
            while not self._done.wait(0.2):
                for pod in self.cluster.get(f"{PODS}?fieldSelector=spec.nodeName!=")["items"]:
                    name = pod["metadata"]["name"]
                    if "deletionTimestamp" in pod["metadata"]:
                        self._wind_down(name)
                    elif name in self.replicas:
                        self._probe(name, pod)
                    else:
                        self._start(name, pod["spec"])
        except BaseException as failure:  # pytest.fail() raises no Exception.
            self._failure = failure

    def check(self) -> None:
        """Raises if a replica has crashed or stopped being ready."""
        if self._failure:
            raise RuntimeError("a Pod failed") from self._failure

    def __enter__(self) -> "Nodes":
        self.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self._done.set()
        self.join()
        for replica in self.replicas.values():
            replica.kill()
        self.service.close()
        self.check()
