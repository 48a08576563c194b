"""`portcullis migrate`, and the move of docs/guides/migrating.md."""
import base64
import json
import os
import re
import shutil
import subprocess
import time

import pytest
import yaml

from cluster_policies import rule, wait_for_entry
from former_engines import (GATEKEEPERS, HOME, definition, gatekeeper_definitions, helm_template, hook, manager, not_in,
                            registration, remove, standing_in, stock_managers, stock_rules, store, workload)
from installation import (CRDS, DEPLOY, NAMESPACE, Installation, as_a_kubelet_passes, collection_of,
                          manifest_documents, path_of, run_documented)
from support import kyverno_documents as kyverno
from support import mutators
from support.cel_documents import ADMISSION, BINDINGS, binding, cel_template, resource_rule, scoped, vap
from support.certificates import make_pair
from support.documents import CONFLICT, PODS, config, constraint_of, expansion, kinds, stream, template_of, thing
from support.exemptions import exemption
from support.providers import asking_constraint, asking_template
from support.puppet import pod
from support.webhook import wait_until

RBAC = "rbac.authorization.k8s.io/v1"
MAPS = kinds("", "ConfigMap")
NO_BAD = rule("NoBad", 'input.review.object.metadata.labels.bad; msg := "it is bad"')
KEEP = rule("Keep", 'input.review.operation == "DELETE"; input.review.oldObject.metadata.labels.protected; msg := "no"')
BOTH = cel_template("Both", "!variables.anyObject.metadata.?labels.?cel.hasValue()",
                    rego='package both\nviolation[{"msg": "no"}] { input.review.object.metadata.labels.rego }')
UNLOADABLE = rule("CallsOut", 'msg := http.send({"method": "GET", "url": input.review.name}).body')


def config_map(name, namespace="shop", **labels):
    return thing("v1", "ConfigMap", name, namespace, labels)


def on_maps(kind, name, **match):
    return constraint_of(kind, name, match={"kinds": MAPS, **match})


def owned(document, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference.update(name=owner["metadata"]["name"], uid=owner["metadata"]["uid"])
    return {**document, "metadata": {**document["metadata"], "ownerReferences": [reference]}}


class World:
    """A cluster with Gatekeeper's CRDs, which `migrate` reads as a user who may write nothing."""

    def __init__(self, cluster, portcullis):
        self.cluster, self.portcullis, self.made = cluster, portcullis, []
        store(cluster, *gatekeeper_definitions())
        for name, labels in {HOME: {}, "other": {}, "shop": {}, "lab": {"policy": "off"}, "plain": {},
                             "hidden": {}}.items():
            cluster.create_namespace(name, labels)
        self.reader = self.user("reader", [{"apiGroups": ["*"], "resources": ["*"]}])

    def user(self, name, reads):
        store(self.cluster, thing("v1", "ServiceAccount", name),
              thing(RBAC, "ClusterRole", name, None, rules=[{**each, "verbs": ["get", "list"]} for each in reads]),
              thing(RBAC, "ClusterRoleBinding", name, None, roleRef={"kind": "ClusterRole", "name": name},
                    subjects=[{"kind": "ServiceAccount", "name": name, "namespace": "default"}]))
        return self.cluster.write_kubeconfig(name, {"token": self.cluster.service_account_token("default", name)})

    def add(self, *documents):
        self.made += documents
        return store(self.cluster, *documents)

    def clear(self):
        remove(self.cluster, *self.made)
        self.made = []

    def run(self, *arguments, kubeconfig=None, **options):
        return self.portcullis("migrate", "--kubeconfig", kubeconfig or self.reader, *arguments, **options)

    def report(self, *arguments, code=0, **options):
        done = self.run("-o", "json", *arguments, **options)
        assert done.returncode == code, done.stdout + done.stderr
        return Report(json.loads(done.stdout))


class Report(dict):
    def fates(self, subject, topic=None):
        return {item["fate"] for item in self["items"] if item["subject"] == subject and topic in (None, item["topic"])}

    def says(self, subject):
        return "\n".join(item["message"] for item in self["items"] if item["subject"] == subject)

    def subjects(self, fate):
        return {item["subject"] for item in self["items"] if item["fate"] == fate}

    def total(self, policy):
        [total] = [each for each in self["audit"] if each["policy"] == policy]
        return total.get("theirs"), total["ours"], {cause["code"]: cause["difference"] for cause in total["causes"]}


@pytest.fixture(scope="module")
def shared_world(module_cluster, portcullis):
    return World(module_cluster, portcullis)


@pytest.fixture
def world(shared_world):
    yield shared_world
    shared_world.clear()
    assert not [event for event in shared_world.cluster.audit_events()
                if event["user"].get("username", "").startswith("system:serviceaccount:default:")]


def rendered_arguments(values, webhook_binary):
    """Of each Deployment, once the chart's schema and the webhook have taken them."""
    done = helm_template(values)
    assert done.returncode == 0, done.stderr
    found = {each["metadata"]["name"]: as_a_kubelet_passes(each["spec"]["template"]["spec"]["containers"][0], {})
             for each in manifest_documents(done.stdout) if each["kind"] == "Deployment"}
    for arguments in found.values():
        started = subprocess.run([webhook_binary, *arguments, "--version"], capture_output=True, text=True)
        assert started.returncode == 0, started.stderr
    return found


def test_flags_are_read_as_gatekeeper_reads_them(world, webhook_binary):
    awkward = "a: #b\n'$(c)\" {{ d }}"
    variables = [{"name": "HERE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}},
                 {"name": "TEAM", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "team"}}},
                 {"name": "BOTH", "value": "$(HERE)-$(TEAM)"}]
    world.add(
        {**config_map("settings", "other"), "data": {"team": "red"}},
        manager("serving", "-operation", "webhook", "--exempt-namespace", "$(BOTH)", "-exempt-namespace=no", "--port",
                "8443", "-log-denies", "--log-level=ERROR", "--log-level", "DEBUG", "--log-level-key", awkward,
                "--exempt-namespace-prefix=dev-", "--disable-opa-builtin={http.send,nonesuch}", "--emit-audit-events",
                "--brand-new", "7", "--log-mutations", "false", "--emit-admission-events", home="other", env=variables,
                pod={"hostNetwork": True, "tolerations": [{"operator": "Exists"}]}),
        manager("auditing", "--operation=audit", "--audit-interval", "300", "--enable-k8s-native-validation=F",
                "--metrics-backend=stackdriver", "--metrics-backend=prometheus", home="other"))
    report = world.report(code=1)
    assert report.subjects("lost") == {"--brand-new=7", "--metrics-backend=stackdriver"}
    assert "never read it" in report.says("--emit-admission-events")
    assert report.fates("--emit-audit-events=true") == report.fates("--log-level=ERROR") == {"irrelevant"}
    done = world.run("-o", "values")
    assert done.returncode == 1 and "--brand-new=7" in done.stderr
    assert yaml.safe_load(done.stdout) == report["values"] == {
        "logLevel": "DEBUG", "preferCEL": True, "disableMutation": True, "disabledBuiltins": ["http.send"],
        "audit": {"extraArgs": ["--log-level=INFO", "--enable-k8s-native-validation=false", "--audit-interval=300",
                                "--gatekeeper-namespace=other"]},
        "webhook": {"exemptNamespaces": ["other-red", "no"], "logDenies": True, "hostNetwork": True, "replicas": 2,
                    "port": 8444, "healthPort": 9091, "metricsPort": 8889, "tolerations": [{"operator": "Exists"}],
                    "matchConditions": [{"name": "gatekeeper-was-sent-nothing", "expression": "false"}],
                    "extraArgs": ["--exempt-namespace-prefix=dev-", f"--log-level-key={awkward.replace('$', '$$')}",
                                  "--gatekeeper-namespace=other"]}}
    assert f"--log-level-key={awkward}" in rendered_arguments(done.stdout, webhook_binary)["portcullis-webhook"]


def test_every_documented_flag_of_gatekeepers_has_a_fate(world, repository):
    rows = re.findall(r"(?m)^\| (`--.*?) \|", (repository / "docs/reference/flags.md").read_text())
    names = {name for row in rows for name in re.findall(r"`--([\w-]+)`", row)} - {"operation"}
    assert len(names) > 65
    world.add(manager("all", *(f"--{name}={'1s' if name.endswith('ttl') else 1}" for name in names)))
    report = world.report(code=1)
    assert {item["subject"].split("=")[0][2:] for item in report["items"] if item["subject"].startswith("--")} == names
    assert "no such flag" not in json.dumps(report)


def test_gatekeepers_own_defaults_are_kept(world):
    world.add(manager("all"), registration(hook()), registration(hook(mutates=True, reinvocationPolicy="IfNeeded")))
    assert world.report()["values"] == {
        "preferCEL": True, "generateVAPs": True, "excludedNamespaces": [HOME],
        "webhook": {"failurePolicy": "Ignore", "timeoutSeconds": 20, "replicas": 2},
        "mutation": {"failurePolicy": "Ignore", "timeoutSeconds": 20, "reinvocationPolicy": "IfNeeded"}}
    world.clear()
    by_url = hook(name="renamed.example.com", clientConfig={"url": "https://127.0.0.1:1/v1/admit"},
                  rules=[resource_rule("pods/exec", operations=["CONNECT"])])
    world.add(manager("serving", "--operation=webhook"), registration(by_url))
    values = world.report()["values"]
    assert values["webhook"]["enableConnectOperations"] and "enableDeleteOperations" not in values["webhook"]
    assert (values["audit"], values["disableMutation"], "generateVAPs" in values) == ({"enabled": False}, True, False)


def test_what_cannot_be_read_is_named_and_gives_no_values(world):
    def failure(*arguments, **options):
        done = world.run("-o", "values", *arguments, **options)
        assert done.returncode == 2 and yaml.safe_load(done.stdout) == {"portcullisMigrateFailed": True}
        return done

    assert "portcullisMigrateFailed" in helm_template(failure().stdout).stderr
    assert "runs Gatekeeper or Kyverno" in failure().stderr
    secret = [{"name": "WHO", "valueFrom": {"secretKeyRef": {"name": "names", "key": "who"}}}]
    world.add(*stock_managers(), registration(hook()), NO_BAD, on_maps("NoBad", "bad"),
              manager("all", "--exempt-namespace=$(WHO)", "--audit-interval=soon", home="other", env=secret))
    assert "choose one with --namespace" in failure().stderr
    said = failure("-n", "other").stderr
    assert "$(WHO) comes from a Secret" in said and "--audit-interval=soon: that is no value" in said

    narrow = world.user("narrow", [{"apiGroups": ["apps", "constraints.gatekeeper.sh"], "resources": ["*"]}])
    said = wait_until(lambda: "deployments" not in (said := failure("-n", HOME, kubeconfig=narrow).stderr) and said)
    for resource in ("validatingwebhookconfigurations", "constrainttemplates", "assign.", "providers"):
        assert re.search(rf"error: {resource}.* cannot be listed: .*forbidden", said)
    report = world.report("-n", HOME, kubeconfig=narrow, code=2)
    assert not report["complete"] and "values" not in report and not report.subjects("lost")
    assert not report.fates("validation.gatekeeper.sh")
    backup = world.run("-o", "backup", kubeconfig=narrow)
    assert (backup.returncode, backup.stdout) == (2, "")


def test_registrations_that_the_chart_cannot_repeat(world):
    rules = [*stock_rules(), resource_rule("pods/status", "namespaces/*", operations=["UPDATE"])]
    ignored = thing("v1", "Namespace", "ignored", None, {"admission.gatekeeper.sh/ignore": "yes"})
    second = hook(name="second.example.com", failurePolicy="Fail", namespaceSelector={}, timeoutSeconds=25,
                  rules=[resource_rule("podtemplates")])
    listing = rule("Listing", 'input.review.oldObject.metadata.labels.protected; msg := "no"', operations=["DELETE"])
    world.add(*stock_managers(), ignored, NO_BAD, constraint_of("NoBad", "pods", match={"kinds": PODS}), listing,
              on_maps("Listing", "listing"), registration(hook(rules=rules), second))
    report = world.report(code=1)
    world.cluster.must("PATCH", path_of(ignored), {"metadata": {"labels": None}})
    assert report.subjects("lost") == {"reviewing pods/status", "namespaceSelector of validation.gatekeeper.sh"}
    assert "NoBad/pods" in report.says("reviewing pods/status")
    assert "take the label off ignored" in report.says("namespaceSelector of validation.gatekeeper.sh")
    assert report.fates("reviewing namespaces/finalize") == {"differs"}
    assert "lists DELETE" in report.says("Listing/listing")
    assert report["values"]["webhook"] == {"exemptNamespaces": [HOME], "failurePolicy": "Fail", "replicas": 2,
                                           "timeoutSeconds": 25}
    assert "excludedNamespaces" not in report["values"]


def test_each_policy_has_a_fate(world, tmp_path):
    bundle = base64.b64encode(make_pair(tmp_path / "ca", "ca").with_suffix(".crt").read_bytes()).decode()
    certificate = {"volumes": [{"name": "cert", "secret": {"secretName": "its-certificate"}}]}
    broken = {"byPod": [{"id": "a", "errors": [{"code": "ingest_error", "message": "no good"}]}]}
    world.add(
        manager("all", "--enable-violation-export", pod={"volumes": [*certificate["volumes"], {"name": "out"}]},
                volumeMounts=[{"name": "out", "mountPath": "/out"}]), registration(hook()),
        workload("signer", HOME, {}, {"name": "signer", "image": "signer"}, **certificate),
        *(thing("externaldata.gatekeeper.sh/v1beta1", "Provider", name, None,
                spec={"url": f"https://{name}.{home}:8443", "caBundle": bundle})
          for name, home in (("signer", HOME), ("scanner", "shop"))),
        thing("connection.gatekeeper.sh/v1alpha1", "Connection", "audit-connection", HOME,
              spec={"driver": "disk", "config": {"path": "/out/topics", "maxAuditResults": 3}}),
        asking_template(), asking_constraint(), pod(), UNLOADABLE, on_maps("CallsOut", "calls"),
        {**rule("Hopeless", "msg := nowhere"), "status": broken}, config("shop"),
        config(HOME, validation={"traces": [{"user": "me"}]}), BOTH, mutators.label("owner"))
    [template, served] = world.add(cel_template("Never", "true", generateVAP=False), on_maps("Both", "served"))
    [only] = world.add(constraint_of("Never", "only", match={"kinds": MAPS}, **scoped(deny=["vap"])))
    world.add(owned(vap("gatekeeper-never", "true"), template), owned(binding("gatekeeper-never", "Deny"), only),
              owned(binding("gatekeeper-both", "Deny"), served))
    report = world.report(code=1)
    assert report.subjects("lost") == {
        "ConstraintTemplate/callsout", "CallsOut/calls", "Provider/signer", f"Config/{HOME}/config",
        f"Connection/{HOME}/audit-connection", "ValidatingAdmissionPolicyBinding/gatekeeper-never"}
    assert "http.send" in report.says("ConstraintTemplate/callsout")
    assert "its template is missing, or does not load" in report.says("CallsOut/calls")
    assert "neither engine" in report.says("ConstraintTemplate/hopeless")
    assert "client certificate" in report.says("Provider/scanner")
    assert report.fates("Provider/scanner") == report.fates("Images/images", "audit") == {"unchecked"}
    assert "generated again once" in report.says("ValidatingAdmissionPolicyBinding/gatekeeper-both")
    assert report.fates("Config/shop/config") == {"irrelevant"}
    assert report.fates("AssignMetadata/owner") == report.fates("ConstraintTemplate/both") == {"kept"}
    assert report["values"]["audit"] == {"exportVolumeMount": {"path": "/out"}}
    text = world.run().stdout
    assert text.index("Carries over") < text.index("Will differ") < text.index("Would be lost") < text.index("callsout")


def next_second():
    """An audit's timestamp that is after all that was written, and before all that will be."""
    time.sleep(1.02 - time.time() % 1)
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    time.sleep(1.02 - time.time() % 1)
    return stamp


def test_each_difference_between_the_audits_is_explained(world):
    def bad(name, case, **labels):
        return config_map(name, case=case, bad="yes", **labels)

    def of_case(kind, case, match=MAPS):
        return constraint_of(kind, case, match={"kinds": match, "labelSelector": {"matchLabels": {"case": case}}})

    def audited(constraint, total, *names):
        world.cluster.must("PATCH", f"{path_of(constraint)}/status", {"status": {
            "auditTimestamp": stamp, "totalViolations": total, "violations": [
                {"group": "", "version": "v1", "kind": "ConfigMap", "namespace": "shop", "name": name, "message": "no",
                 "enforcementAction": "deny"} for name in names]}})

    cases = {case: of_case("NoBad", case) for case in ("same", "stale", "missed", "cut", "edited", "new")}
    cases.update(cache=of_case("NoBad", "cache", kinds("", "ServiceAccount")), pods=of_case("NoBad", "pods", PODS),
                 listed=of_case("Listed", "listed"), reads=of_case("Reads", "reads"), torn=of_case("Torn", "torn"),
                 pinned=of_case("Both", "pinned"), calls=of_case("CallsOut", "calls"))
    synced = [{"version": "v1", "kind": "ConfigMap"}, {"group": "apps", "version": "v1", "kind": "Deployment"}]
    torn = template_of("Torn", rego=f"package torn\n{CONFLICT}")
    world.add(
        *stock_managers(auditing=("--audit-from-cache",)), NO_BAD, UNLOADABLE, torn, expansion(),
        config(HOME, sync={"syncOnly": synced}),
        {**BOTH, "metadata": {"name": "both", "annotations": {"portcullis/engine": "Rego"}}},
        rule("Listed", 'msg := "always"', operations=["CREATE"]),
        rule("Reads", 'data.inventory.cluster.v1.Namespace.shop; msg := "found"'), *cases.values(),
        *(bad(case, case) for case in ("same", "edited", "listed", "reads")), bad("torn", "torn"),
        bad("pinned", "pinned", rego="yes"), bad("cut-1", "cut"), bad("cut-2", "cut"), bad("cured", "stale"),
        config_map("innocent", case="missed"), bad("overlooked", "missed"),
        thing("v1", "ServiceAccount", "unsynced", "shop", {"case": "cache", "bad": "yes"}),
        workload("web", "shop", {"case": "pods", "bad": "yes"}, {"name": "web", "image": "web"}),
        registration(hook()))
    stamp = next_second()
    world.add(bad("fresh", "stale"))
    world.cluster.must("PATCH", path_of(bad("cured", "")), {"metadata": {"labels": {"bad": None, "good": "yes"}}})
    world.cluster.must("PATCH", path_of(cases["edited"]), {"spec": {"enforcementAction": "warn"}})
    for case, said in {"same": (1, "same"), "stale": (2, "cured", "gone"), "missed": (1, "innocent"),
                       "cut": (5, "cut-1"), "torn": (1, "torn"), "calls": (3,),
                       **dict.fromkeys(("edited", "cache", "pods", "listed", "reads", "pinned"), (0,))}.items():
        audited(cases[case], *said)

    report = world.report(code=1)
    assert {case: report.total(f"{each['kind']}/{case}") for case, each in cases.items()} == {
        "same": (1, 1, {}), "stale": (2, 1, {"created": 1, "deleted": -1, "changed": -1}),
        "missed": (1, 1, {"unexplained": -1}), "cut": (5, 2, {"unexplained": -3}),
        "edited": (0, 1, {"policy-changed": 1}), "new": (None, 0, {}), "cache": (0, 1, {"audit-from-cache": 1}),
        "pods": (0, 1, {"expansion": 1}), "listed": (0, 1, {"operations": 1}), "reads": (0, 1, {"inventory": 1}),
        "torn": (1, 0, {"error": -1}), "pinned": (0, 1, {"engine": 1}), "calls": (3, 0, {"not-loaded": -3})}
    assert {item["subject"] for item in report["items"] if (item["topic"], item["fate"]) == ("audit", "lost")} == {
        "NoBad/missed", "Torn/torn"}
    assert re.search(r"\+1: UNEXPLAINED.*shop/overlooked\)\n-1: UNEXPLAINED.*shop/innocent",
                     report.says("NoBad/missed"))
    assert report.fates("NoBad/stale", "audit") == {"kept"}
    assert "does not sync" in report.says("Reads/reads")


def test_the_clusters_policies_are_tried_on_the_install(world):
    serving = f"Deployment/{NAMESPACE}/portcullis-webhook"
    check = "object.spec.containers.all(each, each.image.startsWith('inside.example.com/'))"
    team = rule("Team", 'not input.review.object.metadata.labels.team; msg := "it needs a team"')
    world.add(*stock_managers(), registration(hook()), registration(hook(mutates=True)), team,
              constraint_of("Team", "team", match={"kinds": PODS, "namespaceSelector": {"matchExpressions": [
                  not_in("policy", "off")]}}))
    assert "Team/team denies its Pods: " in world.report(code=1).says(serving)
    world.add(mutators.label("team", match={"kinds": PODS}))
    assert world.report().says(serving) == "AssignMetadata/team changes its Pods, for as long as Gatekeeper runs"

    [_, images] = world.add(cel_template("Inside", check), constraint_of("Inside", "images", match={"kinds": PODS}))
    assert world.report(code=1).subjects("blocks") == {serving, serving.replace("webhook", "audit")}
    rendered = (DEPLOY / "install.yaml").read_text().replace("registry.example.com", "inside.example.com")
    world.report("--install", "-", stdin=rendered)
    world.add(config(HOME, match=[{"excludedNamespaces": [NAMESPACE], "processes": ["*"]}]))
    assert world.report().fates(serving) == {"kept"}
    world.add(owned(binding("gatekeeper-inside", "Deny"), images))
    assert "heeds no exclusion" in world.report(code=1).says(serving)


def verdicts(cluster, requests):
    """For each dry run, the constraint that denies it, or else the labels that it gains."""
    found = {}
    for name, (method, document, *headers) in requests.items():
        path = collection_of(document) if method == "POST" else path_of(document)
        reply = cluster.request(method, f"{path}?dryRun=All", None if method == "DELETE" else document,
                                more_headers=dict(headers))
        denial = re.search(r"(?s)denied the request: (?:\[(\S+)\]|.*?\n\n(\S+):\n)", reply.message)
        assert reply.ok or denial, reply
        gained = set(reply.body.get("metadata", {}).get("labels", {})) - set(document["metadata"]["labels"])
        found[name] = f"denied by {denial[1] or denial[2]}" if denial else " ".join(["admitted", *gained])
    return found


def wait_for_verdicts(cluster, table):
    def agree():
        assert verdicts(cluster, {name: row[1:] for name, row in table.items()}) == {
            name: row[0] for name, row in table.items()}
        return True

    wait_until(agree, "the verdicts")


def identities(cluster):
    return {item["metadata"]["name"]: item["metadata"]["uid"] for item in json.loads(
        cluster.kubectl("get", "constrainttemplates,keep,nobad,crds", "-o", "json").stdout)["items"]
        if "portcullis" not in item["metadata"]["name"]}


@pytest.fixture
def documented(world, portcullis_binary, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{portcullis_binary.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    return lambda name: run_documented(world.cluster, name, tmp_path)


def test_the_documented_move_keeps_every_verdict(world, documented, portcullis, webhook_binary, tmp_path):
    cluster = world.cluster
    kept, spare = config_map("kept", protected="yes"), config_map("spare")
    account = thing("v1", "ServiceAccount", "kept", "shop", {"protected": "yes"})
    table = {
        "a protected object is deleted": ("denied by keep", "DELETE", kept),
        "another is": ("admitted", "DELETE", spare),
        "one of a kind whose deletes are not sent": ("admitted", "DELETE", account),
        "a violator": ("denied by bad", "POST", config_map("a", bad="yes")),
        "an update to one": ("denied by bad", "PUT", config_map("spare", bad="yes")),
        "in a namespace that is exempt by label": ("admitted owner", "POST", config_map("a", "lab", bad="yes")),
        "in Gatekeeper's own": ("admitted", "POST", config_map("a", HOME, bad="yes")),
        "in one that the Config excludes": ("admitted", "POST", config_map("a", "hidden", bad="yes")),
        "with the object selector's label": ("admitted owner", "POST", config_map("a", bad="yes", skip="yes")),
        "with the match condition's name": ("admitted owner", "POST", config_map("debug", bad="yes")),
        "against the CEL": ("denied by both", "POST", config_map("a", cel="yes")),
        "against only the Rego": ("admitted owner", "POST", config_map("a", rego="yes")),
        "where only mutation is off": ("admitted", "POST", config_map("a", "plain")),
        "a violator there": ("denied by bad", "POST", config_map("a", "plain", bad="yes"))}
    guard = constraint_of("Keep", "keep", match={"kinds": kinds("", "ConfigMap", "ServiceAccount")})
    policies = [KEEP, NO_BAD, BOTH, guard, on_maps("NoBad", "bad"), on_maps("Both", "both"),
                mutators.label("owner", match={"kinds": MAPS}),
                config(HOME, match=[{"excludedNamespaces": ["hidden"], "processes": ["*"]}])]
    stored = world.add(kept, spare, account, *stock_managers(auditing=("--default-create-vap-for-templates=false",)),
                       pod(GATEKEEPERS, name="auditing-1", namespace=HOME), *policies)
    stale = vap("gatekeeper-both", "object.metadata.name != 'stale'", on=resource_rule("configmaps"))
    world.add(owned(stale, stored[-6]), owned(binding("gatekeeper-both", "Deny"), stored[-3]),
              vap("our-own", "true"), binding("our-own", "Deny"))
    cluster.must("PATCH", f"{path_of(guard)}/status",
                 {"status": {"byPod": [{"id": "auditing-1", "enforced": True, "observedGeneration": 1}]}})
    validating = hook(not_in("policy", "off"), objectSelector={"matchExpressions": [not_in("skip", "yes")]},
                      matchConditions=[{"name": "not-debug", "expression": "request.name != 'debug'"}],
                      rules=[*stock_rules(), resource_rule("configmaps", operations=["DELETE"], scope="Namespaced")])
    mutating = hook(not_in("kubernetes.io/metadata.name", "plain"), mutates=True)

    with standing_in(cluster, webhook_binary, tmp_path / "old", policies, registration(validating),
                     registration(mutating)):
        wait_for_verdicts(cluster, table)
        before, status = identities(cluster), cluster.get(path_of(guard))["status"]
        documented("move-look")
        assert "it acts on DELETE" in world.report().says("Keep/keep")
        documented("move-in")
        with Installation(cluster, webhook_binary, tmp_path, apply_manifest=False) as installed:
            shadow = installed.launch()
            installed.service.ports = [shadow.wait_until_ready().port()]
            wait_until(lambda: wait_for_verdicts(cluster, table) or shadow.logs(msg="would have denied"), "the shadow")
            assert world.report()["values"] == yaml.safe_load((tmp_path / "values.yaml").read_text())

            documented("move-enforce")
            installed.stop(shadow)
            installed.service.ports = [installed.launch().wait_until_ready().port()]
            assert cluster.get(path_of(guard))["status"] == status
            documented("move-over")
            wait_for_entry(installed, guard, enforced=True)
            wait_until(lambda: installed.try_create(config_map("stale")).ok, "the old binding to go")
            wait_for_verdicts(cluster, table)
            assert [each["metadata"]["name"] for each in cluster.get(BINDINGS)["items"]] == ["our-own"]
            assert not cluster.get(f"/apis/{ADMISSION}/mutatingwebhookconfigurations?labelSelector=gatekeeper.sh/system"
                                   )["items"]

            installed.stop_all()
            documented("move-back")
            wait_until(lambda: installed.try_create(config_map("a", bad="yes")).ok, "admission")
            assert identities(cluster) == before
            check_the_backup(world, documented, portcullis, tmp_path / "policies.yaml")


def check_the_backup(world, documented, portcullis, backup):
    order = [each["kind"] for each in manifest_documents(backup.read_text())]
    assert list(dict.fromkeys(order))[:4] == ["CustomResourceDefinition", "Namespace", "Config", "AssignMetadata"]
    assert order.index("Keep") > max(index for index, kind in enumerate(order) if kind == "ConstraintTemplate")
    assert "gatekeeper-both" not in backup.read_text() and "uid:" not in backup.read_text().split("kind: Namespace")[-1]
    tested = portcullis("test", "-f", backup, "-f", "-", stdin=stream(config_map("a", bad="yes")))
    assert tested.returncode == 1 and "it is bad" in tested.stdout, tested.stderr

    world.clear()
    names = [each["metadata"]["name"] for each in manifest_documents(backup.read_text())
             if each["kind"] == "CustomResourceDefinition"]
    for name in names:
        world.cluster.must("DELETE", f"{CRDS}/{name}")
    wait_until(lambda: not any(world.cluster.request("GET", f"{CRDS}/{name}").ok for name in names), "the CRDs to go")
    shutil.rmtree(backup.parent / "cache")
    documented("move-restore")
    assert manifest_documents(world.run("-o", "backup").stdout) == manifest_documents(backup.read_text())
    remove(world.cluster, vap("our-own", "true"), binding("our-own", "Deny"))


def test_exemptions_are_counted_and_named(world):
    world.cluster.apply((DEPLOY / "chart/crds/exemptions.yaml").read_text())
    world.add(*stock_managers(), NO_BAD, on_maps("NoBad", "bad"), config_map("a", bad="yes"),
              exemption(policies=[{"kind": "NoBad", "name": "bad"}]))
    report = world.report()
    assert report.total("NoBad/bad")[1] == 1 and "Exemptions cover 1 " in report.says("NoBad/bad")
    assert report.fates("Exemption/grace") == {"differs"}


def test_the_move_from_kyverno(world, webhook_binary, tmp_path):
    cluster = world.cluster

    def controller(component, *arguments):
        return workload(component, "other", {"app.kubernetes.io/component": f"{component}-controller"}, {
            "name": "controller", "image": "engine", "args": list(arguments),
            "env": [{"name": "KYVERNO_NAMESPACE", "value": "other"}, {"name": "INIT_CONFIG", "value": "its-own"}]})

    def reported(name, result):
        return thing("wgpolicyk8s.io/v1alpha2", "PolicyReport", name, "shop",
                     scope={"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": name},
                     results=[{"source": "kyverno", "policy": "team", "rule": "team", "result": result,
                               "timestamp": {"seconds": int(time.time()) + 5, "nanos": 0}}])

    store(cluster, *yaml.safe_load((DEPLOY / "policy-reports.yaml").read_text())["items"],
          *(yaml.safe_load((DEPLOY / f"kyverno-crds/{name}.yaml").read_text())
            for name in ("clusterpolicies", "policyexceptions")),
          definition("kyverno.io", "v2", "ClusterCleanupPolicy", "clustercleanuppolicies"))
    settings = {
        "resourceFilters": '[*/*,hidden,*] [ConfigMap,*,a.b*]\n[Service,plain,*] [Pod/?*,*,x"y] [Secret,other,z]'
                           "[ConfigMap,*,also]",
        "excludeGroups": "robots, !watched", "excludeUsernames": "ci-*", "excludeClusterRoles": "admin",
        "webhooks": json.dumps({"namespaceSelector": {"matchExpressions": [
            not_in("policy", "off"), not_in("kubernetes.io/metadata.name", "other")]}})}
    needs_team = kyverno.needs_label("team", "ConfigMap", names=["a*"])
    adds = {"name": "adds", "match": kyverno.on("Pod"), "mutate": {"patchStrategicMerge": {"spec": {"priority": 1}}}}
    lost = [kyverno.cluster_policy("mixed", needs_team, adds),
            thing("kyverno.io/v2", "ClusterCleanupPolicy", "old", None)]
    world.add(controller("admission", "--enablePolicyException=true", "--exceptionNamespace", "other", "--v=2",
                         "--webhookTimeout=20"), controller("reports"), *lost,
              {**config_map("its-own", "other"), "data": settings}, kyverno.cluster_policy("team", needs_team),
              kyverno.exception("counts", "other", "team", ["team"], "ConfigMap", names=["allowed"]),
              kyverno.exception("stray", "shop", "team", ["team"], "ConfigMap"),
              config_map("a-1"), config_map("a-2"), config_map("a-3", team="red"),
              reported("a-1", "fail"), reported("a-3", "pass"), reported("a-gone", "fail"))
    report = world.report(code=1)
    assert report.subjects("lost") == {"ClusterPolicy/mixed", "ClusterCleanupPolicy/old"}
    assert "its rule adds mutates" in report.says("ClusterPolicy/mixed")
    assert report.fates("PolicyException/shop/stray") == {"irrelevant"}
    assert report.fates("excludeClusterRoles") == {"differs"}
    assert report.total("ClusterPolicy/team") == (2, 2, {"not-reported": 1, "deleted": -1})
    assert report["values"]["excludedNamespaces"] == ["other", "hidden"]
    world.add(manager("all"))
    assert "choose one with --from" in world.run().stderr
    assert "name: mixed" in world.run("-o", "backup").stdout
    assert "kyverno" not in world.run("-o", "backup", "--from=gatekeeper").stdout

    remove(cluster, *lost)
    cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": NAMESPACE}})
    cluster.apply((DEPLOY / "chart/crds/exemptions.yaml").read_text())
    cluster.apply(helm_template(world.run("-o", "values", "--from=kyverno").stdout).stdout)
    world.add(thing(RBAC, "ClusterRoleBinding", "everyone", None,
                    roleRef={"kind": "ClusterRole", "name": "cluster-admin"},
                    subjects=[{"kind": "User", "name": name} for name in ("ci-1", "ann")]))
    with Installation(cluster, webhook_binary, tmp_path, apply_manifest=False) as installed:
        installed.start()
        wait_for_verdicts(cluster, {
            "a violator": ("denied by team", "POST", config_map("a")),
            "with an exception": ("admitted", "POST", config_map("allowed")),
            "in a filtered namespace": ("admitted", "POST", config_map("a", "hidden")),
            "in one that the selector leaves out": ("admitted", "POST", config_map("a", "lab")),
            "where another kind is filtered": ("denied by team", "POST", config_map("a", "plain")),
            "with a filtered name": ("admitted", "POST", config_map("a.bc")),
            "with another": ("admitted", "POST", config_map("also")),
            "with one that a regex would take for it": ("denied by team", "POST", config_map("axbc")),
            "by an excluded user": ("admitted", "POST", config_map("a"), ("Impersonate-User", "ci-1")),
            "by an excluded group": ("admitted", "POST", config_map("a"), ("Impersonate-User", "ann"),
                                     ("Impersonate-Group", "robots")),
            "by one who is taken back in": ("denied by team", "POST", config_map("a"), ("Impersonate-User", "ci-1"),
                                            ("Impersonate-Group", "watched"))})
