"""Whatever state Portcullis is in, objects can be wound down, it can be repaired, and no policy is lost."""
import base64
import json
import os
import shutil
import subprocess

import pytest

from cluster_policies import deployment, on_pods, violator, wait_for_admission, wait_for_denial, wait_for_entry
from control_plane import Cluster, require_programs
from installation import CRDS, DEPLOY, NAMESPACE, REGISTRATION, SECRET, Installation, path_of, run_documented
from intruder import Intruder, registered_bundle, served_certificate
from support.documents import config, thing
from support.puppet import constraint, pod, template
from support.webhook import wait_until

RBAC = "rbac.authorization.k8s.io"


@pytest.fixture
def installed(cluster, webhook_binary, tmp_path):
    with Installation(cluster, webhook_binary, tmp_path) as installation:
        yield installation


@pytest.fixture(scope="module")
def helmed(tmp_path_factory):
    """A cluster in which Helm has installed the chart, and a way to run Helm there."""
    require_programs()
    cluster = Cluster(tmp_path_factory.mktemp("helmed"))

    def helm(*words):
        done = subprocess.run(["helm", "--kubeconfig", cluster.kubeconfig, "--namespace", NAMESPACE, *words],
                              env={**os.environ, "HOME": str(cluster.folder)}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    try:
        helm("install", "portcullis", DEPLOY / "chart", "--create-namespace")
        yield cluster, helm
    finally:
        cluster.stop()


def test_a_namespace_of_old_violators_is_deleted_to_the_end(fresh_cluster, webhook_binary, tmp_path):
    cluster, labels = fresh_cluster, {"guard": "violate"}
    cluster.create_namespace("old")
    web = deployment("web", labels, 3, "old")
    job = thing("batch/v1", "Job", "job", "old", labels, spec={"template": {
        "metadata": {"labels": labels}, "spec": {**pod()["spec"], "restartPolicy": "Never"}}})
    service = thing("v1", "Service", "balanced", "old", labels, spec={"type": "LoadBalancer", "ports": [{"port": 80}]})
    service["metadata"]["finalizers"] = ["service.kubernetes.io/load-balancer-cleanup"]
    orphaning = deployment("orphaning", {**labels, "app": "orphaning"}, 1, "old")

    def pods():
        return cluster.get("/api/v1/namespaces/old/pods")["items"]

    with Installation(cluster, webhook_binary, tmp_path) as installed:
        cluster.start_controllers()
        installed.create(web, job, service, orphaning)
        cluster.must("PATCH", f"{path_of(service)}/status",
                     {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}})
        wait_until(lambda: len(pods()) == 5, "the Pods")
        installed.start()
        installed.enforce(template(), constraint("guard", match={"namespaces": ["old"]}))
        assert "[guard]" in cluster.request("PATCH", path_of(web), {"spec": {"replicas": 4}}).message
        assert "[guard]" in cluster.request("PATCH", path_of(web), {"spec": {"replicas": 2, "paused": True}}).message
        assert "[guard]" in cluster.request("PATCH", path_of(web), {"spec": {"replicas": 1}}).warnings[0]
        wait_until(lambda: len(pods()) == 3, "the Deployment to shrink")
        cluster.must("DELETE", f"{path_of(orphaning)}?propagationPolicy=Orphan")
        wait_until(lambda: cluster.request("GET", path_of(orphaning)).status == 404, "its ReplicaSet to be let go")

        cluster.must("DELETE", "/api/v1/namespaces/old")
        # What a cloud's controller does.
        wait_until(lambda: "deletionTimestamp" in cluster.get(path_of(service))["metadata"], "the Service's turn")
        cluster.must("PATCH", f"{path_of(service)}/status", {"status": {"loadBalancer": {"ingress": None}}})
        cluster.must("PATCH", f"{path_of(service)}/status", {"metadata": {"finalizers": None}})
        wait_until(lambda: cluster.request("GET", "/api/v1/namespaces/old").status == 404, "the namespace to go")


def test_an_explicit_fail_holds_in_kube_system_while_a_replica_is_up(installed):
    replica = installed.start()
    installed.enforce(template(), constraint("explicit", policy="Fail"), constraint("implicit"))

    def torn(name, kind="ConfigMap", version="v1"):
        return thing(version, kind, namespace="kube-system", labels={name: "conflict"})

    assert installed.try_create(torn("explicit")).status == 500
    assert "could not be evaluated" in installed.try_create(torn("implicit")).warnings[0]
    assert installed.try_create(torn("explicit", "Lease", "coordination.k8s.io/v1")).ok
    installed.stop(replica)
    assert installed.try_create(torn("explicit")).ok


def test_a_bypass(installed, portcullis, write):
    cluster = installed.cluster

    def bypass(*words):
        return portcullis("bypass", "--kubeconfig", cluster.kubeconfig, *words)

    replica = installed.start()
    guard, elsewhere = constraint("guard"), on_pods("elsewhere", namespaces=["kube-public"])
    installed.enforce(template(), guard, elsewhere)
    role = thing(f"{RBAC}/v1", "ClusterRole", namespace=None, labels={"guard": "violate"})

    assert bypass("--namespace", "default", "--for", "1h").stdout.startswith(
        "review is bypassed in the namespace default until 20")
    wait_for_admission(installed, violator("guard"))
    wait_for_entry(installed, guard, enforced=False, error="bypassed in the namespace default")
    installed.enforce(on_pods("later", namespaces=["kube-public"]))
    wait_for_entry(installed, elsewhere, enforced=True)
    assert installed.try_create(violator("guard")).ok and replica.metric("portcullis_bypasses_open") == 1
    assert "[guard]" in installed.try_create(violator("guard", "kube-public")).message
    assert "[guard]" in installed.try_create(role).message

    assert bypass("--namespace", "default", "--for", "2s").returncode == 0
    wait_for_denial(installed, violator("guard"), "[guard]")
    wait_for_entry(installed, guard, enforced=True)
    wait_until(lambda: replica.metric("portcullis_bypasses_open") == 0, "the metric")

    installed.stop(replica, kill=True)
    wait_for_denial(installed, role, "failed calling webhook")
    assert "everywhere" in bypass("--all", "--for", "1s").stdout
    wait_for_admission(installed, role)
    sly = thing("v1", "Namespace", "sly", None, {"admission.gatekeeper.sh/ignore": "yes"})
    assert "check-ignore-label" in installed.try_create(sly).message
    assert "bypassed everywhere" in portcullis("drift", "--kubeconfig", cluster.kubeconfig, "--ignore-extra",
                                               "-f", write("guard.json", json.dumps(guard))).stdout
    wait_until(lambda: "overdue" in bypass().stdout, "its end")
    assert bypass("-n", "default", "-n", "kube-public").stdout.count("\n") == 2
    assert "kube-public" in bypass("--end", "-n", "default").stdout
    wait_for_denial(installed, violator("guard"), "failed calling webhook")
    assert bypass("--end").stdout == "no review is bypassed\n"
    wait_for_denial(installed, violator("guard", "kube-public"), "failed calling webhook")

    stored = cluster.get(REGISTRATION)
    for words, complaint in [(["-n", "defualt"], 'no namespace "defualt"'), (["-n", "*"], "no namespace"),
                             (["--all", "--for", "30"], "such as 30m"), (["--all", "--for", "169h"], "168h"),
                             (["--for", "1h"], "needs --namespace"), (["--all", "-n", "default"], "together"),
                             (["--all", "--validating-webhook-configuration-name=other"], "not found")]:
        done = bypass(*words)
        assert done.returncode == 2 and complaint in done.stderr
    assert cluster.get(REGISTRATION) == stored


def test_deleting_the_manifest_loses_no_policy(fresh_cluster, webhook_binary, tmp_path):
    cluster, manifest = fresh_cluster, DEPLOY / "install.yaml"
    policies = [template(), on_pods("guard"), config(NAMESPACE, match=[])]
    definition = f"{CRDS}/constrainttemplates.templates.gatekeeper.sh"
    with Installation(cluster, webhook_binary, tmp_path) as installed:
        installed.start()
        installed.enforce(*policies)
        installed.stop_all()
        for path in (definition, f"/api/v1/namespaces/{NAMESPACE}"):
            wait_until(lambda: "it is kept" in cluster.request("DELETE", f"{path}?dryRun=All").message, "the guards")
        for _ in range(2):
            assert "it is kept" in cluster.kubectl("delete", "-f", manifest, check=False).stderr
            wait_for_admission(installed, violator("guard"))
        for path in (definition, f"/api/v1/namespaces/{NAMESPACE}", *map(path_of, policies)):
            assert "deletionTimestamp" not in cluster.get(path)["metadata"]

    cluster.kubectl("apply", "-f", manifest)
    run_documented(cluster, "uninstall", tmp_path)
    run_documented(cluster, "purge", tmp_path)
    assert not cluster.kubectl("get", "crds,validatingadmissionpolicies,validatingadmissionpolicybindings").stdout


def test_helms_namespace_is_under_pod_security(helmed):
    cluster, _ = helmed
    assert "violates PodSecurity" in cluster.request(
        "POST", f"/api/v1/namespaces/{NAMESPACE}/pods?dryRun=All", pod(namespace=NAMESPACE)).message


def test_its_own_objects_can_be_applied_while_it_is_down_and_are_reviewed_while_it_is_up(
        helmed, webhook_binary, tmp_path):
    cluster, helm = helmed
    ours = [f"/apis/{RBAC}/v1/{plural}/portcullis" for plural in ("clusterroles", "clusterrolebindings")]
    ours.append(f"{CRDS}/constrainttemplates.templates.gatekeeper.sh")
    with Installation(cluster, webhook_binary, tmp_path, apply_manifest=False) as installed:
        replica = installed.start()
        installed.enforce(template(), constraint("guard"))
        for path in ours:
            for order, status in (("violate", 403), ("conflict", 500)):
                assert cluster.request("PATCH", path, {"metadata": {"labels": {"guard": order}}}).status == status
        installed.stop(replica, kill=True)
        for path in (ours[1], f"{ours[0]}-audit", f"{ours[1]}-audit"):
            cluster.must("DELETE", path)
        helm("upgrade", "portcullis", DEPLOY / "chart", "--set", "audit.policyReports=true")
        helm("rollback", "portcullis")
        cluster.kubectl("apply", "-f", DEPLOY / "chart/crds")
        assert "failed calling" in installed.try_create(thing(f"{RBAC}/v1", "ClusterRole", "other", None)).message
        installed.start()


def test_changing_whose_certificates_are_used_fails_no_request(helmed, webhook_binary, tmp_path):
    cluster, helm = helmed
    folder = tmp_path / "issued"
    folder.mkdir()
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-subj", "/CN=issued", "-addext", f"subjectAltName=DNS:portcullis-webhook.{NAMESPACE}.svc",
                    "-keyout", folder / "tls.key", "-out", folder / "tls.crt"], check=True, capture_output=True)
    shutil.copy(folder / "tls.crt", folder / "ca.crt")
    helm("upgrade", "portcullis", DEPLOY / "chart", "--reset-values")

    def roll_out(*arguments):
        """As a Deployment does: no old replica goes before a new one is ready, and the leader goes last."""
        for old in sorted(installed.replicas.values(), key=lambda each: each.metric("portcullis_leader")):
            installed.start("--leader-lease-duration=1s", *arguments)
            for replica in installed.replicas.values():
                assert served_certificate(replica, registered_bundle(installed))
            intruder.wait_for("denied", 10)
            with intruder.paused():
                installed.stop(old)
        wait_until(lambda: registered_bundle(installed).count("BEGIN") == 1, "the old authority to go")
        intruder.wait_for("denied", 10)

    with Installation(cluster, webhook_binary, tmp_path, apply_manifest=False) as installed:
        for _ in range(2):
            installed.start("--leader-lease-duration=1s")
        installed.enforce(template(), on_pods("guard"))
        with Intruder(installed) as intruder:
            helm("upgrade", "portcullis", DEPLOY / "chart", "--set", "certificates.existingSecret=tls")
            assert cluster.request("GET", SECRET).status == 404
            roll_out(f"--cert-dir={folder}")
            assert registered_bundle(installed) == (folder / "ca.crt").read_text()
            helm("rollback", "portcullis")
            roll_out()
            assert registered_bundle(installed) == base64.b64decode(cluster.get(SECRET)["data"]["ca.crt"]).decode()
        assert set(intruder.answers) == {"denied"}
