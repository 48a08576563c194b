"""Bad, huge, slow and runaway requests each get their stated treatment, while good ones go on being served."""
import json
import os
import re
import socket
from contextlib import ExitStack

import pytest

from support.documents import admission_review, nested
from support.puppet import ordering, pod, serving, template
from support.webhook import LANES, read_response, request_head, wait_until

MIB = 1 << 20
GOOD = json.dumps(admission_review(pod(), uid="known-uid")).encode()


@pytest.fixture(scope="module")
def webhook(webhook_binary, tmp_path_factory):
    with serving(webhook_binary, tmp_path_factory.mktemp("limits"), "--constraint-memory=32Mi") as server:
        yield server


def assert_serving(server):
    assert server.review(ordering("nothing"))["allowed"]
    assert server.review(ordering("violate"))["status"]["code"] == 403


def padded(size, order="violate"):
    """A review of exactly `size` bytes, padded as an API server writes `<`."""
    body = json.dumps(admission_review(pod({"deny": order, "pad": "PAD"}), uid="known-uid")).encode()
    escapes, rest = divmod(size - len(body) + len("PAD"), len(rb"\u003c"))
    return body.replace(b"PAD", rb"\u003c" * escapes + b"x" * rest)


def altered(**request):
    return json.dumps(admission_review(pod(), uid="known-uid", **request)).encode()


MALFORMED = {
    "empty": (b"", None),
    "not JSON": (b"allowed: true", None),
    "binary": (bytes(range(256)), None),
    "an array": (b"[]", None),
    "no request": (b'{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}', None),
    "a numeric uid": (GOOD.replace(b'"known-uid"', b"7"), None),
    "truncated": (GOOD[:-40], "known-uid"),
    "trailing text": (GOOD + b"{}", "known-uid"),
    "a bad byte outside a string": (GOOD[:-1] + b"\xff}", "known-uid"),
    "a fault in a part that no policy reads": (GOOD.replace(b'"containers": [', b'"containers": [,'), "known-uid"),
    "an unknown version": (GOOD.replace(b"admission.k8s.io/v1", b"admission.k8s.io/v2"), "known-uid"),
    "a string for the object": (altered(object="Pod"), "known-uid"),
    "a string for the kind": (altered(kind="Pod"), "known-uid"),
    "a number for the operation": (altered(operation=1), "known-uid"),
    "a list for the user": (altered(userInfo=[]), "known-uid"),
    "nested beyond any API server": (nested(100000, admission_review(pod(managedFields="NESTED"), uid="known-uid")),
                                     "known-uid"),
}


@pytest.mark.parametrize("lane", LANES + ("/v1/admitlabel",))
@pytest.mark.parametrize("case", MALFORMED)
def test_what_cannot_be_decoded_is_denied(webhook, lane, case):
    body, uid = MALFORMED[case]
    status, reply = webhook.post(body, lane)
    review = json.loads(reply)
    response = review["response"]
    assert (status, review["kind"], response["allowed"], response["status"]["code"]) == (
        200, "AdmissionReview", False, 400)
    assert review["apiVersion"].startswith("admission.k8s.io/") and response["status"]["message"]
    assert response.get("uid") == uid
    assert_serving(webhook)


def test_another_content_type_is_denied(webhook):
    response = json.loads(webhook.post(GOOD, headers={"Content-Type": "text/plain"})[1])["response"]
    assert (response["uid"], response["allowed"], response["status"]["code"]) == ("known-uid", False, 400)


def test_other_routes_and_methods(webhook):
    assert webhook.post(GOOD, "/v1/other")[0] == 404
    assert webhook.post(None, method="GET")[0] == 405


def test_bad_bytes_in_a_string_become_replacement_characters(webhook):
    body = json.dumps(admission_review(pod({"deny": "violate"}, annotations={"message": "a?b\0c\"\n"}))).encode()
    assert webhook.review(body.replace(b"?", b"\xff"))["status"]["message"] == '[deny] a\ufffdb\0c"\n'


@pytest.mark.parametrize("lane", LANES)
def test_the_deepest_object_is_reviewed(webhook, lane):
    skipped = admission_review(pod({"deny": "violate"}, managedFields="NESTED"))
    assert webhook.review(nested(10000, skipped), lane)["status"]["code"] == 403
    read = admission_review(pod({"deny": "violate"}, annotations={"message": "NESTED"}))
    assert "`msg` must be a string" in webhook.review(nested(10000, read), lane)["auditAnnotations"]["errors"]


def test_the_largest_body_is_reviewed_and_a_byte_more_is_denied(webhook):
    assert webhook.review(padded(40 * MIB), LANES[1])["status"]["code"] == 403
    response = webhook.review(padded(40 * MIB + 1, "nothing"), LANES[1])
    assert (response["uid"], response["allowed"], response["status"]["code"]) == ("known-uid", False, 413)
    assert response["status"]["message"] == "request entity is too large; limit is 41943040 bytes"
    assert_serving(webhook)


def test_an_absurd_length_is_refused_before_the_body(webhook):
    with webhook.connect() as connection:
        connection.sendall(request_head(1 << 40))
        assert read_response(connection)["status"]["code"] == 413


def test_chunked_bodies_have_the_same_limit(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path, "--max-request-size=200000") as server:
        for size, code in ((200000, 403), (200001, 413), (1000000, 413)):
            body = padded(size)
            response = server.review(body[start:start + 30000] for start in range(0, size, 30000))
            assert (response["uid"], response["status"]["code"]) == ("known-uid", code)


def test_large_requests_share_a_pool_that_small_ones_do_not_need(webhook_binary, tmp_path):
    large = GOOD.replace(b"web:1.0", b"x" * 3 * MIB)
    with serving(webhook_binary, tmp_path, "--max-request-size=4Mi", "--max-inflight-memory=5Mi") as server:
        with server.connect() as holder:
            holder.sendall(request_head(len(large)) + large[:-1])
            wait_until(lambda: server.metric("portcullis_inflight_memory_bytes") == len(large) - 1)
            response = server.review(large, LANES[1])
            assert (response["uid"], response["allowed"], response["status"]["code"]) == ("known-uid", False, 429)
            assert_serving(server)
        wait_until(lambda: server.metric("portcullis_inflight_memory_bytes") == 0)
        assert server.review(large)["allowed"]
        assert server.metric("portcullis_requests_refused_total", reason="no_memory") == 1


def test_decoding_and_rules_draw_on_the_pool_too(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path, "--max-request-size=4Mi", "--max-inflight-memory=5Mi",
                 "--constraint-memory=1000Gi") as server:
        assert server.review(padded(3 * MIB, "nothing"), LANES[1])["status"]["code"] == 429
        response = server.review(admission_review(pod({"deny": "hog", "warn": "violate"})))
        assert "memory budget" in response["status"]["message"] and response["warnings"]
        assert server.metric("portcullis_inflight_memory_bytes") == 0


def test_checking_a_template_has_a_budget(webhook_binary, tmp_path):
    rules = "".join(f'violation[{{"msg": "{n}"}}] {{ input.review.name == "{n}" }}\n' for n in range(5000))
    with serving(webhook_binary, tmp_path, "--max-request-size=2Mi", "--max-inflight-memory=2Mi") as server:
        for timeout, cause in (("30s", "memory"), ("1ns", "time")):
            status = server.review(admission_review(template(rego=f"package long\n{rules}")),
                                   f"/v1/admit/ignore?timeout={timeout}")["status"]
            assert status["code"] == 422 and f"{cause} budget" in status["message"]
        assert server.review(admission_review(template()))["allowed"]


def test_long_lists_say_how_much_was_left_out(webhook):
    response = webhook.review(admission_review(pod({"deny": "flood", "warn": "flood"})))
    for lines, total, limit in ((response["status"]["message"].split("\n"), 5000, 70000),
                                (response["warnings"], 5000, 4096),
                                (response["auditAnnotations"]["violations"].split("\n"), 10000, 18000)):
        left_out = int(re.fullmatch(r"\.\.\. and (\d+) more, left out for length", lines[-1])[1])
        assert len(lines) - 1 + left_out == total
        assert limit / 2 < sum(map(len, lines)) <= limit


def test_a_huge_message_is_cut_between_characters(webhook):
    subject = pod({"deny": "violate", "warn": "violate"}, annotations={"message": "€" * 100000})
    response = webhook.review(admission_review(subject))
    assert re.fullmatch(r"\[deny\] €{1000,1400}\.\.\.", response["status"]["message"])
    assert re.fullmatch(r"\[warn\] €{80,85}\.\.\.", response["warnings"][0])


def test_warnings_hold_no_control_characters(webhook):
    subject = pod({"warn": "violate"}, annotations={"message": "one\r\ntwo\x1b\x85three"})
    assert webhook.review(admission_review(subject))["warnings"] == ["[warn] one  two  three"]


@pytest.mark.parametrize("order, cause", [("spin", "time"), ("hog", "memory")])
def test_a_runaway_rule_puts_only_its_own_constraint_in_error(webhook, order, cause):
    timeout = "1s" if order == "spin" else "30s"
    response = webhook.review(admission_review(pod({"deny": order, "warn": "violate"})), f"/v1/admit?timeout={timeout}")
    assert response["status"]["code"] == 500
    assert re.fullmatch(rf"\[deny\] could not be evaluated: .*{cause} budget.*", response["status"]["message"])
    assert response["warnings"] == ["[warn] ordered to violate"]


def test_stuck_requests_hold_up_no_others(webhook_binary, tmp_path):
    body = json.dumps(ordering("spin")).encode()
    with serving(webhook_binary, tmp_path, "--constraint-timeout=1h") as server, ExitStack() as stack:
        stuck = [stack.enter_context(server.connect()) for _ in range(4)]
        for connection in stuck:
            connection.sendall(request_head(len(body), "/v1/admit?timeout=30s") + body)
        wait_until(lambda: server.metric("process_cpu_seconds_total") > 0.3)
        for _ in range(10):
            assert_serving(server)
        assert server.metric("portcullis_constraint_errored_total") == 0
        server.kill()


def test_500_waiting_connections_give_way_to_good_ones(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path, "--max-connections=100", "--read-timeout=1h") as server, \
            ExitStack() as stack:
        for number in range(500):
            waiting = stack.enter_context(socket.create_connection(("127.0.0.1", server.port())))
            if number % 2:
                waiting.sendall(b"\x16\x03\x01\x02\x00\x01")  # The start of a handshake.
            if number % 50 == 49:
                server.disconnect()
                assert_serving(server)
        assert server.metric("portcullis_connections_dropped_total", listener="admission", reason="limit") >= 400
        wait_until(lambda: 0 < server.metric("portcullis_connections", listener="admission") <= 100)


def test_connections_reuse_threads(webhook):
    """GnuTLS never frees what it keeps for a thread."""
    seen = set(os.listdir(f"/proc/{webhook.process.pid}/task"))
    before = len(seen)
    for _ in range(40):
        webhook.disconnect()
        assert_serving(webhook)
        seen |= set(os.listdir(f"/proc/{webhook.process.pid}/task"))
    assert len(seen) - before < 20


def test_trickling_does_not_extend_a_deadline(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path, "--read-timeout=700ms", "--idle-timeout=700ms") as server, \
            ExitStack() as stack:
        silent = stack.enter_context(socket.create_connection(("127.0.0.1", server.port())))
        in_headers, in_body, idle = (stack.enter_context(server.connect()) for _ in range(3))
        in_headers.sendall(b"POST /v1/admit HTTP/1.1\r\nX-Padding: ")
        in_body.sendall(request_head(MIB))
        idle.sendall(request_head(len(GOOD)) + GOOD)
        assert read_response(idle)["allowed"]

        def is_cut_off(connection):
            try:
                connection.sendall(b" ")
                return False
            except OSError:
                return True

        wait_until(lambda: all([is_cut_off(in_headers), is_cut_off(in_body)]))
        assert silent.recv(1) == b"" and socket.socket.recv(idle, 1) == b""  # Below TLS, which gets no goodbye.
        assert server.metric("portcullis_connections_dropped_total", listener="admission", reason="slow") == 3
        assert_serving(server)
