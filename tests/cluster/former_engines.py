"""What a running Gatekeeper or Kyverno leaves in a cluster. Neither program runs: where a test needs Gatekeeper's
verdicts, the API server calls a webhook that serves from files, through Gatekeeper's own registrations."""
import base64
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Optional

from control_plane import Cluster
from installation import CRDS, DEPLOY, NAMESPACE, collection_of, manifest_documents, path_of
from support.cel_documents import ADMISSION, resource_rule
from support.documents import Document, thing
from support.puppet import write_policies
from support.webhook import Webhook, wait_until

HOME = "gatekeeper-system"
GATEKEEPERS = {"gatekeeper.sh/system": "yes"}
SUBRESOURCES = [*(f"pods/{each}" for each in "ephemeralcontainers exec log eviction portforward proxy attach binding"
                  .split()), "deployments/scale", "services/proxy", "nodes/proxy", "services/status"]
ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def workload(name: str, namespace: str, labels: dict[str, str], container: Document, **pod: Any) -> Document:
    selector = {"app": name}
    return thing("apps/v1", "Deployment", name, namespace, labels, spec={
        "replicas": 2, "selector": {"matchLabels": selector},
        "template": {"metadata": {"labels": {**labels, **selector}}, "spec": {"containers": [container], **pod}}})


def manager(name: str, *arguments: str, home: str = HOME, pod: Optional[Document] = None, **container: Any) -> Document:
    return workload(name, home, GATEKEEPERS, {"name": "manager", "image": "mirror.example.com/policy:3", "command":
                                              ["/manager"], "args": list(arguments), **container}, **(pod or {}))


def stock_managers(*serving: str, auditing: tuple[str, ...] = (), home: str = HOME) -> list[Document]:
    return [manager("serving", "--operation=webhook", "--operation=mutation-webhook", "--port=8443",
                    f"--exempt-namespace={home}", *serving, home=home),
            manager("auditing", "--operation=audit,status", "--operation=generate", *auditing, home=home)]


def not_in(key: str, *values: str) -> Document:
    return {"key": key, "operator": "NotIn", "values": list(values)}


def stock_rules(*further: str) -> list[Document]:
    return [resource_rule("*", *SUBRESOURCES, group="*", operations=["CREATE", "UPDATE", *further])]


def hook(*left_out: Document, mutates: bool = False, home: str = HOME, **fields: Any) -> Document:
    terms = [{"key": "admission.gatekeeper.sh/ignore", "operator": "DoesNotExist"},
             not_in("kubernetes.io/metadata.name", home), *left_out]
    service = {"name": "gatekeeper", "namespace": home, "path": "/v1/mutate" if mutates else "/v1/admit"}
    return {"name": "mutation.gatekeeper.sh" if mutates else "validation.gatekeeper.sh", "sideEffects": "None",
            "admissionReviewVersions": ["v1"], "clientConfig": {"service": service}, "failurePolicy": "Ignore",
            "matchPolicy": "Exact", "timeoutSeconds": 20, "namespaceSelector": {"matchExpressions": terms},
            "rules": stock_rules(), **fields}


def registration(*hooks: Document) -> Document:
    kind = "Mutating" if hooks[0]["name"].startswith("mutation") else "Validating"
    return thing(ADMISSION, f"{kind}WebhookConfiguration", "former", None, GATEKEEPERS, webhooks=list(hooks))


def definition(group: str, version: str, kind: str, plural: str, scope: str = "Cluster",
               labels: Optional[dict[str, str]] = None) -> Document:
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", None, labels, spec={
        "group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "subresources": {"status": {}},
                      "schema": {"openAPIV3Schema": ANYTHING}}]})


def gatekeeper_definitions() -> list[Document]:
    """GATEKEEPER_SOURCE may name a checkout, for its real CRDs."""
    source = os.environ.get("GATEKEEPER_SOURCE")
    folder = Path(source, "charts/gatekeeper/crds") if source else DEPLOY / "chart/crds"
    return [{**each, "metadata": {"name": each["metadata"]["name"], "labels": GATEKEEPERS}}
            for file in sorted(folder.iterdir()) for each in manifest_documents(file.read_text())
            if each["spec"]["group"].endswith("gatekeeper.sh")]


def place_of(document: Document) -> str:
    return collection_of(document).replace("policys", "policies")


def store(cluster: Cluster, *documents: Document) -> list[Document]:
    """Creates them with their statuses, and the CRD of each template as Gatekeeper would. Returns what is stored."""
    stored = []
    for document in documents:
        def create() -> Any:
            reply = cluster.request("POST", place_of(document), document)
            return reply if reply.status not in (404, 503) else None

        reply = wait_until(create, f"the API for {document['kind']}")
        assert reply.ok, reply
        stored.append(reply.body)
        if "status" in document:
            cluster.must("PATCH", f"{place_of(document)}/{document['metadata']['name']}/status",
                         {"status": document["status"]})
        if document["kind"] == "ConstraintTemplate":
            kind = document["spec"]["crd"]["spec"]["names"]["kind"]
            cluster.request("POST", CRDS, definition("constraints.gatekeeper.sh", "v1beta1", kind, kind.lower(),
                                                     labels={"gatekeeper.sh/constraint": "yes"}))
    wait_until(lambda: is_discovered(cluster, documents), "discovery")
    return stored


def is_discovered(cluster: Cluster, documents: tuple[Document, ...]) -> bool:
    custom = {(each["apiVersion"].split("/")[0], each["kind"]) for each in documents if "." in each["apiVersion"]}
    groups = cluster.request("GET", "/apis", accept="application/json;g=apidiscovery.k8s.io;v=v2;"
                                                    "as=APIGroupDiscoveryList").body["items"] if custom else []
    return custom <= {(group["metadata"]["name"], resource["responseKind"]["kind"]) for group in groups
                      for version in group["versions"] for resource in version.get("resources", [])}


def remove(cluster: Cluster, *documents: Document) -> None:
    for document in reversed(documents):
        cluster.request("DELETE", f"{place_of(document)}/{document['metadata']['name']}")


@contextmanager
def standing_in(cluster: Cluster, binary: Path, folder: Path, policies: list[Document],
                *registrations: Document) -> Iterator[Webhook]:
    """Like Gatekeeper, it runs CEL where there is some, and reviews whatever it is sent."""
    path = write_policies(folder / "policies/all.json", policies)
    service = thing("v1", "Service", "gatekeeper", HOME, spec={"type": "ExternalName", "externalName": "localhost"})
    with Webhook(binary, folder, "--policies", path, "--enable-delete-operations", "--enable-connect-operations",
                 "--enable-k8s-native-validation", f"--cert-name=gatekeeper.{HOME}.svc") as webhook:
        webhook.wait_until_ready()
        for each in (hook for registered in registrations for hook in registered["webhooks"]):
            each["clientConfig"]["service"]["port"] = webhook.port()
            each["clientConfig"]["caBundle"] = base64.b64encode(Path(webhook.authority).read_bytes()).decode()
        store(cluster, service, *registrations)
        try:
            yield webhook
        finally:
            for each in (*registrations, service):
                cluster.request("DELETE", path_of(each))


def helm_template(values: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(["helm", "template", "portcullis", DEPLOY / "chart", "--namespace", NAMESPACE, "-f", "-"],
                          input=values, capture_output=True, text=True)
