"""The chart's values: their schema, their page in the manual, and what each of them makes."""
import json
import re
import shutil
import subprocess

import pytest
import yaml

from helm_chart import CHART, helm, pod_of, render
from installation import as_a_kubelet_passes

SCHEMA = json.loads((CHART / "values.schema.json").read_text())
DEFAULTS = yaml.safe_load((CHART / "values.yaml").read_text())
COMPONENTS = ("webhook", "audit")
FOR_A_PARENT_CHART = {"global", "enabled"}
AWKWARD = "$(POD_NAME) $$ {{ .Release.Name }} <é> \\ 'a' \"b\": #c\n---\n- d"
SELECTOR = {"matchLabels": {"on": "true"}, "matchExpressions": [{"key": "a", "operator": "In", "values": ["010"]}]}
SCOPE = {"namespaceSelector": SELECTOR, "objectSelector": {"matchLabels": {"b": "no"}},
         "matchConditions": [{"name": "odd", "expression": f"request.name != {json.dumps(AWKWARD)}"}]}
POD = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
           {"topologyKey": "zone", "labelSelector": SELECTOR}]}},
       "topologySpreadConstraints": [{"topologyKey": "zone", "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule"}],
       "strategy": {"type": "Recreate"}, "podLabels": {"team": "pods"}, "podAnnotations": {"note": AWKWARD},
       "podSecurityContext": {"runAsUser": 1000680000}, "securityContext": {"readOnlyRootFilesystem": False},
       "extraVolumes": [{"name": "scratch", "emptyDir": {}}], "extraEnv": [{"name": "LIMIT", "value": "7"}],
       "extraVolumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
       "extraArgs": ["--log-level-key=$(LIMIT)", "--constraint-violations-limit", 20000000]}
PEERS = [{"ipBlock": {"cidr": "192.0.2.0/24"}}]
EVERYTHING = {
    "labels": {"team": "all", "cost": "1e3"}, "shadow": True, "excludedNamespaces": ["legacy", "007"],
    "image": {"tag": 20270101}, "certificates": {"existingSecret": "tls"}, "enableViolationExport": True,
    "disabledBuiltins": [AWKWARD], "webhook": {**POD, **SCOPE}, "audit": POD,
    "mutation": {**SCOPE, "failurePolicy": "Fail", "timeoutSeconds": 2, "reinvocationPolicy": "IfNeeded"},
    "networkPolicy": {"enabled": True, "metricsFrom": PEERS},
    "podMonitor": {"enabled": True, "interval": "15s", "labels": {"release": "stack"}},
    "prometheusRule": {"enabled": True, "alertLabels": {"team": "a"}, "disabledAlerts": ["PortcullisSlow"]},
    "dashboard": {"enabled": True},
}


@pytest.fixture(scope="module")
def everything():
    return render(EVERYTHING)


def arguments_of(made, component):
    return as_a_kubelet_passes(pod_of(made, component)["spec"]["containers"][0], {"POD_NAME": "pod"})


def nodes_of(schema, path=""):
    """Each part of a schema, with its path."""
    yield path, schema
    parts = {**schema.get("properties", {}), **schema.get("definitions", {}), "[]": schema.get("items")}
    for key, part in parts.items():
        if isinstance(part, dict):
            yield from nodes_of(part, f"{path}.{key}".lstrip("."))


def defaults_of(schema, values, path=""):
    """The default of each value that the schema names, or Ellipsis."""
    assert set(values) <= set(schema["properties"]), path
    for key, part in schema["properties"].items():
        if "properties" in part:
            yield from defaults_of(part, values[key], f"{path}{key}.")
        elif path or key not in FOR_A_PARENT_CHART:
            yield path + key, values.get(key, ...)


def test_the_schema_the_defaults_and_the_manual_agree(repository):
    rows = re.findall(r"(?m)^\| (`.*?`) \|(?: `(.*?)`)? \|", (repository / "docs/reference/chart.md").read_text())
    documented = {name.replace("*", component): yaml.safe_load(default) if default else ...
                  for names, default in rows for name in re.findall("`(.*?)`", names) for component in COMPONENTS}
    assert documented == dict(defaults_of(SCHEMA, DEFAULTS))
    assert [name for name, default in documented.items() if default is ...] == [
        "audit.exportConnection.closedConnectionTTL"]
    assert [path for path, node in nodes_of(SCHEMA)
            if "properties" in node and node.get("additionalProperties") is not False] == ["labels"]


def test_every_mistake_is_named():
    mistakes = {
        "shadwo": True, "image": {"tags": "1"}, "logLevel": "LOUD", "excludedNamespaces": ["kube-*"],
        "labels": {"app.kubernetes.io/name": "other"}, "rbac": {"read": [{"apiGroups": [""], "resource": ["pods"]}]},
        "webhook": {"replica": 2, "logDenies": "false", "timeoutSeconds": 31, "objectSelector": {"app": "a"},
                    "matchConditions": [{"name": "a"}], "strategy": {"rollingUpdate": {"maxSurge": "two"}}},
        "mutation": {"reinvocationPolicy": "Always"}, "audit": {"podLabels": {"tier": 1}, "resources": {"limit": {}}}}
    done = helm("template", CHART, values=mistakes, check=False)
    assert done.returncode
    assert [word for word in ("shadwo", "tags", "logLevel", "excludedNamespaces", "labels", "resource'", "replica",
                              "logDenies", "timeoutSeconds", "objectSelector", "expression", "maxSurge",
                              "reinvocationPolicy", "tier", "limit") if word not in done.stderr] == []


@pytest.mark.parametrize("values, words", [
    ({"webhook": {"port": 9090}}, "webhook.healthPort and webhook.port are both 9090"),
    ({"webhook": {"hostNetwork": True}, "audit": {"hostNetwork": True, "healthPort": 9091}},
     "webhook.metricsPort and audit.metricsPort are both 8888"),
    ({"webhook": {"hostNetwork": True}, "networkPolicy": {"enabled": True}}, "use the nodes' firewall"),
    ({"prometheusRule": {"enabled": True, "disabledAlerts": ["Slow"]}}, "there is no alert Slow")])
def test_values_that_cannot_work_together_are_refused(values, words):
    done = helm("template", CHART, values=values, check=False)
    assert done.returncode and words in done.stderr


def test_the_last_releases_values_make_the_same_when_they_are_reused(repository, tmp_path, everything):
    reused = shutil.copytree(CHART, tmp_path / "chart")
    shutil.copy(repository / "tests/release/values.yaml", reused)
    # Helm owns the namespace only if this chart created it.
    assert render(chart=reused) == render({"podSecurityLevel": ""})
    assert render({**EVERYTHING, "podSecurityLevel": "restricted"}, reused) == everything


def test_it_works_as_a_subchart(tmp_path, everything):
    shutil.copytree(CHART, tmp_path / "charts/portcullis")
    (tmp_path / "Chart.yaml").write_text(json.dumps({
        "apiVersion": "v2", "name": "platform", "version": "1.0.0",
        "dependencies": [{"name": "portcullis", "version": "*", "condition": "portcullis.enabled"}]}))
    values = {"global": {"region": "north"}, "portcullis": {**EVERYTHING, "enabled": True}}
    assert render(values, tmp_path) == everything


def test_the_registrations_values_reach_the_flags_as_they_were_written(everything):
    flags = [word.partition("=")[::2] for word in arguments_of(everything, "webhook")]

    def given(name):
        return [value for flag, value in flags if flag == f"--{name}"]

    for prefix in ("", "mutation-"):
        assert [json.loads(value) for name in ("namespace-selector", "object-selector", "match-condition")
                for value in given(prefix + name)] == [SELECTOR, SCOPE["objectSelector"], *SCOPE["matchConditions"]]
    assert given("exclude-namespace") == ["legacy", "007"] and given("disable-opa-builtin") == [AWKWARD]
    assert [given(f"mutation-{name}") for name in ("failure-policy", "timeout", "reinvocation-policy")] == [
        ["Fail"], ["2s"], ["IfNeeded"]]


def test_the_webhook_knows_every_option_that_the_chart_can_pass(webhook_binary, everything):
    def flipped(values):
        return {key: not value for key, value in values.items()
                if isinstance(value, bool) and key not in ("enabled", "hostNetwork")}

    switched = render({**flipped(DEFAULTS), "kyverno": {"enabled": True, "exceptionNamespace": "*"},
                       "webhook": {**flipped(DEFAULTS["webhook"]), "exemptNamespaces": ["a"]},
                       "audit": {**flipped(DEFAULTS["audit"]), "policyReportAPI": "openreports.io"}})
    assert {"--audit-annotations=false", "--log-denies"} < set(arguments_of(switched, "webhook"))
    for made in (everything, switched):
        for component in COMPONENTS:
            subprocess.run([webhook_binary, *arguments_of(made, component), "--version"], check=True)


def test_on_the_nodes_network_an_upgrade_needs_no_spare_node():
    """`make test-upgrade` shows it with a scheduler."""
    made = render({"webhook": {"hostNetwork": True}})
    assert made["Deployment", "portcullis-webhook"]["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 1
    assert pod_of(made, "webhook")["spec"]["dnsPolicy"] == "ClusterFirstWithHostNet"
    assert "hostNetwork" not in pod_of(made, "audit")["spec"]


def test_the_audit_mounts_the_serving_key_only_if_it_may_read_secrets():
    made = render({"certificates": {"existingSecret": "tls"},
                   "rbac": {"read": [{"apiGroups": ["apps"], "resources": ["*"]}]}})
    assert ["volumes" in pod_of(made, component)["spec"] for component in COMPONENTS] == [True, False]


@pytest.mark.parametrize("component", COMPONENTS)
def test_a_pods_values_are_laid_over_the_charts_own(everything, component):
    deployment, pod = everything["Deployment", f"portcullis-{component}"], pod_of(everything, component)
    selector, spec, [container] = deployment["spec"]["selector"], pod["spec"], pod["spec"]["containers"]
    assert pod["metadata"] == {"labels": {**selector["matchLabels"], "team": "pods", "cost": "1e3"},
                               "annotations": POD["podAnnotations"]}
    assert deployment["spec"]["strategy"] == POD["strategy"] and spec["affinity"] == POD["affinity"]
    assert spec["topologySpreadConstraints"] == [{**POD["topologySpreadConstraints"][0], "labelSelector": selector}]
    assert spec["securityContext"] == {"runAsUser": 1000680000, "runAsNonRoot": True,
                                       "seccompProfile": {"type": "RuntimeDefault"}}
    assert container["securityContext"] == {"readOnlyRootFilesystem": False, "allowPrivilegeEscalation": False,
                                            "capabilities": {"drop": ["ALL"]}}
    volumes = ["certificates", *["tmp-violations"] * (component == "audit"), "scratch"]
    assert [each["name"] for each in spec["volumes"]] == [each["name"] for each in container["volumeMounts"]] == volumes
    arguments = arguments_of(everything, component)
    assert "--shadow" in arguments and container["image"].endswith(":20270101")
    assert arguments[-3:] == ["--log-level-key=7", "--constraint-violations-limit", "20000000"]


def test_every_object_has_the_labels(everything):
    assert {kind for (kind, _), each in everything.items()
            if not EVERYTHING["labels"].items() <= each["metadata"]["labels"].items()} <= {"Namespace"}


def test_the_network_policy_and_the_pod_monitor_name_the_pods_ports(everything):
    pod = pod_of(everything, "webhook")
    policy, monitor = (everything[kind, "portcullis"] for kind in ("NetworkPolicy", "PodMonitor"))
    assert {rule["ports"][0]["port"]: rule.get("from") for rule in policy["spec"]["ingress"]} == {
        **{port["name"]: None for port in pod["spec"]["containers"][0]["ports"]}, "metrics": PEERS}
    assert policy["spec"]["egress"] == [{}]
    assert monitor["spec"]["podMetricsEndpoints"] == [{"port": "metrics", "interval": "15s"}]
    assert monitor["metadata"]["labels"]["release"] == "stack"
    for selector in (policy["spec"]["podSelector"], monitor["spec"]["selector"]):
        assert selector["matchLabels"].items() <= pod["metadata"]["labels"].items()


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on the PATH")
def test_promtool_accepts_the_prometheus_rule_and_the_dashboards_queries(everything, write):
    def rules_of(spec):
        return [rule for group in spec["groups"] for rule in group["rules"]]

    spec = everything["PrometheusRule", "portcullis"]["spec"]
    assert rules_of(spec) == [{**rule, "labels": {**rule["labels"], "team": "a"}}
                              for rule in rules_of(yaml.safe_load((CHART / "files/alerts.yaml").read_text()))
                              if rule["alert"] != "PortcullisSlow"]
    holder = everything["ConfigMap", "portcullis-dashboard"]
    assert holder["metadata"]["labels"]["grafana_dashboard"] == "1"
    queries = [{"record": f"panel_{panel['id']}_{target['refId']}",
                "expr": re.sub(r"\$__(rate_interval|range)", "5m", target["expr"])}
               for panel in json.loads(holder["data"]["portcullis.json"])["panels"]
               for target in panel.get("targets", [])]
    assert len(queries) > 20
    rules = write("rules.json", json.dumps({"groups": [*spec["groups"], {"name": "dashboard", "rules": queries}]}))
    subprocess.run(["promtool", "check", "rules", rules], check=True)
