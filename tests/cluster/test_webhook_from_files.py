"""A real API server calls the webhook, which serves from files and is registered here by hand."""
import base64
from contextlib import contextmanager

import pytest

from support.documents import nested
from support.puppet import pod, serving
from support.webhook import LANES, wait_until

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
PODS = "/api/v1/namespaces/default/pods?dryRun=All"
POLICIES = dict(zip(("Fail", "Ignore"), LANES))


def lane_pod(policy, orders, **metadata):
    """Its label `lane` chooses the webhook that the API server calls."""
    return pod({"lane": policy, **orders}, namespace="default", **metadata)


@contextmanager
def registered(cluster, webhook):
    bundle = base64.b64encode(webhook.authority.read_bytes()).decode()
    cluster.must("POST", CONFIGURATIONS, {"metadata": {"name": "from-files"}, "webhooks": [{
        "name": f"{policy.lower()}.example.com", "failurePolicy": policy, "sideEffects": "None",
        "admissionReviewVersions": ["v1"], "timeoutSeconds": 10, "objectSelector": {"matchLabels": {"lane": policy}},
        "clientConfig": {"url": webhook.url(path), "caBundle": bundle},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"],
                   "resources": ["pods", "namespaces"]}]} for policy, path in POLICIES.items()]})
    try:
        wait_until(lambda: "ordered to violate" in cluster.request(
            "POST", PODS, lane_pod("Fail", {"deny": "violate"})).message, "the registration")
        yield
    finally:
        cluster.must("DELETE", f"{CONFIGURATIONS}/from-files")


@pytest.fixture(scope="class")
def webhook(cluster, webhook_binary, tmp_path_factory):
    with serving(webhook_binary, tmp_path_factory.mktemp("from-files")) as server, registered(cluster, server):
        yield server


@pytest.mark.usefixtures("webhook")
class TestWhileItRuns:
    @pytest.mark.parametrize("action, status, stderr", [
        ("deny", 1, 'admission webhook "fail.example.com" denied the request: [deny] ordered to violate\n'),
        ("warn", 0, "Warning: [warn] ordered to violate\n"), ("dryrun", 0, "")])
    def test_what_kubectl_shows(self, cluster, action, status, stderr):
        namespace = {"apiVersion": "v1", "kind": "Namespace",
                     "metadata": {"name": f"from-files-{action}", "labels": {"lane": "Fail", action: "violate"}}}
        done = cluster.kubectl("create", "-f", "-", input=namespace, check=False)
        assert done.returncode == status
        assert done.stderr.endswith(stderr) if status else done.stderr == stderr
        assert cluster.request("GET", f"/api/v1/namespaces/from-files-{action}").ok == (status == 0)

    def test_errors_follow_the_lane_and_reach_the_audit_log(self, cluster):
        assert cluster.request("POST", PODS, lane_pod("Fail", {"deny": "conflict"})).status == 500
        reply = cluster.request("POST", PODS, lane_pod("Ignore", {"deny": "conflict"}))
        assert reply.ok and "[deny] could not be evaluated" in reply.warnings[0]
        wait_until(lambda: any("ignore.example.com/errors" in event.get("annotations", {})
                               for event in cluster.audit_events()))

    @pytest.mark.parametrize("policy", POLICIES)
    def test_padding_does_not_skip_review(self, cluster, policy):
        subject = lane_pod(policy, {"deny": "violate"})
        subject["spec"]["containers"][0]["args"] = ["<" * 1300000]
        reply = cluster.request("POST", PODS, subject)
        assert reply.status == 403 and "[deny] ordered to violate" in reply.message

    @pytest.mark.parametrize("policy", POLICIES)
    def test_nesting_does_not_skip_review(self, cluster, policy):
        fields = [{"manager": "deep", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1",
                   "fieldsV1": "NESTED"}]
        reply = cluster.request("POST", PODS, nested(3000, lane_pod(policy, {"deny": "violate"}, managedFields=fields)))
        assert reply.status == 403 and "[deny] ordered to violate" in reply.message
        harmless = nested(3000, lane_pod(policy, {}, managedFields=fields)).decode()
        admitted = cluster.kubectl("create", "--raw", PODS, "-f", "-", input=harmless).stdout
        assert admitted.count('"f:a"') > 2900, "the API server no longer keeps the nesting, so this shows nothing"

    def test_the_api_server_passes_on_every_warning_and_the_count(self, cluster):
        reply = cluster.request("POST", PODS, lane_pod("Fail", {"warn": "flood"}))
        assert reply.ok and f"... and {5000 - len(reply.warnings) + 1} more" in reply.warnings[-1]
        reply = cluster.request("POST", PODS, lane_pod("Fail", {"warn": "violate"}, annotations={"message": "a\nb"}))
        assert reply.warnings == ['299 - "[warn] a b"']


def test_unreachable_row(cluster, webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path) as server, registered(cluster, server):
        server.kill()
        reply = cluster.request("POST", PODS, lane_pod("Fail", {"deny-fail": "violate"}))
        assert reply.status == 500 and "failed calling webhook" in reply.message
        for name in ("deny-ignore", "warn", "dryrun"):
            reply = cluster.request("POST", PODS, lane_pod("Ignore", {name: "violate"}))
            assert reply.ok and not reply.warnings
