"""ValidatingAdmissionPolicies get a real API server's verdicts, and are audited and planned in a cluster."""
import json
import re

import pytest

from audit_world import REPORTS, install_report_crds
from installation import NAMESPACE, Installation, collection_of, manifest_documents
from support.cel_documents import BINDINGS, VAPS, binding, named, resource_rule, vap
from support.documents import custom_resource_definition, stream, thing
from support.webhook import wait_until

RBAC = "rbac.authorization.k8s.io"
CONFIG_MAPS = resource_rule("configmaps")
BY_CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap"}
OVER_LIMIT = {"expression": "size(object.data) <= int(params.data.most)",
              "messageExpression": "string(params.metadata.name)"}


def pod(name, namespace, image="nginx", **labels):
    return thing("v1", "Pod", name, namespace, labels, spec={"containers": [{"name": "a", "image": image}]})


def warns(name, *checks, with_binding=None, **spec):
    return [vap(name, *checks, **spec), binding(name, "Warn", **(with_binding or {}))]


def by_params(name, /, **reference):
    return warns(name, OVER_LIMIT, on=CONFIG_MAPS, paramKind=BY_CONFIG_MAP,
                 with_binding={"paramRef": {"parameterNotFoundAction": "Allow", **reference}})


POLICIES = [
    *warns("wording", "false", {"expression": " 1 > 2\n", "message": " padded "},
           *({"expression": "3 < 2", "message": f"fallback {index}", "messageExpression": each} for index, each in
             enumerate(("' '", "'two\\nlines'", "string(object.absent)", "' made ' + object.metadata.name")))),
    *warns("failing", "object.spec.absent == 1", "variables.broken", variables=named(broken="object.absent == 1")),
    *warns("ignoring", "object.absent == 1", "false", failurePolicy="Ignore"),
    *warns("lazy", "variables.second", variables=named(unused="1 / 0", first="false", second="variables.first")),
    *warns("defaults", "object.spec.containers.all(each, each.imagePullPolicy != 'Always')"),
    *warns("conditions", "false",
           matchConditions=named(fails="object.absent == 1", team="'team' in object.metadata.?labels.orValue({})")),
    *warns("request", {"expression": "false", "messageExpression":
                       "'%s %s %s %s %s'.format([request.operation, request.resource.resource, request.kind.kind, "
                       "request.?namespace.orValue('-'), oldObject == null])"}, on=resource_rule("*", group="*")),
    *warns("namespace-object", "namespaceObject == null || !('tier' in namespaceObject.metadata.labels)",
           on=resource_rule("*", group="*")),
    *warns("named", "false", on=resource_rule("*", resourceNames=["big"])),
    *warns("cluster-scope", "false", on=resource_rule("*", group="*", scope="Cluster")),
    *warns("irregular", "false", on=resource_rule("geese", group="example.com")),
    *warns("only-deletes", "false", on=resource_rule("pods", operations=["DELETE"])),
    *warns("only-subresources", "false", on=resource_rule("pods/status", "*/scale")),
    *warns("excluded", "false", on=resource_rule("*"), matchConstraints={"excludeResourceRules": [CONFIG_MAPS]}),
    *warns("narrowed", "false", on=resource_rule("*"),
           with_binding={"matchResources": {"resourceRules": [CONFIG_MAPS]}}),
    *warns("selected", "false", on=resource_rule("*", group="*"),
           matchConstraints={"objectSelector": {"matchLabels": {"team": "a"}}},
           with_binding={"matchResources": {"namespaceSelector": {"matchLabels": {"tier": "gold"}}}}),
    *by_params("by-name", name="one", namespace="settings"),
    *by_params("by-home", name="local"),
    *by_params("by-selector", selector={"matchLabels": {"limit": "yes"}}, namespace="settings"),
    *by_params("by-nothing", name="absent", namespace="settings"),
    *warns("without-reference", "params != null", paramKind=BY_CONFIG_MAP),
]
SETTING = [
    custom_resource_definition("example.com", "Goose", "geese"),
    *(thing("v1", "Namespace", name, None, labels) for name, labels in
      (("gilded", {"tier": "gold"}), ("plain", {}), ("settings", {}))),
    *(thing("v1", "ConfigMap", name, namespace, labels, data={"most": most}) for name, namespace, labels, most in
      (("one", "settings", {"limit": "yes"}, "1"), ("none", "settings", {"limit": "yes"}, "0"),
       ("local", "plain", {}, "1"))),
]
OBJECTS = [
    pod("untagged", "plain"), pod("tagged", "gilded", "nginx:1.29.4", team="a"), pod("teamed", "plain", team="a"),
    thing("v1", "ConfigMap", "big", "plain", data={"a": "", "b": ""}),
    thing("v1", "ConfigMap", "small", "gilded", {"team": "a"}, data={"a": ""}),
    thing("v1", "Namespace", "new", None, {"team": "a", "tier": "gold"}),
    thing("v1", "Namespace", "newer", None, {"team": "a"}),
    thing(f"{RBAC}/v1", "ClusterRole", "role", None, {"team": "a"}),
    thing("example.com/v1", "Goose", "goose", "gilded"),
]


def try_create(cluster, document):
    return cluster.request("POST", f"{collection_of(document).replace('gooses', 'geese')}?dryRun=All", document)


def test_offline_verdicts_are_the_api_servers(fresh_cluster, portcullis, write):
    fresh_cluster.apply(SETTING)
    fresh_cluster.apply(POLICIES)
    done = portcullis("test", "-o", "json", "-f", write("all.yaml", stream(*POLICIES, *SETTING, *OBJECTS)))
    assert done.returncode == 0, done.stderr
    ours = {each["metadata"]["name"]: set() for each in OBJECTS}
    for result in json.loads(done.stdout):
        ours.get(result["violatingObject"]["metadata"]["name"], set()).add(
            (result["constraint"]["metadata"]["name"], " ".join(result["msg"].split())))

    def agree():
        for each in OBJECTS:
            reply = try_create(fresh_cluster, each)
            assert reply.ok, reply
            said = [re.search(r"with binding '(.*?)': (.*)", json.loads(warning[6:]), re.S)
                    for warning in reply.warnings]
            assert {(found[1], " ".join(found[2].split())) for found in said} == ours[each["metadata"]["name"]]
        return True

    wait_until(agree, "the same verdicts")
    silent = {each["metadata"]["name"] for each in POLICIES} - {name for found in ours.values() for name, _ in found}
    assert silent == {"only-deletes", "only-subresources", "by-nothing"}


def test_the_phases_of_the_example(fresh_cluster, portcullis, repository, write):
    cluster, folder = fresh_cluster, repository / "docs/examples/registries"
    in_cluster = ("--kubeconfig", cluster.kubeconfig, "-o", "json")
    cluster.kubectl("apply", "-f", folder / "cluster.yaml")
    pods = {f"{each['metadata']['namespace']}/{each['metadata']['name']}": each
            for each in manifest_documents((folder / "cluster.yaml").read_text()) if each["kind"] == "Pod"}
    violators = {"search/indexer", "search/query", "shop/front", "shop/sessions"}
    intruder = pod("intruder", "billing")

    def refused():
        return {name for name, each in pods.items() if "denied request" in try_create(cluster, each).message}

    def names(items):
        return {f"{each['namespace']}/{each['name']}" for each in items}

    files = [folder / "policy.yaml"]
    listed = portcullis("test", "-f", files[0], "-f", folder / "1-warn.yaml", "-f", folder / "cluster.yaml")
    assert listed.returncode == 0 and set(re.findall(r"v1/Pod (\S+):", listed.stdout)) == violators
    assert "nginx:1.29.4" in listed.stdout

    for phase, in_force, expected in (
            ("1-warn.yaml", lambda: try_create(cluster, intruder).warnings, set()),
            ("2-deny-clean.yaml", lambda: not try_create(cluster, intruder).ok, set()),
            ("3-deny-labelled.yaml", refused, {"shop/front", "shop/sessions"})):
        files.append(folder / phase)
        plan = portcullis("plan", *in_cluster, *(f"--to={each}" for each in files))
        assert plan.returncode == bool(expected), plan.stderr
        predicted = names({**each, **each["object"]} for each in json.loads(plan.stdout)["newlyDenied"])
        cluster.kubectl("apply", *(f"--filename={each}" for each in files))
        wait_until(in_force, "the binding")
        assert predicted == refused() == expected
        audit = portcullis("audit", *in_cluster)
        assert names(each["object"] for each in json.loads(audit.stdout)["violations"]) == violators, audit.stderr
        drift = portcullis("drift", *in_cluster[:2], *(f"--filename={each}" for each in files))
        assert drift.returncode == 0, drift.stdout

    probe = write("probe.yaml", stream({
        "apiVersion": "portcullis/v1", "kind": "Probe", "metadata": {"name": "images"}, "object": pods["shop/cart"],
        "defects": [{"name": "bare", "constraint": "allowed-registries-labelled", "message": "nginx",
                     "patch": [{"op": "replace", "path": "/spec/containers/0/image", "value": "nginx"}]}]}))
    cluster.must("DELETE", "/api/v1/namespaces/shop/pods/cart")
    for where in (in_cluster[:2], [f"--filename={each}" for each in (*files, folder / "cluster.yaml")]):
        probed = portcullis("probe", probe, *where)
        assert probed.returncode == 0, probed.stdout + probed.stderr

    cluster.must("PATCH", f"{BINDINGS}/allowed-registries-labelled", {"spec": {"validationActions": ["Warn"]}})
    drift = portcullis("drift", *in_cluster[:2], *(f"--filename={each}" for each in files))
    assert drift.returncode == 1 and "allowed-registries-labelled" in drift.stdout
    wait_until(lambda: portcullis("probe", probe, *in_cluster[:2]).returncode == 1, "the probe to fail")


@pytest.fixture
def auditor(cluster, webhook_binary, tmp_path):
    install_report_crds(cluster)
    cluster.apply([
        thing(f"{RBAC}/v1", "ClusterRole", "reporter", None, rules=[
            {"apiGroups": ["wgpolicyk8s.io"], "resources": ["*"], "verbs": ["list", "create", "patch", "delete"]}]),
        thing(f"{RBAC}/v1", "ClusterRoleBinding", "reporter", None,
              roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": "reporter"},
              subjects=[{"kind": "ServiceAccount", "name": "portcullis-audit", "namespace": NAMESPACE}])])
    with Installation(cluster, webhook_binary, tmp_path) as installed:
        yield installed.launch("--emit-policy-reports", component="audit").wait_until_ready()
    for collection in (BINDINGS, VAPS):
        cluster.request("DELETE", f"{collection}/flock")


def test_the_continuous_audit_follows_policies_bindings_and_parameters(cluster, auditor):
    cluster.create_namespace("pond")
    cluster.apply(custom_resource_definition("birds.example.com", "Goose", "geese"))
    wait_until(lambda: cluster.request("POST", "/apis/birds.example.com/v1/namespaces/pond/geese",
                                       thing("birds.example.com/v1", "Goose", "grey", "pond", data={"a": 1})).ok)
    cluster.apply(thing("v1", "ConfigMap", "limits", "pond", data={"most": "0"}))

    def wait_for_failures(*wanted):
        def reported():
            assert [(each["policy"], each["message"])
                    for report in cluster.get(f"{REPORTS}/namespaces/pond/policyreports")["items"]
                    for each in report.get("results", []) if each["result"] != "pass"] == list(wanted)
            return auditor.metric("gatekeeper_violations", enforcement_action="dryrun") == len(wanted)

        wait_until(reported, "the report")

    cluster.apply([binding("flock", "Audit", paramRef={"name": "limits", "parameterNotFoundAction": "Allow"}),
                   vap("flock", OVER_LIMIT, on=resource_rule("geese", group="birds.example.com"),
                       paramKind=BY_CONFIG_MAP)])
    failure = ("flock", "limits")
    wait_for_failures(failure)
    for most, wanted in (("1", []), ("0", [failure])):
        cluster.must("PATCH", "/api/v1/namespaces/pond/configmaps/limits", {"data": {"most": most}})
        wait_for_failures(*wanted)
    cluster.must("DELETE", f"{VAPS}/flock")
    wait_for_failures()
