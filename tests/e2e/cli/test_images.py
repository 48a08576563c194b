"""--image: what is pulled, from a real registry and from a mock, and who gets which credentials."""
import gzip
import json
import os
import shutil
import subprocess
import tarfile
import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from support.documents import (admission_review, constraint, deployment, expansion, pod, stream, sync_set,
                               template)
from support.registries import (AUTH, INDEX, PASSWORD, TITLE, USER, Blob, digest_of, entry, layer, mock_registry,
                                oras_file, oras_folder, real_registry)

POLICY = stream(template(), constraint())
FILE = oras_file("policy.yaml", POLICY)
DENIAL = 'v1/Pod shop/web: ["owned"] Message: "needs an \\"owner\\" <label>"\n'
BROKEN = "{not: [yaml"

needs_registry = pytest.mark.skipif(not shutil.which("docker-registry"), reason="needs docker-registry")


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    with real_registry(tmp_path_factory.mktemp("open"), with_password=False) as registry:
        yield registry


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    with real_registry(tmp_path_factory.mktemp("locked"), with_password=True) as registry:
        registry.push(FILE)
        yield registry


@pytest.fixture
def mock():
    with mock_registry() as registry:
        yield registry


@pytest.fixture(autouse=True)
def home(mock, tmp_path, monkeypatch):
    """Docker's configuration is the test's own, and every remote host is the mock."""
    for name in ("DOCKER_CONFIG", "NO_PROXY", "no_proxy", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"http://{mock.host}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


@pytest.fixture
def review(portcullis):
    return lambda image, *options, **run: portcullis("test", "-i", image, *options, stdin=stream(pod()), **run)


@pytest.fixture
def configure(write):
    return lambda **settings: write(".docker/config.json", json.dumps(settings))


def assert_denied(done):
    assert (done.returncode, done.stdout) == (1, DENIAL), done.stderr


def assert_refused(done, message):
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert message in done.stderr
    assert PASSWORD not in done.stderr and AUTH not in done.stderr


# A real registry.

@needs_registry
@pytest.mark.parametrize("layers", [
    [oras_file("template.yaml", template()), oras_file("deep/owned.JSON", json.dumps(constraint())),
     oras_file("README.md", BROKEN), oras_file("empty.yaml", "")],
    [oras_folder("templates", ("rule.yaml", template())), oras_folder("./more", ("a/b.yml", stream(constraint())))],
    [layer(("bin/sh", BROKEN)), layer(), layer(("/policies/règle.yaml", POLICY))],
    [layer(("./" + "long/" * 60 + "policy.yaml", POLICY), compressed=False)],
], ids=["files", "folders", "container", "plain tar"])
def test_each_shape_of_image_by_tag_and_by_digest(real, review, layers):
    digest = real.push(*layers)["digest"]
    done = review(real.name())
    assert_denied(done)
    assert f"oci://{real.name()}: note: pulled {digest}\n" in done.stderr
    assert_denied(review(real.name(digest)))
    assert_denied(review(f"{real.name('absent')}@{digest}"))


@needs_registry
def test_of_an_index_the_first_platform_is_read(real, review):
    images = [real.push(layer(("a.yaml", text)), tag="part") for text in (BROKEN, POLICY, BROKEN)]
    platforms = [("unknown", "unknown"), ("linux", "arm64"), ("linux", "amd64")]
    real.push_manifest("v1", INDEX, manifests=[{**image, "platform": {"os": system, "architecture": architecture}}
                                               for image, (system, architecture) in zip(images, platforms)])
    done = review(real.name())
    assert_denied(done)
    assert "of 2 platforms the first is read, linux/arm64" in done.stderr
    real.push_manifest("v1", INDEX, manifests=images[1:2])
    assert_denied(review(real.name()))
    real.push_manifest("v1", INDEX, manifests=images[1:])
    assert_refused(review(real.name()), "the index lists 2 images")


@needs_registry
def test_an_unknown_tag(real, review):
    assert_refused(review(real.name("absent")), f"HTTP 404 from {real.host}: manifest unknown")


@needs_registry
@pytest.mark.parametrize("key, login", [("{}", {"auth": AUTH}), ("https://{}/v1/", {"auth": AUTH}),
                                        ("{}", {"username": USER, "password": PASSWORD})])
def test_a_password(locked, review, configure, key, login):
    configure(auths={key.format(locked.host): login})
    assert_denied(review(locked.name()))


@needs_registry
def test_a_missing_or_wrong_password(locked, review, configure, write, tmp_path):
    assert_refused(review(locked.name()), f"has no credentials for {locked.host}")
    configure(auths={"127.0.0.1": {"auth": AUTH}})
    assert_refused(review(locked.name()), f"has no credentials for {locked.host}")
    configure(auths={locked.host: {"username": USER, "password": PASSWORD + "!"}})
    assert_refused(review(locked.name()), ".docker/config.json do not give access to team/policies")
    write("other/config.json", json.dumps({"auths": {locked.host: {"auth": AUTH}}}))
    assert_denied(review(locked.name(), env={"DOCKER_CONFIG": str(tmp_path / "other")}))


@needs_registry
def test_credential_helpers(locked, review, configure, write):
    answer = json.dumps({"Username": USER, "Secret": PASSWORD})
    for name, script in {"good": f"[ \"$1 $(cat)\" = 'get {locked.host}' ] && echo '{answer}'",
                         "empty": "echo credentials not found in native keychain; exit 1",
                         "shut": "echo the keyring is locked; exit 1", "late": f"echo '{answer}'; exit 1",
                         "odd": "echo hello"}.items():
        write(f"bin/docker-credential-{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    for settings in [{"credsStore": "good", "auths": {locked.host: {}}},
                     {"credsStore": "shut", "credHelpers": {locked.host: "good"}},
                     {"credsStore": "empty", "auths": {locked.host: {"auth": AUTH}}}]:
        configure(**settings)
        assert_denied(review(locked.name()))
    for name, message in [("empty", "has no credentials"), ("shut", 'failed: "the keyring is locked"'),
                          ("late", "docker-credential-late failed\n"), ("odd", "did not answer with credentials"),
                          ("absent", "docker-credential-absent could not be started"),
                          ("../good", "is no credential helper's name")]:
        configure(credsStore=name)
        assert_refused(review(locked.name()), message)


# The commands.

@pytest.mark.parametrize("command, code, shown", [
    (["test", "pod.yaml"], 1, "needs an"), (["explain", "pod.yaml"], 1, "policy.yaml:"),
    (["audit", "pod.yaml"], 1, "owned"), (["expand", "deployment.yaml"], 0, "kind: Pod"),
    (["bench", "--reviews", "review.json", "-n", "1", "-o", "json"], 0, "us_per_review"),
    (["sync", "test", "-f"], 0, "1 template with 0 requirements"),
])
def test_each_command_takes_images(mock, portcullis, write, tmp_path, command, code, shown):
    mock.push(FILE)
    mock.push(oras_file("more.yaml", stream(expansion(), sync_set("pods", "", "v1", "Pod"))), tag="more")
    write("pod.yaml", stream(pod()))
    write("deployment.yaml", stream(deployment()))
    write("review.json", json.dumps(admission_review(pod())))
    done = portcullis(*command, "-i", mock.name(), "--image", mock.name("more"), "-i", mock.name(), cwd=tmp_path)
    assert done.returncode == code and shown in done.stdout + done.stderr, done.stderr
    assert len(mock.requests) == 4


def test_audit_reads_an_image_when_no_file_is_named(mock, portcullis):
    mock.push(FILE, oras_file("pod.yaml", stream(pod())))
    done = portcullis("audit", "-i", mock.name(), "-o", "json", env={"KUBECONFIG": "absent"})
    assert done.returncode == 1 and f"oci://{mock.name()}/pod.yaml" in done.stdout


def test_an_image_is_a_path_too(mock, portcullis):
    mock.push(FILE)
    image = f"oci://{mock.name()}"
    assert portcullis("lint", image).returncode == 0
    done = portcullis("plan", "--from", image, "--to", image, "-f", "-", stdin=stream(pod()))
    assert done.returncode == 0, done.stderr


def test_files_are_named_and_passed_over_as_in_a_folder(mock, review):
    mock.push(oras_folder("p", ("a.yaml", POLICY), ("b.yaml", "\n\nkind: Pod\n"), (".git/c.yaml", BROKEN),
                          ("kustomization.yaml", "resources: []")))
    assert_refused(review(mock.name()), f"\noci://{mock.name()}/p/b.yaml:3")
    done = review(mock.name(), "--ignore", "p/b.yaml")
    assert_denied(done)
    assert "passed over 2 files and 1 folder" in done.stderr


def test_a_comment_for_lint_counts_inside_an_image(mock, review):
    dead = stream(template('violation[{"msg": "m"}] { input.review.objet }\n'), constraint())
    mock.push(oras_file("a.yaml", dead))
    assert_refused(review(mock.name()), "unknown-input")
    mock.push(oras_file("a.yaml", "# portcullis:ignore-file unknown-input\n" + dead))
    assert review(mock.name()).returncode == 0


@pytest.mark.parametrize("layers", [
    [], [oras_file("policies.tar.gz", "")], [layer(("bin/sh", ""))], [oras_file("a.yaml", "# later\n")],
    [oras_file("pod.yaml", stream(pod()))], [layer((".hidden/a.yaml", POLICY))],
    [Blob(b"{}", {"mediaType": "application/vnd.oci.empty.v1+json"})],
])
def test_an_image_with_no_policy_files_is_an_error(mock, review, layers):
    mock.push(*layers)
    assert_refused(review(mock.name(), "--starter"), "the image has no policy files")


def test_libarchive_is_loaded_only_for_an_archive(mock, review, webhook_binary):
    for blob, is_loaded in [(FILE, False), (layer(("a.yaml", POLICY)), True)]:
        mock.push(blob)
        assert ("libarchive" in review(mock.name(), env={"LD_DEBUG": "files"}).stderr) == is_loaded
    assert b"libarchive.so" not in webhook_binary.read_bytes()


# Layers.

def symlink(name, target):
    return entry(name, tarfile.SYMTYPE, target)


@pytest.mark.parametrize("layers", [
    [layer(("a.yaml", BROKEN)), layer(("a.yaml", POLICY))],
    [layer(("a.yaml", BROKEN), ("old/b.yaml", BROKEN)), layer((".wh.a.yaml", ""), (".wh.old", ""), ("c.yml", POLICY))],
    [layer(("p/a.yaml", BROKEN), ("p/q/b.yaml", BROKEN)), layer(("p/q/c.yaml", POLICY), ("p/.wh..wh..opq", ""))],
    [layer(("p/..1/a.yaml", POLICY), symlink("p/..data", "..1"), symlink("p/a.yaml", "..data/a.yaml"))],
    [layer((".store/a.yaml", POLICY), symlink("p/q", "/.store"), symlink("p/up", ".."))],
    [layer((".store/a.yaml", POLICY), entry("a.yaml", tarfile.LNKTYPE, ".store/a.yaml"))],
    [layer(entry("usr/etc", tarfile.DIRTYPE), symlink("etc", "usr/etc")), layer(("etc/a.yaml", POLICY))],
], ids=["replaced", "whiteout", "opaque", "ConfigMap", "linked folder", "hard link", "through a link"])
def test_layers_add_up_as_in_a_container(mock, review, layers):
    mock.push(*layers)
    assert_denied(review(mock.name()))


@pytest.mark.skipif(not shutil.which("zstd"), reason="needs zstd")
def test_a_layer_in_zstd(mock, review):
    archive = layer(("a.yaml", POLICY), compressed=False).content
    mock.push(Blob(subprocess.run(["zstd"], input=archive, capture_output=True, check=True).stdout, {}))
    assert_denied(review(mock.name()))


def test_no_path_leaves_the_image(mock, review, write, tmp_path):
    outside, temporary = write("outside/secret.yaml", "secret: [hunter2"), write("temporary/.keep", "").parent
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*") if path.is_file()}
    for blob, code, message in [
        (oras_file("../outside/new.yaml", POLICY), 2, "has .. in its path"),
        (layer(("a/../../outside/new.yaml", POLICY)), 2, "has .. in its path"),
        (oras_file(str(outside), POLICY), 1, "pulled"),
        (layer((str(outside), POLICY)), 1, "pulled"),
        (layer(symlink("a.yaml", str(outside))), 2, "a.yaml: cannot read it: it is a link that leads to nothing"),
        (layer(symlink("a.yaml", "../outside/secret.yaml")), 2, "leads to nothing"),
        (layer(symlink("a", str(outside.parent))), 1, "/a: warning: cannot read it"),
        (layer(symlink("a", str(outside.parent)), ("a/new.yaml", POLICY)), 2, "is no folder of the image"),
        (layer(entry("a.yaml", tarfile.LNKTYPE, str(outside))), 2, "is a hard link to no file of the image"),
    ]:
        mock.push(FILE, blob)
        done = review(mock.name(), "-d", temporary)
        assert done.returncode == code and message in done.stderr and "hunter2" not in done.stderr, done.stderr
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*") if path.is_file()} == before


def claiming(name, size):
    """An archive that ends after the header of a file of that size."""
    return Blob(gzip.compress(entry(name, size=size).tobuf()), {})


@pytest.mark.parametrize("blob, message", [
    (layer(symlink("a.yaml", "b.yaml"), symlink("b.yaml", "a.yaml")), "leads to nothing"),
    (layer(("a.txt", POLICY), symlink("a.yaml", "a.txt")), "links to one with another extension"),
    (layer(entry("a.yaml", tarfile.FIFOTYPE)), "it is no regular file"),
    (layer(("a/" * 2100 + "b.yaml", "")), "more than 4,096 bytes"),
    (layer(*((f"{i}/" + "a/" * 2000 + "b", "") for i in range(260))), "more than 500,000 files and folders"),
    (layer(("\x1b[2J.yaml", BROKEN)), "/\\u001b[2J.yaml:2:1: invalid YAML"),
    (oras_file("policy.yaml", template()), 'layer 2: "policy.yaml" is in the image twice'),
    (Blob(POLICY.encode(), {}), "layer 2: cannot unpack it as a tar archive"),
    (Blob(gzip.compress(layer(("a.yaml", POLICY)).content), {}), "compressed more than once"),
    (claiming("a.yaml", 5000), "cannot unpack it"), (claiming("a.txt", 5000), "cannot unpack it"),
    (claiming("a.yaml", 256 << 20), "more than 256 MiB of YAML and JSON"),
    (claiming("zeros", 1 << 40), "unpacks to more than 2 GiB"),
    (Blob(b"", {"size": 256 << 20, "annotations": {TITLE: "a.yaml"}}), "more than 256 MiB of YAML and JSON"),
    (Blob(b"", {"size": 1 << 30}), "larger than 1 GiB"),
    (Blob(b"", {"size": -1}), "no number of bytes"), (Blob(b"", {"size": "1"}), "no number of bytes"),
    (Blob(b"abc", {"size": 2}), "sent more than 2 bytes"), (Blob(b"abc", {"size": 4}), "sent 3 bytes, not 4"),
    (Blob(b"abc", {"digest": digest_of(b"abd")}), f"not {digest_of(b'abd')}"),
    (Blob(b"abc", {"digest": "sha256:../../other"}), "is no sha256 or sha512 digest"),
], ids=lambda value: value[:40] if isinstance(value, str) else "")
def test_a_bad_layer_is_refused(mock, review, blob, message):
    mock.push(FILE, blob)
    done = review(mock.name())
    assert_refused(done, message)
    assert "\x1b" not in done.stderr


def test_a_digest_in_sha512(mock, review):
    mock.push(Blob(FILE.content, {**FILE.fields, "digest": digest_of(FILE.content, "sha512")}))
    assert_denied(review(mock.name()))


def test_a_manifest_is_checked(mock, review):
    image = mock.push(FILE)
    mock.push_manifest("index", INDEX, manifests=[image])
    for name in ("v1", image["digest"]):
        status, headers, content = mock.stored[f"/v2/team/policies/manifests/{name}"]
        stated = headers if name == "v1" else {}
        mock.stored[f"/v2/team/policies/manifests/{name}"] = status, stated, content + b" "
    for version in ("v1", image["digest"], "index"):
        assert_refused(review(mock.name(version)), f"not {image['digest']}")
    for content, message in [(b"<html>", "neither an image's manifest nor an index"),
                             (b" " * (5 << 20), "sent more than 4194304 bytes")]:
        mock.store("manifests", "v1", content, "text/html")
        assert_refused(review(mock.name()), message)
    for _ in range(5):
        image = mock.push_manifest("v1", INDEX, manifests=[image])
    assert_refused(review(mock.name()), "nested too deeply")


def test_even_a_killed_run_leaves_nothing_in_the_temporary_folder(mock, portcullis_binary, review, tmp_path):
    mock.push(FILE)
    assert_refused(review(mock.name(), "--tempdir", tmp_path / "absent"), "(see --tempdir): No such file")
    downloading, finished = threading.Event(), threading.Event()

    def stall(request):
        if "/blobs/" in request.path:
            downloading.set()
            finished.wait(60)

    mock.intercept = stall
    with subprocess.Popen([portcullis_binary, "test", "-i", mock.name(), "-d", tmp_path]) as process:
        assert downloading.wait(60)
        opened = [os.readlink(each.path) for each in os.scandir(f"/proc/{process.pid}/fd")]
        process.kill()
    finished.set()
    assert any(path.startswith(f"{tmp_path}/portcullis-") for path in opened)
    assert list(tmp_path.iterdir()) == []


# Tokens, TLS and redirects.

REMOTE = "registry.example/team/policies:v1"


@pytest.fixture
def remote(mock, tmp_path, monkeypatch, configure):
    """The mock as registry.example and its neighbours, with a certificate that is trusted and a login."""
    certificate, key = tmp_path / "tls.crt", tmp_path / "tls.key"
    subprocess.run(["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                    "-subj", "/CN=mock", "-keyout", key, "-out", certificate, "-addext",
                    "subjectAltName=DNS:registry.example,DNS:tokens.example,DNS:storage.example"],
                   check=True, capture_output=True)
    mock.tls.load_cert_chain(certificate, key)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    configure(auths={"registry.example": {"auth": AUTH}})
    mock.push(FILE)
    return mock


def demand_tokens(mock, realm="https://tokens.example/token", field="token", blobs_at=None):
    """Each token is good for one request. Blobs may be redirected to the origin `blobs_at`."""
    valid = {"Bearer stored"}

    def intercept(request):
        if request.path.startswith("/token"):
            valid.add(f"Bearer t{len(mock.requests)}")
            return 200, {}, json.dumps({field: f"t{len(mock.requests)}"}).encode()
        if request.path.startswith("/storage"):
            return mock.stored[request.path.removeprefix("/storage").removesuffix("?signed")]
        if request.authorization not in valid:
            return 401, {"WWW-Authenticate": f'Basic realm="a, b", bearer scope="repository:x:pull,push", '
                                             f'Realm="{realm}",service="the \\"mock\\"&co"'}, b""
        valid.discard(request.authorization if request.authorization != "Bearer stored" else "")
        if blobs_at and "/blobs/" in request.path:
            return 307, {"Location": f"{blobs_at}/storage{request.path}?signed"}, b""

    mock.intercept = intercept


ASKED = {"service": ['the "mock"&co'], "scope": ["repository:team/policies:pull"]}


@pytest.mark.parametrize("login, authorization, field", [({}, None, "token"),
                                                         ({"auth": AUTH}, f"Basic {AUTH}", "access_token")])
def test_a_token_is_fetched_and_renewed(remote, review, configure, login, authorization, field):
    configure(auths={"registry.example": login})
    demand_tokens(remote, field=field)
    assert_denied(review(REMOTE))
    assert [(each.authorization, parse_qs(urlsplit(each.path).query)) for each in remote.requests
            if each.origin == "https://tokens.example"] == [(authorization, ASKED)] * 2
    assert not any("Basic" in (each.authorization or "") for each in remote.requests if "/v2/" in each.path)


@pytest.mark.parametrize("settings", [{"auths": {"registry.example": {"auth": AUTH, "identitytoken": "a+b&c"}}},
                                      {"credsStore": "tokens"}])
def test_an_identity_token_is_exchanged(remote, review, configure, write, settings):
    write("bin/docker-credential-tokens",
          """#!/bin/sh\necho '{"Username": "<token>", "Secret": "a+b&c"}'""").chmod(0o755)
    configure(**settings)
    demand_tokens(remote, field="access_token")
    assert_denied(review(REMOTE))
    assert (remote.requests[1].path, remote.requests[1].authorization) == ("/token", None)
    assert parse_qs(remote.requests[1].body) == {**ASKED, "grant_type": ["refresh_token"],
                                                 "client_id": ["portcullis"], "refresh_token": ["a+b&c"]}


def test_a_registry_token_is_sent_as_it_is(remote, review, configure):
    configure(auths={"registry.example": {"registrytoken": "stored"}})
    demand_tokens(remote)
    assert_denied(review(REMOTE))
    assert [each.authorization for each in remote.requests] == [None, "Bearer stored", "Bearer stored"]


@pytest.mark.parametrize("reply, message", [
    ((401, {}, b""), "cannot get a token: HTTP 401 from tokens.example:443; the credentials from"),
    ((200, {}, b"<html>"), "gave no token"), ((200, {}, b'{"token": "a\\r\\nHost: b"}'), "a control character"),
    ((200, {}, b'{"token": "useless"}'), "HTTP 401 from registry.example:443; the credentials from"),
    ((302, {"Location": "/token"}, b""), "more than 10 redirects"),
])
def test_a_token_service_that_does_not_help(remote, review, reply, message):
    challenge = 401, {"WWW-Authenticate": 'Bearer realm="https://tokens.example/token"'}, b""
    remote.intercept = lambda request: reply if request.path.startswith("/token") else challenge
    assert_refused(review(REMOTE), message)


@pytest.mark.parametrize("origin, keeps_token", [("https://registry.example", True), ("https://storage.example", False),
                                                 ("https://registry.example:8443", False)])
def test_a_redirect_takes_the_token_to_no_other_origin(remote, review, origin, keeps_token):
    demand_tokens(remote, blobs_at=origin)
    assert_denied(review(REMOTE))
    assert (remote.requests[-1].origin, bool(remote.requests[-1].authorization)) == (origin, keeps_token)


def test_the_challenge_of_another_origin_is_not_answered(remote, review):
    remote.intercept = lambda request: (
        (307, {"Location": "https://storage.example/a?signed"}, b"") if request.origin == "https://registry.example"
        else (401, {"WWW-Authenticate": 'Bearer realm="https://storage.example/token"'}, b""))
    done = review(REMOTE)
    assert_refused(done, "HTTP 401 from storage.example:443\n")
    assert [each.authorization for each in remote.requests] == [None, None] and "signed" not in done.stderr


def test_nothing_goes_in_the_clear_unless_that_is_asked_for(remote, review):
    for image, place in [(REMOTE, {"realm": "http://tokens.example/token"}),
                         (REMOTE, {"realm": f"http://{remote.host}/token"}),
                         (REMOTE, {"blobs_at": "http://registry.example"})]:
        demand_tokens(remote, **place)
        assert_refused(review(image), "in plain HTTP, which needs --plain-http")
    assert all(each.origin.startswith("https://") for each in remote.requests)
    demand_tokens(remote, realm="http://tokens.example/token")
    assert_refused(review(remote.name()), "tokens.example in plain HTTP")
    assert_denied(review(REMOTE, "--plain-http"))
    assert remote.requests[-1].origin == "http://registry.example"


def test_a_redirect_leads_only_to_http(remote, review, write):
    demand_tokens(remote, blobs_at=f"file://{write('a', '').parent}")
    assert_refused(review(REMOTE), "no HTTP URL")


def test_the_certificate_is_checked(remote, review):
    assert_refused(review(REMOTE, env={"SSL_CERT_FILE": ""}), "SSL_CERT_FILE names other authorities")
    assert_refused(review("other.example/team/policies:v1"), "no answer from other.example:443")
    assert remote.requests == []


@pytest.mark.parametrize("text, message", [
    ('{"auths": ', "config.json:1:11: "), ("[]", "is no JSON object"),
    ('{"auths": {"registry.example": {"auth": "open:sesame"}}}', "is not USER:PASSWORD in base64"),
])
def test_a_broken_configuration_matters_only_once_it_is_needed(remote, review, write, text, message):
    write(".docker/config.json", text)
    assert_denied(review(REMOTE))
    demand_tokens(remote)
    assert_refused(review(REMOTE), message)
