"""A webhook that keeps what a real API server sends it, and then denies the request."""
import base64
import http.client
import http.server
import json
import ssl
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Optional

from control_plane import Cluster
from support.certificates import make_pair
from support.documents import Document
from support.webhook import wait_until

USER = "listened-to"


class Listener:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.heard: list[Document] = []
        self.refusal = ""
        self.resources: dict[tuple[str, str], Document] = {}
        self.connection = http.client.HTTPSConnection("127.0.0.1", cluster.port, timeout=90,
                                                      context=ssl.create_default_context(cafile=cluster.ca_file))

    def collection(self, document: Document, namespace: str) -> str:
        version, kind = key = document["apiVersion"], document["kind"]
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        if key not in self.resources:
            self.resources[key] = next(each for each in self.cluster.must("GET", root)["resources"]
                                       if each["kind"] == kind and "/" not in each["name"])
        resource = self.resources[key]
        return f"{root}/namespaces/{namespace}/{resource['name']}" if resource["namespaced"] else \
            f"{root}/{resource['name']}"

    def request_for(self, document: Document, namespace: str = "default") -> Optional[Document]:
        """The AdmissionRequest of a dry run, or None if the server refused it first, as `refusal` then says."""
        self.heard.clear()
        self.connection.request("POST", self.collection(document, namespace) + "?dryRun=All", json.dumps(document), {
            "Authorization": f"Bearer {self.cluster.token}", "Content-Type": "application/json",
            "Impersonate-User": USER, "Impersonate-Group": "system:masters"})
        self.refusal = self.connection.getresponse().read().decode()
        return self.heard[0] if self.heard else None


def handler_for(listener: Listener) -> type[http.server.BaseHTTPRequestHandler]:
    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            listener.heard.append(review.pop("request"))
            body = json.dumps({**review, "response": {"uid": listener.heard[-1]["uid"], "allowed": False}}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments: Any) -> None:
            pass

    return Handler


@contextmanager
def listening(cluster: Cluster, folder: Path, stage: str = "validating") -> Iterator[Listener]:
    """At the stage "mutating" an object has its defaults, but has not been validated, so any object gets there."""
    listener = Listener(cluster)
    stem = make_pair(folder / "listener", "listener")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(f"{stem}.crt", f"{stem}.key")
    configurations = f"/apis/admissionregistration.k8s.io/v1/{stage}webhookconfigurations"
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler_for(listener)) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        cluster.must("POST", configurations, {"metadata": {"name": "listener"}, "webhooks": [{
            "name": "listener.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "matchConditions": [{"name": "user", "expression": f"request.userInfo.username == '{USER}'"}],
            "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}",
                             "caBundle": base64.b64encode(Path(f"{stem}.crt").read_bytes()).decode()},
            "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["*"]}]}]})
        try:
            wait_until(lambda: listener.request_for({"apiVersion": "v1", "kind": "ConfigMap",
                                                     "metadata": {"name": "a"}}), "the listener's registration")
            yield listener
        finally:
            cluster.must("DELETE", f"{configurations}/listener")
            listener.connection.close()
            server.shutdown()
