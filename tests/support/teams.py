"""Workloads as a cluster stores them, and one policy in each dialect, for the tests of reports."""
from typing import Any, Optional

from support.cel_documents import bound
from support.documents import PODS, Document, constraint_of, template_of, thing

# Each names the Pod in its message, as the policies of Gatekeeper's library do.
REGO = """package host
violation[{"msg": sprintf("%s is set, pod: %s", [field, input.review.object.metadata.name]), "details": {"field": field}}] {
  field := ["hostPID", "hostIPC"][_]
  input.review.object.spec[field]
}
"""
FIELDS = ("hostPID", "hostIPC")
HELP = "https://wiki.example.com/host?a=1&b=2"


def gatekeeper(annotations: Optional[dict[str, str]] = None, rego: str = REGO, name: str = "host",
               **spec: Any) -> list[Document]:
    return [template_of("Host", rego=rego), constraint_of("Host", name, annotations, match={"kinds": PODS}, **spec)]


DIALECTS: dict[str, list[Document]] = {
    "gatekeeper": gatekeeper(),
    "vap": bound("host", *({"expression": f"!has(object.spec.{field}) || !object.spec.{field}",
                            "messageExpression": f"'{field} is set, pod: ' + object.metadata.name"}
                           for field in FIELDS)),
    "kyverno": [thing("kyverno.io/v1", "ClusterPolicy", "host", None, spec={"rules": [
        {"name": field.lower(), "match": {"any": [{"resources": {"kinds": ["Pod"]}}]},
         "validate": {"failureAction": "Enforce", "message": field + " is set, pod: {{request.object.metadata.name}}",
                      "pattern": {"spec": {f"=({field})": False}}}} for field in FIELDS]})],
}


def stored(kind: str, name: str, home: str = "shop", owner: Optional[tuple[str, str]] = None,
           labels: Optional[dict[str, str]] = None, **spec: Any) -> Document:
    versions = {"Pod": "v1", "Job": "batch/v1", "CronJob": "batch/v1"}
    made = thing(versions.get(kind, "apps/v1"), kind, name, home, labels, spec=spec)
    made["metadata"]["uid"] = f"uid-{home}-{name}"
    if owner:
        made["metadata"]["ownerReferences"] = [{"kind": owner[0], "name": owner[1], "controller": True}]
    return made


def replicas(name: str, revision: str, count: int = 2, home: str = "shop", labels: Optional[dict[str, str]] = None,
             **spec: Any) -> list[Document]:
    """The Pods of a Deployment."""
    return [stored("Pod", f"{name}-{revision}-{revision[::-1]}{n}", home, ("ReplicaSet", f"{name}-{revision}"),
                   {"pod-template-hash": revision, **(labels or {})}, **spec) for n in range(count)]


def job_run(name: str, number: int, **spec: Any) -> list[Document]:
    """A CronJob's Job, and its Pod."""
    return [stored("Job", f"{name}-{number}", owner=("CronJob", name), template={"spec": {}}),
            stored("Pod", f"{name}-{number}-x{number % 97}", owner=("Job", f"{name}-{number}"), **spec)]


def namespace(name: str, **labels: str) -> Document:
    return thing("v1", "Namespace", name, None, labels)


def exemption(expires: str = "2999-01-01T00:00:00Z", kind: str = "Host", **match: Any) -> Document:
    return thing("portcullis.internal/v1", "Exemption", "grace", None,
                 spec={"policies": [{"kind": kind, "name": "host"}], "match": match, "owner": "ops@example.com",
                       "reason": "the fix ships soon", "expires": expires})
