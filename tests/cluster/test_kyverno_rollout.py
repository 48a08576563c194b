"""Kyverno's policies in `drift`, `probe`, `audit` and `plan`, beside a real API server and the webhook."""
import json

import pytest

from cluster_policies import on_pods, violator
from installation import CRDS, REGISTRATION, Installation
from support.documents import stream
from support.kyverno_documents import cluster_policy, exception, needs_label, on, validating_policy
from support.puppet import template
from support.webhook import wait_until
from test_kyverno import POLICIES, apply_chart, delete_policies, enforce

HOME = "kyverno-jobs"
SCHEDULER = f"system:serviceaccount:{HOME}:scheduler"
PINNED = """\
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: pinned, namespace: kyverno-jobs}
spec:
  background: false
  rules:
    - name: backups
      match:
        any:
          - resources: {kinds: [Job]}
            subjects: [{kind: ServiceAccount, name: scheduler, namespace: kyverno-jobs}]
      validate:
        failureAction: Enforce
        message: A backup runs as its own user, with no volumes.
        pattern:
          spec:
            template:
              spec:
                securityContext: {runAsUser: 1000}
                X(volumes):%s
"""


@pytest.fixture(scope="module")
def running(cluster, webhook_binary, tmp_path_factory):
    with Installation(cluster, webhook_binary, tmp_path_factory.mktemp("kyverno-rollout")) as installation:
        apply_chart(cluster, "kyverno.enabled=true", "kyverno.exceptionNamespace=default")
        cluster.create_namespace(HOME)
        installation.start()
        for collection in POLICIES:
            wait_until(lambda: cluster.get(collection), collection)
        yield installation
        installation.stop_all()
        cluster.request("DELETE", REGISTRATION)
        ours = [crd["metadata"]["name"] for crd in cluster.get(CRDS)["items"] if "kyverno" in crd["spec"]["group"]]
        cluster.kubectl("delete", "crd", *ours)


@pytest.fixture
def against(running, portcullis, cluster):
    yield lambda *arguments, kubeconfig=cluster.kubeconfig: portcullis(*arguments, "--kubeconfig", kubeconfig)
    delete_policies(cluster)


@pytest.fixture
def drift(against, write):
    """Why each policy has drifted."""
    def run(*documents):
        done = against("drift", write("written.yaml", stream(*documents)), "-o", "json")
        assert done.returncode < 2, done.stderr
        return {"/".join(policy[part] for part in ("kind", "namespace", "name") if policy.get(part)):
                [policy["state"], *policy["notEnforced"],
                 *(field["path"] for field in policy["fields"] if field["change"] != "defaulted")]
                for policy in json.loads(done.stdout)["policies"] if policy["drifted"]}

    return run


@pytest.fixture
def probe(against, write):
    """Takes each defect as its constraint and its patch, and gives each one's check."""
    def run(good, defects, *options):
        document = {"apiVersion": "portcullis/v1", "kind": "Probe", "metadata": {"name": "probe"}, "object": good,
                    "defects": [{"name": str(number), "constraint": name, "patch": patch}
                                for number, (name, patch) in enumerate(defects)]}
        done = against("probe", write("probe.yaml", stream(document)), "-o", "json", *options)
        return json.loads(done.stdout)["probes"][0]["defects"]

    return run


def outcomes(checks):
    return [check["outcome"] for check in checks]


def test_stored_is_not_written(portcullis, cluster, against, drift, probe, write):
    cluster.kubectl("-n", HOME, "create", "role", "jobs", "--verb=create", "--resource=jobs")
    cluster.kubectl("-n", HOME, "create", "rolebinding", "jobs", "--role=jobs", f"--user={SCHEDULER}")

    def in_pod(**spec):
        return {"spec": {"template": {"spec": spec}}}

    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "probe", "namespace": HOME},
           **in_pod(restartPolicy="Never", securityContext={"runAsUser": 1000},
                    containers=[{"name": "a", "image": "a"}])}
    defects = [("pinned/backups", in_pod(securityContext={"runAsUser": 0})),
               ("pinned/backups", in_pod(volumes=[{"name": "node", "hostPath": {"path": "/"}}]))]

    def apply(value, probed):
        path = write("pinned.yaml", PINNED % value)
        cluster.kubectl("apply", "-f", path)
        wait_until(lambda: outcomes(probe(job, defects, "--as", SCHEDULER)) == probed, f"the probes to be {probed}")
        return portcullis("lint", "--strict", path), against("drift", path, "--wait", "20s" if value else "0s")

    linted, drifted = apply("", ["passed", "admitted"])
    assert linted.returncode == 1 and "warning: pruned-null: `X(volumes)`" in linted.stdout
    assert drifted.returncode == 1 and 'template.spec["X(volumes)"]' in drifted.stdout
    assert 'write "null"' in drifted.stdout
    assert "finds nothing wrong" in probe(job, defects, "--as", SCHEDULER)[1]["hint"]

    linted, drifted = apply(' "null"', ["passed", "passed"])
    assert (linted.returncode, drifted.returncode) == (0, 0), drifted.stdout
    assert probe(job, defects, "--as", SCHEDULER)[1]["results"][0]["message"].endswith("/spec/template/spec/volumes/")


def test_probe_tells_the_denials_of_one_reply_apart(running, cluster, probe):
    wordy = needs_label("team", namespaces=[HOME])
    wordy["validate"]["message"] = "first: line\n\n[second] line"
    enforce(cluster, cluster_policy("a.labels", wordy, needs_label("app", namespaces=[HOME])))
    for name in ("one", "two"):
        enforce(cluster, validating_policy(name, "!('bad' in object.metadata.labels)", matchConditions=[
            {"name": "home", "expression": f"object.metadata.namespace == '{HOME}'"}]))
    running.enforce(template(), on_pods("rego", namespaces=[HOME]))
    good = violator("probe", HOME)
    bad = {"metadata": {"labels": {"team": None, "bad": "yes", "rego": "violate"}}}
    good["metadata"]["labels"] = {"team": "a", "app": "b"}
    defects = [(name, bad) for name in ("rego", "one", "two", "a.labels/team", "a.labels/app")]
    wait_until(lambda: outcomes(probe(good, defects)) == ["passed"] * 4 + ["other-constraint"], "all four denials",
               timeout=20)
    said = {result["constraint"]: result["message"] for result in probe(good, defects)[0]["results"]}
    assert (said["one"], said["two"]) == ("one says no", "two says no") and "first: line" in said["a.labels/team"]
    running.delete_policies()


def test_drift_knows_what_is_in_force(cluster, against, drift, write):
    own = cluster_policy("labels", needs_label("team"), namespace=HOME)
    written = [own, cluster_policy("labels", needs_label("app", "Service", namespaces=[HOME])),
               validating_policy("cel", "true"), exception("here", "default", "labels", ["app"]),
               exception("there", HOME, "labels", ["app"])]
    cluster.apply(written)
    stray = {f"PolicyException/{HOME}/there": ["stored", "exceptions count only in the namespace default"]}
    against("drift", write("some.yaml", stream(*written[:-1])), "--ignore-extra", "--wait", "20s")
    assert drift(*written) == stray
    own["metadata"]["namespace"] = "default"
    assert drift(*written) == {**stray, "Policy/default/labels": ["missing"], f"Policy/{HOME}/labels": ["extra"]}
    assert not [title for title in drift(template()) if "Polic" in title]


def test_stored_policies_count_only_where_they_are_enforced(running, cluster, against, drift, write):
    def config_map(name, **data):
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": HOME}, "data": data}

    call = {"urlPath": "/api/v1/namespaces/{{request.namespace}}/configmaps/{{request.object.data.peer}}",
            "jmesPath": "data.state"}
    broken = {"key": "{{peer}}", "operator": "Equals", "value": "broken"}
    policy = cluster_policy("peers", {
        "name": "peer", "match": on("ConfigMap", namespaces=[HOME], names=["user-*"]),
        "context": [{"name": "peer", "apiCall": call}], "validate": {"deny": {"conditions": {"all": [broken]}}}},
        validationFailureAction="Audit")
    cluster.apply([config_map("up", state="fine"), config_map("down", state="broken"), config_map("user-a", peer="up"),
                   *(config_map(f"user-{name}", peer="down") for name in "bcd"), policy,
                   *(exception("spare", home, "peers", ["peer"], "ConfigMap", names=[name])
                     for home, name in (("default", "user-b"), (HOME, "user-c")))])

    def audit(*options, **credentials):
        done = against("audit", "-n", HOME, "-o", "csv", *options, **credentials)
        return "".join(name for name in "abcd" if f"user-{name}" in done.stdout), done.stderr

    found, said = audit()
    assert found == "cd" and "left out 1 of the cluster's Kyverno resources: exceptions count only" in said
    assert audit("--exception-namespace", HOME)[0] == "bd" and audit("--exception-namespace", "*")[0] == "d"
    enforcing = {**policy, "spec": {**policy["spec"], "validationFailureAction": "Enforce"}}
    planned = against("plan", "-n", HOME, "--to", write("to.yaml", stream(enforcing)))
    assert planned.returncode == 1 and "3 newly denied" in planned.stderr
    assert "the new policies have none" in against("plan", "--to",
                                                   write("to.yaml", stream(template(), on_pods("a")))).stderr

    cluster.kubectl("-n", HOME, "create", "serviceaccount", "nobody")
    nobody = cluster.write_kubeconfig("nobody", {"token": cluster.service_account_token(HOME, "nobody")})
    assert "clusterpolicies are left out, since they cannot be" in audit("--enable-kyverno", kubeconfig=nobody)[1]

    running.stop_all()
    cluster.must("PATCH", REGISTRATION, {"metadata": {"annotations": {"portcullis/kyverno": None}}})
    found, said = audit()
    assert not found and "left out 3 of the cluster's Kyverno resources: the webhook does not" in said
    assert audit("--enable-kyverno")[0] == "bcd"
    assert drift(policy)["ClusterPolicy/peers"] == ["stored",
                                                    "no webhook is registered that runs with --enable-kyverno"]
