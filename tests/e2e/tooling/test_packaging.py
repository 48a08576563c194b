"""The Debian packages, the man pages and the completion. Nothing is installed."""
import gzip
import os
import re
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not all(map(shutil.which, ["dpkg-shlibdeps", "groff", "zsh"])),
                                reason="needs dpkg-dev, groff and zsh")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def packages(repository, webhook_binary, tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("make", "--old-file=all", "deb", f"BUILD={webhook_binary.parent}", f"DEB_FOLDER={folder}", cwd=repository,
        env={**os.environ, "MAKEFLAGS": ""})
    return {path.name.partition("_")[0]: path for path in folder.glob("*.deb")}


@pytest.fixture(scope="module")
def prefix(packages):
    for package in packages.values():
        run("dpkg-deb", "--extract", package, package.parent / "un packed")
    return package.parent / "un packed/usr"


def depends_of(package):
    return {each.split()[0] for each in run("dpkg-deb", "--field", package, "Depends").stdout.split(", ")}


@pytest.mark.parametrize("name, needed, unneeded", [("portcullis", "libarchive13", "libmicrohttpd"),
                                                    ("portcullis-webhook", "libmicrohttpd", "libarchive13")])
def test_a_package_has_one_program_names_its_libraries_and_belongs_to_root(packages, name, needed, unneeded):
    depends = " ".join(depends_of(packages[name]))
    assert all(library in depends for library in ("libyaml-0-2", "libcurl4", needed)) and unneeded not in depends
    contents = run("dpkg-deb", "--contents", packages[name]).stdout
    assert re.findall(r"usr/bin/(.+)", contents) == [name]
    assert {line.split()[1] for line in contents.splitlines()} == {"root/root"}


def test_the_packages_depend_on_the_older_names_of_time_zones(packages):
    owner = run("dpkg-query", "--search", "/usr/share/zoneinfo/US/Eastern").stdout.partition(":")[0]
    assert [{"tzdata", owner} <= depends_of(package) for package in packages.values()] == [True, True]


def test_the_installed_manual_has_what_it_links_to(prefix):
    pages = list((prefix / "share/doc/portcullis").rglob("*.md"))
    links = {(page, link) for page in pages for link in re.findall(r"\]\(([^)\s#:]+)[)#]", page.read_text())}
    assert len(links) > 100
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_what_the_users_pages_name_is_installed(prefix):
    """But for the source code, and the programs that test it."""
    manual = prefix / "share/doc/portcullis"
    text = "".join(page.read_text() for page in manual.rglob("*.md") if page.parent.name != "internals")
    folders = "templates|constraints|docs/examples|webhook/deploy|tests/samples|tests/suites"
    named = set(re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/.-]*[\w/]", text))
    assert len(named) > 15
    assert sorted(path for path in named if not (prefix / "share/portcullis" / path).exists()) == []


def test_it_finds_the_starter_policies_outside_the_checkout(prefix, repository, tmp_path):
    (tmp_path / "link").symlink_to(prefix / "bin/portcullis")
    assert run(tmp_path / "link", "starter", cwd=tmp_path).stdout == f"{prefix}/share/portcullis\n"
    done = run(tmp_path / "link", "test", "--starter", input=(repository / "tests/samples/warned.yaml").read_text(),
               cwd=tmp_path)
    assert '["approved-registries"]' in done.stdout


def test_a_program_on_its_own_says_that_the_starter_policies_are_missing(prefix, tmp_path):
    (tmp_path / "a/bin").mkdir(parents=True)
    done = subprocess.run([shutil.copy(prefix / "bin/portcullis", tmp_path / "a/bin"), "starter"],
                          capture_output=True, text=True)
    assert done.returncode == 2 and "the starter policies are not in" in done.stderr


def test_each_command_has_a_clean_page_with_all_its_options(prefix):
    program = prefix / "bin/portcullis"
    names = set(re.findall(r"(?m)^  ([a-z]+)  +[A-Z]", run(program, "--help").stdout)) - {"help", "version"}
    commands = {"portcullis": [program], "portcullis-webhook": [prefix / "bin/portcullis-webhook"],
                **{f"portcullis-{name}": [program, name] for name in names}}
    assert {path.name for path in (prefix / "share/man/man1").iterdir()} == {f"{name}.1.gz" for name in commands}
    for name, command in commands.items():
        page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou",
                   input=gzip.decompress((prefix / f"share/man/man1/{name}.1.gz").read_bytes()).decode())
        assert page.stderr == ""
        assert set(re.findall(r"--[a-z][\w-]+", run(*command, "--help").stdout)) <= set(
            re.findall(r"--[a-z][\w-]+", page.stdout))


@pytest.mark.parametrize("words, offered", [
    (["portcullis", "ex"], ["exempt", "expand", "explain"]),
    (["portcullis", "help", "ver"], ["version", "verify"]),
    (["portcullis", "verify", "--co"], ["--coverage"]),
    (["portcullis", "verify", "-o", ""], ["text", "junit"]),
    (["portcullis", "verify", "--output", "=", "j"], ["junit"]),
    (["portcullis", "sync", ""], ["test"]),
    (["portcullis", "sync", "test", "--fo"], ["--force-omit-gvk-manifest"]),
    (["portcullis", "verify", "a"], ["files"]),
    (["portcullis", "test", "-f", ""], ["files"]),
    (["portcullis-webhook", "--failure-policy", "I"], ["Ignore"]),
])
def test_bash_completes(prefix, words, offered):
    script = ('source "$0"; compopt() { echo files; }; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); "_$1"; '
              'echo "${COMPREPLY[@]}"')
    done = run("bash", "-c", script, prefix / "share/bash-completion/completions" / words[0], *words)
    assert (done.stdout.split(), done.stderr) == (offered, "")


@pytest.mark.parametrize("line, completed", [
    ("portcullis verif", "portcullis verify"),
    ("portcullis verify --cov", "portcullis verify --coverage"),
    ("portcullis sync t", "portcullis sync test"),
    ("portcullis test -o sar", "portcullis test -o sarif"),
    ("portcullis test -f a -f READ", "portcullis test -f a -f README.md"),
    ("portcullis-webhook --failure-policy=I", "portcullis-webhook --failure-policy=Ignore"),
])
def test_zsh_completes(prefix, repository, line, completed):
    """In a real terminal, whose Enter key prints the line and leaves."""
    setup = (f"fpath=('{prefix}/share/zsh/vendor-completions' $fpath); autoload compinit; compinit -u -d "
             f"'{prefix}/dump'; show() {{ print \"<<$BUFFER>>\"; exit; }}; zle -N accept-line show")
    script = 'zmodload zsh/zpty; zpty z zsh -f -i; zpty -w z "$1"; zpty -w z "$2"; zpty -r z'
    done = run("zsh", "-f", "-c", script, "zsh", setup, line + "\t", cwd=repository, timeout=60,
               env={**os.environ, "TERM": "xterm"})
    assert re.findall(r"<<(portcullis.*?) ?>>", done.stdout) == [completed]
