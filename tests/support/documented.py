"""Runs the commands that a page of the manual shows.

A page's blocks run in order, in one folder. A `sh` block must exit 0. In a `console` block each `$ ` command may also
exit 1, and must print the lines below it, in order and among any others; `...` in those stands for any text. If one
starts with `error: `, it must exit 2. A block after `<!-- not run: REASON -->` is left out, and of a line that runs
`make`, only the targets are checked.
"""
import re
import subprocess
from pathlib import Path
from typing import Iterator, Mapping

REPOSITORY = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^(<!-- not run: .*? -->\n+)?```(\w*)\n((?s:.*?))^```$", re.M)
MAKE = re.compile(r"^(?:sudo )?make\b([^#\n]*).*$", re.M)


def steps(page: str) -> Iterator[tuple[str, tuple[int, ...], list[str]]]:
    """(script, exit codes, expected lines) for each step."""
    for excuse, language, text in BLOCK.findall(page):
        if language == "sh" and not excuse:
            yield text, (0,), []
        elif language == "console" and not excuse:
            for command, output in re.findall(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", text, re.M):
                codes = (2,) if "\nerror: " in output else (0, 1)
                yield command, codes, [line for line in output.splitlines() if line.strip() not in ("", "...")]


def check_steps(page: str, folder: Path, environment: Mapping[str, str]) -> None:
    makefiles = "".join(path.read_text() for path in [REPOSITORY / "Makefile", *REPOSITORY.glob("*/*/*.mk")])
    found = list(steps(page))
    assert found
    for script, codes, lines in found:
        for target in re.findall(r"(?<!\S)[a-z][\w-]*(?!\S)", " ".join(MAKE.findall(script))):
            assert re.search(rf"^{target}:", makefiles, re.M), script
        done = subprocess.run(["bash", "-e", "-o", "pipefail", "-c", MAKE.sub("", script)], cwd=folder, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120,
                              env=environment)
        assert done.returncode in codes, script + done.stdout
        printed = iter(done.stdout.splitlines())
        for line in lines:
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert any(re.fullmatch(pattern, each) for each in printed), f"{script}lacks {line!r}:\n{done.stdout}"
