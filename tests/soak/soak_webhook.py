"""The webhook's long runs, for `make soak`. Each prints what it measured. Unlike the tests, these judge speed."""
import json
import os
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Optional

import pytest

from support.certificates import install_pair, make_pair, served_name
from support.documents import Document
from support.puppet import PUPPET_REGO, constraint, ordering, template, write_policies
from support.webhook import Webhook, read_response, request_head, wait_until

MEGABYTE = 1000000
LOAD = Path(__file__).with_name("webhook-load")


@dataclass
class Workload:
    policies: list[Path]
    reviews: list[Document]
    violations: list[list[str]]  # What `portcullis test` says of each review, as the audit annotation has it.
    file: Path                   # The reviews, each with its verdict in its uid.


@pytest.fixture(scope="module")
def workload(repository: Path, portcullis: Callable[..., "subprocess.CompletedProcess[str]"],
             tmp_path_factory: pytest.TempPathFactory) -> Workload:
    """The standard workload if LIBRARY is set, and otherwise the starter policies with the samples."""
    folder = tmp_path_factory.mktemp("workload")
    if os.environ.get("LIBRARY"):
        subprocess.run([repository / "tests/conformance/make-workload", os.environ["LIBRARY"], folder], check=True)
        policies = [folder / "policies", folder / "namespaces.json"]
        reviews = [json.loads(line) for line in (folder / "reviews.jsonl").read_text().splitlines()]
    else:
        policies = [repository / name for name in ("templates", "constraints/starter", "tests/samples/namespace.yaml")]
        reviews = [json.loads(path.read_text()) for path in sorted(repository.glob("tests/samples/reviews/*.json"))]

    by_object: dict[str, list[str]] = {}
    files = [*policies, write_policies(folder / "reviews.json", reviews)]
    for result in json.loads(portcullis("test", "-o", "json", *(f"--filename={path}" for path in files)).stdout):
        line = f"{result['enforcementAction']} [{result['constraint']['metadata']['name']}] {result['msg']}"
        by_object.setdefault(json.dumps(result["violatingObject"], sort_keys=True), []).append(line)
    violations = [sorted(by_object.get(json.dumps(review["request"]["object"], sort_keys=True), []))
                  for review in reviews]
    for number, (review, lines) in enumerate(zip(reviews, violations)):
        verdict = "deny" if any(line.startswith("deny") for line in lines) else "allow"
        review["request"]["uid"] = f"{verdict}-{number}"
    file = folder / "expected.jsonl"
    file.write_text("".join(json.dumps(review, separators=(",", ":")) + "\n" for review in reviews))
    return Workload(policies, reviews, violations, file)


def write_puppet(folder: Path, generation: int) -> Path:
    """A template that differs each time, so that a reload compiles, and a constraint that says which it is."""
    match = {"kinds": [{"kinds": ["Pod"]}], "labelSelector": {"matchExpressions": [
        {"key": "puppet", "operator": "Exists"}]}}
    rego = PUPPET_REGO.replace("ordered to violate", f"generation {generation}")
    return write_policies(folder / "puppet.json", [template(rego=rego), constraint("puppet", match=match)])


@contextmanager
def serving_workload(binary: Path, folder: Path, workload: Workload, *arguments: str) -> Iterator[Webhook]:
    with Webhook(binary, folder, "--policies", *workload.policies, write_puppet(folder, 0), *arguments) as webhook:
        yield webhook.wait_until_ready()


def load(webhook: Webhook, workload: Workload, seconds: int, connections: int = 16) -> dict[str, float]:
    done = subprocess.run([LOAD, webhook.url(), workload.file, str(connections), str(seconds)], check=True,
                          capture_output=True, text=True)
    figures: dict[str, float] = json.loads(done.stdout)
    assert figures["bad"] == figures["wrong"] == 0 and figures["allowed"] and figures["denied"], figures
    return figures


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def test_it_agrees_with_the_test_command(webhook_binary: Path, tmp_path: Path, workload: Workload) -> None:
    with serving_workload(webhook_binary, tmp_path, workload) as webhook:
        for review, wanted in zip(workload.reviews, workload.violations):
            annotations = webhook.review(review).get("auditAnnotations", {})
            assert "errors" not in annotations
            assert sorted(annotations.get("violations", "").splitlines()) == sorted("\n".join(wanted).splitlines())
    print(f"\n{len(workload.reviews)} reviews, {sum(map(len, workload.violations))} violations")


def churn(webhook: Webhook, folder: Path, reloads: int, swaps: int) -> None:
    """Each change is seen to take effect before the next is made."""
    for generation in range(1, reloads + 1):
        write_puppet(folder, generation)
        wait_until(lambda: f"[puppet] generation {generation}" in
                   webhook.review(ordering("violate", "puppet"))["status"]["message"].split("\n"))
        if generation % (reloads // swaps) == 0:
            name = f"swap-{generation}"
            install_pair(make_pair(folder / "next", name, webhook.certificates / "ca"), webhook.certificates)
            wait_until(lambda: served_name(webhook.connect()) == name)
            webhook.get("/metrics")


@pytest.mark.parametrize("variant, reloads, swaps", [(".", 200, 20), ("thread", 20, 5)])
def test_reloads_under_load(webhook_binary: Path, tmp_path: Path, workload: Workload, variant: str, reloads: int,
                            swaps: int) -> None:
    """A report from ThreadSanitizer would spoil both the log and the exit code."""
    binary = webhook_binary.parent / variant / webhook_binary.name
    with serving_workload(binary, tmp_path, workload, "--reload-interval=10ms", "--log-denies") as webhook, \
            ThreadPoolExecutor() as pool:
        changes = pool.submit(churn, webhook, tmp_path, reloads, swaps)
        replies = 0.0
        while not changes.done():
            figures = load(webhook, workload, 10)
            replies += figures["allowed"] + figures["denied"]
        changes.result()
        assert webhook.metric("portcullis_reloads_total", source="policies", status="success") == reloads + 1
        print(f"\n{reloads} reloads, {swaps} swaps, {replies:.0f} replies, {webhook.memory() / MEGABYTE:.1f} MB")
    assert webhook.logs(level="error", logger="webhook", constraint_kind="Puppet") == []


def test_two_runaways_hold_up_nothing(webhook_binary: Path, tmp_path: Path, workload: Workload) -> None:
    def run_away(webhook: Webhook) -> None:
        body = json.dumps(ordering("spin", "puppet")).encode()
        with webhook.connect() as connection:
            connection.sendall(request_head(len(body), "/v1/admit?timeout=5s") + body)
            assert "time budget" in read_response(connection)["auditAnnotations"]["errors"]

    with serving_workload(webhook_binary, tmp_path, workload) as webhook, ThreadPoolExecutor() as pool:
        stuck = [pool.submit(timed, lambda: run_away(webhook)) for _ in range(2)]
        figures = load(webhook, workload, 3, connections=1)
        assert not any(request.done() for request in stuck)
        longest = max(request.result() for request in stuck)
    print(f"\nothers: p50 {figures['p50_us']} us, p99 {figures['p99_us']} us; stuck ones: {longest:.2f} s of 5")
    assert longest < 5 and figures["p50_us"] < 5000 and figures["p99_us"] < 50000


def test_a_million_reviews_leave_memory_flat(webhook_binary: Path, tmp_path: Path, workload: Workload) -> None:
    resident = []
    with serving_workload(webhook_binary, tmp_path, workload) as webhook:
        while (count := webhook.metric("gatekeeper_validation_request_count_total")) < 1000000:
            load(webhook, workload, 10)
            resident.append(round(webhook.memory() / MEGABYTE, 1))
        peak = webhook.memory("VmHWM") / MEGABYTE
    print(f"\n{count:.0f} reviews; MB every 10 s: {resident}; peak {peak:.1f} MB")
    assert resident[-1] < resident[0] + 2 and peak < 30


def test_500_idle_or_trickling_connections(webhook_binary: Path, tmp_path: Path, workload: Workload) -> None:
    starts: list[Optional[bytes]] = [None, b"", b"POST /v1/admit HTTP/1.1\r\nX-Padding: ", request_head(40 << 20)]
    with serving_workload(webhook_binary, tmp_path, workload, "--read-timeout=50s") as webhook, \
            ExitStack() as stack, ThreadPoolExecutor() as pool:
        context = webhook.tls()
        trickling = []
        for start in starts * 125:
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", webhook.port()))
                                             if start is None else webhook.connect(context))
            if start:
                connection.sendall(start)
                trickling.append(connection)
        running = pool.submit(load, webhook, workload, 4)
        while not running.done():
            for connection in trickling:
                connection.sendall(b" ")
            time.sleep(0.5)
        assert webhook.metric("portcullis_connections", listener="admission") >= 500
        print(f"\n{running.result()}; {webhook.memory() / MEGABYTE:.1f} MB")
        wait_until(lambda: webhook.metric("portcullis_connections_dropped_total", reason="slow") == 500, interval=0.5)


def test_cost_grows_linearly_with_the_object(webhook_binary: Path, tmp_path: Path, workload: Workload) -> None:
    review = next(review for review, lines in zip(workload.reviews, workload.violations) if not lines)
    costs = {}
    for factor in (1, 10, 100, 1000):
        larger = json.loads(json.dumps(review))
        spec = larger["request"]["object"]["spec"]
        spec["containers"] = [{**container, "name": f"{container['name']}-{copy}"}
                              for copy in range(factor) for container in spec["containers"]]
        body = json.dumps(larger).encode()
        with serving_workload(webhook_binary, tmp_path, workload) as webhook:
            assert webhook.review(review)["allowed"]
            before = webhook.memory()
            assert webhook.review(body)["allowed"]
            repeats = 10 + 1000 // factor
            start = webhook.metric("process_cpu_seconds_total")
            for _ in range(repeats):
                webhook.post(body)
            costs[factor] = (webhook.metric("process_cpu_seconds_total") - start) / repeats
            print(f"\n{len(spec['containers'])} containers, {len(body)} bytes: {costs[factor] * 1000:.2f} ms of CPU, "
                  f"{(webhook.memory() - before) / MEGABYTE:.1f} MB more", end="")
    assert all(costs[factor * 10] < 20 * costs[factor] for factor in (1, 10, 100))
