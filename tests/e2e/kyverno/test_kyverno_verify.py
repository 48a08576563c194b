"""`verify` on kyverno-test.yaml files."""
import pytest
from support.kyverno_policies import (deny, kinds, kyverno_test, pod, policy, results_of, rule, stream, validating,
                                      workload)

NO_PID = policy(rule({"pattern": {"spec": {"=(hostPID)": False}}}))
SERVICE = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "front"}}


@pytest.fixture
def verify(portcullis, write):
    def run(*results, policies=(NO_PID,), options=(), **more):
        write("policies.yaml", stream(*policies))
        write("resources.yaml",
              stream(pod(), pod("bad", hostPID=True), workload("Job", pod("job", hostPID=True)), SERVICE))
        return portcullis("verify", write("kyverno-test.yaml", stream(kyverno_test(*results, **more))), *options)

    return run


def expect(result, *resources, **more):
    return {"policy": "p", "rule": "r", "result": result, "resources": list(resources), "kind": "Pod", **more}


def test_expectations_hold_or_fail(verify):
    done = verify(expect("pass", "web"), expect("fail", "shop/bad", "job"), expect("fail", "job", rule="autogen-r"))
    assert (done.returncode, done.stderr) == (0, "1 suite: 4 cases passed, 0 failed\n")
    done = verify(expect("pass", "web", "job"))
    assert done.returncode == 1 and "--- FAIL: Job shop/job" in done.stdout
    assert "want pass, got fail from autogen-r" in done.stdout
    assert verify(expect("pass", "web", "job"), options=("--run", "p/r//web")).returncode == 0
    assert verify(expect("pass")).returncode == 1


@pytest.mark.parametrize("result, warning", [
    (expect("fail", "front"), "`fail` holds for Service default/front only because there is no result: "),
    (expect("fail", "web", rule="misspelt"), "only because there is no result: the policy has no such rule"),
    (expect("pass", "web", "absent"), 'there is no resource "absent"'),
])
def test_an_expectation_that_could_not_fail_is_named(verify, result, warning):
    done = verify(result)
    assert done.returncode == 0 and warning in done.stderr and "kyverno-test.yaml:1" in done.stderr


def test_a_path_may_be_absolute(verify, tmp_path):
    assert verify(expect("pass", "web"), resources=[str(tmp_path / "resources.yaml")]).returncode == 0


def test_what_is_not_found_fails(verify):
    assert "not found" in verify(expect("pass", "web", policy="other")).stdout
    assert verify(expect("pass", "front", policy="v"), policies=[validating("true")]).returncode == 1


def test_no_results_shows_that_the_files_load(verify):
    done = verify()
    assert done.returncode == 0 and "has no `results`" in done.stderr
    assert verify(policies=[policy()]).returncode == 2


@pytest.mark.parametrize("more, error", [
    ({"targetResources": ["a.yaml"]}, "`targetResources` is not supported"),
    ({"resources": ["absent.yaml"]}, "cannot read"),
    ({"exeptions": []}, "did you mean `exceptions`?"), ({"kind": None}, "a Kyverno test has `kind: Test`"),
    ({"variables": "policies.yaml"}, "holds no Values"), ({"results": [expect("passed", "web")]}, "`result` must be"),
])
def test_a_test_that_cannot_be_run(verify, more, error):
    done = verify(expect("pass", "web"), **more)
    assert done.returncode == 2 and error in done.stdout


def test_unscored_failures_are_warnings(verify):
    unscored = {**NO_PID, "metadata": {"name": "p", "annotations": {"policies.kyverno.io/scored": "false"}}}
    assert [verify(expect(result, "bad"), policies=[unscored]).returncode for result in ("warn", "fail")] == [0, 1]


def test_cel_that_does_not_compile_fails_as_in_kyverno(verify):
    done = verify(expect("fail", "web"), policies=[policy(rule({"cel": {"expressions": [{"expression": "1 +"}]}}))])
    assert done.returncode == 0 and "invalid-cel" in done.stderr


def test_values_stand_in_for_lookups(portcullis, write):
    message = ('{{map.data.a}} {{map.data."b.c"}} {{request.object.metadata.labels.d}} {{request.operation}} '
               "{{request.roles}}")
    only = rule({"message": message, **deny("{{request.userInfo.username}}", "Equals", "alice")},
                match=kinds("Pod", namespaceSelector={"matchLabels": {"tier": "gold"}}),
                context=[{"name": "map", "configMap": {"name": "m"}}])
    values = {"globalValues": {"map.data.a": "global", 'map.data."b.c"': "dotted", "request.operation": "DELETE"},
              "namespaceSelector": [{"name": "shop", "labels": {"tier": "gold"}}],
              "policies": [{"name": "p", "rules": [{"name": "r", "values": {"map.data.a": "own"}}],
                            "resources": [{"name": "web", "values": {"request.oldObject.metadata.labels.d": "set"}}]}]}
    write("user.yaml", stream({"apiVersion": "cli.kyverno.io/v1alpha1", "kind": "UserInfo",
                               "userInfo": {"username": "alice"}, "roles": ["a:b"]}))
    found = results_of(portcullis, write, [policy(only, background=False)], [pod(), pod("db", "other")], values=values,
                       userinfo="user.yaml")
    assert found == {("p", "r", "web"): ("fail", 'own dotted set DELETE ["a:b"]')}


def test_cluster_resources_answer_lookups(portcullis, write):
    tier = {"apiVersion": "example.com/v1", "kind": "Tier", "metadata": {"name": "gold"}, "spec": {"size": 3}}
    write("cluster.yaml",
          stream({"apiVersion": "cli.kyverno.io/v1alpha1", "kind": "ClusterResource", "spec": {"resources": [tier]}}))
    context = [{"name": "tier", "apiCall": {"urlPath": "/apis/example.com/v1/tiers/gold"}}]
    found = results_of(portcullis, write,
                       [policy(rule({"message": "{{tier.spec.size}}", "deny": {}}, context=context))], [pod()],
                       clusterResources=["cluster.yaml"])
    assert found == {("p", "r", "web"): ("fail", "3")}


def test_an_update_has_the_same_old_object(portcullis, write):
    assert results_of(portcullis, write, [NO_PID], [pod(hostPID=True)], "UPDATE") == {
        ("p", "r", "web"): ("skip", "skipping the rule evaluation as pre-existing violations are allowed")}
