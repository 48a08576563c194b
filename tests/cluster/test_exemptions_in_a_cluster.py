"""Exemptions, links to help and the reports that teams read, through a real API server."""
import subprocess
import time

import pytest
import yaml

from cluster_policies import on_pods, violator, wait_for_admission, wait_for_denial
from installation import CRDS, DEPLOY, NAMESPACE, Installation, manifest_documents, path_of
from support import kyverno_policies as kyverno
from support.cel_documents import BINDINGS, cel_template
from support.documents import PODS, constraint_of, kinds, thing
from support.exemptions import END, EXEMPTIONS, exemption
from support.puppet import constraint, template
from support.webhook import wait_until

HELP = "https://wiki.example.com/policies#locked"
LOCKED = [{"kind": "Puppet", "name": "locked"}]
REPORTS = "/apis/wgpolicyk8s.io/v1alpha2/namespaces/{}/policyreports"
OPEN_REPORTS = "/apis/openreports.io/v1alpha1/namespaces/{}/reports"


@pytest.fixture(scope="module")
def installed(module_cluster, webhook_binary, tmp_path_factory):
    """A release is upgraded with no Exemption CRD, and its leader creates that."""
    cluster = module_cluster
    with Installation(cluster, webhook_binary, tmp_path_factory.mktemp("exemptions")) as installation:
        values = ("podSecurityLevel=", "kyverno.enabled=true", "audit.policyReports=true",
                  "rbac.everyoneReadsPolicies=true")
        cluster.apply(subprocess.run(["helm", "template", "portcullis", DEPLOY / "chart", "--namespace", NAMESPACE,
                                      *(f"--set={value}" for value in values)],
                                     capture_output=True, text=True, check=True).stdout)
        definition = DEPLOY / "chart/crds/exemptions.yaml"
        cluster.kubectl("annotate", "-f", definition, "portcullis/may-delete=true")
        cluster.kubectl("delete", "-f", definition)
        for name in ("legacy", "twin"):
            cluster.create_namespace(name)
        installation.webhook = installation.start("--default-wait-for-vapb-generation=0")
        installation.audit = installation.launch("--audit-interval=3600", "--violation-series-limit=2",
                                                 component="audit").wait_until_ready()
        installation.create(*(violator("locked", home) for home in ("legacy", "twin")))
        locked = constraint("locked", match={"kinds": PODS + kinds("rbac.authorization.k8s.io", "ClusterRole")})
        locked["metadata"]["annotations"] = {"portcullis/help": HELP}
        installation.enforce(template(), locked)
        assert wait_for_denial(installation, agent(), "[locked]").message.endswith(f" - see {HELP}")
        assert installation.webhook.metric("portcullis_watches_failing") == 0
        wait_until(lambda: cluster.get(EXEMPTIONS), "the CRD")
        yield installation


def agent(name="violates-locked-too", namespace="legacy"):
    pod = violator("locked", namespace)
    return {**pod, "metadata": {**pod["metadata"], "name": name}}


def wait_for_status(installed, document, **wanted):
    def find():
        status = installed.cluster.get(path_of(document)).get("status", {})
        assert {key: status.get(key) for key in wanted} == wanted
        return status

    return wait_until(find, "the status")


def wait_for_results(installed, collection, wanted, source="portcullis"):
    def find():
        results = [result for report in installed.cluster.get(collection)["items"] for result in report["results"]
                   if result["source"] == source]
        assert [result["result"] for result in results] == wanted
        return [results]

    return wait_until(find, "the reports")[0]


def test_an_exemption_admits_one_thing_until_it_ends(installed):
    cluster, locked = installed.cluster, on_pods("locked")
    granted = exemption("agent", LOCKED, match={"namespaces": ["legacy"], "name": "violates-*"})
    wait_for_status(installed, locked, totalViolations=2, totalExempt=None)
    installed.create(granted)
    [warning] = wait_for_admission(installed, agent()).warnings
    assert f"[locked] exempt until {END} by the exemption agent: " in warning
    role = thing("rbac.authorization.k8s.io/v1", "ClusterRole", "violates-locked", None, {"locked": "violate"})
    for other in (agent("neighbour"), agent(namespace="twin"), role):
        wait_for_denial(installed, other, "[locked]")

    status = wait_for_status(installed, locked, totalViolations=1, totalExempt=1)
    assert [(each["namespace"], each.get("exemption"), each["help"])
            for each in status["violations"] + status["exemptViolations"]] == [
        ("twin", None, HELP), ("legacy", "agent", HELP)]
    [result] = wait_for_results(installed, REPORTS.format("legacy"), ["skip"])
    assert (result["properties"]["exemption"], result["properties"]["help"]) == ("agent", HELP)
    wait_for_status(installed, granted, state="Active", totalViolations=1)
    assert cluster.kubectl("get", "exemptions").stdout.splitlines()[1].split()[:5] == [
        "agent", "platform@example.com", END, "Active", "1"]
    assert installed.audit.metric("portcullis_violations", name="locked", resource_namespace="legacy",
                                  enforcement_action="exempt") == 1

    end = int(time.time()) + 4
    expires = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(end))
    generation = cluster.must("PATCH", path_of(granted), {"spec": {"expires": expires}})["metadata"]["generation"]
    wait_until(lambda: installed.webhook.metric("portcullis_exemption_expiry_timestamp_seconds", name="agent",
                                                owner="platform@example.com") == end, "the metric")
    wait_for_denial(installed, agent(), f"(the exemption agent ended at {expires})")
    assert time.time() >= end
    wait_for_status(installed, locked, totalViolations=2, totalExempt=None, exemptViolations=None)
    wait_for_status(installed, granted, state="Expired", totalViolations=0)
    wait_for_results(installed, REPORTS.format("legacy"), ["fail"])
    assert cluster.get(path_of(granted))["metadata"]["generation"] == generation
    cluster.must("DELETE", path_of(granted))


def test_a_broken_one_is_refused_and_exempts_nothing(installed):
    cluster, granted = installed.cluster, exemption("typo", LOCKED, match={"namespaces": ["legacy"]})
    for spec, words in (({"match": {}}, "must say which objects"), ({"owner": None}, "spec.owner: Required"),
                        ({"match": {"name": "a", "namespace": "b"}}, 'did you mean "namespaces"'),
                        ({"match": {"name": "a", "namespaces": None}}, "namespaces: is empty"),
                        ({"policies": [{"kind": "ValidatingAdmissionPolicy", "name": "a"}]}, "cannot be exempted")):
        wait_for_denial(installed, exemption("typo", **spec), words)
    installed.create(granted)
    wait_for_admission(installed, agent())
    stored = cluster.get(path_of(granted))
    del stored["metadata"]["resourceVersion"]
    cluster.store("portcullis.internal/exemptions/typo", {**stored, "spec": {**stored["spec"], "match": {}}})
    wait_for_denial(installed, agent(), "[locked]")
    wait_for_status(installed, granted, state="Invalid", totalViolations=0)
    wait_until(lambda: all("must say which objects" in entry["errors"][0]["message"]
                           for entry in installed.status(granted)["byPod"] if entry.get("errors"))
               and all(entry.get("errors") for entry in installed.status(granted)["byPod"]), "the error")
    cluster.must("PATCH", path_of(granted), {"spec": exemption(match={"name": "a"})["spec"]})
    wait_for_status(installed, granted, state="NoPolicy")
    cluster.must("DELETE", path_of(granted))


def test_it_follows_a_namespaces_labels(installed):
    granted = exemption("old", LOCKED, match={"namespaceSelector": {"matchLabels": {"tier": "old"}}})
    installed.create(granted)
    wait_for_status(installed, granted, state="Active", totalViolations=0)
    installed.cluster.must("PATCH", "/api/v1/namespaces/twin", {"metadata": {"labels": {"tier": "old"}}})
    wait_for_status(installed, granted, totalViolations=1)
    wait_for_admission(installed, agent(namespace="twin"))
    installed.cluster.must("DELETE", path_of(granted))
    wait_for_status(installed, on_pods("locked"), totalViolations=2)


def test_drafts_for_every_dialect_apply_and_drift_names_them(installed, portcullis, write):
    cluster = installed.cluster
    policy = kyverno.policy(kyverno.rule({"pattern": {"metadata": {"labels": {"owner": "?*"}}}}, "owner"),
                            name="labels", namespace="legacy", annotations={"portcullis/help": HELP})
    wait_until(lambda: cluster.get("/apis/kyverno.io/v1/policies"), "Kyverno's CRDs")
    cluster.apply(policy)
    wait_for_denial(installed, kyverno.pod(namespace="legacy"), f" - see {HELP}")
    wait_for_results(installed, REPORTS.format("legacy"), ["fail"], "kyverno")
    where = ("--kubeconfig", cluster.kubeconfig)
    drafted = portcullis("exempt", *where, "-n", "legacy", "--owner", "a", "--reason", "b", "--expires", END)
    assert (drafted.returncode, drafted.stderr) == (0, "1 exemption drafted, for 2 violations\n")
    cluster.apply(drafted.stdout)
    draft = yaml.safe_load(drafted.stdout)
    wait_for_status(installed, draft, totalViolations=2)
    [result] = wait_for_results(installed, REPORTS.format("legacy"), ["skip"], "kyverno")
    assert (result["properties"]["exemption"], result["properties"]["help"]) == (draft["metadata"]["name"], HELP)
    assert [portcullis("audit", *where, "-n", "legacy", "--now", now).returncode for now in ("1d", END)] == [0, 1]
    cluster.must("DELETE", path_of(violator("locked", "legacy")) + "?gracePeriodSeconds=0")
    assert f"policy labels.owner: exempt until {END} by" in " ".join(
        wait_for_admission(installed, violator("locked", "legacy")).warnings)
    installed.create(violator("locked", "legacy"))

    in_git = write("exemptions.yaml", drafted.stdout)
    installed.status(draft)
    assert portcullis("drift", *where, "-f", in_git, "--ignore-extra").returncode == 0
    cluster.must("PATCH", path_of(draft), {"spec": {"expires": "2100-01-01T00:00:00Z"}})
    drifted = portcullis("drift", *where, "-f", in_git, "--ignore-extra")
    assert drifted.returncode == 1 and "spec.expires" in drifted.stdout

    # Three groups of violations, and a limit of two.
    wait_until(lambda: installed.audit.metric("portcullis_violations", resource_namespace="(other)") == 1, "the rest")
    assert installed.audit.metric("portcullis_violations") == 3
    cluster.must("DELETE", path_of(draft))


def test_an_exempted_constraint_loses_its_generated_binding(installed):
    checked = constraint_of("Never", "never", match={"kinds": kinds("", "Service"), "namespaces": ["twin"]})
    granted = exemption("services", [{"kind": "Never", "name": "never"}], match={"name": "a"})

    def is_bound():
        return any("never" in each["metadata"]["name"] for each in installed.cluster.get(BINDINGS)["items"])

    installed.create(cel_template("Never", "false", generateVAP=True), checked)
    wait_until(is_bound, "the binding")
    installed.create(granted)
    wait_until(lambda: not is_bound(), "the binding to go")
    service = thing("v1", "Service", "a", "twin", spec={"type": "ExternalName", "externalName": "example.com"})
    wait_for_admission(installed, service)
    installed.cluster.must("DELETE", path_of(granted))
    wait_until(is_bound, "the binding to come back")


def test_reports_move_to_openreports_once_it_is_served(installed):
    cluster = installed.cluster
    wait_for_results(installed, REPORTS.format("twin"), ["fail"])
    for crd in manifest_documents((DEPLOY / "policy-reports.yaml").read_text())[0]["items"]:
        kind = crd["spec"]["names"]["kind"].replace("Policy", "")
        crd["metadata"] = {"name": f"{kind.lower()}s.openreports.io"}
        crd["spec"].update(group="openreports.io", names={"kind": kind, "plural": f"{kind.lower()}s"},
                           versions=[{**crd["spec"]["versions"][0], "name": "v1alpha1"}])
        cluster.must("POST", CRDS, crd)
    wait_for_results(installed, OPEN_REPORTS.format("twin"), ["fail"])
    wait_until(lambda: not cluster.get("/apis/wgpolicyk8s.io/v1alpha2/policyreports")["items"], "the old ones to go")


def test_who_can_read_what(installed):
    cluster = installed.cluster
    role = cluster.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/portcullis-read-reports")
    [selector] = cluster.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/view")["aggregationRule"][
        "clusterRoleSelectors"]
    assert selector["matchLabels"].items() <= role["metadata"]["labels"].items()
    cluster.kubectl("create", "rolebinding", "reads", "-n", "twin", "--clusterrole", role["metadata"]["name"],
                    "--user", "alice")

    def may(verb, group, resource, namespace=""):
        attributes = {"verb": verb, "group": group, "resource": resource, "namespace": namespace}
        return cluster.must("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": {
            "user": "alice", "groups": ["system:authenticated"],
            "resourceAttributes": attributes}})["status"]["allowed"]

    wait_until(lambda: may("list", "wgpolicyk8s.io", "policyreports", "twin"), "the binding")
    assert may("list", "openreports.io", "reports", "twin") and not may("list", "openreports.io", "reports", "legacy")
    assert may("list", "constraints.gatekeeper.sh", "puppet") and may("list", "portcullis.internal", "exemptions")
    assert not may("create", "portcullis.internal", "exemptions")
    assert not [each for each in manifest_documents((DEPLOY / "install.yaml").read_text())
                if each.get("roleRef", {}).get("name") == "portcullis-read-policies"]
