"""A Provider of external data on loopback, which a test can make misbehave, and policies that ask it."""
import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Callable, Optional, Union

from support.certificates import make_pair
from support.documents import PODS, Document, constraint_of, template_of

Reply = Union[Document, bytes, tuple[int, dict[str, str], bytes]]

ASKS = """package images
answer := external_data({"provider": input.parameters.provider,
                         "keys": [container.image | container := input.review.object.spec.containers[_]]})
violation[{"msg": sprintf("%s: %s", answer.errors[i])}] { answer.errors[i] }
"""
SEES_OUTAGES = ASKS + """violation[{"msg": sprintf("outage %d: %s", [answer.status_code, answer.system_error])}] {
  answer.system_error != ""
}
"""


def asking_template(kind: str = "Images", rego: str = ASKS) -> Document:
    return template_of(kind, {"type": "object", "properties": {"provider": {"type": "string"}}}, rego=rego)


def asking_constraint(name: str = "images", provider: str = "scanner", kind: str = "Images",
                      annotations: Optional[dict[str, str]] = None, action: str = "deny", **match: Any) -> Document:
    return constraint_of(kind, name, annotations, enforcementAction=action, parameters={"provider": provider},
                         match={"kinds": PODS, **match})


def pod_with(*images: str, name: str = "web", namespace: str = "shop", **labels: str) -> Document:
    containers = [{"name": f"c{number}", "image": image} for number, image in enumerate(images)]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace, "labels": labels},
            "spec": {"containers": containers}}


def scan(keys: list[str]) -> Reply:
    """A key with "bad" in it has an error, and any other gets a suffix."""
    return {"idempotent": True, "items": [
        {"key": key, "error": "is unsigned"} if "bad" in key else {"key": key, "value": key.split("@")[0] + "@pinned"}
        for key in keys]}


class Provider:
    """Use it in a `with`. `answer` gives a `response`, a whole body, or a status with headers and a body."""

    def __init__(self, folder: Path, name: str = "scanner", answer: Callable[[list[str]], Reply] = scan,
                 client_authority: Optional[str] = None, host: Optional[str] = None,
                 newest_tls: ssl.TLSVersion = ssl.TLSVersion.TLSv1_3) -> None:
        self.name, self.answer = name, answer
        self.authority = make_pair(folder / name / "ca", f"{name} authority")
        self.calls: list[list[str]] = []
        self.connections = 0
        self.released = threading.Event()
        leaf = make_pair(folder / name / "leaf", name, self.authority, host=host)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(f"{leaf}.crt", f"{leaf}.key")
        context.maximum_version = newest_tls
        if client_authority:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(cadata=client_authority)
        self._server = Server(self, context)
        self.url = f"https://127.0.0.1:{self._server.server_address[1]}/ask"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self) -> "Provider":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    def stall(self, keys: list[str]) -> Reply:
        """An `answer` that comes only once `released` is set."""
        self.released.wait()
        return scan(keys)

    def keys(self) -> list[str]:
        return sorted(key for call in self.calls for key in call)

    def resource(self, **spec: Any) -> Document:
        bundle = base64.b64encode(self.authority.with_suffix(".crt").read_bytes()).decode()
        return {"apiVersion": "externaldata.gatekeeper.sh/v1beta1", "kind": "Provider",
                "metadata": {"name": self.name}, "spec": {"url": self.url, "caBundle": bundle, "timeout": 30, **spec}}


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, provider: Provider, context: ssl.SSLContext) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.provider = provider
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Failed handshakes and callers that hang up are what the tests are about."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def setup(self) -> None:
        self.server.provider.connections += 1
        super().setup()

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        assert (request["apiVersion"], request["kind"]) == ("externaldata.gatekeeper.sh/v1beta1", "ProviderRequest")
        self.server.provider.calls.append(request["request"]["keys"])
        reply = self.server.provider.answer(request["request"]["keys"])
        if isinstance(reply, dict):
            reply = json.dumps({"kind": "ProviderResponse", "response": reply}).encode()
        status, headers, body = (200, {}, reply) if isinstance(reply, bytes) else reply
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        pass
