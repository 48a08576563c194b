"""What the repository offers besides the programs: the demo, installing, setting up and the test runner."""
import os
import re
import shutil
import subprocess
import sys

import pytest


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


@pytest.mark.parametrize("library, version, complaint", [
    ("libmicrohttpd", "0.9.73", "libmicrohttpd >= 0.9.75"), ("libcurl", "7.81.0", "libcurl >= 7.85.0"),
    ("libarchive", "3.4.3", "libarchive >= 3.6.0"), ("re2", "0.0.0", "RE2 is too old"),
])
def test_the_build_refuses_a_library_that_is_too_old(repository, write, tmp_path, library, version, complaint):
    write(f"{library}.pc", f"libdir={tmp_path}\nName: old\nDescription: old\nVersion: {version}\n")
    (tmp_path / "libre2.so").symlink_to(write("libre2.so.8.0.0", ""))
    done = subprocess.run(["make", "prerequisites"], cwd=repository, capture_output=True, text=True,
                          env={**os.environ, "MAKEFLAGS": "", "PKG_CONFIG_PATH": str(tmp_path)})
    assert done.returncode != 0 and complaint in done.stderr


def test_the_manual_states_each_minimum_version(repository):
    minimums = re.findall(r">= ([\d.]+)", (repository / "Makefile").read_text())
    stated = re.findall(r"(?m)^\| \w+ \| ([\d.]+)", (repository / "docs/guides/installing.md").read_text())
    assert set(minimums) == set(stated) and len(stated) > 5


@pytest.fixture
def setup_with(repository, write, tmp_path):
    """Runs .ci/setup where the package tools only note their arguments, and just `make` and `curl` are installed."""
    def run(jobs, user=0, tools=(), **environment):
        scripts = {"id": f"echo {user}", "dpkg-query": "echo 'installed make'; echo 'installed other a, curl (= 1)'",
                   **{name: f'echo {name} "$@"' for name in ("apt-get", "sudo", *tools)}}
        for name, script in scripts.items():
            write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
        for name in ("bash", "env", "sed", "tr", "grep", "xargs", "sort", "echo", "mkdir"):
            (tmp_path / "bin" / name).symlink_to(shutil.which(name))
        return subprocess.run([repository / ".ci/setup", *jobs], capture_output=True, text=True,
                              env={"PATH": f"{tmp_path}/bin", "HOME": str(tmp_path), **environment})

    return run


@pytest.mark.parametrize("user, command", [(0, "apt-get"), (1000, "sudo")])
def test_setup_installs_only_what_is_missing_and_says_so(setup_with, user, command):
    done = setup_with(["build", "demo"], user=user)
    words = done.stdout.splitlines()[-1].split()
    assert (done.returncode, words[0]) == (0, command)
    assert {"install", "bison"} <= set(words) and not {"make", "curl"} & set(words)
    assert "bison" in done.stderr


def test_setup_gets_kubernetes_through_micromamba(setup_with, tmp_path):
    done = setup_with(["test"], tools=["micromamba", "promtool", "docker-registry"], CI="true")
    assert done.returncode == 0
    assert f"--prefix {tmp_path}/.cache/portcullis/tools --channel conda-forge etcd" in done.stdout


@pytest.mark.parametrize("ci, status", [("", 0), ("true", 1)])
def test_setup_warns_of_skipped_tests_and_fails_in_ci(setup_with, ci, status):
    done = setup_with(["test"], CI=ci)
    assert done.returncode == status
    assert "SKIPPED" in done.stderr


@pytest.mark.parametrize("program, test, ci, last_line", [
    ("printf '[ RUN      ] a\\n[       OK ] a\\n'", "pass", "", "2 passed, 0 failed"),
    ("printf '[ RUN      ] a\\n[       OK ] a\\n'; exit 99", "assert False", "", "1 passed, 2 failed"),
    ("printf '[ RUN      ] a\\n'; kill -9 $$", "pytest.skip()", "", "0 passed, 1 failed, 1 skipped"),
    ("true", "pytest.skip()", "true", "0 passed, 2 failed"),
])
def test_the_runner_lets_nothing_fail_quietly(repository, write, tmp_path, program, test, ci, last_line):
    runner = write("tests/run", (repository / "tests/run").read_text())
    write("tests/unit/test_a.c", "")
    write("build/tests/test_a", f"#!/bin/sh\n{program}\n").chmod(0o755)
    write("tests/e2e/test_b.py", f"import pytest\ndef test_b(): {test}\n")
    done = subprocess.run([sys.executable, runner, "--build", tmp_path / "build"], capture_output=True, text=True,
                          env={**os.environ, "CI": ci})
    assert (done.stdout.splitlines()[-1], done.returncode) == (last_line, int("0 failed" not in last_line))
