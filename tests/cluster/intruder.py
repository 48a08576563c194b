"""Standing at the door: a violator that is sent over and over, and the certificate that answers."""
import base64
import socket
import ssl
import threading
from collections import Counter
from contextlib import contextmanager
from typing import Iterator, Optional

from cluster_policies import violator, wait_for_denial
from installation import NAMESPACE, Installation
from support.webhook import Webhook, wait_until

SERVICE_NAME = f"portcullis-webhook.{NAMESPACE}.svc"


class Intruder:
    """Submits a Pod that violates the constraint "guard", over and over, and sorts the answers."""

    def __init__(self, installed: Installation) -> None:
        self.installed = installed
        self.answers: Counter[str] = Counter()
        self._done = threading.Event()
        self._turns = [threading.Lock() for _ in range(2)]
        self._threads = [threading.Thread(target=self._submit, args=(turn,)) for turn in self._turns]

    def _submit(self, turn: threading.Lock) -> None:
        while not self._done.wait(0.01):
            with turn:
                reply = self.installed.try_create(violator("guard"))
            self.answers["admitted" if reply.ok else "denied" if "[guard] ordered" in reply.message else
                         "failed call" if "failed calling webhook" in reply.message else "no API server"] += 1

    def wait_for(self, answer: str, count: int = 3) -> None:
        goal = self.answers[answer] + count
        wait_until(lambda: self.answers[answer] >= goal, f"more of {answer!r}")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For stopping a replica: the tests' Service cuts its connections, where a real one lets them drain."""
        with self._turns[0], self._turns[1]:
            yield
            wait_for_denial(self.installed, violator("guard"), "[guard] ordered")

    def __enter__(self) -> "Intruder":
        wait_for_denial(self.installed, violator("guard"), "[guard] ordered")
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self._done.set()
        for thread in self._threads:
            thread.join()
        assert not self.answers["admitted"], self.answers


def registered_bundle(installed: Installation) -> str:
    client = installed.webhooks()["ignore.validation.gatekeeper.sh"]["clientConfig"]
    return base64.b64decode(client["caBundle"]).decode()


def served_certificate(replica: Webhook, bundle: str) -> Optional[bytes]:
    """After a fresh handshake that trusts only the bundle."""
    with socket.create_connection(("127.0.0.1", replica.port()), timeout=60) as plain:
        with ssl.create_default_context(cadata=bundle).wrap_socket(plain, server_hostname=SERVICE_NAME) as secured:
            return secured.getpeercert(binary_form=True)
