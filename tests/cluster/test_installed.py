"""An installation's CRDs, its audit's rights, and the metrics that its alerts and its dashboard ask for."""
import hashlib
import json
import re

import pytest
import yaml

from cluster_policies import on_pods, service_down, violator, wait_for_denial
from helm_chart import CHART, render
from installation import (AUDIT_USER, CRDS, DEPLOY, MUTATING_REGISTRATION, NAMESPACE, REGISTRATION, SECRET,
                          Installation, path_of)
from support.documents import PODS, constraint_of, template_of, thing
from support.exemptions import exemption
from support.mutators import label
from support.providers import Provider, asking_constraint, asking_template
from support.puppet import pod, serving, template
from support.webhook import wait_until

REVISION = "portcullis/revision"
SHIPPED = {crd["metadata"]["name"]: crd
           for file in (*CHART.glob("crds/*"), *DEPLOY.glob("kyverno-crds/*"), DEPLOY / "policy-reports.yaml")
           for document in [yaml.safe_load(file.read_text())] for crd in document.get("items", [document])}
# Add a line for each revision, and change none.
SPEC_DIGESTS = {"1": "fc9165ff5ca76cd0"}


@pytest.fixture
def cluster(module_cluster):
    return module_cluster


def test_the_revision_rises_when_a_crd_changes():
    """Or no leader would bring the change to a cluster."""
    [revision] = {crd["metadata"]["annotations"][REVISION] for crd in SHIPPED.values()}
    specs = json.dumps({name: crd["spec"] for name, crd in SHIPPED.items()}, sort_keys=True)
    assert (revision, hashlib.sha256(specs.encode()).hexdigest()[:16]) == list(SPEC_DIGESTS.items())[-1], \
        f"raise {REVISION} in every CRD, and add it to SPEC_DIGESTS"


def make_older(cluster, name, revision=None, labels=None, more_versions=(), **more_fields):
    """Has the CRD's spec keep only those fields, and returns the CRD."""
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": more_fields}}}
    versions = [{**each, "schema": {"openAPIV3Schema": schema}} for each in SHIPPED[name]["spec"]["versions"]]
    versions += [{**versions[0], "name": version, "storage": False} for version in more_versions]
    return cluster.must("PATCH", f"{CRDS}/{name}", {
        "metadata": {"annotations": {REVISION: revision}, "labels": labels}, "spec": {"versions": versions}})


def is_as_shipped(cluster, name):
    stored = cluster.get(f"{CRDS}/{name}")
    return (stored["spec"]["versions"] == SHIPPED[name]["spec"]["versions"] and
            SHIPPED[name]["metadata"]["annotations"].items() <= stored["metadata"]["annotations"].items())


def test_the_leader_upgrades_the_crds_and_takes_nothing_away(cluster, webhook_binary, tmp_path):
    missing, old, gatekeepers = (f"{kind}.gatekeeper.sh" for kind in (
        "connections.connection", "syncsets.syncset", "configs.config"))
    system = {"gatekeeper.sh/system": "yes"}
    mutating = pod(system, name="gatekeeper-0", namespace="gatekeeper-system")
    mutating["spec"]["containers"][0]["args"] = ["--operation=mutation-webhook"]
    with Installation(cluster, webhook_binary, tmp_path) as installed:
        cluster.apply([SHIPPED[f"{plural}.kyverno.io"] for plural in ("policies", "clusterpolicies")])
        cluster.apply(list(render({"podSecurityLevel": "", "kyverno": {"enabled": True}}).values()))
        cluster.create_namespace("gatekeeper-system")
        installed.create(mutating)
        cluster.must("PATCH", f"{CRDS}/{missing}", {"metadata": {"annotations": {"portcullis/may-delete": "true"}}})
        cluster.kubectl("delete", "crd", missing)
        make_older(cluster, old)
        make_older(cluster, "policies.kyverno.io", "0")
        kept = [make_older(cluster, gatekeepers, labels=system),
                make_older(cluster, "clusterpolicies.kyverno.io"),
                make_older(cluster, "providers.externaldata.gatekeeper.sh", "1000"),
                make_older(cluster, "assign.mutations.gatekeeper.sh", more_versions=["v2"]),
                make_older(cluster, "modifyset.mutations.gatekeeper.sh", novelty={"type": "string"})]

        replica = installed.start()
        for name in (missing, old, "policies.kyverno.io"):
            wait_until(lambda: is_as_shipped(cluster, name), name)
        assert [cluster.get(f"{CRDS}/{crd['metadata']['name']}")["spec"] for crd in kept] == [
            crd["spec"] for crd in kept]
        for loss in ("the version v2", ".spec.novelty in v1"):
            wait_until(lambda: f"since ours lacks {loss}" in replica.log_text(), "the warning")
        cluster.must("DELETE", path_of(mutating))
        wait_until(lambda: is_as_shipped(cluster, gatekeepers), "Gatekeeper's CRD, once it has gone")
        assert not replica.logs(level="error")


def test_the_audit_runs_with_no_right_to_the_registration_or_the_key(cluster, webhook_binary, tmp_path):
    def as_the_audit(method, path, body=None):
        return cluster.request(method, path, body, more_headers={"Impersonate-User": AUDIT_USER}).status

    refusal = template_of("Refusal", rego='package refusal\nviolation[{"msg": "refused"}] { true }')
    refuse = constraint_of("Refusal", "refuse", match={"kinds": [
        *PODS, {"apiGroups": ["wgpolicyk8s.io"], "kinds": ["PolicyReport"]}], "namespaces": ["reported"]})
    reports = "/apis/wgpolicyk8s.io/v1alpha2/namespaces/reported/policyreports"
    report = thing("wgpolicyk8s.io/v1alpha2", "PolicyReport", namespace="reported")
    with Installation(cluster, webhook_binary, tmp_path) as installed:
        assert as_the_audit("GET", SECRET) == 200  # By default rbac.read says so.
        cluster.kubectl("apply", "-f", DEPLOY / "policy-reports.yaml")
        cluster.apply(list(render({"podSecurityLevel": "", "audit": {"policyReports": True},
                                   "rbac": {"read": [{"apiGroups": [""], "resources": ["pods"]}]}}).values()))
        cluster.create_namespace("reported")
        installed.create(pod(namespace="reported"))
        installed.start()
        installed.enforce(refusal, refuse)
        wait_for_denial(installed, report, "refused")

        auditor = installed.launch(component="audit").wait_until_ready()
        wait_until(lambda: cluster.get(reports)["items"], "the report, which is not reviewed")
        wait_until(lambda: cluster.get(path_of(refuse))["status"].get("totalViolations"), "the status")
        assert all(entry["enforced"] for entry in installed.status(refuse)["byPod"])
        assert "forbidden" not in auditor.log_text() and auditor.metric("portcullis_watches_failing") == 0
        assert {event["user"]["username"] for event in cluster.audit_events()
                if event["requestURI"].startswith(reports) and "dryRun" not in event["requestURI"]} == {AUDIT_USER}

        lease = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/portcullis-webhook"
        for path in (REGISTRATION, MUTATING_REGISTRATION, SECRET, lease, path_of(refuse),
                     f"{CRDS}/refusal.constraints.gatekeeper.sh",
                     "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/portcullis-keep-config"):
            assert [as_the_audit(method, f"{path}?dryRun=All", {}) for method in ("PATCH", "DELETE")] == [403, 403]
        assert as_the_audit("GET", SECRET) == as_the_audit("GET", SECRET.rpartition("/")[0]) == 403

        # A pattern needs a webhook with conditions, and those keep the audit's requests from being sent at all.
        cluster.must("PATCH", path_of(refuse), {"spec": {"match": {"namespaces": ["report*"]}}})
        with service_down(installed):
            wait_until(lambda: as_the_audit("POST", f"{reports}?dryRun=All", report) == 201, "the new registration")
            wait_for_denial(installed, report, "failed calling webhook")


def test_every_metric_and_label_of_the_alerts_and_the_dashboard_is_served(cluster, webhook_binary, tmp_path):
    alerts = yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    dashboard = json.loads((CHART / "files/dashboard.json").read_text())
    queries = [*(rule["expr"] for group in alerts["groups"] for rule in group["rules"]),
               *(target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", []))]

    def unserved(samples):
        missing = []
        for query in queries:
            labels = set(re.findall(r"\w+", " ".join(re.findall(r'(?<=by \().*?(?=\))|\w+(?==~?")', query)))) - {"job"}
            bare = re.sub(r"by \(.*?\)|{.*?}|\[.*?\]|\w+\(|\b(sum|min|max|or)\b", " ", query)
            names = re.findall(r"\b[a-z]\w+", bare)
            assert names, query
            missing += [name for name in names if not any(
                labels <= set(re.findall(r'(\w+)="', found)) for found in re.findall(rf"(?m)^{name}[ {{].*", samples))]
        return missing

    with serving(webhook_binary, tmp_path / "files") as from_files:
        of_files = from_files.get("/metrics")[1]
    with Installation(cluster, webhook_binary, tmp_path) as installed, Provider(tmp_path) as provider:
        cluster.create_namespace("busy")
        installed.create(violator("guard", "busy"))
        replicas = [installed.start(), installed.launch(component="audit").wait_until_ready()]
        installed.enforce(template(), on_pods("guard"), label("seen"), provider.resource(), asking_template(),
                          asking_constraint())
        installed.create(exemption(policies=[{"kind": "Puppet", "name": "guard"}]))
        wait_for_denial(installed, violator("guard"), "[guard]")
        with service_down(installed):
            wait_for_denial(installed, violator("guard"), "failed calling webhook")
        of_the_api_server = "\n".join(re.findall(r"(?m)^apiserver_admission_webhook_.*", cluster.get("/metrics")))

        def all_are_served():
            samples = [of_files, of_the_api_server, *(each.get("/metrics")[1] for each in replicas)]
            assert unserved("\n".join(samples)) == []
            return True

        wait_until(all_are_served, "the metrics", interval=0.5)
