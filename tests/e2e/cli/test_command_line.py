"""What all the commands share: help, usage errors, and output that cannot be delivered."""
import os
import re
import subprocess

import pytest

from support.documents import STARTER


def test_every_command_has_help_with_an_example(portcullis):
    names = set(re.findall(r"(?m)^  ([a-z]+)  +[A-Z]", portcullis("--help").stdout)) - {"help", "version"}
    assert names >= {"test", "verify", "expand", "bench"}
    for name in names:
        done = portcullis(name, "--help")
        assert done.returncode == 0
        assert re.search(rf"portcullis {name}\b", done.stdout.split("\nExamples:\n")[1])
        assert portcullis("help", name).stdout == done.stdout


def test_version(portcullis):
    assert re.fullmatch(r"portcullis \d+\.\d+\.\d+\n", portcullis("--version").stdout)


@pytest.mark.parametrize("arguments, message", [
    ([], "Usage: portcullis COMMAND"),
    (["verfiy"], "did you mean verify?"),
    (["test", "--deny-onyl"], "did you mean --deny-only?"),
    (["plan", "pod.yaml"], "put --add, --from, --to or -f before each file"),
    (["test", "--as-group", "dev"], "--as-group needs --as"),
    (["test", "--as-written", "-n", "shop"], "leave out --as, --as-group and --namespace"),
    (["test", "-n", "Shop"], "--namespace needs a namespace's name"),
    (["test", "--image", "registry.example/policies"], "add a :TAG or an @DIGEST"),
    (["test"], "no input"),
    (["verify"], "an argument is missing"),
    (["bench", "--engine", "wasm"], "one of rego, all, cel"),
])
def test_a_bad_command_line_exits_2(portcullis, arguments, message):
    done = portcullis(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def run_into(stdout, binary, repository, sample):
    return subprocess.run([binary, "test", *STARTER, "-f", f"tests/samples/{sample}.yaml"], cwd=repository,
                          stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE, text=True)


def test_lost_output_exits_2(portcullis_binary, repository):
    with open("/dev/full", "w") as full:
        done = run_into(full, portcullis_binary, repository, "warned")
    assert done.returncode == 2
    assert "cannot write to standard output: No space left" in done.stderr


def test_a_reader_that_leaves_early_does_not_change_the_verdict(portcullis_binary, repository):
    reading, writing = os.pipe()
    os.close(reading)
    done = run_into(writing, portcullis_binary, repository, "denied")
    os.close(writing)
    assert done.returncode == 1
    assert "error" not in done.stderr
