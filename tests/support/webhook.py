"""Runs the real portcullis-webhook on loopback, and talks to it."""
import http.client
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Mapping, Optional, TypeVar, Union

import pytest

from support.documents import Document

Result = TypeVar("Result")

LANES = ("/v1/admit", "/v1/admit/ignore")
JSON_HEADERS = {"Content-Type": "application/json"}
PATIENCE = 60  # Seconds. Nothing should take so long, even under a sanitizer on a busy machine.


def wait_until(condition: Callable[[], Result], what: str = "", timeout: float = PATIENCE,
               interval: float = 0.02) -> Result:
    """Polls until `condition` returns something true, and returns that. A failed assertion counts as false."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = condition()
            if result:
                return result
            last = repr(result)
        except AssertionError as error:
            last = str(error)
        if time.monotonic() > deadline:
            pytest.fail(f"waited {timeout} s for {what or condition}; last saw: {last}")
        time.sleep(interval)


def read_response(connection: socket.socket) -> Document:
    """The `response` of the AdmissionReview that arrives next on a raw connection."""
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    assert reply.status == 200
    return dict(json.load(reply)["response"])


def request_head(length: int, path: str = "/v1/admit") -> bytes:
    return (f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            f"Content-Length: {length}\r\n\r\n").encode()


class Webhook:
    """One process, with its log and its --cert-dir in `folder`. It takes free ports unless `arguments` say otherwise.

    Use it in a `with`, or call stop(). The constructor returns at once: call wait_until_ready().
    """

    def __init__(self, binary: Path, folder: Path, *arguments: Union[str, Path],
                 env: Optional[Mapping[str, str]] = None, stderr: Optional[int] = None, user: Optional[int] = None,
                 open_files: Optional[tuple[int, int]] = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.certificates = folder / "certs"
        self.log_file = folder / "webhook.log"
        self.authority: Union[Path, str] = self.certificates / "ca.crt"  # What to trust: a file, or PEM.
        self._ports: dict[str, int] = {}
        self._connection: Optional[http.client.HTTPSConnection] = None
        command = [binary, "--host=127.0.0.1", "--port=0", "--health-addr=127.0.0.1:0", "--prometheus-port=0",
                   f"--cert-dir={self.certificates}", "--shutdown-delay=0", *arguments]
        if open_files:
            command = ["prlimit", f"--nofile={open_files[0]}:{open_files[1]}", *command]
        with self.log_file.open("wb") as log:
            self.process = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=log,
                                            stderr=log if stderr is None else stderr,
                                            env={**os.environ, **(env or {})}, user=user)

    def __enter__(self) -> "Webhook":
        return self

    def __exit__(self, *failure: object) -> None:
        self.stop()

    def log_text(self) -> str:
        return self.log_file.read_text(errors="replace")

    def logs(self, **fields: object) -> list[Document]:
        """The whole lines so far that have these fields. A line that is no JSON fails the test."""
        lines = [json.loads(line) for line in self.log_file.read_bytes().split(b"\n")[:-1]]
        return [line for line in lines if all(line.get(key) == value for key, value in fields.items())]

    def port(self, listener: str = "admission") -> int:
        """Of "admission", "health" or "metrics", once it listens."""
        def find() -> list[Document]:
            self._require_running()
            return self.logs(msg="listening", listener=listener)

        if listener not in self._ports:
            self._ports[listener] = wait_until(find, f"the {listener} listener")[0]["port"]
        return self._ports[listener]

    def url(self, path: str = "/v1/admit") -> str:
        return f"https://127.0.0.1:{self.port()}{path}"

    def _require_running(self) -> None:
        if self.process.poll() is not None:
            pytest.fail(f"the webhook ended with {self.process.returncode}:\n{self.log_text()}", pytrace=False)

    def get(self, path: str) -> tuple[int, str]:
        """/healthz, /readyz or /metrics."""
        port = self.port("metrics" if path == "/metrics" else "health")
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        try:
            connection.request("GET", path)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def wait_until_ready(self) -> "Webhook":
        def is_ready() -> bool:
            self._require_running()
            return self.get("/readyz")[0] == 200

        wait_until(is_ready, "readiness")
        return self

    def metric(self, series: str, /, **labels: str) -> float:
        """The sum of the samples that have these labels. There must be one."""
        samples = re.findall(rf"^{series}(?:{{(.*)}})? (\S+)$", self.get("/metrics")[1], re.MULTILINE)
        values = [float(value) for found, value in samples
                  if all(f',{key}="{text}"' in f",{found}" for key, text in labels.items())]
        assert values, f"no sample of {series} has {labels}"
        return sum(values)

    def memory(self, field: str = "VmRSS") -> int:
        """Resident bytes now, or with "VmHWM" at the peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024

    def tls(self) -> ssl.SSLContext:
        if isinstance(self.authority, str):
            return ssl.create_default_context(cadata=self.authority)
        return ssl.create_default_context(cafile=self.authority)

    def connect(self, context: Optional[ssl.SSLContext] = None) -> ssl.SSLSocket:
        """A raw connection of the caller's own, after its handshake."""
        plain = socket.create_connection(("127.0.0.1", self.port()), timeout=PATIENCE)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return (context or self.tls()).wrap_socket(plain, server_hostname="127.0.0.1")

    def post(self, body: Any, path: str = "/v1/admit", headers: Mapping[str, str] = JSON_HEADERS,
             method: str = "POST") -> tuple[int, bytes]:
        """Sends a document, bytes, or an iterator of chunks on one connection that is kept open."""
        if not self._connection:
            self._connection = http.client.HTTPSConnection("127.0.0.1", self.port(), context=self.tls(),
                                                           timeout=PATIENCE)
        self._connection.request(method, path, json.dumps(body).encode() if isinstance(body, dict) else body,
                                 dict(headers))
        reply = self._connection.getresponse()
        return reply.status, reply.read()

    def review(self, body: Any, path: str = "/v1/admit") -> Document:
        """As post(), returning the `response` of the reply."""
        status, reply = self.post(body, path)
        assert status == 200, reply
        return dict(json.loads(reply)["response"])

    def disconnect(self) -> None:
        """Makes the next post() open a new connection."""
        if self._connection:
            self._connection.close()
        self._connection = None

    def kill(self) -> None:
        self.disconnect()
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        """Ends it with SIGTERM. Unless kill() came first it must exit 0, which a sanitizer's report prevents."""
        self.disconnect()
        if self.process.returncode == -signal.SIGKILL:
            return
        self.process.terminate()
        try:
            self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            self.kill()
        assert self.process.returncode == 0, self.log_text()[-20000:]
