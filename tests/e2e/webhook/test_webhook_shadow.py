"""--shadow: the replies that it gives, and that it counts just what enforcing does."""
import itertools

import pytest

from support.documents import admission_review, thing
from support.mutators import FAILS_CLOSED, assign, label, patched
from support.puppet import constraint, ordering, outcome_table, pod, serving, template

NEEDS_TEAM = 'package team\n\nviolation[{"msg": "no team"}] { not input.review.object.metadata.labels.team }\n'
ORDERS = [ordering(order, name) for order, name in itertools.product(
    ("pass", "violate", "conflict"), ("deny", "deny-ignore", "warn", "dryrun"))]
IGNORED = thing("v1", "Namespace", "sly", None, {"admission.gatekeeper.sh/ignore": "yes"})


def is_bare(response, request):
    return response == {"uid": request["request"]["uid"], "allowed": True, "status": {"code": 200}}


def test_it_admits_everything_and_counts_what_enforcing_denies(webhook_binary, tmp_path):
    calls = [*((request, path) for request in ORDERS for path in ("/v1/admit", "/v1/admit/ignore")),
             (admission_review(IGNORED), "/v1/admitlabel"), (admission_review(template(rego="package")), "/v1/admit"),
             (admission_review(pod(annotations={"filler": "x" * 5000})), "/v1/admit")]
    with serving(webhook_binary, tmp_path, "--max-request-size=4Ki") as enforcing:
        denials = [response["status"] for response in itertools.starmap(enforcing.review, calls)
                   if not response["allowed"]]
        assert enforcing.metric("portcullis_shadow") == enforcing.metric("portcullis_shadow_denials_total") == 0
    assert sorted({denial["code"] for denial in denials}) == [403, 413, 422, 500]

    with serving(webhook_binary, tmp_path, "--max-request-size=4Ki", "--shadow", "--log-denies") as shadow:
        assert all(is_bare(shadow.review(request, path), request) for request, path in calls)
        assert shadow.metric("portcullis_shadow") == 1
        assert shadow.metric("portcullis_shadow_denials_total") == len(denials)
        assert shadow.metric("gatekeeper_validation_request_count_total", admission_status="deny") == 0
    assert [(line["code"], line["denial"]) for line in shadow.logs(msg="would have denied")] == [
        (denial["code"], denial["message"]) for denial in denials]
    assert {line["msg"] for line in shadow.logs(event_type="violation")} == {
        "would have denied admission: ordered to violate"}


def test_the_rules_see_what_the_mutators_would_have_made(webhook_binary, tmp_path):
    policies = [template("Team", NEEDS_TEAM), constraint("team", kind="Team"),
                label("team", match={"namespaces": ["shop"]})]
    mended, unmended = admission_review(pod()), admission_review(pod(namespace="lab"))
    with serving(webhook_binary, tmp_path / "enforcing", documents=policies) as enforcing:
        after = admission_review(patched(pod(), enforcing.review(mended, "/v1/mutate")))
        assert [enforcing.review(request)["allowed"] for request in (mended, after, unmended)] == [False, True, False]

    with serving(webhook_binary, tmp_path / "shadow", "--shadow", documents=policies) as shadow:
        for request, path in itertools.product((mended, unmended), ("/v1/mutate", "/v1/admit")):
            assert is_bare(shadow.review(request, path), request)
        assert shadow.metric("portcullis_shadow_mutations_total") == 1
    assert [line["resource_namespace"] for line in shadow.logs(msg="would have denied")] == ["lab"]
    assert [line["iteration_0"] for line in shadow.logs(msg="would have mutated")] == ["AssignMetadata//team:0"]


def test_a_mutation_that_fails_is_admitted_too(webhook_binary, tmp_path):
    failing = assign("deep", "spec.containers.name", "x", annotations=FAILS_CLOSED)
    large = admission_review(pod(annotations={"filler": "x" * 5000}))
    with serving(webhook_binary, tmp_path, "--shadow", "--max-request-size=4Ki",
                 documents=[*outcome_table(), failing]) as shadow:
        for request in (admission_review(pod()), large):
            assert is_bare(shadow.review(request, "/v1/mutate"), request)
        assert shadow.metric("portcullis_shadow_denials_total") == 1


@pytest.mark.parametrize("option", ["--exclude-namespace=lab", "--object-selector={}", "--mutation-timeout=3s"])
def test_options_for_the_registration_are_refused_with_files(webhook_binary, tmp_path, option):
    with pytest.raises(BaseException, match="the registration is yours to write"):
        with serving(webhook_binary, tmp_path, option):
            pass
