"""portcullis new."""
import re
import textwrap

import pytest


@pytest.mark.parametrize("kind", ["K8sOwner", "AllowList", "Count", "X"])
def test_what_it_writes_passes_every_check(portcullis, tmp_path, kind):
    assert portcullis("new", kind, cwd=tmp_path).returncode == 0
    folder = tmp_path / kind.lower()
    verified = portcullis("verify", "--coverage", folder)
    assert verified.stderr == "1 suite: 2 cases passed, 0 failed\n" and "(100%), 1 of 1" in verified.stdout
    linted = portcullis("lint", "--strict", "-f", folder)
    assert (linted.returncode, linted.stdout) == (0, "")
    assert portcullis("test", "-f", folder).stdout == (
        f'v1/Pod default/denied: ["{kind.lower()}"] Message: "add the label \\"owner\\""\n')


def test_it_overwrites_nothing(portcullis, write, tmp_path):
    suite = write("a b/suite.yaml", "mine")
    done = portcullis("new", "Owner", "--directory", suite.parent)
    assert done.returncode == 2 and "suite.yaml exists already" in done.stderr
    assert list(suite.parent.iterdir()) == [suite] and suite.read_text() == "mine"
    assert portcullis("new", "Owner", "--directory", tmp_path / "a b/c/d/").returncode == 0
    assert portcullis("verify", tmp_path / "a b/c/d").returncode == 0


@pytest.mark.parametrize("kind, message", [
    ("required-owner", "start with a capital"), ("../Owner", "start with a capital"), ("", "start with a capital"),
    ("A" * 60, "at most 59"), ("No", "reserves"), ("Default", "reserves")])
def test_a_kind_that_could_not_work_is_refused(portcullis, tmp_path, kind, message):
    done = portcullis("new", kind, cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr
    assert not list(tmp_path.iterdir())


SAVINGS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "a byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16 and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no last newline": lambda text: text.rstrip().encode(),
    "all of it indented": lambda text: textwrap.indent(text, "  ").encode(),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_files_as_people_save_them_give_the_same_results(portcullis, write, tmp_path, saving):
    clean, odd = "clean", "-my [old] pölicies (2) 100%s.yaml"
    portcullis("new", "Owner", "--directory", clean, cwd=tmp_path)
    for path in (tmp_path / clean).rglob("*.yaml"):
        write(f"{odd}/{path.relative_to(tmp_path / clean).with_suffix('.YAML')}",
              SAVINGS[saving](path.read_text().replace(".yaml", ".YAML")))
    for command in (["verify", "--coverage", "-t"], ["test", "-o", "text", "-f"], ["explain", "-f"], ["lint", "-f"]):
        results = [portcullis(*command, f"./{folder}", cwd=tmp_path) for folder in (clean, odd)]
        first, second = ((done.returncode, re.sub(r"\d\.\d+s", "", done.stdout + done.stderr)
                          .replace(odd, clean).replace(".YAML", ".yaml")) for done in results)
        assert first == second and first[0] != 2
