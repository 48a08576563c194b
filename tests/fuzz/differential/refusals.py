#!/usr/bin/env python3
"""Generate templates, and compare `portcullis lint` with opa on which of them a compiler refuses.

Each seed gives one program, in which one token is then swapped for another, so that many are ill-typed.
It fails if lint says `gatekeeper-refuses` of what opa compiles, or misses over a sixth of what opa refuses.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from random import Random

from engines import EngineFailure, Opa
from fragments import Json
from programs import generate

TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|`[^`]*`|[\w.]+')
SCALARS = ['"a"', '"sise"', "1", "1.0", "true", "null"]
COLLECTIONS = ["[1]", '["a"]', '{"a"}', '{"a": 1}', "{1}", "[]"]
NAME = re.compile(r"[a-z]+\d+")

# Gatekeeper's OPA is older than the one that is asked.
NEWER = "newer than its OPA"

# By whether it is v1: a module that reads the violations, as Gatekeeper compiles one with each template.
CALLER = {v1: f"package caller\nshown {'if ' * v1}{{ data.p.violation[each]; each.msg }}" for v1 in (False, True)}

MISSED, FALSE = "only opa refuses it", "only lint refuses it"


@dataclass(frozen=True)
class Sample:
    seed: int
    v1: bool
    texts: list[str]  # The libs, and then the entry module.

    def template(self) -> Json:
        source = {"version": f"v{int(self.v1)}", "rego": self.texts[-1], "libs": self.texts[:-1]}
        return {"apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate",
                "metadata": {"name": f"seed{self.seed}"},
                "spec": {"crd": {"spec": {"names": {"kind": f"Seed{self.seed}"}}},
                         "targets": [{"target": "admission.k8s.gatekeeper.sh",
                                      "code": [{"engine": "Rego", "source": source}]}]}}


def with_slip(random: Random, text: str) -> str:
    """A constant becomes one of another type, though a key stays a scalar, or a name becomes another."""
    tokens = [found for found in TOKEN.finditer(text) if found[0][0] in '"0123456789' or NAME.fullmatch(found[0])]
    if not tokens:
        return text
    token = random.choice(tokens)
    constants = SCALARS if text.startswith(":", token.end()) else SCALARS + COLLECTIONS
    others = NAME.findall(text) if NAME.fullmatch(token[0]) else constants
    return text[:token.start()] + random.choice(others) + text[token.end():]


def sample_of(seed: int) -> Sample:
    program = generate(seed)
    *libs, entry = program.texts()
    entry = re.sub(r"(?<![\w.\"])review\b", "input.review", entry.replace("import input.review\n", ""))
    entry = with_slip(Random(seed), entry)
    entry += '\nviolation contains {"msg": ""}\n' if program.v1 else '\nviolation[{"msg": ""}] { true }\n'
    return Sample(seed, program.v1, [*libs, entry])


def ask_opa(opa: Opa, sample: Sample) -> str | None:
    """Why it refuses the sample: empty if it does not, and None if it breaks down."""
    if not opa.process:
        opa.start()
    try:
        errors = opa.install([*sample.texts, CALLER[sample.v1]]) or []
    except EngineFailure:
        return None
    return "; ".join(f"{error.get('location', {}).get('row')}: {error['message']}" for error in errors)


def ask_lint(portcullis: Path, folder: Path, samples: list[Sample]) -> dict[int, list[Json]]:
    (folder / "templates").mkdir()
    for sample in samples:
        (folder / "templates" / f"{sample.seed}.json").write_text(json.dumps(sample.template()))
    run = subprocess.run([portcullis, "lint", "-o", "json", folder / "templates"], capture_output=True, text=True)
    if run.returncode not in (0, 1):
        sys.exit(run.stderr)
    findings: dict[int, list[Json]] = {sample.seed: [] for sample in samples}
    for finding in json.loads(run.stdout)["findings"]:
        findings[int(Path(finding["file"]).stem)].append(finding)
    return findings


def judge(refusal: str | None, findings: list[Json]) -> tuple[str, str]:
    said = [each["message"] for each in findings
            if each["code"] == "gatekeeper-refuses" and NEWER not in each["message"]]
    if refusal is None:
        return "not answered by opa", ""
    if any(each["code"] in ("invalid-rego", "invalid-resource") for each in findings):
        return "does not load here", ""
    if bool(refusal) == bool(said):
        return "refused by both" if said else "accepted by both", ""
    return (MISSED, refusal) if refusal else (FALSE, said[0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--portcullis", type=Path, required=True)
    parser.add_argument("--opa", default="opa")
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--programs", type=int, default=20000)
    arguments = parser.parse_args()
    samples = [sample_of(seed) for seed in range(arguments.seed, arguments.seed + arguments.programs)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        opa = {v1: Opa(arguments.opa, folder, v1) for v1 in (False, True)}
        for server in opa.values():
            stack.callback(server.stop)
        refusals = [ask_opa(opa[sample.v1], sample) for sample in samples]
        findings = ask_lint(arguments.portcullis, folder, samples)
    tally: Counter[str] = Counter()
    for sample, refusal in zip(samples, refusals):
        verdict, detail = judge(refusal, findings[sample.seed])
        tally[verdict] += 1
        if detail:
            print(f"== seed {sample.seed}, v{int(sample.v1)}: {verdict}\n# {detail}", *sample.texts, sep="\n")
    print(*(f"{count:7} {verdict}" for verdict, count in tally.most_common()), sep="\n")
    return int(tally[FALSE] > 0 or tally[MISSED] * 5 > tally["refused by both"])


if __name__ == "__main__":
    sys.exit(main())
