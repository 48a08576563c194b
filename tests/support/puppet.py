"""Policies whose outcome a test chooses with labels, and the requests that go with them."""
import json
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Optional, Union

from support.documents import Document, admission_review, constraint_of, template_of
from support.webhook import Webhook

# A constraint does what the object's label of the same name orders, and passes without one.
PUPPET_REGO = """package puppet

order := input.review.object.metadata.labels[input.parameters.label]

message := input.review.object.metadata.annotations.message { true } else := "ordered to violate" { true }

violation[{"msg": message, "details": {"order": order}}] { order == "violate" }

violation[{"msg": sprintf("violation %04d of very many", [n])}] {
  order == "flood"
  n := numbers.range(1, 5000)[_]
}

torn = 1 { order == "conflict" }
torn = 2 { order == "conflict" }
violation[{"msg": "unreachable"}] { torn == 3 }

violation[{"msg": "unreachable"}] {
  order == "spin"
  n := numbers.range(count(order), 2000)
  n[_] + n[_] + n[_] + n[_] == 0
}

violation[{"msg": "unreachable"}] {
  order == "hog"
  n := numbers.range(count(order), 2000)
  count([[a, b, c] | a := n[_]; b := n[_]; c := n[_]]) == 0
}
"""


def template(kind: str = "Puppet", rego: str = PUPPET_REGO, **target: Any) -> Document:
    schema = {"type": "object", "properties": {"label": {"type": "string"}}}
    return template_of(kind, schema, rego=rego, **target)


def constraint(name: str, action: str = "deny", policy: Optional[str] = None, kind: str = "Puppet",
               **spec: Any) -> Document:
    annotations = {"portcullis/failure-policy": policy} if policy else {}
    spec = {"enforcementAction": action, "parameters": {"label": name}, **spec}
    return constraint_of(kind, name, annotations, **spec)


def outcome_table() -> list[Document]:
    """A constraint for each column of the outcome table, and one that follows --failure-policy."""
    return [template(), constraint("deny"), constraint("deny-fail", policy="Fail"),
            constraint("deny-ignore", policy="Ignore"), constraint("warn", "warn"), constraint("dryrun", "dryrun")]


def write_policies(path: Path, documents: list[Document]) -> Path:
    """Replaces the file in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text("\n".join(map(json.dumps, documents)))
    return draft.replace(path)


@contextmanager
def serving(binary: Path, folder: Path, *arguments: Union[str, Path],
            documents: Optional[list[Document]] = None) -> Iterator[Webhook]:
    """A ready webhook that enforces the documents, or the outcome table, from folder/policies/all.json."""
    path = write_policies(folder / "policies" / "all.json", documents or outcome_table())
    with Webhook(binary, folder, "--policies", path.parent, *arguments) as webhook:
        yield webhook.wait_until_ready()


def pod(orders: Optional[dict[str, str]] = None, **metadata: Any) -> Document:
    return {"apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": "web", "namespace": "shop", "labels": orders or {}, **metadata},
            "spec": {"containers": [{"name": "web", "image": "registry.example.com/web:1.0"}]}}


def ordering(order: str, name: str = "deny") -> Document:
    """The review of a Pod that gives one constraint an order."""
    return admission_review(pod({name: order}))
