"""The single file, in a root that has nothing else. `make test-dist` also gives it the command line's own tests."""
import json
import shutil
import subprocess
from pathlib import Path
from typing import Callable

import pytest

from control_plane import Cluster
from shipped import REPOSITORY, follow_the_readme, single_file
from support.certificates import make_pair
from support.registries import layer, mock_registry

SAMPLES = REPOSITORY / "tests/samples"
Jailed = Callable[..., "subprocess.CompletedProcess[bytes]"]


@pytest.fixture
def jailed(tmp_path: Path) -> Jailed:
    """The test's folder is the root."""
    shutil.copy(single_file(), tmp_path / "portcullis")
    tmp_path.chmod(0o755)

    def run(*arguments: str, stdin: bytes = b"", **variables: str) -> "subprocess.CompletedProcess[bytes]":
        return subprocess.run(["/usr/sbin/chroot", "--userspec=65532:65532", str(tmp_path), "/portcullis", *arguments],
                              input=stdin, capture_output=True, env=variables, timeout=120)

    return run


def usual(*arguments: str, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run([str(REPOSITORY / "build/portcullis"), *arguments], input=stdin, capture_output=True)


@pytest.mark.parametrize("name, code, text", [("denied", 1, b"is privileged"), ("warned", 0, b"approved-registries"),
                                              ("admitted", 0, b"")])
def test_the_demos_manifests(jailed: Jailed, name: str, code: int, text: bytes) -> None:
    manifest = (SAMPLES / f"{name}.yaml").read_bytes()
    done, expected = (program("test", "--starter", stdin=manifest) for program in (jailed, usual))
    assert (done.returncode, done.stdout, done.stderr) == (code, expected.stdout, expected.stderr)
    assert text in done.stdout


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name, cut, code", [
    ("\u00e9\u20ac\ud7ff\ue000\U00010000\U0001f512\U0010fffd", 0, 1), ("a\ud800b", 0, 2), ("a\udc00b", 0, 2),
    ("\udc00\ud800", 0, 2), ("odd", 1, 2),
], ids=["valid", "lone-high", "lone-low", "reversed", "odd-length"])
def test_utf16_means_what_it_does_to_iconv(jailed: Jailed, encoding: str, name: str, cut: int, code: int) -> None:
    """A long comment of surrogate pairs, at either alignment, puts a pair astride the end of a step."""
    manifest = (SAMPLES / "denied.yaml").read_text().replace("name: web", f'name: "{name}"')
    for padding in ("", " "):
        text = f"\ufeff#{padding}{chr(0x1F512) * 300_000}\n{manifest}".encode(encoding, "surrogatepass")
        done, expected = (program("test", "--starter", stdin=text[:len(text) - cut]) for program in (jailed, usual))
        assert (done.returncode, done.stdout, done.stderr) == (code, expected.stdout, expected.stderr)
        assert code == 2 or name[:2].encode() in done.stdout


def test_it_has_every_time_zone(jailed: Jailed) -> None:
    folder = Path("/usr/share/zoneinfo")
    names = [str(path.relative_to(folder)) for path in folder.rglob("*") if path.name != "localtime"] + ["No/Where"]
    query = f"{{name: time.clock([1720000000000000000, name]) | some name in {json.dumps(names)}}}"
    done, expected = (json.loads(program("eval", "-f", "raw", query).stdout) for program in (jailed, usual))
    assert done == expected and done["US/Eastern"] == [5, 46, 40] and "No/Where" not in done


def test_it_says_what_it_lacks(jailed: Jailed) -> None:
    for done, remedy in [(jailed("starter"), b"set HOME or XDG_CACHE_HOME"), (jailed("starter", HOME="/"), b"/.cache"),
                         (jailed("test", "--starter", stdin=b"#\n" * (5 << 20)), b"TMPDIR")]:
        assert (done.returncode, done.stdout) == (2, b"") and remedy in done.stderr, done.stderr


def test_it_audits_a_cluster_by_name(jailed: Jailed, cluster: Cluster, write: Callable[[str, str], Path]) -> None:
    write("etc/hosts", "127.0.0.1 localhost\n")
    write("etc/nsswitch.conf", "hosts: resolve [!UNAVAIL=return] myhostname\n")
    config = cluster.kubectl("config", "view", "--raw", "--flatten").stdout
    write("kubeconfig", config.replace("127.0.0.1", "localhost"))
    done = jailed("audit", "--starter", KUBECONFIG="/kubeconfig")
    expected = usual("audit", "--starter", f"--kubeconfig={cluster.kubeconfig}")
    assert b"violates-old" in done.stdout, done.stderr
    assert (done.returncode, done.stdout) == (expected.returncode, expected.stdout)


@pytest.mark.parametrize("bundle", ["etc/ssl/certs/ca-certificates.crt", "etc/pki/tls/certs/ca-bundle.crt",
                                    "etc/ssl/ca-bundle.pem", "etc/ssl/cert.pem"])
def test_it_pulls_from_a_registry_that_the_system_trusts(jailed: Jailed, write: Callable[[str, str], Path],
                                                         tmp_path: Path, bundle: str) -> None:
    pair, other = (make_pair(tmp_path / name, name, host="registry.example") for name in ("registry", "other"))
    (tmp_path / "tmp").mkdir()
    (tmp_path / "tmp").chmod(0o1777)
    policies = ("templates/no-privileged-containers.yaml", "constraints/starter/baseline-privileged-containers.yaml")
    with mock_registry() as mock:
        mock.tls.load_cert_chain(f"{pair}.crt", f"{pair}.key")
        mock.push(layer(*((path, (REPOSITORY / path).read_text()) for path in policies)))

        def review() -> "subprocess.CompletedProcess[bytes]":
            return jailed("test", "--image=registry.example/team/policies:v1", HTTPS_PROXY=f"http://{mock.host}",
                          stdin=(SAMPLES / "denied.yaml").read_bytes())

        assert review().returncode == 2
        write(bundle, other.with_suffix(".crt").read_text())
        assert review().returncode == 2 and mock.requests == []
        write(bundle, pair.with_suffix(".crt").read_text())
        done = review()
        assert done.returncode == 1 and b"is privileged" in done.stdout, done.stderr


def test_the_licences_cover_its_bill_of_materials() -> None:
    bill = json.loads(Path(f"{single_file()}.cdx.json").read_text())
    licences = Path(f"{single_file()}.licences.txt").read_text()
    libraries = {each["name"]: each["version"] for each in bill["components"] if each["type"] == "library"}
    assert {"libc6-dev", "libssl-dev", "libgmp-dev", "libarchive-dev", "curl", "cjson", "tzdata"} <= set(libraries)
    assert all(f"======== {name} {version}\n" in licences for name, version in libraries.items())
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in licences and "Apache License" in licences


def test_the_readme(cluster: Cluster, tmp_path: Path) -> None:
    (tmp_path / "bin").mkdir()
    shutil.copy(single_file(), tmp_path / "bin/portcullis")
    follow_the_readme(tmp_path / "bin", tmp_path / "home", cluster)
