"""ExpansionTemplates and --expand-workloads, in every place that reviews."""
import re

import pytest
import yaml
from support.documents import admission_review, constraint, deployment, expansion, pod, stream, template
from support.puppet import serving

POD_TEMPLATE = deployment()["spec"]
WORKLOADS = [
    *({**deployment(), "kind": kind} for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")),
    {**deployment(), "apiVersion": "v1", "kind": "ReplicationController"},
    {**deployment(), "apiVersion": "batch/v1", "kind": "Job"},
    {**deployment(), "apiVersion": "batch/v1", "kind": "CronJob", "spec": {"jobTemplate": {"spec": POD_TEMPLATE}}},
]
NOVELTY = {"apiVersion": "future.gatekeeper.sh/v1", "kind": "Novelty", "metadata": {"name": "pull-always"}}


@pytest.mark.parametrize("command", [["test"], ["explain"], ["audit", "-o", "csv"]])
def test_each_workload_is_denied_unless_it_is_taken_as_written(portcullis, write, command):
    path = write("all.yaml", stream(template(), constraint(), pod(owner="a"), *WORKLOADS))
    assert portcullis(*command, "-f", path, "--as-written").returncode == 0
    for options in ([], ["--expand-workloads"], ["--as-written", "--expand-workloads"]):
        done = portcullis(*command, "-f", path, *options)
        assert done.returncode == 1
        for workload in WORKLOADS:
            assert done.stdout.count(f"[Implied by {workload['kind'].lower()}-pods] needs an") == 1
    done = portcullis(*command, "-f", path, "-f", write("expansion.yaml", stream(expansion())))
    assert (done.returncode, done.stdout.count("[Implied by pods] needs an")) == (1, 1)


def test_expand_gives_a_pod_for_each_workload(portcullis):
    done = portcullis("expand", "--expand-workloads", stdin=stream(*WORKLOADS))
    assert [(each["kind"], each["spec"]) for each in yaml.safe_load_all(done.stdout)] == [
        ("Pod", POD_TEMPLATE["template"]["spec"])] * len(WORKLOADS)


@pytest.mark.parametrize("fields, options, code", [
    ({}, [], 1), ({}, ["--expand-workloads"], 0), ({"expansion": "expansion.yaml"}, [], 0)])
def test_verify_expands(portcullis, write, fields, options, code):
    write("policy.yaml", stream(template(), constraint()))
    write("expansion.yaml", stream(expansion()))
    write("web.yaml", stream(deployment()))
    test = {"name": "a", "template": "policy.yaml", "constraint": "policy.yaml", **fields, "cases": [
        {"name": "b", "object": "web.yaml", "assertions": [{"violations": 1, "message": "Implied by"}]}]}
    suite = write("suite.yaml", stream({"apiVersion": "test.gatekeeper.sh/v1alpha1", "kind": "Suite", "tests": [test]}))
    assert portcullis("verify", suite, *options).returncode == code


@pytest.mark.parametrize("command", ["test", "explain", "expand", "audit"])
def test_an_unknown_kind_of_gatekeepers_is_named_in_a_warning(portcullis, write, command):
    path = write("all.yaml", stream(template(), constraint(), expansion(), NOVELTY, pod(owner="a")))
    done = portcullis(command, "--filename", path)
    assert done.returncode == 0
    assert [line for line in done.stderr.splitlines() if re.search("warning.*Novelty.*pull-always", line)]


@pytest.mark.parametrize("options, documents, denied", [
    ([], [], 0), ([], [expansion()], 1), (["--expand-workloads"], [], len(WORKLOADS))])
def test_the_webhook_refuses_a_workload_at_once(webhook_binary, tmp_path, options, documents, denied):
    policies = [yaml.safe_load(template()), constraint(), NOVELTY, *documents]
    with serving(webhook_binary, tmp_path, *options, documents=policies) as webhook:
        replies = [webhook.review(admission_review(workload)) for workload in WORKLOADS]
        assert "pull-always" in webhook.log_text()
    assert [reply["allowed"] for reply in replies] == [False] * denied + [True] * (len(WORKLOADS) - denied)
    assert all("[Implied by " in reply["status"]["message"] for reply in replies[:denied])
    assert all(len(reply["warnings"]) == 1 and "[Implied by " in reply["warnings"][0] for reply in replies[denied:])
