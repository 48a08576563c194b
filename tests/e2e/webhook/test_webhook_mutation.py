"""/v1/mutate: its replies, patches, annotations, logs and metrics."""
import copy
import json
import re

import jsonpatch
import pytest
import yaml

from support.documents import admission_review, config, stream, thing
from support.mutation_generator import Generator
from support.mutators import (FAILS_CLOSED, assign, assign_image, label, label_chain, modify_set, patch_of, patched)
from support.puppet import pod, serving, write_policies
from support.webhook import wait_until

MUTATE = "/v1/mutate"
MUTATORS = [label("seen"), assign_image("tag", assignTag=":2"),
            modify_set("quiet", "spec.containers[name: *].args", ["-v"], "prune"),
            config("gatekeeper-system", match=[{"processes": ["mutation-webhook"], "excludedNamespaces": ["bank"]}])]


@pytest.fixture(scope="module")
def webhook(webhook_binary, tmp_path_factory):
    with serving(webhook_binary, tmp_path_factory.mktemp("webhook"), "--max-request-size=1Mi",
                 documents=MUTATORS) as started:
        yield started


def test_the_patch_names_only_what_changed(webhook):
    subject = pod({"app": "web"})
    subject["spec"]["containers"] = [{"name": "a", "image": "a:2", "args": ["-a", "-v", "-b", "-v"]},
                                     {"name": "b", "image": "b:1", "env": [{"name": "unread"}]}]
    request = admission_review(subject)
    response = webhook.review(request, MUTATE)
    assert response["uid"] == request["request"]["uid"] and not response.get("status", {}).get("message")
    assert patch_of(response) == [{"op": "add", "path": "/metadata/labels/seen", "value": "yes"},
                                  {"op": "remove", "path": "/spec/containers/0/args/1"},
                                  {"op": "remove", "path": "/spec/containers/0/args/2"},
                                  {"op": "replace", "path": "/spec/containers/1/image", "value": "b:2"}]


@pytest.mark.parametrize("request_, message", [
    (admission_review(thing("v1", "ConfigMap", labels={"seen": "no"})), "Resource was not mutated"),
    (admission_review(pod(), operation="DELETE", object=None, oldObject=pod()), "Mutating only on create or update"),
    (admission_review(pod(), operation="CONNECT"), "Mutating only on create or update"),
    (admission_review(label("other")), "Not mutating gatekeeper resources"),
    (admission_review(pod(namespace="bank")), "Namespace is set to be ignored by Gatekeeper config")])
def test_what_is_left_alone_says_why(webhook, request_, message):
    response = webhook.review(request_, MUTATE)
    assert (patch_of(response), response["status"]["message"]) == ([], message)


def test_the_requests_namespace_counts_and_is_not_written(webhook):
    subject = pod()
    del subject["metadata"]["namespace"]
    assert "namespace" not in patched(subject, webhook.review(admission_review(subject, namespace="shop"), MUTATE))[
        "metadata"]
    assert patch_of(webhook.review(admission_review(subject, namespace="bank"), MUTATE)) == []


def test_validation_mutates_nothing(webhook):
    assert patch_of(webhook.review(admission_review(pod()))) == []


@pytest.mark.parametrize("body, code", [
    (admission_review(pod(annotations={"padding": "x" * (2 << 20)})), 413), (b'{"request": {"uid": "1"', 400)],
    ids=["large", "malformed"])
def test_a_refusal_has_no_uid_so_that_the_lane_decides(webhook, body, code):
    response = webhook.review(body, MUTATE)
    assert (response["allowed"], response["status"]["code"], response.get("uid", "")) == (False, code, "")


def test_a_mutation_is_held_to_the_budget(webhook_binary, tmp_path):
    crowd = pod()
    crowd["spec"]["containers"] = [{"name": "a"}] * 50000
    mutators = [assign(f"m{number}", f"spec.containers[name: *].env[name: E{number}].value", "a")
                for number in range(20)]
    with serving(webhook_binary, tmp_path, "--constraint-memory=8Mi", documents=mutators) as webhook:
        response = webhook.review(admission_review(crowd), MUTATE)
        assert (response["allowed"], response.get("uid", "")) == (False,
                                                                  "") and "memory" in response["status"]["message"]
        assert len(patch_of(webhook.review(admission_review(pod()), MUTATE))) == 1


def test_a_mutator_that_fails_is_left_out_unless_it_fails_closed(webhook_binary, tmp_path):
    mutators = [label("seen"), assign("open", "spec.os.name", "linux"),
                assign("closed", "spec.securityContext.runAsUser", 1, annotations=FAILS_CLOSED)]
    with serving(webhook_binary, tmp_path, documents=mutators) as webhook:
        subject = {**pod(), "spec": {"os": "linux"}}
        response = webhook.review(admission_review(subject), MUTATE)
        assert patched(subject, response)["spec"] == {"os": "linux", "securityContext": {"runAsUser": 1}}
        assert response["warnings"] == ["the mutator Assign/open could not be applied: it needs a map at spec.os, and "
                                        "the object has a string there"]
        response = webhook.review(admission_review({**pod(), "spec": {"securityContext": []}}), MUTATE)
        assert (response["allowed"], response["status"]["code"], "patch" in response) == (False, 500, False)
        assert "Assign/closed" in response["status"]["message"]
        assert [webhook.metric("portcullis_mutator_errored_total", name=name) for name in ("open", "closed")] == [1, 1]
        assert webhook.metric("portcullis_mutator_applied_total", kind="AssignMetadata", name="seen") == 1
    assert [line["mutator_name"] for line in webhook.logs(process="mutation", level="error")] == ["open", "closed"]


def test_mutators_that_do_not_settle_write_nothing(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path, documents=label_chain(100)) as webhook:
        response = webhook.review(admission_review(pod({"l100": "yes"})), MUTATE)
        assert patch_of(response) == [] and "mutation not converging" in response["warnings"][0]
        assert webhook.metric("gatekeeper_mutation_system_iterations_count", success="false") == 1


def test_annotations_logs_and_metrics_are_gatekeepers(webhook_binary, tmp_path):
    late = assign("late", "spec.hostname", "a", match={"labelSelector": {"matchLabels": {"seen": "yes"}}})
    late["metadata"]["generation"] = 7
    with serving(webhook_binary, tmp_path, "--mutation-annotations", "--log-mutations",
                 documents=[late, *MUTATORS]) as webhook:
        subject = pod(annotations={"kept": "yes"})
        mutated = patched(subject, webhook.review(admission_review(subject), MUTATE))
        assert patch_of(webhook.review(admission_review(mutated), MUTATE)) == []
        webhook.review(admission_review(pod(namespace="bank")), MUTATE)
        assert [webhook.metric("gatekeeper_mutation_request_count_total", mutation_status=status)
                for status in ("success", "skip")] == [2, 1]
        assert webhook.metric("gatekeeper_mutation_request_duration_seconds_count") == 3
        assert webhook.metric("gatekeeper_mutation_system_iterations_sum", success="true") == 3
        assert webhook.metric("gatekeeper_mutators", status="active") == 4
        assert webhook.metric("gatekeeper_mutator_ingestion_count_total", status="active") == 4
    annotations = mutated["metadata"]["annotations"]
    identity = annotations.pop("gatekeeper.sh/mutation-id")
    assert re.fullmatch("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", identity)
    assert annotations == {"kept": "yes",
                           "gatekeeper.sh/mutations": "Assign//late:7, AssignImage//tag:0, AssignMetadata//seen:0"}
    [line] = webhook.logs(msg="Mutation applied", process="mutation", event_type="mutation_applied",
                          resource_kind="Pod", resource_namespace="shop", resource_name="web")
    assert (line["Mutation Id"], line["iteration_0"], line["iteration_1"]) == (
        identity, "AssignImage//tag:0, AssignMetadata//seen:0", "Assign//late:7")


def test_an_invalid_or_conflicting_mutator_is_refused_when_it_is_applied(webhook):
    for document, words in ((assign("a", "spec.", 1), "invalid location format"),
                            (assign("a", "spec.containers.image", "a"), "conflicting schemas")):
        response = webhook.review(admission_review(document))
        assert (response["allowed"], response["status"]["code"]) == (False,
                                                                     422) and words in response["status"]["message"]
    assert webhook.review(admission_review(assign("a", "spec.containers[name: a].image", "a")))["allowed"]
    response = webhook.review(admission_review(assign("a", "spec.hostnam", "a")))
    assert response["allowed"] and "did you mean `hostname`" in response["warnings"][0]


SEEDS, OBJECTS = range(60), 40


def test_a_patch_gives_the_mutated_object_and_a_second_mutation_changes_nothing(webhook_binary, portcullis, tmp_path):
    """The command decodes whole objects, and the webhook only what the mutators read."""
    changed = 0
    with serving(webhook_binary, tmp_path, "--reload-interval=1ms", documents=MUTATORS) as webhook:
        for seed in SEEDS:
            generator = Generator(seed)
            mutators = generator.mutators()
            objects = [generator.object(f"o{number}") for number in range(OBJECTS)]
            done = portcullis("mutate", "--as-written", stdin=stream(*mutators, *objects))
            assert done.returncode == 0, (seed, done.stderr)
            reloads = webhook.metric("portcullis_reloads_total", source="policies", status="success")
            write_policies(tmp_path / "policies" / "all.json", mutators)
            wait_until(lambda: webhook.metric("portcullis_reloads_total", source="policies",
                                              status="success") > reloads,
                       interval=0.002)
            for before, wanted in zip(objects, yaml.load_all(done.stdout, yaml.CSafeLoader), strict=True):
                response = webhook.review(admission_review(before), MUTATE)
                after = patched(before, response)
                assert json.dumps(after, sort_keys=True) == json.dumps(wanted, sort_keys=True), (seed, before)
                assert patch_of(webhook.review(admission_review(after), MUTATE)) == [], (seed, before)
                check_each_step_is_needed(before, patch_of(response))
                changed += bool(patch_of(response))
    assert changed > len(SEEDS) * OBJECTS / 2


def check_each_step_is_needed(subject, patch):
    for step in patch:
        after = jsonpatch.apply_patch(subject, [copy.deepcopy(step)])
        assert json.dumps(after, sort_keys=True) != json.dumps(subject, sort_keys=True), step
        subject = after
