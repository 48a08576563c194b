"""Fixtures that all the pytest tests share. PORTCULLIS_BUILD names the folder of the binaries under test."""
import os
import subprocess
from pathlib import Path
from typing import Callable, Mapping, Optional, Union

import pytest

REPOSITORY = Path(__file__).resolve().parent.parent
BUILD = REPOSITORY / os.environ.get("PORTCULLIS_BUILD", "build")

# A sanitizer's default exit code is 1, which would pass for a denial.
SANITIZER_EXIT = 99
for variable in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
    os.environ[variable] = f"exitcode={SANITIZER_EXIT}:" + os.environ.get(variable, "")


def built(name: str) -> Path:
    path = BUILD / name
    if not path.exists():
        pytest.fail(f"{path} is not built: run make, or set PORTCULLIS_BUILD", pytrace=False)
    return path


@pytest.fixture(scope="session")
def repository() -> Path:
    return REPOSITORY


@pytest.fixture(scope="session")
def portcullis_binary() -> Path:
    return built("portcullis")


@pytest.fixture(scope="session")
def webhook_binary() -> Path:
    return built("portcullis-webhook")


@pytest.fixture(scope="session")
def portcullis(portcullis_binary: Path) -> Callable[..., "subprocess.CompletedProcess[str]"]:
    """portcullis("test", "-f", path, stdin=None, cwd=None, env=None) runs the program and captures its output.

    With no `stdin` it reads /dev/null. `env` is added to the environment. A crash fails the test.
    """

    def run(*arguments: Union[str, Path], stdin: Union[str, bytes, None] = None, cwd: Optional[Path] = None,
            env: Optional[Mapping[str, str]] = None, timeout: float = 120) -> "subprocess.CompletedProcess[str]":
        command = [str(portcullis_binary), *map(str, arguments)]
        done = subprocess.run(command, input=stdin.encode() if isinstance(stdin, str) else stdin,
                              stdin=subprocess.DEVNULL if stdin is None else None, capture_output=True,
                              cwd=cwd or REPOSITORY, env={**os.environ, **(env or {})}, timeout=timeout)
        stdout, stderr = (output.decode(errors="surrogateescape") for output in (done.stdout, done.stderr))
        assert done.returncode in (0, 1, 2), f"{command} ended with {done.returncode}:\n{stderr}"
        return subprocess.CompletedProcess(command, done.returncode, stdout, stderr)

    return run


@pytest.fixture
def write(tmp_path: Path) -> Callable[[str, Union[str, bytes]], Path]:
    """write("policies/a.yaml", content) makes a file under the test's own folder and returns its path."""

    def write_file(name: str, content: Union[str, bytes]) -> Path:
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file
