"""A second build, in a clone of the last commit, for `make test-reproducible`."""
import os
import shutil
from pathlib import Path

from control_plane import Cluster
from shipped import IMAGE, REPOSITORY, digest_of, follow_the_readme, run


def test_a_clone_gives_the_same_image_and_installs_what_the_readme_needs(cluster: Cluster, tmp_path: Path) -> None:
    assert run("git", "status", "--porcelain", cwd=REPOSITORY) == "", "commit first: the clone would differ"
    clone = tmp_path / "another/folder"
    environment = {**os.environ, "MAKEFLAGS": "", "CCACHE_DISABLE": "1", "TZ": "Asia/Tokyo", "LC_ALL": "C.UTF-8"}
    run("git", "clone", REPOSITORY.as_uri(), clone, umask=0o077)
    for words in (["demo"], ["image"], ["install", f"PREFIX={tmp_path}/prefix"]):
        run("make", *words, cwd=clone, env=environment, umask=0o077)
    assert digest_of(clone / IMAGE.relative_to(REPOSITORY)) == digest_of(IMAGE)
    shutil.rmtree(clone)
    follow_the_readme(tmp_path / "prefix/bin", tmp_path / "home", cluster)
