"""What can never work, or is ambiguous, stops a run. What a run did not decide shows in its totals."""
import json
import subprocess

import pytest
from support.documents import admission_review, constraint, constraint_of, pod, stream, template, thing
from support.webhook import Webhook

PATTERN = "{type: object, properties: {pattern: {type: string}}}"
MATCHES = 'violation[{"msg": "no"}] { regex.match(input.parameters.pattern, input.review.object.metadata.name) }\n'
COUNTS = 'violation[{"msg": "no"}] { to_number(input.review.object.metadata.labels.size) > 3 }\n'
TWICE = """\
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Rule
metadata: {name: owned}
spec:
  match:
    namespaces: [shop]
    namespaces: [billing]
"""
DEAD = {
    "a misspelt field": ("did you mean `hostPID`", [
        template('violation[{"msg": "no"}] { input.review.object.spec.hostPid }\n'), constraint()]),
    "an invalid pattern": ("no valid regular expression", [
        template(MATCHES, PATTERN), constraint(parameters={"pattern": "*:latest"})]),
}
AMBIGUOUS = {
    "a near-miss group": ("did you mean constraints.gatekeeper.sh/v1beta1", [
        template(), constraint(), {**constraint("lost"), "apiVersion": "constraint.gatekeeper.sh/v1beta1"}]),
    "a near-miss kind": ("ConstraintTemplate", [
        template(), constraint(), template().replace("kind: ConstraintTemplate", "kind: ConstraintTemplates")]),
    "two constraints of one name": ("differs from another of that name", [
        template(), constraint(), constraint(enforcementAction="dryrun")]),
    "two templates of one name": ("differs from another of that name", [template(), template(COUNTS), constraint()]),
    "a duplicate key": ("its value on line 24 would be lost", [template(), TWICE]),
    "a duplicate key in JSON": ("duplicate key", [
        template(), json.dumps(constraint()).replace('"spec": {', '"spec": {"match": {}, ') + "\n"]),
    "scoped actions that are not switched on": ('unless enforcementAction is "scoped"', [
        template(), constraint(scopedEnforcementActions=[{"action": "warn", "enforcementPoints": [{"name": "*"}]}])]),
    "no parameters, where one is required": ('"limit" is required', [
        template(schema="{type: object, required: [limit], properties: {limit: {type: integer}}}"), constraint()]),
}


@pytest.mark.parametrize("command", ["test", "audit"])
@pytest.mark.parametrize("name", [*DEAD, *AMBIGUOUS])
def test_the_run_stops(portcullis, write, command, name):
    words, documents = {**DEAD, **AMBIGUOUS}[name]
    done = portcullis(command, write("policy.yaml", stream(*documents)), write("pod.yaml", stream(pod(owner="a"))))
    assert done.returncode == 2 and words in done.stderr and "policy.yaml:" in done.stderr


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_the_webhook_does_not_start_on_ambiguous_files(webhook_binary, write, tmp_path, name):
    words, documents = AMBIGUOUS[name]
    server = Webhook(webhook_binary, tmp_path, "--policies", write("policy.yaml", stream(*documents)))
    assert server.process.wait(60) == 2
    assert words in " ".join(line["msg"] + line.get("error", "") for line in server.logs())


def test_a_field_that_may_be_newer_than_the_table_is_only_a_warning(portcullis):
    rules = template('violation[{"msg": "no"}] { input.review.object.spec.quantumScheduling }\n')
    done = portcullis("test", stdin=stream(rules, constraint(), pod()))
    assert done.returncode == 0 and "warning: unknown-path" in done.stderr


def test_equal_policies_are_one_and_yours_replaces_a_starter(portcullis, write):
    path = write("policy.yaml", stream(template(), constraint()))
    done = portcullis("test", path, write("copy.yaml", path.read_text()), "-f", "-", stdin=stream(pod()))
    assert (done.returncode, done.stdout.count("needs an")) == (1, 1)

    service = thing("v1", "Service", spec={"type": "NodePort"})
    results = json.loads(portcullis("test", "--starter", "-o", "json", stdin=stream(service)).stdout)
    name = "internal-services-only"
    starter = next(each["constraint"] for each in results if each["constraint"]["metadata"]["name"] == name)
    mine = constraint_of(starter["kind"], name, **{**starter["spec"], "enforcementAction": "dryrun"})
    results = json.loads(portcullis("test", "--starter", "-o", "json", stdin=stream(service, mine)).stdout)
    assert [each["enforcementAction"] for each in results if each["constraint"]["kind"] == mine["kind"]] == ["dryrun"]


def test_absent_parameters_get_their_defaults(portcullis):
    rules = template(MATCHES, "{type: object, properties: {pattern: {type: string, default: ^web}}}")
    assert portcullis("test", stdin=stream(rules, constraint(), pod())).returncode == 1


@pytest.mark.parametrize("between", ["", "---"])
def test_two_objects_that_read_as_one_are_refused(portcullis, write, between):
    bad, good = (f"apiVersion: v1\nkind: Pod\nmetadata: {{name: a, namespace: b, labels: {{{labels}}}}}\n"
                 for labels in ("", "owner: a"))
    done = portcullis("test", write("pods.yaml", bad + between + good), "-f", "-",
                      stdin=stream(template(), constraint()))
    assert done.returncode == 2 and "pods.yaml:5:1: a second" in done.stderr


@pytest.mark.parametrize("command", ["test", "audit", "lint"])
@pytest.mark.parametrize("piped", ["", "---\n# Nothing was rendered.\n"])
def test_an_empty_pipe_is_refused(portcullis, write, command, piped):
    path = write("all.yaml", stream(template(), constraint(), pod(owner="a")))
    done = portcullis(command, path, "-f", "-", stdin=piped)
    assert done.returncode == 2 and "gave no document" in done.stderr


def test_an_audit_names_its_namespaces_and_refuses_one_that_is_in_no_file(portcullis, write):
    path = write("all.yaml", stream(template(), constraint(), pod(owner="a")))
    done = portcullis("audit", path, "-n", "shop", "-n", "shpo")
    assert done.returncode == 2 and "the namespace shpo: is in none of the files" in done.stderr
    assert json.loads(portcullis("audit", path, "-n", "shop", "-o", "json").stdout)["namespaces"] == ["shop"]
    for form in ("text", "html"):
        done = portcullis("audit", path, "-n", "shop", "-o", form)
        assert done.returncode == 0 and "only the namespace shop" in done.stdout


@pytest.mark.parametrize("metadata", [{"name": "web"}, {"generateName": "web-"}])
def test_an_audit_names_each_file_of_twins(portcullis, write, metadata):
    twin = stream({**pod(), "metadata": {**metadata, "namespace": "shop"}})
    done = portcullis("audit", "--all", write("staging.yaml", twin), write("production.yaml", twin), "-f", "-",
                      stdin=stream(template(), constraint()))
    assert "staging.yaml:2" in done.stdout and "production.yaml:2" in done.stdout


@pytest.mark.parametrize("command", [["bench", "--save"], ["expand", "--outputfile"]])
def test_an_output_that_is_also_an_input_is_refused(portcullis, write, tmp_path, command):
    text = stream(template(), constraint(), pod())
    path = write("files/all.yaml", text)
    (tmp_path / "link.yaml").symlink_to(path)
    for source, output in ((path, path), (path.parent, path), (path, tmp_path / "link.yaml")):
        done = portcullis(*command, output, "-f", source)
        assert done.returncode == 2 and "input" in done.stderr and path.read_text() == text


def test_an_input_that_standard_output_goes_to_is_refused(portcullis_binary, write):
    policy, objects = write("policy.yaml", stream(template(), constraint(), pod(owner="a"))), write("dump.json", "")
    with objects.open("w") as output:
        done = subprocess.run([portcullis_binary, "audit", policy, objects], stdout=output, stderr=subprocess.PIPE)
    assert done.returncode == 2 and b"where standard output goes" in done.stderr


@pytest.mark.parametrize("command", ["test", "audit"])
def test_a_builtin_that_fails_is_named_with_its_object(portcullis, write, command):
    path = write("all.yaml", stream(template(COUNTS), constraint(), pod("odd", size="9k"), pod("even", size="2")))
    done = portcullis(command, path)
    assert done.returncode == 0 and "Pod shop/odd: warning: to_number failed in constraint owned" in done.stderr
    assert "shop/even" not in done.stderr


def test_strict_fails_on_a_builtin_that_fails(portcullis):
    assert portcullis("test", "--strict", stdin=stream(template(COUNTS), constraint(), pod(size="9k"))).returncode == 1


def test_the_webhook_counts_a_builtin_that_fails(webhook_binary, write, tmp_path):
    path = write("policy.yaml", stream(template(COUNTS), constraint()))
    with Webhook(webhook_binary, tmp_path, "--policies", path) as server:
        for size in ("9k", "2", "1Gi"):
            assert server.wait_until_ready().review(admission_review(pod(size=size)))["allowed"]
        assert server.metric("portcullis_constraint_builtin_errors_total") == 2


@pytest.mark.parametrize("suite, words", [
    ({"kind": "suite"}, "near-miss-api-version"),
    ({"apiVersion": "tests.gatekeeper.sh/v1alpha1"}, "near-miss-api-version"),
    ({}, "a test needs `cases`")])
def test_a_suite_that_would_run_nothing_fails(portcullis, write, suite, words):
    write("policy.yaml", stream(template(), constraint()))
    path = write("suite.yaml", stream({"apiVersion": "test.gatekeeper.sh/v1alpha1", "kind": "Suite", **suite, "tests": [
        {"name": "a", "template": "policy.yaml", "constraint": "policy.yaml"}]}))
    done = portcullis("verify", path.parent)
    assert done.returncode == 2 and words in done.stdout
