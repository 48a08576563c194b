"""What the Makefile offers besides the programs."""
import os
import subprocess


def test_the_demo_shows_each_verdict(repository, webhook_binary):
    done = subprocess.run([repository / "tests/demo", webhook_binary.parent],
                          capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    replies = [line.split(":")[0] if line.startswith("warning:") else line
               for line in done.stdout.splitlines() if line.startswith(("allowed:", "warning:"))]
    assert replies == ["allowed: false", "allowed: true", "warning", "allowed: true"]


def test_what_is_installed_works_and_uninstalls(repository, portcullis_binary, tmp_path):
    def make(target):
        subprocess.run(["make", "--silent", "--old-file=all", target, f"BUILD={portcullis_binary.parent}",
                        f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt"],
                       cwd=repository, env={**os.environ, "MAKEFLAGS": ""}, check=True)

    make("install")
    prefix = tmp_path / "a stage/opt"
    assert os.access(prefix / "bin/portcullis-webhook", os.X_OK)
    done = subprocess.run([prefix / "bin/portcullis", "test", "-f", "templates", "-f", "constraints/starter",
                           "-f", repository / "tests/samples/denied.yaml"],
                          cwd=prefix / "share/portcullis", stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 1, done.stderr
    make("uninstall")
    assert [path for path in prefix.rglob("*") if path.is_file()] == []
