"""A verdict depends only on the constraints that can deny, and on no other request."""
import json
import random
import re
from contextlib import ExitStack

import pytest

from support.documents import admission_review
from support.puppet import PUPPET_REGO, constraint, ordering, pod, serving, template
from support.secret_policies import FROM_INVENTORY, find_leaks, policies, secret
from support.webhook import LANES, read_response, request_head, wait_until

# Further orders: work and memory that are enough to be noticed, and results that are costly to keep.
REGO = PUPPET_REGO + """
numbers_to(last) = numbers.range(count(order), last)

violation[{"msg": "found after some work"}] {
  order == "work"
  n := numbers_to(500)
  n[_] + n[_] == 1000
}

violation[{"msg": "found in some memory"}] { order == "fill"; count(numbers_to(300000)) > 0 }

violation[{"msg": "unreachable"}] {
  order == "hold"
  held := numbers_to(600000)
  held[_] + held[_] + held[_] == 0
}

violation[{"msg": sprintf("%v repeats %v", [a, b])}] { order == "pairs"; n := numbers_to(300); a := n[_]; b := n[_] }

twice(x) = [x, x]
five(x) = twice(twice(twice(twice(twice(x)))))
violation[{"msg": "doubled", "details": five(five(five(five(five(five(five(five(order))))))))}] { order == "double" }

violation[{"msg": "unreachable"}] {
  order == "pattern"
  regex.match(replace(sprintf("%*v", [3000 + count(order), ""]), " ", `\\pL`), order)
}
"""
BOUNDED_ORDERS = ["nothing", "nothing", "violate", "conflict", "work", "fill", "double"]
COSTLY_ORDERS = ["spin", "hog", "hold", "flood", "pairs", "double", "pattern", "conflict"]


def verdict_of(response):
    """An error names the policy's file, which each webhook has in a folder of its own."""
    status = json.dumps(response["status"]).replace("/among/", "/alone/")
    return response["allowed"], None if response["allowed"] else status


def send(server, stack, document, path):
    connection = stack.enter_context(server.connect())
    body = json.dumps(document).encode()
    connection.sendall(request_head(len(body), path) + body)
    return connection


@pytest.mark.parametrize("seed", range(3))
def test_no_warn_or_dryrun_constraint_changes_a_verdict(webhook_binary, tmp_path, seed):
    chance = random.Random(seed)
    denying = [constraint(f"{chance.choice('amz')}-deny-{n}", policy=chance.choice(["Fail", "Ignore"]))
               for n in range(4)]
    others = [constraint(f"{chance.choice('amz')}-other-{n}", chance.choice(["warn", "dryrun"])) for n in range(30)]
    limits = ["--max-request-size=1Mi", "--max-inflight-memory=48Mi", "--constraint-memory=48Mi"]
    with serving(webhook_binary, tmp_path / "alone", *limits, documents=[template(rego=REGO), *denying]) as alone, \
            serving(webhook_binary, tmp_path / "among", *limits,
                    documents=[template(rego=REGO), *denying, *others]) as among:
        verdicts = []
        for round_number in range(4):
            choices = BOUNDED_ORDERS if round_number else ["nothing"]
            orders = {each["metadata"]["name"]: chance.choice(choices) for each in denying}
            orders.update((each["metadata"]["name"], chance.choice(COSTLY_ORDERS)) for each in others)
            request, path = admission_review(pod(orders)), chance.choice(LANES) + "?timeout=4s"
            verdicts.append(verdict_of(alone.review(request, path)))
            assert verdict_of(among.review(request, path)) == verdicts[-1], orders
        assert {allowed for allowed, _ in verdicts} == {True, False}
        assert among.metric("portcullis_inflight_memory_bytes") == 0


def test_thirty_runaways_on_trial_do_not_hide_a_denial(webhook_binary, tmp_path):
    trials = [constraint(f"a-trial-{n}", "dryrun", parameters={"label": "trial"}) for n in range(30)]
    documents = [template(rego=REGO), constraint("real", policy="Ignore"), *trials]
    with serving(webhook_binary, tmp_path, documents=documents) as server:
        response = server.review(admission_review(pod({"real": "work", "trial": "spin"})), "/v1/admit?timeout=3s")
        assert response["status"]["message"] == "[real] found after some work"
        assert response["auditAnnotations"]["errors"].count("the time budget is spent") == 30


@pytest.mark.parametrize("lane", LANES)
def test_noisy_trials_admit_and_what_is_left_out_is_counted(webhook_binary, tmp_path, lane):
    trials = [constraint(f"trial-{n}", "dryrun", parameters={"label": "trial"}) for n in range(4)]
    with serving(webhook_binary, tmp_path, "--max-inflight-memory=100Mi",
                 documents=[template(rego=REGO), *trials]) as server:
        response = server.review(ordering("pairs", "trial"), f"{lane}?timeout=30s")
        *lines, last = response["auditAnnotations"]["violations"].split("\n")
        assert response["allowed"] and "errors" not in response["auditAnnotations"]
        assert len(lines) + int(re.search(r"and (\d+) more", last)[1]) == 4 * 296 * 296


def test_details_too_large_to_keep_still_deny_on_the_ignore_lane(webhook_binary, tmp_path):
    documents = [template(rego=REGO), constraint("deny")]
    with serving(webhook_binary, tmp_path, "--log-denies", documents=documents) as server:
        assert server.review(ordering("double"), LANES[1])["status"]["message"] == "[deny] doubled"
        [line] = wait_until(lambda: server.logs(event_type="violation"))
        assert line["details"] == {"portcullis/left-out": "too large"}


@pytest.mark.parametrize("action", ["deny", "dryrun"])
def test_requests_that_hold_all_the_memory_give_it_up_to_a_smaller_one(webhook_binary, tmp_path, action):
    documents = [template(rego=REGO), constraint("cheap"), constraint("costly", action)]
    with serving(webhook_binary, tmp_path, "--max-request-size=4Mi", "--max-inflight-memory=30Mi",
                 "--constraint-timeout=1h", documents=documents) as server, ExitStack() as stack:
        for number in range(3):
            send(server, stack, ordering("hold", "costly"), "/v1/admit?timeout=30s")
            wait_until(lambda: server.metric("portcullis_inflight_memory_bytes") > (number + 1) * 9e6)
        large = admission_review(pod({"cheap": "fill"}, annotations={"padding": "x" * 2000000}))
        assert server.review(large)["status"]["message"] == "[cheap] found in some memory"
        wait_until(lambda: server.metric("portcullis_constraint_errored_total", name="costly") >= 1)
        server.kill()


def test_requests_that_hold_all_the_cores_give_way_to_a_cheaper_one(webhook_binary, tmp_path):
    documents = [template(rego=REGO), constraint("cheap"), constraint("costly")]
    with serving(webhook_binary, tmp_path, "--constraint-timeout=1h", documents=documents) as server, \
            ExitStack() as stack:
        for _ in range(20):
            send(server, stack, ordering("spin", "costly"), "/v1/admit?timeout=30s")
        cheap = send(server, stack, ordering("work", "cheap"), "/v1/admit?timeout=30s")
        assert read_response(cheap)["status"]["message"] == "[cheap] found after some work"
        assert server.metric("portcullis_constraint_errored_total") == 0
        server.kill()


def test_a_template_that_is_slow_to_compile_is_refused(webhook_binary, tmp_path):
    pattern = "a?" * 100000
    slow = template(rego=f'package slow\nviolation[{{"msg": "m"}}] {{ regex.match("{pattern}", input.review.name) }}')
    with serving(webhook_binary, tmp_path) as server:
        status = server.review(admission_review(slow), "/v1/admit/ignore?timeout=2s")["status"]
        assert status["code"] == 422 and "the time budget is spent" in status["message"]


@pytest.mark.parametrize("action", ["deny", "warn"])
def test_no_reply_or_log_holds_a_secrets_values(webhook_binary, tmp_path, action):
    documents = [*policies(enforcementAction=action), *policies(FROM_INVENTORY, "Pod", "I", enforcementAction=action),
                 secret()]
    with serving(webhook_binary, tmp_path, "--log-denies", "--log-level=DEBUG", "--enable-delete-operations",
                 documents=documents) as server:
        requests = [admission_review(secret()), admission_review(secret(), operation="UPDATE", oldObject=secret()),
                    admission_review(secret(), operation="DELETE", object=None, oldObject=secret()),
                    admission_review(pod())]
        replies = [json.dumps(server.review(request, lane)) for request in requests for lane in LANES]
        metrics = server.get("/metrics")[1]
    assert all("[hidden]" in reply for reply in replies) and "[hidden]" in server.log_text()
    assert find_leaks("\n".join([*replies, metrics, server.log_text()])) == []


def test_audit_annotations_can_be_turned_off(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path, "--audit-annotations=false") as server:
        response = server.review(admission_review(pod({"deny": "violate", "warn": "conflict"})))
        assert response["status"]["code"] == 403 and response["warnings"] and "auditAnnotations" not in response
