"""The packages under dpkg itself, in a root of their own; the checksums; and the hooks under pre-commit itself."""
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from control_plane import Cluster
from shipped import DIST, REPOSITORY, follow_the_readme, run, shipped
from support.pipelines import POD, make_project, recipe


def install(root: Path, *packages: Path) -> None:
    """The root has no libraries, so what the packages depend on is not checked."""
    (root / "var/lib/dpkg").mkdir(parents=True, exist_ok=True)
    run("dpkg", f"--root={root}", f"--log={root}/log", "--force-depends", "--auto-deconfigure", "--path-include=*",
        "--install", *packages)


def test_the_checksums_cover_every_file() -> None:
    checked = run("sha256sum", "--check", "SHA256SUMS", cwd=DIST).splitlines()
    assert sorted(checked) == sorted(f"{path.name}: OK" for path in DIST.iterdir() if path.name != "SHA256SUMS")


@pytest.mark.parametrize("names", [("portcullis", "portcullis-webhook"), ("portcullis-webhook", "portcullis")])
def test_they_upgrade_the_last_releases_single_package(tmp_path: Path, names: tuple[str, str]) -> None:
    run("make", "--old-file=all", "deb", f"DEB_FOLDER={tmp_path}", cwd=REPOSITORY / os.environ["RELEASE_BUILD"],
        env={**os.environ, "MAKEFLAGS": ""})
    root = tmp_path / "root"
    install(root, *tmp_path.glob("*.deb"))
    install(root, *(shipped(f"{name}_*.deb") for name in names))
    for name in names:
        assert run("dpkg", f"--root={root}", "--search", f"/usr/bin/{name}") == f"{name}: /usr/bin/{name}\n"
        assert "Status: install ok installed" in run("dpkg", f"--root={root}", "--status", name)
    assert run("dpkg", f"--root={root}", "--verify") == ""


def test_the_readme(cluster: Cluster, tmp_path: Path) -> None:
    install(tmp_path / "root", shipped("portcullis_*.deb"))
    follow_the_readme(tmp_path / "root/usr/bin", tmp_path / "home", cluster)


@pytest.mark.parametrize("with_arguments", [True, False])
def test_the_hooks_stop_a_commit(portcullis_binary: Path, tmp_path: Path, with_arguments: bool) -> None:
    """pre-commit clones them, so they are the last commit's."""
    project = make_project(portcullis_binary, tmp_path / "project")
    config = recipe("pre-commit")
    [source] = config["repos"]
    source.update(repo=REPOSITORY.as_uri(), rev=run("git", "rev-parse", "HEAD", cwd=REPOSITORY).strip())
    if not with_arguments:
        source["hooks"] = [{"id": hook["id"]} for hook in source["hooks"]]
        (project / "policies/owner/samples").rename(project / "policies/owner/.samples")
        suite = project / "policies/owner/suite.yaml"
        suite.write_text(suite.read_text().replace("samples/", ".samples/"))
    (project / ".pre-commit-config.yaml").write_text(yaml.safe_dump(config))
    environment = {"PATH": f"{portcullis_binary.parent}:{os.environ['PATH']}", "HOME": str(tmp_path)}

    def commit() -> "subprocess.CompletedProcess[str]":
        run("git", "add", ".", cwd=project)
        return subprocess.run(["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "a"],
                              cwd=project, env=environment, capture_output=True, text=True)

    run("git", "init", project)
    run("pre-commit", "install", cwd=project, env=environment)
    done = commit()
    assert done.returncode == 0 and done.stderr.count("Passed") == 3, done.stderr

    (project / "manifests/orphan.yaml").write_text(yaml.safe_dump(POD))
    done = commit()
    assert done.returncode == 1 and "manifests/orphan.yaml:1: Pod orphan" in done.stderr, done.stderr

    (project / "manifests/orphan.yaml").unlink()
    template = project / "policies/owner/template.yaml"
    template.write_text(template.read_text().replace("input.review.object", "input.review.objet"))
    assert commit().stderr.count("Failed") == 3
