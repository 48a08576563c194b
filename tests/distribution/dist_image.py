"""The archive that `make image` wrote, as other tools read it and as a kubelet would run it."""
import json
import os
import shlex
import shutil
from pathlib import Path

import pytest

from cluster_policies import rule, violator, wait_for_denial
from control_plane import Cluster
from installation import LISTENER_OPTIONS, NAMESPACE, Installation, as_a_kubelet_passes, path_of
from shipped import IMAGE, digest_of, run, shipped
from support.documents import PODS
from support.puppet import constraint
from support.registries import real_registry
from support.webhook import Webhook, wait_until

ACCOUNT = "var/run/secrets/kubernetes.io/serviceaccount"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Both tools check each digest. The result has rootfs/, and a container runtime's config.json."""
    folder = tmp_path_factory.mktemp("image")
    run("skopeo", "--insecure-policy", "copy", f"oci-archive:{IMAGE}", f"oci:{folder}/layout:image")
    run("umoci", "unpack", "--image", f"{folder}/layout:image", folder / "bundle")
    return folder / "bundle"


def test_scanners_find_a_record_and_a_licence_for_each_library(bundle: Path) -> None:
    root = bundle / "rootfs"
    recorded = dict(line.split("\t") for line in run("dpkg-query", f"--admindir={root}/var/lib/dpkg", "--show",
                                                     "--showformat=${Package}\t${Version}\n").splitlines())
    bill = json.loads(IMAGE.with_suffix(".cdx.json").read_text())
    assert {each["name"]: each["version"] for each in bill["components"] if each["type"] == "library"} == recorded
    owned = {Path(line).name for line in run("dpkg-query", "--listfiles", *recorded).splitlines()}
    libraries = {path.name for path in root.rglob("*.so*")}
    assert "libc.so.6" in libraries and libraries <= owned and {"tzdata", "ca-certificates"} <= set(recorded)
    assert all((root / "usr/share/doc" / name / "copyright").stat().st_size for name in recorded)
    assert "ID=" in (root / "etc/os-release").read_text()


def test_only_tmp_is_writable_and_only_mozillas_roots_are_trusted(bundle: Path) -> None:
    root = bundle / "rootfs"
    assert run("find", root, "!", "-type", "l", "-perm", "/6022", "-printf", "%P %m\n") == "tmp 1777\n"
    assert (root / "etc/ssl/certs/ca-certificates.crt").read_text().count("-----BEGIN CERTIFICATE-----\n") == len(
        list(Path("/usr/share/ca-certificates/mozilla").glob("*.crt")))


def test_a_registry_takes_it_with_its_digest(tmp_path: Path) -> None:
    with real_registry(tmp_path, with_password=False) as registry:
        name = f"docker://{registry.host}/portcullis:0.2.0"
        run("skopeo", "--insecure-policy", "copy", "--preserve-digests", "--dest-tls-verify=false",
            f"oci-archive:{IMAGE}", name)
        assert run("skopeo", "inspect", "--tls-verify=false", "--format={{.Digest}}", name).strip() == digest_of(IMAGE)


def start_pod(installed: Installation, bundle: Path, component: str) -> Webhook:
    """With the image's user and entry point, on a read-only root. Only its listeners are moved, to loopback."""
    cluster, root, folder = installed.cluster, bundle / "rootfs", installed.folder / component
    deployment = cluster.get(f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/portcullis-{component}")
    spec = deployment["spec"]["template"]["spec"]
    [container] = spec["containers"]
    assert not container.get("volumeMounts")

    account = folder / "account"
    account.mkdir(parents=True)
    shutil.copyfile(cluster.ca_file, account / "ca.crt")
    (account / "namespace").write_text(NAMESPACE)
    (account / "token").write_text(cluster.service_account_token(NAMESPACE, spec["serviceAccountName"]))
    run("chmod", "-R", "a+rX", account)
    run("install", "-d", root / "proc", root / ACCOUNT)

    process = json.loads((bundle / "config.json").read_text())["process"]
    commands: list[list[object]] = [
        ["mount", "--bind", "-o", "ro", root, root], ["mount", "--rbind", "/proc", root / "proc"],
        ["mount", "--bind", "-o", "ro", account, root / ACCOUNT],
        ["exec", "setpriv", "--no-new-privs", "chroot", "--userspec={uid}:{gid}".format(**process["user"]), root,
         *container.get("command", process["args"])]]
    script = " && ".join(shlex.join(map(str, command)) for command in commands) + ' "$@"'
    launcher = folder / "launch"
    launcher.write_text(f'#!/bin/sh\nexec unshare --mount sh -c {shlex.quote(script)} sh "$@"\n')
    launcher.chmod(0o755)

    environment = {"POD_NAME": component, "POD_NAMESPACE": NAMESPACE, "KUBECONFIG": "",
                   "KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(cluster.port)}
    arguments = [word for word in as_a_kubelet_passes(container, environment) if not word.startswith(LISTENER_OPTIONS)]
    installed.replicas[component] = Webhook(launcher, folder, *arguments,
                                            f"--webhook-service-port={installed.service.port}", env=environment)
    return installed.replicas[component]


def test_the_packaged_chart_runs_from_it(cluster: Cluster, bundle: Path, webhook_binary: Path, tmp_path: Path) -> None:
    helm = {**os.environ, "KUBECONFIG": str(cluster.kubeconfig)}
    run("helm", "install", "portcullis", shipped("*.tgz"), "--namespace", NAMESPACE, "--create-namespace", env=helm)
    with Installation(cluster, webhook_binary, tmp_path, apply_manifest=False) as installed:
        replicas = [installed.enlist(start_pod(installed, bundle, "webhook")), start_pod(installed, bundle, "audit")]
        clock = constraint("clock", kind="Clock", match={"kinds": PODS})
        installed.create(rule("Clock", 'msg := sprintf("%v", [time.clock([0, "Asia/Tokyo"])])'), clock)
        wait_for_denial(installed, violator("new"), "[clock] [9, 0, 0]")
        wait_until(lambda: "violates-old" in json.dumps(cluster.get(path_of(clock)).get("status")), "the audit",
                   timeout=180)
        for replica in replicas:
            process = Path(f"/proc/{replica.process.pid}")
            assert (process / "exe").resolve() == bundle / "rootfs/usr/bin/portcullis-webhook"
            assert "Uid:\t65532\t65532\t65532\t65532\n" in (process / "status").read_text()
            assert os.statvfs(process / "root/tmp").f_flag & os.ST_RDONLY
            assert replica.logs(level="error") == []
