"""engine/kube against a real API server, through kube_tool.c."""
import base64
import http.server
import json
import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest
import yaml

from installation import Relay, path_of
from support.documents import thing
from support.webhook import wait_until

WHO_AM_I = ("call", "POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews",
            '{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}')


@pytest.fixture
def tool(webhook_binary, tmp_path):
    """tool(kubeconfig, words...) starts the tool. Each ask() is a line of input, and gives a line of output."""
    @contextmanager
    def start(kubeconfig, *words, **environment):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("KUBERNETES_")}
        variables = {**inherited, "HOME": str(tmp_path), "KUBECONFIG": str(kubeconfig), **environment}
        process = subprocess.Popen([webhook_binary.parent / "tests" / "kube_tool", *words], text=True, bufsize=1,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/", env=variables)
        watchdog = threading.Timer(180, process.kill)
        watchdog.start()
        try:
            yield process
            if process.returncode is None:
                process.communicate()
            assert process.returncode in (0, 2)
        finally:
            watchdog.cancel()
            process.kill()

    return start


def ask(process):
    process.stdin.write("\n")
    return process.stdout.readline().strip()


def output_of(tool, kubeconfig, *words, **environment):
    with tool(kubeconfig, *words, **environment) as process:
        return process.communicate("\n")[0]


def user_in(line):
    assert line.startswith("201 "), line
    return json.loads(line[4:])["status"]["userInfo"]


def write_config(path, cluster=None, user=None, **top):
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump({
        "current-context": "here", "contexts": [{"name": "here", "context": {"cluster": "one", "user": "me"}}],
        "clusters": [{"name": "one", "cluster": cluster}] if cluster else [],
        "users": [{"name": "me", "user": user}] if user is not None else [], **top}))
    return path


def address_of(cluster, **more):
    return {"server": f"https://127.0.0.1:{cluster.port}/",
            "certificate-authority-data": base64.b64encode(cluster.ca_file.read_bytes()).decode(), **more}


def token_for(cluster, name):
    cluster.request("POST", "/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": name}})
    return cluster.service_account_token("default", name)


def test_a_kubeconfig_list_merges_and_its_first_entry_wins(cluster, tool, tmp_path):
    first = write_config(tmp_path / "a" / "config", user={"tokenFile": "token"})
    (tmp_path / "a" / "token").write_text(token_for(cluster, "first") + "\n")
    second = write_config(tmp_path / "b" / "config", address_of(cluster), **{
        "current-context": "other", "contexts": [{"name": "other", "context": {"cluster": "one", "user": "root"}}],
        "users": [{"name": "me", "user": {"token": "shadowed"}}, {"name": "root", "user": {"token": cluster.token}}]})
    files = f"{first}:{tmp_path / 'absent'}:{second}"
    assert user_in(output_of(tool, files, *WHO_AM_I))["username"] == "system:serviceaccount:default:first"
    assert user_in(output_of(tool, files, *WHO_AM_I, CONTEXT="other"))["username"] == "admin"


def test_a_client_certificate_and_a_server_name(cluster, tool, tmp_path):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=carol",
                    "-CA", cluster.ca_file, "-CAkey", cluster.folder / "api.key",
                    "-keyout", tmp_path / "me.key", "-out", tmp_path / "me.crt"], check=True, capture_output=True)
    user = {"client-certificate": "me.crt",
            "client-key-data": base64.b64encode((tmp_path / "me.key").read_bytes()).decode()}
    named = write_config(tmp_path / "named", address_of(cluster, **{"tls-server-name": "localhost"}), user)
    assert user_in(output_of(tool, named, *WHO_AM_I))["username"] == "carol"
    misnamed = write_config(tmp_path / "misnamed", address_of(cluster, **{"tls-server-name": "example.com"}), user)
    assert output_of(tool, misnamed, *WHO_AM_I).startswith("0 no answer from")


def test_an_unknown_authority_is_refused_unless_verification_is_off(cluster, tool, tmp_path):
    address = {"server": f"https://127.0.0.1:{cluster.port}"}
    assert "certificate" in output_of(tool, write_config(tmp_path / "a", address, {"token": cluster.token}), *WHO_AM_I)
    trusting = write_config(tmp_path / "b", {**address, "insecure-skip-tls-verify": True}, {"token": cluster.token})
    assert user_in(output_of(tool, trusting, *WHO_AM_I))["username"] == "admin"


def test_a_plugin_runs_again_only_when_its_token_is_refused_or_expires(cluster, tool, tmp_path):
    plugin = tmp_path / "plugin"
    plugin.write_text('#!/bin/sh\necho "$1 $REGION $KUBERNETES_EXEC_INFO" >>"$0.log"\ncat "$0.$(wc -l <"$0.log")"\n')
    plugin.chmod(0o755)
    version = "client.authentication.k8s.io/v1"
    answers = [{"token": "revoked"},
               {"token": token_for(cluster, "brief"), "expirationTimestamp": "2001-01-01T00:00:00Z"},
               {"token": cluster.token, "expirationTimestamp": "2999-01-01T00:00:00Z"}]
    for number, status in enumerate(answers, 1):
        (tmp_path / f"plugin.{number}").write_text(json.dumps(
            {"apiVersion": version, "kind": "ExecCredential", "status": status}))
    config = write_config(tmp_path / "config", address_of(cluster), {"exec": {
        "apiVersion": version, "command": "./plugin", "args": ["get-token"], "provideClusterInfo": True,
        "env": [{"name": "REGION", "value": "north"}]}})
    with tool(config, *WHO_AM_I, REGION="overridden") as process:
        assert [user_in(ask(process))["username"] for _ in range(3)] == [
            "system:serviceaccount:default:brief", "admin", "admin"]
    runs = (tmp_path / "plugin.log").read_text().splitlines()
    argument, region, request = runs[0].split(" ", 2)
    assert (len(runs), argument, region) == (3, "get-token", "north")
    assert json.loads(request)["spec"]["cluster"]["server"] == f"https://127.0.0.1:{cluster.port}"


@pytest.mark.parametrize("user, top, complaint", [
    ({"exec": {"apiVersion": "a/v1", "command": "absent-plugin", "installHint": "Install it."}}, {},
     "the credential plugin absent-plugin could not be started: No such file or directory. Install it."),
    ({"exec": {"apiVersion": "a/v1", "command": "false"}}, {}, "the credential plugin false failed"),
    ({"exec": {"apiVersion": "a/v1", "command": "echo"}}, {}, "did not write an ExecCredential"),
    ({"exec": {"apiVersion": "a/v1", "command": "yes"}}, {}, "wrote more than 1 MiB"),
    ({"auth-provider": {"name": "oidc"}}, {}, "`auth-provider` is not supported"),
    ({"client-key-data": "!"}, {}, "client-key-data is not base64"),
    ({"tokenFile": "absent"}, {}, "absent"),
    ({"token": "a\r\nImpersonate-User: b"}, {}, "control character"),
    (None, {}, 'has no user named "me"'),
    ({}, {"current-context": "there"}, 'has no context named "there"'),
    ({}, {"current-context": ""}, "no current-context"),
])
def test_a_bad_kubeconfig_gets_a_clear_error(cluster, tool, tmp_path, user, top, complaint):
    assert complaint in output_of(tool, write_config(tmp_path / "config", address_of(cluster), user, **top), *WHO_AM_I)


def test_with_no_configuration_it_says_so(tool):
    assert "there is no kubeconfig, and this is not a Pod" in output_of(tool, "", "discover")


def test_impersonation(cluster, tool):
    user = user_in(output_of(tool, cluster.kubeconfig, *WHO_AM_I, "dave", "ops", "dev"))
    assert (user["username"], user["groups"]) == ("dave", ["ops", "dev", "system:authenticated"])
    assert "needs a user's name" in output_of(tool, cluster.kubeconfig, *WHO_AM_I, "")


def test_warnings_and_server_side_apply(cluster, tool):
    document = thing("v1", "ConfigMap", "applied", data={"a": "theirs", "b": "theirs"})
    created = output_of(tool, cluster.kubeconfig, "call", "POST", "/api/v1/namespaces/default/configmaps",
                        json.dumps({**document, "dat": 1})).splitlines()
    assert created[0] == 'warning unknown field "dat"' and created[1].startswith("201 ")
    applied = output_of(tool, cluster.kubeconfig, "apply", path_of(document),
                        json.dumps({**document, "data": {"a": "ours"}}))
    assert json.loads(applied[4:])["data"] == {"a": "ours", "b": "theirs"}
    cluster.must("DELETE", path_of(document))


def test_an_apply_carries_what_yaml_would_refuse_or_fold(cluster, tool):
    text = "\x7f \x80 \x85 \x9f \u2028 \ufeff \uffff \xe9 \U0001f600"
    document = thing("v1", "ConfigMap", "odd", data={"text": text})
    assert output_of(tool, cluster.kubeconfig, "apply", path_of(document),
                     json.dumps(document, ensure_ascii=False)).startswith("201 ")
    assert cluster.get(path_of(document))["data"] == document["data"]
    cluster.must("DELETE", path_of(document))


def test_a_socks_proxy_resolves_the_servers_name(tool, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(60)
        config = write_config(tmp_path / "config", {
            "server": "https://api.corp.test:6443", "proxy-url": f"socks5://127.0.0.1:{proxy.getsockname()[1]}"}, {})
        with tool(config, *WHO_AM_I) as process:
            process.stdin.write("\n")
            with proxy.accept()[0] as client:
                client.recv(100)
                client.sendall(b"\x05\x00")
                assert b"api.corp.test" in client.recv(100)


def test_discovery_survives_a_broken_aggregated_api(cluster, tool):
    broken = thing("apiregistration.k8s.io/v1", "APIService", "v1.broken.example.com", None, spec={
        "group": "broken.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
        "service": {"namespace": "default", "name": "absent"}})
    cluster.apply(broken)
    try:
        def discover():
            lines = set(output_of(tool, cluster.kubeconfig, "discover").splitlines())
            return "gap broken.example.com/v1" in lines and lines

        found = wait_until(discover, "the gap")
    finally:
        cluster.must("DELETE", path_of(broken))
    assert {"v1 pods Pod 7 namespaced preferred", "authentication.k8s.io/v1 tokenreviews TokenReview 4 preferred",
            "autoscaling/v2 horizontalpodautoscalers HorizontalPodAutoscaler 7 namespaced preferred",
            "autoscaling/v1 horizontalpodautoscalers HorizontalPodAutoscaler 7 namespaced"} <= found


def test_a_quiet_watch_is_not_woken_each_second(cluster, tool):
    # Each wake-up visits every watch, so one a second for each would cost the square of their number.
    assert int(output_of(tool, cluster.kubeconfig, "wakes", "kube-node-lease")) <= 2


def test_a_list_and_a_watch_outlast_the_history_that_they_started_in(cluster, tool, tmp_path):
    def put(name, value="old"):
        cluster.request("DELETE", f"/api/v1/namespaces/paged/configmaps/{name}")
        cluster.must("POST", "/api/v1/namespaces/paged/configmaps",
                     {"metadata": {"name": name}, "data": {"kept": value, "dropped": "x"}})

    def events(count):
        return sorted(watcher.stdout.readline().strip() for _ in range(count))

    cluster.create_namespace("paged")
    for name in "abcde":
        put(name)
    link = Relay([cluster.port])
    relayed = write_config(tmp_path / "config", address_of(cluster, server=f"https://127.0.0.1:{link.port}"),
                           {"token": cluster.token})
    with tool(cluster.kubeconfig, "list", "paged") as lister, tool(relayed, "watch", "paged") as watcher:
        items = json.loads(ask(lister))
        assert events(5) == [f"added {name} old" for name in "abcde"]
        cluster.must("PATCH", "/api/v1/namespaces/paged/configmaps/a", {"data": {"kept": "patched"}})
        assert events(1) == ["changed a patched"]

        link.ports = []
        cluster.must("DELETE", "/api/v1/namespaces/paged/configmaps/b")
        put("c", "new")
        cluster.compact()
        cluster.bounce()
        link.ports = [cluster.port]
        assert events(2) == ["changed c new", "removed b"]
        items += json.loads(ask(lister)) + json.loads(ask(lister))
        assert ask(lister) == "complete, inconsistent"
        put("end")
        assert events(1) == ["added end old"]
    link.close()
    assert [(item["kind"], item["metadata"]["name"], item["data"]) for item in items] == [
        ("ConfigMap", name, {"kept": "new" if name == "c" else "old"}) for name in "abcde"]


@pytest.mark.parametrize("method, status, refusals, attempts", [
    ("POST", 429, 1, 2), ("GET", 503, 1, 2), ("POST", 503, 1, 1), ("GET", 403, 1, 1), ("GET", 429, 99, 11)])
def test_what_is_tried_again_and_when(tool, tmp_path, method, status, refusals, attempts):
    """An API server cannot be made to answer so on demand."""
    arrivals = []

    class Busy(http.server.BaseHTTPRequestHandler):
        def answer(self):
            arrivals.append((time.monotonic(), self.headers["Authorization"]))
            self.send_response(status if len(arrivals) <= refusals else 200)
            self.send_header("Retry-After", "1")
            self.end_headers()

        do_GET = do_POST = answer

    with http.server.HTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        config = write_config(tmp_path / "config", {"server": f"http://127.0.0.1:{server.server_port}"},
                              {"token": "secret"})
        answer = output_of(tool, config, "call", method, "/", "")
        server.shutdown()
    assert int(answer.split()[0]) == (200 if attempts > refusals else status)
    assert [token for _, token in arrivals] == [None] * attempts  # Nothing secret travels in the clear.
    assert arrivals[-1][0] - arrivals[0][0] >= (attempts - 1) * 0.99


def test_a_server_without_aggregated_discovery_is_refused(tool, tmp_path):
    class Old(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"kind": "APIVersions", "versions": ["v1"]}')

    with http.server.HTTPServer(("127.0.0.1", 0), Old) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        config = write_config(tmp_path / "config", {"server": f"http://127.0.0.1:{server.server_port}"}, {})
        answer = output_of(tool, config, "discover")
        server.shutdown()
    assert answer.startswith("error ") and answer.endswith("Kubernetes 1.28 or later is needed\n")
