"""portcullis audit against a real API server that has nothing of ours installed."""
import http.server
import json
import threading

import pytest
import yaml

from audit_world import (REPORTS, TEMPLATES, account_with, config_map, findings, install_report_crds, on_config_maps,
                         run_audit)
from installation import collection_of
from support.documents import kinds, thing
from support.puppet import constraint, write_policies
from support.teams import gatekeeper
from support.webhook import wait_until

HOMES = ["live-a", "live-b"]
EXPECTED = [("one", "live-a", f"m{n}", "ordered to violate") for n in (0, 3, 6)]


@pytest.fixture(scope="module")
def populated(cluster):
    cluster.create_namespace("live-a", {"strict": "yes"})
    cluster.create_namespace("live-b", {"one": "violate"})
    maps = [config_map("live-a", f"m{n}", {"one": "pass" if n % 3 else "violate"}, key=f"live{n}") for n in range(8)]
    for each in (*maps, config_map("live-b", "twin", {"two": "violate"}, key="live1")):
        cluster.must("POST", collection_of(each), each)
    return cluster


@pytest.fixture
def policies(tmp_path):
    return lambda *more: write_policies(tmp_path / "p.json", [*TEMPLATES, on_config_maps("one", "deny"), *more])


class Interposer(http.server.ThreadingHTTPServer):
    """Passes GETs on to the test cluster, keeps their paths, and calls `midway` before a list's second page."""

    def __init__(self, cluster, folder, midway=lambda: None):
        self.paths, self.statuses, pending = [], [], [midway]

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(handler):
                self.paths.append(handler.path)
                if "continue=" in handler.path and pending and pending.pop()():
                    return  # The connection drops.
                reply = cluster.request("GET", handler.path, accept=handler.headers["Accept"])
                self.statuses.append(reply.status)
                handler.send_response(reply.status or 503)
                handler.end_headers()
                handler.wfile.write(json.dumps(reply.body).encode())

            def log_message(*_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        config = yaml.safe_load(cluster.kubeconfig.read_text())
        config["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{self.server_port}"}
        config["users"][0]["user"] = {}
        self.kubeconfig = folder / "interposed.kubeconfig"
        self.kubeconfig.write_text(yaml.safe_dump(config))
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *failure):
        self.shutdown()
        super().__exit__(*failure)


def test_it_finds_what_an_audit_of_a_dump_finds(populated, portcullis, policies, write):
    path = policies(on_config_maps("two", namespaceSelector={"matchLabels": {"strict": "yes"}}),
                    on_config_maps("unique", kind="Unique", namespaces=HOMES))
    code, live = run_audit(portcullis, populated.kubeconfig, "-f", path, "--chunk-size=3")
    assert (code, live["complete"]) == (1, True)
    assert findings(live) == [*EXPECTED, ("unique", "live-a", "m1", "same key as live-b/twin"),
                              ("unique", "live-b", "twin", "same key as live-a/m1")]
    dump = write("dump.json", populated.kubectl("get", "namespaces,configmaps", "-A", "-o", "json").stdout)
    dumped = json.loads(portcullis("audit", "-f", path, "-f", dump, "-o", "json").stdout)
    assert (findings(dumped), dumped["constraints"]) == (findings(live), live["constraints"])


def test_it_lists_only_what_a_constraint_can_match(populated, portcullis, policies, tmp_path):
    with Interposer(populated, tmp_path) as proxy:
        assert findings(run_audit(portcullis, proxy.kubeconfig, "-f", policies())[1]) == EXPECTED
    assert [path for path in proxy.paths if "limit=" in path] == ["/api/v1/configmaps?limit=500"]


def test_a_namespace_narrows_the_objects_but_not_the_inventory(populated, portcullis, policies):
    path = policies(on_config_maps("unique", kind="Unique"),
                    constraint("spaces", match={"kinds": kinds("", "Namespace")}, parameters={"label": "one"}))
    code, report = run_audit(portcullis, populated.kubeconfig, "-f", path, "-n", "live-b")
    assert (code, report["objects"]) == (1, 2)
    assert findings(report) == [("spaces", "", "live-b", "ordered to violate"),
                                ("unique", "live-b", "twin", "same key as live-a/m1")]
    code, report = run_audit(portcullis, populated.kubeconfig, "-f", path, "-n", "live-z")
    assert (code, report["gaps"]) == (2, [{"subject": "the namespace live-z", "cause": "does not exist"}])


def test_a_forbidden_kind_is_a_named_gap(populated, portcullis, policies):
    reader = account_with(populated, "map-reader",
                          [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}])
    path = policies(constraint("two", match={"kinds": kinds("apps", "Deployment")}))
    code, report = run_audit(portcullis, reader, "-f", path, "--fail-on=never")
    gap, = report["gaps"]
    assert (code, report["complete"], gap["subject"], findings(report)) == (2, False, "deployments.apps", EXPECTED)
    assert "forbidden" in gap["cause"]


def test_forbidden_inventory_is_an_error_not_a_pass(populated, portcullis, tmp_path):
    reader = account_with(populated, "space-reader", [{"apiGroups": [""], "resources": ["namespaces"],
                                                       "verbs": ["list"]}])
    clashing = json.loads(json.dumps(TEMPLATES[1]).replace("this.data.key", "this.metadata.name"))
    path = write_policies(tmp_path / "p.json", [clashing, constraint(
        "unique", kind="Unique", match={"kinds": kinds("", "Namespace"), "name": "live-a"})])
    code, report = run_audit(portcullis, reader, "-f", path)
    assert (code, [gap["subject"] for gap in report["gaps"]]) == (2, ["configmaps"])
    assert [report["constraints"][0][key] for key in ("matched", "passed", "errors")] == [1, 0, 1]


def test_an_api_that_is_down_is_a_gap_for_those_that_could_match_it(populated, portcullis, policies):
    service = thing("apiregistration.k8s.io/v1", "APIService", "v1.down.example.com", None,
                    spec={"group": "down.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
                          "insecureSkipTLSVerify": True, "service": {"namespace": "default", "name": "absent"}})
    populated.must("POST", collection_of(service), service)
    try:
        def gaps(*more):
            report = run_audit(portcullis, populated.kubeconfig, "-f", policies(*more))[1]
            return [gap["subject"] for gap in report["gaps"]]

        assert wait_until(lambda: gaps(constraint("two", match={"kinds": kinds("*", "Thing")}))) == [
            "the API down.example.com/v1"]
        assert gaps() == []
    finally:
        populated.must("DELETE", f"{collection_of(service)}/v1.down.example.com")


def test_a_list_outlasts_a_bounce_and_its_token(populated, portcullis, policies, tmp_path):
    def disrupt():
        populated.compact()
        populated.bounce()
        return True

    with Interposer(populated, tmp_path, disrupt) as proxy:
        done = portcullis("audit", "--kubeconfig", proxy.kubeconfig, "-f", policies(), "--chunk-size=2", "-o", "json")
    assert 410 in proxy.statuses and "outlived its token" in done.stderr
    assert (done.returncode, findings(json.loads(done.stdout))) == (1, EXPECTED)
    assert json.loads(done.stdout)["objects"] == len(populated.get("/api/v1/configmaps")["items"])


def test_an_api_server_accepts_the_policy_reports(populated, portcullis, policies):
    install_report_crds(populated)
    path = policies(on_config_maps("unique", "warn", kind="Unique"))
    done = portcullis("audit", "--kubeconfig", populated.kubeconfig, "-f", path, "-o", "policyreport",
                      "-n", "live-a", "-n", "live-z")
    populated.apply(done.stdout, "--validate=strict")
    stored = populated.get(f"{REPORTS}/namespaces/live-a/policyreports/portcullis")
    assert stored["summary"] == {"pass": 0, "fail": 3, "warn": 1, "error": 0, "skip": 0}
    assert stored["results"] == list(yaml.safe_load_all(done.stdout))[1]["results"]
    assert populated.get(f"{REPORTS}/clusterpolicyreports/portcullis")["summary"]["error"] == 1
    populated.kubectl("delete", "-f", "-", input=done.stdout)


def test_a_clusters_findings_have_teams_top_owners_and_places(populated, portcullis, tmp_path):
    cluster, policies = populated, write_policies(tmp_path / "p.json", gatekeeper())
    spec = {"hostPID": True, "restartPolicy": "Never", "containers": [{"name": "run", "image": "busybox"}]}

    def create(version, kind, plural, name, owner_version, owner_kind, owner, body):
        made = thing(version, kind, name, "live-jobs", {"app": "nightly"}, spec=body)
        made["metadata"]["ownerReferences"] = [{"apiVersion": owner_version, "kind": owner_kind, "name": owner, "uid": owner}]
        cluster.must("POST", f"/api{'s' if '/' in version else ''}/{version}/namespaces/live-jobs/{plural}", made)

    def start_job(name):
        create("batch/v1", "Job", "jobs", name, "batch/v1", "CronJob", "nightly", {"template": {"spec": spec}})
        create("v1", "Pod", "pods", f"{name}-x", "batch/v1", "Job", name, spec)

    def audit(*arguments, kubeconfig=cluster.kubeconfig):
        return portcullis("audit", "--kubeconfig", kubeconfig, "-f", policies, *arguments)

    cluster.create_namespace("live-jobs", {"team": "batch"})
    start_job("by-hand")
    for narrowing in (["-n", "live-jobs"], ["-n", "live-j*"], ["-l", "app=nightly"]):
        saved = audit(*narrowing, "--group-by", "team", "-o", "json").stdout
        found, = json.loads(saved)["violations"]
        assert (found["group"], found["object"]["topOwner"]) == ("batch", {"kind": "CronJob", "name": "nightly"})
    (tmp_path / "old.json").write_text(saved)

    cluster.must("DELETE", "/api/v1/namespaces/live-jobs/pods/by-hand-x")
    start_job("nightly-29000000")
    only_pods = account_with(cluster, "only-pods", [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}])
    for kubeconfig in (cluster.kubeconfig, only_pods):
        done = audit("-n", "live-j*", "--baseline", tmp_path / "old.json", "-o", "sarif", kubeconfig=kubeconfig)
        assert done.returncode == 0 and "0 new, 1 known, 0 fixed" in done.stderr, done.stderr
        result, = json.loads(done.stdout)["runs"][0]["results"]
        assert result["locations"][0]["physicalLocation"] == {
            "artifactLocation": {"uri": "cluster/live-jobs/CronJob/nightly"}, "region": {"startLine": 1}}
    assert "known only by their names, since jobs.batch cannot be listed" in done.stderr
    done = audit("-n", "live-j*", "--group-by", "team", kubeconfig=only_pods)
    assert done.returncode == 2 and "gap: the labels of the Namespaces: namespaces cannot be listed" in done.stderr
