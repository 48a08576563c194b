"""plan --add, --now and --requests, over files. tests/cluster/test_replay.py holds them against a cluster."""
import base64
import itertools
import json

import pytest
from support.cel_documents import binding, resource_rule, vap
from support.documents import admission_review, constraint, kinds, pod, stream, template, template_of, thing

SHOP = thing("v1", "Namespace", "shop", None)
KEEPS_OWNER = """violation[{"msg": "the owner changed"}] {
  input.review.oldObject.metadata.labels.owner != input.review.object.metadata.labels.owner }
"""
NOT_BOB = 'violation[{"msg": "not bob"}] { input.review.userInfo.username == "bob" }\n'
NUMBERS = itertools.count(1)


@pytest.fixture
def plan(portcullis, write, tmp_path):
    def run(before, added, *options, objects=(SHOP,), log=None, output="json"):
        write("from.yaml", stream(*before))
        write("objects.yaml", stream(*objects))
        if added:
            options += ("--add", write("added.yaml", stream(*added)).name)
        if log is not None:
            text = log if isinstance(log, str) else "".join(json.dumps(each) + "\n" for each in log)
            options += ("--requests", write("audit.log", text).name)
        done = portcullis("plan", "--from", "from.yaml", "-f", "objects.yaml", "-o", output, *options, cwd=tmp_path)
        done.plan = json.loads(done.stdout) if output == "json" and done.stdout else None
        return done

    return run


def denied(done):
    return [each["object"]["name"] for each in done.plan["newlyDenied"]]


def kyverno(kind="ClusterPolicy", namespace=None, action="Enforce", **validate):
    validate = validate or {"pattern": {"metadata": {"labels": {"owner": "?*"}}}}
    rule = {"name": "owner", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]},
            "validate": {"failureAction": action, "message": "no", **validate}}
    return thing("kyverno.io/v1", kind, "owned", namespace, spec={"background": False, "rules": [rule]})


# --add

def test_what_is_added_replaces_its_namesake_and_leaves_the_rest(plan):
    before = [template(), constraint("old", enforcementAction="warn"), constraint("other", enforcementAction="dryrun")]
    done = plan(before, [constraint("old"), constraint("new", enforcementAction="dryrun")], objects=[pod()])
    assert {each["name"]: each["change"] for each in done.plan["constraints"]} == {
        "old": "changed", "new": "added", "other": "unchanged"}
    assert (done.returncode, denied(done)) == (1, ["web"])


def test_an_added_template_is_tried_with_the_constraints_that_are_there(plan):
    assert denied(plan([template(NOT_BOB), constraint()], [template()], objects=[pod()])) == ["web"]


def test_a_constraint_that_an_added_template_breaks_is_a_gap(plan):
    before = [template(), constraint(parameters={"limit": 1})]
    done = plan(before, [template(schema="{type: object, properties: {limit: {type: string}}}")], objects=[pod()])
    assert done.returncode == 2 and done.plan["gaps"][0]["subject"].startswith("from.yaml:")


def test_an_error_in_what_is_added_stops_the_plan(plan):
    done = plan([template(), constraint()], [{**constraint("new"), "kind": "Rul"}], objects=[pod()])
    assert (done.returncode, done.stdout) == (2, "")
    assert "added.yaml:2" in done.stderr and 'did you mean "Rule"' in done.stderr and "left out" not in done.stderr


@pytest.mark.parametrize("home, options, changes", [("shop", (), ["changed"]), (None, ("-n", "shop"), ["changed"]),
                                                    ("bank", (), ["added", "unchanged"])])
def test_a_namespaced_policy_replaces_only_the_one_in_its_namespace(plan, home, options, changes):
    done = plan([kyverno("Policy", "shop", "Audit")], [kyverno("Policy", home)], *options, objects=[pod()])
    assert sorted(each["change"] for each in done.plan["constraints"]) == changes
    assert denied(done) == ([] if home == "bank" else ["web"])


def test_added_parameters_are_read_by_the_new_policies_alone(plan):
    def limits(name):
        return thing("v1", "ConfigMap", "limits", "shop", data={"name": name})

    before = [vap("named", "object.metadata.name == params.data.name", on=resource_rule("pods"),
                  paramKind={"apiVersion": "v1", "kind": "ConfigMap"}),
              binding("named", "Deny", paramRef={"name": "limits", "parameterNotFoundAction": "Deny"})]
    assert denied(plan(before, [limits("other")], objects=[pod(), limits("web")])) == ["web"]


@pytest.mark.parametrize("arguments, error", [
    (("plan", "--add", "a", "--to", "b"), "nothing to --add"),
    (("plan", "--add", "a", "--allow-unreplayable"), "without --requests"),
    (("plan", "--add", "a", "--requests", "audit.log.gz"), "zcat"),
    (("test", "--context", "a", "b.yaml"), "without --cluster"),
])
def test_options_that_make_no_sense_are_refused(portcullis, arguments, error):
    done = portcullis(*arguments)
    assert done.returncode == 2 and error in done.stderr


# Exemptions

def exemption(expires="2200-01-01T00:00:00Z", kind="Rule", **spec):
    return thing("portcullis.internal/v1", "Exemption", "grace", None,
                 spec={"policies": [{"kind": kind, "name": "owned"}], "match": {"namespaces": ["shop"], "name": "web"},
                       "owner": "platform", "reason": "a fix is due", "expires": expires, **spec})


@pytest.mark.parametrize("policies, kind", [([template(), constraint()], "Rule"), ([kyverno()], "ClusterPolicy")])
def test_an_exemption_is_a_change_when_it_comes_and_when_it_ends(plan, policies, kind):
    objects, grace = [pod(), pod("other")], exemption(kind=kind)
    done = plan(policies, [grace], objects=objects)
    assert [(each["object"]["name"], each["to"], each["exemption"]) for each in done.plan["noLongerEnforced"]] == [
        ("web", "warn", "grace")]
    assert (done.returncode, done.plan["exemptions"][0]["change"]) == (0, "added")

    done = plan([*policies, grace], [], "--now", "2199-12-31", objects=objects)
    assert (done.returncode, done.plan["exemptions"]) == (0, [])
    done = plan([*policies, grace], [], "--now", "2200-01-01", objects=objects)
    assert (done.returncode, denied(done), done.plan["exemptions"][0]["change"]) == (1, ["web"], "expired")
    assert done.plan["newlyDenied"][0]["formerExemption"] == "grace"
    done = plan([*policies, grace], [exemption("2201-01-01T00:00:00Z", kind)], "--now", "2200-01-01", objects=objects)
    assert (done.returncode, done.plan["exemptions"][0]["change"]) == (0, "changed")


@pytest.mark.parametrize("output", ["text", "markdown"])
def test_removing_an_exemption_denies(plan, write, output):
    done = plan([template(), constraint(), exemption()], [], "--to", write("to.yaml", stream(template(), constraint())),
                objects=[pod()], output=output)
    assert done.returncode == 1 and "removed (until 2200-01-01T00:00:00Z)" in done.stdout
    assert "warn -> deny, no longer exempt by grace" in done.stdout


def test_a_namespace_whose_violators_are_exempt_could_be_enforced(plan):
    done = plan([template(), exemption()], [constraint(enforcementAction="warn")], objects=[SHOP, pod()])
    assert done.plan["constraints"][0]["cleanNamespaces"] == ["shop"]


def test_replayed_requests_are_judged_at_the_given_time_and_by_their_users(plan):
    before = [template(), constraint(), exemption(users=["bob"])]
    log = [event("create", pod()), event("create", pod(), user="carol")]
    done = plan(before, [], "--now", "2200-01-01", log=log)
    assert done.plan["requests"]["deniedUsers"] == [{"user": "bob", "count": 1}]
    assert "only --requests" in plan(before, [], "--now", "2200-01-01", objects=[pod()]).plan["exemptions"][0]["caveat"]


# --requests

def event(verb, subject, user="bob", level="RequestResponse", code=None, **fields):
    number = next(NUMBERS)
    stored = {**subject, "metadata": {"uid": "u", "resourceVersion": str(number), **subject["metadata"]}}
    target = {"resource": subject["kind"].lower() + "s", "apiVersion": "v1",
              **{key: value for key, value in subject["metadata"].items() if key in ("name", "namespace")}}
    bodies = {"Metadata": {}, "Request": {"requestObject": subject}, "RequestResponse": {"responseObject": stored}}
    return {"kind": "Event", "apiVersion": "audit.k8s.io/v1", "level": level, "auditID": f"id-{number}",
            "stage": "ResponseComplete", "requestURI": "/", "verb": verb, "user": {"username": user},
            "objectRef": target, "responseStatus": {"code": code or (201 if verb == "create" else 200)},
            "requestReceivedTimestamp": "2020-01-01T00:00:00.000000Z", **bodies[level], **fields}


def with_metadata(subject, **metadata):
    return {**subject, "metadata": {**subject["metadata"], **metadata}}


A, B = pod(owner="a"), pod(owner="b")
PATCHED = event("patch", B)
OLD_OBJECTS = {
    "created": ([event("create", A), event("patch", B)], 1, 0),
    "read": ([event("get", A), event("patch", B)], 1, 0),
    "listed": ([{**event("list", A), "responseObject": {"apiVersion": "v1", "kind": "PodList",
                                                        "items": [{"metadata": A["metadata"]}]}},
                event("patch", B)], 1, 0),
    "shown as a table": ([{**event("get", A), "responseObject": {"apiVersion": "meta.k8s.io/v1", "kind": "Table"}},
                          event("patch", B)], 0, 1),
    "never seen": ([event("patch", B)], 0, 1),
    "seen by the second": ([event("patch", A), event("patch", B)], 1, 1),
    "deleted since": ([event("create", A), event("delete", A, level="Metadata"), event("patch", B)], 0, 1),
    "another of its name": ([event("create", with_metadata(A, uid="earlier")), event("patch", B)], 0, 1),
    "a generation is missing": ([event("create", with_metadata(A, generation=1)),
                                 event("patch", with_metadata(B, generation=3))], 0, 1),
    "logged out of order": ([event("create", A), PATCHED], 0, 1),
    "changed unseen": ([event("create", A), event("patch", B, level="Metadata"), event("patch", B)], 0, 2),
    "a patch without its result": ([event("create", A), event("patch", B, level="Request")], 0, 1),
    "an update without its result": ([event("create", A), event("update", B, level="Request")], 1, 0),
    "a review": ([admission_review(B, operation="UPDATE", oldObject=A)], 1, 0),
    "a review without it": ([admission_review(B, operation="UPDATE")], 0, 1),
}
BY_OLD_OBJECT = {
    "rego": [template(KEEPS_OWNER), constraint()],
    "vap": [vap("keeps", "object.metadata.labels == oldObject.metadata.labels",
                on=resource_rule("pods", operations=["UPDATE"])), binding("keeps", "Deny")],
    "kyverno": [kyverno(allowExistingViolations=False, deny={"conditions": {"all": [
        {"key": "{{ request.operation }}", "operator": "Equals", "value": "UPDATE"},
        {"key": "{{ request.object.metadata.labels.owner }}", "operator": "NotEquals",
         "value": "{{ request.oldObject.metadata.labels.owner || '' }}"}]}})],
}
IDLE = [template_of("Idle", rego='package idle\nviolation[{"msg": "no"}] { input.review.name == "" }')]


@pytest.mark.parametrize("policies", BY_OLD_OBJECT.values(), ids=BY_OLD_OBJECT)
@pytest.mark.parametrize("log, denials, unreplayable", OLD_OBJECTS.values(), ids=OLD_OBJECTS)
def test_the_old_object_is_the_last_state_or_else_the_request_is_not_replayable(plan, policies, log, denials,
                                                                                unreplayable):
    done = plan(IDLE, policies, log=log)
    assert (len(denied(done)), done.plan["requests"]["notReplayable"]) == (denials, unreplayable)
    assert (done.returncode, done.plan["complete"]) == (2 if unreplayable else 1, not unreplayable)


def test_an_old_object_is_needed_only_where_it_could_change_the_plan(plan):
    def unreplayable(before, added, *log):
        done = plan(before, added, log=[event("create", pod("fine", owner="a"), user="al"), *log])
        return [each["cause"] for each in done.plan["requests"]["obstacles"]]

    assert unreplayable([template()], [constraint()], event("patch", A)) == []
    assert "only winds down" in unreplayable([template()], [constraint()], event("patch", pod()))[0]
    selecting = constraint(match={"labelSelector": {"matchLabels": {"owner": "z"}}})
    assert unreplayable([template()], [selecting], event("patch", A)) == ["the log does not show its old object"]
    assert unreplayable(BY_OLD_OBJECT["vap"], [template(), constraint()], event("patch", A)) == []
    unmatched = event("create", thing("v1", "Secret", "key", "shop"), level="Metadata")
    assert unreplayable([template()], [constraint()], unmatched) == []
    assert "RequestResponse" in unreplayable([template()], [constraint()], event("create", A, level="Metadata"))[0]


def test_a_deletion_is_decided_by_its_user_alone_or_by_its_response(plan):
    def deleting(rules):
        return [template_of("Rule", rego=f"package rule\n{rules}", operations=["DELETE"]), constraint()]

    unseen = event("delete", A, level="Metadata")
    assert denied(plan(IDLE, deleting(NOT_BOB), log=[unseen])) == ["web"]
    by_owner = deleting('violation[{"msg": "owned"}] { input.review.oldObject.metadata.labels.owner }')
    assert plan(IDLE, by_owner, log=[unseen]).plan["requests"]["notReplayable"] == 1
    assert denied(plan(IDLE, by_owner, log=[event("delete", A)])) == ["web"]


def test_a_certain_denial_is_listed_beside_a_doubt_which_can_be_allowed(plan):
    policies = [*BY_OLD_OBJECT["rego"], vap("never", "false", on=resource_rule("pods", operations=["UPDATE"])),
                binding("never", "Deny")]
    for options, code in (((), 2), (("--allow-unreplayable",), 1)):
        done = plan(IDLE, policies, *options, log=[event("patch", B)])
        assert (done.returncode, denied(done), done.plan["complete"]) == (code, ["web"], False)


def test_stages_and_repeats_are_one_request(plan):
    made, lost = event("create", pod()), event("create", pod("lost"))
    reused = {**event("create", pod("again")), "auditID": made["auditID"], "requestReceivedTimestamp": "later"}
    received = [{**each, "stage": "RequestReceived", "responseObject": None} for each in (made, lost)]
    listed = {"apiVersion": "audit.k8s.io/v1", "kind": "EventList",
              "items": [{key: value for key, value in each.items() if key not in ("kind", "apiVersion")}
                        for each in (made, reused)]}
    done = plan([template()], [constraint()], log=[*received, made, listed])
    totals = done.plan["requests"]
    assert (denied(done), totals["repeated"], totals["notReplayable"]) == (["again", "web"], 1, 1)


def test_a_namespace_that_is_gone_comes_from_the_log(plan):
    selecting = constraint(match={"kinds": kinds("", "Pod"), "namespaceSelector": {"matchLabels": {"a": "b"}}})
    log = [event("create", thing("v1", "Namespace", "shop", None, {"a": "b"})), event("create", pod())]
    others = [thing("v1", "Namespace", "other", None)]
    assert denied(plan([template()], [selecting], log=log, objects=others)) == ["web"]
    assert denied(plan([template()], [selecting], log=log, objects=[SHOP])) == []
    done = plan([template()], [selecting], log=log[1:], objects=others)
    assert done.returncode == 2 and "the log does not show it" in done.plan["errors"][0]["message"]


@pytest.mark.parametrize("output", ["text", "markdown"])
def test_requests_that_are_alike_are_counted_and_users_stay_text(plan, output):
    log = [*(event("create", with_metadata(pod(f"job-{index}"), generateName="job-")) for index in range(12)),
           event("create", pod(), user="admin", impersonatedUser={"username": "eve\x1b[2J|<b>"})]
    done = plan([template()], [constraint()], log=log, output=output)
    assert "Pod/job-* (12 CREATE by bob)" in done.stdout and "Who would have been denied" in done.stdout
    assert "eve" in done.stdout and "\x1b" not in done.stdout and "admin" not in done.stdout
    assert "Of 13 requests: 13 newly denied" in done.stderr


@pytest.mark.parametrize("output", ["text", "json", "markdown"])
def test_a_secrets_values_stay_hidden_in_old_objects_too(plan, output):
    def secret(password):
        return thing("v1", "Secret", "key", "shop", data={"password": base64.b64encode(password.encode()).decode()})

    telling = """violation[{"msg": sprintf("%v became %v", [old, input.review.object.data.password])}] {
      old := base64.decode(input.review.oldObject.data.password) }"""
    arguments = [template(telling)], [constraint(match={"kinds": kinds("", "Secret")})]
    log = [event("create", secret("hunter-one")), event("patch", secret("hunter-two"))]
    done = plan(*arguments, log=log, output=output)
    assert done.returncode == 1 and "hunter" not in done.stdout + done.stderr and "aHVudGVy" not in done.stdout
    assert "hunter-one" in plan(*arguments, "--show-secrets", log=log, output=output).stdout


@pytest.mark.parametrize("bad, error", [
    (json.dumps(pod()), "neither an Event"),
    (json.dumps({**event("create", A), "stage": "Done"}), "one of the four stages"),
    (json.dumps({**event("create", A), "user": None}), "needs its user"),
    (json.dumps(admission_review(A, operation="PATCH")), "request.operation must be"),
    (json.dumps(event("create", A))[:-30], ""),
])
def test_a_bad_entry_is_a_gap_at_its_line(plan, bad, error):
    done = plan([template()], [constraint()], log=json.dumps(event("create", pod())) + "\n" + bad + "\n")
    [gap] = done.plan["gaps"]
    assert (done.returncode, denied(done), gap["subject"]) == (2, ["web"], "audit.log:2") and error in gap["cause"]


def test_a_log_without_writes_is_not_clean(plan):
    done = plan([template()], [constraint()], log=[event("get", pod())])
    assert done.returncode == 2 and "none of them is a write" in done.stderr
