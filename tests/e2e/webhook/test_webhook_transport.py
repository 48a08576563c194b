"""However a client cuts up, runs together or holds back its bytes, each request gets its own whole reply."""
import json
import socket
import ssl
import time
from contextlib import suppress
from pathlib import Path

import pytest

from support.documents import admission_review
from support.puppet import ordering, pod, serving
from support.webhook import read_response, request_head, wait_until

CHUNKED_HEAD = request_head(0).replace(b"Content-Length: 0", b"Transfer-Encoding: chunked")


@pytest.fixture(scope="module")
def webhook(webhook_binary, tmp_path_factory):
    with serving(webhook_binary, tmp_path_factory.mktemp("transport"), "--read-timeout=1h") as server:
        yield server


def body_of(uid, order="nothing", padding=0):
    return json.dumps(admission_review(pod({"deny": order}, annotations={"pad": "x" * padding}), uid=uid)).encode()


def whole(body):
    return request_head(len(body)) + body


def chunked(body, size=100):
    pieces = [body[start:start + size] for start in range(0, len(body), size)]
    return CHUNKED_HEAD + b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])


def read_next(stream):
    """As read_response(), but it leaves what follows in the stream."""
    headers = dict(line.lower().partition(b":")[::2] for line in iter(stream.readline, b"\r\n"))
    return json.loads(stream.read(int(headers[b"content-length"])))["response"]


@pytest.mark.parametrize("record_size", [1, 700, 1 << 20])
@pytest.mark.parametrize("frame", [whole, chunked])
def test_requests_in_a_row_are_answered_in_order(webhook, frame, record_size):
    paddings = [0, 0, 0] if record_size == 1 else [0, 15000, 0, 17000, 70000, 0, 0]
    cases = [(f"uid-{number}" + "x" * (padding // 2), number % 2 == 0, padding)
             for number, padding in enumerate(paddings)]
    sent = b"".join(frame(body_of(uid, "nothing" if allowed else "violate", padding))
                    for uid, allowed, padding in cases)
    with webhook.connect() as connection, connection.makefile("rb") as stream:
        for start in range(0, len(sent), record_size):
            connection.sendall(sent[start:start + record_size])
        for uid, allowed, _ in cases:
            response = read_next(stream)
            assert (response["uid"], response["allowed"]) == (uid, allowed)


@pytest.mark.parametrize("order", ["nothing", "violate"])
def test_a_reply_is_one_record(webhook, order):
    with webhook.connect() as connection:
        for _ in range(3):
            connection.sendall(whole(body_of("known-uid", order)))
            head, _, body = connection.recv(1 << 16).partition(b"\r\n\r\n")  # It returns at most one record.
            assert head.startswith(b"HTTP/1.1 200 ") and json.loads(body)["response"]["uid"] == "known-uid"


def test_the_last_reply_comes_before_the_close(webhook):
    with webhook.connect() as connection:
        connection.sendall(whole(body_of("last")).replace(b"Host:", b"Connection: close\r\nHost:"))
        assert read_response(connection)["uid"] == "last" and connection.recv(1) == b""


@pytest.mark.parametrize("version", ["admission.k8s.io/v1", "admission.k8s.io/v1beta1"])
@pytest.mark.parametrize("uid", ["plain", '","allowed":false,"\\\n\0<\u2028é', "x" * 20000],
                         ids=["plain", "odd", "long"])
def test_a_plain_admission_echoes_the_version_and_the_uid(webhook, version, uid):
    reply = webhook.post({**admission_review(pod(), uid=uid), "apiVersion": version})[1]
    assert json.loads(reply) == {"kind": "AdmissionReview", "apiVersion": version,
                                 "response": {"uid": uid, "allowed": True, "status": {"code": 200}}}


def test_a_stalled_handshake_takes_no_core(webhook):
    def all_sleep():
        threads = Path(f"/proc/{webhook.process.pid}/task").iterdir()
        return all((thread / "stat").read_text().rpartition(") ")[2][0] == "S" for thread in threads)

    hello = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        webhook.tls().wrap_bio(ssl.MemoryBIO(), hello, server_hostname="127.0.0.1").do_handshake()
    with socket.create_connection(("127.0.0.1", webhook.port())) as stalled:
        stalled.sendall(hello.read())
        assert stalled.recv(1)
        wait_until(all_sleep, "every thread to sleep", timeout=20)


@pytest.mark.parametrize("uid_length", [10000, 50000], ids=["one record", "several"])
def test_a_client_that_never_reads_holds_up_no_other_and_is_cut_off(webhook_binary, tmp_path, uid_length):
    request = whole(body_of("x" * uid_length))
    with serving(webhook_binary, tmp_path, "--read-timeout=2s") as server, server.connect() as deaf:
        deaf.settimeout(0.3)
        deadline = time.monotonic() + 60
        with pytest.raises(OSError):
            while time.monotonic() < deadline:
                deaf.sendall(request)
        assert server.review(ordering("nothing"))["allowed"]
        wait_until(lambda: server.metric("portcullis_connections_dropped_total", reason="slow") == 1)
