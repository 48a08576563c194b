"""Kyverno's policies in a cluster, through kubectl, with the chart's arguments and roles."""
import base64
import json
import subprocess

import pytest

from cluster_policies import on_pods, violator, wait_for_admission, wait_for_denial
from installation import CRDS, DEPLOY, NAMESPACE, REGISTRATION, Installation
from support.documents import thing
from support.kyverno_documents import cluster_policy, exception, needs_label, on, validating_policy
from support.puppet import template
from support.webhook import wait_until

POLICIES = ("/apis/kyverno.io/v1/clusterpolicies", "/apis/kyverno.io/v1/policies",
            "/apis/policies.kyverno.io/v1/validatingpolicies", "/apis/kyverno.io/v2/policyexceptions")
REPORTS = "/apis/wgpolicyk8s.io/v1alpha2"
HOME = "kyverno-shop"
PURPOSE = {"name": "require-ns-purpose-label", "match": on("Namespace"), "validate": {
    "message": "You must have label `purpose` with a value of `production` set on all new namespaces.",
    "pattern": {"metadata": {"labels": {"purpose": "production"}}}}}
PURPOSE_FAILS = (f"validation error: {PURPOSE['validate']['message']} rule require-ns-purpose-label "
                 "failed at path /metadata/labels/purpose/")


def apply_chart(cluster, *values):
    command = ["helm", "template", "portcullis", DEPLOY / "chart", "--namespace", NAMESPACE,
               "--set", "podSecurityLevel=", *(f"--set={value}" for value in values)]
    cluster.apply(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def delete_policies(cluster):
    for collection in POLICIES:
        for item in cluster.get(collection)["items"]:
            root, plural = collection.rsplit("/", 1)
            home = item["metadata"].get("namespace")
            cluster.must("DELETE", f"{root}{f'/namespaces/{home}' if home else ''}/{plural}/{item['metadata']['name']}")


@pytest.fixture(scope="module")
def running(cluster, webhook_binary, tmp_path_factory):
    with Installation(cluster, webhook_binary, tmp_path_factory.mktemp("kyverno")) as installation:
        apply_chart(cluster, "kyverno.enabled=true", "kyverno.exceptionNamespace=default",
                    "rbac.read[0].apiGroups={}", "rbac.read[0].apiGroups[0]=",
                    "rbac.read[0].resources={pods,secrets,services,serviceaccounts}")
        cluster.create_namespace(HOME)
        installation.start()
        for collection in (*POLICIES, f"{REPORTS}/policyreports", f"{REPORTS}/clusterpolicyreports"):
            wait_until(lambda: cluster.get(collection), collection)
        installation.launch(component="audit").wait_until_ready()
        yield installation
        installation.stop_all()
        cluster.request("DELETE", REGISTRATION)
        for reports in ("clusterpolicyreports", f"namespaces/{HOME}/policyreports", "namespaces/default/policyreports"):
            cluster.must("DELETE", f"{REPORTS}/{reports}?labelSelector=app.kubernetes.io/managed-by=kyverno")
        for crd in cluster.get(CRDS)["items"]:
            if crd["spec"]["group"].endswith("kyverno.io"):
                cluster.must("DELETE", f"{CRDS}/{crd['metadata']['name']}")


@pytest.fixture
def installed(running):
    yield running
    delete_policies(running.cluster)


def columns(cluster, *arguments):
    return [line.split() for line in cluster.kubectl("get", *arguments).stdout.splitlines()]


def ready_condition(cluster, name):
    return cluster.get(f"{POLICIES[0]}/{name}").get("status", {}).get("conditions", [{}])[0]


def enforce(cluster, policy):
    cluster.apply(policy)
    condition = "condition=Ready" if "rules" in policy["spec"] else "jsonpath={.status.conditionStatus.ready}=true"
    cluster.kubectl("wait", f"--for={condition}", "--timeout=30s", "-f", "-", input=policy)


def refusal(cluster, *arguments):
    done = cluster.kubectl(*arguments, check=False)
    assert done.returncode == 1, done.stdout
    return done.stderr


def report_of(cluster, stored):
    home, uid = stored["metadata"].get("namespace"), stored["metadata"]["uid"]
    return cluster.request("GET", f"{REPORTS}/namespaces/{home}/policyreports/{uid}" if home
                           else f"{REPORTS}/clusterpolicyreports/{uid}")


def wait_for_results(cluster, stored, wanted):
    def found():
        reply = report_of(cluster, stored)
        results = reply.body["results"] if reply.ok else []
        assert [(each["policy"], each["result"]) for each in results] == wanted and reply.ok == bool(wanted)
        return reply

    return wait_until(found, "the report").body


def service_account(name, namespace=HOME, **labels):
    return {"apiVersion": "v1", "kind": "ServiceAccount",
            "metadata": {"name": name, "namespace": namespace, "labels": labels}}


def denies(name, match, key, value, **rule):
    conditions = {"all": [{"key": key, "operator": "Equals", "value": value}]}
    return {"name": name, "match": match,
            "validate": {"message": f"{name} says no", "deny": {"conditions": conditions}},
            **rule}


def test_failure_action(installed, cluster):
    def purpose(**spec):
        enforce(cluster, cluster_policy("require-ns-purpose-label", PURPOSE, **spec))

    purpose()
    head, row = columns(cluster, "cpol")
    assert head == ["NAME", "ADMISSION", "BACKGROUND", "READY", "AGE", "MESSAGE"]
    assert row[:4] + row[5:] == ["require-ns-purpose-label", "true", "true", "True", "Ready"]
    assert columns(cluster, "cpol", "-o", "wide")[1][5:9] == ["1", "0", "0", "0"]
    assert refusal(cluster, "create", "ns", "bad-ns").endswith(
        "denied the request: \n\nresource Namespace//bad-ns was blocked due to the following policies \n\n"
        f"require-ns-purpose-label:\n  require-ns-purpose-label: '{PURPOSE_FAILS}'\n")
    cluster.kubectl("label", "ns", "default", "purpose=test")

    purpose(allowExistingViolations=False)
    assert PURPOSE_FAILS in refusal(cluster, "label", "ns", "default", "team=dev")
    cluster.kubectl("label", "ns", "default", "purpose=production", "--overwrite")
    cluster.kubectl("label", "ns", "default", "team=dev")

    purpose(validationFailureAction="Audit")
    assert cluster.kubectl("create", "ns", "bad-ns").stderr == ""
    stored = cluster.get("/api/v1/namespaces/bad-ns")
    report = wait_for_results(cluster, stored, [("require-ns-purpose-label", "fail")])
    assert report["results"][0]["message"] == PURPOSE_FAILS
    table = columns(cluster, "cpolr")
    assert table[0] == ["NAME", "KIND", "NAME", "PASS", "FAIL", "WARN", "ERROR", "SKIP", "AGE"]
    assert [stored["metadata"]["uid"], "Namespace", "bad-ns", "0", "1", "0", "0", "0"] in [row[:8] for row in table]

    purpose(validationFailureAction="Audit", emitWarning=True)
    assert cluster.kubectl("create", "ns", "bad-ns-2").stderr == (
        f"Warning: policy require-ns-purpose-label.require-ns-purpose-label: {PURPOSE_FAILS}\n")
    cluster.kubectl("label", "ns", "default", "purpose-", "team-")


def test_a_policy_keeps_to_its_namespace_and_its_report_follows_the_object(installed, cluster):
    stored = cluster.must("POST", f"/api/v1/namespaces/{HOME}/serviceaccounts", service_account("old"))
    rule = {**needs_label("team", "ServiceAccount"), "reportProperties": {"passMessage": "well done"}}
    policy = cluster_policy("teams", rule, namespace=HOME)
    policy["metadata"]["annotations"] = {"policies.kyverno.io/severity": "low", "policies.kyverno.io/category": "Tidy"}
    enforce(cluster, policy)
    assert "teams:\n  team:" in installed.try_create(service_account("new")).message
    assert installed.try_create(service_account("new", "default")).ok
    wait_for_results(cluster, stored, [(f"{HOME}/teams", "fail")])

    cluster.kubectl("label", "serviceaccount", "old", "-n", HOME, "team=a")
    report = wait_for_results(cluster, stored, [(f"{HOME}/teams", "pass")])
    owner = {"apiVersion": "v1", "kind": "ServiceAccount", "name": "old", "uid": stored["metadata"]["uid"]}
    assert (report["metadata"]["ownerReferences"], report["scope"]) == ([owner], {**owner, "namespace": HOME})
    assert report["metadata"]["labels"] == {"app.kubernetes.io/managed-by": "kyverno"}
    assert report["summary"] == {"pass": 1, "fail": 0, "warn": 0, "error": 0, "skip": 0}
    assert report["results"][0].pop("timestamp")["seconds"] > 0
    assert report["results"] == [{
        "source": "kyverno", "policy": f"{HOME}/teams", "rule": "team", "result": "pass", "message": "well done",
        "scored": True, "severity": "low", "category": "Tidy",
        "properties": {"process": "background scan", "passMessage": "well done"}}]
    delete_policies(cluster)
    wait_for_results(cluster, stored, [])


def test_results_from_admission_share_the_audits_report(installed, cluster):
    enforce(cluster, cluster_policy("live", needs_label("team", "ServiceAccount"), background=False,
                                    validationFailureAction="Audit"))
    stored = cluster.must("POST", f"/api/v1/namespaces/{HOME}/serviceaccounts", service_account("admitted"))
    report = wait_for_results(cluster, stored, [("live", "fail")])
    assert report["results"][0]["properties"] == {"process": "admission review"}
    assert report["metadata"]["ownerReferences"][0]["uid"] == stored["metadata"]["uid"]
    assert {each["sideEffects"] for each in installed.webhooks().values()} == {"NoneOnDryRun"}

    scanned = cluster_policy("scanned", needs_label("cost", "ServiceAccount"), validationFailureAction="Audit")
    enforce(cluster, scanned)
    assert wait_for_results(cluster, stored, [("scanned", "fail"), ("live", "fail")])["summary"]["fail"] == 2
    cluster.kubectl("label", "serviceaccount", "admitted", "-n", HOME, "team=a", "cost=b")
    report = wait_for_results(cluster, stored, [("scanned", "pass"), ("live", "pass")])
    assert report["summary"] == {"pass": 2, "fail": 0, "warn": 0, "error": 0, "skip": 0}
    cluster.must("DELETE", f"{POLICIES[0]}/scanned")
    assert wait_for_results(cluster, stored, [("live", "pass")])["summary"]["pass"] == 1

    enforce(cluster, validating_policy("cel", "false", "serviceaccounts", validationActions=["Audit"],
                                       evaluation={"background": {"enabled": False}}))
    cluster.kubectl("label", "serviceaccount", "admitted", "-n", HOME, "team-")
    wait_for_results(cluster, stored, [("live", "fail"), ("cel", "fail")])
    cluster.must("DELETE", f"{POLICIES[0]}/live")
    assert wait_for_results(cluster, stored, [("cel", "fail")])["summary"]["fail"] == 1
    enforce(cluster, scanned)
    wait_for_results(cluster, stored, [("scanned", "pass"), ("cel", "fail")])
    cluster.must("DELETE", f"{POLICIES[2]}/cel")
    report = wait_for_results(cluster, stored, [("scanned", "pass")])
    assert not report["metadata"]["annotations"]["portcullis/admission-rules"]


def test_admission_reports_only_what_was_stored_and_hides_secrets(installed, cluster):
    secrets = f"/api/v1/namespaces/{HOME}/secrets"
    value = base64.b64encode(b"correct horse battery").decode()

    def secret(name, **labels):
        return {"metadata": {"name": name, "labels": labels}, "data": {"key": value}}

    old = cluster.must("POST", secrets, secret("old"))
    tells = denies("tells", on("Secret", namespaces=[HOME]), 1, 1)
    tells["validate"]["message"] = "it holds {{ request.object.data.key }}"
    enforce(cluster, cluster_policy("tells", tells, background=False, validationFailureAction="Audit"))
    bars = denies("bars", on("Secret", selector={"matchLabels": {"barred": "yes"}}), 1, 1)
    enforce(cluster, cluster_policy("bars", bars, background=False))
    assert cluster.request("POST", f"{secrets}?dryRun=All", secret("dry")).ok
    assert cluster.request("PATCH", f"{secrets}/old?dryRun=All", secret("old", tried="yes")).ok
    assert "bars says no" in cluster.request("POST", secrets, secret("barred", barred="yes")).message
    # Both are admitted. Then the first is refused by etcd, and the second changes nothing.
    assert "already exists" in cluster.request("POST", secrets, secret("old")).message
    cluster.must("PUT", f"{secrets}/old", old)

    # The queue is in order, so the others have had their turn by the time that this one is reported.
    stored = cluster.must("POST", secrets, {**secret(""), "metadata": {"generateName": "made-"}})
    report = wait_for_results(cluster, stored, [("tells", "fail")])
    assert report["results"][0]["message"].startswith("it holds ") and value not in json.dumps(report)
    scopes = [each["scope"] for each in cluster.get(f"{REPORTS}/namespaces/{HOME}/policyreports")["items"]]
    assert [each["name"] for each in scopes if each["kind"] == "Secret"] == [stored["metadata"]["name"]]
    assert installed.replicas["webhook-1"].metric("portcullis_kyverno_admission_reports_dropped_total") == 0
    cluster.must("DELETE", f"{POLICIES[0]}/tells")
    wait_for_results(cluster, stored, [])


def test_a_full_queue_drops_results_and_not_requests(installed, cluster):
    """Each request has 200 kB of results, which wait for an object that never comes."""
    accounts = f"/api/v1/namespaces/{HOME}/serviceaccounts"
    cluster.must("POST", accounts, service_account("taken"))
    rules = [needs_label(f"label-{number}", "ServiceAccount") for number in range(50)]
    for rule in rules:
        rule["validate"]["message"] = "x" * 4000
    cluster.must("POST", POLICIES[0],
                 cluster_policy("wordy", *rules, background=False, validationFailureAction="Audit"))
    wait_until(lambda: ready_condition(cluster, "wordy").get("status") == "True")
    for _ in range(200):
        assert "already exists" in cluster.request("POST", accounts, service_account("taken")).message
    assert 0 < installed.replicas["webhook-1"].metric("portcullis_kyverno_admission_reports_dropped_total") < 200


def test_a_validating_policy(installed, cluster):
    stored = cluster.must("POST", f"/api/v1/namespaces/{HOME}/serviceaccounts", service_account("root"))
    enforce(cluster, validating_policy("names", "object.metadata.name != 'root'", "serviceaccounts",
                                       webhookConfiguration={"timeoutSeconds": 25}))
    assert [row[::2] for row in columns(cluster, "vpol")] == [["NAME", "READY"], ["names", "true"]]
    assert installed.try_create(service_account("root",
                                                "default")).message.endswith("Policy names failed: names says no")
    assert installed.webhooks()["validation.gatekeeper.sh"]["timeoutSeconds"] == 25
    [result] = wait_for_results(cluster, stored, [("names", "fail")])["results"]
    assert result["source"] == "KyvernoValidatingPolicy" and "rule" not in result


def test_config_maps_api_calls_and_roles(installed, cluster):
    stored = cluster.must("POST", f"/api/v1/namespaces/{HOME}/serviceaccounts", service_account("called"))
    cluster.apply([thing("v1", "ConfigMap", "banned", HOME, data={"name": "listed"}),
                   thing("v1", "Service", "called", HOME, spec={"ports": [{"port": 80}]})])
    accounts, name = on("ServiceAccount", namespaces=[HOME]), "{{ request.object.metadata.name }}"
    call = {"urlPath": "/api/v1/namespaces/{{ request.namespace }}/services", "jmesPath": "items[0].metadata.name"}
    enforce(cluster, cluster_policy(
        "lookups",
        denies("map", accounts, name, "{{ banned.data.name }}",
               context=[{"name": "banned", "configMap": {"name": "banned", "namespace": HOME}}]),
        denies("call", accounts, name, "{{ service }}", context=[{"name": "service", "apiCall": call}])))
    assert "map says no" in installed.try_create(service_account("listed")).message
    assert installed.try_create(service_account("free")).ok
    assert "call says no" in installed.try_create(service_account("called")).message
    wait_for_results(cluster, stored, [("lookups", "fail"), ("lookups", "pass")])

    cluster.kubectl("create", "role", "maker", "-n", HOME, "--verb=create", "--resource=serviceaccounts")
    cluster.kubectl("create", "rolebinding", "maker", "-n", HOME, "--role=maker", "--user=intern")
    by_role = {"any": [{"resources": {"kinds": ["ServiceAccount"]}, "roles": [f"{HOME}:maker"]}]}
    enforce(cluster, cluster_policy("roles", denies("role", by_role, 1, 1), background=False))
    assert "role says no" in refusal(cluster, "create", "serviceaccount", "free", "-n", HOME, "--as=intern")
    assert installed.try_create(service_account("free")).ok


def test_subresources_reach_only_the_policies_that_name_them(installed, cluster):
    pods = f"/api/v1/namespaces/{HOME}/pods"
    cluster.must("POST", pods, violator("strict", HOME))
    name = cluster.get(pods)["items"][0]["metadata"]["name"]
    strict = on_pods("strict")
    strict["metadata"]["annotations"] = {"portcullis/allow-existing-violations": "false"}
    installed.enforce(template(), strict)
    enforce(cluster, cluster_policy("exec", denies("exec", on("Pod/exec"), "{{ request.operation }}", "CONNECT")))
    assert "exec says no" in refusal(cluster, "exec", name, "-n", HOME, "--", "true")

    def report(reason):
        return cluster.request("PATCH", f"{pods}/{name}/status", {"status": {"reason": reason}})

    status = denies("status", on("Pod/status"), "{{ request.object.status.reason || '' }}", "Bad")
    enforce(cluster, cluster_policy("status", status, validationFailureAction="Audit", emitWarning=True))
    assert ["status says no" in each for each in report("Bad").warnings] == [True]
    enforce(cluster, cluster_policy("status", status, allowExistingViolations=False))
    good = report("Good")
    assert good.ok and not good.warnings
    assert "status says no" in report("Bad").message
    enforce(cluster, cluster_policy("wild", denies("wild", on("Pod/*", "*/scale", "*/status"), 1, 2)))
    installed.delete_constraints()
    cluster.must("DELETE", f"{pods}/{name}")


def test_exceptions_count_only_in_their_namespace(installed, cluster):
    stored = cluster.must("POST", f"/api/v1/namespaces/{HOME}/serviceaccounts", service_account("spared-old"))
    enforce(cluster, cluster_policy("teams", needs_label("team", "ServiceAccount")))
    stray = cluster.apply(exception("stray", HOME, "teams", ["team"], "ServiceAccount"))
    assert "only those in default count" in stray.stderr
    assert not cluster.apply(exception("spare", "default", "teams", ["team"], "ServiceAccount",
                                       names=["spared*"])).stderr
    wait_for_admission(installed, service_account("spared"))
    wait_for_denial(installed, service_account("other"), "it needs team")
    wait_for_results(cluster, stored, [("teams", "skip")])
    annotations = cluster.get(REGISTRATION)["metadata"]["annotations"]
    assert (annotations["portcullis/kyverno"], annotations["portcullis/exception-namespace"]) == ("true", "default")


def test_what_cannot_run_is_refused_or_not_ready(installed, cluster):
    mutating = cluster_policy("mutating", {"name": "add", "match": on("Pod"), "mutate": {"patchesJson6902": "[]"}})
    done = cluster.apply(mutating, check=False)
    assert done.returncode == 1 and "spec.rules[0].mutate" in done.stderr
    enforce(cluster, validating_policy("long-" * 15 + "name", "true"))

    mutating["metadata"].update(uid="0b5c7a52-31a8-4bd7-9c0e-6f6a1d1c2e01", generation=1)
    cluster.store("kyverno.io/clusterpolicies/mutating", mutating)
    condition = wait_until(lambda: ready_condition(cluster, "mutating"))
    assert (condition["status"], condition["reason"]) == ("False", "Failed") and "mutate" in condition["message"]
    leader = installed.replicas["webhook-1"]
    assert leader.logs(msg="policy does not load", name="mutating")
    assert leader.metric("portcullis_kyverno_policies_not_ready") == 1
    assert installed.try_create(violator("none", HOME)).ok


def test_ready_waits_for_every_replica(installed, cluster):
    pods = f"/api/v1/namespaces/{NAMESPACE}/pods"
    follower = installed.start()
    cluster.must("POST", pods, {"metadata": {"name": "stuck"}, "spec": cluster.get(f"{pods}/webhook-1")["spec"]})
    cluster.must("PATCH", f"{pods}/stuck/status",
                 {"status": {"containerStatuses": [{"name": "portcullis", "state": {"running": {}}}]}})
    cluster.apply(cluster_policy("teams", needs_label("team", "ServiceAccount")))
    wait_until(lambda: "stuck has not loaded" in ready_condition(cluster, "teams").get("message", ""))
    cluster.must("DELETE", f"{pods}/stuck")
    wait_until(lambda: columns(cluster, "cpol")[1][3] == "True")
    assert len(cluster.get(f"{POLICIES[0]}/teams")["status"]["conditions"]) == 1
    installed.stop(follower)


def test_statuses_and_reports_are_left_to_a_kyverno_that_is_registered(installed, cluster):
    stored = cluster.must("POST", f"/api/v1/namespaces/{HOME}/serviceaccounts", service_account("shared"))
    theirs = thing("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration",
                   "kyverno-resource-validating-webhook-cfg", None, webhooks=[{
                       "name": "validate.kyverno.svc-fail", "sideEffects": "None", "admissionReviewVersions": ["v1"],
                       "clientConfig": {"service": {"namespace": "kyverno", "name": "kyverno-svc"}}}])
    cluster.apply(theirs)
    for replica in installed.replicas.values():
        wait_until(lambda: replica.metric("portcullis_kyverno_still_registered") == 1)
        assert "still registered" in replica.log_text()
    cluster.apply(cluster_policy("teams", needs_label("team", "ServiceAccount")))
    wait_for_denial(installed, service_account("new"), "it needs team")
    assert not ready_condition(cluster, "teams") and not report_of(cluster, stored).ok

    adds = {"name": "add", "match": on("Pod"), "mutate": {"patchesJson6902": "[]"}}
    warnings = cluster.apply(cluster_policy("mutating", adds)).stderr
    assert "Portcullis will not run this policy" in warnings and "spec.rules[0].mutate" in warnings
    assert "previous version" not in warnings
    typo = {"name": "typo", "match": on("Pod"), "validate": {"patern": {}}}
    for rules in ([typo], [adds, typo]):
        done = cluster.apply(cluster_policy("broken", *rules), check=False)
        assert done.returncode == 1 and "patern" in done.stderr
    grown = cluster_policy("teams", needs_label("team", "ServiceAccount"), adds)
    assert "previous version" in cluster.kubectl("apply", "--dry-run=server", "-f", "-", input=grown).stderr

    cluster.kubectl("delete", "-f", "-", input=theirs)
    wait_until(lambda: ready_condition(cluster, "teams").get("status") == "True")
    wait_for_results(cluster, stored, [("teams", "fail")])
    assert cluster.apply(cluster_policy("too-late", adds), check=False).returncode == 1


def test_exceptions_are_off_by_default_and_so_is_all_of_it(installed, cluster):
    """It replaces the replicas, so it comes last."""
    enforce(cluster, cluster_policy("teams", needs_label("team", "ServiceAccount")))
    spare = exception("spare", "default", "teams", ["team"], "ServiceAccount")
    cluster.apply(spare)
    wait_for_admission(installed, service_account("new"))

    installed.stop_all()
    versions = cluster.get(f"{CRDS}/validatingpolicies.policies.kyverno.io")["spec"]["versions"]
    cluster.must("PATCH", f"{CRDS}/validatingpolicies.policies.kyverno.io",
                 {"spec": {"versions": [{**each, "served": each["name"] == "v1"} for each in versions]}})
    apply_chart(cluster, "kyverno.enabled=true")
    installed.start()
    wait_for_denial(installed, service_account("new"), "it needs team")
    assert "--exception-namespace" in cluster.apply(exception("more", "default", "teams", ["team"])).stderr
    enforce(cluster, validating_policy("in-v1", "true"))

    installed.stop_all()
    apply_chart(cluster)
    replica = installed.start()
    wait_until(lambda: "kyverno" not in json.dumps(cluster.get(REGISTRATION)["webhooks"]))
    assert "portcullis/kyverno" not in cluster.get(REGISTRATION)["metadata"]["annotations"]
    assert installed.try_create(service_account("new")).ok
    cluster.apply(cluster_policy("unchecked", {"name": "add", "mutate": {}}))
    assert "kyverno.io" not in replica.log_text() and "teams" not in replica.log_text()
