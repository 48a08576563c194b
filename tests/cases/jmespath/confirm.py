#!/usr/bin/env python3
"""Check the answers of the JMESPath cases against Kyverno's command line. See README.md."""
import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def ask(kyverno: str, root: str, expression: str) -> str:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write(root)
        file.flush()
        done = subprocess.run([kyverno, "jp", "query", "--compact", "--input", file.name, "--", expression],
                              stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    if not done.returncode:
        value = json.loads(done.stdout.split("\n")[-2])
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    if key := re.search(r'Unknown key "(.*)" in path', done.stderr):
        return f"unknown key {key[1]}"
    return "invalid" if "failed to compile" in done.stderr else "error"


def confirm(kyverno: str, path: Path, fill: bool) -> int:
    """Returns how many answers are not Kyverno's."""
    lines = path.read_text(encoding="utf-8").split("\n")
    root, differs, wrong = "{}", False, 0
    for index, line in enumerate(lines):
        if line.startswith(("== ", "differs: ")):
            differs = line.startswith("differs: ")
        elif line.startswith("input: "):
            root = line.removeprefix("input: ")
        elif line.startswith("? ") and not differs:
            expression, _, written = line[2:].partition(" => ")
            answer = ask(kyverno, root, expression)
            if fill and written == "?":
                lines[index] = f"? {expression} => {answer}"
            elif written != answer and not written.startswith(f"{answer}: "):
                print(f"{path}:{index + 1}: {expression}: Kyverno gives {answer}, not {written}")
                wrong += 1
    if fill:
        path.write_text("\n".join(lines), encoding="utf-8")
    return wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=sorted(Path(__file__).parent.glob("*.cases")))
    parser.add_argument("--kyverno", default="kyverno", metavar="PROGRAM")
    parser.add_argument("--fill", action="store_true", help="replace each answer written as ? with Kyverno's")
    arguments = parser.parse_args()
    wrong = sum(confirm(arguments.kyverno, path, arguments.fill) for path in arguments.files)
    print(f"{wrong} answers are not Kyverno's")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
