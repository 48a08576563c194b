"""Policies and objects for the tests of audit, and a way to run the command against a test cluster."""
import json
from pathlib import Path
from typing import Any, Callable, Optional, Union

from cluster_policies import rule
from control_plane import Cluster
from installation import DEPLOY
from support.documents import Document, kinds, thing
from support.puppet import constraint, template
from support.webhook import wait_until

REPORTS = "/apis/wgpolicyk8s.io/v1alpha2"
CONFIG_MAPS = kinds("", "ConfigMap")

# ConfigMaps with the same data.key clash.
UNIQUE = rule("Unique", """this := input.review.object
  other := data.inventory.namespace[namespace]["v1"]["ConfigMap"][name]
  other.data.key == this.data.key
  [namespace, name] != [this.metadata.namespace, this.metadata.name]
  msg := sprintf("same key as %s/%s", [namespace, name])""")
TEMPLATES = (template(), UNIQUE)


def on_config_maps(name: str, action: str = "dryrun", kind: str = "Puppet", **match: Any) -> Document:
    return constraint(name, action, kind=kind, match={"kinds": CONFIG_MAPS, **match})


def config_map(namespace: str, name: str, labels: Optional[dict[str, str]] = None, **data: str) -> Document:
    return thing("v1", "ConfigMap", name, namespace, labels, data=data)


def run_audit(portcullis: Callable[..., Any], kubeconfig: Path, *arguments: Union[str, Path]) -> tuple[int, Document]:
    done = portcullis("audit", "--kubeconfig", kubeconfig, "-o", "json", *arguments)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def findings(report: Document) -> list[tuple[str, str, str, str]]:
    return sorted((each["constraint"]["name"], each["object"].get("namespace", ""), each["object"]["name"],
                   each["message"]) for each in report["violations"])


def install_report_crds(cluster: Cluster) -> None:
    cluster.kubectl("apply", "-f", DEPLOY / "policy-reports.yaml")
    for plural in ("policyreports", "clusterpolicyreports"):
        wait_until(lambda: cluster.get(f"{REPORTS}/{plural}"), plural)


def account_with(cluster: Cluster, name: str, rules: list[Document]) -> Path:
    """The kubeconfig of a service account that may do just that, everywhere."""
    rbac = "rbac.authorization.k8s.io"
    cluster.apply([thing("v1", "ServiceAccount", name), thing(f"{rbac}/v1", "ClusterRole", name, None, rules=rules),
                   thing(f"{rbac}/v1", "ClusterRoleBinding", name, None,
                         roleRef={"apiGroup": rbac, "kind": "ClusterRole", "name": name},
                         subjects=[{"kind": "ServiceAccount", "name": name, "namespace": "default"}])])
    return cluster.write_kubeconfig(name, {"token": cluster.service_account_token("default", name)})
