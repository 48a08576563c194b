"""What the webhook answers: the outcome table on both lanes, and Gatekeeper's rules of the road."""
import json

import pytest

from support.documents import admission_review
from support.puppet import constraint, ordering, outcome_table, pod, serving, template
from support.webhook import LANES

FAIL_LANE, IGNORE_LANE = LANES
IGNORE_LABEL = {"admission.gatekeeper.sh/ignore": "yes"}


def namespace(name, labels=None):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels or {}}}


def scoped(name, point, *actions):
    return constraint(name, "scoped", scopedEnforcementActions=[
        {"action": action, "enforcementPoints": [{"name": point}]} for action in actions])


def config(name="config"):
    return {"apiVersion": "config.gatekeeper.sh/v1alpha1", "kind": "Config",
            "metadata": {"name": name, "namespace": "gatekeeper-system"},
            "spec": {"match": [{"excludedNamespaces": ["sandbox-*"], "processes": ["webhook"]},
                               {"excludedNamespaces": ["shop"], "processes": ["audit"]}]}}


GUARD_REGO = """package guard
violation[{"msg": sprintf("%v %v", [input.review.operation, input.review.object.kind])}] {
  input.review.name == "guarded"
}"""

ECHO_REGO = """package echo
violation[{"msg": sprintf("%v", [object.remove(input.review, ["object", "oldObject"])])}] { true }"""


@pytest.fixture(scope="module")
def webhook(webhook_binary, tmp_path_factory):
    documents = outcome_table() + [
        scoped("both", "validation.gatekeeper.sh", "deny", "warn"), scoped("elsewhere", "audit.gatekeeper.sh", "deny"),
        constraint("in-shop", match={"namespaces": ["shop"]}), constraint("by-name", match={"name": "web-*"}),
        constraint("selected", match={"kinds": [{"kinds": ["Secret"]}],
                                      "namespaceSelector": {"matchLabels": {"tier": "gold"}}}),
        template("Guard", GUARD_REGO, operations=["DELETE", "CONNECT", "UPDATE"]), constraint("guard", kind="Guard"),
        namespace("shop", {"tier": "gold"}), namespace("plain"), config()]
    with serving(webhook_binary, tmp_path_factory.mktemp("verdicts"), "--exempt-namespace=tools",
                 "--exempt-namespace-prefix=infra-", "--exempt-namespace-suffix=-system",
                 documents=documents) as server:
        yield server


@pytest.mark.parametrize("lane", LANES)
@pytest.mark.parametrize("name, action, code", [
    ("deny-fail", "deny", 403), ("deny-ignore", "deny", 403), ("warn", "warn", 299), ("dryrun", "dryrun", 200)])
def test_violated_row(webhook, lane, name, action, code):
    review = ordering("violate", name)
    line = f"[{name}] ordered to violate"
    wanted = {"uid": review["request"]["uid"], "allowed": code != 403, "status": {"code": code},
              "auditAnnotations": {"violations": f"{action} {line}"}}
    if code == 403:
        wanted["status"].update(message=line, reason="Forbidden")
    if code == 299:
        wanted["warnings"] = [line]
    assert webhook.review(review, lane) == wanted


@pytest.mark.parametrize("lane, name, code, by_ignore", [
    (FAIL_LANE, "deny", 500, 0), (FAIL_LANE, "deny-fail", 500, 0), (FAIL_LANE, "deny-ignore", 299, 1),
    (FAIL_LANE, "warn", 299, 0), (FAIL_LANE, "dryrun", 200, 0),
    (IGNORE_LANE, "deny", 299, 1), (IGNORE_LANE, "deny-fail", 299, 1), (IGNORE_LANE, "deny-ignore", 299, 1),
    (IGNORE_LANE, "warn", 299, 0), (IGNORE_LANE, "dryrun", 200, 0)])
def test_error_row(webhook, lane, name, code, by_ignore):
    def counts():
        return [webhook.metric("portcullis_requests_admitted_by_ignore_total"),
                webhook.metric("portcullis_constraint_errored_total", name=name),
                webhook.metric("portcullis_constraint_violated_total", name=name)]

    before = counts()
    response = webhook.review(ordering("conflict", name), lane)
    assert (response["allowed"], response["status"]["code"]) == (code != 500, code)
    assert list(response["auditAnnotations"]) == ["errors"]
    line = response["auditAnnotations"]["errors"].split(" ", 1)[1]
    assert line.startswith(f"[{name}] could not be evaluated: ") and "multiple outputs" in line
    assert response["status"].get("message") == (line if code == 500 else None)
    assert response.get("warnings") == ([line] if code == 299 else None)
    assert counts() == [before[0] + by_ignore, before[1] + 1, before[2]]


def test_the_flag_sets_the_policy_of_constraints_without_an_annotation(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path, "--failure-policy=Ignore") as server:
        assert server.review(ordering("conflict", "deny"))["allowed"]
        assert not server.review(ordering("conflict", "deny-fail"))["allowed"]


@pytest.mark.parametrize("lane", LANES)
def test_an_error_changes_no_other_outcome(webhook, lane):
    before = webhook.metric("portcullis_requests_admitted_by_ignore_total")
    orders = {"deny": "conflict", "deny-fail": "violate", "deny-ignore": "conflict", "warn": "violate"}
    response = webhook.review(admission_review(pod(orders)), lane)
    assert (response["allowed"], response["status"]["code"]) == (False, 403)
    assert "[deny-fail] ordered to violate" in response["status"]["message"].split("\n")
    assert "[warn] ordered to violate" in response["warnings"]
    assert webhook.metric("portcullis_requests_admitted_by_ignore_total") == before


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_a_clean_object_is_admitted_in_the_version_that_was_sent(webhook, version):
    review = {**admission_review(pod()), "apiVersion": f"admission.k8s.io/{version}"}
    status, reply = webhook.post(review)
    assert (status, json.loads(reply)) == (200, {
        "kind": "AdmissionReview", "apiVersion": f"admission.k8s.io/{version}",
        "response": {"uid": review["request"]["uid"], "allowed": True, "status": {"code": 200}}})


def test_scoped_actions(webhook):
    response = webhook.review(admission_review(pod({"both": "violate", "elsewhere": "violate"})))
    assert response["status"]["message"] == "[both] ordered to violate"
    assert response["warnings"] == ["[both] ordered to violate"]
    assert response["auditAnnotations"] == {"violations": "deny+warn [both] ordered to violate"}


def test_a_config_excludes_namespaces_for_the_webhook_only(webhook):
    response = webhook.review(admission_review(pod({"deny": "violate"}, namespace="sandbox-7")))
    assert response["allowed"]
    assert response["status"]["message"] == "Namespace is set to be ignored by Gatekeeper config"
    assert not webhook.review(admission_review(pod({"deny": "violate"}, namespace="shop")))["allowed"]


@pytest.mark.parametrize("where, code", [("shop", 403), ("plain", 200), ("unheard-of", 500)])
def test_namespaces_among_the_files_serve_selectors(webhook, where, code):
    secret = {**pod({"selected": "violate"}, namespace=where), "kind": "Secret"}
    assert webhook.review(admission_review(secret))["status"]["code"] == code


@pytest.mark.parametrize("where, allowed", [("shop", False), ("plain", True)])
def test_the_namespace_comes_from_the_request_where_the_object_has_none(webhook, where, allowed):
    subject = pod({"in-shop": "violate"})
    del subject["metadata"]["namespace"]
    assert webhook.review(admission_review(subject, namespace=where))["allowed"] == allowed


@pytest.mark.parametrize("prefix, allowed", [("web-5d7-", False), ("api-5d7-", True)])
def test_generate_name_stands_in_for_the_name(webhook, prefix, allowed):
    subject = pod({"by-name": "violate"}, generateName=prefix)
    del subject["metadata"]["name"]
    assert webhook.review(admission_review(subject))["allowed"] == allowed


def deleting(subject):
    return admission_review(subject, operation="DELETE", object=None, oldObject=subject)


def test_only_templates_that_list_delete_review_it(webhook):
    assert webhook.review(deleting(pod({"deny": "violate"})))["allowed"]
    response = webhook.review(deleting(pod({"deny": "violate"}, name="guarded")))
    assert response["status"]["message"] == "[guard] DELETE Pod"


def test_flags_give_delete_and_connect_to_every_template(webhook_binary, tmp_path):
    subject = pod({"deny": "violate"})
    with serving(webhook_binary, tmp_path, "--enable-delete-operations", "--enable-connect-operations") as server:
        assert not server.review(deleting(subject))["allowed"]
        assert not server.review(admission_review(subject, operation="CONNECT"))["allowed"]


def test_delete_without_an_old_object_is_denied(webhook):
    response = webhook.review(admission_review(pod(), operation="DELETE", object=None), IGNORE_LANE)
    assert not response["allowed"] and "oldObject" in response["status"]["message"]


@pytest.mark.parametrize("operation, subresource, subject", [
    ("CONNECT", "exec", {"apiVersion": "v1", "kind": "PodExecOptions", "command": ["sh"]}),
    ("UPDATE", "scale", {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "guarded"}})])
def test_subresources_are_reviewed_as_the_kind_that_they_send(webhook, operation, subresource, subject):
    review = admission_review(subject, operation=operation, subResource=subresource, name="guarded", namespace="shop")
    assert webhook.review(review)["status"]["message"] == f"[guard] {operation} {subject['kind']}"


def test_rules_see_the_request(webhook_binary, tmp_path):
    review = admission_review(pod(), subResource="resize", dryRun=True, unknownField=1)
    with serving(webhook_binary, tmp_path, documents=[template(rego=ECHO_REGO), constraint("echo")]) as server:
        seen = json.loads(server.review(review)["status"]["message"].removeprefix("[echo] "))
    assert seen == {"options": None, **{key: value for key, value in review["request"].items()
                                        if key not in ("object", "oldObject", "unknownField")}}


@pytest.mark.parametrize("name, labels, allowed", [
    ("shop", IGNORE_LABEL, False), ("shop", {"admission.gatekeeper.sh/ignore": ""}, False), ("shop", {}, True),
    ("tools", IGNORE_LABEL, True), ("tools-2", IGNORE_LABEL, False),
    ("infra-dns", IGNORE_LABEL, True), ("my-infra-dns", IGNORE_LABEL, False),
    ("mesh-system", IGNORE_LABEL, True), ("mesh-system-2", IGNORE_LABEL, False)])
def test_only_exempt_namespaces_may_have_the_ignore_label(webhook, name, labels, allowed):
    status = webhook.review(admission_review(namespace(name, labels)), "/v1/admitlabel")["status"]
    assert status == ({"code": 200} if allowed else {
        "code": 403, "reason": "Forbidden",
        "message": "Only exempt namespace can have the admission.gatekeeper.sh/ignore label"})


def test_the_label_check_passes_deletions_and_other_kinds(webhook):
    assert webhook.review(deleting(namespace("shop", IGNORE_LABEL)), "/v1/admitlabel")["allowed"]
    assert webhook.review(admission_review(pod(IGNORE_LABEL)), "/v1/admitlabel")["allowed"]


def test_exempt_flags_exempt_nothing_from_review(webhook):
    assert not webhook.review(admission_review(pod({"deny": "violate"}, namespace="tools")))["allowed"]


BROKEN_TEMPLATE = template("Broken", 'package broken\n\nviolation[{"msg": missing}] { true }')


@pytest.mark.parametrize("lane", LANES)
@pytest.mark.parametrize("resource, code, words", [
    (BROKEN_TEMPLATE, 422, ":3:"),
    ({**template(), "metadata": {"name": "other"}}, 422, "other"),
    (constraint("typed", parameters={"label": 7}), 422, "label"),
    (constraint("orphan", kind="Unheard"), 422, "nheard"),
    (constraint("misspelt", "Deny"), 500, "enforcementAction"),
    (constraint("n" * 64), 500, "larger than 63 char; length: 64"),
    (constraint("annotated", policy="ignore"), 422, "Ignore"),
    (config("settings"), 422, "config")], ids=lambda value: value if isinstance(value, str) else "")
def test_invalid_policies_are_refused_but_can_be_deleted(webhook, lane, resource, code, words):
    response = webhook.review(admission_review(resource), lane)
    assert (response["allowed"], response["status"]["code"]) == (False, code)
    assert words in response["status"]["message"]
    assert webhook.review(deleting(resource), lane)["allowed"]


def test_only_a_deletion_under_way_spares_a_policy_its_check(webhook):
    leaving = {**BROKEN_TEMPLATE, "metadata": {"name": "broken", "deletionTimestamp": "2026-01-01T00:00:00Z"}}
    assert webhook.review(admission_review(leaving, operation="UPDATE", oldObject=leaving))["allowed"]
    assert not webhook.review(admission_review(leaving, operation="UPDATE", oldObject=BROKEN_TEMPLATE))["allowed"]


def test_valid_policies_are_then_reviewed_like_any_object(webhook):
    for resource in (template("Fresh"), constraint("fresh"), config()):
        assert webhook.review(admission_review(resource))["allowed"]
        resource["metadata"]["labels"] = {"deny": "violate"}
        assert webhook.review(admission_review(resource))["status"]["code"] == 403
