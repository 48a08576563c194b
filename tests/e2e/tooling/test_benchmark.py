"""That `make bench` still runs, and notices a peer that does other work. No figure is judged."""
import os
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("opa"), reason="opa is not on the PATH")


def test_the_table_has_each_peer_and_a_wrong_one_fails(repository, portcullis_binary, write, tmp_path):
    gator = write("gator", f'#!/bin/sh\n[ "$1" != test ] || exit 1\nexec "{portcullis_binary}" "$@"\n')
    gator.chmod(0o755)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    done = subprocess.run([sys.executable, "-B", "tests/bench/run", f"--build={portcullis_binary.parent}",
                           f"--gator={gator}", "verify", "one"], cwd=repository, capture_output=True, text=True,
                          env={**os.environ, "PYTHONPATH": "tests:tests/cluster", "TMPDIR": str(scratch)})
    assert done.returncode == 2 and "one: gator printed other violations" in done.stderr, done.stderr
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in done.stdout.splitlines()[4:]]
    assert [row[2].split(":")[0] for row in rows] == ["OPA, one review", "gator", ""]
    assert rows[0][5] in ("met", "MISSED") and rows[2][:2] == ["one", "FAILED"]
    assert not list(scratch.iterdir())
