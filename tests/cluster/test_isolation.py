"""In a cluster too, no policy holds up another, no Secret's values get out, and descriptors do not run out."""
import json
import shutil
import subprocess

import pytest

from audit_world import REPORTS, config_map, install_report_crds, on_config_maps
from cluster_policies import on_pods, rule, violator, wait_for_denial
from image_root import make_image_root
from installation import CRDS, NAMESPACE, REGISTRATION, Installation, path_of
from support.documents import custom_resource_definition, kinds, thing
from support.puppet import constraint, template
from support.secret_policies import find_leaks, policies, secret
from support.webhook import PATIENCE, wait_until

RBAC = "rbac.authorization.k8s.io"
SLOW = rule("Slow", f'regex.match("{"a?" * 200000}", input.review.name)\n  msg := "m"')


@pytest.fixture
def installed(cluster, webhook_binary, tmp_path):
    with Installation(cluster, webhook_binary, tmp_path) as installation:
        yield installation


def audited(cluster, policy, patience=PATIENCE, **fields):
    def status():
        stored = cluster.get(path_of(policy)).get("status", {})
        assert "auditTimestamp" in stored and {key: stored.get(key) for key in fields} == fields
        return stored

    return wait_until(status, "the audit's status", patience)


def test_a_slow_template_is_refused_and_if_stored_holds_up_nothing(installed, cluster):
    replica = installed.start()
    installed.enforce(template())
    assert "the time budget is spent" in installed.try_create(SLOW).message
    cluster.must("DELETE", REGISTRATION)
    wait_until(lambda: installed.try_create(SLOW).ok)
    installed.create(SLOW)
    wait_until(lambda: replica.logs(msg="policy is slow to load; going on with the others meanwhile"))
    installed.create(on_pods("quick"))
    assert "the time budget is spent" in installed.status(SLOW)["byPod"][0]["errors"][0]["message"]
    assert [line["name"] for line in replica.logs() if line["msg"] in ("policy loaded", "policy does not load")] == [
        "puppet", "quick", "slow"]


def test_a_template_that_is_only_rather_slow_comes_into_force(installed):
    rather_slow = rule("Rather", f'regex.match("{"a?" * 20000}", input.review.name)\n  msg := "matched"')
    first = installed.start("--webhook-timeout=30s")
    installed.enforce(rather_slow, constraint("rather", kind="Rather", match={"kinds": kinds("", "Pod")}))
    installed.stop(first)
    second = installed.launch().wait_until_ready()
    assert second.metric("gatekeeper_constraints", status="active") == 1
    assert second.logs(msg="policy is slow to load; going on with the others meanwhile")
    installed.enlist(second)
    wait_for_denial(installed, violator("any"), "[rather] matched")


def test_runaways_cost_the_continuous_audit_little(installed, cluster):
    steps = "".join(f"v{n + 1} := [v{n}, v{n}]; " for n in range(40))
    doubling = template("Doubling", 'package d\nviolation[{"msg": "m", "details": v40}] { v0 := input.review.name; ' +
                        steps + "true }")
    cluster.create_namespace("runaways")
    scope = {"namespaces": ["runaways"]}
    spinning, doubled, plain = (on_config_maps("spin", **scope), on_config_maps("doubled", kind="Doubling", **scope),
                                on_config_maps("plain", **scope))
    installed.create(*(config_map("runaways", f"m{n}", {"spin": "spin", "plain": "violate"}) for n in range(100)))
    installed.start()
    installed.create(template(), doubling, spinning, doubled, plain)
    auditor = installed.launch(component="audit").wait_until_ready()
    # At five seconds each, these would take far longer than a test waits.
    audited(cluster, spinning, totalViolations=0, totalErrors=100)
    audited(cluster, doubled, totalViolations=100, totalErrors=None)
    audited(cluster, plain, totalViolations=100)
    assert auditor.get("/healthz")[0] == 200


def test_no_log_event_status_or_report_holds_a_secrets_values(installed, cluster, portcullis, write):
    install_report_crds(cluster)
    cluster.apply([thing(f"{RBAC}/v1", "ClusterRole", "writes-all", None,
                         rules=[{"apiGroups": ["wgpolicyk8s.io"], "resources": ["*"], "verbs": ["*"]}]),
                   thing(f"{RBAC}/v1", "ClusterRoleBinding", "writes-all", None,
                         roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": "writes-all"},
                         subjects=[{"kind": "ServiceAccount", "name": "portcullis-audit", "namespace": NAMESPACE}])])
    cluster.create_namespace("vault")
    chosen = ("whole", "decoded", "yaml", "encodedinlarger", "fromannotation", "details", "nomsg")
    documents = [each for each in policies(enforcementAction="warn")
                 if each["metadata"]["name"].replace("-", "").removeprefix("q") in chosen]
    constraints = documents[len(chosen):]
    for each in constraints:
        each["spec"]["match"]["namespaces"] = ["vault"]
    replica = installed.start("--log-denies", "--emit-admission-events")
    installed.enforce(*documents)
    subject = secret("vault")
    wait_until(lambda: "[hidden]" in cluster.kubectl("create", "--dry-run=server", "-f", "-", input=subject).stderr)
    created = cluster.kubectl("create", "-f", "-", input=subject)
    auditor = installed.launch("--emit-audit-events", "--emit-policy-reports", component="audit").wait_until_ready()

    def masked(read):
        return wait_until(lambda: "[hidden]" in (text := json.dumps(read())) and text, "masked values")

    def events(process):
        return [event for event in cluster.get(f"/api/v1/namespaces/{NAMESPACE}/events")["items"]
                if event["metadata"].get("annotations", {}).get("process") == process]

    drift = portcullis("drift", f"--kubeconfig={cluster.kubeconfig}", "-f",
                       write("all.json", "\n".join(map(json.dumps, [*documents, subject]))))
    assert f"{len(documents)} policies" in drift.stderr
    outputs = [created.stderr, drift.stdout, drift.stderr,
               masked(lambda: [audited(cluster, each) for each in constraints]),
               masked(lambda: events("admission")), masked(lambda: events("audit")),
               masked(lambda: cluster.get(f"{REPORTS}/namespaces/vault/policyreports")),
               masked(replica.log_text), masked(auditor.log_text),
               json.dumps([event.get("annotations") for event in cluster.audit_events()])]
    assert find_leaks("\n".join(outputs)) == []
    cluster.must("DELETE", f"/apis/{RBAC}/v1/clusterrolebindings/writes-all")
    cluster.must("DELETE", f"{REPORTS}/namespaces/vault/policyreports")


def test_more_kinds_than_descriptors(fresh_cluster, webhook_binary, tmp_path):
    with Installation(fresh_cluster, webhook_binary, tmp_path) as installed:
        for n in range(300):
            fresh_cluster.must("POST", CRDS, custom_resource_definition("many.example.com", f"K{n}", f"k{n}s"))
        everything = constraint("many", match={"kinds": kinds("many.example.com", "*")})
        installed.create(*(thing("many.example.com/v1", f"K{number}", labels={"many": "violate"})
                           for number in range(0, 300, 10)))
        replica = installed.enlist(installed.launch("--operation=audit", open_files=(128, 256)))
        installed.create(template(), everything)
        # An API server sets up each kind's storage at its first list, which is slow on a busy machine.
        audited(fresh_cluster, everything, 3 * PATIENCE, totalViolations=30)
        wait_until(lambda: "the limit of 256 open files (ulimit -n) leaves no connection" in replica.log_text())

        installed.create(rule("Later", 'msg := "a later template"'),
                         constraint("later", kind="Later", match={"kinds": kinds("", "Pod")}))
        wait_for_denial(installed, violator("any"), "a later template")
        assert replica.get("/healthz")[0] == 200 and replica.metric("portcullis_watches_failing") == 0
        assert "too many open files" not in replica.log_text().lower()


def test_the_image_has_every_time_zone_and_a_system_without_says_so(webhook_binary, tmp_path):
    enter = make_image_root(webhook_binary, tmp_path)
    tmp_path.chmod(0o755)
    command = [*enter, "/usr/bin/portcullis", "eval", "-f", "raw", 'time.clock([0, "US/Eastern"])[0]']
    assert subprocess.check_output(command, text=True) == "19\n"
    shutil.rmtree(tmp_path / "usr/share/zoneinfo/US")
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "install tzdata and tzdata-legacy" in done.stderr
