"""A policy of a kind that does not run is refused by name, wherever it would otherwise silently do nothing."""
import json

import pytest
from support.documents import constraint, deployment, expansion, pod, stream, template, thing
from support.puppet import ordering, outcome_table, serving, write_policies
from support.webhook import Webhook, wait_until


@pytest.fixture
def foreign():
    return thing("kyverno.io/v2", "ClusterCleanupPolicy", "never", None, spec={"schedule": "* * * * *"})


def refusal(document):
    return f'{document["kind"]} "never" is refused'


@pytest.mark.parametrize("command", ["test", "explain", "audit", "bench"])
def test_a_command_that_reviews_refuses_it(portcullis, write, foreign, command):
    done = portcullis(command, "-f", write("ours.yaml", stream(template(), constraint(), pod(owner="me"))),
                      "-f", write("theirs.yaml", stream(foreign)))
    assert done.returncode == 2
    assert any("theirs.yaml:2: " in line and refusal(foreign) in line for line in done.stderr.splitlines())


def test_lint_reports_it(portcullis, write, foreign):
    done = portcullis("lint", "-f", write("all.yaml", stream(template(), constraint(), foreign)))
    assert done.returncode == 1
    assert refusal(foreign) in done.stdout and "unsupported-policy" in done.stdout


def test_plan_refuses_it_as_a_policy_and_takes_it_as_an_object(portcullis, write, foreign):
    ours = write("ours.yaml", stream(template(), constraint()))
    mixed = write("mixed.yaml", stream(template(), constraint(), foreign))
    dump = write("dump.yaml", stream(pod(), foreign))
    done = portcullis("plan", "--from", ours, "--to", mixed, "-f", dump)
    assert done.returncode == 2 and refusal(foreign) in done.stderr
    assert portcullis("plan", "--from", ours, "--to", ours, "-f", dump).returncode == 0


def test_expand_passes_over_it(portcullis, write, foreign):
    done = portcullis("expand", "--format=json", stdin=stream(expansion(), deployment(), foreign))
    assert (done.returncode, json.loads(done.stdout)["kind"]) == (0, "Pod")


def test_a_suite_may_review_it_as_an_object(portcullis, write, foreign):
    write("template.yaml", template())
    write("constraint.yaml", stream(constraint(match={})))
    write("object.yaml", stream(foreign))
    suite = {"apiVersion": "test.gatekeeper.sh/v1alpha1", "kind": "Suite", "tests": [{
        "name": "it", "template": "template.yaml", "constraint": "constraint.yaml",
        "cases": [{"name": "unowned", "object": "object.yaml", "assertions": [{"violations": 1}]}]}]}
    done = portcullis("verify", write("suite.yaml", stream(suite)))
    assert done.returncode == 0, done.stdout


def test_the_webhook_does_not_start_with_it(webhook_binary, tmp_path, foreign):
    policies = write_policies(tmp_path / "policies/all.json", [*outcome_table(), foreign])
    webhook = Webhook(webhook_binary, tmp_path, "--policies", policies)
    assert webhook.process.wait(60) == 2
    assert "is refused" in webhook.log_text()


def test_the_webhook_keeps_its_policies_when_it_is_added(webhook_binary, tmp_path, foreign):
    with serving(webhook_binary, tmp_path) as webhook:
        write_policies(tmp_path / "policies/all.json", [foreign])
        wait_until(lambda: "is refused" in webhook.log_text(), "the refusal")
        assert not webhook.review(ordering("violate"))["allowed"]
