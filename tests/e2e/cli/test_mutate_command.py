"""`portcullis mutate`, and what mutators change in the other commands."""
import base64
import json

import pytest
import yaml

from support.documents import constraint, deployment, expansion, stream, template, thing
from support.mutators import applying_to, assign, assign_image, default, label, modify_set
from support.providers import pod_with

OWNER = label("owner", "platform", match={"kinds": [{"apiGroups": [""], "kinds": ["Pod"]}]})
POLICY = (template(), constraint())
POD = pod_with("nginx:1")


def without_namespace(document):
    return {**document, "metadata": {key: value for key, value in document["metadata"].items() if key != "namespace"}}


def test_it_prints_every_object_as_it_would_be_stored(portcullis):
    sidecar = assign("sidecar", "spec.containers[name: proxy]", {"name": "proxy", "image": "proxy"})
    done = portcullis("mutate", stdin=stream(POD, sidecar, *POLICY, thing("v1", "ConfigMap")))
    stored, untouched = yaml.safe_load_all(done.stdout)
    assert [(each["name"], each["imagePullPolicy"]) for each in stored["spec"]["containers"]] == [
        ("c0", "IfNotPresent"), ("proxy", "Always")]
    assert untouched["kind"] == "ConfigMap"
    assert (done.returncode, done.stderr) == (0, "2 objects: 1 mutated.\n")


def test_mutators_see_the_defaults_as_in_a_cluster(portcullis):
    documents = stream(default("dns", "spec.dnsPolicy", "None"), POD)
    assert yaml.safe_load(portcullis("mutate", stdin=documents).stdout)["spec"]["dnsPolicy"] == "ClusterFirst"
    assert yaml.safe_load(portcullis("mutate", "--as-written", stdin=documents).stdout)["spec"]["dnsPolicy"] == "None"


def test_the_diff_says_who_changed_what(portcullis, write):
    write("all.yaml", stream(pod_with("a:1", "b:2", owner="me"), assign_image("tag", assignTag=":2"), label("note"),
                             assign("text", "spec.hostname", "a\x1b[2J\nb"), OWNER))
    done = portcullis("mutate", "--diff", "all.yaml", cwd=write("x", "").parent)
    assert done.stdout == """\
all.yaml:2: Pod shop/web
  mutated by Assign/text:
    spec.hostname: (absent) -> "a\\u001b[2J\\nb"
  mutated by AssignImage/tag:
    spec.containers[0].image: "a:1" -> "a:2"
  mutated by AssignMetadata/note:
    metadata.labels.note: (absent) -> "yes"
"""


def test_the_diff_of_a_long_list_that_is_pruned(portcullis):
    crowded = {**POD, "spec": {"containers": [{"name": "a", "image": "a", "args": ["a", "b", "c"] * 30000}]}}
    done = portcullis("mutate", "--diff", stdin=stream(
        modify_set("a", "spec.containers[name: *].args", ["a", "c"], "prune"), crowded))
    assert (done.stdout.count('"a" -> (absent)'), done.stdout.count('"c" -> (absent)')) == (30000, 30000)


@pytest.mark.parametrize("documents, words", [([POD], "no Assign"), ([OWNER], "no objects"),
                                              ([assign("a", "spec.hostnam", "a"), POD], "did you mean `hostname`")])
def test_a_run_that_could_only_do_nothing_exits_2(portcullis, documents, words):
    done = portcullis("mutate", stdin=stream(*documents))
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr


@pytest.mark.parametrize("command", ["mutate", "test"])
def test_it_asks_for_the_namespace_only_if_that_matters(portcullis, command):
    scoped = label("owner", match={"namespaces": ["shop"]})
    done = portcullis(command, stdin=stream(*POLICY, scoped, without_namespace(POD)))
    assert done.returncode == 2 and "--namespace" in done.stderr
    assert portcullis(command, "-n", "shop", stdin=stream(*POLICY, scoped, without_namespace(POD))).returncode == 0
    assert portcullis(command, stdin=stream(*POLICY, OWNER, without_namespace(POD))).returncode == 0


@pytest.mark.parametrize("command", [["mutate"], ["mutate", "--diff"], ["mutate", "-o", "json"], ["explain"]])
def test_a_secrets_values_are_hidden(portcullis, command):
    old, new = (base64.b64encode(word).decode() for word in (b"the old password", b"the new password"))
    documents = stream(*POLICY, assign("a", "data.key", new, applyTo=applying_to("v1", "Secret")),
                       constraint("all", match={"name": "thing"}),
                       thing("v1", "Secret", labels={"owner": "me"}, data={"key": old}))
    done = portcullis(*command, stdin=documents)
    assert done.returncode == 0 and "[hidden]" in done.stdout
    assert old not in done.stdout + done.stderr and new not in done.stdout + done.stderr
    assert new in portcullis(*command, "--show-secrets", stdin=documents).stdout


@pytest.mark.parametrize("command", ["test", "explain", "audit"])
@pytest.mark.parametrize("subject", [POD, deployment()], ids=["pod", "workload"])
def test_a_manifest_is_mutated_before_it_is_reviewed(portcullis, command, subject):
    assert portcullis(command, "-f", "-", stdin=stream(*POLICY, subject)).returncode == 1
    assert portcullis(command, "-f", "-", stdin=stream(*POLICY, OWNER, subject)).returncode == 0


def test_a_stored_object_is_not_mutated_nor_one_that_is_taken_as_written(portcullis):
    stored = {**POD, "metadata": {**POD["metadata"], "uid": "1"}}
    assert portcullis("audit", "-f", "-", stdin=stream(*POLICY, OWNER, stored)).returncode == 1
    assert portcullis("test", "--as-written", stdin=stream(*POLICY, OWNER, POD)).returncode == 1
    assert portcullis("test", "--as-written", stdin=stream(*POLICY, OWNER, expansion(), deployment())).returncode == 0


def test_a_mutator_can_cause_a_violation_and_reaches_the_inventory(portcullis):
    rule = template('violation[{"msg": other.spec.hostname}] { other := data.inventory.namespace.shop.v1.Pod.db }\n')
    done = portcullis("test", stdin=stream(rule, constraint(), assign("a", "spec.hostname", "given"),
                                           pod_with("a", name="db")))
    assert done.returncode == 1 and '"given"' in done.stdout


def test_a_mutator_that_fails_fails_the_review(portcullis):
    broken = {**POD, "spec": {"containers": [{"name": "a", "image": 1}]}}
    for command in ("test", "explain", "audit"):
        done = portcullis(command, "-f", "-", stdin=stream(*POLICY, OWNER, assign_image("a", assignTag=":1"), broken))
        assert done.returncode == 2 and "AssignImage/a could not be applied" in done.stdout + done.stderr, command


def test_expand_mutates_the_workload_and_then_what_it_generates(portcullis):
    on_workload = assign("a", "spec.template.spec.hostname", "parent", applyTo=applying_to("apps/v1", "Deployment"))
    done = portcullis("expand", stdin=stream(
        expansion(), deployment(), on_workload, label("generated", match={"source": "Generated"}),
        label("original", match={"source": "Original"})))
    generated = yaml.safe_load(done.stdout)
    assert (generated["spec"]["hostname"], generated["metadata"]["labels"]) == ("parent", {"generated": "yes"})


def run_suite(portcullis, write, assertions, **test):
    write("mutators.yaml", stream(OWNER, assign_image("tag", assignTag=":2")))
    write("policy.yaml", stream(*POLICY))
    write("pod.yaml", stream(pod_with("a:1", "b")))
    write("wanted.yaml", stream(pod_with("a:2", "b:2", owner="platform")))
    return portcullis("verify", write("suite.yaml", yaml.safe_dump({
        "apiVersion": "test.gatekeeper.sh/v1alpha1", "kind": "Suite", "tests": [{
            "name": "t", "mutators": "mutators.yaml", **test,
            "cases": [{"name": "c", "object": "pod.yaml", "assertions": assertions}]}]})))


@pytest.mark.parametrize("assertion, code, words", [
    ({"mutated": "yes"}, 0, "PASS"), ({"mutated": False}, 1, "mutated by AssignImage/tag"),
    ({"mutatedTo": "wanted.yaml"}, 0, "PASS"), ({"mutatedTo": "pod.yaml"}, 1, 'image: "a:1" -> "a:2"'),
    ({"mutatedTo": "absent.yaml"}, 2, "absent.yaml"),
    ({"at": "spec.containers[name: c1].image", "equals": "b:2"}, 0, "PASS"),
    ({"at": "spec.containers[name: *].image", "equals": "a:2"}, 1, 'got "b:2" but want "a:2"'),
    ({"at": "spec.initContainers[name: *].image", "equals": "a:2"}, 1, "got (absent)"),
    ({"at": "spec.hostname", "equals": None}, 0, "PASS"),
    ({"at": "metadata.labels", "equals": None}, 1, "want (absent)"),
    ({"at": "spec.hostname"}, 2, "go together"), ({"at": "spec[", "equals": 1}, 2, "is no location"),
    ({"mutated": "yes", "violations": "no"}, 2, "start another"), ({"violations": "no"}, 2, "has no `constraint`")])
def test_a_suite_asserts_on_the_mutated_object(portcullis, write, assertion, code, words):
    done = run_suite(portcullis, write, [assertion])
    assert done.returncode == code and words in done.stdout + done.stderr, done.stdout + done.stderr


def test_a_suite_reviews_the_mutated_object(portcullis, write):
    files = {"template": "policy.yaml", "constraint": "policy.yaml"}
    assert run_suite(portcullis, write, [{"violations": "no"}, {"mutated": "yes"}], **files).returncode == 0
    assert run_suite(portcullis, write, [{"violations": "yes"}], **files, mutators=None).returncode == 0
    assert "no `mutators`" in run_suite(portcullis, write, [{"mutated": "no"}], **files, mutators=None).stdout


def test_a_plan_shows_what_a_change_of_mutators_does(portcullis, write):
    def plan(*options):
        return portcullis("plan", "--from",
                          write("old.yaml", stream(*POLICY, OWNER, assign_image("tag", assignTag=":2"))),
                          "--to", write("new.yaml", stream(*POLICY, assign_image("tag", assignTag=":3"),
                                                           label("idle", match={"name": "other"}))),
                          "-f", write("objects.yaml", stream(POD)), *options)

    done = plan("-o", "json")
    report = json.loads(done.stdout)
    assert done.returncode == 1 and [each["constraint"]["name"] for each in report["newlyDenied"]] == ["owned"]
    assert [(each["name"], each["change"], "caveat" in each) for each in report["mutators"]] == [
        ("tag", "changed", False), ("idle", "added", True), ("owner", "removed", False)]
    assert [(each["mutator"]["name"], each["message"]) for each in report["mutatedDifferently"]] == [
        ("tag", 'spec.containers[name: *].image: "nginx:2" -> "nginx:3"'),
        ("owner", 'metadata.labels.owner: "platform" -> (absent)')]
    for options in ([], ["-o", "markdown"]):
        assert "Mutated differently: 1 object" in plan(*options).stdout


def test_bench_times_mutation(portcullis):
    done = portcullis("bench", "--mutate", "-n", "2", "-o", "json", stdin=stream(OWNER, POD))
    assert done.returncode == 0 and json.loads(done.stdout)["reviews"] == 1
    assert portcullis("bench", "--mutate", stdin=stream(*POLICY, POD)).returncode == 2
