"""A real etcd and kube-apiserver on loopback, and the ways in which tests talk to them."""
import base64
import http.client
import json
import os
import shutil
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional, Union

import pytest
import yaml

from support.documents import Document

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "helm", "openssl", "curl")
SCRIPT = Path(__file__).with_name("control-plane")


def require_programs() -> None:
    """Skips the calling test where a cluster cannot be started. In CI it fails instead."""
    missing = [program for program in PROGRAMS if not shutil.which(program)]
    if not missing:
        return
    reason = f"CLUSTER TESTS CANNOT RUN: {', '.join(missing)} not on PATH"
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@dataclass
class Reply:
    status: int  # 0 if the API server could not be reached.
    body: Any
    warnings: list[str]

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def message(self) -> str:
        return str(self.body.get("message", "") if isinstance(self.body, dict) else self.body)


class Cluster:
    """There is no kubelet, so Pods never run. Nothing is garbage-collected until start_controllers()."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self.ca_file = folder / "api.crt"  # With api.key, it also signs client certificates.
        self.audit_log = folder / "audit.log"
        self._control("up")
        self.port, self.etcd_port = map(int, (folder / "ports").read_text().split())
        self.token = (folder / "tokens.csv").read_text().split(",")[0]
        self._tls = ssl.create_default_context(cafile=self.ca_file)

    def _control(self, verb: str) -> None:
        subprocess.run([SCRIPT, verb, self.folder], check=True, stdout=subprocess.DEVNULL)

    def bounce(self) -> None:
        """Kills the API server if it runs, and starts it again on the same port and data."""
        self._control("bounce")

    def pause(self) -> None:
        """Kills the API server, until bounce()."""
        self._control("pause")

    def start_controllers(self) -> None:
        """Those of Deployments, ReplicaSets, Jobs and Namespaces, and the garbage collector."""
        self._control("manage")

    def start_placing_pods(self) -> None:
        """In place of start_controllers(): those, the controller of quotas, and the scheduler."""
        self._control("place")

    def stop(self) -> None:
        self._control("down")

    def _call_etcd(self, path: str, body: Document) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self.etcd_port, timeout=30)
        connection.request("POST", path, json.dumps(body))
        response = connection.getresponse()
        assert response.status == 200, response.read()
        return json.load(response)

    def store(self, key: str, document: Document) -> None:
        """Writes an object to etcd, as an API server of another version might have, with no validation."""
        self._call_etcd("/v3/kv/put", {"key": base64.b64encode(f"/registry/{key}".encode()).decode(),
                                       "value": base64.b64encode(json.dumps(document).encode()).decode()})

    def compact(self) -> None:
        """Drops etcd's history. After a bounce(), which empties the caches, older list tokens have expired."""
        written = self._call_etcd("/v3/kv/put", {"key": base64.b64encode(b"compaction").decode()})
        self._call_etcd("/v3/kv/compaction", {"revision": written["header"]["revision"], "physical": True})

    def kubectl(self, *arguments: Union[str, Path], input: Union[str, Document, list[Document], None] = None,
                check: bool = True) -> "subprocess.CompletedProcess[str]":
        """Runs kubectl as the administrator. Documents given as `input` go to `-f -`."""
        if isinstance(input, dict):
            input = [input]
        if isinstance(input, list):
            input = "\n".join(map(json.dumps, input))
        shutil.rmtree(self.folder / "cache/discovery", ignore_errors=True)  # It may have another test's kinds.
        command = ["kubectl", f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder / 'cache'}", *arguments]
        result = subprocess.run(command, input=input or "", capture_output=True, text=True, timeout=300)
        assert not check or result.returncode == 0, f"kubectl {arguments}: {result.stderr}"
        return result

    def apply(self, documents: Union[str, Document, list[Document]], *arguments: str,
              check: bool = True) -> "subprocess.CompletedProcess[str]":
        return self.kubectl("apply", "-f", "-", *arguments, input=documents, check=check)

    def request(self, method: str, path: str, body: Union[Document, list[Any], bytes, None] = None,
                content_type: Optional[str] = None, accept: str = "*/*",
                more_headers: Optional[dict[str, str]] = None) -> Reply:
        """One call as the administrator, far cheaper than kubectl. A PATCH is a merge patch by default."""
        default_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type or default_type,
                   "Accept": accept, **(more_headers or {})}
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self._tls, timeout=90)
        try:
            connection.request(method, path, payload, headers)
            response = connection.getresponse()
            text = response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            return Reply(0, str(error), [])
        finally:
            connection.close()
        is_json = response.getheader("Content-Type", "").startswith("application/json")
        return Reply(response.status, json.loads(text) if is_json else text, response.headers.get_all("Warning", []))

    def must(self, method: str, path: str, body: Union[Document, list[Any], None] = None) -> Any:
        """As request(), asserting success and returning the body."""
        reply = self.request(method, path, body)
        assert reply.ok, f"{method} {path}: {reply.status} {reply.message}"
        return reply.body

    def get(self, path: str) -> Any:
        return self.must("GET", path)

    def create_namespace(self, name: str, labels: Optional[dict[str, str]] = None) -> None:
        """Namespaces never finish terminating here, so one that another test has made only gets these labels."""
        namespace = {"metadata": {"name": name, "labels": labels or {}}}
        reply = self.request("POST", "/api/v1/namespaces", namespace)
        if reply.status == 409:
            reply = self.request("PUT", f"/api/v1/namespaces/{name}", namespace)
        assert reply.ok, reply

    def service_account_token(self, namespace: str, name: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
        return str(self.must("POST", path, {"spec": {"expirationSeconds": 7200}})["status"]["token"])

    def write_kubeconfig(self, name: str, user: Document) -> Path:
        """A kubeconfig for this cluster with other credentials, such as {"token": ...}."""
        config = yaml.safe_load(self.kubeconfig.read_text())
        config["users"][0]["user"] = user
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(yaml.safe_dump(config))
        return path

    def audit_events(self) -> list[Document]:
        """The API server's audit log so far: every write by anyone but itself."""
        lines = self.audit_log.read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.endswith("\n")]
