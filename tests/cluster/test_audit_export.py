"""Violation export, with the shipped arguments, permissions and CRD."""
import base64
import copy
import json
import re
import subprocess

import pytest
import yaml

from audit_world import config_map, on_config_maps
from cluster_policies import rule
from control_plane import require_programs
from installation import CRDS, DEPLOY, NAMESPACE, REGISTRATION, Installation, manifest_documents, path_of
from support.documents import kinds, thing
from support.puppet import constraint, template
from support.webhook import wait_until

CONNECTIONS = "/apis/connection.gatekeeper.sh/v1alpha1/connections"
DEFINITION = f"{CRDS}/connections.connection.gatekeeper.sh"
GOOD = {"path": "/violations", "maxAuditResults": 2}

# The driver, the config, words of the CRD's refusal, and words of the controller's.
INVALID = [
    ("kafka", GOOD, '"kafka": supported values: "disk"', '"kafka" is unknown: use disk'),
    ("disk", {"maxAuditResults": 2}, "config.path: Required", "absolute path"),
    *(("disk", {**GOOD, "path": path}, "config.path: Invalid", "absolute path, with no ..")
      for path in ("violations", "/violations/../other")),
    ("disk", {"path": "/violations"}, "config.maxAuditResults: Required", "from 1 to 5"),
    *(("disk", {**GOOD, "maxAuditResults": count}, "config.maxAuditResults: Invalid", "from 1 to 5")
      for count in (0, 6, "2")),
    ("disk", {**GOOD, "closedConnectionTTL": "soon"}, "closedConnectionTTL: Invalid", "from 1m to 10m"),
    ("dapr", {"component": "pubsub"}, '"dapr": supported values: "disk"', "dapr is not supported: use disk"),
]


def connection(config, driver="disk", name="audit-connection", namespace=NAMESPACE):
    return thing("connection.gatekeeper.sh/v1alpha1", "Connection", name, namespace,
                 spec={"driver": driver, "config": config})


def to_folder(folder, **metadata):
    return connection({**GOOD, "path": str(folder)}, **metadata)


@pytest.fixture(scope="module")
def installation(cluster, webhook_binary, tmp_path_factory):
    """A webhook replica makes the constraints' CRDs, and then goes."""
    with Installation(cluster, webhook_binary, tmp_path_factory.mktemp("export")) as installed:
        replica = installed.start()
        cluster.create_namespace("export")
        scoped = constraint("scoped", "scoped", match={"kinds": kinds("", "ConfigMap"), "namespaces": ["export"]},
                            scopedEnforcementActions=[
                                {"action": "warn", "enforcementPoints": [{"name": "audit.gatekeeper.sh"}]}])
        scoped["metadata"]["annotations"] = {"team": "shop", "kubectl.kubernetes.io/last-applied-configuration": "{}"}
        installed.create(
            template(), rule("Leak", 'msg := sprintf("it is %v", [base64.decode(input.review.object.data.key)])'),
            scoped, on_config_maps("plain", namespaces=["export"]),
            constraint("leak", "dryrun", kind="Leak", match={"kinds": kinds("", "Secret"), "namespaces": ["export"]}))
        installed.stop(replica)
        cluster.must("DELETE", REGISTRATION)
        yield installed


@pytest.fixture
def installed(installation, cluster):
    yield installation
    installation.stop_all()
    for each in cluster.get(CONNECTIONS)["items"]:
        cluster.must("DELETE", path_of(each))


def start_exporter(installed, *arguments):
    return installed.launch("--enable-violation-export", "--audit-interval=1h", *arguments, component="audit")


def wait_for_state(installed, document, active, error_type=None, words=""):
    def says_so():
        [entry] = installed.status(document)["byPod"]
        errors = [(each["type"], words in each["message"]) for each in entry.get("errors", [])]
        assert (entry["active"], errors) == (active, [(error_type, True)] if error_type else []), entry
        return entry

    return wait_until(says_so, "the Connection's status")


def test_a_pass_is_one_file_in_gatekeepers_format(installed, cluster, tmp_path):
    long = config_map("export", "long", {"plain": "violate"})
    long["metadata"]["annotations"] = {"message": '<"a">\n' + "x" * 300}
    installed.create(long, config_map("export", "scoped", {"scoped": "violate"}),
                     config_map("export", "torn", {"plain": "conflict"}),
                     thing("v1", "Secret", "key", "export", data={"key": base64.b64encode(b"swordfish").decode()}))
    manual = (DEPLOY.parent.parent / "docs/guides/audit.md").read_text()
    [documented] = re.findall(r"(?s)<!-- test: connection -->\n```yaml\n(.*?)```", manual)
    stored = yaml.safe_load(documented.replace("/tmp/violations", str(tmp_path)))
    installed.create(stored)
    auditor = start_exporter(installed, "--constraint-violations-limit=0")
    assert wait_for_state(installed, stored, True) == {
        "id": installed.name_of(auditor), "connectionUID": cluster.get(path_of(stored))["metadata"]["uid"],
        "observedGeneration": 1, "operations": ["audit"], "active": True}

    [started] = wait_until(lambda: auditor.logs(event_type="audit_started"))
    run = started["audit_id"]
    first, *lines, last = (tmp_path / f"topics/audit-channel/{run.replace(':', '_')}.log").read_text().splitlines()
    assert [first, last] == [f'{{"id":"{run}","message":"audit is {word}"}}' for word in ("started", "completed")]

    def line(kind, name, message, action, resource, details=None, labels=None, **more):
        fields = {"id": run, "details": details, "eventType": "violation_audited",
                  "group": "constraints.gatekeeper.sh", "version": "v1beta1", "kind": kind, "name": name,
                  "message": message, "enforcementAction": action, **more, "resourceAPIVersion": "v1",
                  "resourceKind": resource[0], "resourceNamespace": "export", "resourceName": resource[1],
                  "resourceLabels": labels}
        text = json.dumps({key: value for key, value in fields.items() if value}, separators=(",", ":"))
        return text.replace("<", "\\u003c").replace(">", "\\u003e")

    ordered = {"order": "violate"}
    assert sorted(lines) == sorted([
        line("Leak", "leak", "it is [hidden]", "dryrun", ("Secret", "key")),
        line("Puppet", "plain", '<"a">\n' + "x" * 247 + "...", "dryrun", ("ConfigMap", "long"), ordered,
             {"plain": "violate"}),
        line("Puppet", "scoped", "ordered to violate", "scoped", ("ConfigMap", "scoped"), ordered,
             {"scoped": "violate"}, enforcementActions=["warn"], constraintAnnotations={"team": "shop"})])
    assert auditor.metric("portcullis_export_runs_total", status="success") == 1


def test_runs_are_rotated_across_a_restart_and_nothing_else_is_deleted(installed, cluster, tmp_path, write):
    others = {write(name, "another's") for name in ("own/2020-01-01T00_00_00Z.log", "own/notes.txt", "beside.log")}

    def ours():
        return set(tmp_path.glob("own/*.log")) - others

    stored = to_folder(tmp_path)
    installed.create(stored)
    first = start_exporter(installed, "--audit-channel=own")
    [earliest] = wait_until(ours, "the first run")
    installed.stop(first)
    second = start_exporter(installed, "--audit-channel=own", "--audit-interval=200ms")
    wait_until(lambda: not earliest.exists(), "the earliest run to go")
    cluster.must("DELETE", path_of(stored))
    wait_until(lambda: "there is no Connection" in second.log_text(), "the complaint")
    installed.stop(second)
    assert len(ours()) == 2 and all(each.exists() for each in others)


def test_each_fault_is_visible_and_stops_no_audit(installed, cluster, tmp_path, write):
    auditor = start_exporter(installed)
    wait_until(lambda: auditor.logs(event_type="audit_finished"), "the first pass")
    assert f"no Connection named audit-connection in {NAMESPACE}" in auditor.logs(process="export")[0]["error"]
    wait_until(lambda: auditor.metric("portcullis_writes_failing", resource="export") == 1)

    cluster.create_namespace("gatekeeper-system")
    inherited, misnamed = to_folder(tmp_path / "old", namespace="gatekeeper-system"), to_folder(tmp_path, name="typo")
    installed.create(inherited, misnamed)
    wait_for_state(installed, inherited, True)
    wait_for_state(installed, misnamed, False, "UpsertConnection", "only audit-connection counts")

    own = to_folder(write("file", ""))
    installed.create(own)
    wait_for_state(installed, own, False, "Publish", f"{tmp_path}/file: it is no folder")
    wait_for_state(installed, inherited, False, "UpsertConnection", "has no effect")
    cluster.must("PATCH", path_of(own), {"spec": {"config": {"path": str(tmp_path / "new")}}})
    wait_for_state(installed, own, True)
    assert sorted(each.parent.parent.name for each in tmp_path.glob("*/*/*.log")) == ["new", "old"]
    wait_until(lambda: auditor.metric("portcullis_writes_failing", resource="export") == 0)
    assert [auditor.metric("portcullis_export_runs_total", status=each) for each in ("success", "failure")] == [2, 2]
    wait_until(lambda: len(auditor.logs(event_type="audit_finished")) == 4, "every pass")


def test_an_invalid_connection_is_refused_by_the_crd_or_else_by_the_controller(installed, cluster):
    for driver, config, words, _ in INVALID:
        reply = installed.try_create(connection(config, driver))
        assert reply.status == 422 and words in reply.message, reply
    assert installed.try_create(connection({**GOOD, "path": "/a.b/.c", "closedConnectionTTL": "1m30s"})).ok

    # Gatekeeper's CRD takes any driver and any config.
    versions = cluster.get(DEFINITION)["spec"]["versions"]
    lax = copy.deepcopy(versions)
    lax[0]["schema"]["openAPIV3Schema"]["properties"]["spec"] = {
        "type": "object", "x-kubernetes-preserve-unknown-fields": True}
    cluster.must("PATCH", DEFINITION, {"spec": {"versions": lax}})
    try:
        stored = connection({}, "none")
        wait_until(lambda: installed.try_create(stored).ok, "the lax CRD")
        installed.create(stored)
        auditor = start_exporter(installed)
        for driver, config, _, words in INVALID:
            emptied = dict.fromkeys(cluster.get(path_of(stored))["spec"]["config"])
            cluster.must("PATCH", path_of(stored), {"spec": {"driver": driver, "config": {**emptied, **config}}})
            wait_for_state(installed, stored, False, "UpsertConnection", words)
            wait_until(lambda: words in auditor.logs(process="export")[-1]["error"], "the log")
    finally:
        cluster.must("PATCH", DEFINITION, {"spec": {"versions": versions}})

    # One that was stored before our CRD came still gets its status.
    wait_until(lambda: not installed.try_create(connection({}, "none", name="other")).ok, "our CRD")
    installed.stop(auditor)
    start_exporter(installed)
    wait_for_state(installed, stored, False, "UpsertConnection", "dapr is not supported")


def render(*settings):
    require_programs()
    return subprocess.run([DEPLOY / "make-install", "--set=enableViolationExport=true", *settings],
                          capture_output=True, text=True)


@pytest.mark.parametrize("source", [{}, {"persistentVolumeClaim": {"claimName": "violations"}}])
def test_the_chart_mounts_a_volume_where_its_connection_points(installed, cluster, source):
    reader = {"name": "reader", "image": "reader", "volumeMounts": [{"name": "tmp-violations", "mountPath": "/in"}]}
    values = {"connection": "mine", "exportVolume": source, "exportSidecar": reader,
              "podSecurityContext": {"fsGroup": 1000}}
    made = {(each["kind"], each["metadata"]["name"]): each
            for each in manifest_documents(render(f"--set-json=audit={json.dumps(values)}").stdout)}
    stored, deployment = made["Connection", "mine"], made["Deployment", "portcullis-audit"]
    spec = deployment["spec"]["template"]["spec"]
    own, sidecar = spec["containers"]
    assert {"--enable-violation-export", "--audit-connection=mine"} <= set(own["args"]) and sidecar == reader
    assert stored["spec"]["config"]["path"].startswith(own["volumeMounts"][0]["mountPath"] + "/")
    assert spec["volumes"] == [{"name": own["volumeMounts"][0]["name"], **(source or {"emptyDir": {}})}]
    assert spec["securityContext"]["fsGroup"] == 1000 and spec["securityContext"]["runAsNonRoot"]
    cluster.apply([stored, deployment], "--dry-run=server")


@pytest.mark.parametrize("setting, words", [
    ("exportBackend=dapr", "dapr is not supported: use disk"), ("audit.enabled=false", "needs audit.enabled"),
    ("audit.exportConnection.path=/tmp/violations-2", "must be inside")])
def test_the_chart_refuses_an_export_that_cannot_work(setting, words):
    done = render(f"--set={setting}")
    assert done.returncode and words in done.stderr
