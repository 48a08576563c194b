"""ValidatingAdmissionPolicies in each command. tests/cluster/test_vaps.py checks the verdicts against an API server."""
import json

import pytest
from support.cel_documents import binding, bound, named, resource_rule, vap
from support.documents import admission_review, deployment, pod, stream, thing
from support.puppet import outcome_table, write_policies
from support.webhook import Webhook

OWNED = {"expression": "'owner' in object.metadata.?labels.orValue({})", "message": "no owner"}
BY_CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap"}


def results(done):
    return sorted((each["enforcementAction"], each["msg"]) for each in json.loads(done.stdout) or [])


@pytest.mark.parametrize("actions, action, status", [
    (["Deny"], "deny", 1), (["Warn"], "warn", 0), (["Audit"], "dryrun", 0), (["Audit", "Deny"], "deny", 1),
    (["Warn", "Audit"], "warn", 0)])
def test_actions(portcullis, actions, action, status):
    done = portcullis("test", "-o", "json",
                      stdin=stream(vap("p", OWNED), binding("p", *actions), pod(), pod("b", owner="me")))
    assert (done.returncode, results(done)) == (status, [(action, "no owner")])


def test_a_workload_is_reviewed_with_its_pods(portcullis):
    done = portcullis("test", stdin=stream(*bound("p", OWNED), deployment()))
    assert done.returncode == 1 and "no owner" in done.stdout


@pytest.mark.parametrize("request_fields, is_denied", [
    ({"operation": "DELETE", "object": None, "oldObject": pod(kept="yes")}, True),
    ({"operation": "DELETE", "object": None, "oldObject": pod()}, False),
    ({"operation": "UPDATE", "oldObject": pod(kept="yes")}, False),
    ({"operation": "UPDATE", "oldObject": pod(kept="yes"), "subResource": "status"}, True)])
def test_a_request_has_its_operation_and_subresource(portcullis, request_fields, is_denied):
    rules = [resource_rule("pods", operations=["DELETE"]), resource_rule("pods/status")]
    policy = bound("p", "!('kept' in oldObject.metadata.labels)", matchConstraints={"resourceRules": rules})
    done = portcullis("test", stdin=stream(*policy, admission_review(pod(), **request_fields)))
    assert done.returncode == is_denied, done.stderr


@pytest.mark.parametrize("missing, on_failure, found", [
    ("Allow", "Fail", []), ("Deny", "Ignore", []),
    ("Deny", "Fail", [("deny", "failed to configure binding: no params found for policy binding with `Deny` "
                               "parameterNotFoundAction")])])
def test_missing_parameters_deny_even_where_the_binding_warns(portcullis, missing, on_failure, found):
    done = portcullis("test", "-o", "json", stdin=stream(
        vap("p", "false", paramKind=BY_CONFIG_MAP, failurePolicy=on_failure),
        binding("p", "Warn", paramRef={"name": "absent", "parameterNotFoundAction": missing}), pod()))
    assert results(done) == found


def test_audit_annotations_and_the_reason_are_details(portcullis):
    annotations = [{"key": "who", "valueExpression": "' ' + object.metadata.name"},
                   {"key": "no", "valueExpression": "null"}]
    done = portcullis("test", "-o", "json", stdin=stream(
        *bound("p", "true", {**OWNED, "reason": "Forbidden"}, auditAnnotations=annotations), pod()))
    assert json.loads(done.stdout)[0]["metadata"]["details"] == {
        "policy": "p", "expressionIndex": 1, "reason": "Forbidden", "auditAnnotations": {"who": "web"}}


def test_what_only_an_api_server_knows_is_an_error_even_under_ignore(portcullis):
    policy = bound("p", "authorizer.requestResource.check('admin').allowed()", failurePolicy="Ignore")
    done = portcullis("test", stdin=stream(*policy, pod()))
    assert done.returncode == 2 and "the authorizer needs an API server" in done.stderr


@pytest.mark.parametrize("documents, cause", [
    ([binding("absent")], "absent"),
    (bound("p", "object.spec.hostPID"), "must evaluate to bool but got dyn"),
    (bound("p", "params.a == 1"), "undeclared reference to 'params'"),
    (bound("p", "true", matchConditions=named(c="variables.v"), variables=named(v="true")), "undeclared reference"),
    (bound("p", "true", validation=[]), 'did you mean "validations"'),
    (bound("p", {"expression": "true", "message": "a\nb"}), "line break"),
    (bound("p", "true", on=resource_rule("pods", operations=["create"])), "CREATE"),
    ([vap("p", "true"), binding("p", "Deny", "Warn")], "both Deny and Warn"),
    ([vap("p", "true"), binding("p", paramRef={"name": "a"})], "parameterNotFoundAction"),
])
def test_what_an_api_server_would_refuse_or_ignore_is_refused(portcullis, write, documents, cause):
    done = portcullis("test", "-f", write("all.yaml", stream(*documents, pod())))
    assert done.returncode == 2 and cause in done.stderr and "all.yaml:" in done.stderr


def test_a_policy_with_no_binding_is_named(portcullis):
    done = portcullis("test", stdin=stream(*bound("p", "true"), vap("idle", "false"), pod()))
    assert done.returncode == 0 and "idle" in done.stderr


def test_explain_names_the_part_that_decided(portcullis, write):
    check = "object.metadata.name != '' && object.spec.containers.all(each, each.image.startsWith('ours/'))"
    subject = {**pod(), "spec": {"containers": [{"name": "a", "image": "ours/a:1"}, {"name": "b", "image": "nginx:1"}]}}
    skipping = bound("q", "false", matchConditions=named(never="object.metadata.name == 'other'"))
    lines = portcullis("explain", "-f", write("all.yaml", stream(*bound("p", check), *skipping, subject))).stdout
    assert "each.image.startsWith('ours/') is false" in lines and 'each.image is "nginx:1"' in lines
    assert "object.metadata.name != ''" not in lines.split("validation 1")[1].split("\n", 2)[2]
    assert "the match condition never" in lines


@pytest.mark.parametrize("documents, codes", [
    (bound("p", "!has(object.spec.hostPID) || !object.spec.hostPID", OWNED), []),
    (bound("p", "object.spec.containers.all(each, each.?securityContext.?privileged.orValue(false) == false)"), []),
    (bound("p", "!object.spec.hostPID"), ["unguarded-field"]),
    (bound("p", "!object.spec.hostPID", matchConditions=named(c="has(object.spec.hostPID)")), []),
    (bound("p", "!has(object.spec.hostPid)"), ["unknown-path"]),
    (bound("p", "true", on=resource_rule("pod")), ["impossible-match"]),
    (bound("p", "[2, 1].sort() == [1, 2]"), ["newer-function"]),
    (bound("p", "params.data.a == 'b'", paramKind=BY_CONFIG_MAP)[:1], ["unbound-policy", "unguarded-field"]),
    (bound("p", "params != null", paramKind=BY_CONFIG_MAP), ["ungiven-parameters"]),
    (bound("p", "1 +"), ["invalid-cel"]),
    ([binding("absent")], ["missing-policy"]),
])
def test_lint(portcullis, write, documents, codes):
    done = portcullis("lint", "-o", "json", "-f", write("all.yaml", stream(*documents)))
    assert sorted({finding["code"] for finding in json.loads(done.stdout)["findings"]}) == codes


def test_a_suite_with_parameters_and_coverage(portcullis, write):
    write("policy.yaml", """\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: p}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations:
    - {expression: object.metadata.name != params.data.banned, message: banned}
    - {expression: size(object.metadata.name) < 20, message: long}
""")
    write("binding.yaml", stream(binding("p", paramRef={"name": "names", "parameterNotFoundAction": "Deny"}),
                                 thing("v1", "ConfigMap", "names", "shop", data={"banned": "web"})))
    cases = [{"name": name, "object": write(f"{name}.yaml", stream(pod(name))).name, "assertions": [assertion]}
             for name, assertion in (("web", {"violations": 1, "message": "banned"}), ("api", {"violations": "no"}))]
    suite = write("suite.yaml", stream({"apiVersion": "test.gatekeeper.sh/v1alpha1", "kind": "Suite", "tests": [
        {"name": "it", "template": "policy.yaml", "constraint": "binding.yaml", "cases": cases}]}))
    done = portcullis("verify", "--coverage", suite)
    assert done.returncode == 0, done.stdout
    assert "policy.yaml:10" in done.stdout and "policy.yaml:9" not in done.stdout


def test_the_webhook_leaves_it_to_the_api_server(webhook_binary, tmp_path):
    policies = write_policies(tmp_path / "policies/all.json", [*bound("p", OWNED), *outcome_table()])
    webhook = Webhook(webhook_binary, tmp_path, "--policies", policies).wait_until_ready()
    try:
        assert webhook.review(admission_review(pod()))["allowed"]
        assert "API server" in webhook.log_text()
    finally:
        webhook.stop()
