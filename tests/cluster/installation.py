"""Portcullis installed in a test cluster. No kubelet runs its Pods, so replicas are local processes that get the
shipped Deployment's arguments and the token of its service account."""
import itertools
import math
import os
import re
import select
import socket
import subprocess
import textwrap
import threading
import time
from pathlib import Path
from typing import Any, Optional, Union

import yaml

from control_plane import Cluster, Reply
from support.documents import Document
from support.webhook import Webhook, wait_until

DEPLOY = Path(__file__).resolve().parents[2] / "webhook" / "deploy"
NAMESPACE = "portcullis-system"
OWN_USER = f"system:serviceaccount:{NAMESPACE}:portcullis"
AUDIT_USER = f"{OWN_USER}-audit"
REGISTRATION = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/portcullis"
MUTATING_REGISTRATION = REGISTRATION.replace("validating", "mutating")
SECRET = f"/api/v1/namespaces/{NAMESPACE}/secrets/portcullis-webhook-server-cert"
LEASES = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
TEMPLATES = "/apis/templates.gatekeeper.sh/v1/constrainttemplates"
OTHER_POLICIES = ("/apis/config.gatekeeper.sh/v1alpha1/configs", "/apis/syncset.gatekeeper.sh/v1alpha1/syncsets",
                  "/apis/expansion.gatekeeper.sh/v1alpha1/expansiontemplate",
                  "/apis/externaldata.gatekeeper.sh/v1beta1/providers", "/apis/portcullis.internal/v1/exemptions",
                  *(f"/apis/mutations.gatekeeper.sh/v1alpha1/{plural}"
                    for plural in ("assign", "assignimage", "assignmetadata", "modifyset")))
LISTENER_OPTIONS = ("--port=", "--health-addr=", "--prometheus-port=")


def collection_of(document: Document) -> str:
    """Where a document of a regularly named kind is created."""
    version, kind = document["apiVersion"], document["kind"].lower()
    is_own_plural = version.startswith(("constraints.", "expansion.", "mutations."))
    plural = kind if is_own_plural else kind + "es" if kind.endswith("s") else kind + "s"
    namespace = document["metadata"].get("namespace")
    return f"/{'apis' if '/' in version else 'api'}/{version}{f'/namespaces/{namespace}' if namespace else ''}/{plural}"


def path_of(document: Document) -> str:
    return f"{collection_of(document)}/{document['metadata']['name']}"


def as_a_kubelet_passes(container: Document, environment: dict[str, str]) -> list[str]:
    """The container's arguments, with $(NAME) and $$ expanded."""
    known = {**environment, **{each["name"]: each["value"] for each in container["env"] if "value" in each}}
    meanings = {"$$": "$", **{f"$({name})": value for name, value in known.items()}}
    reference = re.compile("|".join(map(re.escape, meanings)))
    return [reference.sub(lambda found: meanings[found[0]], word) for word in container["args"]]


def point_service_at_loopback(cluster: Cluster) -> None:
    cluster.must("PATCH", f"/api/v1/namespaces/{NAMESPACE}/services/portcullis-webhook",
                 {"spec": {"type": "ExternalName", "externalName": "localhost", "clusterIP": None,
                           "clusterIPs": None, "ipFamilies": None, "ipFamilyPolicy": None}})


def kubeconfig_for(cluster: Cluster, account: str, replica: str) -> Path:
    """That replica's own, with the token of that service account of ours."""
    return cluster.write_kubeconfig(replica, {"token": cluster.service_account_token(NAMESPACE, account)})


class Relay:
    """Passes each TCP connection to the next of some loopback ports, as a Service does."""

    def __init__(self, ports: Optional[list[int]] = None) -> None:
        self.ports = ports or []
        self.draining: set[int] = set()  # These keep their connections when they are taken out of `ports`.
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._turns = itertools.count()
        self._silences = 0
        self.connection_seconds = math.inf  # A short life spreads a client that keeps connections over all the ports.
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            try:
                near = self._listener.accept()[0]
            except OSError:
                return
            threading.Thread(target=self._carry, args=(near,), daemon=True).start()

    def _carries(self, port: Optional[int]) -> bool:
        return port in self.ports or port in self.draining

    def _carry(self, near: socket.socket) -> None:
        """Until either side closes, the port is taken out, or its time is up."""
        ports, silences, end_time = list(self.ports), self._silences, time.monotonic() + self.connection_seconds
        port = ports[next(self._turns) % len(ports)] if ports else None
        with near, socket.socket() as far:
            try:
                if port:
                    far.connect(("127.0.0.1", port))
                ends = [near, far]
                for end in ends:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while self._carries(port) and time.monotonic() < end_time:
                    for source in select.select(ends, [], [], 0.2)[0]:
                        data = source.recv(1 << 16)
                        if not self._carries(port) or (not data and (source is near or silences == self._silences)):
                            return
                        if not data:
                            ends.remove(far)
                        if silences == self._silences:
                            (far if source is near else near).sendall(data)
            except OSError:
                pass

    def silence(self) -> None:
        """The connections that are open now stay open, and carry nothing more."""
        self._silences += 1

    def close(self) -> None:
        self.ports = []
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


class Installation:
    """Use it in a `with`: on the way out it stops its replicas, and deletes the registrations and all policies."""

    def __init__(self, cluster: Cluster, binary: Path, folder: Path, apply_manifest: bool = True) -> None:
        self.cluster, self.binary, self.folder = cluster, binary, folder
        self.replicas: dict[str, Webhook] = {}
        self.service = Relay()
        self._numbers = itertools.count(1)
        if apply_manifest:
            cluster.kubectl("apply", "-f", DEPLOY / "install.yaml")
        for collection in (TEMPLATES, *OTHER_POLICIES):
            wait_until(lambda: cluster.get(collection), collection)
        point_service_at_loopback(cluster)
        self.token = cluster.service_account_token(NAMESPACE, "portcullis")
        self.kubeconfig = cluster.write_kubeconfig("portcullis", {"token": self.token})

    def __enter__(self) -> "Installation":
        return self

    def __exit__(self, *failure: object) -> None:
        try:
            self.stop_all()
        finally:
            for replica in self.replicas.values():
                replica.kill()
            self.service.close()
            for path in (REGISTRATION, MUTATING_REGISTRATION, SECRET, LEASES):
                self.cluster.request("DELETE", path)
            self.delete_policies()
            self.cluster.must("DELETE", f"{CRDS}?labelSelector=gatekeeper.sh/constraint")
            wait_until(lambda: not self.cluster.get(f"{CRDS}?labelSelector=gatekeeper.sh/constraint")["items"],
                       "the constraints' CRDs to go")

    # Replicas.

    def launch(self, *arguments: Union[str, Path], component: str = "webhook", has_pod: bool = True,
               open_files: Optional[tuple[int, int]] = None, link: Optional[Relay] = None) -> Webhook:
        """Starts a replica of that Deployment, and returns at once. It may reach the API server through a link."""
        name = f"{component}-{next(self._numbers)}"
        deployment = self.cluster.get(f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/portcullis-{component}")
        template = deployment["spec"]["template"]
        if has_pod:
            # No controller manager works out the quota for the priority class.
            self.cluster.must("POST", f"/api/v1/namespaces/{NAMESPACE}/pods",
                              {"metadata": {"name": name}, "spec": {**template["spec"], "priorityClassName": None}})
            self.cluster.must("PATCH", f"/api/v1/namespaces/{NAMESPACE}/pods/{name}/status", {"status": {
                "containerStatuses": [{"name": "portcullis", "state": {"running": {}}}]}})
        environment = {"POD_NAME": name, "POD_NAMESPACE": NAMESPACE}
        shipped = [word for word in as_a_kubelet_passes(template["spec"]["containers"][0], environment)
                   if not word.startswith(LISTENER_OPTIONS)]
        account = template["spec"]["serviceAccountName"]
        kubeconfig = self.kubeconfig if account == "portcullis" else kubeconfig_for(self.cluster, account, name)
        if link:
            direct, kubeconfig = kubeconfig, self.folder / f"{name}.kubeconfig"
            kubeconfig.write_text(direct.read_text().replace(f":{self.cluster.port}", f":{link.port}"))
        self.replicas[name] = Webhook(self.binary, self.folder / name, *shipped, f"--kubeconfig={kubeconfig}",
                                      f"--webhook-service-port={self.service.port}", *arguments,
                                      env=environment, open_files=open_files)
        return self.replicas[name]

    def enlist(self, replica: Webhook) -> Webhook:
        """Waits until it is ready, puts it behind the Service, and waits until the API server calls that."""
        self.service.ports = [*self.service.ports, replica.wait_until_ready().port()]
        misnamed = {"apiVersion": "config.gatekeeper.sh/v1alpha1", "kind": "Config",
                    "metadata": {"name": "misnamed", "namespace": "default"}}

        def is_called() -> bool:
            answer = self.try_create(misnamed)
            assert "denied the request" in answer.message, answer
            return True

        wait_until(is_called, "the registration")
        return replica

    def start(self, *arguments: Union[str, Path], has_pod: bool = True) -> Webhook:
        return self.enlist(self.launch(*arguments, has_pod=has_pod))

    def name_of(self, replica: Webhook) -> str:
        return next(name for name, each in self.replicas.items() if each is replica)

    def stop(self, replica: Webhook, kill: bool = False) -> None:
        name = self.name_of(replica)
        listening = [line["port"] for line in replica.logs(msg="listening")]
        if kill:
            replica.kill()
        self.service.ports = [port for port in self.service.ports if port not in listening]
        self.cluster.request("DELETE", f"/api/v1/namespaces/{NAMESPACE}/pods/{name}")
        self.replicas.pop(name).stop()

    def stop_all(self) -> None:
        for replica in list(self.replicas.values()):
            self.stop(replica)

    # Policies and objects.

    def try_create(self, document: Document) -> Reply:
        """A server-side dry run."""
        return self.cluster.request("POST", f"{collection_of(document)}?dryRun=All", document)

    def create(self, *documents: Document) -> None:
        """In order, waiting for the CRD that each needs."""
        for document in documents:
            def attempt() -> Optional[Reply]:
                reply = self.cluster.request("POST", collection_of(document), document)
                return None if reply.status in (404, 503) or "missing ConstraintTemplate" in reply.message else reply

            reply = wait_until(attempt, f"the API for {document['kind']}")
            assert reply and reply.ok, reply

    def status(self, document: Document) -> Document:
        """Its status, once every replica, and nobody else, has an entry for this generation."""
        def settled() -> Any:
            stored = self.cluster.get(path_of(document))
            status = stored.get("status", {})
            seen = {entry["id"]: entry["observedGeneration"] for entry in status.get("byPod", [])}
            assert seen == dict.fromkeys(self.replicas, stored["metadata"]["generation"]), status
            return status

        return dict(wait_until(settled, f"the status of {path_of(document)}"))

    def enforce(self, *documents: Document) -> None:
        """Creates the policies, and waits until the replicas have them, and the API server sends what they match."""
        self.create(*documents)
        for document in documents:
            if document["apiVersion"].startswith(("constraints.", "expansion.")):
                wait_until(lambda: not any(error["code"] in ("pending", "not_registered")
                                           for entry in self.status(document)["byPod"]
                                           for error in entry.get("errors", []) if "code" in error), "enforcement")
            elif document["apiVersion"].startswith("mutations."):
                wait_until(lambda: all(entry["enforced"] for entry in self.status(document)["byPod"]), "mutation")
            elif document["kind"] == "Provider":
                self.status(document)

    def delete_constraints(self) -> None:
        for crd in self.cluster.get(f"{CRDS}?labelSelector=gatekeeper.sh/constraint")["items"]:
            self.cluster.request("DELETE", f"/apis/constraints.gatekeeper.sh/v1beta1/{crd['spec']['names']['plural']}")

    def delete_policies(self) -> None:
        self.delete_constraints()
        for collection in (TEMPLATES, *OTHER_POLICIES):
            for item in self.cluster.get(collection)["items"]:
                self.cluster.must("DELETE", path_of(item))

    def writes(self) -> list[str]:
        """The resource of each write that our service accounts have attempted."""
        return [event["objectRef"]["resource"] for event in self.cluster.audit_events()
                if event["user"].get("username") in (OWN_USER, AUDIT_USER)]

    def webhooks(self, registration: str = REGISTRATION) -> dict[str, Document]:
        """What is registered now, by name."""
        return {webhook["name"]: webhook for webhook in self.cluster.get(registration).get("webhooks", [])}


def manifest_documents(text: str) -> list[Document]:
    return [document for document in yaml.safe_load_all(text) if document]


def run_documented(cluster: Cluster, name: str, folder: Path) -> None:
    """The block of a guide that is marked with that name."""
    manual = "".join(page.read_text() for page in (DEPLOY.parent.parent / "docs/guides").glob("*.md"))
    [script] = re.findall(rf"<!-- test: {name} -->\n *```sh\n(.*?)```", manual, re.DOTALL)
    if not (folder / "webhook").exists():
        (folder / "webhook").symlink_to(DEPLOY.parent)
    environment = {**os.environ, "KUBECONFIG": str(cluster.kubeconfig), "KUBECACHEDIR": str(folder / "cache")}
    done = subprocess.run(["bash", "-ec", textwrap.dedent(script)], cwd=folder, env=environment, capture_output=True,
                          text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
