"""The webhook and a Provider on loopback: see docs/reference/external-data.md."""
import json
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.certificates import make_pair
from support.documents import admission_review
from support.mutators import asking, patched
from support.providers import SEES_OUTAGES, Provider, asking_constraint, asking_template, pod_with, scan
from support.puppet import serving, write_policies
from support.webhook import Webhook, read_response, request_head, wait_until

NO_CACHE = "--external-data-provider-response-cache-ttl=0"


def policies(*providers):
    """A Pod's namespace chooses who asks."""
    pin = asking("pin", "scanner")
    pin["spec"]["match"] = {"namespaces": ["shop"]}
    return [asking_template(), asking_template("Watchful", SEES_OUTAGES), pin, *providers,
            asking_constraint(namespaces=["shop"]),
            asking_constraint("watchful", kind="Watchful", namespaces=["watched"]),
            asking_constraint("lenient", annotations={"portcullis/failure-policy": "Ignore"}, namespaces=["lenient"]),
            asking_constraint("advisory", action="warn", namespaces=["advised"])]


@pytest.fixture
def provider(tmp_path):
    with Provider(tmp_path) as started:
        yield started


def ask(webhook, *images, path="/v1/admit", namespace="shop"):
    return webhook.review(admission_review(pod_with(*images, namespace=namespace)), path)


def send(webhook, path, subject):
    """On a connection of its own."""
    body = json.dumps(admission_review(subject)).encode()
    with webhook.connect() as connection:
        connection.sendall(request_head(len(body), path) + body)
        return read_response(connection)


def test_keys_are_batched_and_cached_on_one_connection(webhook_binary, tmp_path, provider):
    documents = [*policies(provider.resource()), asking_constraint("again", namespaces=["shop"])]
    with serving(webhook_binary, tmp_path, documents=documents) as webhook:
        assert ask(webhook, "a", "b", "a")["allowed"]
        for _ in range(2):
            assert "[images] bad: is unsigned" in ask(webhook, "a", "c", "bad")["status"]["message"]
        subject = pod_with("a", "d")
        assert patched(subject, webhook.review(admission_review(subject), "/v1/mutate")) == pod_with("a@pinned",
                                                                                                     "d@pinned")
        assert provider.calls == [["a", "b"], ["c", "bad"], ["bad"], ["d"]] and provider.connections == 1
        assert ask(webhook, *(f"many-{number}" for number in range(250)))["allowed"]
        assert sorted(map(len, provider.calls[4:])) == [50, 100, 100]
        assert webhook.metric("portcullis_provider_calls_total", name="scanner", status="success") == 7
        assert webhook.metric("gatekeeper_providers", status="active") == 1


def test_with_no_cache_the_verdict_follows_each_answer(webhook_binary, tmp_path, provider):
    with serving(webhook_binary, tmp_path, NO_CACHE, documents=policies(provider.resource())) as webhook:
        assert ask(webhook, "a")["allowed"]
        provider.answer = lambda keys: {"items": [{"key": "a", "error": "is revoked"}]}
        assert not ask(webhook, "a")["allowed"]
        provider.answer = scan
        assert ask(webhook, "a")["allowed"] and len(provider.calls) == 3


def test_a_cached_answer_expires_and_belongs_to_its_url(webhook_binary, tmp_path, provider):
    with serving(webhook_binary, tmp_path / "brief", "--external-data-provider-response-cache-ttl=200ms",
                 documents=policies(provider.resource())) as webhook:
        wait_until(lambda: ask(webhook, "a")["allowed"] and len(provider.calls) > 1, "a second call")
    with serving(webhook_binary, tmp_path, documents=policies(provider.resource())) as webhook:
        ask(webhook, "b")
        write_policies(tmp_path / "policies" / "all.json", policies(provider.resource(url=provider.url + "/v2")))
        wait_until(lambda: ask(webhook, "b")["allowed"] and provider.keys().count("b") == 2, "a call to the new URL")


GOOD_BODY = json.dumps({"response": scan(["a"])}).encode()

# What the Provider answers, the `status_code` that Rego gets, and words of the cause.
BAD_ANSWERS = {
    "oversized": (GOOD_BODY + b" " * (8 << 20), 500, "larger than 8 MiB"),
    "not JSON": (b"<html>", 500, "it is not JSON"),
    "empty": (b"", 500, "it is not JSON"),
    "nested without end": (b"[" * 100000, 500, "it is not JSON"),
    "no response": (b"{}", 500, "no `response`"),
    "items of another type": ({"items": {"a": "b"}}, 500, "wrong type"),
    "an error of another type": ({"items": [{"key": "a", "error": True}]}, 500, "no string"),
    "another key": ({"items": [{"key": "docker.io/a", "error": "is unsigned"}]}, 500, "was not asked"),
    "cut short": ((200, {"Content-Length": "999", "Connection": "close"}, GOOD_BODY), 500, "failed to send"),
    "a system error": ({"systemError": "the database is down"}, 200, "the database is down"),
    "an HTTP error": ((503, {}, GOOD_BODY), 503, "HTTP status 503"),
    "a redirect": ((307, {"Location": "/elsewhere"}, b""), 500, "no redirect is followed"),
}


def check_outage(webhook, status, words, query=""):
    denial = ask(webhook, "a", path="/v1/admit" + query)
    assert (denial["allowed"], denial["status"]["code"]) == (False, 500) and words in denial["status"]["message"]
    denial = ask(webhook, "a", path="/v1/mutate" + query)
    assert (denial["allowed"], denial["status"]["code"]) == (False, 500) and words in denial["status"]["message"]
    denial = ask(webhook, "a", path="/v1/admit" + query, namespace="watched")
    assert denial["status"]["code"] == 403 and f"outage {status}: " in denial["status"]["message"]
    for namespace in ("lenient", "advised"):
        admission = ask(webhook, "a", path="/v1/admit" + query, namespace=namespace)
        assert admission["allowed"] and words in admission["warnings"][0]


@pytest.mark.parametrize("name", BAD_ANSWERS)
def test_a_bad_answer_is_an_outage_and_is_not_cached(webhook_binary, tmp_path, provider, name):
    reply, status, words = BAD_ANSWERS[name]
    provider.answer = lambda keys: reply
    with serving(webhook_binary, tmp_path, documents=policies(provider.resource())) as webhook:
        check_outage(webhook, status, words)
        assert (len(provider.calls), webhook.metric("portcullis_provider_up", name="scanner")) == (5, 0)
        provider.answer = scan
        assert ask(webhook, "a")["allowed"] and webhook.metric("portcullis_provider_up") == 1
    assert [line["level"] for line in webhook.logs(logger="providers")] == ["error", "info"]


def test_a_dead_or_unknown_provider(webhook_binary, tmp_path, provider):
    provider.close()
    with serving(webhook_binary, tmp_path / "dead", documents=policies(provider.resource())) as webhook:
        check_outage(webhook, 500, "failed to send external data request")
    with serving(webhook_binary, tmp_path / "unknown", documents=policies()) as webhook:
        check_outage(webhook, 400, "key is not found in provider cache")


def test_only_the_providers_own_authority_and_name_and_tls_1_3_will_do(webhook_binary, tmp_path, provider):
    trusted_by_the_system = {"SSL_CERT_FILE": f"{provider.authority}.crt",
                             "CURL_CA_BUNDLE": f"{provider.authority}.crt"}
    with Provider(tmp_path / "old", newest_tls=ssl.TLSVersion.TLSv1_2) as old, \
            Provider(tmp_path / "misnamed", host="elsewhere.example") as misnamed:
        for number, resource in enumerate((provider.resource(caBundle=old.resource()["spec"]["caBundle"]),
                                           misnamed.resource(), old.resource())):
            path = write_policies(tmp_path / f"{number}.json", policies(resource))
            with Webhook(webhook_binary, tmp_path / str(number), "--policies", path,
                         env=trusted_by_the_system) as webhook:
                check_outage(webhook.wait_until_ready(), 500, "SSL")
        assert provider.calls == misnamed.calls == old.calls == []


def test_no_proxy_is_used(webhook_binary, tmp_path, provider):
    with Provider(tmp_path, "proxy") as proxy, \
            Webhook(webhook_binary, tmp_path, "--policies",
                    write_policies(tmp_path / "p.json", policies(provider.resource())),
                    env={"HTTPS_PROXY": proxy.url, "https_proxy": proxy.url, "NO_PROXY": "",
                         "no_proxy": ""}) as webhook:
        assert ask(webhook.wait_until_ready(), "a")["allowed"] and proxy.connections == 0


@pytest.mark.parametrize("timeout, query", [(1, ""), (3600, "?timeout=1s")], ids=["its own", "the request's"])
def test_a_slow_provider_is_given_up_at_a_deadline(webhook_binary, tmp_path, provider, timeout, query):
    """The cause shows that the policy had time left to hear of it."""
    provider.answer = provider.stall
    with serving(webhook_binary, tmp_path, documents=policies(provider.resource(timeout=timeout))) as webhook:
        check_outage(webhook, 500, "did not answer in time", query)


def test_a_slow_provider_delays_no_other_request(webhook_binary, tmp_path, provider):
    """More requests wait for it than there are cores, and they are answered only after the others have been."""
    provider.answer = provider.stall
    with Provider(tmp_path, "quick") as quick, ThreadPoolExecutor(32) as pool:
        documents = [*policies(provider.resource(), quick.resource()),
                     asking_constraint("quick", "quick", namespaces=["other"])]
        with serving(webhook_binary, tmp_path, documents=documents) as webhook:
            waiting = [pool.submit(send, webhook, f"{path}?timeout=30s", pod_with(f"image-{number}"))
                       for number, path in enumerate(["/v1/admit", "/v1/mutate"] * 16)]
            wait_until(lambda: len(provider.calls) == len(waiting), "all the calls")
            assert ask(webhook, "a", namespace="unrelated")["allowed"]
            assert "[quick] bad: is unsigned" in ask(webhook, "bad", namespace="other")["status"]["message"]
            assert not any(each.done() for each in waiting)
            provider.released.set()
            assert all(each.result()["allowed"] for each in waiting)


def test_a_slow_provider_of_a_warning_does_not_cost_a_denial_its_answer(webhook_binary, tmp_path, provider):
    with Provider(tmp_path, "slow") as slow:
        slow.answer = slow.stall
        documents = [*policies(provider.resource(), slow.resource()),
                     asking_constraint("a-hint", "slow", action="warn")]
        with serving(webhook_binary, tmp_path, documents=documents) as webhook:
            response = ask(webhook, "a", path="/v1/admit?timeout=2s")
            assert response["allowed"] and "did not answer in time" in response["warnings"][0]


def test_a_mutator_needs_an_idempotent_answer_for_each_key(webhook_binary, tmp_path, provider):
    with serving(webhook_binary, tmp_path, NO_CACHE, documents=policies(provider.resource())) as webhook:
        for reply, words in (({**scan(["a"]), "idempotent": False}, "idempotent: true"),
                             ({"idempotent": True}, "leaves out the key")):
            provider.answer = lambda keys: reply
            assert words in ask(webhook, "a", path="/v1/mutate")["status"]["message"]


def test_the_serving_certificate_is_offered_even_if_it_was_made_only_for_serving(webhook_binary, tmp_path, provider):
    """A release made such a one."""
    with serving(webhook_binary, tmp_path, documents=policies()):
        pass
    folder = tmp_path / "certs"
    make_pair(folder / "tls", "localhost", folder / "ca", days=365)
    before = (folder / "tls.crt").read_text()
    with Provider(tmp_path, client_authority=(folder / "ca.crt").read_text()) as strict, \
            serving(webhook_binary, tmp_path, documents=policies()) as webhook:
        assert (folder / "tls.crt").read_text() == before
        write_policies(tmp_path / "policies" / "all.json", policies(strict.resource()))
        wait_until(lambda: ask(webhook, "a")["allowed"], "a certificate for clients")


@pytest.mark.parametrize("flag, document, words", [
    ("--enable-external-data=false", asking_template(), "external_data: it has been disabled"),
    ("--enable-external-data=false", asking("pin", "scanner"), "external data is turned off"),
    ("--disable-opa-builtin={http.send,sprintf}", asking_template(), "sprintf: it has been disabled"),
    ("--disable-opa-builtin=sprintff", asking_template(), 'no builtin "sprintff"')])
def test_what_is_turned_off_does_not_load(webhook_binary, tmp_path, flag, document, words):
    webhook = Webhook(webhook_binary, tmp_path, "--policies", write_policies(tmp_path / "p.json", [document]), flag)
    assert webhook.process.wait(60) == 2 and words in webhook.log_text().replace("\\", "")
