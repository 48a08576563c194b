"""The files of the container image, run in a chroot, for want of a container engine."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from installation import DEPLOY

RELEASE_BUILD = DEPLOY.parent.parent / "build"


def command_to_enter(root: Path) -> list[str]:
    chroot = shutil.which("chroot", path=f"{os.environ['PATH']}:/usr/sbin")
    unshare = shutil.which("unshare")
    if chroot and os.geteuid() == 0:
        return [chroot, "--userspec=65532:65532", str(root)]
    if chroot and unshare and subprocess.run([unshare, "--map-root-user", "true"], capture_output=True).returncode == 0:
        return [unshare, "--map-root-user", chroot, str(root)]
    pytest.skip("a chroot needs root, or user namespaces")


def make_image_root(binary: Path, root: Path) -> list[str]:
    """Fills `root` from the build that holds `binary`. Returns the words that run a program of it."""
    command = command_to_enter(root)
    sanitised = b"san." in subprocess.check_output(["ldd", binary])  # That needs /proc, and is in no image.
    subprocess.run([DEPLOY / "make-root", RELEASE_BUILD if sanitised else binary.parent, root], check=True)
    return command
