"""What the tests of the image, the packages and the single file share."""
import os
import subprocess
from pathlib import Path
from typing import Any, Union

from control_plane import Cluster
from installation import NAMESPACE
from support.documented import check_steps

REPOSITORY = Path(__file__).resolve().parents[2]
IMAGE = REPOSITORY / "build/portcullis-image.tar"
DIST = REPOSITORY / "build/dist"


def run(*command: Union[str, Path], **options: Any) -> str:
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return str(done.stdout)


def shipped(pattern: str) -> Path:
    [path] = DIST.glob(pattern)
    return path


def single_file() -> Path:
    return shipped(f"portcullis-*-linux-{run('dpkg', '--print-architecture').strip()}")


def digest_of(archive: Path) -> str:
    return run("skopeo", "inspect", "--format={{.Digest}}", f"oci-archive:{archive}").strip()


def follow_the_readme(programs: Path, home: Path, cluster: Cluster) -> None:
    """As a user with an empty home, who has installed `programs`. The commands for a cluster run too."""
    home.mkdir()
    environment = {"PATH": f"{programs}:{os.environ['PATH']}", "HOME": str(home), "KUBECONFIG": str(cluster.kubeconfig),
                   "REGISTRY": "registry.example.com/team"}
    page = (REPOSITORY / "README.md").read_text().replace("<!-- not run: it needs a cluster -->", "")
    check_steps(page, home, environment)
    assert "violates-old" in (home / "report.html").read_text()
    deployment = cluster.get(f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/portcullis-webhook")
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    assert container["image"].startswith("registry.example.com/team/portcullis:")
