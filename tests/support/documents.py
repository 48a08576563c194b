"""Small policies, objects and requests."""
import json
import textwrap
import uuid
from typing import Any, Optional

Document = dict[str, Any]

STARTER = ("-f", "templates", "-f", "constraints/starter")
PODS = [{"apiGroups": [""], "kinds": ["Pod"]}]

NEEDS_OWNER = """\
violation[{"msg": "needs an \\"owner\\" <label>", "details": {"label": "owner"}}] {
  not input.review.object.metadata.labels.owner
}
"""
# For a rule that lint would stop the run for, where a test is about what happens when it does run.
UNLINTED = "# portcullis:ignore-file unknown-path,missing-msg,undeclared-parameter,invalid-regex\n"
CONFLICT = 'name = 1 { input.review }\nname = 2 { input.review }\nviolation[{"msg": "never"}] { name == 3 }\n'


def template(rules: str = NEEDS_OWNER, schema: str = "{type: object, properties: {limit: {type: integer}}}",
             version: str = "v1", lib: str = "") -> str:
    """The template of the kind Rule, as an author types it. Its rules start on line 14."""
    libs = "      libs:\n        - |\n" + textwrap.indent(f"package lib.helpers\n{lib}\n", " " * 10) if lib else ""
    return f"""\
apiVersion: templates.gatekeeper.sh/{version}
kind: ConstraintTemplate
metadata:
  name: rule
spec:
  crd:
    spec:
      names: {{kind: Rule}}
      validation: {{openAPIV3Schema: {schema}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package rule
""" + textwrap.indent(rules, " " * 8) + libs


def template_of(kind: str, schema: Optional[Document] = None, **target: Any) -> Document:
    """A template as a program sends it. `target` has its `rego`, `libs` or `code`."""
    validation = {"validation": {"openAPIV3Schema": schema}} if schema else {}
    return {"apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate",
            "metadata": {"name": kind.lower()},
            "spec": {"crd": {"spec": {"names": {"kind": kind}, **validation}},
                     "targets": [{"target": "admission.k8s.gatekeeper.sh", **target}]}}


def constraint_of(kind: str, name: str, annotations: Optional[dict[str, str]] = None, **spec: Any) -> Document:
    annotated: Document = {} if annotations is None else {"annotations": annotations}
    metadata = {"name": name, **annotated}
    return {"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": kind, "metadata": metadata, "spec": spec}


def constraint(name: str = "owned", **spec: Any) -> Document:
    """Of the kind Rule, on Pods."""
    spec = {"match": {"kinds": kinds("", "Pod")}, **spec}
    return constraint_of("Rule", name, **spec)


def kinds(group: str, *names: str) -> list[Document]:
    return [{"apiGroups": [group], "kinds": list(names)}]


def thing(api_version: str, kind: str, name: str = "thing", namespace: Optional[str] = "default",
          labels: Optional[dict[str, str]] = None, **fields: Any) -> Document:
    metadata = {"name": name, "labels": labels or {}, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def config(namespace: str, **spec: Any) -> Document:
    return thing("config.gatekeeper.sh/v1alpha1", "Config", "config", namespace, spec=spec)


def sync_set(name: str, group: str, version: str, kind: str) -> Document:
    return thing("syncset.gatekeeper.sh/v1alpha1", "SyncSet", name, None,
                 spec={"gvks": [{"group": group, "version": version, "kind": kind}]})


def custom_resource_definition(group: str, kind: str, plural: str) -> Document:
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", None,
                 spec={"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                       "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}]})


def pod(name: str = "web", **labels: str) -> Document:
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "shop", "labels": labels}}


def deployment(name: str = "web") -> Document:
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": "shop"},
            "spec": {"template": {"spec": {"containers": [{"name": "web", "image": "nginx"}]}}}}


def expansion() -> Document:
    return {"apiVersion": "expansion.gatekeeper.sh/v1beta1", "kind": "ExpansionTemplate", "metadata": {"name": "pods"},
            "spec": {"applyTo": [{"groups": ["apps"], "versions": ["v1"], "kinds": ["Deployment"]}],
                     "templateSource": "spec.template", "generatedGVK": {"group": "", "version": "v1", "kind": "Pod"}}}


def admission_review(subject: Document, **request: Any) -> Document:
    """The AdmissionReview for creating `subject`, with any fields of the request replaced."""
    group, _, version = subject["apiVersion"].rpartition("/")
    names = {key: value for key, value in subject.get("metadata", {}).items() if key in ("name", "namespace")}
    return {"kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1",
            "request": {"uid": str(uuid.uuid4()),
                        "kind": {"group": group, "version": version, "kind": subject["kind"]},
                        "resource": {"group": group, "version": version, "resource": subject["kind"].lower() + "s"},
                        **names, "operation": "CREATE", "userInfo": {"username": "author@example.com"},
                        "object": subject, "oldObject": None, "dryRun": False, **request}}


def stream(*documents: "Document | str") -> str:
    """Multi-document YAML, in which a document that is not already text takes two lines."""
    return "".join("---\n" + (each if isinstance(each, str) else json.dumps(each) + "\n") for each in documents)


def nested(depth: int, document: Document) -> bytes:
    """The document's JSON, with objects nested `depth` deep in place of the string "NESTED"."""
    return json.dumps(document).replace('"NESTED"', '{"f:a":' * (depth - 1) + "{}" + "}" * (depth - 1)).encode()
