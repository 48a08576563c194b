"""Kyverno's policies, and requests for them, as data."""
import json
import re
import subprocess
from pathlib import Path
from typing import Any, Callable, Optional, Sequence

Document = dict[str, Any]
Program = Callable[..., "subprocess.CompletedProcess[str]"]

POD_KINDS = {"any": [{"resources": {"kinds": ["Pod"]}}]}


def rule(validate: Document, name: str = "r", match: Document = POD_KINDS, **more: Any) -> Document:
    return {"name": name, "match": match, "validate": validate, **more}


def policy(*rules: Document, name: str = "p", namespace: str = "", annotations: Optional[Document] = None,
           **spec: Any) -> Document:
    metadata = {"name": name, "annotations": annotations or {}, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": "kyverno.io/v1", "kind": "Policy" if namespace else "ClusterPolicy", "metadata": metadata,
            "spec": {"validationFailureAction": "Enforce", **spec, "rules": list(rules)}}


def validating(*expressions: str, name: str = "v", **spec: Any) -> Document:
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["pods"]}
    return {"apiVersion": "policies.kyverno.io/v1", "kind": "ValidatingPolicy", "metadata": {"name": name},
            "spec": {"matchConstraints": {"resourceRules": [pods]},
                     "validations": [{"expression": each} for each in expressions], **spec}}


def deny(key: Any, operator: str, value: Any, **more: Any) -> Document:
    return {"deny": {"conditions": {"all": [{"key": key, "operator": operator, "value": value}]}}, **more}


def kinds(*names: str, **more: Any) -> Document:
    return {"any": [{"resources": {"kinds": list(names), **more}}]}


def pod(name: str = "web", namespace: str = "shop", labels: Optional[Document] = None,
        annotations: Optional[Document] = None, **spec: Any) -> Document:
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {key: value for key, value in metadata.items() if value},
            "spec": {"containers": [{"name": "main", "image": "nginx:1.27"}], **spec}}


def workload(kind: str, inner: Document) -> Document:
    spec = {"template": {"metadata": {"labels": inner["metadata"].get("labels", {})}, "spec": inner["spec"]}}
    return {"apiVersion": "batch/v1" if kind.endswith("Job") else "apps/v1", "kind": kind,
            "metadata": {key: inner["metadata"][key] for key in ("name", "namespace")},
            "spec": {"jobTemplate": {"spec": spec}} if kind == "CronJob" else spec}


def namespace(name: str, **labels: str) -> Document:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def request(operation: str, new: Optional[Document] = None, old: Optional[Document] = None, user: str = "alice",
            groups: Sequence[str] = (), **more: Any) -> Document:
    subject = new or old or {}
    group, _, version = subject["apiVersion"].rpartition("/")
    metadata = subject.get("metadata", {})
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
            "request": {"uid": "1", "operation": operation, "object": new, "oldObject": old,
                        "kind": {"group": group, "version": version, "kind": subject["kind"]},
                        "name": metadata.get("name", ""), "namespace": metadata.get("namespace", ""),
                        "userInfo": {"username": user, "groups": list(groups)}, **more}}


def stream(*documents: Document) -> str:
    return "\n---\n".join(map(json.dumps, documents))


def kyverno_test(*results: Document, **more: Any) -> Document:
    return {"apiVersion": "cli.kyverno.io/v1alpha1", "kind": "Test", "metadata": {"name": "it"},
            "policies": ["policies.yaml"], "resources": ["resources.yaml"], "results": list(results), **more}


def results_of(portcullis: Program, write: Callable[[str, str], Path], policies: list[Document],
               resources: list[Document], operation: Optional[str] = None,
               **more: Any) -> dict[tuple[str, str, str], tuple[str, str]]:
    """Kyverno's results, as {(policy, rule, resource): (result, message)}. No rule here warns, so verify shows all."""
    write("policies.yaml", stream(*policies))
    write("resources.yaml", stream(*resources))
    names = [each["metadata"]["name"] for each in policies if each["kind"] != "PolicyException"]
    wanted = [{"policy": name, "result": "warn", "operation": operation} for name in names]
    done = portcullis("verify", "-v", write("kyverno-test.yaml", stream(kyverno_test(*wanted, **more))))
    assert done.returncode != 2, done.stdout + done.stderr
    found = {}
    for line in done.stdout.splitlines():
        if started := re.fullmatch(r"=== RUN +(\S+)", line):
            name = started[1]
        elif case := re.fullmatch(r" +=== RUN +\S+ (?:\S+/)?(\S+)", line):
            resource = case[1]
        elif result := re.fullmatch(r" +want warn, got (\w+)(?: from (\S+))?: (.*)", line):
            found[name, result[2] or "", resource] = result[1], result[3]
    return found


def findings_of(portcullis: Program, *documents: Document, options: Sequence[str] = ()) -> list[tuple[str, str]]:
    """What `test` finds, as sorted (action, message) pairs. An error fails the test."""
    done = portcullis("test", "-f", "-", "-o", "json", *options, stdin=stream(*documents))
    assert done.returncode != 2, done.stderr
    return sorted((each["enforcementAction"], each["msg"]) for each in json.loads(done.stdout) or [])
