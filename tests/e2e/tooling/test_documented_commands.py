"""The commands that the README and the guides show do what they say, in a folder that looks like a built checkout."""
import os
import shutil

import pytest

from support.documented import check_steps


@pytest.fixture
def checkout(repository, portcullis_binary, webhook_binary, tmp_path):
    for name in ("templates", "constraints", "tests/samples", "tests/suites", "docs/examples"):
        shutil.copytree(repository / name, tmp_path / name)
    (tmp_path / "build").mkdir()
    for binary in (portcullis_binary, webhook_binary):
        (tmp_path / "build" / binary.name).symlink_to(binary)
    return tmp_path


@pytest.mark.parametrize("page", ["README.md", "docs/guides/authoring.md", "docs/guides/installing.md",
                                  "docs/guides/exemptions.md", "docs/reference/cel.md", "docs/reference/mutation.md",
                                  "docs/reference/external-data.md"])
def test_the_commands_on_a_page(repository, checkout, page):
    check_steps((repository / page).read_text(), checkout,
                {**os.environ, "PATH": f"{checkout}/build:{os.environ['PATH']}"})
