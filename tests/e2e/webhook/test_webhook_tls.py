"""Making, keeping and swapping certificates; TLS versions; client certificates."""
import json
import ssl
import stat
import subprocess
import time

import pytest

from support.certificates import install_pair, make_pair, served_name
from support.puppet import ordering, outcome_table, serving, write_policies
from support.webhook import Webhook, read_response, request_head, wait_until

EXPIRY = "portcullis_certificate_expiry_timestamp_seconds"
DAY = 86400


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def is_served(webhook, context):
    body = json.dumps(ordering("nothing")).encode()
    try:
        with webhook.connect(context) as connection:
            connection.sendall(request_head(len(body)) + body)
            return read_response(connection)["allowed"]
    except OSError:
        return False


def test_certificates_are_made_once_with_private_keys(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path) as webhook:
        assert webhook.review(ordering("nothing"))["allowed"]
        assert webhook.metric(EXPIRY) - time.time() == pytest.approx(365 * DAY, abs=DAY)
    made = contents(webhook.certificates)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in webhook.certificates.iterdir()}
    assert modes == {"ca.crt": 0o644, "ca.key": 0o600, "tls.crt": 0o644, "tls.key": 0o600}
    with serving(webhook_binary, tmp_path):
        assert contents(webhook.certificates) == made


def test_our_leaf_is_replaced_when_it_lacks_a_name_or_nears_its_end(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path) as webhook:
        authority = webhook.authority.read_bytes()
    make_pair(webhook.certificates / "tls", "nearly-over", webhook.certificates / "ca", days=29)
    with serving(webhook_binary, tmp_path) as webhook:
        assert served_name(webhook.connect()) == "portcullis-webhook"
    with serving(webhook_binary, tmp_path, "--cert-name=policy.example.com") as webhook, webhook.connect() as peer:
        assert ("DNS", "policy.example.com") in peer.getpeercert()["subjectAltName"]
    assert webhook.authority.read_bytes() == authority


def test_a_supplied_certificate_is_never_overwritten(webhook_binary, tmp_path):
    folder = tmp_path / "certs"
    make_pair(folder / "tls", "supplied", make_pair(folder / "ca", "their-ca", days=900), days=1, rsa=True)
    supplied = contents(folder)
    with serving(webhook_binary, tmp_path, "--cert-name=policy.example.com") as webhook:
        assert served_name(webhook.connect()) == "supplied"
    assert contents(folder) == supplied


@pytest.mark.parametrize("files, words", [
    ({"tls.crt": "one.crt"}, "tls.key"), ({"tls.key": "one.key"}, "tls.crt"), ({"ca.crt": "one.crt"}, "ca.key"),
    ({"tls.crt": "one.crt", "tls.key": "two.key"}, "does not match"),
    ({"tls.crt": "one.key", "tls.key": "one.key"}, "not a PEM certificate")])
def test_unusable_files_stop_the_start_and_are_left_alone(webhook_binary, tmp_path, files, words):
    make_pair(tmp_path / "one", "one")
    make_pair(tmp_path / "two", "two")
    folder = tmp_path / "certs"
    folder.mkdir()
    for name, source in files.items():
        (folder / name).write_bytes((tmp_path / source).read_bytes())
    supplied = contents(folder)
    webhook = Webhook(webhook_binary, tmp_path, "--policies", write_policies(tmp_path / "all.json", outcome_table()))
    assert webhook.process.wait(60) == 2
    assert words in webhook.logs(level="error")[0]["msg"]
    assert contents(folder) == supplied


@pytest.mark.parametrize("algorithm",
                         ["rsa:2048", "rsa-pss", "ed25519", "ed448", "ec -pkeyopt ec_paramgen_curve:P-384"])
def test_only_a_certificates_own_unencrypted_key_is_taken(webhook_binary, tmp_path, algorithm):
    def openssl(words):
        subprocess.run(["openssl", *words.split()], cwd=tmp_path, check=True, capture_output=True)

    def start(key):
        (tmp_path / "own.key").write_bytes((tmp_path / key).read_bytes())
        install_pair(tmp_path / "own", tmp_path / "certs")
        return Webhook(webhook_binary, tmp_path, "--policies", policies, "--disable-cert-rotation")

    policies = write_policies(tmp_path / "all.json", outcome_table())
    for name in ("other", "own"):
        openssl(f"req -x509 -nodes -newkey {algorithm} -days 40000 -subj /CN=x -keyout {name}.pem -out {name}.crt")
    openssl("pkey -in own.pem -aes128 -passout pass:secret -out encrypted.pem")
    make_pair(tmp_path / "p256", "p256")
    for key in ("other.pem", "encrypted.pem", "p256.key", "own.crt"):
        webhook = start(key)
        try:
            assert "does not match" in wait_until(lambda: webhook.logs(level="error"), key)[0]["msg"]
            assert webhook.process.wait(60) == 2
        finally:
            webhook.kill()
    with start("own.pem") as webhook:
        assert webhook.wait_until_ready().metric(EXPIRY) - time.time() == pytest.approx(40000 * DAY, abs=DAY)


def test_a_swap_keeps_connections_and_a_bad_one_changes_nothing(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path, "--reload-interval=20ms") as webhook:
        assert webhook.review(ordering("nothing"))["allowed"]
        install_pair(make_pair(tmp_path / "next", "next", webhook.certificates / "ca"), webhook.certificates)
        wait_until(lambda: served_name(webhook.connect()) == "next")
        wait_until(lambda: webhook.metric(EXPIRY) < time.time() + 3 * DAY)
        assert webhook.review(ordering("nothing"))["allowed"]

        (webhook.certificates / "tls.crt").write_text("garbage")
        wait_until(lambda: webhook.metric("portcullis_last_reload_successful", source="certificates") == 0)
        assert served_name(webhook.connect()) == "next"


def test_without_rotation_it_waits_for_a_certificate(webhook_binary, tmp_path):
    policies = write_policies(tmp_path / "all.json", outcome_table())
    with Webhook(webhook_binary, tmp_path, "--policies", policies, "--disable-cert-rotation",
                 "--reload-interval=20ms") as webhook:
        wait_until(lambda: webhook.get("/readyz") == (503, "there is no certificate yet\n"))
        webhook.authority = make_pair(tmp_path / "late", "late").with_suffix(".crt")
        assert not is_served(webhook, None) and not webhook.certificates.exists()
        install_pair(tmp_path / "late", webhook.certificates)
        assert is_served(webhook.wait_until_ready(), None)


@pytest.mark.parametrize("arguments, takes_older", [((), False), (("--tls-min-version=1.2",), True)])
def test_least_version(webhook_binary, tmp_path, arguments, takes_older):
    with serving(webhook_binary, tmp_path, *arguments) as webhook:
        older = webhook.tls()
        older.maximum_version = ssl.TLSVersion.TLSv1_2
        assert is_served(webhook, older) == takes_older
        with webhook.connect() as connection:
            assert connection.version() == "TLSv1.3"


def test_client_certificates(webhook_binary, tmp_path):
    trusted = make_pair(tmp_path / "certs" / "clients", "clients")
    stranger = make_pair(tmp_path / "stranger", "clients")
    cases = [(trusted, "kube-apiserver", "clientAuth", True), (trusted, "kube-apiserver-2", "clientAuth", False),
             (trusted, "kube-apiserver", "serverAuth", False), (stranger, "kube-apiserver", "clientAuth", False)]
    with serving(webhook_binary, tmp_path, "--client-ca-name=clients.crt", "--tls-min-version=1.2") as webhook:
        for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
            context = webhook.tls()
            context.maximum_version = version
            assert not is_served(webhook, context)
            for issuer, name, purpose, served in cases:
                client = make_pair(tmp_path / "client", name, issuer, purpose)
                context.load_cert_chain(client.with_suffix(".crt"), client.with_suffix(".key"))
                assert is_served(webhook, context) == served, (version, issuer, name, purpose)
        assert webhook.metric("portcullis_connections_dropped_total", reason="certificate") >= 6
