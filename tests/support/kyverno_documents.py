"""Kyverno's policies and exceptions, as a program sends them."""
from typing import Any, Optional

from support.documents import Document


def on(*kinds: str, **resources: Any) -> Document:
    return {"any": [{"resources": {"kinds": list(kinds), **resources}}]}


def needs_label(label: str, kind: str = "Pod", **resources: Any) -> Document:
    """A rule of the label's name."""
    return {"name": label, "match": on(kind, **resources),
            "validate": {"message": f"it needs {label}", "pattern": {"metadata": {"labels": {label: "?*"}}}}}


def cluster_policy(name: str, *rules: Document, namespace: Optional[str] = None, **spec: Any) -> Document:
    """It enforces, unless told otherwise. With a namespace it is a Policy."""
    return {"apiVersion": "kyverno.io/v1", "kind": "Policy" if namespace else "ClusterPolicy",
            "metadata": {"name": name, **({"namespace": namespace} if namespace else {})},
            "spec": {"validationFailureAction": "Enforce", "rules": list(rules), **spec}}


def validating_policy(name: str, expression: str, resource: str = "pods", **spec: Any) -> Document:
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": [resource]}
    return {"apiVersion": "policies.kyverno.io/v1", "kind": "ValidatingPolicy", "metadata": {"name": name},
            "spec": {"matchConstraints": {"resourceRules": [rule]},
                     "validations": [{"expression": expression, "message": f"{name} says no"}], **spec}}


def exception(name: str, namespace: str, policy: str, rules: list[str], kind: str = "Pod",
              **resources: Any) -> Document:
    return {"apiVersion": "kyverno.io/v2", "kind": "PolicyException",
            "metadata": {"name": name, "namespace": namespace},
            "spec": {"exceptions": [{"policyName": policy, "ruleNames": rules}], "match": on(kind, **resources)}}
