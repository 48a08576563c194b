"""Files and folders as real repositories have them."""
import json

import pytest
from support.documents import constraint, deployment, expansion, kinds, pod, stream, template, thing

POLICY = stream(template(), constraint())
NO_MANIFEST = "resources: [pod.yaml]\n"
CHART = "apiVersion: v2\nname: web\nversion: 1.0.0\n"


@pytest.mark.parametrize("command", ["test", "audit", "lint", "explain"])
def test_a_folder_s_other_files_are_passed_over_and_counted(portcullis, write, command):
    folder = write("app/all.yaml", POLICY + stream(pod(owner="a"))).parent
    for name in ("kustomization.yaml", "chart/values.yaml", ".github/workflows/ci.yml"):
        write(f"app/{name}", NO_MANIFEST)
    write("app/chart/Chart.yaml", CHART)
    done = portcullis(command, folder)
    assert done.returncode == 0 and "passed over 3 files and 1 folder" in done.stderr


@pytest.mark.parametrize("name", ["values.yaml", "kustomization.yaml"])
def test_an_object_is_reviewed_whatever_its_file_is_called(portcullis, write, name):
    folder = write("app/policy.yaml", POLICY).parent
    write(f"app/{name}", stream(pod()))
    assert portcullis("test", folder).returncode == 1


def test_what_is_named_is_never_passed_over(portcullis, write):
    policy = write("policy.yaml", POLICY)
    assert portcullis("test", policy, write(".deploy/pod.yaml", stream(pod())).parent).returncode == 1
    done = portcullis("test", policy, write("kustomization.yaml", NO_MANIFEST))
    assert done.returncode == 2 and "not a Kubernetes object" in done.stderr


@pytest.mark.parametrize("pattern", ["skaffold.yaml", "ska*", "tools", "tools/*.yaml", "app/tools/*"])
def test_ignore(portcullis, write, tmp_path, pattern):
    write("app/all.yaml", POLICY + stream(pod()))
    write("app/tools/skaffold.yaml", NO_MANIFEST)
    assert portcullis("test", "app", cwd=tmp_path).returncode == 2
    done = portcullis("test", "app", "--ignore", pattern, cwd=tmp_path)
    assert done.returncode == 1 and "passed over 1 f" in done.stderr


def test_audit_and_lint_take_the_starter_policies(portcullis, write):
    path = write("web.yaml", stream(thing("v1", "Service", spec={"type": "NodePort"})))
    assert "internal-services-only" in portcullis("audit", "--starter", path).stdout
    done = portcullis("lint", "--starter", "--strict", path)
    assert done.returncode == 0 and "16 constraints" in done.stderr


@pytest.mark.parametrize("yaml, value", [
    ("|\n    safe", "safe\n"), (">\n    safe", "safe\n"), ("|+\n    safe", "safe\n"), ("|-\n    safe", "safe"),
    ('"it\\\'s"', "it's"), ("'it\\''s'", "it\\'s"), ('"a\\\\\'b"', "a\\'b"),
    ("[--to, host:, fd00::]", ["--to", "host:", "fd00::"]), ("[a: b, c:d]", [{"a": "b"}, "c:d"]),
])
def test_yaml_means_what_it_means_to_kubectl(portcullis, write, yaml, value):
    echo = template('violation[{"msg": "m", "details": {"value": input.review.object.spec.value}}] { true }\n')
    path = write("widget.yaml",
                 f"apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: a}}\nspec:\n  value: {yaml}")
    done = portcullis("test", path, "-f", "-", "-o", "json",
                      stdin=stream(echo, constraint(match={"kinds": kinds("example.com", "Widget")})))
    assert [result["metadata"]["details"] for result in json.loads(done.stdout)] == [{"value": value}]


def test_expand_indents_as_gator_does(portcullis):
    assert portcullis("expand", stdin=stream(expansion(), deployment())).stdout == (
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web-pod\n  namespace: shop\n"
        "spec:\n  containers:\n  - image: nginx\n    name: web\n\n")


def test_a_suite_s_object_needs_only_a_kind(portcullis, write):
    write("policy.yaml", POLICY)
    write("pod.yaml", "kind: Pod\nmetadata: {labels: {a: b}}\n")
    suite = write("suite.yaml", stream({"apiVersion": "test.gatekeeper.sh/v1alpha1", "kind": "Suite", "tests": [
        {"name": "a", "template": "policy.yaml", "constraint": "policy.yaml",
         "cases": [{"name": "b", "object": "pod.yaml", "assertions": [{"violations": 1}]}]}]}))
    assert portcullis("verify", suite).returncode == 0


def test_a_test_may_call_its_own_variable_input(portcullis, write):
    path = write("rule_test.rego", "package rule\nbad { input.bad }\n"
                 'test_bad { input := {"bad": true}; bad with input as input }\n'
                 'test_good { input := {"bad": false}; not bad with input as input }\n')
    assert portcullis("unit", "--v0-compatible", path).stdout == "PASS: 2/2\n"


@pytest.mark.parametrize("paths", [["policy", "policy/fixtures"], ["policy/fixtures", "policy"]])
def test_each_data_path_is_loaded_at_its_own_root(portcullis, write, tmp_path, paths):
    write("policy/fixtures/data.json", '{"limit": 3}')
    write("policy/limit_test.rego", "package limits\ntest_both if { data.limit == 3; data.fixtures.limit == 3 }\n")
    assert portcullis("unit", *paths, cwd=tmp_path).stdout == "PASS: 1/1\n"
    done = portcullis("eval", "-d", paths[0], "-d", paths[1], "data.limit + data.fixtures.limit", cwd=tmp_path)
    assert json.loads(done.stdout)["result"][0]["expressions"][0]["value"] == 6


def test_a_default_under_a_ref_head_stands_beside_a_computed_key(portcullis):
    rules = template('import future.keywords\ndefault ports["web"] := 80\nports[name] := 53 if { name := "dns" }\n'
                     'violation[{"msg": sprintf("%v", [ports])}] { true }\n')
    assert '{\\"dns\\": 53, \\"web\\": 80}' in portcullis("test", stdin=stream(rules, constraint(), pod())).stdout
