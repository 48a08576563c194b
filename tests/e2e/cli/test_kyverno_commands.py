"""Kyverno's policies in `lint`, `probe`, `plan`, `audit`, `explain` and `bench`, from files."""
import json

import pytest
from support.documents import constraint, stream, template, thing
from support.kyverno_documents import cluster_policy, exception, needs_label, on, validating_policy


def rule(validate, *kinds, name="check", **more):
    return {"name": name, "match": on(*(kinds or ["Pod"])), "validate": validate, **more}


def policy(validate, *kinds, **more):
    return cluster_policy("rules", rule(validate, *kinds, **more))


def pod(name="web", image="web:1", **labels):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "shop", "labels": labels},
            "spec": {"containers": [{"name": "main", "image": image}]}}


def in_containers(pattern):
    return {"pattern": {"spec": {"containers": [pattern]}}}


def denies(key, value):
    return {"deny": {"conditions": {"all": [{"key": key, "operator": "Equals", "value": value}]}}}


@pytest.fixture
def run(portcullis, write):
    return lambda command, documents, *more: portcullis(command, "-f", write("all.yaml", stream(*documents)), *more)


# lint

LABELLED = cluster_policy("labels", needs_label("team"), needs_label("app"))
MUTATING = cluster_policy("adds", {"name": "add", "match": on("Pod"), "mutate": {"patchesJson6902": "[]"}})


def test_lint_tells_which_policies_of_a_folder_would_run(portcullis, write, tmp_path):
    write("a/policy.yaml", stream(LABELLED, validating_policy("cel", "true")))
    write("a/artifacthub-pkg.yml", "name: labels\nversion: 1.0.0\n")
    write("b/policy.yaml", stream(MUTATING, thing("policies.kyverno.io/v1", "MutatingPolicy", "new", None)))
    done = portcullis("lint", ".", cwd=tmp_path)
    assert done.returncode == 1 and "passed over 1 file with no Kubernetes object" in done.stderr
    assert done.stderr.endswith("2 of 4 Kyverno policies would run: 2 errors, 0 warnings\n")
    runs, refused = done.stdout.split("that would run:\n")[1].split("that would not run:\n")
    assert "ClusterPolicy/labels (" in runs and "ValidatingPolicy/cel (" in runs
    assert "): spec.rules[0].mutate: `mutate` is not supported\n" in refused and "MutatingPolicy/new (" in refused
    fates = json.loads(portcullis("lint", tmp_path, "-o", "json").stdout)["kyverno"]
    assert {fate["name"]: (fate["runs"], len(fate["reasons"])) for fate in fates} == {
        "labels": (True, 0), "cel": (True, 0), "adds": (False, 1), "new": (False, 1)}


@pytest.mark.parametrize("text", ["apiVersion: kyverno.io/v1\nknid: Policy\nspec: {}\n", "kind: Policy\n", "a: [\n"])
def test_lint_does_not_pass_over_what_may_be_a_policy(portcullis, write, text):
    assert portcullis("lint", write("good.yaml", stream(LABELLED)), write("bad.yaml", text)).returncode == 2


def test_lint_judges_each_of_two_namesakes(run):
    done = run("lint", [MUTATING, cluster_policy("adds", needs_label("team"))], "-o", "json")
    assert [fate["runs"] for fate in json.loads(done.stdout)["kyverno"]] == [False, True]


NAME = {"pattern": {"metadata": {"name": "?*"}}}


@pytest.mark.parametrize("documents, code, severity, text", [
    ([policy({"pattern": {"spec": {"X(volumes)": None}}})], "pruned-null", "warning", 'write "null"'),
    ([policy({"anyPattern": [{"spec": {"hostPID": None}}]})], "pruned-null", "warning", "`hostPID` is null"),
    ([policy({"foreach": [{"list": "request.object.spec.*", "pattern": {"X(a)": None}}]})], "pruned-null", "warning",
     "`X(a)`"),
    ([policy(NAME, "pods")], "impossible-match", "error", "`Pod`"),
    ([policy(NAME, "batch/v1/Deployment")], "impossible-match", "error", '"apps"'),
    ([policy(NAME, "Deploymnt")], "unknown-kind", "warning", "`Deployment`"),
    ([policy(NAME, exclude=on("secret"))], "impossible-match", "error", "`Secret`"),
    ([validating_policy("cel", "true", "pod")], "impossible-match", "error", "pods"),
    ([policy(in_containers({"=(securityContxt)": {"a": 1}}))], "unknown-path", "error", "`securityContext`"),
    ([policy({"pattern": {"spec": {"containers": {"image": "a"}}}})], "unknown-path", "error", "list"),
    ([policy(in_containers({"image": "a"}), "Deployment")], "unknown-path", "warning", "`spec.containers`"),
    ([policy({"pattern": {"metadata": {"lables": {"a": "b"}}}}, "Widget")], "unknown-path", "error", "`labels`"),
    ([policy({"foreach": [{"list": "request.object.spec.containers[]", "pattern": {"imag": "a"}}]})], "unknown-path",
     "error", "`spec.containers[].imag`"),
    ([policy({"cel": {"expressions": [{"expression": "has(object.spec.hostPid)"}]}})], "unknown-path", "error",
     "`hostPID`"),
    ([validating_policy("cel", "has(object.spec.hostPid)")], "unknown-path", "error", "`hostPID`"),
    ([policy(denies("{{ request.object.[ }}", 1))], "invalid-jmespath", "error", ""),
    ([policy(denies("{{ nobody }}", 1))], "unknown-variable", "error", ""),
    ([LABELLED, exception("e", "shop", "lables", ["team"])], "idle-exception", "warning", "`labels`"),
    ([LABELLED, exception("e", "shop", "labels", ["autogen-team", "a*", "teem"])], "idle-exception", "warning",
     "`team`"),
    ([cluster_policy("own", needs_label("a"), namespace="shop"), exception("e", "shop", "own", ["a"])],
     "idle-exception", "warning", "`shop/own`"),
    ([validating_policy("cel", "true"), thing("policies.kyverno.io/v1", "PolicyException", spec={
        "policyRefs": [{"kind": "ValidatingPolicy", "name": name} for name in ("cel", "gone")]})],
     "idle-exception", "warning", "gone"),
])
def test_lint_finds(run, documents, code, severity, text):
    finding, = json.loads(run("lint", documents, "-o", "json").stdout)["findings"]
    assert (finding["code"], finding["severity"]) == (code, severity)
    assert text in f"{finding['message']} {finding['fix']}"


@pytest.mark.parametrize("document", [
    policy({"pattern": {"spec": {"X(volumes)": "null"}}}),
    policy({"pattern": {"spec": {"host": "a"}}}, "Route"),
    policy({"pattern": {"spec": {"template": {"a": "b"}}}}, "serving.knative.dev/v1/Service"),
    policy({"pattern": {"spec": {"replicas": "<5"}}}, "Pod", "Deployment"),
    policy({"pattern": {"command": ["sh"]}}, "Pod/exec"),
    policy({"pattern": {"spec": {"{{ request.name }}": "a"}, "metadata": {"labels": {"a/*": "b"}}}}),
    policy({"foreach": [{"list": "request.object.spec.containers", "elementScope": False, **NAME}]}),
])
def test_lint_is_silent_about(run, document):
    done = run("lint", [document], "--strict")
    assert (done.returncode, done.stdout) == (0, "")


def test_what_kyverno_would_run_is_run_in_spite_of_lint(run):
    done = run("test", [policy(in_containers({"=(imag)": "a"})), pod()])
    assert done.returncode == 0 and "did you mean `image`?" in done.stderr


# probe

@pytest.fixture
def probe(run, write):
    def against(policies, name):
        defect = {"name": "no team", "constraint": name, "patch": {"metadata": {"labels": {"team": None}}}}
        document = {"apiVersion": "portcullis/v1", "kind": "Probe", "metadata": {"name": "probe"},
                    "object": pod(team="a", app="b"), "defects": [defect]}
        report = json.loads(run("probe", policies, write("probe.yaml", stream(document)), "-o", "json").stdout)
        return report["probes"][0]["defects"][0], [each["name"] for each in report["unprobedConstraints"]]

    return against


OWN = cluster_policy("labels", needs_label("team"), needs_label("app"), namespace="shop")


@pytest.mark.parametrize("document, name, outcome", [
    *((LABELLED, name, "passed") for name in ("labels", "labels/team", "ClusterPolicy/labels/team")),
    *((OWN, name, "passed") for name in ("labels/team", "shop/labels", "Policy/shop/labels/team")),
    *((LABELLED, name, "other-constraint") for name in ("labels/app", "Policy/labels", "team")),
    (OWN, "other/labels", "other-constraint"),
    (cluster_policy("labels", needs_label("team"), applyRules="One"), "labels/team", "passed"),
    (validating_policy("cel", "'team' in object.metadata.labels"), "cel", "passed"),
    (validating_policy("cel", "object.metadata.labels.team != ''"), "cel", "error"),
])
def test_probe_attributes_a_denial(probe, document, name, outcome):
    assert probe([document], name)[0]["outcome"] == outcome


def test_probe_lists_the_rules_that_denied_nothing(probe):
    assert probe([LABELLED, template(), constraint(enforcementAction="dryrun")], "labels")[1] == ["owned", "labels/app"]


def test_probe_says_why_a_rule_let_the_defect_in(probe):
    check, _ = probe([LABELLED, exception("e", "shop", "labels", ["team"])], "labels/team")
    assert check["outcome"] == "admitted" and "a PolicyException covers it" in check["hint"]


# plan and audit

@pytest.mark.parametrize("before, after, status, text", [
    ([cluster_policy("labels", needs_label("team"), validationFailureAction="Audit")],
     [cluster_policy("labels", needs_label("team"))], 1, "2 newly denied"),
    ([LABELLED], [LABELLED, exception("e", "shop", "labels", ["*"], names=["old"])], 0, "1 no longer"),
])
def test_plan(run, write, before, after, status, text):
    done = run("plan", [pod("old"), pod("new"), pod("good", team="a", app="b")],
               "--from", write("from.yaml", stream(*before)), "--to", write("to.yaml", stream(*after)))
    assert done.returncode == status and text in done.stderr, done.stdout + done.stderr


def test_an_audit_is_a_creation(run):
    stored = pod()
    stored["metadata"]["uid"] = "1"
    done = run("audit", [policy(denies("{{ request.operation }}", "CREATE")), stored])
    assert done.returncode == 1 and "faithfully" not in done.stdout + done.stderr


def test_files_stand_in_for_the_api_server(run):
    context = [{"name": "count", "apiCall": {"urlPath": "/api/v1/namespaces/{{request.namespace}}/pods",
                                             "jmesPath": "length(items)"}}]
    counting = policy(denies("{{ count }}", 2), context=context)
    for command in ("test", "audit"):
        assert [run(command, [counting, *pods]).returncode for pods in ([pod()], [pod(), pod("b")])] == [0, 1]


# explain and bench

EXPLAINED = [
    ([policy(in_containers({"image": "*:2"}))],
     'at /spec/containers/0/image/ the object has "web:1"\n    check gives fail\n'),
    ([LABELLED], "at /metadata/labels/"),
    ([policy(denies("{{ request.object.metadata.name }}", "web"))], '"web" Equals "web" holds'),
    ([policy({"foreach": [{"list": "request.object.spec.containers", "pattern": {"image": "a"}}]})], "element 0 of"),
    ([policy({"cel": {"expressions": [{"expression": "object.metadata.name == 'a'"}]}})], 'name is "web"'),
    ([policy({"podSecurity": {"level": "restricted", "version": "latest"}})], "It violates PodSecurity"),
    ([validating_policy("cel", "object.metadata.name == 'a'")], 'name is "web"'),
    ([policy(in_containers({"(name)": "db", "image": "a"}))], "skipped   rules/check\n    an anchor"),
    ([LABELLED, exception("e", "shop", "labels", ["team"])], "skipped   labels/team\n    a PolicyException"),
    ([policy(NAME, "Service")], "no match  rules/check\n    it is for other kinds"),
    ([cluster_policy("own", needs_label("a"), namespace="lab")], "it is only for the namespaces lab, and"),
]


@pytest.mark.parametrize("documents, text", EXPLAINED)
def test_explain(run, documents, text):
    assert text in run("explain", [*documents, pod()]).stdout


def test_explain_takes_a_policy_for_its_rules(run):
    shown = run("explain", [LABELLED, policy(NAME), pod()], "--constraint", "labels").stdout
    assert "labels/team" in shown and "labels/app" in shown and "rules/check" not in shown


def test_explain_shows_no_secret(run):
    secret = thing("v1", "Secret", data={"key": "aHVudGVyMg=="})
    done = run("explain", [policy({"pattern": {"data": {"key": "x"}}}, "Secret"), secret])
    assert done.returncode == 1 and "aHVudGVyMg" not in done.stdout


def test_bench_times_each_rule(run):
    result = json.loads(run("bench", [LABELLED, validating_policy("cel", "true"), pod(app="a")], "-n1",
                            "-ojson").stdout)
    assert {each["name"]: each["violations"] for each in result["by_constraint"]} == {
        "labels/team": 1, "labels/app": 0, "cel": 0}
