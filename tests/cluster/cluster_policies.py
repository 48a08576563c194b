"""Small policies and objects for the tests of the controller."""
from contextlib import contextmanager
from typing import Any, Iterator, Optional

from control_plane import Cluster, Reply
from installation import OWN_USER, Installation
from support.documents import PODS, Document, thing
from support.puppet import constraint, pod, template
from support.webhook import wait_until


def on_pods(name: str, action: str = "deny", policy: Optional[str] = None, **match: Any) -> Document:
    """A Puppet constraint, which a Pod labelled `name: violate` violates."""
    return constraint(name, action, policy, match={"kinds": PODS, **match})


def violator(name: str, namespace: str = "default", **labels: str) -> Document:
    return pod({name: "violate", **labels}, name=f"violates-{name}", namespace=namespace)


def rule(kind: str, body: str, **target: Any) -> Document:
    """A template with one rule, whose body sets `msg`."""
    return template(kind, f'package rule\n\nviolation[{{"msg": msg}}] {{\n  {body}\n}}\n', **target)


def wait_for_denial(installed: Installation, document: Document, text: str) -> Reply:
    def denial() -> Reply:
        reply = installed.try_create(document)
        assert not reply.ok and text in reply.message, reply
        return reply

    return wait_until(denial, f"a denial with {text!r}")


def wait_for_admission(installed: Installation, document: Document) -> Reply:
    def admission() -> Reply:
        reply = installed.try_create(document)
        assert reply.ok, reply
        return reply

    return wait_until(admission, "admission")


def wait_for_entry(installed: Installation, document: Document, enforced: bool, error: str = "") -> None:
    """Until each replica says that of the constraint, with that error or none."""
    def says_so() -> bool:
        for entry in installed.status(document)["byPod"]:
            messages = " ".join(each["message"] for each in entry.get("errors", []))
            assert entry["enforced"] == enforced and (error in messages if error else not messages), entry
        return True

    wait_until(says_so, "the constraint's status")


def deployment(name: str, labels: dict[str, str], replicas: int = 1, namespace: str = "default") -> Document:
    return thing("apps/v1", "Deployment", name, namespace, labels, spec={
        "replicas": replicas, "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod()["spec"]}})


@contextmanager
def service_down(installed: Installation) -> Iterator[None]:
    """The API server's calls reach no replica."""
    ports, installed.service.ports = installed.service.ports, []
    try:
        yield
    finally:
        installed.service.ports = ports


@contextmanager
def refusing(cluster: Cluster, group: str, resource: str, sample_path: str) -> Iterator[None]:
    """The API server refuses Portcullis every update of that resource. The sample shows when that has begun."""
    admission, name = "admissionregistration.k8s.io/v1", f"refuse-{resource.replace('/', '-').strip('*-')}"
    rules = [{"apiGroups": [group], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": [resource]}]
    check = {"expression": f"!request.userInfo.username.startsWith('{OWN_USER}') && !request.dryRun",
             "message": "not today"}
    guards = [thing(admission, "ValidatingAdmissionPolicy", name, None,
                    spec={"matchConstraints": {"resourceRules": rules}, "validations": [check]}),
              thing(admission, "ValidatingAdmissionPolicyBinding", name, None,
                    spec={"policyName": name, "validationActions": ["Deny"]})]
    cluster.apply(guards)
    try:
        wait_until(lambda: "not today" in cluster.request("PATCH", f"{sample_path}?dryRun=All", {}).message, "refusals")
        yield
    finally:
        cluster.kubectl("delete", "-f", "-", input=guards)
