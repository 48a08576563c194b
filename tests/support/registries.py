"""OCI images, and two registries on loopback to hold them: Debian's docker-registry, and a mock."""
import base64
import contextlib
import hashlib
import http.server
import io
import json
import re
import socket
import ssl
import subprocess
import tarfile
import threading
import time
import urllib.request
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple, Optional, Union

from support.documents import Document

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"
TITLE = "org.opencontainers.image.title"

USER, PASSWORD = "author", "open:sesame"
PASSWORD_IN_BCRYPT = "$2b$04$MrdlSL0mBLhQSyLvfRNQEumHPCy9HuhIE277WbblA3TXcmnmH1ddy"
AUTH = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()


def digest_of(content: bytes, algorithm: str = "sha256") -> str:
    return f"{algorithm}:{hashlib.new(algorithm, content).hexdigest()}"


class Blob(NamedTuple):
    content: bytes
    fields: Document  # Of its descriptor.

    def descriptor(self) -> Document:
        return {"mediaType": "application/vnd.oci.image.layer.v1.tar+gzip", "digest": digest_of(self.content),
                "size": len(self.content), **self.fields}


def entry(name: str, kind: bytes = tarfile.REGTYPE, target: str = "", size: int = 0) -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)
    header.type, header.linkname, header.size = kind, target, size
    return header


Member = Union[tuple[str, str], tarfile.TarInfo]


def layer(*members: Member, compressed: bool = True) -> Blob:
    """A container image's layer. A member is (path, text), or a header with no content."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") if compressed else tarfile.open(fileobj=out, mode="w") as archive:
        for member in members:
            if isinstance(member, tarfile.TarInfo):
                archive.addfile(member)
            else:
                content = member[1].encode()
                archive.addfile(entry(member[0], size=len(content)), io.BytesIO(content))
    return Blob(out.getvalue(), {})


def oras_file(name: str, text: str) -> Blob:
    return Blob(text.encode(), {"annotations": {TITLE: name}})


def oras_folder(name: str, *files: tuple[str, str]) -> Blob:
    archive = layer(entry(name, tarfile.DIRTYPE), *((f"{name}/{path}", text) for path, text in files))
    return Blob(archive.content, {"annotations": {TITLE: name, "io.deis.oras.content.unpack": "true"}})


class Registry:
    """Its one repository is `team/policies`."""
    host: str

    def store(self, collection: str, name: str, content: bytes, media_type: str) -> None:
        raise NotImplementedError

    def name(self, version: str = "v1") -> str:
        return f"{self.host}/team/policies{'@' if ':' in version else ':'}{version}"

    def push_manifest(self, tag: str, media_type: str, **fields: Any) -> Document:
        content = json.dumps({"schemaVersion": 2, "mediaType": media_type, **fields}).encode()
        for name in (tag, digest_of(content)):
            self.store("manifests", name, content, media_type)
        return {"mediaType": media_type, "digest": digest_of(content), "size": len(content)}

    def push(self, *layers: Blob, tag: str = "v1") -> Document:
        """Returns the manifest's descriptor."""
        config = Blob(b"{}", {"mediaType": "application/vnd.oci.image.config.v1+json"})
        for blob in (config, *layers):
            self.store("blobs", blob.descriptor()["digest"], blob.content, "application/octet-stream")
        return self.push_manifest(tag, MANIFEST, config=config.descriptor(),
                                  layers=[each.descriptor() for each in layers])


class RealRegistry(Registry):
    def __init__(self, host: str) -> None:
        self.host = host

    def send(self, method: str, url: str, content: bytes = b"", media_type: str = "text/plain") -> str:
        request = urllib.request.Request(url, content, {"Authorization": f"Basic {AUTH}", "Content-Type": media_type},
                                         method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as reply:
            return str(reply.headers["Location"])

    def store(self, collection: str, name: str, content: bytes, media_type: str) -> None:
        base = f"http://{self.host}/v2/team/policies/{collection}"
        url = f"{self.send('POST', f'{base}/uploads/')}&digest={name}" if collection == "blobs" else f"{base}/{name}"
        self.send("PUT", url, content, media_type)


@contextlib.contextmanager
def real_registry(folder: Path, with_password: bool) -> Iterator[RealRegistry]:
    settings: Document = {"version": "0.1", "http": {"addr": "127.0.0.1:0"},
                          "storage": {"filesystem": {"rootdirectory": str(folder / "storage")}}}
    if with_password:
        (folder / "passwords").write_text(f"{USER}:{PASSWORD_IN_BCRYPT}\n")
        settings["auth"] = {"htpasswd": {"realm": "tests", "path": str(folder / "passwords")}}
    (folder / "settings.yml").write_text(json.dumps(settings))
    log = folder / "log"
    with log.open("w") as output, subprocess.Popen(["docker-registry", "serve", folder / "settings.yml"],
                                                   stdout=output, stderr=output) as process:
        try:
            deadline = time.monotonic() + 60
            while not (listening := re.search(r'listening on (127\.0\.0\.1:\d+)"', log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.02)
            yield RealRegistry(listening[1])
        finally:
            process.kill()


class Request(NamedTuple):
    origin: str
    path: str
    authorization: Optional[str]
    body: str


Reply = tuple[int, dict[str, str], bytes]


class MockRegistry(Registry):
    """Serves what is pushed, unless `intercept` gives a reply.

    It is also an HTTP proxy that forwards nothing: it answers for every host itself, and after CONNECT with `tls`.
    So a test can name a remote registry and stay on loopback.
    """

    def __init__(self) -> None:
        self.stored: dict[str, Reply] = {}
        self.requests: list[Request] = []
        self.intercept: Callable[[Request], Optional[Reply]] = lambda request: None
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)

    def store(self, collection: str, name: str, content: bytes, media_type: str) -> None:
        headers = {"Content-Type": media_type, "Docker-Content-Digest": digest_of(content)}
        self.stored[f"/v2/team/policies/{collection}/{name}"] = 200, headers, content


@contextlib.contextmanager
def mock_registry() -> Iterator[MockRegistry]:
    mock = MockRegistry()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            scheme = "https" if isinstance(self.connection, ssl.SSLSocket) else "http"
            request = Request(f"{scheme}://{self.headers['Host']}", re.sub(r"^http://[^/]*", "", self.path),
                              self.headers["Authorization"],
                              self.rfile.read(int(self.headers["Content-Length"] or 0)).decode())
            mock.requests.append(request)
            stored: Reply = mock.stored.get(request.path, (404, {}, b""))
            status, headers, content = mock.intercept(request) or stored
            with contextlib.suppress(ConnectionError):
                self.send_response(status)
                for name, value in {"Content-Length": str(len(content)), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        do_POST = do_GET

        def do_CONNECT(self) -> None:
            self.send_response(200)
            self.end_headers()
            connection: socket.socket = self.connection
            with contextlib.suppress(OSError), mock.tls.wrap_socket(connection, server_side=True) as inner:
                Handler(inner, self.client_address, self.server)

        def log_message(self, format: str, *arguments: Any) -> None:
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        mock.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield mock
        finally:
            server.shutdown()
