"""What is shipped in webhook/deploy, and the commands in docs/guides/cluster.md."""
import copy
import json
import os
import shlex
import shutil
import subprocess

import yaml

from cluster_policies import on_pods, rule, violator, wait_for_admission, wait_for_denial, wait_for_entry
from control_plane import require_programs
from image_root import make_image_root
from installation import (CRDS, DEPLOY, NAMESPACE, REGISTRATION, Installation, manifest_documents, path_of,
                          run_documented)
from support.documents import PODS, kinds, thing
from support.puppet import constraint, pod, template
from support.webhook import Webhook, wait_until

CHART = DEPLOY / "chart"
REPOSITORY = DEPLOY.parent.parent
ROLE = "/apis/rbac.authorization.k8s.io/v1/clusterroles/portcullis"


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_install_yaml_is_what_the_chart_makes():
    require_programs()
    shipped, made = (DEPLOY / "install.yaml").read_text(), run(DEPLOY / "make-install")
    assert manifest_documents(shipped) == manifest_documents(made), \
        "run: webhook/deploy/make-install >webhook/deploy/install.yaml"


def test_the_chart_is_clean_and_of_this_version(webhook_binary):
    require_programs()
    run("helm", "lint", "--strict", CHART)
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert run(webhook_binary, "--version") == f"portcullis-webhook {version}\n"


def read_workload(folder):
    """Policies, Namespaces, Pods, and the constraint against privilege: of the standard workload if LIBRARY is set,
    and otherwise of the starter policies."""
    if os.environ.get("LIBRARY"):
        run(REPOSITORY / "tests/conformance/make-workload", os.environ["LIBRARY"], folder, "--objects", "20")
        objects = [json.loads(line) for name in ("namespaces.json", "cluster.json")
                   for line in (folder / name).read_text().splitlines()]
        return [folder / "policies"], objects, "k8spspprivilegedcontainer"
    samples = [yaml.safe_load((REPOSITORY / "tests/samples" / name).read_text())
               for name in ("namespace.yaml", "admitted.yaml")]
    return [REPOSITORY / "templates", REPOSITORY / "constraints/starter"], samples, "baseline-privileged-containers"


def test_real_policies_deny_a_bad_pod_by_name_and_admit_a_good_one(cluster, webhook_binary, tmp_path):
    folders, objects, against_privilege = read_workload(tmp_path)
    policies = [each for folder in folders for file in sorted(folder.iterdir())
                for each in manifest_documents(file.read_text())]
    pods = [{**each, "metadata": {key: value for key, value in each["metadata"].items()
                                  if key not in ("uid", "resourceVersion")}}
            for each in objects if each["kind"] == "Pod"]
    for each in objects:
        if each["kind"] == "Namespace":
            cluster.request("POST", "/api/v1/namespaces", each)
    with Installation(cluster, webhook_binary, tmp_path) as installed:
        replica = installed.start()
        templates = [each for each in policies if each["kind"] == "ConstraintTemplate"]
        constraints = [each for each in policies if each not in templates]
        cluster.apply(templates)
        wait_until(lambda: all(installed.status(each).get("created") for each in templates), "the CRDs")
        shutil.rmtree(cluster.folder / "cache")
        cluster.apply(constraints)
        for each in constraints:
            wait_for_entry(installed, each, enforced=True)
        assert len(cluster.kubectl("get", "constraints", "-o", "name").stdout.split()) == len(constraints)

        good = next(each for each in pods if installed.try_create(each).ok)
        bad = copy.deepcopy(good)
        bad["spec"]["containers"][0]["securityContext"].update(privileged=True, allowPrivilegeEscalation=True)
        wait_for_denial(installed, bad, f"[{against_privilege}]")
        assert installed.try_create(good).ok and not replica.logs(level="error")


def test_the_emergency_switch_stays_off_until_the_install_is_applied_again(cluster, webhook_binary, tmp_path):
    with Installation(cluster, webhook_binary, tmp_path) as installed:
        first = installed.start()
        installed.enforce(template(), on_pods("guard"))
        wait_for_denial(installed, violator("guard"), "[guard]")
        run_documented(cluster, "emergency", tmp_path)
        wait_for_admission(installed, violator("guard"))
        installed.stop(first)
        second = installed.launch()
        wait_until(lambda: "NOTHING IS ENFORCED" in second.log_text(), "the complaint")
        assert cluster.request("GET", REGISTRATION).status == 404 and second.metric("portcullis_registered") == 0

        cluster.apply([each for each in manifest_documents((DEPLOY / "install.yaml").read_text())
                       if each["kind"] == "ValidatingWebhookConfiguration"])
        installed.enlist(second)
        assert "[guard]" in installed.try_create(violator("guard")).message


def test_the_images_files_run_in_a_chroot_with_a_pods_credentials(cluster, webhook_binary, tmp_path):
    root = tmp_path / "root"
    jail = make_image_root(webhook_binary, root)
    account = root / "var/run/secrets/kubernetes.io/serviceaccount"
    account.mkdir(parents=True)
    launcher = tmp_path / "launch"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(jail)} /usr/bin/portcullis-webhook "$@"\n')
    launcher.chmod(0o755)

    with Installation(cluster, webhook_binary, tmp_path) as installed:
        shutil.copy(cluster.ca_file, account / "ca.crt")
        (account / "namespace").write_text(NAMESPACE)
        (account / "token").write_text("expired")
        run("chmod", "-R", "a+rX", root)
        replica = installed.replicas["jailed"] = Webhook(
            launcher, tmp_path / "jailed", "--operation=webhook", f"--webhook-service-port={installed.service.port}",
            env={"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(cluster.port), "KUBECONFIG": "",
                 "POD_NAME": "jailed"})
        wait_until(lambda: "Unauthorized" in replica.log_text(), "the old token to be refused")
        assert replica.get("/readyz")[0] != 200
        (account / "token").write_text(installed.token)
        installed.enlist(replica)
        installed.enforce(rule("Clock", 'msg := sprintf("%v", [time.clock([0, "Asia/Tokyo"])])'),
                          constraint("clock", kind="Clock", match={"kinds": PODS}))
        wait_for_denial(installed, violator("none"), "[clock] [9, 0, 0]")


def test_the_image_can_convert_utf16(webhook_binary, tmp_path):
    """iconv loads its tables at run time, so ldd does not show them."""
    jail = make_image_root(webhook_binary, tmp_path / "root")
    policy = yaml.safe_dump_all([template(), constraint("deny"), pod({"deny": "violate"})]).encode("utf-16")
    done = subprocess.run([*jail, "/usr/bin/portcullis", "test"], input=policy, capture_output=True)
    assert done.returncode == 1 and b"ordered to violate" in done.stdout, done.stderr


def test_helm_installs_with_narrowed_reads_and_uninstalls_no_crd(fresh_cluster, webhook_binary, tmp_path):
    cluster = fresh_cluster
    helm = ("helm", "--kubeconfig", cluster.kubeconfig, "--namespace", NAMESPACE)
    environment = {**os.environ, "HOME": str(tmp_path)}
    run(*helm, "install", "portcullis", CHART, "--create-namespace", "--set-json",
        'rbac.read=[{"apiGroups": [""], "resources": ["services"]}]', env=environment)
    with Installation(cluster, webhook_binary, tmp_path, apply_manifest=False) as installed:
        # With no watch of Namespaces, each one is a miss.
        rules = cluster.get(ROLE)["rules"]
        cluster.must("PATCH", ROLE, {"rules": [
            {**each, "verbs": ["get"]} if each["resources"] == ["namespaces"] else each for each in rules]})
        replica = installed.start()
        installed.enforce(template(), on_pods("public", namespaceSelector={
            "matchLabels": {"kubernetes.io/metadata.name": "kube-public"}}))
        wait_for_denial(installed, violator("public", "kube-public"), "[public] ordered")
        assert installed.try_create(violator("public")).ok

        reader = constraint("reader", kind="Reader", match={"kinds": kinds("", "ServiceAccount")})
        installed.create(rule("Reader", 'data.inventory.namespace[_].v1.ConfigMap[msg]'), reader)
        wait_for_entry(installed, reader, enforced=False, error="configmaps is forbidden")
        assert wait_for_denial(installed, thing("v1", "ServiceAccount"), "cannot be listed").status == 500
        assert replica.metric("portcullis_watches_failing") == 2

        crds = [item["metadata"]["uid"] for item in cluster.get(CRDS)["items"]]
        run(*helm, "uninstall", "portcullis", env=environment)
        wait_for_admission(installed, thing("v1", "ServiceAccount"))
        assert [item["metadata"]["uid"] for item in cluster.get(CRDS)["items"]] == crds and len(crds) == 13
        assert cluster.get(path_of(reader))
