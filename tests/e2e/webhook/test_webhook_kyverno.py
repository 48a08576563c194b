"""Kyverno's policies among the webhook's files: the texts of its replies."""
import pytest

from support.documents import PODS, admission_review, constraint_of, template_of
from support.kyverno_documents import cluster_policy, exception, needs_label, validating_policy
from support.puppet import constraint, pod, serving, template

CEL = {"engine": "K8sNativeValidation", "source": {"validations": [
    {"expression": "!('cel' in object.metadata.labels)", "message": "CEL says no"}]}}
BLOCKED = "\n\nresource Pod/shop/web was blocked due to the following policies \n\n"
GOOD = {"owner": "a", "team": "a", "zone": "a", "tier": "a"}


def failure(label):
    return f"validation error: it needs {label}. rule {label} failed at path /metadata/labels/{label}/"


@pytest.fixture(scope="module")
def review(webhook_binary, tmp_path_factory):
    broken = {"name": "sum", "match": {"any": [{"resources": {"kinds": ["Pod"], "names": ["odd"]}}]},
              "validate": {"deny": {"conditions": {"all": [
                  {"key": "{{ request.object.missing }}", "operator": "Equals", "value": 1}]}}}}
    documents = [
        template(), constraint("deny"), template_of("InCel", code=[CEL]),
        constraint_of("InCel", "cel", match={"kinds": PODS}),
        cluster_policy("labels", needs_label("team"), needs_label("owner")),
        cluster_policy("also", needs_label("zone")),
        cluster_policy("mild", needs_label("tier"), validationFailureAction="Audit", emitWarning=True),
        cluster_policy("lenient", broken, failurePolicy="Ignore"),
        exception("spare", "shop", "also", ["zone"], names=["spared"]),
        *(validating_policy(name, f"!('{label}' in object.metadata.labels)", validationActions=[action])
          for name, label, action in (("one", "vpol", "Deny"), ("two", "vpol", "Deny"), ("soft", "soft", "Warn"))),
        validating_policy("faulty", "!('fault' in object.metadata.labels) || object.spec.missing")]
    with serving(webhook_binary, tmp_path_factory.mktemp("kyverno"), documents=documents) as server:
        def run(without=(), name="web", **labels):
            kept = {key: value for key, value in GOOD.items() if key not in without}
            return server.review(admission_review(pod({**kept, **labels}, name=name)))
        yield run


def test_a_denial_is_sorted_yaml_that_is_never_folded_and_has_no_warnings(review):
    reply = review(without=GOOD)
    assert reply["status"]["message"] == (f"{BLOCKED}also:\n  zone: '{failure('zone')}'\n"
                                          f"labels:\n  owner: '{failure('owner')}'\n  team: '{failure('team')}'\n")
    assert not reply["allowed"] and "warnings" not in reply


def test_one_reply_holds_the_denials_of_rego_cel_and_a_cluster_policy(review):
    first, second, rest = review(without=["team"], deny="violate", cel="yes")["status"]["message"].split("\n", 2)
    assert sorted(line.split()[0] for line in (first, second)) == ["[cel]", "[deny]"]
    assert "[cel] CEL says no" in (first, second)
    assert rest == f"{BLOCKED[1:]}labels:\n  team: '{failure('team')}'\n"


def test_warnings(review):
    reply = review(without=["tier"], soft="yes")
    assert reply["allowed"]
    assert sorted(reply["warnings"]) == ["Policy soft failed: soft says no", f"policy mild.tier: {failure('tier')}"]


def test_an_ignored_error_is_a_warning(review):
    reply = review(name="odd")
    assert reply["allowed"] and reply["warnings"][0].startswith("policy lenient.sum: failed to check deny conditions")


def test_validating_policies(review):
    assert review(vpol="yes")["status"]["message"] == "Policy one failed: one says no; Policy two failed: two says no"
    assert review(fault="yes")["status"]["message"].startswith("Policy faulty error: error: ")


def test_an_exception_among_the_files_counts(review):
    assert review(without=["zone"], name="spared")["allowed"] and not review(without=["zone"])["allowed"]
