#!/usr/bin/env python3
"""Check the answers in the Rego cases against opa. README.md in this folder describes the files."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

SETTING = re.compile(r"(version|input|data|errors|milliseconds|differs): (.*)")
ARROW = " => "
BLANK = "?"


@dataclass(frozen=True)
class Setting:
    """All that a check runs in. Checks with equal settings share one run of opa."""

    options: tuple[tuple[str, str], ...]
    modules: tuple[str, ...]


@dataclass(frozen=True)
class Check:
    line: int
    term: str
    wanted: str


def read_checks(lines: list[str]) -> dict[Setting, list[Check]]:
    checks: dict[Setting, list[Check]] = defaultdict(list)
    defaults: dict[str, str] = {}
    options = defaults
    modules: list[str] = []
    for number, line in enumerate(lines):
        if line.startswith("== "):
            options, modules = dict(defaults), []
        elif line.startswith("? "):
            term, wanted = line[2:].split(ARROW, 1)
            if "differs" not in options:
                checks[Setting(tuple(sorted(options.items())), tuple(modules))].append(Check(number, term, wanted))
        elif line.startswith("package"):
            modules.append(line + "\n")
        elif modules:
            modules[-1] += line + "\n"
        elif setting := SETTING.fullmatch(line):
            options[setting[1]] = setting[2]
    return checks


def run_opa(opa: str, setting: Setting, terms: list[str]) -> tuple[list[str], list[str]]:
    """Returns an answer for each term, or else the codes of the errors."""
    options = dict(setting.options)
    files = {f"module{index}.rego": text for index, text in enumerate(setting.modules)}
    files.update({f"{name}.json": options[name] for name in ("input", "data") if name in options})
    command = [opa, "eval", "--stdin"]
    command += ["--v0-compatible"] if options.get("version") == "v0" else []
    command += [] if options.get("errors") == "lenient" else ["--strict-builtin-errors"]
    query = ",\n".join(f'[sprintf("%v", [[result]]) | result := {term}]' for term in terms)
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
            command += ["-i" if name == "input.json" else "-d", name]
        run = subprocess.run(command, input=f"[{query}]", cwd=folder, capture_output=True, encoding="utf-8", timeout=60)
    if run.returncode:
        return [], re.findall(r"(?:rego|eval)_\w+_error", run.stdout + run.stderr) or ["unknown"]
    rows = json.loads(run.stdout)["result"][0]["expressions"][0]["value"]
    return [" and ".join(value[1:-1] for value in row) or "undefined" for row in rows], []


def ask(opa: str, setting: Setting, checks: list[Check]) -> list[str]:
    """One error spoils a whole run, so a run that fails is halved until the error stands alone."""
    if not checks:
        return []
    answers, codes = run_opa(opa, setting, [check.term for check in checks])
    if not codes:
        return answers
    if len(checks) == 1:
        return [f"error {codes[0]}"]
    half = len(checks) // 2
    return ask(opa, setting, checks[:half]) + ask(opa, setting, checks[half:])


def confirm(opa: str, path: Path, fill: bool) -> tuple[int, int]:
    """Returns how many checks passed and failed. Filling asks only about the blanks."""
    lines = path.read_text(encoding="utf-8").split("\n")
    passed = failed = 0
    for setting, checks in read_checks(lines).items():
        checks = [check for check in checks if not fill or check.wanted == BLANK]
        values = [check for check in checks if not check.wanted.startswith("error ")]
        for batch in [values] + [[check] for check in checks if check not in values]:
            for check, answer in zip(batch, ask(opa, setting, batch)):
                if fill:
                    lines[check.line] = f"? {check.term}{ARROW}{answer}"
                elif answer == (check.wanted.split(":")[0] if check.wanted.startswith("error ") else check.wanted):
                    passed += 1
                else:
                    failed += 1
                    print(f"{path}:{check.line + 1}: {check.term}\n  written: {check.wanted}\n  opa:     {answer}")
    if fill:
        path.write_text("\n".join(lines), encoding="utf-8")
    return passed, failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=sorted(Path(__file__).parent.glob("*.cases")))
    parser.add_argument("--opa", default="opa")
    parser.add_argument("--fill", action="store_true", help="replace each answer written as ? with opa's")
    arguments = parser.parse_args()
    opa = shutil.which(arguments.opa)
    if not opa:
        parser.error(f"cannot find {arguments.opa}")
    counts = [confirm(str(Path(opa).resolve()), path, arguments.fill) for path in arguments.files]
    passed, failed = (sum(column) for column in zip(*counts))
    if not arguments.fill:
        print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
