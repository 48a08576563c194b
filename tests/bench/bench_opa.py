"""Plain OPA on the workload's reviews, at its best: one process and one query, with the policies compiled and the
inputs parsed beforehand, no matching beyond the kind, and no HTTP."""
import json
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from bench_measuring import run
from bench_workload import Document, Workload

REVIEW_COUNT = 300

DRIVER = """package driver

found[[i, c.name, v]] {
    review := data.reviews[i]
    c := data.constraints[_]
    v := data.templates[c.kind].violation[_] with input as {"review": review, "parameters": c.parameters}
}
"""


@dataclass
class Baseline:
    seconds: float   # Of evaluation, for each review.
    violations: int  # In the first REVIEW_COUNT reviews.


def modules(template: Document) -> list[str]:
    """A template's Rego, moved to packages of its own so that libs of one name do not clash."""
    kind = template["spec"]["crd"]["spec"]["names"]["kind"]
    target = template["spec"]["targets"][0]
    source = target if "rego" in target else next(code["source"] for code in target["code"] if code["engine"] == "Rego")
    version = "\nimport rego.v1" if source.get("version") == "v1" else ""
    texts = [re.sub(r"(?m)^package .*$", f"package templates.{kind}{version}", source["rego"])]
    texts += [re.sub(r"(?m)^package lib\.(.*)$", rf"package libs.{kind}.\1{version}", lib)
              for lib in source.get("libs", [])]
    return [text.replace("data.lib.", f"data.libs.{kind}.") for text in texts]


def write_bundle(workload: Workload) -> Path:
    folder = workload.folder / "opa"
    folder.mkdir(exist_ok=True)
    (folder / "driver.rego").write_text(DRIVER)
    (folder / "data.json").write_text(json.dumps({
        "reviews": [review["request"] for review in workload.requests[:REVIEW_COUNT]],
        "constraints": [{"kind": each["kind"], "name": each["metadata"]["name"],
                         "parameters": each["spec"].get("parameters", {})} for each in workload.pod_constraints]}))
    for path in workload.templates:
        for number, text in enumerate(modules(yaml.safe_load(path.read_text()))):
            (folder / f"{path.stem}-{number}.rego").write_text(text)
    return folder


def measure(bundle: Path) -> Baseline:
    answer = json.loads(run(["opa", "eval", "--v0-compatible", "--metrics", "--optimize-store-for-read-speed",
                             "--data", bundle, "count(data.driver.found)"]).output)
    return Baseline(answer["metrics"]["timer_rego_query_eval_ns"] / 1e9 / REVIEW_COUNT,
                    answer["result"][0]["expressions"][0]["value"])
