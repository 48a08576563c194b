"""The manual's links lead somewhere, and the files that it and the code name exist."""
import re

import pytest

FENCE = re.compile(r"(?ms)^ *```.*?^ *```$")
SOURCE_FOLDERS = ("rego", "engine", "webhook", "tests", "docs")


def pages_of(root):
    return [root / "README.md", *root.glob("docs/**/*.md"), *root.glob("tests/cases/*/README.md")]


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)$", FENCE.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", FENCE.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        yield link, (page.parent / path).resolve() if path else page, anchor


def broken_links(root):
    return [f"{page.name}: {link}" for page in pages_of(root) for link, target, anchor in links_of(page)
            if not target.exists() or (anchor and anchor not in anchors_of(target))]


def test_every_link_holds(repository):
    assert broken_links(repository) == []


@pytest.mark.parametrize("link", ["docs/absent.md", "docs/a.md#absent", "#absent"])
def test_a_broken_link_is_found(write, tmp_path, link):
    write("docs/a.md", "# The `a` page\n")
    write("README.md", f"[good](docs/a.md#the-a-page) [bad]({link})")
    assert broken_links(tmp_path) == [f"README.md: {link}"]


def test_the_readme_leads_to_every_page(repository):
    linked = {target for _, target, _ in links_of(repository / "README.md")}
    assert set(repository.glob("docs/**/*.md")) <= linked


def test_every_path_that_is_named_exists(repository):
    """In the manual, and in the comments of the programs."""
    sources = [path for top in SOURCE_FOLDERS[:3] for path in (repository / top).rglob("*.[ch]")]
    texts = [*(path.read_text() for path in pages_of(repository)),
             *(comment for path in sources for comment in re.findall(r"(?s)/\*.*?\*/", path.read_text()))]
    named = {path for text in texts
             for path in re.findall(rf"(?<![\w/.-])(?:{'|'.join(SOURCE_FOLDERS)})/[\w/.-]*[\w/]", text)}
    assert len(named) > 200
    assert sorted(path for path in named if "NAME" not in path and not (repository / path).exists()) == []
