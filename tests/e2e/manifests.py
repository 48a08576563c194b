"""Small policies and objects for the tests of the commands."""
import json
import textwrap
from typing import Any

Document = dict[str, Any]

STARTER = ("-f", "templates", "-f", "constraints/starter")

NEEDS_OWNER = """\
violation[{"msg": "needs an \\"owner\\" <label>", "details": {"label": "owner"}}] {
  not input.review.object.metadata.labels.owner
}
"""
CONFLICT = 'name = 1 { input.review }\nname = 2 { input.review }\nviolation[{"msg": "never"}] { name == 3 }\n'


def template(rules: str = NEEDS_OWNER) -> str:
    """Its rules start on line 14."""
    return """\
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: rule
spec:
  crd:
    spec:
      names: {kind: Rule}
      validation: {openAPIV3Schema: {type: object, properties: {limit: {type: integer}}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package rule
""" + textwrap.indent(rules, " " * 8)


def constraint(name: str = "owned", **spec: Any) -> Document:
    return {"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "Rule", "metadata": {"name": name},
            "spec": {"match": {"kinds": [{"apiGroups": [""], "kinds": ["Pod"]}]}, **spec}}


def pod(name: str = "web", **labels: str) -> Document:
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "shop", "labels": labels}}


def deployment(name: str = "web") -> Document:
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": "shop"},
            "spec": {"template": {"spec": {"containers": [{"name": "web", "image": "nginx"}]}}}}


def expansion() -> Document:
    return {"apiVersion": "expansion.gatekeeper.sh/v1beta1", "kind": "ExpansionTemplate", "metadata": {"name": "pods"},
            "spec": {"applyTo": [{"groups": ["apps"], "versions": ["v1"], "kinds": ["Deployment"]}],
                     "templateSource": "spec.template", "generatedGVK": {"group": "", "version": "v1", "kind": "Pod"}}}


def admission_review(item: Document, **request: Any) -> Document:
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
            "request": {"uid": "1", "operation": "CREATE", "kind": {"group": "", "version": "v1", "kind": "Pod"},
                        "object": item, **request}}


def stream(*documents: "Document | str") -> str:
    """Multi-document YAML, in which a document that is not already text takes two lines."""
    return "".join("---\n" + (each if isinstance(each, str) else json.dumps(each) + "\n") for each in documents)
