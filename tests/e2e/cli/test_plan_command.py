"""portcullis plan, over files. tests/cluster/test_rollout.py holds its predictions against a cluster."""
import json

import pytest
from support.documents import CONFLICT, NEEDS_OWNER, UNLINTED, constraint, deployment, pod, stream, template, thing

EFFECTS = ("newlyDenied", "newlyWarned", "noLongerEnforced")


def namespace(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def placed(item, where):
    item["metadata"]["namespace"] = where
    return item


def replica(name):
    item = pod(name, **{"pod-template-hash": "5d9"})
    item["metadata"]["ownerReferences"] = [{"kind": "ReplicaSet", "name": "cart-5d9", "controller": True}]
    return item


def acting(action, name="owned", **spec):
    return constraint(name, enforcementAction=action, **spec)


@pytest.fixture
def plan(portcullis, write, tmp_path):
    def run(before, after, objects=(pod(),), output="json", rules=NEEDS_OWNER, old_rules=None, options=()):
        write("from.yaml", stream(template(old_rules or rules), *before))
        write("to.yaml", stream(template(rules), *after))
        write("objects.yaml", stream(*objects))
        return portcullis("plan", "--from", "from.yaml", "--to", "to.yaml", "-f", "objects.yaml", "-o", output,
                          *options, cwd=tmp_path)

    return run


def changes(done):
    report = json.loads(done.stdout)
    return [(effect, each["constraint"]["name"], each["from"], each["to"])
            for effect in EFFECTS for each in report[effect]]


def entry(done, name="owned"):
    return next(each for each in json.loads(done.stdout)["constraints"] if each["name"] == name)


WEBHOOK_ONLY = [{"action": "deny", "enforcementPoints": [{"name": "validation.gatekeeper.sh"}]}]
AUDIT_ONLY = [{"action": "deny", "enforcementPoints": [{"name": "audit.gatekeeper.sh"}]}]
CASES = {
    "added": ([], [acting("deny")], [("newlyDenied", "owned", "none", "deny")]),
    "tightened": ([acting("warn")], [acting("deny")], [("newlyDenied", "owned", "warn", "deny")]),
    "now warns": ([acting("dryrun")], [acting("warn")], [("newlyWarned", "owned", "dryrun", "warn")]),
    "relaxed": ([acting("deny")], [acting("warn")], [("noLongerEnforced", "owned", "deny", "warn")]),
    "silenced": ([acting("warn")], [acting("dryrun")], [("noLongerEnforced", "owned", "warn", "dryrun")]),
    "removed": ([acting("deny")], [], [("noLongerEnforced", "owned", "deny", "none")]),
    "out of scope": ([acting("deny")], [acting("deny", match={"namespaces": ["bank"]})],
                     [("noLongerEnforced", "owned", "deny", "none")]),
    "unchanged": ([acting("deny")], [acting("deny")], []),
    "a new dryrun": ([], [acting("dryrun")], []),
    "renamed": ([acting("deny")], [acting("deny", "new")], []),
    "handed over": ([acting("warn")], [acting("deny", "new")], [("newlyDenied", "new", "warn", "deny")]),
    "overlapping": ([], [acting("warn"), acting("deny", "new")], [("newlyDenied", "new", "none", "deny")]),
    "at the webhook": ([], [acting("scoped", scopedEnforcementActions=WEBHOOK_ONLY)],
                       [("newlyDenied", "owned", "none", "deny")]),
    "only in audit": ([acting("dryrun")], [acting("scoped", scopedEnforcementActions=AUDIT_ONLY)], []),
}


@pytest.mark.parametrize("before, after, expected", CASES.values(), ids=CASES)
def test_what_changes_for_one_violator(plan, before, after, expected):
    done = plan(before, after)
    assert changes(done) == expected
    assert done.returncode == any(effect == "newlyDenied" for effect, *_ in expected)


def test_a_reworded_message_denies_nothing_new(plan):
    done = plan([constraint()], [constraint()], old_rules=NEEDS_OWNER.replace("needs", "wants"))
    assert (done.returncode, changes(done), entry(done)["change"]) == (0, [], "changed")


def test_text_is_by_constraint_namespace_and_workload(plan):
    objects = [replica("cart-5d9-a"), replica("cart-5d9-b"), pod(), placed(pod(), "bank"),
               placed(pod(owner="me"), "tidy"), namespace("empty"), namespace("skipped")]
    after = [acting("deny", "strict", match={"namespaces": ["shop"]}),
             acting("warn", match={"kinds": [{"kinds": ["Pod"]}], "excludedNamespaces": ["shop", "skipped"]})]
    done = plan([acting("dryrun")], after, objects, "text")
    assert done.stdout == """\
Constraints
  Rule/owned: changed (dryrun -> warn)
  Rule/strict: added (deny)

Newly denied: 3 objects
  Rule/strict
    shop
      Deployment/cart (2 Pods): dryrun -> deny
        needs an "owner" <label>
      Pod/web: dryrun -> deny
        needs an "owner" <label>

Newly warned: 1 object
  Rule/owned
    bank
      Pod/web: dryrun -> warn
        needs an "owner" <label>

Namespaces that could be enforced today
  Rule/owned
    clean:   empty, tidy
    not yet: bank
"""
    assert done.stderr == "Of 7 objects: 3 newly denied, 1 newly warned, 0 no longer enforced.\n"


def test_a_clean_namespace_that_loses_its_denial_is_named(plan):
    done = plan([constraint(match={"namespaces": ["shop", "bank"]})],
                [constraint(match={"namespaceSelector": {"matchLabels": {"owner": "me"}}})],
                [namespace("shop", owner="me"), namespace("bank", owner="you"), namespace("other", owner="you")])
    assert (changes(done), entry(done)["noLongerDeniesIn"]) == ([], ["bank"])


def test_namespaces_that_the_webhook_never_sees_are_left_out(plan):
    objects = [namespace("shop", **{"admission.gatekeeper.sh/ignore": "yes"}), pod(),
               placed(pod(), "portcullis-system")]
    assert changes(plan([], [constraint()], objects)) == []


def test_one_namespace_can_be_chosen(plan):
    done = plan([], [constraint()], [pod(), placed(pod(), "bank")], options=("-n", "bank"))
    assert [each["namespace"] for each in json.loads(done.stdout)["newlyDenied"]] == ["bank"]


def test_workloads_are_expanded_on_request(plan):
    done = plan([], [constraint()], [deployment()], options=("--expand-workloads",))
    assert json.loads(done.stdout)["newlyDenied"][0]["workload"] == {"kind": "Deployment", "name": "web"}


def test_an_excused_violator_could_still_not_be_created_again(plan):
    lenient = constraint()
    lenient["metadata"]["annotations"] = {"portcullis/allow-existing-violations": "true"}
    done = plan([], [lenient])
    assert done.returncode == 1 and json.loads(done.stdout)["newlyDenied"][0]["updatesAllowed"]


@pytest.mark.parametrize("condition, code, caveat", [
    ('input.review.operation == "CREATE"', 1, None),
    ('input.review.userInfo.username == "a"', 0, "reads userInfo"),
    ("input.review.oldObject.spec.a", 0, "reads oldObject"),
])
def test_objects_are_reviewed_as_creations(plan, condition, code, caveat):
    done = plan([], [constraint()], rules=f'violation[{{"msg": "no"}}] {{ {condition} }}\n')
    assert done.returncode == code
    assert caveat in entry(done)["caveat"] if caveat else "caveat" not in entry(done)


def test_a_constraint_that_matches_nothing_is_called_out(plan):
    done = plan([], [constraint(match={"namespaces": ["shpo"]})])
    assert entry(done)["caveat"] == "matches no existing object"


def test_an_error_is_neither_clean_nor_a_denial(plan):
    done = plan([], [acting("warn")], rules=CONFLICT)
    report = json.loads(done.stdout)
    assert (done.returncode, report["complete"], changes(done)) == (2, False, [])
    assert "eval_conflict_error" in report["errors"][0]["message"]
    assert entry(done)["violatingNamespaces"] == ["shop"]


def test_repairing_a_broken_policy_can_be_planned(plan):
    done = plan([constraint()], [constraint()], old_rules=CONFLICT)
    assert done.returncode == 1 and "could not decide" in entry(done)["caveat"]


@pytest.mark.parametrize("before, after, objects, error", [
    ([], [], [pod()], "no constraints before or after"),
    ([], [constraint()], [thing("v1", "ConfigMap")], "no objects that a constraint could match"),
    ([], [acting("Deny")], [pod()], 'did you mean "deny"'),
    ([], [constraint()], [pod(), "kind: [\n"], "objects.yaml:"),
])
def test_a_plan_that_would_mean_nothing_is_refused(plan, before, after, objects, error):
    done = plan(before, after, objects)
    assert done.returncode == 2 and error in done.stderr


def test_markdown_keeps_a_message_as_text(plan):
    rules = "violation[{\"msg\": input.review.object.spec}] { true }\n" + UNLINTED
    done = plan([], [constraint()], [{**pod(), "spec": "`` @all <b>|\\|\n# x"}], "markdown", rules)
    assert done.stdout.splitlines()[-3:] == [
        "| Constraint | Namespace | Workload | Action | Message |", "|---|---|---|---|---|",
        "| `Rule/owned` | `shop` | `Pod/web` | none -> deny | ``` `` @all <b>\\|\\\\\\|\\n# x ``` |"]


def test_markdown_fits_a_comment_and_counts_the_rest(plan):
    done = plan([], [constraint()], [pod(f"web-{number}") for number in range(2000)], "markdown")
    shown = done.stdout.count("| `Pod/web-")
    assert len(done.stdout) < 65536 and f"... and {2000 - shown} more" in done.stdout
