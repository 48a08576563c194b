"""What a deployer waits for: dry runs of a Pod's creation, through API servers that differ only in their webhook."""
import base64
import http.client
import itertools
import json
import ssl
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import yaml

import bench_servers
from bench_measuring import Line, require, within
from bench_workload import Document, Workload, read_lines, write_lines
from control_plane import Cluster
from installation import Installation
from support.documents import kinds
from support.puppet import constraint, template

# An API server is slow for seconds on end while its heap first grows, and later while it collects garbage.
WARM_UP, COUNT = 2000, 6000


class Deployer:
    """One client of one API server, which keeps its connection."""

    def __init__(self, cluster: Cluster) -> None:
        trust = ssl.create_default_context(cafile=cluster.ca_file)
        self.link = http.client.HTTPSConnection("127.0.0.1", cluster.port, context=trust)
        self.headers = {"Authorization": f"Bearer {cluster.token}", "Content-Type": "application/json"}
        self.seconds: list[float] = []
        self.denied = 0

    def create(self, pod: Document) -> None:
        path, body = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods?dryRun=All", json.dumps(pod).encode()
        start = time.perf_counter()
        self.link.request("POST", path, body, self.headers)
        reply = self.link.getresponse()
        text = reply.read()
        self.seconds.append(time.perf_counter() - start)
        require(reply.status == 201 or b"denied the request" in text, f"a Pod was refused: {text[:500]!r}")
        self.denied += reply.status != 201


def start_cluster(stack: ExitStack, workload: Workload, name: str) -> Cluster:
    cluster = Cluster(workload.folder / f"cluster-{name}")
    stack.callback(cluster.stop)
    for namespace in read_lines(workload.namespaces):
        cluster.request("POST", "/api/v1/namespaces", {"metadata": {
            key: namespace["metadata"].get(key) for key in ("name", "labels")}})
    return cluster


def add_idle_webhook(stack: ExitStack, cluster: Cluster, binary: Path, workload: Workload) -> None:
    """It has no policy on Pods, and the plainest registration. It fails closed, so no call can be passed over."""
    policies = write_lines(workload.folder / "idle.json",
                           [template(), constraint("idle", match={"kinds": kinds("example.com", "Widget")})])
    server = stack.enter_context(bench_servers.webhook("the idle webhook", [binary, "--policies", policies], workload))
    authority = base64.b64encode((bench_servers.certificates(workload) / "tls.crt").read_bytes()).decode()
    cluster.must("POST", "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", {
        "metadata": {"name": "idle"}, "webhooks": [{
            "name": "idle.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "clientConfig": {"url": f"https://127.0.0.1:{server.port}/v1/admit", "caBundle": authority},
            "rules": [{"apiGroups": [""], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["pods"]}]}]})


def install(stack: ExitStack, cluster: Cluster, binary: Path, workload: Workload) -> None:
    """The shipped manifest, with the registration that the webhook writes."""
    installed = stack.enter_context(Installation(cluster, binary, workload.folder / "installed"))
    [port] = bench_servers.free_ports(1)
    installed.launch(f"--port={port}", f"--webhook-url=https://127.0.0.1:{port}").wait_until_ready()
    installed.create(*(yaml.safe_load(path.read_text()) for path in workload.templates))
    installed.enforce(*workload.constraints)


def measure(binary: Path, workload: Workload) -> list[Line]:
    pods = [{**pod, "metadata": {**pod["metadata"], "managedFields": None}}
            for pod in (review["request"]["object"] for review in workload.requests)]
    with ExitStack() as stack:
        clusters = [start_cluster(stack, workload, name) for name in ("bare", "idle", "ours")]
        add_idle_webhook(stack, clusters[1], binary, workload)
        install(stack, clusters[2], binary, workload)
        deployers = [Deployer(cluster) for cluster in clusters]
        orders = itertools.cycle(itertools.permutations(deployers))  # Whoever goes next meets the last one's garbage.
        for pod in itertools.islice(itertools.cycle(pods), WARM_UP + COUNT):
            for deployer in next(orders):
                deployer.create(pod)
    require([bool(deployer.denied) for deployer in deployers] == [False, False, True], "the policies did not run")
    bare, *others = (deployer.seconds[WARM_UP:] for deployer in deployers)
    idle, ours = (median(seconds - without for seconds, without in zip(other, bare)) for other in others)
    return [within("Added to a Pod's creation, through an API server", ours, "An idle webhook", idle, 1.35)]
