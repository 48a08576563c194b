"""Exemptions on the command line: what they cover, what is refused, and drafting them."""
import json
import re

import pytest
import yaml

from support import kyverno_policies as kyverno
from support.cel_documents import bound, cel_template, scoped
from support.documents import (CONFLICT, PODS, admission_review, constraint, constraint_of, deployment, kinds, pod,
                               stream, template, thing)
from support.exemptions import END, exemption

ON_ALL = constraint(match={"kinds": kinds("", "Pod", "Namespace", "Node", "PodExecOptions")})
SHOP = thing("v1", "Namespace", "shop", None, {"owner": "a", "tier": "old"})
OWNED = {"pattern": {"metadata": {"labels": {"owner": "?*"}}}}
TEAMED = {"pattern": {"metadata": {"labels": {"team": "?*"}}}}
TERMS = ("--owner", "platform", "--reason", "a fix is on its way", "--expires", END)


def named(subject, **metadata):
    merged = {**subject["metadata"], **metadata}
    return {**subject, "metadata": {key: value for key, value in merged.items() if value is not None}}


def stored(subject, owner=None, **metadata):
    references = owner and [{"apiVersion": "v1", "kind": owner[0], "name": owner[1], "uid": "1", "controller": True}]
    return named(subject, uid="2", ownerReferences=references, **metadata)


@pytest.fixture
def labels_of(portcullis):
    """What `explain` calls each violated rule, and its exit code."""
    def run(*documents, options=()):
        done = portcullis("explain", "-f", "-", *options, stdin=stream(*documents))
        assert done.returncode != 2, done.stderr
        labels = re.findall(r"(?m)^  (deny|warn|dryrun|exempt) ", done.stdout)
        assert done.returncode == ("deny" in labels)
        return labels
    return run


SELECTS_OLD = {"namespaceSelector": {"matchLabels": {"tier": "old"}}}
UNLABELLED = {"labelSelector": {"matchExpressions": [{"key": "x", "operator": "DoesNotExist"}]}}
EXEC = {"apiVersion": "v1", "kind": "PodExecOptions"}
COVER = {
    "its namespace": (True, {"namespaces": ["shop"]}, pod()),
    "a glob of namespaces": (True, {"namespaces": ["a", "sh*"]}, pod()),
    "another namespace": (False, {"namespaces": ["shops"]}, pod()),
    "an excluded namespace": (False, {"kinds": PODS, "excludedNamespaces": ["shop"]}, pod()),
    "a cluster-scoped object": (False, {"namespaces": ["*"], "name": "n"}, thing("v1", "Node", "n", None)),
    "the Namespace itself": (False, {"namespaces": ["new"]}, thing("v1", "Namespace", "new", None)),
    "a Node by a selector of namespaces": (False, SELECTS_OLD, thing("v1", "Node", "n", None, {"tier": "old"})),
    "a Node by its name": (True, {"name": "n"}, thing("v1", "Node", "n", None)),
    "a longer name": (False, {"name": "web"}, pod("web2")),
    "a prefix": (True, {"name": "we*"}, pod()),
    "a suffix": (True, {"name": "*eb"}, pod()),
    "another kind": (False, {"kinds": kinds("", "Node")}, pod()),
    "a generateName": (True, {"name": "agent-*"}, named(pod(), name=None, generateName="agent-")),
    "a generateName that may end otherwise": (False, {"name": "agent-x*"},
                                              named(pod(), name=None, generateName="agent-")),
    "a generateName beside a name": (False, {"name": "agent-*"}, admission_review(named(pod(), generateName="agent-"))),
    "a workload's Pods": (True, {"kinds": PODS, "name": "web-*"}, deployment()),
    "the made-up name of a workload's Pods": (False, {"name": "web-pod"}, deployment()),
    "a workload, whose Pods would be denied": (False, {"kinds": kinds("apps", "Deployment")}, deployment()),
    "its labels": (True, {"labelSelector": {"matchLabels": {"a": "b"}}}, pod(a="b")),
    "the old object's labels": (False, {"labelSelector": {"matchLabels": {"a": "b"}}},
                                admission_review(pod(), operation="UPDATE", oldObject=pod(a="b"))),
    "labels that cannot be seen": (False, UNLABELLED, admission_review(EXEC, name="web", namespace="shop")),
    "a request's name": (True, {"name": "web"}, admission_review(EXEC, name="web", namespace="shop")),
    "its Namespace's labels": (True, SELECTS_OLD, pod()),
    "a Namespace that is not known": (False, {"namespaceSelector": UNLABELLED["labelSelector"]},
                                      named(pod(), namespace="other")),
    "a manifest that may go anywhere": (False, {"namespaces": ["default"]}, named(pod(), namespace=None)),
    "a manifest wherever it goes": (True, {"name": "web"}, named(pod(), namespace=None)),
}


@pytest.mark.parametrize("case", COVER)
def test_what_a_match_covers(labels_of, case):
    is_covered, match, subject = COVER[case]
    assert labels_of(template(), ON_ALL, SHOP, exemption(match=match), subject) == ["exempt" if is_covered else "deny"]


@pytest.mark.parametrize("subject, options, label", [
    (pod(), ("--as", "system:serviceaccount:shop:a"), "exempt"), (pod(), ("--as", "alice"), "deny"),
    (pod(), (), "deny"), (deployment(), ("--as", "system:serviceaccount:shop:a"), "deny")])
def test_users_are_those_who_send_the_violating_object(labels_of, subject, options, label):
    granted = exemption(users=["system:serviceaccount:shop:*"])
    assert labels_of(template(), ON_ALL, granted, subject, options=options) == [label]


def test_it_matches_what_the_mutators_leave(labels_of):
    mutator = thing("mutations.gatekeeper.sh/v1", "AssignMetadata", "mark", None,
                    spec={"location": "metadata.labels.a", "parameters": {"assign": {"value": "b"}}})
    granted = exemption(match={"labelSelector": {"matchLabels": {"a": "b"}}})
    assert labels_of(template(), constraint(), granted, mutator, pod()) == ["exempt"]


def test_it_ends_on_the_second_and_explain_says_so(portcullis):
    text = stream(template(), constraint(), exemption(expires="2030-01-09T01:00:00+01:00"),
                  exemption("earlier", expires="2030-01-01T00:00:00Z"), pod())
    before = portcullis("explain", "-f", "-", "--now", "2029-12-31T23:59:59Z", stdin=text)
    assert before.returncode == 0
    assert "grace covers it until 2030-01-09T00:00:00Z (platform@example.com: a fix is on its way)" in before.stdout
    after = portcullis("explain", "-f", "-", "--now", "2030-01-09", stdin=text)
    assert after.returncode == 1 and "grace would cover it, but ended at 2030-01-09T00:00:00Z" in after.stdout
    for command in ("test", "audit"):
        assert [portcullis(command, "-f", "-", "--now", now, stdin=text).returncode
                for now in ("2030-01-08T23:59:59Z", "2030-01-09", "36500d", "soon")] == [0, 1, 1, 2]


def test_it_covers_only_the_policies_that_it_names(labels_of):
    in_cel = [cel_template("Cel", "has(object.metadata.labels.owner)"), constraint_of("Cel", "owned", match={
        "kinds": PODS})]
    policies = [template(), constraint(), constraint("second"), *in_cel, pod(a="b")]
    assert labels_of(*policies, exemption()) == ["deny", "exempt", "deny"]
    assert labels_of(*policies, exemption(policies=[{"kind": "Cel", "name": "owned"}])) == ["exempt", "deny", "deny"]


@pytest.mark.parametrize("subject", [kyverno.pod(), *(kyverno.workload(kind, kyverno.pod())
                                                      for kind in ("Deployment", "CronJob"))])
def test_a_kyverno_rule_is_named_as_it_is_written(labels_of, subject):
    rules = [kyverno.rule(OWNED, "a"), kyverno.rule(TEAMED, "b")]

    def with_item(policy, **item):
        return labels_of(policy, exemption(policies=[{"kind": policy["kind"], "name": "p", **item}]), subject)

    assert with_item(kyverno.policy(*rules)) == ["exempt", "exempt"]
    assert with_item(kyverno.policy(*rules), rule="b") == ["deny", "exempt"]
    assert with_item(kyverno.policy(*rules, applyRules="One"), rule="a") == ["exempt"]
    assert with_item(kyverno.policy(*rules, applyRules="One"), rule="b") == ["deny"]
    assert with_item(kyverno.policy(*rules, namespace="shop"), namespace="shop", rule="a") == ["exempt", "deny"]
    assert with_item(kyverno.policy(*rules, namespace="shop"), namespace="other") == ["deny", "deny"]
    assert with_item(kyverno.validating("false", name="p", validationActions=["Deny"])) == ["exempt"]


def test_an_error_is_never_exempt(portcullis, labels_of):
    assert portcullis("test", "-f", "-", stdin=stream(template(CONFLICT), constraint(), exemption(),
                                                      pod())).returncode == 2
    failing = "object.metadata.labels['absent'] == 'a'"
    assert labels_of(cel_template("Rule", failing), constraint(), exemption(), pod(a="b")) == ["deny"]
    assert labels_of(kyverno.validating(failing, validationActions=["Deny"]), kyverno.pod(labels={"a": "b"}),
                     exemption(policies=[{"kind": "ValidatingPolicy", "name": "v"}])) == ["deny"]


def test_what_only_the_api_server_denies_is_not_exempt(portcullis, labels_of):
    documents = [cel_template("Rule", "false"), exemption(), pod()]
    native, both = (constraint(**scoped(deny=points)) for points in (["vap"], ["vap", "validation"]))
    assert labels_of(*documents, native) == ["deny"] and labels_of(*documents, both) == ["exempt"]
    assert ["unheeded-exemption" in portcullis("lint", stdin=stream(*documents, each)).stdout
            for each in (native, both)] == [True, False]


@pytest.mark.parametrize("spec, words", [
    *(({field: None}, f"spec.{field}: is required") for field in ("owner", "reason", "expires", "match")),
    ({"policies": []}, "spec.policies: is required"),
    ({"owner": " \n"}, "must not be blank"),
    ({"reason": "a" * 1025}, "at most 1024 bytes"),
    ({"expires": "2099-01-09"}, "must be a time such as"),
    *(({"match": match}, "must say which objects") for match in (
        {}, {"namespaces": ["a", "*"]}, {"name": "*"}, {"kinds": kinds("*", "*")}, {"excludedNamespaces": ["a"]},
        {"scope": "Namespaced"})),
    *(({"match": {"name": "a", field: empty}}, f"{field}: is empty") for field, empty in (
        ("namespaces", []), ("namespaces", None), ("labelSelector", {}))),
    ({"match": {"name": "a", "kinds": kinds("")}}, "kinds: is empty"),
    ({"match": {"name": "a", "namespace": "shop"}}, 'did you mean "namespaces"'),
    ({"match": {"labelSelector": {"matchLabel": {"a": "b"}}}}, 'did you mean "matchLabels"'),
    ({"match": {"name": "a*b"}}, "only at its start or its end"),
    ({"match": {"namespaces": ["a,b"]}}, "can match no namespace"),
    ({"match": {"namespaces": ["a"], "scope": "Cluster"}}, "covers no such object"),
    ({"match": {"name": "a", "scope": "cluster"}}, 'must be "*", "Cluster" or "Namespaced"'),
    ({"users": []}, "users: is empty"),
    ({"user": ["a"]}, 'did you mean "users"'),
    *(({"policies": [{"kind": kind, "name": "a"}]}, "cannot be exempted, since the API server enforces it")
      for kind in ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")),
    ({"policies": [{"kind": "Rule", "name": "*"}]}, "one policy's name"),
    ({"policies": [{"kind": "Rule", "name": "a", "rule": "b"}]}, "only for a ClusterPolicy or a Policy"),
    ({"policies": [{"kind": "Rule", "name": "a", "namespace": "b"}]}, "go in spec.match.namespaces"),
    ({"policies": [{"kind": "Policy", "name": "a"}]}, "must name the namespace"),
])
@pytest.mark.parametrize("uid", [None, "1"])
def test_what_is_refused(portcullis, spec, words, uid):
    done = portcullis("test", "-f", "-", stdin=stream(template(), constraint(), named(exemption(**spec), uid=uid)))
    assert done.returncode == 2 and re.search(r':\d+:\d+: Exemption "grace": .*' + re.escape(words), done.stderr)


def test_a_misspelt_api_version_is_refused(portcullis):
    done = portcullis("test", "-f", "-", stdin=stream(template(), constraint(), pod(),
                                                      {**exemption(), "apiVersion": "portcullis.io/v1"}))
    assert done.returncode == 2 and "did you mean portcullis.internal/v1?" in done.stderr


def test_lint_names_those_that_cover_nothing(portcullis):
    def item(name, **more):
        return [{"kind": "ClusterPolicy", "name": name, **more}]

    text = stream(kyverno.policy(kyverno.rule(OWNED, "owner"), name="labels"), exemption("sound", item("labels")),
                  exemption("a", item("labels"), expires="2030-01-01T00:00:00Z"), exemption("b", item("label")),
                  exemption("c", item("labels", rule="owners")))
    found = json.loads(portcullis("lint", "-o", "json", "--now", "2030-01-01", stdin=text).stdout)["findings"]
    assert [(each["code"], each["line"]) for each in found] == [
        ("expired-exemption", 6), ("unknown-policy", 8), ("unknown-policy", 10)]
    assert "`ClusterPolicy/labels`" in found[1]["fix"] and "`owner`" in found[2]["fix"]
    assert "expired" not in portcullis("lint", "--now", "2029-12-31", stdin=text).stdout


@pytest.mark.parametrize("link", ["javascript:alert(1)", "https://", "https://a/b c", 'https://a/"', "https://u:p@a/",
                                  "//a/b", "", "https://a/" + "b" * 512])
@pytest.mark.parametrize("dialect", ["constraint", "kyverno"])
def test_help_must_be_a_plain_web_link(portcullis, link, dialect):
    policy = constraint() if dialect == "constraint" else kyverno.policy(kyverno.rule(OWNED))
    done = portcullis("test", "-f", "-", stdin=stream(template(), named(policy, annotations={"portcullis/help": link})))
    assert done.returncode == 2 and "portcullis/help: must be an http or https URL" in done.stderr


# Drafts.

def draft(portcullis, *documents, options=(), code=0):
    done = portcullis("exempt", *TERMS, "-f", "-", *options, stdin=stream(*documents))
    assert done.returncode == code, done.stderr
    return list(yaml.safe_load_all(done.stdout)), done.stderr


def covers(drafts):
    return [([each["kinds"][0] for each in match["kinds"]], match.get("namespaces"), match["name"])
            for match in (each["spec"]["match"] for each in drafts)]


def test_drafts_cover_the_violators_and_their_successors_and_nothing_else(portcullis, labels_of):
    def replica(suffix, revision, app="web"):
        return stored(pod(f"web-{revision}-{suffix}", app=app, version=revision, **{"pod-template-hash": revision}),
                      ("ReplicaSet", f"web-{revision}"), generateName=f"web-{revision}-")

    def run_at(minute):
        return stored(pod(f"backup-{minute}-x"), ("Job", f"backup-{minute}"))

    violators = [replica("a", "1"), replica("b", "1"), run_at(29000000), stored(pod("lone")),
                 stored(thing("v1", "Node", "n.example", None))]
    drafts, said = draft(portcullis, template(), ON_ALL, *violators)
    assert covers(drafts) == [(["Node"], None, "n.example"), (["Pod"], ["shop"], "backup-*"),
                              (["Pod"], ["shop"], "lone"), (["Pod"], ["shop"], "web-*")]
    assert said == "4 exemptions drafted, for 5 violations\n"
    policies = [template(), ON_ALL, *drafts]
    assert labels_of(*policies, *violators, replica("c", "2"), run_at(29000060)) == ["exempt"] * 7
    assert labels_of(*policies, replica("d", "admin", app="admin"), pod("lone2"),
                     named(pod("lone"), namespace="other")) == ["deny"] * 3
    assert draft(portcullis, *policies, *violators) == (
        [], "0 exemptions drafted, for 0 violations\nnone for 5 violations: an exemption is in force already\n")
    renewed, _ = draft(portcullis, *policies, *violators, options=("--now", END, "--expires", "30d"))
    assert [each["metadata"] for each in renewed] == [each["metadata"] for each in drafts]
    assert renewed[0]["spec"]["expires"] == "2099-02-08T00:00:00Z"


def test_a_draft_for_autogen_covers_what_the_controllers_will_make(portcullis, labels_of):
    policy = kyverno.policy(kyverno.rule(OWNED, "a"), namespace="shop")
    inner = kyverno.pod(labels={"app": "web"})
    drafts, _ = draft(portcullis, policy, kyverno.workload("Deployment", inner))
    assert covers(drafts) == [(["Deployment"], ["shop"], "web"), (["Pod", "ReplicaSet"], ["shop"], "web-*")]
    assert drafts[1]["spec"]["policies"] == [{"kind": "Policy", "namespace": "shop", "name": "p", "rule": "a"}]
    assert labels_of(policy, *drafts, kyverno.workload("Deployment", inner), named(inner, name="web-1-a"),
                     named(kyverno.workload("ReplicaSet", inner), name="web-1", labels={"app": "web"}),
                     kyverno.pod("web-other")) == ["exempt"] * 3 + ["deny"]


def test_drafts_can_be_narrowed(portcullis):
    documents = [template(), constraint(), constraint("soon", enforcementAction="dryrun"),
                 constraint("gate", **scoped(deny=["validation"])), pod("a"), deployment("b")]

    def policies(*options):
        return [(each["spec"]["match"]["name"], [item["name"] for item in each["spec"]["policies"]])
                for each in draft(portcullis, *documents, options=options)[0]]

    assert policies() == [("a", ["gate", "owned"]), ("b-*", ["gate", "owned"])]
    assert policies("--action", "dryrun", "--policy", "Rule/soon", "--object", "deployment/b") == [("b-*", ["soon"])]


@pytest.mark.parametrize("documents, options, code, words", [
    ([*bound("v", "false"), pod()], (), 1, "a ValidatingAdmissionPolicy cannot be exempted"),
    ([cel_template("Rule", "object.metadata.labels.absent == 'a'"), constraint(), pod()], (), 1, "never exempt"),
    ([template(), constraint(), pod("a*")], (), 1, "no name that a match could single out"),
    ([template(CONFLICT), constraint(), pod()], (), 2, "error: Pod shop/web: owned: "),
    ([template(), constraint(), named(pod(), namespace=None)], (), 2, "--namespace"),
    ([template(), constraint(), pod()], ("--policy", "owner"), 2, "did you mean owned?"),
    ([template(), constraint(), pod()], ("--object", "Pod/other"), 2, "none that a policy could match"),
    ([template(), constraint(), pod()], ("--expires", "2020-01-01"), 2, "not in the future"),
    ([template(), constraint(), pod()], ("--expires", "30"), 2, "such as 30d"),
    ([template(), constraint(), pod()], ("--owner", " "), 2, "must not be blank"),
])
def test_what_gets_no_draft(portcullis, documents, options, code, words):
    drafts, said = draft(portcullis, *documents, options=options, code=code)
    assert not drafts and words in said


def test_each_of_many_covers_its_own(portcullis):
    pods = [named(pod(f"p{i // 4}"), namespace=f"n{i % 4}") for i in range(1200)]
    drafts, _ = draft(portcullis, template(), constraint(), *pods[::3])
    found = json.loads(portcullis("test", "-f", "-", "-o", "json", stdin=stream(template(), constraint(), *drafts,
                                                                                *pods)).stdout)
    assert sorted(json.dumps(each["violatingObject"]["metadata"][key]) for key in ("name", "namespace")
                  for each in found if each["enforcementAction"] == "exempt") == sorted(
        json.dumps(each["metadata"][key]) for key in ("name", "namespace") for each in pods[::3])
