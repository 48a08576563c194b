"""The commands that the README and the guides show do what they say.

A page's blocks run in order, in one scratch folder that looks like a built checkout. A `sh` block must exit 0. In a
`console` block each `$ ` command may also exit 1, and must print the lines below it, in order and among any others;
`...` in those stands for any text. If one starts with `error: `, it must exit 2. A block after
`<!-- not run: REASON -->` is left out, and of a line that runs `make`, only the targets are checked.
"""
import os
import re
import shutil
import subprocess

import pytest

BLOCK = re.compile(r"^(<!-- not run: .*? -->\n+)?```(\w*)\n((?s:.*?))^```$", re.M)
MAKE = re.compile(r"^(?:sudo )?make\b([^#\n]*).*$", re.M)


def steps(page):
    """(script, exit codes, expected lines) for each step."""
    for excuse, language, text in BLOCK.findall(page):
        if language == "sh" and not excuse:
            yield text, (0,), []
        elif language == "console" and not excuse:
            for command, output in re.findall(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", text, re.M):
                codes = (2,) if "\nerror: " in output else (0, 1)
                yield command, codes, [line for line in output.splitlines() if line.strip() not in ("", "...")]


@pytest.fixture
def checkout(repository, portcullis_binary, webhook_binary, tmp_path):
    for name in ("templates", "constraints", "tests/samples", "tests/suites", "docs/examples"):
        shutil.copytree(repository / name, tmp_path / name)
    (tmp_path / "build").mkdir()
    for binary in (portcullis_binary, webhook_binary):
        (tmp_path / "build" / binary.name).symlink_to(binary)
    return tmp_path


@pytest.mark.parametrize("page", ["README.md", "docs/guides/authoring.md", "docs/guides/installing.md",
                                  "docs/guides/exemptions.md", "docs/reference/cel.md", "docs/reference/mutation.md",
                                  "docs/reference/external-data.md"])
def test_the_commands_on_a_page(repository, checkout, page):
    makefiles = "".join(path.read_text() for path in [repository / "Makefile", *repository.glob("tests/*/*.mk")])
    found = list(steps((repository / page).read_text()))
    assert found
    for script, codes, lines in found:
        for target in re.findall(r"(?<!\S)[a-z][\w-]*(?!\S)", " ".join(MAKE.findall(script))):
            assert re.search(rf"^{target}:", makefiles, re.M), script
        done = subprocess.run(["bash", "-e", "-o", "pipefail", "-c", MAKE.sub("", script)], cwd=checkout, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120,
                              env={**os.environ, "PATH": f"{checkout}/build:{os.environ['PATH']}"})
        assert done.returncode in codes, script + done.stdout
        printed = iter(done.stdout.splitlines())
        for line in lines:
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert any(re.fullmatch(pattern, each) for each in printed), f"{script}lacks {line!r}:\n{done.stdout}"
