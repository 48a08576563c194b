"""The audit's long runs, for `make soak-audit`. Each prints what it measured. Unlike the tests, these judge speed."""
import html
import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Callable, Iterator, Union

import pytest
import yaml

from audit_world import findings, run_audit
from control_plane import Cluster
from installation import REGISTRATION, Installation, collection_of, path_of
from support.documents import Document
from support.puppet import constraint, pod, template, write_policies
from support.webhook import wait_until

MEGABYTE = 1000000
Workloads = Callable[[int], Path]


@pytest.fixture
def workload(repository: Path, tmp_path: Path) -> Iterator[Workloads]:
    """Makes the standard workload with so many objects. The files are big, so they go with the test."""
    if not os.environ.get("LIBRARY"):
        pytest.skip("the standard workload needs LIBRARY")

    def make(objects: int) -> Path:
        subprocess.run([repository / "tests/conformance/make-workload", os.environ["LIBRARY"], tmp_path / "workload",
                        f"--objects={objects}", "--reviews=0"], check=True)
        return tmp_path / "workload"

    yield make
    shutil.rmtree(tmp_path / "workload")


def measure(output: Path, *command: Union[str, Path]) -> int:
    """Returns the peak resident bytes."""
    start = time.monotonic()
    with output.open("wb") as out:
        process = subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 1
    print(f"\n{Path(command[-1]).name}: {Path(command[-1]).stat().st_size / MEGABYTE:.0f} MB in "
          f"{time.monotonic() - start:.2f} s ({usage.ru_utime + usage.ru_stime:.2f} s of processor time), "
          f"peak {usage.ru_maxrss * 1024 / MEGABYTE:.0f} MB")
    return usage.ru_maxrss * 1024


@pytest.mark.parametrize("count", [10000, 100000])
def test_memory_does_not_follow_the_objects(portcullis_binary: Path, workload: Workloads, count: int) -> None:
    folder = workload(count)
    with (folder / "cluster.json").open() as lines, (folder / "list.json").open("w") as out:
        out.write('{"apiVersion": "v1", "items": [')
        out.writelines(("," if number else "") + line for number, line in enumerate(lines))
        out.write('], "kind": "List"}')
    for name in ("cluster.json", "list.json"):
        assert measure(folder / f"report-{name}", portcullis_binary, "audit", "-o", "json", "-f", folder / "policies",
                       "-f", folder / name) < 150 * MEGABYTE
    stream, listed = (json.loads((folder / f"report-{name}").read_text()) for name in ("cluster.json", "list.json"))
    assert stream["objects"] == count and findings(stream) == findings(listed)
    print(f"{len(stream['violations'])} violations")


def test_audit_of_files_reports_what_test_does(portcullis: Callable[..., Any], workload: Workloads) -> None:
    folder = workload(2000)
    inputs = ("-f", folder / "policies", "-f", folder / "cluster.json", "-o", "json")
    tested = sorted((each["constraint"]["metadata"]["name"], each["violatingObject"]["metadata"]["namespace"],
                     each["violatingObject"]["metadata"]["name"], each["msg"])
                    for each in json.loads(portcullis("test", *inputs).stdout))
    assert tested and findings(json.loads(portcullis("audit", *inputs).stdout)) == tested
    print(f"\nboth report the same {len(tested)} violations")


def store_objects(cluster: Cluster, folder: Path) -> list[Document]:
    def store(line: str) -> Any:
        document = json.loads(line)
        for field in ("uid", "resourceVersion", "managedFields"):
            document["metadata"].pop(field, None)
        for field in ("clusterIP", "clusterIPs", "priority"):
            document.get("spec", {}).pop(field, None)
        cluster.must("POST", collection_of(document), document)
        return document

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(store, (folder / "namespaces.json").read_text().splitlines()))
        return list(pool.map(store, (folder / "cluster.json").read_text().splitlines()))


@pytest.fixture
def cluster(tmp_path: Path) -> Iterator[Cluster]:
    (tmp_path / "cluster").mkdir()
    started = Cluster(tmp_path / "cluster")
    yield started
    started.stop()


def test_the_continuous_audit_agrees_and_keeps_up(portcullis: Callable[..., Any], webhook_binary: Path,
                                                  workload: Workloads, cluster: Cluster, tmp_path: Path) -> None:
    folder = workload(2000)
    stored = store_objects(cluster, folder)
    policies = [yaml.safe_load(path.read_text()) for path in sorted((folder / "policies").iterdir(), reverse=True)]
    with Installation(cluster, webhook_binary, tmp_path) as installed:
        installed.start()
        installed.create(*policies)
        installed.stop_all()
        cluster.must("DELETE", REGISTRATION)
        start = time.monotonic()
        report = run_audit(portcullis, cluster.kubeconfig)[1]
        print(f"\n{len(stored)} objects stored; the command took {time.monotonic() - start:.2f} s")
        assert report["complete"] and len(report["constraints"]) == len(policies) / 2

        def wait_for_total(each: Document, total: int) -> None:
            path = path_of(constraint(each["name"], kind=each["kind"]))
            wait_until(lambda: cluster.get(path).get("status", {}).get("totalViolations") == total, path)

        auditor = installed.launch("--audit-interval=1h", component="audit", has_pod=False)
        for each in report["constraints"]:
            wait_for_total(each, each["violations"])
        print(f"both count {len(report['violations'])} violations; peak {auditor.memory('VmHWM') / MEGABYTE:.0f} MB; "
              f"a pass takes {auditor.logs(event_type='audit_finished')[0]['duration']}")

        watched, = (each for each in report["constraints"] if each["kind"] == "K8sBlockLoadBalancer")
        subject = path_of(next(each for each in stored if each["spec"].get("type") == "ClusterIP"))
        breaks, fixes = ({"spec": {"type": name}} for name in ("LoadBalancer", "ClusterIP"))
        for word, patch, more in (("break", breaks, 1), ("fix", fixes, 0), ("break", breaks, 1), ("delete", None, 0)):
            start = time.monotonic()
            cluster.must("PATCH" if patch else "DELETE", subject, patch)
            wait_for_total(watched, watched["violations"] + more)
            print(f"{word}: in the status after {time.monotonic() - start:.2f} s")
            assert time.monotonic() - start < 5
        assert len(auditor.logs(event_type="audit_started")) == 1


def test_a_browser_shows_50000_violations_and_hostile_text_as_text(portcullis: Callable[..., Any],
                                                                   tmp_path: Path) -> None:
    hostile = '</script><img src=x onerror="document.title=1"><script>document.title=1</script>'
    pods = [pod({"flooded": "flood"}, name=f"web-{n}", namespace=f"shop-{n}") for n in range(10)]
    path = write_policies(tmp_path / "all.json", [template(), constraint("flooded"), constraint("echoed"), *pods,
                                                  pod({"echoed": "violate"}, annotations={"message": hostile})])
    page = tmp_path / "report.html"
    page.write_text(portcullis("audit", "-f", path, "-o", "html").stdout)
    quiet = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    start = time.monotonic()
    shown = subprocess.run(["chromium", "--headless", *quiet, f"--user-data-dir={tmp_path / 'browser'}", "--dump-dom",
                            page.as_uri()], capture_output=True, text=True, check=True, timeout=120).stdout
    print(f"\n{page.stat().st_size / MEGABYTE:.1f} MB; the browser started, drew it and ended in "
          f"{time.monotonic() - start:.1f} s")
    assert "1 to 50 of 50,001" in shown and html.escape(hostile, quote=False) in shown
    assert "<title>Portcullis audit</title>" in shown and "<img" not in shown
