"""Restarts, outages, rotation and handover, with a violating Pod at the door throughout."""
import base64
import http.client
import http.server
import ssl
import subprocess
import threading
from contextlib import closing, suppress

import pytest

from cluster_policies import on_pods, rule, violator, wait_for_admission, wait_for_denial, wait_for_entry
from installation import CRDS, LEASES, REGISTRATION, SECRET, Installation, Relay, path_of
from intruder import Intruder, registered_bundle, served_certificate
from support.documents import PODS, kinds, thing
from support.puppet import constraint, template
from support.webhook import wait_until


@pytest.fixture
def installed(cluster, webhook_binary, tmp_path):
    with Installation(cluster, webhook_binary, tmp_path) as installation:
        yield installation


def leader_of(installed):
    return installed.cluster.get(f"{LEASES}/portcullis-webhook")["spec"]["holderIdentity"]


def test_nothing_gets_in_across_a_restart_an_outage_and_an_expired_watch(installed):
    cluster = installed.cluster
    link = Relay([cluster.port])
    first = installed.enlist(installed.launch(link=link))
    installed.enforce(template(), on_pods("guard"), on_pods("before"))
    with Intruder(installed) as intruder:
        installed.stop(first, kill=True)
        intruder.wait_for("failed call")

        # Behind the Service before it is ready, which a real Service would not allow.
        second = installed.launch(link=link)
        installed.service.ports = [second.port()]
        intruder.wait_for("denied")

        # Cut off, it enforces from memory. The restart then leaves its watches nothing to resume from.
        link.ports = []
        wait_until(lambda: second.metric("portcullis_watches_failing"), "the watches to fail")
        cluster.must("DELETE", path_of(on_pods("before")))
        installed.create(on_pods("after"))
        cluster.compact()
        cluster.bounce()
        intruder.wait_for("denied")
        assert second.get("/readyz")[0] == 200 and "[before]" in installed.try_create(violator("before")).message

        link.ports = [cluster.port]
        wait_for_denial(installed, violator("after"), "[after]")
        wait_for_admission(installed, violator("before"))
        wait_until(lambda: not second.metric("portcullis_watches_failing"), "the watches to recover")
    assert intruder.answers["no API server"]
    installed.stop(second)
    link.close()


def test_two_replicas_share_one_authority_flip_lanes_and_hand_over(installed):
    cluster = installed.cluster
    replicas = [installed.launch("--leader-lease-duration=3s") for _ in range(2)]
    for replica in replicas:
        installed.enlist(replica)
    assert len({served_certificate(replica, registered_bundle(installed)) for replica in replicas}) == 1
    assert registered_bundle(installed).count("BEGIN CERTIFICATE") == 1
    installed.enforce(template(), on_pods("guard"))

    def flip(policy):
        cluster.must("PATCH", path_of(on_pods("guard")),
                     {"metadata": {"annotations": {"portcullis/failure-policy": policy}}})
        wait_until(lambda: ("validation.gatekeeper.sh" in installed.webhooks()) == (policy == "Fail"), "the flip")

    with Intruder(installed) as intruder:
        for policy in ["Ignore", "Fail"] * 5:
            flip(policy)
            intruder.wait_for("denied")
        assert set(intruder.answers) == {"denied"}

        installed.status(template())
        wait_until(lambda: installed.writes()[-4:] == ["leases"] * 4, "the two to come to rest", interval=0.2)

        killed = leader_of(installed)
        installed.stop(installed.replicas[killed], kill=True)
        wait_until(lambda: leader_of(installed) != killed, "the handover")
        assert [entry["id"] for entry in installed.status(on_pods("guard"))["byPod"]] == [leader_of(installed)]
        flip("Ignore")
        intruder.wait_for("denied")

    installed.stop_all()
    assert leader_of(installed) == ""


def test_a_replica_that_cannot_load_neither_leads_nor_is_ready(installed):
    cluster = installed.cluster
    binding = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/portcullis"
    subjects = cluster.get(binding)["subjects"]
    cluster.must("PATCH", binding, {"subjects": []})
    replica = installed.launch()
    wait_until(lambda: len(replica.logs(resource="constrainttemplates", level="warn")), "the refusal")
    assert replica.get("/readyz")[0] != 200 and not cluster.get(LEASES)["items"]
    cluster.must("PATCH", binding, {"subjects": subjects})
    installed.enlist(replica)


def test_a_throttled_kind_and_a_failing_readyz_do_not_keep_a_replica_unready(installed):
    cluster, throttled = installed.cluster, ["/api/v1/configmaps"]

    class Throttle(http.server.BaseHTTPRequestHandler):
        def relay(self):
            path = self.path.partition("?")[0]
            if path in (*throttled, "/readyz"):
                self.send_response(500 if path == "/readyz" else 429)
                self.end_headers()
                self.wfile.write(b"[+]poststarthook/crd-informer-synced ok\n[-]kms-providers failed\n")
                return
            onward = http.client.HTTPSConnection("127.0.0.1", cluster.port,
                                                 context=ssl.create_default_context(cafile=cluster.ca_file))
            onward.request(self.command, self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))),
                           {**self.headers, "Authorization": f"Bearer {installed.token}"})
            with suppress(OSError, http.client.HTTPException), closing(onward), onward.getresponse() as reply:
                self.send_response(reply.status)
                self.end_headers()
                while data := reply.read1():
                    self.wfile.write(data)

        do_GET = do_POST = do_PATCH = relay

    first = installed.start()
    reader = constraint("reader", kind="Reader", match={"kinds": kinds("", "ServiceAccount")})
    installed.enforce(template(), on_pods("guard"), rule("Reader", 'data.inventory.namespace.none.v1.ConfigMap[msg]'),
                      reader)
    installed.stop(first)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Throttle) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        installed.kubeconfig.write_text(installed.kubeconfig.read_text().replace(
            f"https://127.0.0.1:{cluster.port}", f"http://127.0.0.1:{server.server_port}"))
        installed.start()
        assert "[guard]" in installed.try_create(violator("guard")).message
        wait_for_entry(installed, reader, enforced=False, error="cannot be listed: HTTP 429")
        throttled.clear()
        wait_for_entry(installed, reader, enforced=True)
        installed.stop_all()
        server.shutdown()


def test_a_replica_with_no_pod_keeps_its_status_entry(installed):
    leader = installed.start()
    installed.start(has_pod=False)
    installed.create(template())
    wait_until(lambda: "webhook-2 runs without a Pod" in leader.log_text(), "the leader to learn that")
    start = len(installed.cluster.audit_events())
    installed.enforce(on_pods("guard"))
    writes = [event for event in installed.cluster.audit_events()[start:]
              if event["requestURI"].endswith("/guard/status") and event["responseStatus"]["code"] == 200]
    assert len(writes) <= 2


def test_certificates_rotate_under_load_with_no_failed_call(installed):
    lifetimes = ("--ca-lifetime=12s", "--cert-lifetime=12s", "--cert-renew-before=6s")
    replicas = [installed.start(*lifetimes) for _ in range(2)]
    installed.enforce(template(), on_pods("guard"))
    bundles, leaves = set(), set()

    def has_rotated_twice():
        bundle = registered_bundle(installed)
        bundles.add(bundle)
        leaves.update(served_certificate(replica, bundle) for replica in replicas)
        return len(bundles) > 2 and len(leaves) > 2

    with Intruder(installed) as intruder:
        wait_until(has_rotated_twice, "two rotations", interval=0.1)
        intruder.wait_for("denied")
    assert set(intruder.answers) == {"denied"}
    assert max(bundle.count("BEGIN CERTIFICATE") for bundle in bundles) == 2


def test_policies_that_do_not_load(installed):
    """They get past admission while it is down."""
    cluster = installed.cluster
    good, bad = template(), rule("Puppet", "unsafe == msg")
    closed, lenient = on_pods("guard"), constraint("lenient", policy="Ignore", match={"kinds": PODS})
    first = installed.start()
    installed.enforce(good, closed, lenient)

    ports, installed.service.ports = installed.service.ports, []
    cluster.must("PATCH", path_of(bad), {"spec": bad["spec"]})
    cluster.must("PATCH", path_of(closed), {"spec": {"enforcementAction": "Deny"}})
    installed.service.ports = ports
    [error] = installed.status(bad)["byPod"][0]["errors"]
    assert error["code"] == "ingest_error" and "last good version" in error["message"] and ":4:" in error["message"]
    wait_for_entry(installed, closed, enforced=True, error="last good version")
    assert "[guard] ordered" in installed.try_create(violator("guard")).message
    assert installed.try_create(violator("none")).ok and first.metric("portcullis_stored_policy_errors") == 2

    installed.stop(first)
    second = installed.start()
    assert installed.status(bad)["created"] is False
    wait_for_entry(installed, closed, enforced=False, error="rego_unsafe_var_error")
    assert second.metric("gatekeeper_constraints", status="error") == 2
    assert wait_for_denial(installed, violator("none"), "rego_unsafe_var_error").status == 500

    cluster.must("PATCH", path_of(closed), {"spec": {"enforcementAction": "dryrun"}})
    assert "lenient" in wait_for_admission(installed, violator("none")).warnings[0]
    cluster.must("DELETE", path_of(closed))
    cluster.must("PATCH", path_of(good), {"spec": good["spec"]})
    wait_for_denial(installed, violator("lenient"), "[lenient] ordered")
    wait_until(lambda: installed.status(good)["created"], "the template's status")


def test_expand_workloads_registers_the_workloads(installed):
    installed.start("--expand-workloads")
    installed.enforce(template(), on_pods("guard"))
    job = thing("batch/v1", "Job", spec={"template": {"metadata": {"labels": {"guard": "violate"}},
                                                      "spec": {**violator("guard")["spec"], "restartPolicy": "Never"}}})
    wait_for_denial(installed, job, '"validation.gatekeeper.sh" denied the request: [guard] [Implied by')


def test_a_crd_that_the_api_server_refuses_shows_in_the_status(installed):
    installed.start()
    refused = template("Refused")
    refused["spec"]["crd"]["spec"]["validation"]["openAPIV3Schema"]["x-kubernetes-validations"] = [{"rule": "1 +"}]
    installed.create(refused)
    errors = wait_until(lambda: installed.status(refused)["byPod"][0].get("errors"), "the error")
    assert errors[0]["code"] == "create_error" and "compilation failed" in errors[0]["message"]
    assert installed.status(refused)["created"] is False
    assert installed.cluster.request("GET", f"{CRDS}/refused.constraints.gatekeeper.sh").status == 404


def test_certificates_from_someone_else_and_a_url(installed, tmp_path):
    folder = tmp_path / "issued"
    folder.mkdir()
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-subj", "/CN=issued", "-addext", "subjectAltName=IP:127.0.0.1",
                    "-keyout", folder / "tls.key", "-out", folder / "tls.crt"], check=True, capture_output=True)
    issued = (folder / "tls.crt").read_text()
    bundle = base64.b64encode(issued.encode()).decode()
    installed.cluster.must("PATCH", REGISTRATION,
                           {"metadata": {"annotations": {"cert-manager.io/inject-ca-from": "a/b"}}})
    url = f"https://127.0.0.1:{installed.service.port}"
    replica = installed.launch("--disable-cert-rotation", f"--cert-dir={folder}", f"--webhook-url={url}",
                               "--webhook-timeout=7")

    webhooks = wait_until(installed.webhooks, "the registration").values()
    installed.cluster.must("PATCH", REGISTRATION, {"webhooks": [
        {**each, "clientConfig": {**each["clientConfig"], "caBundle": bundle}} for each in webhooks]})
    installed.enlist(replica)
    installed.enforce(template(), on_pods("guard"))
    wait_for_denial(installed, violator("guard"), '"validation.gatekeeper.sh" denied')
    closed = installed.webhooks()["validation.gatekeeper.sh"]
    assert (closed["clientConfig"], closed["timeoutSeconds"]) == ({"url": f"{url}/v1/admit", "caBundle": bundle}, 7)
    assert "data" not in installed.cluster.get(SECRET)
