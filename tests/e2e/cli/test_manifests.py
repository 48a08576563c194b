"""A manifest is reviewed as the cluster would meet it."""
import json

import pytest
from support.documents import (
    admission_review, config, constraint, custom_resource_definition, deployment, expansion, kinds, pod, stream,
    template, thing)

ECHO = template('violation[{"msg": "m", "details": input.review}] { true }\n')
ASKS = "say where it goes with --namespace"


def when(condition):
    return template(f'violation[{{"msg": "no"}}] {{ {condition} }}\n')


def running(name="web", namespace="shop", **spec):
    return thing("v1", "Pod", name, namespace, spec={"containers": [{"name": "a", "image": "nginx"}], **spec})


def stored(document):
    return {**document, "metadata": {**document["metadata"], "uid": "1"}}


@pytest.fixture
def run(portcullis, write):
    def run_on(*documents, command="test", options=()):
        return portcullis(command, write("all.yaml", stream(*documents)), *options)
    return run_on


@pytest.fixture
def reviewed(run):
    """What a rule on the last document's kind sees as `input.review`."""
    def review(*documents, options=()):
        kind = documents[-1].get("request", {}).get("object", documents[-1])["kind"]
        done = run(ECHO, constraint(match={"kinds": kinds("*", kind)}), *documents, options=["-o", "json", *options])
        (result,) = json.loads(done.stdout)
        return result["metadata"]["details"]
    return review


@pytest.mark.parametrize("command", ["test", "explain", "audit"])
def test_a_manifest_is_a_create(run, command):
    documents = [when('input.review.operation == "CREATE"'), constraint(), running()]
    assert run(*documents, command=command).returncode == 1
    assert run(*documents, command=command, options=["--as-written"]).returncode == 0


def test_a_plan_reviews_manifests_too(portcullis, write):
    before = write("before.yaml", stream(when("input.review.object.spec.hostPID"), constraint()))
    after = write("after.yaml", stream(when('input.review.object.spec.dnsPolicy == "ClusterFirst"'), constraint()))
    arguments = ["plan", "--from", before, "--to", after, "-f", write("web.yaml", stream(deployment()))]
    done = portcullis(*arguments)
    assert done.returncode == 1 and "[Implied by deployment-pods] no" in done.stdout
    assert "Implied" not in portcullis(*arguments, "--as-written").stdout


def test_who_applies_it(reviewed):
    assert reviewed(running())["userInfo"] == {}
    assert reviewed(running(), options=["--as", "ada", "--as-group", "a", "--as-group", "b"])["userInfo"] == {
        "username": "ada", "groups": ["a", "b", "system:authenticated"]}


def test_a_rule_that_reads_the_user_is_skipped_until_there_is_one(run):
    documents = [when('input.review.userInfo.username != "ada"'), constraint(), running()]
    assert json.loads(run(*documents, command="audit", options=["-o", "json"]).stdout)["constraints"][0]["skipped"] == 1
    assert "--as" in run(*documents).stderr
    assert [run(*documents, options=["--as", user]).returncode for user in ("ada", "bob")] == [0, 1]


def test_what_is_stored_or_requested_is_reviewed_as_it_is(reviewed):
    manifest = running(volumes=None)
    assert reviewed(stored(manifest))["object"] == stored(manifest)
    assert reviewed(admission_review(manifest))["object"] == manifest
    assert reviewed(manifest, options=["--as-written"])["object"] == manifest


def test_it_is_what_the_server_would_send(reviewed):
    manifest = running(volumes=None, hostPID=False, automountServiceAccountToken=False)
    manifest["spec"]["containers"][0]["resources"] = {"limits": {"cpu": 0.5, "memory": "1024Mi"}}
    spec = reviewed(manifest)["object"]["spec"]
    assert not {"volumes", "hostPID"} & set(spec) and spec["automountServiceAccountToken"] is False
    amounts = {"cpu": "500m", "memory": "1Gi"}
    assert spec["containers"][0]["resources"] == {"limits": amounts, "requests": amounts}
    assert (spec["containers"][0]["imagePullPolicy"], spec["restartPolicy"]) == ("Always", "Always")


def test_a_custom_resource_gets_the_defaults_of_its_definition(reviewed):
    definition = custom_resource_definition("example.com", "Widget", "widgets")
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = {"type": "object", "properties": {
        "spec": {"type": "object", "properties": {"size": {"type": "integer", "default": 3}}}}}
    widget = thing("example.com/v1", "Widget", spec={"size": None, "undeclared": 1})
    assert reviewed(definition, widget)["object"]["spec"] == {"size": 3}
    assert reviewed(widget)["object"]["spec"] == widget["spec"]


@pytest.mark.parametrize("name, among_the_files", [("shop", True), ("shop", False), ("default", False)])
@pytest.mark.parametrize("command", ["test", "audit"])
def test_a_namespace_has_its_name_label(run, command, name, among_the_files):
    match = {"kinds": kinds("", "Pod"), "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}
    namespaces = [thing("v1", "Namespace", name, None)] * among_the_files
    done = run(template(), constraint(match=match), *namespaces, running(namespace=name), running("db", "other"),
               command=command)
    assert done.returncode == 1 and f"{name}/web" in done.stdout and "other/db" not in done.stdout


def test_reports_show_the_object_as_written_and_explain_what_was_filled_in(run):
    documents = [template(), constraint(), deployment()]
    (result,) = json.loads(run(*documents, options=["-o", "json"]).stdout)
    assert result["violatingObject"] == deployment()
    assert "all.yaml:21" in run(*documents, options=["-o", "text"]).stdout
    assert 'spec.template.spec.containers[0].imagePullPolicy = "Always"' in run(*documents, command="explain").stdout


@pytest.mark.parametrize("command", ["test", "audit"])
def test_what_the_webhook_never_sees_is_passed_over(run, command):
    excluding = config("gatekeeper-system", match=[{"processes": ["*"], "excludedNamespaces": ["shop"]}])
    assert run(template(), constraint(), excluding, pod(), command=command).returncode == 0
    on_deletes = template().replace("      rego: |", "      operations: [DELETE]\n      rego: |")
    done = run(on_deletes, constraint(), pod(), command=command)
    assert done.returncode == 0 and "only for other operations" in done.stderr
    assert run(on_deletes, constraint(), pod(), options=["--as-written"]).returncode == 1


@pytest.mark.parametrize("rules", [
    when('input.review.operation == "CREATE"'), when('input.review.userInfo.username == "ada"'),
    template().replace("      rego: |", "      operations: [DELETE]\n      rego: |")])
def test_an_audit_counts_a_constraint_that_needs_a_request_as_skipped(run, rules):
    done = run(rules, constraint(), stored(pod()), command="audit", options=["-o", "json"])
    (tally,) = json.loads(done.stdout)["constraints"]
    assert (done.returncode, tally["matched"], tally["passed"], tally["skipped"]) == (0, 1, 0, 1)


def test_the_pod_of_a_workload_is_created_by_its_owner(run):
    job = {**deployment(), "apiVersion": "batch/v1", "kind": "Job"}
    spares_jobs = when('not input.review.object.metadata.ownerReferences[0].kind == "Job"')
    assert [run(spares_jobs, constraint(), each).returncode for each in (job, deployment())] == [0, 1]
    for request in ({}, {"operation": "UPDATE", "oldObject": deployment()}):
        done = run(when('input.review.operation == "CREATE"'), constraint(), expansion(),
                   admission_review(deployment(), **request))
        assert done.returncode == 1 and "[Implied by pods] no" in done.stdout


@pytest.mark.parametrize("command", ["test", "audit"])
def test_a_custom_kind_that_holds_a_pod_template_is_named(run, command):
    rollout = {**deployment(), "apiVersion": "example.com/v1", "kind": "Rollout"}
    documents = [template(), constraint(), pod(owner="a"), rollout]
    assert "Rollout shop/web): add an ExpansionTemplate" in run(*documents, command=command).stderr
    expanding = expansion()
    expanding["spec"]["applyTo"] = [{"groups": ["example.com"], "versions": ["v1"], "kinds": ["Rollout"]}]
    done = run(*documents, expanding, command=command)
    assert done.returncode == 1 and "add an ExpansionTemplate" not in done.stderr


@pytest.mark.parametrize("match", [{"namespaces": ["shop"]}, {"excludedNamespaces": ["kube-*"]},
                                   {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "shop"}}}])
def test_a_verdict_that_hangs_on_the_namespace_asks_for_it(run, match):
    policies = [when("input.review.object.spec.hostPID"), constraint(match={"kinds": kinds("", "Pod"), **match})]
    bad = running(namespace=None, hostPID=True)
    for command in ("test", "audit"):
        done = run(*policies, bad, command=command)
        assert done.returncode == 2 and ASKS in done.stderr + done.stdout
    assert [run(*policies, bad, options=["-n", name]).returncode for name in ("shop", "kube-system")] == [1, 0]
    assert run(*policies, running(namespace=None)).returncode == 0


def test_the_namespace_goes_only_to_what_names_none_and_can_have_one(reviewed):
    def namespace_of(document):
        return reviewed(document, options=["--namespace", "billing"])["object"]["metadata"].get("namespace")

    assert [namespace_of(each) for each in (running(namespace=None), running(), thing("v1", "Node", "a", None))] == [
        "billing", "shop", None]
