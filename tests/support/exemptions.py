"""Exemptions, as data."""
from typing import Any, Optional

from support.documents import Document

EXEMPTIONS = "/apis/portcullis.internal/v1/exemptions"
END = "2099-01-09T00:00:00Z"


def exemption(name: str = "grace", policies: Optional[list[Document]] = None, **spec: Any) -> Document:
    """By default, from the constraint `owned` in the namespace `shop`. A field that is None is left out."""
    spec = {"policies": [{"kind": "Rule", "name": "owned"}] if policies is None else policies,
            "match": {"namespaces": ["shop"]}, "owner": "platform@example.com", "reason": "a fix is on its way",
            "expires": END, **spec}
    return {"apiVersion": "portcullis.internal/v1", "kind": "Exemption", "metadata": {"name": name},
            "spec": {key: value for key, value in spec.items() if value is not None}}
