"""Small mutators, and what a patch makes of an object."""
import base64
import json
from typing import Any, Optional

import jsonpatch

from support.documents import Document

ON_PODS = [{"groups": [""], "versions": ["v1"], "kinds": ["Pod"]}]
FAILS_CLOSED = {"portcullis/failure-policy": "Fail"}


def applying_to(api_version: str, kind: str, **more: Any) -> list[Document]:
    group, _, version = api_version.rpartition("/")
    return [{"groups": [group], "versions": [version], "kinds": [kind], **more}]


def mutator(kind: str, name: str, location: str, parameters: Document, annotations: Optional[dict[str, str]] = None,
            tests: Optional[dict[str, str]] = None, **spec: Any) -> Document:
    """On Pods, unless `spec` says otherwise. `tests` has a condition for each subPath."""
    if tests:
        parameters = {**parameters,
                      "pathTests": [{"subPath": path, "condition": condition} for path, condition in tests.items()]}
    targets = {} if kind == "AssignMetadata" else {"applyTo": ON_PODS}
    return {"apiVersion": "mutations.gatekeeper.sh/" + ("v1alpha1" if kind == "AssignImage" else "v1"), "kind": kind,
            "metadata": {"name": name, "annotations": annotations or {}},
            "spec": {**targets, "location": location, "parameters": parameters, **spec}}


def assign(name: str, location: str, value: Any, **more: Any) -> Document:
    return mutator("Assign", name, location, {"assign": {"value": value}}, **more)


def default(name: str, location: str, value: Any, **more: Any) -> Document:
    return assign(name, location, value, tests={location: "MustNotExist"}, **more)


def label(name: str, value: str = "yes", **more: Any) -> Document:
    """It adds the label of its own name."""
    return mutator("AssignMetadata", name, f"metadata.labels.{name}", {"assign": {"value": value}}, **more)


def label_chain(count: int) -> list[Document]:
    """Each selects by the label of the next, so they need that many passes for an object that has the last."""
    return [label(f"l{number:03}", match={"labelSelector": {"matchLabels": {f"l{number + 1:03}": "yes"}}})
            for number in range(count)]


def modify_set(name: str, location: str, values: list[Any], operation: str = "merge", **more: Any) -> Document:
    return mutator("ModifySet", name, location, {"operation": operation, "values": {"fromList": values}}, **more)


def assign_image(name: str, location: str = "spec.containers[name: *].image", **parts: str) -> Document:
    return mutator("AssignImage", name, location, dict(parts))


def asking(name: str, provider: str, location: str = "spec.containers[name: *].image", **source: str) -> Document:
    return mutator("Assign", name, location, {"assign": {"externalData": {"provider": provider, **source}}})


def patch_of(response: Document) -> list[Document]:
    assert response["allowed"] and response.get("patchType") == ("JSONPatch" if "patch" in response else None), response
    return list(json.loads(base64.b64decode(response["patch"]))) if "patch" in response else []


def patched(subject: Document, response: Document) -> Document:
    return dict(jsonpatch.apply_patch(subject, patch_of(response)))
