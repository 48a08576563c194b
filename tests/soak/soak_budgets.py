"""Measures how far costly input goes past its budget, in each phase. `make soak-budgets` runs it."""
import json
import random
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Iterator

import pytest

from support.documents import Document, admission_review
from support.puppet import constraint, serving, template
from support.webhook import Webhook

TOLERANCE = 1.5
MIB = 1 << 20
COIN_TOSSES = "".join(random.Random(1).choices("ab", k=1500000))
SLOW_SEARCH = "a[ab]{1000}[ab]{1000}c"

QUERIES = {
    "compiling Unicode classes": ("regex.is_valid(input.s)", "\\pL" * 3000),
    "compiling optional parts": ("regex.is_valid(input.s)", "a?" * 100000),
    "compiling folded ranges": ("regex.is_valid(input.s)", "(?i)" + "[\\x00-\\x{10FFFF}]" * 30000),
    "compiling repeats": ("regex.is_valid(input.s)", "(a{0,30}){0,30}" * 3000),
    "match": (f'regex.match("{SLOW_SEARCH}", input.s)', COIN_TOSSES),
    "find_n": (f'regex.find_n("{SLOW_SEARCH}", input.s, -1)', COIN_TOSSES),
    "replace": (f'regex.replace(input.s, "{SLOW_SEARCH}", "")', COIN_TOSSES),
    "groups": (f'regex.find_all_string_submatch_n("{"([ab]*)" * 300}", input.s, 1)', COIN_TOSSES),
    "search after search": ('regex.find_n("[ab]*c|a", input.s, -1)', COIN_TOSSES),
    "YAML directives": ("yaml.is_valid(input.s)", "".join(f"%TAG !t{n}! x\n" for n in range(40000)) + "---\na: 1"),
    "YAML brackets": ("yaml.is_valid(input.s)", "[" * 11000 + "a," * 200000),
}


def each(count: int, line: Callable[[int], str]) -> str:
    return "".join(map(line, range(count)))


def in_rule(body: str, before: str = "") -> Document:
    return template("Slow", f'package slow\n{before}\nviolation[{{"msg": "m"}}] {{\n{body}\n}}\n')


def with_schema(schema: Document) -> Document:
    document = template("Slow")
    document["spec"]["crd"]["spec"]["validation"]["openAPIV3Schema"] = {"type": "object", **schema}
    return document


POLICIES: dict[str, Callable[[], Document]] = {
    "a pattern": lambda: in_rule(f'regex.match("{"a?" * 100000}", input.a)'),
    "many patterns": lambda: in_rule(each(3000, lambda n: f'regex.match(`\\pL{{20}}{n}`, input.a)\n')),
    "a long body": lambda: in_rule(each(60000, lambda n: f"x{n} := input.a[{n}]\n")),
    "a body in the wrong order": lambda: in_rule(each(30000, lambda n: f"x{n} = x{n + 1} + 1\n") + "x30000 = input.a"),
    "nested loops": lambda: in_rule(each(30000, lambda n: f"input.a[i{n}]\n")),
    "many rules": lambda: in_rule(
        "true", each(40000, lambda n: f'violation[{{"msg": "{n}"}}] {{ input.a[_] == {n} }}\n')),
    "many functions": lambda: in_rule(
        "f0(input.a)", each(4000, lambda n: f"f{n}(x) {{ f{n + 1}(x); f{n + 1}(x.a) }}\n") + "f4000(x) { x }"),
    "many names": lambda: in_rule("r1", each(100000, lambda n: f"r{n} = {n}\n")),
    "many imports": lambda: in_rule("true", each(60000, lambda n: f"import data.lib.a{n}\n")),
    "many branches": lambda: in_rule("r", "r = 0 { input.a }" + each(60000, lambda n: f" else = {n} {{ input.b{n} }}")),
    "many comprehensions": lambda: in_rule(each(30000, lambda n: f"[x | x := input.a[{n}]]\n")),
    "a large literal": lambda: in_rule("input.a == {" + each(150000, lambda n: f'"k{n}": {n}, ') + '"z": input.b}'),
    "a large pattern": lambda: in_rule("[" + each(150000, lambda n: f"v{n}, ") + "_] := input.a"),
    "many replacements": lambda: in_rule("input.a" + each(60000, lambda n: f" with input.k{n} as {n}")),
    "deep terms": lambda: in_rule(("input.a == " + "[" * 3000 + "input.b" + "]" * 3000 + "\n") * 200),
    "long references": lambda: in_rule(("input" + ".a" * 900 + "\n") * 1000),
    "many joins": lambda: in_rule(each(15000, lambda n: f"data.inventory.cluster.v1.K[n{n}].a == input.a\n")),
    "huge numbers": lambda: in_rule(each(9, lambda n: f"input.a == {'7' * 300000} / {'3' * 1000}{n}\n")),
    "many mistakes": lambda: in_rule(each(100000, lambda n: f"g{n}(1)\n")),
    "a wide schema": lambda: with_schema({"properties": {f"p{n}": {"type": "string"} for n in range(80000)},
                                          "required": [f"p{n}" for n in range(80000)]}),
    "a pattern in a schema": lambda: with_schema({"properties": {"p": {"type": "string", "default": "a",
                                                                       "pattern": "a?" * 100000}}}),
    "many libraries": lambda: template("Slow", libs=[f"package lib.a{n}\nr = 1" for n in range(60000)]),
    "a wide match": lambda: constraint("wide", match={
        "kinds": [{"apiGroups": [f"g{n}"], "kinds": [f"K{n}"]} for n in range(30000)],
        "labelSelector": {"matchLabels": {f"k{n}": "v" for n in range(60000)}}}),
}


def run_measured(*command: Any) -> tuple[float, int, str]:
    """Its seconds, its peak bytes, and what it said."""
    start = time.monotonic()
    done = subprocess.run(["/usr/bin/time", "--format=%M", *command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True)
    return time.monotonic() - start, int(done.stderr.split()[-1]) * 1024, done.stderr


@pytest.mark.parametrize("seconds, mebibytes", [(0.1, 16), (2, 256)])
@pytest.mark.parametrize("name", QUERIES)
def test_evaluating(portcullis_binary: Path, tmp_path: Path, name: str, seconds: float, mebibytes: int) -> None:
    query, text = QUERIES[name]
    (tmp_path / "input.json").write_text(json.dumps({"s": text}))
    command = [portcullis_binary, "eval", f"--timeout={seconds}s", f"--memory={mebibytes}Mi",
               "-i", tmp_path / "input.json"]
    floor_seconds, floor_bytes, _ = run_measured(*command, "count(input.s)")
    took, peak, said = run_measured(*command, query)
    ratios = (took - floor_seconds) / seconds, (peak - floor_bytes) / (mebibytes * MIB)
    print(f"\n{name:28} {ratios[0]:.2f} of {seconds} s, {ratios[1]:.2f} of {mebibytes} MiB: {said.splitlines()[0]}")
    assert max(ratios) <= TOLERANCE


@pytest.fixture(scope="module")
def webhook(webhook_binary: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Webhook]:
    with serving(webhook_binary, tmp_path_factory.mktemp("budgets")) as server:
        yield server


@pytest.mark.parametrize("timeout", [0.5, 1, 4])
@pytest.mark.parametrize("name", POLICIES)
def test_checking_a_policy(webhook: Webhook, name: str, timeout: float) -> None:
    body = json.dumps(admission_review(POLICIES[name]())).encode()
    budget = timeout * 3 / 8
    start = time.monotonic()
    response = webhook.review(body, f"/v1/admit/ignore?timeout={timeout}s")
    ratio = (time.monotonic() - start) / budget
    print(f"\n{name:28} {ratio:.2f} of {budget} s: {response['status'].get('message', 'admitted')[-70:]!r}")
    assert ratio <= TOLERANCE
