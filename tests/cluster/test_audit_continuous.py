"""portcullis-webhook --operation=audit, with the shipped arguments and permissions."""
import random
import re

import pytest

from audit_world import (REPORTS, TEMPLATES, account_with, config_map, findings, install_report_crds, on_config_maps,
                         run_audit)
from cluster_policies import rule
from installation import LEASES, NAMESPACE, Installation, path_of
from support.documents import config, kinds, thing
from support.puppet import constraint, pod
from support.webhook import wait_until

RBAC = "rbac.authorization.k8s.io"
NO_PASSES = "--audit-interval=1h"


@pytest.fixture(scope="module")
def installation(cluster, webhook_binary, tmp_path_factory):
    """A webhook replica makes the constraints' CRDs, and then goes, so that the tests may store anything."""
    with Installation(cluster, webhook_binary, tmp_path_factory.mktemp("audit")) as installed:
        replica = installed.start()
        clock = rule("Clock", 'msg := sprintf("it is %d", [time.now_ns()])')
        installed.create(*TEMPLATES, clock, *(on_config_maps("first", kind=kind, namespaces=["none"])
                                              for kind in ("Puppet", "Unique", "Clock")))
        installed.stop(replica)
        cluster.must("DELETE", "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/portcullis")
        install_report_crds(cluster)
        cluster.apply([
            thing(f"{RBAC}/v1", "ClusterRole", "reporter", None,
                  rules=[{"apiGroups": ["wgpolicyk8s.io"], "resources": ["*"],
                          "verbs": ["list", "create", "patch", "delete"]}]),
            thing(f"{RBAC}/v1", "ClusterRoleBinding", "reporter", None,
                  roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": "reporter"},
                  subjects=[{"kind": "ServiceAccount", "name": "portcullis-audit", "namespace": NAMESPACE}])])
        yield installed


@pytest.fixture
def installed(installation):
    installation.delete_constraints()
    yield installation
    installation.stop_all()


def start_auditor(installed, *arguments):
    auditor = installed.launch(*arguments, component="audit").wait_until_ready()
    wait_until(lambda: auditor.logs(event_type="audit_finished"), "the first pass")
    return auditor


def wait_for_status(cluster, policy, **fields):
    def status():
        stored = cluster.get(path_of(policy)).get("status", {})
        assert {key: stored.get(key) for key in fields} == fields
        return stored

    return wait_until(status, "the audit's status")


def test_one_change_shows_with_no_full_pass(installed, cluster):
    cluster.create_namespace("follow")
    policy = on_config_maps("follow")
    subject = config_map("follow", "subject")
    installed.create(policy, subject, *(config_map("follow", f"other{n}") for n in range(5)))
    auditor = start_auditor(installed, NO_PASSES)
    wait_for_status(cluster, policy, totalViolations=0, violations=None)
    reviews = auditor.metric("portcullis_audit_reviews_total")

    def relabel(order):
        cluster.must("PATCH", path_of(subject), {"metadata": {"labels": {"follow": order}}})

    relabel("violate")
    wait_for_status(cluster, policy, totalViolations=1, violations=[{
        "group": "", "version": "v1", "kind": "ConfigMap", "namespace": "follow", "name": "subject",
        "message": "ordered to violate", "enforcementAction": "dryrun"}])
    relabel("pass")
    wait_for_status(cluster, policy, totalViolations=0, violations=None)
    relabel("conflict")
    status = wait_for_status(cluster, policy, totalViolations=0, totalErrors=1)
    assert "conflict" in status["auditErrors"][0]["message"] and auditor.metric("portcullis_audit_errors") == 1
    relabel("violate")
    wait_for_status(cluster, policy, totalViolations=1, totalErrors=None, auditErrors=None)
    cluster.must("DELETE", path_of(subject))
    wait_for_status(cluster, policy, totalViolations=0, violations=None)
    assert len(auditor.logs(event_type="audit_started")) == 1
    assert auditor.metric("portcullis_audit_reviews_total") == reviews + 4


def test_status_logs_metrics_and_events_are_gatekeepers(installed, cluster):
    cluster.create_namespace("words")
    scoped = [{"action": "warn", "enforcementPoints": [{"name": "*"}]}]
    policy = constraint("words", "scoped", scopedEnforcementActions=scoped, match={"kinds": kinds("", "ConfigMap")})
    maps = [config_map("words", name, {"words": "violate"}) for name in "cadb"]
    maps[1]["metadata"]["annotations"] = {"message": "x" * 300}
    installed.create(policy, *maps)
    auditor = start_auditor(installed, NO_PASSES, "--constraint-violations-limit=3", "--emit-audit-events")
    status = wait_for_status(cluster, policy, totalViolations=4)
    assert [each["name"] for each in status["violations"]] == ["c", "b", "a"]
    assert status["violations"][2] == {"group": "", "version": "v1", "kind": "ConfigMap", "namespace": "words",
                                       "name": "a", "message": "x" * 253 + "...", "enforcementAction": "scoped",
                                       "enforcementActions": ["warn"]}
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", status["auditTimestamp"])

    common = {"process": "audit", "audit_id": status["auditTimestamp"], "constraint_name": "words"}
    assert len(auditor.logs(**common, event_type="violation_audited", details={"order": "violate"},
                            resource_labels={"words": "violate"}, constraint_enforcement_actions=["warn"])) == 4
    assert auditor.logs(**common, event_type="constraint_audited", constraint_violations="4")
    assert [auditor.metric("gatekeeper_violations", enforcement_action=name) for name in ("scoped", "deny")] == [4, 0]
    assert auditor.metric("gatekeeper_audit_duration_seconds_count") == 1
    assert 0 < auditor.metric("gatekeeper_audit_last_run_time") <= auditor.metric("gatekeeper_audit_last_run_end_time")

    path = f"/api/v1/namespaces/{NAMESPACE}/events?fieldSelector=reason=AuditViolation,involvedObject.name=b"
    event, = wait_until(lambda: cluster.get(path)["items"], "the Event")
    assert event["message"] == "Resource Namespace: words, Constraint: words, Message: ordered to violate"
    assert (event["type"], event["source"]["component"]) == ("Warning", "gatekeeper-audit")


def test_statuses_are_left_to_gatekeeper_until_its_pods_are_gone(installed, cluster):
    cluster.create_namespace("gatekeeper-system")
    cluster.create_namespace("shared")
    theirs = pod({"gatekeeper.sh/system": "yes"}, name="gatekeeper-audit-1", namespace="gatekeeper-system")
    theirs["spec"]["containers"][0]["args"] = ["--operation=audit", "--operation=status"]
    policy = on_config_maps("shared")
    installed.create(theirs, policy, config_map("shared", "first", {"shared": "violate"}))
    auditor = start_auditor(installed, NO_PASSES)
    installed.create(config_map("shared", "second", {"shared": "violate"}))
    wait_until(lambda: auditor.metric("gatekeeper_violations", enforcement_action="dryrun") == 2, "the second")
    assert "totalViolations" not in cluster.get(path_of(policy)).get("status", {})
    cluster.must("DELETE", f"{path_of(theirs)}?gracePeriodSeconds=0")
    wait_for_status(cluster, policy, totalViolations=2)


def test_an_event_is_one_object_though_two_groups_serve_it(installed, cluster, portcullis):
    cluster.create_namespace("eventful")
    policy = constraint("twin", "dryrun", match={"kinds": kinds("*", "Event"), "namespaces": ["eventful"]})
    installed.create(policy, thing("v1", "Event", "once", "eventful", {"twin": "violate"},
                                   involvedObject={"namespace": "eventful"}))
    auditor = start_auditor(installed, NO_PASSES)
    wait_for_status(cluster, policy, totalViolations=1)
    assert [line["resource_name"] for line in auditor.logs(event_type="violation_audited")] == ["once"]
    _, report = run_audit(portcullis, cluster.kubeconfig)
    assert findings(report) == [("twin", "eventful", "once", "ordered to violate")]
    assert [(each["matched"], each["violating"]) for each in report["constraints"]] == [(1, 1)]


def test_passes_catch_the_clock_and_another_replica_takes_over(installed, cluster):
    cluster.create_namespace("clock")
    policy = on_config_maps("clock", kind="Clock", namespaces=["clock"])
    installed.create(policy, config_map("clock", "face"))

    def message():
        return wait_for_status(cluster, policy, totalViolations=1)["violations"][0]["message"]

    leader = start_auditor(installed, "--audit-interval=200ms", "--leader-lease-duration=3s")
    first = message()
    wait_until(lambda: message() != first, "another pass")
    standby = installed.launch("--leader-lease-duration=3s", component="audit").wait_until_ready()
    assert cluster.get(f"{LEASES}/portcullis-audit")["spec"]["holderIdentity"] == installed.name_of(leader)
    assert standby.metric("portcullis_audit_leader") == 0 and not standby.logs(event_type="audit_started")
    installed.stop(leader)
    installed.create(config_map("clock", "hand"))
    wait_for_status(cluster, policy, totalViolations=2)


def test_random_changes_and_a_bounce_leave_what_a_fresh_audit_finds(installed, cluster, portcullis):
    chance = random.Random(6)
    homes = [f"churn-{n}" for n in range(4)]
    for home in homes:
        cluster.create_namespace(home)

    def some_policy():
        match = {"namespaces": chance.sample(homes, 3),
                 **chance.choice([{}, {"namespaceSelector": {"matchLabels": {"strict": "yes"}}}])}
        name, kind = chance.choice([("a", "Puppet"), ("b", "Puppet"), ("c", "Unique"), ("d", "Unique")])
        return on_config_maps(name, chance.choice(["deny", "warn"]), kind, **match)

    def some_object():
        return config_map(chance.choice(homes), f"m{chance.randrange(15)}",
                          {name: chance.choice(["violate", "pass"]) for name in "ab"},
                          key=f"churn{chance.randrange(40)}")

    auditor = start_auditor(installed, NO_PASSES, "--constraint-violations-limit=1000")
    for turn in range(1000):
        roll = chance.random()
        document = some_policy() if roll < 0.1 else some_object()
        if roll > 0.9:
            cluster.must("PATCH", f"/api/v1/namespaces/{chance.choice(homes)}",
                         {"metadata": {"labels": {"strict": chance.choice(["yes", "no"])}}})
        elif chance.random() < 0.15:
            cluster.request("DELETE", path_of(document))
        else:
            reply = cluster.request("PATCH", f"{path_of(document)}?fieldManager=test", document,
                                    "application/apply-patch+yaml")
            assert reply.ok, reply
        if turn == 300:
            cluster.bounce()

    fresh = run_audit(portcullis, cluster.kubeconfig)[1]
    assert fresh["complete"] and len(fresh["constraints"]) > 1 and len(fresh["violations"]) > 10

    def agrees():
        listed = []
        for each in fresh["constraints"]:
            status = cluster.get(path_of(constraint(each["name"], kind=each["kind"]))).get("status", {})
            assert (status.get("totalViolations"), status.get("auditGaps")) == (each["violations"], None)
            listed += [(each["name"], entry["namespace"], entry["name"], entry["message"])
                       for entry in status.get("violations", [])]
        return sorted(listed) == findings(fresh)

    wait_until(agrees, "the statuses to agree with a fresh audit")
    assert len(auditor.logs(event_type="audit_started")) <= len(auditor.logs(msg="leading the audit"))


def test_both_audits_agree_on_every_kind_and_obey_the_config(installed, cluster, portcullis):
    labels = {"everything": "violate"}
    for home in ("every", "exempt"):
        cluster.create_namespace(home, labels)
    policy = constraint("everything", "dryrun")
    configs = [config(NAMESPACE, match=[{"excludedNamespaces": ["exempt"], "processes": ["audit"]}]),
               config("default", match=[{"excludedNamespaces": ["every"], "processes": ["audit"]}])]
    broken = rule("Broken", "msg := unsafe")
    installed.create(policy, *configs, broken, thing("v1", "Secret", "one", "every", labels),
                     thing(f"{RBAC}/v1", "ClusterRole", "every", None, labels), config_map("exempt", "two", labels))
    start_auditor(installed, NO_PASSES)
    wait_for_status(cluster, policy, totalViolations=3, auditGaps=None)
    code, report = run_audit(portcullis, cluster.kubeconfig)
    for each in (*configs, broken):
        cluster.must("DELETE", path_of(each))
    assert [each["object"]["kind"] for each in report["violations"]] == ["ClusterRole", "Namespace", "Secret"]
    assert (code, report["excluded"]) == (2, 2)
    assert {gap["subject"].split(":")[0] for gap in report["gaps"]} == {"ConstraintTemplate/broken"}


def test_a_forbidden_kind_is_named_until_it_is_allowed(installed, cluster):
    def rules(*resources):
        own = ["templates.gatekeeper.sh", "constraints.gatekeeper.sh", "config.gatekeeper.sh", "syncset.gatekeeper.sh",
               "expansion.gatekeeper.sh", "apiextensions.k8s.io", "coordination.k8s.io"]
        return [{"apiGroups": own, "resources": ["*"], "verbs": ["*"]},
                {"apiGroups": [""], "resources": ["namespaces", "pods", *resources], "verbs": ["list", "watch"]}]

    cluster.create_namespace("narrow", {"spaces": "violate"})
    blind, seeing = on_config_maps("narrow"), constraint("spaces", match={"kinds": kinds("", "Namespace")})
    installed.create(blind, seeing, config_map("narrow", "hidden", {"narrow": "violate"}))
    auditor = start_auditor(installed, NO_PASSES, f"--kubeconfig={account_with(cluster, 'narrow', rules())}")
    wait_for_status(cluster, seeing, totalViolations=1, auditGaps=None)
    gap, = wait_for_status(cluster, blind, totalViolations=0)["auditGaps"]
    assert gap.startswith("configmaps: cannot be listed: ") and "forbidden" in gap
    assert auditor.metric("portcullis_audit_gaps") == 1 and auditor.logs(event_type="audit_gap", subject="configmaps")
    account_with(cluster, "narrow", rules("configmaps"))
    wait_for_status(cluster, blind, totalViolations=1, auditGaps=None)


def test_policy_reports_are_written_when_they_change_and_removed_when_stale(installed, cluster):
    for name in ("polr-a", "polr-b"):
        cluster.create_namespace(name, {"polr": "violate"})
    subjects = [config_map(home, "subject", {"polr": "violate"}) for home in ("polr-a", "polr-b")]
    stale, foreign = (thing("wgpolicyk8s.io/v1alpha2", "PolicyReport", name, "default",
                            {"app.kubernetes.io/managed-by": name}) for name in ("portcullis", "another"))
    installed.create(constraint("polr", "dryrun", match={"kinds": kinds("", "ConfigMap", "Namespace")}), *subjects,
                     stale, foreign)

    def wait_for_reports(failures):
        def stored():
            items = [*cluster.get(f"{REPORTS}/policyreports")["items"],
                     *cluster.get(f"{REPORTS}/clusterpolicyreports")["items"]]
            assert {path_of(each).removeprefix(REPORTS): each.get("summary", {}).get("fail")
                    for each in items} == {"/namespaces/default/policyreports/another": None, **failures}
            return True

        wait_until(stored, "the reports")

    def writes():
        return [event for event in cluster.audit_events() if event["stage"] == "ResponseComplete" and
                event["requestURI"].startswith(f"{REPORTS}/namespaces/polr-a/")]

    lasting = {"/clusterpolicyreports/portcullis": 2, "/namespaces/polr-a/policyreports/portcullis": 1}
    auditor = start_auditor(installed, "--emit-policy-reports", "--audit-interval=100ms")
    wait_for_reports({**lasting, "/namespaces/polr-b/policyreports/portcullis": 1})
    wait_until(lambda: len(auditor.logs(event_type="audit_finished")) > 2, "more passes")
    cluster.must("DELETE", path_of(subjects[1]))
    wait_for_reports(lasting)
    assert len(writes()) == 1
    cluster.must("DELETE", f"{REPORTS}/clusterpolicyreports/portcullis")
    wait_for_reports(lasting)
    installed.delete_constraints()
    wait_for_reports({})
    cluster.must("DELETE", path_of(foreign))
