"""The two sides of the comparison. Each is a process that lives for the whole run."""

import json
import os
import socket
import subprocess
import time
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

from fragments import Json, Program

PATIENCE_SECONDS = 20


@dataclass(frozen=True)
class Outcome:
    """The codes of the compile errors, or else for each input the answer by each way of evaluating it."""

    refused: list[str] = field(default_factory=list)
    message: str = ""
    answers: list[dict[str, Json]] = field(default_factory=list)


class EngineFailure(Exception):
    """It crashed or hung, and is started again on its next use."""


def load(text: str | bytes) -> Json:
    """Keeps a fraction as it is spelt, since that shows in a policy's messages."""
    return json.loads(text, parse_float=lambda digits: {"number": digits})


class Portcullis:
    def __init__(self, driver: Path) -> None:
        self.driver = driver
        self.process: subprocess.Popen[str] | None = None

    def stop(self) -> int:
        if not self.process:
            return 0
        process, self.process = self.process, None
        process.communicate()
        return process.returncode

    def run(self, program: Program) -> Outcome:
        self.process = self.process or subprocess.Popen([self.driver], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                                        encoding="utf-8")
        assert self.process.stdin and self.process.stdout
        request = {"v1": program.v1, "modules": program.texts(), "entry": program.entry, "data": program.data,
                   "inputs": program.inputs}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        if not reply.endswith("\n"):
            raise EngineFailure(f"the driver ended with status {self.stop()}")
        return Outcome(**load(reply))


class Opa:
    """A server on a Unix socket, which compiles a program in far less time than opa takes to start."""

    def __init__(self, executable: str, folder: Path, v1: bool) -> None:
        self.address = folder / f"v{int(v1)}.socket"
        self.executable = executable
        self.version_flags = [] if v1 else ["--v0-compatible"]
        self.command = [executable, "run", "--server", "--skip-version-check", "--log-level=error",
                        f"--addr=unix://{self.address}", *self.version_flags]
        self.process: subprocess.Popen[bytes] | None = None
        self.connection = HTTPConnection("opa")
        self.connection.auto_open = 0
        self.module_count = 0
        self.data: Json = {}

    def start(self) -> None:
        self.address.unlink(missing_ok=True)
        self.process = subprocess.Popen(self.command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                                        env={**os.environ, "GOMAXPROCS": "1", "GOGC": "1000"})
        self.module_count, self.data = 0, {}
        self.connection.sock = socket.socket(socket.AF_UNIX)
        self.connection.sock.settimeout(PATIENCE_SECONDS)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.connection.sock.connect_ex(str(self.address)):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"this did not start: {' '.join(self.command)}")
            time.sleep(0.05)

    def stop(self) -> None:
        self.connection.close()
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def request(self, method: str, path: str, body: str = "") -> Json:
        try:
            self.connection.request(method, f"/v1/{path}", body.encode())
            return load(self.connection.getresponse().read() or "{}")
        except OSError as error:
            self.stop()
            raise EngineFailure(f"opa gave no answer: {error}") from error

    def install(self, texts: list[str]) -> Json:
        """Returns the errors, if any. Every change compiles all the modules, so the old ones go first, last first."""
        while self.module_count > 1:
            self.module_count -= 1
            self.request("DELETE", f"policies/{self.module_count}")
        for index, text in enumerate(texts or ["package none"]):
            reply = self.request("PUT", f"policies/{index}", text)
            if "code" in reply:
                return reply.get("errors", [reply])
            self.module_count = index + 1
        return None

    def run(self, program: Program) -> Outcome:
        if not self.process:
            self.start()
        if errors := self.install(program.texts()):
            return Outcome([error["code"] for error in errors], "; ".join(error["message"] for error in errors))
        if json.dumps(program.data) != json.dumps(self.data):
            self.request("PUT", "data", json.dumps(program.data))
            self.data = program.data
        answers = []
        for document in program.inputs:
            reply = self.request("POST", "/".join(["data", *program.entry]), json.dumps({"input": document}))
            reply.pop("warning", None)
            answers.append({"opa": {"error": reply.get("errors", [reply])[0]["code"]} if "code" in reply else reply})
            if answers[-1]["opa"].get("error") == "eval_internal_error":
                raise EngineFailure(f"opa broke down: {reply}")
        return Outcome(answers=answers)

    def conflicts_without_shortcuts(self, program: Program, document: Json) -> bool:
        """Its rule index and its early exits decide which conflicts opa meets. Only `opa eval` can turn them off."""
        command = [self.executable, "eval", "--disable-indexing", "--disable-early-exit", "--stdin-input",
                   *self.version_flags, ".".join(["data", *program.entry])]
        files = {f"{index}.rego": text for index, text in enumerate(program.texts())}
        for name, text in {**files, "data.json": json.dumps(program.data)}.items():
            self.address.with_name(name).write_text(text, encoding="utf-8")
            command += ["--data", name]
        run = subprocess.run(command, cwd=self.address.parent, input=json.dumps(document), capture_output=True,
                             encoding="utf-8", timeout=PATIENCE_SECONDS * 3)
        return '"code": "eval_conflict_error"' in run.stdout
