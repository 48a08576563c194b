"""Policies in CEL: templates, ValidatingAdmissionPolicies and bindings."""
from typing import Any, Optional, Union

from support.documents import Document, template_of

ADMISSION = "admissionregistration.k8s.io/v1"
VAPS = f"/apis/{ADMISSION}/validatingadmissionpolicies"
BINDINGS = f"/apis/{ADMISSION}/validatingadmissionpolicybindings"


def validations_of(checks: tuple[Union[str, Document], ...]) -> list[Document]:
    return [{"expression": each} if isinstance(each, str) else each for each in checks]


def named(**expressions: str) -> list[Document]:
    """Variables or conditions."""
    return [{"name": name, "expression": expression} for name, expression in expressions.items()]


def cel_template(kind: str, *checks: Union[str, Document], schema: Optional[Document] = None,
                 rego: Optional[str] = None, **source: Any) -> Document:
    code = [{"engine": "K8sNativeValidation", "source": {"validations": validations_of(checks), **source}}]
    return template_of(kind, schema, code=code + ([{"engine": "Rego", "source": {"rego": rego}}] if rego else []))


def scoped(**actions: list[str]) -> Document:
    """The fields of a constraint that takes each action at those points: "validation", "audit" or "vap"."""
    return {"enforcementAction": "scoped", "scopedEnforcementActions": [
        {"action": action, "enforcementPoints": [
            {"name": "vap.k8s.io" if point == "vap" else f"{point}.gatekeeper.sh"} for point in points]}
        for action, points in actions.items()]}


def resource_rule(*resources: str, group: str = "", **fields: Any) -> Document:
    return {"apiGroups": [group], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"],
            "resources": list(resources), **fields}


def vap(name: str, *checks: Union[str, Document], on: Optional[Document] = None, **spec: Any) -> Document:
    """`on` is its resource rule: Pods, by default."""
    match = {"resourceRules": [on or resource_rule("pods")], **spec.pop("matchConstraints", {})}
    return {"apiVersion": ADMISSION, "kind": "ValidatingAdmissionPolicy", "metadata": {"name": name},
            "spec": {"matchConstraints": match, "validations": validations_of(checks), **spec}}


def binding(policy: str, *actions: str, name: Optional[str] = None, **spec: Any) -> Document:
    return {"apiVersion": ADMISSION, "kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": name or policy},
            "spec": {"policyName": policy, "validationActions": list(actions or ["Deny"]), **spec}}


def bound(name: str, *checks: Union[str, Document], **spec: Any) -> list[Document]:
    """A policy, and a binding that denies."""
    return [vap(name, *checks, **spec), binding(name)]
