"""The standard workload, and the larger inputs that are made from it."""
import json
import re
import sys
from functools import cached_property
from pathlib import Path
from typing import Any, Iterable, Optional

import yaml

from bench_measuring import REPOSITORY, run

Document = dict[str, Any]

OBJECT_COUNT = 2000

# What comes just before the number that makes a name, a host or a selector of the workload unique, or shared.
NUMBERED = re.compile(r'(?:-(?:api|web|worker|cache)-|"shared-|"shard":")(?=\d)')


def write_lines(path: Path, documents: Iterable[Document]) -> Path:
    path.write_text("".join(json.dumps(document, separators=(",", ":")) + "\n" for document in documents))
    return path


def read_lines(path: Path) -> list[Document]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def ingress(name: str, namespace: str, host: str) -> Document:
    return {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": name, "namespace": namespace},
            "spec": {"rules": [{"host": host}]}}


class Workload:
    """Everything is written under `folder`."""

    def __init__(self, folder: Path, library: Optional[Path]) -> None:
        self.folder = folder
        self.suites = f"{library / 'library' if library else REPOSITORY / 'tests/suites'}/..."
        self.mutators = (sorted(library.glob("mutation/*/*/samples/mutation*.yaml")) if library
                         else [REPOSITORY / "docs/examples/defaults/mutators.yaml"])
        self.policies = folder / "policies"
        self.namespaces = folder / "namespaces.json"
        self.reviews = folder / "reviews.jsonl"
        self.json = folder / "cluster.json"
        run([sys.executable, REPOSITORY / "tests/conformance/make-workload", *([library] if library else []), folder,
             f"--objects={OBJECT_COUNT}"])
        self.templates = sorted(self.policies.glob("template-*"))
        self.constraints = [json.loads(path.read_text()) for path in sorted(self.policies.glob("constraint-*"))]
        self.pod_constraints = [constraint for constraint in self.constraints
                                if any("Pod" in entry["kinds"] for entry in constraint["spec"]["match"]["kinds"])]

    def files(self, *more: Path) -> list[str]:
        """The arguments that name the policies, the Namespaces and `more`."""
        return [f"--filename={path}" for path in (self.policies, self.namespaces, *more)]

    @cached_property
    def requests(self) -> list[Document]:
        return read_lines(self.reviews)

    def objects_as_yaml(self) -> Path:
        path = self.folder / "cluster.yaml"
        path.write_text(yaml.dump_all(read_lines(self.json), Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper)))
        return path

    def first_reviews(self, count: int) -> Path:
        return write_lines(self.folder / "first-reviews.jsonl", self.requests[:count])

    def one_object(self) -> Path:
        """A Pod that a constraint denies."""
        pods = (review["request"]["object"] for review in self.requests)
        return write_lines(self.folder / "pod.json", [next(pod for pod in pods if pod["spec"].get("hostPID"))])

    def larger_cluster(self, count: int) -> Path:
        """Copies of the objects, each with names, hosts and selectors of its own: violations grow in proportion."""
        text = self.json.read_text()
        cuts = [match.end() for match in NUMBERED.finditer(text)]
        pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)])]
        path = self.folder / f"cluster-{count}.json"
        with path.open("w") as out:
            for copy in range(count // OBJECT_COUNT):
                out.write(f"{copy:03}-".join(pieces))
        return path

    def other_constraints(self, count: int) -> Path:
        """The Pod constraints over and over, each matching a kind of its own."""
        def elsewhere(number: int) -> Document:
            model = self.pod_constraints[number % len(self.pod_constraints)]
            match = {"kinds": [{"apiGroups": ["example.com"], "kinds": [f"Widget{number}"]}]}
            return {**model, "metadata": {"name": f"widget-{number}"}, "spec": {**model["spec"], "match": match}}

        return write_lines(self.folder / "other-constraints.json", map(elsewhere, range(count)))

    def bilingual_policies(self) -> list[Path]:
        """The templates that have CEL as well as Rego, and their constraints."""
        templates = [path for path in self.templates if "K8sNativeValidation" in path.read_text()]
        kinds = {yaml.safe_load(path.read_text())["spec"]["crd"]["spec"]["names"]["kind"] for path in templates}
        return templates + [path for path in sorted(self.policies.glob("constraint-*"))
                            if json.loads(path.read_text())["kind"] in kinds]

    def unique_host_policy(self) -> list[Path]:
        return sorted(self.policies.glob("*uniqueingresshost*"))

    def ingresses(self, count: int) -> Path:
        names = [namespace["metadata"]["name"] for namespace in read_lines(self.namespaces)]
        return write_lines(self.folder / f"ingresses-{count}.json", (
            ingress(f"site-{n}", names[n % len(names)], f"site-{n}.example.com") for n in range(count)))

    def ingress_reviews(self, count: int, stored: int) -> Path:
        """One in ten claims a host from somewhere among `stored` ingresses()."""
        def review(number: int) -> Document:
            model = self.requests[0]
            host = f"site-{number * 7919 // 10 % stored}" if number % 10 == 0 else f"new-{number}"
            created = ingress(f"new-{number}", model["request"]["namespace"], f"{host}.example.com")
            kind = {"group": "networking.k8s.io", "version": "v1", "kind": "Ingress"}
            resource = {"group": "networking.k8s.io", "version": "v1", "resource": "ingresses"}
            return {**model, "request": {**model["request"], "name": f"new-{number}", "object": created, "kind": kind,
                                         "requestKind": kind, "resource": resource, "requestResource": resource}}

        return write_lines(self.folder / f"ingress-reviews-{stored}.jsonl", map(review, range(count)))
